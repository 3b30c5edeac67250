//! The master's configuration: what holds for every minion.

mod admissions;
pub mod file;
mod pillar_opts;
mod roots;
mod unfollowed;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use roots::{ANY_ENVIRONMENT, PillarRoot, misspelled_root, usual_root};

use super::doubt::Doubt;
use super::merge::{Folds, Lists, Merging, Part};
use super::render::Renderers;
use super::target::Nodegroups;
use crate::python;
pub use admissions::admissions;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Options, table_of};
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
    /// As configured, with the server's paths.
    pub options: Arc<Map>,
    /// The file that was named or found, which may exist only as its `.d` directory.
    pub file: Option<PathBuf>,
    pub files_read: Vec<Source>,
    /// Where the master's file lies.
    pub directory: PathBuf,
    pub version: Version,
    pub pillarenv: Option<Text>,
    /// The option `pillar`, which templates see.
    pub pillar: Part,
    pub merging: Merging,
    pub nodegroups: Nodegroups,
    pub folds: Folds,
    pub renderers: Renderers,
    /// The server's paths that were found by their tail.
    guesses: Memo<Text, Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V3007,
    V3008,
}

/// Who reads `__opts__`. To a file its `id` is the minion's, and to a source the master's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Sls,
    Source,
}

impl Master {
    pub fn read(
        files: &Snapshot,
        chosen: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let file = match chosen.one("salt-config") {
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
        for option in options.values_mut().filter(|option| option.any(&is_sdb_address)) {
            *option = option.map_scalars(&mut |scalar| match is_sdb_address(scalar) {
                true => Value::unknown(Doubt::of_sdb().reason(), scalar.origin),
                false => scalar.clone(),
            });
        }
        if let Some(settings) = chosen.project_file.get("salt") {
            merge::replace(&mut options, table_of(settings)?);
        }
        let text = |name: &str| options.get(name).and_then(Value::as_str);
        let merging = Merging::named(
            text("pillar_source_merging_strategy")
                .filter(|name| !name.is_empty())
                .unwrap_or("smart"),
            text("renderer").unwrap_or_default(),
            Lists::extend_if(options.get("pillar_merge_lists").is_some_and(python::is_true)),
        );
        // The minion's saltenv then takes the place of the option, and as a rule it has none.
        let follows_minion = options.get("pillarenv_from_saltenv").is_some_and(python::is_true);
        let pillarenv = chosen.one("env").or(text("pillarenv").filter(|_| !follows_minion));
        Ok(Self {
            files: files.clone(),
            outside: outside.clone(),
            directory: file.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).to_owned(),
            file,
            files_read: configuration.files,
            version: if chosen.one("salt-version") == Some("3007") {
                Version::V3007
            } else {
                Version::V3008
            },
            pillarenv: pillarenv.filter(|name| !name.is_empty()).map(Text::from),
            pillar: Part::parsed(
                options.get("pillar").and_then(Value::as_map).cloned().unwrap_or_default(),
            )
            .shared(),
            merging,
            nodegroups: Nodegroups::new(options.get("nodegroups"))?,
            folds: Folds::new(merging),
            renderers: Renderers::new(&options),
            guesses: Memo::default(),
            options: Arc::new(options),
        })
    }

    pub fn option(&self, name: &str) -> Option<&Value> {
        self.options.get(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.option(name)?.as_str()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.option(name).is_some_and(python::is_true)
    }

    /// Where a path of the configuration lies here.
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

    /// The master's own id, if it is configured.
    pub fn id(&self) -> Option<Text> {
        let id = self
            .option("id")
            .filter(|id| python::is_true(id) && !matches!(id.kind, Kind::Unknown(_)))?;
        let id = python::text(id);
        Some(match self.text("append_domain") {
            Some(domain) if !id.ends_with(domain) && !id.ends_with('.') => {
                format!("{id}.{domain}").into()
            }
            _ => id.as_ref().into(),
        })
    }

    /// The option `saltenv`, or else `environment`, which is its old name.
    pub fn saltenv(&self) -> Option<&str> {
        self.text("saltenv").or(self.text("environment")).filter(|name| !name.is_empty())
    }

    /// The environment for which `__env__` stands.
    pub fn served_environment(&self) -> &str {
        self.pillarenv.as_deref().or(self.saltenv()).unwrap_or("base")
    }

    /// The path of the top file in a root.
    pub fn top_name(&self) -> &str {
        let name = self.text("state_top").unwrap_or("top.sls");
        name.strip_prefix("salt://").unwrap_or(name).trim_start_matches('/')
    }

    /// `__opts__` while the minion `id` is compiled, as far as it is known.
    pub fn opts(&self, id: &str, reader: Reader) -> Map {
        let null = || Value::new(Kind::Null, Origin::BUILT_IN);
        let defaults = [
            ("__role", "master".into()),
            ("renderer", "jinja|yaml".into()),
            ("saltenv", self.saltenv().map_or_else(null, Value::from)),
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
            Reader::Sls => Some(id.into()),
            Reader::Source => self.id(),
        };
        opts.extend(own_id.map(|id| ("id".into(), id.into())));
        opts
    }
}

/// Salt replaces such an address in its configuration by what a store holds there.
fn is_sdb_address(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with("sdb://"))
}

/// Whether a master has this option even where its configuration does not set it.
pub fn has_default(option: &str) -> bool {
    OPTION_NAMES.split_whitespace().any(|name| name == option)
}

/// Why the value of such an option is not known.
pub fn unset(option: &str) -> String {
    format!("the master's configuration does not set {option}")
}
