//! Overrides that miss their key by a slip of the finger.

use foldhash::{HashMap, HashSet};

use crate::fleet::check::{Audit, LayerRole, Needs, Rule, Severity, Taken};
use crate::insight::check::Subject;
use crate::insight::check::mentions::Mentions;
use crate::insight::check::tally::Tally;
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

pub fn run(subject: &Subject, audit: &mut Audit) {
    if !audit.wants(&NEAR_MISS_KEY) {
        return;
    }
    let tally = subject.tally;
    let name = |key: usize| tally.keys[key].as_str().unwrap_or_default();
    let near = near_keys(tally);
    if near.is_empty() {
        return;
    }
    let key_of = |number: &u32| tally.definitions[*number as usize].key;
    let is_involved: HashSet<usize> = near.keys().chain(near.values().flatten()).copied().collect();
    let involved = |layer: &Vec<u32>| {
        layer.iter().copied().filter(|number| is_involved.contains(&key_of(number))).collect()
    };
    let layers: Vec<Vec<u32>> = tally.layers.iter().map(involved).collect();
    let mut misses = Vec::new();
    for (node, stack) in &tally.stacks {
        for (position, layer) in stack.iter().enumerate() {
            for lone in &layers[*layer as usize] {
                let Some(near) = near.get(&key_of(lone)) else { continue };
                let lone = &tally.definitions[*lone as usize];
                let weaker =
                    stack[position + 1..].iter().flat_map(|layer| &layers[*layer as usize]);
                let mut weaker = weaker.map(|number| &tally.definitions[*number as usize]);
                let meant = weaker.find(|meant| {
                    near.contains(&meant.key)
                        && meant.value.origin.source != lone.value.origin.source
                });
                let is_suspect = || {
                    lone.role != LayerRole::Packaged
                        && subject.checks.takes(name(lone.key)) != Taken::Yes
                };
                misses.extend(meant.filter(|_| is_suspect()).map(|meant| (lone, meant, *node)));
            }
        }
    }
    if misses.is_empty() {
        return;
    }
    let mentions = Mentions::of(subject, misses.iter().map(|(lone, ..)| name(lone.key)));
    for (lone, meant, node) in misses {
        let (key, other) = (name(lone.key), meant.value.origin);
        if mentions.is_set_once_at_most(key) && !mentions.names(key) {
            let problem =
                format!("{key} occurs nowhere else, and {other} sets {}", name(meant.key));
            let finding =
                NEAR_MISS_KEY.finding(lone.value.origin, key, problem).against(other).on(&[node]);
            audit.report(finding.with_fix(format!("write {} to override it", name(meant.key))));
        }
    }
}

/// For each key that is set at one place only, the keys that are a slip away.
fn near_keys(tally: &Tally) -> HashMap<usize, Vec<usize>> {
    let mut places: Vec<(Option<Origin>, bool)> = vec![(None, true); tally.keys.len()];
    for definition in &tally.definitions {
        let (first, is_lone) = &mut places[definition.key];
        *is_lone &= *first.get_or_insert(definition.value.origin) == definition.value.origin;
    }
    let names =
        tally.keys.iter().enumerate().filter_map(|(index, key)| Some((index, key.as_str()?)));
    let names: Vec<_> = names.filter(|(_, name)| name.len() <= LONGEST).collect();
    let lone =
        names.iter().filter(|(index, name)| places[*index].1 && name.chars().count() >= SHORTEST);
    let mut by_variant: HashMap<String, Vec<(usize, &str)>> = HashMap::default();
    lone.for_each(|lone| {
        variants(lone.1).for_each(|variant| by_variant.entry(variant).or_default().push(*lone))
    });
    let mut near: HashMap<usize, Vec<usize>> = HashMap::default();
    for (index, name) in &names {
        for (lone, spelling) in
            variants(name).filter_map(|variant| by_variant.get(&variant)).flatten()
        {
            if is_slip(spelling, name) {
                near.entry(*lone).or_default().push(*index);
            }
        }
    }
    near
}

/// Two names that are a slip apart have one of these in common. Digits stay, or all the keys of a
/// numbered series would have to be compared with each other.
fn variants(name: &str) -> impl Iterator<Item = String> {
    let letters = name.char_indices().filter(|(_, letter)| !letter.is_ascii_digit());
    let shortened =
        letters.map(|(at, letter)| [&name[..at], &name[at + letter.len_utf8()..]].concat());
    shortened.chain([name.to_owned(), folded(name)])
}

fn folded(name: &str) -> String {
    name.to_lowercase().replace('-', "_").replace("::", ":")
}

fn is_slip(one: &str, other: &str) -> bool {
    if one == other || folded(one) == folded(other) {
        return one != other;
    }
    let (one, other): (Vec<char>, Vec<char>) = (one.chars().collect(), other.chars().collect());
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    let start = short.iter().zip(&long).take_while(|(a, b)| a == b).count();
    let end =
        short[start..].iter().rev().zip(long.iter().rev()).take_while(|(a, b)| a == b).count();
    let is_in_word = |letter: &&char| letter.is_alphanumeric();
    let before = long[..start].iter().rev().take_while(is_in_word).count();
    let after = long[long.len() - end..].iter().take_while(is_in_word).count();
    let is_meaningful = |letter: char| letter.is_ascii_digit() || (letter == 's' && after == 0);
    match (&short[start..short.len() - end], &long[start..long.len() - end]) {
        ([], [added]) => !is_meaningful(*added),
        ([a], [b]) => {
            !is_meaningful(*a) && !is_meaningful(*b) && before + 1 + after > LONGEST_ABBREVIATION
        }
        ([a, b], [c, d]) => (a, b) == (d, c) && !a.is_ascii_digit() && !b.is_ascii_digit(),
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
