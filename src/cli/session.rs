//! What one command has to work with: its arguments, the project, the output, and what was missed.

use clap::ArgMatches;

use super::output::Output;
use super::{Command, Completeness, arguments, report};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId, Selection};
use crate::insight::leaves::KeyFilter;
use crate::open::{Opened, Project};

pub struct Session<'a> {
    pub matches: &'a ArgMatches,
    pub out: Output,
    pub cx: Cx,
    /// The last fleet that was opened, which knows the gaps that are expected.
    opened: Option<Opened>,
}

impl<'a> Session<'a> {
    pub(super) fn new(command: &Command, matches: &'a ArgMatches) -> Self {
        let typed = if matches.get_flag("json") {
            Some("json")
        } else {
            matches.get_one::<String>("format").map(String::as_str)
        };
        let format = command
            .formats
            .iter()
            .find(|format| Some(**format) == typed)
            .unwrap_or(&command.formats[0]);
        Self { matches, out: Output::new(format), cx: Cx::default(), opened: None }
    }

    pub fn flag(&self, name: &str) -> bool {
        self.matches.get_flag(name)
    }

    pub fn value(&self, name: &str) -> Option<&'a str> {
        self.matches.get_one::<String>(name).map(String::as_str)
    }

    /// An argument that the command's definition requires.
    pub fn required(&self, name: &str) -> &'a str {
        self.value(name).expect("the definition requires the argument")
    }

    pub fn values(&self, name: &str) -> Vec<&'a str> {
        self.matches.get_many::<String>(name).into_iter().flatten().map(String::as_str).collect()
    }

    pub fn key_filter(&self) -> KeyFilter {
        KeyFilter::new(&self.values("key"))
    }

    /// `named` are the nodes that the command asks about.
    pub fn project(&self, named: &[&str]) -> Result<Project> {
        let mut project = arguments::project(self.matches, None)?;
        if !named.is_empty() {
            let listed = project.options()?.all("node").to_vec();
            project.chosen.asked = named.iter().map(|name| (*name).to_owned()).collect();
            project.chosen.set("node", [listed, project.chosen.asked.clone()].concat());
        }
        Ok(project)
    }

    pub fn open(&mut self, named: &[&str]) -> Result<Opened> {
        self.open_project(&self.project(named)?)
    }

    pub fn open_project(&mut self, project: &Project) -> Result<Opened> {
        let opened = project.open(&mut self.cx)?;
        self.adopt(&opened);
        Ok(opened)
    }

    /// Takes from this opening whether secrets are shown, and which gaps are expected.
    pub fn adopt(&mut self, opened: &Opened) {
        self.out.secrets = opened.secrets();
        self.opened = Some(opened.clone());
    }

    /// The gaps so far that the project does not expect.
    pub fn gaps(&self) -> impl Iterator<Item = &Diagnostic> {
        self.cx.gaps.iter().filter(|gap| !self.expects(gap))
    }

    fn expects(&self, gap: &Diagnostic) -> bool {
        self.opened.as_ref().is_some_and(|opened| opened.expects(gap))
    }

    /// Opens the project for the command's `NODE`.
    pub fn open_node(&mut self) -> Result<(Opened, NodeId)> {
        let name = self.required("NODE");
        let opened = self.open(&[name])?;
        let node = opened.fleet.nodes().require(name)?;
        Ok((opened, node))
    }

    /// The nodes that the pattern targets and `--limit`, if the command has it, lets through.
    pub fn targets(&mut self, fleet: &dyn Fleet, pattern: Option<&str>) -> Result<Vec<NodeId>> {
        let selection = fleet
            .select(pattern, &mut self.cx)
            .map_err(|error| error.in_pattern(pattern.unwrap_or_default()))?;
        self.warn_of_empty_terms(fleet, pattern.unwrap_or_default(), &selection);
        let mut nodes = selection.nodes;
        if let Ok(Some(limit)) = self.matches.try_get_one::<String>("limit") {
            let selection =
                fleet.limit(limit, &mut self.cx).map_err(|error| error.in_pattern(limit))?;
            self.warn_of_empty_terms(fleet, limit, &selection);
            let mut is_let_through = vec![false; fleet.nodes().len()];
            selection.nodes.iter().for_each(|node| is_let_through[node.index()] = true);
            nodes.retain(|node| is_let_through[node.index()]);
        }
        Ok(nodes)
    }

    fn warn_of_empty_terms(&mut self, fleet: &dyn Fleet, pattern: &str, selection: &Selection) {
        for term in selection.terms.iter().filter(|term| term.matches_nothing) {
            let words = fleet.pattern_words();
            let names = words
                .iter()
                .chain(fleet.nodes().ids().map(|node| fleet.nodes().name(node)))
                .map(|name| name.as_str());
            let name = pattern
                .get(term.name.clone())
                .filter(|name| term.text.contains(name))
                .unwrap_or(&term.text);
            self.cx.warn(
                Diagnostic::new(format!("{} matches nothing", term.text)).suggesting(name, names),
            );
        }
    }

    /// The process is about to end, and freeing a large fleet first would only delay the prompt.
    pub(super) fn end(self) {
        std::mem::forget(self.opened);
    }

    /// Says on stderr what was missed.
    pub(super) fn report(&self) -> Completeness {
        if let Some(opened) = &self.opened {
            crate::open::log::assumptions(opened);
        }
        crate::log::diagnostics("warning", &self.cx.warnings);
        crate::log::diagnostics("gap", &self.cx.gaps);
        let (expected, gaps): (Vec<_>, Vec<_>) =
            self.cx.gaps.iter().partition(|gap| self.expects(gap));
        let detail =
            if self.flag("verbose") { report::Detail::Everything } else { report::Detail::Summary };
        report::missed(&self.cx.warnings.iter().collect::<Vec<_>>(), &gaps, &expected, detail);
        if gaps.is_empty() || self.flag("accept-incomplete") {
            Completeness::Whole
        } else {
            Completeness::Incomplete
        }
    }
}
