//! Reading one source after another. Each goes to the first enabled parser that takes it and
//! succeeds. As in Ansible, what a parser added before it failed stays.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::smallvec;

use super::{Parser, SourceOutcome};
use crate::ansible::config::{PluginKind, short_name};
use crate::ansible::files::{WalkLimit, lenient_text};
use crate::ansible::inventory::tree::{self, Syntax};
use crate::ansible::inventory::{GroupId, InventoryBuilder, address, ini};
use crate::ansible::plugins::Plugins;
use crate::ansible::project::{AnsibleProject, InventorySource};
use crate::ansible::vars_dir::BaseDir;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::fleet::{Cx, SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::outside::Failure;
use crate::project::Kind;
use crate::value::{Source, Value};

pub struct InventoryReader<'a> {
    pub project: &'a AnsibleProject,
    pub plugins: Plugins,
    pub cx: &'a mut Cx,
    pub inventory: InventoryBuilder,
    pub statuses: Vec<SourceStatus>,
    pub outcomes: Vec<SourceOutcome>,
    pub source_dirs: Vec<Arc<BaseDir>>,
    pub has_plugins: bool,
    /// When the first program of the present source started, and how long it ran.
    pub timing: Option<(Instant, Duration)>,
    /// How many variables programs have printed so far.
    pub printed_values: u32,
}

/// Why a source was not read.
pub enum SourceFailure {
    Failed(Diagnostic),
    /// Reading it takes a program, and the user has not allowed that.
    NotAllowed(Failure),
}

pub type SourceResult<T> = std::result::Result<T, SourceFailure>;

impl From<Diagnostic> for SourceFailure {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(error)
    }
}

impl<'a> InventoryReader<'a> {
    pub fn new(project: &'a AnsibleProject, cx: &'a mut Cx) -> Self {
        Self {
            project,
            plugins: project.plugins(),
            cx,
            inventory: InventoryBuilder::new(project.config()),
            statuses: Vec::new(),
            outcomes: Vec::new(),
            source_dirs: Vec::new(),
            has_plugins: false,
            timing: None,
            printed_values: 0,
        }
    }

    /// Reads the project's sources, and returns whether any could be read.
    pub fn read_all(&mut self) -> Result<bool> {
        let project = self.project;
        let mut has_parsed = false;
        for source in project.inventory_sources() {
            has_parsed |= match source {
                InventorySource::Hosts(list) => {
                    let source = Source::named(&format!("-i {list}"));
                    let outcome = match self.read_host_list(list, source) {
                        Ok(()) => Ok(Parser::HostList),
                        Err(error) => Err(error.into()),
                    };
                    matches!(self.report(source, 0, outcome)?, SourceState::Read)
                }
                InventorySource::Path(path) => {
                    let is_dir = project.files().is_dir(path);
                    let directory = if is_dir { path } else { path.parent().unwrap_or(path) };
                    self.source_dirs.push(project.base_dir(directory));
                    self.read_path(path, 0, &mut WalkLimit::default())?
                }
            };
        }
        if !has_parsed
            && project.config().inventory.all_unparsed_is_failed
            && !self.awaits_consent()
        {
            let cause = self.cx.gaps.last().cloned();
            let cause = cause.unwrap_or_else(|| Diagnostic::new("there is no inventory"));
            return Err(
                cause.with_help("no source could be read, and unparsed_is_failed makes that fatal")
            );
        }
        Ok(has_parsed)
    }

    /// Reads a file, or all that is in a directory, and returns whether anything could be read.
    fn read_path(&mut self, path: &Path, depth: usize, limit: &mut WalkLimit) -> Result<bool> {
        let files = self.project.files();
        let config = &self.project.config().inventory;
        let source = files.source(path);
        let hosts_before = self.inventory.nodes().len();
        let absent =
            |cause: &str| Err(Diagnostic::at(source.whole(), cause).lacking(source).into());
        let kind = files.kind(path);
        let listing = if files.is_dir(path) { files.list(path) } else { None };
        let outcome = match (kind, listing) {
            (_, Some(listing)) => {
                limit.enter(source, depth)?;
                let mut has_parsed = false;
                let mut is_empty = true;
                for entry in listing.entries().iter().filter(|entry| !config.ignores(&entry.name)) {
                    has_parsed |=
                        self.read_path(&path.join(entry.name.as_str()), depth + 1, limit)?;
                    is_empty = false;
                }
                if !is_empty {
                    return Ok(has_parsed);
                }
                let cause = "this directory holds no inventory source";
                Err(Diagnostic::at(source.whole(), cause).into())
            }
            (Kind::Missing, _) => absent("there is no such inventory source"),
            (Kind::Dangling, _) => absent("this inventory source is a link that leads nowhere"),
            _ => self.read_file(path),
        };
        let parser = outcome.as_ref().ok().copied();
        let state = self.report(source, self.inventory.nodes().len() - hosts_before, outcome)?;
        self.outcomes.push(SourceOutcome { path: path.to_owned(), parser, state });
        Ok(parser.is_some())
    }

