//! Text to values with their lines, and values to text. Nothing here reads a file.

pub mod glob;
pub mod hocon;
pub mod json;
pub mod regex;
pub mod regex_examples;
pub mod scan;
pub mod toml;
pub mod write;
pub mod yaml;

/// How deep lists and dictionaries may nest in any format.
pub const MAX_DEPTH: usize = 256;
