//! The variables that Ansible's templates and bare conditions read.

use crate::ansible::render::TemplateStyle;
use crate::fleet::references::templates::{Descent, without_tags};
use crate::fleet::references::{Collector, Kind};
use crate::format::yaml::events::Scalar;
use crate::jinja::{self, Given, Layout, Outline, Reference, Step, is_template};
use crate::source::outline::Node;
use crate::source::{HOLE, Spelling};
use crate::value::KeyPath;

/// The filters that look at one attribute of each item, with that argument's position.
const BY_ATTRIBUTE: [(&str, usize); 6] = [
    ("selectattr", 0),
    ("rejectattr", 0),
    ("groupby", 0),
    ("sum", 0),
    ("sort", 2),
    ("map", usize::MAX),
];

/// Reads the templates of one place.
#[derive(Clone, Copy, Default)]
pub struct Expressions<'a> {
    /// The variables of the loop that the place is in.
    pub locals: &'a [&'a str],
}

impl Expressions<'_> {
    /// Reads a mapping whose keys are variables.
    pub fn data(self, out: &mut Collector, node: &Node) {
        out.data(node, &|out, scalar| self.scalar(out, scalar));
    }

    /// Reads one variable's name and value.
    pub fn variable(self, out: &mut Collector, name: &Spelling, value: &Node) {
        out.entry(name, value, &|out, scalar| self.scalar(out, scalar));
    }

    /// Reads all that Ansible renders in a value.
    pub fn value(self, out: &mut Collector, node: &Node) {
        for scalar in node.scalars() {
            self.scalar(out, scalar);
        }
    }

    pub fn scalar(self, out: &mut Collector, scalar: &Scalar) {
        let is_verbatim = matches!(scalar.properties.tag.as_deref(), Some("!unsafe" | "!vault"));
        if is_template(&scalar.text) && !is_verbatim {
            self.text(out, &Spelling::of_scalar(scalar, out.text));
        } else {
            out.string(&scalar.text);
        }
    }

    /// Reads a string that may hold a template.
    pub fn text(self, out: &mut Collector, written: &Spelling) {
        let text = written.text();
        if !is_template(text) {
            return out.string(text);
        }
        if !text.starts_with('{') || !text.ends_with('}') {
            out.string(without_tags(written).text());
        }
        let mut style = TemplateStyle::default();
        let body = style.read_header(text, out.source.whole(), false).unwrap_or(text);
        let body = written.part(text.len() - body.len()..text.len());
        let fault_count = out.found.faults.len();
        out.inside(&body, |out| self.template(out, body.text(), &style.layout, Some(1)));
        out.place_faults(fault_count, body.offset(0).unwrap_or_default());
    }

    /// Reads a condition, or a list of them.
    pub fn conditions(self, out: &mut Collector, node: &Node) {
        for scalar in node.scalars() {
            self.condition(out, &Spelling::of_scalar(scalar, out.text));
        }
    }

    /// Reads an expression without braces. Ansible first renders any template in it.
    pub fn condition(self, out: &mut Collector, written: &Spelling) {
        let mut expression = written.clone();
        if is_template(written.text()) {
            self.text(out, written);
            let tags = Outline::of(written.text()).tags;
            if tags.iter().any(|tag| tag.kind != jinja::TagKind::Print) {
                return;
            }
            expression = written.with_holes(tags.into_iter().map(|tag| tag.bytes));
        }
        let mut whole = Spelling::unplaced("{{ ");
        whole.push(&expression);
        whole.push(&Spelling::unplaced(" }}"));
        // A hole parses as a letter of a name, and is put back into the names that it is in.
        let text = whole.text().replace(HOLE, "_");
        let first = out.found.references.len();
        out.inside(&whole, |out| {
            self.template(out, &text, &Layout::default(), None);
            for name in out.found.references[first..].iter_mut().flat_map(|it| &mut it.path) {
                let with_holes = name.bytes.clone().and_then(|bytes| whole.text().get(bytes));
                if let Some(text) = with_holes.filter(|text| text.contains(HOLE)) {
                    name.text = text.into();
                    name.bytes = None;
                }
            }
        });
        // `when: "{{ flag }}"` is a habit, and no way to compute a name.
        if expression.text().trim().len() == 1 && expression.text().contains(HOLE) {
            out.found.references.truncate(first);
        }
    }

    /// Reads a template. The offsets of what it finds are those of `text`.
    pub fn template(self, out: &mut Collector, text: &str, layout: &Layout, line: Option<u32>) {
        for reference in out.template(text, layout, line).references {
            if !self.locals.contains(&reference.name.as_str()) {
                self.reference(out, reference);
            }
        }
    }

    fn reference(self, out: &mut Collector, Reference { name, bytes, path, .. }: Reference) {
        let descent = match (name.as_str(), path.as_slice()) {
            ("lookup" | "query" | "q", [Step::Call(given), rest @ ..]) => {
                if !rest.contains(&Step::Recalled) {
                    self.lookup_call(out, given, rest, bytes);
                }
                return;
            }
            // Only Jinja's own functions can be called.
            (_, [Step::Call(_), ..]) => return,
            ("vars", steps) => Descent::along(Vec::new(), steps),
            ("hostvars", steps) => return of_hosts(out, steps, bytes),
            (_, steps) => Descent::along(vec![Spelling::written(&name, bytes.start)], steps),
        };
        if let Some(descent) = descent {
            out.descend(&descent, Kind::Expression, bytes);
        }
    }

    fn lookup_call(self, out: &mut Collector, given: &[Given], rest: &[Step], place: Place) {
        let mut positional = given.iter().filter(|it| it.keyword.is_none());
        let Some(plugin) = positional.next().and_then(|it| it.texts.first()) else { return };
        let is_guarded =
            given.iter().any(|it| matches!(it.keyword.as_deref(), Some("default" | "errors")));
        for term in positional.flat_map(|it| &it.texts) {
            // A lookup renders its terms once more.
            if is_template(term.text()) && term.bytes().is_some() {
                out.inside(term, |out| self.template(out, term.text(), &Layout::default(), None));
            }
            let first = out.found.references.len();
            lookup(out, plugin.text(), term, rest, place.clone());
            for reference in &mut out.found.references[first..] {
                reference.is_guarded |= is_guarded;
            }
        }
    }
}

