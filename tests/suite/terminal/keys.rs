//! Keys, clicks and pastes as a terminal sends them.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::pty::{DOWN, ENTER, ESCAPE, LEFT, RIGHT, Terminal, UP};
use super::reload::save_by_rename;
use super::{opened, shop};
use crate::sandbox::Sandbox;

#[test]
fn arrows_move_and_fold() {
    let sandbox = shop();
    let mut it = opened(&sandbox, "");
    it.press(DOWN).shows(&["› web2"]).shows(&["whowins explain web2 port"]);
    it.press(DOWN).shows(&["Why port is 80 "]).press(UP).shows(&["Variables of web2"]);
    it.press(RIGHT)
        .shows(&["┏ Variables"])
        .press(UP)
        .press(RIGHT)
        .press(RIGHT)
        .shows(&["Why nginx.workers is 4"]);
    it.press(LEFT).press(LEFT).lacks("▾").press(LEFT).shows(&["┏ Nodes"]);
}

#[test]
fn a_pattern_narrows_letter_by_letter() {
    let sandbox = shop();
    let mut it = opened(&sandbox, "");
    it.press("p")
        .press("w")
        .shows(&["preview of web"])
        .press("e")
        .press("b")
        .shows(&["2 of 3 nodes"]);
    it.press(":")
        .press("&")
        .press("p")
        .shows(&["Pattern", "0 nodes"])
        .shows(&["preview of web:&prod"]);
    it.press("r")
        .press("o")
        .press("d")
        .shows(&["1 of 3 nodes"])
        .shows(&["web 2 › &prod 1"])
        .lacks("web2");
    it.press(ESCAPE)
        .shows(&["─ 3 nodes"])
        .press("p\x1b[200~db\n\x1b[201~")
        .shows(&["Variables of db1"]);
    it.press(ENTER).shows(&["┏ Nodes"]);
}

#[test]
fn the_mouse_clicks_until_it_is_handed_back() {
    let has_mouse = |terminal: &Terminal| {
        terminal.screen().mouse_protocol_mode() != vt100::MouseProtocolMode::None
    };
    let sandbox = shop();
    let mut it = opened(&sandbox, "");
    it.press("\x1b[<0;5;8M\x1b[<0;5;8m").shows(&["Variables of db1"]);
    it.press("m").until("the mouse is the terminal's", |it| !has_mouse(it));
    assert!(!has_mouse(&opened(&sandbox, "--no-mouse")));
}

#[test]
fn a_copy_reaches_the_terminal() {
    let sent = format!("\x1b]52;c;{}", BASE64_STANDARD.encode("group_vars/web.yml:1"));
    opened(&shop(), "").press("ys").until("the copy is sent", |it| it.has_written(&sent));
}

#[test]
fn the_editor_gets_the_line_the_keys_and_a_plain_terminal() {
    let sandbox = shop();
    sandbox.write(
        "editor",
        "printf 'editing at %s: ' \"$1\"; read -r port; echo \"port: $port\" > \"$2\"\n",
    );
    let mut it = opened(&sandbox, "'EDITOR=sh editor'");
    assert!(it.press("e").shows(&["editing at +1:"]).is_restored());
    it.press("9090\r").shows(&["port", "9090  was 8080"]).press(DOWN).shows(&["Variables of web2"]);
}

#[test]
fn a_script_runs_only_once_it_is_allowed_in_sources_and_not_again_on_a_save() {
    let script = "#!/bin/sh\n# --list\necho run >> \"$HOME/runs\"\necho '{\"cloud\": [\"vm1\"], \"_meta\": {\"hostvars\": {}}}'\n";
    let sandbox = Sandbox::new(&[
        ("inventory/cloud.sh", script),
        ("inventory/hosts", "[web]\nweb1 port=1\n"),
    ]);
    sandbox.make_executable("inventory/cloud.sh");
    let runs = || std::fs::read_to_string(sandbox.home.join("runs")).unwrap_or_default();
    let mut it = Terminal::open(&sandbox, "");
    it.shows(&["? Incomplete", "cloud.sh"]).press("6").shows(&[
        "✗ not allowed",
        "cloud.sh",
        "--allow-exec would run",
    ]);
    it.press(DOWN)
        .press(ENTER)
        .shows(&["Use --allow-exec?"])
        .press(ENTER)
        .lacks("Use --allow-exec?");
    assert_eq!(runs(), "");
    it.press(ENTER)
        .press(DOWN)
        .press(ENTER)
        .shows(&["✓ read", "cloud.sh"])
        .press("1")
        .shows(&["vm1"]);
    save_by_rename(&sandbox, "inventory/hosts", "[web]\nweb1 port=2\n");
    it.shows(&["changed 1 value"]);
    assert_eq!(runs(), "run\n");
    it.press("r").shows(&["changed nothing"]);
    assert_eq!(runs(), "run\nrun\n");
}
