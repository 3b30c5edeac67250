//! `lookup` and `query`. Those that only read are answered; a command needs consent, and nothing
//! is ever written.

mod files;
mod lists;
mod tables;
mod template;

use super::filters::{collections, product};
use super::scope::Scope;
use super::uses::Used;
use crate::ansible::config::PluginKind;
use crate::ansible::config::short_name;
use crate::ansible::facts::usual_facts;
use crate::ansible::inventory::pattern;
use crate::jinja::stdlib::{re, strings};
use crate::jinja::{self, Args, Error, Host, Object, Result, fail};
use crate::outside::Program;
use crate::value::{Origin, Value};
use lists::{flatten_once, flattened, sequence};

/// An environment variable with one of these in its name is a secret.
const SECRET_WORDS: [&str; 15] = [
    "PASS", "PWD_", "_PWD", "_PW", "SECRET", "TOKEN", "KEY", "CRED", "AUTH", "PRIVATE", "SALT",
    "SESSION", "COOKIE", "DSN", "WEBHOOK",
];
/// An environment variable is also a secret if its value has a word this long of mixed letters and
/// digits, which is how keys look.
const KEY_LENGTH: usize = 16;

/// The function by which a template calls a lookup.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LookupFunction {
    /// `lookup`, which joins its results with commas.
    Lookup,
    /// `query` or `q`, which gives a list.
    Query,
}

/// A lookup that answers one term.
type TermLookup<'a> = fn(&mut Scope<'a>, &str, &Args) -> Result<Vec<Object>>;

impl<'a> Scope<'a> {
    pub(super) fn look_up(&mut self, args: &Args, function: LookupFunction) -> Result<Object> {
        let name = args.pick(["name"])[0].required()?.str()?;
        if let Some(result) = self.project().stand_ins().result_of(name) {
            return Ok(result.into());
        }
        self.require_built_in(PluginKind::Lookup, name)?;
        let name = short_name(name);
        let terms = args
            .positional
            .iter()
            .skip(1)
            .map(|term| self.render_term(term))
            .collect::<Result<Vec<_>>>()?;
        let wants_list =
            function == LookupFunction::Query || args.keyword("wantlist").flag(false)?;
        let found = match self.run_lookup(name, &terms, args) {
            // Ansible would not have met a limit of whowins, and so has no error to ignore.
            Err(Error::Failed(cause))
                if cause.is_failure() && args.keyword("errors").str("strict")? != "strict" =>
            {
                return Ok(if wants_list { Vec::new().into() } else { Object::None });
            }
            other => other?,
        };
        match found.as_slice() {
            _ if wants_list || found.is_empty() => Ok(found.into()),
            [only] => Ok(only.clone()),
            several => match several.iter().map(Object::str).collect::<Result<Vec<_>>>() {
                Ok(texts) => strings::join(&texts, ",").map(Object::from),
                Err(Error::Failed(_)) => Ok(found.into()),
                Err(other) => Err(other),
            },
        }
    }

    /// Runs the lookup of a `with_` loop, whose terms are rendered already.
    pub(super) fn look_up_for_loop(&mut self, name: &str, terms: &[Object]) -> Result<Object> {
        if let Some(result) = self.project().stand_ins().result_of(name) {
            return Ok(result.items_or_self().iter().map(Object::from).collect());
        }
        self.require_built_in(PluginKind::Lookup, name)?;
        self.run_lookup(short_name(name), terms, &Args::default()).map(Object::from)
    }

    /// Renders a term once more if it is a string literal with a template in it, as in
    /// `lookup('file', '{{ name }}.txt')`.
    fn render_term(&mut self, term: &Object) -> Result<Object> {
        let (Object::Str(text), Some(string)) = (term.untraced(), self.running.last()) else {
            return Ok(term.clone());
        };
        let is_literal = || string.text.contains(text.as_str()) || !self.is_lazy();
        if !jinja::is_template(text)
            || !is_literal()
            || !self.config().templates.allows_embedded_templates
        {
            return Ok(term.clone());
        }
        let name = string.variable.clone();
        let written = Value::text(text, string.origin);
        let written = if string.is_secret { written.into_secret() } else { written };
        self.object(&name, &written)
    }

