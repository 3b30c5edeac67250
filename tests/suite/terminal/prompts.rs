//! Programs of a project that ask the user something.

use super::pty::{ENTER, Terminal};
use crate::sandbox::{PROGRAM, Run, Sandbox};

/// `a: opened`, under the password `second`.
const ENCRYPTED: &str = "\
$ANSIBLE_VAULT;1.1;AES256
63303930623563633561376532666461653531353333366237633265306639393165373464336331
3533663533656464336637643432303039313630373763650a323931336630313132666365613865
66343533306463383065336238376462333932316630383236633434616563646166323365306233
3536346430376564300a663563313262343266376665646637613036653934666534636266343766
3532
";

/// Each asks for the password in its own way.
const ON_STDIN: &str =
    "#!/bin/sh\nstty -echo; printf 'Password: ' >&2; read -r word; stty echo; echo \"$word\"\n";
const ON_THE_TERMINAL: &str = "#!/bin/sh\nstty -echo </dev/tty; printf 'Password: ' >/dev/tty; head -n 1 /dev/tty; stty echo </dev/tty\n";
const WITH_ECHO: &str = "#!/bin/sh\nprintf 'Password: ' >/dev/tty; head -n 1 /dev/tty\n";

const GET: &str = "get h a -i hosts --vault-password-file ask.sh --allow-exec --reveal";

fn project(script: &str) -> Sandbox {
    let sandbox =
        Sandbox::new(&[("hosts", "h\n"), ("group_vars/all.yml", ENCRYPTED), ("ask.sh", script)]);
    sandbox.make_executable("ask.sh");
    sandbox
}

/// whowins, and after it a reader of the same terminal, as a shell would be.
fn before_a_reader(sandbox: &Sandbox, line: &str) -> Terminal {
    let script = format!("\"$0\" {line}; echo \"status $?\"; read -r next; echo \"next <$next>\"");
    Terminal::run(sandbox, "sh", &["-c", &script, PROGRAM])
}

#[test]
fn a_password_script_gets_what_is_typed() {
    for script in [ON_STDIN, ON_THE_TERMINAL] {
        let sandbox = project(script);
        let mut it = before_a_reader(&sandbox, GET);
        it.shows(&["Password:"]).press("second").press(ENTER);
        it.shows(&["opened"]).shows(&["status 0"]).press("ls").press(ENTER).shows(&["next <ls>"]);
        assert!(it.ending().success() && it.is_restored() && !it.has_written("second"));
    }
}

#[test]
fn an_inventory_script_may_ask_too() {
    let script = r#"#!/bin/sh
printf 'Site: ' >&2
read -r site
echo "{\"web\": [\"$site-1\"], \"_meta\": {\"hostvars\": {}}}"
"#;
    let sandbox = project(script);
    let mut it = Terminal::open(&sandbox, "nodes -i ask.sh --allow-exec");
    it.shows(&["Site:"]).press("north").press(ENTER).shows(&["north-1"]);
    assert!(it.ending().success());
}

#[test]
fn half_a_password_never_reaches_the_shell() {
    let sandbox = project(ON_STDIN);
    let mut it = before_a_reader(&sandbox, &format!("{GET} --timeout 3"));
    it.shows(&["Password:"]).press("sec").shows(&["status 2"]);
    it.press(ENTER).shows(&["next <>"]);
    assert!(it.ending().success() && it.is_restored());
}

#[test]
fn an_interrupt_at_the_prompt_ends_the_command() {
    let sandbox = project(ON_STDIN);
    sandbox.write("ansible.cfg", "[defaults]\nvault_password_file = ask.sh\n");
    let mut it = Terminal::open(&sandbox, "nodes -i hosts --allow-exec");
    it.shows(&["Password:"])
        .until("the echo is off", |terminal| !terminal.is_restored())
        .press("\x03");
    assert!(it.ending().signal().is_some() && it.is_restored());
}

#[test]
fn the_explorer_keeps_its_terminal() {
    let sandbox = project(WITH_ECHO);
    let mut it = Terminal::open(&sandbox, "-i hosts --vault-password-file ask.sh --allow-exec");
    it.shows(&["asks on the terminal"]).lacks("Password:").press("q");
    assert!(it.ending().success() && it.is_restored());
}

#[test]
fn a_password_may_come_through_a_pipe_and_is_read_once() {
    let sandbox = project("#!/bin/sh\ncat\n");
    sandbox.commit();
    sandbox.write("host_vars/h.yml", "b: 1\n");
    for (line, shown) in [
        ("\"$0\" get h a -i hosts --reveal --vault-password-file <(echo second)", "opened"),
        ("echo second | \"$0\" get h a -i hosts --reveal --vault-id own@/dev/stdin", "opened"),
        (&format!("echo second | \"$0\" {GET}"), "opened"),
        // Both revisions need the password.
        ("\"$0\" diff HEAD -i hosts --vault-password-file <(echo second)", "host_vars/h.yml"),
    ] {
        let run = Run::of(sandbox.command("bash").args(["-c", line, PROGRAM]));
        assert!(run.code == 0 && run.stdout.contains(shown), "{line}: {run:?}");
    }
}

#[test]
fn a_pipe_that_the_project_names_is_not_waited_for() {
    let sandbox = project("");
    sandbox.write("ansible.cfg", "[defaults]\nvault_password_file = pipe\n");
    assert_eq!(Run::of(sandbox.command("mkfifo").arg("pipe")).code, 0);
    let run = sandbox.run("nodes -i hosts");
    assert!(run.code == 3 && run.stderr.contains("it is a pipe"), "{run:?}");
}
