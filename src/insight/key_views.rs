//! Putting a question about one key to each view that a node's steps have of it.

use crate::diagnostic::Result;
use crate::fleet::steps::KeyView;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::{KeyPath, Map, Value};

/// The answers of the views. Both lists are empty if no step runs on the node.
pub struct ViewAnswers<T> {
    /// Those of the steps that read the key.
    pub of_readers: Vec<T>,
    pub of_others: Vec<T>,
}

impl<T> ViewAnswers<T> {
    /// Code at which the real tool stops is a gap, and leaves the node without views.
    pub fn ask(
        fleet: &dyn Fleet,
        node: NodeId,
        path: &KeyPath,
        cx: &mut Cx,
        mut ask: impl FnMut(&KeyView) -> Result<T>,
    ) -> Self {
        let mut answers = Self { of_readers: Vec::new(), of_others: Vec::new() };
        let Some(steps) = fleet.steps() else { return answers };
        let outcome = steps.key_views(node, path.root(), cx, &mut |view| {
            let list = if view.is_read { &mut answers.of_readers } else { &mut answers.of_others };
            list.push(ask(&view)?);
            Ok(())
        });
        if let Err(error) = outcome {
            cx.gap(error);
            answers.of_readers.clear();
            answers.of_others.clear();
        }
        answers
    }

    /// The answers that matter: those of the steps that read the key, or else those of all steps.
    pub fn into_deciding(self) -> Vec<T> {
        if self.of_readers.is_empty() { self.of_others } else { self.of_readers }
    }
}

/// Data that holds nothing but this value of the path's top-level key.
pub fn data_with(path: &KeyPath, whole: Value) -> Map {
    Map::from_iter([(path.root().into(), whole)])
}

/// The values that the view may have at the path. There are none where it is undefined.
pub fn values_at(view: &KeyView, path: &KeyPath, cx: &mut Cx) -> Result<Vec<Value>> {
    let wholes = (view.values)(cx)?.into_iter();
    Ok(wholes.filter_map(|whole| path.find(&data_with(path, whole))).collect())
}
