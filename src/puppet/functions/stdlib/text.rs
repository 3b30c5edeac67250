//! stdlib's functions on strings, and its conversions.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};

use super::super::text::{changed, escaped};
use super::super::{Args, Function, compiling, random, shape, whole};
use crate::format::json::{self, Flavor};
use crate::format::yaml::{self, psych::Psych};
use crate::puppet::data::{Flow, Stop, Val};
use crate::puppet::types::{Detail, Type};
use crate::ruby;
use crate::value::Value;

pub const ALL: &[Function] = &[
    whole("str2bool", 1..=1, |args| truth(args, 0).map(Val::Bool)),
    whole("bool2num", 1..=1, |args| Ok(Val::Int(truth(args, 0)?.into()))),
    whole("num2bool", 1..=1, |args| match args.get(0) {
        Val::Bool(_) | Val::Array(_) | Val::Hash(_) => Ok(Val::Bool(false)),
        other => Ok(Val::Bool(other.to_number()?.as_float() >= 1.0)),
    }),
    whole("any2bool", 1..=1, |args| match (args.get(0), args.get(0).to_number()) {
        (_, Ok(number)) => Ok(Val::Bool(number.as_float() >= 1.0)),
        (Val::Str(_), _) => truth(args, 0).map(Val::Bool),
        (other, _) => other.is_true().map(Val::Bool),
    }),
    whole("bool2str", 1..=3, |args| match args.get(0) {
        Val::Bool(true) => args.text_or(1, "true").map(Val::text),
        Val::Bool(false) => args.text_or(2, "false").map(Val::text),
        _ => args.wrong(0, "a boolean"),
    }),
    whole("stdlib::ensure", 1..=2, ensure),
    whole("dirname", 1..=1, |args| {
        let path = args.text(0)?;
        let parent = path
            .trim_end_matches('/')
            .rsplit_once('/')
            .map(|(parent, _)| parent.trim_end_matches('/'));
        match parent.filter(|parent| !parent.is_empty()) {
            _ if path.is_empty() => args.wrong(0, "a path"),
            parent => {
                Ok(Val::text(parent.unwrap_or(if path.starts_with('/') { "/" } else { "." })))
            }
        }
    }),
    whole("basename", 1..=2, |args| {
        let name = last_name(args.text(0)?);
        let suffix = args
            .text_or(1, "")
            .map(|suffix| if suffix == ".*" { extension(name) } else { suffix })?;
        Ok(Val::text(name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name)))
    }),
    whole("stdlib::extname", 1..=1, |args| Ok(Val::text(extension(last_name(args.text(0)?))))),
    whole("stdlib::start_with", 2..=2, |args| has_end(args, |text, part| text.starts_with(part))),
    whole("stdlib::end_with", 2..=2, |args| has_end(args, |text, part| text.ends_with(part))),
    whole("swapcase", 1..=1, |args| {
        if args.get(0).measure().depth > 1 {
            return Err(Stop::NotModelled);
        }
        let swapped = |it: char| {
            if it.is_uppercase() {
                it.to_lowercase().to_string()
            } else {
                it.to_uppercase().to_string()
            }
        };
        changed(args, &|text| text.chars().map(swapped).collect())
    }),
    whole("squeeze", 1..=2, |args| {
        let only = (args.values.len() > 1).then(|| args.text(1)).transpose()?;
        if only.is_some_and(|only| only.len() > 1 && only.contains(['-', '^'])) {
            return Err(Stop::NotModelled);
        }
        changed(args, &|text| {
            let mut letters: Vec<char> = text.chars().collect();
            letters.dedup_by(|a, b| a == b && only.is_none_or(|only| only.contains(*a)));
            letters.into_iter().collect()
        })
    }),
    whole("dos2unix", 1..=1, |args| Ok(Val::text(args.text(0)?.replace("\r\n", "\n")))),
    whole("unix2dos", 1..=1, |args| {
        Ok(Val::text(args.text(0)?.replace("\r\n", "\n").replace('\n', "\r\n")))
    }),
    whole("regexpescape", 1..=1, |args| {
        changed(args, &|text| {
            escaped(text, |it| ".*?+^$|\\(){}[]-# ".contains(it))
                .replace('\n', "\\n")
                .replace('\t', "\\t")
        })
    }),
    whole("uriescape", 1..=1, |args| {
        let is_safe =
            |byte: u8| byte.is_ascii_alphanumeric() || b"-_.!~*'();/?:@&=+$,[]".contains(&byte);
        let spelled = |byte: u8| {
            if is_safe(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") }
        };
        changed(args, &|text| text.bytes().map(spelled).collect())
    }),
    whole("shell_escape", 1..=1, |args| Ok(Val::text(shell_word(args.get(0))))),
    whole("shell_join", 1..=1, |args| {
        Ok(Val::text(args.array(0)?.iter().map(shell_word).collect::<Vec<_>>().join(" ")))
    }),
    whole("sprintf_hash", 2..=2, |args| {
        super::super::sprintf::format(args.text(0)?, args.from(1)).map(Val::text)
    }),
    whole("base64", 2..=3, base64),
    whole("to_bytes", 1..=1, to_bytes),
    whole("to_json", 1..=1, |args| written(args, ruby::to_json).map(Val::text)),
    whole("to_json_pretty", 1..=3, |args| {
        if args.flag_or(1, false)? || args.values.len() > 2 {
            return Err(Stop::NotModelled);
        }
        Ok(Val::text(written(args, ruby::to_pretty_json)? + "\n"))
    }),
    whole("to_yaml", 1..=2, |args| {
        // YAML writes a collection that stands twice as an alias.
        if args.values.len() > 1 || repeats_a_collection(args.get(0), &mut HashSet::new()) {
            return Err(Stop::NotModelled);
        }
        written(args, ruby::to_yaml).map(Val::text)
    }),
    whole("parseyaml", 1..=2, |args| {
        let text = args.get(0).as_text().ok_or(Stop::NotModelled)?;
        let parsed = yaml::parse(text.as_bytes(), args.at.source, &Psych::Puppet);
        parsed.ok().filter(ruby::is_truthy).map(|it| Val::from(&it)).ok_or(Stop::NotModelled)
    }),
    whole("parsejson", 1..=2, |args| {
        let text = args.get(0).as_text().ok_or(Stop::NotModelled)?;
        match json::parse(text, args.at.source, Flavor::Ruby) {
            Ok(value) if ruby::is_truthy(&value) => Ok(Val::from(&value)),
            Ok(_) => Ok(args.get(1).clone()),
            Err(_) if args.values.len() > 1 => Ok(args.get(1).clone()),
            Err(_) => args.wrong(0, "JSON"),
        }
    }),
    whole("seeded_rand", 2..=2, |args| {
        let bound = match args.get(0).as_text().and_then(|digits| digits.parse().ok()) {
            Some(bound @ 1..) => bound,
            _ => args.size(0)? as u64,
        };
        Ok(Val::Int(random::below(bound, args.text(1)?) as i64))
    }),
    shape("type_of", 1..=1, |args| Ok(Type::of(args.get(0).wholly_known()?, Detail::Full).into())),
    compiling("is_a", 2..=2, |_, args| args.of_type(1)?.decides(args.get(0)).map(Val::Bool)),
];

