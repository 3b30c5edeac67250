//! `get NODE KEY` prints one value, and `explain NODE KEY` says where it comes from.

use super::arguments::{self, Parsed};
use super::output::{self, Output};
use super::style::{
    self, Cell, DOUBTFUL, FAINT, GOOD, PLACE, PLAIN, STRONG, STRUCK, Verbosity, cell,
};
use super::{Command, CommandResult, Format, Session, Verdict, other_views, report};
use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::json::{self, Flavor};
use crate::format::write::text::{inline, inline_up_to, printable};
use crate::insight::explain::{self, Definition, Explanation, Outcome, Searched};
use crate::insight::readings::{self, OtherView};
use crate::value::trace::Note;
use crate::value::{KeyPath, Origin, Secrets, Source, Value, record};

/// A note's value is cut near this length.
const MAX_NOTED_VALUE: usize = 200;
/// Without `--verbose`, more files than this that do not exist are one line.
const MAX_ABSENT_FILES: usize = 3;

pub const GET: Command = Command {
    name: "get",
    about: "Print one value",
    arguments: || vec![arguments::node(), arguments::key(), arguments::run_limit()],
    formats: Format::USUAL,
    run: get,
};

pub const EXPLAIN: Command = Command {
    name: "explain",
    about: "Say who wins a key, who lost, and why",
    run: explain,
    ..GET
};

struct Arguments<'a> {
    node: &'a str,
    key: &'a str,
    verbosity: Verbosity,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        Self {
            node: parsed.required("NODE"),
            key: parsed.required("KEY"),
            verbosity: parsed.verbosity(),
        }
    }
}

fn get(session: &mut Session) -> CommandResult {
    let args = Arguments::of(session.parsed);
    let (opened, node) = session.open_node(args.node)?;
    let found = opened.fleet.lookup(node, args.key, &mut session.cx)?;
    let out = &mut session.out;
    let mut verdict = Verdict::Yes;
    match &found.value {
        None => verdict = report_undefined(&*opened.fleet, node, &found.path),
        Some(value) if out.is_data() => out.data(value)?,
        Some(value) => out.line(format!("{}={}", printable(args.key), bare(value, out.secrets)))?,
    }
    out.flush()?;
    other_views::note_for_key(&opened, &[node], args.key);
    Ok(verdict)
}

/// The value as `get` prints it. A string goes without quotes, unless it could then be taken for
/// something else.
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
fn report_undefined(fleet: &dyn Fleet, node: NodeId, path: &KeyPath) -> Verdict {
    let mut error =
        Diagnostic::new(format!("{path} is undefined for {}", fleet.nodes().name(node)));
    let data = fleet.resolve(node, &mut Cx::default()).unwrap_or_default();
    if let Some(near) = explain::nearest_key(&data, path) {
        error = error.with_help(format!("did you mean {near}?"));
    }
    report::note(&error);
    Verdict::Undefined
}

fn explain(session: &mut Session) -> CommandResult {
    let args = Arguments::of(session.parsed);
    let (opened, node) = session.open_node(args.node)?;
    let explanation = Explanation::ask(&*opened.fleet, node, args.key, &mut session.cx)?;
    // What cannot be known about the steps is no gap in the node's own value.
    let Explanation { path, value, .. } = &explanation;
    let views = readings::of_key(&*opened.fleet, node, path, value.as_ref(), &mut Cx::default());
    let views = views.unwrap_or_default();
    let out = &mut session.out;
    if out.is_data() {
        out.data(&as_data(args.node, args.key, &explanation, &views))?;
    } else {
        out.raw(&as_text(&args, &explanation, out))?;
        let rows: Vec<_> = views.iter().map(|view| view_row(view, out.secrets)).collect();
        out.raw(&out.paint.table(&rows))?;
        // A note on stderr may follow, and belongs after the answer.
        out.flush()?;
    }
    if explanation.value.is_none() {
        return Ok(report_undefined(&*opened.fleet, node, &explanation.path));
    }
    Ok(Verdict::Yes)
}

fn as_data(node: &str, key: &str, explanation: &Explanation, views: &[OtherView]) -> Value {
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
    let notes: Vec<Value> =
        explanation.notes.iter().filter_map(NoteParts::of).map(NoteParts::into_data).collect();
    record([
        ("node", Some(node.into())),
        ("key", Some(key.into())),
        ("value", explanation.value.clone()),
        ("sources", Some(sources.collect())),
        ("searched", Some(searched.collect())),
        ("notes", (!notes.is_empty()).then(|| notes.into_iter().collect())),
        ("seen_otherwise", (!views.is_empty()).then(|| views.iter().map(view_as_data).collect())),
    ])
}

fn view_as_data(view: &OtherView) -> Value {
    let step = [("name", Some(view.step.label.clone().into()))];
    record([
        ("in", Some(view.scope.clone().into())),
        ("step", Some(record(step.into_iter().chain(output::place_fields(view.step.at))))),
        ("value", view.value.clone()),
        ("source", view.value.as_ref().map(|value| output::place(value.origin))),
    ])
}

