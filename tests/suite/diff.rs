//! `diff` on real git repositories.

use serde_json::json;

use crate::sandbox::Sandbox;

fn committed() -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("hosts", "[web]\nweb1\nweb2\n[db]\ndb1\n"),
        ("group_vars/all.yml", "port: 1\nntp: [a, b]\n"),
        ("group_vars/web.yml", "port: 80\n"),
        ("host_vars/db1.yml", "port: 5432\n"),
    ]);
    sandbox.commit();
    sandbox
}

fn changed_keys(sandbox: &Sandbox, line: &str) -> Vec<String> {
    let changes = sandbox.json(line)["changes"].as_array().unwrap().clone();
    changes
        .iter()
        .map(|change| format!("{} {}", change["node"], change["key"]).replace('"', ""))
        .collect()
}

#[test]
fn a_revision_from_before_the_settings_file_is_named_as_lacking_it() {
    let sandbox = committed();
    sandbox.write(".whowins.toml", "[ansible]\nhash_behaviour = \"merge\"\n");
    assert!(sandbox.run("diff HEAD").stderr.contains("the old side has no .whowins.toml"));
    sandbox.commit();
    assert_eq!(sandbox.run("diff HEAD").stderr, "");
}

#[test]
fn equal_changes_are_one_row_named_by_their_group() {
    let sandbox = committed();
    sandbox.write("group_vars/web.yml", "port: 8443\n");
    sandbox.write("group_vars/all.yml", "port: 1\nntp: [a, c]\n");
    assert_eq!(
        sandbox.run("diff HEAD").stdout,
        "ntp   items: +1 -1  group_vars/all.yml:2  all 3 nodes\n\
         \x20     - \"b\"         group_vars/all.yml:2\n\
         \x20     + \"c\"         group_vars/all.yml:2\n\
         port  80 → 8443     group_vars/web.yml:1  2 nodes: group web\n\
         2 keys change on 3 of 3 nodes\n"
    );
}

#[test]
fn nodes_that_come_go_and_move_are_listed_first() {
    let sandbox = committed();
    sandbox.write("hosts", "[web]\nweb1\nweb3\n[db]\nweb2\n");
    let text = sandbox.run("diff HEAD").stdout;
    assert!(
        text.starts_with(
            "+ added       web3\n- removed     db1\n+ joins db    web2\n- leaves web  web2\nport"
        ),
        "{text}"
    );
    assert!(text.contains("group_vars/all.yml:1, was group_vars/web.yml:1"), "{text}");
}

#[test]
fn an_edit_that_changes_nothing_says_what_still_wins() {
    let sandbox = committed();
    sandbox.write("group_vars/all.yml", "port: 2\nntp: [a, b]\n");
    let run = sandbox.run("diff HEAD --exit-code");
    assert_eq!(run.code, 0);
    assert!(
        run.stdout.contains(
            "group_vars/all.yml:1  port  is edited, but group_vars/web.yml:1 still wins on web1"
        ),
        "{run:?}"
    );
}

#[test]
fn limit_key_and_sources_refine_the_answer() {
    let sandbox = committed();
    sandbox.write("group_vars/web.yml", "\nport: 8443\nuser: www\n");
    let change = json!({"node": "web2", "key": "port", "before": 80, "after": 8443,
        "before_source": {"file": "group_vars/web.yml", "line": 1}, "after_source": {"file": "group_vars/web.yml", "line": 2}});
    let expected = json!({"added": [], "removed": [], "changes": [change]});
    let line = "diff HEAD --limit web2 --key 'p*' --sources";
    assert_eq!(sandbox.json(line), expected);
    let yaml = sandbox.run(&format!("{line} --format yaml")).stdout;
    assert_eq!(serde_yaml::from_str::<serde_json::Value>(&yaml).unwrap(), expected);
}

