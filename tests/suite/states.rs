//! Salt's states where no real tool gives the answer: what is not followed, secrets, and the limits.

use serde_json::json;

use crate::sandbox::Sandbox;

const TOP: &str = "base:\n  '*': [a]\n";

/// A project whose minion `web1` gets `a.sls`, with this text.
fn states(sls: &str) -> Sandbox {
    Sandbox::new(&[
        (".whowins.toml", "[options]\ngrains-dir = 'grains'\n"),
        ("grains/web1.yaml", "os: Debian\n"),
        ("pillar/top.sls", TOP),
        ("pillar/a.sls", "db: {password: first-Hunter22}\n"),
        ("salt/top.sls", TOP),
        ("salt/a.sls", sls),
    ])
}

#[track_caller]
fn assert_ends(project: &Sandbox, line: &str, code: i32, words: &str) {
    let run = project.run(line);
    assert!(run.code == code && run.stderr.contains(words), "{line}: {run:?}");
}

#[test]
fn a_command_never_runs_and_python_is_left_to_the_minion() {
    let project = states("a:\n  test.nop:\n    - out: {{ salt['cmd.run']('echo hello') }}\n");
    assert_ends(&project, "states web1 --allow-exec", 3, "cmd.run needs a live minion");
    project.write("salt/a.sls", "#!py\ndef run():\n    return {}\n");
    assert_ends(&project, "states web1 --allow-exec", 3, "only on the minion");
}

#[test]
fn what_the_master_may_have_elsewhere_is_a_gap() {
    let project = states("include: [a.more]\n");
    assert_ends(&project, "states web1", 2, "no state file for a.more");
    project.write("master", "gitfs_remotes: [https://example.test/states.git]\n");
    assert_ends(&project, "states web1", 3, "gitfs_remotes");
    project.write("salt/a.sls", "a: test.nop\n");
    project.write("master", "file_roots: {base: [/srv/private, salt]}\n");
    assert_ends(&project, "states web1", 3, "/srv/private is not here");
    project.write("master", "master_tops: {ext_nodes: classify}\n");
    assert_ends(&project, "states web1", 3, "master_tops");
}

#[test]
fn a_comment_masks_a_credential_however_it_gets_into_a_file() {
    let project = states(
        "/etc/named:\n  file.managed:\n    - contents_pillar: db:password\n\
        /etc/printed:\n  file.managed:\n    - contents: {{ pillar.db.password | base64_encode }}\n\
        /etc/data:\n  file.serialize:\n    - dataset_pillar: db\n",
    );
    project.commit();
    project.write("pillar/a.sls", "db: {password: second-Hunter22}\n");
    let comment = project.run("diff HEAD --files --format markdown").stdout;
    assert!(comment.contains("/etc/printed") && comment.contains("/etc/data"), "{comment}");
    assert!(!comment.contains("Hunter22") && !comment.contains("c2Vjb25k"), "{comment}");
}

#[test]
fn a_long_chain_of_requisites_is_ordered_and_deep_includes_are_refused() {
    let project = states(
        "s5000: test.nop\n{% for n in range(5000) %}\n\
        s{{ n }}: {test.nop: [require: [s{{ n + 1 }}]]}\n{% endfor %}",
    );
    for version in ["3007", "3008"] {
        let order = project.json(&format!("states web1 --salt-version {version}"));
        assert_eq!(order[1]["id"], json!("s4999"));
        assert_eq!(order[5000]["id"], json!("s0"));
    }
    project.write("salt/a.sls", "include: [deep0]\n");
    for level in 0..210 {
        project.write(&format!("salt/deep{level}.sls"), format!("include: [deep{}]\n", level + 1));
    }
    assert_ends(&project, "states web1", 3, "limit of 200");
}

#[test]
fn requisites_that_link_every_state_to_every_other_are_refused() {
    let project = states(
        "{% for n in range(1500) %}\ns{{ n }}: {test.nop: [require: [sls: a]]}\n{% endfor %}",
    );
    assert_ends(&project, "states web1", 3, "limit of 2000000 links");
}
