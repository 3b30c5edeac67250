//! What a slow command shows while it works.

use super::pty::Terminal;
use crate::sandbox::Sandbox;

#[test]
fn a_slow_command_shows_that_it_works_and_leaves_no_trace_of_that() {
    let script = "#!/bin/sh\nuntil [ -e go ]; do sleep 0.1; done\necho '{\"web\": [\"web1\"], \"_meta\": {\"hostvars\": {}}}'\n";
    let sandbox = Sandbox::new(&[("slow.sh", script)]);
    sandbox.make_executable("slow.sh");
    let mut it = Terminal::open(&sandbox, "nodes -i slow.sh --allow-exec --timeout 600");
    it.shows(&["reading the project, "]);
    sandbox.write("go", "");
    assert!(it.ending().success());
    assert_eq!(it.text().trim(), "web1");
}
