//! The one definition of the command line, which gives parsing, help, completions and the manual.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches};

use super::{COMMANDS, Command};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Arity, OptionSpec, Options};
use crate::open::{Project, options};
use crate::systems::SYSTEMS;

pub const EXIT_CODES: &str = "\
Exit codes:
  0  answered in full
  1  an undefined key; errors, changes, no nodes or a cycle, for commands that look for them
  2  no answer: bad usage, an unknown node, or input on which the real tool stops too
  3  an answer was printed, but a source was unreadable, unreachable or not allowed";

pub fn definition() -> clap::Command {
    without_commands().subcommands(COMMANDS.iter().map(subcommand))
}

fn without_commands() -> clap::Command {
    let mut seen = HashSet::new();
    let common =
        options::COMMON.iter().map(|spec| option(spec).help_heading("Options for every system"));
    let own =
        SYSTEMS.iter().flat_map(|system| system.options().iter().map(move |spec| (system, spec)));
    let own = own.filter(|(_, spec)| seen.insert(spec.name));
    let own = own
        .map(|(system, spec)| option(spec).help_heading(format!("Options for {}", system.name())));
    let general = [
        Arg::new("directory")
            .short('C')
            .value_name("DIR")
            .help("The project directory; other paths are relative to it"),
        flag("json", "Print JSON and nothing else on stdout"),
        flag(
            "accept-incomplete",
            "Exit as if the answer were complete; stderr still says what is missing",
        ),
        flag("verbose", "List every missing source and warning, however many"),
    ];
    let general =
        general.into_iter().map(|argument| argument.help_heading("Options for every system"));
    clap::Command::new("whowins")
        .version(env!("CARGO_PKG_VERSION"))
        .about("See which layer wins in Ansible, Hiera and Salt data. Without a command, opens the explorer.")
        .after_help(EXIT_CODES)
        .args_override_self(true)
        .args_conflicts_with_subcommands(true)
        .arg(Arg::new("path").value_name("PATH").help("A directory, an inventory or a configuration file to explore"))
        .args(for_explorer())
        .args(general.chain(common).chain(own).map(|argument| argument.global(true)))
}

/// Options may come before or after the command.
pub fn parse(mut words: Vec<OsString>) -> std::result::Result<ArgMatches, clap::Error> {
    let (definition, mut commands) =
        (without_commands(), Vec::from_iter(COMMANDS.iter().map(subcommand)));
    let everywhere = commands.iter().chain([&definition]).flat_map(clap::Command::get_arguments);
    let with_value = everywhere.filter(|argument| argument.get_action().takes_values());
    let spellings = |argument: &Arg| {
        [
            argument.get_long().map(|name| format!("--{name}")),
            argument.get_short().map(|letter| format!("-{letter}")),
        ]
    };
    let with_value: HashSet<String> = with_value.flat_map(spellings).flatten().collect();
    let mut position = 1;
    while let Some(word) =
        words.get(position).and_then(|word| word.to_str()).filter(|word| word.starts_with('-'))
    {
        position += if with_value.contains(word) { 2 } else { 1 };
    }
    if words.get(position).is_some_and(|word| COMMANDS.iter().any(|command| *word == *command.name))
    {
        words[1..=position].rotate_right(1);
        // Each command gets its own copy of every global option.
        commands.retain(|command| words[1] == command.get_name());
    }
    definition.subcommands(commands).try_get_matches_from(words)
}

/// The project that `-C`, the explorer's `path` or the working directory names.
pub fn located(matches: &ArgMatches, path: Option<&str>) -> Result<Project> {
    let chosen = chosen_options(matches);
    let directory = matches.get_one::<String>("directory").map(Path::new);
    match (directory, path) {
        (_, Some(typed)) => {
            let path = directory.map_or_else(|| typed.into(), |directory| directory.join(typed));
            let commands = COMMANDS.iter().map(|command| command.name).filter(|_| !path.exists());
            Project::of_path(&path, chosen).map_err(|error| error.suggesting(typed, commands))
        }
        (Some(directory), None) => Project::at(directory, chosen),
        (None, None) => Project::find(chosen),
    }
}

/// Like `located`, with the secrets that its options ask for on the terminal.
pub fn project(matches: &ArgMatches, path: Option<&str>) -> Result<Project> {
    let mut project = located(matches, path)?;
    // A fault in the settings is reported when the project is opened.
    let in_force = project.options().unwrap_or_else(|_| project.chosen.clone());
    for spec in options::all().filter(|spec| in_force.has(spec.name)) {
        if let Arity::Prompt(prompt) = spec.arity {
            let secret = super::progress::without(|| {
                rpassword::prompt_password(format!("{}: ", prompt.trim_end_matches([':', ' '])))
            })
            .map_err(|error| {
                Diagnostic::new(format!("--{} needs a terminal: {error}", spec.name))
            })?;
            project.chosen.set_secret(spec.name, secret);
        }
    }
    Ok(project)
}

pub fn for_explorer() -> impl Iterator<Item = Arg> {
    options::EXPLORER.iter().map(|spec| option(spec).help_heading("Options for the explorer"))
}

pub fn flag(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
}

pub fn valued(name: &'static str, value_name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value_name).help(help)
}

/// A required positional argument; `name` is in capitals.
pub fn positional(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).required(true).help(help)
}

pub fn node() -> Arg {
    positional("NODE", "A node's name")
}

pub fn key() -> Arg {
    positional("KEY", "A key path: users.alice.shell, servers.0, sysctl.\"vm.swappiness\"")
}

pub fn limit() -> Arg {
    valued("limit", "PATTERN", "Only the nodes that this pattern targets")
}

pub fn key_filter() -> Arg {
    valued("key", "GLOB", "Only the keys whose path, or a parent of it, matches")
        .action(ArgAction::Append)
}

fn subcommand(command: &Command) -> clap::Command {
    let format = valued("format", "FORMAT", "How to print the answer")
        .value_parser(PossibleValuesParser::new(command.formats));
    clap::Command::new(command.name)
        .about(command.about)
        .args((command.arguments)())
        .arg(format.hide(command.formats.len() < 2))
}

fn option(spec: &OptionSpec) -> Arg {
    let argument = match spec.arity {
        Arity::Flag | Arity::Prompt(_) => flag(spec.name, spec.help),
        Arity::One(value_name) => valued(spec.name, value_name, spec.help),
        Arity::Many(value_name) => {
            valued(spec.name, value_name, spec.help).action(ArgAction::Append)
        }
    };
    match options::choices(spec) {
        choices if choices.is_empty() => argument.short(spec.short),
        choices => argument.short(spec.short).value_parser(PossibleValuesParser::new(choices)),
    }
}

fn chosen_options(matches: &ArgMatches) -> Options {
    let mut chosen = Options::default();
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    chosen.environment = Arc::new(variables.collect());
    for spec in options::all() {
        if let Ok(Some(true)) = matches.try_get_one::<bool>(spec.name) {
            chosen.set(spec.name, Vec::new());
        } else if let Ok(Some(values)) = matches.try_get_many::<String>(spec.name) {
            chosen.set(spec.name, values.cloned().collect());
        }
    }
    chosen
}
