//! Calls: of macros, of methods, of Jinja's global functions and of the host's.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use super::Interpreter;
use super::frames::FrameId;
use super::loops::Iteration;
use crate::jinja::collections::Shape;
use crate::jinja::lazy::{fetching_as_needed, lazy_entry};
use crate::jinja::syntax::{Argument, Expr, Macro, Parameter};
use crate::jinja::{Args, Dict, List, Object, Result, budget, fail, stdlib};
use crate::value::Text;

pub enum Callable {
    /// A macro, and the frame in which it was defined.
    Macro(Arc<Macro>, FrameId),
    /// A method, and the object that it was taken of.
    Method(Object, Text),
    Global(fn(&Args) -> Result<Object>),
    Loop(Iteration),
    /// `super` inside a block: the index of the running version.
    Super(usize),
    /// `self.NAME`: the index of that block's most derived version.
    Block(usize),
    /// The separator, and whether the joiner has been called.
    Joiner(Object, Cell<bool>),
    /// The items, and the index of the current one.
    Cycler(Vec<Object>, Cell<usize>),
}

impl Callable {
    pub fn method(object: &Object, name: &str) -> Object {
        Self::Method(object.clone(), name.into()).into()
    }

    /// Jinja's global function of this name.
    pub(super) fn global(name: &str) -> Option<Object> {
        let function: fn(&Args) -> Result<Object> = match name {
            "range" => range,
            "dict" => |args| stdlib::dictionary(args).map(Object::Dict),
            "namespace" => |args| stdlib::dictionary(args).map(Object::Namespace),
            "joiner" => {
                |args| Ok(Self::Joiner(args.bind(["sep"])?[0].or(", "), Cell::new(false)).into())
            }
            "cycler" => |args| Ok(Self::Cycler(args.positional.clone(), Cell::new(0)).into()),
            _ => return None,
        };
        Some(Self::Global(function).into())
    }

    pub fn attribute(self: &Rc<Self>, name: &str) -> Option<Object> {
        match (&**self, name) {
            (Self::Loop(_), "cycle" | "changed") | (Self::Cycler(..), "next" | "reset") => {
                Some(Self::method(&Object::Callable(self.clone()), name))
            }
            (Self::Loop(iteration), _) => iteration.attribute(name),
            (Self::Cycler(items, at), "current") => items.get(at.get()).cloned(),
            (Self::Macro(definition, _), "name") => Some(definition.name.clone().into()),
            _ => None,
        }
    }

    fn call_method(&self, name: &str, args: &Args) -> Result<Object> {
        match (self, name) {
            (Self::Loop(iteration), "cycle") => iteration.cycle(args),
            (Self::Loop(iteration), _) => iteration.changed(args),
            (Self::Cycler(items, at), "next") if !items.is_empty() => {
                Ok(items[at.replace((at.get() + 1) % items.len())].clone())
            }
            (Self::Cycler(_, at), "reset") => {
                at.set(0);
                Ok(Object::None)
            }
            _ => fail("there is nothing to cycle through"),
        }
    }
}

impl From<Callable> for Object {
    fn from(callable: Callable) -> Self {
        Self::Callable(Rc::new(callable))
    }
}

fn range(args: &Args) -> Result<Object> {
    let (start, stop, step) =
        match *args.positional.iter().map(Object::int).collect::<Result<Vec<_>>>()? {
            [stop] => (0, stop, 1),
            [start, stop] => (start, stop, 1),
            [start, stop, step] if step != 0 => (start, stop, step),
            _ => return fail("range takes one to three integers, and a step that is not zero"),
        };
    let count = if start == stop || (start < stop) != (step > 0) {
        0
    } else {
        start.abs_diff(stop).div_ceil(step.unsigned_abs())
    };
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    budget::reserve(count.saturating_mul(size_of::<Object>()))?;
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    Ok(Object::List(List::new(Shape::Range, numbers.take(count).map(Object::Int).collect())))
}

