//! The template's own variables. A frame lives until it is left, or to the end of the render if a
//! macro was defined in it; macros refer to frames by number, so that nothing owns itself.

use crate::jinja::{Dict, Object, budget};
use crate::value::Text;

/// The index of a frame. `None` is outside all frames, where only the host's variables are seen.
pub type FrameId = Option<usize>;

#[derive(Default)]
pub struct Frames {
    frames: Vec<Frame>,
    current: FrameId,
    /// This many frames, from the first on, stay when they are left.
    kept: usize,
}

struct Frame {
    parent: FrameId,
    variables: Vec<Variable>,
}

struct Variable {
    name: Text,
    value: Object,
    is_imported: bool,
}

impl Frames {
    pub fn current(&self) -> FrameId {
        self.current
    }

    /// Returns the current frame, which from now on outlives being left.
    pub fn keep(&mut self) -> FrameId {
        budget::count_bytes(size_of::<Frame>() * (self.frames.len() - self.kept));
        self.kept = self.frames.len();
        self.current
    }

    /// Starts a frame inside `parent`, and returns the one that was current, to be handed to
    /// `leave`.
    pub fn enter(&mut self, parent: FrameId) -> FrameId {
        self.frames.push(Frame { parent, variables: Vec::new() });
        self.current.replace(self.frames.len() - 1)
    }

    pub fn leave(&mut self, outer: FrameId) {
        self.frames.truncate(self.current.unwrap_or(0).max(self.kept));
        self.current = outer;
    }

    pub fn get(&self, name: &str) -> Option<&Object> {
        let chain = std::iter::successors(self.current, |id| self.frames[*id].parent);
        let mut variables = chain.flat_map(|id| &self.frames[id].variables);
        variables.find(|variable| variable.name == name).map(|variable| &variable.value)
    }

    pub fn set(&mut self, name: &Text, value: Object) {
        self.store(Variable { name: name.clone(), value, is_imported: false });
    }

    /// Like `set`, but a template that imports this one does not get the name.
    pub fn set_imported(&mut self, name: &Text, value: Object) {
        self.store(Variable { name: name.clone(), value, is_imported: true });
    }

    fn store(&mut self, variable: Variable) {
        let Some(frame) = self.current.map(|id| &mut self.frames[id]) else { return };
        match frame.variables.iter_mut().find(|old| old.name == variable.name) {
            Some(old) => *old = variable,
            None => frame.variables.push(variable),
        }
    }

    /// What the current frame offers to a template that imports it.
    pub fn exports(&self) -> Dict {
        let variables = self.current.into_iter().flat_map(|id| &self.frames[id].variables);
        let public =
            variables.filter(|variable| !variable.is_imported && !variable.name.starts_with('_'));
        public.map(|variable| (variable.name.clone(), variable.value.clone())).collect()
    }
}
