//! The texts of one template, each kept under the values of the variables that it read.

use std::hash::{BuildHasher, Hash, Hasher};
use std::mem::discriminant;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::quality::FixedState;
use indexmap::IndexSet;

use super::FileText;
use crate::ansible::render::cache::RenderCache;
use crate::project::Memo;
use crate::value::traced_text::TracedText;
use crate::value::{Kind, Text, Value};

/// How many sets of variables are remembered for one template. Each branch may read others.
const MAX_NAME_SETS: usize = 16;
/// From this many members on, a collection is told by its address and not searched.
const MANY_MEMBERS: usize = 16;

#[derive(Default)]
pub struct SharedTexts {
    by_names: [OnceLock<Readers>; MAX_NAME_SETS],
}

/// The renderings that read one set of variables.
struct Readers {
    names: Vec<Text>,
    /// By the digest of the variables' values.
    renderings: Memo<u64, Rendering>,
}

struct Rendering {
    /// The value of each variable before rendering. Holding them keeps their addresses from being
    /// used again.
    inputs: Vec<Option<Value>>,
    text: SharedText,
}

/// A text that holds for other hosts once their names are put in.
pub struct SharedText {
    pub text: FileText,
    /// Where the text has the name of the host that it was rendered for.
    pub host_names: Vec<Range<usize>>,
}

impl SharedText {
    /// Returns the text for the host that `name` gives, or `None` if it is needed and gives none.
    pub fn for_host(&self, name: impl FnOnce() -> Option<Text>) -> Option<FileText> {
        let content = self.text.content.as_ref().ok().filter(|_| !self.host_names.is_empty());
        let Some(content) = content else { return Some(self.text.clone()) };
        let name = name()?;
        let mut text = String::with_capacity(content.text.len() + name.len());
        let mut copied = 0;
        for range in &self.host_names {
            text += &content.text[copied..range.start];
            text += &name;
            copied = range.end;
        }
        text += &content.text[copied..];
        let content = Ok(Arc::new(TracedText { text, ..TracedText::default() }));
        Some(FileText { content, gaps: self.text.gaps.clone() })
    }
}

impl SharedTexts {
    /// Returns the text of an earlier rendering that read the same as `input` gives.
    pub fn find(&self, mut input: impl FnMut(&str) -> Option<Value>) -> Option<&SharedText> {
        for readers in self.by_names.iter().map_while(OnceLock::get) {
            let inputs: Vec<_> = readers.names.iter().map(|name| input(name)).collect();
            let is_same = |(ours, theirs): (&Option<Value>, &Option<Value>)| match (ours, theirs) {
                (Some(ours), Some(theirs)) => renders_alike(ours, theirs),
                _ => ours.is_none() && theirs.is_none(),
            };
            if let Some(rendering) = readers.renderings.find(&digest(&inputs))
                && inputs.iter().zip(&rendering.inputs).all(is_same)
            {
                return Some(&rendering.text);
            }
        }
        None
    }

    /// Keeps a text for `find`, while there is room.
    pub fn keep(
        &self,
        names: &IndexSet<Text, foldhash::fast::FixedState>,
        mut input: impl FnMut(&str) -> Option<Value>,
        text: SharedText,
        cache: &RenderCache,
    ) {
        let length = text.text.content.as_ref().map_or(0, |content| content.text.len());
        if !cache.take_room(256 + length + names.len() * size_of::<Value>()) {
            return;
        }
        let start =
            || Readers { names: names.iter().cloned().collect(), renderings: Memo::default() };
        let mut all = self.by_names.iter().map(|slot| slot.get_or_init(start));
        let has_names = |readers: &&Readers| {
            readers.names.len() == names.len() && readers.names.iter().all(|it| names.contains(it))
        };
        if let Some(readers) = all.find(has_names) {
            let inputs: Vec<_> = readers.names.iter().map(|name| input(name)).collect();
            readers.renderings.keep(digest(&inputs), Rendering { inputs, text });
        }
    }
}

fn digest(inputs: &[Option<Value>]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    for input in inputs {
        match input {
            Some(value) => add_to_digest(value, &mut hasher),
            None => hasher.write_u8(1),
        }
    }
    hasher.finish()
}

fn add_to_digest(value: &Value, hasher: &mut impl Hasher) {
    if let Some(address) = address_if_large(value) {
        return hasher.write_usize(address);
    }
    discriminant(&value.kind).hash(hasher);
    match &value.kind {
        Kind::List(items) => {
            for item in items.iter() {
                add_to_digest(item, hasher);
            }
        }
        Kind::Map(map) => {
            for (key, member) in map.iter() {
                key.hash(hasher);
                add_to_digest(member, hasher);
            }
        }
        Kind::Secret(inner) => add_to_digest(inner, hasher),
        _ => value.hash(hasher),
    }
}

fn address_if_large(value: &Value) -> Option<usize> {
    match &value.kind {
        Kind::List(items) if items.len() >= MANY_MEMBERS => Some(Arc::as_ptr(items).addr()),
        Kind::Map(map) if map.len() >= MANY_MEMBERS => Some(Arc::as_ptr(map).addr()),
        _ => None,
    }
}

/// Unlike for `==`, tags, secrecy and the order of keys count.
fn renders_alike(a: &Value, b: &Value) -> bool {
    let members_agree = || a.children().zip(b.children()).all(|(a, b)| renders_alike(a, b));
    a.tag == b.tag
        && match (&a.kind, &b.kind) {
            (Kind::List(a), Kind::List(b)) => {
                Arc::ptr_eq(a, b) || (a.len() == b.len() && members_agree())
            }
            (Kind::Map(a), Kind::Map(b)) => {
                Arc::ptr_eq(a, b) || (a.keys().eq(b.keys()) && members_agree())
            }
            (Kind::Secret(a), Kind::Secret(b)) => renders_alike(a, b),
            (Kind::Secret(_), _) | (_, Kind::Secret(_)) => false,
            _ => a == b,
        }
}
