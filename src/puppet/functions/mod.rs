//! The functions that manifests call: Puppet's own, and the common ones of stdlib.
//!
//! Each file holds a table of them. The evaluator checks the count of arguments, and handles
//! unknowns and secrets by the kind of `Body`.

mod args;
mod catalog;
mod collections;
mod convert;
mod files;
mod iterate;
mod lookup;
mod numbers;
pub mod old_kind;
mod patterns;
mod random;
mod sprintf;
mod stdlib;
mod text;

use std::ops::RangeInclusive;
use std::sync::LazyLock;

pub use args::Args;
pub use stdlib::is_in_stdlib;

use super::data::{Flow, Val, fail};
use super::eval::Compiler;

/// As the upper end of an arity.
const MANY: usize = usize::MAX;

pub struct Function {
    name: &'static str,
    arity: RangeInclusive<usize>,
    pub body: Body,
}

type Pure = fn(&Args) -> Flow<Val>;
type Compiling = fn(&mut Compiler, &Args) -> Flow<Val>;

#[derive(Clone, Copy)]
pub enum Body {
    /// It reads all of its arguments: any unknown in them is its result, and any secret makes that a secret.
    Whole(Pure),
    /// It only moves items about, which stay unknown or secret each by itself.
    Shape(Pure),
    /// It calls a lambda, or reads variables, files or data.
    Compiling(Compiling),
    /// It adds to the catalog, which is incomplete if an argument is unknown.
    Declaring(Compiling),
}

type Index = foldhash::HashMap<&'static str, &'static Function>;

static BUILT_IN: LazyLock<Index> = LazyLock::new(|| {
    index(&[
        catalog::ALL,
        collections::ALL,
        convert::ALL,
        files::ALL,
        iterate::ALL,
        lookup::ALL,
        numbers::ALL,
        patterns::ALL,
        text::ALL,
    ])
});
static STDLIB: LazyLock<Index> = LazyLock::new(|| index(&stdlib::TABLES));

fn index(tables: &[&'static [Function]]) -> Index {
    tables.iter().copied().flatten().map(|function| (function.name, function)).collect()
}

pub fn built_in(name: &str) -> Option<&'static Function> {
    BUILT_IN.get(name).copied()
}

/// Since version 9, stdlib has many of them under its own name.
pub fn of_stdlib(name: &str) -> Option<&'static Function> {
    STDLIB.get(name).or_else(|| STDLIB.get(name.strip_prefix("stdlib::")?)).copied()
}

/// Whether a function that is provided here adds to the catalog.
pub fn declares(name: &str) -> bool {
    let function = built_in(name).or_else(|| of_stdlib(name));
    function.is_some_and(|function| matches!(function.body, Body::Declaring(_)))
}

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    let mut names: Vec<&str> = BUILT_IN.keys().copied().collect();
    names.sort_unstable();
    names.into_iter()
}

impl Function {
    /// Whether it fails on some strings and lets others pass, and does nothing else.
    pub fn validates_text(&self) -> bool {
        self.name.starts_with("validate_")
            && !matches!(
                self.name,
                "validate_string" | "validate_array" | "validate_hash" | "validate_legacy"
            )
    }

    pub fn check_arity(&self, args: &Args) -> Flow<()> {
        let least = *self.arity.start();
        let most = *self.arity.end();
        let given = args.values.len();
        let wanted = match most {
            _ if self.arity.contains(&given) => return Ok(()),
            MANY => format!("at least {least}"),
            _ if most == least => least.to_string(),
            _ => format!("{least} to {most}"),
        };
        fail(format!("{} takes {wanted} arguments, not {given}", args.name))
    }
}

const fn whole(name: &'static str, arity: RangeInclusive<usize>, body: Pure) -> Function {
    Function { name, arity, body: Body::Whole(body) }
}

const fn shape(name: &'static str, arity: RangeInclusive<usize>, body: Pure) -> Function {
    Function { name, arity, body: Body::Shape(body) }
}

const fn compiling(name: &'static str, arity: RangeInclusive<usize>, body: Compiling) -> Function {
    Function { name, arity, body: Body::Compiling(body) }
}

const fn declaring(name: &'static str, arity: RangeInclusive<usize>, body: Compiling) -> Function {
    Function { name, arity, body: Body::Declaring(body) }
}

/// For functions that only write to a log.
fn nothing(_: &Args) -> Flow<Val> {
    Ok(Val::Undef)
}
