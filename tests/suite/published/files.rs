//! The files of `diff --files` in a comment.

use super::{CANARY, discreet};
use crate::sandbox::Sandbox;

/// An Ansible project in which each of the `hosts` gets one template, with one commit.
fn project(hosts: &str, defaults: &str, template: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("ansible.cfg", "[defaults]\ninventory = hosts\n"),
        ("hosts", hosts),
        ("site.yml", "- hosts: all\n  roles: [app]\n"),
        ("roles/app/tasks/main.yml", "- template: {src: app.j2, dest: /etc/app}\n"),
        ("roles/app/defaults/main.yml", defaults),
        ("roles/app/templates/app.j2", template),
    ]);
    sandbox.commit();
    sandbox
}

#[test]
fn a_credential_beside_a_changed_line_is_masked() {
    let defaults = format!("db_password: {CANARY}\ncopy: '{{{{ db_password | upper }}}}'\n");
    let template = format!(
        "a {{{{ db_password }}}}\nb {{{{ copy }}}}\nc {CANARY}\nport {{{{ port }}}}\nbindpw {CANARY}x\nd {{{{ db_password | reverse }}}}\n"
    );
    let sandbox = project("web1\n", &format!("{defaults}port: 1\n"), &template);
    sandbox.write("roles/app/defaults/main.yml", format!("{defaults}port: 2\n"));
    let comment = discreet(&sandbox, "diff HEAD --files --format markdown").stdout;
    let diff =
        " a <secret>\n b <secret>\n c <secret>\n-port 1\n+port 2\n bindpw <secret>\n d <secret>\n";
    assert!(comment.contains(diff), "{comment}");
}

#[test]
fn a_changed_credential_is_a_changed_line() {
    let sandbox = project("web1\n", "a: 1\n", &format!("password = {CANARY}1\n"));
    sandbox.write("roles/app/templates/app.j2", format!("password = {CANARY}2\n"));
    let comment = discreet(&sandbox, "diff HEAD --files --format markdown").stdout;
    assert!(comment.contains("-password = <secret>\n+password = <secret>\n"), "{comment}");
}

#[test]
fn what_puppet_makes_from_a_credential_is_masked() {
    let manifest = "class app ($password) {
  $made = upcase(regsubst($password, '(.)', '\\1-', 'G'))
  file { '/a': content => \"a ${made}\\nport 1\\n\" }
  file { '/b': content => inline_template(\"b <%= @password.reverse %>\\nport 1\\n\") }
  file { '/c': content => inline_epp(\"c <%= sha256(\\$password) %>\\nport 1\\n\") }
}
include app
";
    let comment_with = |password: &str| {
        let sandbox = Sandbox::new(&[
            ("hiera.yaml", "version: 5\n"),
            ("data/common.yaml", &format!("app::password: {password}\n")),
            ("manifests/site.pp", manifest),
            ("facts/n1.yaml", "kernel: Linux\n"),
        ]);
        sandbox.commit();
        sandbox.write("manifests/site.pp", manifest.replace("port 1", "port 2"));
        discreet(&sandbox, "diff HEAD --files --format markdown --facts-dir facts").stdout
    };
    let comment = comment_with(CANARY);
    assert!(comment.contains("3 files change"), "{comment}");
    assert_eq!(comment, comment_with("9zebraWk4"));
}

#[test]
fn a_files_text_stays_text() {
    let sandbox = project("web1\n", "a: 1\n", "a\n");
    sandbox.write("roles/app/templates/app.j2", "```\n````\n@everyone\r<img>\u{1b}[2J\n");
    let comment = sandbox.run("diff HEAD --files --format markdown").stdout;
    let block = "`````diff\n@@ -1,1 +1,3 @@\n-a\n+```\n+````\n+@everyone";
    assert!(comment.contains(block) && comment.ends_with("\\u001b[2J\n`````\n"), "{comment}");
    assert!(!comment.contains(['\r', '\u{1b}']), "{comment}");
}

#[test]
fn a_comment_fits_however_many_files_change() {
    let sandbox = project("web[001:200]\n", "a: 1\n", "a\n");
    let tasks =
        "- template: {src: app.j2, dest: '/etc/app{{ item }}'}\n  loop: '{{ range(40) | list }}'\n";
    sandbox.write("roles/app/tasks/main.yml", tasks);
    let line = format!("{{{{ inventory_hostname }}}} {}\n", "word ".repeat(60));
    sandbox.write("roles/app/templates/app.j2", line.repeat(10));
    let comment = sandbox.run("diff HEAD --files --format markdown").stdout;
    assert!(comment.contains("41 files change on 200 of 200 nodes"), "{comment}");
    assert!(comment.contains("and 197 other changes on 197 nodes"), "{comment}");
    assert!(comment.len() < 65_000 && comment.contains("did not fit"), "{}", comment.len());
}
