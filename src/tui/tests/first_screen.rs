//! The first screen of a project that names no nodes.

use super::driver::Explorer;

#[test]
fn a_script_is_named_and_runs_only_after_consent() {
    let mut it = Explorer::of_files(&[
        ("ansible.cfg", "[defaults]\ninventory = cloud.sh\n"),
        ("group_vars/web.yml", "port: 80\n"),
    ]);
    it.add_script(
        "cloud.sh",
        "#!/bin/sh\necho '{\"web\": [\"web7\"], \"_meta\": {\"hostvars\": {}}}'\n",
    );
    it.press("r").shows(&["Variables of any-web (made up)"]).shows(&["port", "80"]);
    it.shows(&["your consent to run", "cloud.sh --list", "A allow"]);
    it.press("Enter Enter Enter").lacks("web7");
    it.press("A").shows(&["Use --allow-exec?"]).press("Enter");
    it.shows(&["Variables of web7"]).lacks("made up");
}

#[test]
fn an_example_inventory_is_offered() {
    let mut it = Explorer::of_files(&[
        ("hosts.example", "[web]\nyour.server.here port=80\n"),
        ("site.yml", "- hosts: web\n"),
    ]);
    it.shows(&["Variables of any-web (made up)"]).shows(&["Nothing sets a value"]);
    it.press("A").shows(&["Variables of your.server.here"]).shows(&["port", "80"]);
}

#[test]
fn an_inventory_of_localhost_alone_gains_the_plays_groups() {
    let mut it = Explorer::of_files(&[
        ("hosts", "localhost\n"),
        ("site.yml", "- {hosts: web, roles: [shop]}\n"),
        ("roles/shop/defaults/main.yml", "port: 80\n"),
        ("roles/shop/tasks/main.yml", "- ping:\n"),
    ]);
    it.press("↓").shows(&["Variables of any-web (made up)"]).shows(&["shop", "1 key of its own"]);
}

#[test]
fn a_pillar_without_minions_gets_some() {
    let files = [("pillar/top.sls", "base:\n  'web*': [a]\n"), ("pillar/a.sls", "port: 80\n")];
    Explorer::of_files(&files)
        .shows(&["Variables of web (made up)"])
        .shows(&["whowins explain web port --sample-minions"]);
}

#[test]
fn common_data_alone_gets_a_node() {
    let files = [("hiera.yaml", "version: 5\n"), ("data/common.yaml", "port: 80\n")];
    Explorer::of_files(&files).shows(&["Variables of any-node (made up)"]).shows(&["port", "80"]);
}
