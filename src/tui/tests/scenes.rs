//! Scenes on the examples. Each is kept as text at 120x32 and 80x24 in `tests/screens/`, and as a
//! picture in `screenshots/`.

use super::driver::{Explorer, NARROW, WIDE, example, theme};
use super::expect_file;
use super::svg::{self, Frame};
use crate::tui::draw::Picture;

const WEB_EU: &str = "inventory/group_vars/web_eu.yml";
/// To the port of one web server in production.
const TO_PORT: &str = "p 'web:&prod:!canary' Enter ↓ → / 'http_port' Enter Esc";

fn scene(
    name: &str,
    caption: &str,
    open: impl Fn() -> Explorer,
    play: impl Fn(&mut Explorer) -> &mut Explorer,
) {
    let [wide, narrow] = [WIDE, NARROW].map(|size| {
        let mut explorer = open();
        play(explorer.resize(size)).wait();
        explorer
    });
    expect_file(
        &format!("tests/screens/{name}.txt"),
        &format!("{}\n{}", wide.screen(), narrow.screen()),
    );
    picture(name, caption, &wide);
}

fn picture(name: &str, caption: &str, explorer: &Explorer) {
    expect_file(&format!("screenshots/{name}.svg"), &svg::of(&[frame(explorer, caption, 0)]));
}

fn frame(explorer: &Explorer, caption: &str, milliseconds: usize) -> Frame {
    let Picture { cells, caret } = explorer.picture();
    Frame { cells, caret, caption: caption.to_owned(), milliseconds }
}

fn ansible() -> Explorer {
    Explorer::of_example("ansible")
}

fn hiera() -> Explorer {
    Explorer::of_example("hiera")
}

fn after_a_save(explorer: &mut Explorer) -> &mut Explorer {
    explorer.replace(WEB_EU, "http_port: 8443\n", "").press(TO_PORT);
    explorer.replace(WEB_EU, "tls_profile", "http_port: 8443\ntls_profile").wait()
}

#[test]
fn explore() {
    scene("explore", "whowins", ansible, after_a_save);
}

#[test]
fn files() {
    scene(
        "files",
        "A value is saved in another window, and the node's file follows",
        ansible,
        |it| {
            it.replace(WEB_EU, "http_port: 8443\n", "").press(TO_PORT).press("8 End → ↓ ↓");
            it.replace(WEB_EU, "tls_profile", "http_port: 8443\ntls_profile")
        },
    );
}

#[test]
fn tasks() {
    scene("tasks", "What runs on a host, and what each task reads", ansible, |it| {
        it.press(TO_PORT).press("7 End ↑ ↑")
    });
}

#[test]
fn roles() {
    scene("roles", "Where a role sees another value", ansible, |it| {
        it.press(TO_PORT).press("End → ↑ / 'log_level' Enter Esc")
    });
}

#[test]
fn small_and_in_each_theme() {
    picture("small", "whowins, at 80x24", after_a_save(ansible().resize(NARROW)));
    let mut explorer = ansible();
    after_a_save(&mut explorer);
    for name in ["default", "light", "high-contrast", "mono"] {
        explorer.theme = theme(name);
        picture(&format!("theme-{name}"), &format!("whowins --theme {name}"), &explorer);
    }
}

#[test]
fn half_a_pattern() {
    scene("pattern", "Half a name shows a preview", ansible, |it| {
        it.press(TO_PORT).press("p ^U 'web:&pr'")
    });
}

#[test]
fn groups() {
    scene("groups", "The whole tree of groups", ansible, |it| it.press("S-Tab z ↓ ↓ ↓ →"));
}

#[test]
fn playbook() {
    scene("playbook", "As a task of site.yml sees it", ansible, |it| {
        it.press("s ↓ → Esc t ↓ ↓ → / 'site_url' Enter Esc")
    });
}

#[test]
fn fleet() {
    scene("fleet", "One key across the fleet", ansible, |it| {
        it.press("→ / 'http_port' Enter w ↓ ↓ →")
    });
}

#[test]
fn compare() {
    scene("compare", "Why two nodes differ", ansible, |it| {
        it.press("p 'web2.fra' Enter c p ^U 'web2.fra:web3.iad' Enter ↓ c ↓")
    });
}

#[test]
fn changes() {
    scene("changes", "What the edits so far change, and where", ansible, |it| {
        it.replace(WEB_EU, "8443", "9443").replace(
            "inventory/group_vars/all.yml",
            "oncall]",
            "oncall, audit]",
        );
        it.replace("inventory/group_vars/web.yml", "\"8.2\"", "\"8.3\"");
        it.replace("inventory/hosts.ini", "web[1:4].iad", "web[1:5].iad").press("b ↓ Enter ↓ ↓")
    });
}

