//! The keys that manifests and templates ask for: by a call, or as the parameters of a class.

use super::lines::Lines;
use crate::diagnostic::Diagnostic;
use crate::erb;
use crate::fleet::check::text::{code_lines, words};
use crate::fleet::references::{self, Collector, Kind as Use};
use crate::hiera::references::steps_of;
use crate::jinja::Layout;
use crate::puppet::data::Val;
use crate::puppet::syntax;
use crate::puppet::syntax::ast::{Body, Call, Expr, Kind, Lambda, Manifest, NodeName, Role};
use crate::source::{HOLE, Spelling};
use crate::value::{Origin, Text, Value};

const FUNCTIONS: [&str; 5] = ["lookup", "hiera", "hiera_array", "hiera_hash", "hiera_include"];

/// The text of a string, with `None` for each part that is computed.
type Parts = Vec<Option<(Text, Origin)>>;

pub fn manifest(out: &mut Collector, manifest: &Manifest) {
    let mut lines = Lines::new(out.text);
    for definition in &manifest.definitions {
        let label = match &definition.role {
            Role::Class { .. } => format!("class {}", definition.name),
            Role::DefinedType => format!("define {}", definition.name),
            Role::Function => format!("function {}", definition.name),
            Role::Node(names) => {
                format!("node {}", names.first().map(NodeName::title).unwrap_or_default())
            }
            Role::TypeAlias => continue,
        };
        let parameters = definition.code.parameters().iter().map(|parameter| parameter.at.line);
        let last = parameters.chain(definition.code.expressions().map(last_line)).max();
        out.section(&label, lines.span(definition.at, last.unwrap_or_default()), None);
    }
    for class in manifest.definitions.iter().filter(|it| matches!(it.role, Role::Class { .. })) {
        for parameter in class.code.parameters() {
            let bytes =
                lines.take(&parameter.name, parameter.at, 0, |before| before.ends_with('$'));
            let key = Spelling::unplaced(&format!("{}::{}", class.name, parameter.name));
            let place = bytes.clone().unwrap_or_else(|| lines.of(parameter.at));
            let reference = out.refer(&[key], Use::Parameter, place);
            reference.path[0].bytes = bytes;
            reference.is_guarded = parameter.default.is_some();
        }
    }
    code(out, &mut lines, &mut manifest.expressions());
}

pub fn template(out: &mut Collector, template: &Lambda) {
    code(out, &mut Lines::new(out.text), &mut template.expressions());
}

pub fn erb(out: &mut Collector, template: Result<&erb::Template, &Diagnostic>) {
    match template {
        Ok(template) => ruby_calls(out, &mut Lines::new(out.text), template),
        Err(fault) => {
            let is_surely_erb = out.source.name().ends_with(".erb");
            out.found.faults.extend(is_surely_erb.then(|| fault.clone()));
            guess(out);
        }
    }
}

/// Reads a function that is written in Ruby.
pub fn ruby(out: &mut Collector) {
    if super::may_look_up(out.text.as_bytes()) {
        erb(out, erb::parse_ruby(out.text, out.source.line(1)).as_ref());
    }
}

/// Takes each word of code that does not parse for a key, and each variable for a parameter.
pub fn guess(out: &mut Collector) {
    let text = out.text;
    for line in code_lines(text) {
        let start = line.as_ptr().addr() - text.as_ptr().addr();
        for (offset, word) in words(line) {
            let mut key = Spelling::default();
            if line[..offset].ends_with('$') {
                key.push(&Spelling::unplaced(&format!("{HOLE}::")));
            }
            key.push(&Spelling::written(word, start + offset));
            out.refer(&[key], Use::Guess, 0..0);
        }
    }
}

fn code(out: &mut Collector, lines: &mut Lines, code: &mut dyn Iterator<Item = &Expr>) {
    for statement in code {
        statement.walk(&mut |expr| match &expr.kind {
            Kind::Call(call) => function_call(out, lines, call, expr.at),
            Kind::Declare(_, kind, bodies) => {
                for body in bodies {
                    add_resource(out, lines, kind.literal().map_or("resource", |it| it), body);
                }
            }
            Kind::Text(text) | Kind::Word(text) => out.string(text),
            Kind::Interpolated(parts) => {
                let text = |part: &Expr| part.literal().map_or(HOLE.to_string(), Text::to_string);
                out.string(&parts.iter().map(text).collect::<String>());
            }
            _ => {}
        });
    }
}

fn add_resource(out: &mut Collector, lines: &Lines, kind: &str, body: &Body) {
    let path = body.attributes.iter().find(|it| it.name.as_deref() == Some("path"));
    let writes = (kind == "file").then(|| shown(path.map_or(&body.title, |it| &it.value)).into());
    let last = body.attributes.last().map_or(0, |attribute| last_line(&attribute.value));
    out.section(
        &format!("{kind}: {}", shown(&body.title)),
        lines.span(body.title.at, last),
        writes,
    );
}

/// A title or a path, with its variables as they are written.
fn shown(expr: &Expr) -> String {
    match &expr.kind {
        Kind::Text(text) | Kind::Word(text) => text.to_string(),
        Kind::Variable(name) => format!("${{{name}}}"),
        Kind::Interpolated(parts) => parts.iter().map(shown).collect(),
        _ => "${…}".to_owned(),
    }
}

fn last_line(expr: &Expr) -> u32 {
    let mut last = expr.at.line;
    expr.walk(&mut |part| last = last.max(part.at.line));
    last
}

