//! The methods that every object has, those of the small classes, and those of opaque values.

use std::cmp::Ordering;

use super::{Args, MANY, Method, OF_ANY, is_a, itself, may_yield, patterns, plain, responds_to};
use crate::erb::eval::Evaluator;
use crate::erb::object::{Cause, Entries, Kind, Object, Opaque, Shape};
use crate::erb::stop::{Flow, Stop, lacking, raise};
use crate::ruby;
use crate::value::Value;

pub const ALL: &[Method] = &[
    plain("nil?", 0..=0, |_, args| Ok(matches!(args.receiver.known_class()?, Kind::Nil).into())),
    plain("!", 0..=0, |_, args| Ok((!args.receiver.is_true()?).into())),
    plain("==", 1..=1, |it, args| Ok(it.equal(&args.receiver, &args.values[0])?.into())),
    plain("!=", 1..=1, |it, args| Ok((!it.equal(&args.receiver, &args.values[0])?).into())),
    plain("===", 1..=1, |it, args| Ok(fits(it, &args.receiver, &args.values[0])?.into())),
    plain("eql?", 1..=1, |it, args| {
        let [own, other] = [args.receiver.known_class()?, args.values[0].known_class()?];
        Ok((own.class() == other.class() && it.equal(&args.receiver, &args.values[0])?).into())
    }),
    plain("<=>", 1..=1, |it, args| {
        Ok(it.compare(&args.receiver, &args.values[0])?.map(|it| Object::from(it as i64)).into())
    }),
    plain("=~", 1..=1, |_, _| Ok(Object::nil())),
    plain("!~", 1..=1, |it, args| {
        Ok((!it.send(&args.receiver, "=~", args.values.clone())?.is_true()?).into())
    }),
    plain("is_a? kind_of?", 1..=1, |_, args| {
        Ok(is_a(&args.receiver.known_class()?, &class_argument(args)?).into())
    }),
    plain("instance_of?", 1..=1, |_, args| {
        Ok((args.receiver.known_class()?.class() == class_argument(args)?).into())
    }),
    plain("class", 0..=0, |_, args| {
        Ok(Object::new(Kind::Constant(args.receiver.known_class()?.class().into())))
    }),
    plain("respond_to?", 1..=1, |_, args| Ok(responds_to(&args.receiver, &args.word(0)?)?.into())),
    plain("to_s", 0..=0, |it, args| it.text_of(&args.receiver)),
    plain("inspect", 0..=0, |it, args| Ok(Object::text(it.whole(&args.receiver)?.inspect()))),
    plain("to_json", 0..=0, |it, args| json(it, &args.receiver, ruby::to_json)),
    plain("to_yaml", 0..=0, |it, args| yaml(it, &args.receiver)),
    plain("dup clone", 0..=0, |it, args| {
        // The two share their items until one changes, which then copies them all.
        it.spend(args.own_array().len() + args.own_hash().len())?;
        Ok(Object::new(args.receiver.kind()).with_keys(args.receiver.keys.clone()))
    }),
    plain("freeze itself", 0..=0, itself),
    may_yield("then yield_self", 0..=0, |it, args| args.yield_one(it, &args.receiver)),
    may_yield("tap", 0..=0, |it, args| args.yield_one(it, &args.receiver).and(itself(it, args))),
];

pub const COMPARABLE: &[Method] = &[
    plain("< <= > >=", 1..=1, |it, args| {
        let order = ordered(it, &args.receiver, &args.values[0])?;
        Ok(match order {
            Ordering::Less => args.name.starts_with('<'),
            Ordering::Equal => args.name.ends_with('='),
            Ordering::Greater => args.name.starts_with('>'),
        }
        .into())
    }),
    plain("between?", 2..=2, |it, args| {
        let is_above = ordered(it, &args.receiver, &args.values[0])?.is_ge();
        Ok((is_above && ordered(it, &args.receiver, &args.values[1])?.is_le()).into())
    }),
    plain("clamp", 2..=2, |it, args| {
        if ordered(it, &args.receiver, &args.values[0])?.is_lt() {
            return Ok(args.get(0));
        }
        let is_above = ordered(it, &args.receiver, &args.values[1])?.is_gt();
        Ok(if is_above { args.get(1) } else { args.receiver.clone() })
    }),
];

pub const OF_NIL: &[Method] = &[
    plain("to_a", 0..=0, |_, _| Ok(Object::array(Vec::new()))),
    plain("to_h", 0..=0, |_, _| Ok(Object::hash(Entries::default()))),
    plain("to_i", 0..=0, |_, _| Ok(0.into())),
    plain("to_f", 0..=0, |_, _| Ok(0.0.into())),
];

