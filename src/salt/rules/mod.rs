//! Salt as `check` sees it, and the rules that only Salt has.

mod conflicts;
mod faults;
mod named_minions;
mod naming;
mod states;
mod strays;
mod targets;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;

use super::fleet::SaltFleet;
use super::merge::{self, Lists};
use super::references::OWN_KEYS;
use super::yaml::SaltYaml;
use super::{detect, master};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::check::text::{files_below, is_in_submodule};
use crate::fleet::check::{
    Audit, Checks, DataFile, Form, LayerRole, Merging, Rule, Stack, StackLayer, Taken,
};
use crate::fleet::{Cx, NodeId};
use crate::format::yaml::Dialect;
use crate::format::yaml::events::Scalar;
use crate::jinja::is_template;
use crate::project::{Memo, Snapshot};
use crate::value::trace::{Content, Layer};
use crate::value::{Origin, Source, Text, Value};

pub static RULES: &[&Rule] = &[
    &strays::SKIPPED_FILE,
    &strays::UNREACHABLE_FILE,
    &targets::EMPTY_TARGET,
    &faults::MISSING_SLS,
    &conflicts::EXT_PILLAR_CONFLICT,
];

/// The `StackLayer::mark` of an external pillar.
const EXTERNAL: u64 = 1;

pub struct SaltChecks<'a> {
    fleet: &'a SaltFleet,
    files: &'a Snapshot,
    seen: targets::TargetsSeen,
    /// A record of the files that some minion gets.
    applied: Memo<Source, ()>,
    /// All files in the pillar roots.
    in_roots: OnceLock<IndexSet<PathBuf>>,
    /// For each line of a file, its text if it has Jinja that prints or branches. Without it,
    /// `check` takes 14 times the work on a templated top file of 1,000 targets.
    template_lines: Memo<Source, Arc<[Option<Text>]>>,
}

impl<'a> SaltChecks<'a> {
    pub fn new(fleet: &'a SaltFleet) -> Self {
        Self {
            fleet,
            files: &fleet.master.files,
            seen: targets::TargetsSeen::default(),
            applied: Memo::default(),
            in_roots: OnceLock::new(),
            template_lines: Memo::default(),
        }
    }

    fn in_roots(&self) -> &IndexSet<PathBuf> {
        let roots = self.fleet.roots.iter();
        self.in_roots.get_or_init(|| {
            roots.flat_map(|root| files_below(self.files, &root.directory)).collect()
        })
    }

    fn lines_with_jinja(&self, file: Source) -> Arc<[Option<Text>]> {
        let text =
            file.is_file().then(|| self.files.read_text(file.name().as_str()).ok()).flatten();
        let lines = text.iter().filter(|text| is_template(text)).flat_map(|text| text.lines());
        let has_jinja = |line: &str| line.contains("{{") || line.contains("{%");
        lines.map(|line| has_jinja(line).then(|| line.trim().into())).collect()
    }

    /// Whether each of the master's `file_roots` that has a place here holds something.
    fn has_all_file_roots(&self) -> bool {
        let settings = &self.fleet.master.settings;
        let roots = settings.file_roots.iter().flat_map(Value::children).flat_map(Value::children);
        let mut roots = roots.filter_map(Value::as_str).filter_map(|root| self.files.locate(root));
        !settings.has_gitfs_remotes
            && roots.all(|root| {
                self.files.list(root.path).is_some_and(|listing| !listing.entries().is_empty())
            })
    }

    fn merging(&self) -> Merging {
        match self.fleet.master.merging {
            merge::Merging::Recurse(Lists::Replace) => Merging::Deep,
            merge::Merging::Recurse(Lists::Extend) => Merging::DeepWithLists,
            merge::Merging::Overwrite => Merging::Replace,
            merge::Merging::Aggregate => Merging::Joined,
        }
    }
}

