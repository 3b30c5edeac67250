//! The variables that a template takes from its host, each with the path that it follows in them.

use std::ops::Range;

use indexmap::IndexSet;

use super::{Action, Argument, Expr, Include, Loop, Macro, Node, Statement, Target};
use crate::value::Text;

/// One place at which a template may read a variable that it has not set itself. Jinja's global
/// functions, such as `range`, count too, since a variable of that name would hide them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub name: Text,
    /// The bytes of the name.
    pub bytes: Range<usize>,
    /// The line of the name in the template's text, counted from 1.
    pub line: u32,
    /// The attributes and items that are taken of the variable, from left to right.
    pub path: Vec<Step>,
    /// The end of the path is called, so its last step may be a method: `users.items()`.
    pub is_called: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// `.name` or `['name']`. The bytes are those of the name, or of the string with its quotes.
    Key { name: Text, bytes: Range<usize> },
    /// `.0` or `[0]`
    Index(i128),
    /// A key that is known only when the template runs: `['port_' ~ name]`.
    Computed,
}

/// The references of the template that `text` has parsed to, in the order of that text.
pub fn of(body: &[Statement], text: &str) -> Vec<Reference> {
    let mut finder = ReferenceFinder::default();
    finder.scope(["self"], body);
    let mut references = finder.references;
    references.sort_by_key(|reference| reference.bytes.start);
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    for reference in &mut references {
        reference.line = line_ends.partition_point(|end| *end < reference.bytes.start) as u32 + 1;
    }
    references
}

#[derive(Default)]
struct ReferenceFinder<'a> {
    /// The names that the template has surely set at this place, those of the innermost scope last.
    locals: IndexSet<&'a str>,
    /// The macros whose bodies are yet to be walked, those of the innermost scope last.
    macros: Vec<&'a Macro>,
    references: Vec<Reference>,
}

impl<'a> ReferenceFinder<'a> {
    /// Walks a body that starts with these names set, and whose own names are not seen after it.
    fn scope(&mut self, names: impl IntoIterator<Item = &'a str>, body: &'a [Statement]) {
        let outer_locals = self.locals.len();
        let outer_macros = self.macros.len();
        self.locals.extend(names);
        self.statements(body);
        // A macro looks names up when it is called, so it sees those that are set below it too.
        for definition in self.macros.split_off(outer_macros) {
            self.macro_body(definition);
        }
        self.locals.truncate(outer_locals);
    }

    fn statements(&mut self, body: &'a [Statement]) {
        for statement in body {
            match &statement.action {
                Action::Print(expr)
                | Action::Do(expr)
                | Action::Extends(expr)
                | Action::Include(Include { name: expr, .. }) => self.expression(expr),
                Action::Set(target, value) => {
                    self.expression(value);
                    self.locals.extend(names_of(target));
                }
                Action::If { branches, otherwise } => self.branches(branches, otherwise),
                Action::For(for_loop) => self.for_loop(for_loop),
                Action::With(assignments, body) => {
                    for (_, value) in assignments {
                        self.expression(value);
                    }
                    self.scope(assignments.iter().flat_map(|(target, _)| names_of(target)), body);
                }
                Action::Block(_, body) => self.scope(["super"], body),
                Action::Text(_) | Action::Break | Action::Continue => {}
            }
        }
    }

    /// A name that only some branches set may still come from the host after them.
    fn branches(&mut self, branches: &'a [(Expr, Vec<Statement>)], otherwise: &'a [Statement]) {
        let before = self.locals.len();
        self.statements(otherwise);
        let mut set_by_all = self.locals.split_off(before);
        for (test, body) in branches {
            self.expression(test);
            self.statements(body);
            set_by_all.retain(|name| self.locals.contains(name));
            self.locals.truncate(before);
        }
        self.locals.extend(set_by_all);
    }

    fn for_loop(&mut self, for_loop: &'a Loop) {
        self.expression(&for_loop.over);
        let outer_locals = self.locals.len();
        self.locals.extend(names_of(&for_loop.target));
        if let Some(filter) = &for_loop.filter {
            self.expression(filter);
        }
        self.scope(["loop"], &for_loop.body);
        self.locals.truncate(outer_locals);
        self.scope([], &for_loop.otherwise);
    }

    fn macro_body(&mut self, definition: &'a Macro) {
        let outer_locals = self.locals.len();
        self.locals.extend(definition.parameters.iter().map(|parameter| parameter.name.as_str()));
        for default in definition.parameters.iter().flat_map(|parameter| &parameter.default) {
            self.expression(default);
        }
        self.scope(["caller", "varargs", "kwargs"], &definition.body);
        self.locals.truncate(outer_locals);
    }

