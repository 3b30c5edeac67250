//! The lists and dictionaries that code would have changed in place, had it not been left out. They
//! become unknown.

use std::sync::Arc;

use super::{Callable, Interpreter};
use crate::jinja::syntax::{Action, Argument, Expr, Macro, Node, Statement, Target};
use crate::jinja::taint::Taint;
use crate::jinja::{Error, Object, stdlib};
use crate::value::Text;

/// A walk through code that is not run, which taints each collection that the code could change.
pub(super) struct ChangeFinder<'a, 'host> {
    interpreter: &'a mut Interpreter<'host>,
    taint: &'a Taint,
    /// The names that the code sets, each with the collection that its value would be, or be a part
    /// of.
    aliases: Vec<(Text, Option<Object>)>,
    /// The macros whose bodies have been walked, each with whether that met a change.
    macros: Vec<(Arc<Macro>, bool)>,
    changes_met: usize,
}

impl<'a, 'host> ChangeFinder<'a, 'host> {
    pub fn new(interpreter: &'a mut Interpreter<'host>, taint: &'a Taint) -> Self {
        Self { interpreter, taint, aliases: Vec::new(), macros: Vec::new(), changes_met: 0 }
    }

    pub fn statement(&mut self, statement: &Statement) {
        match &statement.action {
            Action::Print(expr) | Action::Do(expr) => self.expression(expr),
            Action::Set(target, expr) => self.set(target, expr),
            Action::If { branches, otherwise } => {
                for (_, body) in branches {
                    self.body(body);
                }
                self.body(otherwise);
            }
            Action::For(definition) => {
                self.set(&definition.target, &definition.over);
                self.body(&definition.body);
                self.body(&definition.otherwise);
            }
            Action::With(assignments, body) => {
                for (target, expr) in assignments {
                    self.set(target, expr);
                }
                self.body(body);
            }
            _ => {}
        }
    }

    fn body(&mut self, body: &[Statement]) {
        for statement in body {
            self.statement(statement);
        }
    }

    pub fn expression(&mut self, expr: &Expr) {
        match &*expr.node {
            Node::InlineIf { then, otherwise, .. } => {
                for branch in [then].into_iter().chain(otherwise) {
                    self.expression(branch);
                }
            }
            Node::And(_, right) | Node::Or(_, right) => self.expression(right),
            Node::Capture(body) => self.body(body),
            Node::Filter(subject, name, _)
                if self.interpreter.host.changes_first_argument(name) =>
            {
                self.taint_holder_of(subject);
            }
            Node::Filter(subject, ..) => self.expression(subject),
            Node::Call(callee, arguments) => self.call(callee, arguments),
            _ => {}
        }
    }

    fn call(&mut self, callee: &Expr, arguments: &[Argument]) {
        let called = if is_path(callee) { self.interpreter.fetched(callee).ok() } else { None };
        // This is how many arguments, from the first on, the call may change.
        let changed_arguments = match (&called, &*callee.node) {
            (Some(Object::Function(name)), _)
                if self.interpreter.host.changes_first_argument(name) =>
            {
                1
            }
            (Some(Object::Callable(callable)), _)
                if let Callable::Macro(definition, _) = &**callable
                    && self.macro_changes_something(definition) =>
            {
                arguments.len()
            }
            (_, Node::Attribute(subject, method)) if stdlib::changes_its_object(method) => {
                return self.taint_holder_of(subject);
            }
            _ => 0,
        };
        for argument in arguments.iter().take(changed_arguments) {
            if let Argument::Positional(expr) | Argument::Named(_, expr) = argument {
                self.taint_holder_of(expr);
            }
        }
    }

    /// Whether a macro's body changes any collection. Each body is walked once, so that neither
    /// recursion nor many calls make this slow.
    fn macro_changes_something(&mut self, definition: &Arc<Macro>) -> bool {
        if let Some((_, changes)) =
            self.macros.iter().find(|(known, _)| Arc::ptr_eq(known, definition))
        {
            return *changes;
        }
        let index = self.macros.len();
        self.macros.push((definition.clone(), false));
        let met_before = self.changes_met;
        let parameters =
            definition.parameters.iter().map(|parameter| (parameter.name.clone(), None)).collect();
        let outer_aliases = std::mem::replace(&mut self.aliases, parameters);
        self.body(&definition.body);
        self.aliases = outer_aliases;
        self.macros[index].1 = self.changes_met > met_before;
        self.macros[index].1
    }

    fn set(&mut self, target: &Target, expr: &Expr) {
        self.expression(expr);
        let holder = self.holder(expr);
        let mut waiting = vec![target];
        while let Some(target) = waiting.pop() {
            match target {
                Target::Name(name) => self.aliases.push((name.clone(), holder.clone())),
                Target::Tuple(targets) => waiting.extend(targets),
                Target::Attribute(..) | Target::Imports(_) => {}
            }
        }
    }

    fn taint_holder_of(&mut self, changed: &Expr) {
        self.changes_met += 1;
        match self.holder(changed).as_ref().map(Object::peek) {
            Some(Ok((Object::List(list), _))) => list.taint().raise_to(self.taint),
            Some(Ok((Object::Dict(dict), _))) => dict.taint().raise_to(self.taint),
            _ => {}
        }
    }

    /// The innermost collection that exists now and that holds what the expression names: for
    /// `a.b[key]`, that is `a.b`.
    fn holder(&mut self, mut expr: &Expr) -> Option<Object> {
        let root = std::iter::successors(Some(expr), |expr| subject_of(expr)).last()?;
        if let Node::Name(name) = &*root.node
            && let Some((_, holder)) = self.aliases.iter().rev().find(|(alias, _)| alias == name)
        {
            return holder.clone();
        }
        loop {
            let value = if is_path(expr) { self.interpreter.fetched(expr).ok() } else { None };
            match value.as_ref().map(Object::peek) {
                Some(Ok((Object::List(_) | Object::Dict(_), _))) => return value,
                Some(Err(Error::Unknown(_))) => return None,
                _ => expr = subject_of(expr)?,
            }
        }
    }
}

/// What an attribute, an item or a call is taken of.
fn subject_of(expr: &Expr) -> Option<&Expr> {
    match &*expr.node {
        Node::Attribute(subject, _) | Node::Item(subject, _) | Node::Call(subject, _) => {
            Some(subject)
        }
        _ => None,
    }
}

/// Whether the expression only names something, so that evaluating it has no effects.
fn is_path(expr: &Expr) -> bool {
    let mut node = &*expr.node;
    loop {
        node = match node {
            Node::Attribute(subject, _) => &subject.node,
            Node::Item(subject, key) if matches!(*key.node, Node::Str(_) | Node::Int(_)) => {
                &subject.node
            }
            last => return matches!(last, Node::Name(_)),
        };
    }
}
