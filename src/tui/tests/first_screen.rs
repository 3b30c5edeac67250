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

#[test]
fn a_plays_variables_are_unfolded_where_the_host_has_none() {
    let mut it = Explorer::of_files(&[
        ("hosts", "localhost\n"),
        (
            "main.yml",
            "- {hosts: all, vars: {shell: sh}, vars_files: [mine.yml], tasks: [ping: ]}\n",
        ),
        ("mine.yml", "shell: zsh\n"),
    ]);
    it.shows(&["play 1 of main.yml", "1 key of its own"]).shows(&["shell", "zsh", "mine.yml:1"]);
    it.press("Enter ↓").shows(&["✗", "\"sh\"", "main.yml:1"]);
}

#[test]
fn a_lone_role_shows_its_defaults_and_vars() {
    Explorer::of_files(&[
        ("tasks/main.yml", "- ping:\n"),
        ("defaults/main.yml", "port: 80\nuser: www\n"),
        ("vars/main.yml", "user: shop\n"),
        ("tests/inventory", "localhost\n"),
        ("tests/test.yml", "- {hosts: localhost, roles: [acme.shop]}\n"),
    ])
    .shows(&["(made up)"])
    .shows(&["port", "80", "defaults/main.yml:1"])
    .shows(&["user", "shop", "vars/main.yml:1"]);
}

#[test]
fn manifests_without_data_show_the_parameters_of_classes() {
    let site =
        "class shop($port = 80, $user = 'www') {}\nnode web1 { class { 'shop': user => 'me' } }\n";
    Explorer::of_files(&[("provision/manifests/site.pp", site)])
        .shows(&["Variables of web1"])
        .shows(&["shop::port", "80", "site.pp:1"])
        .shows(&["shop::user", "me", "site.pp:2"]);
}

#[test]
fn the_cursor_starts_on_a_node_that_has_something_to_show() {
    let mut it = Explorer::of_files(&[("hosts", "bare\nweb1 port=80\n")]);
    it.shows(&["Variables of web1"]).shows(&["port", "80"]);
    it.press("↑").shows(&["Variables of bare"]).shows(&["port", "not set"]);
}
