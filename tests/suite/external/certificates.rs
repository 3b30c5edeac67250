//! A server with a self-signed certificate, and the ways to trust it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::{project, succeed};
use crate::sandbox::{Sandbox, skip};

/// The server's one reply, which serves both as a document and as a secret of Vault.
const REPLY: &str = r#"{"port": 80, "data": {"port": 80}}"#;
const DOCUMENT: &str = "ext_pillar: [http_json: 'URL']";
const VAULT: &str =
    "vault: {url: 'URL', auth: {token: t}, verify: VERIFY}\next_pillar: [vault: secret/a]";

/// A project, and an HTTPS server whose certificate lies in it.
struct Site {
    project: Sandbox,
    url: String,
}

impl Site {
    /// The server's certificate is `trusted/own.pem`. `other.pem` is another one for the same
    /// names.
    fn start(names: &str) -> Option<Self> {
        let project = project("");
        if !project.has_program("openssl") {
            skip("openssl");
            return None;
        }
        project.write("trusted/README", "");
        for (certificate, key) in [("trusted/own.pem", "own.key"), ("other.pem", "other.key")] {
            let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
            let line = format!("{request} {names} -out {certificate} -keyout {key}");
            succeed(project.command("openssl").args(line.split(' ')));
        }
        let certificate =
            CertificateDer::from_pem_slice(project.read("trusted/own.pem").as_bytes()).unwrap();
        let key = PrivateKeyDer::from_pem_slice(project.read("own.key").as_bytes()).unwrap();
        let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap();
        let config = builder.with_no_client_auth().with_single_cert(vec![certificate], key);
        let config = Arc::new(config.unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let mut stream =
                    StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
                let head = BufReader::new(&mut stream).lines().map_while(Result::ok);
                if head.take_while(|line| !line.is_empty()).count() > 0 {
                    _ = write!(
                        stream,
                        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{REPLY}",
                        REPLY.len()
                    );
                }
            }
        });
        Some(Self { project, url })
    }

    /// Whether whowins reads the server, with these environment variables and master's options.
    #[track_caller]
    fn is_trusted(&self, variables: &str, options: &str) -> bool {
        let options = options.replace("URL", &self.url);
        self.project.write("master", format!("pillar_roots: {{base: [pillar]}}\n{options}"));
        let run = self.project.run(&format!("{variables} get web1 port --allow-net --reveal"));
        assert!(
            run.stdout.trim() == "port=80" || run.code == 3 && run.stderr.contains("certificate"),
            "{run:?}"
        );
        run.code == 0
    }
}

#[test]
fn each_client_trusts_what_its_settings_name() {
    let Some(site) = Site::start("-subj /CN=server -addext subjectAltName=IP:127.0.0.1") else {
        return;
    };
    let vault = |verify| VAULT.replace("VERIFY", verify);
    assert!(site.is_trusted("", &vault("trusted/own.pem")));
    assert!(site.is_trusted("", &vault("trusted")));
    assert!(site.is_trusted("REQUESTS_CA_BUNDLE=trusted/own.pem", &vault("null")));
    assert!(!site.is_trusted("REQUESTS_CA_BUNDLE=trusted/own.pem", &vault("other.pem")));
    assert!(!site.is_trusted("", &vault("null")));

    assert!(site.is_trusted("", &format!("ca_bundle: trusted/own.pem\n{DOCUMENT}")));
    assert!(site.is_trusted("SSL_CERT_FILE=trusted/own.pem", DOCUMENT));
    assert!(site.is_trusted("SSL_CERT_DIR=trusted", DOCUMENT));
    assert!(!site.is_trusted("SSL_CERT_FILE=other.pem", DOCUMENT));
}

#[test]
fn a_trusted_certificate_must_still_name_its_server() {
    for (names, is_trusted) in [
        ("-subj /CN=127.0.0.1", true),
        ("-subj /CN=elsewhere", false),
        ("-subj /CN=127.0.0.1 -addext subjectAltName=DNS:elsewhere", false),
    ] {
        let Some(site) = Site::start(names) else { return };
        assert_eq!(
            site.is_trusted("SSL_CERT_FILE=trusted/own.pem", DOCUMENT),
            is_trusted,
            "{names}"
        );
    }
}
