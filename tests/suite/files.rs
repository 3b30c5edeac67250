//! `files` and `diff --files`, in what is the same for every system.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::sandbox::Sandbox;

/// An Ansible project whose three hosts run these tasks.
fn project(tasks: &str, others: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("ansible.cfg", "[defaults]\ninventory = hosts\n"),
        ("hosts", "[web]\nweb1\nweb2\n[db]\ndb1\n"),
        ("site.yml", "- hosts: all\n  roles: [app]\n"),
        ("roles/app/tasks/main.yml", tasks),
    ]);
    for (path, text) in others {
        sandbox.write(path, text);
    }
    sandbox
}

const TEMPLATE_TASK: &str = "- template: {src: app.j2, dest: /etc/app}\n";
const TEMPLATE: &str = "roles/app/templates/app.j2";
const DEFAULTS: &str = "roles/app/defaults/main.yml";

#[test]
fn a_pipe_gets_a_file_byte_for_byte_and_a_listing_gets_escapes() {
    let sandbox = project("- copy: {content: \"a\\e[2J\\tb\\r\\nc\", dest: \"/a\\e\"}\n", &[]);
    assert_eq!(sandbox.run("files web1 '/a\u{1b}'").stdout, "a\u{1b}[2J\tb\r\nc");
    for line in
        ["files web1", "files --all", "files web1 --json", "files web1 '/a\u{1b}' --sources"]
    {
        let shown = sandbox.run(line).stdout;
        assert!(shown.contains("\\u001b") && !shown.contains(['\u{1b}', '\r']), "{shown}");
    }
}

#[test]
fn the_fleets_equal_files_are_grouped() {
    let sandbox = project(TEMPLATE_TASK, &[(TEMPLATE, "{{ group_names }}\n")]);
    let expected = "\
/etc/app  roles/app/templates/app.j2  2 nodes: group web
                                      db1
1 path with 2 distinct texts on 3 nodes
";
    assert_eq!(sandbox.run("files --all").stdout, expected);
}

#[test]
fn out_writes_a_tree_for_each_node() {
    let sandbox = project(TEMPLATE_TASK, &[(TEMPLATE, "{{ inventory_hostname }}\n")]);
    assert_eq!(sandbox.json("files db1 --out ../one"), json!(["etc/app"]));
    assert_eq!(sandbox.read("../one/etc/app"), "db1\n");
    sandbox.json("files --all --limit web --out ../all");
    assert_eq!(sandbox.read("../all/web2/etc/app"), "web2\n");
    assert!(!sandbox.root.join("../all/db1").exists());
}

#[test]
fn out_refuses_the_project_under_any_name() {
    let sandbox = project(TEMPLATE_TASK, &[(TEMPLATE, "a\n")]);
    symlink(&sandbox.root, sandbox.home.join("link")).unwrap();
    for out in ["out", ".", "../home/link/out", "../absent/../project/out"] {
        let run = sandbox.run(&format!("files web1 --out {out}"));
        assert!(run.code == 2 && run.stderr.contains("inside the project"), "{run:?}");
    }
    assert!(!sandbox.root.join("out").exists() && !sandbox.root.join("../absent").exists());

    sandbox.write("roles/app/tasks/main.yml", "- copy: {content: a, dest: /project/new}\n");
    assert_eq!(sandbox.run("files web1 --out ..").code, 3);
    assert!(!sandbox.root.join("new").exists());
}

#[test]
fn out_writes_nothing_above_its_folder() {
    let tasks = "- copy: {content: new, dest: '{{ item }}'}
  loop: [/../home/a, /linked/a, /soft, /hard, /plain]
";
    let sandbox = project(tasks, &[("../home/a", "old")]);
    let out = sandbox.root.join("../out");
    fs::create_dir(&out).unwrap();
    symlink(&sandbox.home, out.join("linked")).unwrap();
    symlink(sandbox.home.join("a"), out.join("soft")).unwrap();
    fs::hard_link(sandbox.home.join("a"), out.join("hard")).unwrap();

    let run = sandbox.run("files web1 --out ../out");
    assert!(run.code == 3 && run.stderr.contains("linked/a is not written"), "{run:?}");
    assert_eq!(sandbox.read("../home/a"), "old");
    for name in ["soft", "hard", "plain"] {
        assert_eq!(sandbox.read(&format!("../out/{name}")), "new");
    }
}

