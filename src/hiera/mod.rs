//! Hiera 5 as Puppet 7 reads it, and Hiera 3 as its gem does.
//!
//! `nodes` knows each node's variables, `hierarchy` turns them into a `chain` of files for each
//! layer, and `lookup` folds a key over those. `fleet` offers all that through the common traits.

mod admissions;
mod chain;
mod config;
mod data;
mod datadir;
mod eyaml;
mod fleet;
mod graph;
mod hierarchy;
mod key;
mod lookup;
mod manifests;
mod merge;
mod near_miss;
mod nodes;
mod pattern;
mod rules;
mod server;
mod settings;
mod shape;
mod system;
mod taken;
mod template;
mod unlisted;
mod variables;

pub use fleet::HieraFleet;
pub use key::{DottedKey, Step};
pub use manifests::{Caller, Request};
pub use merge::Merge;
pub use nodes::Node;
pub use rules::{Code, HieraChecks, ReadFile};
pub use server::{SERVER_VARIABLES, ServerSettings};
pub use system::Hiera;
pub use taken::OtherMerge;
pub use variables::{MainManifest, ManifestVariables};

/// Whose reading of configuration, keys and data applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rules {
    Puppet,
    /// The hiera 3 gem's.
    Hiera3,
}
