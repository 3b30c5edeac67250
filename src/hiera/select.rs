//! Selecting the nodes that a pattern matches. `node_pattern` has the syntax.

use std::sync::Arc;

use super::key::DottedKey;
use super::node_pattern::{self, Pattern, Test, Verdict};
use super::nodes::{Variable, variable_name};
use super::{Engine, HieraFleet};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId, PatternError, Selection, Term};
use crate::parallel::{self, ParallelIterator};
use crate::project::Memo;

/// The variables that patterns have tested, so that the next key press in the explorer reads no
/// facts file. Without it, a pattern that tests one fact twice takes 1.7 times the instructions.
#[derive(Default)]
pub struct Columns(Memo<DottedKey, Arc<Column>>);

/// The value of one variable on every node.
struct Column {
    /// Indexed by node.
    values: Vec<Variable>,
    /// The errors of the nodes whose facts could not be read.
    faults: Vec<Diagnostic>,
}

impl HieraFleet {
    pub(super) fn select_by_pattern(
        &self,
        text: &str,
        cx: &mut Cx,
    ) -> std::result::Result<Selection, PatternError> {
        let pattern = Pattern::parse(text)?;
        let verdicts_by_test: Vec<Vec<Verdict>> =
            pattern.tests.iter().map(|(test, _)| self.verdicts(test)).collect();
        let mut selection = Selection::default();
        for id in self.nodes().ids() {
            match pattern.verdict(&|test| verdicts_by_test[test][id.index()]) {
                Verdict::Yes => selection.nodes.push(id),
                Verdict::NotKnown => selection.undecided.push(id),
                Verdict::No => {}
            }
        }
        for ((test, span), verdicts) in pattern.tests.iter().zip(&verdicts_by_test) {
            let text = &text[span.clone()];
            if selection.undecided.iter().any(|id| verdicts[id.index()] == Verdict::NotKnown) {
                self.report_undecided(test, text, cx);
            }
            selection.terms.push(Term {
                text: text.to_owned(),
                name: span.clone(),
                count: verdicts.iter().filter(|verdict| **verdict == Verdict::Yes).count(),
                matches_nothing: verdicts.iter().all(|verdict| *verdict == Verdict::No),
            });
        }
        Ok(selection)
    }

    /// The test's verdict on each node.
    fn verdicts(&self, test: &Test) -> Vec<Verdict> {
        let names = self.nodes().ids().map(|id| self.nodes().name(id));
        match test {
            Test::All => vec![Verdict::Yes; self.nodes().len()],
            Test::Glob(glob) => names.map(|name| glob.matches(name).into()).collect(),
            Test::Regex(regex) => names.map(|name| node_pattern::finds(regex, name)).collect(),
            Test::Fact(key, condition) => {
                self.column(key).values.iter().map(|value| condition.verdict(value)).collect()
            }
        }
    }

    /// Reports why the test, which is written as `text`, has no verdict on some nodes.
    fn report_undecided(&self, test: &Test, text: &str, cx: &mut Cx) {
        let Test::Fact(key, _) = test else {
            let message = format!("{text} backtracks beyond the limit on some names");
            cx.gap(Diagnostic::new(message).cannot_know());
            return;
        };
        let column = self.column(key);
        if column.faults.is_empty() {
            let name = variable_name(key);
            let message = format!("{text} cannot be told for nodes whose {name} nobody supplied");
            let help = "--facts-dir, --puppetdb or --fact supplies it";
            cx.gap(Diagnostic::new(message).with_help(help).cannot_know());
        } else {
            cx.gaps.extend(column.faults.iter().cloned());
        }
    }

    fn column(&self, key: &DottedKey) -> Arc<Column> {
        self.columns.0.get_or_make(key, || Arc::new(self.read_column(key)))
    }

    fn read_column(&self, key: &DottedKey) -> Column {
        let ids: Vec<NodeId> = self.nodes().ids().collect();
        // A step into something that has no such entry is a missing fact here.
        let read = |id: &NodeId| {
            Ok(self.variable(&self.node(*id)?, key, Engine::Puppet).unwrap_or(Variable::Unset))
        };
        let read: Vec<Result<Variable>> = parallel::over(&ids).map(read).collect();
        let faults = read.iter().filter_map(|variable| variable.as_ref().err().cloned()).collect();
        let values = read.into_iter().map(|variable| variable.unwrap_or(Variable::NotKnown));
        Column { values: values.collect(), faults }
    }
}
