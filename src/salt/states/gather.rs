//! Renders the state files that one minion gets, and follows their includes
//! (`BaseHighState.render_highstate`).

use std::sync::Arc;

use foldhash::HashSet;

use super::sls::{Include, StateFile};
use super::top::Matches;
use super::tree::{StateEnvironment, StateTree};
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::salt::MinionView;
use crate::salt::render::Rendering;
use crate::salt::tree::{File, dangling_link};
use crate::value::{Origin, Source, Text};

/// How many includes may lie inside each other.
const MAX_DEPTH: usize = 200;
/// The number of the first state that has no `order`.
const FIRST_NUMBER: usize = 10_000;

/// The state files of one minion.
#[derive(Default)]
pub struct Gathered {
    /// An includer comes before what it includes.
    pub files: Vec<GatheredFile>,
    /// The files that are missing or cannot be rendered.
    pub faults: Vec<Diagnostic>,
}

#[derive(Clone)]
pub struct GatheredFile {
    pub sls: Text,
    pub environment: Text,
    pub source: Source,
    pub rendering: Arc<Rendering<StateFile>>,
    /// The index of the file that was the first to include this one.
    pub includer: Option<usize>,
    /// The number of its first state that has no `order`.
    pub first_number: usize,
}

struct Gatherer<'a> {
    tree: &'a StateTree,
    view: MinionView<'a>,
    gathered: Gathered,
    /// The environment and name of each SLS that was asked for.
    seen: HashSet<(Text, Text)>,
    next_number: usize,
    depth: usize,
}

impl GatheredFile {
    pub fn states(&self) -> Option<&StateFile> {
        self.rendering.data.as_ref().ok()
    }

    /// An address that two files have in common only if they declare the same, and leave the same
    /// gaps. It is good for as long as this file is held.
    pub fn identity(&self) -> usize {
        let is_plain = self.rendering.is_whole() && self.rendering.imports.is_empty();
        let document = self.states().and_then(|states| states.document.as_ref());
        match document.filter(|_| is_plain) {
            Some(document) => Arc::as_ptr(document).addr(),
            None => Arc::as_ptr(&self.rendering).addr(),
        }
    }

    /// Whether the file may declare more than is known of it.
    pub fn is_partial(&self) -> bool {
        self.rendering.has_omissions || self.states().is_none_or(|states| states.has_holes)
    }
}

impl StateTree {
    pub(super) fn gather(&self, view: MinionView, matches: &Matches) -> Gathered {
        let mut gatherer = Gatherer {
            tree: self,
            view,
            gathered: Gathered::default(),
            seen: HashSet::default(),
            next_number: FIRST_NUMBER,
            depth: 0,
        };
        for (environment, names) in matches {
            for listed in names {
                gatherer.add_matching(environment, &listed.name, listed.at, None);
            }
        }
        gatherer.gathered
    }
}

impl Gatherer<'_> {
    /// Adds the files that a name or glob stands for.
    fn add_matching(&mut self, home: &Text, name: &Text, at: Origin, includer: Option<usize>) {
        let Some(environment) = self.tree.environment(home) else {
            let message = format!("the environment {home} has no root for states");
            let fault = Diagnostic::at(at, message)
                .with_help(format!("name its directory with --state-root {home}=DIR"));
            return self.gathered.faults.push(fault.lacking(Source::named(home)));
        };
        match environment.files.globbed(name) {
            Some(names) => {
                for name in names.iter() {
                    self.add(environment, name, at, includer);
                }
            }
            None => self.add(environment, name, at, includer),
        }
        self.gathered.faults.extend(environment.files.glob_cut_short.get().cloned());
    }

    fn add(&mut self, home: &StateEnvironment, sls: &Text, at: Origin, includer: Option<usize>) {
        let environment = &home.files;
        if !self.seen.insert((environment.name.clone(), sls.clone())) {
            return;
        }
        let template = match home.sls(sls) {
            Ok(template) => template,
            Err(absent) => {
                let fault = Diagnostic::at(at, format!("there is no state file for {sls}"));
                let fault = self.tree.absent(&environment.name, &sls.replace('.', "/"), fault);
                let fault = absent.dangling_link.map_or(fault, dangling_link);
                return self.gathered.faults.push(environment.with_near_miss(fault, sls));
            }
        };
        let rendering = template.render(self.view, environment, None, |it| StateFile::read(&it));
        let index = self.gathered.files.len();
        self.gathered.faults.extend(template.file.doubt.clone());
        self.gathered.files.push(GatheredFile {
            sls: sls.clone(),
            environment: environment.name.clone(),
            source: template.file.source,
            rendering: rendering.clone(),
            includer,
            first_number: 0,
        });
        let states = match &rendering.data {
            Ok(states) => states,
            Err(cause) => {
                let cause = self.tree.failure_of(&rendering, cause, &environment.name);
                return self.gathered.faults.push(cause);
            }
        };
        self.gathered.faults.extend(states.faults.iter().cloned());
        for include in &states.includes {
            self.add_included(include, &template.file, index);
        }
        // A file's states are numbered once all that it includes has been read.
        self.gathered.files[index].first_number = self.next_number;
        self.next_number += states.unordered_count;
    }

    fn add_included(&mut self, include: &Include, file: &File, includer: usize) {
        let GatheredFile { sls, environment, .. } = &self.gathered.files[includer];
        let environment = include.environment.as_ref().unwrap_or(environment).clone();
        let Some(name) = absolute_name(&include.name, sls, file) else {
            let message = format!("the include {} leads out of the state tree", include.name);
            return self.gathered.faults.push(Diagnostic::at(include.at, message));
        };
        if self.depth == MAX_DEPTH {
            let message = format!("includes nest deeper than the limit of {MAX_DEPTH}");
            return self.gathered.faults.push(Diagnostic::at(include.at, message).cannot_know());
        }
        self.depth += 1;
        self.add_matching(&environment, &name, include.at, Some(includer));
        self.depth -= 1;
    }
}

impl StateTree {
    /// Why a rendering gave nothing. An import that is missing may be a fault or a gap.
    pub(super) fn failure_of<T>(
        &self,
        rendering: &Rendering<T>,
        cause: &Diagnostic,
        environment: &str,
    ) -> Diagnostic {
        let path = rendering.missing_import.and_then(|place| {
            let files = &self.environment(environment)?.files;
            files.name_of(std::path::Path::new(place.name().as_str()))
        });
        let Some(path) = path else { return cause.clone() };
        self.absent(environment, &path, cause.clone().with_kind(DiagnosticKind::MissingTemplate))
    }
}

/// The name that an include in the SLS `includer` means. Each leading dot goes one level up.
fn absolute_name(written: &Text, includer: &str, file: &File) -> Option<Text> {
    let rest = written.trim_start_matches('.');
    let levels = written.len() - rest.len();
    if levels == 0 {
        return Some(written.clone());
    }
    let mut steps: Vec<&str> = includer.split('.').collect();
    if file.name.ends_with("/init.sls") {
        steps.push("init");
    }
    steps.truncate(steps.len().checked_sub(levels)?);
    steps.push(rest);
    Some(steps.join(".").into())
}
