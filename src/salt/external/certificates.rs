//! The certificates that each of Salt's clients trusts and shows.

use std::path::Path;
use std::sync::Arc;

use super::{Call, Result};
use crate::diagnostic::Diagnostic;
use crate::outside::Tls;
use crate::python;
use crate::value::Value;

/// The files of a client's certificate and of its key.
type Identity<'a> = (&'a Value, &'a Value);

/// The certificates that these options name as PEM files. An option that is a flag, such as
/// `verify: false`, changes nothing.
pub fn tls(call: &Call, authority: Option<&Value>, identity: Option<Identity>) -> Result<Tls> {
    let mut tls = Tls::default();
    if let Some(authority) = authority.and_then(Value::as_str) {
        tls.authority = Some(configured_pem(call, authority)?);
    }
    if let Some((chain, key)) = identity {
        tls.identity = Some((
            configured_pem(call, &python::text(chain))?,
            configured_pem(call, &python::text(key))?,
        ));
    }
    Ok(tls)
}

/// The certificates of the library `requests`, on which the clients for Vault and Consul are built.
pub fn of_requests(call: &Call, verify: Option<&Value>, cert: Option<&Value>) -> Result<Tls> {
    let mut tls = tls(call, verify, cert.and_then(identity))?;
    let mut bundles =
        ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"].into_iter().filter_map(std::env::var_os);
    if let Some(bundle) = bundles.find(|path| !path.is_empty()).filter(|_| tls.authority.is_none())
    {
        tls.authority = Some(pem_at(call, bundle.as_ref())?);
    }
    Ok(tls)
}

/// The certificates of `salt.utils.http.query`: the option `ca_bundle`, or else a bundle among the
/// state files.
pub fn of_salt(call: &Call) -> Result<Tls> {
    let master = call.master;
    let mut bundles = Vec::from_iter(
        call.option("ca_bundle")?.and_then(Value::as_str).map(|path| master.locate(path)),
    );
    let state_roots = master.settings.file_roots.as_ref().and_then(|roots| roots.get("base"));
    for root in state_roots.into_iter().flat_map(Value::children).filter_map(Value::as_str) {
        let Some(root) = master.files.locate(root) else { continue };
        bundles.extend(["cacert.pem", "ca-bundle.crt"].map(|name| root.path.join(name)));
    }
    let mut tls = tls(call, None, call.option("cert")?.and_then(identity))?;
    if let Some(bundle) = bundles.iter().find(|path| master.files.working_tree().exists(path)) {
        tls.authority = Some(pem_at(call, bundle)?);
    }
    Ok(tls)
}

/// Reads an option that is a list of the two files, or one file that holds both.
fn identity(option: &Value) -> Option<Identity<'_>> {
    match option.as_list() {
        Some(files) => files.first().zip(files.get(1)),
        None => option.as_str().map(|_| (option, option)),
    }
}

fn configured_pem(call: &Call, written: &str) -> Result<Arc<[u8]>> {
    if written.starts_with("-----BEGIN") {
        return Ok(written.as_bytes().into());
    }
    pem_at(call, &call.master.locate(written))
}

/// The contents of a PEM file. A directory stands for all the files in it.
fn pem_at(call: &Call, path: &Path) -> Result<Arc<[u8]>> {
    let files = call.master.files.working_tree();
    let Some(listing) = files.list(path) else {
        // The master may have the file, although this machine does not.
        return Ok(files.read(path).map_err(Diagnostic::cannot_know)?.bytes);
    };
    let contents = listing
        .entries()
        .iter()
        .filter_map(|entry| files.read(path.join(entry.name.as_str())).ok());
    Ok(contents.map(|file| file.bytes).collect::<Vec<_>>().join(&b'\n').into())
}
