//! The methods of Ruby's core, and of Puppet's scope, that templates use.
//!
//! Each file holds tables of them. A method that is called in another way than its entry allows is
//! lacking, like one that has no entry: it never gives a wrong value.

mod any;
mod args;
mod array;
mod classes;
mod enumerable;
mod global;
mod hash;
mod names;
mod number;
mod order;
mod patterns;
mod string;

use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::LazyLock;

pub use any::fits;
pub use args::Args;
pub use classes::{constant, is_a};
pub use enumerable::unfolded;
pub use global::{call_global, is_global};
pub use names::{changes_receiver, hands_on_a_part, sets_last_match};
pub use patterns::capture;

use super::eval::Evaluator;
use super::object::{Kind, Object};
use super::stop::{Flow, lacking, raise};

/// As the upper end of an arity.
const MANY: usize = usize::MAX;

type Body = fn(&mut Evaluator, &Args) -> Flow<Object>;

struct Method {
    /// Separated by spaces.
    names: &'static str,
    arity: RangeInclusive<usize>,
    block: TakesBlock,
    body: Body,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TakesBlock {
    No,
    Maybe,
    /// Without a block, it gives an enumerator.
    Yes,
}

type Index = foldhash::HashMap<&'static str, &'static Method>;

/// Of two methods with one name, the later counts.
fn index(tables: &[&'static [Method]]) -> Index {
    let methods = tables.iter().copied().flatten();
    methods.flat_map(|method| method.names.split(' ').map(move |name| (name, method))).collect()
}

static OF_ANY: LazyLock<Index> = LazyLock::new(|| index(&[any::ALL]));

/// The methods of each class, besides those that every object has.
static BY_CLASS: LazyLock<foldhash::HashMap<&str, Index>> = LazyLock::new(|| {
    let enumerable = |own| index(&[enumerable::ALL, order::ALL, own]);
    let classes = [
        ("NilClass", index(&[any::OF_NIL])),
        ("Integer", index(&[number::ALL, any::COMPARABLE, number::OF_INTEGER])),
        ("Float", index(&[number::ALL, any::COMPARABLE])),
        ("String", index(&[string::ALL, any::COMPARABLE, patterns::OF_STRING])),
        ("Symbol", index(&[string::OF_SYMBOL, any::COMPARABLE])),
        ("Array", enumerable(array::ALL)),
        ("Hash", enumerable(hash::ALL)),
        ("Range", enumerable(enumerable::OF_RANGE)),
        ("Enumerator", enumerable(enumerable::OF_ENUMERATOR)),
        ("Regexp", index(&[patterns::OF_REGEXP])),
        ("MatchData", index(&[patterns::OF_MATCH])),
        (super::object::SENSITIVE_CLASS, index(&[any::OF_SENSITIVE])),
    ];
    classes.into_iter().collect()
});

fn find(kind: &Kind, name: &str) -> Option<&'static Method> {
    let own = BY_CLASS.get(kind.class()).and_then(|methods| methods.get(name));
    own.or_else(|| OF_ANY.get(name)).copied()
}

/// Calls a method of an object.
pub fn call(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let result = match args.receiver.kind() {
        Kind::Opaque(opaque) => return any::call_on_opaque(evaluator, &opaque, args),
        Kind::Scope => return global::call_on_scope(evaluator, args),
        Kind::Output => return global::call_on_output(evaluator, args),
        Kind::Constant(class) if !OF_ANY.contains_key(args.name) => {
            classes::call(evaluator, &class, args)?
        }
        Kind::Exception(..) if args.name == "message" => evaluator.text_of(&args.receiver)?,
        kind => match find(&kind, args.name) {
            Some(method) => {
                // A snapshot that is still held would make a change in place copy the whole value.
                drop(kind);
                method.run(evaluator, args)?
            }
            None => return call_in_place(evaluator, &kind, args),
        },
    };
    with_inherited_keys(evaluator, result, args)
}

/// `sort!` is `sort`, whose result then replaces the receiver.
fn call_in_place(evaluator: &mut Evaluator, kind: &Kind, args: &Args) -> Flow<Object> {
    let name = match args.name {
        "delete_if" => Some("reject"),
        "keep_if" => Some("select"),
        "update" => Some("merge"),
        name => name.strip_suffix('!').filter(|name| *name != "slice"),
    };
    let is_there = names::is_method_of(kind, args.name);
    let found = name.and_then(|name| Some((name, find(kind, name)?)));
    let (name, method) = match (found, is_there) {
        (Some(found), Some(true)) => found,
        (_, Some(false)) => {
            let message = format!("{} has no method {}", kind.class(), args.name);
            return raise("NoMethodError", message);
        }
        _ => return lacking(format!("{}#{}", kind.class(), args.name)),
    };
    if method.block == TakesBlock::Yes && args.block.is_none() {
        return lacking(format!("{} without a block", args.name));
    }
    let result =
        method.run(evaluator, &Args { name, values: args.values.clone(), ..args.clone() })?;
    let is_same = matches!(evaluator.equal(&result, &args.receiver), Ok(true));
    let is_reordered = matches!(name, "map" | "collect" | "transform_values" | "merge");
    if !is_same || is_reordered {
        args.receiver.replace(result.kind());
    }
    let gives_nil = match name {
        "sub" | "gsub" => evaluator.last_match.is_nil(),
        _ => is_same && names::is_nil_if_unchanged(args.name),
    };
    Ok(if gives_nil { Object::nil() } else { args.receiver.clone() })
}

/// A new value is made from the keys of its operands. A part that is picked out keeps its own.
fn with_inherited_keys(evaluator: &mut Evaluator, result: Object, args: &Args) -> Flow<Object> {
    if !evaluator.host.follows_keys() || result.keys.is_some() {
        return Ok(result);
    }
    let is_from_text = args.receiver.as_text().is_some();
    if !is_from_text && hands_on_a_part(args.name) {
        return Ok(result);
    }
    let operands = [std::slice::from_ref(&args.receiver), &args.values].concat();
    Ok(match result.kind() {
        Kind::Nil | Kind::Hash(_) => result,
        Kind::Array(parts) if is_from_text => {
            let keys = evaluator.keys_of(&operands)?;
            parts.iter().map(|part| part.clone().with_keys(keys.clone())).collect()
        }
        // The same items in another order are still the whole list.
        Kind::Array(_) if matches!(args.name, "sort" | "sort_by" | "reverse" | "uniq") => {
            result.with_keys(args.receiver.keys.clone())
        }
        Kind::Array(_) => result,
        _ => result.with_keys(evaluator.keys_of(&operands)?),
    })
}

/// `respond_to?`
pub fn responds_to(receiver: &Object, name: &str) -> Flow<bool> {
    let kind = receiver.known_class()?;
    let is_provided = !matches!(kind, Kind::Output) && find(&kind, name).is_some();
    match names::is_method_of(&kind, name) {
        _ if is_provided => Ok(true),
        Some(is_there) => Ok(is_there),
        None if name == "unwrap" => Ok(false),
        None => lacking(format!("to know whether {} has {name}", kind.class())),
    }
}

impl Method {
    fn run(&self, evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
        let class = || args.receiver.kind().class().to_owned();
        if !self.arity.contains(&args.values.len()) {
            return lacking(format!(
                "{}#{} with {} arguments",
                class(),
                args.name,
                args.values.len()
            ));
        }
        match (self.block, args.block) {
            (TakesBlock::No, Some(_)) => lacking(format!("{}#{} with a block", class(), args.name)),
            (TakesBlock::Yes, None) => {
                let parts = [std::slice::from_ref(&args.receiver), &args.values].concat();
                Ok(Object::new(Kind::Enumerator(args.name.into(), Rc::new(parts))))
            }
            _ => (self.body)(evaluator, args),
        }
    }
}

const fn plain(names: &'static str, arity: RangeInclusive<usize>, body: Body) -> Method {
    Method { names, arity, block: TakesBlock::No, body }
}

const fn may_yield(names: &'static str, arity: RangeInclusive<usize>, body: Body) -> Method {
    Method { names, arity, block: TakesBlock::Maybe, body }
}

const fn yields(names: &'static str, arity: RangeInclusive<usize>, body: Body) -> Method {
    Method { names, arity, block: TakesBlock::Yes, body }
}

/// For the methods that give their receiver.
fn itself(_: &mut Evaluator, args: &Args) -> Flow<Object> {
    Ok(args.receiver.clone())
}
