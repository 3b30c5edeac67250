//! Telling by its looks whether a text is or holds a credential, or only stands in for one.

use super::names::{STEMS, is_among, names_credential, words};

/// A value that has only these words, and those of its own key, stands in for a credential. The
/// last few are what `passwd` is set to in `nsswitch.conf`.
const PLACEHOLDER_WORDS: &str = "a absent always an api bar baz bogus change changeit changeme changethis create \
    default disable disabled dummy empty enable enabled enter example fake false fill fixme foo foobar goes here in \
    insert invalid it key me my mypass mypassword mysecret na nil no none not notset null off on override overrideme \
    pass passwd password placeholder please present put redacted replace replaceme required rsa sample secret set \
    setme some tbd test testing the this to todo token true undefined unset unused value with yes your \
    generate generated origin random salt same secure yet \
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

/// Whether the text has `password=...`, `token: ...` or `--password ...` anywhere in it.
fn assigns_credential(text: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
    let mut rest = text;
    while let Some(start) = rest.find(is_in_name) {
        let from_name = &rest[start..];
        let name_length = from_name.find(|letter| !is_in_name(letter)).unwrap_or(from_name.len());
        let (name, after) = from_name.split_at(name_length);
        rest = after;
        let after = after.trim_start_matches(['"', '\'', ' ', '\t']);
        let value = match after.strip_prefix(['=', ':']) {
            Some(value) if !value.starts_with([':', '=']) => value,
            // An option, and Redis's directive for its password, have only a space after them.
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

/// Whether a template spells out a credential, as `{{ db_password | default('...') }}` and
/// `{{ '...' | password_hash }}` do, but `{{ db['password'] }}` does not.
fn names_credential_beside_literal(template: &str) -> bool {
    let has_literal = ["default(", "d(", "' |", "'|", "\" |", "\"|", " or '", " or \""]
        .iter()
        .any(|mark| template.contains(mark));
    has_literal && words(template).iter().any(|word| STEMS.iter().any(|stem| word.contains(stem)))
}

/// Whether the text only stands in for a credential: `changeme`, `some-password`, `<token>`,
/// `xxxx`, or a word of its own key, as in `zabbix_db_pass: zabbix`.
pub fn is_placeholder(key: &str, text: &str) -> bool {
    let of_key = words(key);
    let is_filler = |word: &String| word.len() > 2 && word.bytes().all(|byte| byte == b'x');
    let is_known = |word: &String| {
        is_among(PLACEHOLDER_WORDS, word) || of_key.contains(word) || is_filler(word)
    };
    let is_bracketed = text.starts_with('<') && text.ends_with('>');
    is_bracketed || words(text).iter().all(is_known)
}

/// Whether the text says that it is not the real credential: `db-placeholder`, `justapassword`.
pub(super) fn is_called_a_sample(text: &str) -> bool {
    let is_offhand = ["some", "justa", "itsa"].iter().any(|start| text.starts_with(start))
        && ["pass", "sword", "secret"].iter().any(|end| text.ends_with(end));
    let lower = text.to_lowercase();
    let is_for_trials = lower.starts_with("test") && names_credential(text);
    let mut letters = lower.chars().filter(|letter| *letter != '-');
    let is_one_letter = letters.next().is_some_and(|first| letters.all(|letter| letter == first));
    is_offhand
        || is_one_letter
        || is_for_trials
        || ["dummy", "deadbeef", "notareal", "somepassword"].iter().any(|mark| lower.contains(mark))
        || words(text).iter().any(|word| is_among("generateme insecure mock placeholder", word))
}

/// Whether the text names a credential, a method or an account, and so is no credential itself:
/// `smtp_password`, `SSHA`, or the id of a key for AWS.
pub(super) fn is_a_name(key: &str, text: &str) -> bool {
    let is_identifier = text.contains('_')
        && text
            .split('_')
            .all(|word| word.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit()));
    let is_of_a_key =
        || words(key).last().is_some_and(|last| last == "key") && text.len() < SHORTEST_TOKEN;
    // `powerpass` under `power_pass`, or `productionpw`.
    let owner = ["password", "pass", "pw", "token"].iter().find_map(|end| text.strip_suffix(end));
    let repeats_key = owner.is_some_and(|owner| {
        words(key).iter().any(|word| word == owner) || is_among("production staging", owner)
    });
    repeats_key
        || (is_identifier && (names_credential(text) || is_of_a_key()))
        || is_among("bcrypt crypt md5 sha sha1 sha256 sha512 ssha undef", &text.to_lowercase())
        || (text.starts_with("AKIA") && text.len() == SHORTEST_TOKEN)
}

pub(super) fn has_private_key(text: &str) -> bool {
    text.contains("-----BEGIN") && (text.contains("PRIVATE KEY") || text.contains("Static key"))
}

/// What stands between `://user:` and the last `@` of each URL.
pub(super) fn url_passwords(text: &str) -> impl Iterator<Item = &str> {
    text.split("://").skip(1).filter_map(|rest| {
        let url = if is_computed(rest) { rest } else { rest.split_whitespace().next()? };
        let (user, password) = url.rsplit_once('@')?.0.split_once(':')?;
        // In `host:8080/users/a@b`, the colon is that of a port.
        let is_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
        (!user.contains('/') && !is_port && !password.is_empty()).then_some(password)
    })
}

pub(super) fn is_computed(text: &str) -> bool {
    ["{{", "{%", "%{", "${", "<%"].iter().any(|opening| text.contains(opening))
}

/// Whether the text is a template that only names another value: `{{ vault_db_password }}`,
/// `%{lookup('a')}`.
pub(super) fn is_reference(text: &str) -> bool {
    let is_name = |inside: &str| {
        inside.trim().chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter))
    };
    let in_jinja = text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
    let in_hiera = text.strip_prefix("%{").and_then(|rest| rest.strip_suffix('}'));
    in_jinja.is_some_and(is_name)
        || in_hiera.is_some_and(|inside| !inside.contains('}') && !inside.contains("literal"))
}

