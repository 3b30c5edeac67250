//! Findings in the formats that programs read. `prefix` is the path from the top of the repository to
//! the project, with its last slash.

use std::ops::Range;

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::fleet::check::Severity;
use crate::format::write::text::printable;
use crate::insight::check::Problem;
use crate::value::{Origin, Value, record};

const NOT_IN_A_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// A dictionary in which every field is present.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    record(fields.map(|(name, value)| (name, Some(value))))
}

/// The list that `--json` prints.
pub fn plain(problems: &[&Problem]) -> Value {
    let row = |problem: &&Problem| {
        object([
            ("rule", problem.rule.id.into()),
            ("severity", problem.severity.word().into()),
            ("file", problem.at.source.name().into()),
            ("line", problem.at.line.into()),
            ("message", problem.message().into()),
        ])
    };
    problems.iter().map(row).collect()
}

/// Workflow commands, which GitHub shows as annotations.
pub fn github(problems: &[&Problem], prefix: &str) -> String {
    let escape_message = |text: &str| {
        printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
    };
    let escape_property = |text: &str| escape_message(text).replace(':', "%3A").replace(',', "%2C");
    let command = |problem: &&Problem| {
        let level =
            if problem.severity == Severity::Note { "notice" } else { problem.severity.word() };
        let file = escape_property(&format!("{prefix}{}", problem.at.source));
        // The job's log shows only the message, and so does a pull request that does not touch the line.
        let message = format!("{prefix}{}: {}", problem.at, problem.message());
        format!(
            "::{level} file={file},line={},title={}::{}\n",
            problem.at.line,
            problem.rule.id,
            escape_message(&message)
        )
    };
    problems.iter().map(command).collect()
}

/// GitLab's Code Quality report.
pub fn gitlab(problems: &[&Problem], prefix: &str) -> Value {
    let issue = |problem: &&Problem| {
        let severity = match problem.severity {
            Severity::Error => "major",
            Severity::Warning => "minor",
            Severity::Note => "info",
        };
        let path = format!("{prefix}{}", problem.at.source);
        object([
            ("description", problem.message().into()),
            ("check_name", problem.rule.id.into()),
            ("fingerprint", problem.fingerprint(prefix).into()),
            ("severity", severity.into()),
            (
                "location",
                object([
                    ("path", path.into()),
                    ("lines", object([("begin", problem.at.line.into())])),
                ]),
            ),
        ])
    };
    problems.iter().map(issue).collect()
}

/// SARIF 2.1.0.
pub fn sarif(problems: &[&Problem], prefix: &str) -> Value {
    let text = |text: &str| object([("text", text.into())]);
    let location = |at: Origin, bytes: Option<&Range<usize>>| {
        let uri = utf8_percent_encode(&format!("{prefix}{}", at.source), NOT_IN_A_URI).to_string();
        let region = record([
            ("startLine", Some(at.line.max(1).into())),
            ("byteOffset", bytes.map(|bytes| (bytes.start as u32).into())),
            ("byteLength", bytes.map(|bytes| (bytes.len() as u32).into())),
        ]);
        object([(
            "physicalLocation",
            object([("artifactLocation", object([("uri", uri.into())])), ("region", region)]),
        )])
    };
    let rules: IndexMap<_, _> =
        problems.iter().map(|problem| (problem.rule.id, problem.rule)).collect();
    let rules = rules.values().map(|rule| {
        object([
            ("id", rule.id.into()),
            ("shortDescription", text(rule.summary())),
            ("help", object([("text", rule.text.into()), ("markdown", rule.text.into())])),
            ("defaultConfiguration", object([("level", rule.severity.word().into())])),
        ])
    });
    let results = problems.iter().map(|problem| {
        let is_in_project =
            |other: &Origin| other.source.is_file() && !other.source.name().starts_with('/');
        // Square brackets would make a link, and braces a placeholder.
        let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
        let message = escapes
            .iter()
            .fold(problem.message(), |text, (plain, escaped)| text.replace(plain, escaped));
        object([
            ("ruleId", problem.rule.id.into()),
            ("level", problem.severity.word().into()),
            ("message", text(&message)),
            ("locations", Value::from_iter([location(problem.at, problem.bytes.as_ref())])),
            (
                "relatedLocations",
                problem
                    .other
                    .filter(is_in_project)
                    .map(|at| location(at, None))
                    .into_iter()
                    .collect(),
            ),
            ("partialFingerprints", object([("whowins/v1", problem.fingerprint(prefix).into())])),
        ])
    });
    let driver = object([
        ("name", "whowins".into()),
        ("version", env!("CARGO_PKG_VERSION").into()),
        ("rules", rules.collect()),
    ]);
    let run = object([("tool", object([("driver", driver)])), ("results", results.collect())]);
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    object([
        ("$schema", schema.into()),
        ("version", "2.1.0".into()),
        ("runs", Value::from_iter([run])),
    ])
}

/// JUnit XML, with one failed test for each finding. Without findings it has one test that passed,
/// since an empty report counts as a fault in CI.
pub fn junit(problems: &[&Problem]) -> String {
    let counts = format!("tests=\"{}\" failures=\"{}\"", problems.len().max(1), problems.len());
    let mut out = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".to_owned();
    out += &format!("<testsuites {counts}>\n  <testsuite name=\"whowins check\" {counts}>\n");
    for problem @ Problem { rule, severity, at, .. } in problems {
        let file = xml(&at.source.name());
        let line = at.line;
        let message = xml(&problem.message());
        let severity = severity.word();
        out += &format!(
            "    <testcase classname=\"{}\" name=\"{file}:{line}\" file=\"{file}\" line=\"{line}\">\n",
            rule.id
        );
        out += &format!(
            "      <failure type=\"{severity}\" message=\"{message}\">{file}:{line}: {message}</failure>\n"
        );
        out += "    </testcase>\n";
    }
    if problems.is_empty() {
        out += "    <testcase classname=\"whowins\" name=\"no findings\"/>\n";
    }
    out + "  </testsuite>\n</testsuites>\n"
}

/// Escapes text for XML. That has no way to write most control characters, so they are spelled as
/// in text output.
fn xml(text: &str) -> String {
    let escapes = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\u{fffe}', "\\ufffe"),
        ('\u{ffff}', "\\uffff"),
    ];
    escapes
        .iter()
        .fold(printable(text).into_owned(), |text, (plain, escaped)| text.replace(*plain, escaped))
}
