//! The table of keys, and the page that is made from it.

use std::collections::HashSet;

use super::driver::events;
use super::expect_file;
use crate::tui::keys::{BINDINGS, Context};

const SECTIONS: [(Context, &str, &str); 5] = [
    (Context::Browsing, "In the panes", "A key that cannot act says why."),
    (Context::Copying, "After `y`", "The status line shows what was sent to the clipboard."),
    (
        Context::Typing,
        "While typing",
        "In the pattern box, in a search and in a dialog's field. The text is edited as in a shell: `←` `→`, `^A` `^E`,\n\
         `Alt-b` `Alt-f`, `^W` `Alt-d`, `^U` `^K` and `^Y`.",
    ),
    (
        Context::Choosing,
        "In Settings and in a question",
        "`Enter` alone answers a question with no.",
    ),
    (
        Context::Anywhere,
        "Anywhere",
        "A click selects or folds, and the wheel scrolls the pane under the pointer.",
    ),
];

#[test]
fn the_page_of_keys_is_fresh() {
    let section = |(context, title, remark): (Context, &str, &str)| {
        let bindings = BINDINGS.iter().filter(|binding| binding.context == context);
        let rows: String = bindings
            .map(|it| format!("| `{}` | {} |\n", it.keys.replace(' ', "` `"), it.help))
            .collect();
        format!("\n## {title}\n\n{remark}\n\n| keys | action |\n|---|---|\n{rows}")
    };
    let head = "# Keys\n\n<!-- Made from src/tui/keys.rs by tools/screenshots. -->\n\n\
        The bottom line of [the explorer](explorer.md) shows the keys of the focused pane. `?` lists them all, filters as you\n\
        type, and runs the one that you choose. `^` stands for Ctrl, and `S-` for Shift.\n";
    expect_file("docs/keys.md", &format!("{head}{}", SECTIONS.map(section).concat()));
}

#[test]
fn every_key_exists_and_none_is_bound_twice() {
    for (context, ..) in SECTIONS {
        let mut seen = HashSet::new();
        let in_force = BINDINGS
            .iter()
            .filter(|binding| [context, Context::Anywhere].contains(&binding.context));
        for key in in_force.flat_map(|binding| binding.keys.split(' ')) {
            assert_eq!(events(key).len(), 1);
            assert!(seen.insert(key), "{key} is bound twice in {context:?}");
        }
    }
}
