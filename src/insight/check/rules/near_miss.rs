//! Overrides that miss their key by a slip of the finger.

use foldhash::{HashMap, HashSet};

use super::CheckedProject;
use crate::fleet::NodeId;
use crate::fleet::check::{Audit, LayerRole, Needs, Rule, Severity, Taken};
use crate::insight::check::index::{DefinitionId, DefinitionIndex, IndexedDefinition};
use crate::insight::check::readers::Readers;
use crate::value::Origin;

pub static NEAR_MISS_KEY: Rule = Rule {
    id: "near-miss-key",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
A key that occurs once in the project, and is one slip away from a key that a weaker file gives the same node.

It was meant to override that key, and overrides nothing.

    group_vars/all.yml    ntp_server: ntp.example.com
    host_vars/web1.yml    ntp_sever: local.example.com

Mend the spelling. A slip is one letter more, less, changed or swapped, or another case, `-` for `_` or `:` for `::`.
Left alone are keys of fewer than six characters, a differing digit, an `s` that ends a word (`https_port`), another
abbreviation (`app_uid` and `app_gid`), and a name that any task, template or manifest uses.",
};

const SHORTEST: usize = 6;
/// A longer key is data, and no name that somebody types twice.
const LONGEST: usize = 200;
/// Changing one letter of a word this short makes another word.
const LONGEST_ABBREVIATION: usize = 3;

/// A definition whose key may be a slip for that of a weaker one on the same node.
struct NearMiss<'a> {
    lone: &'a IndexedDefinition,
    meant: &'a IndexedDefinition,
    node: NodeId,
}

pub fn run(project: &CheckedProject, audit: &mut Audit) {
    if !audit.wants(&NEAR_MISS_KEY) {
        return;
    }
    let misses = near_misses(project);
    if misses.is_empty() {
        return;
    }
    let index = project.index;
    let readers = Readers::of(project.code());
    let mut counts: HashMap<&str, usize> =
        misses.iter().map(|it| (name_of(it.lone, index), 0)).collect();
    for definition in project.code().iter().flat_map(|file| &file.found.definitions) {
        counts.entry(&definition.name).and_modify(|count| *count += 1);
    }
    for NearMiss { lone, meant, node } in misses {
        let key = name_of(lone, index);
        if counts[key] < 2 && !readers.name(key) {
            let meant_key = name_of(meant, index);
            let other = meant.value.origin;
            let problem = format!("{key} occurs nowhere else, and {other} sets {meant_key}");
            let finding =
                NEAR_MISS_KEY.finding(lone.value.origin, key, problem).against(other).on(&[node]);
            audit.report(finding.with_fix(format!("write {meant_key} to override it")));
        }
    }
}

fn name_of<'a>(definition: &IndexedDefinition, index: &'a DefinitionIndex) -> &'a str {
    index.keys[definition.key].as_str().unwrap_or_default()
}

/// The suspects that the data shows. The project's code may yet turn out to use their keys.
fn near_misses<'a>(project: &CheckedProject<'a>) -> Vec<NearMiss<'a>> {
    let index = project.index;
    let near = near_keys(index);
    if near.is_empty() {
        return Vec::new();
    }
    // Each node's layers are walked, so they are first cut down to the few keys that matter.
    let involved_keys: HashSet<usize> =
        near.keys().chain(near.values().flatten()).copied().collect();
    let involved_in = |layer: &Vec<DefinitionId>| {
        let definitions = layer.iter().map(|id| index.definition(*id));
        definitions.filter(|definition| involved_keys.contains(&definition.key)).collect()
    };
    let layers: Vec<Vec<&IndexedDefinition>> = index.layers.iter().map(involved_in).collect();

    let mut misses = Vec::new();
    for (node, stack) in &index.stacks {
        for (position, layer) in stack.iter().enumerate() {
            for &lone in &layers[*layer as usize] {
                let Some(near) = near.get(&lone.key) else { continue };
                let mut weaker =
                    stack[position + 1..].iter().flat_map(|layer| &layers[*layer as usize]);
                let is_meant = |other: &&&IndexedDefinition| {
                    near.contains(&other.key)
                        && other.value.origin.source != lone.value.origin.source
                };
                if let Some(meant) = weaker.find(is_meant)
                    && lone.role != LayerRole::Packaged
                    && project.checks.takes(name_of(lone, index)) != Taken::Yes
                {
                    misses.push(NearMiss { lone, meant, node: *node });
                }
            }
        }
    }
    misses
}

