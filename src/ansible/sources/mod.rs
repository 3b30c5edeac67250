//! Filling the inventory: each source goes to the first enabled parser that takes it and succeeds.
//! As in Ansible, what a parser added before it failed stays.

mod constructed;
mod dynamic;
mod host_line;
pub mod ini;
pub mod literal;
mod plugin;
pub mod tree;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use dynamic::is_program;
use smallvec::smallvec;
pub use tree::expected;

use super::config::{Config, Version, built_in};
use super::facts::Facts;
use super::inventory::{GroupId, Inventory, address};
use super::loader::{Loader, Secrecy, VarsFile};
use super::plugins::{PluginKind, Plugins};
use super::vars_dir::WalkLimit;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::fleet::{Cx, Options, SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::outside::{Failure, Outside};
use crate::project::{Kind, utf8};
use crate::value::{Source, Value};
use tree::Syntax;

/// What is settled before the first source is read.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub config: &'a Config,
    pub loader: &'a Loader,
    pub facts: &'a Facts,
    pub extra_vars: &'a [VarsFile],
    pub plugins: &'a Plugins,
    pub playbook_dir: &'a Path,
    pub options: &'a Options,
    pub outside: &'a Outside,
}

pub struct Reader<'a> {
    setup: Setup<'a>,
    pub cx: &'a mut Cx,
    pub inventory: Inventory,
    pub statuses: Vec<SourceStatus>,
    /// How each source that is a path fared.
    pub outcomes: Vec<SourceOutcome>,
    /// The directories whose `group_vars` and `host_vars` count, one for each source so far.
    pub directories: Vec<PathBuf>,
    pub has_plugins: bool,
    /// Of the program that the present source ran.
    timing: Option<(Instant, Duration)>,
    printed_values: u32,
}

/// One source, as the options or the configuration name it.
#[derive(Clone, Debug)]
pub enum Given {
    Path(PathBuf),
    /// `web1,web2:2222`
    Hosts(String),
}

/// A file among the sources, or a path that should have been one.
pub struct SourceOutcome {
    pub path: PathBuf,
    /// The parser that read it to its end.
    pub parser: Option<Parser>,
    pub state: SourceState,
}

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

enum Refusal {
    /// The next parser may try.
    Failed(Diagnostic),
    NotAllowed(Failure),
}

impl From<Diagnostic> for Refusal {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(error)
    }
}

impl<'a> Reader<'a> {
    pub fn new(setup: Setup<'a>, cx: &'a mut Cx) -> Self {
        Self {
            setup,
            cx,
            inventory: Inventory::new(setup.config),
            statuses: Vec::new(),
            outcomes: Vec::new(),
            directories: Vec::new(),
            has_plugins: false,
            timing: None,
            printed_values: 0,
        }
    }

    /// Returns whether any source could be read.
    pub fn read_all(&mut self, sources: &[Given]) -> Result<bool> {
        let mut has_parsed = false;
        for source in sources {
            has_parsed |= match source {
                Given::Hosts(list) => {
                    let source = Source::named(&format!("-i {list}"));
                    let outcome = self
                        .host_list(list, source)
                        .map(|()| Parser::HostList)
                        .map_err(Refusal::from);
                    matches!(self.report(source, 0, outcome)?, SourceState::Read)
                }
                Given::Path(path) => {
                    let beside = if self.setup.loader.files.is_dir(path) {
                        path
                    } else {
                        path.parent().unwrap_or(path)
                    };
                    self.directories.push(beside.to_owned());
                    self.path(path, 0, &mut WalkLimit::default())?
                }
            };
        }
        if !has_parsed && self.setup.config.all_unparsed_is_failed && !self.awaits_consent() {
            let cause = self
                .cx
                .gaps
                .last()
                .cloned()
                .unwrap_or_else(|| Diagnostic::new("there is no inventory"));
            return Err(
                cause.with_help("no source could be read, and unparsed_is_failed makes that fatal")
            );
        }
        Ok(has_parsed)
    }

