//! Renderings that minions share. A template that is given the same answers asks the same next
//! question, so its renderings form a tree of questions and answers.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::inputs::Read;
use crate::salt::tree::Purpose;
use crate::value::traced_text::Detail;
use crate::value::{Kind, Value};

/// How many renderings one template may keep. With more, it depends on something that minions do
/// not share.
const MAX_RENDERINGS: usize = 500;
/// The same for a state or its template. It reads the pillar, in which minions differ far more.
const MAX_STATE_RENDERINGS: usize = 4_000;
/// How much rendered text one template may keep, beyond its first rendering.
const MAX_BYTES: usize = 2 << 20;

pub struct SharedRenderings<R>(RwLock<DecisionTree<R>>);

struct DecisionTree<R> {
    root: Option<Node<R>>,
    count: usize,
    bytes: usize,
}

/// A question with a branch for each answer met so far, or the rendering that the answers lead to.
enum Node<R> {
    Ask(Read, HashMap<Answer, Option<Node<R>>>),
    Leaf(Arc<R>),
}

/// What a template got for one read. Two are equal only where no template can tell them apart.
struct Answer {
    value: Option<Value>,
    /// With `Detail::Sources`, a rendering also depends on where each part is written.
    detail: Detail,
}

impl<R> Default for SharedRenderings<R> {
    fn default() -> Self {
        Self(RwLock::new(DecisionTree { root: None, count: 0, bytes: 0 }))
    }
}

impl<R> SharedRenderings<R> {
    /// The rendering for a minion that answers each read as `answer` does, if there is one yet.
    pub fn find(
        &self,
        purpose: Purpose,
        answer: impl Fn(&Read) -> Option<Value>,
    ) -> Option<Arc<R>> {
        let detail = purpose.detail();
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let mut node = known.root.as_ref()?;
        loop {
            match node {
                Node::Ask(read, next) => {
                    node = next.get(&Answer { value: answer(read), detail })?.as_ref()?;
                }
                Node::Leaf(rendering) => return Some(rendering.clone()),
            }
        }
    }

    /// Remembers a rendering of this size if there is room, and returns the one to use.
    pub fn keep(
        &self,
        purpose: Purpose,
        reads: &[(Read, Option<Value>)],
        rendering: &Arc<R>,
        bytes: usize,
    ) -> Arc<R> {
        let DecisionTree { root, count, bytes: kept } =
            &mut *self.0.write().unwrap_or_else(PoisonError::into_inner);
        let detail = purpose.detail();
        let most = if purpose == Purpose::Pillar { MAX_RENDERINGS } else { MAX_STATE_RENDERINGS };
        if *count >= most || *count > 0 && *kept + bytes > MAX_BYTES {
            return rendering.clone();
        }
        let mut slot = root;
        for (read, answer) in reads {
            match slot.get_or_insert_with(|| Node::Ask(read.clone(), HashMap::default())) {
                Node::Ask(asked, next) if asked == read => {
                    slot = next.entry(Answer { value: answer.clone(), detail }).or_default();
                }
                _ => return rendering.clone(),
            }
        }
        *count += 1;
        *kept += bytes;
        // Another thread may have been first, and all minions must get the same pointer.
        match slot.get_or_insert_with(|| Node::Leaf(rendering.clone())) {
            Node::Leaf(first) => first.clone(),
            Node::Ask(..) => rendering.clone(),
        }
    }
}

impl PartialEq for Answer {
    fn eq(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Some(a), Some(b)) => {
                is_same(a, b) && (self.detail == Detail::Text || is_at_same_lines(a, b))
            }
            (a, b) => a.is_none() && b.is_none(),
        }
    }
}

impl Eq for Answer {}

impl Hash for Answer {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

/// Unlike `==`, this minds the order of keys, and what is secret.
fn is_same(a: &Value, b: &Value) -> bool {
    match (&a.kind, &b.kind) {
        (Kind::Secret(a), Kind::Secret(b)) => is_same(a, b),
        (Kind::Secret(_), _) | (_, Kind::Secret(_)) => false,
        (Kind::Map(x), Kind::Map(y)) => {
            Arc::ptr_eq(x, y)
                || x.keys().eq(y.keys()) && x.values().zip(y.values()).all(|(a, b)| is_same(a, b))
        }
        (Kind::List(x), Kind::List(y)) => {
            x.len() == y.len() && x.iter().zip(y.iter()).all(|(a, b)| is_same(a, b))
        }
        _ => a == b,
    }
}

/// Whether all parts of two equal values have the same origins.
fn is_at_same_lines(a: &Value, b: &Value) -> bool {
    let mut children = a.exposed().children().zip(b.exposed().children());
    a.origin == b.origin && children.all(|(a, b)| is_at_same_lines(a, b))
}
