//! Calls of methods, and of the blocks that they are given.

use std::cell::{Cell, RefCell};

use super::Evaluator;
use super::variables::required;
use crate::erb::methods::{self, Args};
use crate::erb::object::{Kind, Object};
use crate::erb::stop::{Flow, Jump, Stop, raise};
use crate::erb::syntax::ast::{self, BlockArgument, Code, Expr, Target};

/// What a method yields to.
pub enum Block<'a> {
    Written(&'a BlockArgument),
    /// It hands each value on with the next index, for `with_index`.
    Counting(&'a Block<'a>, Cell<i64>),
    /// It keeps each value, which is how an enumerator becomes an array.
    Collecting(&'a RefCell<Vec<Object>>),
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: &ast::Call, whole: &Expr) -> Flow<Object> {
        let receiver = call.receiver.as_ref().map(|receiver| self.eval(receiver)).transpose()?;
        if call.skips_nil && receiver.as_ref().is_some_and(Object::is_nil) {
            return Ok(Object::nil());
        }
        let block = call.block.as_ref().map(Block::Written);
        let mut args = Args {
            name: &call.name,
            receiver: receiver.into(),
            values: Vec::new(),
            block: block.as_ref(),
        };
        let result = self.eval_all(&call.arguments).and_then(|values| {
            args.values = values;
            self.at = whole.at;
            match (&call.receiver, self.methods.get(&call.name).cloned()) {
                (Some(_), _) => methods::call(self, &args),
                (None, Some(method)) => self.call_own(&method, &args),
                (None, None) => methods::call_global(self, &args),
            }
        });
        let cause = match result {
            Ok(value) => return Ok(value),
            Err(Stop::Jump(Jump::Break, value)) if block.is_some() => return Ok(value),
            Err(Stop::MaybeJump(Jump::Break, cause)) if block.is_some() => cause,
            Err(stop) => self.as_unknown(stop)?,
        };
        self.give_up_call(&args, &cause)?;
        if let Some(BlockArgument::Code(code)) = &call.block {
            self.skip_block(code, &args.receiver, &cause)?;
        }
        Ok(cause)
    }

    /// Calls a method without a block. Like `eval`, it gives an unknown and does not stop at one.
    pub fn send(&mut self, receiver: &Object, name: &str, values: Vec<Object>) -> Flow<Object> {
        let args = Args { name, receiver: receiver.clone(), values, block: None };
        self.nested(|it| methods::call(it, &args)).or_else(|stop| {
            let cause = self.as_unknown(stop)?;
            self.give_up_call(&args, &cause)?;
            Ok(cause)
        })
    }

    /// Makes unknown what a call that could not be made might have changed.
    fn give_up_call(&mut self, args: &Args, cause: &Object) -> Flow<()> {
        if methods::sets_last_match(args.name) {
            self.last_match = cause.derived();
        }
        if matches!(args.receiver.kind(), Kind::Output) {
            return Err(Stop::MaybeJump(Jump::Return, cause.clone()));
        }
        if methods::changes_receiver(args.name) {
            self.lose(&args.receiver, cause)?;
        }
        Ok(())
    }

    /// Calls a method that the template defines.
    pub(super) fn call_own(&mut self, method: &Code, args: &Args) -> Flow<Object> {
        let parameters = &method.parameters;
        let takes_any = parameters.iter().any(|it| matches!(it, Target::Rest(_)));
        let given = args.values.len();
        if given < required(parameters) || (given > parameters.len() && !takes_any) {
            return raise(
                "ArgumentError",
                format!("{} does not take {given} arguments", args.name),
            );
        }
        let outer_match = std::mem::replace(&mut self.last_match, Object::nil());
        let result = self.in_frame(method, |it| {
            it.bind(parameters, &args.values)?;
            match it.eval(&method.body) {
                Err(Stop::Jump(Jump::Return, value)) => Ok(value),
                Err(Stop::MaybeJump(_, cause)) => it.skip(&[&method.body], &cause).map(|_| cause),
                other => other,
            }
        });
        self.last_match = outer_match;
        result
    }

    fn in_frame(
        &mut self,
        code: &Code,
        run: impl FnOnce(&mut Self) -> Flow<Object>,
    ) -> Flow<Object> {
        if !code.has_own_variables {
            return run(self);
        }
        self.frames.push(std::mem::take(&mut self.spare_frame));
        let result = run(self);
        self.spare_frame = self.frames.pop().unwrap_or_default();
        self.spare_frame.clear();
        result
    }

    /// Ruby's `yield`. A single array is spread over a block with several parameters.
    pub fn yield_to(&mut self, block: &Block, values: &[Object]) -> Flow<Object> {
        self.spend(1)?;
        let packed = || match values {
            [only] => only.clone(),
            _ => Object::array(values.to_vec()),
        };
        match block {
            Block::Written(BlockArgument::Code(code)) => self.run_block(code, values),
            Block::Written(BlockArgument::Method(name)) => match values {
                [receiver, others @ ..] => self.send(receiver, name, others.to_vec()),
                [] => raise("ArgumentError", format!("{name} has no receiver")),
            },
            Block::Counting(inner, next) => {
                let index = next.replace(next.get().saturating_add(1));
                self.yield_to(inner, &[packed(), index.into()])
            }
            Block::Collecting(items) => {
                items.borrow_mut().push(packed());
                Ok(Object::nil())
            }
        }
    }

    fn run_block(&mut self, code: &Code, values: &[Object]) -> Flow<Object> {
        self.in_frame(code, |it| {
            match values {
                [only] if code.parameters.len() > 1 => it.destructure(&code.parameters, only)?,
                _ => it.bind(&code.parameters, values)?,
            }
            match it.eval(&code.body) {
                Err(Stop::Jump(Jump::Next, value)) => Ok(value),
                Err(Stop::MaybeJump(Jump::Next, cause)) => match it.skip(&[&code.body], &cause)? {
                    None | Some(Jump::Next) => Ok(cause),
                    Some(further) => Err(Stop::MaybeJump(further, cause)),
                },
                other => other,
            }
        })
    }
}
