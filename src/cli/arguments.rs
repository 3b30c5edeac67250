//! The one definition of the command line, which gives parsing, help, completions and the manual.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches};

use super::style::Verbosity;
use super::{COMMANDS, Command};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Arity, OptionSpec, Options};
use crate::insight::leaves::KeyFilter;
use crate::open::{Project, options};
use crate::systems::SYSTEMS;

const EXIT_CODES: &str = "\
Exit codes:
  0  answered in full
  1  an undefined key; errors, changes, no nodes or a cycle, for commands that look for them
  2  no answer: bad usage, an unknown node, or input on which the real tool stops too
  3  an answer was printed, but a source was unreadable, unreachable or not allowed";

/// A command's parsed arguments, by the names in its definition. Each command reads them once, into a
/// struct of its own.
#[derive(Clone, Copy)]
pub struct Parsed<'a>(pub &'a ArgMatches);

impl<'a> Parsed<'a> {
    pub fn flag(self, name: &str) -> bool {
        self.0.get_flag(name)
    }

    pub fn value(self, name: &str) -> Option<&'a str> {
        self.0.get_one::<String>(name).map(String::as_str)
    }

    /// An argument that the command's definition requires.
    pub fn required(self, name: &str) -> &'a str {
        self.value(name).expect("the definition requires the argument")
    }

    pub fn values(self, name: &str) -> Vec<&'a str> {
        self.0.get_many::<String>(name).into_iter().flatten().map(String::as_str).collect()
    }

    /// What the `--key` options let through.
    pub fn key_filter(self) -> KeyFilter {
        KeyFilter::new(&self.values("key"))
    }

    pub fn verbosity(self) -> Verbosity {
        if self.flag("verbose") { Verbosity::Full } else { Verbosity::Brief }
    }
}

/// Each exit code and its meaning.
pub fn exit_codes() -> impl Iterator<Item = (&'static str, &'static str)> {
    EXIT_CODES.lines().filter_map(|line| line.trim().split_once("  "))
}

pub fn definition() -> clap::Command {
    without_commands().subcommands(COMMANDS.iter().map(subcommand))
}

fn without_commands() -> clap::Command {
    let common =
        options::COMMON.iter().map(|spec| option(spec).help_heading("Options for every system"));
    // An option that several systems have is listed under the first.
    let mut seen = HashSet::new();
    let mut own = Vec::new();
    for system in SYSTEMS {
        for spec in system.options().iter().filter(|spec| seen.insert(spec.name)) {
            own.push(option(spec).help_heading(format!("Options for {}", system.name())));
        }
    }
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

/// Parses the command line, in which options may come before or after the command.
pub fn parse(mut words: Vec<OsString>) -> std::result::Result<ArgMatches, clap::Error> {
    let definition = without_commands();
    let mut commands: Vec<_> = COMMANDS.iter().map(subcommand).collect();
    let with_value = options_with_value(commands.iter().chain([&definition]));
    let mut position = 1;
    while let Some(word) = words.get(position).and_then(|word| word.to_str())
        && word.starts_with('-')
    {
        position += if with_value.contains(word) { 2 } else { 1 };
    }
    let is_command = |word: &OsString| COMMANDS.iter().any(|command| *word == *command.name);
    if words.get(position).is_some_and(is_command) {
        // clap takes a command's options only after it, so the command moves to the front.
        words[1..=position].rotate_right(1);
        // clap would copy every global option into each command, which takes time.
        commands.retain(|command| words[1] == command.get_name());
    }
    definition.subcommands(commands).try_get_matches_from(words)
}

/// The spellings (`--limit`, `-i`) of all options that take the next word as their value.
fn options_with_value<'a>(commands: impl Iterator<Item = &'a clap::Command>) -> HashSet<String> {
    let mut spellings = HashSet::new();
    for argument in commands.flat_map(clap::Command::get_arguments) {
        if argument.get_action().takes_values() {
            spellings.extend(argument.get_long().map(|name| format!("--{name}")));
            spellings.extend(argument.get_short().map(|letter| format!("-{letter}")));
        }
    }
    spellings
}

/// The project that `-C`, the explorer's `path` or the working directory names.
pub fn located(matches: &ArgMatches, path: Option<&str>) -> Result<Project> {
    let chosen = chosen_options(matches);
    let directory = matches.get_one::<String>("directory").map(Path::new);
    match (directory, path) {
        (_, Some(typed)) => {
            let path = directory.map_or_else(|| typed.into(), |directory| directory.join(typed));
            // A path that does not exist may be a mistyped command.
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
    project.chosen.limit = matches.try_get_one::<String>("limit").ok().flatten().cloned();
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

/// An option that takes a value.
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

/// `--limit` on a command about one node, for which it matters who else takes part in a run.
pub fn run_limit() -> Arg {
    limit().help("The nodes that take part in a run of a playbook")
}

pub fn key_filter() -> Arg {
    valued("key", "GLOB", "Only the keys whose path, or a parent of it, matches")
        .action(ArgAction::Append)
}

fn subcommand(command: &Command) -> clap::Command {
    let format = valued("format", "FORMAT", "How to print the answer").value_parser(
        PossibleValuesParser::new(command.formats.iter().map(|format| format.name())),
    );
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

/// The options of the project that were typed, with the process's environment.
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
