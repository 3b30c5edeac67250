//! Past each limit comes a refusal with a place.

use crate::sandbox::Sandbox;

fn assert_refused(files: &[(&str, &str)], line: &str, place: &str) {
    let sandbox = Sandbox::new(&[("hosts", "a\n")]);
    for (path, text) in files {
        sandbox.write(path, text);
    }
    let run = sandbox.run(&format!("{line} -i hosts"));
    assert!(run.code >= 2 && run.stderr.contains(place), "{place}: {run:?}");
    assert!(["limit", "itself", "loop"].iter().any(|word| run.stderr.contains(word)), "{run:?}");
}

/// Returns the variables `k1` to `kLENGTH`. `link` gives each its value from the number of the one
/// before.
fn chain(length: usize, link: impl Fn(usize) -> String) -> String {
    (1..=length).map(|number| format!("k{number}: {}\n", link(number - 1))).collect()
}

#[test]
fn ranges_of_hosts() {
    assert_refused(&[("hosts", "a\nh[0:99999999999]\n")], "nodes", "hosts:2");
    assert_refused(&[("hosts", "h[0:999][0:999][0:999]\n")], "nodes", "hosts:1");
}

#[test]
fn nesting_and_aliases() {
    let deep = format!("k: {}{}\n", "[".repeat(5000), "]".repeat(5000));
    assert_refused(&[("group_vars/all.yml", &deep)], "vars a", "all.yml:1");
    let doubling = chain(40, |before| format!("&a{} [*a{before}, *a{before}]", before + 1));
    assert_refused(
        &[("group_vars/all.yml", &format!("k0: &a0 x\n{doubling}"))],
        "vars a",
        "all.yml:",
    );
}

#[test]
fn templates_that_grow_or_never_end() {
    let growing = chain(40, |before| format!("\"{{{{ k{before} ~ k{before} }}}}\""));
    let long = chain(2000, |before| format!("\"{{{{ k{before} }}}}\""));
    let huge = "k: \"{{ 'a' * 10 ** 12 }}\"\n".to_owned();
    for (text, key) in [(growing, "k40"), (long, "k2000"), (huge, "k")] {
        let text = format!("k0: some-text\n{text}");
        assert_refused(
            &[("group_vars/all.yml", &text)],
            &format!("get a {key} --render"),
            "all.yml:",
        );
    }
    let again = "{{ lookup('template', 'self.j2') }}";
    let files =
        [("group_vars/all.yml", &*format!("k: \"{again}\"")), ("self.j2", &again.repeat(2))];
    assert_refused(&files, "get a k --render", "self.j2:1");
}

#[test]
fn imports_that_never_end() {
    let line = "vars a --playbook site.yml";
    assert_refused(&[("site.yml", "- import_playbook: site.yml\n")], line, "site.yml:1");
    let play = ("site.yml", "- hosts: all\n  roles: [r]\n");
    assert_refused(&[play, ("roles/r/meta/main.yml", "dependencies: [r]\n")], line, "main.yml:1");
    assert_refused(
        &[play, ("roles/r/tasks/main.yml", "- import_tasks: main.yml\n")],
        line,
        "main.yml:1",
    );
}

#[test]
fn a_script_that_never_ends() {
    let sandbox = Sandbox::new(&[("cloud", "#!/bin/sh\nsleep 600\n")]);
    sandbox.make_executable("cloud");
    let run = sandbox.run("nodes -i cloud --allow-exec --timeout 0.2");
    assert!(run.code == 3 && run.stderr.contains("cloud --list"), "{run:?}");
}
