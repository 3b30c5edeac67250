//! Finding a setting's text, and giving it Ansible's types.

use std::path::{Path, PathBuf};

use super::file::{self, ConfigFile};
use super::{is_true, unquote};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Options;
use crate::project::Snapshot;
use crate::value::{Kind, Origin, Source, Value};

/// Every place that can give a setting.
pub struct Raw<'a> {
    files: &'a Snapshot,
    options: &'a Options,
    file: ConfigFile,
    pub path: Option<PathBuf>,
    pub warning: Option<Diagnostic>,
}

/// A setting's value, and where it is set; `None` for Ansible's default.
#[derive(Clone, Debug)]
pub struct Stated<T> {
    pub value: T,
    pub at: Option<Origin>,
}

/// One setting before it has a type.
pub struct Untyped<'a> {
    raw: &'a Raw<'a>,
    pub key: &'static str,
    found: Option<(String, Origin)>,
    /// What a relative path in it starts from.
    base: &'a Path,
}

impl<'a> Raw<'a> {
    pub fn load(files: &'a Snapshot, options: &'a Options) -> Result<Self> {
        let (path, warning) = file::choose(files, options)?;
        let read = |path: &PathBuf| {
            // Nothing in the project can choose a file outside it, so such a file is the user's own.
            let files =
                if path.is_absolute() { files.working_tree() } else { files.for_settings(path) };
            ConfigFile::read(files, path)
        };
        let file = path.as_ref().map(read).transpose()?.unwrap_or_default();
        Ok(Self { files, options, warning: warning.or(file.warning.clone()), file, path })
    }

    /// A setting of `[defaults]`, or the variable of this name after `ANSIBLE_`.
    pub fn default(&self, key: &'static str, variable: &str) -> Untyped<'_> {
        self.get(&[("defaults", key)], &[variable])
    }

    /// One of `variables` after `ANSIBLE_` in the environment, else the `[ansible]` table, else one
    /// of `keys` (section and key) in the file. Of several spellings, the last one counts.
    pub fn get(&self, keys: &[(&str, &'static str)], variables: &[&str]) -> Untyped<'_> {
        let key = keys[0].1;
        let from_environment = variables.iter().rev().find_map(|variable| {
            let variable = format!("ANSIBLE_{variable}");
            Some((self.options.variable(&variable)?.to_owned(), Source::named(&variable).whole()))
        });
        if let Some(found) =
            from_environment.or_else(|| keys.iter().find_map(|(_, key)| self.in_table(key)))
        {
            return Untyped { raw: self, key, found: Some(found), base: Path::new("") };
        }
        let found = keys.iter().rev().find_map(|(section, key)| self.file.get(section, key));
        Untyped {
            raw: self,
            key,
            found,
            base: self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")),
        }
    }

    /// What the `[ansible]` table says, as `ansible.cfg` would spell it.
    pub fn in_table(&self, key: &str) -> Option<(String, Origin)> {
        let value = self.options.project_file.get("ansible")?.get(key)?;
        Some((table_text(value, if key.ends_with("_path") { ":" } else { "," }), value.origin))
    }
}

impl<T> Stated<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Stated<U> {
        Stated { value: change(self.value), at: self.at }
    }
}

impl Untyped<'_> {
    pub fn text(&self, default: &str) -> String {
        unquote(self.or(default)).to_owned()
    }

    /// Where it is set, unless it is not, or is empty.
    pub fn origin(&self) -> Option<Origin> {
        self.found.as_ref().filter(|(text, _)| !text.is_empty()).map(|(_, origin)| *origin)
    }

    pub fn flag(&self, default: bool) -> bool {
        is_true(&self.text(if default { "true" } else { "false" }))
    }

    pub fn list(&self, default: &str) -> Stated<Vec<String>> {
        let items = self.or(default).split(',').map(|item| unquote(item.trim()).to_owned());
        self.stated(items.filter(|item| !item.is_empty()).collect())
    }

    /// The first choice is the default.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<Stated<T>> {
        let text = self.text(choices[0].0);
        let chosen =
            choices.iter().find(|(name, _)| *name == text).map(|(_, value)| self.stated(*value));
        chosen.ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            let error =
                Diagnostic::new(format!("{} is one of {}, not {text}", self.key, names.join(", ")));
            Diagnostic { origin: self.stated(()).at, ..error }.suggesting(&text, names)
        })
    }

    pub fn path(&self) -> Option<Stated<PathBuf>> {
        Some(self.or("")).filter(|text| !text.is_empty()).map(|text| self.resolve(text))
    }

    pub fn paths(&self, separator: char, default: &str) -> Vec<Stated<PathBuf>> {
        let items =
            self.or(default).split(separator).map(str::trim).filter(|item| !item.is_empty());
        items.map(|item| self.resolve(item)).collect()
    }

    /// A search path. Unless it is set, it is `below` Ansible's home, and then the `shared` places.
    pub fn search_path(
        &self,
        home: &Stated<PathBuf>,
        below: &str,
        shared: &str,
    ) -> Vec<Stated<PathBuf>> {
        let own = self.found.is_none().then(|| home.clone().map(|home| home.join(below)));
        own.into_iter().chain(self.paths(':', shared)).collect()
    }

    pub fn path_or(&self, default: &str) -> Stated<PathBuf> {
        self.resolve(self.or(default))
    }

    fn resolve(&self, text: &str) -> Stated<PathBuf> {
        let Raw { files, options, .. } = self.raw;
        let text = text.replace("{{CWD}}", &files.root().to_string_lossy());
        self.stated(files.relative(self.base.join(expand_path(&text, options))))
    }

    fn or<'t>(&'t self, default: &'t str) -> &'t str {
        self.found.as_ref().map_or(default, |(text, _)| text)
    }

    fn stated<T>(&self, value: T) -> Stated<T> {
        Stated { value, at: self.found.as_ref().map(|(_, origin)| *origin) }
    }
}

/// Replaces `$NAME` and `${NAME}` where the environment has them, then a leading `~`.
pub fn expand_path(text: &str, options: &Options) -> PathBuf {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece
            .find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
            .unwrap_or(piece.len());
        let (name, rest) = piece
            .strip_prefix('{')
            .and_then(|braced| braced.split_once('}'))
            .unwrap_or(piece.split_at(end));
        let may_be_shown = |_: &&str| name == "HOME" || !options.withholds_variable(name);
        match options.variable(name).filter(may_be_shown) {
            Some(value) => expanded.extend([value, rest]),
            None => expanded.extend(["$", piece]),
        }
    }
    match (Path::new(&expanded).strip_prefix("~"), options.variable("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest),
        _ => expanded.into(),
    }
}

/// A TOML value as `ansible.cfg` would spell it.
fn table_text(value: &Value, separator: &str) -> String {
    match &value.kind {
        Kind::List(items) => {
            items.iter().map(|item| table_text(item, separator)).collect::<Vec<_>>().join(separator)
        }
        Kind::Bool(flag) => flag.to_string(),
        _ => value.as_str().unwrap_or(value.type_name()).to_owned(),
    }
}
