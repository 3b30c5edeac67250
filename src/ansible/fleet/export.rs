//! The document that `ansible-inventory --list` prints.

use std::sync::Arc;

use super::AnsibleFleet;
use crate::ansible::config::{Affects, Version};
use crate::ansible::dialect::{into_wrappers, is_tagged};
use crate::ansible::inventory::GroupId;
use crate::ansible::variables::Viewpoint;
use crate::diagnostic::Result;
use crate::fleet::{Cx, Export, NodeId};
use crate::value::{KeyPath, Map, NodeData, Value, record};

impl Export for AnsibleFleet {
    fn frame(&self, nodes: &[NodeId]) -> (Arc<Map>, KeyPath) {
        let inventory = self.model.inventory();
        let mut is_listed = vec![false; inventory.nodes().len()];
        for node in nodes {
            is_listed[node.index()] = true;
        }
        let version = self.model.project().config().version;
        let profile = (version >= Version::DATA_TAGGING).then(|| "inventory_legacy".into());
        let meta = record([("hostvars", Some(Map::default().into())), ("profile", profile)]);
        let mut document = Map::from_iter([("_meta".into(), meta)]);
        for id in inventory.groups_below(GroupId::ALL) {
            let group = inventory.group(id);
            let hosts =
                group.hosts.iter().filter(|node| id != GroupId::ALL && is_listed[node.index()]);
            let hosts: Value = hosts.map(|node| inventory.host_name(*node).clone()).collect();
            let children: Value =
                group.children.iter().map(|child| inventory.group(*child).name.clone()).collect();
            let unless_empty =
                |value: Value| Some(value).filter(|value| value.children().next().is_some());
            let body = unless_empty(record([
                ("children", unless_empty(children)),
                ("hosts", unless_empty(hosts)),
            ]));
            if let Some(body) = body {
                document.insert(group.name.clone().into(), body);
            }
        }
        document.sort_by(|left, _, right, _| left.as_str().cmp(&right.as_str()));
        (document.into(), KeyPath::from_iter(["_meta", "hostvars"]))
    }

    fn entry(&self, node: NodeId, cx: &mut Cx) -> Result<Option<NodeData>> {
        let project = self.model.project();
        for setting in &project.config().unsupported {
            if setting.affects == Affects::Export {
                cx.gap(setting.gap.clone());
            }
        }
        let data = self.model.variables().of_host_undecrypted(node, Viewpoint::Listing, cx)?;
        // Ansible lists no host without variables under `hostvars`.
        Ok((!data.is_empty()).then(|| project.loader().map_tagged(data, is_tagged, into_wrappers)))
    }
}
