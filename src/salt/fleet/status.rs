//! The Sources view: what was read, and what was assumed.

use super::made_up::DEBIAN;
use super::own_files::OwnFiles;
use super::{Roster, SaltFleet};
use crate::diagnostic::Diagnostic;
use crate::fleet::{SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::salt::detect;
use crate::salt::master::StateRoots;
use crate::value::{Origin, Source};

impl SaltFleet {
    pub(super) fn statuses(&self) -> Vec<SourceStatus> {
        let mut all =
            Vec::from_iter(self.made_up.gap.clone().map(|it| assumed("files", it.message, None)));
        all.extend(self.configuration_statuses());
        let roots = self.root_statuses();
        let sources = self.ext_pillars.statuses();
        let in_order =
            if self.master.settings.ext_pillar_first { [sources, roots] } else { [roots, sources] };
        all.extend(in_order.into_iter().flatten());
        all.extend(self.state_statuses());
        all.extend(self.minion_statuses());
        let guesses = self.master.guesses().into_iter();
        all.extend(guesses.map(|(path, here)| {
            assumed(&path, format!("taken to be {here}"), Some(("map", format!("{path}={here}"))))
        }));
        all
    }

    fn configuration_statuses(&self) -> Vec<SourceStatus> {
        let read = |file: &Source| {
            read(&file.name(), "the master's configuration".to_owned(), file.whole())
        };
        if self.master.file.is_some() {
            return self.master.files_read.iter().map(read).collect();
        }
        let mut all = Vec::new();
        for option in &self.master.managed {
            let origin = option.origins.first().copied();
            all.push(SourceStatus { origin, ..assumed(option.name, option.assumption(), None) });
        }
        if all.is_empty() {
            let detail = format!("none found, so {}", self.master.merging.describe());
            all.push(assumed("the master's configuration", detail, None));
        }
        all.extend(self.unread_masters().iter().map(|master| {
            let option = master.option;
            let source = master.origin.source;
            let next = match option {
                _ if master.is_readable => "",
                "pillar_roots" => "; it is a template, so give those with --pillar-root",
                "ext_pillar" => "; it is a template, so give its result with --salt-config",
                _ => "; it is a template, so copy that into [salt] in .whowins.toml",
            };
            let detail = format!("not read, but it looks like a master's and sets {option}{next}");
            let offer = master.is_readable.then(|| ("salt-config", source.to_string()));
            SourceStatus { origin: Some(master.origin), ..assumed(&source.name(), detail, offer) }
        }));
        all
    }

    fn state_statuses(&self) -> Vec<SourceStatus> {
        let StateRoots { roots, lacking, .. } = self.state_roots();
        let present = roots.iter().map(|root| {
            let name = format!("{}/", self.master.files.source(&root.directory));
            let detail = format!("a state root of {}", root.environment);
            SourceStatus {
                origin: root.origin,
                ..SourceStatus::new(name, detail, SourceState::Read)
            }
        });
        let absent = lacking.iter().map(|gap| {
            let state = SourceState::Failed(gap.clone());
            let status = SourceStatus::new("further states", "on the master".to_owned(), state);
            SourceStatus { origin: gap.origin, ..status }
        });
        present.chain(absent).collect()
    }

    fn root_statuses(&self) -> Vec<SourceStatus> {
        let files = &self.master.files;
        let statuses = self.roots.iter().map(|root| {
            let source = files.source(&root.directory);
            let detail = format!("a pillar root of {}", root.environment);
            let state = if files.is_dir(&root.directory) {
                SourceState::Read
            } else {
                let absent = Diagnostic::new("it is not here, so it counts as empty");
                SourceState::Failed(absent.lacking(source))
            };
            SourceStatus {
                origin: root.origin,
                ..SourceStatus::new(format!("{source}/"), detail, state)
            }
        });
        let mut all: Vec<_> = statuses.collect();
        if !self.has_top_file() {
            let others = detect::pillar_roots(files)
                .into_iter()
                .filter_map(|roots| Some(files.source(roots.first()?).to_string()));
            all.extend(others.map(|root| {
                assumed(
                    &format!("{root}/"),
                    "not read, but it has a top file".to_owned(),
                    Some(("pillar-root", root)),
                )
            }));
        }
        all
    }

    fn minion_statuses(&self) -> Vec<SourceStatus> {
        let count = counted(self.minions.nodes.len(), "minion");
        let mut all = Vec::new();
        if let Some(directory) = &self.minions.directory {
            let source = self.master.files.source(directory);
            all.push(read(&format!("{source}/"), format!("the grains of {count}"), source.whole()));
        } else {
            if let Some(Roster { file, minion_count }) = self.roster {
                let detail = format!("a roster of {}", counted(minion_count, "minion"));
                all.push(read(&file.name(), detail, file.whole()));
            }
            let offer = self.samples.is_empty().then(|| ("sample-minions", String::new()));
            let samples = match self.samples.len() {
                0 => String::new(),
                count if self.samples.iter().any(|id| self.is_taken_for_debian(id)) => {
                    format!(", {count} of them made up and taken for {DEBIAN}")
                }
                count => format!(", {count} of them made up"),
            };
            all.push(assumed(
                "minions",
                format!("no --grains-dir: {count} by name only{samples}"),
                offer,
            ));
        }
        for OwnFiles { directory, ids } in &self.own_files {
            let detail =
                format!("the names of its files are taken for {}", counted(ids.len(), "minion"));
            all.push(assumed(&format!("{directory}/"), detail, None));
        }
        all.extend(self.master.stand_ins.statuses());
        if self.minions.has_assumptions() {
            all.push(assumed(".whowins.toml", "grains by the minions' names".to_owned(), None));
        }
        all
    }
}

fn read(name: &str, detail: String, origin: Origin) -> SourceStatus {
    SourceStatus { origin: Some(origin), ..SourceStatus::new(name, detail, SourceState::Read) }
}

/// A row for something that is assumed. `offer` is an option, with its value, that would settle it.
fn assumed(name: &str, detail: String, offer: Option<(&'static str, String)>) -> SourceStatus {
    SourceStatus::new(name, detail, SourceState::Assumed { offer })
}