/// For each key that is set at one place only, the keys that are a slip away. All are indexes into
/// `DefinitionIndex::keys`.
fn near_keys(index: &DefinitionIndex) -> HashMap<usize, Vec<usize>> {
    let mut first_places: Vec<Option<Origin>> = vec![None; index.keys.len()];
    let mut is_lone = vec![true; index.keys.len()];
    for definition in &index.definitions {
        let origin = definition.value.origin;
        if *first_places[definition.key].get_or_insert(origin) != origin {
            is_lone[definition.key] = false;
        }
    }
    let names = index.keys.iter().enumerate().filter_map(|(id, key)| Some((id, key.as_str()?)));
    let names: Vec<(usize, &str)> = names.filter(|(_, name)| name.len() <= LONGEST).collect();

    let mut lone_by_variant: HashMap<String, Vec<(usize, &str)>> = HashMap::default();
    for &(key, name) in &names {
        if is_lone[key] && name.chars().count() >= SHORTEST {
            for variant in variants(name) {
                lone_by_variant.entry(variant).or_default().push((key, name));
            }
        }
    }
    let mut near: HashMap<usize, Vec<usize>> = HashMap::default();
    for &(key, name) in &names {
        let candidates = variants(name).filter_map(|variant| lone_by_variant.get(&variant));
        for &(lone_key, lone_name) in candidates.flatten() {
            if is_slip(lone_name, name) {
                near.entry(lone_key).or_default().push(key);
            }
        }
    }
    near
}

/// The name itself, folded, and without each of its letters in turn. Two names that are a slip
/// apart have one of these in common. Digits stay, or all the keys of a numbered series would have
/// to be compared with each other.
fn variants(name: &str) -> impl Iterator<Item = String> {
    let letters = name.char_indices().filter(|(_, letter)| !letter.is_ascii_digit());
    let shortened =
        letters.map(|(at, letter)| [&name[..at], &name[at + letter.len_utf8()..]].concat());
    shortened.chain([name.to_owned(), folded(name)])
}

/// The name without the differences of case and of separators.
fn folded(name: &str) -> String {
    name.to_lowercase().replace('-', "_").replace("::", ":")
}

fn is_slip(one: &str, other: &str) -> bool {
    if one == other || folded(one) == folded(other) {
        return one != other;
    }
    let one: Vec<char> = one.chars().collect();
    let other: Vec<char> = other.chars().collect();
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    // The names have `start` letters in common at the start, and `end` at the end.
    let start = short.iter().zip(&long).take_while(|(a, b)| a == b).count();
    let end =
        short[start..].iter().rev().zip(long.iter().rev()).take_while(|(a, b)| a == b).count();
    // How much of the word in which they differ lies before and after the difference.
    let is_in_word = |letter: &&char| letter.is_alphanumeric();
    let before = long[..start].iter().rev().take_while(is_in_word).count();
    let after = long[long.len() - end..].iter().take_while(is_in_word).count();
    let is_meaningful = |letter: char| letter.is_ascii_digit() || (letter == 's' && after == 0);
    match (&short[start..short.len() - end], &long[start..long.len() - end]) {
        ([], [added]) => !is_meaningful(*added),
        ([old], [new]) => {
            !is_meaningful(*old)
                && !is_meaningful(*new)
                && before + 1 + after > LONGEST_ABBREVIATION
        }
        ([first, second], swapped) => {
            swapped == [*second, *first] && !first.is_ascii_digit() && !second.is_ascii_digit()
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_told_from_other_names() {
        let is_found = |one, other| {
            is_slip(one, other) && variants(one).any(|a| variants(other).any(|b| a == b))
        };
        for wrong in [
            "ntp_sever",
            "ntp_servver",
            "ntp_sevrer",
            "ntp_servar",
            "NTP-Server",
            "tnp_server",
            "ntpserver",
        ] {
            assert!(is_found(wrong, "ntp_server"), "{wrong}");
        }
        assert!(is_found("a:b:server", "a::b::server"));
        for other in
            ["ntp_server", "ntp_servers", "ntps_server", "ntp_server2", "ftp_server", "ntp_srv"]
        {
            assert!(!is_found(other, "ntp_server"), "{other}");
        }
        assert!(!is_found("server12", "server21") && !is_found("server1", "server2"));
    }
}
