//! What only compiling each node shows: errors, cycles, and edges that are declared twice.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::Manifests;
use super::parameters::UNDECLARED_CLASS;
use crate::fleet::catalog::{Catalog, CauseKind, Edge};
use crate::fleet::check::{
    Audit, Finding, LOAD_ERROR, Lack, Needs, Rule, Severity, UNDEFINED_VARIABLE, load_error,
};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::hiera::{PUPPET_8, difference};
use crate::parallel::{self, ParallelIterator};
use crate::value::Text;

pub static REDUNDANT_RELATIONSHIP: Rule = Rule {
    id: "redundant-relationship",
    severity: Severity::Note,
    needs: Needs::AnyNodes,
    text: "\
Two declarations give the same edge between two resources.

Whoever removes one of them expects the order to be free, and it is not.

    package { 'nginx': before  => Service['nginx'] }
    service { 'nginx': require => Package['nginx'] }

Keep one of the two. A refresh beside a plain ordering does not count, nor do edges that are transitive or automatic,
or that come from a collector or a resource default.",
};

/// The findings of this many nodes are held at a time.
const BATCH: usize = 256;

/// Each node's classes, where they are all known.
pub type Classes = HashMap<NodeId, Arc<[Text]>>;

/// What compiling one node shows.
#[derive(Default)]
struct Compilation {
    classes: Option<Arc<[Text]>>,
    findings: Vec<Finding>,
    lack: Option<Lack>,
}

impl Manifests<'_> {
    pub(super) fn compile_all(&self, audit: &mut Audit) -> Classes {
        let mut classes = Classes::new();
        if !self.exists
            || ![
                &LOAD_ERROR,
                &REDUNDANT_RELATIONSHIP,
                &UNDECLARED_CLASS,
                &PUPPET_8,
                &UNDEFINED_VARIABLE,
            ]
            .iter()
            .any(|rule| audit.wants(rule))
        {
            return classes;
        }
        let mut findings: IndexMap<_, Finding> = IndexMap::new();
        for batch in self.fleet.nodes().ids().collect::<Vec<_>>().chunks(BATCH) {
            let compiled: Vec<_> = parallel::over(batch).map(|node| self.compile(*node)).collect();
            for (node, compiled) in batch.iter().zip(compiled) {
                classes.extend(compiled.classes.map(|declared| (*node, declared)));
                if let Some(lack) = compiled.lack {
                    audit.add_lack(lack, *node);
                }
                for finding in compiled.findings {
                    let nodes =
                        &mut findings.entry((finding.rule.id, finding.at)).or_insert(finding).nodes;
                    nodes.extend((nodes.last() != Some(node)).then_some(*node));
                }
            }
        }
        audit.extend(findings.into_values());
        classes
    }

    fn compile(&self, node: NodeId) -> Compilation {
        let mut cx = Cx::default();
        match self.fleet.checked(node, &mut cx) {
            Ok((catalog, differences)) => {
                // Code that was not run could have added an edge that stands in place of an automatic one.
                let cycles = catalog.cycles.iter().filter(|_| !catalog.is_partial);
                let cycles = cycles.filter_map(|cycle| load_error(&catalog.fault(cycle)));
                let findings = cycles
                    .chain(catalog.edges.iter().flat_map(|edge| repetitions(edge, &catalog)))
                    .chain(differences.iter().filter_map(difference))
                    .collect();
                let classes = (!catalog.is_partial).then(|| catalog.classes.into());
                Compilation { classes, findings, lack: None }
            }
            // The server may have what is lacking here: a module, data, facts, or a classifier's answer.
            Err(error) if !error.is_failure() || !cx.gaps.is_empty() || self.has_classifier => {
                Compilation::default()
            }
            Err(_) if !self.fleet.hiera.node(node).is_ok_and(|node| node.has_all_facts) => {
                Compilation::default()
            }
            Err(error) => Compilation {
                classes: None,
                findings: load_error(&error).into_iter().collect(),
                lack: Lack::of(&error),
            },
        }
    }
}

fn repetitions(edge: &Edge, catalog: &Catalog) -> Vec<Finding> {
    let named = edge
        .causes
        .iter()
        .filter(|cause| edge.causes.len() > 1 && cause.cause_kind == CauseKind::Named);
    let mut named: Vec<_> = named.filter_map(|cause| Some((cause, cause.at?))).collect();
    named.sort_by_cached_key(|(cause, at)| (cause.refreshes, at.sort_key(), cause.how));
    named.dedup_by_key(|(cause, at)| (cause.how, *at));
    let mut findings = Vec::new();
    for same in named.chunk_by(|a, b| a.0.refreshes == b.0.refreshes) {
        let (first, first_at) = same[0];
        let arrow = if first.refreshes { "~>" } else { "->" };
        let spelled =
            format!("{} {arrow} {}", catalog.reference(edge.from), catalog.reference(edge.to));
        findings.extend(same[1..].iter().map(|(later, at)| {
            let problem =
                format!("{spelled} is declared by this {}, and already at {first}", later.how);
            REDUNDANT_RELATIONSHIP
                .finding(*at, &spelled, problem)
                .against(first_at)
                .with_fix("keep one of the two")
        }));
    }
    findings
}