#[test]
fn three_dots_start_at_the_merge_base() {
    let sandbox = committed();
    sandbox.shell("git branch -M main; git checkout -qb topic; echo 'a: 1' >> host_vars/db1.yml; git commit -qam a");
    sandbox.shell("git checkout -q main; echo 'b: 1' >> host_vars/db1.yml; git commit -qam b; git checkout -q topic");
    sandbox.write("host_vars/web1.yml", "c: 1\n");
    assert_eq!(changed_keys(&sandbox, "diff main topic"), ["db1 a", "db1 b"]);
    assert_eq!(changed_keys(&sandbox, "diff main..topic"), ["db1 a", "db1 b"]);
    assert_eq!(changed_keys(&sandbox, "diff main...topic"), ["db1 a"]);
    assert_eq!(changed_keys(&sandbox, "diff main..."), ["db1 a", "web1 c"]);
}

#[test]
fn a_project_below_the_top_follows_links_to_the_rest_of_the_repository() {
    let sandbox =
        Sandbox::new(&[("infra/hosts", "[web]\nweb1\n"), ("common/web.yml", "port: 80\n")]);
    sandbox.shell("ln -s ../common infra/group_vars");
    sandbox.commit();
    sandbox.write("common/web.yml", "port: 81\n");
    assert_eq!(changed_keys(&sandbox, "diff HEAD -C infra"), ["web1 port"]);
    sandbox.commit();
    assert_eq!(changed_keys(&sandbox, "diff HEAD~ HEAD -C infra"), ["web1 port"]);
}

#[test]
fn a_submodule_is_read_at_its_recorded_commit() {
    let sandbox = Sandbox::new(&[("hosts", "[web]\nweb1\n")]);
    sandbox.shell(
        "cd; git init -q vars; cd vars; echo 'port: 80' > web.yml; git add .; git commit -qm a",
    );
    sandbox.shell("git init -q; git submodule -q add ~/vars group_vars");
    sandbox.commit();
    assert_eq!(changed_keys(&sandbox, "diff HEAD"), [""; 0]);
    sandbox.write("group_vars/web.yml", "port: 81\n");
    assert_eq!(changed_keys(&sandbox, "diff HEAD"), ["web1 port"]);
}

#[test]
fn an_overlay_lies_over_both_sides() {
    let sandbox = committed();
    sandbox.write("../private/host_vars/web1.yml", "port: 1\n");
    sandbox.write("group_vars/web.yml", "port: 81\n");
    assert_eq!(changed_keys(&sandbox, "diff HEAD --overlay ../private"), ["web2 port"]);
}

#[test]
fn an_old_inventory_script_is_the_one_that_runs_for_the_old_side() {
    let script = |port| {
        format!(
            "#!/bin/sh\necho '{{\"web\": [\"web1\"], \"_meta\": {{\"hostvars\": {{\"web1\": {{\"port\": {port}}}}}}}}}'\n"
        )
    };
    let sandbox = Sandbox::new(&[("cloud.sh", &script(80))]);
    sandbox.make_executable("cloud.sh");
    sandbox.commit();
    sandbox.write("cloud.sh", script(81));
    assert_eq!(changed_keys(&sandbox, "diff HEAD -i cloud.sh --allow-exec"), ["web1 port"]);
}

#[test]
fn a_password_file_that_git_ignores_opens_both_sides() {
    let sandbox = committed();
    sandbox.write(".gitignore", "key\n");
    sandbox.write("key", "open sesame\n");
    sandbox.write("group_vars/web.yml", "port: 81\n");
    assert_eq!(changed_keys(&sandbox, "diff HEAD --vault-password-file key").len(), 2);
}

