//! Puppet manifests to a graph of resources, on top of Hiera's data.
//!
//! `syntax` parses, `eval` runs the code with `functions` and `types` and fills a `catalog` table,
//! and `graph` makes of that what an agent would. `files` finds the texts in it.
//! `takers` reads, without running anything, which
//! code takes which key. `rules` are those of `check`. `fleet` adds all this to Hiera's fleet.

mod catalog;
mod data;
mod dependencies;
mod environment;
mod eval;
mod files;
mod fleet;
mod functions;
mod graph;
mod installed;
mod lines;
mod main_manifest;
mod references;
mod role_function;
mod rules;
mod steps;
mod syntax;
mod system;
mod takers;
mod top_scope;
mod types;

pub use system::Puppet;
