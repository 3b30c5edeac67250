//! `for`, and the `loop` variable.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::frames::FrameId;
use super::{Callable, Flow, Interpreter};
use crate::jinja::syntax::{Loop, Statement};
use crate::jinja::{Args, Object, Result, equal, fail, secrecy};

/// The value of `loop` in one iteration.
pub struct Iteration {
    pass: Rc<Pass>,
    index: usize,
}

/// One pass of a loop over its items. A recursive loop makes several.
struct Pass {
    definition: Arc<Loop>,
    frame: FrameId,
    depth: usize,
    items: Vec<Object>,
    /// The arguments of the last call of `loop.changed`.
    last_changed: RefCell<Option<Object>>,
}

impl Iteration {
    pub fn attribute(&self, name: &str) -> Option<Object> {
        let index = self.index;
        let Pass { items, depth, .. } = &*self.pass;
        Some(match name {
            "index" => (index + 1).into(),
            "index0" => index.into(),
            "revindex" => (items.len() - index).into(),
            "revindex0" => (items.len() - index - 1).into(),
            "first" => (index == 0).into(),
            "last" => (index + 1 == items.len()).into(),
            "length" => items.len().into(),
            "depth" => (depth + 1).into(),
            "depth0" => (*depth).into(),
            "previtem" => items.get(index.checked_sub(1)?)?.clone(),
            "nextitem" => items.get(index + 1)?.clone(),
            _ => return None,
        })
    }

    pub fn cycle(&self, args: &Args) -> Result<Object> {
        match self.index.checked_rem(args.positional.len()) {
            Some(at) => Ok(args.positional[at].clone()),
            None => fail("there is nothing to cycle through"),
        }
    }

    pub fn changed(&self, args: &Args) -> Result<Object> {
        let now = Object::tuple(args.positional.clone());
        let before = self.pass.last_changed.borrow().clone();
        let is_same = before.map_or(Ok(false), |before| equal(&before, &now))?;
        self.pass.last_changed.replace(Some(now));
        Ok((!is_same).into())
    }
}

impl Interpreter<'_> {
    pub(super) fn for_loop(
        &mut self,
        statement: &Statement,
        definition: &Arc<Loop>,
    ) -> Result<Flow> {
        let over = self.eval(&definition.over)?;
        let frame =
            if definition.is_recursive { self.frames.keep() } else { self.frames.current() };
        let start = self.sink.output.checkpoint();
        self.pass(definition, frame, 0, &over).or_else(|error| {
            // The iterations that were done are left out with the others.
            self.sink.output.rewind(start);
            self.skip(statement, error)
        })
    }

    /// `loop(items)` in a recursive loop.
    pub(super) fn recurse(&mut self, iteration: &Iteration, args: &Args) -> Result<Object> {
        let Pass { definition, frame, depth, .. } = &*iteration.pass;
        if !definition.is_recursive {
            return fail("only a loop that is marked recursive can be called");
        }
        let over = args.bind(["iterable"])?[0].required()?;
        self.capture(|this| this.pass(definition, *frame, depth + 1, over).map(drop))
    }

    fn pass(
        &mut self,
        definition: &Arc<Loop>,
        frame: FrameId,
        depth: usize,
        over: &Object,
    ) -> Result<Flow> {
        let (items, is_secret) = self.members(over)?;
        let (items, is_chosen_by_secret) =
            secrecy::watch(|| self.filtered_items(definition, frame, items));
        let pass = Rc::new(Pass {
            definition: definition.clone(),
            frame,
            depth,
            items: items?,
            last_changed: None.into(),
        });
        self.in_branch(is_secret || is_chosen_by_secret, |this| {
            if pass.items.is_empty() {
                return this.in_frame(frame, |this| this.statements(&definition.otherwise));
            }
            for (index, item) in pass.items.iter().enumerate() {
                let flow = this.in_frame(frame, |this| {
                    this.assign(&definition.target, item.clone())?;
                    let iteration = Iteration { pass: pass.clone(), index };
                    this.frames.set(&arcstr::literal!("loop"), Callable::Loop(iteration).into());
                    this.statements(&definition.body)
                })?;
                if flow == Flow::Break {
                    break;
                }
            }
            Ok(Flow::Next)
        })
    }

    /// The items that pass the loop's `if`.
    fn filtered_items(
        &mut self,
        definition: &Loop,
        frame: FrameId,
        items: Vec<Object>,
    ) -> Result<Vec<Object>> {
        let Some(filter) = &definition.filter else { return Ok(items) };
        let mut chosen = Vec::new();
        for item in items {
            let passes = self.in_frame(frame, |this| {
                this.assign(&definition.target, item.clone())?;
                this.is_true(filter)
            })?;
            if passes {
                chosen.push(item);
            }
        }
        Ok(chosen)
    }
}