fn view_row(view: &OtherView, secrets: Secrets) -> Vec<Cell> {
    let value = view.value.as_ref();
    vec![
        cell(DOUBTFUL, "  ≠"),
        value.map_or(cell(DOUBTFUL, "undefined"), |value| style::short_value_cell(value, secrets)),
        style::place_cell(value.map(|value| value.origin)),
        (PLAIN, format!("in {}", view.scope)),
        (FAINT, format!("first read at {}", view.step.at)),
    ]
}

/// A title, and then three tables: the definitions, where else the key was looked for, and the notes.
fn as_text(args: &Arguments, explanation: &Explanation, out: &Output) -> String {
    let Output { paint, secrets, .. } = *out;
    let (style, value) = match &explanation.value {
        Some(value) => style::value_cell(value, secrets),
        None => cell(DOUBTFUL, "undefined"),
    };
    let title = format!(
        "{} on {} is {}",
        paint.with(STRONG, explanation.path.to_string()),
        paint.with(STRONG, args.node),
        paint.with(style, value)
    );
    let definitions: Vec<_> =
        explanation.sources.iter().map(|source| definition_row(source, secrets)).collect();
    let searched = searched_rows(&explanation.searched, args.verbosity);
    let notes = explanation.notes.iter().filter_map(NoteParts::of);
    let notes: Vec<_> = notes.map(|note| note.into_row(secrets)).collect();
    format!(
        "{title}\n{}{}{}",
        paint.table(&definitions),
        paint.table(&searched),
        paint.table(&notes)
    )
}

fn definition_row(definition: &Definition, secrets: Secrets) -> Vec<Cell> {
    let (_, value) = style::short_value_cell(&definition.value, secrets);
    let place = cell(PLACE, definition.value.origin);
    match definition.outcome {
        Outcome::Wins => vec![cell(GOOD, "  ✓"), (STRONG, value), place, cell(GOOD, "wins")],
        Outcome::Merged => vec![cell(GOOD, "  +"), (PLAIN, value), place, cell(GOOD, "merged")],
        Outcome::Overridden => {
            let why = definition.why.as_deref().unwrap_or_default();
            vec![cell(FAINT, "  ✗"), (STRUCK, value), place, cell(PLAIN, why)]
        }
    }
}

fn searched_rows(searched: &[Searched], verbosity: Verbosity) -> Vec<Vec<Cell>> {
    let absent = searched.iter().filter(|place| place.is_absent).count();
    let folds_absent = absent > verbosity.most(MAX_ABSENT_FILES);
    let mut rows = Vec::new();
    for place in searched.iter().filter(|place| !(folds_absent && place.is_absent)) {
        rows.push(vec![cell(FAINT, "  ·"), cell(FAINT, place.source), cell(FAINT, &place.result)]);
    }
    if folds_absent {
        let summary = format!("{absent} files do not exist (--verbose lists them)");
        rows.push(vec![cell(FAINT, "  ·"), (FAINT, summary)]);
    }
    rows
}

/// A note of the trace, in the one shape that both text and JSON print.
struct NoteParts<'a> {
    kind: &'static str,
    /// Empty for a note that is only a value.
    text: &'a str,
    value: Option<&'a Value>,
    at: Option<Origin>,
}

impl<'a> NoteParts<'a> {
    /// `None` for a note that is not printed.
    fn of(note: &'a Note) -> Option<Self> {
        let place =
            |value: &Value| Some(value.origin).filter(|origin| origin.source != Source::BUILT_IN);
        Some(match note {
            Note::Raw(value) => {
                Self { kind: "raw", text: "", value: Some(value), at: place(value) }
            }
            Note::Used { name, value, .. } => {
                let value = value.as_ref();
                Self { kind: "uses", text: name, value, at: value.and_then(place) }
            }
            Note::Remark { text, at } => Self { kind: "note", text, value: None, at: *at },
            Note::Assumed { text, at } => Self { kind: "assumed", text, value: None, at: *at },
            Note::TookPart(_) => return None,
        })
    }

    fn into_data(self) -> Value {
        let text = (!self.text.is_empty()).then(|| self.text.into());
        let fields =
            [("kind", Some(self.kind.into())), ("text", text), ("value", self.value.cloned())];
        record(fields.into_iter().chain(self.at.into_iter().flat_map(output::place_fields)))
    }

    fn into_row(self, secrets: Secrets) -> Vec<Cell> {
        let Self { kind, text, value, at } = self;
        let said = match value.map(|value| inline_up_to(value, secrets, MAX_NOTED_VALUE)) {
            Some(value) if !text.is_empty() => format!("{text} = {value}"),
            Some(value) => value,
            None if kind == "uses" => format!("{text}, which is undefined"),
            None => text.to_owned(),
        };
        vec![cell(FAINT, format!("  {kind}")), (PLAIN, said), style::place_cell(at)]
    }
}
