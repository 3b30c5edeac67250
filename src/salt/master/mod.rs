//! The master's configuration: what holds for every minion.

mod admissions;
pub mod file;
mod managed;
mod pillar_opts;
mod roots;
mod settings;
mod states;
mod unfollowed;
mod unread;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use admissions::admissions;
pub use managed::ManagedOption;
pub use roots::{ANY_ENVIRONMENT, PillarRoot, USUAL_PILLAR_PLACES, misspelled_root, usual_root};
pub use settings::{DecryptPillar, MasterSettings};
pub use states::{StateRoots, StateSettings, TopMerging, USUAL_STATE_PLACES, is_minion_option};
pub use unread::{UnreadMaster, unread_masters};

use super::doubt::Doubt;
use super::merge::{Merger, Merging, PillarPart};
use super::options::SaltOptions;
use super::render::Renderers;
use super::target::Nodegroups;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, StandIns, table_of};
use crate::outside::Outside;
use crate::project::{Memo, Snapshot};
use crate::value::{Kind, Map, Origin, Source, Text, Value, merge};

/// What `[salt]` in `.whowins.toml` may set. All but the last are the master's options.
pub const FILE_SETTINGS: &[&str] = &[
    "env_order",
    "exclude_ext_pillar",
    "ext_pillar_first",
    "id",
    "jinja_env",
    "jinja_sls_env",
    "nodegroups",
    "pillar_includes_override_sls",
    "pillar_merge_lists",
    "pillar_source_merging_strategy",
    "renderer",
    "state_top",
    "absent_grains",
];

/// The names of the options that every master has.
const OPTION_NAMES: &str = include_str!("option_names.txt");

pub struct Master {
    pub files: Snapshot,
    pub outside: Outside,
    /// All options as they are configured, with the server's paths. Templates and external pillars
    /// read these.
    pub options: Arc<Map>,
    pub settings: MasterSettings,
    /// The file that was named or found, which may exist only as its `.d` directory.
    pub file: Option<PathBuf>,
    /// The master's file and its includes, in the order of reading.
    pub files_read: Vec<Source>,
    /// The directory of the master's file.
    pub directory: PathBuf,
    pub version: Version,
    /// The only environment that is read, if there is such a limit.
    pub pillarenv: Option<Text>,
    /// The option `pillar`, which templates see.
    pub pillar: PillarPart,
    pub merging: Merging,
    pub nodegroups: Nodegroups,
    pub merger: Merger,
    pub renderers: Renderers,
    /// The options that the project's own pillar or states give to a master that has no file here.
    pub managed: Vec<ManagedOption>,
    pub stand_ins: StandIns,
    /// Minions are made up for the top file's targets.
    pub makes_up_minions: bool,
    /// The server's paths that were found here by their tail. It is a record for the Sources view,
    /// and no cache.
    guesses: Memo<Text, Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V3007,
    V3008,
}

/// Who reads `__opts__`. To an SLS file its `id` is the minion's, and to an external pillar the
/// master's. A state has the minion's own options.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OptsFor {
    Sls,
    Source,
    State,
}

