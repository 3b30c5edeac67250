//! The constants that a template may name, and what it may call on them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::Sha256;

use super::any::{json, yaml};
use super::{Args, enumerable, hash, patterns};
use crate::erb::eval::Evaluator;
use crate::erb::object::{Entries, Kind, Object, SENSITIVE_CLASS};
use crate::erb::stop::{Flow, lacking};
use crate::ruby;
use crate::value::Text;

/// The classes of values, and the modules whose methods only compute.
const CLASSES: &str = "Array Base64 Comparable Digest::MD5 Digest::SHA1 Digest::SHA256 \
    Enumerable Enumerator FalseClass File Float Hash Integer JSON \
    MatchData NilClass Numeric Object Puppet Range Regexp Shellwords String Symbol TrueClass YAML";

/// Each exception's class, with the one that it inherits from.
const EXCEPTIONS: [(&str, &str); 13] = [
    ("Exception", "Object"),
    ("StandardError", "Exception"),
    ("ArgumentError", "StandardError"),
    ("IndexError", "StandardError"),
    ("KeyError", "IndexError"),
    ("NameError", "StandardError"),
    ("NoMethodError", "NameError"),
    ("RuntimeError", "StandardError"),
    ("TypeError", "StandardError"),
    ("ZeroDivisionError", "StandardError"),
    ("JSON::ParserError", "StandardError"),
    ("Puppet::Error", "RuntimeError"),
    ("Puppet::ParseError", "Puppet::Error"),
];

pub fn constant(name: &str) -> Flow<Object> {
    // Ruby 3.1 still knows these two by their old names.
    let name = if matches!(name, "Fixnum" | "Bignum") { "Integer" } else { name };
    if CLASSES.split(' ').any(|it| it == name)
        || name == SENSITIVE_CLASS
        || parent_of(name).is_some()
    {
        return Ok(Object::new(Kind::Constant(name.into())));
    }
    lacking(name)
}

fn parent_of(class: &str) -> Option<&'static str> {
    EXCEPTIONS.iter().find(|(own, _)| *own == class).map(|(_, parent)| *parent)
}

pub fn is_a(kind: &Kind, class: &str) -> bool {
    match class {
        "Object" => true,
        "Numeric" => kind.as_float().is_some(),
        "Comparable" => {
            matches!(kind, Kind::Int(_) | Kind::Float(_) | Kind::Str(_) | Kind::Symbol(_))
        }
        "Enumerable" => {
            matches!(kind, Kind::Array(_) | Kind::Hash(_) | Kind::Range(_) | Kind::Enumerator(..))
        }
        _ => std::iter::successors(Some(kind.class()), |it| parent_of(it)).any(|it| it == class),
    }
}

