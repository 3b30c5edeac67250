//! Jinja's filters on lists and dictionaries. Those that make a generator there make a list here.

use std::cmp::Ordering;

use super::{apply_filter, apply_test};
use crate::jinja::access::slice;
use crate::jinja::collections::Shape;
use crate::jinja::common::{Set, kept};
use crate::jinja::lazy::fetch_if_lazy;
use crate::jinja::stdlib::strings;
use crate::jinja::syntax::Operator;
use crate::jinja::{
    Args, Dict, Host, List, Object, Param, Result, budget, compare, equal, fail, item, operators,
    secrecy, sorted,
};
use crate::value::Text;

pub fn filter(
    host: &mut dyn Host,
    name: &str,
    subject: &Object,
    args: &Args,
) -> Option<Result<Object>> {
    Some(match name {
        "length" | "count" => subject.length().map(Object::from),
        "list" => subject.items().map(Object::from),
        "first" | "last" => first_or_last(subject, name),
        "reverse" => reverse(subject),
        "items" => match subject.is_undefined() {
            Ok(true) => Ok(Vec::new().into()),
            _ => subject.dict().map(|dict| dict.pairs().into()),
        },
        "join" => join(host, subject, args),
        "map" => map(host, subject, args),
        "select" | "reject" | "selectattr" | "rejectattr" => select(host, name, subject, args),
        "sort" => sort(host, subject, args),
        "dictsort" => sort_entries(subject, args),
        "unique" => unique(host, subject, args),
        "min" => extreme(host, Ordering::Less, subject, args),
        "max" => extreme(host, Ordering::Greater, subject, args),
        "sum" => sum(host, subject, args),
        "groupby" => group(host, subject, args),
        "batch" => batch(subject, args),
        "slice" => columns(subject, args),
        _ => return None,
    })
}

fn first_or_last(subject: &Object, which: &str) -> Result<Object> {
    let index = |length: usize| if which == "first" { 0 } else { length.saturating_sub(1) };
    let found = match subject.open()? {
        Object::List(list) => list.get(index(list.len())),
        other => other.items().map(|items| items.get(index(items.len())).cloned())?,
    };
    Ok(found.unwrap_or_else(|| {
        Object::undefined(format!("there is no {which} item: the list is empty"))
    }))
}

fn reverse(subject: &Object) -> Result<Object> {
    match subject.open()? {
        text @ Object::Str(_) => slice(text, &[Object::None, Object::None, Object::Int(-1)]),
        other => Ok(other.items()?.into_iter().rev().collect()),
    }
}

/// Follows a path such as `a.0.b` in each item, as Jinja's `make_attrgetter` does. Without a path
/// it gives the item itself.
struct AttributeGetter {
    steps: Vec<Object>,
    default: Option<Object>,
    ignores_case: bool,
}

impl AttributeGetter {
    fn new(path: Param) -> Result<Self> {
        path.given()?
            .map_or(Ok(Self { steps: Vec::new(), default: None, ignores_case: false }), Self::along)
    }

    fn along(path: &Object) -> Result<Self> {
        let step = |step: &str| {
            step.parse::<u32>().map_or_else(|_| step.into(), |index| Object::Int(index.into()))
        };
        let steps = match path.open()? {
            Object::Str(path) => path.split('.').map(step).collect(),
            other => vec![other.clone()],
        };
        Ok(Self { steps, default: None, ignores_case: false })
    }

    fn or(self, default: Param) -> Result<Self> {
        Ok(Self { default: default.given()?.cloned(), ..self })
    }

    fn with_case(self, case_sensitive: Param) -> Result<Self> {
        Ok(Self { ignores_case: !case_sensitive.flag(false)?, ..self })
    }

    fn get(&self, host: &mut dyn Host, from: &Object) -> Result<Object> {
        secrecy::derive(|| {
            let mut value = from.clone();
            for step in &self.steps {
                value = item(host, &value, step)?;
                if let Some(default) = &self.default
                    && value.is_undefined()?
                {
                    value = default.clone();
                }
            }
            if self.ignores_case {
                fetch_if_lazy(host, &value);
                return lowered(value);
            }
            Ok(value)
        })
    }

