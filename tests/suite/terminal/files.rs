//! A file that is printed on a terminal.

use super::pty::Terminal;
use crate::sandbox::Sandbox;

#[test]
fn a_files_control_characters_reach_a_terminal_as_escapes() {
    let sandbox = Sandbox::new(&[
        ("hosts", "web1\n"),
        ("site.yml", "- hosts: all\n  tasks:\n    - copy: {content: \"a\\e[2Jb\\rc\", dest: /a}\n"),
    ]);
    let mut terminal = Terminal::open(&sandbox, "files web1 /a -i hosts");
    assert!(terminal.ending().success());
    assert_eq!(terminal.text().trim(), r"a\u001b[2Jb\rc");
}
