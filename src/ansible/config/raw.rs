//! Finding a setting's text, and giving it Ansible's types.

use std::path::{Path, PathBuf};

use super::file::{self, ChosenFile, ConfigFile};
use super::{is_true, unquote};
use crate::ansible::options::AnsibleOptions;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Snapshot;
use crate::value::{Kind, Origin, Source, Value};

/// The places that can give a setting: the environment, `.whowins.toml` and one `ansible.cfg`.
pub struct SettingSources<'a> {
    files: &'a Snapshot,
    options: &'a AnsibleOptions,
    file: ConfigFile,
    pub path: Option<PathBuf>,
    pub warning: Option<Diagnostic>,
}

/// A setting's value, with the place where it is set.
#[derive(Clone, Debug)]
pub struct Configured<T> {
    pub value: T,
    /// `None` if the value is Ansible's default.
    pub at: Option<Origin>,
}

/// The text of one setting, if it is set. Its methods give it a type and a default.
pub struct RawSetting<'a> {
    sources: &'a SettingSources<'a>,
    pub key: &'static str,
    found: Option<(String, Origin)>,
    /// The directory from which a relative path in the text starts.
    base: &'a Path,
}

impl<'a> SettingSources<'a> {
    pub fn load(files: &'a Snapshot, options: &'a AnsibleOptions) -> Result<Self> {
        let ChosenFile { path, warning } = file::choose(files, options)?;
        let read = |path: &PathBuf| {
            // Nothing in the project can choose a file outside it, so such a file is the user's
            // own.
            let files =
                if path.is_absolute() { files.working_tree() } else { files.for_settings(path) };
            ConfigFile::read(files, path)
        };
        let file = path.as_ref().map(read).transpose()?.unwrap_or_default();
        Ok(Self { files, options, warning: warning.or(file.warning.clone()), file, path })
    }

    /// Finds the setting `key` of `[defaults]`, or the variable `ANSIBLE_` + `variable`.
    pub fn in_defaults(&self, key: &'static str, variable: &str) -> RawSetting<'_> {
        self.get(&[("defaults", key)], &[variable])
    }

    /// Finds a setting: in the environment under one of `variables` (without `ANSIBLE_`), else in
    /// the `[ansible]` table, else in the file under one of `keys` (section and key). Of several
    /// spellings, the last one counts.
    pub fn get(&self, keys: &[(&str, &'static str)], variables: &[&str]) -> RawSetting<'_> {
        let key = keys[0].1;
        let from_environment = variables.iter().rev().find_map(|variable| {
            let variable = format!("ANSIBLE_{variable}");
            Some((self.options.variable(&variable)?.to_owned(), Source::named(&variable).whole()))
        });
        if let Some(found) =
            from_environment.or_else(|| keys.iter().find_map(|(_, key)| self.in_table(key)))
        {
            return RawSetting { sources: self, key, found: Some(found), base: Path::new("") };
        }
        let found = keys.iter().rev().find_map(|(section, key)| self.file.get(section, key));
        RawSetting {
            sources: self,
            key,
            found,
            base: self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")),
        }
    }

    /// Returns a setting of the `[ansible]` table, as `ansible.cfg` would spell it.
    pub fn in_table(&self, key: &str) -> Option<(String, Origin)> {
        let value = self.options.settings_table()?.get(key)?;
        let separator = if key.ends_with("_path") { ":" } else { "," };
        Some((table_text(value, separator), value.origin))
    }
}

impl<T> Configured<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Configured<U> {
        Configured { value: change(self.value), at: self.at }
    }
}

impl RawSetting<'_> {
    pub fn text(&self, default: &str) -> String {
        unquote(self.text_or(default)).to_owned()
    }

    /// Returns the place where the setting is given a value that is not empty.
    pub fn origin(&self) -> Option<Origin> {
        self.found.as_ref().filter(|(text, _)| !text.is_empty()).map(|(_, origin)| *origin)
    }

    pub fn flag(&self, default: bool) -> bool {
        is_true(&self.text(if default { "true" } else { "false" }))
    }

    pub fn list(&self, default: &str) -> Configured<Vec<String>> {
        let items = self.text_or(default).split(',').map(|item| unquote(item.trim()).to_owned());
        self.configured(items.filter(|item| !item.is_empty()).collect())
    }

    /// Returns the value of the choice that the setting names. The first choice is the default.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<Configured<T>> {
        let text = self.text(choices[0].0);
        if let Some((_, value)) = choices.iter().find(|(name, _)| *name == text) {
            return Ok(self.configured(*value));
        }
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        let message = format!("{} is one of {}, not {text}", self.key, names.join(", "));
        let origin = self.found.as_ref().map(|(_, origin)| *origin);
        Err(Diagnostic { origin, ..Diagnostic::new(message) }.suggesting(&text, names))
    }

    pub fn path(&self) -> Option<Configured<PathBuf>> {
        Some(self.text_or("")).filter(|text| !text.is_empty()).map(|text| self.resolve(text))
    }

    pub fn paths(&self, separator: char, default: &str) -> Vec<Configured<PathBuf>> {
        let items =
            self.text_or(default).split(separator).map(str::trim).filter(|item| !item.is_empty());
        items.map(|item| self.resolve(item)).collect()
    }

    /// Reads a list of directories. Its default is `below` in Ansible's home, followed by the
    /// `shared` directories.
    pub fn search_path(
        &self,
        home: &Configured<PathBuf>,
        below: &str,
        shared: &str,
    ) -> Vec<Configured<PathBuf>> {
        let own = self.found.is_none().then(|| home.clone().map(|home| home.join(below)));
        own.into_iter().chain(self.paths(':', shared)).collect()
    }

    pub fn path_or(&self, default: &str) -> Configured<PathBuf> {
        self.resolve(self.text_or(default))
    }

    fn resolve(&self, text: &str) -> Configured<PathBuf> {
        let SettingSources { files, options, .. } = self.sources;
        let text = text.replace("{{CWD}}", &files.root().to_string_lossy());
        self.configured(files.relative(self.base.join(options.expand_path(&text))))
    }

    fn text_or<'t>(&'t self, default: &'t str) -> &'t str {
        self.found.as_ref().map_or(default, |(text, _)| text)
    }

    fn configured<T>(&self, value: T) -> Configured<T> {
        Configured { value, at: self.found.as_ref().map(|(_, origin)| *origin) }
    }
}

/// Spells a TOML value as `ansible.cfg` would.
fn table_text(value: &Value, separator: &str) -> String {
    match &value.kind {
        Kind::List(items) => {
            items.iter().map(|item| table_text(item, separator)).collect::<Vec<_>>().join(separator)
        }
        Kind::Bool(flag) => flag.to_string(),
        _ => value.as_str().unwrap_or(value.type_name()).to_owned(),
    }
}
