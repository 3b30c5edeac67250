//! What a template calls without a receiver, on Puppet's `scope`, and on its own output.

use std::sync::LazyLock;

use super::{Args, enumerable, names};
use crate::erb::eval::Evaluator;
use crate::erb::object::{Kind, Object};
use crate::erb::stop::{Flow, lacking, raise};
use crate::ruby::Regexp;

/// The methods of Puppet's `TemplateWrapper`, on which a template runs.
const OF_WRAPPER: &str =
    "alert all_tags classes crit debug emerg err file has_variable? info notice scope tags warning";

/// The libraries whose loading changes nothing that a template could notice here.
const LIBRARIES: &str = "base64 date digest digest/md5 digest/sha1 digest/sha2 erb ipaddr json resolv set \
    shellwords socket time uri yaml";

/// The functions that Puppet refuses as `scope.function_NAME`.
const ONLY_BY_CALL_FUNCTION: &str = "assert_type binary_file defined dig epp find_file hiera hiera_array \
    hiera_hash hiera_include inline_epp lookup match new regsubst slice split strftime type";

/// Whether Ruby has a method of this name that needs no receiver.
pub fn is_global(name: &str) -> bool {
    names::is_listed(OF_WRAPPER, name) || names::is_of_kernel(name)
}

pub fn call_global(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    match (args.name, args.values.as_slice()) {
        ("scope", []) => Ok(Object::new(Kind::Scope)),
        ("has_variable?", [_]) => is_set(evaluator, args),
        ("classes", []) => evaluator.host.classes(),
        ("Array", [value]) if value.as_array().is_some() => Ok(value.clone()),
        ("Array", [value]) => enumerable::unfolded(evaluator, value).map(Object::array),
        ("String", [value]) => evaluator.text_of(value),
        ("Integer" | "Float", [value]) => number(evaluator, args.name, value),
        ("format" | "sprintf", [_, ..]) => evaluator.host.call(&"sprintf".into(), &args.values),
        ("raise" | "fail", values) => match (args.get(0).kind(), values) {
            (Kind::Constant(class), [_, ..]) => raise(&class, message(&args.get(1))),
            (Kind::Exception(class, text), [_]) => raise(&class, text.unwrap_or_default().as_str()),
            _ => raise("RuntimeError", message(&args.get(0))),
        },
        ("require", [_]) if names::is_listed(LIBRARIES, &args.text(0)?) => Ok(false.into()),
        // These write to the server's log, and not to the file.
        ("puts" | "print" | "warn" | "debug" | "info" | "notice" | "warning" | "err", _) => {
            Ok(Object::nil())
        }
        ("loop", []) if args.block.is_some() => loop {
            args.yield_all(evaluator, &[])?;
        },
        (name, _) if names::may_do_anything(name) => Err(evaluator.obstacle(name)),
        (name, _) if is_global(name) => lacking(name),
        (name, []) => {
            raise("NameError", format!("there is no {name}; a variable is written @{name}"))
        }
        (name, _) => raise("NoMethodError", format!("there is no method {name}")),
    }
}

pub fn call_on_scope(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    match (args.name, args.values.as_slice()) {
        ("[]" | "lookupvar", [_]) => evaluator.host.variable(&args.text(0)?),
        ("include?", [_]) => is_set(evaluator, args),
        ("exist?", [_]) => evaluator.host.has_variable(&args.text(0)?),
        ("setvar" | "[]=", [_, value]) => {
            evaluator.host.set_variable(&args.text(0)?, value)?;
            Ok(value.clone())
        }
        ("call_function", [_, _]) if args.block.is_none() => {
            let arguments = args.array(evaluator, 1)?;
            evaluator.host.call(&args.word(0)?, &arguments)
        }
        (name, values) => match name.strip_prefix("function_") {
            Some(function) if names::is_listed(ONLY_BY_CALL_FUNCTION, function) => {
                let help = format!("write scope.call_function('{function}', [...])");
                raise("Puppet::ParseError", format!("Puppet refuses {name}: {help}"))
            }
            Some(function) if values.len() == 1 => {
                let arguments = args.array(evaluator, 0)?;
                evaluator.host.call(&function.into(), &arguments)
            }
            _ => lacking(format!("scope.{name}")),
        },
    }
}

pub fn call_on_output(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let ("<<" | "concat", [text]) = (args.name, args.values.as_slice()) else {
        return lacking(format!("{} of the template's own output", args.name));
    };
    if text.as_opaque().is_none() {
        args.text(0)?;
    }
    evaluator.print(text, evaluator.at)?;
    Ok(args.receiver.clone())
}

fn is_set(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let value = evaluator.host.instance_variable(&args.word(0)?)?;
    Ok((!matches!(value.known_class()?, Kind::Nil)).into())
}

/// The message of an exception, which may not show what is opaque.
fn message(text: &Object) -> String {
    text.as_text().map_or_else(|| "it raises an exception".to_owned(), |text| text.to_string())
}

/// `Integer(value)` and `Float(value)`, which fail where `to_i` and `to_f` give 0.
fn number(evaluator: &mut Evaluator, class: &str, value: &Object) -> Flow<Object> {
    static INTEGER: LazyLock<Regexp> =
        LazyLock::new(|| Regexp::new(r"\A\s*[-+]?(?:0|[1-9]\d*)\s*\z"));
    static FLOAT: LazyLock<Regexp> = LazyLock::new(|| Regexp::new(r"\A\s*[-+]?\d+(?:\.\d+)?\s*\z"));
    static ODD: LazyLock<Regexp> =
        LazyLock::new(|| Regexp::new(r"\A\s*[-+]?(?:0\w|\.\d|[\d.]+[_eE])"));
    let (shape, method) = if class == "Integer" { (&INTEGER, "to_i") } else { (&FLOAT, "to_f") };
    match value.known()? {
        Kind::Int(_) | Kind::Float(_) => {}
        Kind::Str(text) => {
            evaluator.pay_for_bytes(text.len())?;
            match (shape.is_match(&text)?, ODD.is_match(&text)?) {
                (true, _) => {}
                (_, true) => return lacking(format!("{class}() of a number in this notation")),
                _ => return raise("ArgumentError", format!("this string is no {class}")),
            }
        }
        other => return raise("TypeError", format!("{} is no {class}", other.class())),
    }
    evaluator.send(value, method, Vec::new())
}
