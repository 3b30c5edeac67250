//! Expressions and statements: what each kind is, and where it is evaluated.

use std::rc::Rc;

use super::{Compiler, Printed};
use crate::diagnostic::Diagnostic;
use crate::puppet::catalog::Keys;
use crate::puppet::data::{Entries, Flow, Stop, Unknown, Val, fail};
use crate::puppet::syntax::Number;
use crate::puppet::syntax::ast::{Expr, Kind};
use crate::value::Origin;

impl Compiler<'_> {
    /// Never stops for an unknown: that becomes the value.
    pub fn eval(&mut self, expr: &Expr) -> Flow<Val> {
        if self.trail.is_some() { self.eval_traced(expr) } else { self.eval_untraced(expr) }
    }

    pub(super) fn eval_untraced(&mut self, expr: &Expr) -> Flow<Val> {
        match self.nested(|it| it.evaluate(expr)) {
            Err(Stop::Unknown(unknown)) => Ok(self.result_of(unknown, expr.at)),
            other => other.map_err(|stop| stop.or_at(expr.at)),
        }
    }

    /// What an expression gives that needed an unknown. Partly known facts become a gap only now.
    pub(super) fn result_of(&mut self, unknown: Rc<Unknown>, at: Origin) -> Val {
        match unknown.fact_path() {
            Some(path) => self.unknown_fact(path, at),
            None => unknown.anything(),
        }
    }

    /// The value of the last one.
    pub(super) fn statements(&mut self, block: &[Expr]) -> Flow<Val> {
        let start = self.keys_used.len();
        let mut value = Val::Undef;
        for (index, statement) in block.iter().enumerate() {
            self.keys_used.truncate(start);
            value = self.eval(statement)?;
            if let (Kind::Call(call), Val::Unknown(_)) = (&statement.kind, &value) {
                self.note_call_for_effect(&call.name, statement.at, index + 1 == block.len());
            }
        }
        Ok(value)
    }

    /// A Ruby function that is called for no value may well be there to declare resources.
    fn note_call_for_effect(&mut self, name: &str, at: Origin, is_last: bool) {
        let gives_value = is_last && self.is_in_function;
        let only_checks = ["validate", "assert", "deprecat"].iter().any(|it| name.contains(it));
        if gives_value || only_checks {
            return;
        }
        if self.is_missing(name) && !name.starts_with("stdlib::") && name.contains("::") {
            self.report_missing(super::opaque::module_of(name), at);
        } else if self.is_ruby_function(name) {
            self.missing.anything = true;
            let message = format!("function {name} may declare resources, and is not run");
            self.missing.causes.push(Diagnostic::at(at, message).cannot_know());
        }
    }

    fn evaluate(&mut self, expr: &Expr) -> Flow<Val> {
        if self.skips_for_variables(expr) {
            return Ok(Val::array(Vec::new()));
        }
        let at = expr.at;
        let made = match &expr.kind {
            Kind::Undef | Kind::Definition => return Ok(Val::Undef),
            Kind::Default => return Ok(Val::Default),
            Kind::Bool(flag) => return Ok(Val::Bool(*flag)),
            Kind::Number(number) => return Ok((*number).into()),
            Kind::Text(text) | Kind::Word(text) => return Ok(Val::text(text)),
            Kind::Regex(pattern) => return Ok(Val::Regex(pattern.clone())),
            Kind::TypeName(name) => return self.type_named(name),
            Kind::Variable(name) => return self.read_variable(name, at),
            Kind::Not(inner) => return Ok(Val::Bool(!self.eval(inner)?.is_true()?)),
            Kind::Negate(inner) => {
                let value = self.eval(inner)?;
                return self.note_coercion(&value, at).and_then(|()| negated(&value));
            }
            Kind::Assign(target, value) => return self.assignment(target, value),
            Kind::If(test, then, otherwise) => return self.conditional(test, then, otherwise),
            Kind::Case(test, choices) => {
                return Ok(self.choose(test, choices)?.unwrap_or_default());
            }
            Kind::Selector(test, choices) => return self.select(test, choices),
            Kind::Call(call) => return self.call(call, at),
            Kind::Access(target, keys) => return self.access(target, keys, at),
            Kind::Arrow(arrow, left, right) => return self.chain(*arrow, left, right, at),
            Kind::Declare(form, kind, bodies) => return self.declaration(*form, kind, bodies, at),
            Kind::Amend(target, attributes) => return self.amend(target, attributes, at),
            Kind::Collect(collector) => return self.collector(collector, at),
            Kind::Verbatim(text) => {
                if let Some(printed) = self.printed.last_mut() {
                    printed.add_lines(text, at);
                }
                return self.budget.skim(&Val::text(text)).map(|()| Val::Undef);
            }
            Kind::Render(printed) => return self.render(printed),
            Kind::Splat(_) => Val::array(self.eval_all(std::slice::from_ref(expr))?),
            Kind::Array(items) => Val::array(self.eval_all(items)?),
            Kind::Hash(entries) => self.hash(entries)?,
            Kind::Interpolated(pieces) => self.interpolate(pieces)?,
            Kind::Binary(operator, left, right) => self.binary(*operator, left, right)?,
        };
        self.budget.admit(made)
    }

    /// The items of an array or the arguments of a call, among which `*` unfolds.
    pub(super) fn eval_all(&mut self, items: &[Expr]) -> Flow<Vec<Val>> {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            let Kind::Splat(inner) = &item.kind else {
                values.push(self.eval(item)?);
                continue;
            };
            let folded = self.eval(inner)?;
            self.budget.read(&folded)?;
            if !folded.known()?.is_undef() {
                values.extend(folded.unfolded());
            }
        }
        Ok(values)
    }

    fn hash(&mut self, pairs: &[(Expr, Expr)]) -> Flow<Val> {
        let mut entries = Entries::default();
        for (key, value) in pairs {
            let key = self.eval(key)?;
            self.budget.read(key.wholly_known()?)?;
            entries.insert(key, self.eval(value)?);
        }
        Ok(Val::hash(entries))
    }

    fn interpolate(&mut self, pieces: &[Expr]) -> Flow<Val> {
        let mut printed = Printed::new(self.detail());
        for piece in pieces {
            if let Kind::Text(text) = &piece.kind {
                printed.add_text(text, piece.at);
            } else {
                let value = self.eval(piece)?;
                printed.add(&value, piece.at, self.last_provenance().keys(), &self.texts)?;
            }
        }
        printed.into_value(&mut self.texts)
    }

    fn render(&mut self, expr: &Expr) -> Flow<Val> {
        let (value, keys) = self.with_keys(|it| it.eval(expr))?;
        self.budget.read(&value)?;
        self.printed_keys.extend_from_slice(keys.names());
        let Some(printed) = self.printed.last_mut() else { return Ok(Val::Undef) };
        let keys = keys.provenance.keys();
        match value {
            Val::Sensitive(_) => printed.add_sensitive(&value, expr.at, keys, &self.texts)?,
            _ => printed.add(&value, expr.at, keys, &self.texts)?,
        }
        Ok(Val::Undef)
    }

    fn assignment(&mut self, target: &Expr, value: &Expr) -> Flow<Val> {
        let (value, keys) = self.with_keys(|it| it.eval(value))?;
        self.assign_to(target, &value, &keys)?;
        Ok(value)
    }

    /// `[$a, $b] = ...` takes an array's items, a hash's entries or a class's variables.
    fn assign_to(&mut self, target: &Expr, value: &Val, keys: &Keys) -> Flow<()> {
        let targets = match &target.kind {
            Kind::Variable(name) => {
                self.note_assignment(name, target.at);
                return self.assign(name, value.clone(), keys.clone());
            }
            Kind::Array(targets) => targets,
            _ => return fail("only a variable can be assigned"),
        };
        let class = value.as_type().and_then(|it| it.reference()).filter(|it| it.is_class());
        for (index, target) in targets.iter().enumerate() {
            let part = match (value, &target.kind, class) {
                (Val::Unknown(unknown), ..) => Some(unknown.clone().anything()),
                (Val::Hash(_), Kind::Variable(name), _) => value.get(name).cloned(),
                (_, Kind::Variable(name), Some(class)) => {
                    self.variable(&format!("{}::{name}", class.title.to_lowercase()), target.at)?
                }
                _ => Some(value.items())
                    .filter(|items| items.len() == targets.len())
                    .map(|items| items[index].clone()),
            };
            let Some(part) = part else {
                return fail(format!(
                    "{} has no value for each of these variables",
                    value.describe()
                ));
            };
            let step = match (value, &target.kind) {
                (Val::Hash(_), Kind::Variable(name)) => Val::text(name),
                _ => Val::count(index),
            };
            self.assign_to(target, &part, &keys.part(&step))?;
        }
        Ok(())
    }
}

fn negated(value: &Val) -> Flow<Val> {
    match value.to_number()? {
        Number::Int(number) => number
            .checked_neg()
            .map_or_else(|| fail("this integer is too large"), |it| Ok(Val::Int(it))),
        Number::Float(number) => Ok(Val::Float(-number)),
    }
}
