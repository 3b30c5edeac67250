//! Finding what may be a credential in the text of a configuration file.

use std::ops::Range;

use super::names::may_name_credential;
use super::texts;

/// A directive's name is among the first so many words of its line: `option auth_pass ...`.
const WORDS_OF_A_NAME: usize = 3;

/// The bytes that may be a credential, in order. It errs towards hiding.
pub fn credentials_in(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut key_start = None;
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let end = start + line.trim_end().len();
        if key_start.is_none() && texts::has_private_key(line) {
            key_start = Some(start);
        }
        match key_start {
            Some(from) if line.contains("-----END") => {
                found.push(from..end);
                key_start = None;
            }
            Some(_) => {}
            None => found.extend(secret_start(line.trim_end()).map(|from| start + from..end)),
        }
        start += line.len();
    }
    found.extend(key_start.map(|from| from..text.len()));
    found
}

/// Where the part of a line starts that may hold a credential. It goes on to the line's end.
fn secret_start(line: &str) -> Option<usize> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
    let is_comment = line.trim_start().starts_with(['#', ';']);
    let mut start = None;
    let mut rest = line;
    let mut count = 0;
    while start.is_none()
        && let Some(skipped) = rest.find(is_in_name)
    {
        let from_name = &rest[skipped..];
        let (name, after) =
            from_name.split_at(from_name.find(|it| !is_in_name(it)).unwrap_or(from_name.len()));
        let value = after.trim_start_matches([' ', '\t', '=', ':', '>', '"', '\'', ',', ']']);
        let is_assigned = after[..after.len() - value.len()].contains(['=', ':', '>']);
        let is_directive = count < WORDS_OF_A_NAME && !is_comment && value.len() < after.len();
        if (is_assigned || is_directive) && is_credential_name(name) && !is_harmless(name, value) {
            start = Some(line.len() - value.len());
        }
        rest = after;
        count += 1;
    }
    // What stands before a name may hold a credential too, as the address in `url?token=` does.
    let before = &line[..start.unwrap_or(line.len())];
    if texts::may_hold_credential(before) || before.split(':').any(texts::is_crypt_hash) {
        Some(line.len() - line.trim_start().len())
    } else {
        start
    }
}

fn is_credential_name(name: &str) -> bool {
    let directives = ["requirepass", "masterauth", "rocommunity", "rwcommunity", "identified"];
    may_name_credential(name) || directives.iter().any(|known| name.eq_ignore_ascii_case(known))
}

fn is_harmless(name: &str, value: &str) -> bool {
    let value = value.trim_end_matches([';', ',', '"', '\'', '{', '[', ' ']);
    let is_one_word = !value.contains(char::is_whitespace);
    value.is_empty()
        || texts::is_switch(value)
        || (is_one_word && (texts::is_path(value) || texts::is_upstream(name, value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_found_in_the_syntax_of_common_files() {
        for text in [
            "password = Vb7",
            "\tauth_pass Vb7",
            "bindpw Vb7",
            "requirepass Vb7",
            "rocommunity Vb7 10.0.0.0/8",
            "<password>Vb7</password>",
            "define('DB_PASSWORD', 'Vb7');",
            "$conf['db']['main']['own']['secret'] = 'Vb7';",
            "export API_KEY=Vb7",
            "url: postgres://app:Vb7@db/shop?password=no",
            "# password: Vb7",
            "bob:$6$Vb7$hash",
            "a\n-----BEGIN PRIVATE KEY-----\nVb7\n-----END PRIVATE KEY-----\nb",
            "-----BEGIN PRIVATE KEY-----\nVb7",
        ] {
            let at = text.find("Vb7").unwrap();
            assert!(credentials_in(text).iter().any(|range| range.contains(&at)), "{text}");
        }
    }

    #[test]
    fn what_is_only_about_a_credential_stays() {
        for text in [
            "PasswordAuthentication no",
            "ssl_certificate_key /etc/ssl/shop.key;",
            "proxy_pass http://backend;",
            "password_file = /etc/app/password",
            "# The password is asked for.",
            "listen 443 ssl;",
        ] {
            assert!(credentials_in(text).is_empty(), "{text}");
        }
    }
}
