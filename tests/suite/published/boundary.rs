//! Files and variables from outside the project.

use super::{CANARY, committed, discreet};
use crate::sandbox::Sandbox;

/// Both commands leave `name` out, and say so.
fn assert_left_out(sandbox: &Sandbox, options: &str, name: &str) {
    let comment = discreet(sandbox, &format!("diff HEAD --format markdown {options}"));
    assert!(comment.code == 3 && comment.stdout.contains("whowins: Incomplete"), "{comment:?}");
    assert!(comment.stdout.contains(name), "{comment:?}");
    let check = discreet(sandbox, &format!("check {options}"));
    assert!(check.code == 3 && check.stderr.contains(name), "{check:?}");
}

#[test]
fn a_link_out_of_the_project_or_into_git_is_left_out() {
    for (target, link) in [
        ("../../home/a.yml", "group_vars/web.yml"),
        ("../.git/a.yml", "group_vars/web.yml"),
        ("../../home", "group_vars/web"),
    ] {
        let sandbox = committed();
        for file in ["../home/a.yml", ".git/a.yml", &format!("../home/{CANARY}.yml")] {
            sandbox.write(file, format!("{CANARY}: {CANARY}\n{CANARY}: no\n"));
        }
        sandbox.shell(&format!("ln -s {target} {link}"));
        assert_left_out(&sandbox, "", link);
        assert!(sandbox.run("diff HEAD --reveal").stdout.contains(CANARY));
    }
}

#[test]
fn a_file_that_turns_into_a_link_is_left_out_of_both_sides() {
    let sandbox = committed();
    sandbox.write("../home/a.yml", "port: 2\n");
    sandbox.shell("ln -sf ../../home/a.yml group_vars/all.yml");
    let run = sandbox.run("diff HEAD --json");
    assert!(run.code == 3 && run.stdout.contains("\"changes\": []"), "{run:?}");
}

#[test]
fn a_link_cannot_borrow_the_trust_of_a_path_that_the_user_names() {
    let sandbox = committed();
    sandbox.write("../home/hosts", CANARY);
    sandbox.shell("ln -sf ../home/hosts hosts");
    assert_left_out(&sandbox, "-i hosts", "hosts");
}

#[test]
fn a_password_file_is_never_data() {
    let sandbox = committed();
    sandbox.write("key", CANARY);
    sandbox.write("ansible.cfg", "[defaults]\ninventory = hosts,key\n");
    assert_left_out(&sandbox, "--vault-password-file key", "key");
}

#[test]
fn the_users_own_configuration_is_never_data() {
    let sandbox = committed();
    sandbox.write("../home/.ansible.cfg", format!("[galaxy]\ntoken={CANARY}\n"));
    sandbox.write("ansible.cfg", "[defaults]\ninventory = hosts,~/.ansible.cfg\n");
    assert_left_out(&sandbox, "", ".ansible.cfg");
}

#[test]
fn the_environment_reaches_neither_a_path_nor_a_value() {
    let sandbox = committed();
    sandbox.write("ansible.cfg", "[defaults]\ninventory = hosts,$NOTE\n");
    let run = discreet(&sandbox, &format!("NOTE={CANARY} diff HEAD --format markdown"));
    assert!(run.code == 3 && run.stdout.contains("environment variable NOTE"), "{run:?}");

    let sandbox = committed();
    sandbox.write(
        "group_vars/web.yml",
        "a: \"{{ lookup('env', 'NOTE') }}\"\nb: \"{{ lookup('file', '$NOTE') }}\"\n",
    );
    let run = discreet(&sandbox, &format!("NOTE={CANARY} diff HEAD --render --json"));
    assert!(run.code == 3 && run.stdout.contains("$unknown"), "{run:?}");
}

