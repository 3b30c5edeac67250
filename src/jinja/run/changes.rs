//! The lists and dictionaries that code would have changed in place, had it not been left out. They
//! become unknown.

use std::sync::Arc;

use super::super::syntax::{Action, Argument, Expr, Macro, Node, Statement, Target};
use super::super::taint::Taint;
use super::super::{Error, Object, stdlib};
use super::{Callable, Run};
use crate::value::Text;

/// A walk through code that is not run.
pub(super) struct Changes<'run, 'host> {
    run: &'run mut Run<'host>,
    taint: &'run Taint,
    /// The names that the code sets, each with the collection that its value would be, or be a part of.
    aliases: Vec<(Text, Option<Object>)>,
    /// The macros whose bodies have been walked, each with whether that met a change.
    macros: Vec<(Arc<Macro>, bool)>,
    changes_met: usize,
}

impl<'run, 'host> Changes<'run, 'host> {
    pub fn new(run: &'run mut Run<'host>, taint: &'run Taint) -> Self {
        Self { run, taint, aliases: Vec::new(), macros: Vec::new(), changes_met: 0 }
    }

    pub fn of_statement(&mut self, statement: &Statement) {
        match &statement.action {
            Action::Print(expr) | Action::Do(expr) => self.of_expression(expr),
            Action::Set(target, expr) => self.set(target, expr),
            Action::If { branches, otherwise } => {
                for (_, body) in branches {
                    self.of_body(body);
                }
                self.of_body(otherwise);
            }
            Action::For(definition) => {
                self.set(&definition.target, &definition.over);
                self.of_body(&definition.body);
                self.of_body(&definition.otherwise);
            }
            Action::With(assignments, body) => {
                for (target, expr) in assignments {
                    self.set(target, expr);
                }
                self.of_body(body);
            }
            _ => {}
        }
    }

    fn of_body(&mut self, body: &[Statement]) {
        for statement in body {
            self.of_statement(statement);
        }
    }

    pub fn of_expression(&mut self, expr: &Expr) {
        match &*expr.node {
            Node::InlineIf { then, otherwise, .. } => {
                for branch in [then].into_iter().chain(otherwise) {
                    self.of_expression(branch);
                }
            }
            Node::And(_, right) | Node::Or(_, right) => self.of_expression(right),
            Node::Capture(body) => self.of_body(body),
            Node::Filter(subject, name, _) if self.run.host.changes_first_argument(name) => {
                self.change(subject)
            }
            Node::Filter(subject, ..) => self.of_expression(subject),
            Node::Call(callee, arguments) => self.of_call(callee, arguments),
            _ => {}
        }
    }

    fn of_call(&mut self, callee: &Expr, arguments: &[Argument]) {
        let called = if is_path(callee) { self.run.fetched(callee).ok() } else { None };
        let changed_arguments = match (&called, &*callee.node) {
            (Some(Object::Function(name)), _) if self.run.host.changes_first_argument(name) => 1,
            (Some(Object::Callable(callable)), _)
                if let Callable::Macro(definition, _) = &**callable
                    && self.macro_changes_something(definition) =>
            {
                arguments.len()
            }
            (_, Node::Attribute(subject, method)) if stdlib::changes_its_object(method) => {
                return self.change(subject);
            }
            _ => 0,
        };
        for argument in arguments.iter().take(changed_arguments) {
            if let Argument::Positional(expr) | Argument::Named(_, expr) = argument {
                self.change(expr);
            }
        }
    }

    /// Each body is walked once, so that neither recursion nor many calls make this slow.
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
        let outer = std::mem::replace(&mut self.aliases, parameters);
        self.of_body(&definition.body);
        self.aliases = outer;
        self.macros[index].1 = self.changes_met > met_before;
        self.macros[index].1
    }

    fn set(&mut self, target: &Target, expr: &Expr) {
        self.of_expression(expr);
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

    fn change(&mut self, changed: &Expr) {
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
        let root = std::iter::successors(Some(expr), |expr| outer(expr)).last()?;
        if let Node::Name(name) = &*root.node
            && let Some((_, holder)) = self.aliases.iter().rev().find(|(alias, _)| alias == name)
        {
            return holder.clone();
        }
        loop {
            let value = if is_path(expr) { self.run.fetched(expr).ok() } else { None };
            match value.as_ref().map(Object::peek) {
                Some(Ok((Object::List(_) | Object::Dict(_), _))) => return value,
                Some(Err(Error::Unknown(_))) => return None,
                _ => expr = outer(expr)?,
            }
        }
    }
}

/// What an attribute, an item or a call is taken of.
fn outer(expr: &Expr) -> Option<&Expr> {
    match &*expr.node {
        Node::Attribute(outer, _) | Node::Item(outer, _) | Node::Call(outer, _) => Some(outer),
        _ => None,
    }
}

/// Whether it only names something, so that evaluating it has no effects.
fn is_path(expr: &Expr) -> bool {
    let mut node = &*expr.node;
    loop {
        node = match node {
            Node::Attribute(outer, _) => &outer.node,
            Node::Item(outer, key) if matches!(*key.node, Node::Str(_) | Node::Int(_)) => {
                &outer.node
            }
            last => return matches!(last, Node::Name(_)),
        };
    }
}
