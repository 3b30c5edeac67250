//! What may stand at the cursor: commands and options from the definition, and names from the project.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::Duration;

use clap::{Arg, ArgMatches};

use super::line::Line;
use crate::cli::arguments;
use crate::fleet::steps::{FileQuestion, Outcome};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::{KeyPath, Text, Value};

/// Where the line names no node, keys are taken from this many, spread over the fleet.
const NODES_FOR_KEYS: usize = 256;
/// How long a script or server may take, where the user's settings file allows one.
const PATIENCE: Duration = Duration::from_secs(2);
/// A term of a pattern can start after these, in one language or another.
const TERM_STARTS: [char; 6] = [':', ',', '&', '!', ' ', '('];

pub struct Candidate {
    pub word: String,
    pub help: Option<String>,
}

/// What the finished words amount to.
struct Position<'a> {
    definition: &'a clap::Command,
    command: Option<&'a clap::Command>,
    positionals: Vec<&'a str>,
    /// The option whose value comes next.
    pending: Option<&'a Arg>,
    /// The words that choose the project: the options that every command takes, and their values.
    project_words: Vec<&'a str>,
}

/// The words that could finish the one at the cursor. With none, the shell offers files.
pub fn of(line: &Line) -> Vec<Candidate> {
    let definition = arguments::definition();
    let position = Position::after(&definition, line.before.get(1..).unwrap_or_default());
    let typed = line.current.as_str();
    // The word may be an option with its value: `--limit=we`.
    let attached =
        typed.split_once('=').and_then(|(name, value)| Some((position.option(name)?, value)));
    let mut found = match (position.pending, attached, position.command) {
        (Some(option), _, _) => position.values(option, typed, line),
        (None, Some((option, value)), _) => {
            let name = &typed[..typed.len() - value.len()];
            let values = position.values(option, value, line).into_iter();
            values.map(|found| Candidate { word: name.to_owned() + &found.word, ..found }).collect()
        }
        _ if typed.starts_with('-') => {
            let shown = position.options().filter(|option| !option.is_hide_set());
            let candidate = |option: &Arg| {
                Some(described(format!("--{}", option.get_long()?), option.get_help()))
            };
            shown.filter_map(candidate).collect()
        }
        (_, _, Some(command)) => match command.get_positionals().nth(position.positionals.len()) {
            Some(argument) => position.values(argument, typed, line),
            None => Vec::new(),
        },
        _ => definition
            .get_subcommands()
            .map(|command| described(command.get_name().to_owned(), command.get_about()))
            .collect(),
    };
    found.retain(|candidate| candidate.word.starts_with(typed));
    found
}

fn described(word: String, help: Option<&clap::builder::StyledStr>) -> Candidate {
    Candidate {
        word,
        help: help.and_then(|help| Some(help.to_string().lines().next()?.to_owned())),
    }
}

impl<'a> Position<'a> {
    fn after(definition: &'a clap::Command, words: &'a [String]) -> Self {
        let mut position = Self {
            definition,
            command: None,
            positionals: Vec::new(),
            pending: None,
            project_words: Vec::new(),
        };
        for word in words {
            if let Some(option) = position.pending.take() {
                if option.is_global_set() {
                    position.project_words.push(word);
                }
            } else if word.starts_with('-') {
                let option = position.option(word.split('=').next().unwrap_or(word));
                // A flag is never passed on: one that is typed is not yet consent.
                let option = option.filter(|option| option.get_action().takes_values());
                if option.is_some_and(Arg::is_global_set) {
                    position.project_words.push(word);
                }
                position.pending = option.filter(|_| !word.contains('='));
            } else if position.command.is_some() {
                position.positionals.push(word);
            } else {
                position.command = definition.find_subcommand(word);
            }
        }
        position
    }

