//! Salt's serializer modules, behind `file.serialize` and `slsutil.serialize`.

use crate::jinja::stdlib::{json, yaml};
use crate::jinja::{Args, Error, Object, Output, Result};
use crate::value::Text;

const JSON_OPTIONS: [&str; 4] = ["indent", "separators", "sort_keys", "ensure_ascii"];
const YAML_OPTIONS: [&str; 8] = [
    "default_flow_style",
    "default_style",
    "indent",
    "width",
    "sort_keys",
    "allow_unicode",
    "explicit_start",
    "explicit_end",
];

/// The text of the data, without a last newline.
pub fn serialize(serializer: &str, data: &Object, options: Vec<(Text, Object)>) -> Result<Output> {
    let known: &[&str] = match serializer {
        "json" => &JSON_OPTIONS,
        "yaml" => &YAML_OPTIONS,
        _ => return Err(Error::unknown(format!("the serializer {serializer} needs Salt itself"))),
    };
    if let Some((name, _)) = options.iter().find(|(name, _)| !known.contains(&name.as_str())) {
        return Err(Error::unknown(format!("the serializer's option {name} needs Salt itself")));
    }
    let options = Args { named: options, ..Args::default() };
    if serializer == "json" {
        return Output::printing(&json::dumps(
            data,
            &json::Style { ensure_ascii: false, ..json::Style::default() }.with(&options)?,
        )?);
    }
    let text =
        yaml::dump(data, &yaml::Style { flow: None, ..yaml::Style::default() }.with(&options)?)?;
    let all = text.text();
    let kept = all.strip_suffix("\n...\n").or(all.strip_suffix('\n')).unwrap_or(all);
    text.replaced([(kept.len()..all.len(), "".into())])
}
