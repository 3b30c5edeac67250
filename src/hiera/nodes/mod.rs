//! Which nodes there are, and where each one's facts come from.

mod blocks;
mod by_pattern;
mod facts;
mod inferred;
mod node;
mod puppetdb;
mod unsupplied;

use std::path::Path;
use std::sync::Arc;

use blocks::BlockHeads;
use facts::{FactsDirectory, NodeFacts};
use inferred::{InferredNode, InferredNodes, Naming};
use node::FactOption;
pub use node::{ENVIRONMENT, Node, Variable, names_a_node, needs, variable_name};
use puppetdb::PuppetDb;

use super::Engine;
use super::hierarchy::Hierarchy;
use super::key::DottedKey;
use super::options::{NodeOptions, PuppetDbOptions};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Assumptions, Cx, NodeId, Nodes, SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::outside::Outside;
use crate::value::trace::Note;
use crate::value::{Origin, Source, Text, Value};

/// Where onceover keeps facts.
const FACTSETS: &str = "spec/factsets";
/// The node that the explorer shows where there is no other.
const ANY_NODE: &str = "any-node";
const REAL_NODES: &str = "--facts-dir or --puppetdb gives the real ones";

/// The fleet's nodes, and the source of each one's facts.
pub struct KnownNodes {
    /// The names, sorted.
    pub nodes: Nodes,
    /// The rows that the Sources view shows for facts.
    pub sources: Vec<SourceStatus>,
    /// The rows for names that are made up or completed. They are shown before all others.
    pub made_up_sources: Vec<SourceStatus>,
    /// The variable for whose values nodes were made up.
    pub made_up_for: Option<String>,
    /// The user named the source of all nodes, so no other file bears on them.
    pub is_complete: bool,
    /// Indexed by node.
    facts_sources: Vec<FactsSource>,
    directory: FactsDirectory,
    assumptions: Assumptions,
    facts: Vec<FactOption>,
    /// `--env`
    environment: Option<Value>,
    /// The environment that `puppet.conf` sets.
    default_environment: Option<Value>,
    assumes_unset: bool,
    drops_legacy_facts: bool,
}

/// Where one node's facts come from.
pub enum FactsSource {
    /// A file in the facts directory, which is read when the node is asked about.
    File { extension: &'static str, is_link: bool },
    /// Facts that are already parsed, from PuppetDB or from a list of nodes.
    Parsed(Arc<NodeFacts>),
    /// The node has no facts, only a name and what file names suggest.
    Inferred(Box<InferredNode>),
}

impl KnownNodes {
    pub fn open(
        hierarchy: &Hierarchy,
        options: &NodeOptions,
        assumptions: Assumptions,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let files = hierarchy.files.clone();
        let path = files.relative(options.facts_directory.as_deref().unwrap_or(FACTSETS));
        let facts = options.facts.iter().map(|pair| FactOption::parse(pair));
        let of_option = |name: &String| Value::text(name, Source::named("--env").whole());
        let of_server = hierarchy.server.of_server(ENVIRONMENT);
        let mut known = Self {
            nodes: Nodes::default(),
            sources: Vec::new(),
            made_up_sources: Vec::new(),
            made_up_for: None,
            is_complete: options.facts_directory.is_some() || options.puppetdb.is_some(),
            facts_sources: Vec::new(),
            directory: FactsDirectory { files, path },
            assumptions,
            facts: facts.collect::<Result<_>>()?,
            environment: options.environment.as_ref().map(of_option),
            default_environment: of_server
                .map(|setting| Value::text(&setting.value, setting.origin)),
            assumes_unset: options.assumes_unset,
            drops_legacy_facts: hierarchy.server.drops_legacy_facts(),
        };

        let mut found = Vec::new();
        let has_factsets = || !known.is_complete && hierarchy.files.is_dir(FACTSETS);
        if options.facts_directory.is_some() || has_factsets() {
            found.extend(known.read_directory(&options.asked)?);
        }
        if let Some(puppetdb) = &options.puppetdb {
            found.extend(known.ask_puppetdb(puppetdb, &options.asked, outside)?);
        }
        let inferred = known.infer_nodes(hierarchy, options, &found, cx);
        for (name, node) in inferred.0 {
            found.push((name, FactsSource::Inferred(node.into())));
        }

        // The sort is stable, so the first source above that has a name keeps it.
        found.sort_by(|a, b| a.0.cmp(&b.0));
        found.dedup_by(|later, earlier| later.0 == earlier.0);
        let (names, sources): (Vec<Text>, _) = found.into_iter().unzip();
        known.nodes = names.into_iter().collect();
        known.facts_sources = sources;
        Ok(known)
    }

