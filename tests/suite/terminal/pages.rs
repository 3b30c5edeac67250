//! An explorer at rest does without huge pages, and the programs that it starts do not.
#![cfg(target_os = "linux")]

use std::fs;
use std::time::{Duration, Instant};

use super::pty::{PATIENCE, Terminal};
use crate::sandbox::Sandbox;

/// It notes its own setting under its own name, and then answers like an inventory script.
const RECORDER: &str = r#"#!/bin/sh
name=$(basename "$0")
grep THP_enabled /proc/$$/status > "$HOME/$name~" && mv "$HOME/$name~" "$HOME/$name"
[ "$1" = --list ] && echo '{"web": ["web1"], "_meta": {"hostvars": {"web1": {"port": 80}}}}'
"#;

fn setting_of(process: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    status.lines().find(|line| line.starts_with("THP_enabled")).map(str::to_owned)
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn no_program_inherits_the_page_setting() {
    let Some(own_setting) = setting_of("self") else { return };
    let sandbox = Sandbox::new(&[("group_vars/web.yml", "zone: a\n"), ("bin/.keep", "")]);
    for path in ["cloud.sh", "bin/editor", "bin/tmux", "bin/git"] {
        sandbox.write(path, RECORDER);
        sandbox.make_executable(path);
    }
    let path = format!("PATH={}/bin:/usr/bin:/bin", sandbox.root.display());
    let line = format!("{path} EDITOR=editor TMUX=1 -i cloud.sh --allow-exec");
    let mut it = Terminal::open(&sandbox, &line);
    it.shows(&["Why port is 80"]).press("lG").shows(&["Why zone"]);
    let explorer = it.process_id().to_string();
    let is_switched_off = || setting_of(&explorer).is_some_and(|line| line.ends_with('0'));
    wait_until(is_switched_off);

    for (keys, program) in [("yy", "tmux"), ("4", "git"), ("1r", "cloud.sh"), ("e", "editor")] {
        let record = sandbox.home.join(program);
        let _ = fs::remove_file(&record);
        it.press(keys);
        wait_until(|| record.exists());
        assert_eq!(fs::read_to_string(record).unwrap().trim_end(), own_setting, "{program}");
    }
    wait_until(is_switched_off);
}
