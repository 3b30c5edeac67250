//! Templates in what a playbook names: its hosts, its `vars_files`, its roles and its imports.

use std::sync::Arc;

use super::fleet::AnsibleFleet;
use super::playbook::Play;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::NodeId;
use crate::value::{Map, Value};

const MAX_STEPS: usize = 100;

pub fn is_template(value: &Value) -> bool {
    value.any(&|piece| piece.as_str().is_some_and(|text| text.contains("{{") || text.contains("{%")))
}

impl AnsibleFleet {
    /// `written`, rendered with `data`. An error says why it cannot be known.
    pub fn render_name(
        &self,
        written: &Value,
        node: Option<NodeId>,
        play: Option<&Play>,
        data: &Arc<Map>,
    ) -> Result<Value> {
        let Some(mut text) = written.as_str().map(str::to_owned) else { return Ok(written.clone()) };
        let directory = self.loader.files.absolute(&self.beside_playbook(play).directory);
        for _ in 0..MAX_STEPS {
            let Some((before, (name, after))) =
                text.split_once("{{").and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
            else {
                return Ok(Value::text(text, written.origin));
            };
            let value = match name.trim() {
                "playbook_dir" => directory.to_str(),
                "inventory_hostname" => node.map(|node| self.inventory.nodes.name(node).as_str()),
                name => data.get(name).and_then(Value::as_str),
            };
            let value = value.ok_or_else(|| Diagnostic::at(written.origin, format!("{} is undefined", name.trim())))?;
            text = [before, value, after].concat();
        }
        Err(Diagnostic::at(written.origin, "this template never ends"))
    }
}
