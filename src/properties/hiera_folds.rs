//! What Hiera's nodes share is what each would have found alone.

use std::fs;
use std::path::Path;

use fastrand::Rng;

use super::open;
use crate::fleet::{Cx, Options};
use crate::open::Project;

const KEYS: [&str; 8] = ["a", "b", "c", "d", "list", "hash", "app::x", "app::y"];
const NODES: usize = 24;

/// A data file that sets about one in `one_in` of the keys. A key interpolates only later ones, but
/// for a rare loop.
fn data(dice: &mut Rng, keys: &[&str], one_in: usize) -> String {
    let mut text = String::new();
    for (index, key) in keys.iter().enumerate() {
        let later = if dice.usize(..20) == 0 { keys } else { &keys[index + 1..] };
        let other = dice.choice(later).map_or("absent", |key| key);
        let scalar = match dice.usize(..8) {
            0 => "%{facts.serial}".to_owned(),
            1 | 2 => format!("%{{alias('{other}')}}"),
            3 => format!("of %{{lookup('{other}')}}"),
            4 if index < 4 => "%{lookup('hash.k0')}".to_owned(),
            _ => dice.u32(..4).to_string(),
        };
        let line = match *key {
            "list" => format!("list: [\"{scalar}\", 1, 1]\n"),
            "hash" => format!("hash: {{k{}: \"{scalar}\"}}\n", dice.usize(..2)),
            _ => format!("{key}: \"{scalar}\"\n"),
        };
        if dice.usize(..one_in) == 0 {
            text += &line;
        }
    }
    text
}

fn write_project(root: &Path, dice: &mut Rng) {
    let write = |name: &str, text: String| {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text).unwrap();
    };
    let mut paths =
        ["node/%{trusted.certname}", "role/%{facts.role}", "site/%{facts.site}", "common"];
    dice.shuffle(&mut paths);
    let levels = paths.chunks(dice.usize(1..4)).enumerate();
    let levels: String =
        levels.map(|(index, paths)| format!("- {{name: l{index}, paths: {paths:?}}}\n")).collect();
    write("hiera.yaml", format!("version: 5\nhierarchy:\n{levels}"));
    write(".whowins.toml", "[options]\nfacts-dir = 'facts'\n".into());
    write(
        "data/common",
        data(dice, &KEYS, 1) + "lookup_options: {list: {merge: unique}, hash: {merge: deep}}\n",
    );
    for name in ["role/0", "role/1", "site/0", "site/1"] {
        write(&format!("data/{name}"), data(dice, &KEYS, 4));
    }
    if dice.bool() {
        write(
            "modules/app/hiera.yaml",
            "version: 5\nhierarchy: [{name: own, path: '%{facts.serial}'}]\n".into(),
        );
        write(
            "modules/app/data/1",
            "app::y: [1]\nlookup_options: {app::y: {merge: unique}}\n".into(),
        );
    }
    for node in 0..NODES {
        let role = dice.u32(..2);
        let site = dice.u32(..2);
        let serial = dice.u32(..2);
        write(
            &format!("facts/n{node}.yaml"),
            format!("{{role: '{role}', site: '{site}', serial: '{serial}'}}"),
        );
        if dice.bool() {
            write(&format!("data/node/n{node}"), data(dice, &KEYS, 6));
        }
    }
}

#[test]
fn sharing_changes_neither_values_nor_origins_nor_gaps() {
    for seed in 0..60 {
        let scratch = tempfile::tempdir().unwrap();
        write_project(scratch.path(), &mut Rng::with_seed(seed));
        let fleet = open(&Project::at(scratch.path(), Options::default()).unwrap());
        for node in fleet.nodes().ids() {
            // Under a trace, each key is looked up.
            let mut traced = Cx::tracing();
            let mut in_bulk = Cx::default();
            let shared = fleet.data(node, &mut in_bulk).unwrap();
            let alone = fleet.data(node, &mut traced).unwrap();
            assert!(shared.has_shared_base() && !alone.has_shared_base());
            assert_eq!(
                format!("{:?}", shared.whole()),
                format!("{:?}", alone.whole()),
                "seed {seed}"
            );
            assert_eq!(in_bulk.gaps, traced.gaps, "seed {seed}");
        }
    }
}
