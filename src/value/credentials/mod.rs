//! Passwords, tokens and keys that were left in plain text, told by their names and their looks.
//!
//! There are two tests. `may_be_credential` decides what published output masks, and errs towards
//! hiding. `is_credential` decides what `check` reports, and errs towards silence.

mod files;
mod names;
mod texts;

pub use files::credentials_in;
pub use names::{may_name_credential, names_credential, words};
pub use texts::{is_placeholder, may_hold_credential};

use super::{Kind, Map, Value};

/// What the keys above a value say about it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Surroundings {
    Neutral,
    /// A key above names credentials, so this one need not: `passwords: {root: ...}`.
    Credentials,
}

impl Surroundings {
    /// Whether the surroundings alone make the key name a credential.
    fn cover(self, key: &str) -> bool {
        self == Self::Credentials && !names::is_description(key)
    }

    /// The surroundings of what stands inside the value of this key.
    fn below(self, key: &str) -> Self {
        if self == Self::Credentials || may_name_credential(key) {
            Self::Credentials
        } else {
            Self::Neutral
        }
    }
}

/// The value with every possible credential in it wrapped as a secret. `key` is its name.
pub fn masked(key: &str, value: &Value) -> Value {
    masked_in(Surroundings::Neutral, key, value)
}

/// Like `masked`, for a value deep in the data. `keys` lead to it.
pub fn masked_at<'a>(keys: impl IntoIterator<Item = &'a str>, value: &Value) -> Value {
    let mut keys: Vec<&str> = keys.into_iter().collect();
    let key = keys.pop().unwrap_or_default();
    let surroundings = keys.into_iter().fold(Surroundings::Neutral, Surroundings::below);
    masked_in(surroundings, key, value)
}

fn masked_in(surroundings: Surroundings, key: &str, value: &Value) -> Value {
    match &value.kind {
        Kind::Map(map) => {
            let surroundings = surroundings.below(key);
            let pair_name = name_of_pair(map);
            let mut entries = Map::default();
            for (key, inner) in map.iter() {
                let text = key.text();
                let name = pair_name.filter(|_| text == "value").unwrap_or(&text);
                entries.insert(key.clone(), masked_in(surroundings, name, inner));
            }
            Value::map(entries, value.origin)
        }
        Kind::List(_) => value.map_children(|item| masked_in(surroundings, key, item)),
        _ if may_be_credential(key, surroundings, value) => value.clone().into_secret(),
        _ => value.clone(),
    }
}

/// The name in `{name: DB_PASSWORD, value: ...}`.
fn name_of_pair(map: &Map) -> Option<&str> {
    ["name", "key", "option", "setting"].into_iter().find_map(|field| map.get(field)?.as_str())
}

fn may_be_credential(key: &str, surroundings: Surroundings, value: &Value) -> bool {
    let is_named = || may_name_credential(key) || surroundings.cover(key);
    match &value.kind {
        Kind::Str(text) => {
            let is_harmless = text.is_empty()
                || texts::is_switch(text)
                || texts::is_reference(text)
                || texts::is_upstream(key, text);
            may_hold_credential(text) || (!is_harmless && is_named())
        }
        Kind::Int(_) | Kind::BigInt(_) | Kind::Float(_) | Kind::Time(_) => is_named(),
        _ => false,
    }
}

