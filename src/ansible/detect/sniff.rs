//! Telling an inventory or a playbook from other files, where possible by its first lines alone.

use std::path::Path;

use crate::ansible::config::DuplicateKeys;
use crate::ansible::dialect;
use crate::ansible::files::{extension, has_yaml_extension, is_program};
use crate::ansible::inventory::{address, ini};
use crate::ansible::vault;
use crate::format::toml;
use crate::project::Snapshot;
use crate::value::{Source, Value};

const SNIFFED_BYTES: usize = 16 << 10;
/// The usual names of environments, with the one that is likeliest to be meant first.
const ENVIRONMENTS: [&str; 15] = [
    "production",
    "prod",
    "live",
    "staging",
    "stage",
    "stg",
    "preprod",
    "uat",
    "qa",
    "testing",
    "test",
    "development",
    "dev",
    "local",
    "vagrant",
];

/// The whole lines among the first `SNIFFED_BYTES` of a file.
struct FileStart {
    text: String,
    is_executable: bool,
}

/// Whether a name says "inventory": `hosts.ini`, `inventory-eu`, `prod_hosts`, `staging`.
pub fn is_inventory_name(name: &str) -> bool {
    let mut words = name.split(['.', '_', '-']);
    is_environment(name)
        || words.any(|word| matches!(word, "hosts" | "inventory" | "inventories" | "inv"))
}

/// Whether the name is that of an environment, and nothing more: `staging`, `prod.yml`.
pub fn is_environment(name: &str) -> bool {
    environment_rank(name).is_some()
}

/// Returns the environment that is one of the name's words: `hosts.prod`, `staging_hosts`.
pub fn environment_in(name: &str) -> Option<&str> {
    name.split(['.', '_', '-']).find(|word| ENVIRONMENTS.contains(word))
}

/// Whether the file has something in it, under a name that only an inventory has. It may be broken.
pub fn is_meant_as_inventory(files: &Snapshot, path: &Path) -> bool {
    let is_named = path.file_stem().is_some_and(|stem| stem == "hosts" || stem == "inventory");
    let has_format = matches!(extension(path), "" | ".ini" | ".yml" | ".yaml" | ".json" | ".toml");
    is_named
        && (has_format || is_opaque(files, path))
        && !is_playbook(files, path)
        && read_start(files, path)
            .is_some_and(|FileStart { text, .. }| content_lines(&text).next().is_some())
}

/// Returns the position in `ENVIRONMENTS` of the name without its extensions.
pub fn environment_rank(name: &str) -> Option<usize> {
    ENVIRONMENTS.iter().position(|known| name.split('.').next() == Some(known))
}

pub fn is_inventory(files: &Snapshot, path: &Path) -> bool {
    let Some(FileStart { text, is_executable }) = read_start(files, path) else { return false };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut lines = content_lines(&text);
    match extension(path) {
        _ if is_executable && is_program(text.as_bytes()) => text.contains("--list"),
        _ if vault::is_encrypted(text.as_bytes()) => {
            is_inventory_name(&name) && !is_environment(&name)
        }
        ".j2" | ".erb" | ".tpl" | ".tmpl" | ".tftpl" | ".md" | ".rst" | ".sls" | ".pp" | ".py"
        | ".sh" => false,
        ".toml" => {
            lines.any(|line| line.starts_with('[') && line.contains(".hosts"))
                || parses_as_groups(files, path)
        }
        ".json" => {
            (text.trim_start().starts_with('{') && text.contains("\"hosts\""))
                || parses_as_groups(files, path)
        }
        ".yml" | ".yaml" | ".config" => is_yaml_inventory(&text) || parses_as_groups(files, path),
        ending => {
            let is_vouched_for = is_inventory_name(&name)
                || (matches!(ending, "" | ".ini") && lies_in_inventory_dir(path));
            is_yaml_inventory(&text)
                || is_ini_inventory(&text, is_vouched_for)
                || (ending.is_empty() && parses_as_groups(files, path))
        }
    }
}

/// Whether the path leads through a directory that is named for holding inventories.
pub fn is_inventory_dir(path: &Path) -> bool {
    path.iter()
        .any(|name| matches!(name.to_str(), Some("inventory" | "inventories" | "hosts" | "inv")))
}

/// Whether the file lies in a directory for inventories and is no note. Names in capitals, such as
/// `README` and `VERSION`, are notes wherever they lie.
fn lies_in_inventory_dir(path: &Path) -> bool {
    let is_note =
        path.file_name().is_some_and(|name| !name.to_string_lossy().contains(char::is_lowercase));
    !is_note && path.parent().is_some_and(is_inventory_dir)
}

/// Parses the whole file, to find an inventory that its first lines do not show: one in flow style,
/// with quoted keys, or with hosts after long variables.
fn parses_as_groups(files: &Snapshot, path: &Path) -> bool {
    let Ok(contents) = files.store().read(path) else { return false };
    let Ok(text) = std::str::from_utf8(&contents.bytes) else { return false };
    if !["hosts", "children", "plugin"].iter().any(|word| text.contains(word)) {
        return false;
    }
    let Some(document) = parse_tree(text, path) else { return false };
    let has_members = |group: &Value| {
        ["hosts", "children"].iter().any(|key| group.get(key).and_then(Value::as_map).is_some())
    };
    document.as_map().is_some()
        && (document.get("plugin").and_then(Value::as_str).is_some()
            || document.children().any(has_members))
}