    /// The node's variables. From the weakest to the strongest, they come from what file names
    /// suggest, `.whowins.toml`, real facts, and options.
    pub fn node(&self, id: NodeId) -> Result<Node> {
        let name = self.nodes.name(id).clone();
        let mut inferred_environment = None;
        let mut node = match &self.facts_sources[id.index()] {
            FactsSource::File { extension, .. } => {
                let facts = self.directory.read_node(&name, extension)?;
                Node::with_facts(name, &facts)
            }
            FactsSource::Parsed(facts) => Node::with_facts(name, facts),
            FactsSource::Inferred(inferred) => {
                let mut node = Node::named(name, inferred.origin);
                for (variable, value) in &inferred.variables {
                    if variable == ENVIRONMENT {
                        inferred_environment = value.as_ref();
                    } else if let Some(value) = value {
                        node.assume(variable, value);
                    }
                }
                node
            }
        };
        if self.drops_legacy_facts {
            node.drop_legacy_facts();
        }
        if !self.assumptions.is_empty() {
            for (name, value) in self.assumptions.of(&node.name).facts.iter() {
                node.assume(&name.text(), value);
            }
        }
        // The first environment that is assumed stays, so the weaker ones come last.
        for environment in inferred_environment.into_iter().chain(&self.default_environment) {
            node.assume(ENVIRONMENT, environment);
        }
        node.has_all_facts |= self.assumes_unset;
        if let Some(environment) = &self.environment {
            node.environment = environment.clone();
        }
        for fact in &self.facts {
            fact.apply(&mut node)?;
        }
        Ok(node)
    }

    /// Whether the node has a name and no facts of its own.
    pub fn is_only_named(&self, id: NodeId) -> bool {
        matches!(self.facts_sources[id.index()], FactsSource::Inferred(_))
    }

    pub fn is_made_up(&self, id: NodeId) -> bool {
        matches!(&self.facts_sources[id.index()], FactsSource::Inferred(it) if it.naming == Naming::MadeUp)
    }

    /// The note for a node whose name is wholly or partly assumed.
    pub fn note_on_name(&self, id: NodeId) -> Option<Note> {
        let FactsSource::Inferred(node) = &self.facts_sources[id.index()] else { return None };
        let name = self.nodes.name(id);
        let text = match node.naming {
            Naming::Stated | Naming::HostOnly => return None,
            Naming::Completed => format!("the full name is {name}, to fit this node block"),
            Naming::MadeUp => format!("{name} is a made-up node"),
        };
        Some(Note::Assumed { text, at: node.origin.source.is_file().then_some(node.origin) })
    }

    /// The node whose facts, and nothing else, are in this file.
    pub fn owner(&self, path: &Path) -> Option<NodeId> {
        let node = self.nodes.id(self.directory.owner(path)?)?;
        matches!(self.facts_sources[node.index()], FactsSource::File { .. }).then_some(node)
    }

    /// Whether an edit to a file of another name may change the node's facts.
    pub fn has_linked_facts(&self, id: NodeId) -> bool {
        matches!(self.facts_sources[id.index()], FactsSource::File { is_link: true, .. })
    }

    /// Whether the path is a file in the facts directory, or a directory that contains it.
    pub fn holds_facts(&self, path: &Path) -> bool {
        path.parent() == Some(&self.directory.path) || self.directory.path.starts_with(path)
    }

    /// The nodes of the facts directory. It is not listed if each node in `asked` has a file there.
    fn read_directory(&mut self, asked: &[String]) -> Result<Vec<(Text, FactsSource)>> {
        let asked = asked.iter().map(|name| Some((name.into(), self.directory.find(name)?)));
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
        options: &PuppetDbOptions,
        asked: &[String],
        outside: &Outside,
    ) -> Result<Vec<(Text, FactsSource)>> {
        let mut server = PuppetDb::new(options, &self.directory.files, outside)?;
        let mut nodes = server.nodes(asked)?;
        // If a name is not found, the whole list is needed to suggest the one that was meant.
        if asked.iter().any(|asked| nodes.iter().all(|(name, _)| name != asked)) {
            nodes = server.nodes(&[])?;
        }
        let detail = format!("facts of {}", counted(nodes.len(), "node"));
        let status = SourceStatus::new(server.source.name().as_str(), detail, SourceState::Read);
        self.sources.push(SourceStatus { timing: server.timing, ..status });
        Ok(nodes)
    }