/// Whether the value, under a key of this name, is a literal that could be a real credential.
pub fn is_credential(key: &str, surroundings: Surroundings, value: &Value) -> bool {
    /// A shorter number is a setting: `max_tokens: 4096`.
    const SMALLEST_NUMBER: i64 = 100_000;
    /// The lines of a real private key are far longer than any placeholder between its two marks.
    const SHORTEST_KEY_LINE: usize = 40;

    let is_named = || names_credential(key) || surroundings.cover(key);
    let text = match &value.kind {
        Kind::Str(text) => text,
        Kind::Int(number) => {
            return *number >= SMALLEST_NUMBER && is_named() && !key.ends_with("tokens");
        }
        _ => return false,
    };
    let is_real = |text: &str| {
        !texts::is_computed(text)
            && !texts::is_encrypted(text)
            && !is_placeholder(key, text)
            && !texts::is_called_a_sample(text)
    };
    if texts::url_passwords(text).any(is_real) {
        return true;
    }
    if texts::has_private_key(text) {
        return text.split_whitespace().any(|line| line.len() >= SHORTEST_KEY_LINE);
    }
    let points_elsewhere = texts::is_path(text)
        || texts::is_address(text)
        || texts::is_upstream(key, text)
        || texts::is_likely_path(text)
        || texts::is_a_name(key, text)
        || texts::is_plain_directive(key);
    is_named() && is_real(text) && !points_elsewhere && !texts::is_crypt_hash(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REAL: &str = "Vb7nQ2xLr9";

    fn is_masked(key: &str, text: &str) -> bool {
        masked(key, &text.into()).has_secret()
    }

    fn is_reported(key: &str, text: &str) -> bool {
        is_credential(key, Surroundings::Neutral, &text.into())
    }

    #[test]
    fn a_credential_is_known_in_every_common_spelling() {
        let keys = "password db::rootPassword API-KEY apikey smtp_pass PGPASSWORD rootpw bind_pw db_password_prod \
            aws_secret_access_key secret_key_base password2 client_secret ssl_passphrase auth_token wifi_psk passwords";
        for key in keys.split_whitespace() {
            assert!(is_reported(key, REAL) && is_masked(key, REAL), "{key}");
        }
    }

    #[test]
    fn a_doubtful_name_is_masked_and_not_reported() {
        for key in [
            "key",
            "erlang_cookie",
            "snmp_community",
            "secret_id",
            "password_for_bob",
            "vault_token_ci",
        ] {
            assert!(!is_reported(key, REAL) && is_masked(key, REAL), "{key}");
        }
    }

    #[test]
    fn what_is_only_about_a_credential_is_neither() {
        for key in [
            "password_file",
            "bypass",
            "compass",
            "token_ttl",
            "public_key",
            "keyboard",
            "PasswordAuthentication",
        ] {
            assert!(!is_reported(key, REAL) && !is_masked(key, REAL), "{key}");
        }
        for text in ["", "no", "{{ vault_password }}", "%{lookup('a')}"] {
            assert!(!is_reported("password", text) && !is_masked("password", text), "{text}");
        }
        assert!(
            !is_reported("uwsgi_pass", "backend:9000") && !is_masked("uwsgi_pass", "backend:9000")
        );
    }

    #[test]
    fn placeholders_hashes_and_paths_are_not_reported() {
        let texts = "changeme CHANGE_ME some-password myPassword disable on_create <token> xxxxxx zabbix $6$salt$hash ! * \
            /etc/secret ~/.key secret/data/shop ENC[PKCS7,a] https://vault.example.com/v1/db unix:/run/a.sock";
        for text in texts.split_whitespace() {
            assert!(!is_reported("zabbix_password", text), "{text}");
        }
        for text in [
            "not_in_salt_yet",
            "generate",
            "IMAGE-PLACEHOLDER",
            "someotherpass",
            "justapassword",
            "PutSomeRandomSecureValueHere",
            "dbs/a-B/users/u1",
            "smtp_password",
            "testpassword",
            "deadbeefcafe",
            "DEFAULT IS INSECURE!",
            "SSHA",
            "undef",
            "notarealpw",
            "nnnn-nnnn",
            "productionpw",
            "md50123456789abcdef0123456789abcdef",
        ] {
            assert!(!is_reported("password", text), "{text}");
        }
        assert!(
            !is_reported("uwsgi_pass", "shop") && !is_reported("apache::server_tokens", "Prod")
        );
        for (key, text) in [("auth_key", "site_staging"), ("access_key", "AKIA0123456789ABCDEF")] {
            assert!(!is_reported(key, text) && is_masked(key, text), "{text}");
        }
        assert!(!is_reported("power_pass", "powerpass") && is_reported("db_pass", "powerpass"));
        assert!(is_reported("password", "blue_horse") && is_reported("password", "testaRossa7"));
        assert!(is_reported("password", "/Zq8dLmw4") && is_reported("password", "hunter2"));
    }

    #[test]
    fn a_credential_inside_a_text_is_masked_under_any_key() {
        for text in [
            "postgres://app:a/b@db/shop",
            "host=db password=Vb7",
            "https://example.com/hook?token=Vb7",
            "mysqldump --password Vb7",
            "{\"client_secret\": \"Vb7\"}",
            "Bearer Vb7",
            "ghp_0123456789abcdefghij",
            "{{ db_password | default('Vb7') }}",
            "-----BEGIN RSA PRIVATE KEY-----\nabc",
        ] {
            assert!(is_masked("note", text), "{text}");
        }
        for text in [
            "https://example.com:8443/a@b",
            "password={{ a }}",
            "PasswordAuthentication=no",
            "{{ db['password'] }}",
        ] {
            assert!(!is_masked("note", text), "{text}");
        }
        assert!(
            is_reported("url", "postgres://app:Vb7nQ2@db/shop")
                && !is_reported("url", "postgres://app:password@db")
        );
    }

    #[test]
    fn a_name_beside_or_above_a_value_counts() {
        let pair: Map = [("name".into(), "DB_PASSWORD".into()), ("value".into(), REAL.into())]
            .into_iter()
            .collect();
        let pair = masked("env", &pair.into());
        assert!(pair.get("value").unwrap().has_secret() && !pair.get("name").unwrap().has_secret());
        assert!(masked_at(["passwords", "root"], &REAL.into()).has_secret());
        assert!(!masked_at(["passwords", "file"], &REAL.into()).has_secret());
    }
}