#[test]
fn what_the_user_names_is_read_with_the_variables_beside_it() {
    let sandbox = committed();
    sandbox.write("../home/inventory/hosts", "[web]\nweb7\n");
    sandbox.write("../home/inventory/group_vars/web.yml", "size: 1\n");
    sandbox.write("group_vars/web.yml", "size: 2\n");
    let changes = sandbox.json("diff HEAD -i ../home/inventory/hosts")["changes"].clone();
    assert_eq!(
        changes,
        serde_json::json!([{"node": "web7", "key": "size", "before": 1, "after": 2}])
    );

    sandbox.shell("git rm -q ansible.cfg; git commit -qm less");
    sandbox.write("../home/.ansible.cfg", "[defaults]\ninventory = inventory/hosts\n");
    assert_eq!(sandbox.json("diff HEAD --system ansible")["changes"], changes);
}

#[test]
fn installed_roles_are_on_both_sides() {
    for home in ["../home/.ansible/roles", "roles"] {
        let sandbox = committed();
        sandbox.write(".gitignore", "roles/vendor.*\n");
        sandbox.write("site.yml", "- hosts: all\n  roles: [vendor.ntp]\n");
        sandbox.write(&format!("{home}/vendor.ntp/defaults/main.yml"), "size: 1\n");
        sandbox.write(&format!("{home}/vendor.ntp/tasks/main.yml"), "- debug: {var: size}\n");
        sandbox.commit();
        sandbox.write("group_vars/web.yml", "size: 2\n");
        let had_the_default = |line: &str| {
            sandbox.json(line)["changes"].as_array().unwrap().iter().any(|row| row["before"] == 1)
        };
        assert!(had_the_default("diff HEAD --playbook site.yml"));
        sandbox.commit();
        assert!(had_the_default("diff HEAD~ HEAD --playbook site.yml"));
    }
}

#[test]
fn a_roles_path_admits_roles_and_nothing_else() {
    let sandbox = committed();
    sandbox.write("../home/private/a.yml", format!("a: {CANARY}\n"));
    sandbox.write("ansible.cfg", "[defaults]\ninventory = hosts\nroles_path = ~\n");
    sandbox.shell("ln -s ../../home/private/a.yml group_vars/web.yml");
    assert_left_out(&sandbox, "", "group_vars/web.yml");
}

#[test]
fn an_ignored_file_is_no_change_and_is_never_shown() {
    let sandbox = committed();
    sandbox.write(".gitignore", "*.local.yml\n");
    sandbox.write("group_vars/web/a.local.yml", format!("{CANARY}: {CANARY}\n{CANARY}: 2\n"));
    assert_left_out(&sandbox, "", "a.local.yml");
    assert_eq!(sandbox.json("diff HEAD --reveal")["changes"], serde_json::json!([]));
}

#[test]
fn an_ignored_file_that_nothing_reads_is_no_gap() {
    let sandbox = committed();
    sandbox.write(".gitignore", "venv2\nnotes.yml\nansible.cfg\n");
    sandbox.write("venv2/a.yml", "a: 1\n");
    sandbox.write("notes.yml", "a: 1\n");
    sandbox.shell("git rm -q --cached ansible.cfg");
    sandbox.commit();
    sandbox.write("group_vars/all.yml", "port: 2\n");
    assert_eq!(sandbox.json("diff HEAD")["changes"][0]["after"], 2);
    assert_eq!(sandbox.json("check"), serde_json::json!([]));
}

#[test]
fn an_unlocked_git_crypt_file_is_never_shown() {
    let sandbox = committed();
    sandbox.write(".gitattributes", "group_vars/web.yml filter=git-crypt\n");
    sandbox.write("group_vars/web.yml", b"\0GITCRYPT\0ciphertext");
    sandbox.commit();
    sandbox.write("group_vars/web.yml", format!("{CANARY}: {CANARY}\n{CANARY}: 2\n"));
    assert_left_out(&sandbox, "", "group_vars/web.yml");
}

