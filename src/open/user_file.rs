//! The user's own settings, `whowins/settings.yaml` in their configuration directory:
//!
//! ```yaml
//! options: {theme: dark}
//! projects:
//!   ~/work/infra: {allow-exec: true, vault-password-file: ~/.vault-key}
//! ```

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::options;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Options, Trust};
use crate::project::Snapshot;
use crate::value::Source;

const VERSION: u32 = 1;

/// The version is read first and alone, since a later version may have other fields.
#[derive(Deserialize)]
struct Versioned {
    /// A file without it is version 1.
    version: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UserFile {
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// These hold for every project, so they may not give consent or name credentials.
    #[serde(default)]
    options: Table,
    #[serde(default)]
    projects: BTreeMap<String, Table>,
}

type Table = BTreeMap<OptionName, serde_yaml::Value>;

/// The name of an option that exists. It is checked while it is parsed, so that an error has its
/// line.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
struct OptionName(String);

impl TryFrom<String> for OptionName {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        if options::spec(&name).is_some() {
            return Ok(Self(name));
        }
        Err(match crate::suggest::nearest(&name, options::all().map(|spec| spec.name)) {
            Some(near) => format!("there is no option {name} (did you mean {near}?)"),
            None => format!("there is no option {name}"),
        })
    }
}

/// The options that the file gives to the project at `root`. `process` gives the environment.
pub fn read(process: &Options, root: &Path) -> Result<Options> {
    let Some(path) = settings_path(process) else { return Ok(Options::default()) };
    // The file gets a snapshot of its own, so that it is neither read from a revision nor watched.
    let files = Snapshot::of_directory(root);
    if !files.is_file(&path) {
        return Ok(Options::default());
    }
    let source = files.source(&path);
    match UserFile::parse(&files.read_text(&path)?, source)? {
        Some(file) => file
            .options_for(root, process.variable("HOME").map(Path::new))
            .map_err(|error| error.or_at(source.whole())),
        None => Ok(Options::default()),
    }
}

fn settings_path(process: &Options) -> Option<PathBuf> {
    let directory = match process.variable("XDG_CONFIG_HOME").map(Path::new) {
        Some(configured) if configured.is_absolute() => configured.to_owned(),
        _ => Path::new(process.variable("HOME")?).join(".config"),
    };
    Some(directory.join("whowins/settings.yaml"))
}

impl UserFile {
    /// `None` if the file is empty.
    fn parse(text: &str, source: Source) -> Result<Option<Self>> {
        let malformed = |error: serde_yaml::Error| {
            let line = error.location().map_or(0, |at| at.line() as u32);
            Diagnostic::at(source.line(line), error.to_string())
        };
        let Some(Versioned { version }) = serde_yaml::from_str(text).map_err(malformed)? else {
            return Ok(None);
        };
        if version.is_some_and(|version| version != VERSION) {
            let message = format!("this whowins reads version {VERSION} of the file");
            return Err(Diagnostic::at(source.whole(), message).with_help("upgrade whowins"));
        }
        serde_yaml::from_str(text).map(Some).map_err(malformed)
    }

    /// The options for all projects, with those for the project at `root` laid over them.
    fn options_for(&self, root: &Path, home: Option<&Path>) -> Result<Options> {
        let is_this_project = |directory: &str| {
            let directory = PathBuf::from(expand_home(directory, home));
            directory.is_absolute() && directory.canonicalize().is_ok_and(|real| real == root)
        };
        let own_tables = self.projects.iter().filter(|(directory, _)| is_this_project(directory));
        let mut options = Options::default();
        for (name, value) in self.options.iter().chain(own_tables.flat_map(|(_, table)| table)) {
            let Some(spec) = options::spec(&name.0) else { continue };
            if spec.trust == Trust::User && self.options.contains_key(name) {
                return Err(Diagnostic::new(format!(
                    "{} cannot be set for all projects",
                    spec.name
                ))
                .with_help("put it under projects: DIRECTORY"));
            }
            let values = texts_of(value, home).ok_or_else(|| {
                Diagnostic::new(format!("{} takes text, or a list of texts", spec.name))
            })?;
            options::set_from_file(&mut options, spec, values).map_err(Diagnostic::new)?;
        }
        Ok(options)
    }
}

/// A scalar or a list of scalars as an option's values. `None` for anything else.
fn texts_of(value: &serde_yaml::Value, home: Option<&Path>) -> Option<Vec<String>> {
    let items = value.as_sequence().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts = items.iter().map(|item| match item {
        serde_yaml::Value::String(text) => Some(expand_home(text, home)),
        serde_yaml::Value::Bool(flag) => Some(flag.to_string()),
        serde_yaml::Value::Number(number) => Some(number.to_string()),
        _ => None,
    });
    texts.collect()
}

fn expand_home(text: &str, home: Option<&Path>) -> String {
    match (text.strip_prefix("~/"), home) {
        (Some(rest), Some(home)) => home.join(rest).display().to_string(),
        _ => text.to_owned(),
    }
}