    /// Offers a file to each enabled plugin, and returns the parser that read it.
    fn read_file(&mut self, path: &Path) -> SourceResult<Parser> {
        let source = self.project.files().source(path);
        let mut failures = Vec::new();
        for name in &self.project.config().inventory.plugins {
            let Some(parser) = self.parser_for(name, path)? else { continue };
            self.inventory.start_source(source);
            match self.parse(parser, path) {
                Ok(()) => return Ok(parser),
                Err(SourceFailure::Failed(error))
                    if error.is_failure() && parser != Parser::Script =>
                {
                    failures.push((parser, self.inventory.secrecy().redact(error)));
                }
                Err(failure) => return Err(failure),
            }
        }
        if let Some(plugin) = self.plugin_of(path)
            && failures.iter().all(|(parser, _)| *parser != Parser::Plugin)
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

    fn parse(&mut self, parser: Parser, path: &Path) -> SourceResult<()> {
        let source = self.inventory.source();
        let (document, syntax) = match parser {
            Parser::HostList => {
                return Err(Diagnostic::at(source.whole(), "a file is no list of hosts").into());
            }
            Parser::Script => return self.read_script(path),
            Parser::Plugin => {
                self.has_plugins = true;
                let is_python = |name: &str| self.plugins.defines(PluginKind::Inventory, name);
                if self
                    .plugin_of(path)
                    .is_some_and(|name| short_name(&name) == "constructed" && !is_python(&name))
                {
                    let settings = self.load_document(path)?;
                    return Ok(self.read_constructed(&settings)?);
                }
                return self.read_with_ansible(path);
            }
            Parser::Ini => {
                return Ok(ini::read(
                    &self.load_bytes(path)?,
                    source,
                    &mut self.inventory,
                    self.cx,
                )?);
            }
            Parser::Toml => (self.load_toml(path)?, Syntax::Toml),
            Parser::Yaml => (self.load_document(path)?, Syntax::Yaml),
        };
        Ok(tree::read(&document, syntax, &mut self.inventory, self.cx)?)
    }

    fn load_toml(&mut self, path: &Path) -> Result<Value> {
        let bytes = self.load_bytes(path)?;
        let source = self.inventory.source();
        let text = lenient_text(&bytes, source, self.cx)?;
        if text.starts_with('\u{feff}') {
            let marked = Diagnostic::at(
                source.line(1),
                "this file starts with a byte-order mark, which Ansible refuses here",
            );
            return Err(marked.with_help("save it as UTF-8 without the mark"));
        }
        // The variables of a TOML source may be marked as unsafe when they are added.
        self.project.loader().expect_tags();
        Ok(Value::map(crate::format::toml::parse(&text, source)?, source.line(1)))
    }

    /// Reads the present source, and tells the inventory whether it was encrypted.
    pub fn load_bytes(&mut self, path: &Path) -> Result<Arc<[u8]>> {
        let loaded = self.project.loader().bytes(path)?;
        self.inventory.set_secrecy(loaded.secrecy);
        Ok(loaded.contents)
    }

    /// Like `load_bytes`, for YAML or JSON.
    fn load_document(&mut self, path: &Path) -> Result<Value> {
        let loaded = self.project.loader().document(path)?;
        self.inventory.set_secrecy(loaded.secrecy);
        Ok(loaded.contents)
    }

    /// Reads `web1,web2`. The plugin `host_list` takes each entry for one name, and
    /// `advanced_host_list` expands its ranges.
    fn read_host_list(&mut self, list: &str, source: Source) -> Result<()> {
        let at = source.whole();
        let mut plugins =
            self.project.config().inventory.plugins.iter().map(|name| short_name(name));
        let plugin = plugins.find(|name| matches!(*name, "host_list" | "advanced_host_list"));
        let plugin =
            plugin.ok_or_else(|| Diagnostic::at(at, "enable_plugins leaves out host_list"))?;
        self.inventory.start_source(source);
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

    /// Records how a source fared, and returns that. A failure is a gap, unless the configuration
    /// makes it fatal.
    fn report(
        &mut self,
        source: Source,
        new_hosts: usize,
        outcome: SourceResult<Parser>,
    ) -> Result<SourceState> {
        let (kind, state) = match outcome {
            Ok(parser) => (parser.describe(), SourceState::Read),
            Err(SourceFailure::NotAllowed(failure)) => {
                self.cx
                    .gap(failure.at(source.whole()).with_kind(DiagnosticKind::NotAllowed(source)));
                ("dynamic inventory", SourceState::of_failure(&failure, source.whole()))
            }
            Err(SourceFailure::Failed(error))
                if self.project.config().inventory.any_unparsed_is_failed
                    && !self.is_locked(&error) =>
            {
                return Err(error);
            }
            Err(SourceFailure::Failed(error)) => {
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

    /// Whether the error is that no vault password opens a file, which Ansible may well have.
    fn is_locked(&self, error: &Diagnostic) -> bool {
        error
            .unavailable()
            .is_some_and(|source| self.project.files().is_file(source.name().as_str()))
    }

    fn awaits_consent(&self) -> bool {
        self.statuses.iter().any(|status| matches!(status.state, SourceState::NotAllowed { .. }))
    }
}
