//! stdlib's functions that look at the catalog, the facts or the modules.

use super::super::catalog::create;
use super::super::collections::dig;
use super::super::{
    Args, Function, MANY, compiling, declaring, files, nothing, numbers, random, shape,
};
use crate::puppet::catalog::{Class, Reference};
use crate::puppet::data::{Entries, Flow, Val, fail};
use crate::puppet::eval::Compiler;

pub const ALL: &[Function] = &[
    declaring("ensure_resource", 2..=3, |it, args| {
        ensure(it, args.text(0)?, args.get(1), &attributes(args, 2)?, args).map(|()| Val::Undef)
    }),
    declaring("ensure_resources", 2..=3, |it, args| {
        ensure_each(it, args.text(0)?, args.hash(1)?, &attributes(args, 2)?, args)
    }),
    declaring("ensure_packages", 1..=2, ensure_packages),
    compiling("defined_with_params", 1..=2, |it, args| {
        let wanted =
            if *args.get(1) == Val::text("") { Entries::default() } else { attributes(args, 1)? };
        exists_with(it, &reference(args)?, &wanted).map(Val::Bool)
    }),
    compiling("getparam", 2..=2, |it, args| {
        let name = args.text(1)?;
        if name.is_empty() {
            return Ok(Val::text(""));
        }
        let reference = reference(args)?;
        let found = it.table.find(&reference);
        if found.is_none_or(|id| {
            it.table[id].class == Class::Opaque && it.table[id].get(name).is_none()
        }) && let Some(module) = it.might_have_declared(&reference)
        {
            return Ok(it.hanging_on(format!("the {name} of {reference}"), &module, args.at));
        }
        Ok(found.and_then(|id| it.attribute_of(id, name)).cloned().unwrap_or(Val::text("")))
    }),
    compiling("assert_private", 0..=1, |it, args| {
        if it.variable("module_name", args.at)? == it.variable("caller_module_name", args.at)? {
            return Ok(Val::Undef);
        }
        fail(args.text_or(0, &format!("{} is private", it.table[it.container()].reference))?)
    }),
    shape("deprecation", 2..=3, nothing),
    compiling("fact", 1..=1, |it, args| fact(it, args.text(0)?, args)),
    compiling("os_version_gte", 2..=2, |it, args| {
        let is_new = args.name.starts_with("stdlib::") || it.hiera.server().drops_legacy_facts();
        let name = fact(it, if is_new { "os.name" } else { "operatingsystem" }, args)?;
        let major =
            fact(it, if is_new { "os.release.major" } else { "operatingsystemmajrelease" }, args)?;
        Ok(Val::Bool(
            name.known()? == args.get(0)
                && numbers::compare_versions(&major.known()?.to_string(), args.text(1)?).is_ge(),
        ))
    }),
    compiling("get_module_path", 1..=1, |it, args| {
        match it.environment.modules.get(args.text(0)?) {
            Some(home) => Ok(files::absolute(it, home)),
            None if it.environment.lacks(args.text(0)?) => {
                Ok(it.of_missing_module("its directory".to_owned(), args.text(0)?, args.at))
            }
            None => Err(it.not_found("module", args.text(0)?).into()),
        }
    }),
    compiling("is_function_available", 1..=1, |it, args| it.has_function(args.text(0)?, args.at)),
    compiling("fqdn_rotate", 1..=MANY, |it, args| {
        if args.get(0).as_array().is_none() {
            args.text(0)?;
        }
        let mut items = super::super::iterate::items(args, 0)?;
        let name = match it.variable("::fqdn", args.at)? {
            Some(name) if !args.name.starts_with("stdlib::") => name,
            _ => Val::text(numbers::fqdn(it, args)?),
        };
        let seed = Val::pair(name, Val::array(args.from(1).to_vec()));
        let offset = random::below(
            items.len() as u64,
            &super::super::collections::joined(seed.wholly_known()?.items(), ":")?,
        );
        items.rotate_left(offset as usize);
        Ok(super::super::iterate::like_the_first(args, items))
    }),
];

fn reference(args: &Args) -> Flow<Reference> {
    Reference::of(args.get(0)).map_or_else(|| args.wrong(0, "a reference to a resource"), Ok)
}

fn attributes(args: &Args, index: usize) -> Flow<Entries> {
    if args.get(index).is_undef() { Ok(Entries::default()) } else { args.hash(index).cloned() }
}

/// An unknown attribute may well be equal, and taking it so avoids a false duplicate.
fn exists_with(compiler: &Compiler, reference: &Reference, wanted: &Entries) -> Flow<bool> {
    let Some(id) = compiler.table.find(reference).filter(|id| *id != compiler.container()) else {
        return Ok(false);
    };
    // Since stdlib 8.6, ensure_packages takes these two for the same.
    let is_present =
        |value: &Val| value.as_text().is_some_and(|it| it == "present" || it == "installed");
    Ok(wanted.iter().all(|(name, wanted)| {
        let value = compiler.attribute_of(id, &name.to_string()).unwrap_or(&Val::Undef);
        value == wanted
            || (reference.kind == "Package"
                && is_present(value)
                && is_present(wanted)
                && compiler.environment.has_new_stdlib())
            || value.measure().has_unknown
            || wanted.measure().has_unknown
    }))
}

fn ensure(
    compiler: &mut Compiler,
    kind: &str,
    titles: &Val,
    attributes: &Entries,
    args: &Args,
) -> Flow<()> {
    for title in titles.flattened() {
        let reference = title.known().ok().map(|it| Reference::new(kind, &it.to_string().into()));
        if !reference
            .map_or(Ok(false), |reference| exists_with(compiler, &reference, attributes))?
        {
            let keys = args.keys.part(&Val::count(args.values.len() - 1));
            create(compiler, kind, &[title], [(&Val::hash(attributes.clone()), keys)], args)?;
        }
    }
    Ok(())
}

fn ensure_each(
    compiler: &mut Compiler,
    kind: &str,
    resources: &Entries,
    defaults: &Entries,
    args: &Args,
) -> Flow<Val> {
    for (title, own) in resources {
        let mut attributes = defaults.clone();
        attributes.extend(own.known()?.as_hash().cloned().unwrap_or_default());
        ensure(compiler, kind, title, &attributes, args)?;
    }
    Ok(Val::Undef)
}

fn ensure_packages(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let mut defaults = attributes(args, 1)?;
    let state = defaults.entry(Val::text("ensure")).or_insert(Val::text("present"));
    if *state == Val::text("present") {
        *state = Val::text("installed");
    }
    match args.get(0) {
        Val::Hash(packages) => ensure_each(compiler, "package", packages, &defaults, args),
        names => ensure(compiler, "package", names, &defaults, args).map(|()| Val::Undef),
    }
}

/// A step into what is no collection gives `undef`.
pub fn fact(compiler: &mut Compiler, dotted: &str, args: &Args) -> Flow<Val> {
    let mut value = compiler.variable("::facts", args.at)?.unwrap_or_default();
    for step in super::super::collections::steps(&format!("facts.{dotted}"))?.1 {
        value = match (&value, &step) {
            (Val::Array(_), Val::Int(_)) => dig(compiler, &value, &[step], args)?,
            (Val::Hash(_) | Val::Unknown(_), _) => {
                dig(compiler, &value, &[Val::text(step.to_string())], args)?
            }
            _ => Val::Undef,
        };
    }
    Ok(value)
}
