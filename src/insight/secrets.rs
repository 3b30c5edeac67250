//! Secrets that were left in the clear. `check` reports them, and output that is made to be
//! published masks them.

use crate::value::{Kind, Map, Value};

const SECRET_ENDINGS: [&[&str]; 8] = [
    &["password"],
    &["passwd"],
    &["pass"],
    &["secret"],
    &["token"],
    &["api", "key"],
    &["secret", "key"],
    &["private", "key"],
];

/// Whether the value, under this key, is a literal password or private key.
pub fn is_plaintext_secret(key: &str, value: &Value) -> bool {
    let Some(text) = value.as_str() else { return false };
    if text.contains("-----BEGIN") && text.contains("PRIVATE KEY-----") {
        return true;
    }
    let is_computed = ["{{", "{%", "%{"].iter().any(|opening| text.contains(opening));
    let is_encrypted =
        ["ENC[", "$ANSIBLE_VAULT", "-----BEGIN PGP MESSAGE"].iter().any(|start| text.trim_start().starts_with(start));
    !text.is_empty()
        && !is_computed
        && !is_encrypted
        && !is_crypt_hash(text)
        && !text.strip_prefix('~').unwrap_or(text).starts_with('/')
        && names_a_secret(key)
}

/// The value with every plaintext secret in it wrapped as a secret. A list's items go by its key.
pub fn masked(key: &str, value: &Value) -> Value {
    match &value.kind {
        Kind::Map(map) => {
            let entries = map.iter().map(|(key, inner)| (key.clone(), masked(&key.text(), inner)));
            Value::map(entries.collect::<Map>(), value.origin)
        }
        Kind::List(_) => value.map_children(|item| masked(key, item)),
        _ if is_plaintext_secret(key, value) => value.clone().into_secret(),
        _ => value.clone(),
    }
}

/// A key's words in lower case: `db::rootPassword` has `db`, `root` and `password`.
pub fn words(key: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for letter in key.chars() {
        if !letter.is_alphanumeric() || (letter.is_uppercase() && previous.is_lowercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphanumeric()) {
            word.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words.retain(|word| !word.is_empty());
    words
}

pub fn names_a_secret(key: &str) -> bool {
    let words = words(key);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    SECRET_ENDINGS.iter().any(|ending| words.ends_with(ending))
}

/// `$6$salt$hash`, perhaps locked with `!`, or a mark that no password opens the account.
fn is_crypt_hash(text: &str) -> bool {
    let unlocked = text.trim_start_matches(['!', '*']);
    let scheme = unlocked.strip_prefix('$').and_then(|rest| rest.split_once('$')).map(|(scheme, _)| scheme);
    unlocked.is_empty()
        || scheme.is_some_and(|scheme| {
            !scheme.is_empty() && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_literal_under_a_secret_name_counts() {
        for key in ["password", "db::rootPassword", "API-KEY", "smtp_pass"] {
            assert!(is_plaintext_secret(key, &"hunter2".into()), "{key}");
        }
        for key in ["password_file", "bypass", "key", "tokens"] {
            assert!(!is_plaintext_secret(key, &"hunter2".into()), "{key}");
        }
        for text in
            ["", "{{ vault_password }}", "%{lookup('a')}", "$6$salt$hash", "!", "*", "/etc/secret", "ENC[PKCS7,a]"]
        {
            assert!(!is_plaintext_secret("password", &text.into()), "{text}");
        }
        assert!(is_plaintext_secret("host", &"-----BEGIN RSA PRIVATE KEY-----\nabc".into()));
    }
}
