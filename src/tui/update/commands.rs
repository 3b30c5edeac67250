//! What a row can do: lead somewhere, open the editor, be copied.

use super::Effect;
use crate::fleet::NodeGroup;
use crate::format::write::text::{inline, printable};
use crate::format::write::yaml;
use crate::tui::keys::Part;
use crate::tui::look::{Line, Role};
use crate::tui::state::{Command, Pane, State};
use crate::tui::work::why::Subject;
use crate::value::{KeyPath, Origin, Secrets, Text, Value};

impl State {
    pub(super) fn run(&mut self, command: Command) {
        match command {
            Command::Close => {
                self.dialogs.pop();
            }
            Command::Act(action) => {
                self.dialogs.clear();
                self.act(action);
            }
            Command::Explore { node, key } => {
                self.remember();
                self.explore(node, key);
            }
            Command::SeeAs(viewpoint) => self.see_as(viewpoint),
            Command::Narrow(pattern) => {
                self.remember();
                self.pattern.set(&pattern);
                self.view = None;
                self.focus = Pane::Nodes;
                self.is_zoomed = false;
            }
            Command::Edit(origin) if origin.source.is_file() => {
                self.effects.push(Effect::Edit(origin));
            }
            Command::Edit(origin) => {
                self.refuse(format!("This comes from {origin}, which is no file."));
            }
            Command::Ask(setting) => self.ask_for_value(*setting),
            Command::Set(setting, value) => self.set(&setting, value),
            Command::Consent { option, action } => self.ask_for_consent(option, &action),
            Command::Reveal => {
                self.dialogs.clear();
                self.set_secrets(Secrets::Revealed);
            }
            Command::Chooser => self.open_chooser(),
            Command::Choose(offer) => self.choose(offer),
            Command::Baseline(baseline) => self.set_baseline(baseline),
            Command::ResetSettings => self.reset_settings(),
            Command::CopySettings => self.copy_settings(),
        }
    }

    /// Shows a node, and perhaps a key, in Explore. A pattern that leaves the node out is cleared.
    pub(super) fn explore(&mut self, node: Text, key: Option<KeyPath>) {
        self.view = None;
        self.is_zoomed = false;
        self.focus = if key.is_some() { Pane::Variables } else { Pane::Nodes };
        if !self.nodes.go_to(node) {
            self.pattern.set("");
        }
        if let Some(key) = key {
            self.variables.go_to(key);
            self.variables.rebuild(self.secrets);
        }
    }

    pub(super) fn set_secrets(&mut self, secrets: Secrets) {
        self.secrets = secrets;
        // Nothing that was laid out while secrets showed may stay on the screen.
        self.why = Default::default();
        if self.session.shown.is_some() {
            for list in self.lists.values_mut().chain([&mut self.detail]) {
                list.clear();
            }
        }
        self.variables.rebuild(secrets);
    }

    /// Opens the editor at the fault that makes the view stale, or else at the source under the
    /// cursor.
    pub(super) fn edit(&mut self) {
        let fault = self
            .session
            .fault
            .as_ref()
            .filter(|_| self.view.is_none())
            .and_then(|fault| fault.origin);
        match fault.or_else(|| self.origin()) {
            Some(origin) => self.run(Command::Edit(origin)),
            None => self.refuse("There is no source under the cursor."),
        }
    }

    pub(super) fn copy(&mut self, part: Part) {
        let (what, text) = match part {
            Part::Value => {
                ("value", self.selected_value().map(|value| pasteable(value, self.secrets)))
            }
            Part::Key => {
                ("key", self.selected_key().map(|key| printable(&key.to_string()).into_owned()))
            }
            Part::Source => {
                ("source", self.origin().map(|origin| printable(&origin.to_string()).into_owned()))
            }
            Part::Command => {
                ("command", self.shell_command().map(|command| printable(command).into_owned()))
            }
        };
        match text {
            Some(text) => self.send_to_clipboard(text),
            None => self.refuse(format!("There is no {what} under the cursor.")),
        }
    }

    /// In Why, the value of the definition under the cursor. Anywhere else, the final value.
    fn selected_value(&self) -> Option<&Value> {
        if self.focus == Pane::Why
            && let Some((_, value)) = self.why.entry().and_then(|entry| entry.definition.as_ref())
        {
            return Some(value);
        }
        self.why.content.value.as_ref()
    }

    fn selected_key(&self) -> Option<&KeyPath> {
        match &self.why.content.subject {
            Subject::Key { key, .. } => Some(key),
            Subject::Seen { keys, .. } => keys.first().map(|key| &key.path),
            _ => None,
        }
    }

    /// The command that prints what the focused pane shows.
    fn shell_command(&self) -> Option<&str> {
        let list =
            self.list_in(self.focus).filter(|_| matches!(self.focus, Pane::List | Pane::Detail));
        let of_list = list.and_then(|list| list.listing.as_ref()?.command.as_deref());
        of_list.or(self.why.content.command.as_deref())
    }

    pub(super) fn send_to_clipboard(&mut self, text: String) {
        let shown = Line::of(text.trim_end().chars().take(300).collect::<String>(), Role::Strong);
        self.message = Some(Line::plain("Sent to the clipboard: ").then(shown));
        self.effects.push(Effect::Copy(text));
    }

    /// The group under the cursor of Groups.
    pub fn selected_group(&self) -> Option<&NodeGroup> {
        self.variables.open_node.as_ref()?.groups.get(self.groups.selected_group()?)
    }

    /// The source under the cursor.
    fn origin(&self) -> Option<Origin> {
        let content = &self.why.content;
        let winner = || content.entries.iter().find_map(|entry| entry.origin);
        match self.focus {
            Pane::Nodes | Pane::Variables => self
                .variables
                .row()
                .filter(|row| !row.is_heading())
                .and_then(|row| Some(row.value.as_ref()?.origin))
                .or_else(winner),
            Pane::Why => self.why.entry()?.origin,
            pane @ (Pane::List | Pane::Detail) => self.list_in(pane)?.origin().or_else(winner),
            Pane::Groups => {
                let name = &self.selected_group()?.name;
                let layers = self.variables.open_node.as_ref()?.trace.layers();
                let own = layers.filter(|layer| {
                    layer.node_group.as_ref() == Some(name) && layer.source.is_file()
                });
                // If the group does not set the key, one of its files will do, and one with data is
                // best.
                let file = own
                    .min_by_key(|layer| layer.data().is_none())
                    .map(|layer| layer.source.whole());
                content.by_group.get(name).map(|definition| definition.value.origin).or(file)
            }
        }
    }
}

/// A string as it is, and a collection as YAML. Pasting it must not drive a terminal either.
fn pasteable(value: &Value, secrets: Secrets) -> String {
    let shown = if secrets == Secrets::Revealed { value.exposed() } else { value };
    match shown.as_str() {
        Some(text) => text.split('\n').map(printable).collect::<Vec<_>>().join("\n"),
        None if shown.children().next().is_some() => yaml::to_string(value, secrets),
        None => inline(value, secrets),
    }
}
