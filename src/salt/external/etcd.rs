//! `etcd`: a directory of etcd's version 2 tree.

use super::profile::Profile;
use super::{Call, Result, cannot_know, certificates, fail, http};
use crate::outside::{Request, Response};
use crate::salt::merge::PillarPart;
use crate::value::{Key, Map, Source, Value};

/// The code by which etcd tells a missing key from a server that does not speak version 2.
const KEY_NOT_FOUND: i64 = 100;

pub fn ask(call: &mut Call) -> Result<PillarPart> {
    let settings = call.arguments(&["conf"])?.required_text("conf")?;
    let mut words = settings.split_whitespace();
    let profile = Profile::of(call, "etcd", words.next())?;
    if profile.is_turned_off("require_v2") {
        return cannot_know(
            "etcd.require_v2 is off, so Salt reads version 3 of the API, and whowins only \
            version 2",
        );
    }
    let root = words.next().and_then(|word| word.strip_prefix("root=")).unwrap_or("/");
    let root = format!("/{}", call.with_id_in_path(root, "%(minion_id)s")?.trim_start_matches('/'));

    let scheme = if profile.get("ca").is_some() { "https" } else { "http" };
    let url = format!("{scheme}://{}/v2/keys{}", profile.address(2379), http::escape_path(&root));
    let identity = profile.get("client_cert").zip(profile.get("client_key"));
    let tls = certificates::tls(call, profile.get("ca"), identity)?;
    let request = Request::get(url).query("recursive", "true").query("sorted", "true").tls(tls);
    let response =
        call.fetch(&http::logging_in(request, profile.get("username"), profile.get("password")))?;
    let source = Source::named(&format!("etcd {root}"));
    call.read_once(&response, source, || {
        let tree = match (response.status, response.complaint()) {
            (404, _) if error_code(&response) == Some(KEY_NOT_FOUND) => Map::default(),
            (404, Some(complaint)) => {
                return cannot_know(format!(
                    "{complaint}; whowins reads version 2 of the API only"
                ));
            }
            _ => match http::json_of(&response, source)?.get("node") {
                Some(node) if node.get("dir").is_some() => directory(node),
                Some(node) => entry(node).into_iter().collect(),
                None => return fail("the reply has no node"),
            },
        };
        Ok(Value::map(tree, source.whole()))
    })
}

fn error_code(response: &Response) -> Option<i64> {
    http::error_of(response)?.get("errorCode")?.as_int()
}

fn directory(node: &Value) -> Map {
    node.get("nodes").into_iter().flat_map(Value::children).filter_map(entry).collect()
}

fn entry(node: &Value) -> Option<(Key, Value)> {
    let name = node.get("key")?.as_str()?.rsplit('/').next()?;
    let value = match node.get("dir") {
        Some(_) => Value::map(directory(node), node.origin),
        None => node.get("value")?.clone(),
    };
    Some((name.into(), value))
}
