//! Reading and assigning variables, and binding parameters.

use super::Evaluator;
use crate::erb::methods;
use crate::erb::object::{Kind, Object};
use crate::erb::stop::{Flow, Stop, lacking};
use crate::erb::syntax::ast::{Expr, Node, Target, Variable};

impl Evaluator<'_> {
    pub(super) fn read(&mut self, variable: &Variable) -> Flow<Object> {
        match variable {
            Variable::Local(name, depth) => {
                let frame = self.frames.iter().rev().nth(*depth);
                Ok(frame.and_then(|frame| frame.get(name)).cloned().into())
            }
            Variable::Instance(name) => {
                if let Some(value) = self.instance_variables.get(name) {
                    return Ok(value.clone());
                }
                let value = self.host.instance_variable(name)?;
                // An unset variable is not kept, so that `defined?` can tell.
                if !value.is_nil() {
                    self.instance_variables.insert(name.clone(), value.clone());
                }
                Ok(value)
            }
        }
    }

    pub(super) fn write(&mut self, variable: &Variable, value: Object) {
        match variable {
            Variable::Local(name, depth) => {
                if let Some(frame) = self.frames.iter_mut().rev().nth(*depth) {
                    frame.insert(name.clone(), value);
                }
            }
            Variable::Instance(name) => drop(self.instance_variables.insert(name.clone(), value)),
        }
    }

    pub(super) fn assign(&mut self, target: &Target, value: Object) -> Flow<()> {
        match target {
            Target::Variable(variable) => self.write(variable, value),
            Target::Several(targets) => self.destructure(targets, &value)?,
            Target::Rest(inner) | Target::Optional(inner, _) => self.assign(inner, value)?,
            Target::Index(_) | Target::Nowhere => {}
        }
        Ok(())
    }

    /// Assigns an array's items, or else the value alone.
    pub(super) fn destructure(&mut self, targets: &[Target], value: &Object) -> Flow<()> {
        match value.known_class() {
            Ok(Kind::Array(items)) => self.bind(targets, &items),
            Ok(_) => self.bind(targets, std::slice::from_ref(value)),
            Err(_) => targets.iter().try_for_each(|target| self.assign(target, value.derived())),
        }
    }

    /// Gives the required targets their values first, then the optional ones, and the rest to `*`.
    pub(super) fn bind(&mut self, targets: &[Target], mut values: &[Object]) -> Flow<()> {
        self.spend(targets.len() / 4)?;
        let mut spare = values.len().saturating_sub(required(targets));
        for target in targets {
            let count = match target {
                Target::Rest(_) => std::mem::take(&mut spare),
                Target::Optional(..) if spare == 0 => 0,
                Target::Optional(..) => {
                    spare -= 1;
                    1
                }
                _ => values.len().min(1),
            };
            let taken = values.split_off(..count).unwrap_or_default();
            let value = match (target, taken) {
                (Target::Rest(_), _) => {
                    self.spend(taken.len())?;
                    Object::array(taken.to_vec())
                }
                (Target::Optional(_, default), []) => self.eval(default)?,
                _ => taken.first().cloned().into(),
            };
            self.assign(target, value)?;
        }
        Ok(())
    }

    /// `a += 1`, `a ||= 1` and `a &&= 1`.
    pub(super) fn update(&mut self, target: &Target, operator: &str, value: &Expr) -> Flow<Object> {
        let Target::Index(parts) = target else {
            let Target::Variable(variable) = target else { return lacking("this assignment") };
            let old = self.read(variable)?;
            let Some(new) = self.updated(&old, operator, value)? else { return Ok(old) };
            self.write(variable, new.clone());
            return Ok(new);
        };
        let holder = self.eval(&parts[0])?;
        let key = self.eval(&parts[1])?;
        let old = self.send(&holder, "[]", vec![key.clone()])?;
        let Some(new) = self.updated(&old, operator, value)? else { return Ok(old) };
        self.send(&holder, "[]=", vec![key, new.clone()])?;
        Ok(new)
    }

    /// The new value, unless the old one stays.
    fn updated(&mut self, old: &Object, operator: &str, value: &Expr) -> Flow<Option<Object>> {
        if operator != "||" && operator != "&&" {
            let operand = self.eval(value)?;
            return self.send(old, operator, vec![operand]).map(Some);
        }
        match old.is_true() {
            Ok(is_true) if is_true == (operator == "||") => Ok(None),
            Ok(_) => self.eval(value).map(Some),
            Err(stop) => self.skip_branches(&[value], stop).map(Some),
        }
    }

    /// `defined?`
    pub(super) fn defined(&mut self, inner: &Expr) -> Flow<Object> {
        let answer = match &inner.node {
            Node::Sequence(statements) if statements.len() == 1 => {
                return self.defined(&statements[0]);
            }
            Node::Read(Variable::Local(..)) => Some("local-variable"),
            Node::Read(variable @ Variable::Instance(name)) => {
                // Puppet sets no instance variable for `undef`.
                self.read(variable)?.known_class()?;
                self.instance_variables.contains_key(name).then_some("instance-variable")
            }
            Node::Constant(name) => methods::constant(name).map(|_| Some("constant"))?,
            Node::Call(call) if call.receiver.is_none() && call.arguments.is_empty() => {
                let is_there =
                    self.methods.contains_key(&call.name) || methods::is_global(&call.name);
                is_there.then_some("method")
            }
            Node::Call(call) => {
                let Some(receiver) = &call.receiver else { return lacking("defined? of a call") };
                if self.defined(receiver)?.is_nil() {
                    return Ok(Object::nil());
                }
                let receiver = match self.eval(receiver) {
                    Err(Stop::Raise(_)) => return Ok(Object::nil()),
                    receiver => receiver?,
                };
                methods::responds_to(&receiver, &call.name)?.then_some("method")
            }
            Node::Str(_) | Node::Int(_) | Node::Interpolated(_) => Some("expression"),
            _ => return lacking("defined? of this expression"),
        };
        Ok(answer.map(Object::text).into())
    }
}

/// How many values the targets need.
pub(super) fn required(targets: &[Target]) -> usize {
    targets.iter().filter(|it| !matches!(it, Target::Rest(_) | Target::Optional(..))).count()
}
