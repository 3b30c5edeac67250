//! Salt's filters on strings: regular expressions, encodings, hashes and numbers.

use sha1::{Digest, Sha1};

use super::Filter;
use crate::jinja::stdlib::re::{self, Flags, Match, Pattern};
use crate::jinja::{Args, Object, Param, Result, common};

/// What the filter `uuid` hashes its text under.
const UUID_NAMESPACE: u128 = 0x91633ebf_1c86_5e33_935a_28061f4b480e;

pub fn filter(name: &str) -> Option<Filter> {
    Some(match name {
        "regex_search" => |subject, args| match_groups(subject, args, Pattern::search),
        "regex_match" => |subject, args| match_groups(subject, args, Pattern::match_start),
        "regex_replace" => |subject, args| {
            let [pattern, new, ignores_case, multiline] =
                args.bind(["rgx", "val", "ignorecase", "multiline"])?;
            let pattern = compiled([pattern, ignores_case, multiline])?;
            let (replaced, _) = pattern.sub(subject.str()?, new.required()?.str()?, 0)?;
            Ok(replaced.into())
        },
        "path_join" => crate::salt::render::paths::join_below,
        "regex_escape" => |subject, _| Ok(re::escape(subject.str()?).into()),
        "base64_encode" => |subject, _| Ok(common::base64_encode(subject.str()?).into()),
        "base64_decode" => |subject, _| Ok(common::base64_decode(subject.str()?)?.into()),
        "md5" => |subject, _| digest("md5", subject),
        "sha1" => |subject, _| digest("sha1", subject),
        "sha256" => |subject, _| digest("sha256", subject),
        "sha512" => |subject, _| digest("sha512", subject),
        "uuid" => |subject, _| Ok(uuid(subject.str()?).into()),
        "quote" => |subject, _| Ok(common::shell_quote(subject.str()?).into()),
        "skip" => |_, _| Ok("".into()),
        "contains_whitespace" => {
            |subject, _| Ok(subject.str()?.contains(char::is_whitespace).into())
        }
        "is_hex" => |subject, _| {
            let Object::Str(text) = subject.open()? else { return Ok(false.into()) };
            let digits = text.trim().trim_start_matches(['-', '+']).to_lowercase();
            let digits = digits.strip_prefix("0x").unwrap_or(&digits);
            Ok((!digits.is_empty() && digits.chars().all(|digit| digit.is_ascii_hexdigit())).into())
        },
        "to_num" | "str_to_num" => |subject, _| to_number(subject),
        _ => return None,
    })
}

/// An integer, or else a float. A string that is neither stays as it is.
fn to_number(subject: &Object) -> Result<Object> {
    let Object::Str(text) = subject.open()? else {
        let truncated = |_| subject.float().map(|number| number as i128);
        return subject.int().or_else(truncated).map(Object::Int);
    };
    let text = text.trim();
    let number = text.parse().map(Object::Int).or_else(|_| text.parse().map(Object::Float));
    Ok(number.unwrap_or_else(|_| subject.clone()))
}

fn compiled([pattern, ignores_case, multiline]: [Param; 3]) -> Result<Pattern> {
    let flags = Flags { ignore_case: ignores_case.flag(false)?, multiline: multiline.flag(false)? };
    Pattern::new(pattern.required()?.str()?, flags)
}

/// A tuple of a match's groups, or of the whole match if the pattern has none. Without a match it
/// is Python's `None`.
pub fn match_groups(
    subject: &Object,
    args: &Args,
    find: for<'t> fn(&Pattern, &'t str) -> Result<Option<Match<'t>>>,
) -> Result<Object> {
    let found = find(&compiled(args.bind(["rgx", "ignorecase", "multiline"])?)?, subject.str()?)?;
    let groups = |found: Match| {
        Some(found.groups())
            .filter(|groups| !groups.is_empty())
            .unwrap_or(vec![found.whole().into()])
    };
    Ok(found.map(groups).map(Object::tuple).into())
}

fn digest(algorithm: &str, subject: &Object) -> Result<Object> {
    common::digest(algorithm, subject.str()?.as_bytes()).map(Object::from)
}

/// A UUID of version 5.
fn uuid(text: &str) -> String {
    let mut hash =
        Sha1::new().chain_update(UUID_NAMESPACE.to_be_bytes()).chain_update(text).finalize();
    // These bits give the version and the variant.
    hash[6] = hash[6] & 0x0f | 0x50;
    hash[8] = hash[8] & 0x3f | 0x80;
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|bytes| hex::encode(&hash[bytes])).join("-")
}
