//! The functions that ask Hiera.

use super::{Args, Function, compiling, declaring};
use crate::diagnostic::Diagnostic;
use crate::hiera::{Caller, LookupRequest, Merge};
use crate::puppet::data::{Flow, Val, fail};
use crate::puppet::eval::Compiler;

pub const ALL: &[Function] = &[
    compiling("lookup", 1..=4, lookup),
    compiling("hiera", 1..=3, |it, args| legacy(it, args, &Merge::First)),
    compiling("hiera_array", 1..=3, |it, args| legacy(it, args, &Merge::Unique)),
    compiling("hiera_hash", 1..=3, |it, args| legacy(it, args, &Merge::Hash)),
    declaring("hiera_include", 1..=3, |it, args| {
        let classes = legacy(it, args, &Merge::Unique)?;
        super::catalog::include(it, classes.items(), args).map(|_| Val::Undef)
    }),
];

/// One question, in whichever of `lookup`'s forms it was put.
struct Question<'a> {
    names: &'a Val,
    of_type: Option<&'a Val>,
    merge: Option<&'a Val>,
    default: Option<&'a Val>,
    /// The hash of options, or `undef`.
    options: &'a Val,
}

impl<'a> Question<'a> {
    fn read(args: &'a Args) -> Flow<Self> {
        let (names, options) = match args.values.as_slice() {
            [options @ Val::Hash(_)] => (options.get("name").unwrap_or(&Val::Undef), options),
            [names, options @ Val::Hash(_)] => (names, options),
            _ => {
                let [of_type, merge, default] = [1, 2, 3].map(|index| args.values.get(index));
                return Ok(Self {
                    names: args.get(0),
                    of_type,
                    merge,
                    default,
                    options: &Val::Undef,
                });
            }
        };
        let valid =
            ["name", "value_type", "merge", "default_value", "default_values_hash", "override"];
        let mut given = options.as_hash().into_iter().flat_map(|options| options.keys());
        if let Some(stray) = given.find(|name| !valid.contains(&name.to_string().as_str())) {
            return fail(format!("lookup has no option {stray}"));
        }
        let [of_type, merge, default] =
            ["value_type", "merge", "default_value"].map(|name| options.get(name));
        Ok(Self { names, of_type, merge, default, options })
    }

    fn listed(&self, option: &str, name: &Val) -> Option<Val> {
        self.options.get(option)?.as_hash()?.get(name).cloned()
    }
}

fn lookup(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let question = Question::read(args)?;
    let merge = match question.merge.filter(|merge| !merge.is_undef()) {
        Some(merge) => Some(Merge::from_value(&merge.wholly_known()?.to_value(args.at))?),
        None => None,
    };
    let has_default =
        question.default.is_some() || question.options.get("default_values_hash").is_some();
    let is_required = !has_default && args.lambda.is_none() && question.names.items().len() == 1;
    let mut found = None;
    for name in question.names.items() {
        found = match found.or_else(|| question.listed("override", name)) {
            None => ask(compiler, name, merge.as_ref(), is_required, args)?,
            found => found,
        };
    }
    let found = found.or_else(|| {
        question.names.items().iter().find_map(|it| question.listed("default_values_hash", it))
    });
    let value =
        found.map_or_else(|| fall_back(compiler, args, question.names, question.default), Ok)?;
    match question.of_type {
        Some(Val::Type(of_type)) => compiler.require_type(of_type, &value, args.at, || {
            format!("the lookup of {}", question.names.describe())
        })?,
        None | Some(Val::Undef | Val::Unknown(_)) => {}
        Some(_) => return args.wrong(1, "a type"),
    }
    Ok(value)
}

fn legacy(compiler: &mut Compiler, args: &Args, merge: &Merge) -> Flow<Val> {
    // The oldest way to call them is with one array of all arguments.
    let values = if args.values.len() == 1 { args.get(0).items() } else { &args.values };
    let name = values.first().unwrap_or(&Val::Undef);
    if compiler.hiera.has_version_3() && values.get(2).is_some_and(|level| !level.is_undef()) {
        return Ok(compiler.unknown(
            format!("the level that {} puts first", args.name),
            args.at,
            "is not modelled",
        ));
    }
    let is_required = values.len() < 2 && args.lambda.is_none();
    ask(compiler, name, Some(merge), is_required, args)?
        .map_or_else(|| fall_back(compiler, args, name, values.get(1)), Ok)
}

fn ask(
    compiler: &mut Compiler,
    name: &Val,
    merge: Option<&Merge>,
    is_required: bool,
    args: &Args,
) -> Flow<Option<Val>> {
    match name.known()? {
        Val::Str(key) => {
            let caller = if args.name == "lookup" { Caller::Lookup } else { Caller::HieraFunction };
            let found =
                compiler.lookup(&LookupRequest { key, merge, caller, is_required }, args.at)?;
            // A module's own data is the weakest layer, which counts for a merge or for want of another.
            let module = key.split_once("::").map(|(module, _)| module).filter(|module| {
                let is_settled =
                    found.is_some() && merge.is_none_or(|it| matches!(it, Merge::First));
                !is_settled
                    && compiler.hiera.reads_modules(caller)
                    && compiler.environment.lacks(module)
            });
            let unknown = module
                .map(|module| compiler.of_missing_module(format!("key {key}"), module, args.at));
            Ok(unknown.or(found.map(|(value, _)| value)))
        }
        other => fail(format!("{} takes the name of a key, not {}", args.name, other.describe())),
    }
}

fn fall_back(
    compiler: &mut Compiler,
    args: &Args,
    names: &Val,
    default: Option<&Val>,
) -> Flow<Val> {
    match (args.lambda, default) {
        (Some(lambda), _) => {
            compiler.yield_to(args, vec![names.clone(); lambda.parameters().len().min(1)])
        }
        (None, Some(default)) => Ok(default.clone()),
        (None, None) => {
            let cause = Diagnostic::new(format!("{} finds no value for {names}", args.name));
            Err(cause.for_want_of(names.to_string()).into())
        }
    }
}
