//! The settings that bear on answers: those of `environment.conf`, and of a `puppet.conf` in the
//! project.

use std::path::{Path, PathBuf};

use super::path_pattern::{PathPattern, Syntax};
use super::version::Version;
use crate::diagnostic::Diagnostic;
use crate::project::Snapshot;
use crate::value::{Origin, Source, Text, Value};

pub const ENVIRONMENT_FILE: &str = "environment.conf";
const SERVER_FILE: &str = "puppet.conf";
/// Where projects keep the server's configuration.
const SERVER_DIRECTORIES: [&str; 6] = ["", "conf", "config", "etc", "puppet", "etc/puppet"];

/// Variables that a server sets for each node, and that neither facts nor `puppet lookup` give.
pub const SERVER_VARIABLES: [&str; 3] = ["servername", "serverip", "serverversion"];

#[derive(Default)]
pub struct ServerSettings {
    pub version: Version,
    /// The settings of `environment.conf`.
    of_environment: Vec<ServerSetting>,
    /// The settings of `puppet.conf`, with those of the server's own section first.
    of_server: Vec<ServerSetting>,
}

pub struct ServerSetting {
    name: String,
    pub value: String,
    pub origin: Origin,
}

impl ServerSettings {
    /// Reads the settings of the environment whose directory is `home`.
    pub fn read(files: &Snapshot, home: &Path, version: Version) -> Self {
        let mut places =
            SERVER_DIRECTORIES.iter().map(|directory| Path::new(directory).join(SERVER_FILE));
        let server_file = places.find(|path| {
            path.parent().is_some_and(|directory| files.is_dir(directory)) && files.is_file(path)
        });
        Self {
            version,
            of_environment: settings_in(files, &home.join(ENVIRONMENT_FILE), &["main"]),
            of_server: server_file.map_or_else(Vec::new, |path| {
                settings_in(files, &path, &["server", "master", "main"])
            }),
        }
    }

    /// A setting of `environment.conf`. Of two lines for one setting, Puppet takes the first.
    pub fn of_environment(&self, name: &str) -> Option<&ServerSetting> {
        self.of_environment.iter().find(|setting| setting.name == name)
    }

    /// A setting of `puppet.conf`.
    pub fn of_server(&self, name: &str) -> Option<&ServerSetting> {
        self.of_server.iter().find(|setting| setting.name == name)
    }

    /// A setting of `puppet.conf`, if its value is not the usual one.
    fn other_than(&self, name: &str, usual: &str) -> Option<&ServerSetting> {
        self.of_server(name).filter(|setting| !setting.value.eq_ignore_ascii_case(usual))
    }

    /// The main manifest, as it is written.
    pub fn manifest(&self) -> &str {
        let is_overruled = self.other_than("disable_per_environment_manifest", "false").is_some();
        let own = self.of_environment("manifest").filter(|_| !is_overruled);
        own.or(self.of_server("default_manifest")).map_or("manifests", |setting| &setting.value)
    }

    /// The directories of modules. An entry that starts with a variable names a place on the
    /// server, and is dropped.
    pub fn module_path(&self, files: &Snapshot, home: &Path) -> Vec<PathBuf> {
        let written = self
            .of_environment("modulepath")
            .map_or("modules:$basemodulepath", |setting| &setting.value);
        let base = self.of_server("basemodulepath").map_or("", |setting| &setting.value);
        let mut directories = Vec::new();
        for entry in written.replace("$basemodulepath", base).split(':').map(str::trim) {
            if entry.contains(['*', '?', '[', '{']) {
                let directory = home.to_string_lossy().into_owned();
                let glob = PathPattern { directory, path: entry.to_owned(), syntax: Syntax::Glob };
                let matches = glob.directories(files).unwrap_or_default();
                directories.extend(matches.into_iter().map(|found| found.path));
            } else if !entry.is_empty() && !entry.starts_with('$') {
                // A guess could take the server's own modules for the environment's.
                let located = files.locate(home.join(entry)).filter(|located| !located.is_guess);
                directories.extend(located.map(|located| located.path));
            }
        }
        directories
    }

    /// Where an external node classifier is set up. It may add classes and variables to any node.
    pub fn classifier(&self) -> Option<Origin> {
        self.other_than("node_terminus", "plain").map(|setting| setting.origin)
    }

