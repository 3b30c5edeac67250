//! The two rules that both the shared code and the systems report under.

use super::{Finding, Needs, Rule, Severity};
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::value::Origin;

pub static LOAD_ERROR: Rule = Rule {
    id: "load-error",
    severity: Severity::Error,
    needs: Needs::AnyNodes,
    text: "\
A file on which the real tool fails.

Bad syntax, a loop of groups, a cycle of resources or states, or a missing requisite stops a run, or drops the file
from it. `check` reports the line at fault and goes on with the other files.

    motd: {{ greeting }}      # a value that starts with {{ must be quoted

Encrypted files, and values that merely cannot be computed here, are no errors.",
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
