//! `.whowins.toml`, which a stranger may have written, and the user's own settings.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::sandbox::Sandbox;

fn two_inventories() -> Sandbox {
    Sandbox::new(&[("inventories/prod/hosts", "web1\n"), ("inventories/test/hosts", "test1\n")])
}

/// What stderr says when the project has this settings file, which must be refused.
fn refusal(sandbox: &Sandbox, settings: &str) -> String {
    sandbox.write(".whowins.toml", settings);
    let run = sandbox.run("nodes");
    assert_eq!((run.code, run.stdout.as_str()), (2, ""), "{settings}");
    run.stderr
}

#[test]
fn several_inventories_are_listed_and_init_keeps_the_choice() {
    let sandbox = two_inventories();
    let run = sandbox.run("nodes");
    assert_eq!(run.code, 2);
    assert!(
        run.stderr.contains("-i inventories/prod") && run.stderr.contains("-i inventories/test"),
        "{run:?}"
    );
    sandbox.write(".whowins.toml", sandbox.run("init -i inventories/test --allow-exec").stdout);
    assert_eq!(sandbox.json("nodes"), json!(["test1"]));
    assert_eq!(sandbox.json("nodes -i inventories/prod"), json!(["web1"]));
}

#[test]
fn a_project_cannot_grant_consent_or_name_a_credential_or_a_server() {
    let sandbox = two_inventories();
    for line in [
        "allow-exec = true",
        "allow-net = true",
        "reveal = true",
        "ask-vault-pass = true",
        "vault-password-file = 'inside'",
        "vault-id = 'inside'",
        "puppetdb = 'inside'",
        "inventory = 'https://example.com/hosts'",
    ] {
        let said = refusal(&sandbox, &format!("[options]\n{line}\n"));
        assert!(said.contains(".whowins.toml:2: .whowins.toml may not"), "{line}: {said}");
    }
}

#[test]
fn a_project_cannot_lead_out_of_itself() {
    let sandbox = two_inventories();
    sandbox.write("../outside/hosts", "secret-host\n");
    symlink("../outside", sandbox.root.join("link")).unwrap();
    let absolute = sandbox.root.join("../outside").canonicalize().unwrap().display().to_string();
    for path in [
        "../outside",
        "inventories/../../outside",
        "link",
        "link/hosts",
        "link/../outside",
        "~",
        "$HOME",
        &absolute,
    ] {
        let plain = [
            "inventory",
            "overlay",
            "facts-dir",
            "grains-dir",
            "hiera-config",
            "salt-config",
            "ansible-config",
            "playbook",
            "pillar-root",
            "theme",
        ];
        let lines = plain.map(|name| format!("{name} = '{path}'"));
        for line in lines.into_iter().chain([
            format!("map = '/srv={path}'"),
            format!("extra-vars = '@{path}'"),
            format!("modulepath = 'modules:{path}'"),
        ]) {
            let said = refusal(&sandbox, &format!("[options]\n{line}\n"));
            assert!(said.contains(".whowins.toml:2: .whowins.toml may not"), "{line}: {said}");
        }
    }
    std::fs::remove_file(sandbox.root.join(".whowins.toml")).unwrap();
    symlink("../outside/hosts", sandbox.root.join(".whowins.toml")).unwrap();
    let said = sandbox.run("nodes").stderr;
    assert!(said.contains("leads out of the project") && !said.contains("secret-host"), "{said}");
}

#[test]
fn a_link_whose_name_holds_a_separator_cannot_lead_out_either() {
    let sandbox = two_inventories();
    sandbox.write("../outside/vars.yml", "a: 1\n");
    symlink("../outside", sandbox.root.join("a,b")).unwrap();
    for line in ["extra-vars = '@a,b/vars.yml'", "pillar-root = 'base=a,b'", "modulepath = 'm:a,b'"]
    {
        let said = refusal(&sandbox, &format!("[options]\n{line}\n"));
        assert!(said.contains("may not lead out of the project"), "{line}: {said}");
    }
}

