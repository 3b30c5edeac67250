//! Hiera 5 as Puppet 7 reads it, and Hiera 3 as its gem does.
//!
//! One lookup passes through these modules in turn. `nodes` gives the node's variables. `render`
//! puts them into the paths that `config` has read from `hiera.yaml`, which gives each `layer` its
//! files. `lookup` searches those files for the key, and `merge` combines what it finds. `fleet`
//! offers all of that through the traits that the systems have in common.

mod admissions;
mod config;
mod data;
mod datadir;
mod detect;
mod eyaml;
mod fleet;
mod graph;
mod hierarchy;
pub mod installed;
mod key;
mod layer;
mod lookup;
mod made_up;
mod manifests;
mod matching;
mod merge;
mod near_miss;
mod node_pattern;
mod nodes;
mod options;
mod path_pattern;
mod reach;
pub mod references;
mod render;
mod rules;
mod select;
mod server;
mod settings;
mod sources;
mod system;
mod taken;
mod template;
mod unlisted;
mod variables;
mod version;

pub use fleet::HieraFleet;
pub use key::{DottedKey, KeyStep};
pub use manifests::{Caller, LookupMemory, LookupRequest};
pub use merge::Merge;
pub use nodes::Node;
pub use rules::{HieraChecks, ManifestCode, PUPPET_8, ReadFile, difference};
pub use server::{SERVER_VARIABLES, ServerSettings};
pub use system::Hiera;
pub use taken::OtherMerge;
pub use variables::{MainManifest, ManifestVariables};
pub use version::{Version, is_legacy_fact, legacy_fact_in_use};

/// The program whose reading of configuration, keys and data applies. The two differ in many
/// details.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Engine {
    /// Puppet's own `lookup`, which is Hiera 5.
    Puppet,
    /// The hiera 3 gem, which reads an environment's configuration of version 3.
    Hiera3,
}
