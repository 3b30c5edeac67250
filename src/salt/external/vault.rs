//! `vault`: secrets of a KV store, version 1 or 2, read with the master's own credentials.

use std::sync::{Arc, PoisonError, RwLock};

use super::{
    Arguments, Call, Result, SourceError, cannot_know, certificates, entries_of, fail, http,
    nested, vault_paths,
};
use crate::outside::{Request, Response, Tls};
use crate::python;
use crate::salt::master::Version;
use crate::salt::merge::{Lists, Merging, PillarPart};
use crate::value::{Key, Map, Source, Value};

const PARAMETERS: [&str; 6] =
    ["path", "nesting_key", "merge_strategy", "merge_lists", "extra_minion_data", "conf"];
/// Salt 3007 has a source of its own, where 3008 has the extension's.
const PARAMETERS_3007: [&str; 5] =
    ["conf", "nesting_key", "merge_strategy", "merge_lists", "extra_minion_data"];

/// The mounts that the server has named, so that it is not asked again for each minion's path.
#[derive(Default)]
pub struct Mounts(RwLock<Vec<Mount>>);

#[derive(Clone)]
struct Mount {
    /// The mount's path, with its last slash.
    path: String,
    is_version_2: bool,
}

struct Server {
    url: String,
    tls: Tls,
    headers: Vec<(&'static str, String)>,
}

pub fn ask(call: &mut Call) -> Result<PillarPart> {
    let version = call.master.version;
    let arguments =
        call.arguments(if version == Version::V3007 { &PARAMETERS_3007 } else { &PARAMETERS })?;
    let pattern = pattern(&arguments, version)?;
    let nesting_key = arguments.given("nesting_key").and_then(Key::from_value);
    let merging = merging(call, &arguments);
    let server = Server::log_in(call)?;
    let within = |data: Map, source: Source| {
        entries_of(&nested(nesting_key.clone(), Value::map(data, source.whole())))
    };

    let mut secrets = Map::default();
    let mut source = Source::named(&format!("vault {pattern}"));
    for path in vault_paths::expand(call, &pattern)? {
        source = Source::named(&format!("vault {}", call.censored(&path)));
        match server.read(call, &path, source) {
            Ok(secret) => {
                merging.apply(&mut secrets, &secret);
                call.layer(source, &within(secret, source));
            }
            Err(unreachable @ SourceError::Outside(_)) => return Err(unreachable),
            // Salt keeps what the other paths gave.
            Err(refusal) => call.fail_in_part(refusal),
        }
    }
    let data = within(secrets, source);
    if call.reply.source.is_none() {
        call.layer(source, &data);
    }
    Ok(PillarPart::new(data))
}

fn pattern(arguments: &Arguments, version: Version) -> Result<String> {
    let is_conf = version == Version::V3007 || arguments.given("conf").is_some();
    let written = arguments.required_text(if is_conf { "conf" } else { "path" })?;
    let words: Vec<_> = written.split_whitespace().collect();
    match (words.iter().find_map(|word| word.strip_prefix("path=")), words.as_slice()) {
        (Some(path), _) => Ok(path.to_owned()),
        (None, [path]) if !is_conf => Ok((*path).to_owned()),
        (None, _) => fail("it has no path=PATH"),
    }
}

fn merging(call: &Call, arguments: &Arguments) -> Merging {
    let settings = &call.master.settings;
    let strategy = match arguments.given("merge_strategy") {
        Some(own) => own.as_str(),
        None => settings.merging_strategy.as_deref(),
    };
    let own_lists = match call.master.version {
        // There, `merge_lists: false` counts as not given.
        Version::V3007 => arguments.given("merge_lists"),
        Version::V3008 => arguments.get("merge_lists"),
    };
    let lists = Lists::extend_if(own_lists.map_or(settings.merge_lists, python::is_true));
    Merging::named(strategy.unwrap_or("smart"), "yaml", lists)
}

impl Mount {
    /// Where version 2 of the store serves the secret at `path`.
    fn data_path(&self, path: &str) -> String {
        let inside = path.strip_prefix(&self.path).unwrap_or_default();
        let inside =
            inside.strip_prefix("data/").or(inside.strip_prefix("metadata/")).unwrap_or(inside);
        format!("{}data/{inside}", self.path)
    }
}

impl Server {
    fn log_in(call: &mut Call) -> Result<Self> {
        let options = call.option("vault")?;
        // The old form of the configuration has these options at its top.
        let option = |name| {
            let value = options?.get(name).or_else(|| options?.get("server")?.get(name));
            value.filter(|value| !value.is_null())
        };
        let Some(url) = option("url").map(python::text) else {
            return fail("the option vault:server:url is missing");
        };
        let mut server = Self {
            url: url.trim_end_matches('/').to_owned(),
            tls: certificates::of_requests(call, option("verify"), None)?,
            headers: Vec::new(),
        };
        if let Some(namespace) = option("namespace") {
            server.headers.push(("X-Vault-Namespace", python::text(namespace).into()));
        }
        let token = server.token(call, options.and_then(|options| options.get("auth")))?;
        server.headers.push(("X-Vault-Token", token));
        Ok(server)
    }

