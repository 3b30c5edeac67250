//! Filters on lists and dictionaries.

use super::Filter;
use crate::jinja::common::kept;
use crate::jinja::{self, Args, Dict, Error, Object, Result, fail};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "combine" => combine,
        "dict2items" => to_items,
        "items2dict" => from_items,
        "subelements" => subelements,
        "rekey_on_member" => rekey,
        "flatten" => |subject, args| {
            let [levels, skip_nulls] = args.bind(["levels", "skip_nulls"])?;
            flattened(subject, levels.size(usize::MAX)?, skip_nulls.flag(true)?).map(Object::from)
        },
        "zip" => |subject, args| zip(&with_subject(subject, args), None).map(Object::from),
        "zip_longest" => |subject, args| {
            zip(&with_subject(subject, args), Some(args.keyword("fillvalue").or(Object::None)))
                .map(Object::from)
        },
        "product" => |subject, args| {
            product(&with_subject(subject, args), args.keyword("repeat").size(1)?).map(Object::from)
        },
        "permutations" => |subject, args| arrangements(subject, args, Arrangement::Permutations),
        "combinations" => |subject, args| arrangements(subject, args, Arrangement::Combinations),
        _ => return None,
    })
}

/// Returns the subject followed by the positional arguments.
fn with_subject(subject: &Object, args: &Args) -> Vec<Object> {
    [subject].into_iter().chain(&args.positional).cloned().collect()
}

fn flattened(list: &Object, levels: usize, skips_nulls: bool) -> Result<Vec<Object>> {
    let mut flat = Vec::new();
    for item in list.items()? {
        match item.peek() {
            Ok((Object::None, _)) if skips_nulls => {}
            Ok((Object::Str(text), _))
                if skips_nulls && matches!(text.as_str(), "None" | "null") => {}
            Ok((Object::List(_), _)) if levels > 0 => {
                flat.extend(jinja::nested(|| flattened(&item, levels - 1, skips_nulls))?);
            }
            // An encrypted value is a string.
            Ok(_) | Err(Error::Encrypted) => {
                item.is_defined_or_fail()?;
                flat.push(item);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(flat)
}

fn combine(subject: &Object, args: &Args) -> Result<Object> {
    // The positional arguments are dictionaries, so the options are bound without them.
    let named = Args { positional: Vec::new(), named: args.named.clone() };
    let [recursive, lists] = named.bind(["recursive", "list_merge"])?;
    let options =
        CombineOptions { is_recursive: recursive.flag(false)?, lists: lists.str("replace")? };
    let mut strongest_first =
        flattened(&with_subject(subject, args).into(), 1, true)?.into_iter().rev();
    let strongest = strongest_first.next().unwrap_or_else(|| Dict::default().into());
    strongest_first.try_fold(strongest, |strong, weak| options.merge_dictionaries(&weak, &strong))
}

struct CombineOptions<'a> {
    is_recursive: bool,
    /// `list_merge`
    lists: &'a str,
}

impl CombineOptions<'_> {
    /// This follows Ansible's `merge_hash`.
    fn merge_dictionaries(&self, weak: &Object, strong: &Object) -> Result<Object> {
        let is_plain = !self.is_recursive && self.lists == "replace";
        // Ansible takes equal dictionaries for one, so that their lists are not joined.
        if self.lists != "replace" && jinja::equal(weak, strong)? {
            return Ok(strong.dict()?.copy().into());
        }
        let merged = weak.dict()?.copy();
        jinja::steps(merged.len())?;
        for (key, value) in strong.dict()?.entries() {
            let value = match merged.get(&key).filter(|_| !is_plain) {
                Some(old) => jinja::derive(|| jinja::nested(|| self.merge_values(&old, &value)))?,
                None => value,
            };
            merged.insert(key, value);
        }
        Ok(merged.into())
    }

    fn merge_values(&self, weak: &Object, strong: &Object) -> Result<Object> {
        if !matches!(strong.peek()?.0, Object::Dict(_) | Object::List(_))
            || matches!(weak.peek(), Err(Error::Encrypted))
        {
            return Ok(strong.clone());
        }
        match (weak.peek()?.0, strong.peek()?.0) {
            (Object::Dict(_), Object::Dict(_)) if self.is_recursive => {
                self.merge_dictionaries(weak, strong)
            }
            (Object::List(_), Object::List(_)) if self.lists != "replace" => {
                let mut old = weak.items()?;
                let new = strong.items()?;
                // `_rp` stands for "remove present".
                if self.lists.ends_with("_rp") {
                    old = kept(old, |item| Ok(!jinja::contains(strong, item)?))?;
                }
                match self.lists {
                    "keep" => Ok(weak.clone()),
                    "append" | "append_rp" => Ok([old, new].concat().into()),
                    "prepend" | "prepend_rp" => Ok([new, old].concat().into()),
                    other => fail(format!("{other} is no way to merge lists")),
                }
            }
            _ => Ok(strong.clone()),
        }
    }
}

pub fn to_items(subject: &Object, args: &Args) -> Result<Object> {
    let [key_name, value_name] = args.bind(["key_name", "value_name"])?;
    let key_name = key_name.or("key").key()?;
    let value_name = value_name.or("value").key()?;
    jinja::steps(subject.length()?)?;
    let entries = subject.dict()?.entries().into_iter();
    Ok(entries
        .map(|(key, value)| {
            let key = Dict::key_object(&key, &value);
            Dict::from_iter([(key_name.clone(), key), (value_name.clone(), value)])
        })
        .collect())
}

fn member(holder: &Object, key: &Object) -> Result<Object> {
    let found = match (holder.open()?, key.open()?) {
        (Object::List(list), Object::Int(index)) => {
            usize::try_from(*index).ok().and_then(|index| list.get(index))
        }
        _ => holder.dict()?.get(&key.key()?),
    };
    found.map_or_else(|| fail(format!("an item lacks the key {}", key.text()?)), Ok)
}

fn from_items(subject: &Object, args: &Args) -> Result<Object> {
    let [key_name, value_name] = args.bind(["key_name", "value_name"])?;
    let key_name = key_name.or("key");
    let value_name = value_name.or("value");
    let entry = |item: &Object| Ok((member(item, &key_name)?.key()?, member(item, &value_name)?));
    items_of_list(subject)?.iter().map(entry).collect::<Result<Dict>>().map(Object::Dict)
}

/// Returns the items of a list, and fails for anything else that could be iterated.
fn items_of_list(subject: &Object) -> Result<Vec<Object>> {
    subject.list()?;
    subject.items()
}

/// Returns a list's items, or a dictionary's values.
fn records(subject: &Object) -> Result<Vec<Object>> {
    match subject.open()? {
        Object::Dict(dict) => Ok(dict.entries().into_iter().map(|(_, value)| value).collect()),
        other => items_of_list(other),
    }
}

pub fn subelements(subject: &Object, args: &Args) -> Result<Object> {
    let [path, skip_missing] = args.bind(["subelements", "skip_missing"])?;
    let steps = match path.required()?.open()? {
        Object::Str(path) => path.split('.').map(Object::from).collect(),
        steps => steps.items()?,
    };
    let mut pairs = Vec::new();
    'records: for record in records(subject)? {
        let mut inner = record.clone();
        for step in &steps {
            if skip_missing.flag(false)? && !jinja::contains(&inner, step)? {
                continue 'records;
            }
            inner = member(&inner, step)?;
        }
        let members = items_of_list(&inner)?;
        pairs.extend(members.into_iter().map(|member| Object::tuple(vec![record.clone(), member])));
    }
    Ok(pairs.into())
}

