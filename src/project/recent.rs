//! The last few documents that a thread has read. A node is often resolved several times in a
//! row (both sides of a change, each trial of `place`), and most of its own texts stay the same.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::diagnostic::Result;

const COUNT: usize = 8;

/// A cache for one thread. The key must hold all that the document depends on.
pub struct Recent<K, V>(RefCell<VecDeque<(K, V)>>);

impl<K: PartialEq, V: Clone> Recent<K, V> {
    pub const fn new() -> Self {
        Self(RefCell::new(VecDeque::new()))
    }

    /// The document for `key`, which `read` makes unless it is among the last few. An error is not
    /// remembered.
    pub fn get_or_read(&self, mut key: K, read: impl FnOnce(&mut K) -> Result<V>) -> Result<V> {
        if let Some((_, known)) = self.0.borrow().iter().find(|(own, _)| *own == key) {
            return Ok(known.clone());
        }
        let document = read(&mut key)?;
        let mut recent = self.0.borrow_mut();
        recent.truncate(COUNT - 1);
        recent.push_front((key, document.clone()));
        Ok(document)
    }
}
