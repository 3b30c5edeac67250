//! `.whowins.toml`. It comes with the repository, so it is not trusted: it cannot grant consent,
//! name a URL or a credential, or lead out of the project.

use std::path::Path;
use std::sync::Arc;

use super::options;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Arity, Assumptions, OptionSpec, Options, Trust, require_known_keys, table_of};
use crate::format::write::json::quote;
use crate::project::{Snapshot, utf8};
use crate::systems::SYSTEMS;
use crate::value::{Key, Value};

pub const PROJECT_FILE: &str = ".whowins.toml";

/// A file without `version` is version 1.
const VERSION: i64 = 1;

/// The file's options, and the whole file in `project_file`.
pub fn read(files: &Snapshot) -> Result<Options> {
    let files = files.for_settings(PROJECT_FILE);
    let mut options = Options::default();
    if !files.exists(PROJECT_FILE) {
        return Ok(options);
    }
    if !files.is_inside(Path::new(PROJECT_FILE)) {
        return Err(Diagnostic::at(
            files.source(PROJECT_FILE).whole(),
            "this is a link that leads out of the project",
        ));
    }
    let document = files.parse(PROJECT_FILE, "whowins.toml", |bytes, source| {
        crate::format::toml::parse(utf8(bytes, source)?, source).map(Arc::new)
    })?;
    if let Some(version) =
        document.get("version").filter(|version| version.as_int() != Some(VERSION))
    {
        return Err(Diagnostic::at(
            version.origin,
            format!("this whowins reads version {VERSION} of the file"),
        )
        .with_help("upgrade whowins"));
    }
    let tables = ["version", "options", "nodes", "expected", "check"]
        .into_iter()
        .chain(SYSTEMS.iter().map(|system| system.name()));
    require_known_keys(&document, &tables.collect::<Vec<_>>())?;
    for system in SYSTEMS {
        if let Some(table) = document.get(system.name()) {
            require_known_keys(table_of(table)?, system.file_settings())?;
        }
    }
    for (name, value) in document.get("options").map(table_of).transpose()?.into_iter().flatten() {
        set(&mut options, files, &name.text(), value).map_err(|error| error.or_at(value.origin))?;
    }
    options.project_file = document;
    Assumptions::read(&options)?;
    Ok(options)
}

/// The present file with `chosen` as its `[options]`. What it may not hold is named in a comment.
pub fn write(files: &Snapshot, chosen: &Options) -> String {
    let mut table = String::from("[options]\n");
    let mut left_out = Vec::new();
    for (spec, values) in
        chosen.iter().filter_map(|(name, values)| Some((options::spec(name)?, values)))
    {
        if check(files, spec, values).is_err() {
            left_out.push(spec.name);
            continue;
        }
        let quoted = values.iter().map(|value| {
            let mut text = String::new();
            quote(&mut text, value);
            text
        });
        let list = quoted.collect::<Vec<_>>().join(", ");
        table += &match spec.arity {
            Arity::Flag | Arity::Prompt(_) => format!("{} = true\n", spec.name),
            Arity::One(_) => format!("{} = {list}\n", spec.name),
            Arity::Many(_) => format!("{} = [{list}]\n", spec.name),
        };
    }
    if !left_out.is_empty() {
        table += &format!("# Only for your own settings file: {}\n", left_out.join(", "));
    }
    let present = if files.exists(PROJECT_FILE) {
        files.read_text(PROJECT_FILE).unwrap_or_default()
    } else {
        Default::default()
    };
    let mut is_in_options = false;
    let others = present.lines().filter(|line| {
        if line.starts_with('[') {
            is_in_options = line.starts_with("[options]");
        }
        !is_in_options
    });
    let others = others.collect::<Vec<_>>().join("\n");
    if others.trim().is_empty() { table } else { format!("{}\n\n{table}", others.trim()) }
}

fn set(options: &mut Options, files: &Snapshot, name: &str, value: &Value) -> Result<()> {
    let Some(spec) = options::spec(name) else {
        let allowed = options::all().filter(|spec| spec.trust != Trust::User).map(|spec| spec.name);
        return Err(Diagnostic::new(format!("there is no option {name}")).suggesting(name, allowed));
    };
    let as_text = |item: &Value| {
        let wrong =
            || Diagnostic::at(item.origin, format!("{name} does not take {}", item.type_name()));
        Key::from_value(item).map(|text| text.to_string()).ok_or_else(wrong)
    };
    let values = value
        .as_list()
        .unwrap_or(std::slice::from_ref(value))
        .iter()
        .map(as_text)
        .collect::<Result<Vec<_>>>()?;
    check(files, spec, &values)?;
    options::set_from_file(options, spec, values).map_err(Diagnostic::new)
}

/// Whether a stranger may set the option to these values.
fn check(files: &Snapshot, spec: &OptionSpec, values: &[String]) -> Result<()> {
    let refuse = |what: String| {
        let help = "a repository's own file is not trusted with that: type the option, or put it in your own settings file";
        Err(Diagnostic::new(format!("{PROJECT_FILE} may not {what}")).with_help(help))
    };
    if spec.trust == Trust::User {
        return refuse(format!("set {}", spec.name));
    }
    for value in values {
        if value.contains("://") {
            return refuse(format!("name a URL, as {} does", spec.name));
        }
        // The left side of a map is the server's path, which is never read.
        let paths = value
            .split_once('=')
            .filter(|_| spec.name == "map")
            .map_or(value.as_str(), |(_, to)| to);
        let mut parts = paths.split(['@', '=', ':', ',']).map(str::trim).chain([paths]);
        let is_outside = |part: &str| {
            part.starts_with('~') || part.contains('$') || !files.is_inside(Path::new(part))
        };
        if spec.trust == Trust::ProjectPath && parts.any(is_outside) {
            return refuse(format!("lead out of the project, as {value} does"));
        }
    }
    Ok(())
}
