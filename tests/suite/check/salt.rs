//! `check` on Salt projects.

use super::expect;
use crate::sandbox::Sandbox;

const GRAINS: &str = "--grains-dir grains";

/// Two minions with grains, these targets in `base`, and these files in the pillar root.
fn project(top: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("grains/web1.yaml", "{os: Debian, port: 80}"),
        ("grains/db1.yaml", "os: Debian"),
    ]);
    sandbox.write("pillar/top.sls", format!("base:\n{top}"));
    for (path, text) in files {
        sandbox.write(&format!("pillar/{path}"), text);
    }
    sandbox
}

#[test]
fn leaves_are_definitions_and_templates_compare_as_text() {
    let files = [
        ("common.sls", "app:\n  user: www\n  port: 80\n  size: 1\n  hosts: [a]\n  names: [a]\n"),
        (
            "web.sls",
            "app:\n  user: www\n  port: {{ grains.port }}\n  size: 2\n  hosts: a\n  names: {{ grains.id }}\n",
        ),
        ("web1.sls", "app:\n  size: 3\n"),
    ];
    let sandbox = project("  '*': [common]\n  'web*': [web]\n  web1: [web1]\n", &files);
    let found = [
        "redundant-override pillar/web.sls:2",
        "dead-override pillar/web.sls:4",
        "type-change pillar/web.sls:5",
    ];
    expect(&sandbox, GRAINS, 0, &found);
    expect(&sandbox, "--only dead-override", 3, &[]);
}

#[test]
fn a_repeated_key_counts_only_where_a_minion_gets_both() {
    let files = [
        ("a.sls", "{% if grains.id == 'web1' %}\nx: 1\n{% else %}\nx: 2\n{% endif %}\n"),
        ("b.sls", "y: 1\n{% if grains.id == 'web1' %}\ny: 2\n{% endif %}\n"),
        ("c.sls", "z: 1\nz: 2\n"),
    ];
    let sandbox = project("  '*': [a, b, c]\n", &files);
    expect(&sandbox, GRAINS, 1, &["duplicate-key pillar/b.sls:3", "duplicate-key pillar/c.sls:2"]);
    expect(&sandbox, "--grains-dir grains --only load-error", 0, &[]);
}

#[test]
fn what_does_not_render_is_an_error_and_what_is_merely_unknown_is_none() {
    let files = [
        ("a.sls", "x: 1\ny: {{ nothing.here }}\n"),
        ("b.sls", "z: {{ salt['own.function']() }}\n"),
        ("c.sls", "#!mako|yaml\nw: 1\n"),
        ("d.sls", "\n{% endif %}\n"),
        ("e.sls", "{% if salt['own.function']() %}\na:\n{% endif %}\n  b: 1\nc: 2\n"),
    ];
    let sandbox = project("  '*': [a, b, c, e]\n  'G@role:none': [d]\n", &files);
    expect(&sandbox, GRAINS, 1, &["load-error pillar/a.sls:2", "load-error pillar/d.sls:2"]);
}

#[test]
fn an_sls_is_missing_unless_it_may_be_elsewhere() {
    let top = "  '*':\n    - a\n    - private.keys\n    - secrets\n  'G@role:none':\n    - b\n";
    let sandbox =
        project(top, &[("a.sls", "include:\n  - gone\n"), ("b.sls", "include:\n  - lost\n")]);
    sandbox.write(".gitignore", "pillar/private\n");
    sandbox.write(".whowins.toml", "[expected]\nabsent = ['pillar/secrets.sls']\n");
    expect(&sandbox, GRAINS, 1, &["missing-sls pillar/a.sls:2", "missing-sls pillar/b.sls:2"]);
}

#[test]
fn a_file_that_any_branch_could_name_is_reached() {
    let top = "  '*':\n    - ignore_missing: True\n    - web\n    - db\n    - hosts.{{ grains.id }}\n\
               {% if grains.os == 'Arch' %}\n    - arch\n{% endif %}\n";
    let files = [
        ("web.sls", "{% import_yaml 'os/' ~ grains.os ~ '.sls' as os %}\npackages:\n  - stray\n"),
        ("web/init.sls", ""),
        ("db.yaml", ""),
        ("os/Debian.sls", "a: 1"),
        ("os/Arch.sls", ""),
        ("hosts/new.sls", ""),
        ("arch/init.sls", "include:\n  - .extra\n"),
        ("arch/extra.sls", ""),
        ("stray.sls", ""),
    ];
    let found = [
        "skipped-file pillar/db.yaml:1",
        "unreachable-file pillar/stray.sls:1",
        "skipped-file pillar/web/init.sls:1",
    ];
    expect(&project(top, &files), GRAINS, 1, &found);
}

#[test]
fn scalars_are_read_as_salt_reads_them_in_every_branch() {
    let text = "mode: 0644\n{% if false %}\nzip: 01234\npassword: hunter2\n{% endif %}\ntoken: a{{ grains.id }}\n";
    let sandbox = project("  '*': [a]\n", &[("a.sls", text)]);
    expect(&sandbox, GRAINS, 0, &["yaml-number pillar/a.sls:3", "plaintext-secret pillar/a.sls:4"]);
}

#[test]
fn a_source_that_was_not_run_conflicts_with_nothing() {
    let sandbox = project("  '*': [a]\n", &[("a.sls", "x: 1\n")]);
    sandbox.write("master", "ext_pillar:\n  - cmd_yaml: 'echo x: 2'\n");
    let arguments = "--salt-config master --grains-dir grains --only ext-pillar-conflict";
    expect(&sandbox, arguments, 3, &[]);
    expect(
        &sandbox,
        &format!("{arguments} --allow-exec"),
        0,
        &["ext-pillar-conflict pillar/a.sls:1"],
    );
}

#[test]
fn a_key_is_unused_only_where_the_states_are_here() {
    let sandbox = project("  '*': [a]\n", &[("a.sls", "user: www\nport: 80\nold: 1\n")]);
    sandbox.write("salt/top.sls", "base:\n  '*': [web, formula]\n");
    sandbox.write(
        "salt/web.sls",
        "{{ pillar.user }}:\n  user.present:\n    - uid: {{ pillar['port'] }}\n",
    );
    expect(&sandbox, GRAINS, 0, &[]);
    sandbox.write("salt/formula/init.sls", "");
    expect(&sandbox, GRAINS, 0, &["unused-key pillar/a.sls:3"]);
}

#[test]
fn an_included_top_file_names_files_and_may_itself_be_missing() {
    let files = [("more.sls", "base:\n  'db*':\n    - db\n"), ("db.sls", ""), ("a.sls", "")];
    let sandbox = project("  '*': [a]\ninclude:\n  - more\n  - gone\n", &files);
    expect(&sandbox, GRAINS, 1, &["missing-sls pillar/top.sls:5"]);
}
