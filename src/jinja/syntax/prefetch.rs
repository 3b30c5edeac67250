//! The variables that Jinja fetches before a template starts.

use indexmap::IndexSet;

use super::{Action, Expr, Node, Statement};
use crate::value::Text;

/// The names that the outermost statements read and never set, also in branches that may not be
/// taken. The body of a loop, a macro or a block fetches its own when it is entered.
pub fn fetched_first(body: &[Statement]) -> Vec<Text> {
    let mut names = OutermostNames::default();
    names.statements(body);
    names.read.difference(&names.set).cloned().collect()
}

#[derive(Default)]
struct OutermostNames {
    read: IndexSet<Text>,
    set: IndexSet<Text>,
}

impl OutermostNames {
    fn statements(&mut self, body: &[Statement]) {
        for statement in body {
            match &statement.action {
                Action::Print(expr) | Action::Do(expr) => self.expression(expr),
                Action::Set(target, expr) => {
                    self.expression(expr);
                    self.set.extend(target.names().into_iter().cloned());
                }
                Action::If { branches, otherwise } => {
                    for (test, body) in branches {
                        self.expression(test);
                        self.statements(body);
                    }
                    self.statements(otherwise);
                }
                Action::For(for_loop) => self.expression(&for_loop.over),
                _ => {}
            }
        }
    }

    /// A chain of operators is as deep as it is long, so this does not recurse.
    fn expression(&mut self, whole: &Expr) {
        let mut waiting = vec![whole];
        while let Some(expr) = waiting.pop() {
            if let Node::Name(name) = &*expr.node {
                self.read.insert(name.clone());
            }
            waiting.extend(expr.node.operands());
        }
    }
}
