//! The compiler as the host of an ERB template: Puppet's `TemplateWrapper` and `scope`.

mod changes;
mod shared;
mod values;

pub use shared::Renderings;

use super::{Compiler, Printed, Purpose, scope};
use crate::diagnostic::Diagnostic;
use crate::erb::{self, Host, Object, Template, Token};
use crate::format::json::{self, Flavor};
use crate::puppet::catalog::Keys;
use crate::puppet::data::{Flow, Provenance, Stop, Val, fail};
use crate::puppet::functions::Args;
use crate::value::{Origin, Text};

/// How many of a template's steps count as one of the compilation's.
const STEPS_PER_STEP: usize = 2;

struct Wrapper<'c, 'a> {
    compiler: &'c mut Compiler<'a>,
    printed: &'c mut Printed,
    /// What stands for the template's unknown parts: "template ntp/ntp.conf.erb".
    name: &'c str,
    /// Where the manifest calls the template.
    at: Origin,
    /// The instance variables that it is expected to read, sorted.
    expected: &'c [Text],
    /// It has asked for nothing but those, and all that it needed was provided.
    keeps_to_expected: bool,
}

/// What a compilation has handed to its templates. They all share it, since one template may
/// change a value that another one reads.
#[derive(Default)]
pub struct Loans {
    /// The values that a template cannot look into, by token.
    opaque: Vec<Val>,
    /// The values that a template could change in place, each with its object, by token.
    lent: Vec<(Val, Object)>,
    changed: erb::Watch,
    /// The objects of the collections among those, by address.
    collections: foldhash::HashMap<usize, Object>,
    /// How many templates are running, one inside the other.
    running: usize,
    /// Some template has changed a value in place.
    has_changes: bool,
}

impl Compiler<'_> {
    /// Prints an ERB template, which sees the variables of the code that calls it at `at`.
    pub fn render_erb(
        &mut self,
        template: &Template,
        name: &str,
        printed: &mut Printed,
        at: Origin,
    ) -> Flow<()> {
        self.render_watched(template, name, &[], printed, at).map(drop)
    }

    /// Like `render_erb`. It tells whether the text follows from the `expected` variables alone.
    fn render_watched(
        &mut self,
        template: &Template,
        name: &str,
        expected: &[Text],
        printed: &mut Printed,
        at: Origin,
    ) -> Flow<bool> {
        self.loans.running += 1;
        let mut wrapper =
            Wrapper { compiler: self, printed, name, at, expected, keeps_to_expected: true };
        let result = erb::render(template, &mut wrapper);
        wrapper.compiler.loans.running -= 1;
        result.map_err(|error| match error.help {
            None => error.with_help(format!("{at} renders it")),
            Some(_) => error,
        })?;
        wrapper.keep_changes()?;
        Ok(wrapper.keeps_to_expected)
    }

    /// Calls a function of a module by evaluating its Ruby as a template's would be.
    pub(super) fn call_ruby(&mut self, code: &Template, args: &Args) -> Flow<Val> {
        let name = format!("function {}", args.name);
        let printed = &mut Printed::new(self.detail());
        let mut wrapper = Wrapper {
            compiler: self,
            printed,
            name: &name,
            at: args.at,
            expected: &[],
            keeps_to_expected: false,
        };
        let arguments = args.values.iter().map(|it| wrapper.object(it, &Provenance::default()));
        let arguments = arguments.collect::<Flow<_>>()?;
        let method = args.name.rsplit("::").next().unwrap_or_default();
        match erb::call_function(code, method, arguments, &mut wrapper) {
            Ok(result) => wrapper.value(&result),
            Err(erb::Stop::Raise(error)) => fail(error.message),
            Err(erb::Stop::Fatal(error)) => Err(Stop::Error(error)),
            Err(_) => Ok(self.ruby_function(args)),
        }
    }
}

impl Wrapper<'_, '_> {
    /// Runs a step of the compiler, and gives its value to the template.
    fn object_from(&mut self, run: impl FnOnce(&mut Compiler) -> Flow<Val>) -> erb::Flow<Object> {
        let start = self.compiler.trail_length();
        let value = match run(self.compiler) {
            Err(Stop::Unknown(unknown)) => self.compiler.result_of(unknown, self.at),
            value => value.map_err(for_template)?,
        };
        let operands = self.compiler.trail.as_ref().map_or(&[][..], |trail| &trail[start..]);
        let provenance = Provenance::derived(&value, operands);
        self.object(&value, &provenance).map_err(for_template)
    }

    fn parse_json(&mut self, text: &Val) -> erb::Flow<Object> {
        let Some(text) = text.as_text() else {
            return Err(erb::Stop::Lacking("JSON.parse".into()));
        };
        match json::parse(text, self.at.source, Flavor::Ruby) {
            Ok(value) => self.object_from(|_| Ok(Val::from(&value))),
            Err(_) => Err(erb::Stop::raised("JSON::ParserError", "this is no JSON")),
        }
    }

