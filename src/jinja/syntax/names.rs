//! The variables that Jinja fetches before a template starts.

use indexmap::IndexSet;

use super::{Action, Argument, Expr, Node, Statement, Target};
use crate::value::Text;

/// The names that the outermost statements read and never set, also in branches that may not be
/// taken. The body of a loop, a macro or a block fetches its own when it is entered.
pub fn fetched_first(body: &[Statement]) -> Vec<Text> {
    let mut names = Names::default();
    names.statements(body);
    names.read.difference(&names.set).cloned().collect()
}

#[derive(Default)]
struct Names {
    read: IndexSet<Text>,
    set: IndexSet<Text>,
}

impl Names {
    fn statements(&mut self, body: &[Statement]) {
        for statement in body {
            match &statement.action {
                Action::Print(expr) | Action::Do(expr) => self.expression(expr),
                Action::Set(target, expr) => {
                    self.expression(expr);
                    self.target(target);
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

    fn target(&mut self, target: &Target) {
        match target {
            Target::Name(name) => {
                self.set.insert(name.clone());
            }
            Target::Attribute(..) => {}
            Target::Tuple(targets) => {
                for target in targets {
                    self.target(target);
                }
            }
            Target::Imports(names) => self.set.extend(names.iter().map(|(_, alias)| alias.clone())),
        }
    }

    /// A chain of operators is as deep as it is long, so this does not recurse.
    fn expression(&mut self, whole: &Expr) {
        let mut waiting = vec![whole];
        while let Some(expr) = waiting.pop() {
            if let Node::Name(name) = &*expr.node {
                self.read.insert(name.clone());
            }
            waiting.extend(operands(&expr.node));
        }
    }
}

fn operands(node: &Node) -> Vec<&Expr> {
    match node {
        Node::List(items) | Node::Tuple(items) => items.iter().collect(),
        Node::Dict(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
        Node::Attribute(only, _)
        | Node::Not(only)
        | Node::Negative(only)
        | Node::Positive(only) => vec![only],
        Node::Item(left, right)
        | Node::Binary(_, left, right)
        | Node::And(left, right)
        | Node::Or(left, right) => {
            vec![left, right]
        }
        Node::Slice(subject, bounds) => bounds.iter().flatten().chain([subject]).collect(),
        Node::Call(subject, arguments)
        | Node::Filter(subject, _, arguments)
        | Node::Test(subject, _, arguments) => {
            arguments.iter().map(value_of).chain([subject]).collect()
        }
        Node::Compare(first, rest) => {
            rest.iter().map(|(_, operand)| operand).chain([first]).collect()
        }
        Node::Choice { test, then, otherwise } => {
            [test, then].into_iter().chain(otherwise).collect()
        }
        _ => Vec::new(),
    }
}

fn value_of(argument: &Argument) -> &Expr {
    match argument {
        Argument::Positional(expr)
        | Argument::Named(_, expr)
        | Argument::Spread(expr)
        | Argument::SpreadNamed(expr) => expr,
    }
}
