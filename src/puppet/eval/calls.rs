//! Calls: which function a name means, and how functions, lambdas and templates get their arguments.

use std::rc::Rc;

use super::branches::Effects;
use super::budget::YIELD_STEPS;
use super::opaque::module_of;
use super::scope::{Layer, TOP};
use super::{Compiler, Printed};
use crate::puppet::catalog::Keys;
use crate::puppet::data::{Entries, Flow, Stop, Unknown, Val, fail};
use crate::puppet::functions::{self, Args, Body, Function};
use crate::puppet::role_function::RoleFunction;
use crate::puppet::syntax::ast::{Call, Lambda, Parameter, Space, canonical};
use crate::value::{Origin, Text};

/// The functions that a server has from PuppetDB's plug-in, and not from a module.
const SERVER_FUNCTIONS: [&str; 1] = ["puppetdb_query"];

/// The helpers that the templates and files of two widely used modules rest on. They only compute,
/// and differ between versions, so the module's own Ruby is evaluated as a template's is.
const EVALUATED: [&str; 4] = [
    "apache::bool2httpd",
    "postgresql::postgresql_acls_to_resources_hash",
    "postgresql::postgresql_escape",
    "postgresql::postgresql_password",
];

/// Which variables a template sees, besides its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    Global,
    Caller,
}

