//! Which nodes come to a place, and what they get there, where that differs from their data.

use super::client::Client;
use super::projects::{ANSIBLE, PUPPET, SALT};

const TASKS: &str = "roles/app/tasks/main.yml";

#[test]
fn a_task_counts_where_it_runs_and_its_condition_also_where_it_does_not() {
    let sandbox = ANSIBLE.sandbox();
    sandbox.write(
        TASKS,
        "- ping:\n- debug: {msg: 'a {{ port }}'}\n  when:\n    - tls is defined\n    - port != 9090\n\
         - set_fact: {port: '{{ port + 1 }}'}\n  when: inventory_hostname == 'db1'\n\
         - debug: {msg: 'b {{ port }} {{ inventory_hostname }}'}\n  when: tls is undefined\n\
         - debug: {msg: 'c {{ port }}'}\n  vars: {port: '{{ user }}'}\n",
    );
    let mut client = Client::start(&sandbox, &[]);
    let web = "8080 2 nodes group_vars/web.yml:1 web1, web2";
    assert_eq!(client.hover(TASKS, "a {{ |port"), ["port here, on 2 nodes", web]);
    assert_eq!(client.hover(TASKS, "|tls is defined")[2], "undefined 1 node db1");
    assert_eq!(
        client.hover(TASKS, "|port != 9090")[1..],
        [web, "9090 1 node host_vars/web3.yml:1 web3"]
    );
    assert_eq!(client.hover(TASKS, "b {{ |port")[1..], [format!("81 1 node {TASKS}:6 db1")]);
    assert!(client.hover(TASKS, "{{ |inventory_hostname")[1].starts_with("\"db1\" 1 node"));
    assert_eq!(
        client.hover(TASKS, "c {{ |port")[1],
        format!("\"www\" 3 nodes {TASKS}:11 web1, web2, web3")
    );
}

#[test]
fn a_role_s_default_and_a_play_s_variable_compete_with_the_inventory() {
    let sandbox = ANSIBLE.sandbox();
    let defaults = "roles/app/defaults/main.yml";
    sandbox.write(defaults, "workers: 2\nport: 1\nurl: 'x:{{ port }}'\n");
    sandbox.write(ANSIBLE.web3, "workers: 8\nlabel: 'on {{ url }}'\n");
    sandbox.write(TASKS, "- debug: {msg: '{{ user }} {{ label }} {{ workers }}'}\n");
    sandbox.write(
        "site.yml",
        "- hosts: web\n  roles: [app]\n- hosts: db\n  vars: {user: pg}\n  roles: [app]\n",
    );
    let mut client = Client::start(&sandbox, &[]);
    let workers = client.hover(defaults, "|workers");
    assert_eq!(workers[0], "workers wins on 3 of 4 nodes: web1, web2, db1");
    assert_eq!(workers[2], "8 1 node host_vars/web3.yml:1 web3");
    assert_eq!(client.hover(defaults, "|port: 1")[0], "port wins on 0 of 4 nodes");
    assert_eq!(
        client.hover(defaults, "x:{{ |port")[1],
        "8080 3 nodes group_vars/web.yml:1 web1, web2, web3"
    );
    assert_eq!(
        client.hover(ANSIBLE.web3, "{{ |url")[1],
        format!("\"x:8080\" 1 node {defaults}:3 web3")
    );
    let user = client.hover(ANSIBLE.common, "|user");
    assert_eq!(
        (&*user[0], &*user[3]),
        ("user wins on 1 of 5 nodes: idle", "\"pg\" 1 node site.yml:4 db1")
    );
    assert_eq!(client.hover("site.yml", "{|user"), ["user wins on 1 of 1 node: db1"]);
}

