//! Passwords, tokens and keys that were left in plain text, told by their names and their looks.
//!
//! There are two tests. `may_be_credential` decides what published output masks, and errs towards
//! hiding. `is_credential` decides what `check` reports, and errs towards silence.

use super::{Kind, Map, Value};

/// These name a credential wherever they stand in a word: `PGPASSWORD`, `apikey`.
const STEMS: [&str; 12] = [
    "password",
    "passwort",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "apikey",
    "privatekey",
    "privkey",
    "accesskey",
    "authkey",
];

/// These name one only as a whole word, or after an account's name: `db_pass`, `rootpw`.
const SHORT_WORDS: [&str; 4] = ["pass", "pw", "pwd", "psk"];
const ACCOUNTS: [&str; 12] = [
    "admin", "auth", "bind", "db", "key", "ldap", "mysql", "priv", "root", "smtp", "store", "user",
];

/// A `key` after one of these is a credential.
const KINDS_OF_KEY: [&str; 12] = [
    "access",
    "api",
    "auth",
    "encrypt",
    "encryption",
    "license",
    "master",
    "preshared",
    "private",
    "secret",
    "shared",
    "signing",
];

/// As the last word, these often name a credential, and often something else.
const DOUBTFUL_WORDS: [&str; 13] = [
    "key",
    "keys",
    "auth",
    "authorization",
    "community",
    "cookie",
    "creds",
    "pat",
    "pin",
    "salt",
    "seed",
    "webhook",
    "keytab",
];
const HARMLESS_KEYS: [&str; 8] =
    ["public", "pub", "primary", "foreign", "sort", "authorized", "partition", "routing"];

/// As the last word, these say that the value is about a credential and is none: `password_file`.
const DESCRIPTIONS: &str = "age algorithm authentication count days dir directory enable enabled encryption endpoint \
    expiration expiry file filename format group header host hostname interval length lifetime max maxlen method min \
    minlen mode name owner path policy port required size timeout ttl type user username version";

/// After a credential's name, these only say which one it is: `db_password_prod`.
const QUALIFIERS: &str = "base current dev development live new old plain prod production qa stage staging stg test value";

/// A value that has only these words, and those of its own key, stands in for a credential. The last
/// few are what `passwd` is set to in `nsswitch.conf`.
const PLACEHOLDER_WORDS: &str = "a absent always an api bar baz bogus change changeit changeme changethis create \
    default disable disabled dummy empty enable enabled enter example fake false fill fixme foo foobar goes here in \
    insert invalid it key me my mypass mypassword mysecret na nil no none not notset null off on override overrideme \
    pass passwd password placeholder please present put redacted replace replaceme required rsa sample secret set \
    setme some tbd test testing the this to todo token true undefined unset unused value with yes your \
    compat files ldap nis sss systemd winbind";

/// How the tokens of well-known services start.
const TOKEN_STARTS: [&str; 14] = [
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "glrt-",
    "xoxb-",
    "xoxp-",
    "sk_live_",
    "hvs.",
    "AKIA",
    "AIza",
    "eyJ",
    "AGE-SECRET-KEY-",
];
const SHORTEST_TOKEN: usize = 20;

/// The value with every possible credential in it wrapped as a secret. `key` is its name.
pub fn masked(key: &str, value: &Value) -> Value {
    masked_below(key, false, value)
}

/// Like `masked`, for a value deep in the data. `keys` lead to it.
pub fn masked_at<'a>(keys: impl IntoIterator<Item = &'a str>, value: &Value) -> Value {
    let mut keys: Vec<&str> = keys.into_iter().collect();
    let key = keys.pop().unwrap_or_default();
    masked_below(key, keys.into_iter().any(may_name_credential), value)
}