    fn options(&self) -> impl Iterator<Item = &'a Arg> {
        let has_command = self.command.is_some();
        let general = self
            .definition
            .get_arguments()
            .filter(move |option| option.is_global_set() || !has_command);
        self.command.into_iter().flat_map(clap::Command::get_arguments).chain(general)
    }

    /// The option that this word, `--limit` or `-i`, names.
    fn option(&self, word: &str) -> Option<&'a Arg> {
        self.options().find(|option| match word.strip_prefix("--") {
            Some(name) => option.get_long() == Some(name),
            None => option.get_short().is_some_and(|letter| word == format!("-{letter}")),
        })
    }

    fn values(&self, argument: &Arg, typed: &str, line: &Line) -> Vec<Candidate> {
        let choices = argument.get_possible_values();
        let words = match choices.as_slice() {
            [] => self.names(argument, typed, line).unwrap_or_default(),
            choices => choices.iter().map(|choice| choice.get_name().to_owned()).collect(),
        };
        words.into_iter().map(|word| Candidate { word, help: None }).collect()
    }

    /// The names from the project that fit this argument, going by what the help calls it.
    fn names(&self, argument: &Arg, typed: &str, line: &Line) -> Option<BTreeSet<String>> {
        let shown =
            argument.get_value_names().and_then(<[_]>::first).map(clap::builder::Str::as_str);
        let names: fn(&Self, &dyn Fleet, &str) -> BTreeSet<String> = match shown
            .unwrap_or(argument.get_id().as_str())
        {
            "NODE" | "OTHER" => |_, fleet, _| node_names(fleet).map(Text::to_string).collect(),
            "RULE" => {
                return Some(crate::insight::check::RuleChoice::ids().map(str::to_owned).collect());
            }
            "PATTERN" => |_, fleet, typed| patterns(fleet, typed),
            "PATH" if self.command.is_some_and(|command| command.get_name() == "files") => {
                |position, fleet, _| position.paths(fleet).unwrap_or_default()
            }
            _ if argument.get_id() == "role" => {
                |position, fleet, _| position.roles(fleet).unwrap_or_default()
            }
            _ if argument.get_id() == "task" => {
                |position, fleet, _| position.tasks(fleet).unwrap_or_default()
            }
            name if name == "KEY" || name == "OLD" || argument.get_id() == "key" => Self::keys,
            _ => return None,
        };
        let mut project = arguments::located(&self.project_options(line)?, None).ok()?;
        project.outside = project.outside.with_timeout(PATIENCE);
        Some(names(self, &*project.open(&mut Cx::default()).ok()?.fleet, typed))
    }

    /// The options on both sides of the cursor that say which project is meant.
    fn project_options(&self, line: &Line) -> Option<ArgMatches> {
        let later = Position::after(self.definition, &line.after);
        let words = ["whowins"]
            .iter()
            .chain(self.complete_project_words())
            .chain(later.complete_project_words());
        arguments::parse(words.map(OsString::from).collect()).ok()
    }

    /// `project_words`, less an option that still lacks its value.
    fn complete_project_words(&self) -> &[&'a str] {
        let lacks_value = self.pending.is_some_and(Arg::is_global_set);
        &self.project_words[..self.project_words.len() - usize::from(lacks_value)]
    }

    /// The node that the line names, if it names one.
    fn node(&self, fleet: &dyn Fleet) -> Option<NodeId> {
        fleet.nodes().id(self.positionals.first()?)
    }

    /// The paths of the node's files.
    fn paths(&self, fleet: &dyn Fleet) -> Option<BTreeSet<String>> {
        let question = FileQuestion::default();
        let files = fleet.steps()?.files(self.node(fleet)?, question, &mut Cx::default()).ok()?;
        Some(files.iter().map(|file| file.path.to_string()).collect())
    }

    /// The roles that run on the node.
    fn roles(&self, fleet: &dyn Fleet) -> Option<BTreeSet<String>> {
        let scopes = fleet.steps()?.scopes(self.node(fleet)?, &mut Cx::default()).ok()?;
        let options = scopes.into_iter().flat_map(|scope| scope.options);
        Some(options.filter(|(name, _)| *name == "role").map(|(_, role)| role).collect())
    }

    /// The names of the node's tasks.
    fn tasks(&self, fleet: &dyn Fleet) -> Option<BTreeSet<String>> {
        let steps = fleet.steps()?.steps(self.node(fleet)?, &mut Cx::default()).ok()?;
        let running = steps.iter().filter(|step| !matches!(step.outcome, Outcome::Skipped(_)));
        Some(running.filter_map(|step| Some(step.name.as_ref()?.to_string())).collect())
    }

    /// The keys at the level that is being typed.
    fn keys(&self, fleet: &dyn Fleet, typed: &str) -> BTreeSet<String> {
        let nodes: Vec<NodeId> = match self.node(fleet) {
            Some(node) => vec![node],
            None => all_nodes(fleet)
                .into_iter()
                .step_by(fleet.nodes().len() / NODES_FOR_KEYS + 1)
                .collect(),
        };
        let parent = KeyPath::parse(typed).parent();
        let mut keys = BTreeSet::new();
        for node in nodes {
            let Ok(data) = fleet.resolve(node, &mut Cx::default()) else { continue };
            if let Some(parent) = &parent
                && let Some(inner) = parent.find(&data).as_ref().and_then(Value::as_map)
            {
                keys.extend(inner.keys().map(|key| parent.child(key.text().as_ref()).to_string()));
            }
            keys.extend(data.keys().map(|key| key.text().into_owned()));
        }
        keys
    }
}

fn node_names(fleet: &dyn Fleet) -> impl Iterator<Item = &Text> {
    all_nodes(fleet).into_iter().map(|node| fleet.nodes().name(node))
}

fn all_nodes(fleet: &dyn Fleet) -> Vec<NodeId> {
    fleet.select(None, &mut Cx::default()).map(|all| all.nodes).unwrap_or_default()
}

/// Completes the last term. A word may hold a separator itself (`G@os:Debian`), so the longest
/// ending that starts some word is taken.
fn patterns(fleet: &dyn Fleet, typed: &str) -> BTreeSet<String> {
    let mut words = fleet.pattern_words();
    words.extend(node_names(fleet).cloned());
    let completed = |start: usize| -> BTreeSet<String> {
        let (before, term) = typed.split_at(start);
        let fitting = words.iter().filter(|word| word.starts_with(term));
        fitting.map(|word| format!("{before}{word}")).collect()
    };
    let starts = typed.match_indices(TERM_STARTS).map(|(index, _)| index + 1);
    [0].into_iter().chain(starts).map(completed).find(|found| !found.is_empty()).unwrap_or_default()
}
