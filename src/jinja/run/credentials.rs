//! Plain-text credentials as secrets, for a host that masks them.

use crate::jinja::lazy::fetch_if_lazy;
use crate::jinja::syntax::{Argument, Expr, Node};
use crate::jinja::{Host, Object};
use crate::value::{Origin, credentials};

/// The value of an expression, as a secret if the expression reads it by a credential's name:
/// `db_password`, `db.password`, `db['password']`, `pillar.get('db:password')`.
pub(super) fn masked_by_name(host: &mut dyn Host, node: &Node, value: Object) -> Object {
    let name = match node {
        Node::Name(name) | Node::Attribute(_, name) => Some(name.as_str()),
        Node::Item(_, key) => literal(key),
        Node::Call(_, arguments) => credential_among(arguments),
        _ => None,
    };
    let Some(name) = name else { return value };
    if !credentials::may_name_credential(name) {
        return value;
    }
    fetch_if_lazy(host, &value);
    let is_scalar = matches!(value.peek(), Ok((Object::Str(_) | Object::Int(_), _)));
    let is_credential = || {
        value
            .to_value(Origin::BUILT_IN)
            .is_ok_and(|data| credentials::masked(name, &data).has_secret())
    };
    if is_scalar && is_credential() { value.into_secret() } else { value }
}

/// What a filter made of `subject`, as a secret if it may have encoded a credential or picked one
/// out: `db | to_json`, `users | map(attribute='password')`.
pub(super) fn masked_by_subject(
    subject: &Object,
    arguments: &[Argument],
    result: Object,
) -> Object {
    let may_show_it = matches!(result, Object::Str(_)) || credential_among(arguments).is_some();
    let holds_one = || {
        subject
            .to_value(Origin::BUILT_IN)
            .is_ok_and(|data| credentials::masked("", &data).has_secret())
    };
    if may_show_it && holds_one() { result.into_secret() } else { result }
}

/// The first argument that spells out a credential's name.
fn credential_among(arguments: &[Argument]) -> Option<&str> {
    arguments.iter().find_map(|argument| match argument {
        Argument::Positional(expr) | Argument::Named(_, expr) => {
            literal(expr).filter(|name| credentials::may_name_credential(name))
        }
        Argument::Spread(_) | Argument::SpreadNamed(_) => None,
    })
}

fn literal(expr: &Expr) -> Option<&str> {
    match &*expr.node {
        Node::Str(text) => Some(text),
        _ => None,
    }
}
