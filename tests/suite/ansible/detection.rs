//! Finding the inventory, and playbooks that lean on what is not in the checkout.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn a_program_in_the_inventory_folder_is_named() {
    let sandbox = Sandbox::new(&[
        ("inventory/hosts", "[web]\na\n"),
        ("inventory/cloud.sh", "#!/bin/sh\necho {}\n"),
    ]);
    sandbox.make_executable("inventory/cloud.sh");
    let run = sandbox.run("nodes");
    assert!(
        run.code == 3 && run.stdout == "a\n" && run.stderr.contains("inventory/cloud.sh"),
        "{run:?}"
    );
}

#[test]
fn a_program_in_any_other_folder_is_no_source() {
    let sandbox = Sandbox::new(&[
        ("production/hosts", "[web]\na\n"),
        ("production/deploy.sh", "#!/bin/sh\nfalse\n"),
    ]);
    sandbox.make_executable("production/deploy.sh");
    assert_eq!(sandbox.json("nodes --allow-exec"), json!(["a"]));
}

#[test]
fn environments_are_offered_and_never_merged() {
    let sandbox = Sandbox::new(&[
        ("inventories/prod/hosts", "[web]\na\n"),
        ("inventories/stage/hosts", "[web]\nb\n"),
    ]);
    let run = sandbox.run("nodes");
    assert!(
        run.code == 2 && run.stderr.contains("-i inventories/prod\n    -i inventories/stage"),
        "{run:?}"
    );
}

#[test]
fn a_plugins_file_that_ansible_would_not_take_says_why() {
    let sandbox = Sandbox::new(&[
        ("inventory/hosts", "a\n"),
        ("inventory/z.config", "plugin: constructed\n"),
    ]);
    let run = sandbox.run("nodes -i inventory");
    assert!(run.code == 3 && run.stderr.contains("list constructed in enable_plugins"), "{run:?}");
    assert_eq!(
        sandbox.json("ANSIBLE_INVENTORY_ENABLED=constructed,ini nodes -i inventory"),
        json!(["a"])
    );
}

#[test]
fn a_role_may_be_in_a_collection_that_is_not_installed() {
    let play = "- hosts: all\n  collections: [vendor.base]\n  roles: [ntp]\n";
    let sandbox = Sandbox::new(&[
        ("hosts", "a\n"),
        ("site.yml", play),
        ("requirements.yml", "collections: [vendor.base]"),
    ]);
    let run = sandbox.run("vars a --playbook site.yml");
    assert!(run.code == 3 && run.stderr.contains("vendor.base.ntp is not installed"), "{run:?}");
}

#[test]
fn a_missing_role_is_an_error_unless_the_project_accounts_for_it() {
    let sandbox = Sandbox::new(&[
        ("hosts", "a k=1\n"),
        ("site.yml", "- hosts: all\n  roles: [vendor.ntp]\n"),
    ]);
    let code = || sandbox.run("get a k --playbook site.yml").code;
    assert_eq!(code(), 2);
    sandbox.write("requirements.yml", "roles: [{name: vendor.ntp}]\n");
    assert_eq!(code(), 3);
    sandbox.write("requirements.yml", "");
    sandbox.write(".whowins.toml", "[expected]\nabsent = ['roles/vendor.*']\n");
    assert_eq!(code(), 0);
}
