//! Manifests at their limits, joined to the data, and under `diff`. The cases hold Puppet's own answers.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const SITE: &str = "manifests/site.pp";
const CONFIG: &str =
    "version: 5\nhierarchy: [{name: all, paths: ['%{trusted.certname}.yaml', common.yaml]}]\n";
const SETTINGS: (&str, &str) = (".whowins.toml", "[options]\nfacts-dir = \"facts\"\n");

fn project(site: &str, files: &[(&str, &str)]) -> Sandbox {
    let usual = [
        SETTINGS,
        ("hiera.yaml", CONFIG),
        ("facts/n.yaml", "{}"),
        ("data/common.yaml", "{}"),
        (SITE, site),
    ];
    Sandbox::new(&[&usual, files].concat())
}

#[test]
fn what_would_never_end_stops_at_its_line() {
    for (code, words) in [
        ("function f($x) { f($x) } f(1)".to_owned(), "recursion may never end"),
        ("define d { d { \"x ${title}\": } } d { a: }".to_owned(), "after 1000 rounds"),
        ("define d { d { \"${title} ${title}\": } } d { a: }".to_owned(), "beyond 32 MiB"),
        (
            "class a inherits b {} class b inherits a {} include a".to_owned(),
            "recursion may never end",
        ),
        (
            "type A = B type B = Variant[A, B] notice(1 =~ A)".to_owned(),
            "leads to no type but itself",
        ),
        (format!("$a = call({}'abs', 1)", "'call', ".repeat(4000)), "recursion may never end"),
        ("Integer[1, 9999999999].each |$x| { }".to_owned(), "more than 1000000 items"),
        (
            "2000.each |$i| { notify { \"a${i}\": } } Notify <| |> -> Notify <| |>".to_owned(),
            "5000000 steps",
        ),
        (
            "$s = sprintf('%9999999s', a) 999.each |$i| { notify { \"a${i}\": message => $s } }"
                .to_owned(),
            "5000000 steps",
        ),
        ("$a = 100.reduce([1]) |$m, $i| { [$m, $m] }".to_owned(), "beyond 32 MiB"),
        ("$a = 1000.reduce([]) |$m, $i| { [$m] }".to_owned(), "nested more than 256 deep"),
        (
            "type A = Variant[Array[A], Array[A, 1]] $a = 60.reduce(x) |$m, $i| { [$m] } =~ A"
                .to_owned(),
            "type aliases",
        ),
        (format!("$a = {}1", "[(".repeat(20_000)), "nested more than 200 deep"),
        (format!("$a = {}1", "\"${".repeat(20_000)), "nested more than 200 deep"),
        (format!("$a = 1{}", " + 1".repeat(20_000)), "more than 2000 operators"),
        (format!("$a = '{}!' =~ /^(a*)*\\1$/", "a".repeat(50)), "backtracking"),
    ] {
        let run = project(&format!("\n{code}\n"), &[]).run("resources n");
        assert!(
            run.code == 2 && run.stderr.contains("site.pp:2") && run.stderr.contains(words),
            "{words} in {run:?}"
        );
    }
}

#[test]
fn aliases_that_branch_at_every_level_are_compared_once() {
    let family = |name| {
        (0..60).map(move |n| format!("type {name}{n} = Tuple[{name}{0}, {name}{0}]\n", n + 1))
    };
    let types: String = family('A').chain(family('B')).collect();
    let sandbox = project(
        &format!("{types}type A60 = Integer type B60 = Integer notify {{ \"${{A0 == B0}}\": }}"),
        &[],
    );
    assert_eq!(sandbox.json("resources n")["order"], json!(["Notify[true]"]));
}

#[test]
fn a_manifest_that_is_cut_anywhere_gives_an_answer_or_a_place() {
    let sandbox = Sandbox::of_example("hiera");
    let path = "site-modules/profile/manifests/web.pp";
    let whole = sandbox.read(path);
    for end in (40..whole.len()).step_by(23) {
        sandbox.write(path, &whole[..end]);
        let run = sandbox.run("resources web1.fra.example.com");
        assert!(
            run.code == 0 || (run.code == 2 && run.stderr.contains(".pp:")),
            "cut at {end}: {run:?}"
        );
    }
}

