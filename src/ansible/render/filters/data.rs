//! JSON, YAML, base 64 and hashes.

use super::Filter;
use crate::format::yaml::python::PyYaml;
use crate::jinja::stdlib::{json, yaml};
use crate::jinja::{Args, Error, Object, Output, Result, common};

/// Ansible's own namespace for `to_uuid`.
const UUID_NAMESPACE: &str = "361E6D51-FAEC-444A-9079-341386DA8E2E";

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "to_json" => |subject, args| json::dumps(subject, &json::Style::default().with(args)?),
        "to_nice_json" => to_nice_json,
        "to_yaml" => |subject, args| {
            to_yaml(subject, args, yaml::Style { flow: None, ..yaml::Style::default() })
        },
        "to_nice_yaml" => |subject, args| {
            let indent = args.pick(["indent"])[0].size(4)?;
            to_yaml(subject, args, yaml::Style { indent, ..yaml::Style::default() })
        },
        "from_json" => {
            |subject, _| Ok(Object::from(&text_of(subject)?.read_json().map_err(invalid("JSON"))?))
        }
        "from_yaml" => from_yaml,
        "b64encode" => |subject, args| {
            let encoded = common::base64_encode(&subject.text()?);
            if is_url_safe(args)? {
                return Ok(encoded.replace('+', "-").replace('/', "_").into());
            }
            Ok(encoded.into())
        },
        "b64decode" => |subject, args| {
            let text = subject.text()?.to_string();
            let text =
                if is_url_safe(args)? { text.replace('-', "+").replace('_', "/") } else { text };
            common::base64_decode(&text).map(Object::from)
        },
        "hash" => |subject, args| digest(args.bind(["hashtype"])?[0].str("sha1")?, subject),
        "md5" => |subject, _| digest("md5", subject),
        "sha1" | "checksum" => |subject, _| digest("sha1", subject),
        "to_uuid" => to_uuid,
        _ => return None,
    })
}

fn to_nice_json(subject: &Object, args: &Args) -> Result<Object> {
    let [indent, sort_keys] = args.pick(["indent", "sort_keys"]);
    let style = json::Style {
        indent: json::indentation(&indent.or(Object::Int(4)))?,
        sort_keys: sort_keys.flag(true)?,
        separators: Some((",".into(), ": ".into())),
        ..json::Style::default().with(args)?
    };
    json::dumps(subject, &style)
}

fn to_yaml(subject: &Object, args: &Args, style: yaml::Style) -> Result<Object> {
    yaml::dump(subject, &yaml::Style { allow_unicode: true, ..style }.with(args)?)
        .map(Output::into_object)
}

fn text_of(subject: &Object) -> Result<Output> {
    match subject.untraced() {
        Object::Printed(_) => Output::printing(subject),
        other => Output::printing(&other.str()?.into()),
    }
}

/// Returns a maker of the error for text that does not parse. The parser's words are left out,
/// since they may quote a secret.
fn invalid<E>(format: &str) -> impl Fn(E) -> Error {
    move |_| Error::new(format!("the text is not valid {format}"))
}

fn from_yaml(subject: &Object, _args: &Args) -> Result<Object> {
    if !matches!(subject.untraced(), Object::Printed(_))
        && !matches!(subject.open()?, Object::Str(_))
    {
        return Ok(subject.clone());
    }
    let mut text = text_of(subject)?;
    let data = text.read_yaml(&PyYaml).map_err(invalid("YAML"))?;
    match text.omissions.pop() {
        Some(omission) => Err(Error::unknown(omission.reason)),
        None => Ok(Object::from(&data)),
    }
}

fn is_url_safe(args: &Args) -> Result<bool> {
    let [encoding, url_safe] = args.bind(["encoding", "urlsafe"])?;
    match encoding.str("utf-8")?.to_lowercase().as_str() {
        "utf-8" | "utf8" => url_safe.flag(false),
        other => Err(Error::unknown(format!("the encoding {other} is not supported"))),
    }
}

fn digest(algorithm: &str, subject: &Object) -> Result<Object> {
    common::digest(algorithm, subject.text()?.as_bytes()).map(Object::from)
}

/// Makes a UUID of version 5, which is a hash of the namespace and the text.
fn to_uuid(subject: &Object, args: &Args) -> Result<Object> {
    let namespace = hex::decode(args.bind(["namespace"])?[0].str(UUID_NAMESPACE)?.replace('-', ""));
    let namespace = namespace
        .ok()
        .filter(|bytes| bytes.len() == 16)
        .ok_or_else(|| Error::new("the namespace is no UUID"))?;
    let hash = common::digest("sha1", &[&namespace, subject.text()?.as_bytes()].concat())?;
    // Two bits say that this is a UUID of RFC 4122, and the digit 5 below gives its version.
    let variant = u8::from_str_radix(&hash[16..17], 16).unwrap_or(0) & 3 | 8;
    Ok(format!(
        "{}-{}-5{}-{variant:x}{}-{}",
        &hash[..8],
        &hash[8..12],
        &hash[13..16],
        &hash[17..20],
        &hash[20..32]
    )
    .into())
}
