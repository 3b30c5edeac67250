//! Functions that declare resources, ask about them, or stop the compilation.

use super::{Args, Function, MANY, compiling, declaring, nothing, shape};
use crate::fleet::catalog::{Cause, CauseKind, ResourceId};
use crate::puppet::catalog::{Attribute, Keys, Reference, Relation, Side, capitalized, kinds};
use crate::puppet::data::{Flow, Val, fail, flatten};
use crate::puppet::eval::{Compiler, Declaration, Given};
use crate::puppet::syntax::ast::{Form, Space, canonical};
use crate::puppet::types::{Type, Wrapper};
use crate::value::Text;

pub const ALL: &[Function] = &[
    declaring("include", 1..=MANY, |it, args| {
        include(it, &args.values, args).map(|ids| references(it, &ids))
    }),
    declaring("contain", 1..=MANY, contain),
    declaring("require", 1..=MANY, require),
    declaring("create_resources", 2..=3, create_resources),
    declaring("realize", 1..=MANY, realize),
    compiling("defined", 1..=MANY, |it, args| {
        let mut verdicts = args.values.iter().map(|value| is_defined(it, value, args));
        verdicts.find(|verdict| !matches!(verdict, Ok(false))).unwrap_or(Ok(false)).map(Val::Bool)
    }),
    compiling("tag", 1..=MANY, |it, args| {
        let container = it.container();
        it.table[container].tag_with(&Val::array(args.values.clone())).map(|()| Val::Undef)
    }),
    compiling("tagged", 1..=MANY, tagged),
    shape("fail", 0..=MANY, |args| {
        fail(flatten(&args.values).iter().map(Val::ruby_text).collect::<Vec<_>>().join(" "))
    }),
    shape("import", 0..=MANY, |_| {
        fail("Puppet 4 removed import: a manifest directory is read as a whole")
    }),
    shape("debug", 0..=MANY, nothing),
    shape("info", 0..=MANY, nothing),
    shape("notice", 0..=MANY, nothing),
    shape("warning", 0..=MANY, nothing),
    shape("err", 0..=MANY, nothing),
    shape("alert", 0..=MANY, nothing),
    shape("crit", 0..=MANY, nothing),
    shape("emerg", 0..=MANY, nothing),
];

/// Includes the classes whose names are known.
pub fn include(compiler: &mut Compiler, classes: &[Val], args: &Args) -> Flow<Vec<ResourceId>> {
    let mut names = Vec::new();
    for class in flatten(classes) {
        match (&class, class.as_type().and_then(|it| it.reference())) {
            (Val::Str(name), _) if !name.is_empty() => names.push(name.clone()),
            (_, Some(reference)) if reference.is_class() => names.push(reference.title.clone()),
            (Val::Unknown(cause), _) => {
                compiler.left_out(
                    args.at,
                    format!("a class's name depends on {}, so it is left out", cause.reason),
                );
            }
            _ => {
                return fail(format!(
                    "{} takes the names of classes, not {}",
                    args.name,
                    class.describe()
                ));
            }
        }
    }
    compiler.include(&names, args.at)
}

fn references(compiler: &Compiler, ids: &[ResourceId]) -> Val {
    ids.iter().map(|id| Val::from(Type::Reference(compiler.table[*id].reference.clone()))).collect()
}

fn contain(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let classes = include(compiler, &args.values, args)?;
    let container = compiler.container();
    for class in &classes {
        let containers = &mut compiler.table[*class].containers;
        containers.extend((!containers.contains(&container)).then_some(container));
    }
    Ok(references(compiler, &classes))
}

fn require(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let classes = include(compiler, &args.values, args)?;
    let container = compiler.container();
    for class in &classes {
        let cause = Cause {
            how: "require()",
            at: Some(args.at),
            refreshes: false,
            cause_kind: CauseKind::Named,
        };
        let relation = Relation {
            other: compiler.table[*class].reference.clone(),
            side: Side::Earlier,
            cause,
        };
        compiler.table[container].relations.push(relation);
    }
    Ok(references(compiler, &classes))
}

fn create_resources(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let mut references = Vec::new();
    let defaults =
        if args.values.len() > 2 { args.get(2).clone() } else { Val::hash(Default::default()) };
    args.text(0)?;
    let [_, of_entries, of_defaults] = [0, 1, 2].map(|index| args.keys.part(&Val::count(index)));
    for (titles, attributes) in args.hash(1)? {
        references.extend(create(
            compiler,
            args.text(0)?,
            titles.items(),
            [(&defaults, of_defaults.clone()), (attributes, of_entries.part(titles))],
            args,
        )?);
    }
    Ok(Val::array(references))
}