    fn print_part(&mut self, object: &Object, at: Origin) -> Flow<()> {
        let value = match self.value(object)? {
            // Ruby would print what is no string in another way than Puppet.
            Val::Unknown(unknown) if !unknown.is_text => self.compiler.result_of(unknown, self.at),
            Val::Type(_) | Val::Default => self.lacking("the text of a type", at),
            value => value,
        };
        let keys = object.keys.as_deref().unwrap_or_default().to_vec();
        self.printed.add(&value, at, keys, &self.compiler.texts)
    }

    /// The unknown for a part of Ruby that a line of the template needs.
    fn lacking(&mut self, what: &str, line: Origin) -> Val {
        self.keeps_to_expected = false;
        let why = format!("needs {what} at {line}, which whowins does not run");
        let name = self.name;
        let reason = match self.compiler.purpose {
            Purpose::Catalog | Purpose::Check => name.to_owned(),
            Purpose::Files(_) => format!("{name}, which needs {what} at {line}"),
        };
        self.compiler.unknown(reason, self.at, &why)
    }
}

impl Host for Wrapper<'_, '_> {
    fn instance_variable(&mut self, name: &str) -> erb::Flow<Object> {
        let at = self.at;
        self.keeps_to_expected &=
            self.expected.binary_search_by(|it| it.as_str().cmp(name)).is_ok();
        // A parameter that has no value yet is simply not among the variables.
        self.object_from(|it| Ok(it.variable(name, at).ok().flatten().unwrap_or_default()))
    }

    fn variable(&mut self, name: &str) -> erb::Flow<Object> {
        self.keeps_to_expected = false;
        let at = self.at;
        self.object_from(|it| it.read_variable(name, at))
    }

    fn has_variable(&mut self, name: &str) -> erb::Flow<Object> {
        self.keeps_to_expected = false;
        let at = self.at;
        self.object_from(|it| it.is_set(name, at).map(Val::Bool))
    }

    fn set_variable(&mut self, name: &Text, object: &Object) -> erb::Flow<()> {
        self.keeps_to_expected = false;
        let value = self.value(object).map_err(for_template)?;
        self.compiler.loans.lend(&value, object);
        self.compiler.assign(name, value, Keys::default()).map_err(for_template)
    }

    fn classes(&mut self) -> erb::Flow<Object> {
        self.keeps_to_expected = false;
        if self.compiler.missing.anything {
            return Err(erb::Stop::Lacking("the list of all classes".into()));
        }
        self.object_from(|it| {
            let started =
                it.scopes.iter().skip(scope::TOP + 1).map(|scope| &it.table[scope.resource]);
            let named = started.filter(|it| matches!(it.reference.kind.as_str(), "Class" | "Node"));
            let names = named.map(|resource| Val::text(resource.reference.title.to_lowercase()));
            Ok([Val::text("settings")].into_iter().chain(names).collect())
        })
    }

    fn call(&mut self, function: &Text, arguments: &[Object]) -> erb::Flow<Object> {
        self.keeps_to_expected = false;
        let values = arguments.iter().map(|argument| self.value(argument));
        let values = values.collect::<Flow<Vec<_>>>().map_err(for_template)?;
        if function == "JSON.parse" {
            return self.parse_json(&values[0]);
        }
        let keys_of = |it: &Object| it.keys.as_deref().unwrap_or_default().to_vec();
        let provenances: Vec<_> =
            arguments.iter().map(|it| Provenance::computed_from(keys_of(it))).collect();
        let keys = Keys { names: None, provenance: Provenance::of_items(provenances.clone()) };
        let args = Args { name: function.clone(), values, lambda: None, at: self.at, keys };
        self.object_from(|it| {
            for (value, provenance) in args.values.iter().zip(provenances) {
                it.leave_on_trail(value, || provenance);
            }
            it.call_named(&args)
        })
    }

    fn entry(&mut self, hash: Token, key: &Object) -> erb::Flow<Option<Object>> {
        let (Some(name), Val::Unknown(hash)) = (key.as_text(), &self.compiler.loans.opaque[hash])
        else {
            return Ok(None);
        };
        let Some(entry) = hash.fact(&Val::Str(name)) else { return Ok(None) };
        let at = self.at;
        self.object_from(|it| Ok(entry.unwrap_or_else(|path| it.unknown_fact(&path, at)))).map(Some)
    }

    fn print_lines(&mut self, text: &str, at: Origin) {
        self.printed.add_lines(text, at);
    }

    fn print(&mut self, object: &Object, at: Origin) -> erb::Flow<()> {
        self.print_part(object, at).map_err(for_template)
    }

    fn follows_keys(&self) -> bool {
        self.compiler.trail.is_some()
    }

    fn spend(&mut self, steps: usize) -> erb::Flow<()> {
        self.compiler.budget.spend(steps / STEPS_PER_STEP).map_err(for_template)
    }
}

/// A function that fails raises an exception, which the template may rescue.
fn for_template(stop: Stop) -> erb::Stop {
    let error = Diagnostic::from(stop);
    if error.is_failure() && error.origin.is_none() {
        erb::Stop::raised("Puppet::ParseError", error.message)
    } else {
        erb::Stop::Fatal(Box::new(error))
    }
}

fn too_deep<T>() -> Flow<T> {
    fail("a template makes a collection that holds itself, or that is nested too deep")
}
