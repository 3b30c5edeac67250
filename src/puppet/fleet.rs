//! Hiera's fleet, with what the manifests add: catalogs, and notes on who takes each key.
//!
//! No manifest is read until a catalog, an explanation, the merges that the code asks for, or a variable
//! that nobody supplied is needed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::catalog::{Reference, capitalized, compiled};
use super::data::Val;
use super::environment::Environment;
use super::eval::{self, Compiled, Compiler, Purpose, Renderings};
use super::graph::{self, Ordering};
use super::installed::InstalledPuppet;
use super::lines::AskedByNode;
use super::rules::Manifests;
use super::syntax::{self, ast};
use super::takers::{Disagreement, Takers};
use super::top_scope::LazyEnvironment;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::catalog::{
    Catalog, Catalogs, Nature, Parameter, Refreshes, Resource, ResourceId,
};
use crate::fleet::check::Checks;
use crate::fleet::lines::Lines;
use crate::fleet::references::References;
use crate::fleet::steps::Steps;
use crate::fleet::{
    Cx, DataVariant, Fleet, Graph, Lookup, NodeGroup, NodeId, Nodes, Options, PatternError, Place,
    Reach, Selection, Setting, SettingKind, SourceState, SourceStatus, UnlistedFile,
};
use crate::format::json::{self, Flavor};
use crate::hiera::{HieraChecks, HieraFleet, MainManifest, Merge};
use crate::outside::Outside;
use crate::project::{Snapshot, utf8};
use crate::value::{KeyPath, NodeData, Secrets, Source, Text, Value};

pub const AS_TAKEN: &str = "as-taken";

pub struct PuppetFleet {
    pub(super) hiera: HieraFleet,
    files: Snapshot,
    /// `--catalog`
    compiled: Option<String>,
    /// `--use-puppet`
    installed: Option<InstalledPuppet>,
    pub(super) ordering: Ordering,
    /// Whether manifests may read the text of secrets.
    secrets: Secrets,
    code: Arc<LazyEnvironment>,
    takers: OnceLock<Takers>,
    renderings: Renderings,
    pub(super) asked: AskedByNode,
    implies_flag: bool,
}

impl PuppetFleet {
    pub fn open(
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let mut hiera = HieraFleet::open(files, options, outside, cx)?;
        let code = Arc::new(LazyEnvironment::new(files, &hiera));
        hiera.take_variables_from(code.clone());
        if hiera.has_role_variable()
            && let Some(function) = code.get().role_function()
        {
            cx.warn(Diagnostic::at(function.origin, function.assumption()));
        }
        let configured_ordering =
            hiera.server().of_server("ordering").map(|setting| setting.value.as_str());
        let ordering = Ordering::named(options.one("ordering").or(configured_ordering));
        let mut fleet = Self {
            hiera,
            files: files.clone(),
            compiled: options.one("catalog").map(str::to_owned),
            installed: InstalledPuppet::of(files, options, outside)?,
            ordering,
            // The explorer can mask secrets again at any time, without a new opening.
            secrets: if options.has("reveal") && !options.is_explored {
                Secrets::Revealed
            } else {
                Secrets::Masked
            },
            code,
            takers: OnceLock::new(),
            renderings: Renderings::default(),
            asked: AskedByNode::default(),
            implies_flag: false,
        };
        if (options.has(AS_TAKEN) || options.is_explored || options.is_about_edits)
            && !options.has("merge")
        {
            let is_for_edits_alone = options.is_about_edits && !options.is_explored;
            let rule =
                if is_for_edits_alone { Disagreement::Widest } else { Disagreement::AsConfigured };
            let (merges, others) = fleet.takers().merges(fleet.environment(), rule);
            fleet.implies_flag = !options.has(AS_TAKEN)
                && merges.values().any(|merge| !matches!(merge, Merge::First));
            fleet.hiera.merge_keys_as(merges, others);
        }
        Ok(fleet)
    }

    pub(super) fn environment(&self) -> &Environment {
        self.code.get()
    }

