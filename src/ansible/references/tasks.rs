//! The variables that plays, blocks and tasks read and set, and the files that they name.

use super::expressions::{Expressions, lookup};
use super::ini::assignments;
use crate::ansible::config::short_name;
use crate::ansible::keywords::{is_role_keyword, is_task_keyword};
use crate::ansible::render::TemplateStyle;
use crate::fleet::references::templates::without_tags;
use crate::fleet::references::{Collector, Kind};
use crate::source::outline::{Entry, Node, Shape};
use crate::source::{HOLE, Spelling};

const LISTS: [&str; 7] =
    ["tasks", "pre_tasks", "post_tasks", "handlers", "block", "rescue", "always"];
const LATER_CONDITIONS: [&str; 3] = ["changed_when", "failed_when", "until"];
/// The arguments of `add_host` that are no variables.
const OF_ADD_HOST: [&str; 6] = ["name", "host", "hostname", "groups", "group", "groupname"];

/// Reads a list of plays or tasks.
pub fn list(out: &mut Collector, node: &Node) {
    for item in node.items() {
        task(out, item);
    }
}

/// Reads a role's dependencies and the specification of its arguments.
pub fn meta(out: &mut Collector, document: &Node) {
    for dependency in document.get("dependencies").into_iter().flat_map(Node::items) {
        role(out, dependency);
    }
    for entry_point in document.get("argument_specs").into_iter().flat_map(Node::entries) {
        for option in entry_point.value.get("options").into_iter().flat_map(Node::entries) {
            let echo = out.reference(&[key_of(out, option)], Kind::Expression, 0..0);
            out.found.echoes.push(echo);
            if let Some(default) = option.value.get("default") {
                Expressions::default().value(out, default);
            }
        }
    }
}

/// Reads a play, a block or a task. Their keywords do not clash.
fn task(out: &mut Collector, node: &Node) {
    add_section(out, node);
    keywords(out, node);
}

fn add_section(out: &mut Collector, node: &Node) {
    let is_module =
        |entry: &&Entry| !is_task_keyword(entry.name()) || entry.name().ends_with("action");
    let call = node.entries().iter().find(is_module).map(|entry| Call::of(out, node, entry));
    let kind = match &call {
        _ if node.get("hosts").is_some() => "play",
        _ if node.get("block").is_some() => "block",
        Some(call) => call.module.rsplit('.').next().unwrap_or_default(),
        None => "task",
    };
    let name = node.get("name").or(node.get("hosts")).and_then(Node::scalar);
    let label =
        name.map_or_else(|| kind.to_owned(), |name| format!("{kind}: {}", name.text.trim()));
    let writer = call.as_ref().filter(|_| ["template", "win_template", "copy"].contains(&kind));
    let writes = writer.and_then(|call| call.argument(out, "dest")).map(|it| it.text().into());
    out.section(&label, node.bytes().unwrap_or_default(), writes);
}

fn when(out: &mut Collector, expressions: Expressions, conditions: &Node) {
    let first = out.found.references.len();
    expressions.conditions(out, conditions);
    for reference in out.found.references[first..].iter_mut().filter(|it| it.kind != Kind::Guess) {
        reference.kind = Kind::Condition;
    }
}

fn keywords(out: &mut Collector, node: &Node) {
    let locals = loop_variables(node);
    let inside = Expressions { locals: &locals };
    for entry in node.entries() {
        let value = &entry.value;
        match entry.name() {
            name if LISTS.contains(&name) => list(out, value),
            "when" => when(out, inside, value),
            name if LATER_CONDITIONS.contains(&name) => inside.conditions(out, value),
            "vars" => {
                for variables in value.items() {
                    inside.data(out, variables);
                }
            }
            "roles" => {
                for mention in value.items() {
                    role(out, mention);
                }
            }
            "register" => register(out, value),
            "vars_prompt" => {
                for name in value
                    .items()
                    .iter()
                    .filter_map(|prompt| text_of(out, prompt.get("name")?))
                    .collect::<Vec<_>>()
                {
                    out.define(&name);
                }
                inside.value(out, value);
            }
            "vars_files" => {
                name_data_files(out, &texts_in(out, value));
                inside.value(out, value);
            }
            "loop" => Expressions::default().value(out, value),
            "loop_control" => {
                for setting in value.entries() {
                    if setting.name() == "break_when" {
                        inside.conditions(out, &setting.value);
                    } else {
                        inside.value(out, &setting.value);
                    }
                }
            }
            name if let Some(plugin) = name.strip_prefix("with_") => {
                Expressions::default().value(out, value);
                for term in texts_in(out, value) {
                    lookup(out, plugin, &term, &[], term.extent().unwrap_or_default());
                }
            }
            _ => Call::of(out, node, entry).read(out, inside),
        }
    }
}