/// `is_among_credentials` if a key further up names them: `passwords: {root: ...}`.
fn masked_below(key: &str, is_among_credentials: bool, value: &Value) -> Value {
    match &value.kind {
        Kind::Map(map) => {
            let is_among_credentials = is_among_credentials || may_name_credential(key);
            let name = name_of_pair(map);
            let mut entries = Map::default();
            for (key, inner) in map.iter() {
                let text = key.text();
                let name = name.filter(|_| text == "value").unwrap_or(&text);
                entries.insert(key.clone(), masked_below(name, is_among_credentials, inner));
            }
            Value::map(entries, value.origin)
        }
        Kind::List(_) => value.map_children(|item| masked_below(key, is_among_credentials, item)),
        _ if may_be_credential(key, is_among_credentials, value) => value.clone().into_secret(),
        _ => value.clone(),
    }
}

/// The name in `{name: DB_PASSWORD, value: ...}`.
fn name_of_pair(map: &Map) -> Option<&str> {
    ["name", "key", "option", "setting"].into_iter().find_map(|field| map.get(field)?.as_str())
}

fn may_be_credential(key: &str, is_among_credentials: bool, value: &Value) -> bool {
    let is_named =
        || may_name_credential(key) || (is_among_credentials && !ends_in_description(&words(key)));
    match &value.kind {
        Kind::Str(text) => {
            let is_harmless =
                text.is_empty() || is_switch(text) || is_reference(text) || is_upstream(key, text);
            may_hold_credential(text) || (!is_harmless && is_named())
        }
        Kind::Int(_) | Kind::BigInt(_) | Kind::Float(_) | Kind::Time(_) => is_named(),
        _ => false,
    }
}

/// Whether the name could be that of a credential.
pub fn may_name_credential(key: &str) -> bool {
    let words = words(key);
    let is_doubtful = match words.as_slice() {
        [.., kind, _] if HARMLESS_KEYS.contains(&kind.as_str()) => false,
        [.., last] => DOUBTFUL_WORDS.contains(&last.as_str()),
        [] => false,
    };
    is_doubtful
        || (!ends_in_description(&words)
            && (0..words.len()).any(|at| names_credential_at(&words, at)))
}

/// Whether the name certainly is that of a credential.
pub fn names_credential(key: &str) -> bool {
    let mut words = words(key);
    while words.len() > 1 && words.last().is_some_and(|last| is_qualifier(last)) {
        words.pop();
    }
    let Some(last) = words.last() else { return false };
    let last = last.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == 's');
    let is_stem = STEMS.iter().any(|stem| last.ends_with(stem));
    is_stem
        || (!STEMS.iter().any(|stem| last.contains(stem))
            && names_credential_at(&words, words.len() - 1))
}

fn names_credential_at(words: &[String], at: usize) -> bool {
    let word = words[at].trim_end_matches(|letter: char| letter.is_ascii_digit());
    let is_short = |short: &&str| {
        word.strip_suffix(short).is_some_and(|owner| owner.is_empty() || ACCOUNTS.contains(&owner))
    };
    let is_key = word == "key" && at > 0 && KINDS_OF_KEY.contains(&words[at - 1].as_str());
    STEMS.iter().any(|stem| word.contains(stem)) || SHORT_WORDS.iter().any(is_short) || is_key
}

fn ends_in_description(words: &[String]) -> bool {
    words.last().is_some_and(|last| is_among(DESCRIPTIONS, last))
}

