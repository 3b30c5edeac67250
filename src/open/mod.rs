//! From a directory and the user's options to an opened fleet: finding the project's root, reading
//! the settings files, and choosing the system and the way to open it.

mod common;
pub mod log;
mod offers;
pub mod options;
mod project_file;
mod root;
mod user_file;
mod versions;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use common::CommonOptions;
use common::Mounts;
pub use offers::Offer;
pub use project_file::PROJECT_FILE;
pub use versions::{Version, Versions};

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, Options, StandIns, System};
use crate::format::glob::Glob;
use crate::outside::Outside;
use crate::project::{Buffers, Overlaid, Snapshot, Store, Unsaved};
use crate::value::{Secrets, Source};

/// A directory and what the user chose for it. To change a choice, change `chosen` and call `open`
/// again.
#[derive(Clone)]
pub struct Project {
    pub files: Snapshot,
    /// The options from the command line and the Settings dialog. They beat both settings files.
    pub chosen: Options,
    /// Remembers what programs and servers answered. Replace it to have them asked again.
    pub outside: Outside,
    /// The flag that a command needs besides `chosen`: see `Fleet::implied_flag`.
    pub implied_flag: Option<&'static str>,
    /// The value of `-C` that a command needs to get here from the working directory.
    directory: Option<PathBuf>,
    /// The `--map` and `--overlay` options that `files` was made with.
    mounts: Mounts,
    /// The texts that an editor has, in place of those on the disk.
    buffers: Arc<Buffers>,
}

/// A project that a system has opened.
#[derive(Clone)]
pub struct Opened {
    pub system: &'static dyn System,
    pub fleet: Arc<dyn Fleet>,
    /// All options in force: those chosen, those of the settings files, and those of the offer.
    pub options: Options,
    pub common: CommonOptions,
    expected_absent: Vec<Glob>,
}

impl Project {
    /// The project in exactly this directory.
    pub fn at(directory: &Path, chosen: Options) -> Result<Self> {
        let root = directory.canonicalize().ok().filter(|root| root.is_dir());
        let root = root.ok_or_else(|| {
            Diagnostic::new(format!("there is no directory {}", directory.display()))
        })?;
        let project = Self {
            files: Snapshot::of_directory(&root),
            chosen,
            outside: Outside::default(),
            implied_flag: None,
            directory: (directory != Path::new(".")).then(|| directory.to_owned()),
            mounts: Mounts::default(),
            buffers: Arc::default(),
        };
        Ok(project.remounted())
    }