    fn all(&self, host: &mut dyn Host, subject: &Object) -> Result<Vec<Object>> {
        subject.items()?.iter().map(|item| self.get(host, item)).collect()
    }

    /// Each item of `subject`, after what the path leads to in it.
    fn keyed(&self, host: &mut dyn Host, subject: &Object) -> Result<Vec<(Object, Object)>> {
        subject.items()?.into_iter().map(|item| Ok((self.get(host, &item)?, item))).collect()
    }
}

fn lowered(value: Object) -> Result<Object> {
    Ok(match value.peek()?.0 {
        Object::Str(_) => value.str()?.to_lowercase().into(),
        _ => value,
    })
}

fn join(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    let [separator, path] = args.bind(["d", "attribute"])?;
    let items = AttributeGetter::new(path)?.all(host, subject)?;
    for item in &items {
        fetch_if_lazy(host, item);
    }
    let texts = items.iter().map(Object::text).collect::<Result<Vec<_>>>()?;
    let texts: Vec<&str> = texts.iter().map(Text::as_str).collect();
    strings::join(&texts, &separator.or("").text()?).map(Object::from)
}

fn map(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    if !subject.is_true()? {
        return Ok(Vec::new().into());
    }
    let Some(name) = args.positional.first() else {
        let [path, default] = args.bind(["attribute", "default"])?;
        return AttributeGetter::along(path.required()?)?
            .or(default)?
            .all(host, subject)
            .map(Object::from);
    };
    let name = name.str()?;
    let args = args.after(1);
    let apply = |item: &Object| {
        secrecy::derive(|| budget::nested(|| apply_filter(host, name, item, &args)))
    };
    subject.items()?.iter().map(apply).collect()
}

/// The filters `select`, `reject`, `selectattr` and `rejectattr`.
fn select(host: &mut dyn Host, filter: &str, subject: &Object, args: &Args) -> Result<Object> {
    if !subject.is_true()? {
        return Ok(Vec::new().into());
    }
    let has_path = filter.ends_with("attr");
    let [path] = args.pick(["attribute"]);
    let getter = has_path.then(|| AttributeGetter::along(path.required()?)).transpose()?;
    let test = args.positional.get(usize::from(has_path)).map(Object::str).transpose()?;
    let args = args.after(usize::from(has_path) + 1);
    let chosen = kept(subject.items()?, |item| {
        let value =
            getter.as_ref().map_or_else(|| Ok(item.clone()), |getter| getter.get(host, item))?;
        let passes = match test {
            Some(test) => apply_test(host, test, &value, &args)?,
            None => {
                fetch_if_lazy(host, &value);
                value.is_true()?
            }
        };
        Ok(passes == filter.starts_with("select"))
    });
    chosen.map(Object::from)
}

fn sorted_items(keyed: Vec<(Object, Object)>, reverse: Param) -> Result<Object> {
    let is_reversed = reverse.flag(false)?;
    let order = |a: &Object, b: &Object| if is_reversed { compare(b, a) } else { compare(a, b) };
    Ok(sorted(keyed, &order)?.into_iter().map(|(_, item)| item).collect())
}

fn sort(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    let [reverse, case_sensitive, paths] = args.bind(["reverse", "case_sensitive", "attribute"])?;
    let getters = match paths.given()?.map(Object::open).transpose()? {
        Some(Object::Str(paths)) => {
            paths.split(',').map(|path| AttributeGetter::along(&path.into())).collect()
        }
        _ => vec![AttributeGetter::new(paths)],
    };
    let getters = getters
        .into_iter()
        .map(|getter| getter?.with_case(case_sensitive))
        .collect::<Result<Vec<_>>>()?;
    // Keys are lists even for one path: equal members of a list need not have an order.
    let mut keyed = Vec::new();
    for item in subject.items()? {
        let key: Result<Object> = getters.iter().map(|getter| getter.get(host, &item)).collect();
        keyed.push((key?, item));
    }
    sorted_items(keyed, reverse)
}

