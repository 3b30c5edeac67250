//! The master's options that whowins itself acts on, settled once into typed fields.
//!
//! The options of Jinja are settled in `render::Renderers`, and the nodegroups in
//! `target::Nodegroups`. An external pillar reads its own options by name, as its module does.

use super::StateSettings;
use crate::python;
use crate::salt::merge::{Lists, Merging};
use crate::value::{Kind, Map, Origin, Text, Value};

/// An option that is a [`Value`] here is checked where it is used, which has its line for an error.
pub struct MasterSettings {
    /// `pillar_source_merging_strategy`
    pub merging_strategy: Option<Text>,
    /// `pillar_merge_lists`
    pub merge_lists: bool,
    /// Where one of those two options is set.
    pub merging_origin: Option<Origin>,
    /// `pillar_includes_override_sls`
    pub includes_override_sls: bool,
    pub ext_pillar_first: bool,
    pub ssh_merge_pillar: bool,
    pub allow_undefined: bool,
    /// `pillar_raise_on_missing`
    pub raise_on_missing: bool,
    /// Where `pillar_opts` is turned on, if it is.
    pub pillar_opts: Option<Origin>,
    /// The option `pillar`, which is data that templates see.
    pub pillar: Option<Value>,
    /// The option `pillarenv`, unless `pillarenv_from_saltenv` overrides it. The minion's saltenv
    /// then takes its place, and as a rule a minion has none.
    pub pillarenv: Option<Text>,
    /// The option `saltenv`, or else `environment`, which is its old name.
    saltenv: Option<Text>,
    pub env_order: Vec<Text>,
    pub state_top: Option<Text>,
    renderer: Text,
    /// The master's own id, with `append_domain`.
    pub id: Option<Text>,
    pub pillar_roots: Option<Value>,
    pub file_roots: Option<Value>,
    pub states: StateSettings,
    pub has_gitfs_remotes: bool,
    pub lacks_nodegroups: bool,
    pub roster_file: Option<Text>,
    pub ext_pillar: Option<Value>,
    pub exclude_ext_pillar: Vec<Value>,
    /// `git_pillar_includes`: the remotes of one environment can include each other's files.
    pub git_includes: bool,
    pub gpg_keydir: Option<Text>,
    pub decrypt_pillar: Option<DecryptPillar>,
    /// The globs of grains that no minion has. It is whowins's own option.
    pub absent_grains: Option<Value>,
}

/// The option `decrypt_pillar`, and those that go with it.
pub struct DecryptPillar {
    /// A list of `PATH` and `PATH: RENDERER`, or one dictionary of those.
    pub paths: Value,
    pub delimiter: Text,
    pub default_renderer: Text,
    pub permitted_renderers: Vec<Text>,
}

impl MasterSettings {
    pub fn of(options: &Map) -> Self {
        let value = |name: &str| options.get(name).cloned();
        let text = |name: &str| text_of(options, name);
        let turned_on = |name: &str| options.get(name).filter(|value| python::is_true(value));
        let is_on = |name: &str| turned_on(name).is_some();
        let merging_option =
            options.get("pillar_source_merging_strategy").or(options.get("pillar_merge_lists"));
        let env_order = options.get("env_order").filter(|order| order.as_list().is_some());
        let excluded = options.get("exclude_ext_pillar").into_iter().flat_map(Value::children);
        Self {
            merging_strategy: text("pillar_source_merging_strategy"),
            merge_lists: is_on("pillar_merge_lists"),
            merging_origin: merging_option.map(|option| option.origin),
            includes_override_sls: is_on("pillar_includes_override_sls"),
            ext_pillar_first: is_on("ext_pillar_first"),
            ssh_merge_pillar: is_on("ssh_merge_pillar"),
            allow_undefined: is_on("allow_undefined"),
            raise_on_missing: is_on("pillar_raise_on_missing"),
            pillar_opts: turned_on("pillar_opts").map(|option| option.origin),
            pillar: value("pillar"),
            pillarenv: text("pillarenv").filter(|_| !is_on("pillarenv_from_saltenv")),
            saltenv: text("saltenv").or(text("environment")).filter(|name| !name.is_empty()),
            env_order: env_order.map(texts_in).unwrap_or_default(),
            state_top: text("state_top"),
            renderer: text("renderer").unwrap_or_default(),
            id: turned_on("id").and_then(|id| full_id(id, text("append_domain"))),
            pillar_roots: value("pillar_roots"),
            file_roots: value("file_roots"),
            states: StateSettings::of(options),
            has_gitfs_remotes: options.contains_key("gitfs_remotes"),
            lacks_nodegroups: !options.contains_key("nodegroups"),
            roster_file: text("roster_file"),
            ext_pillar: value("ext_pillar"),
            exclude_ext_pillar: excluded.cloned().collect(),
            git_includes: options.get("git_pillar_includes").is_none_or(python::is_true),
            gpg_keydir: text("gpg_keydir"),
            decrypt_pillar: turned_on("decrypt_pillar").map(|it| DecryptPillar::new(it, options)),
            absent_grains: value("absent_grains"),
        }
    }

    /// How the SLS files and the external pillars are merged.
    pub fn merging(&self) -> Merging {
        let strategy = self.merging_strategy.as_deref().filter(|name| !name.is_empty());
        let lists = Lists::extend_if(self.merge_lists);
        Merging::named(strategy.unwrap_or("smart"), &self.renderer, lists)
    }

    /// The strategy `none` does not merge environments, so only one of them is read.
    pub fn keeps_environments_apart(&self) -> bool {
        self.merging_strategy.as_deref() == Some("none")
    }

    pub fn saltenv(&self) -> Option<&str> {
        self.saltenv.as_deref()
    }

    /// The path of the top file in a root.
    pub fn top_name(&self) -> &str {
        let name = self.state_top.as_deref().unwrap_or("top.sls");
        name.strip_prefix("salt://").unwrap_or(name).trim_start_matches('/')
    }
}

impl DecryptPillar {
    fn new(paths: &Value, options: &Map) -> Self {
        let permitted = options.get("decrypt_pillar_renderers");
        Self {
            paths: paths.clone(),
            delimiter: text_of(options, "decrypt_pillar_delimiter").unwrap_or(":".into()),
            default_renderer: text_of(options, "decrypt_pillar_default").unwrap_or("gpg".into()),
            permitted_renderers: permitted.map_or_else(|| vec!["gpg".into()], texts_in),
        }
    }
}

fn text_of(options: &Map, name: &str) -> Option<Text> {
    options.get(name)?.as_str().map(Text::from)
}

fn texts_in(collection: &Value) -> Vec<Text> {
    collection.children().filter_map(Value::as_str).map(Text::from).collect()
}

fn full_id(id: &Value, domain: Option<Text>) -> Option<Text> {
    if matches!(id.kind, Kind::Unknown(_)) {
        return None;
    }
    let id = python::text(id);
    Some(match domain {
        Some(domain) if !id.ends_with(domain.as_str()) && !id.ends_with('.') => {
            format!("{id}.{domain}").into()
        }
        _ => id.as_ref().into(),
    })
}