    /// The token that `vault:auth` gives, or that logging in with its AppRole does.
    fn token(&self, call: &mut Call, auth: Option<&Value>) -> Result<String> {
        let option = |name| auth?.get(name).filter(|value| !value.is_null()).map(python::text);
        let required = |name| match option(name) {
            Some(text) => Ok(text.into_owned()),
            None => fail(format!("the option vault:auth:{name} is missing")),
        };
        match option("method").as_deref().unwrap_or("token") {
            "token" => required("token"),
            "approle" => {
                let mount = option("approle_mount").unwrap_or("approle".into());
                let role_id = required("role_id")?;
                let ids = serde_json::json!({"role_id": role_id, "secret_id": option("secret_id")});
                let url = format!("{}/v1/auth/{}/login", self.url, http::escape_path(&mount));
                let response = call.fetch(&self.signed(Request::post(url, &ids)))?;
                let reply = http::json_of(&response, Source::named("vault"))?;
                match reply.get("auth").and_then(|auth| auth.get("client_token")?.as_str()) {
                    Some(token) => Ok(token.to_owned()),
                    None => fail("logging in gave no token"),
                }
            }
            other => cannot_know(format!("whowins logs in by token or approle, not by {other}")),
        }
    }

    /// Reads the secret at a path. One that is missing or deleted is empty.
    fn read(&self, call: &mut Call, path: &str, source: Source) -> Result<Map> {
        let path = path.trim_matches('/');
        let mount = self.mount(call, path, source)?;
        let versioned = mount.as_ref().filter(|mount| mount.is_version_2);
        let place = versioned.map_or_else(|| path.to_owned(), |mount| mount.data_path(path));
        let response = call.fetch(&self.get(&place))?;
        if is_missing_secret(&response) {
            return Ok(Map::default());
        }
        if let Some(complaint) =
            response.complaint().filter(|_| response.status == 404 && mount.is_none())
        {
            return fail(format!("the token finds no mount for {source}: {complaint}"));
        }
        let reply = http::json_of(&response, source)?;
        let data = reply
            .get("data")
            .and_then(|data| if versioned.is_some() { data.get("data") } else { Some(data) });
        match data.map(Value::with_secret_scalars).as_ref().and_then(Value::as_map) {
            Some(secret) => Ok(Arc::unwrap_or_clone(secret.clone())),
            None => fail(format!("the reply of {source} has no data")),
        }
    }

    /// The mount that holds a path, or `None` if the server will not say. Reading the path then
    /// tells whether it is missing or refused.
    fn mount(&self, call: &mut Call, path: &str, source: Source) -> Result<Option<Mount>> {
        let mounts = &call.entry.mounts.0;
        let holds = |mount: &&Mount| path.starts_with(&mount.path);
        if let Some(known) =
            mounts.read().unwrap_or_else(PoisonError::into_inner).iter().find(holds)
        {
            return Ok(Some(known.clone()));
        }
        let response = call.fetch(&self.get(&format!("sys/internal/ui/mounts/{path}")))?;
        if matches!(response.status, 400 | 403 | 404) {
            return Ok(None);
        }
        let reply = http::json_of(&response, source)?;
        let field = |steps: &[&str]| {
            steps.iter().try_fold(reply.get("data")?, |value, step| value.get(step))?.as_str()
        };
        let is_version_2 = field(&["options", "version"]) == Some("2");
        let mount = field(&["path"]).map(|path| Mount { path: path.to_owned(), is_version_2 });
        mounts.write().unwrap_or_else(PoisonError::into_inner).extend(mount.clone());
        Ok(mount)
    }

    fn get(&self, path: &str) -> Request {
        self.signed(Request::get(format!("{}/v1/{}", self.url, http::escape_path(path))))
    }

    fn signed(&self, request: Request) -> Request {
        let request = request.tls(self.tls.clone());
        self.headers.iter().fold(request, |request, (name, value)| request.credential(name, value))
    }
}

/// Vault also answers 404 where there is no such mount, or the path does not suit its version. Then
/// it gives an error or a warning, and for a secret that is missing or deleted it gives neither.
fn is_missing_secret(response: &Response) -> bool {
    let has_none =
        |reply: &Value, name| reply.get(name).is_none_or(|items| items.children().next().is_none());
    response.status == 404
        && http::error_of(response).is_some_and(|reply| {
            reply.as_map().is_some() && has_none(&reply, "errors") && has_none(&reply, "warnings")
        })
}
