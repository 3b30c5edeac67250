//! The variables that a template takes from its host, each with what it then does with them.

use std::ops::Range;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::parser::Parser;
use super::spelled::{Given, Speller};
use super::tokens::tokenize_laid_out;
use super::{
    Action, Argument, Comparison, Expr, Include, Layout, Loop, Macro, Node, Place, Statement,
    Target,
};
use crate::diagnostic::Result;
use crate::jinja::Syntax;
use crate::source::Spelling;
use crate::value::{Origin, Text};

/// A variable of the template stands for a reference only if that has no more steps than this.
const MAX_ALIASED_STEPS: usize = 4;

/// What a template names. All offsets are bytes of its text.
#[derive(Default)]
pub struct Names {
    /// In the order of the text.
    pub references: Vec<Reference>,
    /// The files that it includes, imports or extends.
    pub templates: Vec<Spelling>,
    /// Its string literals, and the keys that it takes of its own variables.
    pub strings: Vec<Text>,
    /// Where it reads its own variables. Their paths are left out.
    pub locals: Vec<Reference>,
}

/// One place at which a template may read a variable that it has not set itself. Jinja's global
/// functions, such as `range`, count too, since a variable of that name would hide them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub name: Text,
    /// The bytes of the name.
    pub bytes: Range<usize>,
    /// What is done with the variable, from left to right.
    pub path: Vec<Step>,
    /// The name of the `set` in whose value it stands.
    pub assigned_to: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// `.name`, `[0]` or `['port_' ~ name]`
    Key(Spelling),
    Call(Vec<Given>),
    Filter(Text, Vec<Given>),
    Test(Text),
    /// `'name' in ...`
    Contains(Spelling),
    /// A loop goes over it.
    Loop,
    /// `set` gives it a name. Each use of that name is a reference of its own, with `Recalled`.
    Assigned,
    /// The steps before this one stand in a `set`, and those after it where its name is used.
    Recalled,
}

impl Names {
    /// Reads a template with every tag that Ansible or Salt may have.
    pub fn of(text: &str, layout: &Layout) -> Result<Self> {
        let syntax = Syntax { data_tags: true, ..Syntax::default() };
        let tokens = tokenize_laid_out(text, Place::Value(Origin::BUILT_IN), syntax, layout)?;
        Ok(Self::in_tree(&Parser::new(&tokens, syntax).template()?, text))
    }

    pub(super) fn in_tree(body: &[Statement], text: &str) -> Self {
        let mut finder = ReferenceFinder {
            locals: IndexSet::new(),
            macros: Vec::new(),
            aliases: HashMap::default(),
            speller: Speller::new(text),
            assigning: None,
            names: Self::default(),
        };
        finder.scope(["self"], body);
        finder.names.references.sort_by_key(|reference| reference.bytes.start);
        finder.names
    }
}

struct ReferenceFinder<'a> {
    /// The names that the template has surely set at this place, those of the innermost scope last.
    locals: IndexSet<&'a str>,
    /// The macros whose bodies are yet to be walked, those of the innermost scope last.
    macros: Vec<&'a Macro>,
    /// The names that were last set to a reference.
    aliases: HashMap<&'a str, Reference>,
    speller: Speller<'a>,
    /// The name of the innermost `set` whose value is being walked.
    assigning: Option<&'a Text>,
    names: Names,
}

/// The expressions that are yet to be walked, each with what is done with its value.
type Waiting<'a> = Vec<(&'a Expr, Vec<Step>)>;

impl<'a> ReferenceFinder<'a> {
    /// Walks a body that starts with these names set, and whose own names are not seen after it.
    fn scope(&mut self, names: impl IntoIterator<Item = &'a str>, body: &'a [Statement]) {
        let outer_locals = self.locals.len();
        let outer_macros = self.macros.len();
        self.declare(names);
        self.statements(body);
        // A macro looks names up when it is called, so it sees those that are set below it too.
        for definition in self.macros.split_off(outer_macros) {
            self.macro_body(definition);
        }
        self.locals.truncate(outer_locals);
    }

    /// Adds local names of whose values nothing is known.
    fn declare(&mut self, names: impl IntoIterator<Item = &'a str>) {
        for name in names {
            self.locals.insert(name);
            self.aliases.remove(name);
            self.speller.assign(name, None);
        }
    }

