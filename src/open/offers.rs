//! The ways to open a directory: which systems see a project in it, and with which options.

use super::{CommonOptions, options};
use crate::diagnostic::Diagnostic;
use crate::fleet::{Candidate, Evidence, Options, System};
use crate::project::{MAX_SURVEYED_NAMES, Snapshot};
use crate::systems::SYSTEMS;

/// One way to open the project, with the system that offers it.
#[derive(Clone)]
pub struct Offer {
    pub system: &'static dyn System,
    pub candidate: Candidate,
    /// Other systems have offers too, so choosing this one takes `--system`.
    names_system: bool,
}

impl Offer {
    /// Whether the tool's own marker file or the user's options lead to this offer.
    pub(super) fn is_configured(&self) -> bool {
        self.candidate.evidence == Evidence::Configured
    }

    /// Whether only code speaks for this offer, and no data.
    pub(super) fn is_slight(&self) -> bool {
        self.candidate.evidence == Evidence::Slight
    }

    /// The options that choose this offer.
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        if self.names_system {
            options.add("system", self.system.name());
        }
        for (name, value) in &self.candidate.options {
            options.add(name, value);
        }
        options
    }
}

/// The ways to open a directory with these options, likeliest first.
pub(super) fn find(files: &Snapshot, options: &Options) -> Vec<Offer> {
    let systems = systems_meant(options);
    // One system's marker file settles it, and spares the others their look around.
    let mut offers = detect(&systems, &files.without_survey(), options);
    offers.retain(Offer::is_configured);
    if offers.is_empty() {
        offers = detect(&systems, files, options);
    }
    let with_data = offers.iter().find(|offer| !offer.is_slight()).map(|offer| offer.system.name());
    if let Some(system) = with_data {
        offers.retain(|offer| !offer.is_slight() || offer.system.name() == system);
    }
    if offers.is_empty()
        && let [system] = systems[..]
        && own_options_given(system, options) > 0
    {
        // Let the system say what is wrong with its options, or make do with them.
        let candidate =
            Candidate { label: String::new(), options: Vec::new(), evidence: Evidence::Found };
        offers.push(Offer { system, candidate, names_system: false });
    }
    if offers.iter().any(|offer| offer.system.name() != offers[0].system.name()) {
        for offer in &mut offers {
            offer.names_system = true;
        }
    }
    offers
}

fn detect(systems: &[&'static dyn System], files: &Snapshot, options: &Options) -> Vec<Offer> {
    let mut offers = Vec::new();
    for &system in systems {
        for candidate in system.detect(files, options) {
            offers.push(Offer { system, candidate, names_system: false });
        }
    }
    offers
}

/// The system that `--system` names, or else those that the most of the given options belong to.
pub(super) fn systems_meant(options: &Options) -> Vec<&'static dyn System> {
    let systems = SYSTEMS.iter().copied();
    if let Some(name) = CommonOptions::of(options).system {
        return systems.filter(|system| system.name() == name).collect();
    }
    let most = SYSTEMS.iter().map(|system| own_options_given(*system, options)).max();
    systems.filter(|system| Some(own_options_given(*system, options)) == most).collect()
}

fn own_options_given(system: &dyn System, options: &Options) -> usize {
    system.options().iter().filter(|spec| options.has(spec.name)).count()
}

/// The error for a directory without any offer.
pub(super) fn nothing_found(files: &Snapshot, options: &Options) -> Diagnostic {
    let looked_for: String = systems_meant(options)
        .into_iter()
        .map(|system| format!("\n  {}: {}", system.name(), system.looks_for()))
        .collect();
    let bound = if files.survey().is_cut_short {
        format!(" among the first {MAX_SURVEYED_NAMES} names")
    } else {
        String::new()
    };
    Diagnostic::new(format!("nothing to open in {}", files.root().display()))
        .with_help(format!("whowins looked{bound} for{looked_for}"))
}

/// The error for a directory with several offers, which lists the options that choose each.
pub(super) fn too_many(offers: &[Offer]) -> Diagnostic {
    let mut help = "choose one, and keep it with `whowins init`:".to_owned();
    for offer in offers {
        let words = options::shell_line(options::words(&offer.options()));
        help += "\n  ";
        help += if words.is_empty() { &offer.candidate.label } else { &words };
    }
    let count = offers.len();
    Diagnostic::new(format!(
        "there are {count} ways to open this directory, and they are never merged"
    ))
    .with_help(help)
}
