//! Feeds libFuzzer's inputs to the target that `WHOWINS_FUZZ_TARGET` names.
#![no_main]

use std::sync::LazyLock;

use whowins::fuzzing::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("WHOWINS_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|(name, _)| *name == wanted).expect("WHOWINS_FUZZ_TARGET names a target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(text) = std::str::from_utf8(bytes) {
        TARGET(text);
    }
});
