//! Where code spells the variable that a class's parameter is.

use std::ops::Range;
use std::path::PathBuf;

use super::lines::Lines;
use crate::fleet::references::holds;
use crate::puppet::environment::Environment;
use crate::puppet::syntax;
use crate::puppet::syntax::ast::{Definition, Expr, Kind, Role, canonical};
use crate::value::Origin;

/// Finds one parameter in one file after another.
struct Finder<'a> {
    class: &'a str,
    name: &'a str,
    /// The lines of the present file, each once for each time that it has the variable or an
    /// argument for it.
    variables: Vec<Origin>,
    arguments: Vec<Origin>,
    /// The ERB templates that the class renders, as `NamedFile` names them.
    templates: Vec<String>,
}

/// The bytes of the parameter's name wherever it is read or passed. Its declaration is not among
/// them.
pub fn spellings(environment: &Environment, key: &str) -> Vec<(PathBuf, Range<usize>)> {
    let Some((class, name)) = key.rsplit_once("::") else { return Vec::new() };
    let mut finder =
        Finder { class, name, variables: Vec::new(), arguments: Vec::new(), templates: Vec::new() };
    let mut found = Vec::new();
    for path in environment.all_code().into_iter().chain(environment.all_ruby()) {
        let Ok(text) = environment.files.read_text(&path) else { continue };
        let is_own = finder.templates.iter().any(|name| path.ends_with(name));
        if !holds(text.as_bytes(), name) || !(is_own || holds(text.as_bytes(), class)) {
            continue;
        }
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("pp") if let Ok(manifest) = environment.manifest_at(&path) => {
                finder.code(manifest.body.iter(), false);
                for definition in &manifest.definitions {
                    finder.code(definition.code.expressions(), finder.is_seen_in(definition));
                }
            }
            Some("epp") if let Ok(template) = environment.template_at(&path) => {
                finder.code(template.expressions(), false);
            }
            Some("pp" | "epp" | "rb") => {}
            _ if let Ok(template) = environment.erb_at(&path) => finder.erb(&template, is_own),
            _ => {}
        }
        found.extend(finder.take_bytes(&text).into_iter().map(|bytes| (path.clone(), bytes)));
    }
    found
}

impl Finder<'_> {
    /// Whether the bare name means the parameter in this definition.
    fn is_seen_in(&self, definition: &Definition) -> bool {
        let Role::Class { parent } = &definition.role else { return false };
        let mut assigned = definition.code.body.iter().flat_map(Expr::assigned_variables);
        definition.name == self.class
            || (parent.as_deref().is_some_and(|parent| canonical(parent) == self.class)
                && definition.code.parameter(self.name).is_none()
                && !assigned.any(|name| name == self.name))
    }

    fn is_it(&self, variable: &str, is_inside: bool) -> bool {
        match variable.trim_start_matches("::").rsplit_once("::") {
            Some(qualified) => qualified == (self.class, self.name),
            None => is_inside && variable == self.name,
        }
    }

    fn code<'e>(&mut self, code: impl Iterator<Item = &'e Expr>, is_inside: bool) {
        for expr in code {
            self.expression(expr, is_inside);
        }
    }

    fn expression(&mut self, expr: &Expr, is_inside: bool) {
        match &expr.kind {
            Kind::Variable(variable) if self.is_it(variable, is_inside) => {
                self.variables.push(expr.at);
            }
            Kind::Declare(_, kind, bodies)
                if kind.literal().is_some_and(|kind| kind == "class") =>
            {
                let is_of_class =
                    |title: &Expr| title.literal().is_some_and(|it| canonical(it) == self.class);
                let attributes =
                    bodies.iter().filter(|it| is_of_class(&it.title)).flat_map(|it| &it.attributes);
                let passed =
                    attributes.filter(|attribute| attribute.name.as_deref() == Some(self.name));
                self.arguments.extend(passed.map(|attribute| attribute.at));
            }
            Kind::Call(call) => {
                self.templates_of(&call.name, &call.arguments, is_inside);
                if let Some(lambda) = &call.lambda {
                    let mut assigned = lambda.body.iter().flat_map(Expr::assigned_variables);
                    let is_hidden =
                        lambda.parameter(self.name).is_some() || assigned.any(|it| it == self.name);
                    self.code(call.arguments.iter(), is_inside);
                    return self.code(lambda.expressions(), is_inside && !is_hidden);
                }
            }
            _ => {}
        }
        expr.each_child(&mut |child| self.expression(child, is_inside));
    }

    fn templates_of(&mut self, function: &str, arguments: &[Expr], is_inside: bool) {
        for (text, at) in arguments.iter().filter_map(|it| Some((it.literal()?, it.at))) {
            match function {
                "template" if is_inside => {
                    self.templates.push(text.replacen('/', "/templates/", 1));
                }
                "inline_template" if let Ok(template) = crate::erb::parse(text, at) => {
                    self.erb(&template, is_inside);
                }
                "inline_epp" if let Ok(template) = syntax::template(text, at) => {
                    self.code(template.expressions(), is_inside && arguments.len() == 1);
                }
                _ => {}
            }
        }
    }

    fn erb(&mut self, template: &crate::erb::Template, is_inside: bool) {
        for (variable, at) in template.variables() {
            if self.is_it(&variable, is_inside) {
                self.variables.push(at);
            }
        }
    }

    /// Finds the name on each line that was noted, and forgets the lines.
    fn take_bytes(&mut self, text: &str) -> Vec<Range<usize>> {
        let mut lines = Lines::new(text);
        let qualified = format!("{}::", self.class);
        let is_variable = |before: &str| {
            let openings = [
                "$",
                "${",
                "@",
                "scope['",
                "scope[\"",
                "lookupvar('",
                "lookupvar(\"",
                "?('",
                "?(\"",
            ];
            let before =
                before.strip_suffix(&qualified).map_or(before, |it| it.trim_end_matches("::"));
            openings.iter().any(|opening| before.ends_with(opening))
        };
        let is_bare = |before: &str| {
            !before.ends_with(|it: char| it.is_alphanumeric() || "_$:{'\"".contains(it))
        };
        let mut found = Vec::new();
        for at in self.variables.drain(..) {
            found.extend(lines.take(self.name, at, 0, is_variable));
        }
        for at in self.arguments.drain(..) {
            found.extend(lines.take(self.name, at, 0, is_bare));
        }
        found
    }
}
