//! What the YAML of an SLS file says about the pillar, with all its Jinja branches side by side.

use crate::fleet::check::skeleton::{COMPUTED, skeleton_of};
use crate::fleet::references::{Collector, Kind};
use crate::format::yaml::events::Scalar;
use crate::jinja::{Layout, is_template};
use crate::source::outline::{Entry, Node, Shape};
use crate::source::{HOLE, Spelling};

pub type Read = fn(&mut Collector, &Node);

/// Has `read` look at the file's YAML. Branches that stand side by side need not be YAML together,
/// so each top-level key of a template is parsed alone.
pub fn each(out: &mut Collector, read: Read) {
    let parse = |out: &mut Collector| {
        if let Some(document) = Node::parse(out.text.as_bytes()) {
            read(out, &document);
        }
    };
    if !is_template(out.text) {
        return parse(out);
    }
    let skeleton = skeleton_of(out.text);
    let text = skeleton.text();
    let line_starts = text.match_indices('\n').map(|(offset, _)| offset + 1);
    let is_key = |start: &usize| {
        text[*start..].starts_with(|it: char| !it.is_whitespace() && !"#-]}".contains(it))
    };
    let mut start = 0;
    for end in line_starts.filter(is_key).chain([text.len()]) {
        out.as_file(&skeleton.part(start..end), parse);
        start = end;
    }
}

pub fn pillar(out: &mut Collector, document: &Node) {
    let first = out.found.definitions.len();
    for entry in document.entries().iter().filter(|entry| entry.name() != "include") {
        if let Some(key) = entry.key.scalar() {
            let name = Spelling::of_scalar(key, out.text);
            out.entry(&name, &entry.value, &|out, scalar| string(out, scalar));
        }
    }
    for definition in &mut out.found.definitions[first..] {
        if definition.name.contains(COMPUTED) {
            definition.name = definition.name.replace(COMPUTED, &HOLE.to_string()).into();
        }
    }
}

pub fn top(out: &mut Collector, document: &Node) {
    for target in document.entries().iter().flat_map(|environment| environment.value.entries()) {
        let matcher = target.value.items().iter().find_map(|item| item.get("match")?.scalar());
        if let Some(key) = target.key.scalar() {
            any_target(out, key, matcher);
        }
    }
}

/// Reads the node groups of a master's configuration.
pub fn master(out: &mut Collector) {
    let Some(document) = Node::parse(out.text.as_bytes()) else { return };
    for target in document.get("nodegroups").into_iter().flat_map(Node::scalars) {
        any_target(out, target, None);
    }
}

pub fn states(out: &mut Collector, document: &Node) {
    for state in document.entries() {
        add_section(out, state);
    }
    of_states(out, document);
}

fn add_section(out: &mut Collector, state: &Entry) {
    let shown = |text: &str| text.replace(COMPUTED, "{{ … }}");
    let function = state.value.entries().first().map(Entry::name);
    let (Some(function), Some(id)) = (function, state.key.scalar()) else { return };
    let arguments = state.value.entries().iter().flat_map(|entry| entry.value.items());
    let name = arguments.filter_map(|argument| argument.get("name")?.scalar()).next();
    let writes = function.starts_with("file").then(|| shown(&name.unwrap_or(id).text).into());
    let end = state.value.bytes().map_or(id.bytes.end, |bytes| bytes.end);
    out.section(&shown(&format!("{function}: {}", id.text)), id.bytes.start..end, writes);
}

fn of_states(out: &mut Collector, node: &Node) {
    match &node.shape {
        Shape::Scalar(scalar) => string(out, scalar),
        Shape::Alias => {}
        Shape::Map(entries) => {
            for entry in entries {
                if entry.name() == "test.check_pillar" {
                    let arguments = entry.value.items().iter().flat_map(Node::entries);
                    for checked in arguments.filter(|it| !["name", "verbose"].contains(&it.name()))
                    {
                        paths(out, &checked.value, ":");
                    }
                }
                of_states(out, &entry.value);
            }
        }
        Shape::List(items) => {
            arguments(out, items);
            for item in items {
                of_states(out, item);
            }
        }
    }
}

