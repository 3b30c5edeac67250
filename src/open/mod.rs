//! From a directory and the user's options to an opened fleet: finding the project's root, reading
//! the settings files, and choosing the system and the way to open it.

pub mod log;
pub mod options;
mod project_file;
mod root;
mod user_file;
mod versions;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use project_file::PROJECT_FILE;
pub use versions::{Version, Versions};

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Candidate, Cx, Fleet, Options, System};
use crate::format::glob::Glob;
use crate::outside::{Consent, Outside};
use crate::project::{Disk, MAX_SURVEYED_NAMES, Overlaid, Snapshot, Store};
use crate::systems::SYSTEMS;
use crate::value::Secrets;

const MAX_TIMEOUT_SECONDS: f64 = 3600.0;

/// A directory and what the user chose for it. To change a choice, change `chosen` and `open` again.
#[derive(Clone)]
pub struct Project {
    pub files: Snapshot,
    /// From the command line and the Settings dialog. They beat both settings files.
    pub chosen: Options,
    /// Replace it to forget what programs and servers answered.
    pub outside: Outside,
    /// What a command needs besides `chosen`: see `Fleet::implied_flag`.
    pub implied_flag: Option<&'static str>,
    /// What `-C` a command needs to get here from the working directory.
    directory: Option<PathBuf>,
    /// The options that `files` was made with.
    mounts: Mounts,
}

/// One way to open the project.
#[derive(Clone)]
pub struct Offer {
    pub system: &'static dyn System,
    pub candidate: Candidate,
    /// Other systems have offers too, so choosing this one takes `--system`.
    names_system: bool,
}

#[derive(Clone)]
pub struct Opened {
    pub system: &'static dyn System,
    pub fleet: Arc<dyn Fleet>,
    /// All that is in force: chosen, from the settings files, and from the only offer.
    pub options: Options,
    expected_absent: Vec<Glob>,
}

/// The values of `--map` and `--overlay`.
#[derive(Clone, Default, PartialEq)]
struct Mounts {
    maps: Vec<String>,
    overlays: Vec<PathBuf>,
}

impl Project {
    /// The project in exactly this directory.
    pub fn at(directory: &Path, chosen: Options) -> Result<Self> {
        let root = directory.canonicalize().ok().filter(|root| root.is_dir());
        let root = root.ok_or_else(|| {
            Diagnostic::new(format!("there is no directory {}", directory.display()))
        })?;
        let directory = (directory != Path::new(".")).then(|| directory.to_owned());
        let files = Snapshot::of_directory(&root);
        Ok(Self {
            files,
            chosen,
            outside: Outside::default(),
            implied_flag: None,
            directory,
            mounts: Mounts::default(),
        }
        .remounted())
    }

    /// The options in force: the project's file, under the user's, under what was chosen.
    pub fn options(&self) -> Result<Options> {
        let mut options = project_file::read(&self.files)?;
        options.environment = self.chosen.environment.clone();
        options.withheld_variables = self.chosen.withheld_variables.clone();
        options.lay_over(&user_file::read(&self.chosen, self.files.root())?);
        options.lay_over(&self.chosen);
        Ok(options)
    }

    /// The ways to open the project with the present options, likeliest first.
    pub fn offers(&self) -> Result<Vec<Offer>> {
        Ok(offers(&self.files, &self.options()?))
    }

    /// Makes `offer` the user's choice.
    pub fn choose(&mut self, offer: &Offer) {
        self.chosen.lay_over(&offer.options());
    }

