//! The list of all options, the declarations of those that belong to no system, and options as
//! words of a command line or as values of a settings file.

use crate::fleet::Arity::{Flag, Many, One, Prompt};
use crate::fleet::Trust::{Project, ProjectPath, User};
use crate::fleet::{OptionSpec, Options, PathSyntax};
use crate::systems::SYSTEMS;

/// `CommonOptions` settles these.
pub static COMMON: &[OptionSpec] = &[
    OptionSpec::new(
        "system",
        One("NAME"),
        Project,
        "Which system, where the directory holds several",
    ),
    OptionSpec::new("env", One("NAME"), Project, "The Puppet environment or Salt pillarenv"),
    OptionSpec::new(
        "node",
        Many("NAME"),
        Project,
        "Add a node that the project does not list (Hiera, Salt)",
    ),
    OptionSpec::new("map", Many("FROM=TO"), ProjectPath, "Read the server path FROM at TO")
        .paths(PathSyntax::MapTarget),
    OptionSpec::new("overlay", Many("DIR"), ProjectPath, "Lay a second checkout over the project"),
    OptionSpec::new("allow-exec", Flag, User, "Run the project's own programs"),
    OptionSpec::new(
        "allow-net",
        Flag,
        User,
        "Contact the servers that the project's configuration names",
    ),
    OptionSpec::new(
        "timeout",
        One("SECONDS"),
        Project,
        "How long one program (120) or request (30) may take",
    ),
    OptionSpec::new("reveal", Flag, User, "Show secrets"),
];

/// These options change how the explorer looks, and no answer.
pub static EXPLORER: &[OptionSpec] = &[
    OptionSpec::new("theme", One("NAME|FILE"), ProjectPath, "The explorer's colours"),
    OptionSpec::new("ascii", Flag, Project, "Draw with ASCII only"),
    OptionSpec::new("no-mouse", Flag, Project, "Leave the mouse to the terminal"),
    OptionSpec::new(
        "poll",
        Flag,
        Project,
        "Look for changes each second, where they are not announced",
    ),
];

/// Every option. One that two systems declare comes twice.
pub fn all() -> impl Iterator<Item = &'static OptionSpec> {
    COMMON.iter().chain(EXPLORER).chain(SYSTEMS.iter().flat_map(|system| system.options()))
}

pub fn spec(name: &str) -> Option<&'static OptionSpec> {
    all().find(|spec| spec.name == name)
}

pub(super) fn is_for_explorer(name: &str) -> bool {
    EXPLORER.iter().any(|spec| spec.name == name)
}

/// The options that bear on an answer, as command-line words. A prompt's secret is not among them.
pub fn words(options: &Options) -> Vec<String> {
    let mut words = Vec::new();
    for (name, values) in options.iter().filter(|(name, _)| !is_for_explorer(name)) {
        let Some(spec) = spec(name) else { continue };
        let flag = spec.short.map_or_else(|| format!("--{name}"), |letter| format!("-{letter}"));
        match spec.arity {
            Flag | Prompt(_) => words.push(flag),
            One(_) | Many(_) => {
                for value in values {
                    words.extend([flag.clone(), value.clone()]);
                }
            }
        }
    }
    words
}

/// Joins words into a line for a POSIX shell, quoting those that need it.
pub fn shell_line(words: impl IntoIterator<Item = String>) -> String {
    let is_plain = |word: &str| {
        !word.is_empty()
            && word.chars().all(|letter| letter.is_alphanumeric() || "_-./:=@,+%".contains(letter))
    };
    let quoted = words.into_iter().map(|word| {
        if is_plain(&word) { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// Sets an option from a settings file, where a flag is `true` or `false` and values are text.
pub(super) fn set_from_file(
    options: &mut Options,
    spec: &OptionSpec,
    values: Vec<String>,
) -> Result<(), String> {
    let name = spec.name;
    let choices = choices(spec);
    if !choices.is_empty()
        && let Some(wrong) = values.iter().find(|value| !choices.contains(&value.as_str()))
    {
        return Err(format!("{name} is one of {}, not {wrong}", choices.join(", ")));
    }
    match (spec.arity, values.as_slice()) {
        (Flag | Prompt(_), [value]) if value == "true" => options.set(name, Vec::new()),
        (Flag | Prompt(_), [value]) if value == "false" => options.unset(name),
        (Flag | Prompt(_), _) => return Err(format!("{name} is true or false")),
        (Many(_), []) => options.unset(name),
        (One(_), [_]) | (Many(_), _) => options.set(name, values),
        (One(_), _) => return Err(format!("{name} takes one value")),
    }
    Ok(())
}

/// The only values that the option takes; empty for any.
pub fn choices(spec: &OptionSpec) -> Vec<&'static str> {
    if spec.name == "system" {
        SYSTEMS.iter().map(|system| system.name()).collect()
    } else {
        spec.choices.to_vec()
    }
}
