//! What one command has to work with: its arguments, the project, the output, and its gaps.

use clap::ArgMatches;

use super::arguments::{self, Parsed};
use super::output::Output;
use super::{Command, Completeness, report};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId, Selection};
use crate::open::{Opened, Project};
use crate::value::Text;

pub struct Session<'a> {
    pub parsed: Parsed<'a>,
    pub out: Output,
    /// The gaps and warnings of all that the command asks.
    pub cx: Cx,
    /// The last fleet that was opened. It knows which gaps `[expected]` in `.whowins.toml` excuses.
    opened: Option<Opened>,
}

impl<'a> Session<'a> {
    pub(super) fn new(command: &Command, matches: &'a ArgMatches) -> Self {
        let parsed = Parsed(matches);
        let typed = if parsed.flag("json") { Some("json") } else { parsed.value("format") };
        // `--json` is taken by every command, and means nothing to one that lacks that format.
        let format = command.formats.iter().find(|format| Some(format.name()) == typed);
        let out = Output::new(*format.unwrap_or(&command.formats[0]));
        Self { parsed, out, cx: Cx::default(), opened: None }
    }

    /// The project that the options name. `named` are the nodes that the command asks about.
    pub fn project(&self, named: &[&str]) -> Result<Project> {
        let mut project = arguments::project(self.parsed.0, None)?;
        project.ask_about(named)?;
        Ok(project)
    }

    /// Opens the project that the options name. `named` are the nodes that the command asks about.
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

    /// Opens the project for a question about one node.
    pub fn open_node(&mut self, name: &str) -> Result<(Opened, NodeId)> {
        let opened = self.open(&[name])?;
        let node = opened.fleet.nodes().require(name)?;
        Ok((opened, node))
    }

    /// The nodes that the pattern targets, or else all nodes, as far as `limit` lets them through.
    pub fn targets(
        &mut self,
        fleet: &dyn Fleet,
        pattern: Option<&str>,
        limit: Option<&str>,
    ) -> Result<Vec<NodeId>> {
        let selection = fleet
            .select(pattern, &mut self.cx)
            .map_err(|error| error.in_pattern(pattern.unwrap_or_default()))?;
        self.warn_of_empty_terms(fleet, pattern.unwrap_or_default(), &selection);
        let mut nodes = selection.nodes;
        if let Some(limit) = limit {
            let selection =
                fleet.limit(limit, &mut self.cx).map_err(|error| error.in_pattern(limit))?;
            self.warn_of_empty_terms(fleet, limit, &selection);
            let mut is_let_through = vec![false; fleet.nodes().len()];
            for node in &selection.nodes {
                is_let_through[node.index()] = true;
            }
            nodes.retain(|node| is_let_through[node.index()]);
        }
        Ok(nodes)
    }

    fn warn_of_empty_terms(&mut self, fleet: &dyn Fleet, pattern: &str, selection: &Selection) {
        for term in selection.terms.iter().filter(|term| term.matches_nothing) {
            let words = fleet.pattern_words();
            let node_names = fleet.nodes().ids().map(|node| fleet.nodes().name(node));
            let known = words.iter().chain(node_names).map(Text::as_str);
            // A term that was not typed, such as one from a limit file, has no place in the pattern.
            let name = pattern
                .get(term.name.clone())
                .filter(|name| term.text.contains(name))
                .unwrap_or(&term.text);
            let warning = Diagnostic::new(format!("{} matches nothing", term.text));
            self.cx.warn(warning.suggesting(name, known));
        }
    }

    /// Ends the session without freeing the fleet, which would only delay the prompt.
    pub(super) fn end(self) {
        std::mem::forget(self.opened);
    }

    /// Prints the warnings and gaps on stderr, and says whether they leave the answer incomplete.
    pub(super) fn report(&self) -> Completeness {
        if let Some(opened) = &self.opened {
            crate::open::log::assumptions(opened);
        }
        crate::log::diagnostics("warning", &self.cx.warnings);
        crate::log::diagnostics("gap", &self.cx.gaps);
        let (expected, gaps): (Vec<_>, Vec<_>) =
            self.cx.gaps.iter().partition(|gap| self.expects(gap));
        let warnings: Vec<_> = self.cx.warnings.iter().collect();
        report::missed(&warnings, &gaps, &expected, self.parsed.verbosity());
        if gaps.is_empty() || self.parsed.flag("accept-incomplete") {
            Completeness::Whole
        } else {
            Completeness::Incomplete
        }
    }
}