#[test]
fn diffs_that_differ_only_in_their_context_are_one() {
    let template = "name {{ inventory_hostname }}\nport {{ port }}\n";
    let sandbox = project(TEMPLATE_TASK, &[(TEMPLATE, template), (DEFAULTS, "port: 1\n")]);
    sandbox.commit();
    sandbox.write(DEFAULTS, "port: 2\n");
    let expected = "
/etc/app  all 3 nodes
  cause     port roles/app/defaults/main.yml:1
@@ -1,2 +1,2 @@
 name db1
-port 1
+port 2

1 file changes on 3 of 3 nodes
";
    let shown = sandbox.run("diff HEAD --files").stdout;
    assert!(shown.ends_with(expected), "{shown}");
    assert_eq!(sandbox.json("diff HEAD --files")["files"].as_array().unwrap().len(), 3);
}

#[test]
fn the_cause_is_the_edit_and_not_what_else_the_line_prints() {
    let template = "a\n{% if tls %}\nlisten {{ port }};\n{% endif %}\n";
    let defaults = "port: 1\ntls: false\n";
    let sandbox = project(TEMPLATE_TASK, &[(TEMPLATE, template), (DEFAULTS, defaults)]);
    let cause_after = |path: &str, text: &str| {
        sandbox.commit();
        sandbox.write(path, text);
        let shown = sandbox.run("diff HEAD --files").stdout;
        shown.lines().find_map(|line| line.strip_prefix("  cause     ")).unwrap().to_owned()
    };
    assert_eq!(cause_after(DEFAULTS, "port: 1\ntls: true\n"), format!("tls {DEFAULTS}:2"));
    assert_eq!(cause_after(TEMPLATE, &template.replace(';', "")), format!("{TEMPLATE}:3"));
    let tasks = "roles/app/tasks/main.yml";
    assert_eq!(cause_after(tasks, &TEMPLATE_TASK.replace("/app", "/b")), format!("{tasks}:1"));
}

#[test]
fn a_file_with_an_unknown_part_is_never_called_unchanged() {
    let sandbox = project(TEMPLATE_TASK, &[(TEMPLATE, "{{ ansible_memtotal_mb }}\n")]);
    sandbox.commit();
    sandbox.write(TEMPLATE, "{{ ansible_memtotal_mb * 2 }}\n");
    for format in ["text", "markdown", "json"] {
        let run = sandbox.run(&format!("diff HEAD --files --format {format}"));
        assert!(run.code == 3 && run.stdout.contains("/etc/app"), "{run:?}");
        assert!(!run.stdout.contains("No file changes"), "{run:?}");
    }
}

#[test]
fn other_commands_say_where_a_task_sees_another_value() {
    let others = [
        (TEMPLATE, "{{ port }}\n"),
        ("group_vars/all.yml", "port: 1\n"),
        ("roles/app/vars/main.yml", "port: 2\n"),
    ];
    let sandbox = project(TEMPLATE_TASK, &others);
    for line in ["get web1 port", "vars web1", "where port"] {
        let run = sandbox.run(line);
        assert!(run.code == 0 && !run.stdout.contains("roles/"), "{run:?}");
        assert!(run.stderr.contains("roles/app/vars/main.yml:1"), "{run:?}");
    }
    let explanation = sandbox.json("explain web1 port");
    assert_eq!([&explanation["value"], &explanation["seen_otherwise"][0]["value"]], [1, 2]);
}
