//! `cmd_yaml` and `cmd_json`: what a command prints.

use super::{Call, Result, cannot_know, fail};
use crate::diagnostic::Diagnostic;
use crate::format::json::{self, Flavor};
use crate::outside::Program;
use crate::salt::merge::PillarPart;
use crate::salt::yaml;
use crate::value::Source;

struct Command {
    line: String,
    /// What messages call the command. It lacks the arguments, which may hold a credential.
    shown: String,
}

/// Whether no shell, and no program that reads options, would act on this word.
fn is_inert(word: &str) -> bool {
    !word.starts_with('-')
        && word.chars().all(|letter| letter.is_alphanumeric() || "._-@:+,".contains(letter))
}

pub fn ask_yaml(call: &mut Call) -> Result<PillarPart> {
    let Command { line: command, shown } = command(call)?;
    let program = Program::in_project("/bin/sh", &call.master.files).arguments(["-c", &command]);
    let output = call.execute(&depending_on_words(call, program, &command).shown_as(&shown))?;
    let source = Source::named(&format!("cmd_yaml {shown}"));
    // Salt ignores the exit status.
    if let Some(complaint) = output.complaint().filter(|_| output.stdout.is_empty()) {
        let silence = format!("ext_pillar cmd_yaml: {shown} printed nothing, and {complaint}");
        call.reply.cx.warn(Diagnostic::at(call.entry.arguments.origin, silence));
    }
    call.read_once(&output, source, || Ok(yaml::parse(output.stdout.trim_ascii_end(), source)?))
}

pub fn ask_json(call: &mut Call) -> Result<PillarPart> {
    let Command { line: command, shown } = command(call)?;
    let words = shlex::split(&command).unwrap_or_default();
    let Some((executable, arguments)) = words.split_first() else {
        return fail("the command is empty, or a quote in it is not closed");
    };
    let program = Program::in_project(executable, &call.master.files).arguments(arguments);
    let output = call.execute(&depending_on_words(call, program, &command).shown_as(&shown))?;
    let source = Source::named(&format!("cmd_json {shown}"));
    call.read_once(&output, source, || {
        // Salt's `cmd.run` mixes stderr into the output.
        let printed = [output.stderr.as_slice(), &output.stdout].concat();
        json::parse(&String::from_utf8_lossy(&printed), source, Flavor::Python).or_else(|error| {
            let complaint =
                output.complaint().map(|complaint| format!("; it {complaint}")).unwrap_or_default();
            fail(format!("{shown} printed no JSON: {}{complaint}", error.message))
        })
    })
}

/// The source's command for this minion, with the server's path of its program replaced by the one
/// here.
fn command(call: &Call) -> Result<Command> {
    let written = call.arguments(&["command"])?.required_text("command")?;
    if written.contains("%s") && !is_inert(call.id()) {
        return cannot_know(format!(
            "the id {} is not put into a command, since it holds shell syntax",
            call.id()
        ));
    }
    let mut words = written.split_whitespace().skip_while(|word| word.contains('='));
    let executable = words.next().unwrap_or_default();
    let mut command = written.to_string();
    let mut shown = executable.to_owned();
    if executable.starts_with('/') && !executable.contains("%s") {
        let files = &call.master.files;
        let here = call.master.locate(executable);
        shown = files.source(&here).to_string();
        if let Ok(quoted) = shlex::try_quote(&files.absolute(here).to_string_lossy()) {
            command = command.replacen(executable, &quoted, 1);
        }
    }
    let more = if words.next().is_some() { " ..." } else { "" };
    Ok(Command { line: command.replace("%s", call.id()), shown: shown + more })
}

/// A word that names a file of the project makes the command run again when that file is saved.
fn depending_on_words(call: &Call, program: Program, command: &str) -> Program {
    let files = &call.master.files;
    let paths = shlex::split(command).into_iter().flatten().map(|word| files.relative(word));
    let paths = paths.filter(|path| path.is_relative() && files.is_file(path));
    paths.fold(program, |program, path| program.depending_on(files, path))
}
