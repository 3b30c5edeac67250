//! The filter `json_query`. The crate `jmespath` parses the query. It is run here, on the template's
//! own values, so that dictionaries keep their order and secrets and unknowns are heeded.

use std::cmp::Ordering;

use jmespath::Variable;
use jmespath::ast::{Ast, Comparator};

use super::query_functions;
use crate::jinja::{self, Args, Dict, Error, Object, Result};

/// The parser recurses, so this bounds its depth.
const MAX_QUERY_BYTES: usize = 2_000;

pub fn json_query(subject: &Object, args: &Args) -> Result<Object> {
    let query = args.bind(["expr"])?[0].required()?.str()?;
    if query.len() > MAX_QUERY_BYTES {
        return Err(Error::past_limit(format!(
            "the query is longer than the limit of {MAX_QUERY_BYTES} bytes"
        )));
    }
    // Python's parser accepts a little more than this one, so a refusal proves nothing.
    let tree = jmespath::parse(&with_quoted_literals(query))
        .map_err(|_| Error::unknown("json_query cannot read this query"))?;
    search(&tree, subject)
}

/// Python takes a literal that is no JSON for a string: `` `web` `` is `` `"web"` ``.
fn with_quoted_literals(query: &str) -> String {
    let mut out = String::new();
    let mut rest = query;
    while let Some(start) = rest.find(['`', '\'', '"']) {
        let quote = &rest[start..=start];
        let after = &rest[start + 1..];
        let mut ends = after.match_indices(quote).map(|(at, _)| at);
        let Some(end) = ends.find(|at| !after[..*at].ends_with('\\')) else { break };
        let inside = &after[..end];
        out += &rest[..=start];
        if quote == "`" && serde_json::from_str::<serde_json::Value>(inside).is_err() {
            out += &format!("\"{}\"", inside.trim_start());
        } else {
            out += inside;
        }
        out += quote;
        rest = &after[end + 1..];
    }
    out + rest
}

/// Runs a part of a query on the current value.
pub(super) fn search(tree: &Ast, current: &Object) -> Result<Object> {
    jinja::nested(|| match tree {
        Ast::Identity { .. } => Ok(current.clone()),
        Ast::Literal { value, .. } => literal(value),
        Ast::Field { name, .. } => Ok(match current.open()? {
            Object::Dict(dict) => dict.get_str(name).into(),
            _ => Object::None,
        }),
        Ast::Index { idx, .. } => with_list(current, |items| {
            let index = i64::from(*idx) + if *idx < 0 { items.len() as i64 } else { 0 };
            Ok(usize::try_from(index).ok().and_then(|at| items.get(at)).cloned().into())
        }),
        Ast::Slice { start, stop, step, .. } => with_list(current, |items| {
            let bounds = [*start, *stop, Some(*step)];
            jinja::slice(
                &items.into(),
                &bounds.map(|at| at.map(i128::from).map(Object::Int).into()),
            )
        }),
        Ast::Subexpr { lhs, rhs, .. } => search(rhs, &search(lhs, current)?),
        Ast::Projection { lhs, rhs, .. } => {
            with_list(&search(lhs, current)?, |items| project(rhs, &items))
        }
        Ast::Flatten { node, .. } => with_list(&search(node, current)?, |items| flatten(&items)),
        Ast::ObjectValues { node, .. } => Ok(match search(node, current)?.open()? {
            Object::Dict(dict) => dict.entries().into_iter().map(|(_, value)| value).collect(),
            _ => Object::None,
        }),
        Ast::Condition { predicate, then, .. } if is_true(&search(predicate, current)?)? => {
            search(then, current)
        }
        Ast::Condition { .. } => Ok(Object::None),
        Ast::Not { node, .. } => Ok((!is_true(&search(node, current)?)?).into()),
        Ast::And { lhs, rhs, .. } | Ast::Or { lhs, rhs, .. } => {
            let left = search(lhs, current)?;
            let is_settled = is_true(&left)? == matches!(tree, Ast::Or { .. });
            if is_settled { Ok(left) } else { search(rhs, current) }
        }
        Ast::Comparison { comparator, lhs, rhs, .. } => {
            compare(comparator, &search(lhs, current)?, &search(rhs, current)?)
        }
        Ast::MultiList { .. } | Ast::MultiHash { .. } if current.is_none()? => Ok(Object::None),
        Ast::MultiList { elements, .. } => elements.iter().map(|it| search(it, current)).collect(),
        Ast::MultiHash { elements, .. } => {
            let entries =
                elements.iter().map(|pair| Ok((pair.key.as_str(), search(&pair.value, current)?)));
            entries.collect::<Result<Dict>>().map(Object::Dict)
        }
        Ast::Function { name, args, .. } => query_functions::call(name, args, current),
        Ast::Expref { .. } => Err(Error::unknown("json_query takes no `&` at this place")),
    })
}

