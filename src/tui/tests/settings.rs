//! The Settings dialog and the chooser.

use super::driver::{Explorer, SHOP};

const LEVELS: &[(&str, &str)] = &[
    (
        "hiera.yaml",
        "version: 5\nhierarchy:\n- {name: Role, path: 'roles/%{facts.role}.yaml'}\n- {name: Common, path: common.yaml}\n",
    ),
    ("data/common.yaml", "ports: [22]\n"),
    ("data/roles/db.yaml", "ports: [5432]\n"),
    ("data/roles/web.yaml", "ports: [80]\n"),
    ("facts/one.yaml", "role: db\n"),
    (".whowins.toml", "[options]\nfacts-dir = \"facts\"\n"),
];

#[test]
fn another_fact_shows_at_once_and_in_the_command() {
    let mut it = Explorer::of_files(LEVELS);
    it.press("s")
        .shows(&["role", "db", "--fact role=", "web"])
        .press("→")
        .shows(&["*", "ports", "[80]"]);
    it.press("Esc")
        .shows(&["whowins explain one ports --fact role=web"])
        .shows(&["--fact role=web", "[1 Explore]"]);
    it.press("s").choose("Go back").press("Esc").shows(&["ports", "[5432]"]).lacks("--fact");
}

#[test]
fn another_grain() {
    let mut it = Explorer::of_files(&[
        (
            "pillar/top.sls",
            "base:\n  'role:db': [{match: grain}, db]\n  'role:web': [{match: grain}, web]\n",
        ),
        ("pillar/db.sls", "port: 5432\n"),
        ("pillar/web.sls", "port: 80\n"),
        ("grains/one.yaml", "role: db\n"),
        (".whowins.toml", "[options]\ngrains-dir = \"grains\"\n"),
    ]);
    it.press("s").choose("--grain role=").choose("web").shows(&[
        "port",
        "80  was 5432",
        "pillar/web.sls:1",
    ]);
    it.press("Esc").shows(&["whowins explain one port --grain role=web"]);
    it.press("s")
        .choose("Make up a node")
        .press("'two' Enter Esc")
        .shows(&["Variables of two"])
        .shows(&["Why port is 80"]);
}

#[test]
fn a_rendered_template_leads_to_what_it_uses() {
    let mut it =
        Explorer::of_files(&[SHOP, &[("group_vars/prod.yml", "url: 'x:{{ port }}'\n")]].concat());
    it.press("→ ↓")
        .shows(&["Why url is \"x:{{ port }}\""])
        .press("t")
        .shows(&["Why url is \"x:8080\""]);
    it.shows(&["✓ \"x:{{ port }}\""])
        .click("uses port = 8080")
        .press("Enter")
        .shows(&["Why port is 8080"]);
    it.press("Esc t").shows(&["Why url is \"x:{{ port }}\""]);
}

#[test]
fn another_merge() {
    let mut it = Explorer::of_files(LEVELS);
    it.press("s").choose("Merge").press("'uniq' Enter").shows(&[
        "ports",
        "[5432, 22]",
        "+ merged from 2",
    ]);
}

#[test]
fn a_made_up_node_is_opened() {
    let mut it = Explorer::of_files(LEVELS);
    it.press("s").choose("Make up a node").press("'two' Enter").shows(&["Variables of two"]);
    it.choose("role").choose("web").shows(&["ports", "[80]", "roles/web.yaml:1"]);
}

#[test]
fn a_play_narrows_the_nodes_and_adds_its_layers() {
    let plays = "- {name: Front, hosts: web}\n- name: Back\n  hosts: db\n  vars: {port: 1}\n";
    let mut it = Explorer::of_files(&[SHOP, &[("site.yml", plays)]].concat());
    it.press("s").choose("Playbook").choose("site.yml").choose("Play ").choose("Back").press("Esc");
    it.shows(&["1 node"])
        .shows(&["✓ 1", "site.yml:4"])
        .shows(&["✗ 5432"])
        .shows(&["--playbook site.yml --play 2"]);
}

#[test]
fn the_chooser_says_what_each_holds_and_its_choice_can_be_kept() {
    let mut it = Explorer::of_files(&[
        ("inventories/a/hosts", "[g]\nx[1:3] n=1\n"),
        ("inventories/b/hosts", "[g]\ny n=2\n"),
    ]);
    it.shows(&["inventories/a", "3 nodes"]).choose("inventories/b").shows(&["Why n is 2"]);
    let kept = it.press("s").choose("Copy these").clipboard.remove(0);
    it.choose("Open").choose("inventories/a").shows(&["Variables of x1"]);
    let files = [
        ("inventories/a/hosts", "[g]\nx\n"),
        ("inventories/b/hosts", "[g]\ny\n"),
        (".whowins.toml", &kept),
    ];
    Explorer::of_files(&files).shows(&["Variables of y"]);
}
