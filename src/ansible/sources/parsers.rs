//! Which parser takes a source: the `verify_file` of each of Ansible's inventory plugins.

use std::path::Path;

use super::reader::InventoryReader;
use crate::ansible::config::{PluginKind, Version, short_name};
use crate::ansible::files::{extension, is_program};
use crate::diagnostic::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parser {
    HostList,
    Script,
    /// For a file with a `plugin` key.
    Plugin,
    Yaml,
    Ini,
    Toml,
}

impl Parser {
    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::HostList => "list of hosts",
            Self::Script => "inventory script",
            Self::Plugin => "inventory plugin",
            Self::Yaml => "YAML inventory",
            Self::Ini => "INI inventory",
            Self::Toml => "TOML inventory",
        }
    }
}

impl InventoryReader<'_> {
    /// Returns the parser behind the plugin `name`, if that plugin wants the file.
    pub(super) fn parser_for(&self, name: &str, path: &Path) -> Result<Option<Parser>> {
        let config = self.project.config();
        let contents = self.project.files().read(path)?;
        let extension = extension(path);
        let is_among =
            |known: &[String]| extension.is_empty() || known.iter().any(|known| known == extension);
        let is_python = self.plugins.defines(PluginKind::Inventory, name);
        let plugin = || self.plugin_of(path);
        let (parser, wants) = match short_name(name) {
            "host_list" | "advanced_host_list" => return Ok(None),
            "script" => (Parser::Script, contents.is_executable && is_program(&contents.bytes)),
            "auto" => (Parser::Plugin, matches!(extension, ".yml" | ".yaml") && plugin().is_some()),
            "yaml" => (
                Parser::Yaml,
                is_among(&config.inventory.yaml_extensions) && !self.can_only_be_ini(path),
            ),
            "ini" => (Parser::Ini, extension != ".toml" || config.version < Version::DATA_TAGGING),
            "toml" => (Parser::Toml, extension == ".toml"),
            _ => {
                let last_word = |name: &str| name.rsplit('.').next().map(str::to_owned);
                let is_named = || plugin().is_some_and(|it| last_word(&it) == last_word(name));
                let is_yaml = is_among(&config.yaml_extensions) || extension == ".config";
                // A plugin of the project's own may be there to read a format of its own.
                let is_foreign =
                    !is_yaml && !matches!(extension, ".ini" | ".toml") && !contents.is_executable;
                (Parser::Plugin, (is_yaml && is_named()) || (is_python && is_foreign))
            }
        };
        // A Python plugin hides the built-in one of its name.
        Ok(wants.then_some(if is_python { Parser::Plugin } else { parser }))
    }

    /// Returns the plugin that a YAML file names under its key `plugin`.
    pub(super) fn plugin_of(&self, path: &Path) -> Option<String> {
        Some(
            self.project.loader().document(path).ok()?.contents.get("plugin")?.as_str()?.to_owned(),
        )
    }

    /// Whether a file without an extension starts more like INI than like YAML.
    pub(super) fn is_meant_as_ini(&self, path: &Path) -> bool {
        let Some(first) = self.first_line(path) else { return false };
        let is_yaml = first.starts_with(['-', '{'])
            || first.split(' ').next().is_some_and(|word| word.ends_with(':'));
        let has_ini =
            self.project.config().inventory.plugins.iter().any(|name| short_name(name) == "ini");
        has_ini && !is_yaml && path.extension().is_none()
    }

    /// Whether the YAML parser can be spared the file. It would read all of it as one text or list,
    /// only to find that it is no dictionary.
    fn can_only_be_ini(&self, path: &Path) -> bool {
        let starts_no_dictionary = |first: String| {
            first.starts_with('[')
                || first.starts_with(|it: char| it.is_ascii_alphanumeric()) && !first.contains(':')
        };
        self.is_meant_as_ini(path) && self.first_line(path).is_some_and(starts_no_dictionary)
    }

    /// Returns the first line that is neither empty nor a comment.
    fn first_line(&self, path: &Path) -> Option<String> {
        let bytes = self.project.loader().bytes(path).ok()?.contents;
        let mut lines = bytes.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
        let first =
            lines.find(|line| !line.is_empty() && !line.starts_with(b"#")).unwrap_or_default();
        Some(String::from_utf8_lossy(first).into_owned())
    }
}