#[test]
fn an_array_that_a_template_may_change_in_place_is_unknown() {
    let site = "define d ($a = [1], $b = [2]) { $t = template('m/t.erb') notify { x: message => [$a, $b] } } d { one: }";
    let run = project(
        site,
        &[("modules/m/templates/t.erb", "<% all = @a; all << 3 if Time.now %><%= @b %>")],
    )
    .run("resources n --json");
    let resources = &serde_json::from_str::<Value>(&run.stdout).unwrap()["resources"];
    let unknown = json!({"$unknown": "template m/t.erb"});
    assert_eq!(resources["D[one]"]["parameters"], json!({"a": unknown, "b": [2]}), "{run:?}");
    assert_eq!(run.code, 3);
}

#[test]
fn data_commands_need_no_manifest_that_sets_none_of_their_variables() {
    let sandbox = project("class {", &[("data/common.yaml", "port: 80\n")]);
    assert_eq!(sandbox.json("vars n"), json!({"port": 80}));
    assert_eq!(sandbox.json("explain n port")["value"], 80);
    assert_eq!(sandbox.run("resources n").code, 2);
}

#[test]
fn explain_names_who_takes_a_key_and_as_taken_follows_the_call() {
    let site = "class web ($port = 8080) { }\n$users = hiera_hash('users')\n";
    let data = [
        ("data/common.yaml", "web::port: 80\nusers: {a: 1}\n"),
        ("data/n.yaml", "users: {b: 2}\n"),
    ];
    let sandbox = project(site, &data);
    let note = |text, line| json!([{"kind": "note", "text": text, "file": SITE, "line": line}]);
    assert_eq!(
        sandbox.json("explain n web::port")["notes"],
        note("taken by $port of class web, whose default is 8080", 1)
    );
    let plain = sandbox.json("explain n users");
    assert_eq!(
        (&plain["value"], &plain["notes"]),
        (&json!({"b": 2}), &note("taken by hiera_hash(), with merge: hash", 2))
    );
    assert_eq!(sandbox.json("vars n --as-taken")["users"], json!({"a": 1, "b": 2}));
}

#[test]
fn under_hiera_3_only_hiera_hash_has_the_merge_behavior_and_modules_keep_their_data() {
    let old = ":backends: [yaml]\n:yaml:\n  :datadir: data\n:hierarchy: [n, common]\n:merge_behavior: deeper\n";
    let site = "notify { a: message => [hiera_hash(h), lookup(h, Hash, hash), lookup('m::k'), hiera('m::k', 0)] }";
    let sandbox = project(
        site,
        &[
            ("hiera.yaml", old),
            ("data/n.yaml", "h: {x: {a: 1}}"),
            ("data/common.yaml", "h: {x: {b: 2}}"),
            ("modules/m/hiera.yaml", "version: 5\nhierarchy: [{name: all, path: common.yaml}]\n"),
            ("modules/m/data/common.yaml", "m::k: 1"),
        ],
    );
    let message = &sandbox.json("resources n")["resources"]["Notify[a]"]["parameters"]["message"];
    assert_eq!(*message, json!([{"x": {"a": 1, "b": 2}}, {"x": {"a": 1}}, 1, 0]));
}

#[test]
fn a_template_that_is_not_known_is_still_a_string() {
    let site = "$t = template('m/a.erb')\nif $t and $t != undef { notify { a: } }\nif empty($t) { notify { b: } }\n";
    let run = project(site, &[("modules/m/templates/a.erb", "<%= Time.now %>")])
        .run("resources n --json");
    assert_eq!(serde_json::from_str::<Value>(&run.stdout).unwrap()["order"], json!(["Notify[a]"]));
    assert!(
        run.code == 3
            && run.stderr.contains("site.pp:3: this condition")
            && !run.stderr.contains("site.pp:2"),
        "{run:?}"
    );
}