/// The names that the task's own loop sets.
fn loop_variables(task: &Node) -> Vec<&str> {
    if loop_of(task).is_none() {
        return Vec::new();
    }
    let named = |key| Some(task.get("loop_control")?.get(key)?.scalar()?.text.as_str());
    [named("loop_var").or(Some("item")), named("index_var")].into_iter().flatten().collect()
}

fn loop_of(task: &Node) -> Option<&Entry> {
    task.entries().iter().find(|entry| entry.name() == "loop" || entry.name().starts_with("with_"))
}

fn register(out: &mut Collector, value: &Node) {
    if let Some(name) = text_of(out, value) {
        out.define(&name);
    }
    for entry in value.entries() {
        out.define(&key_of(out, entry));
        Expressions::default().conditions(out, &entry.value);
    }
}

/// Reads an item of `roles` or `dependencies`.
fn role(out: &mut Collector, mention: &Node) {
    let expressions = Expressions::default();
    if let Some(name) = mention.get("role").or(mention.get("name")).and_then(Node::scalar) {
        out.section(&format!("role {}", name.text), mention.bytes().unwrap_or_default(), None);
    }
    if let Some(name) = mention.scalar() {
        expressions.scalar(out, name);
    }
    for entry in mention.entries() {
        match entry.name() {
            "when" => when(out, expressions, &entry.value),
            "vars" => expressions.data(out, &entry.value),
            name if is_role_keyword(name) => {
                expressions.value(out, &entry.value);
            }
            _ => expressions.variable(out, &key_of(out, entry), &entry.value),
        }
    }
}

/// One entry of a task that may call a module.
struct Call<'a> {
    task: &'a Node,
    /// Without its collection.
    module: String,
    written: &'a Node,
    /// The `name=value` of the short form.
    assignments: Vec<(Spelling, Spelling)>,
}

impl<'a> Call<'a> {
    fn of(out: &Collector, task: &'a Node, entry: &'a Entry) -> Self {
        let written = &entry.value;
        let line = written.get("module").unwrap_or(written);
        let name = match entry.name() {
            "action" | "local_action" => {
                line.scalar().and_then(|line| line.text.split_whitespace().next())
            }
            // These are further arguments of the task's module.
            "args" => task.entries().iter().map(Entry::name).find(|name| is_telling(name)),
            name => Some(name),
        };
        let module = last_name(name.unwrap_or_default()).to_owned();
        let line = is_telling(&module).then(|| text_of(out, line)).flatten();
        let assignments = line.map(|line| assignments(&line)).unwrap_or_default();
        Self { task, module, written, assignments }
    }

    fn read(&self, out: &mut Collector, inside: Expressions) {
        if let Some(scalar) = self.written.scalar() {
            inside.scalar(out, scalar);
        }
        for (name, value) in &self.assignments {
            if self.is_condition(name.text()) {
                inside.condition(out, value);
            } else if self.is_variable(name.text()) {
                out.define(&without_tags(name));
            }
        }
        for entry in self.written.entries() {
            let name = key_of(out, entry);
            if self.is_condition(name.text()) {
                inside.conditions(out, &entry.value);
            } else if self.is_variable(name.text()) {
                if name.text().contains('{') {
                    inside.text(out, &name);
                }
                inside.variable(out, &without_tags(&name), &entry.value);
            } else if name.text() == "apply" {
                keywords(out, &entry.value);
            } else {
                inside.value(out, &entry.value);
            }
        }
        if matches!(self.written.shape, Shape::List(_)) {
            inside.value(out, self.written);
        }
        self.name_files(out);
    }

