//! The formats, options and settings of `check`.

use serde_json::Value;

use super::expect;
use crate::sandbox::Sandbox;

const ODD_FILE: &str = "group_vars/web/a\"b\n::error::%0A,<&>.yml";
const ODD_KEY: &str = "a\"b\n::error::%0A<&>[x](y){0}_version";

fn project(web: &str) -> Sandbox {
    Sandbox::new(&[("hosts", "[web]\nweb1\n"), ("group_vars/web.yml", web)])
}

/// What `check` prints in this format for a finding whose file and key have awkward names.
fn odd(format: &str) -> String {
    let text = format!("{}: 1.10\n", Value::from(ODD_KEY));
    let run = Sandbox::new(&[("hosts", "[web]\nweb1\n"), (ODD_FILE, &text)])
        .run(&format!("check --format {format}"));
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}

#[test]
fn odd_names_stay_on_one_line_of_text_and_of_annotations() {
    let text = odd("text");
    assert!(
        text.starts_with(r#"group_vars/web/a"b\n::error::%0A,<&>.yml:1: warning[yaml-number]: "#),
        "{text}"
    );
    let github = odd("github");
    let start = "::warning file=group_vars/web/a\"b%0A%3A%3Aerror%3A%3A%250A%2C<&>.yml,line=1,title=yaml-number::";
    assert!(github.starts_with(start) && github.contains("a\"b%0A::error::%250A<&>"), "{github}");
    assert_eq!([text.lines().count(), github.lines().count()], [1, 1]);
}

#[test]
fn odd_names_come_back_whole_from_the_json_formats() {
    let read = |format| serde_json::from_str::<Value>(&odd(format)).unwrap();
    let plain = read("json");
    let gitlab = read("gitlab");
    let sarif = read("sarif");
    assert_eq!([&plain[0]["file"], &gitlab[0]["location"]["path"]], [ODD_FILE; 2]);
    assert!(plain[0]["message"].as_str().unwrap().contains(ODD_KEY));
    assert_eq!(gitlab[0]["description"], plain[0]["message"]);
    let result = &sarif["runs"][0]["results"][0];
    let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(uri, "group_vars/web/a%22b%0A%3A%3Aerror%3A%3A%250A%2C%3C%26%3E.yml");
    assert!(
        result["message"]["text"].as_str().unwrap().contains(r"<&>\[x\](y){{0}}_version"),
        "{result}"
    );
    assert_eq!(result["ruleId"], sarif["runs"][0]["tool"]["driver"]["rules"][0]["id"]);
}

#[test]
fn odd_names_make_no_markup_in_junit() {
    let junit = odd("junit");
    assert!(
        junit.contains(r#"file="group_vars/web/a&quot;b\n::error::%0A,&lt;&amp;&gt;.yml""#),
        "{junit}"
    );
    assert_eq!(
        [junit.matches('<').count(), junit.matches('>').count(), junit.lines().count()],
        [9, 9, 8],
        "{junit}"
    );
    assert!(project("").run("check --format junit").stdout.contains(r#"tests="1" failures="0""#));
}

#[test]
fn no_format_shows_a_secret() {
    let sandbox = project("db_password: hunter2\npin_secret: 0777123\n");
    for format in ["text", "json", "yaml", "github", "gitlab", "sarif", "junit"] {
        let run = sandbox.run(&format!("check --reveal --format {format}"));
        let all = run.stdout + &run.stderr;
        assert!(
            all.contains("pin_secret") && !all.contains("777123") && !all.contains("261715"),
            "{all}"
        );
        // The rule's own example is in the SARIF help.
        assert!(all.matches("hunter2").count() == if format == "sarif" { 2 } else { 0 }, "{all}");
    }
}

#[test]
fn a_secret_for_development_is_a_note() {
    let sandbox = Sandbox::new(&[
        ("hosts", "[dev]\nweb1\n"),
        ("group_vars/dev.yml", "password: hunter2\nuse_token: 'no'\n"),
    ]);
    expect(&sandbox, "--fail-on warning", 0, &["plaintext-secret group_vars/dev.yml:1"]);
}

#[test]
fn since_and_fingerprints_follow_a_finding_when_its_line_moves() {
    let sandbox = project("a_version: 1.10\n");
    let fingerprint = || {
        serde_json::from_str::<Value>(&sandbox.run("check --format gitlab").stdout).unwrap()[0]["fingerprint"].clone()
    };
    sandbox.commit();
    let before = fingerprint();
    sandbox.write("group_vars/web.yml", "\n\na_version: 1.10\nb_version: 2.10\n");
    assert!(before.is_string() && fingerprint() == before);
    expect(&sandbox, "--since HEAD", 0, &["yaml-number group_vars/web.yml:4"]);
    assert_eq!(sandbox.run("check --since nowhere").code, 2);
}

#[test]
fn forges_get_paths_from_the_top_of_the_repository() {
    let sandbox = Sandbox::new(&[
        ("ops/hosts", "[web]\nweb1\n"),
        ("ops/group_vars/web.yml", "version: 1.10\n"),
    ]);
    sandbox.commit();
    assert!(
        sandbox
            .run("-C ops check --format github")
            .stdout
            .starts_with("::warning file=ops/group_vars/web.yml,")
    );
}

#[test]
fn the_project_file_ignores_paths_and_moves_severities() {
    let sandbox = project("version: 1.10\ncountry: no\n");
    let [number, boolean] =
        ["yaml-number group_vars/web.yml:1", "yaml-boolean group_vars/web.yml:2"];
    expect(&sandbox, "", 0, &[number, boolean]);
    expect(&sandbox, "--skip yaml-number --fail-on warning", 1, &[boolean]);
    sandbox
        .write(".whowins.toml", "[check.severity]\nyaml-number = 'error'\nyaml-boolean = 'off'\n");
    expect(&sandbox, "", 1, &[number]);
    sandbox.write(".whowins.toml", "[check.ignore]\n'group_vars/**/*.yml' = ['yaml-number']\n");
    expect(&sandbox, "", 0, &[boolean]);
    sandbox.write(".whowins.toml", "[check.severity]\nyaml-numbr = 'off'\n");
    let run = sandbox.run("check");
    assert!(
        run.code == 2
            && run.stderr.contains(".whowins.toml:2")
            && run.stderr.contains("yaml-number?"),
        "{run:?}"
    );
}

#[test]
fn the_page_of_rules_is_what_explain_prints() {
    let sandbox = Sandbox::new(&[]);
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md")).unwrap();
    assert!(
        sandbox.run("check --explain all").stdout == page,
        "run: whowins check --explain all > docs/rules.md"
    );
    let one = sandbox.run("check --explain dead-override").stdout;
    assert!(one.lines().count() > 5 && page.contains(one.split_once("\n\n").unwrap().1), "{one}");
}

#[test]
fn an_annotation_names_its_place_in_its_message() {
    let run = project("a_version: 1.10\n").run("check --format github");
    assert!(
        run.stdout.contains("title=yaml-number::group_vars/web.yml:1: 1.10 in a_version"),
        "{run:?}"
    );
}

#[test]
fn two_projects_of_one_repository_have_different_fingerprints() {
    let sandbox = Sandbox::new(&[]);
    for name in ["a", "b"] {
        sandbox.write(&format!("{name}/hosts"), "[web]\nweb1\n");
        sandbox.write(&format!("{name}/group_vars/web.yml"), "a_version: 1.10\n");
    }
    sandbox.commit();
    let fingerprint = |name: &str| {
        let report: Value =
            serde_json::from_str(&sandbox.run(&format!("-C {name} check --format gitlab")).stdout)
                .unwrap();
        report[0]["fingerprint"].as_str().unwrap().to_owned()
    };
    assert_ne!(fingerprint("a"), fingerprint("b"));
}
