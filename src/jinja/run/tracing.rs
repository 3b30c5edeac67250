//! Hands the keys of an expression's operands on to its value. See `provenance`.

use super::Interpreter;
use crate::jinja::syntax::{Expr, Node, Target};
use crate::jinja::{Dict, Object, Result};
use crate::value::Origin;

impl Interpreter<'_> {
    /// Evaluates an expression while keys are traced.
    pub(super) fn eval_tracing(&mut self, expr: &Expr) -> Result<Object> {
        let outer = self.operands.replace(Vec::new());
        let value = self.eval_plainly(expr);
        let operands = std::mem::replace(&mut self.operands, outer).unwrap_or_default();
        let value = match (&*expr.node, value?) {
            // These keep their members, which have the keys, or else choose one operand whole.
            (
                Node::List(_) | Node::Tuple(_) | Node::Dict(_) | Node::And(..) | Node::Or(..),
                value,
            ) => value,
            (Node::Attribute(..) | Node::Item(..), value) if self.host.names_template_data() => {
                value.named(|| dotted_path(expr)).made_from(&operands)
            }
            (_, value) => value.made_from(&operands),
        };
        if let Some(operands) = &mut self.operands {
            operands.push(value.clone());
        }
        Ok(value)
    }

    /// Tells the host of what the assignment at `at` has taken from another template, if anything.
    pub(super) fn report_imports(&mut self, at: Origin, target: &Target, expr: &Expr) {
        let mut report = |name: &str, alias: &str, value: Option<&Object>| {
            if let Some(value) = value {
                self.host.imported(at, self.last_import, [name, alias], value);
            }
        };
        match (target, &*expr.node) {
            (Target::Imports(names), _) => {
                for (name, alias) in names {
                    report(name, alias, self.frames.get(alias));
                }
            }
            // This is what `import_yaml` comes to.
            (Target::Name(name), Node::Filter(text, ..))
                if matches!(*text.node, Node::Rendering(..)) =>
            {
                report(name, name, self.frames.get(name));
            }
            (Target::Name(name), Node::Module(..)) => {
                if let Some(Object::Namespace(module)) = self.frames.get(name) {
                    for (export, value) in module.entries() {
                        report(&export.text(), &format!("{name}.{export}"), Some(&value));
                    }
                }
            }
            _ => {}
        }
    }

    /// Runs `work`, whose values are no operands of the expression around it.
    pub(super) fn without_operands<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.operands.as_ref().map_or(0, Vec::len);
        let result = work(self);
        if let Some(operands) = &mut self.operands {
            operands.truncate(count);
        }
        result
    }

    /// Forgets the operands so far: what a macro prints says by itself which arguments are in it.
    pub(super) fn forget_operands(&mut self) {
        if let Some(operands) = &mut self.operands {
            operands.clear();
        }
    }

    /// Gives each of the `items` of `collection` its keys, unless it has some.
    pub(super) fn trace_items(&self, collection: &Object, items: Vec<Object>) -> Vec<Object> {
        if self.operands.is_none() {
            return items;
        }
        let items = match collection.peek() {
            Ok((Object::Dict(dict), _)) => {
                dict.entries().iter().map(|(key, value)| Dict::key_object(key, value)).collect()
            }
            _ => items,
        };
        // The items of a list that the template has built are not made from each other.
        if matches!(collection, Object::List(_) | Object::Dict(_)) {
            return items;
        }
        items.into_iter().map(|item| item.made_from(std::slice::from_ref(collection))).collect()
    }
}

/// The path of `a.b['c']`, if all of it is spelled out.
fn dotted_path(expr: &Expr) -> Option<String> {
    match &*expr.node {
        Node::Name(name) => Some(name.to_string()),
        Node::Attribute(subject, name) => Some(format!("{}.{name}", dotted_path(subject)?)),
        Node::Item(subject, key) => match &*key.node {
            Node::Str(name) => Some(format!("{}.{name}", dotted_path(subject)?)),
            Node::Int(index) => Some(format!("{}.{index}", dotted_path(subject)?)),
            _ => None,
        },
        _ => None,
    }
}