    fn run_lookup(&mut self, name: &str, terms: &[Object], args: &Args) -> Result<Vec<Object>> {
        let is_lazy = self.is_lazy();
        // Most lookups answer each term on its own, and join the answers.
        let mut each = |answer: TermLookup<'a>| {
            let answers = terms.iter().map(|term| answer(self, &term.text()?, args));
            answers.collect::<Result<Vec<_>>>().map(|answers| answers.concat())
        };
        let rows = |rows: Vec<Object>| {
            rows.iter().map(|row| flatten_once(&row.items()?).map(Object::from)).collect()
        };
        match name.strip_prefix("community.general.").unwrap_or(name) {
            "env" => each(Self::environment),
            "vars" => each(Self::variable_named),
            "varnames" => each(Self::varnames),
            "file" => each(Self::file),
            "unvault" => each(|scope, name, _| Ok(vec![scope.file_contents(name)?])),
            "fileglob" => each(Self::file_glob),
            "template" => each(Self::template_file),
            "ini" => each(Self::ini_value),
            "csvfile" => each(Self::csv_value),
            "pipe" => {
                each(|scope, command, _| Ok(vec![scope.output_of(command)?.trim_end().into()]))
            }
            "lines" => each(|scope, command, _| {
                Ok(scope.output_of(command)?.lines().map(Object::from).collect())
            }),
            "first_found" => self.first_found(terms, args),
            "inventory_hostnames" => self.hosts_matching(terms),
            "list" => Ok(terms.to_vec()),
            "items" => flatten_once(terms),
            "flattened" => flattened(terms),
            "indexed_items" => Ok(flatten_once(terms)?
                .into_iter()
                .enumerate()
                .map(|(at, item)| Object::tuple(vec![at.into(), item]))
                .collect()),
            "dict" => {
                let entries =
                    terms.iter().map(|term| collections::to_items(term, &Args::default())?.items());
                entries.collect::<Result<Vec<_>>>().map(|entries| entries.concat())
            }
            "sequence" if terms.is_empty() && is_lazy => sequence("", args),
            "sequence" => each(|_, term, args| sequence(term, args)),
            "subelements" if matches!(terms.len(), 2 | 3) => lists::subelements(terms),
            // Since 2.19 a string among their terms stands for its letters.
            "nested" if is_lazy => rows(product(terms, 1)?),
            "together" if is_lazy => rows(collections::zip(terms, Some(Object::None))?),
            "nested" | "cartesian" => rows(product(&lists::each_as_list(terms)?, 1)?),
            "together" => rows(collections::zip(&lists::each_as_list(terms)?, Some(Object::None))?),
            "password" => each(Self::stored_password),
            "random_choice" => {
                Err(Error::unknown("the lookup random_choice gives another value each time"))
            }
            _ => Err(self.lacks("lookup", name)),
        }
    }

    fn environment(&mut self, term: &str, args: &Args) -> Result<Vec<Object>> {
        let name = term.split_whitespace().next().unwrap_or_default();
        if self.options().withholds_variable(name) {
            return Err(Error::unknown(format!("the environment variable {name} is left out")));
        }
        let found = self.options().variable(name).map(|text| {
            let name = name.to_uppercase();
            let value = Value::text(text, Origin::BUILT_IN);
            let is_secret =
                SECRET_WORDS.iter().any(|word| name.contains(word)) || looks_secret(text);
            if is_secret { value.into_secret() } else { value }
        });
        self.note_use(|| Used::other(format!("the environment variable {name}"), found.clone()));
        Ok(vec![found.as_ref().map_or_else(|| args.keyword("default").or(""), Object::from)])
    }

    fn variable_named(&mut self, name: &str, args: &Args) -> Result<Vec<Object>> {
        let found = self.read_as_key(name)?.or(args.keyword("default").given()?.cloned());
        let found = found.unwrap_or_else(|| Object::undefined_variable(name));
        if !self.is_lazy() {
            found.is_defined_or_fail()?;
        }
        Ok(vec![found])
    }

    fn varnames(&mut self, pattern: &str, _args: &Args) -> Result<Vec<Object>> {
        self.depend_on_host();
        let names_facts = pattern.contains("ansible_");
        let pattern = re::Pattern::new(pattern, re::Flags::default())?;
        if self.has_unknown_fact_variables() {
            for fact in usual_facts() {
                if names_facts || pattern.search(&fact)?.is_some() {
                    return Err(Error::unknown(
                        "varnames may find facts here, and no --facts-dir supplies them",
                    ));
                }
            }
        }
        let names = self.variable_names().into_iter().map(Object::from).collect();
        jinja::common::kept(names, |name| Ok(pattern.search(name.str()?)?.is_some()))
    }

    fn hosts_matching(&mut self, terms: &[Object]) -> Result<Vec<Object>> {
        let patterns = terms.iter().map(Object::str).collect::<Result<Vec<_>>>()?;
        let terms: Vec<_> =
            patterns.iter().flat_map(|it| pattern::split(it, self.config().version)).collect();
        let nodes = pattern::select(self.inventory(), &terms)
            .map(|selection| selection.nodes)
            .unwrap_or_default();
        Object::from(&self.host_names(&nodes)).items()
    }

    /// Runs the command of `pipe` or `lines` in the playbook's directory, and returns what it
    /// prints.
    fn output_of(&mut self, command: &str) -> Result<String> {
        let directory = std::path::Path::new(".").join(self.base_directory());
        let program = Program::in_project("/bin/sh", self.files())
            .arguments(["-c", r#"cd "$1" && exec /bin/sh -c "$2""#, "sh"])
            .arguments([directory.as_os_str(), command.as_ref()])
            .shown_as("the command of a pipe or lines lookup");
        let output = self
            .project()
            .outside()
            .run(&program)
            .result
            .map_err(|failure| Error::unknown(failure.to_string()))?;
        if !output.status.success() {
            return fail(format!("the command of a lookup ended with {}", output.status));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// Whether the text has a URL with a password in it, or something like a key.
fn looks_secret(text: &str) -> bool {
    let has_login = text.split_once("://").and_then(|(_, rest)| rest.split_once('@')).is_some();
    let is_key = |word: &str| {
        word.len() >= KEY_LENGTH
            && word.contains(char::is_numeric)
            && word.contains(char::is_alphabetic)
    };
    has_login || text.split(|letter: char| !letter.is_alphanumeric()).any(is_key)
}
