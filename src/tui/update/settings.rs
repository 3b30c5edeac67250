//! The Settings dialog. Each row changes one option, and the project is opened again behind it.

use crate::fleet::{Arity, Setting, SettingKind};
use crate::open::{PROJECT_FILE, options};
use crate::tui::keys::Direction;
use crate::tui::look::{Line, Role};
use crate::tui::state::dialog::{Dialog, DialogRow, Purpose};
use crate::tui::state::{Command, State};
use crate::tui::work::load::LoadCause;

/// The label of each consent's row, its option, and what that allows.
const CONSENT: [(&str, &str, &str); 2] = [
    ("Run programs", "allow-exec", "run the project's own programs"),
    ("Contact servers", "allow-net", "contact the servers that the project names"),
];

impl State {
    pub(super) fn open_settings(&mut self) {
        self.dialogs.push(Dialog::new(
            Purpose::Settings,
            "Settings",
            Vec::new(),
            self.setting_rows(),
        ));
    }

    /// Makes the rows of the Settings dialog anew, if it is open. They depend on the project and on
    /// the node.
    pub(super) fn refresh_settings(&mut self) {
        if let Some(at) =
            self.dialogs.iter().position(|dialog| matches!(dialog.purpose, Purpose::Settings))
        {
            let rows = self.setting_rows();
            let dialog = &mut self.dialogs[at];
            let label = dialog.rows.get(dialog.cursor.at).map(|row| &row.cells[0]);
            dialog.cursor.at = rows
                .iter()
                .position(|row| Some(&row.cells[0]) == label)
                .unwrap_or(dialog.cursor.at);
            dialog.set_rows(rows);
        }
    }

    fn setting_rows(&self) -> Vec<DialogRow> {
        let session = &self.session;
        let own = match (&self.variables.open_node, &session.shown) {
            (Some(open_node), _) => &open_node.settings[..],
            (None, Some(shown)) => &shown.settings[..],
            (None, None) => &[],
        };
        let mut rows = Vec::new();
        if session.offers.len() > 1 {
            let label = session.shown.as_ref().map_or("", |shown| &shown.label);
            let ways = Line::muted(format!("{} ways", session.offers.len()));
            rows.push(DialogRow {
                cells: vec![Line::plain("Open"), Line::of(label, Role::Strong), ways],
                command: Command::Chooser,
            });
        }
        let is_consent =
            |setting: &&Setting| CONSENT.iter().any(|(_, option, _)| *option == setting.option);
        rows.extend(
            own.iter()
                .filter(|setting| !is_consent(setting))
                .map(|setting| self.setting_row(setting)),
        );
        for (label, option, action) in CONSENT {
            let mut row = self.setting_row(&Setting::new(label, option, SettingKind::Flag));
            if !self.is_set(option) {
                row.command = Command::Consent { option, action: action.to_owned() };
            }
            rows.push(row);
        }
        let action = |text: String, command| DialogRow {
            cells: vec![Line::of(text, Role::Accent)],
            command,
        };
        if session.shown.is_some() {
            rows.push(action(format!("Copy these as {PROJECT_FILE}"), Command::CopySettings));
        }
        if session.project.chosen != session.initial_options {
            rows.push(action(
                "Go back to the settings of the start".to_owned(),
                Command::ResetSettings,
            ));
        }
        rows
    }

    fn setting_row(&self, setting: &Setting) -> DialogRow {
        let is_set = self.is_set(setting.option);
        let value = match (setting.kind, &setting.current) {
            (SettingKind::Flag, _) if is_set => Line::of("on", Role::Strong),
            (SettingKind::Flag, _) => Line::muted("off"),
            (SettingKind::Secret, _) if is_set => Line::of("<secret>", Role::Masked),
            (SettingKind::Secret, _) | (_, None) => Line::muted("not set"),
            (_, Some(current)) => Line::of(current, Role::Strong),
        };
        let choices =
            setting.choices.iter().filter(|choice| Some(&choice.value) != setting.current.as_ref());
        let others: Vec<_> = choices.take(8).map(|choice| choice.value.as_str()).collect();
        let option = Line::muted(format!("--{} {}", setting.option, setting.prefix).trim_end());
        let cells = vec![
            Line::plain(&setting.label),
            value.cut(36),
            option,
            Line::muted(others.join(", ")).cut(30),
        ];
        let command = match setting.kind {
            SettingKind::Flag => {
                Command::Set(Box::new(setting.clone()), (!is_set).then(String::new))
            }
            _ => Command::Ask(Box::new(setting.clone())),
        };
        DialogRow { cells, command }
    }

    /// Whether the user or a settings file has set the option.
    fn is_set(&self, option: &str) -> bool {
        self.session.project.chosen.has(option) || self.session.inherited(option).is_some()
    }

