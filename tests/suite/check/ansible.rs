//! `check` on Ansible projects.

use super::expect;
use crate::sandbox::Sandbox;

const WEB: (&str, &str) = ("hosts", "[web]\nweb1\nweb2\n");

#[test]
fn broken_files_are_reported_and_the_others_still_checked() {
    let sandbox = Sandbox::new(&[
        WEB,
        ("group_vars/all.yml", "port: 80\nversion: 1.10\n"),
        ("group_vars/web/a.yml", "ok: 1\nmotd: {{ greeting }}\n"),
        ("group_vars/web/b.yml", "- a list\n"),
        ("host_vars/web1.yml", "port: 80\n"),
    ]);
    // The broken files might set the port, so the host's is not known to be redundant.
    let found = [
        "yaml-number group_vars/all.yml:2",
        "load-error group_vars/web/a.yml:2",
        "load-error group_vars/web/b.yml:1",
    ];
    expect(&sandbox, "-i hosts", 1, &found);
}

#[test]
fn a_broken_inventory_silences_the_rules_that_need_all_hosts() {
    let sandbox = Sandbox::new(&[
        ("hosts", "[a]\n[a:children]\nb\n[b:children]\na\n"),
        ("group_vars/web.yml", "port: 80\n"),
    ]);
    let run = sandbox.run("check -i hosts");
    assert_eq!((run.code, run.stdout.lines().count()), (1, 1), "{run:?}");
    assert!(
        run.stdout.contains("error[load-error]") && run.stderr.contains("unknown-group"),
        "{run:?}"
    );
}

#[test]
fn a_script_that_was_not_run_is_a_gap_and_no_finding() {
    let sandbox = Sandbox::new(&[
        WEB,
        ("cloud", "#!/bin/sh\necho {}\n"),
        ("group_vars/ec2.yml", "port: 80\n"),
    ]);
    sandbox.make_executable("cloud");
    expect(&sandbox, "-i hosts -i cloud", 3, &[]);
    expect(&sandbox, "-i hosts", 0, &["unknown-group group_vars/ec2.yml:1"]);
}

#[test]
fn another_inventory_beside_the_same_variables_keeps_a_definition_alive() {
    let sandbox = Sandbox::new(&[
        ("production", "[web]\nweb1\n"),
        ("group_vars/web.yml", "port: 80\nuser: www\n"),
        ("host_vars/web1.yml", "port: 81\n"),
    ]);
    expect(&sandbox, "-i production", 0, &["dead-override group_vars/web.yml:1"]);
    expect(&sandbox, "-i production -e user=other", 0, &["dead-override group_vars/web.yml:1"]);
    sandbox.write("staging", "[web]\nstage1\n");
    expect(&sandbox, "-i production", 0, &[]);
}

#[test]
fn only_the_variables_beside_the_playbooks_are_shared_by_inventories_in_directories() {
    let sandbox = Sandbox::new(&[
        ("inventories/prod/hosts", "[web]\nweb1\n"),
        ("inventories/prod/group_vars/preview.yml", "a: 1\n"),
        ("inventories/staging/hosts", "[preview]\nstage1\n"),
        ("group_vars/preview.yml", "a: 1\n"),
    ]);
    expect(
        &sandbox,
        "-i inventories/prod",
        0,
        &["unknown-group inventories/prod/group_vars/preview.yml:1"],
    );
}

#[test]
fn a_definition_is_dead_only_if_it_loses_in_every_play() {
    let play = "- hosts: web\n  vars:\n    port: 81\n";
    let sandbox = Sandbox::new(&[WEB, ("group_vars/web.yml", "port: 80\n"), ("site.yml", play)]);
    let arguments = "-i hosts --playbook site.yml --only dead-override";
    expect(&sandbox, arguments, 0, &["dead-override group_vars/web.yml:1"]);
    sandbox.write("site.yml", format!("{play}- hosts: web2\n"));
    expect(&sandbox, arguments, 0, &[]);
}

#[test]
fn where_dictionaries_merge_each_leaf_is_a_definition() {
    let sandbox = Sandbox::new(&[
        WEB,
        ("group_vars/all.yml", "limits:\n  soft: 1\n  hard: 2\n  list: [a]\n"),
        ("group_vars/web.yml", "limits:\n  soft: 1\n  list: a\n"),
    ]);
    expect(&sandbox, "-i hosts", 0, &["hash-replaced group_vars/web.yml:1"]);
    sandbox.write("roles/server/templates/ansible.cfg.j2", "[defaults]\nhash_behaviour = merge\n");
    expect(&sandbox, "-i hosts", 0, &[]);
    sandbox.write("ansible.cfg", "[defaults]\nhash_behaviour = merge\n");
    expect(
        &sandbox,
        "-i hosts",
        0,
        &["redundant-override group_vars/web.yml:2", "type-change group_vars/web.yml:3"],
    );
}

#[test]
fn a_tie_shows_behind_a_second_file_and_an_equal_group() {
    let sandbox = Sandbox::new(&[
        ("hosts", "[a]\nh\n[m]\nh\n[z]\nh\n"),
        ("group_vars/a.yml", "x: 1\n"),
        ("group_vars/m.yml", "x: 2\n"),
        ("group_vars/z/1.yml", "x: 3\ny: 1\n"),
        ("group_vars/z/2.yml", "x: 2\ny: 2\n"),
    ]);
    expect(
        &sandbox,
        "-i hosts --only alphabetical-tie",
        0,
        &["alphabetical-tie group_vars/z/2.yml:1"],
    );
}

