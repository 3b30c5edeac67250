//! What an agent refuses before it applies anything.

use crate::diagnostic::{Diagnostic, Result};
use crate::puppet::catalog::Resource;
use crate::puppet::data::Val;

pub fn check(resource: &Resource) -> Result<()> {
    let problem = match resource.reference.kind.as_str() {
        "File" if resource.name().as_text().is_some_and(|path| !is_absolute(path)) => {
            Some(("path", "needs an absolute path".to_owned()))
        }
        "Exec" => unqualified(resource).map(|attribute| {
            (attribute, format!("needs a path, since its {attribute} does not start with an absolute one"))
        }),
        _ => None,
    };
    let Some((attribute, problem)) = problem else { return Ok(()) };
    let origin = resource.attributes.get(attribute).map(|attribute| attribute.at).or(resource.at);
    Err(Diagnostic { origin, ..Diagnostic::new(format!("{} {problem}", resource.reference.masked())) })
}

/// The attribute of an exec whose program could not be found.
fn unqualified(exec: &Resource) -> Option<&'static str> {
    let searches_itself = exec.get("provider").is_some_and(|provider| provider.to_string() != "posix");
    if searches_itself || exec.get("path").is_some() {
        return None;
    }
    ["command", "onlyif", "unless", "refresh"].into_iter().find(|attribute| {
        commands(exec, attribute).iter().any(|command| !is_absolute(command.trim_start_matches(['"', '\''])))
    })
}

/// The known commands in an attribute of an exec; of one that is an array of words, the first.
pub fn commands(exec: &Resource, attribute: &str) -> Vec<String> {
    let commands = match attribute {
        "command" => vec![exec.name()],
        _ => exec.get(attribute).map(|value| value.unwrapped().items().to_vec()).unwrap_or_default(),
    };
    let text = |command: &Val| Some(command.unwrapped().items().first()?.as_text()?.to_string());
    commands.iter().filter_map(text).collect()
}

/// On any platform, since the node's is not asked for.
pub fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [b'\\', b'\\', ..] | [_, b':', b'/' | b'\\', ..])
}
