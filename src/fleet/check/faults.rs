//! The rules that both the shared code and the systems report under.

use super::{Finding, Needs, Rule, Severity};
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::fleet::NodeId;
use crate::value::{Origin, Text};

pub static LOAD_ERROR: Rule = Rule {
    id: "load-error",
    severity: Severity::Error,
    needs: Needs::AnyNodes,
    text: "\
A file on which the real tool fails.

Bad syntax, a loop of groups, a cycle of resources or states, or a missing requisite stops a run, or drops the file
from it. `check` reports the line at fault and goes on with the other files.

    motd: {{ greeting }}      # a value that starts with {{ must be quoted
    listen {{ port }          # a template that does not parse

Encrypted files, and values that merely cannot be computed here, are not errors.",
};

pub static DUPLICATE_KEY: Rule = Rule {
    id: "duplicate-key",
    severity: Severity::Error,
    needs: Needs::AnyNodes,
    text: "\
A mapping, or a `:vars` section of an INI inventory, has a key twice.

Ansible and Hiera keep the last value, so an edit to the first does nothing. Salt drops the whole file.

    cache:
      size: 64
      size: 128

Keep one of the two. Keys that `<<` brings in do not count, nor do Jinja branches that no minion takes together.",
};

pub static UNDEFINED_VARIABLE: Rule = Rule {
    id: "undefined-variable",
    severity: Severity::Error,
    needs: Needs::AnyNodes,
    text: "\
A step that certainly runs on some node reads, unguarded, a key that this node certainly lacks.

The run stops there, and often on a few nodes only, so that a test on the others shows nothing.

    group_vars/eu.yml    region_code: eu
    templates/site.j2    region {{ region_code }}     # fails on the hosts outside eu

Set the key for those nodes, or give the read a default. A key that is set for no node is a warning, since it may be
meant to come from the command line; the nearest name is offered. The rule is silent for an undecided step or branch,
for facts, after a source that was not read, and after a `fail` or `assert` that asks whether the key is defined.",
};

/// A failure for want of a name, of which the shared code makes an `undefined-variable`.
#[derive(Clone, Debug)]
pub struct Lack {
    /// Where the tool fails.
    pub at: Origin,
    /// The step of a key's path that is missing, or all of the path.
    pub name: Text,
    pub nodes: Vec<NodeId>,
    /// The place is the first line of a value, and the read may stand on a later one.
    pub is_in_value: bool,
    /// Some of the project's code before the place could not be followed, and might set the key.
    pub is_after_gap: bool,
    /// A step that gives some node the key.
    pub set_at: Option<Origin>,
}

impl Lack {
    /// The lack behind a failure, if there is one. It has no nodes yet.
    pub fn of(failure: &Diagnostic) -> Option<Self> {
        let name = failure.missing.clone().filter(|_| failure.is_failure())?;
        Some(Self {
            at: failure.origin?,
            name,
            nodes: Vec::new(),
            is_in_value: false,
            is_after_gap: false,
            set_at: None,
        })
    }
}

/// A fault as a finding; `None` if it lies in no file. A repeated key is reported under its own
/// rule.
pub fn load_error(fault: &Diagnostic) -> Option<Finding> {
    let at = fault.origin.filter(|at| at.source.is_file())?;
    // The finding's key must stay the same when lines move, and a message may name other lines.
    let key: String = fault.message.chars().filter(|letter| !letter.is_ascii_digit()).collect();
    let rule = if fault.kind == DiagnosticKind::RepeatedKey { &DUPLICATE_KEY } else { &LOAD_ERROR };
    Some(Finding { fix: fault.help.clone(), ..rule.finding(at, key, &fault.message) })
}

/// `key` is the path of the key that stands at `first` and again at `later`.
pub fn duplicate_key(key: &str, first: Origin, later: Origin) -> Finding {
    let problem = format!("{key} is set a second time, after {first}");
    DUPLICATE_KEY.finding(later, key, problem).against(first).with_fix("keep one of the two")
}