/// Keeps what a file of any kind has that could be a key's name.
pub fn strings(out: &mut Collector, document: &Node) {
    for scalar in document.scalars() {
        string(out, scalar);
    }
}

fn string(out: &mut Collector, scalar: &Scalar) {
    out.string(&scalar.text.replace(COMPUTED, &HOLE.to_string()));
}

/// Reads a list that may hold a state's arguments.
fn arguments(out: &mut Collector, items: &[Node]) {
    let all: Vec<&Entry> = items.iter().flat_map(Node::entries).collect();
    let given = |name: &str| all.iter().find(|entry| entry.name() == name).map(|it| &it.value);
    for entry in &all {
        match entry.name() {
            "contents_pillar" | "dataset_pillar" => {
                let delimiter = given("contents_delimiter").and_then(Node::scalar);
                paths(out, &entry.value, delimiter.map_or(":", |it| &it.text));
            }
            "tgt" if let Some(target) = entry.value.scalar() => {
                any_target(out, target, given("tgt_type").and_then(Node::scalar));
            }
            "source" | "sources" => {
                // An alias or `use` may bring the argument that is not seen here.
                let may_render = ["template", "use", "<<"].iter().any(|it| given(it).is_some())
                    || items.iter().any(|item| matches!(item.shape, Shape::Alias));
                for source in entry.value.scalars() {
                    source_file(out, source, may_render);
                }
            }
            _ => {}
        }
    }
}

fn source_file(out: &mut Collector, source: &Scalar, may_render: bool) {
    let Some(path) = source.text.strip_prefix("salt://") else { return };
    let name = path.split('?').next().unwrap_or(path).replace(COMPUTED, &HOLE.to_string());
    if may_render {
        // `file.recurse` renders all that is in a directory.
        for name in [format!("{}/{HOLE}", name.trim_end_matches('/')), name] {
            out.name_file(&name, Some(&Layout::default()), source.bytes.start);
        }
    } else {
        out.name_file(&name, None, source.bytes.start);
    }
}

fn paths(out: &mut Collector, node: &Node, delimiter: &str) {
    for scalar in node.scalars().into_iter().filter(|it| !it.text.is_empty()) {
        let path =
            with_holes(out, scalar).split(if delimiter.is_empty() { ":" } else { delimiter });
        out.refer(&path, Kind::Lookup, scalar.bytes.clone());
    }
}

/// The scalar, with a hole for what Jinja would print into it.
fn with_holes(out: &Collector, scalar: &Scalar) -> Spelling {
    let printed =
        scalar.text.match_indices(COMPUTED).map(|(start, mark)| start..start + mark.len());
    Spelling::of_scalar(scalar, out.text).with_holes(printed)
}

fn any_target(out: &mut Collector, target: &Scalar, matcher: Option<&Scalar>) {
    let target = with_holes(out, target);
    match matcher.map(|matcher| matcher.text.as_str()) {
        Some(name) if name.starts_with("pillar") => pillar_target(out, &target, ":"),
        Some(name) if !name.starts_with("compound") => {}
        _ => compound_target(out, &target),
    }
}

/// Reads each `I@key:value` and `J@key:regex`. Another delimiter may stand before the `@`.
pub fn compound_target(out: &mut Collector, target: &Spelling) {
    for word in target.split(" ") {
        let text = word.text();
        if let Some((engine, _)) = text.split_once('@')
            && let Some(delimiter) = engine.trim_start().strip_prefix(['I', 'J'])
            && delimiter.len() <= 1
        {
            let test = word.part(engine.len() + 1..text.len());
            pillar_target(out, &test, if delimiter.is_empty() { ":" } else { delimiter });
        }
    }
}

/// Reads `key:value`, whose key may have several steps.
pub fn pillar_target(out: &mut Collector, test: &Spelling, delimiter: &str) {
    let mut steps = test.split(delimiter);
    if steps.len() > 1 {
        steps.pop();
    }
    for step in steps.iter_mut().filter(|step| step.text() == "*") {
        *step = Spelling::hole();
    }
    if let Some(place) = test.extent() {
        out.refer(&steps, Kind::Lookup, place).is_guarded = true;
    }
}