    fn is_condition(&self, argument: &str) -> bool {
        matches!((self.module.as_str(), argument), ("debug", "var") | ("assert", "that"))
    }

    fn is_variable(&self, argument: &str) -> bool {
        match self.module.as_str() {
            "set_fact" => !matches!(argument, "cacheable" | "module"),
            "add_host" => !OF_ADD_HOST.contains(&argument) && argument != "module",
            _ => false,
        }
    }

    fn argument(&self, out: &Collector, name: &str) -> Option<Spelling> {
        let assigned = self.assignments.iter().find(|(key, _)| key.text() == name);
        assigned.map(|(_, value)| value.clone()).or_else(|| text_of(out, self.written.get(name)?))
    }

    fn name_files(&self, out: &mut Collector) {
        match self.module.as_str() {
            "template" | "win_template" => {
                let Some(source) = self.argument(out, "src") else { return };
                self.name_templates(out, &source);
            }
            "include_vars" => {
                if let Some(name) = self.argument(out, "name") {
                    out.define(&name);
                }
                let directory = self.argument(out, "dir").map(|mut directory| {
                    directory.push(&Spelling::hole());
                    directory
                });
                let file = self.argument(out, "file").or(directory);
                if let Some(file) = file.or_else(|| text_of(out, self.written)) {
                    name_data_files(out, &self.candidates(out, &file));
                }
            }
            // The modules for Kubernetes render the files in this argument.
            _ => {
                let sources = self.written.get("template").map(|it| texts_in(out, it));
                for source in sources.unwrap_or_default() {
                    self.name_templates(out, &source);
                }
            }
        }
    }

    fn name_templates(&self, out: &mut Collector, source: &Spelling) {
        let mut style = TemplateStyle::default();
        for kind in ["block", "variable", "comment"] {
            for end in ["start", "end"] {
                let name = format!("{kind}_{end}_string");
                if let Some(mark) = self.argument(out, &name)
                    && let Some(setting) = style.text_setting(&name)
                {
                    *setting = mark.text().into();
                }
            }
        }
        let offset = source.extent().unwrap_or_default().start;
        for name in self.candidates(out, source) {
            out.name_file(name.text(), Some(&style.layout), offset);
        }
    }

    /// What the name of a file may be. Where all of it is the item of a loop that is written out,
    /// that is any string of the loop.
    fn candidates(&self, out: &Collector, name: &Spelling) -> Vec<Spelling> {
        let pattern = without_tags(name);
        let items = loop_of(self.task)
            .filter(|it| it.value.scalar().is_none() || it.name() == "with_fileglob");
        match items.filter(|_| pattern.text().chars().all(|letter| letter == HOLE)) {
            Some(items) => {
                let with_holes = |item: &Spelling| {
                    Spelling::unplaced(&without_tags(item).text().replace('*', &HOLE.to_string()))
                };
                texts_in(out, &items.value).iter().map(with_holes).collect()
            }
            None => vec![pattern],
        }
    }
}

/// Whether the module's arguments mean more here than the templates in them.
fn is_telling(module: &str) -> bool {
    const MODULES: [&str; 8] = [
        "copy",
        "debug",
        "assert",
        "set_fact",
        "add_host",
        "include_vars",
        "template",
        "win_template",
    ];
    MODULES.contains(&last_name(module))
}

fn last_name(module: &str) -> &str {
    short_name(module).trim_start_matches("ansible.windows.")
}

fn name_data_files(out: &mut Collector, names: &[Spelling]) {
    for name in names {
        out.name_file(without_tags(name).text(), None, name.extent().unwrap_or_default().start);
    }
}

pub fn key_of(out: &Collector, entry: &Entry) -> Spelling {
    text_of(out, &entry.key).unwrap_or_default()
}

fn text_of(out: &Collector, node: &Node) -> Option<Spelling> {
    Some(Spelling::of_scalar(node.scalar()?, out.text))
}

fn texts_in(out: &Collector, node: &Node) -> Vec<Spelling> {
    node.scalars().into_iter().map(|scalar| Spelling::of_scalar(scalar, out.text)).collect()
}
