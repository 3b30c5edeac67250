//! `slsutil.banner`: the comment box that says that Salt manages a file.

use crate::jinja::{self, Args, Error, Object, Result, fail};

const TITLE: &str = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT";
const TEXT: &str = "The contents of this file are managed by Salt. Any changes to this file may \
    be overwritten automatically and without warning.";

pub fn banner(args: &Args) -> Result<Object> {
    let [width, comment, border, start, end, title, text, newline] = args.bind([
        "width",
        "commentchar",
        "borderchar",
        "blockstart",
        "blockend",
        "title",
        "text",
        "newline",
    ])?;
    let width = usize::try_from(width.int(72)?).unwrap_or(0);
    let comment = comment.str("#")?;
    let left = comment.trim_end();
    let right = comment.trim();
    let length = |text: &str| text.chars().count();
    let Some(inner) = width.checked_sub(length(left) + length(right) + 2).filter(|it| *it > 0)
    else {
        return fail("the banner is too narrow");
    };
    let title = wrapped(title.str(TITLE)?, inner)?;
    let text = wrapped(text.str(TEXT)?, inner)?;
    jinja::reserve(width.saturating_mul(title.len() + text.len() + 4))?;
    let border: String = border.str("#")?.chars().take(1).collect();
    let border = format!("{comment}{}{right}", border.repeat(inner + 2));
    let spacer =
        format!("{comment}{}{comment}", " ".repeat(width.saturating_sub(2 * length(comment))));
    let boxed = |line: &str, before: usize| {
        let after = inner - length(line) - before;
        format!("{left} {}{line}{} {right}", " ".repeat(before), " ".repeat(after))
    };
    // Python's `center` puts an odd space on the left only in an odd width.
    let centred = |line: &String| {
        let room = inner - length(line);
        boxed(line, room / 2 + (room & inner & 1))
    };
    let mut lines = Vec::from_iter(start.given()?.map(Object::str).transpose()?.map(str::to_owned));
    lines.extend([border.clone(), spacer.clone()]);
    lines.extend(title.iter().map(centred));
    lines.push(spacer);
    lines.extend(text.iter().map(|line| boxed(line, 0)));
    lines.push(border);
    lines.extend(end.given()?.map(Object::str).transpose()?.map(str::to_owned));
    lines.extend(newline.flag(false)?.then(String::new));
    Ok(lines.join("\n").into())
}

/// Python's `textwrap.wrap`, as far as that breaks at single spaces.
fn wrapped(text: &str, width: usize) -> Result<Vec<String>> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ').filter(|_| !text.is_empty()) {
        let length = word.chars().count();
        let line = lines.last_mut().filter(|line| line.chars().count() + 1 + length <= width);
        let may_be_broken = length > width || line.is_none() && length > 1 && word.contains('-');
        if word.is_empty() || word.contains(char::is_whitespace) || may_be_broken {
            return Err(Error::unknown("wrapping this text needs Salt itself"));
        }
        match line {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.to_owned()),
        }
    }
    Ok(lines)
}
