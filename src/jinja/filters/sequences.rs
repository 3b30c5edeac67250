//! Jinja's filters on lists and dictionaries. Those that make a generator there make a list here.

use std::cmp::Ordering;

use super::super::access::{fetch_if_lazy, slice};
use super::super::collections::Shape;
use super::super::common::{Set, kept};
use super::super::stdlib::strings;
use super::super::syntax::Operator;
use super::super::{
    Args, Host, List, Object, Param, Result, ambient, compare, equal, fail, item, operators, sorted,
};
use super::{apply_filter, apply_test};

pub fn filter(
    host: &mut dyn Host,
    name: &str,
    subject: &Object,
    args: &Args,
) -> Option<Result<Object>> {
    Some(match name {
        "length" | "count" => subject.length().map(Object::from),
        "list" => subject.items().map(Object::from),
        "first" | "last" => end(subject, name),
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

fn end(subject: &Object, which: &str) -> Result<Object> {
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

/// What a path such as `a.0.b` leads to in each item; without one, the item.
struct Getter {
    steps: Vec<Object>,
    default: Option<Object>,
    folds_case: bool,
}

impl Getter {
    fn new(path: Param) -> Result<Self> {
        path.given()?
            .map_or(Ok(Self { steps: Vec::new(), default: None, folds_case: false }), Self::along)
    }

    fn along(path: &Object) -> Result<Self> {
        let step = |step: &str| {
            step.parse::<u32>().map_or_else(|_| step.into(), |index| Object::Int(index.into()))
        };
        let steps = match path.open()? {
            Object::Str(path) => path.split('.').map(step).collect(),
            other => vec![other.clone()],
        };
        Ok(Self { steps, default: None, folds_case: false })
    }

    fn or(self, default: Param) -> Result<Self> {
        Ok(Self { default: default.given()?.cloned(), ..self })
    }

    fn minding_case(self, case_sensitive: Param) -> Result<Self> {
        Ok(Self { folds_case: !case_sensitive.flag(false)?, ..self })
    }

    fn get(&self, host: &mut dyn Host, from: &Object) -> Result<Object> {
        ambient::derive(|| {
            let mut value = from.clone();
            for step in &self.steps {
                value = item(host, &value, step)?;
                if let Some(default) = &self.default
                    && value.is_undefined()?
                {
                    value = default.clone();
                }
            }
            if self.folds_case {
                fetch_if_lazy(host, &value);
                return folded(value);
            }
            Ok(value)
        })
    }

    fn all(&self, host: &mut dyn Host, subject: &Object) -> Result<Vec<Object>> {
        subject.items()?.iter().map(|item| self.get(host, item)).collect()
    }

    fn keyed(&self, host: &mut dyn Host, subject: &Object) -> Result<Vec<(Object, Object)>> {
        subject.items()?.into_iter().map(|item| Ok((self.get(host, &item)?, item))).collect()
    }
}

fn folded(value: Object) -> Result<Object> {
    Ok(match value.peek()?.0 {
        Object::Str(_) => value.str()?.to_lowercase().into(),
        _ => value,
    })
}

fn join(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    let [separator, path] = args.bind(["d", "attribute"])?;
    let items = Getter::new(path)?.all(host, subject)?;
    items.iter().for_each(|item| fetch_if_lazy(host, item));
    let texts = items.iter().map(Object::text).collect::<Result<Vec<_>>>()?;
    strings::join(
        &texts.iter().map(|text| text.as_str()).collect::<Vec<_>>(),
        &separator.or("").text()?,
    )
    .map(Object::from)
}

fn map(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    if !subject.is_true()? {
        return Ok(Vec::new().into());
    }
    let Some(name) = args.positional.first() else {
        let [path, default] = args.bind(["attribute", "default"])?;
        return Getter::along(path.required()?)?.or(default)?.all(host, subject).map(Object::from);
    };
    let (name, args) = (name.str()?, args.after(1));
    let apply = |item: &Object| {
        ambient::derive(|| ambient::nested(|| apply_filter(host, name, item, &args)))
    };
    subject.items()?.iter().map(apply).collect()
}

fn select(host: &mut dyn Host, filter: &str, subject: &Object, args: &Args) -> Result<Object> {
    if !subject.is_true()? {
        return Ok(Vec::new().into());
    }
    let has_path = filter.ends_with("attr");
    let [path] = args.pick(["attribute"]);
    let getter = has_path.then(|| Getter::along(path.required()?)).transpose()?;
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

fn in_order(keyed: Vec<(Object, Object)>, reverse: Param) -> Result<Object> {
    let is_reversed = reverse.flag(false)?;
    let order = |a: &Object, b: &Object| if is_reversed { compare(b, a) } else { compare(a, b) };
    Ok(sorted(keyed, &order)?.into_iter().map(|(_, item)| item).collect())
}

fn sort(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    let [reverse, case_sensitive, paths] = args.bind(["reverse", "case_sensitive", "attribute"])?;
    let getters = match paths.given()?.map(Object::open).transpose()? {
        Some(Object::Str(paths)) => {
            paths.split(',').map(|path| Getter::along(&path.into())).collect()
        }
        _ => vec![Getter::new(paths)],
    };
    let getters = getters
        .into_iter()
        .map(|getter| getter?.minding_case(case_sensitive))
        .collect::<Result<Vec<_>>>()?;
    // Keys are lists even for one path: equal members of a list need not have an order.
    let keyed = subject.items()?.into_iter().map(|item| {
        Ok((
            getters.iter().map(|getter| getter.get(host, &item)).collect::<Result<Object>>()?,
            item,
        ))
    });
    in_order(keyed.collect::<Result<_>>()?, reverse)
}

fn sort_entries(subject: &Object, args: &Args) -> Result<Object> {
    let [case_sensitive, by, reverse] = args.bind(["case_sensitive", "by", "reverse"])?;
    let is_by_key = match by.str("key")? {
        by @ ("key" | "value") => by == "key",
        _ => return fail("dictsort sorts by key or by value"),
    };
    let keyed = subject.dict()?.entries().into_iter().map(|(key, value)| {
        let basis = if is_by_key { Object::from(&key) } else { value.clone() };
        Ok((
            if case_sensitive.flag(false)? { basis } else { folded(basis)? },
            Object::tuple(vec![(&key).into(), value]),
        ))
    });
    in_order(keyed.collect::<Result<_>>()?, reverse)
}

fn unique(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    let [case_sensitive, path] = args.bind(["case_sensitive", "attribute"])?;
    let (getter, mut seen) = (Getter::new(path)?.minding_case(case_sensitive)?, Set::default());
    kept(subject.items()?, |item| seen.insert(&getter.get(host, item)?)).map(Object::from)
}

fn extreme(host: &mut dyn Host, wanted: Ordering, subject: &Object, args: &Args) -> Result<Object> {
    let [case_sensitive, path] = args.bind(["case_sensitive", "attribute"])?;
    let mut keyed =
        Getter::new(path)?.minding_case(case_sensitive)?.keyed(host, subject)?.into_iter();
    let Some(first) = keyed.next() else {
        return Ok(Object::undefined("an empty list has no least or greatest item"));
    };
    let best: Result<_> = keyed.try_fold(first, |best, next| {
        Ok(if compare(&next.0, &best.0)? == wanted { next } else { best })
    });
    Ok(best?.1)
}

fn sum(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    let [path, start] = args.bind(["attribute", "start"])?;
    let items = Getter::new(path)?.all(host, subject)?;
    items.iter().try_fold(start.or(Object::Int(0)), |sum, item| {
        fetch_if_lazy(host, item);
        ambient::step().and_then(|()| operators::apply(Operator::Add, &sum, item))
    })
}

fn group(host: &mut dyn Host, subject: &Object, args: &Args) -> Result<Object> {
    let [path, default, case_sensitive] = args.bind(["attribute", "default", "case_sensitive"])?;
    let exact = || Getter::along(path.required()?)?.or(default);
    let mut groups: Vec<(Object, Vec<Object>)> = Vec::new();
    for (key, item) in
        sorted(exact()?.minding_case(case_sensitive)?.keyed(host, subject)?, &compare)?
    {
        match groups.last_mut() {
            Some((last, members)) if equal(last, &key)? => members.push(item),
            _ => groups.push((key, vec![item])),
        }
    }
    let pair = |(_, members): (Object, Vec<Object>)| {
        Ok(Object::List(List::new(
            Shape::Group,
            vec![exact()?.get(host, &members[0])?, members.into()],
        )))
    };
    groups.into_iter().map(pair).collect()
}

fn batch(subject: &Object, args: &Args) -> Result<Object> {
    let [size, fill] = args.bind(["linecount", "fill_with"])?;
    let (size, fill) = (size.size(0)?, fill.given()?);
    if size == 0 {
        return fail("a batch must hold at least one item");
    }
    ambient::reserve(fill.map_or(0, |_| size.saturating_mul(size_of::<Object>())))?;
    let filled = |row: &[Object]| {
        row.iter().chain(fill.into_iter().cycle()).take(size).cloned().collect::<Object>()
    };
    Ok(subject.items()?.chunks(size).map(filled).collect())
}

fn columns(subject: &Object, args: &Args) -> Result<Object> {
    let [count, fill] = args.bind(["slices", "fill_with"])?;
    let (count, fill, mut items) = (count.size(0)?, fill.given()?, subject.items()?.into_iter());
    let Some(height) = items.len().checked_div(count) else {
        return fail("there must be at least one slice");
    };
    ambient::steps(count.saturating_mul(8))?;
    let taller = items.len() % count;
    let column = |index| {
        let own = items.by_ref().take(height + usize::from(index < taller));
        own.chain(fill.filter(|_| index >= taller).cloned()).collect::<Object>()
    };
    Ok((0..count).map(column).collect())
}
