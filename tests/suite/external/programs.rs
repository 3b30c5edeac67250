//! Commands, Python and git: what is run, how often, and what is left behind.

use std::fs;

use serde_json::json;

use super::{assert_fails, project, succeed};

#[test]
fn a_command_that_all_minions_share_runs_once() {
    let project = project("ext_pillar:\n  - cmd_yaml: \"echo run >> $HOME/log; echo 'a: 1'\"");
    assert_eq!(project.json("vars --all --allow-exec")["web2"]["a"], 1);
    assert_eq!(fs::read_to_string(project.home.join("log")).unwrap(), "run\n");
}

#[test]
fn an_id_with_shell_syntax_is_not_put_into_a_command() {
    let project = project("ext_pillar:\n  - cmd_yaml: \"echo 'a: 1' %s\"");
    project.write("grains/x; touch marker.yaml", "{}");
    let run = project.run("vars 'x; touch marker' --allow-exec");
    assert!(run.code == 3 && run.stderr.contains("shell syntax"), "{run:?}");
    assert!(!project.root.join("marker").exists());
}

#[test]
fn a_program_that_hangs_or_floods_is_stopped() {
    assert_fails(
        &project("ext_pillar: [cmd_yaml: sleep 600]"),
        "--allow-exec --timeout 0.3",
        &["timed out"],
    );
    assert_fails(
        &project("ext_pillar: [cmd_json: cat /dev/zero]"),
        "--allow-exec",
        &["limit of 256 MiB"],
    );
    let project = project("extension_modules: ext\next_pillar: [asks: {}]");
    if !project.has_program("python3") {
        return crate::sandbox::skip("python3");
    }
    project.write("ext/pillar/asks.py", "while True:\n    __salt__['grains.get']('id')\n");
    assert_fails(&project, "--allow-exec --timeout 1", &["timed out"]);
}

#[test]
fn a_fetch_leaves_nothing_behind_and_its_faults_have_lines() {
    let project = project("");
    project.write("remote/top.sls", "base:\n  '*': [good, bad]\n");
    project.write("remote/good.sls", "good: 1\n");
    project.write("remote/bad.sls", "a: 1\nb: {{ missing }}\n");
    let script = "cd remote && git init -qb master && git add . && git -c user.name=t -c user.email=t@example.com commit -qm data";
    succeed(project.command("sh").args(["-c", script]));
    project.write(
        "master",
        format!(
            "pillar_roots: {{}}\next_pillar: [git: ['master {}/remote']]",
            project.root.display()
        ),
    );
    let run = project.run(&format!("TMPDIR={} vars web1 --json", project.home.display()));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&run.stdout).unwrap(), json!({"good": 1}));
    assert!(run.code == 3 && run.stderr.contains("remote master:bad.sls:2"), "{run:?}");
    assert_eq!(fs::read_dir(&project.home).unwrap().count(), 0);
}
