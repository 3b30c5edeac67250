//! The rules of `docs/architecture.md`, held against the source.

use std::fs;
use std::path::{Path, PathBuf};

/// A room may use those on the lines above its own, and none beside it.
const FLOORS: &[&[&str]] = &[
    &["pages"],
    &["generated", "parallel", "suggest", "value"],
    &["diagnostic"],
    &["log"],
    &["project"],
    &["outside"],
    &["format"],
    &["source", "python", "ruby"],
    &["erb", "jinja"],
    &["fleet"],
    &["ansible", "hiera", "salt"],
    &["puppet"],
    &["systems"],
    &["open"],
    &["insight"],
    &["live"],
    &["tui", "lsp"],
    &["cli"],
    &["properties", "fuzzing"],
    &["lib"],
    &["main"],
];
/// The modules of `src/ansible`, which may use each other as the rooms of `FLOORS` may.
const ANSIBLE_FLOORS: &[&[&str]] = &[
    &["distributions"],
    &["files", "keywords", "literal", "options", "precedence"],
    &["config"],
    &["arguments", "dialect", "plugins", "vault"],
    &["loader"],
    &["extra_vars", "inventory", "vars_dir"],
    &["detect", "facts"],
    &["project"],
    &["variables"],
    &["render"],
    &["references"],
    &["playbook", "sources"],
    &["walk"],
    &["writes"],
    &["model"],
    &["owners"],
    &["rules"],
    &["admissions", "fleet"],
    &["mod"],
];
const SYSTEMS: [&str; 4] = ["ansible", "hiera", "salt", "puppet"];
const BLIND_TO_SYSTEMS: [&str; 6] = ["open", "insight", "live", "cli", "tui", "lsp"];

/// Each source file's room, path, and code without comments and unit tests.
fn sources() -> Vec<(String, PathBuf, String)> {
    fn files(directory: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
        paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
    }
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let is_product = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "rs")
            && !path
                .strip_prefix(&top)
                .unwrap()
                .with_extension("")
                .iter()
                .any(|name| name == "tests")
    };
    let read = |path: PathBuf| {
        let room = path
            .strip_prefix(&top)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .replace(".rs", "");
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        (
            room,
            path,
            lines
                .filter(|line| !line.trim_start().starts_with("//"))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    };
    files(&top).into_iter().filter(is_product).map(read).collect()
}

fn floor(room: &str) -> Option<usize> {
    FLOORS.iter().position(|rooms| rooms.contains(&room))
}

#[test]
fn imports_run_one_way() {
    for (room, path, code) in sources() {
        let own = floor(&room).unwrap_or_else(|| panic!("{room} has no floor"));
        assert!(!code.contains("crate::{"), "{} hides its imports from this test", path.display());
        let used = code
            .split("crate::")
            .skip(1)
            .filter_map(|rest| rest.split(|letter: char| !letter.is_ascii_lowercase()).next());
        for other in used.filter(|other| *other != room) {
            let is_hidden = (BLIND_TO_SYSTEMS.contains(&room.as_str()) && SYSTEMS.contains(&other))
                || (room == "puppet" && ["ansible", "salt"].contains(&other));
            assert!(
                floor(other).is_none_or(|floor| floor < own) && !is_hidden,
                "{} uses {other}",
                path.display()
            );
        }
    }
}

#[test]
fn the_shared_rooms_never_ask_which_system_they_have() {
    for (_, path, code) in
        sources().into_iter().filter(|(room, ..)| BLIND_TO_SYSTEMS.contains(&room.as_str()))
    {
        for name in SYSTEMS {
            let tests = [
                format!("== \"{name}\""),
                format!("!= \"{name}\""),
                format!("\"{name}\" =>"),
                format!("\"{name}\" |"),
            ];
            assert!(
                !tests.iter().any(|test| code.contains(test)),
                "{} tests for {name}",
                path.display()
            );
        }
    }
}

#[test]
fn the_modules_of_ansible_import_one_way() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/ansible");
    let floor = |module: &str| ANSIBLE_FLOORS.iter().position(|floor| floor.contains(&module));
    for (_, path, code) in sources() {
        let Ok(inside) = path.strip_prefix(&top) else { continue };
        let inside = inside.with_extension("");
        let module = inside.iter().next().unwrap().to_str().unwrap();
        let own = floor(module).unwrap_or_else(|| panic!("ansible/{module} has no floor"));
        // A file names another module of `ansible` from the crate's root, or by climbing up to it.
        let depth = inside.iter().filter(|name| *name != "mod").count();
        let mut prefixes = vec!["crate::ansible::".to_owned()];
        if depth > 0 {
            prefixes.push("super::".repeat(depth));
        }
        for prefix in prefixes {
            for rest in code.split(&prefix).skip(1) {
                let mut words =
                    rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
                let other = words.next().unwrap();
                assert!(
                    other == module || floor(other).is_some_and(|floor| floor < own),
                    "{} uses {prefix}{}",
                    path.display(),
                    rest.lines().next().unwrap()
                );
            }
        }
    }
}
