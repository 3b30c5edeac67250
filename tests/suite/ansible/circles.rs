//! Playbooks whose plays run on different hosts, of which `diff` walks only some.

use std::fmt::Write;

use fastrand::Rng;
use serde_json::Value;

use crate::sandbox::Sandbox;

const HOSTS: [&str; 8] = ["a1", "a2", "b1", "b2", "c1", "c2", "d1", "d2"];
const PATTERNS: [&str; 7] = ["a*", "b*", "c*", "d*", "a1:b1", "c2", "all"];
const ROLES: [&str; 4] = ["one", "two", "three", "four"];
const KEYS: [&str; 3] = ["x", "y", "z"];

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn tasks(random: &mut Rng) -> String {
    let mut tasks = String::new();
    for _ in 0..random.usize(..3) {
        let [key, other] = [pick(random, &KEYS), pick(random, &KEYS)];
        let source = match random.usize(..3) {
            0 => format!("hostvars.{}.{other}", pick(random, &HOSTS)),
            1 => other.to_owned(),
            _ => random.u8(..).to_string(),
        };
        let once = random.usize(..4) == 0;
        writeln!(
            tasks,
            "- set_fact: {{{key}: '{{{{ {source} | default(0) }}}}'}}\n  run_once: {once}"
        )
        .unwrap();
    }
    tasks + "- debug: {msg: '{{ x }} {{ y }} {{ z }}'}\n"
}

fn defaults(random: &mut Rng) -> String {
    KEYS.map(|key| format!("{key}: {}\n", random.u8(..))).concat()
}

fn changes(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json("diff HEAD")["changes"].as_array().unwrap().clone()
}

#[test]
fn an_edit_of_a_role_changes_the_same_whether_few_hosts_are_walked_or_all() {
    let mut changing = 0;
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let sandbox = Sandbox::new(&[("hosts", &(HOSTS.join("\n") + "\n"))]);
        let mut site = String::new();
        for role in ROLES {
            sandbox.write(&format!("roles/{role}/defaults/main.yml"), defaults(random));
            sandbox.write(&format!("roles/{role}/tasks/main.yml"), tasks(random));
            writeln!(site, "- {{hosts: '{}', roles: [{role}]}}", pick(random, &PATTERNS)).unwrap();
        }
        sandbox.write("site.yml", &site);
        sandbox.commit();
        let role = pick(random, &ROLES);
        if random.bool() {
            sandbox.write(&format!("roles/{role}/defaults/main.yml"), defaults(random));
        } else {
            sandbox.write(&format!("roles/{role}/tasks/main.yml"), tasks(random));
        }
        let of_few = changes(&sandbox);
        // An edit of the playbook touches all its plays.
        sandbox.write("site.yml", site + "# edited\n");
        assert_eq!(of_few, changes(&sandbox), "seed {seed}");
        changing += usize::from(!of_few.is_empty());
    }
    assert!(changing > 20, "only {changing} edits change anything");
}

#[test]
fn a_fact_reaches_the_hosts_of_a_play_that_the_edit_does_not_touch() {
    let site = "- {hosts: a1, roles: [source]}\n\
                - hosts: b*:c*\n  tasks:\n  - set_fact: {peer: '{{ hostvars.a1.fact }}'}\n  \
                - debug: {var: peer}\n";
    let sandbox = Sandbox::new(&[
        ("hosts", "a1\nb1\nc1\n"),
        ("site.yml", site),
        ("roles/source/defaults/main.yml", "port: 1\n"),
        ("roles/source/tasks/main.yml", "- set_fact: {fact: 'p{{ port }}'}\n"),
    ]);
    sandbox.commit();
    sandbox.write("roles/source/defaults/main.yml", "port: 2\n");
    let changes = changes(&sandbox);
    let of_peer = changes.iter().filter(|change| change["key"] == "peer");
    assert_eq!(Vec::from_iter(of_peer.map(|change| &change["node"])), ["b1", "c1"]);
}

#[test]
fn a_template_sees_how_far_a_host_of_another_circle_has_come() {
    let site = "- {hosts: a1, tasks: [{set_fact: {step: first}}]}\n\
                - hosts: b1\n  tasks:\n  - copy: {dest: /early, content: '{{ hostvars.a1.step }}'}\n\
                - hosts: all\n  tasks:\n  - copy: {dest: /before, content: '{{ hostvars.a1.step }}'}\n  \
                - set_fact: {step: second}\n  - copy: {dest: /after, content: '{{ hostvars.a1.step }}'}\n";
    let sandbox = Sandbox::new(&[("hosts", "a1\nb1\n"), ("site.yml", site)]);
    let text = |path| sandbox.run(&format!("files b1 {path}")).stdout;
    assert_eq!(["/early", "/before", "/after"].map(text), ["first", "first", "second"]);
}

#[test]
fn a_play_that_looks_up_a_file_of_another_play_s_role_is_touched_too() {
    let first = "- {hosts: a1, roles: [source]}\n- {hosts: c*, tasks: [ping: {}]}\n";
    let setters = [
        "set_fact: {text: \"{{ lookup('file', path) }}\"}",
        "set_fact: {text: \"{{ of_play }}\"}",
        "set_fact: {text: \"{{ of_group }}\"}",
        "set_fact: {text: \"{{ of_host }}\"}",
        "{set_fact: {text: \"{{ item }}\"}, with_file: \"{{ path }}\"}",
        "{set_fact: {text: new}, when: of_play == 'new'}",
    ];
    for (setter, playbook) in setters.iter().flat_map(|it| [(it, "site.yml"), (it, "other.yml")]) {
        let second = format!(
            "- hosts: b1\n  vars: {{of_play: \"{{{{ lookup('file', path) }}}}\", text: old}}\n  \
             tasks:\n  - {setter}\n  - debug: {{var: text}}\n"
        );
        let sandbox = Sandbox::new(&[
            ("hosts", "a1\nb1\nc1\nc2\nc3\n"),
            ("site.yml", first),
            ("group_vars/all.yml", "of_group: \"{{ of_host }}\"\npath: roles/source/files/motd\n"),
            ("host_vars/b1.yml", "of_host: \"{{ query('file', path) | first }}\"\n"),
            ("roles/source/files/motd", "old\n"),
            ("roles/source/tasks/main.yml", "- ping:\n"),
        ]);
        let before = if playbook == "site.yml" { first } else { "" };
        sandbox.write(playbook, format!("{before}{second}"));
        sandbox.commit();
        sandbox.write("roles/source/files/motd", "new\n");
        let changes = changes(&sandbox);
        let after = Vec::from_iter(changes.iter().map(|it| &it["after"]));
        assert_eq!(after, ["new"], "{setter} in {playbook}");
    }
}