    /// The options in force. What was chosen beats the user's settings file, which beats the
    /// project's.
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
        Ok(offers::find(&self.files, &self.options()?))
    }

    /// Makes `offer` the user's choice.
    pub fn choose(&mut self, offer: &Offer) {
        self.chosen.lay_over(&offer.options());
    }

    /// Says that a command is about these nodes alone: see `Options::asked`.
    pub fn ask_about(&mut self, nodes: &[&str]) -> Result<()> {
        if nodes.is_empty() {
            return Ok(());
        }
        // A chosen `node` replaces that of the settings files, so their names are carried over.
        let mut names = self.options()?.all("node").to_vec();
        self.chosen.asked = nodes.iter().map(|name| (*name).to_owned()).collect();
        names.extend_from_slice(&self.chosen.asked);
        self.chosen.set("node", names);
        Ok(())
    }

    /// Opens the project if there is just one way to. Gaps and warnings go to `cx`.
    pub fn open(&self, cx: &mut Cx) -> Result<Opened> {
        let _step = tracing::info_span!("open").entered();
        let mut options = self.options()?;
        CommonOptions::of(&options).mounts.check(&self.files)?;
        let offers = offers::find(&self.files, &options);
        log::found(self.files.root(), &options, &offers);
        let offer = match offers.as_slice() {
            [] => return Err(offers::nothing_found(&self.files, &options)),
            [only] => only.clone(),
            several => return Err(offers::too_many(several)),
        };
        options.lay_over(&offer.options());
        let common = CommonOptions::of(&options);
        let mut outside = self.outside.with_consent(common.consent);
        if let Some(timeout) = common.timeout.clone() {
            outside = outside.with_timeout(timeout?);
        }
        let fleet = offer.system.open(&self.files, &options, &outside, cx)?;
        cx.warnings.extend(StandIns::read(&options)?.warnings());
        let expected_absent = options.expected_absent()?;
        Ok(Opened { system: offer.system, fleet, options, common, expected_absent })
    }

    /// The project as the disk has it now, and the paths that changed.
    pub fn refreshed(&self) -> (Self, Vec<PathBuf>) {
        let (files, changed) = self.files.refreshed();
        (Self { files, ..self.clone() }.remounted(), changed)
    }

    /// Like `refreshed`, with these buffers in place of the project's present ones.
    pub fn with_buffers(&self, buffers: Buffers) -> (Self, Vec<PathBuf>) {
        let root = self.files.root();
        // A file that was not read so far would count as unchanged, and later be read in its old state.
        for path in self.buffers.keys().chain(buffers.keys()) {
            let _ = self.files.read(self.path_of(path));
        }
        let store = Overlaid::over(Unsaved::over(root, &buffers), &self.mounts.overlays);
        let (files, changed) = self.files.refreshed_from(store);
        (Self { files, buffers: buffers.into(), ..self.clone() }.remounted(), changed)
    }

    pub fn buffers(&self) -> &Buffers {
        &self.buffers
    }

    /// The path under which the project reads the file at this absolute path.
    pub fn path_of(&self, place: &Path) -> PathBuf {
        let in_overlay = |overlay| place.strip_prefix(self.files.absolute(overlay)).ok();
        self.files.relative(self.mounts.overlays.iter().find_map(in_overlay).unwrap_or(place))
    }

    /// The project as another store has it: a git revision, or files with a patch applied. The
    /// overlays are laid over that store.
    pub fn in_store(&self, store: Arc<dyn Store>) -> Self {
        let unmounted = Self { files: self.files.sibling(store.clone()), ..self.clone() };
        // That store's own `.whowins.toml` may name other mounts.
        let mounts = unmounted.mounts_in_force().unwrap_or_else(|| self.mounts.clone());
        let files = self.files.sibling(Overlaid::over(store, &mounts.overlays));
        Self { files: files.with_server_paths(mounts.server_paths()), mounts, ..unmounted }
    }

    /// The shell command that asks this of the project: `whowins explain web1 port -i prod`.
    pub fn command(&self, words: &[&str]) -> String {
        let mut line = vec!["whowins".to_owned()];
        line.extend(words.iter().map(|word| (*word).to_owned()));
        if let Some(directory) = &self.directory {
            line.extend(["-C".to_owned(), directory.display().to_string()]);
        }
        line.extend(options::words(&self.chosen));
        if let Some(flag) = self.implied_flag {
            line.push(format!("--{flag}"));
        }
        options::shell_line(line)
    }

    /// The `.whowins.toml` that keeps the choices of `opened`.
    pub fn settings_text(&self, opened: &Opened) -> String {
        project_file::write(&self.files, &opened.options)
    }

    /// `None` if the settings have a fault, which is left for `open` to report.
    fn mounts_in_force(&self) -> Option<Mounts> {
        Some(CommonOptions::of(&self.options().ok()?).mounts)
    }

    /// The project with a new snapshot, if `--map` or `--overlay` has changed.
    fn remounted(self) -> Self {
        let Some(mounts) = self.mounts_in_force().filter(|mounts| *mounts != self.mounts) else {
            return self;
        };
        let root = self.files.root();
        let store = Overlaid::over(Unsaved::over(root, &self.buffers), &mounts.overlays);
        let files = Snapshot::new(root.to_owned(), store, mounts.server_paths());
        Self { files, mounts, ..self }
    }
}

impl Opened {
    pub fn secrets(&self) -> Secrets {
        self.common.secrets
    }

    /// Whether `.whowins.toml` says that the source behind this gap is not in the checkout.
    pub fn expects(&self, gap: &Diagnostic) -> bool {
        gap.unavailable().is_some_and(|source| self.expects_absent(source))
    }

    /// Whether `.whowins.toml` says that this source is not in the checkout.
    pub fn expects_absent(&self, source: Source) -> bool {
        let name = source.name();
        // `DIR/*` also covers a directory that is absent whole.
        let as_directory = format!("{}/", name.trim_end_matches('/'));
        let as_file = name.trim_end_matches('/');
        self.expected_absent.iter().any(|glob| glob.matches(as_file) || glob.matches(&as_directory))
    }
}
