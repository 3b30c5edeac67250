//! `get NODE KEY` and `explain NODE KEY`

use super::output::{self, Output};
use super::style::{self, Cell, DOUBTFUL, FAINT, GOOD, PLACE, PLAIN, STRONG, STRUCK, cell};
use super::{Answer, Command, Outcome, Session, arguments, report};
use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::json::{self, Flavor};
use crate::format::write::text::{inline, inline_up_to, printable};
use crate::insight::explain::{self, Explanation};
use crate::value::trace::Note;
use crate::value::{KeyPath, Origin, Secrets, Source, Value, record};

/// A note's value is cut near this length.
const MAX_NOTED_VALUE: usize = 200;
/// Without `--verbose`, more files than this that do not exist are one line.
const MAX_ABSENT_FILES: usize = 3;

pub const GET: Command = Command {
    name: "get",
    about: "Print one value",
    arguments: || vec![arguments::node(), arguments::key()],
    formats: &["text", "json", "yaml"],
    run: get,
};

pub const EXPLAIN: Command = Command {
    name: "explain",
    about: "Say who wins a key, who lost, and why",
    run: explain,
    ..GET
};

fn get(session: &mut Session) -> Outcome {
    let (opened, node) = session.open_node()?;
    let key = session.required("KEY");
    let found = opened.fleet.lookup(node, key, &mut session.cx)?;
    let Some(value) = found.value else { return Ok(undefined(&*opened.fleet, node, &found.path)) };
    let out = &mut session.out;
    if out.is_data() {
        out.data(&value)?;
    } else {
        out.line(format!("{}={}", printable(key), bare(&value, out.secrets)))?;
    }
    Ok(Answer::Yes)
}

/// A string goes without quotes, unless it could then be taken for something else.
fn bare(value: &Value, secrets: Secrets) -> String {
    let is_clear = |text: &&str| {
        printable(text) == *text
            && text.trim() == *text
            && !text.starts_with(['<', '[', '{', '"'])
            && json::parse(text, Source::BUILT_IN, Flavor::Python).is_err()
    };
    let shown = if secrets == Secrets::Revealed { value.exposed() } else { value };
    shown.as_str().filter(is_clear).map_or_else(|| inline(value, secrets), str::to_owned)
}

/// Says that the key is undefined, with the nearest that is not.
fn undefined(fleet: &dyn Fleet, node: NodeId, path: &KeyPath) -> Answer {
    let mut error =
        Diagnostic::new(format!("{path} is undefined for {}", fleet.nodes().name(node)));
    let data = fleet.resolve(node, &mut Cx::default()).unwrap_or_default();
    if let Some(near) = explain::nearest_key(&data, path) {
        error = error.with_help(format!("did you mean {near}?"));
    }
    report::note(&error);
    Answer::Undefined
}

fn explain(session: &mut Session) -> Outcome {
    let (opened, node) = session.open_node()?;
    let (name, key) = (session.required("NODE"), session.required("KEY"));
    let explanation = Explanation::ask(&*opened.fleet, node, key, &mut session.cx)?;
    let is_verbose = session.flag("verbose");
    let out = &mut session.out;
    if out.is_data() {
        out.data(&as_data(name, key, &explanation))?;
    } else {
        out.raw(&as_text(name, &explanation, is_verbose, out))?;
        out.flush()?;
    }
    Ok(if explanation.value.is_some() {
        Answer::Yes
    } else {
        undefined(&*opened.fleet, node, &explanation.path)
    })
}

fn as_data(node: &str, key: &str, explanation: &Explanation) -> Value {
    let sources = explanation.sources.iter().map(|source| {
        record(output::place_fields(source.value.origin).into_iter().chain([
            ("layer", Some(source.layer.name.clone().into())),
            ("value", Some(source.value.clone())),
            ("outcome", Some(source.outcome.word().into())),
            ("why", source.why.clone().map(Value::from)),
        ]))
    });
    let searched = explanation.searched.iter().map(|searched| {
        let fields = [
            ("layer", Some(searched.layer.clone().into())),
            ("result", Some(searched.result.clone().into())),
        ];
        record(output::place_fields(searched.source.whole()).into_iter().chain(fields))
    });
    let notes: Vec<Value> = explanation.notes.iter().filter_map(note_as_data).collect();
    record([
        ("node", Some(node.into())),
        ("key", Some(key.into())),
        ("value", explanation.value.clone()),
        ("sources", Some(sources.collect())),
        ("searched", Some(searched.collect())),
        ("notes", (!notes.is_empty()).then(|| notes.into_iter().collect())),
    ])
}

