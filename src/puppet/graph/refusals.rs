//! What an agent refuses before it applies anything.

use std::sync::LazyLock;

use super::Missing;
use crate::diagnostic::{Diagnostic, Result};
use crate::puppet::catalog::Resource;
use crate::puppet::data::Val;
use crate::puppet::data::secret::PLACEHOLDER;
use crate::ruby::Regexp;

/// An attribute, and what is wrong with it.
type Refusal = (&'static str, String);

pub fn check(resource: &Resource, missing: &Missing) -> Result<()> {
    let refusal = match resource.reference.kind.as_str() {
        "File" => of_file(resource),
        "Exec" => of_exec(resource, missing),
        "Service" => {
            let is_state = |it: &Val| {
                ["running", "stopped", "true", "false"].contains(&it.to_string().as_str())
            };
            require(resource, "ensure", "running or stopped", is_state)
        }
        "User" => require(resource, "groups", "an array, without commas,", |it| {
            !it.to_string().contains(',')
        }),
        _ => None,
    };
    let Some((attribute, problem)) = refusal else { return Ok(()) };
    let origin = resource.attributes.get(attribute).map(|attribute| attribute.at).or(resource.at);
    Err(Diagnostic { origin, ..Diagnostic::new(format!("{} {problem}", resource.reference)) })
}

/// Each known item of the attribute must pass the test.
fn require(
    resource: &Resource,
    attribute: &'static str,
    wanted: &str,
    test: fn(&Val) -> bool,
) -> Option<Refusal> {
    let items = resource.get(attribute)?.unwrapped().flattened();
    let misfit =
        items.iter().find(|item| item.known().is_ok() && !item.is_undef() && !test(item))?;
    let shown = if resource.get(attribute).is_some_and(|it| matches!(it, Val::Sensitive(_))) {
        None
    } else {
        Some(misfit)
    };
    let shown = shown.map(|misfit| format!(", not {}", misfit.describe())).unwrap_or_default();
    Some((attribute, format!("needs {wanted} as its {attribute}{shown}")))
}

fn of_file(file: &Resource) -> Option<Refusal> {
    if file.name().as_text().is_some_and(|path| !is_absolute(path)) {
        return Some(("path", "needs an absolute path".to_owned()));
    }
    let is_set = |name: &&str| {
        file.get(name).is_some_and(|it| it.known().is_ok() && *it != Val::Bool(false))
    };
    if let Some(second) = ["content", "source", "target"].into_iter().filter(is_set).nth(1) {
        return Some((second, "can have only one of content, source and target".to_owned()));
    }
    let is_source = |source: &Val| {
        let source = source.to_string();
        is_absolute(&source)
            || ["puppet:/", "file:/", "http:/", "https:/"]
                .iter()
                .any(|it| source.to_lowercase().starts_with(it))
    };
    require(file, "mode", "a string such as '0644'", is_mode)
        .or_else(|| require(file, "source", "an absolute path or a URL", is_source))
}

fn is_mode(mode: &Val) -> bool {
    static SYMBOLIC: LazyLock<Regexp> = LazyLock::new(|| {
        Regexp::new(r"^[ugoa]*[-=+][-=+rstwxXugo]*(,[ugoa]*[-=+][-=+rstwxXugo]*)*$")
    });
    mode.as_text().is_some_and(|mode| match u32::from_str_radix(mode, 8) {
        Ok(bits) => bits <= 0o7777,
        Err(_) => SYMBOLIC.is_match(mode).unwrap_or(true),
    })
}

fn of_exec(exec: &Resource, missing: &Missing) -> Option<Refusal> {
    let refusal = |attribute| {
        (
            attribute,
            format!("needs a path, since its {attribute} does not start with an absolute one"),
        )
    };
    // Code that was left out may have set a default for `path` or `provider`.
    unqualified(exec)
        .filter(|_| !missing.anything)
        .map(refusal)
        .or_else(|| require(exec, "creates", "an absolute path", |it| is_absolute(&it.to_string())))
}

/// The attribute of an exec whose program could not be found.
fn unqualified(exec: &Resource) -> Option<&'static str> {
    let searches_itself =
        exec.get("provider").is_some_and(|provider| provider.to_string() != "posix");
    if searches_itself || exec.get("path").is_some() {
        return None;
    }
    ["command", "onlyif", "unless", "refresh"].into_iter().find(|attribute| {
        commands(exec, attribute)
            .iter()
            .any(|command| !is_absolute(command.trim_start_matches(['"', '\''])))
    })
}

/// The known commands in an attribute of an exec; of one that is an array of words, the first.
pub fn commands(exec: &Resource, attribute: &str) -> Vec<String> {
    let commands = match attribute {
        "command" => vec![exec.name()],
        _ => {
            exec.get(attribute).map(|value| value.unwrapped().items().to_vec()).unwrap_or_default()
        }
    };
    commands
        .iter()
        .filter_map(|command| public_text(command.unwrapped().items().first()?))
        .collect()
}

/// Of a command with a secret in it, the outline will do if that shows the program.
fn public_text(command: &Val) -> Option<String> {
    let Some(secret) = command.as_secret_text() else {
        return command.as_text().map(ToString::to_string);
    };
    let program = secret.outline.split_whitespace().next()?;
    (!program.contains(PLACEHOLDER)).then(|| secret.outline.to_string())
}

/// On any platform, since the node's is not asked for.
pub fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [b'\\', b'\\', ..] | [_, b':', b'/' | b'\\', ..])
}
