//! What `diff` and `check` publish, and what they must not.

mod boundary;
mod canaries;
mod checkouts;
mod comment;
mod files;

use crate::sandbox::{Run, Sandbox};

const CANARY: &str = "Canary7Qx";

/// An Ansible project with one commit.
fn committed() -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("ansible.cfg", "[defaults]\ninventory = hosts\n"),
        ("hosts", "[web]\nweb1\n"),
        ("group_vars/all.yml", "port: 1\n"),
    ]);
    sandbox.commit();
    sandbox
}

/// Runs whowins, which must show nothing of the canary, in any letter case.
fn discreet(sandbox: &Sandbox, line: &str) -> Run {
    let run = sandbox.run(line);
    let shown = format!("{}{}", run.stdout, run.stderr).to_lowercase();
    assert!(!shown.contains(&CANARY.to_lowercase()), "{line}: {run:?}");
    run
}
