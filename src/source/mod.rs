//! A file as it is written: where each key and scalar stands, and edits to its text.
//!
//! A `Value` knows only its file and line, so that it stays small. Whoever needs more parses the
//! file again into an [`outline::Node`], asks it what stands at a [`Position`], describes changes
//! as an [`EditedText`], and prints those with [`patch::unified`].

mod edit;
pub mod outline;
pub mod patch;
mod position;
pub mod removal;
mod spelling;

pub use edit::{Edit, EditedText};
pub use position::Position;
pub use spelling::{HOLE, Spelling, could_be};
