//! Calls a function of Puppet that is written in Ruby, with `create_function`.

use super::Evaluator;
use crate::erb::Host;
use crate::erb::methods::Args;
use crate::erb::object::Object;
use crate::erb::stop::{Flow, Stop, lacking};
use crate::erb::syntax::Template;
use crate::erb::syntax::ast::{BlockArgument, Expr, Node};
use crate::value::Text;

/// Calls the function that this code creates. `method` is the last part of its name. The types of
/// its parameters are not checked.
pub fn call_function(
    code: &Template,
    method: &str,
    arguments: Vec<Object>,
    host: &mut dyn Host,
) -> Flow<Object> {
    let mut evaluator = Evaluator::new(host, code.body.at);
    let mut dispatched: Option<Text> = None;
    let created = statements_of(&code.body).iter().find_map(|statement| match &statement.node {
        Node::Call(call) if call.name == "create_function" => call.block.as_ref(),
        _ => None,
    });
    let Some(BlockArgument::Code(body)) = created else { return lacking("create_function") };
    for statement in statements_of(&body.body) {
        match (&statement.node, &dispatched) {
            (Node::Def(..), _) => drop(evaluator.eval(statement)?),
            (Node::Call(call), None) if call.name == "dispatch" => {
                match call.arguments.as_slice() {
                    [Expr { node: Node::Symbol(name), .. }] => dispatched = Some(name.clone()),
                    _ => return lacking("dispatch"),
                }
            }
            _ => return lacking("more than one dispatch, and methods"),
        }
    }
    let name = dispatched.as_deref().unwrap_or(method);
    let Some(method) = evaluator.methods.get(name).cloned() else { return lacking(name) };
    let args = Args { name, receiver: Object::nil(), values: arguments, block: None };
    match evaluator.call_own(&method, &args) {
        // A function has other methods at hand than a template, so only its own verdict counts.
        Err(Stop::Raise(error)) if !error.class.starts_with("Puppet::") => lacking(error.message),
        result => evaluator.settle_steps().and(result),
    }
}

fn statements_of(body: &Expr) -> &[Expr] {
    if let Node::Sequence(statements) = &body.node { statements } else { &[] }
}