fn is_qualifier(word: &str) -> bool {
    is_among(QUALIFIERS, word) || word.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Whether the text could have a credential in it, whatever its key is called.
pub fn may_hold_credential(text: &str) -> bool {
    let is_token = |word: &str| {
        word.len() >= SHORTEST_TOKEN && TOKEN_STARTS.iter().any(|start| word.starts_with(start))
    };
    has_private_key(text)
        || url_passwords(text).any(|password| !is_computed(password))
        || text
            .split(|letter: char| letter.is_whitespace() || "\"'=:,/@".contains(letter))
            .any(is_token)
        || ["Bearer ", "hooks.slack.com/services/"].iter().any(|mark| text.contains(mark))
        || text.split_whitespace().any(is_crypt_hash)
        || assigns_credential(text)
        || (is_computed(text)
            && text.contains(['\'', '"'])
            && names_credential_beside_literal(text))
}

/// `password=...`, `token: ...` or `--password ...`, anywhere in a text.
fn assigns_credential(text: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
    let mut rest = text;
    while let Some(start) = rest.find(is_in_name) {
        let from_name = &rest[start..];
        let (name, after) = from_name
            .split_at(from_name.find(|letter| !is_in_name(letter)).unwrap_or(from_name.len()));
        rest = after;
        let after = after.trim_start_matches(['"', '\'', ' ', '\t']);
        let value = match after.strip_prefix(['=', ':']) {
            Some(value) if !value.starts_with([':', '=']) => value,
            _ if name.starts_with("--") || name.eq_ignore_ascii_case("requirepass") => after,
            _ => continue,
        };
        let value = value.trim_start_matches(['"', '\'', ' ', '\t', '>']);
        let is_literal = !value.is_empty() && !value.starts_with(['\n', '{', '%']);
        let first_word =
            value.split(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default();
        if is_literal && !is_switch(first_word) && (names_credential(name) || name == "requirepass")
        {
            return true;
        }
    }
    false
}

/// `{{ db_password | default('...') }}` and `{{ '...' | password_hash }}`, but not `{{ db['password'] }}`.
fn names_credential_beside_literal(template: &str) -> bool {
    let has_literal = ["default(", "d(", "' |", "'|", "\" |", "\"|", " or '", " or \""]
        .iter()
        .any(|mark| template.contains(mark));
    has_literal && words(template).iter().any(|word| STEMS.iter().any(|stem| word.contains(stem)))
}

/// Whether the value, under a key of this name, is a literal that could be a real credential.
/// `is_among_credentials` if the key above names them: `passwords: {root: ...}`.
pub fn is_credential(key: &str, is_among_credentials: bool, value: &Value) -> bool {
    /// A shorter number is a setting: `max_tokens: 4096`.
    const SMALLEST_NUMBER: i64 = 100_000;
    let is_named =
        || names_credential(key) || (is_among_credentials && !ends_in_description(&words(key)));
    let text = match &value.kind {
        Kind::Str(text) => text,
        Kind::Int(number) => {
            return *number >= SMALLEST_NUMBER && is_named() && !key.ends_with("tokens");
        }
        _ => return false,
    };
    let is_real =
        |text: &str| !is_computed(text) && !is_encrypted(text) && !is_placeholder(key, text);
    // The lines of a real key are far longer than any placeholder between the two marks.
    let has_real_key =
        has_private_key(text) && text.split_whitespace().any(|line| line.len() >= 40);
    if has_real_key || url_passwords(text).any(is_real) {
        return true;
    }
    let is_elsewhere = is_path(text) || is_address(text) || is_upstream(key, text);
    is_named() && is_real(text) && !is_elsewhere && !has_private_key(text) && !is_crypt_hash(text)
}

/// `changeme`, `some-password`, `<token>`, `xxxx`, or a word of its own key, as in `zabbix_db_pass: zabbix`.
pub fn is_placeholder(key: &str, text: &str) -> bool {
    let of_key = words(key);
    let is_filler = |word: &String| word.len() > 2 && word.bytes().all(|byte| byte == b'x');
    let is_known = |word: &String| {
        is_among(PLACEHOLDER_WORDS, word) || of_key.contains(word) || is_filler(word)
    };
    let is_bracketed = text.starts_with('<') && text.ends_with('>');
    is_bracketed || words(text).iter().all(is_known)
}

fn has_private_key(text: &str) -> bool {
    text.contains("-----BEGIN") && (text.contains("PRIVATE KEY") || text.contains("Static key"))
}

/// What stands between `://user:` and the last `@` of each URL.
fn url_passwords(text: &str) -> impl Iterator<Item = &str> {
    text.split("://").skip(1).filter_map(|rest| {
        let url = if is_computed(rest) { rest } else { rest.split_whitespace().next()? };
        let (user, password) = url.rsplit_once('@')?.0.split_once(':')?;
        // In `host:8080/users/a@b`, the colon is that of a port.
        let is_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
        (!user.contains('/') && !is_port && !password.is_empty()).then_some(password)
    })
}

fn is_computed(text: &str) -> bool {
    ["{{", "{%", "%{", "${", "<%"].iter().any(|opening| text.contains(opening))
}

/// A template that only names another value: `{{ vault_db_password }}`, `%{lookup('a')}`.
fn is_reference(text: &str) -> bool {
    let is_name = |inside: &str| {
        inside.trim().chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter))
    };
    let in_jinja = text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
    let in_hiera = text.strip_prefix("%{").and_then(|rest| rest.strip_suffix('}'));
    in_jinja.is_some_and(is_name)
        || in_hiera.is_some_and(|inside| !inside.contains('}') && !inside.contains("literal"))
}