#[test]
fn place() {
    scene("place", "Where to set a key", ansible, |it| {
        it.press("p 'web:&prod' Enter → / 'backup_enabled' Enter a")
    });
}

#[test]
fn uses() {
    scene("uses", "What reads a key, and where it ends", ansible, |it| {
        it.press("p 'web' Enter → / 'http_port' Enter u")
    });
}

#[test]
fn problems() {
    scene("problems", "What is broken or suspect", ansible, |it| {
        it.replace(WEB_EU, "tls_profile: modern", "tls_profile: modern\nhttp_port: 8444")
            .press("5 ↓")
    });
}

#[test]
fn stale() {
    scene("stale", "A broken file keeps the last good view", ansible, |it| {
        it.press(TO_PORT).replace(WEB_EU, "tls_profile", "  tls_profile")
    });
}

#[test]
fn sources() {
    scene("sources", "What was read, and what was not allowed", ansible, |it| {
        it.add_script("inventory/cloud.py", "#!/usr/bin/env python3\nprint('{}')\n").press("6 ↓")
    });
}

#[test]
fn help() {
    scene("help", "Every key, filtered as you type", ansible, |it| it.press("? 'copy'"));
}

#[test]
fn chooser() {
    let open = || {
        let files =
            example("ansible").into_iter().filter(|(path, _)| path.starts_with("inventory"));
        let moved = files.map(|(path, text)| {
            (path.to_str().unwrap().replacen("inventory", "inventories/production", 1), text)
        });
        let others = [
            ("inventories/lab/hosts", "[web]\nweb[1:2].lab\n"),
            ("inventories/staging/hosts", "[web]\nweb[1:4].stage\n"),
        ];
        Explorer::of_files(
            &moved.chain(others.map(|(path, text)| (path.into(), text.into()))).collect::<Vec<_>>(),
        )
    };
    scene("chooser", "Several inventories are never merged", open, |it| it);
}

#[test]
fn merged_in_hiera() {
    scene("hiera", "whowins demo hiera", hiera, |it| it.press("↓ ↓ ↓ → / 'sysctl' Enter Esc →"));
}

#[test]
fn resources() {
    scene("resources", "What the data becomes, and what restarts", hiera, |it| {
        it.press("↓ ↓ ↓ 7 End ↑ ↑ →")
    });
}

#[test]
fn pillar_in_salt() {
    scene(
        "salt",
        "whowins demo salt",
        || Explorer::of_example("salt"),
        |it| it.press("p 'G@role:web and G@site:fra' Enter End → / 'log_level' Enter Esc"),
    );
}

#[test]
fn states() {
    scene(
        "states",
        "What a minion runs, and what restarts",
        || Explorer::of_example("salt"),
        |it| it.press("p 'G@role:web and G@site:fra' Enter 7 ↓ ↓"),
    );
}

#[test]
fn formula() {
    scene(
        "formula",
        "A formula's final values, through its map.jinja",
        || Explorer::of_example("salt"),
        |it| it.press("p 'G@role:web and G@site:fra' Enter → End ↑ → ↓ → ↓ ↓"),
    );
}

#[test]
fn what_if() {
    scene("what-if", "What if this node stood at another site?", hiera, |it| it.press("s ↓ ↓ →"));
}

#[test]
fn animation() {
    const TYPING: &str = "Type a pattern, and the nodes narrow";
    let mut explorer = ansible();
    explorer.press("→ / 'http_port' Enter Esc ←");
    let mut frames =
        vec![frame(&explorer, "whowins", 1500), frame(explorer.press("p"), TYPING, 700)];
    for letter in "web:&prod:!canary".chars() {
        let pause = if "bdy".contains(letter) { 1100 } else { 220 };
        frames.push(frame(explorer.press(&format!("'{letter}'")), TYPING, pause));
    }
    for keys in ["Enter Home", "↓"] {
        frames.push(frame(
            explorer.press(keys),
            "The cursor stays on the key from node to node",
            1100,
        ));
    }
    let edits = [
        ("8443", "9443", "gets http_port: 9443"),
        ("http_port: 9443\n", "", "loses its http_port"),
    ];
    for (old, new, words) in edits {
        let caption = format!("In another window, {WEB_EU} {words}");
        frames.push(frame(&explorer, &caption, 1300));
        frames.push(frame(explorer.replace(WEB_EU, old, new), &caption, 350));
        frames.push(frame(explorer.wait(), &caption, 3200));
    }
    expect_file("screenshots/live.svg", &svg::of(&frames));
}
