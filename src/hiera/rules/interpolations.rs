//! Interpolations that give nothing on any node.

use super::{HieraChecks, ReadFile};
use crate::fleet::check::{Audit, Finding, Merging, Needs, Rule, Severity, Taken};
use crate::fleet::{Fleet, NodeId};
use crate::hiera::Node;
use crate::hiera::config::Level;
use crate::hiera::key::DottedKey;
use crate::hiera::lookup::Resolver;
use crate::hiera::nodes::{Variable, variable_name};
use crate::hiera::template::{Expression, Template, split};
use crate::parallel::{self, ParallelIterator};
use crate::suggest;
use crate::value::{Key, Origin, Text, Value};

pub static EMPTY_INTERPOLATION: Rule = Rule {
    id: "empty-interpolation",
    severity: Severity::Warning,
    needs: Needs::WholeFleet,
    text: "\
A `%{...}` that names a variable or a key which no node has, so that it reads as empty text.

In a level's path, no file of that level is ever read. In a value, a piece is missing without a word.

    hiera.yaml          path: \"dc/%{facts.datacentre}.yaml\"     # the fact is datacenter
    data/common.yaml    url: \"https://%{lookup('app_hots')}/\"

Mend the name. Left alone are a fact that one of the nodes has, `trusted`, `server_facts`, `environment`, variables
that a manifest or an ENC may set, `%{}` and `literal`. Without manifests, a variable outside `facts` is reported only
if it is a slip away from a fact. Keys are not judged for a node that lacks a file named for secrets or credentials.",
};

/// The variables that Puppet sets itself.
const BUILT_IN: [&str; 17] = [
    "trusted",
    "server_facts",
    "environment",
    "settings",
    "clientcert",
    "clientversion",
    "clientnoop",
    "servername",
    "serverip",
    "serverversion",
    "module_name",
    "caller_module_name",
    "calling_module",
    "calling_class",
    "calling_class_path",
    "title",
    "name",
];

/// One `%{...}` that is suspected of giving nothing, until a node shows that it gives something.
struct Suspect<'a> {
    at: Origin,
    /// The text between the braces.
    written: &'a str,
    name: DottedKey,
    /// It looks up a key, and not a variable.
    is_key: bool,
    /// The top-level key in whose value it stands.
    within: Option<&'a Text>,
    /// The nodes for which it was evaluated.
    nodes: Vec<NodeId>,
}

