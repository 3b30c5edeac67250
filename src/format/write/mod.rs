//! Values to text. Every way out takes `Secrets`, and none lets a control character through.

pub mod json;
pub mod nodes;
pub mod text;
pub mod yaml;

use crate::value::{Kind, Secrets, Value};

/// What stands in the place of a value that cannot be shown.
enum Withheld<'a> {
    Unknown(&'a str),
    Encrypted,
    Secret,
}

/// The data to print, which is then neither secret, encrypted nor unknown.
fn shown(value: &Value, secrets: Secrets) -> Result<&Kind, Withheld<'_>> {
    match &value.kind {
        Kind::Secret(inner) if secrets == Secrets::Revealed => shown(inner, secrets),
        Kind::Secret(_) => Err(Withheld::Secret),
        Kind::Encrypted(_) => Err(Withheld::Encrypted),
        Kind::Unknown(reason) => Err(Withheld::Unknown(reason)),
        kind => Ok(kind),
    }
}

impl Withheld<'_> {
    /// The dictionary that stands for it in JSON and YAML.
    fn marker(&self) -> Value {
        let (name, text) = match self {
            Self::Unknown(reason) => ("$unknown", *reason),
            Self::Encrypted => ("$masked", "encrypted"),
            Self::Secret => ("$masked", "secret"),
        };
        crate::value::record([(name, Some(text.into()))])
    }
}

/// Whether a terminal would act on the letter, or reorder text around it, rather than show it.
fn is_unprintable(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::json::Flavor;
    use crate::format::yaml::python::PyYaml;
    use crate::value::{Map, Source};

    fn random(dice: &mut fastrand::Rng, depth: usize) -> Value {
        const WORDS: [&str; 22] = [
            "",
            "on",
            "Null",
            "0644",
            "1e3",
            "a b",
            "a: b",
            "a::b",
            "- ",
            "#",
            "é",
            "\n",
            "\u{1b}[2J",
            "\u{85}",
            "\u{2028}",
            "\"",
            "\\",
            "2024-01-01",
            "/srv",
            "{{ x }}",
            "<<",
            ":",
        ];
        let text = |dice: &mut fastrand::Rng| {
            (0..dice.usize(1..3)).map(|_| WORDS[dice.usize(..WORDS.len())]).collect::<String>()
        };
        match dice.usize(..if depth == 0 { 5 } else { 8 }) {
            0 => Kind::Null.into(),
            1 => Kind::Int(dice.i64(..)).into(),
            2 => Kind::Float([1.0, -0.5, 1e16, 1e-7][dice.usize(..4)]).into(),
            3 | 4 => text(dice).into(),
            5 => (0..dice.usize(..3)).map(|_| random(dice, depth - 1)).collect(),
            _ => (0..dice.usize(..4))
                .map(|_| (text(dice).into(), random(dice, depth - 1)))
                .collect::<Map>()
                .into(),
        }
    }

    #[test]
    fn json_and_yaml_read_back_as_the_same_value() {
        let mut dice = fastrand::Rng::with_seed(7);
        for _ in 0..1500 {
            let value = random(&mut dice, 3);
            let as_json = json::to_string(&value, Secrets::Masked, json::Layout::Indented);
            let as_yaml = yaml::to_string(&value, Secrets::Masked);
            assert_eq!(
                crate::format::json::parse(&as_json, Source::BUILT_IN, Flavor::Python).unwrap(),
                value
            );
            assert_eq!(
                crate::format::yaml::parse(as_yaml.as_bytes(), Source::BUILT_IN, &PyYaml).unwrap(),
                value,
                "{as_yaml}"
            );
            let all = as_json + &as_yaml + &text::inline(&value, Secrets::Masked);
            assert!(!all.contains(|letter| letter != '\n' && is_unprintable(letter)));
        }
    }

    #[test]
    fn a_secret_shows_only_when_revealed() {
        let value: Value = [Value::from("hunter2").into_secret()].into_iter().collect();
        assert_eq!(
            json::to_string(&value, Secrets::Masked, json::Layout::Compact),
            r#"[{"$masked":"secret"}]"#
        );
        assert_eq!(yaml::to_string(&value, Secrets::Masked), "- \"$masked\": secret\n");
        assert_eq!(text::inline(&value, Secrets::Masked), "[<secret>]");
        assert_eq!(text::inline(&value, Secrets::Revealed), r#"["hunter2"]"#);
    }
}
