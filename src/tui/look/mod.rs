//! How things are spelled and coloured, whichever pane shows them.

pub mod glyphs;
pub mod line;
pub mod table;
pub mod theme;
pub mod values;

pub use line::Line;
pub use theme::{Role, Theme};