impl Master {
    pub fn read(
        files: &Snapshot,
        chosen: &SaltOptions,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let file = match chosen.master_file {
            Some(path) if files.is_file(path) || files.is_dir(format!("{path}.d")) => {
                Some(files.relative(path))
            }
            Some(path) => {
                return Err(Diagnostic::new(format!("--salt-config: there is no file {path}")));
            }
            None => file::find(files),
        };
        let configuration =
            file.as_deref().map(|path| file::read(files, path)).transpose()?.unwrap_or_default();
        cx.gaps.extend(configuration.gaps);
        cx.warnings.extend(configuration.warnings);
        let mut options = configuration.options;
        make_sdb_addresses_unknown(&mut options);
        if let Some(overrides) = chosen.master_overrides {
            merge::replace(&mut options, table_of(overrides)?);
        }
        let mut managed = if file.is_none() { managed::managed_options(files) } else { Vec::new() };
        managed.retain(|option| !options.contains_key(option.name));
        for option in &managed {
            if let Some(value) = option.settled() {
                options.insert(option.name.into(), value.clone());
                cx.warn(Diagnostic::at(
                    value.origin,
                    format!("assuming that {}", option.assumption()),
                ));
            }
        }
        options.extend(chosen.supposed.clone().map(|(name, value)| (name.into(), value)));

        let settings = MasterSettings::of(&options);
        let merging = settings.merging();
        let pillarenv = chosen.pillarenv.or(settings.pillarenv.as_deref());
        let pillar = settings.pillar.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
        Ok(Self {
            files: files.clone(),
            outside: outside.clone(),
            directory: file.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).to_owned(),
            file,
            files_read: configuration.files,
            version: chosen.version,
            pillarenv: pillarenv.filter(|name| !name.is_empty()).map(Text::from),
            pillar: PillarPart::parsed(pillar).shared(),
            merging,
            nodegroups: Nodegroups::new(options.get("nodegroups"))?,
            merger: Merger::new(merging),
            renderers: Renderers::new(&options),
            managed,
            stand_ins: chosen.stand_ins()?,
            makes_up_minions: chosen.sample_minions,
            guesses: Memo::default(),
            settings,
            options: Arc::new(options),
        })
    }

    /// An option by its name, for code that goes through a list of names or serves an external
    /// pillar. The options that whowins itself acts on are in `settings`.
    pub fn option(&self, name: &str) -> Option<&Value> {
        self.options.get(name)
    }

    /// Where a path of the configuration lies in the project. A path that has no place here is
    /// returned as it is.
    pub fn locate(&self, configured: &str) -> PathBuf {
        let Some(located) = self.files.locate(configured) else { return configured.into() };
        if located.is_guess {
            self.guesses.get_or_make(&Text::from(configured), || self.files.source(&located.path));
        }
        located.path
    }

    /// Each server's path that was found by its tail so far, and where.
    pub fn guesses(&self) -> Vec<(Text, Source)> {
        let mut guesses =
            Vec::from_iter(self.guesses.iter().map(|(path, found)| (path.clone(), *found)));
        guesses.sort_by(|a, b| a.0.cmp(&b.0));
        guesses
    }

    /// The environment for which `__env__` stands.
    pub fn served_environment(&self) -> &str {
        self.pillarenv.as_deref().or(self.settings.saltenv()).unwrap_or("base")
    }

    /// `__opts__` while the minion `id` is compiled, as far as it is known.
    pub fn opts(&self, id: &str, reader: OptsFor) -> Map {
        if reader == OptsFor::State {
            return self.minion_opts(id);
        }
        let null = || Value::new(Kind::Null, Origin::BUILT_IN);
        let defaults = [
            ("__role", "master".into()),
            ("renderer", "jinja|yaml".into()),
            ("saltenv", self.settings.saltenv().map_or_else(null, Value::from)),
            ("pillar_source_merging_strategy", "smart".into()),
            ("pillar_merge_lists", false.into()),
            ("pillar_includes_override_sls", false.into()),
            ("ext_pillar_first", false.into()),
            ("nodegroups", Map::default().into()),
        ];
        let set_by_salt = [
            ("minion_id", id.into()),
            ("file_client", "local".into()),
            ("pillarenv", self.pillarenv.clone().map_or_else(null, Value::from)),
        ];
        let mut opts: Map =
            defaults.into_iter().map(|(name, value)| (name.into(), value)).collect();
        merge::replace(&mut opts, &self.options);
        opts.extend(set_by_salt.map(|(name, value)| (name.into(), value)));
        let own_id = match reader {
            OptsFor::Sls | OptsFor::State => Some(id.into()),
            OptsFor::Source => self.settings.id.clone(),
        };
        if let Some(id) = own_id {
            opts.insert("id".into(), id.into());
        }
        opts
    }
}

/// Salt replaces each `sdb://` address in its configuration by what a store holds there.
fn make_sdb_addresses_unknown(options: &mut Map) {
    let is_address = |value: &Value| value.as_str().is_some_and(|text| text.starts_with("sdb://"));
    for option in options.values_mut().filter(|option| option.any(&is_address)) {
        *option = option.map_scalars(&mut |scalar| {
            if is_address(scalar) {
                Value::unknown(Doubt::of_sdb().reason(), scalar.origin)
            } else {
                scalar.clone()
            }
        });
    }
}

/// Whether a master has this option even where its configuration does not set it.
pub fn has_default(option: &str) -> bool {
    OPTION_NAMES.split_whitespace().any(|name| name == option)
}

/// Why the value of an option is not known, if it has a default and the configuration does not set
/// it.
pub fn why_unset(option: &str) -> String {
    format!("the master's configuration does not set {option}")
}
