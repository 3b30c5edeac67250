//! Salt where no real tool gives the answer: finding a pillar, what is assumed, and the limits.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::sandbox::Sandbox;

const TOP: &str = "base:\n  '*': [a]\n";
const STATE: &str = "nginx:\n  pkg.installed: []\n";

/// A project whose top file gives every minion `a.sls`, with this text.
fn pillar(sls: &str) -> Sandbox {
    Sandbox::new(&[("pillar/top.sls", TOP), ("pillar/a.sls", sls)])
}

/// Asserts that a command line ends with this exit code, and prints each of the words.
#[track_caller]
fn assert_says(project: &Sandbox, line: &str, code: i32, words: &[&str]) {
    let run = project.run(line);
    let all = format!("{}{}", run.stdout, run.stderr);
    assert!(run.code == code && words.iter().all(|word| all.contains(word)), "{line}: {run:?}");
}

#[test]
fn a_pillars_top_file_is_told_from_that_of_states() {
    let project = Sandbox::new(&[
        ("top.sls", TOP),
        ("a.sls", STATE),
        ("site/data/top.sls", TOP),
        ("site/data/a.sls", "k: 1\n"),
    ]);
    assert_eq!(project.json("vars web1"), json!({"k": 1}));
}

#[test]
fn several_roots_are_offered_with_the_directories_that_they_draw_on() {
    let project = Sandbox::new(&[
        ("pillar/prod/top.sls", TOP),
        ("pillar/dev/top.sls", TOP),
        ("pillar/base/a.sls", "k: 1\n"),
    ]);
    assert_says(
        &project,
        "nodes",
        2,
        &["--pillar-root pillar/prod --pillar-root pillar/base", "pillar/dev"],
    );
    assert_eq!(
        project.json("vars web1 --pillar-root pillar/dev --pillar-root pillar/base"),
        json!({"k": 1})
    );
}

#[test]
fn a_saltfile_leads_to_the_master_and_the_roster() {
    let project = Sandbox::new(&[
        ("Saltfile", "salt-ssh:\n  config_dir: ssh\n"),
        ("ssh/master", "pillar_roots: {base: [data]}\n"),
        ("ssh/roster", "db1: {host: db1.example.com, grains: {role: db}}\n"),
        ("data/top.sls", "base:\n  'G@role:db': [a]\n"),
        ("data/a.sls", "k: 1\n"),
    ]);
    assert_eq!(project.json("vars --all"), json!({"db1": {"k": 1}}));
}

#[test]
fn a_masters_file_inside_a_state_is_assumed_and_its_setting_can_be_given() {
    let project = pillar("include: [b]\nk: [2]\n");
    project.write("pillar/b.sls", "k: [1]\n");
    project.write("states/salt/files/master.j2", "id: {{ name }}\npillar_merge_lists: true\n");
    assert_says(
        &project,
        "explain web1 k",
        0,
        &["the master has pillar_merge_lists", "states/salt/files/master.j2:2"],
    );
    project.write(".whowins.toml", "[salt]\npillar_merge_lists = false\n");
    assert_eq!(project.json("get web1 k"), json!([2]));
}

#[test]
fn very_many_missing_files_point_to_a_root_that_only_the_master_has() {
    let project = pillar("k: 1\n");
    for (count, fails) in [(19, true), (20, false)] {
        let names: Vec<_> = (0..count).map(|number| format!("local{number}")).collect();
        project.write("pillar/top.sls", format!("base:\n  web1: [a, {}]\n", names.join(", ")));
        assert_eq!(project.run("check").code == 1, fails, "{count} files");
    }
}

#[test]
fn minions_are_made_up_only_on_request() {
    let project = pillar("k: 1\n");
    project.write("pillar/top.sls", "base:\n  'web*': [a]\n  'G@role:db': [a]\n");
    assert_says(&project, "nodes", 0, &["--sample-minions"]);
    assert_eq!(project.json("nodes --sample-minions"), json!(["db", "web"]));
    assert_eq!(project.json("vars db --sample-minions"), json!({"k": 1}));
}

#[test]
fn grains_can_come_from_names_or_be_known_to_be_absent() {
    let project = pillar("role: {{ grains.role }}\ncloud: {{ 'ec2' in grains }}\n");
    assert_says(&project, "vars web1", 3, &["grain role", "grain ec2"]);
    let settings =
        "[salt]\nabsent_grains = ['ec2']\n[[nodes]]\nmatch = '*1'\ngrains = { role = '$1' }\n";
    project.write(".whowins.toml", settings);
    assert_eq!(project.json("vars web1"), json!({"role": "web", "cloud": false}));
    assert_says(
        &project,
        "explain web1 role",
        0,
        &["comes from the minion's name", ".whowins.toml:5"],
    );
}

