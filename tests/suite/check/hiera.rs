//! `check` on Hiera projects.

use super::expect;
use crate::sandbox::Sandbox;

const FACTS: &str = "--facts-dir facts";

fn project(common: &str, web: &str) -> Sandbox {
    let config = "\
version: 5
hierarchy:
  - {name: node, path: 'nodes/%{trusted.certname}.yaml'}
  - {name: role, path: 'roles/%{facts.role}.yaml'}
  - {name: common, path: common.yaml}
";
    Sandbox::new(&[
        ("hiera.yaml", config),
        ("data/common.yaml", common),
        ("data/roles/web.yaml", web),
        ("facts/web1.yaml", "{role: web, datacenter: eu}"),
        ("facts/db1.yaml", "{role: db, datacenter: eu, disk: ssd}"),
    ])
}

#[test]
fn without_facts_the_rules_that_need_them_say_so() {
    let sandbox = project("a: 1\nb: 1\n", "a: 1\nb: 2\n");
    sandbox.write("data/nodes/web1.yaml", "b: 3\n");
    let found = ["redundant-override data/roles/web.yaml:1", "dead-override data/roles/web.yaml:2"];
    expect(&sandbox, FACTS, 0, &found);
    expect(&sandbox, "", 3, &[]);
    assert!(sandbox.run("check").stderr.contains("no facts were given"));
    expect(&sandbox, "--only yaml-number", 0, &[]);
}

#[test]
fn facts_that_meet_little_of_the_data_are_taken_for_a_sample() {
    let sandbox = project("a: 1\n", "a: 1\n");
    for role in 0..12 {
        sandbox.write(&format!("data/roles/r{role}.yaml"), "b: 1\n");
    }
    expect(&sandbox, FACTS, 3, &[]);
}

#[test]
fn a_broken_file_that_may_hold_the_merges_raises_no_other_alarm() {
    let sandbox = project("a: {x: 1, y: 2}\n", "a: {x: 2}\n");
    sandbox.write("data/nodes/web1.yaml", "lookup_options:\n  a: {merge: deep}\nb: ]\n");
    sandbox.write("data/roles/nobody.yaml", "\nday: 2020-01-01\n");
    expect(
        &sandbox,
        FACTS,
        1,
        &["load-error data/nodes/web1.yaml:3", "load-error data/roles/nobody.yaml:2"],
    );
}

#[test]
fn only_a_lookup_that_really_fails_is_an_error() {
    let common = "\
lookup_options: {'^h': {merge: hash}, '^u': {merge: unique}}
h_lone: [a]
h_alias: {a: 1}
u_first: [a]
u_later: {a: 1}
other: {b: 1}
loop: \"%{lookup('loop')}\"
";
    let sandbox =
        project(common, "h_alias: \"%{alias('other')}\"\nu_first: {a: 1}\nu_later: [a]\n");
    expect(
        &sandbox,
        FACTS,
        1,
        &["merge-type-mismatch data/common.yaml:5", "load-error data/common.yaml:7"],
    );
}

#[test]
fn an_interpolation_is_empty_only_if_it_is_for_every_node_that_meets_it() {
    let common = "\
a: '%{facts.disk} %{trusted.none} %{environment} %{} %{literal(\"%\")} %{::from_an_enc}'
b: '%{facts.none}'
c: \"%{lookup('a')}%{lookup('none')}\"
d: '%{::datacentre}'
";
    let sandbox = project(common, "e: '%{facts.disk}'\n");
    let found = [2, 3, 4].map(|line| format!("empty-interpolation data/common.yaml:{line}"));
    let found = [
        "puppet-8 data/common.yaml:1",
        &found[0],
        &found[1],
        &found[2],
        "puppet-8 data/common.yaml:4",
        "empty-interpolation data/roles/web.yaml:1",
    ];
    expect(&sandbox, FACTS, 0, &found);
    sandbox.write("hiera.yaml", sandbox.read("hiera.yaml").replace("facts.role", "facts.rol"));
    assert!(
        sandbox
            .run("check --facts-dir facts")
            .stdout
            .contains("hiera.yaml:4: warning[empty-interpolation]")
    );
}

#[test]
fn a_file_is_unreachable_only_for_any_facts() {
    let sandbox = project("", "");
    for path in [
        "role/web.yaml",
        "roles/db.yml",
        "nodes/old/a.yaml",
        "roles/a/b.yaml",
        "nodes/new.yaml",
        "notes.md",
    ] {
        sandbox.write(&format!("data/{path}"), "");
    }
    let found = [
        "unreachable-file data/nodes/old/a.yaml:1",
        "unreachable-file data/role/web.yaml:1",
        "unreachable-file data/roles/db.yml:1",
    ];
    // The facts lack the node `new`, so the rules about the whole fleet stay silent.
    expect(&sandbox, FACTS, 3, &found);
    sandbox.write("hiera-ci.yaml", "version: 5\nhierarchy:\n  - {name: all, glob: '*/*.y*ml'}\n");
    expect(&sandbox, FACTS, 3, &found[..1]);
}

#[test]
fn pinning_a_modules_default_is_not_redundant_and_an_installed_module_is_not_reported() {
    let sandbox = project("ntp::port: 123\nntp::servers: a\nfile_mode: 0644\n", "");
    sandbox.write(
        "modules/ntp/hiera.yaml",
        "version: 5\nhierarchy:\n  - {name: common, path: common.yaml}\n",
    );
    sandbox.write(
        "modules/ntp/data/common.yaml",
        "ntp::port: 123\nntp::servers: [b]\nntp::version: 4.10\n",
    );
    let found = ["type-change data/common.yaml:2", "yaml-number data/common.yaml:3"];
    expect(&sandbox, FACTS, 0, &[found[0], found[1], "yaml-number modules/ntp/data/common.yaml:3"]);
    sandbox.write("modules/ntp/metadata.json", "{}");
    expect(&sandbox, FACTS, 0, &found);
}

#[test]
fn a_lost_colon_is_a_near_miss_and_an_interpolation_is_found_on_its_own_line() {
    let sandbox =
        project("ntp::servers: a\nmotd: |\n  hello\n  %{facts.none}\n", "ntp:servers: b\n");
    expect(
        &sandbox,
        FACTS,
        0,
        &["empty-interpolation data/common.yaml:4", "near-miss-key data/roles/web.yaml:1"],
    );
}
