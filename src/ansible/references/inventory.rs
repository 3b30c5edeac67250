//! The variables of an inventory in YAML, and those that an inventory plugin's settings read.

use super::expressions::Expressions;
use super::tasks::key_of;
use crate::fleet::references::Collector;
use crate::source::outline::Node;

const OF_A_GROUP: [&str; 3] = ["hosts", "vars", "children"];

/// Whether the document is a plugin's settings, or has only groups, of which some have members.
pub fn is_yaml_inventory(document: &Node) -> bool {
    let of_groups = || document.entries().iter().flat_map(|group| group.value.entries());
    document.get("plugin").is_some_and(|name| name.scalar().is_some())
        || (of_groups().next().is_some()
            && of_groups().all(|entry| OF_A_GROUP.contains(&entry.name())))
}

pub fn read(out: &mut Collector, document: &Node) {
    if document.get("plugin").is_some() { plugin(out, document) } else { groups(out, document) }
}

fn groups(out: &mut Collector, node: &Node) {
    for entry in node.entries().iter().flat_map(|group| group.value.entries()) {
        match entry.name() {
            "vars" => Expressions::default().data(out, &entry.value),
            "children" => groups(out, &entry.value),
            _ => {
                for host in entry.value.entries() {
                    Expressions::default().data(out, &host.value);
                }
            }
        }
    }
}

fn plugin(out: &mut Collector, settings: &Node) {
    let expressions = Expressions::default();
    for setting in settings.entries() {
        match setting.name() {
            "compose" => {
                for variable in setting.value.entries() {
                    out.within = Some(out.define(&key_of(out, variable)));
                    expressions.conditions(out, &variable.value);
                    out.within = None;
                }
            }
            "groups" => expressions.conditions(out, &setting.value),
            "keyed_groups" => {
                for entry in setting.value.items().iter().flat_map(Node::entries) {
                    if entry.name() == "key" {
                        expressions.conditions(out, &entry.value);
                    } else {
                        expressions.value(out, &entry.value);
                    }
                }
            }
            _ => expressions.value(out, &setting.value),
        }
    }
}
