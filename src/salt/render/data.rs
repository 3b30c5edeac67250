//! Salt's helpers for nested data (`salt.utils.dictupdate`, `salt.utils.data`), on a template's
//! objects.

use crate::format::glob::Glob;
use crate::jinja::{self, Args, Dict, Error, Object, Param, Result, common, fail, stdlib};
use crate::salt::master::Version;
use crate::salt::merge::{Lists, Merging};
use crate::salt::yaml::typed_word;
use crate::value::Key;

/// Whether the filter or function of this name changes its first argument in place.
pub fn changes_first_argument(name: &str) -> bool {
    name.ends_with("_dict_key_value")
        || ["salt.defaults.merge", "salt.defaults.update", "salt.slsutil.update"].contains(&name)
}

/// Makes each dictionary in the object an ordered one, as Salt's YAML renderer does. The object
/// must be fresh from the data, so that it does not hold itself.
pub fn mark_ordered(object: &Object) {
    let members = match object.peek() {
        Ok((Object::Dict(dict), _)) if !dict.is_ordered() => {
            let dict = dict.clone().ordered_if(true);
            dict.entries().into_iter().map(|(_, value)| value).collect()
        }
        Ok((Object::List(list), _)) => list.to_vec(),
        _ => return,
    };
    for member in &members {
        mark_ordered(member);
    }
}

/// The steps of a path: `a:b:0`, a number, or a list.
pub fn steps(path: &Object, delimiter: Param) -> Result<Vec<Object>> {
    match (path.open()?, delimiter.str(":")?) {
        (Object::Str(_), "") => fail("the delimiter is empty"),
        (Object::Str(path), delimiter) => Ok(path.split(delimiter).map(Object::from).collect()),
        (Object::Int(_), _) => Ok(vec![path.clone()]),
        _ => path.items(),
    }
}

/// `traverse_dict_and_list`, which `salt::path` does for finished values.
pub fn traverse(mut object: Object, steps: &[Object]) -> Result<Option<Object>> {
    for step in steps {
        let key = step.key()?;
        let text = step.text()?;
        let found = match object.open()? {
            Object::Dict(dict) => {
                dict.get(&key).or_else(|| dict.get(&Key::from_value(&typed_word(&text)?)?))
            }
            Object::List(list) if !list.is_tuple() => {
                let number = text.trim().parse::<i64>().ok();
                let key = number.map_or(key, Key::Int);
                let in_item = |item: &Object| {
                    if let Object::Dict(dict) = item.untraced() { dict.get(&key) } else { None }
                };
                let index = number
                    .map(|number| if number < 0 { number + list.len() as i64 } else { number });
                list.to_vec()
                    .iter()
                    .find_map(in_item)
                    .or_else(|| list.get(usize::try_from(index?).ok()?))
            }
            _ => None,
        };
        let Some(found) = found else { return Ok(None) };
        object = found;
    }
    Ok(Some(object))
}

/// Merges `stronger` into `data`, in place and at any depth.
pub fn update(data: &Object, stronger: &Object, lists: Lists) -> Result<()> {
    let dict = data.dict()?;
    let mut merged = Vec::new();
    match stronger.dict() {
        Ok(stronger) => {
            for (key, new) in stronger.entries() {
                let Some(old) = dict.get(&key) else { continue };
                if let Some(value) = jinja::nested(|| meet(&old, &new, lists))? {
                    merged.push((key, value));
                }
            }
        }
        Err(Error::Unknown(_) | Error::Encrypted) => {}
        Err(error) => return Err(error),
    }
    // Python's own method marks `data` if `stronger` is unknown or a secret.
    stdlib::method(data, "update", &Args::of([stronger.clone()]))?;
    for (key, value) in merged {
        dict.insert(key, value);
    }
    Ok(())
}

/// Merges two values under one key, or returns `None` if `new` simply replaces `old`. It does not
/// look at scalars, so that a secret stays one leaf.
fn meet(old: &Object, new: &Object, lists: Lists) -> Result<Option<Object>> {
    let inside = |object: &Object| {
        if let Object::Secret(inner) = object { inner.untraced() } else { object.untraced() }
            .clone()
    };
    Ok(match (inside(old), inside(new)) {
        (Object::Dict(_), Object::Dict(_)) => match update(old, new, lists) {
            Ok(()) | Err(Error::Unknown(_) | Error::Encrypted) => Some(old.clone()),
            Err(error) => return Err(error),
        },
        (Object::List(_), Object::List(_)) if lists == Lists::Extend => Some(extended(old, new)?),
        (Object::Unknown(_), Object::Dict(_)) => Some(old.clone()),
        (Object::Unknown(_), Object::List(_)) if lists == Lists::Extend => Some(old.clone()),
        _ => None,
    })
}