fn sort_entries(subject: &Object, args: &Args) -> Result<Object> {
    let [case_sensitive, by, reverse] = args.bind(["case_sensitive", "by", "reverse"])?;
    let is_by_key = match by.str("key")? {
        by @ ("key" | "value") => by == "key",
        _ => return fail("dictsort sorts by key or by value"),
    };
    let mut keyed = Vec::new();
    for (key, value) in subject.dict()?.entries() {
        let basis = if is_by_key { Object::from(&key) } else { value.clone() };
        let basis = if case_sensitive.flag(false)? { basis } else { lowered(basis)? };
        keyed.push((basis, Object::tuple(vec![Dict::key_object(&key, &value), value])));
    }
    sorted_items(keyed, reverse)
}

fn unique(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    let [case_sensitive, path] = args.bind(["case_sensitive", "attribute"])?;
    let getter = AttributeGetter::new(path)?.with_case(case_sensitive)?;
    let mut seen = Set::default();
    kept(subject.items()?, |item| seen.insert(&getter.get(host, item)?)).map(Object::from)
}

/// The filters `min` and `max`.
fn extreme(host: &mut dyn Host, wanted: Ordering, subject: &Object, args: &Args) -> Result<Object> {
    let [case_sensitive, path] = args.bind(["case_sensitive", "attribute"])?;
    let mut keyed =
        AttributeGetter::new(path)?.with_case(case_sensitive)?.keyed(host, subject)?.into_iter();
    let Some((mut best_key, mut best)) = keyed.next() else {
        return Ok(Object::undefined("an empty list has no least or greatest item"));
    };
    for (key, item) in keyed {
        if compare(&key, &best_key)? == wanted {
            best_key = key;
            best = item;
        }
    }
    Ok(best)
}

fn sum(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    let [path, start] = args.bind(["attribute", "start"])?;
    let items = AttributeGetter::new(path)?.all(host, subject)?;
    let mut sum = start.or(Object::Int(0));
    for item in &items {
        fetch_if_lazy(host, item);
        budget::step()?;
        sum = operators::apply(Operator::Add, &sum, item)?;
    }
    Ok(sum)
}

fn group(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    let [path, default, case_sensitive] = args.bind(["attribute", "default", "case_sensitive"])?;
    let exact = || AttributeGetter::along(path.required()?)?.or(default);
    let mut groups: Vec<(Object, Vec<Object>)> = Vec::new();
    let keyed = exact()?.with_case(case_sensitive)?.keyed(host, subject)?;
    for (key, item) in sorted(keyed, &compare)? {
        match groups.last_mut() {
            Some((last, members)) if equal(last, &key)? => members.push(item),
            _ => groups.push((key, vec![item])),
        }
    }
    let pair = |(_, members): (Object, Vec<Object>)| {
        // A group is named as its first member spells the key.
        let grouper = exact()?.get(host, &members[0])?;
        Ok(Object::List(List::new(Shape::Group, vec![grouper, members.into()])))
    };
    groups.into_iter().map(pair).collect()
}

fn batch(subject: &Object, args: &Args) -> Result<Object> {
    let [size, fill] = args.bind(["linecount", "fill_with"])?;
    let size = size.size(0)?;
    let fill = fill.given()?;
    if size == 0 {
        return fail("a batch must hold at least one item");
    }
    budget::reserve(fill.map_or(0, |_| size.saturating_mul(size_of::<Object>())))?;
    let filled = |row: &[Object]| {
        row.iter().chain(fill.into_iter().cycle()).take(size).cloned().collect::<Object>()
    };
    Ok(subject.items()?.chunks(size).map(filled).collect())
}

/// The filter `slice`, which deals the items into columns of nearly equal height.
fn columns(subject: &Object, args: &Args) -> Result<Object> {
    let [count, fill] = args.bind(["slices", "fill_with"])?;
    let count = count.size(0)?;
    let fill = fill.given()?;
    let mut items = subject.items()?.into_iter();
    let Some(height) = items.len().checked_div(count) else {
        return fail("there must be at least one slice");
    };
    budget::steps(count.saturating_mul(8))?;
    let taller = items.len() % count;
    let column = |index| {
        let own = items.by_ref().take(height + usize::from(index < taller));
        own.chain(fill.filter(|_| index >= taller).cloned()).collect::<Object>()
    };
    Ok((0..count).map(column).collect())
}
