//! `for`, and the `loop` variable.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::super::syntax::{Loop, Statement};
use super::super::{Args, Object, Result, ambient, equal, fail};
use super::frames::FrameId;
use super::{Callable, Flow, Run};

/// One turn of a loop.
pub struct Turn {
    round: Rc<Round>,
    index: usize,
}

/// One pass over a list of items.
struct Round {
    definition: Arc<Loop>,
    frame: FrameId,
    depth: usize,
    items: Vec<Object>,
    last_changed: RefCell<Option<Object>>,
}

impl Turn {
    pub fn attribute(&self, name: &str) -> Option<Object> {
        let (index, Round { items, depth, .. }) = (self.index, &*self.round);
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
        let (now, before) =
            (Object::tuple(args.positional.clone()), self.round.last_changed.borrow().clone());
        let is_same = before.map_or(Ok(false), |before| equal(&before, &now))?;
        self.round.last_changed.replace(Some(now));
        Ok((!is_same).into())
    }
}

impl Run<'_> {
    pub(super) fn for_loop(
        &mut self,
        statement: &Statement,
        definition: &Arc<Loop>,
    ) -> Result<Flow> {
        let over = self.eval(&definition.over)?;
        let frame =
            if definition.is_recursive { self.frames.keep() } else { self.frames.current() };
        let start = self.sink.output.position();
        self.round(definition, frame, 0, &over).or_else(|error| {
            // The turns that were done are left out with the others.
            self.sink.output.rewind(start);
            self.skip(statement, error)
        })
    }

    /// `loop(items)` in a recursive loop.
    pub(super) fn recurse(&mut self, turn: &Turn, args: &Args) -> Result<Object> {
        let Round { definition, frame, depth, .. } = &*turn.round;
        if !definition.is_recursive {
            return fail("only a loop that is marked recursive can be called");
        }
        let over = args.bind(["iterable"])?[0].required()?;
        self.capture(|run| run.round(definition, *frame, depth + 1, over).map(drop))
    }

    fn round(
        &mut self,
        definition: &Arc<Loop>,
        frame: FrameId,
        depth: usize,
        over: &Object,
    ) -> Result<Flow> {
        let (items, is_secret) = self.members(over)?;
        let (items, is_chosen_by_secret) = ambient::watch(|| self.chosen(definition, frame, items));
        let round = Rc::new(Round {
            definition: definition.clone(),
            frame,
            depth,
            items: items?,
            last_changed: None.into(),
        });
        self.steered(is_secret || is_chosen_by_secret, |run| {
            if round.items.is_empty() {
                return run.in_frame(frame, |run| run.statements(&definition.otherwise));
            }
            for (index, item) in round.items.iter().enumerate() {
                let flow = run.in_frame(frame, |run| {
                    run.assign(&definition.target, item.clone())?;
                    run.frames.set(
                        &arcstr::literal!("loop"),
                        Callable::Loop(Turn { round: round.clone(), index }).into(),
                    );
                    run.statements(&definition.body)
                })?;
                if flow == Flow::Break {
                    break;
                }
            }
            Ok(Flow::Next)
        })
    }

    /// The items that pass the loop's `if`.
    fn chosen(
        &mut self,
        definition: &Loop,
        frame: FrameId,
        items: Vec<Object>,
    ) -> Result<Vec<Object>> {
        let Some(filter) = &definition.filter else { return Ok(items) };
        let mut chosen = Vec::new();
        for item in items {
            if self.in_frame(frame, |run| {
                run.assign(&definition.target, item.clone()).and_then(|()| run.is_true(filter))
            })? {
                chosen.push(item);
            }
        }
        Ok(chosen)
    }
}
