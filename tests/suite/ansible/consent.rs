//! Nothing of a project runs without `--allow-exec`.

use crate::sandbox::{PROGRAM, Run, Sandbox};

const PROGRAMS: [&str; 5] = ["script", "password", "plugin", "pipe", "composed"];

/// Each program leaves a file of its name in the home directory.
fn project() -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("ansible.cfg", "[defaults]\ninventory = inventory\nvault_password_file = password.sh\n"),
        (".whowins.toml", "[options]\nrender = true\nplaybook = 'site.yml'\n"),
        (
            "site.yml",
            "- hosts: all\n  vars_files: [\"{{ lookup('pipe', 'touch ~/pipe; echo a') }}.yml\"]\n",
        ),
        ("inventory/1-hosts", "a\nb\n"),
        ("inventory/2-script", "#!/bin/sh\ntouch ~/script; echo {}\n"),
        ("inventory/3-cloud.yml", "plugin: amazon.aws.aws_ec2\n"),
        (
            "inventory/4-built.yml",
            "plugin: constructed\ncompose:\n  c: lookup('pipe', 'touch ~/composed')\n",
        ),
        (
            "group_vars/all.yml",
            "k: \"{{ query('lines', 'touch ~/pipe') }}\"\np: \"{{ lookup('password', 'made') }}\"\n",
        ),
        ("password.sh", "#!/bin/sh\ntouch ~/password; echo word\n"),
        (
            "bin/ansible-inventory",
            "#!/bin/sh\ntouch ~/plugin; echo '{\"_meta\": {\"hostvars\": {}}}'\n",
        ),
    ]);
    for path in ["inventory/2-script", "password.sh", "bin/ansible-inventory"] {
        sandbox.make_executable(path);
    }
    sandbox.commit();
    sandbox
}

fn run(sandbox: &Sandbox, line: &str) -> Run {
    let path = format!("{}:{}", sandbox.root.join("bin").display(), std::env::var("PATH").unwrap());
    Run::of(sandbox.command(PROGRAM).args(line.split(' ')).env("PATH", path))
}

fn programs_that_ran(sandbox: &Sandbox) -> Vec<&'static str> {
    PROGRAMS.into_iter().filter(|name| sandbox.home.join(name).exists()).collect()
}

#[test]
fn no_command_runs_a_program_unasked() {
    let sandbox = project();
    sandbox.write("host_vars/a.yml", "changed: true\n");
    let lines = "nodes,vars --all,get a k,explain a k,where k,compare a b,place k a,graph,export,diff HEAD,check,init";
    for line in lines.split(',') {
        let run = run(&sandbox, &format!("{line} --allow-net --reveal"));
        assert!(
            run.code != 2 && programs_that_ran(&sandbox).is_empty(),
            "{line}: {:?} {run:?}",
            programs_that_ran(&sandbox)
        );
    }
    let refused = run(&sandbox, "vars a --verbose");
    assert_eq!(refused.code, 3);
    for name in ["2-script", "3-cloud.yml", "4-built.yml", "password.sh", "pipe", "--allow-exec"] {
        assert!(refused.stderr.contains(name), "{name}: {}", refused.stderr);
    }
}

#[test]
fn with_consent_each_runs_and_still_nothing_is_written() {
    let sandbox = project();
    let run = run(&sandbox, "vars a --allow-exec");
    assert_eq!(programs_that_ran(&sandbox), PROGRAMS, "{run:?}");
    assert!(!sandbox.root.join("made").exists());
}
