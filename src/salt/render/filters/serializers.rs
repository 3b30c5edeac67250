//! Salt's filters between data and text: `json`, `yaml`, `load_json` and their kin.

use super::Filter;
use crate::diagnostic;
use crate::jinja::stdlib::{json, yaml};
use crate::jinja::{Args, Dict, Error, Object, Output, Result, fail};
use crate::value::Value;

pub fn filter(name: &str) -> Option<Filter> {
    Some(match name {
        "json" => |subject, args| {
            let [sorts, indent] = args.bind(["sort_keys", "indent"])?;
            let indent = json::indentation(&indent.or(Object::None))?;
            let sort_keys = sorts.flag(true)?;
            let style = json::Style { sort_keys, indent, ensure_ascii: false, separators: None };
            json::dumps(subject, &style)
        },
        "tojson" => |subject, args| {
            let indent = json::indentation(&args.pick(["indent"])[0].or(Object::None))?;
            let style = json::Style { indent, ..json::Style::default() }.with(args)?;
            json::dumps_for_html(subject, &style)
        },
        "yaml" => |subject, args| to_yaml(subject, flow_style(args, Some(true))?),
        "dict_to_sls_yaml_params" => |subject, args| {
            let pairs = subject.dict()?.entries().into_iter().map(|entry| Dict::from_iter([entry]));
            to_yaml(&pairs.collect(), flow_style(args, Some(false))?)
        },
        "yaml_dquote" => |subject, _| Ok(double_quoted(&subject.text()?).into()),
        "yaml_squote" => |subject, _| Ok(single_quoted(&subject.text()?).into()),
        "yaml_encode" => |subject, _| match subject.open()? {
            Object::Str(text) => Ok(double_quoted(text).into()),
            Object::List(_) | Object::Dict(_) => fail("yaml_encode takes only a scalar"),
            _ => to_yaml(subject, Some(true)),
        },
        "load_json" => {
            |subject, _| loaded(subject, Output::read_json).map(|document| Object::from(&document))
        }
        "load_text" => |subject, _| Ok(subject.clone()),
        _ => return None,
    })
}

/// The data that `read` finds in a text. All of it is unknown if some of its keys are.
pub fn loaded(
    text: &Object,
    read: impl FnOnce(&mut Output) -> diagnostic::Result<Value>,
) -> Result<Value> {
    let mut output = Output::printing(text)?;
    // What is read from a secret is a secret as a whole, so its keys need no hiding of their own.
    output.has_secret_documents = matches!(text, Object::Secret(_));
    let document = read(&mut output)?;
    let document = if output.has_secret_documents { document.into_secret() } else { document };
    output.omissions.pop().map_or(Ok(document), |gap| Err(Error::Unknown(gap.reason)))
}

/// The argument `flow_style`, for which `None` leaves the choice to PyYAML.
fn flow_style(args: &Args, default: Option<bool>) -> Result<Option<bool>> {
    match args.bind(["flow_style"])?[0].value {
        None => Ok(default),
        Some(flow) if flow.is_none()? => Ok(None),
        Some(flow) => flow.is_true().map(Some),
    }
}

fn to_yaml(subject: &Object, flow: Option<bool>) -> Result<Object> {
    let text = yaml::dump(
        subject,
        &yaml::Style { flow, allow_unicode: true, spares_ordered: true, ..yaml::Style::default() },
    )?;
    Ok(text.trimmed().into_object())
}

/// A printed dictionary has its strings with line breaks in double quotes, so that YAML reads them
/// back.
pub fn entry_quoting(text: &str) -> Option<String> {
    text.contains(['\n', '\r', '\t']).then(|| double_quoted(text))
}

/// The text in double quotes, as PyYAML's emitter writes it: with escapes for all but printable
/// ASCII.
fn double_quoted(text: &str) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    const NAMES: &str = "0abtnvfre\"\\N_LP";
    let spelled = text.chars().map(|letter| {
        match NAMED.chars().zip(NAMES.chars()).find(|(named, _)| *named == letter) {
            Some((_, name)) => format!("\\{name}"),
            None => match u32::from(letter) {
                0x20..=0x7e => letter.to_string(),
                code @ ..=0xff => format!("\\x{code:02X}"),
                code @ ..=0xffff => format!("\\u{code:04X}"),
                code => format!("\\U{code:08X}"),
            },
        }
    });
    format!("\"{}\"", spelled.collect::<String>())
}

/// The text in YAML's single quotes, inside which a run of line breaks takes one more.
fn single_quoted(text: &str) -> String {
    let mut quoted = String::from("'");
    let mut previous = None;
    for letter in text.chars() {
        if letter == '\'' || letter == '\n' && previous != Some('\n') {
            quoted.push(letter);
        }
        quoted.push(letter);
        previous = Some(letter);
    }
    quoted + "'"
}
