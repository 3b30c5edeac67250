//! Which nodes there are, and where each one's facts come from.

mod blocks;
mod facts;
mod node;
mod puppetdb;
mod read_back;
mod unsupplied;

use std::path::Path;
use std::sync::Arc;

use facts::{FactsDirectory, Sheet};
use node::GivenFact;
pub use node::{ENVIRONMENT, Node, Variable, names_a_node, needs, variable_name};
use puppetdb::PuppetDb;
use read_back::{Sighting, Sightings};

use super::Rules;
use super::hierarchy::Hierarchy;
use super::key::DottedKey;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Assumptions, Cx, NodeId, Nodes, Options, SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::outside::Outside;
use crate::value::{Source, Text, Value};

/// Where onceover keeps facts.
const FACTSETS: &str = "spec/factsets";

pub struct Roster {
    /// Sorted.
    pub nodes: Nodes,
    pub sources: Vec<SourceStatus>,
    /// The variable for whose values nodes were made up.
    pub made_up_for: Option<String>,
    /// The user named the source of all nodes, so no other file bears on them.
    pub is_closed: bool,
    given: Vec<Given>,
    directory: FactsDirectory,
    assumptions: Assumptions,
    facts: Vec<GivenFact>,
    environment: Option<Value>,
    /// That of `puppet.conf`.
    default_environment: Option<Value>,
    assumes_unset: bool,
}

/// What there is on one node.
pub enum Given {
    /// A file in the facts directory, which is read when the node is asked about.
    File {
        extension: &'static str,
        is_link: bool,
    },
    Sheet(Arc<Sheet>),
    Name(Box<Sighting>),
}

impl Roster {
    pub fn open(
        hierarchy: &Hierarchy,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let files = hierarchy.files.clone();
        let mut roster = Self {
            nodes: Nodes::default(),
            sources: Vec::new(),
            made_up_for: None,
            is_closed: options.has("facts-dir") || options.has("puppetdb"),
            given: Vec::new(),
            directory: FactsDirectory {
                path: files.relative(options.one("facts-dir").unwrap_or(FACTSETS)),
                files,
            },
            assumptions: Assumptions::read(options)?,
            facts: options
                .all("fact")
                .iter()
                .map(|pair| GivenFact::parse(pair))
                .collect::<Result<_>>()?,
            environment: options
                .one("env")
                .map(|name| Value::text(name, Source::named("--env").whole())),
            default_environment: hierarchy
                .server
                .of_server(ENVIRONMENT)
                .map(|it| Value::text(&it.value, it.origin)),
            assumes_unset: options.has("assume-unset"),
        };
        let mut found = Vec::new();
        if options.has("facts-dir") || (!roster.is_closed && hierarchy.files.is_dir(FACTSETS)) {
            found.extend(roster.read_directory(options)?);
        }
        if let Some(url) = options.one("puppetdb") {
            found.extend(roster.ask_puppetdb(url, options, outside)?);
        }
        let sightings = roster.discover(hierarchy, options, found.is_empty(), cx);
        found.extend(
            sightings.0.into_iter().map(|(name, sighting)| (name, Given::Name(sighting.into()))),
        );
        found.sort_by(|a, b| a.0.cmp(&b.0));
        found.dedup_by(|later, earlier| later.0 == earlier.0);
        (roster.nodes, roster.given) = {
            let (names, given): (Vec<Text>, _) = found.into_iter().unzip();
            (names.into_iter().collect(), given)
        };
        Ok(roster)
    }

    /// Strongest last: what file names suggest, `.whowins.toml`, real facts, options.
    pub fn node(&self, id: NodeId) -> Result<Node> {
        let name = self.nodes.name(id).clone();
        let (mut node, sighting) = match &self.given[id.index()] {
            Given::File { extension, .. } => {
                (Node::of_sheet(name.clone(), &*self.directory.sheet(&name, extension)?), None)
            }
            Given::Sheet(sheet) => (Node::of_sheet(name, sheet), None),
            Given::Name(sighting) => (Node::named(name, sighting.origin), Some(sighting)),
        };
        let read_back = sighting.iter().flat_map(|sighting| &sighting.variables);
        let read_back = read_back.filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let (environment, others): (Vec<_>, Vec<_>) =
            read_back.partition(|(name, _)| *name == ENVIRONMENT);
        others.into_iter().for_each(|(name, value)| node.assume(name, value));
        if !self.assumptions.is_empty() {
            self.assumptions
                .of(&node.name)
                .facts
                .iter()
                .for_each(|(name, value)| node.assume(&name.text(), value));
        }
        // An environment is assumed only once.
        environment.into_iter().for_each(|(name, value)| node.assume(name, value));
        if let Some(environment) = &self.default_environment {
            node.assume(ENVIRONMENT, environment);
        }
        node.has_all_facts |= self.assumes_unset;
        if let Some(environment) = &self.environment {
            node.environment = environment.clone();
        }
        self.facts.iter().try_for_each(|fact| fact.apply(&mut node))?;
        Ok(node)
    }

    /// Whether the node has a name and no facts of its own.
    pub fn is_only_named(&self, id: NodeId) -> bool {
        matches!(self.given[id.index()], Given::Name(_))
    }