#[test]
fn what_a_run_makes_or_reads_by_its_path_is_no_stray() {
    let site = "\
- hosts: web:!canry:made:localhost
  vars_files: [group_vars/secrets.yml]
  tasks:
    - add_host: name=vm-{{ item }} groups=made,other
- hosts: '{{ target }}'
- hosts:
    - spare
    - gone
";
    let sandbox = Sandbox::new(&[
        ("hosts", "[web]\nweb1\n[spare]\n"),
        ("site.yml", site),
        ("group_vars/other.yml", ""),
        ("group_vars/secrets.yml", ""),
        ("group_vars/web.ini", ""),
        ("group_vars/old/a.yml", ""),
        ("group_vars/old/b.yml", ""),
        ("group_vars/old/README.md", ""),
        ("host_vars/vm-1.yml", ""),
        ("host_vars/web1.example", ""),
    ]);
    let found = [
        "unknown-group group_vars/old/a.yml:1",
        "unknown-group group_vars/old/b.yml:1",
        "skipped-file group_vars/web.ini:1",
        "empty-target site.yml:1",
        "undefined-variable site.yml:4",
        "empty-target site.yml:8",
    ];
    expect(&sandbox, "-i hosts", 1, &found);
}

#[test]
fn ini_values_are_judged_by_how_they_are_used() {
    let sandbox = Sandbox::new(&[
        (
            "hosts",
            "[web]\nweb1 ansible_group_priority=2\n[web:vars]\na=no\nb=off\nc=1\nc=2\ndb_password=tr0ub4dor\n",
        ),
        ("motd.j2", "{{ a | default(false) | bool }} {{ b | bool }} {% if b %}{% endif %}"),
    ]);
    let found = [
        "ineffective-priority hosts:2",
        "ini-boolean hosts:5",
        "duplicate-key hosts:7",
        "plaintext-secret hosts:8",
    ];
    expect(&sandbox, "-i hosts", 1, &found);
}

#[test]
fn a_repeated_key_that_ansible_refuses_is_reported_once() {
    let refusing = ("ansible.cfg", "[defaults]\nduplicate_dict_key = error\n");
    let sandbox = Sandbox::new(&[WEB, refusing, ("group_vars/web.yml", "a: 1\na: 2\n")]);
    expect(&sandbox, "-i hosts", 1, &["duplicate-key group_vars/web.yml:2"]);
    expect(&sandbox, "-i hosts --only load-error", 0, &[]);
}

#[test]
fn installed_roles_and_placeholders_in_defaults_are_left_alone() {
    let sandbox = Sandbox::new(&[WEB, ("requirements.yml", "- src: someone.db\n")]);
    for role in ["own", "someone.db"] {
        sandbox.write(&format!("roles/{role}/tasks/main.yml"), "");
        sandbox.write(
            &format!("roles/{role}/defaults/main.yml"),
            "a_password: CHANGE_ME\nb_password: hunter2\n",
        );
    }
    expect(&sandbox, "-i hosts", 0, &["plaintext-secret roles/own/defaults/main.yml:2"]);
}

#[test]
fn a_key_is_unused_only_where_all_the_code_is_here() {
    let keys = "port: 80\nworkers: 2\npg_main_size: 1\nansible_user: x\nurl: ':{{ port }}'\n";
    let sandbox = Sandbox::new(&[WEB, ("group_vars/web.yml", keys)]);
    expect(&sandbox, "-i hosts", 0, &[]);
    sandbox.write("site.yml", "- hosts: web\n  roles: [app]\n");
    sandbox.write("templates/a.j2", "{{ url }} {{ vars['pg_' ~ name ~ '_size'] }}");
    expect(&sandbox, "-i hosts", 0, &[]);
    sandbox.write("roles/app/tasks/main.yml", "# workers is gone\n");
    expect(&sandbox, "-i hosts", 0, &["unused-key group_vars/web.yml:2"]);
}

#[test]
fn a_locked_file_is_no_fault_but_may_hold_any_value() {
    let sandbox = Sandbox::new(&[
        WEB,
        ("group_vars/all/main.yml", "port: 80\n"),
        ("group_vars/web.yml", "port: 80\n"),
    ]);
    let parts = ["ab".repeat(32), "cd".repeat(32), "ef".repeat(16)].join("\n");
    for body in [hex::encode(parts), "damaged".to_owned()] {
        sandbox.write("group_vars/all/vault.yml", format!("$ANSIBLE_VAULT;1.1;AES256\n{body}\n"));
        expect(&sandbox, "-i hosts", 0, &[]);
        assert!(
            sandbox.run("check -i hosts").stderr.contains("not checked: group_vars/all/vault.yml")
        );
    }
}

#[test]
fn a_near_miss_may_differ_in_case_or_marks_unless_something_uses_it() {
    let sandbox = Sandbox::new(&[
        WEB,
        ("group_vars/all.yml", "ntp_server: a\nlog_level: a\ndns_search: a\n"),
        ("group_vars/web.yml", "ntp-server: b\nLog_Level: b\ndns_serach: b\n"),
        ("templates/a.j2", "{{ ntp }} {{ server }} {{ dns_serach }}"),
    ]);
    expect(
        &sandbox,
        "-i hosts",
        0,
        &["near-miss-key group_vars/web.yml:1", "near-miss-key group_vars/web.yml:2"],
    );
}

#[test]
fn a_group_that_the_constructed_plugin_makes_from_facts_is_known() {
    let plugin =
        "plugin: constructed\nkeyed_groups:\n  - {prefix: os, key: ansible_distribution}\n";
    let sandbox = Sandbox::new(&[
        WEB,
        ("made.yml", plugin),
        ("group_vars/os_Debian.yml", ""),
        ("group_vars/old.yml", ""),
    ]);
    assert_eq!(
        super::check(&sandbox, "-i hosts -i made.yml").1,
        ["unknown-group group_vars/old.yml:1"]
    );
}
