//! What comes with the program: the demos, the completions and the man page.

use std::path::Path;

use crate::sandbox::{PROGRAM, Run, Sandbox};

#[test]
fn each_example_is_built_in_whole() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").read_dir().unwrap();
    for example in examples.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let sandbox = Sandbox::new(&[]);
        let name = example.file_name().unwrap().to_str().unwrap();
        let Some(system) = ["ansible", "hiera", "salt"].into_iter().find(|system| *system == name)
        else {
            continue;
        };
        assert_eq!(sandbox.run(&format!("demo {system} --unpack copy")).code, 0);
        let differences = Run::of(sandbox.command("diff").arg("-r").arg(&example).arg("copy"));
        assert_eq!((differences.code, differences.stdout.as_str()), (0, ""));
        assert!(sandbox.json("-C copy nodes").as_array().unwrap().len() > 1);
    }
}

#[test]
fn a_demo_overwrites_nothing() {
    let sandbox = Sandbox::new(&[("mine/ansible.cfg", "mine")]);
    assert_eq!(sandbox.run("demo --unpack mine").code, 2);
    assert_eq!(sandbox.read("mine/ansible.cfg"), "mine");
}

#[test]
fn the_man_page_has_every_command_and_option_of_the_help() {
    let sandbox = Sandbox::new(&[]);
    let page = sandbox.run("man").stdout.replace(r"\-", "-");
    let help = sandbox.run("--help").stdout;
    let commands = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> =
        commands.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"explain"), "{help}");
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        assert!(page.contains(&format!(".SS {command}\n")), "{command}");
    }
    for option in help.split_whitespace().filter(|word| word.starts_with("--")) {
        assert!(page.contains(option.trim_end_matches([',', ')', '.', ';', ':'])), "{option}");
    }
}

fn inventories() -> Sandbox {
    Sandbox::new(&[
        ("ansible.cfg", "[defaults]\ninventory = hosts\n"),
        ("hosts", "[web]\nweb1\nweb2\n[db]\ndb1\n"),
        ("other.yml", "all:\n  hosts:\n    elsewhere:\n    'odd$(name)':\n    \"bell\\a\":\n"),
        ("group_vars/web.yml", "users: {alice: 1, bob.smith: 2}\n'ntp::servers': []\n"),
    ])
}

/// What bash would offer at the `^`. `word` is the part of the line that it means to replace.
fn in_bash(sandbox: &Sandbox, line: &str, word: &str) -> Vec<String> {
    let script =
        r#"source <("$0" completions bash); _whowins "$0" "$1"; printf '%s\n' "${COMPREPLY[@]}""#;
    let line = format!("whowins {line}");
    let variables =
        [("COMP_LINE", line.replace('^', "")), ("COMP_POINT", line.find('^').unwrap().to_string())];
    let run = Run::of(sandbox.command("bash").args(["-c", script, PROGRAM, word]).envs(variables));
    assert_eq!(run.stderr, "");
    run.stdout.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

#[test]
fn bash_completes_commands_options_nodes_groups_and_keys() {
    let sandbox = inventories();
    let cases: [(&str, &str, &[&str]); 13] = [
        ("expl^", "expl", &["explain"]),
        ("vars --allow-e^", "--allow-e", &["--allow-exec"]),
        ("vars --format=j^", "j", &["json"]),
        ("vars w^", "w", &["web1", "web2"]),
        ("compare web1 d^", "d", &["db1"]),
        ("-i other.yml vars e^", "e", &["elsewhere"]),
        ("vars e^ --inventory other.yml", "e", &["elsewhere"]),
        ("nodes 'web:!d^", "web:!d", &["web:!db", "web:!db1"]),
        ("vars --all --limit d^", "d", &["db", "db1"]),
        ("get web1 users.^", "users.", &[r#"users.\"bob.smith\""#, "users.alice"]),
        ("get db1 us^", "us", &[]),
        ("where ntp::s^", "s", &["servers"]),
        ("vars -i ^", "", &[]),
    ];
    for (line, word, expected) in cases {
        assert_eq!(in_bash(&sandbox, line, word), expected, "{line}");
    }
}

#[test]
fn a_completed_name_is_never_shell_syntax_or_a_control_character() {
    assert_eq!(in_bash(&inventories(), "-i other.yml vars ^", ""), ["elsewhere", r"odd\$\(name\)"]);
    assert_eq!(in_bash(&inventories(), "-i other.yml vars \"^", ""), ["elsewhere"]);
}

#[test]
fn completing_runs_nothing_that_the_line_only_will_allow() {
    let sandbox = Sandbox::new(&[("cloud.sh", "#!/bin/sh\ntouch marker\necho '{}'\n")]);
    sandbox.make_executable("cloud.sh");
    in_bash(&sandbox, "vars -i cloud.sh --allow-exec ^", "");
    assert!(!sandbox.root.join("marker").exists());
}
