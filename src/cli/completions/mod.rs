//! `completions SHELL`: a short script that, at each Tab, hands the line back to this command.

mod candidates;
mod line;

use clap::Arg;

use super::arguments::{self, Parsed};
use super::{Command, CommandResult, Format, Session, Verdict};
use candidates::Candidate;
use line::Line;

pub const COMPLETIONS: Command = Command {
    name: "completions",
    about: "Print a shell's completion script, which also completes nodes, groups and keys",
    arguments: || {
        let for_scripts =
            ["before", "after", "word"].map(|name| Arg::new(name).long(name).hide(true));
        let shell =
            arguments::positional("SHELL", "Whose script").value_parser(["bash", "zsh", "fish"]);
        [shell].into_iter().chain(for_scripts).collect()
    },
    formats: &[Format::Text],
    run,
};

struct Arguments<'a> {
    shell: &'a str,
    /// The line up to the cursor. Only the scripts give it; without it, the script is printed.
    before: Option<&'a str>,
    /// The line from the cursor on.
    after: &'a str,
    /// The part of the word at the cursor that bash will replace.
    bash_word: &'a str,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        Self {
            shell: parsed.required("SHELL"),
            before: parsed.value("before"),
            after: parsed.value("after").unwrap_or_default(),
            bash_word: parsed.value("word").unwrap_or_default(),
        }
    }
}

fn run(session: &mut Session) -> CommandResult {
    let args = Arguments::of(session.parsed);
    let Some(before) = args.before else {
        session.out.raw(match args.shell {
            "bash" => include_str!("whowins.bash"),
            "zsh" => include_str!("whowins.zsh"),
            _ => include_str!("whowins.fish"),
        })?;
        return Ok(Verdict::Yes);
    };
    let line = Line::split(before, args.after);
    for Candidate { word, help } in candidates::of(&line) {
        if word.contains(char::is_control) {
            continue;
        }
        let text = match args.shell {
            "bash" => for_bash(&word, &line, args.bash_word),
            "zsh" => Some(for_zsh(&word, help)),
            _ => Some(format!("{word}\t{}", help.unwrap_or_default())),
        };
        if let Some(text) = text {
            session.out.line(text)?;
        }
    }
    Ok(Verdict::Yes)
}

/// Zsh takes `word:help`, so a colon within the word is escaped.
fn for_zsh(word: &str, help: Option<String>) -> String {
    let word = word.replace('\\', r"\\").replace(':', r"\:");
    match help {
        Some(help) => format!("{word}:{help}"),
        None => word,
    }
}

/// Bash replaces only `typed`, the part of the word after its last `:`, `=` or open quote, and
/// inserts text as it is: a name from a stranger's inventory must not become shell syntax.
fn for_bash(word: &str, line: &Line, typed: &str) -> Option<String> {
    let is_in_quote = line.open_quote.is_some();
    let typed = if is_in_quote { typed.to_owned() } else { Line::split(typed, "").current };
    let rest = word.strip_prefix(line.current.strip_suffix(&typed)?)?;
    match line.open_quote {
        Some('\'') => (!rest.contains('\'')).then(|| rest.to_owned()),
        Some(_) => (!rest.contains(['"', '$', '`', '\\', '!'])).then(|| rest.to_owned()),
        None => Some(with_backslashes(rest)),
    }
}

/// The text with a backslash before each character that a shell could take for syntax.
fn with_backslashes(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if !letter.is_alphanumeric() && !"_-./:=@,+%".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}