fn hiera() -> Sandbox {
    let sandbox = Sandbox::new(&[
        (
            "hiera.yaml",
            "version: 5\nhierarchy:\n  - {name: all, paths: [local.yaml, common.yaml]}\n",
        ),
        ("data/common.yaml", "port: 1\n"),
        ("facts/n1.yaml", "kernel: Linux\n"),
        ("../home/private/common.yaml", &format!("{CANARY}: {CANARY}\n")),
    ]);
    sandbox.commit();
    sandbox
}

#[test]
fn a_datadir_outside_is_left_out_unless_it_is_mapped() {
    let sandbox = hiera();
    let levels = "  - {name: a, datadir: ../home/private, path: common.yaml}\n  - {name: b, path: common.yaml}\n";
    sandbox.write("hiera.yaml", format!("version: 5\nhierarchy:\n{levels}"));
    assert_left_out(&sandbox, "--facts-dir facts", "home/private");
    sandbox.write(
        "hiera.yaml",
        format!("version: 5\nhierarchy:\n{}", levels.replace("../home", "/srv")),
    );
    assert!(sandbox.run("diff HEAD --facts-dir facts --map /srv=../home").stdout.contains(CANARY));
}

#[test]
fn an_ignored_hiera_file_spoils_nothing_else() {
    let sandbox = hiera();
    sandbox.write(".gitignore", "local.yaml\n");
    sandbox.write("data/local.yaml", format!("{CANARY}: {CANARY}\n"));
    sandbox.write("data/common.yaml", "port: 2\n");
    assert_left_out(&sandbox, "--facts-dir facts", "data/local.yaml");
    assert!(sandbox.run("diff HEAD --facts-dir facts").stdout.contains("1 → 2"));
}

#[test]
fn ignored_modules_and_named_facts_are_on_both_sides() {
    let sandbox = hiera();
    sandbox.write(".gitignore", "/modules\n/facts\n");
    sandbox.shell("git rm -rq --cached facts");
    sandbox.write(
        "modules/ntp/manifests/init.pp",
        "class ntp($port = 1) { notify { 'a': message => $port } }\n",
    );
    sandbox.write("manifests/site.pp", "include ntp\n");
    sandbox.commit();
    sandbox.write("data/common.yaml", "port: 1\nntp::port: 2\n");
    let diff = sandbox.json("diff HEAD --resources --facts-dir facts");
    assert_eq!([&diff["resources"][0]["before"], &diff["resources"][0]["after"]], [1, 2]);
}

#[test]
fn a_salt_source_outside_is_left_out_unless_the_users_own_master_names_it() {
    let sandbox = Sandbox::new(&[
        ("master", "pillar_roots: {base: [pillar]}\n"),
        ("pillar/top.sls", "base: {'*': [a]}\n"),
        ("pillar/a.sls", "port: 1\n"),
        ("grains/n1.yaml", "os: Debian\n"),
        ("../home/private/a.sls", &format!("{CANARY}: {CANARY}\n")),
        ("../home/private/top.sls", "base: {'*': [a]}\n"),
    ]);
    sandbox.commit();
    sandbox.shell("cd ../home/private; git init -qb master; git add -A; git commit -qm start");
    let private = sandbox.home.join("private").display().to_string();
    for setting in [
        format!("pillar_roots: {{base: [{private}, pillar]}}"),
        format!("ext_pillar: [{{git: ['master file://{private}']}}]"),
    ] {
        sandbox.write("master", &setting);
        assert_left_out(&sandbox, "--grains-dir grains", "home/private");
    }

    sandbox.write("../home/master", format!("pillar_roots: {{base: [pillar, {private}]}}\n"));
    sandbox.write("../home/private/b.sls", "size: 1\n");
    sandbox.write("pillar/top.sls", "base: {'*': [a, b]}\n");
    assert_eq!(
        sandbox.json("diff HEAD --grains-dir grains --salt-config ../home/master")["changes"][0]["key"],
        "size"
    );
}