    /// The node whose facts, and nothing else, are in this file.
    pub fn owner(&self, path: &Path) -> Option<NodeId> {
        let node = self.nodes.id(self.directory.owner(path)?)?;
        matches!(self.given[node.index()], Given::File { .. }).then_some(node)
    }

    /// Whether an edit to a file of another name may change the node's facts.
    pub fn has_linked_facts(&self, id: NodeId) -> bool {
        matches!(self.given[id.index()], Given::File { is_link: true, .. })
    }

    pub fn holds_facts(&self, path: &Path) -> bool {
        path.parent() == Some(&self.directory.path) || self.directory.path.starts_with(path)
    }

    fn read_directory(&mut self, options: &Options) -> Result<Vec<(Text, Given)>> {
        let asked =
            options.asked.iter().map(|name| Some((name.into(), self.directory.find(name)?)));
        let nodes = match asked.collect::<Option<Vec<_>>>() {
            Some(asked) if !asked.is_empty() => asked,
            _ => self.directory.nodes()?,
        };
        let source = self.directory.files.source(&self.directory.path);
        let status = SourceStatus::new(
            source.name().as_str(),
            format!("facts of {}", counted(nodes.len(), "node")),
            SourceState::Read,
        );
        self.sources.push(status);
        Ok(nodes)
    }

    fn ask_puppetdb(
        &mut self,
        url: &str,
        options: &Options,
        outside: &Outside,
    ) -> Result<Vec<(Text, Given)>> {
        let mut server = PuppetDb::new(url, &self.directory.files, options, outside)?;
        let mut nodes = server.nodes(&options.asked)?;
        // The whole list tells which name was meant.
        if options.asked.iter().any(|asked| nodes.iter().all(|(name, _)| name != asked)) {
            nodes = server.nodes(&[])?;
        }
        let detail = format!("facts of {}", counted(nodes.len(), "node"));
        let status = SourceStatus::new(server.source.name().as_str(), detail, SourceState::Read);
        self.sources.push(SourceStatus { timing: server.timing, ..status });
        Ok(nodes)
    }

    /// The nodes that have only a name.
    fn discover(
        &mut self,
        hierarchy: &Hierarchy,
        options: &Options,
        has_no_facts: bool,
        cx: &mut Cx,
    ) -> Sightings {
        let plain_facts = self.facts.iter().filter(|fact| fact.value.variables().next().is_none());
        let mut fixed: Vec<_> =
            plain_facts.map(|fact| (fact.name.as_str(), fact.value.written.as_str())).collect();
        fixed.retain(|(name, _)| *name != ENVIRONMENT);
        fixed.extend(options.one("env").map(|name| (ENVIRONMENT, name)));
        let mut sightings = Sightings::default();
        let mut say = |name: &str, detail: String| {
            self.sources.push(SourceStatus::new(
                name,
                detail,
                SourceState::Assumed { offer: None },
            ));
        };
        if !self.is_closed {
            sightings = Sightings::of_node_files(hierarchy, &fixed);
            for name in blocks::names(&hierarchy.files, &hierarchy.manifest) {
                sightings.add(name.as_str().unwrap_or_default(), Sighting::at(name.origin));
            }
            if !sightings.0.is_empty() {
                let rest = if self.assumes_unset { "count as unset" } else { "are not known" };
                say(
                    "nodes without facts",
                    format!("named by data files and node blocks; their other facts {rest}"),
                );
            }
        }
        let chosen = options.one("node-per").map(|name| {
            DottedKey::parse(name, Rules::Puppet)
                .map_or_else(|_| name.to_owned(), |key| variable_name(&key))
        });
        let is_empty = !self.is_closed
            && has_no_facts
            && sightings.0.is_empty()
            && options.made_up_nodes().is_empty();
        let made_up_for =
            chosen.clone().or_else(|| is_empty.then(|| read_back::role_variable(hierarchy))?);
        if let Some(variable) = &made_up_for {
            let made_up = Sightings::one_for_each(variable, hierarchy, &fixed);
            let detail = format!("one for each {variable} that has a data file");
            if made_up.0.is_empty() && chosen.is_some() {
                cx.warn(Diagnostic::new(format!(
                    "--node-per: no data file is named for a value of {variable}"
                )));
            } else if chosen.is_none() && options.asked.is_empty() && !made_up.0.is_empty() {
                let warning = Diagnostic::new(format!(
                    "nothing here names a node, so these are made up: {detail}"
                ));
                cx.warn(warning.with_help("--facts-dir or --puppetdb gives the real ones"));
            }
            say("made-up nodes", detail);
            made_up.0.into_iter().for_each(|(name, sighting)| sightings.add(&name, sighting));
        }
        let typed = if self.is_closed { options.made_up_nodes() } else { options.all("node") };
        for name in typed.iter().filter(|name| !name.is_empty()) {
            sightings
                .0
                .entry(name.into())
                .or_insert_with(|| Sighting::at(Source::named("the node's name").whole()));
        }
        sightings.fold_host_names(typed);
        self.made_up_for = made_up_for;
        sightings
    }
}
