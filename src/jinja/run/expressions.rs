//! Evaluates expressions.

use std::rc::Rc;

use super::super::access::{self, fetch_if_lazy, patiently};
use super::super::syntax::{Argument, Comparison, Expr, Node, Operator};
use super::super::{Args, Dict, Object, Result, ambient, apply_filter, apply_test, operators};
use super::{Callable, Run, credentials};
use crate::value::Text;

impl Run<'_> {
    pub(super) fn eval(&mut self, expr: &Expr) -> Result<Object> {
        let value = ambient::derive(|| ambient::nested(|| self.node(&expr.node)));
        let value = value.map_err(|error| error.or_at(expr.origin))?;
        Ok(if self.host.masks_credentials() {
            credentials::masked_by_name(self.host, &expr.node, value)
        } else {
            value
        })
    }

    pub(super) fn is_true(&mut self, expr: &Expr) -> Result<bool> {
        self.fetched(expr)?.is_true().map_err(|error| error.or_at(expr.origin))
    }

    /// The value, which is about to be looked at.
    pub(super) fn fetched(&mut self, expr: &Expr) -> Result<Object> {
        let value = self.eval(expr)?;
        fetch_if_lazy(self.host, &value);
        Ok(value)
    }

    fn node(&mut self, node: &Node) -> Result<Object> {
        match node {
            Node::None => Ok(Object::None),
            Node::Bool(flag) => Ok(Object::Bool(*flag)),
            Node::Int(number) => Ok(Object::Int(*number)),
            Node::Float(number) => Ok(Object::Float(*number)),
            Node::Str(text) => Ok(Object::Str(text.clone())),
            Node::Name(name) => self.lookup(name),
            Node::List(items) => self.eval_all(items).map(Object::from),
            Node::Tuple(items) => self.eval_all(items).map(Object::tuple),
            Node::Dict(entries) => self.dictionary(entries),
            Node::Attribute(subject, name) => {
                self.eval(subject).and_then(|value| access::attribute(self.host, &value, name))
            }
            Node::Item(subject, key) => self.item(subject, key),
            Node::Slice(subject, bounds) => self.slice(subject, bounds),
            Node::Call(callee, arguments) => self.call_expression(callee, arguments),
            Node::Filter(subject, name, arguments) => {
                self.applied(subject, arguments, |run, subject, args| {
                    apply_filter(run.host, name, subject, args)
                })
            }
            Node::Test(subject, name, arguments) => {
                self.applied(subject, arguments, |run, subject, args| {
                    apply_test(run.host, name, subject, args).map(Object::Bool)
                })
            }
            Node::Not(operand) => self.is_true(operand).map(|holds| Object::Bool(!holds)),
            Node::Negative(operand) => {
                self.fetched(operand).and_then(|number| operators::negative(&number))
            }
            Node::Positive(operand) => {
                self.fetched(operand).and_then(|number| number.float().map(|_| number))
            }
            Node::Binary(operator, left, right) => self.binary(*operator, left, right),
            Node::And(left, right) => self.short_circuit(left, false, right),
            Node::Or(left, right) => self.short_circuit(left, true, right),
            Node::Compare(first, rest) => self.comparisons(first, rest),
            Node::InlineIf { test, then, otherwise } => self.choice(test, then, otherwise.as_ref()),
            Node::Capture(body) => self.capture(|run| {
                run.in_frame(run.frames.current(), |run| run.statements(body).map(drop))
            }),
            Node::Macro(definition) => Ok(Object::Callable(Rc::new(Callable::Macro(
                definition.clone(),
                self.frames.keep(),
            )))),
            Node::Module(name, context) => self.module(name, *context),
            Node::Rendering(name, context) => self.rendering(name, *context),
        }
    }

    pub(super) fn lookup(&mut self, name: &Text) -> Result<Object> {
        let global =
            || self.globals.iter().find(|(known, _)| known == name).map(|(_, value)| value);
        if let Some(value) = self.frames.get(name).or_else(global) {
            return Ok(value.clone());
        }
        if name == "self" {
            return Ok(self.own_blocks());
        }
        let Some(value) = self.host.variable(name)?.or_else(|| Callable::global(name)) else {
            return Ok(Object::undefined(format!("{name} is undefined")));
        };
        if matches!(value, Object::List(_) | Object::Dict(_) | Object::Lazy(_)) {
            self.globals.push((name.clone(), value.clone()));
        }
        Ok(value)
    }

    fn eval_all(&mut self, exprs: &[Expr]) -> Result<Vec<Object>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn dictionary(&mut self, entries: &[(Expr, Expr)]) -> Result<Object> {
        let entries =
            entries.iter().map(|(key, value)| Ok((self.fetched(key)?.key()?, self.eval(value)?)));
        entries.collect::<Result<Dict>>().map(Object::Dict)
    }

    fn item(&mut self, subject: &Expr, key: &Expr) -> Result<Object> {
        let (subject, key) = (self.eval(subject)?, self.eval(key)?);
        access::item(self.host, &subject, &key)
    }

    fn slice(&mut self, subject: &Expr, bounds: &[Option<Expr>; 3]) -> Result<Object> {
        let subject = self.fetched(subject)?;
        let mut bound = |index: usize| {
            bounds[index].as_ref().map_or(Ok(Object::None), |bound| self.fetched(bound))
        };
        access::slice(&subject, &[bound(0)?, bound(1)?, bound(2)?])
    }

    fn applied(
        &mut self,
        subject: &Expr,
        arguments: &[Argument],
        apply: impl FnOnce(&mut Self, &Object, &Args) -> Result<Object>,
    ) -> Result<Object> {
        let (subject, args) = (self.eval(subject)?, self.arguments(arguments)?);
        let result = apply(self, &subject, &args)?;
        Ok(if self.host.masks_credentials() {
            credentials::masked_by_subject(&subject, arguments, result)
        } else {
            result
        })
    }

    pub(super) fn arguments(&mut self, arguments: &[Argument]) -> Result<Args> {
        let mut args = Args::default();
        for argument in arguments {
            match argument {
                Argument::Positional(expr) => args.positional.push(self.eval(expr)?),
                Argument::Named(name, expr) => args.named.push((name.clone(), self.eval(expr)?)),
                Argument::Spread(expr) => args.positional.extend(self.fetched(expr)?.items()?),
                Argument::SpreadNamed(expr) => {
                    let entries = self.fetched(expr)?.dict()?.entries();
                    args.named.extend(
                        entries.into_iter().map(|(key, value)| (key.text().as_ref().into(), value)),
                    );
                }
            }
        }
        Ok(args)
    }

    fn binary(&mut self, operator: Operator, left: &Expr, right: &Expr) -> Result<Object> {
        let (left, right) = (self.fetched(left)?, self.fetched(right)?);
        patiently(self.host, [&left, &right], |_| operators::apply(operator, &left, &right))
    }

    /// The left value if its truth is `decisive`, else the right one.
    fn short_circuit(&mut self, left: &Expr, decisive: bool, right: &Expr) -> Result<Object> {
        let left = self.fetched(left)?;
        let holds = left.is_true().inspect_err(|error| self.leave_out(right, error))?;
        if holds == decisive { Ok(left) } else { self.eval(right) }
    }

    fn choice(&mut self, test: &Expr, then: &Expr, otherwise: Option<&Expr>) -> Result<Object> {
        let holds = self.is_true(test).inspect_err(|error| {
            for branch in [then].into_iter().chain(otherwise) {
                self.leave_out(branch, error);
            }
        })?;
        let chosen = if holds { Some(then) } else { otherwise };
        chosen.map_or_else(|| Ok(Object::nothing()), |chosen| self.eval(chosen))
    }

    fn comparisons(&mut self, first: &Expr, rest: &[(Comparison, Expr)]) -> Result<Object> {
        let mut left = self.fetched(first)?;
        for (comparison, right) in rest {
            let right = self.eval(right)?;
            let holds = patiently(self.host, [&left, &right], |host| match comparison {
                Comparison::In => access::holds(host, &right, &left),
                Comparison::NotIn => access::holds(host, &right, &left).map(|holds| !holds),
                _ => operators::holds(*comparison, &left, &right),
            })?;
            if !holds {
                return Ok(Object::Bool(false));
            }
            left = right;
        }
        Ok(Object::Bool(true))
    }
}
