//! Saves as editors make them.

use std::fs;

use super::{opened, shop};
use crate::sandbox::Sandbox;

/// Whole or not at all, so that the explorer never meets half a save and counts from that.
pub fn save_by_rename(sandbox: &Sandbox, path: &str, text: &str) {
    sandbox.write(&format!("{path}~"), text);
    fs::rename(sandbox.root.join(format!("{path}~")), sandbox.root.join(path)).unwrap();
}

#[test]
fn a_save_in_place() {
    let sandbox = shop();
    let mut it = opened(&sandbox, "");
    for port in ["8081", "8082"] {
        sandbox.write("group_vars/web.yml", format!("port: {port}\n"));
        it.shows(&["*", "port", port, "was"]).shows(&["▸ 1 │ port:", port]);
    }
}

#[test]
fn a_save_by_rename() {
    let sandbox = shop();
    let mut it = opened(&sandbox, "");
    for (port, was) in [("1", "was 8080"), ("2", "was 1")] {
        save_by_rename(
            &sandbox,
            "group_vars/web.yml",
            &format!("port: {port}\nnginx:\n  workers: 4\n"),
        );
        it.shows(&["port", port, was])
            .shows(&["Saving group_vars/web.yml changed 2 values on 2 nodes."]);
    }
}

#[test]
fn a_deletion() {
    let sandbox = shop();
    let mut it = opened(&sandbox, "");
    fs::remove_file(sandbox.root.join("group_vars/web.yml")).unwrap();
    it.shows(&["port", "80  was 8080", "group_vars/all.yml:1"]).shows(&["nginx", "✗ removed"]);
}

#[test]
fn a_file_in_a_new_folder() {
    let sandbox = shop();
    let mut it = opened(&sandbox, "");
    for port in ["1", "2"] {
        sandbox.write("host_vars/web1/main.yml", format!("port: {port}\n"));
        it.shows(&[&format!("✓ {port} "), "host_vars/web1/main.yml:1", "wins"]);
    }
}

#[test]
fn a_folder_that_is_replaced_is_watched_again() {
    let sandbox = shop();
    let mut it = opened(&sandbox, "");
    fs::remove_dir_all(sandbox.root.join("group_vars")).unwrap();
    for port in ["1", "2"] {
        sandbox.write("group_vars/web.yml", format!("port: {port}\n"));
        it.shows(&[&format!("Why port is {port} ")]);
    }
}

#[test]
fn the_target_of_a_link() {
    let sandbox = shop();
    let target = sandbox.home.join("web.yml");
    fs::rename(sandbox.root.join("group_vars/web.yml"), &target).unwrap();
    std::os::unix::fs::symlink(&target, sandbox.root.join("group_vars/web.yml")).unwrap();
    let mut it = opened(&sandbox, "");
    fs::write(target, "port: 1\n").unwrap();
    it.shows(&["Why port is 1 "]);
}

#[test]
fn a_broken_file_keeps_the_last_good_view_until_its_repair() {
    let sandbox = shop();
    let mut it = opened(&sandbox, "");
    save_by_rename(&sandbox, "group_vars/web.yml", "port: 1\n  workers: 4\n");
    it.shows(&["stale"])
        .shows(&["! group_vars/web.yml:2:10: ", "e edit"])
        .shows(&["Why port is 8080"]);
    save_by_rename(&sandbox, "group_vars/web.yml", "port: 1\n");
    it.shows(&["port", "1  was 8080"]).shows(&["live"]).lacks("stale");
}

#[test]
fn polling() {
    let sandbox = shop();
    let mut it = opened(&sandbox, "--poll");
    save_by_rename(&sandbox, "group_vars/web.yml", "port: 1\n");
    it.shows(&["Why port is 1 "]).shows(&["polling"]);
}

#[test]
fn a_finding_vanishes_as_its_fix_is_saved() {
    let sandbox = shop();
    sandbox.write("group_vars/wbe.yml", "version: 1.10\n");
    let mut it = opened(&sandbox, "");
    it.shows(&["5 Problems (2)"])
        .press("5")
        .shows(&["warning", "wbe.yml:1", "has no group wbe"])
        .shows(&["1.10 in version"]);
    save_by_rename(&sandbox, "group_vars/wbe.yml", "version: '1.10'\n");
    it.shows(&["[5 Problems (1)]"]).lacks("1.10 in version");
    fs::rename(sandbox.root.join("group_vars/wbe.yml"), sandbox.root.join("group_vars/db.yml"))
        .unwrap();
    it.shows(&["Nothing is broken, missing or suspect."]);
}

#[test]
fn changes_follows_a_commit() {
    let sandbox = shop();
    sandbox.commit();
    sandbox.write("group_vars/all.yml", "port: 81\n");
    let mut it = opened(&sandbox, "");
    it.press("4").shows(&["80 → 81"]);
    sandbox.commit();
    it.shows(&["No value differs on 3 nodes"]);
    sandbox.shell("git reset -q --soft HEAD~");
    it.shows(&["80 → 81"]);
}