    /// The setting `strict`.
    fn strictness(&self) -> &str {
        let usual = if self.version == Version::Eight { "error" } else { "warning" };
        self.of_server("strict").map_or(usual, |setting| &setting.value)
    }

    /// Whether Puppet 8 fails where Puppet 7 warns.
    pub fn is_strict(&self) -> bool {
        self.version == Version::Eight && self.strictness() == "error"
    }

    /// Whether Puppet 8 fails at a variable that a manifest reads and that is not set.
    pub fn has_strict_variables(&self) -> bool {
        self.is_strict()
            || (self.version == Version::Eight
                && self.other_than("strict_variables", "true").is_none())
    }

    /// Whether the agents leave their legacy facts out.
    pub fn drops_legacy_facts(&self) -> bool {
        self.version == Version::Eight && self.other_than("include_legacy_facts", "false").is_none()
    }

    /// The gap for a variable that is read and not set, if the server makes an error of that.
    pub fn unset_variable(&self, variable: &str) -> Option<Diagnostic> {
        if self.version == Version::Eight {
            return None;
        }
        let strict = self.of_server("strict").filter(|setting| setting.value == "error");
        let setting = self.other_than("strict_variables", "false").or(strict)?;
        let message = format!(
            "{variable} is not set and reads as empty, but under {} Puppet may fail",
            setting.name
        );
        Some(Diagnostic::at(setting.origin, message).cannot_know())
    }

    /// `$settings::NAME`, for the few settings that do not describe the server's machine.
    pub fn variable(&self, name: &str) -> Option<Value> {
        let written = self.of_server(name).map(|setting| setting.value.as_str());
        match name {
            "strict_variables" if written.is_none() => {
                Some((self.version == Version::Eight).into())
            }
            "storeconfigs" | "strict_variables" | "noop" => {
                Some(written.is_some_and(|value| value.eq_ignore_ascii_case("true")).into())
            }
            "strict" => Some(Text::from(self.strictness()).into()),
            _ => None,
        }
    }

    /// A gap for each setting that gives keys a source which whowins does not read. `configs` are
    /// the configurations that it does read.
    pub fn unread_sources(
        &self,
        files: &Snapshot,
        configs: &[Source],
        has_global: bool,
    ) -> Vec<Diagnostic> {
        let mut gaps = Vec::new();
        if let Some(setting) = self.of_server("hiera_config").filter(|_| !has_global) {
            // The path usually starts with `$confdir`, so only what follows can be looked for.
            let (_, below_variable) = setting.value.split_once('/').unwrap_or_default();
            let path =
                files.locate(Path::new("/").join(below_variable)).map(|located| located.path);
            if path.is_none_or(|path| !configs.contains(&files.source(path))) {
                let gap = Diagnostic::at(
                    setting.origin,
                    format!("the global layer {} is not read", setting.value),
                );
                gaps.push(
                    gap.with_help("--global-config names it")
                        .lacking(Source::named(&setting.value)),
                );
            }
        }
        let provider = self
            .of_environment("environment_data_provider")
            .or(self.of_server("environment_data_provider"));
        let in_ruby = [
            provider.filter(|setting| !matches!(setting.value.as_str(), "none" | "hiera")),
            self.other_than("data_binding_terminus", "hiera"),
            self.other_than("code", ""),
        ];
        for ServerSetting { name, origin, .. } in in_ruby.into_iter().flatten() {
            gaps.push(
                Diagnostic::at(*origin, format!("whowins does not follow the setting {name}"))
                    .cannot_know(),
            );
        }
        gaps
    }
}

/// The settings of these sections, in the order of the sections. What stands before the first is
/// `main`.
fn settings_in(files: &Snapshot, path: &Path, sections: &[&str]) -> Vec<ServerSetting> {
    if !files.is_file(path) {
        return Vec::new();
    }
    let Ok((bytes, source)) = files.bytes(path) else { return Vec::new() };
    let text = String::from_utf8_lossy(&bytes);
    let mut section = "main";
    let mut found = Vec::new();
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            section = name;
        } else if let Some((name, value)) = line.split_once('=')
            && let Some(rank) = sections.iter().position(|wanted| *wanted == section)
        {
            let value = value.trim().trim_matches(['"', '\'']).to_owned();
            let name = name.trim().to_owned();
            found.push((rank, ServerSetting { name, value, origin: source.line(number) }));
        }
    }
    found.sort_by_key(|(rank, _)| *rank);
    found.into_iter().map(|(_, setting)| setting).collect()
}
