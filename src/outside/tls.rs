//! Whom to trust and who to be over HTTPS. Certificates are always verified.

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

use super::Failure;
use super::trust::{Authorities, Verification, certificates};

/// The TLS settings of a request, as the contents of PEM files.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tls {
    /// Trusted in place of the machine's authorities.
    pub authority: Option<Pem>,
    /// The client's certificate, and its private key.
    pub identity: Option<(Pem, Pem)>,
}

type Pem = Arc<[u8]>;

impl Tls {
    pub(super) fn config(&self) -> Result<ClientConfig, Failure> {
        let lacks = |file: &str, item: &str| {
            Failure::Failed(format!("the {file} file holds no {item} in PEM form"))
        };
        let unusable = |error| Failure::Failed(format!("TLS cannot be set up: {error}"));
        let authorities = match &self.authority {
            Some(pem) => Authorities::in_pem(pem).ok_or_else(|| lacks("CA", "certificate"))?,
            None => Authorities::of_machine(),
        };
        let client = Verification::Identity(authorities).client().map_err(unusable)?;
        let Some((chain, key)) = &self.identity else { return Ok(client.with_no_client_auth()) };
        let chain = certificates(chain);
        if chain.is_empty() {
            return Err(lacks("client certificate", "certificate"));
        }
        let key =
            PrivateKeyDer::from_pem_slice(key).map_err(|_| lacks("client key", "private key"))?;
        client.with_client_auth_cert(chain, key).map_err(unusable)
    }
}