impl Interpreter<'_> {
    pub(super) fn call_expression(
        &mut self,
        callee: &Expr,
        arguments: &[Argument],
    ) -> Result<Object> {
        let callee = self.fetched(callee)?;
        let mut args = self.arguments(arguments)?;
        if !self.copies_literals {
            return self.call(&callee, args);
        }
        let named = args.named.iter_mut().map(|(_, value)| value);
        for argument in args.positional.iter_mut().chain(named) {
            *argument = argument.with_literals_copied()?;
        }
        self.call(&callee, args)?.with_literals_copied()
    }

    fn call(&mut self, callee: &Object, args: Args) -> Result<Object> {
        let callable = match callee.open()? {
            Object::Function(name) => {
                return fetching_as_needed(self.host, args.all(), |host| host.call(name, &args));
            }
            Object::Callable(callable) => callable,
            other => return Err(other.is_not("something to call")),
        };
        match &**callable {
            Callable::Macro(definition, frame) => self.call_macro(definition, *frame, &args),
            Callable::Method(object, name) => self.call_method(object, name, &args),
            Callable::Global(function) => {
                fetching_as_needed(self.host, args.all(), |_| function(&args))
            }
            Callable::Loop(iteration) => self.recurse(iteration, &args),
            Callable::Super(version) => self.capture(|this| this.parent_block(*version)),
            Callable::Block(version) => self.capture(|this| this.block_version(*version)),
            Callable::Joiner(separator, is_used) => {
                Ok(if is_used.replace(true) { separator.clone() } else { "".into() })
            }
            Callable::Cycler(..) => fail("a cycler cannot be called"),
        }
    }

    fn call_method(&mut self, object: &Object, name: &str, args: &Args) -> Result<Object> {
        fetching_as_needed(self.host, args.all().chain([object]), |host| {
            // `get` on a lazy dictionary fetches only the one entry.
            let [key, default] = args.pick(["key", "default"]);
            if let ("get", Some(key)) = (name, key.value)
                && let Some(entry) = lazy_entry(host, object, key)?
            {
                return Ok(if entry.is_undefined()? { default.or(Object::None) } else { entry });
            }
            match object.open()? {
                Object::Callable(callable) => callable.call_method(name, args),
                _ => stdlib::method(object, name, args),
            }
        })
    }

    fn call_macro(&mut self, definition: &Macro, frame: FrameId, args: &Args) -> Result<Object> {
        self.in_frame(frame, |this| {
            this.bind_parameters(definition, args)?;
            this.capture(|this| this.statements(&definition.body).map(drop))
        })
    }

    /// Sets a macro's parameters in the current frame.
    fn bind_parameters(&mut self, definition: &Macro, args: &Args) -> Result<()> {
        let macro_name = &definition.name;
        let named: Dict = args.named.iter().cloned().collect();
        let mut absent = Vec::new();
        for (index, parameter) in definition.parameters.iter().enumerate() {
            let by_position = args.positional.get(index).cloned();
            match by_position.or_else(|| named.remove(&parameter.name.clone().into())) {
                Some(value) => self.frames.set(&parameter.name, value),
                None => absent.push(parameter),
            }
        }
        // Defaults come second, since they may refer to the other parameters.
        for Parameter { name, default } in absent {
            let value = match default {
                Some(default) => self.eval(default)?,
                None => Object::undefined(format!("the macro {macro_name} was not given {name}")),
            };
            self.frames.set(name, value);
        }
        if let Some(caller) = named.remove(&"caller".into()) {
            self.frames.set(&"caller".into(), caller);
        }
        let further = args.after(definition.parameters.len()).positional;
        if definition.takes_more {
            self.frames.set(&"varargs".into(), Object::tuple(further));
            self.frames.set(&"kwargs".into(), named.into());
        } else if !further.is_empty() || !named.is_empty() {
            return fail(format!("the macro {macro_name} does not take these arguments"));
        }
        Ok(())
    }
}
