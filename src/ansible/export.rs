//! The document that `ansible-inventory --list` prints.

use std::sync::Arc;

use super::config::{Concern, Version};
use super::dialect::{into_wrappers, is_marked};
use super::fleet::AnsibleFleet;
use super::inventory::GroupId;
use super::resolve::Vantage;
use crate::diagnostic::Result;
use crate::fleet::{Cx, Export, NodeId};
use crate::value::{KeyPath, Map, NodeData, Value, record};

impl Export for AnsibleFleet {
    fn frame(&self, nodes: &[NodeId]) -> (Arc<Map>, KeyPath) {
        let inventory = &self.inventory;
        let mut is_listed = vec![false; inventory.nodes.len()];
        nodes.iter().for_each(|node| is_listed[node.index()] = true);
        let profile =
            (self.config.version >= Version::DATA_TAGGING).then(|| "inventory_legacy".into());
        let meta = record([("hostvars", Some(Map::default().into())), ("profile", profile)]);
        let mut document = Map::from_iter([("_meta".into(), meta)]);
        for id in inventory.groups_below(GroupId::ALL) {
            let group = inventory.group(id);
            let hosts =
                group.hosts.iter().filter(|node| id != GroupId::ALL && is_listed[node.index()]);
            let hosts: Value = hosts.map(|node| inventory.nodes.name(*node).clone()).collect();
            let children: Value =
                group.children.iter().map(|child| inventory.group(*child).name.clone()).collect();
            let unless_empty =
                |value: Value| Some(value).filter(|value| value.children().next().is_some());
            let body = unless_empty(record([
                ("children", unless_empty(children)),
                ("hosts", unless_empty(hosts)),
            ]));
            document.extend(body.map(|body| (group.name.clone().into(), body)));
        }
        document.sort_by(|left, _, right, _| left.as_str().cmp(&right.as_str()));
        (document.into(), KeyPath::from_iter(["_meta", "hostvars"]))
    }

    fn entry(&self, node: NodeId, cx: &mut Cx) -> Result<Option<NodeData>> {
        for setting in
            self.config.unfollowed.iter().filter(|setting| setting.concern == Concern::Export)
        {
            cx.gap(setting.gap.clone());
        }
        let data = self.unopened_variables(node, Vantage::default(), cx)?;
        Ok((!data.is_empty()).then(|| self.loader.change_marked(data, is_marked, into_wrappers)))
    }
}