    /// Compiles the node's manifests, or reads a catalog that Puppet has compiled.
    pub(super) fn compiled(
        &self,
        node: NodeId,
        purpose: Purpose,
        cx: &mut Cx,
    ) -> Result<Compiled<'_>> {
        let environment = self.environment();
        let document = if let Some(path) = &self.compiled {
            let parse = |bytes: &[u8], it| json::parse(utf8(bytes, it)?, it, Flavor::Ruby);
            self.files.parse(path, "catalog", parse)?
        } else if let Some(puppet) = &self.installed {
            puppet.catalog(&self.hiera, &self.hiera.node(node)?, cx)?
        } else {
            let Self { renderings, hiera, secrets, .. } = self;
            let node = hiera.node(node)?;
            return eval::compile(environment, renderings, hiera, &node, *secrets, purpose, cx);
        };
        // Files tell of their own unknown parts, and nothing else in a catalog bears on them.
        let mut unheard = Cx::default();
        let cx = if matches!(purpose, Purpose::Files(_)) { &mut unheard } else { cx };
        let table = compiled::read(&document, self.nodes().name(node), cx)?;
        let (missing, texts, differences) = Default::default();
        Ok(Compiled { environment, table, missing, texts, differences })
    }

    /// Of the files that `puppet:///modules/` addresses in the value point to.
    fn fingerprint_of_served_files(&self, value: &Value) -> u64 {
        match value.as_str().and_then(|url| url.strip_prefix("puppet://")?.split_once("/modules/"))
        {
            Some((_, name)) => self.environment().fingerprint(name, "files"),
            None => value
                .children()
                .map(|child| self.fingerprint_of_served_files(child))
                .fold(0, u64::wrapping_add),
        }
    }

    /// Whether the main manifest assigns this variable for some node.
    pub(super) fn sets_at_top(&self, variable: &str) -> bool {
        self.code.may_set(variable)
    }

    /// The node's catalog, and the places where Puppet 8 would differ. Those before an error are lost.
    pub(super) fn checked(&self, node: NodeId, cx: &mut Cx) -> Result<(Catalog, Vec<Diagnostic>)> {
        let Compiled { table, missing, differences, .. } =
            self.compiled(node, Purpose::Check, cx)?;
        Ok((graph::build(table, &missing, self.ordering)?, differences))
    }

    pub(super) fn takers(&self) -> &Takers {
        self.takers.get_or_init(|| Takers::read(self.environment()))
    }
}

impl Fleet for PuppetFleet {
    fn label(&self) -> String {
        Some(self.hiera.label())
            .filter(|label| !label.is_empty())
            .unwrap_or_else(|| self.hiera.manifest().display().to_string())
    }

    fn nodes(&self) -> &Nodes {
        self.hiera.nodes()
    }

    fn select(
        &self,
        pattern: Option<&str>,
        cx: &mut Cx,
    ) -> std::result::Result<Selection, PatternError> {
        self.hiera.select(pattern, cx)
    }

    fn pattern_example(&self) -> String {
        self.hiera.pattern_example()
    }

    fn pattern_words(&self) -> Vec<Text> {
        self.hiera.pattern_words()
    }

    fn graph(&self, cx: &mut Cx) -> Graph {
        self.hiera.graph(cx)
    }

    fn graph_among(&self, nodes: &[NodeId], cx: &mut Cx) -> Graph {
        self.hiera.graph_among(nodes, cx)
    }

    fn groups_of_node(&self, node: NodeId, cx: &mut Cx) -> Vec<NodeGroup> {
        self.hiera.groups_of_node(node, cx)
    }

    fn data(&self, node: NodeId, cx: &mut Cx) -> Result<NodeData> {
        self.hiera.data(node, cx)
    }

    fn lookup(&self, node: NodeId, key: &str, cx: &mut Cx) -> Result<Lookup> {
        let found = self.hiera.lookup(node, key, cx)?;
        if let Some(trace) = cx.trace() {
            let key = found.path.root();
            for note in self.takers().notes(key, self.environment()) {
                trace.note(key, note);
            }
        }
        Ok(found)
    }

    fn places(&self, node: NodeId, key: &KeyPath, cx: &mut Cx) -> Result<Vec<Place>> {
        self.hiera.places(node, key, cx)
    }

    fn reach(&self, changed: &[PathBuf]) -> Reach {
        self.hiera.reach(changed)
    }

    fn data_variants(&self) -> Vec<Box<dyn DataVariant + '_>> {
        self.hiera.data_variants()
    }

    fn lists_every_key(&self) -> bool {
        false
    }

    fn unlisted_files(&self, changed: Option<&[PathBuf]>) -> Vec<UnlistedFile> {
        self.hiera.unlisted_files(changed)
    }

    fn holds_only_values(&self, path: &Path) -> bool {
        // The main manifest may look up the variable that chooses a node's files.
        self.hiera.holds_only_values(path) && !self.code.has_run()
    }

    fn settings(&self, node: Option<NodeId>) -> Vec<Setting> {
        let mut settings = self.hiera.settings(node);
        settings.extend(Catalogs::has_code(self).then(|| Setting {
            current: Some(Ordering::NAMES[self.ordering as usize].to_owned()),
            choices: Ordering::NAMES.map(Into::into).into(),
            ..Setting::new("Order of resources", "ordering", SettingKind::Pick)
        }));
        settings
    }

    fn sources(&self) -> Vec<SourceStatus> {
        let mut sources = self.hiera.sources();
        if let Some(function) = self.environment().role_function() {
            let state = SourceState::Assumed { offer: None };
            let status = SourceStatus::new(function.name.as_str(), function.assumption(), state);
            sources.push(SourceStatus { origin: Some(function.origin), ..status });
        }
        sources
    }

    fn is_made_up(&self, node: NodeId) -> bool {
        self.hiera.is_made_up(node)
    }

    fn implied_flag(&self) -> Option<&'static str> {
        self.implies_flag.then_some(AS_TAKEN)
    }

    fn checks(&self) -> Option<Box<dyn Checks + '_>> {
        Some(Box::new(HieraChecks::new(&self.hiera, Manifests::new(self))))
    }

    fn catalogs(&self) -> Option<&dyn Catalogs> {
        Some(self)
    }

    fn references(&self) -> Option<&dyn References> {
        Some(self)
    }

    fn lines(&self) -> Option<&dyn Lines> {
        Some(self)
    }

    fn steps(&self) -> Option<&dyn Steps> {
        Some(self)
    }
}