    /// The nodes that have only a name: those that files and node blocks name, those that are made
    /// up, and those that the user named. `found` are the nodes that have facts.
    fn infer_nodes(
        &mut self,
        hierarchy: &Hierarchy,
        options: &NodeOptions,
        found: &[(Text, FactsSource)],
        cx: &mut Cx,
    ) -> InferredNodes {
        let mut nodes = InferredNodes::default();
        let mut heads = BlockHeads::default();
        if !self.is_complete {
            nodes = InferredNodes::of_node_files(hierarchy, &fixed_variables(&self.facts, options));
            heads = blocks::heads(&hierarchy.files, &hierarchy.manifest);
            for name in &heads.names {
                nodes.add(name.as_str().unwrap_or_default(), InferredNode::at(name.origin));
            }
            if !nodes.0.is_empty() {
                let rest = if self.assumes_unset { "count as unset" } else { "are not known" };
                let detail =
                    format!("named by data files and node blocks; their other facts {rest}");
                self.sources.push(assumed_source("nodes without facts", detail));
            }
        }
        let has_no_nodes = !self.is_complete
            && found.is_empty()
            && nodes.0.is_empty()
            && options.made_up.is_empty();
        nodes.add_by_patterns(&heads, &Vec::from_iter(found.iter().map(|(name, _)| name)), options);
        self.report_names_from_patterns(&nodes, options, cx);

        self.made_up_for = match &options.node_per {
            Some(name) => Some(canonical_name(name)),
            None if has_no_nodes => inferred::role_variable(hierarchy),
            None => None,
        };
        for (name, node) in self.one_for_each_value(hierarchy, options, cx).0 {
            nodes.add(&name, node);
        }
        if has_no_nodes && nodes.0.is_empty() && options.is_explored {
            nodes.add(ANY_NODE, InferredNode::named(Naming::MadeUp, name_origin()));
            let detail = format!("nothing here names a node, so {ANY_NODE} shows what all get");
            self.made_up_sources.push(assumed_source("a made-up node", detail));
        }

        // Where all nodes are known, asking about another name is an error and adds no node.
        let named = if self.is_complete { &options.made_up } else { &options.named };
        for name in named.iter().filter(|name| !name.is_empty()) {
            nodes.0.entry(name.into()).or_insert_with(|| InferredNode::at(name_origin()));
        }
        nodes.fold_host_names(named);
        nodes
    }

    /// Tells the user of the names that come from the patterns of node blocks.
    fn report_names_from_patterns(
        &mut self,
        nodes: &InferredNodes,
        options: &NodeOptions,
        cx: &mut Cx,
    ) {
        for (naming, noun, how) in [
            (Naming::MadeUp, "made-up node", "named to fit the pattern of a node block"),
            (Naming::Completed, "host name", "with a domain that fits the pattern of a node block"),
        ] {
            // A question about some nodes hears only of those.
            let is_asked =
                |name: &Text| options.asked.is_empty() || options.asked.iter().any(|it| name == it);
            let of_kind =
                nodes.0.iter().filter(|(name, node)| node.naming == naming && is_asked(name));
            let count = of_kind.count();
            if count == 0 {
                continue;
            }
            let detail = format!("{}, {how}", counted(count, noun));
            cx.warn(Diagnostic::new(format!("this answer has {detail}")).with_help(REAL_NODES));
            self.made_up_sources.push(assumed_source("node blocks", detail));
        }
    }

    /// The nodes that are made up for the values of the variable `made_up_for`.
    fn one_for_each_value(
        &mut self,
        hierarchy: &Hierarchy,
        options: &NodeOptions,
        cx: &mut Cx,
    ) -> InferredNodes {
        let Some(variable) = &self.made_up_for else { return InferredNodes::default() };
        let fixed = fixed_variables(&self.facts, options);
        let made_up = InferredNodes::one_for_each(variable, hierarchy, &fixed);
        let detail = format!("one for each {variable} that has a data file");
        let is_chosen = options.node_per.is_some();
        if is_chosen && made_up.0.is_empty() {
            let message = format!("--node-per: no data file is named for a value of {variable}");
            cx.warn(Diagnostic::new(message));
        } else if !is_chosen && options.asked.is_empty() && !made_up.0.is_empty() {
            let message = format!("nothing here names a node, so these are made up: {detail}");
            cx.warn(Diagnostic::new(message).with_help(REAL_NODES));
        }
        self.sources.push(assumed_source("made-up nodes", detail));
        made_up
    }
}

/// The origin of a node that no file names.
fn name_origin() -> Origin {
    Source::named("the node's name").whole()
}

/// The variables to which `--fact` and `--env` give the same value on every node.
fn fixed_variables<'a>(
    facts: &'a [FactOption],
    options: &'a NodeOptions,
) -> Vec<(&'a str, &'a str)> {
    let plain = facts.iter().filter(|fact| !fact.value.has_variables() && fact.name != ENVIRONMENT);
    let plain = plain.map(|fact| (fact.name.as_str(), fact.value.written.as_str()));
    plain.chain(options.environment.as_deref().map(|name| (ENVIRONMENT, name))).collect()
}

/// A variable that the user typed, as `variable_name` spells it.
fn canonical_name(typed: &str) -> String {
    match DottedKey::parse(typed, Engine::Puppet) {
        Ok(key) => variable_name(&key),
        Err(_) => typed.to_owned(),
    }
}

fn assumed_source(name: &str, detail: String) -> SourceStatus {
    SourceStatus::new(name, detail, SourceState::Assumed { offer: None })
}