#[test]
fn diagrams_and_cycles_name_their_edges() {
    let sandbox = project("file { '/a': }\n~> service { 's': }\n", &[]);
    assert!(
        sandbox.run("resources n --format dot").stdout.contains("n0 -> n1 [label=\"refresh\"]")
    );
    assert!(sandbox.run("resources n --format mermaid").stdout.contains("n0 -->|refresh| n1"));
    sandbox.write(SITE, "file { '/a': }\n~> service { 's':\n  before => File['/a'] }\n");
    let run = sandbox.run("resources n");
    assert!(
        run.code == 1
            && ["site.pp:2 (~>)", "site.pp:3 (before)"].iter().all(|it| run.stdout.contains(it)),
        "{run:?}"
    );
    assert!(
        sandbox.run("check").stdout.starts_with("manifests/site.pp:3: error[load-error]: a cycle")
    );
}

#[test]
fn check_blames_no_manifest_for_a_module_that_is_not_here() {
    let sandbox = project("include elsewhere\n", &[]);
    assert_eq!(sandbox.json("check"), json!([]));
    sandbox.write(SITE, "class web ($port) { }\ninclude web\n");
    assert!(
        sandbox
            .run("check")
            .stdout
            .contains("manifests/site.pp:2: error[load-error]: Class[Web] expects")
    );
}

