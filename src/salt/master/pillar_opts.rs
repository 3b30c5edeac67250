//! `pillar_opts`: the master's options as a part of each pillar.

use super::{Master, OPTION_NAMES, OptsFor, why_unset};
use crate::outside::without_credentials;
use crate::value::{Kind, Map, Origin, Value};

/// Salt rewrites these as it starts, by what it finds on its machine.
const REWRITTEN: &str = "autoreject_file autosign_file autosign_grains_dir cachedir \
    extension_modules file_roots fileserver_backend key_logfile log_file nodegroups pidfile \
    pillar_roots pki_dir sock_dir sqlite_queue_dir ssh_log_file state_top syndic_dir token_dir";

/// An option with one of these in its name may hold a credential. The arguments of sources may too.
const CREDENTIAL_WORDS: [&str; 8] =
    ["pass", "pwd", "secret", "token", "key", "auth", "credential", "ext_pillar"];

impl Master {
    /// The value of the pillar's key `master`. `origin` is that of the option `pillar_opts`.
    pub fn options_as_pillar(&self, id: &str, origin: Origin) -> Value {
        let mut options = Map::default();
        for (name, value) in self.opts(id, OptsFor::Sls) {
            let value = match name.as_str() {
                Some("pillar") => continue,
                Some(name) if REWRITTEN.split_whitespace().any(|rewritten| rewritten == name) => {
                    Value::unknown(format!("Salt rewrites {name} as it starts"), origin)
                }
                _ if value.origin == Origin::BUILT_IN => value.all_at(origin),
                _ => with_credentials_masked(&name.text(), &value),
            };
            options.insert(name, value);
        }
        for name in OPTION_NAMES.split_whitespace() {
            options.entry(name.into()).or_insert_with(|| Value::unknown(why_unset(name), origin));
        }
        Value::map(options, origin)
    }
}

fn with_credentials_masked(name: &str, value: &Value) -> Value {
    let name = name.to_lowercase();
    if CREDENTIAL_WORDS.iter().any(|word| name.contains(word)) {
        return value.map_scalars(&mut |scalar| match scalar.kind {
            Kind::Bool(_) | Kind::Null | Kind::Unknown(_) => scalar.clone(),
            _ => scalar.clone().into_secret(),
        });
    }
    match &value.kind {
        Kind::Map(map) => {
            let entries = map
                .iter()
                .map(|(key, inner)| (key.clone(), with_credentials_masked(&key.text(), inner)));
            Value::map(entries.collect::<Map>(), value.origin)
        }
        Kind::Str(text) if text.contains("://") && without_credentials(text) != text.as_str() => {
            value.clone().into_secret()
        }
        _ => value.map_children(|item| with_credentials_masked("", item)),
    }
}
