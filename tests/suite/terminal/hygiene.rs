//! What the explorer sends to a terminal, and how it leaves it. A panic is tested beside the guard.

use rustix::process::Signal;
use vt100::Color;

use super::pty::{DOWN, Terminal, UP};
use super::{opened, shop};
use crate::sandbox::{PROGRAM, Sandbox};

fn cells(terminal: &Terminal) -> impl Iterator<Item = &vt100::Cell> {
    (0..32)
        .flat_map(move |row| (0..120).filter_map(move |column| terminal.screen().cell(row, column)))
}

fn colours(terminal: &Terminal) -> Vec<Color> {
    let all = cells(terminal).flat_map(|cell| [cell.fgcolor(), cell.bgcolor()]);
    all.filter(|colour| *colour != Color::Default).collect()
}

#[test]
fn quitting_restores_the_terminal() {
    for keys in ["q", "\x03", "p\x03", "?\x03"] {
        let sandbox = shop();
        let mut it = opened(&sandbox, "");
        assert!(!it.is_restored());
        assert!(it.press(keys).ending().success() && it.is_restored(), "{keys:?}");
    }
}

#[test]
fn a_signal_restores_the_terminal() {
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let sandbox = shop();
        let mut it = opened(&sandbox, "");
        assert!(!it.signal(signal).ending().success() && it.is_restored(), "{signal:?}");
    }
}

#[test]
fn a_shell_gets_the_terminal_while_the_explorer_is_stopped() {
    let under_a_wrapper_script = "sh -c '\"$0\"; exit' \"$0\"";
    for command in ["\"$0\"", under_a_wrapper_script] {
        let sandbox = shop();
        let script = format!("set -m; {command}; echo stopped; read -r _; fg");
        let mut it = Terminal::run(&sandbox, "sh", &["-c", &script, PROGRAM]);
        assert!(it.shows(&["Why port"]).press("\x1a").shows(&["stopped"]).is_restored());
        it.press("\r").shows(&["Why port"]).press(DOWN).shows(&["Variables of web2"]);
        assert!(it.press("q").ending().success() && it.is_restored());
    }
}

#[test]
fn resizing_down_to_nothing_and_back() {
    let sandbox = shop();
    let mut it = opened(&sandbox, "");
    it.resize(80, 24)
        .shows(&["Why port is 8080"])
        .lacks("Groups")
        .resize(40, 10)
        .shows(&["› web1"])
        .lacks("Why");
    for (columns, rows) in [(10, 5), (3, 2), (1, 1), (0, 9), (9, 0), (0, 0)] {
        it.resize(columns, rows);
    }
    it.press(DOWN).resize(120, 32).shows(&["Variables of web2"]).shows(&["Groups"]);
}

#[test]
fn no_key_of_a_burst_is_left_waiting() {
    let sandbox = shop();
    let mut it = opened(&sandbox, "");
    it.press(&(UP.repeat(1000) + DOWN)).shows(&["Variables of web2"]);
}

#[test]
fn no_control_character_of_a_file_reaches_the_terminal() {
    let data = r#""k\e[5m": "v\e]0;title\a\x9b7m""#;
    let hosts = "[g\x1b]\nh\x07\u{9b}x\n[all:vars]\n# \x1b]0;title\x07\nn=1\n";
    let sandbox = Sandbox::new(&[("hosts.ini", hosts), ("group_vars/all/a\x1b[5m.yml", data)]);
    let mut it = Terminal::open(&sandbox, "-i hosts.ini");
    it.shows(&[r"Why", r"k\u001b[5m", r"v\u001b]0;title\u0007"])
        .press("yy")
        .shows(&["Sent to the clipboard"]);
    it.press("\t")
        .press(DOWN)
        .shows(&[r"│ # \u001b]0;title\u0007"])
        .press("2")
        .shows(&["across the fleet", "1 value"]);
    sandbox.write("group_vars/all/a\x1b[5m.yml", "\x1b]0;title\x07: [");
    it.shows(&["stale"]).press("5").shows(&["[5 Problems"]).press("q").ending();
    for sequence in ["\x1b]0;", "\x1b[5m", "\x07", "\u{9b}"] {
        assert!(!it.has_written(sequence), "{sequence:?}");
    }
}

#[test]
fn no_color_keeps_the_cursor_and_nothing_else() {
    let sandbox = shop();
    sandbox.write(".whowins.toml", "[options]\ntheme = 'dark'\n");
    let it = opened(&sandbox, "NO_COLOR=1");
    assert_eq!(colours(&it), []);
    let reversed: String =
        cells(&it).filter(|cell| cell.inverse()).map(vt100::Cell::contents).collect();
    assert_eq!(reversed.trim(), "› web1");
}

#[test]
fn a_typed_theme_beats_no_color() {
    assert_ne!(colours(&opened(&shop(), "NO_COLOR=1 --theme dark")), []);
}

#[test]
fn colours_are_those_that_the_terminal_has() {
    let sandbox = shop();
    let holds = |line: &str, is_fit: fn(&Color) -> bool| {
        let used = colours(&opened(&sandbox, line));
        assert!(!used.is_empty() && used.iter().all(is_fit), "{line}: {used:?}");
    };
    holds("COLORTERM=truecolor --theme light", |colour| matches!(colour, Color::Rgb(..)));
    holds("--theme light", |colour| matches!(colour, Color::Idx(16..)));
    holds("TERM=linux --theme light", |colour| matches!(colour, Color::Idx(..16)));
    holds("COLORTERM=truecolor", |colour| matches!(colour, Color::Idx(..16)));
    assert!(
        !opened(&sandbox, "TERM=linux").has_written("38;5;"),
        "a terminal of 16 colours lacks that sequence"
    );
}

#[test]
fn ascii_by_option_or_by_locale() {
    for line in ["--ascii", "LC_ALL=C"] {
        let sandbox = shop();
        let mut it = opened(&sandbox, line);
        it.press("2").shows(&["2 values on 3 nodes"]).press("?").shows(&["Move up"]);
        assert!(it.output.is_ascii(), "{}", it.text());
    }
}

#[test]
fn without_a_terminal_it_names_the_commands() {
    let run = shop().run("");
    assert!(
        run.code == 2 && run.stdout.is_empty() && run.stderr.contains("nodes, vars"),
        "{run:?}"
    );
}