#[test]
fn what_ansible_itself_gives_is_not_undefined() {
    let sandbox = ANSIBLE.sandbox();
    sandbox.write(ANSIBLE.web3, "label: '{{ inventory_hostname }} {{ ansible_distribution }}'\n");
    sandbox.write(ANSIBLE.code, "{{ ansible_managed }}{% set own = 1 %}{% include 'part.j2' %}\n");
    let part = "roles/app/templates/part.j2";
    sandbox.write(part, "{{ own }} {{ port }}\n");
    let mut client = Client::start(&sandbox, &[]);
    assert!(client.hover(ANSIBLE.web3, "|inventory")[1].starts_with("\"web3\" 1 node"));
    assert_eq!(client.hover(part, "|port")[0], "port here, on 4 nodes");
    for (file, needle) in
        [(ANSIBLE.web3, "|ansible_d"), (ANSIBLE.code, "|ansible_m"), (part, "|own")]
    {
        assert!(client.hover(file, needle)[1].starts_with("<unknown"), "{needle}");
    }
}

#[test]
fn an_undefined_variable_is_marked_at_its_use() {
    let sandbox = ANSIBLE.sandbox();
    let mut client = Client::start(&sandbox, &[]);
    client.open(ANSIBLE.code, "tls 😀 {{ tls }}\n");
    let uri = client.uri(ANSIBLE.code);
    client.until("a finding", |it| it.diagnostics.contains_key(&uri));
    let finding = &client.diagnostics[&uri][0];
    assert_eq!(finding["code"], "undefined-variable");
    assert_eq!(["start", "end"].map(|end| finding["range"][end]["character"].clone()), [10, 13]);
}

#[test]
fn a_role_is_found_behind_a_link_and_one_that_no_play_has_says_so() {
    let sandbox = ANSIBLE.sandbox();
    sandbox.shell(
        "mkdir plays && mv site.yml plays && ln -s ../roles ../group_vars ../host_vars plays",
    );
    sandbox.write("roles/other/templates/a.j2", "{{ tls }}\n");
    let mut client = Client::start(&sandbox, &[]);
    assert_eq!(client.hover(ANSIBLE.code, ANSIBLE.port_in_code)[0], "port here, on 4 nodes");
    assert_eq!(client.hover(ANSIBLE.web, "|port")[0], "port wins on 2 of 3 nodes: web1, web2");
    let unreached = client.hover("roles/other/templates/a.j2", "|tls");
    assert_eq!(
        (&*unreached[0], unreached.len()),
        ("no node is known to come to this line; elsewhere tls is", 2)
    );
}

#[test]
fn a_class_parameter_has_what_it_ends_with_and_a_lookup_its_own_merge() {
    let sandbox = PUPPET.sandbox();
    let site = "manifests/site.pp";
    sandbox.write(
        site,
        "node 'db1' { class { 'app': port => 5432 } }\nnode default { include app }\n\
         node 'web3' { $all = lookup(\n  'app::port', undef, 'unique') }\n",
    );
    sandbox.write(PUPPET.web, "app::port: 8080\nurl: \"x:%{lookup('app::port')}\"\n");
    sandbox.write("modules/app/hiera.yaml", "version: 5\n");
    sandbox.write("modules/app/data/common.yaml", "app::port: 1\napp::user: nobody\n");
    let mut client = Client::start(&sandbox, &[]);
    assert!(client.hover(PUPPET.code, "$|port").contains(&format!("5432 1 node {site}:1 db1")));
    assert!(
        client.hover(PUPPET.code, "$|workers")[1]
            .starts_with(&format!("2 4 nodes {}:2", PUPPET.code))
    );
    assert!(client.hover(site, "'|app::port")[1].starts_with("[9090, 8080, 80, 1] 1 node"));
    assert_eq!(client.hover(PUPPET.web, "('|app::port")[0], "app::port here, on 3 nodes");
    assert_eq!(
        client.hover("modules/app/data/common.yaml", "|app::user")[0],
        "app::user wins on 0 of 5 nodes"
    );
}