const WEB: &str = "\
class web ($port, $password) {
  file { '/port': content => \"a\\nport ${port}\\n\" } ~> service { 'port': }
  file { '/erb': content => template('web/a.erb') } ~> service { 'erb': }
  file { '/served': source => 'puppet:///modules/web/a' } ~> service { 'served': }
  file { '/secret': content => \"user a\\npass ${password}\\n\" }
  concat_file { '/whole': } ~> service { 'whole': }
  concat_fragment { 'part': target => '/whole', content => 'a' }
}";
const WEB_PP: &str = "modules/web/manifests/init.pp";

fn committed() -> Sandbox {
    let data = ("data/common.yaml", "web::port: 80\nweb::password: hunter2\n");
    let files = [
        data,
        (WEB_PP, WEB),
        ("modules/web/templates/a.erb", "<%= Time.now %>"),
        ("modules/web/files/a", "a"),
    ];
    let sandbox = project("include web", &files);
    sandbox.commit();
    sandbox
}

fn effects(path: &str, text: &str) -> Vec<String> {
    let sandbox = committed();
    sandbox.write(path, text);
    let rows = sandbox.json("diff HEAD --resources --accept-incomplete")["resources"]
        .as_array()
        .unwrap()
        .clone();
    rows.iter()
        .map(|row| format!("{} {}", row["resource"], row["change"]).replace('"', ""))
        .collect()
}

#[test]
fn diff_follows_an_edit_to_what_restarts() {
    assert_eq!(
        effects("data/n.yaml", "web::port: 81"),
        [
            "File[/erb] may change",
            "File[/port] changed",
            "Service[erb] may be refreshed",
            "Service[port] refreshed"
        ]
    );
    assert_eq!(
        effects("modules/web/templates/a.erb", "b <%= Time.now %>"),
        ["File[/erb] file edited", "Service[erb] refreshed"]
    );
    assert_eq!(
        effects("modules/web/files/a", "b"),
        ["File[/served] file edited", "Service[served] refreshed"]
    );
    assert_eq!(
        effects(WEB_PP, &WEB.replace("'part'", "'piece'")),
        [
            "Concat_fragment[part] removed",
            "Concat_fragment[piece] added",
            "Service[whole] refreshed"
        ]
    );
    assert_eq!(effects(WEB_PP, &format!("# Every line moves.\n{WEB}")), [""; 0]);
}

#[test]
fn diff_stops_at_a_node_that_no_longer_compiles() {
    let sandbox = committed();
    sandbox.write("data/common.yaml", "web::port: 80\n");
    let run = sandbox.run("diff HEAD --resources");
    assert!(
        run.code == 2
            && run.stderr.contains("on n: Class[Web] expects a value for the parameter password"),
        "{run:?}"
    );
}

#[test]
fn a_password_in_the_clear_stays_out_of_markdown_also_inside_a_file() {
    let sandbox = committed();
    sandbox.write("data/n.yaml", "web::password: hunter3\nweb::port: 81\n");
    let page = sandbox.run("diff HEAD --resources --format markdown").stdout;
    assert!(
        page.contains("File[/secret]") && page.contains("`+ port 81`") && !page.contains("hunter"),
        "{page}"
    );
}

#[test]
fn check_goes_by_what_kind_a_fault_is_and_not_by_its_words() {
    // A limit of whowins is no fault of the manifest.
    let sandbox = project("Integer[1, 9999999999].each |$x| { }\n", &[]);
    assert_eq!(sandbox.run("check --json").stdout.trim(), "[]");
    sandbox.write(SITE, "");
    sandbox.write("data/common.yaml", "a type mismatch: \"%{nothing('a')}\"\n");
    assert!(sandbox.run("check").stdout.starts_with("data/common.yaml:1: error[load-error]"));
}

#[test]
fn diff_sees_an_edit_to_each_template_of_a_call() {
    let site = "file { '/a': content => template('m/a.erb', 'm/b.erb') }";
    let sandbox = project(
        site,
        &[("modules/m/templates/a.erb", "<%= Time.now %>"), ("modules/m/templates/b.erb", "b")],
    );
    sandbox.commit();
    sandbox.write("modules/m/templates/b.erb", "c");
    assert_eq!(
        sandbox.json("diff HEAD --resources --accept-incomplete")["resources"][0]["change"],
        "file edited"
    );
}

#[test]
fn what_a_certificate_or_the_server_would_tell_is_unknown_without_them() {
    let site = "notify { a: message => [$trusted['extensions']['pp_role'], $servername, $server_facts['serverip']] }";
    let run = Sandbox::new(&[(SITE, site)]).run("resources n --json");
    assert_eq!((run.code, run.stdout.matches("$unknown").count()), (3, 3), "{run:?}");
}

#[test]
fn the_puppetfile_of_an_environment_in_a_subdirectory_names_missing_modules() {
    let sandbox = Sandbox::new(&[
        ("puppet/hiera.yaml", CONFIG),
        ("puppet/Puppetfile", "mod 'theforeman/motd', '2.1.1'\n"),
        ("puppet/manifests/site.pp", "include motd\nnotify { 'hello': }\n"),
        ("facts/n.yaml", "{}"),
    ]);
    let run = sandbox.run(
        "resources n --facts-dir facts --hiera-config puppet/hiera.yaml --manifest puppet/manifests",
    );
    assert_eq!(run.code, 3, "{}", run.stderr);
    assert!(run.stdout.contains("Notify[hello]") && run.stderr.contains("r10k"), "{}", run.stderr);
}

#[test]
fn a_diff_of_one_node_among_many_names_the_same_causes_and_groups() {
    let site = "file { '/a': content => template('m/a.erb') }\n$port = lookup('port')";
    let sandbox = project(site, &[("modules/m/templates/a.erb", "old\n")]);
    sandbox.write("data/common.yaml", "port: 1\n");
    for number in 0..600 {
        sandbox.write(&format!("facts/other{number}.yaml"), "{}");
    }
    sandbox.commit();
    sandbox.write("modules/m/templates/a.erb", "new\n");
    sandbox.write("data/n.yaml", "port: 2\n");
    let text = sandbox.run("diff HEAD --files --limit n").stdout;
    for part in ["port  1 → 2", "cause     modules/m/templates/a.erb:1", "+ joins data/n.yaml  n"]
    {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}