fn is_encrypted(text: &str) -> bool {
    ["ENC[", "$ANSIBLE_VAULT", "-----BEGIN PGP MESSAGE"]
        .iter()
        .any(|start| text.trim_start().starts_with(start))
}

fn is_switch(text: &str) -> bool {
    ["yes", "no", "on", "off", "true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// The server behind nginx's `proxy_pass`, `uwsgi_pass` and their like.
fn is_upstream(key: &str, text: &str) -> bool {
    const PROTOCOLS: [&str; 6] = ["proxy", "uwsgi", "fastcgi", "scgi", "grpc", "memcached"];
    let is_directive = matches!(words(key).as_slice(), [.., kind, last] if last == "pass" && PROTOCOLS.contains(&kind.as_str()));
    let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    is_directive && (has_port || is_address(text))
}

fn is_address(text: &str) -> bool {
    text.contains("://")
        || ["unix:", "arn:", "__vault__:"].iter().any(|start| text.starts_with(start))
}

/// A path on the disk or in a secret store. A random password may start with a slash too.
fn is_path(text: &str) -> bool {
    let is_word = |step: &&str| {
        step.len() > 2 && step.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_' | b'-'))
    };
    let steps: Vec<&str> = text.split('/').collect();
    match steps.as_slice() {
        ["~" | "." | "..", _, ..] => true,
        ["", first, _, ..] => is_word(first),
        [first, _, .., last] => is_word(first) && is_word(last),
        _ => [".key", ".pem", ".txt"].iter().any(|ending| text.ends_with(ending)),
    }
}

/// `$6$salt$hash`, perhaps locked with `!`.
fn is_crypt_hash(text: &str) -> bool {
    let parts: Vec<&str> = text.trim_start_matches(['!', '*']).split('$').collect();
    let is_scheme = |scheme: &str| {
        !scheme.is_empty()
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    matches!(parts.as_slice(), ["", scheme, _, _, ..] if is_scheme(scheme))
        || ["{SSHA", "{SHA", "{CRYPT}", "SCRAM-SHA-256$"]
            .iter()
            .any(|start| text.starts_with(start))
}

/// A key's words in lower case: `db::rootPassword` has `db`, `root` and `password`.
pub fn words(key: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut previous = ' ';
    for letter in key.chars() {
        let starts_a_word = letter.is_uppercase() && previous.is_lowercase();
        if (starts_a_word || !letter.is_alphanumeric()) && !word.is_empty() {
            words.push(std::mem::take(&mut word));
        }
        if letter.is_alphanumeric() {
            word.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    if !word.is_empty() {
        words.push(word);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    const REAL: &str = "Vb7nQ2xLr9";

    fn is_masked(key: &str, text: &str) -> bool {
        masked(key, &text.into()).has_secret()
    }

    fn is_reported(key: &str, text: &str) -> bool {
        is_credential(key, false, &text.into())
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
