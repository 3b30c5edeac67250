//! The `match.*` functions, and the global `ifelse`.

use super::data::merged_over;
use super::inputs::{Inputs, Read};
use crate::diagnostic::Diagnostic;
use crate::jinja::{Args, Error, Object, Param, Result, fail};
use crate::salt::master::Version;
use crate::salt::merge::Lists;
use crate::salt::target::{MATCHERS, Subject, Target, Verdict};
use crate::salt::{MinionView, yaml};
use crate::value::Text;

/// Unless it is configured, a master's id is the name of its host with this added.
const MASTER_ID_ENDING: &str = "_master";

pub fn is_known(function: &str) -> bool {
    ["filter_by", "search_by"].contains(&function)
        || MATCHERS.contains(&function) && function != "nodegroup"
}

pub fn call(inputs: &mut Inputs, function: &str, args: &Args) -> Result<Object> {
    match function {
        "filter_by" => {
            let [table, matcher, id, merge, lists, default] =
                args.bind(["lookup", "tgt_type", "minion_id", "merge", "merge_lists", "default"])?;
            let table = table.required()?.dict()?;
            for (target, entry) in table.entries() {
                if test(inputs, matcher.str("compound")?, &Object::from(&target), ":", id)? {
                    return merged_over(entry, merge, Lists::extend_if(lists.flag(false)?));
                }
            }
            Ok(table.get(&default.or("default").key()?).into())
        }
        "search_by" => {
            let [table, matcher, id] = args.bind(["lookup", "tgt_type", "minion_id"])?;
            let mut found = Vec::new();
            for (key, targets) in table.required()?.dict()?.entries() {
                for target in targets.items()? {
                    if test(inputs, matcher.str("compound")?, &target, ":", id)? {
                        found.push(Object::from(&key));
                    }
                }
            }
            Ok((!found.is_empty()).then_some(found).into())
        }
        "compound" | "glob" | "pcre" | "list" => {
            let [target, id] = args.bind(["tgt", "minion_id"])?;
            test(inputs, function, target.required()?, ":", id).map(Object::from)
        }
        _ => {
            let [target, delimiter] = args.bind(["tgt", "delimiter"])?;
            test(
                inputs,
                function,
                target.required()?,
                delimiter.str(":")?,
                args.keyword("minion_id"),
            )
            .map(Object::from)
        }
    }
}

/// `ifelse(target, value, target, value, ..., otherwise)`
pub fn if_else(inputs: &mut Inputs, args: &Args) -> Result<Object> {
    let (pairs, [otherwise]) = args.positional.as_chunks::<2>() else {
        return fail("ifelse takes an odd number of arguments");
    };
    for [target, value] in pairs {
        let holds = match target.open()? {
            Object::Bool(flag) => *flag,
            _ => test(
                inputs,
                args.keyword("tgt_type").str("compound")?,
                target,
                ":",
                args.keyword("minion_id"),
            )?,
        };
        if holds {
            let lists = Lists::extend_if(args.keyword("merge_lists").flag(false)?);
            return merged_over(value.clone(), args.keyword("merge"), lists);
        }
    }
    Ok(otherwise.clone())
}

/// Whether a target matches the minion. `id` is the argument `minion_id`, which takes the place of
/// its id.
fn test(
    inputs: &mut Inputs,
    matcher: &str,
    target: &Object,
    delimiter: &str,
    id: Param,
) -> Result<bool> {
    let MinionView { master, minion, pillar } = inputs.view;
    let text = match target.open()? {
        Object::Str(text) => text.to_string(),
        Object::List(words) if matches!(matcher, "list" | "compound") => {
            let words = words.to_vec().iter().map(Object::text).collect::<Result<Vec<_>>>()?;
            words.join(if matcher == "list" { "," } else { " " })
        }
        _ => return Ok(false),
    };
    let Some(target) = Target::of_matcher(matcher, &text, delimiter, &master.nodegroups) else {
        return fail(format!("there is no matcher {matcher}"));
    };
    for grain in target.grains() {
        // Such a name may stand for other grains than the one that is noted.
        inputs.is_for_one_minion |= grain == "*" || yaml::typed_word(grain).is_some();
        inputs.note(Read::Grain(grain.into()));
    }
    if target.reads_pillar() {
        inputs.note(Read::WholePillar);
    }
    let id = match id.given()? {
        Some(id) => id.text()?,
        None if !target.reads_id() => Default::default(),
        None if master.version == Version::V3007 || inputs.is_on_minion() => {
            inputs.note(Read::Grain("id".into()));
            minion.id.clone()
        }
        None => master_id(inputs, matcher, &target)?,
    };
    match target.test(Subject { id: &id, minion, pillar }) {
        Verdict::Undecided(why) => Err(Error::unknown(why.reason())),
        verdict => Ok(verdict == Verdict::Yes),
    }
}

/// The id that Salt 3008 tests in a pillar's template, with a warning that it is not the minion's.
fn master_id(inputs: &mut Inputs, matcher: &str, target: &Target) -> Result<Text> {
    let message =
        format!("in Salt 3008, match.{matcher} tests the master's id here, not the minion's");
    let help = "pass minion_id=grains.id, or --salt-version 3007";
    inputs.warnings.push(Diagnostic::new(message).with_help(help));
    match &inputs.view.master.settings.id {
        Some(id) => Ok(id.clone()),
        None if target.may_match_id_ending(MASTER_ID_ENDING) => Err(Error::unknown(format!(
            "match.{matcher} tests the master's id, which its configuration does not set"
        ))),
        // The target matches no id that ends like this, so any such id will do.
        None => Ok(MASTER_ID_ENDING.into()),
    }
}
