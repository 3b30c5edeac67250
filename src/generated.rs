//! A helper for the tests that keep the repository's generated files current.

use std::path::Path;

/// Fails if a generated file of the repository is stale, or with `WHOWINS_UPDATE` set, writes it.
#[track_caller]
pub fn expect_file(path: &str, text: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("WHOWINS_UPDATE").is_some() {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, text).unwrap();
    }
    let kept = std::fs::read_to_string(file).unwrap_or_default();
    // The message shows only the first line that differs.
    let (old, new) =
        kept.lines().zip(text.lines()).find(|(old, new)| old != new).unwrap_or_default();
    assert!(
        kept == text,
        "{path} is stale: run `WHOWINS_UPDATE=1 cargo test`, and look at what changed\n-{old:.400}\n+{new:.400}"
    );
}