    /// Opens the project if there is just one way to. What was missed on the way goes to `cx`.
    pub fn open(&self, cx: &mut Cx) -> Result<Opened> {
        let _step = tracing::info_span!("open").entered();
        let mut options = self.options()?;
        Mounts::of(&options).check(&self.files)?;
        let offers = offers(&self.files, &options);
        log::found(self.files.root(), &options, &offers);
        let system = match offers.as_slice() {
            [] => return Err(nothing_found(&self.files, &options)),
            [only] => {
                options.lay_over(&only.options());
                only.system
            }
            several => return Err(too_many(several)),
        };
        let consent = Consent { exec: options.has("allow-exec"), net: options.has("allow-net") };
        let mut outside = self.outside.with_consent(consent);
        if let Some(seconds) = options.one("timeout") {
            outside = outside.with_timeout(timeout(seconds)?);
        }
        let fleet = system.open(&self.files, &options, &outside, cx)?;
        Ok(Opened { system, fleet, expected_absent: options.expected_absent()?, options })
    }

    /// The project as the disk has it now, and the paths that changed.
    pub fn refreshed(&self) -> (Self, Vec<PathBuf>) {
        let (files, changed) = self.files.refreshed();
        (Self { files, ..self.clone() }.remounted(), changed)
    }

    /// The project as another store has it: a git revision, or files with a patch applied. The
    /// overlays are laid over that store.
    pub fn in_store(&self, store: Arc<dyn Store>) -> Self {
        let unmounted = Self { files: self.files.sibling(store.clone()), ..self.clone() };
        let mounts = unmounted
            .options()
            .map_or_else(|_| self.mounts.clone(), |options| Mounts::of(&options));
        let files = self.files.sibling(Overlaid::over(store, &mounts.overlays));
        Self { files: files.with_server_paths(mounts.server_paths()), mounts, ..unmounted }
    }

    /// The shell command that asks this of the project: `whowins explain web1 port -i prod`.
    pub fn command(&self, words: &[&str]) -> String {
        let directory = self
            .directory
            .iter()
            .flat_map(|directory| ["-C".to_owned(), directory.display().to_string()]);
        let words = ["whowins"].iter().chain(words).map(|word| (*word).to_owned());
        let implied = self.implied_flag.map(|flag| format!("--{flag}"));
        options::shell_line(
            words.chain(directory).chain(options::words(&self.chosen)).chain(implied),
        )
    }

    /// The `.whowins.toml` that keeps the choices of `opened`.
    pub fn settings_text(&self, opened: &Opened) -> String {
        project_file::write(&self.files, &opened.options)
    }

    /// Follows a change of `--map` or `--overlay`. A fault in the settings is left for `open`.
    fn remounted(self) -> Self {
        let Some(mounts) = self
            .options()
            .ok()
            .map(|options| Mounts::of(&options))
            .filter(|mounts| *mounts != self.mounts)
        else {
            return self;
        };
        let root = self.files.root();
        let store = Overlaid::over(Arc::new(Disk::new(root)), &mounts.overlays);
        let files = Snapshot::new(root.to_owned(), store, mounts.server_paths());
        Self { files, mounts, ..self }
    }
}

impl Opened {
    pub fn secrets(&self) -> Secrets {
        if self.options.has("reveal") { Secrets::Revealed } else { Secrets::Masked }
    }

    /// Whether `.whowins.toml` says that the source behind this gap is not in the checkout.
    pub fn expects(&self, gap: &Diagnostic) -> bool {
        let Some(source) = gap.unavailable() else { return false };
        let name = source.name();
        // `DIR/*` also covers a directory that is absent whole.
        let as_directory = format!("{}/", name.trim_end_matches('/'));
        let as_file = name.trim_end_matches('/');
        self.expected_absent.iter().any(|glob| glob.matches(as_file) || glob.matches(&as_directory))
    }
}

impl Offer {
    /// The options that choose it.
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        if self.names_system {
            options.add("system", self.system.name());
        }
        self.candidate.options.iter().for_each(|(name, value)| options.add(name, value));
        options
    }
}

impl Mounts {
    fn of(options: &Options) -> Self {
        Self {
            maps: options.all("map").to_vec(),
            overlays: options.all("overlay").iter().map(PathBuf::from).collect(),
        }
    }