/// Declares resources from hashes of attributes, of which a later one wins. `kind` may start with `@`.
pub fn create<const N: usize>(
    compiler: &mut Compiler,
    kind: &str,
    titles: &[Val],
    hashes: [(&Val, Keys); N],
    args: &Args,
) -> Flow<Vec<Val>> {
    let mut given = Given::default();
    for (hash, keys) in hashes {
        let mut layer = Given::default();
        let holder = Attribute { keys, ..compiler.attribute(hash.clone(), args.at) };
        compiler.unfold_into(&mut layer, &holder)?;
        given.lay_over(layer);
    }
    let name = kind.trim_start_matches('@');
    let form = [Form::Real, Form::Virtual, Form::Exported][(kind.len() - name.len()).min(2)];
    let declaration = Declaration { kind: capitalized(name), form, given, at: args.at };
    titles.iter().map(|title| compiler.declare(&declaration, title)).collect()
}

fn realize(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let mut references = Vec::new();
    for item in flatten(&args.values) {
        match (Reference::of(&item), &item) {
            (Some(reference), _) => references.push(reference),
            (_, Val::Unknown(cause)) => {
                compiler.left_out(
                    args.at,
                    format!("what is realized here depends on {}", cause.reason),
                );
            }
            _ => {
                return fail(format!(
                    "realize takes references to resources, not {}",
                    item.describe()
                ));
            }
        }
    }
    compiler.realize(references, args.at);
    Ok(Val::Undef)
}

fn is_defined(compiler: &mut Compiler, value: &Val, args: &Args) -> Flow<bool> {
    match (value.known()?.as_text(), value.as_type().map(|it| it.resolved())) {
        (Some(name), _) => match name.strip_prefix('$') {
            Some(variable) => compiler.is_set(variable, args.at),
            None => {
                let name = canonical(name);
                Ok(name == "main"
                    || compiler.find_class(&name)?.is_some()
                    || has_type(compiler, &name, args)?)
            }
        },
        (_, Some(Type::Reference(reference))) => {
            let is_declared = compiler.table.find(reference).is_some();
            if let Some(module) = compiler.might_have_declared(reference).filter(|_| !is_declared) {
                let what = format!("whether {reference} is declared");
                compiler.hanging_on(what, &module, args.at).known()?;
            }
            Ok(is_declared)
        }
        (_, Some(Type::Resource(Some(kind)))) => has_type(compiler, &canonical(kind), args),
        (_, Some(Type::Around(Wrapper::Type, inner))) => {
            match inner.reference().filter(|it| it.is_class()) {
                Some(class) if compiler.is_missing(&canonical(&class.title)) => {
                    has_type(compiler, &canonical(&class.title), args)
                }
                Some(class) => Ok(compiler.find_class(&canonical(&class.title))?.is_some()),
                None => is_defined(compiler, &Val::Type(inner.clone()), args),
            }
        }
        _ => fail(format!(
            "defined takes a name, a reference or a resource type, not {}",
            value.describe()
        )),
    }
}

/// Whether there is a resource type of this name. It stops if only a missing module could tell.
fn has_type(compiler: &mut Compiler, name: &Text, args: &Args) -> Flow<bool> {
    let is_at_hand = kinds::named(name).is_some()
        || kinds::BUNDLED.contains(&name.as_str())
        || compiler.environment.ruby_type(name).is_some()
        || compiler.find(Space::Containers, name)?.is_some();
    if !is_at_hand && (compiler.is_missing(name) || compiler.may_be_missing_ruby(name)) {
        compiler
            .unknown(format!("whether {name} exists"), args.at, "depends on a missing module")
            .known()?;
    }
    compiler.has_resource_type(name)
}

/// The catalog itself has the tags of every class and node in it.
fn tagged(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let has = |tag: Text| {
        let mut holders = compiler
            .table
            .resources
            .iter()
            .filter(|it| it.reference.is_class() || it.reference.kind == "Node");
        compiler.is_tagged(compiler.container(), &tag)
            || holders.any(|holder| holder.tags.contains(&tag))
    };
    let tags = (0..args.values.len()).map(|index| args.text(index)).collect::<Flow<Vec<_>>>()?;
    Ok(Val::Bool(tags.into_iter().all(|tag| has(tag.to_lowercase().into()))))
}
