//! Evaluates expressions.

use super::{Callable, Interpreter, credentials};
use crate::jinja::lazy::{fetch_if_lazy, fetching_as_needed};
use crate::jinja::syntax::{Argument, Comparison, Expr, Node, Operator};
use crate::jinja::{
    Args, Dict, Object, Result, access, apply_filter, apply_test, budget, operators, secrecy,
};
use crate::value::Text;

impl Interpreter<'_> {
    pub(super) fn eval(&mut self, expr: &Expr) -> Result<Object> {
        if self.operands.is_some() { self.eval_tracing(expr) } else { self.eval_plainly(expr) }
    }

    pub(super) fn eval_plainly(&mut self, expr: &Expr) -> Result<Object> {
        let value = secrecy::derive(|| budget::nested(|| self.node(&expr.node)));
        let value = value.map_err(|error| error.or_at(expr.origin))?;
        Ok(if self.host.masks_credentials() && !self.is_name_in_pair(&expr.node) {
            credentials::masked_by_name(self.host, &expr.node, value)
        } else {
            value
        })
    }

    /// Whether the expression is `item.key` of a pair that `dict2items` makes. That is a name, and
    /// no credential.
    fn is_name_in_pair(&mut self, node: &Node) -> bool {
        let Node::Attribute(subject, field) = node else { return false };
        let (Node::Name(name), "key") = (&*subject.node, field.as_str()) else { return false };
        self.lookup(name).is_ok_and(|pair| match pair.peek() {
            Ok((Object::Dict(dict), _)) => dict.len() == 2 && dict.get_str("value").is_some(),
            _ => false,
        })
    }

    pub(super) fn is_true(&mut self, expr: &Expr) -> Result<bool> {
        self.fetched(expr)?.is_true().map_err(|error| error.or_at(expr.origin))
    }

    /// Evaluates an expression whose value is about to be looked at, and so cannot stay lazy.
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
            Node::List(items) => Ok(Object::from(self.eval_all(items)?).marked_as_literal()),
            Node::Tuple(items) => self.eval_all(items).map(Object::tuple),
            Node::Dict(entries) => self.dictionary(entries).map(Object::marked_as_literal),
            Node::Attribute(subject, name) => {
                let subject = self.eval(subject)?;
                access::attribute(self.host, &subject, name)
            }
            Node::Item(subject, key) => self.item(subject, key),
            Node::Slice(subject, bounds) => self.slice(subject, bounds),
            Node::Call(callee, arguments) => self.call_expression(callee, arguments),
            Node::Filter(subject, name, arguments) => {
                self.filter_or_test(subject, arguments, |this, subject, args| {
                    apply_filter(this.host, name, subject, args)
                })
            }
            Node::Test(subject, name, arguments) => {
                self.filter_or_test(subject, arguments, |this, subject, args| {
                    apply_test(this.host, name, subject, args).map(Object::Bool)
                })
            }
            Node::Not(operand) => self.is_true(operand).map(|holds| Object::Bool(!holds)),
            Node::Negative(operand) => operators::negative(&self.fetched(operand)?),
            Node::Positive(operand) => {
                let number = self.fetched(operand)?;
                // It changes nothing, but takes only a number.
                number.float()?;
                Ok(number)
            }
            Node::Binary(operator, left, right) => self.binary(*operator, left, right),
            Node::And(left, right) => {
                let (left, is_true) = self.left_operand(left, right)?;
                if is_true { self.eval(right) } else { Ok(left) }
            }
            Node::Or(left, right) => {
                let (left, is_true) = self.left_operand(left, right)?;
                if is_true { Ok(left) } else { self.eval(right) }
            }
            Node::Compare(first, rest) => self.comparisons(first, rest),
            Node::InlineIf { test, then, otherwise } => {
                self.inline_if(test, then, otherwise.as_ref())
            }
            Node::Capture(body) => self.capture(|this| {
                this.in_frame(this.frames.current(), |this| this.statements(body).map(drop))
            }),
            Node::Macro(definition) => {
                Ok(Callable::Macro(definition.clone(), self.frames.keep()).into())
            }
            Node::Module(name, context) => self.module(name, *context),
            Node::Rendering(name, context) => self.rendering(name, *context),
        }
    }

    /// The value of a name: the template's own, or else the host's, or else one of Jinja's
    /// functions.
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
            return Ok(Object::undefined_variable(name));
        };
        // A template may change a collection, and must then find the same one again.
        if matches!(value.untraced(), Object::List(_) | Object::Dict(_) | Object::Lazy(_)) {
            self.globals.push((name.clone(), value.clone()));
        }
        Ok(value)
    }

    fn eval_all(&mut self, exprs: &[Expr]) -> Result<Vec<Object>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn dictionary(&mut self, entries: &[(Expr, Expr)]) -> Result<Object> {
        let notes_lines = self.operands.is_some() && self.host.names_template_data();
        let dict = Dict::default();
        for (name, value) in entries {
            let key = self.fetched(name)?.key()?;
            let value = self.eval(value)?;
            dict.insert(key, if notes_lines { value.spelled_at(name.origin) } else { value });
        }
        Ok(Object::Dict(dict))
    }

    fn item(&mut self, subject: &Expr, key: &Expr) -> Result<Object> {
        let subject = self.eval(subject)?;
        let key = self.eval(key)?;
        access::item(self.host, &subject, &key)
    }

    fn slice(&mut self, subject: &Expr, bounds: &[Option<Expr>; 3]) -> Result<Object> {
        let subject = self.fetched(subject)?;
        let mut bound = |index: usize| {
            bounds[index].as_ref().map_or(Ok(Object::None), |bound| self.fetched(bound))
        };
        access::slice(&subject, &[bound(0)?, bound(1)?, bound(2)?])
    }

    fn filter_or_test(
        &mut self,
        subject: &Expr,
        arguments: &[Argument],
        apply: impl FnOnce(&mut Self, &Object, &Args) -> Result<Object>,
    ) -> Result<Object> {
        let subject = self.eval(subject)?;
        let args = self.arguments(arguments)?;
        let result = apply(self, &subject, &args)?;
        let result = if self.copies_literals { result.with_literals_copied()? } else { result };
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
        let left = self.fetched(left)?;
        let right = self.fetched(right)?;
        fetching_as_needed(self.host, [&left, &right], |_| {
            operators::apply(operator, &left, &right)
        })
    }

    /// The left value of `and` or `or`, and its truth. Where that is unknown, `right` is left out.
    fn left_operand(&mut self, left: &Expr, right: &Expr) -> Result<(Object, bool)> {
        let left = self.fetched(left)?;
        let is_true = left.is_true().inspect_err(|error| self.leave_out(right, error))?;
        Ok((left, is_true))
    }

    fn inline_if(&mut self, test: &Expr, then: &Expr, otherwise: Option<&Expr>) -> Result<Object> {
        let holds = self.without_operands(|this| this.is_true(test)).inspect_err(|error| {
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
            let holds = fetching_as_needed(self.host, [&left, &right], |host| match comparison {
                Comparison::In => access::has_member(host, &right, &left),
                Comparison::NotIn => access::has_member(host, &right, &left).map(|holds| !holds),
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
