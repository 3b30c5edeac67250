//! Ruby's `sprintf`, and the simple forms of `scanf`.

use super::Args;
use super::numbers::whole_number;
use super::text::require_room;
use crate::puppet::data::{Flow, Stop, Style, Val, fail};
use crate::puppet::syntax::Number;
use crate::ruby::Regexp;

/// What stands between `%` and the letter.
#[derive(Default)]
struct Spec {
    flags: String,
    width: usize,
    precision: Option<usize>,
}

pub fn format(template: &str, values: &[Val]) -> Flow<String> {
    let mut out = String::new();
    let mut rest = template;
    let mut unused = values.iter();
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        rest = after;
        let mut spec = Spec::default();
        let mut chosen = None;
        let letter = loop {
            let digits = &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()];
            let Some(letter) = rest.chars().next() else {
                return fail("this format ends in the middle of a %");
            };
            let number = || digits.parse().unwrap_or(usize::MAX);
            rest = &rest[letter.len_utf8()..];
            match letter {
                '0'..='9' if spec.precision.is_some() => {
                    spec.precision = Some(number());
                    rest = &rest[digits.len() - 1..];
                }
                '-' | '+' | ' ' | '0' | '#' => spec.flags.push(letter),
                '1'..='9' => match rest[digits.len() - 1..].strip_prefix('$') {
                    Some(after) => (chosen, rest) = (values.get(number() - 1), after),
                    None => (spec.width, rest) = (number(), &rest[digits.len() - 1..]),
                },
                '.' => spec.precision = Some(0),
                '<' | '{' => {
                    let Some((name, after)) = rest.split_once(['>', '}']) else {
                        return fail("a name in this format is never closed");
                    };
                    (chosen, rest) = (values.first().and_then(|hash| hash.get(name)), after);
                    if chosen.is_none() {
                        return fail(format!("the format names {name}, which is not given"));
                    }
                    if letter == '{' {
                        break 's';
                    }
                }
                _ => break letter,
            }
        };
        require_room(out.len().saturating_add(spec.width.max(spec.precision.unwrap_or(0))))?;
        if letter == '%' {
            out.push('%');
        } else {
            out += &spec.apply(
                letter,
                chosen
                    .or_else(|| unused.next())
                    .map_or_else(|| fail("the format needs more values"), Ok)?,
            )?;
        }
    }
    Ok(out + rest)
}

impl Spec {
    fn apply(&self, letter: char, value: &Val) -> Flow<String> {
        let text = match (letter, value) {
            ('s', _) => value.ruby_text(),
            ('p', _) => value.shown(Style::Ruby),
            ('c', Val::Int(code)) => {
                u32::try_from(*code).ok().and_then(char::from_u32).into_iter().collect()
            }
            ('d' | 'i' | 'u' | 'x' | 'X' | 'o' | 'b', _) => {
                return match value.to_number()? {
                    Number::Int(number) => self.integer(letter, number),
                    Number::Float(number) => self.integer(letter, whole_number(number)?),
                };
            }
            ('f' | 'e' | 'E', _) => return Ok(self.float(letter, value.to_number()?.as_float())),
            ('g' | 'G' | 'a' | 'A' | 'B' | 'c' | '*', _) => return Err(Stop::NotModelled),
            _ => return fail(format!("%{letter} is no format")),
        };
        Ok(self.padded(text.chars().take(self.precision.unwrap_or(usize::MAX)).collect()))
    }

    fn integer(&self, letter: char, number: i64) -> Flow<String> {
        let size = number.unsigned_abs();
        let (prefix, digits) = match letter {
            // Ruby writes these as a complement of endless length.
            'x' | 'X' | 'o' | 'b' if number < 0 && !self.flags.contains(['+', ' ']) => {
                return Err(Stop::NotModelled);
            }
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            'o' => ("0", format!("{size:o}")),
            'b' => ("0b", format!("{size:b}")),
            _ => ("", size.to_string()),
        };
        let prefix = if self.flags.contains('#') && size > 0 { prefix } else { "" };
        let zeroes = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
        // With a precision, Ruby pads an integer with blanks.
        let width = if self.precision.is_none() { self.width } else { 0 };
        Ok(self.signed(number < 0, prefix, &(zeroes + &digits), width))
    }

    fn float(&self, letter: char, number: f64) -> String {
        let size = number.abs();
        let precision = self.precision.unwrap_or(6).min(usize::from(u16::MAX) - 1);
        let digits = match format!("{size:.precision$e}").split_once('e').filter(|_| letter != 'f')
        {
            Some((digits, exponent)) => {
                format!("{digits}{letter}{:+03}", exponent.parse::<i32>().unwrap_or(0))
            }
            None => format!("{size:.precision$}"),
        };
        self.signed(number < 0.0, "", &digits, self.width)
    }

    /// `width` is how far the flag `0` fills the number with zeroes.
    fn signed(&self, is_negative: bool, prefix: &str, digits: &str, width: usize) -> String {
        let sign = if is_negative {
            "-"
        } else {
            ["+", " "].into_iter().find(|it| self.flags.contains(it)).unwrap_or("")
        };
        let fills = self.flags.contains('0') && !self.flags.contains('-');
        let zeroes =
            if fills { width.saturating_sub(sign.len() + prefix.len() + digits.len()) } else { 0 };
        self.padded([sign, prefix, &"0".repeat(zeroes), digits].concat())
    }

    fn padded(&self, text: String) -> String {
        let padding = " ".repeat(self.width.saturating_sub(text.chars().count()));
        if self.flags.contains('-') { text + &padding } else { padding + &text }
    }
}

/// `%d`, `%i`, `%f` and `%s` among plain text. It stops at the first part that does not fit.
pub fn scan(args: &Args) -> Flow<Val> {
    let mut text = args.text(0)?.as_str();
    let mut parts = args.text(1)?.split('%');
    let mut plain = parts.next().unwrap_or_default();
    let mut found = Vec::new();
    if args.lambda.is_some() {
        return Err(Stop::NotModelled);
    }
    for part in parts {
        let shape = match part.chars().next() {
            Some('d') => r"\A[-+]?\d+",
            Some('i') => r"\A[-+]?(?:0[xX]\h+|0[0-7]*|\d+)",
            Some('f') => r"\A[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?",
            Some('s') => r"\A\S+",
            _ => return Err(Stop::NotModelled),
        };
        let Some(rest) = text.trim_start().strip_prefix(plain.trim()).map(str::trim_start) else {
            break;
        };
        let Some(matched) = Regexp::new(shape).find(rest, 0)? else { break };
        let word;
        (word, text) = rest.split_at(matched.range.end);
        found.push(match &part[..1] {
            "d" => word.parse().map(Val::Int).or(Err(Stop::NotModelled))?,
            "f" => word.parse().map(Val::Float).or(Err(Stop::NotModelled))?,
            "i" => Val::text(word).to_number()?.into(),
            _ => Val::text(word),
        });
        plain = &part[1..];
    }
    Ok(Val::array(found))
}