fn function_call(out: &mut Collector, lines: &mut Lines, call: &Call, at: Origin) {
    let Some(first) = call.arguments.first() else { return };
    match (call.name.as_str(), first.literal()) {
        ("inline_epp", Some(text)) if let Ok(template) = syntax::template(text, first.at) => {
            code(out, lines, &mut template.expressions());
        }
        ("inline_template", Some(text)) if let Ok(template) = erb::parse(text, first.at) => {
            ruby_calls(out, lines, &template);
        }
        ("template" | "epp", _) => {
            let names = call.arguments.iter().take(if call.name == "epp" { 1 } else { usize::MAX });
            for name in names {
                let text =
                    |part: Option<(Text, _)>| part.map_or(HOLE.to_string(), |it| it.0.to_string());
                let name: String = parts_of(name).into_iter().map(text).collect();
                let path = name.replacen('/', "/templates/", 1);
                out.name_file(&path, Some(&Layout::default()), lines.of(at).start);
            }
        }
        (name, _) if FUNCTIONS.contains(&name) => {
            let names = option(call, "name").unwrap_or(first);
            let mut names = match &names.kind {
                Kind::Array(names) => names.as_slice(),
                _ => std::slice::from_ref(names),
            };
            let is_guarded = names.len() > 1 || has_default(call);
            // The oldest way to call `hiera` is with one array of all arguments.
            if name != "lookup" {
                names = names.get(..1).unwrap_or_default();
            }
            let asking =
                references::Call { function: call.name.clone(), merge: merge_of(call, at) };
            ask(out, lines, &asking, at, names.iter().map(parts_of), is_guarded);
        }
        _ => {}
    }
}

fn ruby_calls(out: &mut Collector, lines: &mut Lines, template: &erb::Template) {
    for call in template.function_calls() {
        if FUNCTIONS.contains(&call.name.as_str()) {
            let merge = merge_by_name(&call.name).map(|name| Value::text(name, call.at));
            let asking = references::Call { function: call.name, merge };
            ask(out, lines, &asking, call.at, call.texts.into_iter(), true);
        }
    }
}

fn ask(
    out: &mut Collector,
    lines: &mut Lines,
    call: &references::Call,
    at: Origin,
    keys: impl Iterator<Item = Parts>,
    is_guarded: bool,
) {
    let line = lines.of(at);
    let name = lines.take(&call.function, at, 0, |_| true).unwrap_or(line.start..line.start);
    // In `'key'.lookup` the key stands before the name.
    let before = out.text.get(..name.start).unwrap_or_default();
    let from = if before.trim_end().ends_with('.') { 0 } else { name.end };
    for parts in keys {
        let path = steps_of(&lines.spell(&parts, from));
        let reference = out.refer(&path, Use::Lookup, name.clone());
        reference.call = Some(call.clone());
        reference.is_guarded = is_guarded;
    }
}

fn parts_of(key: &Expr) -> Parts {
    let part = |part: &Expr| part.literal().map(|text| (text.clone(), part.at));
    match &key.kind {
        Kind::Interpolated(parts) => parts.iter().map(part).collect(),
        _ => vec![part(key)],
    }
}

/// An entry of the hash of options that `lookup` takes as its first or second argument.
fn option<'a>(call: &'a Call, name: &str) -> Option<&'a Expr> {
    let hashes = call.arguments.iter().take(2).filter_map(|argument| match &argument.kind {
        Kind::Hash(entries) if call.name == "lookup" => Some(entries),
        _ => None,
    });
    let is_it = |(key, _): &&(Expr, Expr)| key.literal().is_some_and(|key| key == name);
    hashes.flatten().find(is_it).map(|(_, value)| value)
}

fn has_default(call: &Call) -> bool {
    let position = if call.name == "lookup" { 3 } else { 1 };
    call.lambda.is_some()
        || call.arguments.len() > position
        || ["default_value", "default_values_hash"].iter().any(|it| option(call, it).is_some())
}

fn merge_by_name(function: &str) -> Option<&'static str> {
    match function {
        "hiera" => Some("first"),
        "hiera_array" | "hiera_include" => Some("unique"),
        "hiera_hash" => Some("hash"),
        _ => None,
    }
}

fn merge_of(call: &Call, at: Origin) -> Option<Value> {
    let computed = || Value::unknown("the merge is computed", at);
    if let Some(name) = merge_by_name(&call.name) {
        return Some(Value::text(name, at));
    }
    // A second argument that is computed may be a hash of options.
    if let [_, Expr { kind: Kind::Variable(_) | Kind::Call(_), .. }] = &call.arguments[..] {
        return Some(computed());
    }
    match constant(option(call, "merge").or(call.arguments.get(2))?) {
        Some(Val::Undef) => None,
        Some(merge) => Some(merge.to_value(at)),
        None => Some(computed()),
    }
}

/// The value of an expression that is written out in full.
pub fn constant(expr: &Expr) -> Option<Val> {
    match &expr.kind {
        Kind::Undef => Some(Val::Undef),
        Kind::Bool(flag) => Some(Val::Bool(*flag)),
        Kind::Number(number) => Some((*number).into()),
        Kind::Array(items) => items.iter().map(constant).collect(),
        Kind::Hash(entries) => {
            entries.iter().map(|(key, value)| constant(key).zip(constant(value))).collect()
        }
        _ => expr.literal().map(Val::text),
    }
}
