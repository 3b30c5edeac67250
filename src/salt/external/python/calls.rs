//! Answering the calls of `__salt__`, and the reads of `__opts__`, that `host.py` passes back.

use super::wire;
use crate::diagnostic::Diagnostic;
use crate::jinja::{self, Args, Object};
use crate::salt::doubt::Doubt;
use crate::salt::external::entries_of;
use crate::salt::external::taints::TaintTracker;
use crate::salt::{MinionView, master, render};
use crate::value::{Kind, Origin, Text, Value, record};

/// Answers `{name, args, kwargs}` with one of `value`, `secret`, `unknown` and `error`.
pub fn answer(view: MinionView, question: &[u8]) -> Value {
    let mut doubts = Vec::new();
    let is_hidden = |part: &Value| matches!(part.kind, Kind::Unknown(_) | Kind::Encrypted(_));
    let (kind, value) = match call(view, question, &mut doubts) {
        Ok(Value { kind: Kind::Unknown(why), .. }) | Err(jinja::Error::Unknown(why)) => {
            ("unknown", unknown(why, &doubts))
        }
        Ok(value) if value.any(&is_hidden) => {
            let why = "a part of what this call gives is unknown or encrypted";
            ("unknown", unknown(why.into(), &doubts))
        }
        Ok(value) if value.has_secret() => ("secret", TaintTracker::default().strip(&value)),
        Ok(value) => ("value", value),
        Err(error) => ("error", Diagnostic::from(error).message.into()),
    };
    record([(kind, Some(value))])
}

/// `doubts` gains the reasons for which the result may be unknown.
fn call(view: MinionView, question: &[u8], doubts: &mut Vec<Doubt>) -> jinja::Result<Value> {
    let question = wire::decode(question, Origin::BUILT_IN)?;
    let positional = question.get("args").into_iter().flat_map(Value::children);
    let named = question.get("kwargs").map(entries_of).unwrap_or_default();
    let args = Args {
        positional: positional.map(Object::from).collect(),
        named: named
            .iter()
            .map(|(name, value)| (name.text().as_ref().into(), value.into()))
            .collect(),
    };
    let name = question.get("name").and_then(Value::as_str).unwrap_or_default();
    // The host asks this for an option that the configuration does not set.
    if name == "__opts__" {
        let option = args.bind(["name"])?[0].required()?.text()?;
        if !master::has_default(&option) {
            return Ok(false.into());
        }
        return Ok(Value::unknown(master::why_unset(&option), Origin::BUILT_IN));
    }
    jinja::with_budget(|| render::call(view, name, &args, doubts)?.to_value(Origin::BUILT_IN))
}

/// Says why a result is unknown, and names the grain if one that nobody supplied is the cause.
fn unknown(reason: Text, doubts: &[Doubt]) -> Value {
    let grain = doubts.iter().find_map(|doubt| match doubt {
        Doubt::Grain(name) if doubt.reason() == reason => Some(name.clone().into()),
        _ => None,
    });
    record([("grain", grain), ("reason", Some(reason.into()))])
}
