//! `man`: one page for all commands, made from the definition of the command line.

use std::io;

use clap_mangen::Man;

use super::{Command, CommandResult, Format, Session, Verdict, arguments};

pub const MAN: Command = Command {
    name: "man",
    about: "Print the manual page",
    arguments: Vec::new,
    formats: &[Format::Text],
    run,
};

const FILES: &str = r".SH FILES
.TP
.I .whowins.toml
In the project: the team's usual options. It cannot give consent, or name a URL, password, key or token.
.TP
.I ~/.config/whowins/settings.yaml
Your own options, for every project or for the directories that it names.
";

type Section = fn(&Man, &mut dyn io::Write) -> io::Result<()>;

fn run(session: &mut Session) -> CommandResult {
    let definition = arguments::definition();
    let whole = Man::new(definition.clone());
    let mut page = render(&whole, Man::render_title)?;
    page += &render(&whole, Man::render_name_section)?;
    page += ".SH SYNOPSIS\n.B whowins\n[\\fIOPTIONS\\fR] [\\fIPATH\\fR]\n.br\n";
    page += ".B whowins\n\\fICOMMAND\\fR [\\fIOPTIONS\\fR] [\\fIARGUMENTS\\fR]\n.SH COMMANDS\n";
    for command in definition.get_subcommands().filter(|command| !command.is_hide_set()) {
        // A command's own options may conflict with this global one, which it lacks when taken alone.
        let alone = command.clone().arg(arguments::flag("json", "").hide(true));
        let own = Man::new(
            alone.bin_name(format!("whowins {}", command.get_name())).disable_help_flag(true),
        );
        page += &format!(".SS {}\n", command.get_name());
        for section in [
            Man::render_synopsis_section,
            Man::render_description_section,
            Man::render_options_section,
        ] {
            let text = render(&own, section)?;
            // A command is a subsection here, so its own headings are dropped.
            page.extend(text.split_inclusive('\n').filter(|line| !line.starts_with(".SH")));
            page += ".sp\n";
        }
    }
    page += &render(&whole, Man::render_options_section)?;
    page += ".SH \"EXIT STATUS\"\n";
    for (code, meaning) in arguments::exit_codes() {
        page += &format!(".TP\n.B {code}\n{}\n", meaning.replace('-', r"\-"));
    }
    session.out.raw(&(page + FILES))?;
    Ok(Verdict::Yes)
}

fn render(man: &Man, section: Section) -> io::Result<String> {
    let mut bytes = Vec::new();
    section(man, &mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