#[test]
fn in_a_merge_each_key_wins_on_its_own_and_a_knockout_counts() {
    let sandbox = PUPPET.sandbox();
    let options = "lookup_options:\n  h: {merge: {strategy: deep, knockout_prefix: '--'}}\n";
    sandbox.write(PUPPET.common, format!("h:\n  a: 1\n  b: 1\n  c: [x, y]\n{options}"));
    sandbox.write(PUPPET.web, "h:\n  b: 2\n  c: ['--x']\n  '%{facts.role}': 1\n");
    let mut client = Client::start(&sandbox, &[]);
    assert!(client.hover(PUPPET.common, "|h:")[0].starts_with("h wins on 5 of 5"));
    assert!(client.hover(PUPPET.common, "|b:")[0].starts_with("h.b wins on 2 of 5"));
    assert!(client.hover(PUPPET.web, "'|%{facts")[0].contains("wins on 3 of 3"));
    assert!(client.hover(PUPPET.web, "|c:")[0].starts_with("h.c wins on 3 of 3"));
}

#[test]
fn a_formula_s_default_loses_to_the_pillar_and_a_branch_narrows_the_minions() {
    let sandbox = SALT.sandbox();
    sandbox.write(SALT.web3, "app: {workers: 8}\n");
    sandbox.write(SALT.code, "{% if grains.role == 'web' %}{{ pillar.tls }}{% endif %}\n");
    let mut client = Client::start(&sandbox, &[]);
    assert_eq!(
        client.hover(SALT.code, ".|tls"),
        ["tls here, on 3 nodes", "true 3 nodes pillar/web.sls:3 web1, web2, web3"]
    );
    assert_eq!(
        client.hover("salt/app/map.jinja", "('|app'")[1],
        "undefined 3 nodes db1, web1, web2"
    );
    let workers = client.hover("salt/app/defaults.yaml", "|workers");
    assert_eq!(workers[0], "workers wins on 3 of 4 nodes: db1, web1, web2");
    assert_eq!(workers[2], "8 1 node pillar/nodes/web3.sls:1 web3");
}

#[test]
fn a_definition_loses_to_whatever_a_play_sets_by_any_means() {
    let probe = "{debug: {msg: '{{ user }}'}}";
    let plays = [
        format!("tasks: [{{set_fact: {{user: pg}}}}, {probe}]"),
        format!("tasks: [{{set_fact: {{\"{{{{ 'us' + 'er' }}}}\": pg}}}}, {probe}]"),
        format!("tasks: [{{include_vars: db1.yml}}, {probe}]"),
        format!("tasks: [{{include_vars: {{dir: extra}}}}, {probe}]"),
        format!("tasks: [{{include_vars: '{{{{ group_names[0] }}}}1.yml'}}, {probe}]"),
        format!(
            "tasks: [{{include_vars: '{{{{ item }}}}', with_first_found: [db1.yml]}}, {probe}]"
        ),
        format!("vars_files: ['{{{{ inventory_hostname }}}}.yml'], tasks: [{probe}]"),
        format!("tasks: [{{block: [{probe}], vars: {{user: pg}}}}]"),
        "tasks: [{import_tasks: probe.yml, vars: {user: pg}}]".to_owned(),
        "tasks: [{include_tasks: probe.yml, vars: {user: pg}}]".to_owned(),
    ];
    for play in plays {
        let sandbox = ANSIBLE.sandbox();
        sandbox.write("db1.yml", "user: pg\n");
        sandbox.write("extra/main.yml", "user: pg\n");
        sandbox.write("probe.yml", format!("- {probe}\n"));
        sandbox.write(
            "site.yml",
            format!("- {{hosts: web, tasks: [{probe}]}}\n- {{hosts: db, {play}}}\n"),
        );
        let hover = Client::start(&sandbox, &[]).hover(ANSIBLE.common, "|user");
        assert_eq!(hover[0], "user wins on 1 of 5 nodes: idle", "{play}");
    }
}

#[test]
fn a_group_s_file_counts_for_the_hosts_that_get_it_through_a_link() {
    let sandbox = ANSIBLE.sandbox();
    let wins = || Client::start(&sandbox, &[]).hover("group_vars/web.yml", "|port").remove(0);
    assert_eq!(wins(), "port wins on 2 of 3 nodes: web1, web2");
    sandbox.shell("ln -sf web.yml group_vars/db.yml");
    assert_eq!(wins(), "port wins on 3 of 4 nodes: web1, web2, db1");
}