impl HieraChecks<'_> {
    pub(super) fn empty_interpolations(&self, files: &[ReadFile], audit: &mut Audit) {
        if !audit.wants(&EMPTY_INTERPOLATION) {
            return;
        }
        let mut suspects = Vec::new();
        for level in self.fleet.hierarchy.levels() {
            for location in &level.locations {
                self.gather_from_path(&location.path, level, &mut suspects);
            }
            self.gather_from_path(&level.datadir, level, &mut suspects);
        }
        audit.extend(self.confirmed(suspects, None, self.fleet.nodes().ids()));
        // A key may well be set in a file that cannot be read.
        let may_lack_keys = audit.has_broken_files;
        let in_values = parallel::over(files).flat_map_iter(|file| {
            let mut suspects = Vec::new();
            for (key, value) in file.data.iter() {
                if let Key::Str(key) = key {
                    self.gather_from_value(value, key, &mut suspects);
                }
            }
            suspects.retain(|suspect| !(suspect.is_key && may_lack_keys));
            self.confirmed(suspects, Some(file), file.nodes.iter().copied())
        });
        audit.extend(in_values.collect::<Vec<_>>());
    }

    fn gather_from_path<'a>(
        &self,
        template: &'a Template,
        level: &Level,
        suspects: &mut Vec<Suspect<'a>>,
    ) {
        let found = self.suspects_in(&template.written, template.origin, None);
        suspects.extend(found.into_iter().filter(|suspect| !level.is_item(&suspect.name.root)));
    }

    fn gather_from_value<'a>(
        &self,
        value: &'a Value,
        key: &'a Text,
        suspects: &mut Vec<Suspect<'a>>,
    ) {
        if let Some(text) = value.as_str() {
            suspects.extend(self.suspects_in(text, value.origin, Some(key)));
        }
        for child in value.children() {
            self.gather_from_value(child, key, suspects);
        }
    }

    fn suspects_in<'a>(
        &self,
        mut text: &'a str,
        at: Origin,
        within: Option<&'a Text>,
    ) -> Vec<Suspect<'a>> {
        let engine = self.fleet.hierarchy.engine;
        let mut suspects = Vec::new();
        while let Some((_, written, after)) = split(text) {
            text = after;
            let (name, is_key) = match Expression::parse(written, engine) {
                Ok(Expression::Variable(name) | Expression::Scope(name)) => (name, false),
                Ok(Expression::Lookup(name) | Expression::Alias(name)) => (name, true),
                _ => continue,
            };
            let Ok(name) = DottedKey::parse(name, engine) else { continue };
            let root = name.root.trim_start_matches("::");
            let is_excused = if is_key {
                name.module().is_some_and(|module| self.is_absent(module))
            } else {
                BUILT_IN.contains(&root.split("::").next().unwrap_or(root))
                    || (root != "facts" && self.code.sets(root) == Taken::Yes)
            };
            if !is_excused {
                suspects.push(Suspect { at, written, name, is_key, within, nodes: Vec::new() });
            }
        }
        suspects
    }

    /// Whether the Puppetfile names a module that is not installed, whose data could supply a key.
    fn is_absent(&self, module: &str) -> bool {
        let hierarchy = &self.fleet.hierarchy;
        self.code.fetches(module)
            && !hierarchy.module_path.iter().any(|above| hierarchy.files.is_dir(above.join(module)))
    }

    /// The findings for the suspects that none of the nodes clears. `file` is the data file in
    /// which they stand, or `None` for a configuration.
    fn confirmed(
        &self,
        mut suspects: Vec<Suspect>,
        file: Option<&ReadFile>,
        nodes: impl Iterator<Item = NodeId>,
    ) -> Vec<Finding> {
        for id in nodes {
            if suspects.is_empty() {
                break;
            }
            self.on_node(id, |resolver, node| {
                self.try_on_node(&mut suspects, file, id, node, resolver);
            });
        }
        suspects.iter().filter_map(|suspect| self.finding(suspect)).collect()
    }

    /// Drops each suspect that gives something on this node, or that may.
    fn try_on_node(
        &self,
        suspects: &mut Vec<Suspect>,
        file: Option<&ReadFile>,
        id: NodeId,
        node: &Node,
        resolver: &mut Resolver,
    ) {
        let layers = resolver.written_layers().unwrap_or_default();
        let merges = resolver.merges();
        let stronger =
            layers.iter().take_while(|layer| Some(layer.source) != file.map(|file| file.source));
        // Hiera never evaluates a value that a stronger file replaces.
        let is_reached = |key: &Text| {
            let mut data = stronger.clone().filter_map(|layer| layer.data.as_ref());
            !data.any(|data| data.contains_key(key.as_str()))
                || self.merging(key, merges(key).as_ref()) != Merging::Replace
        };
        let may_lack_keys =
            resolver.lacks_secrets() || layers.iter().any(|layer| layer.data.is_none());
        suspects.retain_mut(|suspect| {
            if !suspect.within.is_none_or(is_reached) {
                return true;
            }
            suspect.nodes.push(id);
            !(suspect.is_key && may_lack_keys) && self.is_undefined(suspect, resolver, node)
        });
    }

    fn is_undefined(&self, suspect: &Suspect, resolver: &mut Resolver, node: &Node) -> bool {
        if suspect.is_key {
            return matches!(resolver.get(&suspect.name, None), Ok(None));
        }
        let variable = self.fleet.variable(node, &suspect.name, self.fleet.hierarchy.engine);
        matches!(variable, Ok(Variable::Unset))
    }

    fn finding(&self, suspect: &Suspect) -> Option<Finding> {
        let Suspect { at, written, name, is_key, .. } = suspect;
        let node = self.fleet.node(*suspect.nodes.first()?).ok()?;
        let root = name.root.trim_start_matches("::");
        let variable = variable_name(name);
        let mut facts = node.facts.keys().filter_map(Key::as_str).filter(|_| !is_key);
        let meant = facts.find(|fact| *fact != variable && suggest::is_slip(&variable, fact));
        let is_of_facts = root == "facts" || node.facts.contains_key(root);
        // Code that is not here may set the variable, so only a slip of a fact's name is reported.
        if !is_key && !is_of_facts && self.code.sets(root) == Taken::Perhaps && meant.is_none() {
            return None;
        }
        let lacking = if *is_key { format!("the key {name}") } else { variable };
        let problem = format!("%{{{written}}} reads as empty, since no node has {lacking}");
        let fix = meant.map_or_else(
            || "mend the name, or set it".to_owned(),
            |fact| format!("did you mean {fact}?"),
        );
        let finding = EMPTY_INTERPOLATION.finding(self.line_of(*at, written), written, problem);
        Some(finding.on(&suspect.nodes).with_fix(fix))
    }

    /// The line on which the interpolation is written, since a value may run over many lines from
    /// its key's. One that a YAML alias brings is not there at all, and gets the key's line.
    fn line_of(&self, key: Origin, written: &str) -> Origin {
        let text =
            self.fleet.hierarchy.files.read_text(key.source.name().as_str()).unwrap_or_default();
        let indent = |line: &str| line.len() - line.trim_start().len();
        let mut lines = text.lines().zip(1..).skip((key.line as usize).saturating_sub(1));
        let Some(first) = lines.next() else { return key };
        let inside =
            lines.take_while(|(line, _)| line.trim().is_empty() || indent(line) > indent(first.0));
        let braced = format!("%{{{written}}}");
        [first]
            .into_iter()
            .chain(inside)
            .find(|(line, _)| line.contains(&braced))
            .map_or(key, |(_, line)| key.source.line(line))
    }
}
