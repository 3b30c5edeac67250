//! What the regular expressions of node blocks say about nodes: the full name of a node that is
//! known only by its host name, and a made-up node for each block that no other node gets.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::ops::Bound;

use indexmap::IndexSet;

use super::blocks::BlockHeads;
use super::inferred::{InferredNode, InferredNodes, Naming};
use crate::format::regex::{self, Regex};
use crate::format::regex_examples::Examples;
use crate::hiera::options::NodeOptions;
use crate::value::{Origin, Text, Value};

/// A host name that only a pattern for a whole domain matches.
const UNLIKELY_HOST: &str = "zq-unlikely-zq";

struct BlockPattern<'a> {
    source: &'a str,
    origin: Origin,
    examples: Examples,
    compiled: OnceCell<Option<Regex>>,
}

impl InferredNodes {
    /// Completes host names, and then makes up a node for each pattern that is left without one.
    /// `with_facts` are the other nodes of the fleet.
    pub fn add_by_patterns(
        &mut self,
        heads: &BlockHeads,
        with_facts: &[&Text],
        options: &NodeOptions,
    ) {
        let patterns: Vec<_> = heads.patterns.iter().filter_map(BlockPattern::of).collect();
        if patterns.is_empty() {
            return;
        }
        // A block with a node's very name beats every pattern.
        let named: HashSet<&str> = heads.names.iter().filter_map(Value::as_str).collect();
        self.complete_host_names(&patterns, &named);
        // Where blocks name most nodes outright, a command's list of nodes has only real ones.
        if !options.is_explored && patterns.len() <= named.len() {
            return;
        }

        // Each name that no block has taken yet, and whether a node has it.
        let mut free: BTreeMap<Text, bool> = BTreeMap::new();
        let examples = patterns.iter().flat_map(|pattern| &pattern.examples.names);
        free.extend(examples.map(|name| (name.into(), false)));
        free.extend(
            self.0.keys().chain(with_facts.iter().copied()).map(|name| (name.clone(), true)),
        );
        free.retain(|name, _| !named.contains(name.as_str()));
        for pattern in &patterns {
            let mut taken = pattern.may_match_among(&free);
            taken.retain(|name| pattern.matches(name));
            let mut is_met = false;
            for name in &taken {
                is_met |= free.remove(name) == Some(true);
            }
            let mut examples = pattern.examples.names.iter();
            if !is_met && let Some(name) = examples.find(|name| taken.iter().any(|it| it == *name))
            {
                self.add(name, InferredNode::named(Naming::MadeUp, pattern.origin));
            }
        }
    }

    /// Gives each bare host name the domain with which the first pattern matches it.
    fn complete_host_names(&mut self, patterns: &[BlockPattern], named: &HashSet<&str>) {
        let with_domain = self.0.keys().filter_map(|name| Some(name.split_once('.')?.0));
        let settled: HashSet<&str> = with_domain.chain(named.iter().copied()).collect();
        let hosts = self.0.iter().filter(|(_, node)| node.naming == Naming::HostOnly);
        let hosts = hosts.filter(|(name, _)| !settled.contains(name.as_str()));
        let mut hosts: BTreeMap<Text, ()> = hosts.map(|(name, _)| (name.clone(), ())).collect();
        for pattern in patterns {
            let candidates = pattern.may_match_among(&hosts);
            if candidates.is_empty() {
                continue;
            }
            let domains = pattern.domains();
            for host in candidates {
                if pattern.matches(&host) {
                    hosts.remove(&host);
                    continue;
                }
                let mut names = domains.iter().map(|domain| format!("{host}.{domain}"));
                if let Some(name) = names.find(|name| pattern.matches(name)) {
                    self.add(&name, InferredNode::named(Naming::Completed, pattern.origin));
                    hosts.remove(&host);
                }
            }
        }
    }
}

impl<'a> BlockPattern<'a> {
    fn of(written: &'a Value) -> Option<Self> {
        let source = written.as_str()?;
        let examples = Examples::of(source);
        Some(Self { source, origin: written.origin, examples, compiled: OnceCell::new() })
    }

    fn matches(&self, name: &str) -> bool {
        let compiled = self.compiled.get_or_init(|| regex::ruby(self.source).ok());
        compiled.as_ref().is_some_and(|regex| regex.is_match(&name.to_lowercase()).unwrap_or(false))
    }

    /// The names whose first label starts as those of the pattern's matches do.
    fn may_match_among<T>(&self, names: &BTreeMap<Text, T>) -> Vec<Text> {
        let start = self.examples.start.split('.').next().unwrap_or_default();
        let from_start = names.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        from_start
            .map(|(name, _)| name)
            .take_while(|name| name.starts_with(start))
            .cloned()
            .collect()
    }

    /// The domains of the examples. One in which the pattern takes any host says nothing of a
    /// given host, and is left out.
    fn domains(&self) -> IndexSet<&str> {
        let names = self.examples.names.iter();
        let mut domains: IndexSet<_> =
            names.filter_map(|name| Some(name.split_once('.')?.1)).collect();
        domains.retain(|domain| !self.matches(&format!("{UNLIKELY_HOST}.{domain}")));
        domains
    }
}
