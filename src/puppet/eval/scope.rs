//! Variables, and the scopes that they are found in.

use arcstr::literal;

use super::loader::{DefinitionId, Loaded, MAIN};
use super::opaque::module_of;
use super::{Compiler, Names, entry};
use crate::fleet::catalog::ResourceId;
use crate::hiera::{Node, SERVER_VARIABLES, ServerSettings, is_legacy_fact};
use crate::puppet::catalog::{Attributes, Keys, Reference, Table};
use crate::puppet::data::{Entries, Flow, Unknown, Val, fail};
use crate::value::{Map, Origin, Text, Value};

pub type ScopeId = usize;

pub const TOP: ScopeId = 0;
/// `Stage[main]` comes before it.
pub const MAIN_CLASS: ResourceId = 1;

pub const NAME: Text = literal!("name");
pub const TITLE: Text = literal!("title");
pub const MODULE_NAME: Text = literal!("module_name");

/// `$name`, `$title`, `$module_name` and `$caller_module_name`.
const VARIABLES_OF_ANY_SCOPE: usize = 4;

/// No code can assign these.
const RESERVED: [&str; 3] = ["facts", "trusted", "server_facts"];

/// What Facter gives on every node, so that such a name is unknown, and not unset, without facts.
const STANDARD_FACTS: &str = "aio_agent_version architecture augeas augeasversion bios_vendor bios_version \
    blockdevices disks dmi domain facterversion filesystems fips_enabled fqdn gid hardwareisa hardwaremodel hostname \
    hypervisors id identity interfaces ipaddress ipaddress6 is_virtual kernel kernelmajversion kernelrelease \
    kernelversion load_averages lsbdistcodename lsbdistdescription lsbdistid lsbdistrelease lsbmajdistrelease \
    macaddress manufacturer memory memoryfree memoryfree_mb memorysize memorysize_mb mountpoints mtu netmask netmask6 \
    network network6 networking operatingsystem operatingsystemmajrelease operatingsystemrelease os osfamily \
    partitions path physicalprocessorcount processorcount processors productname puppetversion ruby rubyplatform \
    rubysitedir rubyversion selinux serialnumber ssh swapsize swapsize_mb system_uptime timezone uptime uptime_days \
    uptime_hours uptime_seconds uuid virtual";

pub struct Scope {
    /// The scope that it was opened from, or that of the class that it inherits. Defaults follow it.
    pub parent: Option<ScopeId>,
    /// Where a variable is looked for next: the inherited class, the node block or the top.
    next: Option<ScopeId>,
    /// The node block's scope, or the top.
    pub global: ScopeId,
    pub definition: DefinitionId,
    pub resource: ResourceId,
    pub defaults: Names<Attributes>,
    /// The first holds the scope's own variables; lambdas and branches add more.
    pub layers: Vec<Layer>,
    /// Parameters whose defaults have yet to be evaluated.
    pub unassigned: Vec<Text>,
}

#[derive(Default)]
pub struct Layer {
    /// `None` in a branch, which only has captures of its own.
    variables: Option<Names<Variable>>,
    captures: Option<Vec<Val>>,
}

#[derive(Clone, Default)]
pub struct Variable {
    pub value: Val,
    pub keys: Keys,
    /// It comes with the node, and no code set it.
    pub is_given: bool,
}

impl Scope {
    pub fn top(node: &Node, server: &ServerSettings) -> Self {
        let variables = given_variables(node, server)
            .map(|(name, value)| (name, Variable { value, keys: Keys::default(), is_given: true }));
        let variables = variables.collect();
        let layers = vec![Layer { variables: Some(variables), captures: None }];
        let (defaults, unassigned) = Default::default();
        Self {
            parent: None,
            next: None,
            global: TOP,
            definition: MAIN,
            resource: MAIN_CLASS,
            defaults,
            layers,
            unassigned,
        }
    }