#[test]
fn nothing_that_the_git_configuration_names_is_run() {
    let sandbox = committed();
    sandbox.write("../trap", format!("#!/bin/sh\ntouch {}/ran\ncat\n", sandbox.home.display()));
    sandbox.make_executable("../trap");
    sandbox.write(".gitattributes", "* filter=trap diff=trap\n");
    let settings = "core.fsmonitor core.pager core.sshCommand filter.trap.clean filter.trap.smudge diff.trap.textconv diff.external pager.cat-file";
    sandbox.shell(&format!("for name in {settings}; do git config $name \"$PWD/../trap\"; done"));
    sandbox.write("group_vars/web.yml", "port: 81\n");
    assert_eq!(changed_keys(&sandbox, "diff HEAD").len(), 2);
    assert_eq!(sandbox.run("diff :hosts").code, 2);
    assert!(!sandbox.home.join("ran").exists());
}

#[test]
fn a_missing_object_is_an_error_and_no_empty_side() {
    let sandbox = committed();
    sandbox.shell("rm .git/objects/$(git rev-parse HEAD:group_vars | sed 's|..|&/|')");
    let run = sandbox.run("diff HEAD");
    assert_eq!((run.code, run.stdout.as_str()), (2, ""));
    assert!(run.stderr.contains("lacks the git object"), "{run:?}");
}

#[test]
fn markdown_keeps_text_as_text_and_masks_passwords() {
    let sandbox = committed();
    sandbox.write(
        "group_vars/db.yml",
        "db_password: hunter2\nusers: [{password: hunter2}]\nmotd: \"a|b `c` @all <img src=x>\\n# d\"\n",
    );
    let text = sandbox.run("diff HEAD --format markdown").stdout;
    assert!(
        !text.contains("hunter2") && text.contains("| `db_password` | *undefined* | `<secret>` |"),
        "{text}"
    );
    assert!(text.contains(r#"| `` "a\|b `c` @all <img src=x>\n# d" `` |"#), "{text}");
}

#[test]
fn markdown_fits_a_comment_however_much_changes() {
    let sandbox = committed();
    sandbox.write(
        "group_vars/db.yml",
        (0..3000).map(|index| format!("key{index}: {}\n", "é".repeat(300))).collect::<String>(),
    );
    let text = sandbox.run("diff HEAD --format markdown").stdout;
    assert!(
        text.len() < 65_000 && text.contains("</details>") && text.contains("rows did not fit"),
        "{}",
        text.len()
    );
}

#[test]
fn lists_that_gain_the_same_item_are_one_row_at_the_line_of_that_item() {
    let sandbox = Sandbox::of_example("hiera");
    sandbox.commit();
    sandbox
        .write("data/common.yaml", sandbox.read("data/common.yaml").replace("[22]", "[22, 9100]"));
    assert_eq!(
        sandbox.run("diff HEAD").stdout,
        "profile::base::open_ports  items: +1 -0  data/common.yaml:22  all 8 nodes\n\
         \x20                          + 9100        data/common.yaml:22\n\
         1 key changes on 8 of 8 nodes\n"
    );
    let changes = sandbox.json("diff HEAD --limit db1*,web1*")["changes"].take();
    assert_eq!(changes[0]["after"], json!([5432, 22, 9100]));
    assert_eq!(changes[1]["after"], json!([8443, 80, 443, 22, 9100]));
}

#[test]
fn a_new_target_in_a_top_file_is_a_change_of_groups_and_an_edited_value_is_none() {
    let sandbox = Sandbox::new(&[
        ("master", "pillar_roots: {base: [pillar]}\n"),
        ("pillar/top.sls", "base:\n  a: [one]\n"),
        ("pillar/one.sls", "port: 1\n"),
        ("grains/a.yaml", "{}"),
        ("grains/b.yaml", "{}"),
    ]);
    sandbox.commit();
    let text = || sandbox.run("diff HEAD --grains-dir grains").stdout;
    sandbox.write("pillar/one.sls", "port: 2\n");
    assert!(text().starts_with("port  1 → 2"), "{}", text());
    sandbox.write("pillar/top.sls", "base:\n  a: [one]\n  b: [one]\n");
    assert!(text().starts_with("+ joins"), "{}", text());
}