impl Compiler<'_> {
    pub(super) fn call(&mut self, call: &Call, at: Origin) -> Flow<Val> {
        let start = self.trail_length();
        let (values, mut keys) = self.with_keys(|it| it.eval_all(&call.arguments))?;
        keys.provenance = self.provenance_of_list(&values, start);
        let name =
            if call.name.starts_with(':') { canonical(&call.name) } else { call.name.clone() };
        self.call_named(&Args { name, values, lambda: call.lambda.as_deref(), at, keys })
    }

    pub fn call_named(&mut self, args: &Args) -> Flow<Val> {
        self.budget.spend(args.values.len() / 4)?;
        self.nested(|it| it.dispatch(args))
    }

    fn dispatch(&mut self, args: &Args) -> Flow<Val> {
        if let Some(function) = functions::built_in(&args.name) {
            return self.call_native(function, args);
        }
        if let Some(id) = self.find(Space::Functions, &args.name)? {
            let function = self.definition(id).clone();
            let was_in_function = std::mem::replace(&mut self.is_in_function, true);
            let result = self.in_bare_scope(TOP, |it| {
                it.apply(&function.code, args.values.clone(), &args.keys, args)
            });
            self.is_in_function = was_in_function;
            return match result {
                // Puppet does not check what `return` gives against the function's type.
                Err(Stop::Return(value)) => Ok(value),
                other => other,
            };
        }
        if let Some(function) =
            functions::of_stdlib(&args.name).filter(|_| self.environment.has_stdlib())
        {
            return self.call_native(function, args);
        }
        if let Some(result) = self.hiera.stand_ins.result_of(&args.name) {
            return Ok(result.into());
        }
        if args.name.contains("::")
            && !args.name.starts_with("stdlib::")
            && self.is_missing(&args.name)
        {
            let unknown = self.of_missing_module(
                format!("function {}", args.name),
                module_of(&args.name),
                args.at,
            );
            return Ok(self.with_lambda_skipped(unknown, args));
        }
        if EVALUATED.contains(&args.name.as_str())
            && let Some(code) = self.environment.ruby_function(&args.name)
        {
            return self.call_ruby(&code, args);
        }
        if !self.is_ruby_function(&args.name) {
            return Err(self
                .not_found("function", &args.name)
                .suggesting(&args.name, functions::names())
                .into());
        }
        if let Some(function) = self.environment.role_function()
            && let [Val::Str(role)] = args.values.as_slice()
            && function.name == args.name
        {
            return self.take_role(function, role, args.at);
        }
        let unknown = self.ruby_function(args);
        Ok(self.with_lambda_skipped(unknown, args))
    }

    /// A function that is not run does not call its lambda either.
    fn with_lambda_skipped(&mut self, result: Val, args: &Args) -> Val {
        match result {
            Val::Unknown(cause) if args.lambda.is_some() => self.skip_call(cause, args),
            result => result,
        }
    }

    /// Whether a function of this name exists, which is unknown if a missing module could have it.
    pub fn has_function(&mut self, name: &Text, at: Origin) -> Flow<Val> {
        let native = functions::built_in(name).or_else(|| functions::of_stdlib(name));
        if native.is_some()
            || self.environment.has_ruby_function(name)
            || self.find(Space::Functions, name)?.is_some()
        {
            return Ok(Val::Bool(true));
        }
        if self.is_missing(name) || self.is_ruby_function(name) {
            return Ok(self.unknown(
                format!("function {name}"),
                at,
                "may come from a missing module",
            ));
        }
        Ok(Val::Bool(false))
    }

    /// Does what the project's function for roles is assumed to do.
    fn take_role(&mut self, function: &RoleFunction, role: &str, at: Origin) -> Flow<Val> {
        self.gap(at, function.assumption());
        self.in_bare_scope(TOP, |it| {
            it.note_assignment(&function.variable, at);
            it.assign_if_unset(&function.variable, Val::text(function.value_of(role)));
        });
        if let Some(class) = function.class_of(role).filter(|_| !self.skips_declarations()) {
            self.include(&[class], at)?;
        }
        Ok(Val::Undef)
    }

    pub fn is_ruby_function(&self, name: &str) -> bool {
        let is_elsewhere = self.environment.lacks("stdlib") && functions::is_in_stdlib(name);
        is_elsewhere
            || SERVER_FUNCTIONS.contains(&name)
            || self.environment.has_ruby_function(name)
            || (!name.contains("::")
                && functions::built_in(name).or(functions::of_stdlib(name)).is_none()
                && self.environment.first_missing().is_some())
    }

    pub fn ruby_function(&mut self, args: &Args) -> Val {
        self.unknown(format!("function {}", args.name), args.at, "needs Ruby, which is not run")
    }

    fn call_native(&mut self, function: &Function, args: &Args) -> Flow<Val> {
        let args = &*functions::old_kind::converted(args);
        function.check_arity(args)?;
        if function.validates_text()
            && args.get(0).any_unknown(&|unknown| unknown.secret().is_some())
        {
            self.unread_secret(args.at, &format!("whether {} passes", args.name));
        }
        let result = match function.body {
            Body::Whole(body) => {
                args.values.iter().try_for_each(|value| self.budget.read(value))?;
                args.read_whole(body)
            }
            Body::Shape(body) => {
                args.values.iter().try_for_each(|it| self.budget.skim(it)).and_then(|()| body(args))
            }
            Body::Compiling(body) | Body::Declaring(body) => body(self, args),
        };
        match result {
            Ok(value) => self.budget.admit(value),
            Err(Stop::NotModelled) => Ok(self.ruby_function(args)),
            Err(Stop::Unknown(cause))
                if args.lambda.is_some() || matches!(function.body, Body::Declaring(_)) =>
            {
                Ok(self.skip_call(cause, args))
            }
            Err(stop) => Err(stop),
        }
    }

    fn skip_call(&mut self, cause: Rc<Unknown>, args: &Args) -> Val {
        let message =
            format!("what {} is given depends on {}, so it is left out", args.name, cause.reason);
        let unknown = self.result_of(cause, args.at);
        let mut effects =
            Effects { declares: functions::declares(&args.name), ..Effects::default() };
        for statement in args.lambda.iter().flat_map(|lambda| &lambda.body) {
            self.skip(statement, &unknown, &mut effects);
        }
        self.report_skipped(&effects, args.at, message);
        unknown
    }

    /// Calls the lambda that a function was given.
    pub fn yield_to(&mut self, args: &Args, values: Vec<Val>) -> Flow<Val> {
        let lambda = args.block()?;
        self.budget.spend(YIELD_STEPS)?;
        let provenance = self.provenance_of_yielded(&values, args)?;
        let keys = Keys { names: args.keys.names.clone(), provenance };
        match self.with_keys(|it| it.apply(lambda, values, &keys, args)) {
            Err(Stop::Next(value)) => Ok(value),
            other => other.map(|(value, _)| value),
        }
    }

    fn apply(&mut self, code: &Lambda, values: Vec<Val>, keys: &Keys, args: &Args) -> Flow<Val> {
        self.in_layer(Layer::local(), |it| {
            let given = values.len();
            let mut values = values.into_iter();
            for (index, parameter) in code.parameters().iter().enumerate() {
                let value = match (&parameter.default, values.len()) {
                    (Some(default), 0) if parameter.takes_rest => {
                        Val::array(it.eval(default)?.items().to_vec())
                    }
                    (Some(default), 0) => it.eval(default)?,
                    _ if parameter.takes_rest => values.by_ref().collect(),
                    _ => match values.next() {
                        Some(value) => value,
                        None => {
                            return fail(format!(
                                "{} gets no value for ${}",
                                args.name, parameter.name
                            ));
                        }
                    },
                };
                it.bind(parameter, value, keys.part(&Val::count(index)), &args.name)?;
            }
            if values.next().is_some() {
                return fail(format!(
                    "{} is given {given} values for {} parameters",
                    args.name,
                    code.parameters().len()
                ));
            }
            let result = it.statements(&code.body)?;
            it.check_result(code, result, args)
        })
    }

    fn check_result(&mut self, code: &Lambda, result: Val, args: &Args) -> Flow<Val> {
        if let Some(returns) = &code.returns {
            let of_type = self.annotation(returns)?;
            self.require_type(&of_type, &result, returns.at, || {
                format!("the result of {}", args.name)
            })?;
        }
        Ok(result)
    }

    fn bind(&mut self, parameter: &Parameter, value: Val, keys: Keys, owner: &str) -> Flow<()> {
        self.check_parameter(parameter, &value, &|| {
            format!("the parameter ${} of {owner}", parameter.name)
        })?;
        self.assign(&parameter.name, value, keys)
    }

    pub(super) fn check_parameter(
        &mut self,
        parameter: &Parameter,
        value: &Val,
        subject: &dyn Fn() -> String,
    ) -> Flow<()> {
        let Some(annotation) = &parameter.of_type else { return Ok(()) };
        let of_type = self.annotation(annotation)?;
        self.budget.read(value)?;
        let is_for_each = parameter.takes_rest && !of_type.is_for_arrays();
        let values = if is_for_each { value.items() } else { std::slice::from_ref(value) };
        values
            .iter()
            .try_for_each(|value| self.require_type(&of_type, value, parameter.at, subject))
    }

    /// Renders EPP with the hash that is the call's second argument.
    pub fn render_template(
        &mut self,
        template: &Lambda,
        sight: Sight,
        printed: Printed,
        args: &Args,
    ) -> Flow<Val> {
        let given = if args.get(1).is_undef() { &Entries::default() } else { args.hash(1)? };
        let render = |it: &mut Self| {
            it.in_layer(Layer::local(), |it| {
                it.bind_by_name(template, given, args)?;
                it.statements(&template.body)
            })
        };
        let outer_keys = std::mem::take(&mut self.printed_keys);
        self.printed.push(printed);
        let result = if sight == Sight::Caller {
            render(self)
        } else {
            self.in_bare_scope(self.scope().global, render)
        };
        let printed = self.printed.pop().expect("it was pushed above");
        self.keys_used.extend(std::mem::replace(&mut self.printed_keys, outer_keys));
        result?;
        printed.into_value(&mut self.texts)
    }

    fn bind_by_name(&mut self, template: &Lambda, given: &Entries, args: &Args) -> Flow<()> {
        let keys = args.keys.part(&Val::count(1));
        for (name, value) in given {
            let name = Text::from(name.to_string());
            match &template.parameters {
                None => self.assign(&name, value.clone(), keys.part(&Val::text(&name)))?,
                Some(declared) if declared.iter().any(|parameter| parameter.name == name) => {}
                Some(_) => return fail(format!("the template has no parameter ${name}")),
            }
        }
        for parameter in template.parameters() {
            let value = match (given.get(&Val::text(&parameter.name)), &parameter.default) {
                (None | Some(Val::Undef), Some(default)) => self.eval(default)?,
                (Some(value), _) => value.clone(),
                (None, None) => {
                    return fail(format!("the template expects a value for ${}", parameter.name));
                }
            };
            self.bind(parameter, value, keys.part(&Val::text(&parameter.name)), "the template")?;
        }
        Ok(())
    }
}
