//! Hiera on files as people save them, and at its limits. The answers are Puppet 7's.

use serde_json::json;

use crate::sandbox::{Run, Sandbox};

const DATA: &str = "name: \"café %{facts.role}\"\nport: 80\ntext: |\n  a\n  b\n";
const CONFIG: &str = "version: 5\nhierarchy:\n  - name: a\n    path: my data/é.yaml\n";

fn vars(config: impl AsRef<[u8]>, data: impl AsRef<[u8]>) -> Run {
    let sandbox = Sandbox::new(&[("facts/n.yaml", "role: web\n")]);
    sandbox.write("hiera.yaml", config);
    sandbox.write("data/my data/é.yaml", data);
    sandbox.run("vars n --facts-dir facts --json")
}

#[track_caller]
fn assert_says(run: Run, code: i32, words: &str) {
    assert!(run.code == code && run.stderr.contains(words), "{words} in {run:?}");
}

#[test]
fn line_ends_marks_and_empty_files_are_read() {
    let whole = json!({"name": "café web", "port": 80, "text": "a\nb\n"});
    for (data, expected) in [
        (DATA.replace('\n', "\r\n"), &whole),
        (DATA.replace('\n', "\r"), &whole),
        (DATA.replace(": ", ":\t"), &whole),
        (format!("---\n{DATA}...\n"), &whole),
        (format!("\u{feff}# note\n{DATA}"), &whole),
        (format!("\u{feff}{DATA}"), &json!({"name": "café web"})),
        (DATA.trim_end().to_owned(), &json!({"name": "café web", "port": 80, "text": "a\nb"})),
        (String::new(), &json!({})),
        ("# note\n".to_owned(), &json!({})),
    ] {
        let run = vars(CONFIG.replace('\n', "\r\n"), &data);
        assert_eq!(
            (run.code, &serde_json::from_str::<serde_json::Value>(&run.stdout).unwrap()),
            (0, expected),
            "{data:?}"
        );
    }
}

#[test]
fn where_puppet_trips_over_a_file_the_cause_is_named() {
    let utf16 = |text: &str| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    let latin1 = |text: &str| text.chars().map(|letter| letter as u8).collect::<Vec<_>>();
    assert_says(vars(CONFIG, utf16(DATA)), 2, "é.yaml:1: this file is saved as UTF-16");
    assert_says(vars(utf16(CONFIG), DATA), 2, "hiera.yaml:1:1: this file is saved as UTF-16");
    assert_says(vars(CONFIG, latin1(DATA)), 2, "é.yaml:1: the byte 0xe9 is not UTF-8");
    assert_says(vars(latin1(CONFIG), DATA), 2, "hiera.yaml:4:1: the byte 0xe9 is not UTF-8");
    assert_says(vars(CONFIG, DATA.replace("\n  ", "\n\t")), 2, "indented with a tab");
    assert_says(vars(CONFIG, format!("\u{feff}---\n{DATA}")), 2, "byte-order mark");
    assert_says(
        vars(CONFIG, format!("\u{feff}{DATA}")),
        0,
        "é.yaml:2: this file starts with a byte-order mark",
    );
}

#[test]
fn a_key_with_a_dot_may_interpolate_the_path_of_the_same_spelling() {
    let run = vars(CONFIG, "p: {q: 1}\np.q: is %{lookup('p.q')}\n");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&run.stdout).unwrap(),
        json!({"p": {"q": 1}, "p.q": "is 1"})
    );
    assert_says(vars(CONFIG, "p.q: is %{lookup('\"p.q\"')}\n"), 3, "goes round in a loop");
}

#[test]
fn past_a_limit_comes_a_refusal_with_its_line() {
    let chain = |count: usize, value: &str| {
        let keys = (1..count).map(|number| {
            format!(
                "k{number}: {}\n",
                value.replace('#', &(number - 1).to_string()).replace('@', &number.to_string())
            )
        });
        format!("k0: &k0 0123456789\n{}", keys.collect::<String>())
    };
    for (data, code, words) in [
        (
            chain(250, "\"%{alias('k#')}\"").lines().rev().collect::<Vec<_>>().join("\n"),
            3,
            "deeper than the limit of 200",
        ),
        (chain(24, "\"%{lookup('k#')}%{lookup('k#')}\""), 3, "limit"),
        (chain(40, "&k@ [*k#, *k#]"), 2, "limit"),
        (format!("a: {}", "[".repeat(50_000)), 2, "limit"),
    ] {
        let run = vars(CONFIG, data);
        assert!(run.stderr.contains("é.yaml:"), "{}", run.stderr);
        assert_says(run, code, words);
    }
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let sandbox = Sandbox::new(&[("hiera.yaml", "version: 5\n"), ("data/common.yaml", "")]);
    let file =
        std::fs::File::options().write(true).open(sandbox.root.join("data/common.yaml")).unwrap();
    file.set_len(1 << 30).unwrap();
    assert_says(
        sandbox.run("vars n"),
        2,
        "data/common.yaml: cannot be read: it is larger than the limit of 256 MiB",
    );
}

#[test]
fn a_pattern_that_backtracks_without_end_is_given_up() {
    let sandbox = Sandbox::new(&[("hiera.yaml", "version: 5\n"), ("data/common.yaml", "")]);
    assert_says(
        sandbox.run(&format!(r"nodes --node {} '/^(a|a?)+(?=b)\1$/'", "a".repeat(60))),
        3,
        "backtracks",
    );
}

#[test]
fn explain_folds_many_absent_files_unless_it_is_verbose() {
    let config = "version: 5\nhierarchy:\n  - {name: all, paths: [a.yaml, b.yaml, c.yaml, d.yaml, common.yaml]}\n";
    let sandbox = Sandbox::new(&[("hiera.yaml", config), ("data/common.yaml", "port: 1\n")]);
    let folded = sandbox.run("explain n1 port").stdout;
    assert!(folded.contains("4 files do not exist") && !folded.contains("a.yaml"), "{folded}");
    assert_eq!(sandbox.run("explain n1 port --verbose").stdout.matches("no such file").count(), 4);
}

#[test]
fn explain_counts_the_calls_that_it_does_not_name() {
    let calls = "notice(lookup('port'))\n".repeat(8);
    let sandbox = Sandbox::new(&[
        ("hiera.yaml", "version: 5\n"),
        ("data/common.yaml", "port: 1\n"),
        ("manifests/site.pp", &calls),
    ]);
    assert!(sandbox.run("explain n1 port").stdout.contains("taken by 3 more calls"));
}
