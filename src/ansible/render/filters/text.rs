//! Regular expressions, quoting and comments.

use super::Filter;
use crate::jinja::stdlib::{self, re, strings};
use crate::jinja::{Args, Object, Param, Result, common, fail};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "regex_replace" => replace,
        "regex_search" => search,
        "regex_findall" => |subject, args| {
            let [regex, multiline, ignore_case] =
                args.bind(["regex", "multiline", "ignorecase"])?;
            pattern(regex, ignore_case, multiline)?.find_all(&subject.text()?)
        },
        "regex_escape" => |subject, args| match args.bind(["re_type"])?[0].str("python")? {
            "python" => Ok(re::escape(&subject.text()?).into()),
            "posix_basic" => Ok(re::escape_these(&subject.text()?, "].[^$*\\").into()),
            "posix_extended" => Ok(re::escape_these(&subject.text()?, "^$.*+?[]|(){}\\").into()),
            other => fail(format!("{other} is no type of regular expression")),
        },
        "split" => |subject, args| strings::method(subject.str()?, "split", args),
        "quote" => |subject, _| {
            let text = if subject.is_none()? { "".into() } else { subject.text()? };
            Ok(common::shell_quote(&text).into())
        },
        "comment" => comment,
        _ => return None,
    })
}

pub fn pattern(text: Param, ignore_case: Param, multiline: Param) -> Result<re::Pattern> {
    re::Pattern::new(
        text.str("")?,
        re::Flags { ignore_case: ignore_case.flag(false)?, multiline: multiline.flag(false)? },
    )
}

fn replace(subject: &Object, args: &Args) -> Result<Object> {
    let [regex, replacement, ignore_case, multiline, count, required] = args.bind([
        "pattern",
        "replacement",
        "ignorecase",
        "multiline",
        "count",
        "mandatory_count",
    ])?;
    let (text, replaced) = pattern(regex, ignore_case, multiline)?.sub(
        &subject.text()?,
        replacement.str("")?,
        count.size(0)?,
    )?;
    match required.size(0)? {
        required if required > 0 && required != replaced => {
            fail(format!("expected {required} matches, found {replaced}"))
        }
        _ => Ok(text.into()),
    }
}

fn search(subject: &Object, args: &Args) -> Result<Object> {
    let regex =
        pattern(args.pick(["regex"])[0], args.keyword("ignorecase"), args.keyword("multiline"))?;
    let text = subject.text()?;
    let Some(found) = regex.search(&text)? else { return Ok(Object::None) };
    let group = |reference: &Object| match reference.str()?.strip_prefix('\\') {
        Some(name) => regex.group(&found, name.trim_start_matches("g<").trim_end_matches('>')),
        None => fail("regex_search takes groups as \\1 or \\g<name>"),
    };
    if args.positional.len() > 1 {
        args.positional[1..].iter().map(group).collect()
    } else {
        Ok(found.whole().into())
    }
}

fn comment(subject: &Object, args: &Args) -> Result<Object> {
    let (beginning, decoration, end) = match args.pick(["style"])[0].str("plain")? {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        "xml" => ("<!--", " - ", "-->"),
        other => return fail(format!("{other} is no style of comment")),
    };
    let option = |name, default| args.keyword(name).str(default);
    let newline = option("newline", "\n")?;
    let decoration = option("decoration", decoration)?;
    let beginning = option("beginning", beginning)?;
    let end = option("end", end)?;
    let bare = decoration.trim_end();
    let line = |text: &str| {
        if text.is_empty() || text == newline {
            text.to_owned()
        } else {
            format!("{text}{newline}")
        }
    };
    let above =
        stdlib::repeat(&line(option("prefix", bare)?), args.keyword("prefix_count").size(1)?)?;
    let below = stdlib::repeat(
        &format!("{newline}{}", option("postfix", bare)?),
        args.keyword("postfix_count").size(1)?,
    )?;
    let lines: Vec<&str> = subject.str()?.split(newline).collect();
    let body = format!("{decoration}{}", strings::join(&lines, &format!("{newline}{decoration}"))?);
    // An empty line gets no trailing space.
    let body = body.replace(&format!("{decoration}{newline}"), &format!("{bare}{newline}"));
    let before_end = if end.is_empty() { "" } else { newline };
    Ok([line(beginning).as_str(), &above, &body, &below, before_end, end].concat().into())
}
