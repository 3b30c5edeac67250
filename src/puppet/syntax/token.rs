//! The words of the language.

use std::fmt;

use crate::value::{Origin, Text};

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub at: Origin,
    pub column: u32,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// Punctuation and keywords, as they are spelled.
    Symbol(&'static str),
    /// A lower-case word: `nginx`, `web::site`, `dash-separated`.
    Word(Text),
    TypeName(Text),
    Variable(Text),
    Number(Number, Text),
    Text(Text),
    Interpolated(Vec<Piece>),
    Regex(Text),
    /// What a template prints between its tags.
    Verbatim(Text),
    End,
}

#[derive(Clone, Debug)]
pub enum Piece {
    Text(Text),
    /// Ends with `Kind::End`.
    Code(Vec<Token>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Float(f64),
}

/// A `[` after a space, which starts an array and indexes nothing.
pub const LIST_START: &str = " [";

/// A `(` that is first on its line, and so calls nothing.
pub const LONE_PARENTHESIS: &str = " (";

pub const KEYWORDS: [&str; 20] = [
    "and", "attr", "case", "class", "default", "define", "else", "elsif", "false", "function",
    "if", "in", "inherits", "node", "or", "private", "true", "type", "undef", "unless",
];

/// Longer ones come before those that they start with.
pub const PUNCTUATION: [&str; 43] = [
    ",", "=>", "{", "}", "(", ")", "[", "]", ":", "<<|", "|>>", "<|", "|>", "<<", ">>", "<=", ">=",
    "<-", "<~", "->", "~>", "==", "=~", "!=", "!~", "+>", "+=", "-=", "@@", "@", "=", "<", ">",
    "+", "-", "*", "/", "%", "!", "|", "?", ";", ".",
];

impl Number {
    pub fn as_float(self) -> f64 {
        match self {
            Self::Int(number) => number as f64,
            Self::Float(number) => number,
        }
    }
}

impl Kind {
    pub fn is(&self, symbol: &str) -> bool {
        matches!(self, Self::Symbol(own) if *own == symbol)
    }

    /// The spelling of a word or a keyword.
    pub fn word(&self) -> Option<Text> {
        match self {
            Self::Word(word) => Some(word.clone()),
            Self::Symbol(keyword) if KEYWORDS.contains(keyword) => Some((*keyword).into()),
            _ => None,
        }
    }

    /// After a value a `/` divides; elsewhere it starts a regular expression.
    pub fn ends_a_value(&self) -> bool {
        match self {
            Self::Symbol(symbol) => matches!(*symbol, ")" | "]" | "|>" | "|>>" | "true" | "false"),
            Self::Verbatim(_) | Self::End => false,
            _ => true,
        }
    }
}

/// Strings are not quoted back, since they may hold a password.
impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Symbol(symbol) => write!(out, "'{}'", symbol.trim_start()),
            Self::Word(word) | Self::TypeName(word) | Self::Number(_, word) => {
                write!(out, "'{word}'")
            }
            Self::Variable(name) => write!(out, "'${name}'"),
            Self::Text(_) | Self::Interpolated(_) => out.write_str("a string"),
            Self::Regex(_) => out.write_str("a regular expression"),
            Self::Verbatim(_) => out.write_str("the template's text"),
            Self::End => out.write_str("the end"),
        }
    }
}

/// A number as the language writes it: decimal, `0x` hexadecimal, `0` octal or a float, with a sign.
pub fn number(text: &str) -> Option<Number> {
    let text = text.trim_matches([' ', '\t']);
    let sign = if text.starts_with('-') { "-" } else { "" };
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text).trim_start();
    let integer = |digits: &str, radix| {
        let is_plain = digits.chars().all(|digit| digit.is_digit(radix));
        i64::from_str_radix(&format!("{sign}{digits}"), radix)
            .ok()
            .filter(|_| is_plain)
            .map(Number::Int)
    };
    let is_digit = |letter: char| letter.is_ascii_digit();
    if let Some(digits) = digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        return integer(digits, 16);
    }
    if digits.chars().all(is_digit) {
        return integer(digits, if digits.starts_with('0') { 8 } else { 10 });
    }
    let is_float = digits.starts_with(is_digit) && digits.ends_with(is_digit);
    let float: f64 = format!("{sign}{digits}").parse().ok()?;
    (is_float && float.is_finite()).then_some(Number::Float(float))
}
