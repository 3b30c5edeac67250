//! Opening the user's editor at a line.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::fleet::Options;

/// Runs the editor and waits for its end. `file` is absolute, so that no name can pass for an
/// option. The error is for the status line.
pub fn edit(options: &Options, file: &Path, line: u32) -> Result<(), String> {
    let named = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| options.variable(name));
    let editor = named.into_iter().find(|editor| !editor.trim().is_empty()).unwrap_or("vi");
    let words = shlex::split(editor).unwrap_or_default();
    let (program, own) =
        words.split_first().ok_or_else(|| format!("The editor {editor} has an open quote."))?;
    let mut command = Command::new(program);
    command.args(own).args(arguments(program, file, line.max(1)));
    match crate::pages::spawn(&mut command).and_then(|mut editor| editor.wait()) {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{program} ended with {status}.")),
        Err(error) => Err(format!("Cannot start {program}: {error}. Set $VISUAL or $EDITOR.")),
    }
}

fn arguments(program: &str, file: &Path, line: u32) -> Vec<OsString> {
    let mut at_line = file.as_os_str().to_owned();
    at_line.push(format!(":{line}"));
    match program.rsplit('/').next() {
        Some("hx" | "helix" | "subl" | "zed") => vec![at_line],
        Some("code" | "codium" | "code-insiders") => vec!["--goto".into(), at_line],
        _ => vec![format!("+{line}").into(), file.into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editor_gets_the_line_its_own_way() {
        let spelled = |program| arguments(program, Path::new("/a b/c.yml"), 7);
        assert_eq!(spelled("vim"), ["+7", "/a b/c.yml"]);
        assert_eq!(spelled("/usr/bin/hx"), ["/a b/c.yml:7"]);
        assert_eq!(spelled("code"), ["--goto", "/a b/c.yml:7"]);
    }
}
