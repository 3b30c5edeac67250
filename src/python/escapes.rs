//! The backslash escapes of Python's string literals.

/// Reads the escape that follows a backslash, adds what it stands for to `text`, and returns the
/// rest. An escape that Python does not know keeps its backslash, and a malformed one gives `None`.
///
/// A backslash at the end of a line is left to the caller, since not all of them join the lines.
pub fn unescape<'a>(after_backslash: &'a str, text: &mut String) -> Option<&'a str> {
    let first = after_backslash.chars().next()?;
    let rest = &after_backslash[first.len_utf8()..];
    match first {
        'x' => push_code(rest, 2, 16, text),
        'u' => push_code(rest, 4, 16, text),
        'U' => push_code(rest, 8, 16, text),
        '0'..='7' => {
            let digits = after_backslash.bytes().take(3);
            let length = digits.take_while(|digit| matches!(digit, b'0'..=b'7')).count();
            push_code(after_backslash, length, 8, text)
        }
        '\\' | '\'' | '"' => {
            text.push(first);
            Some(rest)
        }
        _ => {
            match control_letter(first) {
                Some(letter) => text.push(letter),
                None => text.extend(['\\', first]),
            }
            Some(rest)
        }
    }
}

/// Adds the letter whose number is the first `length` digits of `source`, and returns the rest.
fn push_code<'a>(source: &'a str, length: usize, radix: u32, text: &mut String) -> Option<&'a str> {
    let (digits, rest) = source.split_at_checked(length)?;
    text.push(char::from_u32(u32::from_str_radix(digits, radix).ok()?)?);
    Some(rest)
}

/// The control character that a backslash and this letter stand for, as `n` does for a line break.
pub fn control_letter(letter: char) -> Option<char> {
    Some(match letter {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        _ => return None,
    })
}
