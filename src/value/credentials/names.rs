//! Telling by a key's name whether it holds a credential.

/// These name a credential wherever they stand in a word: `PGPASSWORD`, `apikey`.
pub(super) const STEMS: [&str; 12] = [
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
/// After one of these, a doubtful word names no credential: `public_key`.
const HARMLESS_KEYS: [&str; 8] =
    ["public", "pub", "primary", "foreign", "sort", "authorized", "partition", "routing"];

/// As the last word, these say that the value is about a credential and is none: `password_file`.
const DESCRIPTIONS: &str = "age algorithm authentication count days dir directory enable enabled encryption endpoint \
    expiration expiry file filename format group header host hostname interval length lifetime max maxlen method min \
    minlen mode name owner path policy port required size timeout ttl type user username version";

/// After a credential's name, these only say which one it is: `db_password_prod`.
const QUALIFIERS: &str = "base current dev development live new old plain prod production qa stage staging stg test value";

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
    // `password2` and `passwords` count, but not a word that only starts like one: `secretary`.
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

/// Whether the key says that its value is about a credential, and is none.
pub(super) fn is_description(key: &str) -> bool {
    ends_in_description(&words(key))
}

fn is_qualifier(word: &str) -> bool {
    is_among(QUALIFIERS, word) || word.bytes().all(|byte| byte.is_ascii_digit())
}

/// `list` is words with spaces between them.
pub(super) fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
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
