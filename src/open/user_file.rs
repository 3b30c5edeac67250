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
    /// For every project, so without consent or credentials.
    #[serde(default)]
    options: Table,
    #[serde(default)]
    projects: BTreeMap<String, Table>,
}

type Table = BTreeMap<OptionName, serde_yaml::Value>;

/// Checked while it is parsed, so that an error has its line.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
struct OptionName(String);

impl TryFrom<String> for OptionName {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        match (
            options::spec(&name),
            crate::suggest::nearest(&name, options::all().map(|spec| spec.name)),
        ) {
            (Some(_), _) => Ok(Self(name)),
            (None, Some(near)) => Err(format!("there is no option {name} (did you mean {near}?)")),
            (None, None) => Err(format!("there is no option {name}")),
        }
    }
}

/// The options that the file gives to the project at `root`.
pub fn read(process: &Options, root: &Path) -> Result<Options> {
    let mut options = Options::default();
    let home = process.variable("HOME").map(Path::new);
    let configured = process
        .variable("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .filter(|directory| directory.is_absolute());
    let Some(directory) = configured.or_else(|| Some(home?.join(".config"))) else {
        return Ok(options);
    };
    // A snapshot of its own, so that it is neither read from a revision nor watched.
    let (files, path) = (Snapshot::of_directory(root), directory.join("whowins/settings.yaml"));
    if !files.is_file(&path) {
        return Ok(options);
    }
    let source = files.source(&path);
    let text = files.read_text(&path)?;
    let malformed = |error: serde_yaml::Error| {
        Diagnostic::at(
            source.line(error.location().map_or(0, |at| at.line() as u32)),
            error.to_string(),
        )
    };
    let wrong = |message: String| Diagnostic::at(source.whole(), message);
    let Some(Versioned { version }) = serde_yaml::from_str(&text).map_err(malformed)? else {
        return Ok(options);
    };
    if version.is_some_and(|version| version != VERSION) {
        return Err(wrong(format!("this whowins reads version {VERSION} of the file"))
            .with_help("upgrade whowins"));
    }
    let file: UserFile = serde_yaml::from_str(&text).map_err(malformed)?;
    let expand = |text: &str| match (text.strip_prefix("~/"), home) {
        (Some(rest), Some(home)) => home.join(rest).display().to_string(),
        _ => text.to_owned(),
    };
    let is_this_project = |directory: &str| {
        let directory = PathBuf::from(expand(directory));
        directory.is_absolute() && directory.canonicalize().is_ok_and(|directory| directory == root)
    };
    let own = file
        .projects
        .iter()
        .filter(|(directory, _)| is_this_project(directory))
        .flat_map(|(_, table)| table);
    for (OptionName(name), value) in file.options.iter().chain(own) {
        let Some(spec) = options::spec(name) else { continue };
        if spec.trust == Trust::User && file.options.contains_key(&OptionName(name.clone())) {
            return Err(wrong(format!("{name} cannot be set for all projects"))
                .with_help("put it under projects: DIRECTORY"));
        }
        let items = value.as_sequence().map_or(std::slice::from_ref(value), Vec::as_slice);
        let values = items.iter().map(|item| match item {
            serde_yaml::Value::String(text) => Ok(expand(text)),
            serde_yaml::Value::Bool(flag) => Ok(flag.to_string()),
            serde_yaml::Value::Number(number) => Ok(number.to_string()),
            _ => Err(wrong(format!("{name} takes text, or a list of texts"))),
        });
        options::set_from_file(&mut options, spec, values.collect::<Result<_>>()?)
            .map_err(wrong)?;
    }
    Ok(options)
}