/// Parses a TOML, YAML or JSON file.
pub fn parse_tree(text: &str, path: &Path) -> Option<Value> {
    let source = Source::BUILT_IN;
    match extension(path) {
        ".toml" => toml::parse(text, source).ok().map(|table| Value::map(table, source.whole())),
        _ => dialect::parse(text, source, DuplicateKeys::LastWins).ok(),
    }
}

/// Whether the file is a program or is encrypted, so that only its place can say that it is an
/// inventory.
pub fn is_opaque(files: &Snapshot, path: &Path) -> bool {
    read_start(files, path).is_some_and(|FileStart { text, is_executable }| {
        (is_executable && is_program(text.as_bytes())) || vault::is_encrypted(text.as_bytes())
    })
}

pub fn is_playbook(files: &Snapshot, path: &Path) -> bool {
    let contents = has_yaml_extension(path).then(|| files.store().read(path).ok()).flatten();
    let Some(contents) = contents else { return false };
    let text = String::from_utf8_lossy(&contents.bytes);
    let text = text.trim_start_matches('\u{feff}');
    // The keys of a play stand where the first key of the list's first item does.
    let key_column = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    let keyed = || content_lines(text).filter(|line| line.trim_start() != "-");
    let column = keyed().next().map(key_column);
    let is_play = |line: &str| {
        let rest = &line[key_column(line)..];
        let mut keys =
            rest.split(|it| rest.starts_with('{') && matches!(it, ',' | '{')).map(str::trim_start);
        Some(key_column(line)) == column
            && keys.any(|key| {
                let key = key.trim_start_matches("ansible.builtin.");
                key.starts_with("hosts:") || key.starts_with("import_playbook:")
            })
    };
    is_list(text) && keyed().any(is_play)
}

/// Reads from the store, past the snapshot, since a file that is only looked at need not be
/// watched.
fn read_start(files: &Snapshot, path: &Path) -> Option<FileStart> {
    let contents = files.store().read(path).ok()?;
    let bytes = match contents.bytes.get(..SNIFFED_BYTES) {
        Some(start) => &start[..start.iter().rposition(|byte| *byte == b'\n').unwrap_or(0)],
        None => &contents.bytes,
    };
    let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned();
    Some(FileStart { text, is_executable: contents.is_executable })
}

/// Lists the lines that are neither blank nor comments.
pub fn content_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim_end).filter(|line| {
        !line.is_empty() && *line != "---" && !line.trim_start().starts_with(['#', ';'])
    })
}

fn is_list(text: &str) -> bool {
    content_lines(text).next().is_some_and(|line| line.trim_start().starts_with('-'))
}

/// Whether the text has a plugin's settings, or a group at the top with `hosts` or `children` that
/// are no list.
fn is_yaml_inventory(text: &str) -> bool {
    let lines: Vec<&str> = content_lines(text).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let second_level = lines.iter().map(|line| indent(line)).find(|indent| *indent > 0);
    let is_section = |at: usize| {
        Some(indent(lines[at])) == second_level
            && ["hosts:", "children:"].iter().any(|key| lines[at].trim_start().starts_with(key))
            && lines.get(at + 1).is_none_or(|next| !next.trim_start().starts_with('-'))
    };
    !is_list(text)
        && (lines.iter().any(|line| line.starts_with("plugin:"))
            || (0..lines.len()).any(is_section))
}

/// Whether every line is a header, is a host, or stands under `:vars`. A file without headers also
/// needs a name that tells.
fn is_ini_inventory(text: &str, has_telling_name: bool) -> bool {
    let mut has_header = false;
    let mut has_lines = false;
    let mut is_in_vars = false;
    for line in content_lines(text).map(str::trim) {
        has_lines = true;
        if let Some((_, kind)) = ini::header(line) {
            has_header = true;
            is_in_vars = kind == "vars";
            continue;
        }
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        let is_name =
            |word: &str| address::parse(word).is_some() || (has_header && !word.contains('='));
        let is_variable = |word: &str| word.find('=').is_some_and(|at| at > 0);
        let is_host = words.next().is_some_and(is_name) && words.next().is_none_or(is_variable);
        if !is_in_vars && !is_host {
            return false;
        }
    }
    has_header || (has_lines && has_telling_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_files_of_the_same_look_are_no_inventories() {
        assert!(is_ini_inventory(
            "[web]\nweb[1:3] port=80 # all three\n[web:vars]\na = b\n",
            false
        ));
        assert!(is_ini_inventory("web1\nweb2:2222\n", true));
        assert!(!is_ini_inventory("requests\nflask\n", false));
        assert!(!is_ini_inventory("127.0.0.1 localhost\n", true));
        assert!(!is_ini_inventory("[tox]\nenvlist = py3\n", false));
        assert!(!is_ini_inventory("[PHP]\nengine=On\n", false));
        assert!(is_yaml_inventory("---\nall:\n    hosts:\n        web1:\n"));
        assert!(!is_yaml_inventory("- name: x\n  hosts: all\n"));
        assert!(!is_yaml_inventory("ingress:\n  hosts:\n    - example.org\n"));
    }
}