    fn path(&mut self, path: &Path, depth: usize, limit: &mut WalkLimit) -> Result<bool> {
        let files = &self.setup.loader.files;
        let (source, hosts_before) = (files.source(path), self.inventory.nodes.len());
        let unusable = |cause: &str| Err(Diagnostic::at(source.whole(), cause).into());
        let absent =
            |cause: &str| Err(Diagnostic::at(source.whole(), cause).lacking(source).into());
        let outcome =
            match (files.kind(path), files.is_dir(path).then(|| files.list(path)).flatten()) {
                (_, Some(listing)) => {
                    limit.enter(source, depth)?;
                    let (mut has_parsed, mut is_empty) = (false, true);
                    for entry in listing
                        .entries()
                        .iter()
                        .filter(|entry| !self.setup.config.ignores(&entry.name))
                    {
                        has_parsed |=
                            self.path(&path.join(entry.name.as_str()), depth + 1, limit)?;
                        is_empty = false;
                    }
                    if !is_empty {
                        return Ok(has_parsed);
                    }
                    unusable("this directory holds no inventory source")
                }
                (Kind::Missing, _) => absent("there is no such inventory source"),
                (Kind::Dangling, _) => absent("this inventory source is a link that leads nowhere"),
                _ => self.file(path),
            };
        let parser = outcome.as_ref().ok().copied();
        let state = self.report(source, self.inventory.nodes.len() - hosts_before, outcome)?;
        self.outcomes.push(SourceOutcome { path: path.to_owned(), parser, state });
        Ok(parser.is_some())
    }

    /// Returns what the file turned out to be.
    fn file(&mut self, path: &Path) -> std::result::Result<Parser, Refusal> {
        let source = self.setup.loader.files.source(path);
        let mut failures = Vec::new();
        for name in &self.setup.config.inventory_plugins {
            let Some(parser) = self.parser_for(name, path)? else { continue };
            self.inventory.reading = (source, Secrecy::Public);
            match self.parse(parser, path) {
                Ok(()) => return Ok(parser),
                Err(Refusal::Failed(error)) if error.is_failure() && parser != Parser::Script => {
                    failures.push((parser, self.inventory.reading.1.hush(error)));
                }
                Err(refusal) => return Err(refusal),
            }
        }
        if let Some(plugin) = self
            .plugin_of(path)
            .filter(|_| failures.iter().all(|(parser, _)| *parser != Parser::Plugin))
        {
            let untaken = Diagnostic::at(
                source.line(1),
                format!("Ansible does not hand this file to its plugin {plugin}"),
            );
            return Err(untaken
                .with_help(format!("name it *.yml, or list {plugin} in enable_plugins"))
                .into());
        }
        // The failure worth telling is that of the parser for which the file was written.
        if self.is_meant_as_ini(path) {
            failures.retain(|(parser, _)| *parser != Parser::Yaml);
        }
        let untaken =
            || Diagnostic::at(source.whole(), "no plugin in enable_plugins takes this source");
        Err(failures.into_iter().next().map_or_else(untaken, |(_, error)| error).into())
    }

