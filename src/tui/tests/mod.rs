//! The explorer as a whole, played by `driver`. What needs a real terminal is in `tests/suite/terminal`.

mod browsing;
mod driver;
mod first_screen;
mod manual;
mod random;
mod saves;
mod scenes;
mod secrets;
mod settings;
mod steps;
mod svg;
mod views;

use crate::generated::expect_file;
