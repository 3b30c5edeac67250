//! Whom to trust and who to be over TLS. Certificates are always verified.

use std::sync::{Arc, LazyLock};

use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

use super::Failure;

/// Where Debian, Red Hat, SUSE, and Alpine or macOS keep the authorities that the machine trusts,
/// a site's own among them.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

static SYSTEM_ROOTS: LazyLock<Option<Vec<Certificate<'static>>>> =
    LazyLock::new(|| SYSTEM_BUNDLES.iter().find_map(|path| certificates(&std::fs::read(path).ok()?)));

/// The contents of PEM files.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tls {
    /// Trusted in place of the machine's authorities.
    pub authority: Option<Pem>,
    /// The client's certificate, and its private key.
    pub identity: Option<(Pem, Pem)>,
}

type Pem = Arc<[u8]>;

impl Tls {
    pub(super) fn config(&self) -> Result<TlsConfig, Failure> {
        let lacks = |file: &str, item: &str| Failure::Failed(format!("the {file} file holds no {item} in PEM form"));
        let roots = match &self.authority {
            Some(pem) => RootCerts::new_with_certs(&certificates(pem).ok_or_else(|| lacks("CA", "certificate"))?),
            None => SYSTEM_ROOTS.as_deref().map_or(RootCerts::WebPki, RootCerts::new_with_certs),
        };
        let client = self.identity.as_ref().map(|(chain, key)| {
            let chain = certificates(chain).ok_or_else(|| lacks("client certificate", "certificate"))?;
            let key = PrivateKey::from_pem(key).map_err(|_| lacks("client key", "private key"))?;
            Ok(ClientCert::new_with_certs(&chain, key))
        });
        Ok(TlsConfig::builder().root_certs(roots).client_cert(client.transpose()?).build())
    }
}

/// Those in `file`, or else the machine's, in DER form.
#[cfg(feature = "postgres")]
pub(super) fn authorities(file: Option<&std::path::Path>) -> Result<Vec<Vec<u8>>, String> {
    let found = match file {
        Some(file) => (std::fs::read(file).ok().and_then(|pem| certificates(&pem)))
            .ok_or_else(|| format!("{} is no file with a certificate in PEM form", file.display()))?,
        None => SYSTEM_ROOTS.clone().unwrap_or_default(),
    };
    Ok(found.iter().map(|certificate| certificate.der().to_vec()).collect())
}

/// `None` if there is none.
fn certificates(pem: &[u8]) -> Option<Vec<Certificate<'static>>> {
    let found = parse_pem(pem).map_while(Result::ok).filter_map(|item| match item {
        PemItem::Certificate(certificate) => Some(certificate),
        _ => None,
    });
    Some(found.collect::<Vec<_>>()).filter(|found| !found.is_empty())
}