    /// The parser behind the plugin `name`, if that wants the file.
    fn parser_for(&self, name: &str, path: &Path) -> Result<Option<Parser>> {
        let contents = self.setup.loader.files.read(path)?;
        let extension = super::vars_dir::extension(path);
        let is_among =
            |known: &[String]| extension.is_empty() || known.iter().any(|known| known == extension);
        let is_own = self.setup.plugins.defines(PluginKind::Inventory, name);
        let plugin = || self.plugin_of(path);
        let (parser, wants) = match built_in(name) {
            "host_list" | "advanced_host_list" => return Ok(None),
            "script" => (Parser::Script, contents.is_executable && is_program(&contents.bytes)),
            "auto" => (Parser::Plugin, matches!(extension, ".yml" | ".yaml") && plugin().is_some()),
            "yaml" => (
                Parser::Yaml,
                is_among(&self.setup.config.yaml_inventory_extensions)
                    && !self.can_only_be_ini(path),
            ),
            "ini" => (
                Parser::Ini,
                extension != ".toml" || self.setup.config.version < Version::DATA_TAGGING,
            ),
            "toml" => (Parser::Toml, extension == ".toml"),
            _ => {
                let short = |name: &str| name.rsplit('.').next().map(str::to_owned);
                let is_named = || plugin().is_some_and(|plugin| short(&plugin) == short(name));
                let is_yaml =
                    is_among(&self.setup.config.yaml_extensions) || extension == ".config";
                // A plugin of the project's own may be there to read a format of its own.
                let is_foreign =
                    !is_yaml && !matches!(extension, ".ini" | ".toml") && !contents.is_executable;
                (Parser::Plugin, (is_yaml && is_named()) || (is_own && is_foreign))
            }
        };
        Ok(wants.then_some(if is_own { Parser::Plugin } else { parser }))
    }

    fn plugin_of(&self, path: &Path) -> Option<String> {
        Some(self.setup.loader.document(path).ok()?.contents.get("plugin")?.as_str()?.to_owned())
    }

    fn parse(&mut self, parser: Parser, path: &Path) -> std::result::Result<(), Refusal> {
        let source = self.inventory.reading.0;
        let (document, syntax) = match parser {
            Parser::HostList => {
                return Err(Diagnostic::at(source.whole(), "a file is no list of hosts").into());
            }
            Parser::Script => return self.script(path),
            Parser::Plugin => {
                self.has_plugins = true;
                let is_own = |name: &str| self.setup.plugins.defines(PluginKind::Inventory, name);
                if self
                    .plugin_of(path)
                    .is_some_and(|name| built_in(&name) == "constructed" && !is_own(&name))
                {
                    let settings = self.document(path)?;
                    return Ok(self.constructed(&settings)?);
                }
                return self.plugin(path);
            }
            Parser::Ini => {
                return Ok(ini::read(&self.bytes(path)?, source, &mut self.inventory, self.cx)?);
            }
            Parser::Toml => (self.toml(path)?, Syntax::Toml),
            Parser::Yaml => (self.document(path)?, Syntax::Yaml),
        };
        Ok(tree::read(&document, syntax, &mut self.inventory, self.cx)?)
    }

    fn toml(&mut self, path: &Path) -> Result<Value> {
        let (bytes, source) = (self.bytes(path)?, self.inventory.reading.0);
        let text = lenient_text(&bytes, source, self.cx)?;
        if text.starts_with('\u{feff}') {
            let marked = Diagnostic::at(
                source.line(1),
                "this file starts with a byte-order mark, which Ansible refuses here",
            );
            return Err(marked.with_help("save it as UTF-8 without the mark"));
        }
        self.setup.loader.expect_marks();
        Ok(Value::map(crate::format::toml::parse(&text, source)?, source.line(1)))
    }

    fn bytes(&mut self, path: &Path) -> Result<std::sync::Arc<[u8]>> {
        let opened = self.setup.loader.bytes(path)?;
        self.inventory.reading.1 = opened.secrecy;
        Ok(opened.contents)
    }

    fn document(&mut self, path: &Path) -> Result<Value> {
        let opened = self.setup.loader.document(path)?;
        self.inventory.reading.1 = opened.secrecy;
        Ok(opened.contents)
    }

