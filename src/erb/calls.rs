//! What a template asks of Puppet, as far as reading it tells.

use super::Template;
use super::syntax::ast::{BlockArgument, Call, Expr, Node};
use crate::value::{Origin, Text};

/// A call of one of Puppet's functions.
pub struct FunctionCall {
    pub name: Text,
    pub at: Origin,
    /// Its first argument, or each item of that. `None` stands for a part that is computed.
    pub texts: Vec<Vec<Option<(Text, Origin)>>>,
}

impl Template {
    /// The calls that `call_function` and `function_NAME` make, outer ones first.
    pub fn function_calls(&self) -> Vec<FunctionCall> {
        let calls = self.expressions().into_iter().filter_map(|expr| match &expr.node {
            Node::Call(call) => function_call(call, expr.at),
            _ => None,
        });
        calls.collect()
    }

    /// Each `@name`, and each string that is passed to `scope`, with its line.
    pub fn variables(&self) -> Vec<(Text, Origin)> {
        let variable = |expr: &Expr| match &expr.node {
            Node::Read(super::syntax::ast::Variable::Instance(name)) => {
                Some((name.clone(), expr.at))
            }
            Node::Call(call)
                if ["[]", "lookupvar", "has_variable?"].contains(&call.name.as_str()) =>
            {
                let is_of_scope = call.receiver.as_ref().is_none_or(
                    |receiver| matches!(&receiver.node, Node::Call(it) if it.name == "scope"),
                );
                literal(call.arguments.first().filter(|_| is_of_scope)?)
            }
            _ => None,
        };
        self.expressions().into_iter().filter_map(variable).collect()
    }

    fn expressions(&self) -> Vec<&Expr> {
        let mut all = Vec::new();
        let mut waiting = vec![&self.body];
        while let Some(expr) = waiting.pop() {
            all.push(expr);
            match &expr.node {
                Node::Def(_, code) => waiting.push(&code.body),
                Node::Defined(inner) => waiting.push(inner),
                Node::Call(call) if let Some(BlockArgument::Code(code)) = &call.block => {
                    waiting.push(&code.body);
                }
                _ => {}
            }
            waiting.extend(expr.children().into_iter().rev());
        }
        all
    }
}

fn function_call(call: &Call, at: Origin) -> Option<FunctionCall> {
    let (name, arguments) = match call.name.strip_prefix("function_") {
        Some(name) => (name.into(), call.arguments.as_slice()),
        None if call.name == "call_function" => {
            let (name, others) = call.arguments.split_first()?;
            (literal(name)?.0, others)
        }
        None => return None,
    };
    // A template passes the arguments as one array, and a function in Ruby passes them singly.
    let first = items(arguments.first()?).first()?;
    Some(FunctionCall { name, at, texts: items(first).iter().map(parts).collect() })
}

fn items(expr: &Expr) -> &[Expr] {
    if let Node::Array(items) = &expr.node { items } else { std::slice::from_ref(expr) }
}

fn parts(expr: &Expr) -> Vec<Option<(Text, Origin)>> {
    match &expr.node {
        Node::Interpolated(parts) => parts.iter().map(literal).collect(),
        Node::Call(call) if call.name == "+" => {
            call.receiver.iter().chain(&call.arguments).map(literal).collect()
        }
        _ => vec![literal(expr)],
    }
}

fn literal(expr: &Expr) -> Option<(Text, Origin)> {
    if let Node::Str(text) = &expr.node { Some((text.clone(), expr.at)) } else { None }
}