fn note_as_data(note: &Note) -> Option<Value> {
    let (kind, text, value, at) = parts(note)?;
    let text = (!text.is_empty()).then(|| text.into());
    let fields = [("kind", Some(kind.into())), ("text", text), ("value", value.cloned())];
    Some(record(fields.into_iter().chain(at.into_iter().flat_map(output::place_fields))))
}

/// A note's kind, text, value and place.
fn parts(note: &Note) -> Option<(&'static str, &str, Option<&Value>, Option<Origin>)> {
    let place =
        |value: &Value| Some(value.origin).filter(|origin| origin.source != Source::BUILT_IN);
    Some(match note {
        Note::Raw(value) => ("raw", "", Some(value), place(value)),
        Note::Used { name, value, .. } => {
            ("uses", name, value.as_ref(), value.as_ref().and_then(place))
        }
        Note::Remark { text, at } => ("note", text, None, *at),
        Note::Assumed { text, at } => ("assumed", text, None, *at),
        Note::TookPart(_) => return None,
    })
}

fn as_text(node: &str, explanation: &Explanation, is_verbose: bool, out: &Output) -> String {
    let (paint, secrets) = (out.paint, out.secrets);
    let (style, value) = explanation
        .value
        .as_ref()
        .map_or_else(|| cell(DOUBTFUL, "undefined"), |value| style::value_cell(value, secrets));
    let title = format!(
        "{} on {} is {}",
        paint.with(STRONG, explanation.path.to_string()),
        paint.with(STRONG, node),
        paint.with(style, value)
    );

    let sources = explanation.sources.iter().map(|source| -> Vec<Cell> {
        let (value, origin) =
            (style::short_value_cell(&source.value, secrets).1, source.value.origin);
        match source.outcome {
            explain::Outcome::Wins => {
                vec![cell(GOOD, "  ✓"), (STRONG, value), cell(PLACE, origin), cell(GOOD, "wins")]
            }
            explain::Outcome::Merged => {
                vec![cell(GOOD, "  +"), (PLAIN, value), cell(PLACE, origin), cell(GOOD, "merged")]
            }
            explain::Outcome::Overridden => {
                vec![
                    cell(FAINT, "  ✗"),
                    (STRUCK, value),
                    cell(PLACE, origin),
                    cell(PLAIN, source.why.as_deref().unwrap_or_default()),
                ]
            }
        }
    });
    let absent = explanation.searched.iter().filter(|searched| searched.is_absent).count();
    let folds_absent = absent > MAX_ABSENT_FILES && !is_verbose;
    let mut searched = Vec::new();
    for place in explanation.searched.iter().filter(|place| !(folds_absent && place.is_absent)) {
        searched.push(vec![
            cell(FAINT, "  ·"),
            cell(FAINT, place.source),
            cell(FAINT, &place.result),
        ]);
    }
    if folds_absent {
        searched.push(vec![
            cell(FAINT, "  ·"),
            cell(FAINT, format!("{absent} files do not exist (--verbose lists them)")),
        ]);
    }
    let notes = explanation.notes.iter().filter_map(parts).map(|(kind, text, value, at)| {
        let value = value.map(|value| inline_up_to(value, secrets, MAX_NOTED_VALUE));
        let said = match value {
            Some(value) if !text.is_empty() => format!("{text} = {value}"),
            Some(value) => value,
            None if kind == "uses" => format!("{text}, which is undefined"),
            None => text.to_owned(),
        };
        vec![
            cell(FAINT, format!("  {kind}")),
            (PLAIN, said),
            cell(PLACE, at.map(|at| at.to_string()).unwrap_or_default()),
        ]
    });
    let tables =
        [sources.collect::<Vec<_>>(), searched, notes.collect()].map(|rows| paint.table(&rows));
    format!("{title}\n{}", tables.concat())
}