#[test]
fn a_mistake_names_its_line_and_the_nearest_valid_key() {
    let sandbox = two_inventories();
    for (settings, line, meant) in [
        ("\n[options]\ninvntory = 'inventories/prod'\n", 3, "inventory"),
        ("[optoins]\n", 1, "options"),
        ("[[nodes]]\nmatch = '*'\nfatcs = {a = 1}\n", 3, "facts"),
        ("[options]\ninventory = 'inventories/prod'\n[expected]\nabsnet = []\n", 4, "absent"),
        ("[ansible]\nhash_behavior = 'merge'\n", 2, "hash_behaviour"),
    ] {
        let said = refusal(&sandbox, settings);
        assert!(
            said.contains(&format!(".whowins.toml:{line}:"))
                && said.contains(&format!("did you mean {meant}?")),
            "{said}"
        );
    }
    assert!(refusal(&sandbox, "\n[options\n").contains(".whowins.toml:2"));
    assert!(refusal(&sandbox, "version = 2\n").contains("upgrade whowins"));
}

#[test]
fn the_users_file_grants_consent_only_for_the_directory_that_it_names() {
    let sandbox = Sandbox::new(&[(
        "cloud.sh",
        "#!/bin/sh\necho '{\"web\": [\"web1\"], \"_meta\": {\"hostvars\": {}}}'\n",
    )]);
    sandbox.make_executable("cloud.sh");
    let file = "../home/.config/whowins/settings.yaml";
    sandbox.write(file, format!("projects:\n  {}: {{allow-exec: true}}\n", sandbox.home.display()));
    assert_eq!(sandbox.run("nodes -i cloud.sh").code, 3);
    sandbox.write(file, "options: {allow-exec: true}\n");
    assert!(sandbox.run("nodes -i cloud.sh").stderr.contains("cannot be set for all projects"));
    sandbox.write(
        file,
        format!("version: 1\nprojects:\n  {}: {{allow-exec: true}}\n", sandbox.root.display()),
    );
    assert_eq!(sandbox.json("nodes -i cloud.sh"), json!(["web1"]));
}

#[test]
fn an_expected_absence_is_no_gap_while_any_other_still_is() {
    let sandbox =
        Sandbox::new(&[("inventory/hosts", "web1\n"), ("inventory/cloud.sh", "#!/bin/sh\n")]);
    sandbox.make_executable("inventory/cloud.sh");
    assert_eq!(sandbox.run("nodes").code, 3);
    sandbox.write(".whowins.toml", "version = 1\n[expected]\nabsent = ['inventory/cloud.sh']\n");
    assert_eq!(sandbox.run("nodes").code, 0);
    sandbox.write("inventory/other.sh", "#!/bin/sh\n");
    sandbox.make_executable("inventory/other.sh");
    assert_eq!(sandbox.run("nodes").code, 3);
}

#[test]
fn an_overlay_hides_and_adds_files() {
    let sandbox = Sandbox::new(&[
        ("hosts", "web1\n"),
        ("group_vars/all/a.yml", "a: 1\n"),
        ("group_vars/all/b.yml", "b: placeholder\n"),
    ]);
    sandbox.write("../private/group_vars/all/b.yml", "b: 2\n");
    sandbox.write("../private/host_vars/web1.yml", "c: 3\n");
    assert_eq!(sandbox.json("vars web1 --overlay ../private"), json!({"a": 1, "b": 2, "c": 3}));
}

#[test]
fn a_newer_settings_file_asks_for_an_upgrade_before_it_complains_of_a_field() {
    let sandbox = Sandbox::new(&[
        ("hosts", "web1\n"),
        ("../home/.config/whowins/settings.yaml", "colours: 1\nversion: 2\n"),
    ]);
    let run = sandbox.run("nodes");
    assert!(run.code == 2 && run.stderr.contains("upgrade whowins"), "{run:?}");
}