    /// The values of all its variables.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Val> {
        let variables = self.layers.iter_mut().flat_map(|layer| &mut layer.variables);
        variables.flat_map(Names::values_mut).map(|variable| &mut variable.value)
    }

    /// One of its own variables, whatever a lambda that is running may hide.
    pub fn outermost(&self, name: &str) -> Option<&Variable> {
        self.layers[0].variables.as_ref()?.get(name)
    }

    pub fn own(&self, name: &str) -> Option<&Variable> {
        self.layers.iter().rev().find_map(|layer| layer.variables.as_ref()?.get(name))
    }
}

/// Each fact by itself, `$facts`, `$trusted` and their like. Of two with one name, the later counts.
fn given_variables(node: &Node, server: &ServerSettings) -> impl Iterator<Item = (Text, Val)> {
    let hash = |entries: &[(&str, Val)]| {
        entries.iter().map(|(name, value)| (Val::text(*name), value.clone())).collect::<Entries>()
    };
    let with = |mut entries: Entries, given: &Map| {
        entries.extend(given.iter().map(|(key, value)| (Val::from(key), Val::from(value))));
        entries
    };
    let known = with(
        hash(&[
            ("clientversion", Val::text(server.version.release())),
            ("clientnoop", Val::Bool(false)),
        ]),
        &node.facts,
    );
    let facts =
        if node.has_all_facts { Val::hash(known.clone()) } else { Unknown::some_facts("", &known) };
    let nothing = || Val::hash(Entries::default());
    let trusted = [
        ("authenticated", Val::text("remote")),
        ("certname", Val::Undef),
        ("extensions", nothing()),
        ("hostname", Val::Undef),
        ("domain", Val::Undef),
        ("external", nothing()),
    ];
    let environment = Val::from(&node.environment);
    let mut trusted = with(hash(&trusted), &node.trusted);
    let has_command = server.of_server("trusted_external_command").is_some();
    let is_partial = [
        ("extensions", !node.has_all_facts),
        ("external", has_command && !node.trusted.contains_key("external")),
    ];
    for (name, _) in is_partial.into_iter().filter(|(_, is_partial)| *is_partial) {
        let given =
            trusted.get(&Val::text(name)).and_then(Val::as_hash).cloned().unwrap_or_default();
        trusted.insert(Val::text(name), Unknown::some_facts(&format!("trusted.{name}."), &given));
    }
    let mut server_facts = hash(&[("environment", environment.clone())]);
    server_facts.extend(
        SERVER_VARIABLES
            .map(Val::text)
            .into_iter()
            .filter_map(|name| Some((name.clone(), known.get(&name)?.clone()))),
    );
    let others = [
        ("trusted", Val::hash(trusted)),
        ("server_facts", Unknown::some_facts("server_facts.", &server_facts)),
        ("environment", environment),
        ("facts", facts.clone()),
    ];
    let each_fact = known
        .into_keys()
        .filter_map(move |name| Some((name.as_text()?.clone(), entry(&facts, &name)?.ok()?)));
    each_fact.chain(others.map(|(name, value)| (name.into(), value)))
}

impl Layer {
    pub fn local() -> Self {
        Self { variables: Some(Names::default()), captures: None }
    }
}

/// The variables as one scope sees them.
pub struct View<'a> {
    pub scopes: &'a [Scope],
    pub classes: &'a Names<ScopeId>,
    pub from: ScopeId,
}

impl View<'_> {
    /// What code has set, for a `%{name}` in Hiera.
    pub fn for_hiera(&self, name: &str, table: &Table, loaded: &Loaded) -> Option<Value> {
        let enclosing_class = || {
            let mut lineage = std::iter::successors(Some(&self.scopes[self.from]), |it| {
                Some(&self.scopes[it.parent?])
            });
            let class = lineage.find(|scope| table[scope.resource].reference.is_class())?;
            Some(&loaded.all[class.definition].definition.name).filter(|name| !name.is_empty())
        };
        let name = match name {
            "calling_class" => return enclosing_class().cloned().map(Value::from),
            "calling_class_path" => return Some(enclosing_class()?.replace("::", "/").into()),
            "calling_module" => "module_name",
            name if RESERVED.contains(&name) => return None,
            name => name,
        };
        let variable =
            find(self.scopes, self.classes, self.from, name).filter(|it| !it.is_given)?;
        // Hiera would put a secret into a path, or hand it back as one whose emptiness may be told.
        let value =
            if variable.value.has_hidden() { &Unknown::value("a secret") } else { &variable.value };
        Some(value.to_value(Origin::BUILT_IN))
    }
}