/// Calls a method of a class or a module.
pub fn call(evaluator: &mut Evaluator, class: &str, args: &Args) -> Flow<Object> {
    if args.block.is_some() {
        return lacking(format!("{class}.{} with a block", args.name));
    }
    match (class, args.name, args.values.as_slice()) {
        (_, "name", []) => Ok(Object::text(class)),
        ("Array", "new", []) => Ok(Object::array(Vec::new())),
        ("Hash", "new", []) => Ok(Object::hash(Entries::default())),
        ("Hash", "[]", [pairs]) => {
            let pairs = enumerable::items(evaluator, pairs)?;
            hash::of_pairs(evaluator, &pairs)
        }
        ("String", "new", [] | [_]) => Ok(Object::text(args.text_or(0, "")?)),
        ("Regexp", "new", [_]) => {
            Ok(Object::new(Kind::Regexp(patterns::compiled(evaluator, args.text(0)?)?)))
        }
        ("Regexp", "escape" | "quote", [_]) => encoded(evaluator, args, escape_for_regexp),
        ("Regexp", "last_match", []) => Ok(evaluator.last_match.clone()),
        ("Regexp", "last_match", [group]) => patterns::group_of(&evaluator.last_match, group),
        ("Shellwords", "escape" | "shellescape", [_]) => encoded(evaluator, args, escape_for_shell),
        ("Base64", "strict_encode64", [_]) => {
            encoded(evaluator, args, |text| STANDARD.encode(text))
        }
        ("Digest::MD5", "hexdigest", [_]) => {
            encoded(evaluator, args, |it| hex::encode(Md5::digest(it)))
        }
        ("Digest::SHA1", "hexdigest", [_]) => {
            encoded(evaluator, args, |it| hex::encode(Sha1::digest(it)))
        }
        ("Digest::SHA256", "hexdigest", [_]) => {
            encoded(evaluator, args, |it| hex::encode(Sha256::digest(it)))
        }
        ("JSON", "generate" | "dump", [value]) => json(evaluator, value, ruby::to_json),
        ("JSON", "pretty_generate", [value]) => json(evaluator, value, ruby::to_pretty_json),
        ("JSON", "parse", [_]) => evaluator.host.call(&"JSON.parse".into(), &args.values),
        ("YAML", "dump", [value]) => yaml(evaluator, value),
        ("File", "basename" | "dirname" | "join", [_, ..]) => path(evaluator, args),
        ("Puppet", "debug" | "info" | "notice" | "warning" | "err", _) => Ok(Object::nil()),
        (_, "new", [] | [_]) if parent_of(class).is_some() => {
            Ok(Object::new(Kind::Exception(class.into(), Some(args.text_or(0, class)?))))
        }
        _ => lacking(format!("{class}.{}", args.name)),
    }
}

fn encoded(evaluator: &mut Evaluator, args: &Args, encode: fn(&str) -> String) -> Flow<Object> {
    let text = args.text(0)?;
    evaluator.pay_for_bytes(text.len() * 2)?;
    Ok(Object::text(encode(&text)))
}

fn escape_for_regexp(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        match letter {
            '\t' | '\n' | '\r' => escaped.extend(letter.escape_default()),
            '\x0b' => escaped.push_str("\\v"),
            '\x0c' => escaped.push_str("\\f"),
            _ if "[]{}()|-*.\\?+^$# ".contains(letter) => escaped.extend(['\\', letter]),
            _ => escaped.push(letter),
        }
    }
    escaped
}

fn escape_for_shell(text: &str) -> String {
    let mut escaped = String::from(if text.is_empty() { "''" } else { "" });
    for letter in text.chars() {
        match letter {
            '\n' => escaped.push_str("'\n'"),
            _ if letter.is_ascii_alphanumeric() || "_-.,:+/@".contains(letter) => {
                escaped.push(letter);
            }
            _ => escaped.extend(['\\', letter]),
        }
    }
    escaped
}

/// The methods of `File` that only cut and join paths.
fn path(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let parts = (0..args.values.len()).map(|index| args.text(index)).collect::<Flow<Vec<_>>>();
    let Ok(parts) = parts else { return lacking(format!("File.{} of these values", args.name)) };
    evaluator.pay_for_bytes(parts.iter().map(Text::len).sum())?;
    let trimmed = parts[0].trim_end_matches('/');
    let (directory, name) = trimmed.rsplit_once('/').unwrap_or((".", trimmed));
    Ok(Object::text(match (args.name, &parts[1..]) {
        ("join", others) => {
            let mut joined = parts[0].to_string();
            for part in others {
                if part.starts_with('/') {
                    joined.truncate(joined.trim_end_matches('/').len());
                } else if !joined.ends_with('/') {
                    joined.push('/');
                }
                joined.push_str(part);
            }
            joined
        }
        _ if trimmed.is_empty() || trimmed.contains("//") => return lacking("this odd path"),
        ("basename", []) => name.to_owned(),
        ("basename", [suffix]) if suffix != ".*" && suffix != name => {
            name.strip_suffix(suffix.as_str()).unwrap_or(name).to_owned()
        }
        ("dirname", []) => if directory.is_empty() { "/" } else { directory }.to_owned(),
        _ => return lacking(format!("this form of File.{}", args.name)),
    }))
}
