//! `consul`: the keys below a path of Consul's key-value store.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::profile::Profile;
use super::{Call, Result, cannot_know, certificates, fail, http, nested};
use crate::diagnostic::Diagnostic;
use crate::outside::{Request, Response};
use crate::python;
use crate::salt::merge::{Lists, Merging, PillarPart};
use crate::salt::yaml;
use crate::value::{Key, Map, Source, Value};

/// `PROFILE root=PATH pillar_root=a/b expand_keys=False target="PATTERN"`, in any order.
#[derive(Default)]
struct Settings {
    profile: Option<String>,
    root: String,
    pillar_root: String,
    keeps_text: bool,
    target: Option<String>,
}

pub fn ask(call: &mut Call) -> Result<PillarPart> {
    let settings = Settings::parse(call.arguments(&["conf"])?.required_text("conf")?);
    if let Some(target) = &settings.target
        && !call.is_targeted(target)?
    {
        return Ok(PillarPart::default());
    }
    let mut root = call.with_id_in_path(&settings.root, "%(minion_id)s")?;
    for name in ["role", "environment"] {
        let placeholder = format!("%({name})s");
        if root.contains(&placeholder) {
            root = root.replace(
                &placeholder,
                &call.grain(name)?.as_ref().map_or("None".into(), python::text),
            );
        }
    }
    let prefix = if root.is_empty() { String::new() } else { format!("{root}/") };
    let profile = Profile::of(call, "consul", settings.profile.as_deref())?;
    let response = call.fetch(&request(call, &profile, &prefix)?.query("recurse", "1"))?;
    if is_filtered(call, &profile, &prefix, &response)? {
        let cause = format!("Consul's ACLs hide keys below /{prefix} from this token");
        call.fail_in_part(Diagnostic::new(cause).cannot_know().into());
        if response.status == 404 {
            return Ok(PillarPart::default());
        }
    }
    let source = Source::named(format!("consul {root}").trim_end());
    call.read_once(&response, source, || {
        let steps = settings.pillar_root.split('/').filter(|_| !settings.pillar_root.is_empty());
        let tree = Value::map(settings.tree(&response, &prefix, source)?, source.whole());
        Ok(nested(steps.map(Key::from), tree))
    })
}

fn request(call: &Call, profile: &Profile, key: &str) -> Result<Request> {
    let scheme = profile.get("scheme").map_or("http".into(), python::text);
    let url = format!("{scheme}://{}/v1/kv/{}", profile.address(8500), http::escape_path(key));
    let tls = certificates::of_requests(call, profile.get("verify"), profile.get("cert"))?;
    let mut request = Request::get(url).tls(tls);
    if let Some(token) = profile.get("token") {
        request = request.credential("X-Consul-Token", python::text(token));
    }
    if let Some(datacenter) = profile.get("dc") {
        let Some(name) = datacenter.as_str() else {
            return cannot_know("whowins takes only one name as consul.dc");
        };
        request = request.query("dc", name);
    }
    Ok(request)
}

/// Whether Consul has left out keys that the token may not read.
fn is_filtered(
    call: &mut Call,
    profile: &Profile,
    prefix: &str,
    listing: &Response,
) -> Result<bool> {
    if listing.header("X-Consul-Results-Filtered-By-ACLs") == Some("true") {
        return Ok(true);
    }
    // Consul sends that header only since version 1.11, and never to a client without a token. But
    // it does refuse to look for a single key, which tells a forbidden path from an empty one.
    if listing.status != 404 || listing.header("X-Consul-Index").is_none() {
        return Ok(false);
    }
    let any_key = request(call, profile, &format!("{prefix}-"))?;
    Ok(call.fetch(&any_key)?.status == 403)
}

impl Settings {
    fn parse(text: &str) -> Self {
        let target = text
            .split_once("target=\"")
            .and_then(|(before, rest)| Some((before, rest.split_once('"')?)));
        let (before, (target, after)) = target.unwrap_or((text, ("", "")));
        let mut settings =
            Self { target: (before != text).then(|| target.to_owned()), ..Self::default() };
        for word in before.split_whitespace().chain(after.split_whitespace()) {
            match word.split_once('=') {
                Some(("root", path)) => path.trim_end_matches('/').clone_into(&mut settings.root),
                Some(("pillar_root", path)) => {
                    path.trim_end_matches('/').clone_into(&mut settings.pillar_root);
                }
                Some(("profile", name)) => settings.profile = Some(name.to_owned()),
                Some(_) => settings.keeps_text |= word.eq_ignore_ascii_case("expand_keys=False"),
                None => settings.profile = settings.profile.or_else(|| Some(word.to_owned())),
            }
        }
        settings
    }

    /// The data in a listing of keys. Salt merges the keys from the last to the first, so `a` beats
    /// `a/b`.
    fn tree(&self, response: &Response, prefix: &str, source: Source) -> Result<Map> {
        let mut tree = Map::default();
        if response.status == 404 && response.body.is_empty() {
            return Ok(tree);
        }
        let listing = http::json_of(response, source)?;
        let Some(items) = listing.as_list() else { return fail("the reply is no list of keys") };
        for item in items.iter().rev() {
            let field = |name| item.get(name).and_then(Value::as_str);
            let (Some(key), Some(encoded)) = (field("Key"), field("Value")) else { continue };
            let path = key.strip_prefix(prefix.trim_start_matches('/')).unwrap_or(key);
            if path.is_empty() || path.ends_with('/') {
                continue;
            }
            let bytes = STANDARD
                .decode(encoded)
                .or_else(|_| fail(format!("the value of {key} is no base64")))?;
            let value = if self.keeps_text {
                Value::text(String::from_utf8_lossy(&bytes), source.whole())
            } else {
                yaml::parse(&bytes, source)
                    .or_else(|error| fail(format!("the key {key}: {}", error.message)))?
            };
            if let Some(branch) = nested(path.split('/').map(Key::from), value).as_map() {
                Merging::Recurse(Lists::Replace).apply(&mut tree, branch);
            }
        }
        Ok(tree)
    }
}
