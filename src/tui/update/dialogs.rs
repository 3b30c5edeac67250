//! The keys of every dialog, the help, and the questions before a risk.

use crate::fleet::{Setting, SettingKind};
use crate::tui::keys::{self, Action, BINDINGS, Context, Direction, Motion};
use crate::tui::look::{Line, Role};
use crate::tui::state::dialog::{Dialog, DialogRow, Purpose};
use crate::tui::state::{Command, State};

impl State {
    pub(super) fn act_in_dialog(&mut self, action: Action) {
        let area = self.area;
        let Some(dialog) = self.dialogs.last_mut() else { return };
        match (action, dialog.command().cloned()) {
            (Action::Move(motion), _) => {
                dialog.cursor.at = dialog.cursor.moved(
                    motion,
                    dialog.rows.len(),
                    dialog.layout(area).rows.height.into(),
                );
            }
            (Action::Complete(direction), _) => {
                self.act_in_dialog(Action::Move(Motion::Row(direction)));
            }
            (Action::Follow, Some(command)) => self.run(command),
            (Action::Fold, Some(Command::Ask(setting))) => {
                self.step_setting(&setting, Direction::Backward);
            }
            (Action::Unfold, Some(Command::Ask(setting))) => {
                self.step_setting(&setting, Direction::Forward);
            }
            (Action::Back, _)
                if matches!(dialog.purpose, Purpose::Chooser) && self.session.shown.is_none() =>
            {
                self.refuse("Choose one with Enter, or quit with ^C.");
            }
            (Action::Back, _) => self.run(Command::Close),
            _ => {}
        }
    }

    pub(super) fn open_help(&mut self) {
        let rows = BINDINGS.iter().filter_map(|binding| {
            let keys = match binding.context {
                Context::Browsing | Context::Anywhere => binding.keys.to_owned(),
                Context::Copying if binding.action != Action::Back => {
                    format!("{} then {}", keys::key_for(Action::StartCopy), binding.keys)
                }
                _ => return None,
            };
            let cells = vec![Line::of(keys, Role::Accent), Line::plain(binding.help)];
            Some(DialogRow { cells, command: Command::Act(binding.action) })
        });
        let marks = [
            ("✓", Role::Winner, "wins"),
            ("+", Role::Merged, "merged"),
            ("✗", Role::Muted, "overridden"),
            ("·", Role::Muted, "not set"),
            ("*", Role::Changed, "changed"),
            ("!", Role::Error, "problem"),
            ("?", Role::Warning, "unknown"),
            ("≠", Role::Warning, "a task differs"),
            ("~", Role::Warning, "made up"),
        ];
        let marks = marks.map(|(mark, role, meaning)| {
            Line::of(mark, role).and(format!(" {meaning}"), Role::Muted)
        });
        let legend = marks.chunks(4).map(|marks| {
            Line::joined(marks.iter().map(|mark| mark.clone().fit(16)), &Line::plain(" "))
        });
        self.dialogs.push(Dialog::new(Purpose::Help, "Keys", legend.collect(), rows.collect()));
    }

    pub(super) fn ask_to_reveal(&mut self) {
        let question = Line::plain(
            "Decrypted and fetched secrets will show on this screen, in excerpts and in copies.",
        );
        self.dialogs.push(Dialog::confirm(
            "Reveal secrets?",
            question,
            "Yes, reveal them",
            Command::Reveal,
        ));
    }

    pub(super) fn take_next_step(&mut self) {
        let Some(step) = self.session.shown.as_ref().and_then(|shown| shown.next_step.as_ref())
        else {
            return self
                .refuse("No step is on offer. 6 shows what was read, and s has the settings.");
        };
        self.run(step.command.clone());
        // The screen has named the program already, so the question starts on its "Yes".
        self.act_in_dialog(Action::Move(Motion::End(Direction::Forward)));
    }

    pub(super) fn ask_for_consent(&mut self, option: &'static str, action: &str) {
        let question = Line::plain("whowins would ").and(action, Role::Strong).and(
            ". This holds for every source of this project until you quit, so allow it only if you trust the project.",
            Role::Text,
        );
        let grant = Command::Set(
            Box::new(Setting::new(option, option, SettingKind::Flag)),
            Some(String::new()),
        );
        self.dialogs.push(Dialog::confirm(
            &format!("Use --{option}?"),
            question,
            "Yes, allow it",
            grant,
        ));
    }
}
