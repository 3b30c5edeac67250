//! The names that Ansible keeps for its magic variables, which no file can set.

use std::sync::Arc;

use crate::value::trace::{Note, Trace};
use crate::value::{Key, NodeData};

/// Ansible sets these itself, over whatever a file says, and leaves them out of its listings.
const MAGIC_VARIABLES: [&str; 33] = [
    "ansible_async_path",
    "ansible_collection_name",
    "ansible_config_file",
    "ansible_dependent_role_names",
    "ansible_diff_mode",
    "ansible_facts",
    "ansible_forks",
    "ansible_inventory_sources",
    "ansible_limit",
    "ansible_play_batch",
    "ansible_play_hosts",
    "ansible_play_hosts_all",
    "ansible_play_role_names",
    "ansible_playbook_python",
    "ansible_role_name",
    "ansible_role_names",
    "ansible_run_tags",
    "ansible_skip_tags",
    "ansible_verbosity",
    "ansible_version",
    "group_names",
    "groups",
    "hostvars",
    "inventory_dir",
    "inventory_file",
    "inventory_hostname",
    "inventory_hostname_short",
    "play_hosts",
    "playbook_dir",
    "role_name",
    "role_names",
    "role_path",
    "role_uuid",
];

/// Whether Ansible keeps the name for itself.
pub fn is_magic(name: &str) -> bool {
    MAGIC_VARIABLES.contains(&name)
}

/// Removes the magic variables from the data, and returns the names of those that were in it.
pub fn remove_from(data: &mut NodeData) -> Vec<&'static str> {
    // A base that hosts share has been through here already.
    let found: Vec<_> = if data.has_shared_base() {
        let magic_name =
            |key: &Key| MAGIC_VARIABLES.into_iter().find(|it| key.as_str() == Some(it));
        data.own_keys().filter_map(magic_name).collect()
    } else {
        MAGIC_VARIABLES.into_iter().filter(|name| data.get(*name).is_some()).collect()
    };
    if !found.is_empty() {
        let mut whole = data.whole();
        for name in &found {
            Arc::make_mut(&mut whole).shift_remove(*name);
        }
        *data = whole.into();
    }
    found
}

/// Tells the trace why the variables of these names are gone.
pub fn note_removed(removed: &[&str], trace: &mut Trace) {
    for name in MAGIC_VARIABLES {
        if removed.contains(&name) {
            let text = "Ansible keeps this name for itself".to_owned();
            trace.note(name, Note::Remark { text, at: None });
        }
    }
}
