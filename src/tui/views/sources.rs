//! Sources: each configuration file, inventory source, backend and external source, in order, and
//! all that was assumed. `Enter` grants consent, or takes up an offer.

use super::{Item, Listing, View, ViewInputs};
use crate::diagnostic::Result;
use crate::fleet::{Cx, Setting, SettingKind, SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::tui::look::{Line, Role};
use crate::tui::state::Command;
use crate::tui::work::why::{Remark, Subject};

pub static SOURCES: View = View {
    key: "6",
    name: "Sources",
    help: "Sources: what was read, refused or assumed",
    list,
    follows_problems: true,
    ..View::PLAIN
};

fn list(inputs: &ViewInputs, _: &mut Cx) -> Result<Listing> {
    let sources = inputs.loaded.fleet().sources();
    let summary = Line::muted(counted(sources.len(), "source"));
    Ok(Listing {
        title: Line::plain("Sources"),
        summary,
        items: sources.into_iter().map(item).collect(),
        ..Listing::default()
    })
}

fn item(source: SourceStatus) -> Item {
    let SourceStatus { name, detail, state, mut origin, keys, timing } = source;
    let mut remarks =
        vec![Remark::new(Line::plain(if detail.is_empty() { &name } else { &detail }), origin)];
    let mut summary = Line::plain(&detail);
    let mut command = None;
    let state = match state {
        SourceState::Read => Line::of("✓ read", Role::Winner),
        SourceState::NotAsked => Line::muted("· not asked"),
        SourceState::Failed(fault) => {
            summary = Line::plain(&fault.message);
            origin = fault.origin.or(origin);
            remarks.insert(0, Remark::new(Line::of(&fault.message, Role::Error), fault.origin));
            if let Some(help) = fault.help {
                remarks.push(Remark::new(Line::muted(help), None));
            }
            Line::of("! failed", Role::Error)
        }
        SourceState::NotAllowed { option, action } => {
            summary = Line::of(format!("--{option}"), Role::Strong)
                .and(format!(" would {action}"), Role::Text);
            remarks.push(Remark::new(
                summary.clone().and(". Enter allows it, after asking.", Role::Text),
                None,
            ));
            command = Some(Command::Consent { option, action });
            Line::of("✗ not allowed", Role::Warning)
        }
        SourceState::Assumed { offer } => {
            if let Some((option, value)) = offer {
                remarks.push(Remark::new(
                    Line::plain("Enter uses ").and(format!("--{option} {value}"), Role::Strong),
                    None,
                ));
                command = Some(Command::Set(
                    Box::new(Setting::new(option, option, SettingKind::Text)),
                    Some(value),
                ));
            }
            Line::of("? assumed", Role::Warning)
        }
    };
    let time = timing.map(|(_, taken)| format!("{} ms", taken.as_millis()));
    let figures: Vec<_> = keys.map(|keys| counted(keys, "key")).into_iter().chain(time).collect();
    Item {
        cells: vec![state, Line::of(&name, Role::Source), summary, Line::muted(figures.join(", "))],
        subject: Subject::Remarks { title: name.clone(), remarks },
        id: name,
        origin,
        command,
        ..Item::default()
    }
}
