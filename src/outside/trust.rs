//! Whether a server's certificate is to be trusted.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{
    WantsClientCert, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme,
};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::ext::pkix::SubjectAltName;

/// Where Debian, Red Hat, SUSE, and Alpine or macOS keep the authorities that the machine trusts,
/// a site's own among them.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// The certificates that are trusted, as authorities or as a server's own.
#[derive(Debug)]
pub(super) struct Authorities {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
}

/// What a server has to prove.
#[derive(Debug)]
pub(super) enum Verification {
    /// A trusted certificate for its name.
    Identity(Arc<Authorities>),
    /// A trusted certificate for any name.
    #[cfg(feature = "postgres")]
    Authority(Arc<Authorities>),
    /// Nothing: the connection is merely encrypted.
    #[cfg(feature = "postgres")]
    Nothing,
}

#[derive(Debug)]
struct Verifier {
    verification: Verification,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Authorities {
    /// The authorities in the text of a PEM file, or `None` if it holds no certificate.
    pub fn in_pem(pem: &[u8]) -> Option<Arc<Self>> {
        let found = certificates(pem);
        (!found.is_empty()).then(|| Arc::new(Self::new(found)))
    }

    /// The machine's authorities, with those that OpenSSL's `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
    pub fn of_machine() -> Arc<Self> {
        static FOUND: LazyLock<Arc<Authorities>> = LazyLock::new(|| {
            let bundle = SYSTEM_BUNDLES.iter().find_map(|path| std::fs::read(path).ok());
            let mut found = certificates(bundle.as_deref().unwrap_or_default());
            let has_bundle = !found.is_empty();
            for file in files_named_by_environment() {
                found.extend(certificates(&std::fs::read(file).unwrap_or_default()));
            }
            let mut authorities = Authorities::new(found);
            // A bare container has no bundle, and gets the browsers' authorities.
            if !has_bundle {
                authorities.roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
            }
            Arc::new(authorities)
        });
        FOUND.clone()
    }

    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, roots }
    }
}

fn files_named_by_environment() -> Vec<PathBuf> {
    let mut files = Vec::from_iter(std::env::var_os("SSL_CERT_FILE").map(PathBuf::from));
    for directory in std::env::split_paths(&std::env::var_os("SSL_CERT_DIR").unwrap_or_default()) {
        let entries = directory.read_dir().into_iter().flatten().flatten();
        files.extend(entries.map(|entry| entry.path()).filter(|path| path.is_file()));
    }
    files
}

pub(super) fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect()
}

impl Verification {
    /// The settings of a client that verifies servers in this way.
    pub fn client(self) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, Error> {
        let provider = aws_lc_rs::default_provider();
        let verifier =
            Verifier { verification: self, algorithms: provider.signature_verification_algorithms };
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?;
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (authorities, name) = match &self.verification {
            Verification::Identity(authorities) => (authorities, Some(name)),
            #[cfg(feature = "postgres")]
            Verification::Authority(authorities) => (authorities, None),
            #[cfg(feature = "postgres")]
            Verification::Nothing => return Ok(ServerCertVerified::assertion()),
        };
        let parsed = ParsedCertificate::try_from(presented)?;
        // A self-signed certificate is as a rule marked as an authority. OpenSSL takes it as the
        // server's own if it is itself trusted, and rustls does not.
        let is_itself_trusted = authorities.certificates.iter().any(|trusted| trusted == presented);
        let is_named_by_subject = if is_itself_trusted {
            let certificate =
                Certificate::from_der(presented).map_err(|_| CertificateError::BadEncoding)?;
            check_dates(&certificate, now)?;
            name.is_some_and(|name| has_only_common_name(&certificate, name))
        } else {
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &authorities.roots,
                intermediates,
                now,
                algorithms,
            )?;
            false
        };
        if let Some(name) = name.filter(|_| !is_named_by_subject) {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.unless_unproven(|| {
            verify_tls12_signature(message, certificate, signature, &self.algorithms)
        })
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.unless_unproven(|| {
            verify_tls13_signature(message, certificate, signature, &self.algorithms)
        })
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    /// A signature by a key that nobody vouches for proves nothing, and its certificate may be of a
    /// version that rustls cannot read.
    fn unless_unproven(
        &self,
        verify: impl FnOnce() -> Result<HandshakeSignatureValid, Error>,
    ) -> Result<HandshakeSignatureValid, Error> {
        #[cfg(feature = "postgres")]
        if matches!(self.verification, Verification::Nothing) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify()
    }
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.tbs_certificate().validity();
    let now = Duration::from_secs(now.as_secs());
    if now < validity.not_before.to_unix_duration() {
        return Err(CertificateError::NotValidYet);
    }
    if now > validity.not_after.to_unix_duration() {
        return Err(CertificateError::Expired);
    }
    Ok(())
}

/// Whether the certificate has no alternative names, and has `name` as the common name of its subject.
fn has_only_common_name(certificate: &Certificate, name: &ServerName) -> bool {
    let contents = certificate.tbs_certificate();
    let common_name = contents.subject().common_name().ok().flatten();
    matches!(contents.get_extension::<SubjectAltName>(), Ok(None))
        && common_name
            .is_some_and(|common_name| common_name.value().eq_ignore_ascii_case(&name.to_str()))
}