impl Catalogs for PuppetFleet {
    fn has_code(&self) -> bool {
        self.compiled.is_some() || self.files.exists(self.hiera.manifest())
    }

    fn compile(&self, node: NodeId, cx: &mut Cx) -> Result<Catalog> {
        let Compiled { table, missing, .. } = self.compiled(node, Purpose::Catalog, cx)?;
        graph::build(table, &missing, self.ordering)
    }

    fn matching(&self, node: NodeId, catalog: &Catalog, query: &str) -> Result<Vec<ResourceId>> {
        let refusal = || {
            Diagnostic::new("a query is one collector")
                .with_help("for example: Package <| tag == 'web' |>")
        };
        let parsed = syntax::manifest(query, Source::named("the query"))?;
        let [ast::Expr { kind: ast::Kind::Collect(collector), .. }] = parsed.body.as_slice() else {
            return Err(refusal());
        };
        let kind = capitalized(&collector.kind);
        if collector.form != ast::Form::Virtual || kind == "Class" {
            return Err(if kind == "Class" {
                Diagnostic::new("classes cannot be collected")
            } else {
                refusal()
            });
        }
        let node = self.hiera.node(node)?;
        let mut cx = Cx::default();
        let query = Compiler::new(self.environment(), &self.hiera, &node, &mut cx)
            .query(collector.query.as_deref())?;
        let is_found = |resource: &Resource| {
            let attribute = |name: &str| match name {
                "title" => Val::text(&resource.title),
                _ => resource
                    .parameters
                    .iter()
                    .find(|it| it.name == name)
                    .map_or(Val::Undef, |it| Val::from(&it.value)),
            };
            resource.kind == kind
                && query
                    .matches(&attribute, &|tag| resource.tags.iter().any(|it| it == tag))
                    .unwrap_or(false)
        };
        Ok((0..catalog.resources.len()).filter(|id| is_found(&catalog.resources[*id])).collect())
    }

    fn query_example(&self, catalog: &Catalog) -> String {
        let last = catalog.order.last().map(|id| &catalog.resources[*id]);
        let class = last.and_then(|it| it.tags.iter().find(|tag| catalog.classes.contains(tag)));
        let test = class.map(|class| format!("tag == '{class}' ")).unwrap_or_default();
        format!("{} <| {test}|>", last.map_or("File", |it| &it.kind))
    }

    fn find(&self, catalog: &Catalog, written: &str) -> Result<ResourceId> {
        let refusal = || {
            Diagnostic::new(format!("{written} is no reference"))
                .with_help("write it as File[/etc/motd]")
        };
        let Reference { kind, title } = Reference::parse_quoted(written).ok_or_else(refusal)?;
        let path = if kind == "File" { super::catalog::normal_path(&title) } else { title.clone() };
        let is_it = |it: &Resource| {
            it.kind == kind
                && [&it.title].into_iter().chain(&it.aliases).any(|it| *it == title || *it == path)
        };
        let references = catalog.resources.iter().map(|resource| resource.reference.as_str());
        match catalog.resources.iter().position(is_it) {
            Some(id) if catalog.resources[id].nature == Nature::Container => Err(Diagnostic::new(
                format!("{written} only contains resources; name one of those"),
            )),
            Some(id) => Ok(id),
            None => Err(Diagnostic::new(format!("the catalog has no {written}"))
                .suggesting(written, references)),
        }
    }

    fn refreshes<'a>(&self, catalog: &'a Catalog) -> Box<Refreshes<'a>> {
        Box::new(graph::refreshes(catalog))
    }

    fn assembled_from(&self, catalog: &Catalog, part: &Resource) -> Vec<ResourceId> {
        let text = |resource: &Resource, name: &str| {
            resource.parameters.iter().find(|it| it.name == name)?.value.as_str().map(Text::from)
        };
        let Some(target) = text(part, "target").filter(|_| part.kind == "Concat_fragment") else {
            return Vec::new();
        };
        let is_named = |file: &Resource| {
            file.title == target
                || file.aliases.contains(&target)
                || text(file, "tag") == Some(target.clone())
        };
        (0..catalog.resources.len())
            .filter(|id| {
                catalog.resources[*id].kind == "Concat_file" && is_named(&catalog.resources[*id])
            })
            .collect()
    }

    fn fingerprint(&self, parameter: &Parameter) -> u64 {
        let templates = parameter
            .templates
            .iter()
            .map(|name| self.environment().fingerprint(name, "templates"));
        templates.fold(self.fingerprint_of_served_files(&parameter.value), u64::wrapping_add)
    }
}