    fn statements(&mut self, body: &'a [Statement]) {
        for statement in body {
            match &statement.action {
                Action::Print(expr) | Action::Do(expr) => self.expression(expr),
                Action::Extends(name) | Action::Include(Include { name, .. }) => {
                    self.template(name);
                }
                Action::Set(Target::Name(name), value) => self.assignment(name, value),
                Action::Set(target, value) => {
                    self.expression(value);
                    self.declare(names_of(target));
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

    fn template(&mut self, name: &'a Expr) {
        self.names.templates.extend(self.speller.items(name));
        self.expression(name);
    }

    fn assignment(&mut self, name: &'a Text, value: &'a Expr) {
        let first = self.names.references.len();
        let outer = self.assigning.replace(name);
        self.follow(value, vec![Step::Assigned]);
        self.assigning = outer;
        let name = name.as_str();
        let is_assigned =
            |reference: &&mut Reference| reference.path.last() == Some(&Step::Assigned);
        self.aliases.remove(name);
        if let Some(reference) = self.names.references[first..].iter_mut().find(is_assigned) {
            let mut alias = reference.clone();
            alias.path.pop();
            if alias.path.len() <= MAX_ALIASED_STEPS {
                alias.path.push(Step::Recalled);
                self.aliases.insert(name, alias);
            } else {
                reference.path.pop();
            }
        }
        self.speller.assign(name, Some(value));
        self.locals.insert(name);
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
        self.follow(&for_loop.over, vec![Step::Loop]);
        let outer_locals = self.locals.len();
        self.declare(names_of(&for_loop.target));
        if let Some(filter) = &for_loop.filter {
            self.expression(filter);
        }
        self.scope(["loop"], &for_loop.body);
        self.locals.truncate(outer_locals);
        self.scope([], &for_loop.otherwise);
    }

    fn macro_body(&mut self, definition: &'a Macro) {
        let outer_locals = self.locals.len();
        self.declare(definition.parameters.iter().map(|parameter| parameter.name.as_str()));
        for default in definition.parameters.iter().flat_map(|parameter| &parameter.default) {
            self.expression(default);
        }
        self.scope(["caller", "varargs", "kwargs"], &definition.body);
        self.locals.truncate(outer_locals);
    }

    fn expression(&mut self, whole: &'a Expr) {
        self.follow(whole, Vec::new());
    }

    /// Walks an expression with whose value the steps `after` are taken. A chain of operators is as
    /// deep as it is long, so this does not recurse along one.
    fn follow(&mut self, whole: &'a Expr, after: Vec<Step>) {
        let mut waiting = vec![(whole, after)];
        while let Some((expr, after)) = waiting.pop() {
            let (start, path) = self.unwind(expr, after, &mut waiting);
            match &*start.node {
                Node::Name(name) => self.record(name, start, path),
                Node::Str(text) => self.names.strings.push(text.clone()),
                Node::Compare(left, rest)
                    if let [(Comparison::In | Comparison::NotIn, right)] = rest.as_slice() =>
                {
                    waiting.push((right, vec![Step::Contains(self.speller.spell(left))]));
                    waiting.push((left, Vec::new()));
                }
                Node::Capture(body) => self.scope([], body),
                Node::Macro(definition) => self.macros.push(definition),
                Node::Module(name, _) | Node::Rendering(name, _) => self.template(name),
                other => waiting.extend(other.operands().into_iter().map(|it| (it, Vec::new()))),
            }
        }
    }

    /// Returns the expression at the start of a chain of attributes, items, calls, filters and
    /// tests, and the steps from there on. `waiting` gains the keys and arguments on the way.
    fn unwind(
        &self,
        mut expr: &'a Expr,
        mut steps: Vec<Step>,
        waiting: &mut Waiting<'a>,
    ) -> (&'a Expr, Vec<Step>) {
        steps.reverse();
        loop {
            let (subject, arguments, step): (_, &[Argument], _) = match &*expr.node {
                Node::Attribute(subject, name) => {
                    (subject, &[], Step::Key(Spelling::written(name, expr.span.bytes().start)))
                }
                Node::Item(subject, key) => {
                    waiting.push((key, Vec::new()));
                    (subject, &[], Step::Key(self.speller.spell(key)))
                }
                Node::Filter(subject, name, arguments)
                    if let Some((container, others)) = extraction(name, arguments) =>
                {
                    let deeper = others.iter().flat_map(|keys| self.speller.items(keys.value()));
                    steps.extend(deeper.rev().map(Step::Key));
                    let is_of_each = name == "map";
                    let key =
                        if is_of_each { Spelling::hole() } else { self.speller.spell(subject) };
                    waiting.push((subject, Vec::new()));
                    (container, others, Step::Key(key))
                }
                Node::Filter(subject, name, arguments) => {
                    (subject, arguments, Step::Filter(name.clone(), self.speller.given(arguments)))
                }
                Node::Call(callee, arguments) => {
                    (callee, arguments, Step::Call(self.speller.given(arguments)))
                }
                Node::Test(subject, name, arguments) => {
                    (subject, arguments, Step::Test(name.clone()))
                }
                _ => break,
            };
            waiting.extend(arguments.iter().map(|argument| (argument.value(), Vec::new())));
            steps.push(step);
            expr = subject;
        }
        steps.reverse();
        (expr, steps)
    }

    fn record(&mut self, name: &Text, expr: &Expr, path: Vec<Step>) {
        if let Some(alias) = self.aliases.get(name.as_str()) {
            let mut reference = alias.clone();
            reference.path.extend(path.iter().cloned());
            self.names.references.push(reference);
        }
        let assigned_to = self.assigning.cloned();
        let mut reference =
            Reference { name: name.clone(), bytes: expr.span.bytes(), path, assigned_to };
        if self.locals.contains(name.as_str()) {
            for step in std::mem::take(&mut reference.path) {
                if let Step::Key(key) = step {
                    self.names.strings.push(key.text().into());
                }
            }
            self.names.locals.push(reference);
        } else {
            self.names.references.push(reference);
        }
    }
}

/// `key | extract(container, more)` is another way to write `container[key][more]`, and `map` can
/// apply it. Returns the container, and the arguments after it.
fn extraction<'a>(filter: &str, arguments: &'a [Argument]) -> Option<(&'a Expr, &'a [Argument])> {
    let is_extract = |name: &str| name.rsplit('.').next() == Some("extract");
    let arguments = match arguments.split_first() {
        _ if is_extract(filter) => arguments,
        Some((first, others)) if filter == "map" => {
            let Node::Str(name) = &*first.value().node else { return None };
            is_extract(name).then_some(others)?
        }
        _ => return None,
    };
    arguments.split_first().map(|(container, others)| (container.value(), others))
}

fn names_of(target: &Target) -> impl Iterator<Item = &str> {
    target.names().into_iter().map(Text::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jinja::Outline;

    /// Each reference with its keys and calls, and `?` for what is computed.
    fn spelled(text: &str) -> Vec<String> {
        let spell = |reference: Reference| {
            let mut spelled = text[reference.bytes].to_owned();
            for step in reference.path {
                match step {
                    Step::Key(key) => spelled += &format!("/{}", key.text().replace('\0', "?")),
                    Step::Call(_) => spelled += "()",
                    _ => {}
                }
            }
            spelled
        };
        let references = Outline::of(text).references().unwrap().into_iter();
        references.filter(|it| !it.path.contains(&Step::Recalled)).map(spell).collect()
    }

    #[test]
    fn a_reference_has_its_path_and_marks_what_is_computed() {
        assert_eq!(
            spelled("é {{ (a).b['c' 'd'][0][e ~ 'x'].f | g(h, i=j.k()) is l }} {{ m().n }}"),
            ["a/b/cd/0/?x/f", "e", "h", "j/k()", "m()/n"]
        );
        assert_eq!(
            spelled("{{ a['%s_b' % 1]['c{}'.format(2)][['d', e] | join('-')][1 + 1] }}"),
            ["a/?_b/c?/d-?/??", "e"]
        );
        assert_eq!(spelled("{{ a | map('extract', b, ['c', 'd']) }}"), ["a", "b/?/c/d"]);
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
    fn a_template_that_does_not_parse_has_no_list() {
        assert_eq!(Outline::of("{{ a }}{% if %}").references(), None);
    }
}
