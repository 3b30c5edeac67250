//! Calls: of macros, of methods, of Jinja's global functions and of the host's.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use super::super::access::{lazy_entry, patiently};
use super::super::collections::Shape;
use super::super::syntax::{Argument, Expr, Macro, Parameter};
use super::super::{Args, Dict, List, Object, Result, ambient, fail, stdlib};
use super::Run;
use super::frames::FrameId;
use super::loops::Turn;
use crate::value::Text;

pub enum Callable {
    Macro(Arc<Macro>, FrameId),
    Method(Object, Text),
    Global(fn(&Args) -> Result<Object>),
    Loop(Turn),
    /// `super` inside a block: the index of the running version.
    Super(usize),
    /// `self.NAME`: the index of that block's most derived version.
    Block(usize),
    Joiner(Object, Cell<bool>),
    Cycler(Vec<Object>, Cell<usize>),
}

impl Callable {
    pub fn method(object: &Object, name: &str) -> Object {
        Self::Method(object.clone(), name.into()).into()
    }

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
            (Self::Loop(turn), _) => turn.attribute(name),
            (Self::Cycler(items, at), "current") => items.get(at.get()).cloned(),
            (Self::Macro(definition, _), "name") => Some(definition.name.clone().into()),
            _ => None,
        }
    }

    fn call_method(&self, name: &str, args: &Args) -> Result<Object> {
        match (self, name) {
            (Self::Loop(turn), "cycle") => turn.cycle(args),
            (Self::Loop(turn), _) => turn.changed(args),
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
    ambient::reserve(count.saturating_mul(size_of::<Object>()))?;
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    Ok(Object::List(List::new(Shape::Range, numbers.take(count).map(Object::Int).collect())))
}

impl Run<'_> {
    pub(super) fn call_expression(
        &mut self,
        callee: &Expr,
        arguments: &[Argument],
    ) -> Result<Object> {
        let (callee, args) = (self.fetched(callee)?, self.arguments(arguments)?);
        let callable = match callee.open()? {
            Object::Function(name) => {
                return patiently(self.host, args.all(), |host| host.call(name, &args));
            }
            Object::Callable(callable) => callable,
            other => return Err(other.is_not("something to call")),
        };
        match &**callable {
            Callable::Macro(definition, frame) => self.call_macro(definition, *frame, &args),
            Callable::Method(object, name) => self.call_method(object, name, &args),
            Callable::Global(function) => patiently(self.host, args.all(), |_| function(&args)),
            Callable::Loop(turn) => self.recurse(turn, &args),
            Callable::Super(version) => self.capture(|run| run.block_after(*version)),
            Callable::Block(version) => self.capture(|run| run.block_version(*version)),
            Callable::Joiner(separator, is_used) => {
                Ok(if is_used.replace(true) { separator.clone() } else { "".into() })
            }
            Callable::Cycler(..) => fail("a cycler cannot be called"),
        }
    }

    fn call_method(&mut self, object: &Object, name: &str, args: &Args) -> Result<Object> {
        patiently(self.host, args.all().chain([object]), |host| {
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
        let Macro { name, parameters, body, takes_more } = definition;
        let mut named: Dict = args.named.iter().cloned().collect();
        self.in_frame(frame, |run| {
            let mut absent = Vec::new();
            for (index, Parameter { name: parameter, default }) in parameters.iter().enumerate() {
                match args
                    .positional
                    .get(index)
                    .cloned()
                    .or_else(|| named.remove(&parameter.clone().into()))
                {
                    Some(value) => run.frames.set(parameter, value),
                    None => absent.push((parameter, default)),
                }
            }
            for (parameter, default) in absent {
                let missing =
                    || Ok(Object::undefined(format!("the macro {name} was not given {parameter}")));
                let value = default.as_ref().map_or_else(missing, |default| run.eval(default))?;
                run.frames.set(parameter, value);
            }
            if let Some(caller) = named.remove(&"caller".into()) {
                run.frames.set(&"caller".into(), caller);
            }
            let further = args.after(parameters.len()).positional;
            if *takes_more {
                run.frames.set(&"varargs".into(), Object::tuple(further));
                run.frames.set(&"kwargs".into(), std::mem::take(&mut named).into());
            } else if !further.is_empty() || !named.is_empty() {
                return fail(format!("the macro {name} does not take these arguments"));
            }
            run.capture(|run| run.statements(body).map(drop))
        })
    }
}