pub const OF_SENSITIVE: &[Method] =
    &[plain("unwrap", 0..=0, |_, args| match args.receiver.kind() {
        Kind::Sensitive(inner) => Ok(inner.first().cloned().into()),
        _ => lacking("unwrap"),
    })];

/// `dig`, for arrays and hashes.
pub const DIG: Method = plain("dig", 1..=MANY, |it, args| {
    let mut value = args.receiver.clone();
    for step in &args.values {
        value = match value.known_class()? {
            Kind::Nil => break,
            Kind::Array(_) | Kind::Hash(_) => it.send(&value, "[]", vec![step.clone()])?,
            other => return raise("TypeError", format!("{} has no method dig", other.class())),
        };
    }
    Ok(value)
});

/// Calls what can be answered without looking inside the receiver.
pub fn call_on_opaque(evaluator: &mut Evaluator, opaque: &Opaque, args: &Args) -> Flow<Object> {
    let is_text = matches!(opaque.shape, Shape::Text | Shape::FilledText);
    match (args.name, args.values.as_slice(), &opaque.cause) {
        ("empty?", [], _) if opaque.shape == Shape::FilledText => return Ok(false.into()),
        ("+" | "<<", [other], _) if is_text && matches!(other.known_class()?, Kind::Str(_)) => {
            let joined = evaluator.joined(&[args.receiver.clone(), other.clone()])?;
            if args.name == "+" {
                return Ok(joined);
            }
            args.receiver.replace(joined.kind());
            return Ok(args.receiver.clone());
        }
        ("dig", [_, ..], _) if opaque.shape == Shape::Hash => return DIG.run(evaluator, args),
        ("[]", [key], Cause::Given(token)) => {
            if let Some(entry) = evaluator.host.entry(*token, key)? {
                return Ok(entry);
            }
        }
        ("=~", ..) => {}
        (name, ..) => {
            if let Some(method) = OF_ANY.get(name) {
                return method.run(evaluator, args);
            }
        }
    }
    Err(Stop::Unknown(args.receiver.clone()))
}

/// Ruby's `===`, by which `when` and `grep` choose.
pub fn fits(evaluator: &mut Evaluator, pattern: &Object, subject: &Object) -> Flow<bool> {
    match (pattern.kind(), subject.known_class()?) {
        (Kind::Constant(class), kind) => Ok(is_a(&kind, &class)),
        (Kind::Regexp(pattern), Kind::Str(_) | Kind::Symbol(_)) => {
            let (Kind::Str(text) | Kind::Symbol(text)) = subject.known()? else { return Ok(false) };
            Ok(patterns::search(evaluator, &pattern, &text, subject)?.is_some())
        }
        (Kind::Regexp(_), _) => Ok(false),
        (Kind::Range(range), kind) => Ok(kind.as_float().is_some_and(|number| {
            let is_before =
                |end: f64| if range.excludes_end { number < end } else { number <= end };
            range.start.is_none_or(|start| number >= start as f64)
                && range.end.is_none_or(|end| is_before(end as f64))
        })),
        _ => evaluator.equal(pattern, subject),
    }
}

/// The order of two values, where Ruby fails if they have none.
pub fn ordered(evaluator: &mut Evaluator, left: &Object, right: &Object) -> Flow<Ordering> {
    evaluator.compare(left, right)?.ok_or_else(|| {
        let [left, right] = [left.kind(), right.kind()];
        let message = format!("{} cannot be compared with {}", left.class(), right.class());
        Stop::raised("ArgumentError", message)
    })
}

fn class_argument(args: &Args) -> Flow<crate::value::Text> {
    if let Kind::Constant(class) = args.get(0).kind() {
        Ok(class)
    } else {
        args.wrong(0, "a class")
    }
}

pub fn json(
    evaluator: &mut Evaluator,
    value: &Object,
    write: fn(&Value) -> Option<String>,
) -> Flow<Object> {
    let data = evaluator.whole(value)?.data(|symbol| Ok(symbol.into()))?;
    let Some(text) = write(&data) else { return lacking("this value as JSON") };
    evaluator.pay_for_bytes(text.len())?;
    Ok(Object::text(text))
}

pub fn yaml(evaluator: &mut Evaluator, value: &Object) -> Flow<Object> {
    let whole = evaluator.whole(value)?;
    let data = whole.data(|_| lacking("a symbol as YAML"))?;
    let Some(text) = ruby::to_yaml(&data).filter(|_| !whole.repeats_a_collection()) else {
        return lacking("this value as YAML");
    };
    evaluator.pay_for_bytes(text.len())?;
    Ok(Object::text(text))
}
