//! Ansible's own filters, and the common ones of `ansible.utils` and `community.general`.
//!
//! A new filter is an arm in the `named` function of the file that fits it, or in `apply` if it
//! needs the `Scope`. Its "subject" is the value to the left of the `|`. The caller in
//! `render/host.rs` has removed a prefix such as `ansible.builtin.`, and tries Jinja's own next.
//!
//! A filter that reads its inputs with `Object::open`, `text` or `str` and passes errors up needs
//! no code for secret, unknown or undefined values. Return `fail(..)` where Ansible would fail, and
//! `Error::unknown(..)` where whowins cannot know the result. `Scope::is_lazy` means "as in
//! ansible-core 2.19 and later".

pub mod addresses;
pub mod collections;
mod data;
mod dates;
mod network;
mod numbers;
pub mod own;
mod passwords;
pub mod paths;
mod query;
mod query_functions;
mod random;
mod sets;
pub mod text;
pub mod urls;

pub use collections::product;

use super::results::is_void;
use super::scope::Scope;
use crate::jinja::{self, Args, Error, Object, Result, fail};

/// A filter that needs nothing but its subject and its arguments.
pub type Filter = fn(&Object, &Args) -> Result<Object>;

/// Finds the filters of one module by their names.
type Family = fn(&str) -> Option<Filter>;

const FAMILIES: [Family; 11] = [
    collections::named,
    text::named,
    data::named,
    paths::named,
    sets::named,
    numbers::named,
    urls::named,
    random::named,
    network::named,
    addresses::named,
    dates::named,
];

/// Applies a filter, or returns `None` if Ansible has none of this name.
pub fn apply(
    scope: &mut Scope,
    name: &str,
    subject: &Object,
    args: &Args,
) -> Option<Result<Object>> {
    let filter: Filter = match name {
        "bool" => return Some(to_bool(subject, scope.is_lazy())),
        "extract" => return Some(extract(scope, subject, args)),
        "type_debug" if !scope.is_lazy() => return Some(old_type_name(subject)),
        "type_debug" if subject.is_defined_or_fail().is_err() => {
            |_, _| Ok("UndefinedMarker".into())
        }
        "type_debug" => |subject, _| Ok(subject.open()?.type_name().into()),
        // Since 2.19, what `a if false` gives no longer counts as undefined here.
        "default" | "d" if scope.is_lazy() && is_void(subject) => |subject, args| {
            let [fallback, replaces_false] = args.bind(["default_value", "boolean"])?;
            Ok(if replaces_false.flag(false)? { fallback.or("") } else { subject.clone() })
        },
        "mandatory" => mandatory,
        "ternary" => ternary,
        "register_secret" => |subject, _| Ok(subject.clone().into_secret()),
        "expanduser" | "expandvars" | "realpath" | "relpath" => {
            return Some(paths::on_this_machine(scope, name, subject, args));
        }
        "password_hash" => return Some(passwords::password_hash(scope, subject, args)),
        "json_query" | "community.general.json_query" => query::json_query,
        "community.general.dict" => {
            |subject, _| jinja::stdlib::dictionary(&Args::of([subject.clone()])).map(Object::Dict)
        }
        "community.general.dict_kv" => |subject, args| {
            let key = args.bind(["key"])?[0].required()?.key()?;
            Ok(Object::Dict([(key, subject.clone())].into_iter().collect()))
        },
        "vault" | "unvault" | "fileglob" => {
            return Some(Err(Error::unknown(format!("the filter {name} is not supported"))));
        }
        _ => FAMILIES.iter().find_map(|named| named(name))?,
    };
    Some(filter(subject, args))
}

fn to_bool(subject: &Object, is_lazy: bool) -> Result<Object> {
    Ok(match subject.open()? {
        Object::None if !is_lazy => Object::None,
        Object::Str(text) => {
            matches!(text.to_lowercase().as_str(), "yes" | "on" | "true" | "1").into()
        }
        other => jinja::equal(other, &Object::Int(1))?.into(),
    })
}

fn extract(scope: &mut Scope, key: &Object, args: &Args) -> Result<Object> {
    let [container, more] = args.bind(["container", "morekeys"])?;
    let more = match more.given()?.map(Object::open).transpose()? {
        Some(Object::List(keys)) => keys.to_vec(),
        key => key.into_iter().cloned().collect(),
    };
    let mut value = jinja::item(scope, container.required()?, key)?;
    for key in &more {
        value = jinja::item(scope, &value, key)?;
    }
    Ok(value)
}

/// Up to 2.18 a string has the name of one of Ansible's classes, by where it came from.
fn old_type_name(subject: &Object) -> Result<Object> {
    match subject.open()? {
        Object::Str(_) => {
            Err(Error::unknown("type_debug of a string depends on its history in this version"))
        }
        other => Ok(other.type_name().into()),
    }
}

fn mandatory(subject: &Object, args: &Args) -> Result<Object> {
    match subject.is_undefined().and_then(|_| subject.is_defined_or_fail()) {
        Err(Error::Undefined(cause)) => {
            let [message] = args.bind(["msg"])?;
            fail(message.str(&format!("{}, and is mandatory", cause.message))?)
        }
        other => other.map(|()| subject.clone()),
    }
}

fn ternary(subject: &Object, args: &Args) -> Result<Object> {
    let [yes, no, none] = args.bind(["true_val", "false_val", "none_val"])?;
    let chosen = if subject.is_none()? && none.given()?.is_some() {
        none
    } else if subject.is_true()? {
        yes
    } else {
        no
    };
    chosen.required().cloned()
}