    fn server_paths(&self) -> crate::project::ServerPaths {
        self.maps
            .iter()
            .filter_map(|map| map.split_once('='))
            .map(|(from, to)| (from.into(), to.into()))
            .collect()
    }

    fn check(&self, files: &Snapshot) -> Result<()> {
        if let Some(map) =
            self.maps.iter().find(|map| map.split_once('=').is_none_or(|(from, _)| from.is_empty()))
        {
            return Err(Diagnostic::new(format!("--map takes FROM=TO, not {map}")));
        }
        match self.overlays.iter().find(|overlay| !files.is_dir(overlay)) {
            Some(overlay) => Err(Diagnostic::new(format!(
                "--overlay: there is no directory {}",
                overlay.display()
            ))),
            None => Ok(()),
        }
    }
}

fn timeout(seconds: &str) -> Result<Duration> {
    let allowed =
        seconds.parse().ok().filter(|seconds| (0.001..=MAX_TIMEOUT_SECONDS).contains(seconds));
    let wrong = || {
        Diagnostic::new(format!(
            "--timeout takes seconds, up to {MAX_TIMEOUT_SECONDS}, not {seconds}"
        ))
    };
    allowed.map(Duration::from_secs_f64).ok_or_else(wrong)
}

/// The systems that the options leave in question.
fn systems_meant(options: &Options) -> Vec<&'static dyn System> {
    if let Some(name) = options.one("system") {
        return SYSTEMS.iter().copied().filter(|system| system.name() == name).collect();
    }
    let own_options =
        |system: &dyn System| system.options().iter().filter(|spec| options.has(spec.name)).count();
    let most = SYSTEMS.iter().map(|system| own_options(*system)).max();
    SYSTEMS.iter().copied().filter(|system| Some(own_options(*system)) == most).collect()
}

fn offers(files: &Snapshot, options: &Options) -> Vec<Offer> {
    let systems = systems_meant(options);
    let detect = |files: &Snapshot| -> Vec<(&'static dyn System, Candidate)> {
        systems
            .iter()
            .flat_map(|system| {
                system.detect(files, options).into_iter().map(|found| (*system, found))
            })
            .collect()
    };
    // One system's marker file settles it, and spares the others their look around.
    let mut found = detect(&files.without_survey());
    found.retain(|(_, candidate)| candidate.is_configured);
    if found.is_empty() {
        found = detect(files);
    }
    if let ([], [only]) = (found.as_slice(), systems.as_slice())
        && only.options().iter().any(|spec| options.has(spec.name))
    {
        // Let the system say what is wrong with its options, or make do with them.
        found.push((
            *only,
            Candidate { label: String::new(), options: Vec::new(), is_configured: false },
        ));
    }
    let names_system = found.iter().any(|(system, _)| system.name() != found[0].0.name());
    found.into_iter().map(|(system, candidate)| Offer { system, candidate, names_system }).collect()
}

fn nothing_found(files: &Snapshot, options: &Options) -> Diagnostic {
    let looked_for = systems_meant(options)
        .into_iter()
        .map(|system| format!("\n  {}: {}", system.name(), system.looks_for()));
    let bound = if files.survey().is_cut_short {
        format!(" among the first {MAX_SURVEYED_NAMES} names")
    } else {
        String::new()
    };
    Diagnostic::new(format!("nothing to open in {}", files.root().display()))
        .with_help(format!("whowins looked{bound} for{}", looked_for.collect::<String>()))
}

fn too_many(offers: &[Offer]) -> Diagnostic {
    let lines =
        offers.iter().map(|offer| match options::shell_line(options::words(&offer.options())) {
            words if words.is_empty() => format!("\n  {}", offer.candidate.label),
            words => format!("\n  {words}"),
        });
    Diagnostic::new(format!(
        "there are {} ways to open this directory, and they are never merged",
        offers.len()
    ))
    .with_help(format!("choose one, and keep it with `whowins init`:{}", lines.collect::<String>()))
}
