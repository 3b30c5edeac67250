//! The index of references misses nothing that rendering reads, and a rename through it holds.

use super::projects::{Sample, Tool};
use super::{for_samples, open};
use crate::fleet::references::Certainty;
use crate::fleet::steps::FileQuestion;
use crate::fleet::{Cx, Fleet};
use crate::insight::rename::Rename;
use crate::insight::uses::{Search, Uses};

/// Each key's value is a number that no other text has.
const KEYS: [(&str, u32); 4] =
    [("app_level", 7001), ("db_level", 7002), ("level", 7003), ("app", 7004)];
const LINES: usize = 14;

/// Ways to read a key. `KEY` is its name, `HEAD` its first letter, and `TAIL` the others.
const ANSIBLE_READS: &[&str] = &[
    "KEY",
    "vars.KEY",
    "vars['KEY']",
    "vars.get('KEY')",
    "hostvars[inventory_hostname].KEY",
    "hostvars['n0'].get(\"KEY\", 0)",
    "lookup('vars', 'KEY')",
    "q('ansible.builtin.vars', 'KEY')[0]",
    "['n0'] | map('extract', hostvars, 'KEY') | first",
    "['n0'] | map('extract', hostvars) | map(attribute='KEY') | first",
    "vars['HEAD' ~ 'TAIL']",
    "lookup('vars', '%sTAIL' % 'HEAD')",
    "vars[('HEADTAIL' | upper) | lower]",
];
const SALT_READS: &[&str] = &[
    "pillar.KEY",
    "pillar['KEY']",
    "pillar.get('KEY', 0)",
    "salt['pillar.get']('KEY')",
    "salt.pillar.get(key='KEY')",
    "salt['config.get'](\"KEY\")",
    "salt['pillar.item']('KEY').values() | first",
    "pillar['HEAD' ~ 'TAIL']",
    "salt['pillar.get']('{}TAIL'.format('HEAD'))",
];
const PUPPET_READS: &[&str] = &[
    "lookup('KEY')",
    "lookup(KEY)",
    "'KEY'.lookup",
    "lookup(['none', \"KEY\"])",
    "lookup({'name' => 'KEY'})",
    "lookup('none', Any, 'first', hiera('KEY'))",
    "lookup(\"${'HEAD'.downcase}TAIL\")",
];

/// Lines around a `READ`. Those without one only look as if they read the key.
const JINJA_LINES: &[&str] = &[
    "é {{ READ }} KEY",
    "{% set own = READ %}{{ own }}",
    "{% for each in [READ] %}{{ each }}{% endfor %}.",
    "{% macro show() %}{{ (READ) | string }}{% endmacro %}{{ show() }}",
    "{{ 0 if false else READ }}",
    "{# {{ KEY }} pillar.KEY #}{% raw %}{{ KEY }} {{ pillar.KEY }}{% endraw %}.",
    "{% for KEY in [0] %}{{ KEY }}{% endfor %}{{ {'KEY': 0}.KEY }}",
];
const EPP_LINES: &[&str] = &[
    "é <%= READ %> KEY",
    "<%= \"${READ}\" %>",
    "<% [READ].each |$it| { %><%= $it %><% } %>",
    "<%# lookup('KEY') %><%= 'KEY' %> lookup('KEY')",
];

/// Gives the sample a template of random lines. Returns its path, and the key that each line reads.
fn add_template(sample: &mut Sample) -> (&'static str, Vec<Option<&'static str>>) {
    let data: String = KEYS.iter().map(|(key, number)| format!("{key}: {number}\n")).collect();
    let append = |sample: &Sample, file: &str| {
        sample.write(file, Some(&(sample.read(file).unwrap_or_default() + &data)));
    };
    let (path, reads, lines) = match sample.tool {
        Tool::Ansible => {
            append(sample, "group_vars/all.yml");
            let play =
                "- hosts: all\n  gather_facts: false\n  tasks:\n    - template: src=t.j2 dest=/t\n";
            sample.write("site.yml", Some(play));
            ("templates/t.j2", ANSIBLE_READS, JINJA_LINES)
        }
        Tool::Hiera => {
            append(sample, "data/merges.yaml");
            sample.write("manifests/site.pp", Some("file { '/t': content => epp('m/t.epp') }\n"));
            ("modules/m/templates/t.epp", PUPPET_READS, EPP_LINES)
        }
        Tool::Salt => {
            append(sample, "pillar/common.sls");
            sample.write("salt/top.sls", Some("base:\n  '*': [t]\n"));
            let state =
                "/t:\n  file.managed:\n    - source: salt://t.conf\n    - template: jinja\n";
            sample.write("salt/t.sls", Some(state));
            ("salt/t.conf", SALT_READS, JINJA_LINES)
        }
    };
    let mut text = String::new();
    let mut keys = Vec::new();
    for _ in 0..LINES {
        let (key, _) = KEYS[sample.dice.usize(..KEYS.len())];
        let line = lines[sample.dice.usize(..lines.len())];
        keys.push(line.contains("READ").then_some(key));
        let line = line.replace("READ", reads[sample.dice.usize(..reads.len())]);
        text += &line.replace("KEY", key).replace("HEAD", &key[..1]).replace("TAIL", &key[1..]);
        text += "\n";
    }
    sample.write(path, Some(&text));
    (path, keys)
}

fn uses_of(fleet: &dyn Fleet, key: &str) -> Uses {
    Uses::typed(&Search::new(fleet.references().unwrap()), key)
}

#[test]
fn each_line_that_prints_a_key_is_a_use_and_no_other_certainly_is() {
    for_samples(|sample, name| {
        let (path, _) = add_template(sample);
        let fleet = open(&sample.project());
        let cx = &mut Cx::default();
        let node = fleet.nodes().require("n0").unwrap();
        let files = fleet.steps().unwrap().files(node, FileQuestion::default(), cx).unwrap();
        let rendered = files[0].content.clone().unwrap();
        assert_eq!(rendered.text.lines().count(), LINES, "{name}: {}", rendered.text);
        let mut printing = 0;
        for (key, number) in KEYS {
            let uses = uses_of(&*fleet, key);
            let lines = uses.lines();
            for (text, line) in rendered.text.lines().zip(1..) {
                let found =
                    lines.iter().find(|it| it.spot.at.line == line && it.spot.path == *path);
                let certainty = found.map(|found| found.certainty);
                if text.contains(&number.to_string()) {
                    assert!(certainty.is_some(), "{name}: {key} is missed at {path}:{line}");
                    printing += 1;
                } else {
                    assert_ne!(
                        certainty,
                        Some(Certainty::Certain),
                        "{name}: {key} at {path}:{line}"
                    );
                }
            }
        }
        printing
    });
}

#[test]
fn a_rename_is_proved_exactly_where_each_read_spells_the_key() {
    for_samples(|sample, name| {
        let (path, keys) = add_template(sample);
        let project = sample.project();
        let cx = &mut Cx::default();
        let mut proved = 0;
        for (key, _) in KEYS {
            let uses = uses_of(&*open(&project), key);
            let is_spelled = |line: usize| {
                let mut certain = uses.uses.iter().filter(|it| it.certainty == Certainty::Certain);
                certain.any(|it| it.spot.path == *path && it.spot.at.line as usize == line + 1)
            };
            let mut reading = (0..LINES).filter(|line| keys[*line] == Some(key));
            let rename = Rename::of(&project, key, "fresh_name", cx);
            assert_eq!(
                rename.is_ok(),
                reading.all(is_spelled),
                "{name}: {key}: {:?}",
                rename.err()
            );
            proved += usize::from(rename.is_ok());
        }
        proved
    });
}