#[test]
fn a_file_that_git_crypt_locks_can_be_expected() {
    let project = pillar("");
    project.write("pillar/a.sls", b"\0GITCRYPT\0\xd8\x01");
    assert_says(&project, "vars web1", 3, &["pillar/a.sls", "git-crypt"]);
    project.write(".whowins.toml", "[expected]\nabsent = ['pillar/a.sls']\n");
    assert_eq!(project.json("vars web1"), json!({}));
}

#[test]
fn a_template_imports_nothing_from_outside_the_roots() {
    let project = pillar("");
    project.write("note.txt", "outside");
    for path in ["../note.txt".to_owned(), project.root.join("note.txt").display().to_string()] {
        project.write(
            "pillar/a.sls",
            format!("{{% import_text '{path}' as text %}}\nk: {{{{ text }}}}\n"),
        );
        assert_says(&project, "vars web1", 3, &["a.sls:1", "there is no template"]);
    }
}

#[test]
fn a_template_past_a_limit_fails_at_its_line() {
    for text in [
        "k: {{ 'x' * 10**9 }}",
        "{% include 'a.sls' %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    ] {
        assert_says(&pillar(text), "vars web1", 3, &["a.sls:1", "limit"]);
    }
}

#[test]
fn includes_end_at_their_limits() {
    let project = pillar("include: [n0]\n");
    for index in 0..210 {
        project.write(&format!("pillar/n{index}.sls"), format!("include: [n{}]\n", index + 1));
    }
    assert_says(&project, "vars web1", 3, &["n199.sls:1", "limit of 200"]);
    project.write("pillar/a.sls", format!("include: [n209: {{key: '{}'}}]\n", "k:".repeat(300)));
    assert_says(&project, "vars web1", 2, &["a.sls:1", "limit of 256"]);
    project.write("master", "include: master\n");
    assert_says(&project, "vars web1", 2, &["master:1", "limit of 20"]);
}

#[test]
fn patterns_end_at_their_limits() {
    let project = pillar("k: 1\n");
    assert_says(&project, &format!("nodes '{}a'", "( ".repeat(101)), 2, &["limit of 100"]);
    project.write("pillar/top.sls", "base:\n  'E@(a*)*\\1b': [a]\n");
    assert_says(&project, &format!("vars {}", "a".repeat(40)), 3, &["top.sls:2", "limit"]);
    let doubling = (0..40).map(|index| format!("  g{index}: N@g{0} or N@g{0}\n", index + 1));
    project.write("master", format!("nodegroups:\n  g40: web1\n{}", doubling.collect::<String>()));
    project.write("pillar/top.sls", "base:\n  'N@g0': [a]\n");
    assert_says(&project, "vars web1", 2, &["master:3", "limit of 100000"]);
}

#[test]
fn links_that_lead_round_in_loops_end_a_glob_and_a_file_tree() {
    let project = pillar("include: ['*.none']\n");
    project.write("tree/hosts/web1/k", "1");
    for directory in ["pillar", "tree/hosts/web1"] {
        for name in ["x", "y"] {
            symlink(".", project.root.join(directory).join(name)).unwrap();
        }
    }
    assert_says(&project, "vars web1", 3, &["limit of 2000"]);
    project.write("pillar/a.sls", "");
    project.write(
        "master",
        "ext_pillar: [file_tree: {root_dir: /srv/tree, follow_dir_links: true}]\n",
    );
    assert_says(&project, "vars web1", 3, &["ext_pillar file_tree", "32 levels"]);
}

#[test]
fn diff_follows_an_edit_wherever_a_pillar_reads_it() {
    let project = pillar("{% import_yaml 'data.yaml' as data %}\nk: {{ data[grains.role] }}\n");
    for (path, text) in [
        ("pillar/data.yaml", "{a: [1], b: [2]}"),
        ("grains/n1.yaml", "role: a"),
        ("pillar/b.sls", "k: [0]"),
    ] {
        project.write(path, text);
    }
    project.write("pillar/top.sls", "base:\n  '*': [b, a]\n");
    for (path, text, after) in [
        ("states/web.sls", STATE, json!(null)),
        ("grains/n1.yaml", "role: b", json!([2])),
        ("pillar/data.yaml", "{b: [3]}", json!([3])),
        ("conf/master.d/lists.conf", "pillar_merge_lists: true", json!([0, 3])),
        (".whowins.toml", "[salt]\npillar_merge_lists = false", json!([3])),
    ] {
        project.commit();
        project.write(path, text);
        assert_eq!(
            project.json("diff HEAD --grains-dir grains")["changes"][0]["after"],
            after,
            "{path}"
        );
    }
}