    /// A chain of operators is as deep as it is long, so this does not recurse along one.
    fn expression(&mut self, whole: &'a Expr) {
        let mut waiting = vec![whole];
        while let Some(expr) = waiting.pop() {
            match &*expr.node {
                Node::Name(_) | Node::Attribute(..) | Node::Item(..) => {
                    self.path(expr, &mut waiting);
                }
                Node::Call(callee, arguments) => {
                    waiting.extend(arguments.iter().map(Argument::value));
                    if let Some(reference) = self.path(callee, &mut waiting) {
                        reference.is_called = true;
                    }
                }
                Node::Capture(body) => self.scope([], body),
                Node::Macro(definition) => self.macros.push(definition),
                Node::Module(name, _) | Node::Rendering(name, _) => waiting.push(name),
                other => waiting.extend(other.operands()),
            }
        }
    }

    /// Records and returns the reference that ends at `expr`, if there is one. `waiting` gains the
    /// computed keys on the way, and the start of the path if that is no variable.
    fn path(&mut self, mut expr: &'a Expr, waiting: &mut Vec<&'a Expr>) -> Option<&mut Reference> {
        let mut path = Vec::new();
        let name = loop {
            match &*expr.node {
                Node::Name(name) => break name,
                Node::Attribute(subject, name) => {
                    path.push(Step::Key { name: name.clone(), bytes: expr.span.bytes() });
                    expr = subject;
                }
                Node::Item(subject, key) => {
                    path.push(step_of(key));
                    waiting.push(key);
                    expr = subject;
                }
                _ => {
                    waiting.push(expr);
                    return None;
                }
            }
        };
        if self.locals.contains(name.as_str()) {
            return None;
        }
        path.reverse();
        let bytes = expr.span.bytes();
        // Lines are filled in at the end.
        self.references.push(Reference {
            name: name.clone(),
            bytes,
            line: 0,
            path,
            is_called: false,
        });
        self.references.last_mut()
    }
}

fn step_of(key: &Expr) -> Step {
    match &*key.node {
        Node::Str(name) => Step::Key { name: name.clone(), bytes: key.span.bytes() },
        Node::Int(index) => Step::Index(*index),
        _ => Step::Computed,
    }
}

fn names_of(target: &Target) -> impl Iterator<Item = &str> {
    target.names().into_iter().map(Text::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jinja::Outline;

    /// Each reference as the text at its spans spells it, with `?` for a computed step.
    fn spelled(text: &str) -> Vec<String> {
        let spell = |reference: Reference| {
            let mut steps = vec![text[reference.bytes].to_owned()];
            steps.extend(reference.path.into_iter().map(|step| match step {
                Step::Key { bytes, .. } => text[bytes].to_owned(),
                Step::Index(index) => index.to_string(),
                Step::Computed => "?".to_owned(),
            }));
            steps.join("/") + if reference.is_called { "()" } else { "" }
        };
        Outline::of(text).references().unwrap().into_iter().map(spell).collect()
    }

    #[test]
    fn a_reference_has_its_path_and_marks_what_is_computed() {
        assert_eq!(
            spelled("é {{ (a).b['c' 'd'][0][e ~ 'x'].f | g(h, i=j.k()) is l }} {{ m().n }}"),
            ["a/b/'c' 'd'/0/?/f", "e", "h", "j/k()", "m()"]
        );
    }

    #[test]
    fn the_template_s_own_names_are_no_references() {
        for (text, expected) in [
            ("{% set a = a %}{{ a }}{{ b }}", &["a", "b"][..]),
            ("{# {{ a }} #}{% raw %}{{ b }}{% endraw %}{{ 'c' }} d", &[]),
            (
                "{% for a, b in c if a %}{{ b }}{{ loop }}{% else %}{{ a }}{% endfor %}{{ b }}",
                &["c", "a", "b"],
            ),
            (
                "{% if a %}{% set b, c = 1, 2 %}{% else %}{% set b = 3 %}{% endif %}{{ b }}{{ c }}",
                &["a", "c"],
            ),
            ("{% with a = a %}{{ a }}{% set b = 1 %}{% endwith %}{{ b }}", &["a", "b"]),
            (
                "{% macro m(a, b=c) %}{{ a }}{{ n(d) }}{{ caller() }}{% endmacro %}{% set n = m %}",
                &["c", "d"],
            ),
            (
                "{% from a import b as c %}{% import_yaml d as e %}{{ b }}{{ c }}{{ e }}",
                &["a", "d", "b"],
            ),
            (
                "{% call(a) b() %}{{ a }}{{ c }}{% endcall %}{% set d %}{{ e }}{% endset %}{{ d }}",
                &["b()", "c", "e"],
            ),
        ] {
            assert_eq!(spelled(text), expected, "{text}");
        }
    }

    #[test]
    fn lines_count_from_one() {
        let references = Outline::of("{{ a }}\r\n\r\n{{ [1,\r\nb] }}").references().unwrap();
        let lines: Vec<u32> = references.iter().map(|reference| reference.line).collect();
        assert_eq!(lines, [1, 4]);
    }

    #[test]
    fn a_template_that_does_not_parse_has_no_list() {
        assert_eq!(Outline::of("{{ a }}{% if %}").references(), None);
    }
}
