//! How a system declares an option. The command line, the settings files, completion and the
//! manual are all made from these declarations.

#[derive(Clone, Copy, Debug)]
pub struct OptionSpec {
    /// The long name, without dashes.
    pub name: &'static str,
    pub short: Option<char>,
    pub arity: Arity,
    /// The only values that the option takes; empty for any.
    pub choices: &'static [&'static str],
    pub trust: Trust,
    pub paths: PathSyntax,
    pub help: &'static str,
}

/// How many values an option takes. `One` and `Many` hold the value's name in the help: `FILE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    Flag,
    One(&'static str),
    Many(&'static str),
    /// A flag that asks for a secret on the terminal, with this prompt.
    Prompt(&'static str),
}

/// Whether a project's own `.whowins.toml`, which a stranger may have written, may set an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// It may. The option names no path.
    Project,
    /// It may, if the paths in the value stay inside the project.
    ProjectPath,
    /// It may not: consent, URLs, passwords, keys and tokens.
    User,
}

/// Where in an option's value its paths stand. `diff` and `check` may read the paths that the user
/// names, and `.whowins.toml` may name none outside the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathSyntax {
    /// The value names no path.
    None,
    /// `PATH`
    Whole,
    /// `PATH:PATH`
    ColonSeparated,
    /// `PATH` or `NAME=PATH`
    AfterName,
    /// `PATH` or `LABEL@PATH`
    AfterLabel,
    /// `@PATH`. Any other value is data.
    AfterAtSign,
    /// `FROM=PATH`, where `FROM` is a path on the server, which is never read.
    MapTarget,
}

impl OptionSpec {
    /// Unless `trust` is `Trust::Project`, the whole value counts as a path; `paths` changes that.
    pub const fn new(name: &'static str, arity: Arity, trust: Trust, help: &'static str) -> Self {
        let paths = match trust {
            Trust::Project => PathSyntax::None,
            Trust::ProjectPath | Trust::User => PathSyntax::Whole,
        };
        Self { name, short: None, arity, choices: &[], trust, paths, help }
    }

    pub const fn short(self, short: char) -> Self {
        Self { short: Some(short), ..self }
    }

    pub const fn choices(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }

    pub const fn paths(self, paths: PathSyntax) -> Self {
        Self { paths, ..self }
    }

    /// The paths that one value of this option names.
    pub fn paths_in<'a>(&self, value: &'a str) -> Vec<&'a str> {
        let after = |separator| value.split_once(separator).map_or(value, |(_, path)| path);
        match self.paths {
            PathSyntax::None => Vec::new(),
            PathSyntax::Whole => vec![value],
            PathSyntax::ColonSeparated => value.split(':').collect(),
            PathSyntax::AfterName | PathSyntax::MapTarget => vec![after('=')],
            PathSyntax::AfterLabel => vec![after('@')],
            PathSyntax::AfterAtSign => value.strip_prefix('@').into_iter().collect(),
        }
    }
}
