//! What a save shows.

use super::driver::{Explorer, NARROW, SHOP};
use super::secrets::VAULT;

fn shop() -> Explorer {
    Explorer::of_files(SHOP)
}

#[test]
fn a_save_is_marked_counted_and_stepped_through() {
    let mut it = shop();
    it.replace("group_vars/web.yml", "8080", "8081")
        .shows(&["*", "port", "8081  was 8080"])
        .shows(&["web2", "*"]);
    it.shows(&["Saving group_vars/web.yml changed 2 values on 2 nodes."])
        .press("n")
        .shows(&["Variables of web2"]);
    assert!(it.state.deadline().is_some(), "the flash must end");
    assert!(it.wait().state.deadline().is_none(), "an idle explorer never wakes");
}

#[test]
fn a_save_that_changes_nothing_says_what_still_wins() {
    shop()
        .replace("group_vars/all.yml", "80", "81")
        .shows(&["changed nothing: group_vars/", ":1 still wins"]);
}

#[test]
fn the_count_is_whole_in_a_small_window_and_hides_no_gap() {
    let mut it = shop();
    it.resize(NARROW)
        .replace("group_vars/web.yml", "8080", "1")
        .shows(&["web.yml changed 2 values on 2 nodes."]);
    it.save("host_vars/web1.yml", VAULT).shows(&["? Incomplete"]).shows(&["* Saving"]);
}

#[test]
fn a_removed_key_lingers_until_the_next_save() {
    let mut it = shop();
    it.replace("group_vars/all.yml", "zone: a\n", "").shows(&["*", "zone", "\"a\"", "✗ removed"]);
    it.replace("group_vars/web.yml", "8080", "1").lacks("zone");
}

#[test]
fn cursors_and_folds_are_kept_by_name() {
    let mut it = shop();
    it.press("↓ → ↑ → →").replace("hosts.ini", "web1", "web0\nweb1").replace(
        "group_vars/web.yml",
        "port",
        "a: 1\nport",
    );
    it.shows(&["› web2"]).shows(&["›", "workers"]).shows(&["▾ nginx"]);
}

#[test]
fn a_file_that_only_other_nodes_read_makes_the_view_stale_too() {
    let mut it = shop();
    it.save("group_vars/db.yml", "port: [1\n")
        .shows(&["stale"])
        .shows(&["! group_vars/db.yml:"])
        .press("e");
    assert!(it.edited[0].starts_with("group_vars/db.yml:"));
    it.save("group_vars/db.yml", "port: 1\n")
        .shows(&["live"])
        .shows(&["changed 1 value on 1 node"]);
}

#[test]
fn broken_at_the_start_it_opens_on_problems_and_goes_on_watching() {
    let mut it = Explorer::of_files(&[SHOP, &[("group_vars/all.yml", "a: 1\n b: 2\n")]].concat());
    it.shows(&["[5 Problems"]).shows(&["group_vars/all.yml:2"]);
    it.save("group_vars/all.yml", "a: 1\n").shows(&["[1 Explore]"]).shows(&["Variables of web1"]);
}

const PILLAR: &[(&str, &str)] = &[
    ("pillar/top.sls", "base:\n  app1: [app]\n  db1: [db]\n"),
    ("pillar/app.sls", "port: {{ 8000 + 80 }}\n"),
    ("pillar/db.sls", "port: 5432\n"),
];

#[test]
fn a_save_that_breaks_a_salt_file_keeps_the_last_good_view() {
    let mut it = Explorer::of_files(PILLAR);
    it.save("pillar/app.sls", "port: {{ nothing }}\n")
        .shows(&["stale"])
        .shows(&["! pillar/app.sls:1"]);
    it.shows(&["port", "8080"]).save("pillar/db.sls", "port: [1\n").shows(&["stale"]);
    it.save("pillar/app.sls", "port: 81\n").shows(&["stale"]).shows(&["! pillar/db.sls:"]);
    it.save("pillar/db.sls", "port: 5432\n").shows(&["live"]).shows(&["81  was 8080"]);
    it.save("pillar/top.sls", "base: [\n").shows(&["stale"]).shows(&["! pillar/top.sls:"]);
}

#[test]
fn a_salt_file_that_was_broken_from_the_start_holds_no_save_back() {
    let mut it = Explorer::of_files(&[PILLAR, &[("pillar/db.sls", "port: [1\n")]].concat());
    it.save("pillar/db.sls", "port: [2\n")
        .save("pillar/app.sls", "port: 81\n")
        .shows(&["live"])
        .shows(&["81"]);
}