/// The list `old` with the items of `new` that it lacks.
pub fn extended(old: &Object, new: &Object) -> Result<Object> {
    let added = common::kept(new.items()?, |item| Ok(!jinja::contains(old, item)?))?;
    Ok(old.items()?.into_iter().chain(added).collect())
}

/// `dictupdate.merge`, which returns a new dictionary.
pub fn merge(
    weaker: &Object,
    stronger: &Object,
    [strategy, renderer, lists]: [Param; 3],
) -> Result<Object> {
    let strategy = strategy.str("smart")?;
    let lists = Lists::extend_if(lists.flag(false)?);
    let (merged, lists) = match Merging::named(strategy, renderer.str("yaml")?, lists) {
        Merging::Recurse(lists) if strategy != "list" => (weaker.deep_copy()?, lists),
        // Salt makes the replacements in the first dictionary itself.
        Merging::Overwrite => {
            let old = weaker.dict()?;
            let shared =
                stronger.dict()?.entries().into_iter().filter(|(key, _)| old.get(key).is_some());
            stdlib::method(weaker, "update", &Args::of([shared.collect::<Dict>().into()]))?;
            (weaker.deep_copy()?, lists)
        }
        _ => {
            return Err(Error::unknown(format!(
                "merging by {strategy} in a template is not supported"
            )));
        }
    };
    update(&merged, stronger, lists)?;
    Ok(merged)
}

/// The entry of `table` whose key fits `found`, merged over the entry `base` and under `merge`.
pub fn filter_by(
    table: &Object,
    found: Option<Object>,
    [merge, default, base]: [Param; 3],
    version: Version,
) -> Result<Object> {
    let table = table.dict()?;
    let wanted = match found {
        Some(found) if matches!(found.open()?, Object::List(_)) => found.items()?,
        found => found.into_iter().collect(),
    };
    let mut chosen = Object::None;
    for value in wanted {
        let text = value.text()?;
        for (key, entry) in table.entries() {
            let pattern = Object::from(&key).text()?;
            if Glob::new(&pattern).matches(&text) || version == Version::V3007 && pattern == text {
                chosen = entry;
                break;
            }
        }
        if !matches!(chosen.untraced(), Object::None) {
            break;
        }
    }
    if matches!(chosen.untraced(), Object::None) {
        chosen = table.get(&default.or("default").key()?).unwrap_or(Object::None);
    }
    if let Some(base) =
        base.given()?.map(Object::key).transpose()?.and_then(|name| table.get(&name))
    {
        if matches!(chosen.untraced(), Object::None) {
            chosen = base;
        } else if let Object::Dict(_) = base.open()? {
            let merged = base.deep_copy()?;
            update(&merged, &chosen, Lists::Replace)?;
            chosen = merged;
        }
    }
    merged_over(chosen, merge, Lists::Replace)
}

/// The `merge` argument of the `filter_by` functions.
pub fn merged_over(chosen: Object, merge: Param, lists: Lists) -> Result<Object> {
    if !merge.flag(false)? {
        return Ok(chosen);
    }
    let merge = merge.required()?;
    merge.dict()?;
    if matches!(chosen.untraced(), Object::None) {
        return Ok(merge.clone());
    }
    update(&chosen, &merge.deep_copy()?, lists)?;
    Ok(chosen)
}

/// The filter `set_dict_key_value` and its kin, which change what is at a path.
pub fn change_at(data: &Object, args: &Args, change: Change) -> Result<Object> {
    let [path, value, delimiter, _] = args.bind(["keys", "value", "delimiter", "ordered_dict"])?;
    let mut steps = steps(path.required()?, delimiter)?;
    let value = value.required()?.clone();
    let last = steps.pop().unwrap_or(Object::None).key()?;
    let mut holder = data.dict()?.clone();
    for step in steps {
        let inner = match holder.get(&step.key()?) {
            Some(inner) if matches!(inner.open()?, Object::Dict(_)) => inner.dict()?.clone(),
            _ => Dict::default(),
        };
        holder.insert(step.key()?, inner.clone().into());
        holder = inner;
    }
    let (method, empty) = match change {
        Change::Set => {
            holder.insert(last, value);
            return Ok(data.clone());
        }
        Change::Update => ("update", Dict::default().into()),
        Change::Append => ("append", Vec::new().into()),
        Change::Extend => ("extend", Vec::new().into()),
    };
    let present = holder
        .get(&last)
        .filter(|present| !matches!(present.untraced(), Object::None))
        .unwrap_or(empty);
    holder.insert(last, present.clone());
    stdlib::method(&present, method, &Args::of([value]))?;
    Ok(data.clone())
}

/// What [`change_at`] does with its value. All but `Set` call the Python method of that name.
#[derive(Clone, Copy)]
pub enum Change {
    Set,
    Update,
    Append,
    Extend,
}