fn find<'a>(
    scopes: &'a [Scope],
    classes: &Names<ScopeId>,
    from: ScopeId,
    name: &str,
) -> Option<&'a Variable> {
    let chain = |start: ScopeId| {
        std::iter::successors(Some(&scopes[start]), |scope| Some(&scopes[scope.next?]))
    };
    // A search for one character is much quicker than one for two.
    match name.rsplit_once(':').and_then(|(class, name)| Some((class.strip_suffix(':')?, name))) {
        None => chain(from).find_map(|scope| scope.own(name)),
        Some(("", name)) => scopes[TOP].outermost(name),
        Some((class, name)) => {
            let class = *classes.get(class.trim_start_matches("::"))?;
            let global = &scopes[scopes[class].global];
            chain(class)
                .take_while(|scope| !std::ptr::eq(*scope, global))
                .find_map(|scope| scope.own(name))
        }
    }
}

impl Compiler<'_> {
    pub(super) fn scope(&self) -> &Scope {
        &self.scopes[self.current]
    }

    pub(super) fn scope_mut(&mut self) -> &mut Scope {
        &mut self.scopes[self.current]
    }

    /// The class, instance or node whose code is running.
    pub fn container(&self) -> ResourceId {
        self.scope().resource
    }

    /// `inherited` is the scope of the parent class.
    pub(super) fn open_scope(
        &mut self,
        resource: ResourceId,
        of: DefinitionId,
        inherited: Option<ScopeId>,
    ) -> ScopeId {
        let id = self.scopes.len();
        let parent = inherited.unwrap_or(self.standings[resource].scope);
        let outer = self.scopes[parent].global;
        let count = self.definition(of).code.parameters().len() + VARIABLES_OF_ANY_SCOPE;
        let variables = Names::with_capacity_and_hasher(count, Default::default());
        self.scopes.push(Scope {
            parent: Some(parent),
            next: Some(inherited.unwrap_or(outer)),
            global: if self.table[resource].reference.kind == "Node" { id } else { outer },
            definition: of,
            resource,
            defaults: Names::default(),
            layers: vec![Layer { variables: Some(variables), captures: None }],
            unassigned: Vec::new(),
        });
        id
    }

    /// The scope and those that it was opened from, nearest first.
    pub(super) fn lineage(&self, scope: ScopeId) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(&self.scopes[scope]), |scope| Some(&self.scopes[scope.parent?]))
    }

    /// The scope and those in which its variables are looked for next.
    pub(super) fn visible_from(&self, scope: ScopeId) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(&self.scopes[scope]), |scope| Some(&self.scopes[scope.next?]))
    }

    pub(super) fn in_scope<T>(&mut self, scope: ScopeId, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.current, scope);
        let result = run(self);
        self.current = outer;
        result
    }

    /// Runs a function or a template, which sees the scope's own variables but not its lambdas'.
    pub(super) fn in_bare_scope<T>(
        &mut self,
        scope: ScopeId,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let hidden = self.scopes[scope].layers.split_off(1);
        let result = self.in_scope(scope, run);
        self.scopes[scope].layers.extend(hidden);
        result
    }

    pub(super) fn in_layer<T>(&mut self, layer: Layer, run: impl FnOnce(&mut Self) -> T) -> T {
        self.scope_mut().layers.push(layer);
        let result = run(self);
        self.scope_mut().layers.pop();
        result
    }

    pub(super) fn capture(&mut self, groups: Vec<Val>) {
        if let Some(layer) = self.scope_mut().layers.last_mut() {
            layer.captures = Some(groups);
        }
    }

    pub(super) fn assign(&mut self, name: &Text, value: Val, keys: Keys) -> Flow<()> {
        if RESERVED.contains(&name.as_str()) {
            return fail(format!("${name} is reserved, and cannot be assigned"));
        }
        let has_all_facts = self.node.has_all_facts;
        let mut layers = self.scope_mut().layers.iter_mut().rev();
        let Some(variables) = layers.find_map(|layer| layer.variables.as_mut()) else {
            return Ok(());
        };
        let is_unknown = matches!(value, Val::Unknown(_));
        match variables.insert(name.clone(), Variable { value, keys, is_given: false }) {
            None => {}
            // A fact may be supplied to stand for what the manifest computes in Ruby.
            Some(given) if given.is_given && is_unknown => {
                variables.insert(name.clone(), Variable { is_given: false, ..given });
            }
            // Without its facts, what a node is given was only read back from the name of a file.
            Some(given) if given.is_given && !has_all_facts && name != "environment" => {}
            Some(_) => return fail(format!("cannot reassign the variable ${name}")),
        }
        Ok(())
    }

    /// Like `assign`, where a value that the variable has already is kept.
    pub(super) fn assign_if_unset(&mut self, name: &Text, value: Val) {
        if let Some(variables) =
            self.scope_mut().layers.iter_mut().rev().find_map(|layer| layer.variables.as_mut())
        {
            variables.entry(name.clone()).or_insert(Variable { value, ..Variable::default() });
        }
    }

    /// `None` if it is unset.
    pub fn variable(&mut self, name: &str, at: Origin) -> Flow<Option<Val>> {
        if let Ok(group) = name.parse::<usize>() {
            let layers = [self.current, self.scope().global]
                .into_iter()
                .flat_map(|id| self.scopes[id].layers.iter().rev());
            let captures = layers.into_iter().find_map(|layer| layer.captures.as_ref());
            return Ok(match captures.map(Vec::as_slice) {
                Some([unknown @ Val::Unknown(_)]) => Some(unknown.clone()),
                groups => groups.and_then(|groups| groups.get(group).cloned()),
            });
        }
        if self.scope().unassigned.iter().any(|parameter| parameter == name)
            && self.scope().own(name).is_none()
        {
            return fail(format!("a default uses the parameter ${name}, which has no value yet"));
        }
        let Some(Variable { value, keys, is_given }) =
            find(&self.scopes, &self.class_scopes, self.current, name).cloned()
        else {
            return Ok(self.unset_variable(name, at));
        };
        if is_given {
            self.note_fact(name, at);
        }
        self.keys_used.extend_from_slice(keys.names());
        self.leave_on_trail(&value, || keys.provenance);
        Ok(Some(value))
    }

    /// What `variable` would give for a name without `::`, if it can be told without any effect and
    /// other nodes may have it too.
    pub(super) fn settled_variable(&self, name: &str) -> Option<&Val> {
        if RESERVED.contains(&name) || !self.scope().unassigned.is_empty() {
            return None;
        }
        if let Some(variable) = find(&self.scopes, &self.class_scopes, self.current, name) {
            return Some(&variable.value);
        }
        let is_certain = self.node.has_all_facts
            && !SERVER_VARIABLES.contains(&name)
            && self.hiera.server().classifier().is_none()
            && self.might_have_set(self.current).is_none();
        is_certain.then_some(&Val::Undef)
    }

    /// A variable as `$name` gives it.
    pub(super) fn read_variable(&mut self, name: &str, at: Origin) -> Flow<Val> {
        let value = self.variable(name, at)?;
        if value.is_none() {
            self.note_unset_variable(name, at)?;
        }
        Ok(value.unwrap_or_default())
    }

    pub(super) fn is_in_lambda(&self) -> bool {
        self.scope().layers[1..].iter().any(|layer| layer.variables.is_some())
    }

    /// Stops where that cannot be known: at a fact that nobody gave.
    pub fn is_set(&mut self, name: &str, at: Origin) -> Flow<bool> {
        let is_there = find(&self.scopes, &self.class_scopes, self.current, name).is_some();
        Ok(is_there
            || self.variable(name, at)?.map(|value| value.known().map(drop)).transpose()?.is_some())
    }

    /// What stands for a variable that no code has set, if it is not simply `undef`.
    fn unset_variable(&mut self, name: &str, at: Origin) -> Option<Val> {
        if let Some(module) = self.missing_owner_of(name) {
            return Some(self.hanging_on(format!("variable {name}"), &module, at));
        }
        if self.node.lacks_legacy_facts && is_legacy_fact(name.trim_start_matches("::")) {
            return None;
        }
        let may_be_fact = match name.trim_start_matches("::").rsplit_once("::") {
            Some(("settings", setting)) => return Some(self.setting(setting, at)),
            Some((class, _)) if self.class_scopes.contains_key(class) => return None,
            Some((class, _)) => {
                self.note_class_variable();
                return self.doubtful_classes.get(class).cloned();
            }
            None if SERVER_VARIABLES.contains(&name.trim_start_matches("::")) => {
                return Some(self.unknown(
                    format!("variable {name}"),
                    at,
                    "is known only to the Puppet server",
                ));
            }
            None if self.hiera.server().classifier().is_some() => {
                return Some(self.unknown(
                    format!("variable {name}"),
                    at,
                    "may come from the external node classifier",
                ));
            }
            None => {
                !self.node.has_all_facts
                    && !matches!(name, "::module_name" | "::caller_module_name")
            }
        };
        let is_standard = || STANDARD_FACTS.split(' ').any(|fact| fact == name);
        (may_be_fact && (name.starts_with("::") || is_standard()))
            .then(|| self.unknown_fact(name.trim_start_matches("::"), at))
    }

    /// The missing module whose code might have set this variable.
    fn missing_owner_of(&self, name: &str) -> Option<Text> {
        let Some((class, _)) = name.rsplit_once("::") else {
            return self.might_have_set(self.current);
        };
        let class = class.trim_start_matches("::");
        match self.class_scopes.get(class) {
            Some(scope) => self.might_have_set(*scope),
            None if class.is_empty() || class == "settings" => None,
            None if self.is_missing(class) => Some(module_of(class).into()),
            None => self.might_have_declared(&Reference::class(&class.into())),
        }
    }

    pub fn unknown_fact(&mut self, path: &str, at: Origin) -> Val {
        self.unknown(
            format!("fact {path}"),
            at,
            "is not known: give --facts-dir, --puppetdb or --fact",
        )
    }

    fn setting(&mut self, name: &str, at: Origin) -> Val {
        let server = self.hiera.server();
        match server.variable(name) {
            Some(value) => Val::from(&value),
            // It is the server's own environment, which `puppet lookup` and `puppet apply` set to the node's.
            None if name == "environment"
                && self.node.environment.as_str() == Some("production") =>
            {
                Val::from(&self.node.environment)
            }
            None => {
                self.unknown(format!("setting {name}"), at, "is known only to the Puppet server")
            }
        }
    }

    /// Evaluates something, and gives with it the Hiera keys that it used.
    pub(super) fn with_keys<T>(
        &mut self,
        run: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<(T, Keys)> {
        let start = self.keys_used.len();
        let result = run(self)?;
        if self.keys_used.len() <= start {
            return Ok((result, Keys { names: None, provenance: self.last_provenance() }));
        }
        let mut keys = self.keys_used.split_off(start);
        keys.sort();
        keys.dedup();
        self.keys_used.extend(keys.iter().cloned());
        Ok((result, Keys { names: Some(keys.into()), provenance: self.last_provenance() }))
    }
}