    pub(super) fn ask_for_value(&mut self, setting: Setting) {
        let set =
            |value: Option<&str>| Command::Set(Box::new(setting.clone()), value.map(str::to_owned));
        let choices = setting.choices.iter().map(|choice| {
            let detail = Line::muted(choice.detail.as_deref().unwrap_or_default());
            DialogRow {
                cells: vec![Line::plain(&choice.value), detail],
                command: set(Some(&choice.value)),
            }
        });
        let unset = self
            .is_set(setting.option)
            .then(|| DialogRow { cells: vec![Line::muted("not set")], command: set(None) });
        let rows = choices.chain(unset).collect();
        let at = setting
            .choices
            .iter()
            .position(|choice| Some(&choice.value) == setting.current.as_ref());
        let mut dialog =
            Dialog::new(Purpose::Value(setting.clone()), &setting.label, Vec::new(), rows);
        dialog.cursor.at = at.unwrap_or(0);
        self.dialogs.push(dialog);
    }

    /// Gives a setting its next or previous choice, with "not set" after the last.
    pub(super) fn step_setting(&mut self, setting: &Setting, direction: Direction) {
        if setting.choices.is_empty() {
            return self.ask_for_value(setting.clone());
        }
        // The row may lag behind what was last chosen, and may show a default in place of "not set".
        let chosen = self.session.project.chosen.all(setting.option).iter().rev();
        let chosen = chosen.filter_map(|value| value.strip_prefix(&setting.prefix)).next();
        let current = chosen.or(setting.current.as_deref());
        let at = setting.choices.iter().position(|choice| Some(choice.value.as_str()) == current);
        let ring = setting.choices.len() + usize::from(chosen.is_some() || at.is_none());
        let next = direction.around(at.unwrap_or(ring - 1), ring);
        self.set(setting, setting.choices.get(next).map(|choice| choice.value.clone()));
    }

    /// Gives a setting a value, or unsets it, and opens the project again. Any value turns a flag on.
    pub(super) fn set(&mut self, setting: &Setting, value: Option<String>) {
        self.dialogs.retain(|dialog| matches!(dialog.purpose, Purpose::Settings));
        let option = setting.option;
        let is_flag = !takes_values(option);
        let is_inherited = self.session.inherited(option).is_some();
        let chosen = &mut self.session.project.chosen;
        match (setting.kind, value) {
            (SettingKind::Secret, Some(secret)) => chosen.set_secret(option, secret),
            (_, Some(_)) if is_flag => chosen.set(option, Vec::new()),
            (_, None) if is_flag && is_inherited => {
                return self.refuse(format!("A settings file turns {option} on, so it stays on."));
            }
            (_, value) => {
                self.replace_values(option, &setting.prefix, value.as_deref());
                if option == "node"
                    && let Some(name) = value
                {
                    self.explore(name.into(), None);
                }
            }
        }
        for option in setting.resets {
            if takes_values(option) {
                self.replace_values(option, "", None);
            } else {
                self.session.project.chosen.unset(option);
            }
        }
        self.refresh_settings();
        self.load(if setting.prefix.is_empty() { LoadCause::Settings } else { LoadCause::WhatIf });
    }

    /// Replaces those of an option's values that start with `prefix`, and keeps the others.
    fn replace_values(&mut self, option: &'static str, prefix: &str, value: Option<&str>) {
        let inherited = self.session.inherited(option);
        let chosen = &self.session.project.chosen;
        let present =
            if chosen.has(option) { chosen.all(option) } else { inherited.unwrap_or_default() };
        let mut values: Vec<_> =
            present.iter().filter(|other| !other.starts_with(prefix)).cloned().collect();
        if let Some(value) = value {
            values.push(format!("{prefix}{value}"));
        }
        // An option without values stays, to stand in the way of what a settings file gives.
        if values.is_empty() && inherited.is_none() {
            self.session.project.chosen.unset(option);
        } else {
            self.session.project.chosen.set(option, values);
        }
    }

    pub(super) fn reset_settings(&mut self) {
        self.session.project.chosen = self.session.initial_options.clone();
        self.load(LoadCause::Settings);
    }

    pub(super) fn copy_settings(&mut self) {
        if let Some(shown) = &self.session.shown {
            self.send_to_clipboard(shown.settings_text.clone());
        }
    }

    pub(super) fn toggle_rendering(&mut self) {
        let Some(flag) = self.session.shown.as_ref().and_then(|shown| shown.fleet().render_flag())
        else {
            return self
                .refuse("There is nothing to switch here: Why shows what a value was made from.");
        };
        let is_on = self.is_set(flag);
        self.say(if is_on {
            "Templates show as they are written."
        } else {
            "Templates show rendered."
        });
        self.set(&Setting::new(flag, flag, SettingKind::Flag), (!is_on).then(String::new));
    }
}

fn takes_values(option: &str) -> bool {
    options::spec(option).is_some_and(|spec| matches!(spec.arity, Arity::One(_) | Arity::Many(_)))
}