pub(super) fn is_encrypted(text: &str) -> bool {
    ["ENC[", "$ANSIBLE_VAULT", "-----BEGIN PGP MESSAGE"]
        .iter()
        .any(|start| text.trim_start().starts_with(start))
}

pub(super) fn is_switch(text: &str) -> bool {
    ["yes", "no", "on", "off", "true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether the text is the server behind nginx's `proxy_pass`, `uwsgi_pass` and their like.
pub(super) fn is_upstream(key: &str, text: &str) -> bool {
    const PROTOCOLS: [&str; 6] = ["proxy", "uwsgi", "fastcgi", "scgi", "grpc", "memcached"];
    let is_directive = match words(key).as_slice() {
        [.., protocol, last] => last == "pass" && PROTOCOLS.contains(&protocol.as_str()),
        _ => false,
    };
    let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    is_directive && (has_port || is_address(text))
}

/// Whether the key is a web server's directive that never takes a credential, whatever its value.
pub(super) fn is_plain_directive(key: &str) -> bool {
    ["uwsgi_pass", "fastcgi_pass", "scgi_pass", "server_tokens"]
        .iter()
        .any(|name| key.ends_with(name))
}

pub(super) fn is_address(text: &str) -> bool {
    text.contains("://")
        || ["unix:", "arn:", "__vault__:"].iter().any(|start| text.starts_with(start))
}

/// Whether the text is a path on the disk or in a secret store. A slash is not enough, since a
/// random password may have one too.
pub(super) fn is_path(text: &str) -> bool {
    let steps: Vec<&str> = text.split('/').collect();
    match steps.as_slice() {
        ["~" | "." | "..", _, ..] => true,
        ["", first, _, ..] => is_word(first),
        [first, _, .., last] => is_word(first) && is_word(last),
        _ => [".key", ".pem", ".txt"].iter().any(|ending| text.ends_with(ending)),
    }
}

/// Whether the text is likely a path in a secret store whose last step is no plain word. That is
/// enough not to report it, but not to show it.
pub(super) fn is_likely_path(text: &str) -> bool {
    let steps: Vec<&str> = text.split('/').collect();
    steps.len() > 2 && is_word(steps[0]) && steps[1..].iter().any(|step| is_word(step))
}

fn is_word(step: &str) -> bool {
    step.len() > 2 && step.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_' | b'-'))
}

/// Whether the text is a hashed password, such as `$6$salt$hash`, perhaps locked with `!`.
pub(super) fn is_crypt_hash(text: &str) -> bool {
    let parts: Vec<&str> = text.trim_start_matches(['!', '*']).split('$').collect();
    let is_scheme = |scheme: &str| {
        !scheme.is_empty()
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let is_digest = |hex: &str| hex.len() == 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
    text.strip_prefix("md5").is_some_and(is_digest)
        || matches!(parts.as_slice(), ["", scheme, _, _, ..] if is_scheme(scheme))
        || ["{SSHA", "{SHA", "{CRYPT}", "SCRAM-SHA-256$"]
            .iter()
            .any(|start| text.starts_with(start))
}