fn rekey(subject: &Object, args: &Args) -> Result<Object> {
    let [name, duplicates] = args.bind(["key", "duplicates"])?;
    let rekeyed = Dict::default();
    for record in records(subject)? {
        let key = member(&record, name.required()?)?.key()?;
        if rekeyed.get(&key).is_some() && duplicates.str("error")? != "overwrite" {
            return fail(format!("two items have the key {key}"));
        }
        rekeyed.insert(key, record);
    }
    Ok(rekeyed.into())
}

/// Returns as many tuples as the shortest list has items, or with a `filling` as the longest has.
pub fn zip(lists: &[Object], filling: Option<Object>) -> Result<Vec<Object>> {
    let lists = lists.iter().map(Object::items).collect::<Result<Vec<_>>>()?;
    let lengths = lists.iter().map(Vec::len);
    let length = match filling {
        Some(_) => lengths.max().unwrap_or(0),
        None => lengths.min().unwrap_or(0),
    };
    jinja::steps(length.saturating_mul(lists.len()))?;
    let row = |at| {
        Object::tuple(
            lists.iter().filter_map(|list| list.get(at).or(filling.as_ref())).cloned().collect(),
        )
    };
    Ok((0..length).map(row).collect())
}

/// Extends each row of positions by each of the positions that `next` allows after it.
fn grown(rows: Vec<Vec<usize>>, next: impl Fn(&[usize]) -> Vec<usize>) -> Result<Vec<Vec<usize>>> {
    let mut longer = Vec::new();
    jinja::step()?;
    for row in rows {
        let positions = next(&row);
        jinja::steps((positions.len() + 1) * (row.len() + 4))?;
        longer.extend(positions.into_iter().map(|position| [row.as_slice(), &[position]].concat()));
    }
    Ok(longer)
}

pub fn product(lists: &[Object], repeats: usize) -> Result<Vec<Object>> {
    let lists = lists.iter().map(Object::items).collect::<Result<Vec<_>>>()?;
    let mut rows = vec![Vec::new()];
    for list in lists.iter().cycle().take(lists.len().saturating_mul(repeats)) {
        rows = grown(rows, |_| (0..list.len()).collect())?;
    }
    let tuple = |row: Vec<usize>| {
        Object::tuple(
            row.into_iter().zip(lists.iter().cycle()).map(|(at, list)| list[at].clone()).collect(),
        )
    };
    Ok(rows.into_iter().map(tuple).collect())
}

#[derive(Clone, Copy)]
enum Arrangement {
    Permutations,
    Combinations,
}

fn arrangements(subject: &Object, args: &Args, arrangement: Arrangement) -> Result<Object> {
    let items = subject.items()?;
    let next = |row: &[usize]| {
        let first = match arrangement {
            Arrangement::Permutations => 0,
            Arrangement::Combinations => row.last().map_or(0, |last| last + 1),
        };
        (first..items.len()).filter(|at| !row.contains(at)).collect()
    };
    let [length] = args.bind(["r"])?;
    let mut rows = vec![Vec::new()];
    for _ in 0..length.size(items.len())? {
        rows = grown(rows, next)?;
    }
    Ok(rows
        .into_iter()
        .map(|row| Object::tuple(row.into_iter().map(|at| items[at].clone()).collect()))
        .collect())
}
