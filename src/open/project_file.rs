//! `.whowins.toml`. It comes with the repository, so it is not trusted: it cannot grant consent,
//! name a URL or a credential, or lead out of the project.

use std::path::Path;
use std::sync::Arc;

use super::options;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{
    Arity, Assumptions, OptionSpec, Options, PathSyntax, Trust, require_known_keys, table_of,
};
use crate::format::write::json::quote;
use crate::project::{Snapshot, utf8};
use crate::systems::SYSTEMS;
use crate::value::{Key, Map, Value};

pub const PROJECT_FILE: &str = ".whowins.toml";

/// A file without `version` is version 1.
const VERSION: i64 = 1;

/// Reads the file's `[options]`, and puts the whole file into `Options::project_file`.
pub fn read(files: &Snapshot) -> Result<Options> {
    let files = files.for_settings(PROJECT_FILE);
    let mut options = Options::default();
    if !files.exists(PROJECT_FILE) {
        return Ok(options);
    }
    if !files.is_inside(Path::new(PROJECT_FILE)) {
        let file = files.source(PROJECT_FILE).whole();
        return Err(Diagnostic::at(file, "this is a link that leads out of the project"));
    }
    let document = files.parse(PROJECT_FILE, "whowins.toml", |bytes, source| {
        crate::format::toml::parse(utf8(bytes, source)?, source).map(Arc::new)
    })?;
    require_known_version(&document)?;
    require_known_tables(&document)?;
    if let Some(table) = document.get("options") {
        for (name, value) in table_of(table)? {
            set_option(&mut options, files, &name.text(), value)
                .map_err(|error| error.or_at(value.origin))?;
        }
    }
    options.project_file = document;
    // A fault in `[[nodes]]` is reported even if the system never asks for them.
    Assumptions::read(&options)?;
    Ok(options)
}

fn require_known_version(document: &Map) -> Result<()> {
    match document.get("version") {
        Some(version) if version.as_int() != Some(VERSION) => {
            let message = format!("this whowins reads version {VERSION} of the file");
            Err(Diagnostic::at(version.origin, message).with_help("upgrade whowins"))
        }
        _ => Ok(()),
    }
}

fn require_known_tables(document: &Map) -> Result<()> {
    let mut names = vec!["version", "options", "nodes", "functions", "expected", "check"];
    names.extend(SYSTEMS.iter().map(|system| system.name()));
    require_known_keys(document, &names)?;
    for system in SYSTEMS {
        if let Some(table) = document.get(system.name()) {
            require_known_keys(table_of(table)?, system.file_settings())?;
        }
    }
    Ok(())
}

fn set_option(options: &mut Options, files: &Snapshot, name: &str, value: &Value) -> Result<()> {
    let Some(spec) = options::spec(name) else {
        let allowed = options::all().filter(|spec| spec.trust != Trust::User).map(|spec| spec.name);
        return Err(Diagnostic::new(format!("there is no option {name}")).suggesting(name, allowed));
    };
    let mut values = Vec::new();
    for item in value.items_or_self() {
        let Some(scalar) = Key::from_value(item) else {
            let message = format!("{name} does not take {}", item.type_name());
            return Err(Diagnostic::at(item.origin, message));
        };
        values.push(scalar.to_string());
    }
    require_harmless(files, spec, &values)?;
    options::set_from_file(options, spec, values).map_err(Diagnostic::new)
}

/// Fails unless a stranger may set the option to these values.
fn require_harmless(files: &Snapshot, spec: &OptionSpec, values: &[String]) -> Result<()> {
    let refuse = |what: String| {
        let help = "a repository's own file is not trusted with that: type the option, or put it \
                    in your own settings file";
        Err(Diagnostic::new(format!("{PROJECT_FILE} may not {what}")).with_help(help))
    };
    if spec.trust == Trust::User {
        return refuse(format!("set {}", spec.name));
    }
    let leads_out = |path: &str| {
        path.starts_with('~') || path.contains('$') || !files.is_inside(Path::new(path))
    };
    for value in values {
        if value.contains("://") {
            return refuse(format!("name a URL, as {} does", spec.name));
        }
        if spec.trust == Trust::ProjectPath
            && possible_paths(spec, value).into_iter().any(leads_out)
        {
            return refuse(format!("lead out of the project, as {value} does"));
        }
    }
    Ok(())
}

/// The paths that a value names. To err on the safe side, the whole value and each piece between
/// separators count as paths too.
fn possible_paths<'a>(spec: &OptionSpec, value: &'a str) -> Vec<&'a str> {
    let mut paths = spec.paths_in(value);
    // The left side of a map is the server's path, which does lie outside.
    let suspect = if spec.paths == PathSyntax::MapTarget { paths[0] } else { value };
    paths.push(suspect);
    paths.extend(suspect.split(['@', '=', ':', ',']).map(str::trim));
    paths
}

/// The text of the present file, with `chosen` as its `[options]`.
pub fn write(files: &Snapshot, chosen: &Options) -> String {
    let table = options_table(files, chosen);
    let present = files.text_if_any(PROJECT_FILE);
    match without_options_table(&present).trim() {
        "" => table,
        others => format!("{others}\n\n{table}"),
    }
}

/// The options that the file may not hold are named in a comment.
fn options_table(files: &Snapshot, chosen: &Options) -> String {
    let mut table = String::from("[options]\n");
    let mut left_out = Vec::new();
    for (name, values) in chosen.iter() {
        let Some(spec) = options::spec(name) else { continue };
        if require_harmless(files, spec, values).is_err() {
            left_out.push(name);
            continue;
        }
        let mut list = String::new();
        for value in values {
            if !list.is_empty() {
                list += ", ";
            }
            quote(&mut list, value);
        }
        table += &match spec.arity {
            Arity::Flag | Arity::Prompt(_) => format!("{name} = true\n"),
            Arity::One(_) => format!("{name} = {list}\n"),
            Arity::Many(_) => format!("{name} = [{list}]\n"),
        };
    }
    if !left_out.is_empty() {
        table += &format!("# Only for your own settings file: {}\n", left_out.join(", "));
    }
    table
}

fn without_options_table(text: &str) -> String {
    let mut kept = Vec::new();
    let mut is_in_options = false;
    for line in text.lines() {
        if line.starts_with('[') {
            is_in_options = line.starts_with("[options]");
        }
        if !is_in_options {
            kept.push(line);
        }
    }
    kept.join("\n")
}