pub fn truth(args: &Args, index: usize) -> Flow<bool> {
    if let Val::Bool(flag) = args.get(index) {
        return Ok(*flag);
    }
    match args.text(index)?.to_lowercase().as_str() {
        "1" | "t" | "y" | "true" | "yes" => Ok(true),
        "" | "0" | "f" | "n" | "false" | "no" | "undef" | "undefined" => Ok(false),
        _ => args.wrong(index, "a word for true or false"),
    }
}

fn ensure(args: &Args) -> Flow<Val> {
    let is_present = *args.get(0) == Val::Bool(true) || *args.get(0) == Val::text("present");
    Ok(Val::text(match (args.text_or(1, "present")?, is_present) {
        ("service", true) => "running",
        ("service", false) => "stopped",
        ("package", true) => "installed",
        (kind, true) => kind,
        (_, false) => "absent",
    }))
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(&path[..path.len().min(1)])
}

/// With its dot.
fn extension(name: &str) -> &str {
    let stem = name.trim_start_matches('.');
    stem.rfind('.').map_or("", |dot| &stem[dot..])
}

fn has_end(args: &Args, test: fn(&str, &str) -> bool) -> Flow<Val> {
    let text = args.text(0)?;
    Ok(Val::Bool(args.get(1).items().iter().any(|part| test(text, &part.to_string()))))
}

/// Ruby's `Shellwords.escape`.
fn shell_word(word: &Val) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-.,:+/@\n".contains(letter);
    let word = escaped(&word.ruby_text(), |letter| !is_plain(letter)).replace('\n', "'\n'");
    if word.is_empty() { "''".to_owned() } else { word }
}

fn base64(args: &Args) -> Flow<Val> {
    let text = args.text(1)?;
    let method = args.text_or(2, "default")?;
    if !matches!(method, "default" | "strict" | "urlsafe") {
        return args.wrong(2, "default, strict or urlsafe");
    }
    let engine = if method == "urlsafe" { URL_SAFE } else { STANDARD };
    match args.text(0)?.as_str() {
        "encode" if method == "default" => Ok(Val::text(
            text.as_bytes().chunks(45).map(|line| engine.encode(line) + "\n").collect::<String>(),
        )),
        "encode" => Ok(Val::text(engine.encode(text))),
        "decode" => {
            let bytes = engine
                .decode(text.split_whitespace().collect::<String>())
                .or(Err(Stop::NotModelled))?;
            String::from_utf8(bytes).map(Val::text).or(Err(Stop::NotModelled))
        }
        _ => args.wrong(0, "encode or decode"),
    }
}

fn to_bytes(args: &Args) -> Flow<Val> {
    let Val::Str(text) = args.get(0) else { return Ok(args.get(0).clone()) };
    let (number, unit) = text.split_at(
        text.find(|it: char| !it.is_ascii_digit() && !".e+-".contains(it)).unwrap_or(text.len()),
    );
    let power = match unit.trim_start().chars().next() {
        None | Some('b' | 'B') => Some(0),
        Some(prefix) => "kMGTPE".find(prefix).map(|index| index as i32 + 1),
    };
    let Some(power) = power else { return args.wrong(0, "a size such as 4 kB") };
    super::super::numbers::whole_number(number.parse().unwrap_or(0.0) * 1024_f64.powi(power))
        .map(Val::Int)
}

/// Ruby spells empty collections and sensitive values in ways of its own.
/// The first argument as JSON or YAML, if it is plain data.
fn written(args: &Args, write: fn(&Value) -> Option<String>) -> Flow<String> {
    fn is_plain(value: &Val) -> bool {
        !matches!(value, Val::Sensitive(_) | Val::Type(_) | Val::Regex(_) | Val::Default)
            && value.children().all(is_plain)
    }
    let data = is_plain(args.get(0)).then(|| args.get(0).to_value(args.at));
    data.as_ref().and_then(write).ok_or(Stop::NotModelled)
}

fn repeats_a_collection(value: &Val, seen: &mut HashSet<Option<usize>>) -> bool {
    matches!(value, Val::Array(_) | Val::Hash(_))
        && (!seen.insert(value.address())
            || value.children().any(|it| repeats_a_collection(it, seen)))
}
