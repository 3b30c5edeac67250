//! The questions that are the same for every system, answered once. Each answer is plain data that
//! the command line and the explorer only render.

pub mod check;
pub mod compare;
pub mod data_cache;
pub mod diff;
pub mod each;
pub mod explain;
pub mod files;
pub mod groups;
mod key_views;
pub mod leaves;
pub mod lines;
pub mod place;
pub mod readings;
pub mod redaction;
pub mod rename;
pub mod spread;
pub mod uses;