    /// `host_list` takes each entry for one name, and `advanced_host_list` expands its ranges.
    fn host_list(&mut self, list: &str, source: Source) -> Result<()> {
        let at = source.whole();
        let mut plugins = self.setup.config.inventory_plugins.iter().map(|name| built_in(name));
        let plugin = plugins.find(|name| matches!(*name, "host_list" | "advanced_host_list"));
        let plugin =
            plugin.ok_or_else(|| Diagnostic::at(at, "enable_plugins leaves out host_list"))?;
        self.inventory.reading = (source, Secrecy::Public);
        for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let (names, port) = if plugin == "advanced_host_list" {
                address::expand(entry).map_err(|error| error.or_at(at))?
            } else {
                let plain = address::parse(entry).filter(|(name, _)| !name.contains('['));
                let (name, port) = plain.unwrap_or((entry, None));
                (smallvec![name.into()], port)
            };
            for name in names {
                if self.inventory.listed_host(&name).is_none() {
                    let node = self.inventory.add_host(&name, port, at)?;
                    self.inventory.add_member(GroupId::UNGROUPED, node);
                }
            }
        }
        Ok(())
    }

    fn is_meant_as_ini(&self, path: &Path) -> bool {
        let Some(first) = self.first_line(path) else { return false };
        let is_yaml = first.starts_with(['-', '{'])
            || first.split(' ').next().is_some_and(|word| word.ends_with(':'));
        let has_ini =
            self.setup.config.inventory_plugins.iter().any(|name| built_in(name) == "ini");
        has_ini && !is_yaml && path.extension().is_none()
    }

    /// YAML would read the whole file as one text or list, only to find that it is no dictionary.
    fn can_only_be_ini(&self, path: &Path) -> bool {
        let starts_no_dictionary = |first: String| {
            first.starts_with('[')
                || first.starts_with(|it: char| it.is_ascii_alphanumeric()) && !first.contains(':')
        };
        self.is_meant_as_ini(path) && self.first_line(path).is_some_and(starts_no_dictionary)
    }

    /// The first that is neither empty nor a comment.
    fn first_line(&self, path: &Path) -> Option<String> {
        let bytes = self.setup.loader.bytes(path).ok()?.contents;
        let mut lines = bytes.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
        let first =
            lines.find(|line| !line.is_empty() && !line.starts_with(b"#")).unwrap_or_default();
        Some(String::from_utf8_lossy(first).into_owned())
    }

    /// Records how a source fared, and returns that.
    fn report(
        &mut self,
        source: Source,
        new_hosts: usize,
        outcome: std::result::Result<Parser, Refusal>,
    ) -> Result<SourceState> {
        let (kind, state) = match outcome {
            Ok(parser) => (parser.describe(), SourceState::Read),
            Err(Refusal::NotAllowed(failure)) => {
                self.cx
                    .gap(failure.at(source.whole()).with_kind(DiagnosticKind::NotAllowed(source)));
                ("dynamic inventory", SourceState::of_failure(&failure, source.whole()))
            }
            Err(Refusal::Failed(error))
                if self.setup.config.any_unparsed_is_failed && !self.is_locked(&error) =>
            {
                return Err(error);
            }
            Err(Refusal::Failed(error)) => {
                self.cx.gap(error.clone());
                ("inventory", SourceState::Failed(error))
            }
        };
        let detail = if new_hosts > 0 {
            format!("{kind}, {}", counted(new_hosts, "host"))
        } else {
            kind.to_owned()
        };
        let status = SourceStatus::new(source.to_string(), detail, state.clone());
        let origin = source.is_file().then(|| source.line(1));
        self.statuses.push(SourceStatus { origin, timing: self.timing.take(), ..status });
        Ok(state)
    }

    fn is_locked(&self, error: &Diagnostic) -> bool {
        error
            .unavailable()
            .is_some_and(|source| self.setup.loader.files.is_file(source.name().as_str()))
    }

    fn awaits_consent(&self) -> bool {
        self.statuses.iter().any(|status| matches!(status.state, SourceState::NotAllowed { .. }))
    }
}

/// INI and TOML inventories are read on past bytes that are no UTF-8.
fn lenient_text<'b>(bytes: &'b [u8], source: Source, cx: &mut Cx) -> Result<Cow<'b, str>> {
    match utf8(bytes, source) {
        Ok(text) => Ok(text.into()),
        Err(error) if bytes.contains(&0) => Err(error),
        Err(warning) => {
            cx.warn(warning);
            Ok(String::from_utf8_lossy(bytes))
        }
    }
}

impl Parser {
    fn describe(self) -> &'static str {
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
