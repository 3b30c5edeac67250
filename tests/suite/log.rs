//! `WHOWINS_LOG` says what was found, read and run, and never holds a value.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::sandbox::Sandbox;
use crate::terminal::pty::{ENTER, Terminal};

/// It stands wherever a value or a secret can.
const CANARY: &str = "canary";

/// `a: opened`, under the password `second`.
const ENCRYPTED: &str = "\
$ANSIBLE_VAULT;1.1;AES256
63303930623563633561376532666461653531353333366237633265306639393165373464336331
3533663533656464336637643432303039313630373763650a323931336630313132666365613865
66343533306463383065336238376462333932316630383236633434616563646166323365306233
3536346430376564300a663563313262343266376665646637613036653934666534636266343766
3532
";

/// Runs each command with a log and without one, and gives the log. Each command must print the
/// canary, or its absence from the log would prove nothing.
fn log_of(sandbox: &Sandbox, lines: &[&str]) -> String {
    let path = sandbox.home.join("log");
    for line in lines {
        let logged = sandbox.run(&format!("WHOWINS_LOG={} {line}", path.display()));
        assert_eq!(format!("{logged:?}"), format!("{:?}", sandbox.run(line)), "{line}");
        assert!(format!("{logged:?}").contains(CANARY), "{line}: {logged:?}");
    }
    let log = std::fs::read_to_string(path).unwrap();
    assert!(!log.contains(CANARY), "{log}");
    log
}

/// Requires, for each list of texts, a line that has them all.
#[track_caller]
fn assert_has_lines(log: &str, wanted: &[&[&str]]) {
    for texts in wanted {
        let has_all = |line: &str| texts.iter().all(|text| line.contains(text));
        assert!(log.lines().any(has_all), "no line has {texts:?}:\n{log}");
    }
}

#[test]
fn ansible_values_secrets_options_and_broken_files_stay_out() {
    let sandbox = Sandbox::new(&[
        ("hosts.ini", "[web]\nweb1 word=canary\n[db]\ndb1\n"),
        ("group_vars/all.yml", ENCRYPTED),
        ("group_vars/web.yml", "canary_key: 1\nread: \"{{ lookup('file', word) }}\"\n"),
        ("group_vars/db.yml", "port: 1\nword: *canary\n"),
        ("password.sh", "#!/bin/sh\necho canary >&2\necho second\n"),
    ]);
    sandbox.make_executable("password.sh");
    sandbox.commit();
    let log = log_of(
        &sandbox,
        &[
            "vars web1 --vault-password-file password.sh --allow-exec --reveal",
            "explain web1 canary_key -e typed=canary",
            "get web1 read --render",
            "vars web1 -e @canary.yml",
            "vars db1",
            "vars canary",
            "nodes -i canary,",
            "diff canary",
            "check",
        ],
    );
    assert!(!log.contains("opened") && !log.contains("second"), "{log}");
    assert_has_lines(
        &log,
        &[
            &[env!("CARGO_PKG_VERSION"), "command=\"explain\""],
            &["root=", sandbox.root.to_str().unwrap(), "extra-vars"],
            &["offer", "system=\"ansible\""],
            &["read a file", "group_vars/web.yml"],
            &["listed a directory", "group_vars"],
            &["started a program", "password.sh"],
            &["started a program", "git"],
            &["gap", "Absent"],
            &["error", "Fails", "group_vars/db.yml:2"],
            &["open", "time.busy"],
            &["exit", "code=2"],
        ],
    );
}

#[test]
fn facts_and_the_paths_that_are_made_from_them_stay_out() {
    let hierarchy = "version: 5\nhierarchy:\n\
        - {name: Role, path: '%{facts.role}/%{facts.role}.yaml'}\n\
        - {name: Node, path: 'nodes/%{trusted.certname}.yaml'}\n";
    let sandbox =
        Sandbox::new(&[("hiera.yaml", hierarchy), ("data/nodes/a.yaml", "k: '%{facts.role}'\n")]);
    let log =
        log_of(&sandbox, &["explain a k --fact role=canary", "vars --all --fact role=canary"]);
    assert_has_lines(&log, &[&["read a file", "data/nodes/a.yaml"], &["assumed"]]);
}

/// Starts a server that gives the canary to every request, and returns its address.
fn serve_canary() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let _request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let reply = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{\"served\": \"canary\"}";
            stream.write_all(reply.as_bytes()).unwrap();
        }
    });
    address
}

#[test]
fn of_a_server_and_a_program_only_the_name_is_logged() {
    let address = serve_canary();
    let master = format!(
        "pillar_roots: {{base: [pillar]}}\next_pillar:\n\
         - http_json: {{url: 'http://canary:canary@{address}/canary?canary'}}\n\
         - cmd_yaml: 'echo \"printed: canary\"'\n\
         - cmd_yaml: 'TOKEN=canary missing'\n"
    );
    let sandbox = Sandbox::new(&[
        ("master", &master),
        ("pillar/top.sls", "base:\n  a: [broken]\n"),
        ("pillar/broken.sls", "k: {{ canary }}\n"),
    ]);
    let line = "vars a --salt-config master --grain role=canary --reveal";
    let log = log_of(&sandbox, &[line, &format!("{line} --allow-net --allow-exec")]);
    assert_has_lines(
        &log,
        &[&["request", &address, "status=200"], &["started a program"], &["pillar/broken.sls:1"]],
    );
}

#[test]
fn the_explorer_logs_its_jobs_and_not_what_is_typed() {
    let sandbox =
        Sandbox::new(&[("hosts.ini", "[web]\nweb1\n"), ("group_vars/web.yml", "word: canary\n")]);
    let mut it = Terminal::open(&sandbox, "WHOWINS_LOG=whowins.log");
    it.shows(&["Why word is \"canary\""]).press("p").press(CANARY).shows(&["0 nodes"]).press(ENTER);
    it.press("\x1b").shows(&["Variables of web1"]).shows(&["Why word is \"canary\""]);
    sandbox.write("group_vars/web.yml", "word: *canary\n");
    assert!(it.shows(&["! group_vars/web.yml:1"]).press("q").ending().success());
    let log = sandbox.read("whowins.log");
    assert!(!log.contains(CANARY), "{log}");
    assert_has_lines(&log, &[&["job", "Load", "time.busy"], &["error", "group_vars/web.yml:1"]]);
}

#[test]
fn a_log_that_cannot_be_written_is_a_warning() {
    let run = Sandbox::new(&[]).run("WHOWINS_LOG=missing/log nodes -i a,");
    assert!(run.code == 0 && run.stdout == "a\n" && run.stderr.contains("WHOWINS_LOG"), "{run:?}");
}