type Place = std::ops::Range<usize>;

/// The path of the host's own variables that must exist for a reference, as far as it is written out.
pub fn needed_path(reference: &Reference) -> Option<KeyPath> {
    let descent = match (reference.name.as_str(), reference.path.as_slice()) {
        ("lookup" | "query" | "q", [Step::Call(given), rest @ ..]) => match given.as_slice() {
            [plugin, name] if plugin.texts.first()?.text().ends_with("vars") => {
                Descent::along(name.texts.get(..1)?.to_vec(), rest)
            }
            _ => None,
        },
        ("hostvars", _) | (_, [Step::Call(_), ..]) => None,
        ("vars", steps) => Descent::along(Vec::new(), steps),
        (name, steps) => Descent::along(vec![Spelling::unplaced(name)], steps),
    };
    let keys = descent.filter(|it| !it.is_guarded)?.keys;
    let path: KeyPath =
        keys.iter().map(Spelling::text).take_while(|key| !key.contains(HOLE)).collect();
    (!path.steps().is_empty()).then_some(path)
}

/// Reads one term of a lookup, to whose result the steps `rest` are applied.
pub fn lookup(out: &mut Collector, plugin: &str, term: &Spelling, rest: &[Step], place: Place) {
    let term = without_tags(term);
    match plugin.rsplit('.').next() {
        Some("vars") => {
            if let Some(descent) = Descent::along(vec![term], rest) {
                out.descend(&descent, Kind::Expression, place);
            }
        }
        Some("varnames" | "merge_variables") => {
            let names = Spelling::unplaced(&names_matching(term.text()));
            out.refer(&[names], Kind::Expression, term.extent().unwrap_or(place)).is_guarded = true;
        }
        Some("template") => out.name_file(term.text(), Some(&Layout::default()), place.start),
        _ => {}
    }
}

/// A text with holes that fits all names in which the regular expression is found.
fn names_matching(regex: &str) -> String {
    if regex.contains(['|', '(']) {
        return HOLE.into();
    }
    let mut pattern = String::from_iter((!regex.starts_with('^')).then_some(HOLE));
    let mut letters = regex.trim_start_matches('^').trim_end_matches('$').chars();
    while let Some(letter) = letters.next() {
        if letter.is_alphanumeric() || letter == '_' {
            pattern.push(letter);
            continue;
        }
        // A class, a count or an escape is passed over, and a letter that may be left out is too.
        let skipped_to = match letter {
            '[' => Some(']'),
            '{' => Some('}'),
            '\\' => letters.clone().next(),
            _ => None,
        };
        if let Some(last) = skipped_to {
            letters.find(|it| *it == last);
        }
        if matches!(letter, '*' | '?' | '{') {
            pattern.pop();
        }
        pattern.push(HOLE);
    }
    pattern.extend((!regex.ends_with('$')).then_some(HOLE));
    pattern
}

/// Reads what is done with `hostvars`.
fn of_hosts(out: &mut Collector, steps: &[Step], place: Place) {
    let steps = steps.strip_prefix(&[Step::Recalled]).unwrap_or(steps);
    let of_host = match steps {
        [Step::Key(method), Step::Call(_), rest @ ..] if method.text() != "keys" => rest,
        [Step::Key(_), Step::Call(_), ..] | [Step::Contains(_), ..] => return,
        [Step::Key(_), rest @ ..] => rest,
        [Step::Filter(name, _), ..] if name == "list" => return,
        all => all,
    };
    // What is left may be a list of hosts, of each of which some filters take one variable.
    let mut rest = of_host;
    while let [Step::Filter(name, given), after @ ..] = rest {
        let position = BY_ATTRIBUTE.iter().find(|(filter, _)| name == filter).map(|it| it.1);
        let attribute = position.and_then(|position| Given::among(given, position, "attribute"));
        if let Some(path) = attribute.and_then(|it| it.texts.first()) {
            out.refer(&path.split("."), Kind::Expression, place.clone()).is_guarded = true;
            if name == "map" {
                return;
            }
        } else if !["list", "first", "last", "select"].contains(&name.as_str()) {
            break;
        }
        rest = after;
    }
    let is_of_each = matches!(steps, [Step::Key(_), Step::Call(_), Step::Loop]);
    if let Some(descent) = Descent::along(Vec::new(), if is_of_each { &[] } else { rest }) {
        let first = out.found.references.len();
        out.descend(&descent, Kind::Expression, place);
        // Whether another host has the key says nothing about this one.
        for reference in &mut out.found.references[first..] {
            reference.is_guarded = true;
        }
    }
}
