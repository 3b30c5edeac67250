//! The Explore view: moving, folding, finding, the pattern box, the mouse, and small windows.

use crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyModifiers, MouseEventKind};
use ratatui::buffer::Cell;
use ratatui::style::Modifier;

use super::driver::{Explorer, NARROW, SHOP};
use crate::tui::update::Event;

fn shop() -> Explorer {
    Explorer::of_files(SHOP)
}

#[test]
fn the_first_screen_explains_the_most_contested_key() {
    let mut it = shop();
    it.shows(&["┏ Nodes", "Variables of web1"]).shows(&[
        "›",
        "port",
        "8080",
        "✓ group_vars/web.yml:1",
        "beats 1",
    ]);
    it.shows(&["✗ 80", "group_vars/all.yml:1", "every group beats all"])
        .shows(&["▸ 1 │ port: 8080"]);
    let cells = it.picture().cells;
    let struck = cells.content.iter().filter(|cell| cell.modifier.contains(Modifier::CROSSED_OUT));
    assert_eq!(
        struck.map(Cell::symbol).collect::<String>(),
        "8080",
        "the loser, in Groups and in Why"
    );
}

#[test]
fn the_cursor_stays_on_its_key_even_where_a_node_lacks_it() {
    let mut it = shop();
    it.press("→ / 'workers' Enter Esc S-Tab ↓").shows(&["Why nginx.workers is 4"]);
    it.press("↓").shows(&["›", "nginx.workers", "undefined"]).shows(&["not set in", "all.yml"]);
    it.press("↑").shows(&["›", "workers", "4"]);
}

#[test]
fn arrows_fold_and_lead_back_to_nodes() {
    let mut it = shop();
    it.press("→ ↑").shows(&["▸ nginx", "{workers: 4"]).press("→").shows(&["▾ nginx", "{2}"]);
    it.press("→ ↓ → →").shows(&["Why nginx.modules.0 is \"gzip\""]).shows(&["▸ 5 │", "- gzip"]);
    it.press("← ← ← ←").lacks("▾").press("←").shows(&["┏ Nodes"]);
}

#[test]
fn finding_in_groups_and_in_why_moves_the_cursor() {
    shop()
        .press("S-Tab / 'pro' Enter")
        .shows(&["┃›", "prod"])
        .press("S-Tab / 'all.y' Enter")
        .shows(&["›✗ 80"]);
}

#[test]
fn only_contested_keys() {
    shop().press("o").lacks("nginx  ").shows(&["contested only"]).press("o").shows(&["▸ nginx"]);
}

#[test]
fn a_pattern_counts_its_terms_and_escape_restores_the_last() {
    let mut it = shop();
    it.press("p 'web:!web2' Enter").shows(&["1 of 3 nodes"]).shows(&["web 2 › !web2 1"]);
    it.press("p ^U 'db'")
        .shows(&["Variables of db1"])
        .press("Esc")
        .shows(&["web:!web2"])
        .shows(&["Variables of web1"]);
}

#[test]
fn half_a_name_is_a_preview_and_a_slip_is_named() {
    let mut it = shop();
    it.press("p 'pro'")
        .shows(&["Pattern", "0 nodes"])
        .shows(&["preview of prod"])
        .press("Tab")
        .shows(&["2 of 3"]);
    it.press("':!wbe'").shows(&["!wbe excludes nothing: web?"]);
}

#[test]
fn an_unfinished_pattern_is_wrong_only_once_it_is_entered() {
    let mut it = shop();
    it.press("p '~web('").shows(&["Variables of web1"]).lacks("! ").lacks("━^");
    it.press("Enter")
        .shows(&["~web(", "! "])
        .shows(&["━^"])
        .press("'2)' Enter")
        .shows(&["1 of 3 nodes"]);
}

#[test]
fn a_paste_is_taken_whole_and_is_never_run_as_keys() {
    let mut it = shop();
    it.send(Event::Input(Input::Paste("e".into())));
    assert!(it.shows(&["nowhere to paste"]).edited.is_empty());
    it.press("p").send(Event::Input(Input::Paste("db\n".into())));
    it.settle().shows(&["┏ Pattern", "1 of 3 nodes"]);
}

#[test]
fn alt_moves_by_words_or_else_is_escape_and_a_key() {
    let alt =
        |letter| Event::Input(Input::Key(KeyEvent::new(KeyCode::Char(letter), KeyModifiers::ALT)));
    let mut it = shop();
    it.press("p 'web,db'").send(alt('b'));
    it.press("'!'").shows(&["web,!db"]).send(alt('6'));
    it.settle().shows(&["[6 Sources]"]).lacks("web,!db");
}

#[test]
fn enter_on_a_group_narrows_the_nodes() {
    shop()
        .press("S-Tab Enter")
        .shows(&["2 of 3 nodes"])
        .press("Esc")
        .shows(&["─ 3 nodes"])
        .shows(&["┏ Groups"]);
}

#[test]
fn the_editor_and_the_clipboard_get_what_is_under_the_cursor() {
    let mut it = shop();
    it.press("e y y y k y s y c → Tab ↓ e y y").shows(&["Sent to the clipboard: 80"]);
    assert_eq!(it.edited, ["group_vars/web.yml:1", "group_vars/all.yml:1"]);
    assert_eq!(
        it.clipboard,
        ["8080", "port", "group_vars/web.yml:1", "whowins explain web1 port", "80"]
    );
}

#[test]
fn keys_typed_ahead_act_on_the_row_that_they_led_to() {
    let mut it = shop();
    it.type_ahead("↓ ↓ y y");
    assert_eq!(it.settle().clipboard, ["5432"]);
}

#[test]
fn the_mouse_selects_folds_and_scrolls() {
    let mut it = shop();
    it.click("web2").shows(&["Variables of web2"]).click("▸ nginx").shows(&["▾ nginx"]);
    it.point(MouseEventKind::ScrollDown, "db1")
        .shows(&["Variables of db1"])
        .click("2 Fleet")
        .shows(&["[2 Fleet]"]);
}

#[test]
fn help_filters_and_runs_a_key() {
    shop().press("? 'refused'").lacks("Move up").press("Enter").shows(&["[6 Sources]"]);
}

#[test]
fn a_key_that_cannot_act_says_why() {
    shop()
        .press("n")
        .shows(&["Nothing has changed"])
        .press("Esc")
        .shows(&["nothing to go back to. q quits"]);
}

#[test]
fn small_windows_give_up_panes() {
    let mut it = shop();
    it.resize(NARROW)
        .lacks("beats 1")
        .lacks("Groups")
        .press("S-Tab")
        .shows(&["┏ Groups"])
        .lacks("Nodes");
    it.resize((40, 12))
        .lacks("Variables")
        .press("S-Tab")
        .shows(&["┏ Why port is 8080"])
        .lacks("Groups");
}

#[test]
fn every_small_size_draws_every_view() {
    let mut it = shop();
    for keys in ["→", "2", "3", "4", "5", "6", "a", "u", "1 ?", "Esc s", "Enter", "Esc Esc p '~['"]
    {
        it.press(keys);
        for (width, height) in (0..14).flat_map(|width| (0..9).map(move |height| (width, height))) {
            assert_eq!(
                it.resize((width, height)).picture().cells.content.len(),
                usize::from(width * height)
            );
        }
    }
}
