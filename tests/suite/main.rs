//! Tests of the built program, in one binary so that it is linked once.
#![allow(clippy::unwrap_used, reason = "a helper of a test fails the test by panicking")]

mod ansible;
mod architecture;
mod check;
mod diff;
mod erb;
mod external;
mod files;
mod hiera;
mod hostile;
mod install;
mod installed_puppet;
mod log;
mod lsp;
mod manual;
mod published;
mod puppet;
mod puppet_secrets;
mod puppetdb;
mod salt;
mod sandbox;
mod settings;
mod states;
mod terminal;