/// Works on the items of a list. Anything else gives null.
fn with_list(value: &Object, work: impl FnOnce(Vec<Object>) -> Result<Object>) -> Result<Object> {
    match value.open()? {
        Object::List(list) if !list.is_tuple() => work(value.items()?),
        _ => Ok(Object::None),
    }
}

fn project(tree: &Ast, items: &[Object]) -> Result<Object> {
    let mut results = Vec::new();
    for item in items {
        let result = search(tree, item)?;
        if !result.is_none()? {
            results.push(result);
        }
    }
    Ok(results.into())
}

fn flatten(items: &[Object]) -> Result<Object> {
    let mut flat = Vec::new();
    for item in items {
        match item.open()? {
            Object::List(list) if !list.is_tuple() => flat.extend(item.items()?),
            _ => flat.push(item.clone()),
        }
    }
    Ok(flat.into())
}

/// Unlike in Python, zero is true.
fn is_true(value: &Object) -> Result<bool> {
    Ok(matches!(value.open()?, Object::Int(_) | Object::Float(_)) || value.is_true()?)
}

fn compare(comparator: &Comparator, left: &Object, right: &Object) -> Result<Object> {
    let [left, right] = [left.open()?, right.open()?];
    let wanted: &[Ordering] = match comparator {
        Comparator::Equal | Comparator::NotEqual => {
            // Unlike in Python, `true` is not 1.
            let is_mixed = matches!(left, Object::Bool(_)) != matches!(right, Object::Bool(_));
            let is_equal = !is_mixed && jinja::equal(left, right)?;
            return Ok((is_equal == (*comparator == Comparator::Equal)).into());
        }
        Comparator::LessThan => &[Ordering::Less],
        Comparator::LessThanEqual => &[Ordering::Less, Ordering::Equal],
        Comparator::GreaterThan => &[Ordering::Greater],
        Comparator::GreaterThanEqual => &[Ordering::Greater, Ordering::Equal],
    };
    let has_order = |it: &Object| matches!(it, Object::Int(_) | Object::Float(_) | Object::Str(_));
    if !has_order(left) || !has_order(right) {
        return Ok(Object::None);
    }
    Ok(wanted.contains(&jinja::compare(left, right)?).into())
}

fn literal(value: &Variable) -> Result<Object> {
    Ok(match value {
        Variable::Null | Variable::Expref(_) => Object::None,
        Variable::Bool(flag) => (*flag).into(),
        Variable::String(text) => text.as_str().into(),
        Variable::Number(number) => match number.as_i128() {
            Some(whole) => Object::Int(whole),
            None => number.as_f64().into(),
        },
        Variable::Array(items) => return items.iter().map(|item| literal(item)).collect(),
        // The parser has sorted the keys.
        Variable::Object(map) if map.len() > 1 => {
            return Err(Error::unknown("json_query does not support a literal of several keys"));
        }
        Variable::Object(map) => {
            let entries = map.iter().map(|(key, value)| Ok((key.as_str(), literal(value)?)));
            entries.collect::<Result<Dict>>()?.into()
        }
    })
}
