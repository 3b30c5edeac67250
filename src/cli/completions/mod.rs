//! `completions SHELL`: a short script that, at each Tab, hands the line back to this command.

mod candidates;
mod line;

use clap::Arg;

use super::{Answer, Command, Outcome, Session, arguments};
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
    formats: &["text"],
    run,
};

fn run(session: &mut Session) -> Outcome {
    let shell = session.required("SHELL");
    let Some(before) = session.value("before") else {
        session.out.raw(match shell {
            "bash" => include_str!("whowins.bash"),
            "zsh" => include_str!("whowins.zsh"),
            _ => include_str!("whowins.fish"),
        })?;
        return Ok(Answer::Yes);
    };
    let line = Line::split(before, session.value("after").unwrap_or_default());
    for Candidate { word, help } in candidates::of(&line) {
        let text = match (shell, help) {
            _ if word.contains(char::is_control) => None,
            ("bash", _) => for_bash(&word, &line, session.value("word").unwrap_or_default()),
            ("zsh", help) => Some(
                word.replace('\\', r"\\").replace(':', r"\:")
                    + &help.map_or(String::new(), |it| format!(":{it}")),
            ),
            (_, help) => Some(format!("{word}\t{}", help.unwrap_or_default())),
        };
        text.into_iter().try_for_each(|text| session.out.line(text))?;
    }
    Ok(Answer::Yes)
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
        None => Some(rest.chars().fold(String::new(), |mut text, letter| {
            text.extend(
                (!letter.is_alphanumeric() && !"_-./:=@,+%".contains(letter)).then_some('\\'),
            );
            text.push(letter);
            text
        })),
    }
}