impl Checks for SaltChecks<'_> {
    fn nodes(&self) -> Vec<NodeId> {
        self.fleet.minions.nodes.ids().collect()
    }

    fn data_files(&self) -> Vec<DataFile> {
        let file = |path: &PathBuf| {
            let text = self.files.read_text(path).ok()?;
            let renderers =
                text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
            // yamlex merges a repeated key, so it is as little a fault as one in another branch.
            let may_repeat = renderers.contains("yamlex") || self.merging() == Merging::Joined;
            let form = if may_repeat || is_template(&text) { Form::Template } else { Form::Yaml };
            (renderers.is_empty() || renderers.contains("yaml")).then(|| DataFile::new(path, form))
        };
        self.in_roots().iter().filter(|path| is_sls(path)).filter_map(file).collect()
    }

    /// Salt goes on past a broken file.
    fn faults(&self) -> Vec<Diagnostic> {
        Vec::new()
    }

    fn typed(&self, scalar: &Scalar) -> Option<Value> {
        SaltYaml.scalar(scalar, Origin::BUILT_IN).ok()
    }

    fn accepts_octal_modes(&self) -> bool {
        true
    }

    fn stacks(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Stack<'_>>> {
        let mut traced = Cx::tracing();
        let pillar = self.fleet.pillar(node, &mut traced)?;
        self.seen.add(pillar.view(&self.fleet.master), &pillar.top);
        let findings = self.findings_of(&pillar.top, &pillar.faults);
        // A fault is a finding, and a value that cannot be computed takes nothing from the rules.
        let is_in_root =
            |at: Origin| self.in_roots().contains(Path::new(at.source.name().as_str()));
        traced.gaps.retain(|gap| {
            (gap.unavailable().is_some_and(Source::is_file) || !gap.origin.is_some_and(is_in_root))
                && !findings.iter().any(|finding| Some(finding.at) == gap.origin)
        });
        cx.absorb(&traced);
        let layers: Vec<_> = traced.take_trace().layers().filter_map(stack_layer).collect();
        for layer in &layers {
            self.applied.get_or_make(&layer.source, || ());
        }
        Ok(vec![Stack { findings, ..Stack::new(layers, self.merging()) }])
    }

    fn template_at(&self, at: Origin) -> Option<Text> {
        let lines =
            self.template_lines.get_or_make(&at.source, || self.lines_with_jinja(at.source));
        lines.get(at.line.checked_sub(1)? as usize)?.clone()
    }

    fn doubt(&self) -> Option<String> {
        let minions = &self.fleet.minions;
        if minions.directory.is_none() || minions.nodes.is_empty() {
            return Some("no grains were given".to_owned());
        }
        self.minion_without_grains().or_else(|| self.sign_of_a_sample())
    }

    /// The states are here if a top file of states names nothing that the project lacks.
    fn has_all_code(&self) -> bool {
        let surveyed = &self.files.survey().files;
        let is_of_states = |top: &&PathBuf| {
            top.ends_with("top.sls")
                && !self.in_roots().contains(*top)
                && top.parent().is_some_and(|home| detect::holds_states(self.files, home))
        };
        let texts: Vec<_> = surveyed
            .iter()
            .filter(is_of_states)
            .filter_map(|top| self.files.read_text(top).ok())
            .collect();
        let states =
            surveyed.iter().filter(|path| is_sls(path) && !self.in_roots().contains(*path));
        let mut steps: IndexSet<_> = states
            .flat_map(|path| path.iter().filter_map(|step| step.to_str()?.split('.').next()))
            .collect();
        // A formula may lie outside the project.
        let roots = self.fleet.state_roots().roots.iter();
        let listings: Vec<_> = roots.filter_map(|root| self.files.list(&root.directory)).collect();
        let entries = listings.iter().flat_map(|listing| listing.entries());
        steps.extend(entries.filter_map(|entry| entry.name.split('.').next()));
        let is_here = |name: String| {
            name.contains('*') || name.split('.').next().is_some_and(|first| steps.contains(first))
        };
        !texts.is_empty()
            && self.has_all_file_roots()
            && texts
                .iter()
                .all(|text| naming::listed(text, naming::Lists::All).into_iter().all(is_here))
    }

    /// `config.get` falls back on the pillar for any option, such as `mysql.host`.
    fn takes(&self, key: &str) -> Taken {
        if key.contains('.') || OWN_KEYS.contains(&key) || master::has_default(key) {
            Taken::Perhaps
        } else {
            Taken::No
        }
    }

    fn is_installed(&self, path: &Path) -> bool {
        is_in_submodule(self.files, path)
    }

    fn run(&self, audit: &mut Audit) {
        self.faults_without_minions(audit);
        self.stray_files(audit);
        self.empty_targets(audit);
        self.refused_states(audit);
        conflicts::run(audit);
    }
}

/// A layer as the shared rules see it. One that is no SLS file counts as packaged, since it is not
/// the project's to tidy.
fn stack_layer(layer: &Layer) -> Option<StackLayer> {
    let is_external = layer.rank == 0 && layer.node_group.is_some();
    let role = match layer.rank {
        0 => LayerRole::Packaged,
        _ if layer.is_default => LayerRole::Default,
        _ => LayerRole::Override,
    };
    let stack_layer = StackLayer::new(layer.source, layer.data().cloned(), role);
    (!matches!(layer.content, Content::NoFile))
        .then_some(StackLayer { mark: if is_external { EXTERNAL } else { 0 }, ..stack_layer })
}

fn is_sls(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "sls")
}
