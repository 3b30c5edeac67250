//! Roles, and the variables that they give their own tasks and the rest of the play.

use std::hash::{BuildHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use foldhash::fast::FixedState;

use super::syntax::Keywords;
use crate::ansible::config::HashBehaviour;
use crate::ansible::precedence::Tier;
use crate::ansible::variables::{LayerPosition, LayerSet, Owner};
use crate::value::{Map, Text, Value};

/// One mention of a role, with its dependencies.
pub struct Role {
    /// Its name as the mention gives it, with its collection if it has one.
    pub name: Text,
    pub path: PathBuf,
    /// The files of its own `defaults`.
    pub defaults: LayerSet,
    /// The files of its own `vars`.
    pub vars: LayerSet,
    /// The `vars` of the entry or the task that names it.
    pub given_vars: LayerSet,
    pub parameters: LayerSet,
    pub dependencies: Vec<Arc<Role>>,
    /// Whether it runs even if the same role has run in this play.
    pub allows_duplicates: bool,
    pub identity: RoleIdentity,
    pub exports: OnceLock<Exports>,
}

/// What makes two mentions of a role the same role, which runs once in a play.
#[derive(Clone, PartialEq, Eq)]
pub struct RoleIdentity {
    /// The hash of `marks`, which a walk would otherwise work out for each task.
    hash: u64,
    marks: Arc<(PathBuf, Value)>,
}

/// What a role gives the play: its defaults and vars, over those of its dependencies.
pub struct Exports {
    defaults: LayerSet,
    vars: LayerSet,
}

/// The roles whose defaults and vars every task of a play sees, weakest first.
#[derive(Clone, Default)]
pub struct PublicRoles {
    roles: Vec<Arc<Role>>,
    pooled: OnceLock<Arc<Exports>>,
}

/// A role as its own tasks see it.
pub struct RoleChain {
    /// The roles that led to it, outermost first, and then the role itself.
    pub roles: Vec<Arc<Role>>,
    layers: OnceLock<OwnLayers>,
}

pub struct OwnLayers {
    pub defaults: LayerSet,
    pub vars: LayerSet,
    pub parameters: LayerSet,
}

impl RoleIdentity {
    /// `arguments` are the names that choose other files than `main`, for a role that a task names.
    pub fn new(
        role: (&Text, &PathBuf),
        parameters: &Arc<Map>,
        keywords: &Keywords,
        arguments: Option<Value>,
    ) -> Self {
        let (name, path) = role;
        let vars = keywords.vars.as_ref().and_then(|vars| vars.data()).cloned();
        let marks: [Value; 6] = [
            name.clone().into(),
            parameters.clone().into(),
            keywords.when.iter().cloned().collect(),
            keywords.tags.iter().cloned().collect(),
            vars.unwrap_or_default().into(),
            arguments.unwrap_or(false.into()),
        ];
        let marks = Arc::new((path.clone(), marks.into_iter().collect()));
        Self { hash: FixedState::default().hash_one(&marks), marks }
    }
}

impl Hash for RoleIdentity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Role {
    /// Returns the name without the collection.
    pub fn short_name(&self) -> &str {
        self.collection().map_or(&self.name, |collection| &self.name[collection.len() + 1..])
    }

    pub fn collection(&self) -> Option<&str> {
        let (collection, _) = self.name.rsplit_once('.')?;
        let is_installed_as_role = self.path.ends_with(self.name.as_str());
        (collection.contains('.') && !is_installed_as_role).then_some(collection)
    }

    /// Lists the dependencies at any depth, each after its own.
    pub fn all_dependencies(&self) -> Vec<&Arc<Role>> {
        let mut all = Vec::new();
        for dependency in &self.dependencies {
            all.extend(dependency.all_dependencies());
            all.push(dependency);
        }
        all
    }

    fn exports(&self, behaviour: HashBehaviour) -> &Exports {
        self.exports.get_or_init(|| {
            let mut defaults = self.defaults_of_dependencies(behaviour);
            defaults.add(&self.defaults, behaviour);
            let mut vars = LayerSet::default();
            self.add_exported_vars(&mut vars, behaviour);
            Exports { defaults, vars }
        })
    }

    fn defaults_of_dependencies(&self, behaviour: HashBehaviour) -> LayerSet {
        let mut defaults = LayerSet::default();
        for dependency in self.all_dependencies() {
            defaults.add(&dependency.exports(behaviour).defaults, behaviour);
        }
        defaults
    }

    /// Ansible passes over a repeated dependency here and not for defaults, so the two orders can
    /// differ.
    fn add_exported_vars(&self, vars: &mut LayerSet, behaviour: HashBehaviour) {
        let mut seen = foldhash::HashSet::default();
        for dependency in self.all_dependencies() {
            if seen.insert(&dependency.identity) {
                vars.add(&dependency.exports(behaviour).vars, behaviour);
            }
        }
        vars.add(&self.vars, behaviour);
    }
}

impl PublicRoles {
    pub fn push(&mut self, role: Arc<Role>) {
        self.roles.push(role);
        self.pooled.take();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Role>> {
        self.roles.iter()
    }

    /// Returns the sets of `Tier::RoleDefaults` or `Tier::RoleVars`, weakest first.
    pub fn sets(&self, tier: Tier, behaviour: HashBehaviour) -> impl Iterator<Item = &LayerSet> {
        // Where dictionaries merge, each role must meet the weaker layers on its own.
        let (pooled, apart) = match behaviour {
            HashBehaviour::Replace => (Some(self.pooled()), &[][..]),
            HashBehaviour::Merge => (None, self.roles.as_slice()),
        };
        let exports =
            pooled.into_iter().chain(apart.iter().map(move |role| role.exports(behaviour)));
        exports.map(move |it| if tier == Tier::RoleDefaults { &it.defaults } else { &it.vars })
    }

    fn pooled(&self) -> &Exports {
        self.pooled.get_or_init(|| {
            let behaviour = HashBehaviour::Replace;
            let mut pooled = Exports { defaults: LayerSet::default(), vars: LayerSet::default() };
            for role in &self.roles {
                pooled.defaults.add(&role.exports(behaviour).defaults, behaviour);
                pooled.vars.add(&role.exports(behaviour).vars, behaviour);
            }
            pooled.into()
        })
    }
}

impl RoleChain {
    pub fn new(outer: Option<&RoleChain>, role: Arc<Role>) -> Self {
        let mut roles = outer.map(|outer| outer.roles.clone()).unwrap_or_default();
        roles.push(role);
        Self { roles, layers: OnceLock::new() }
    }

    pub fn role(&self) -> &Arc<Role> {
        self.roles.last().expect("a chain ends in its role")
    }

    pub fn layers(&self, behaviour: HashBehaviour) -> &OwnLayers {
        self.layers.get_or_init(|| {
            let own = self.role();
            let mut defaults = own.defaults_of_dependencies(behaviour);
            let mut vars = LayerSet::default();
            let mut parameters = LayerSet::default();
            for role in &self.roles {
                defaults.add(&role.defaults, behaviour);
                vars.add(&role.given_vars, behaviour);
                vars.add(&role.vars, behaviour);
                parameters.add(&role.parameters, behaviour);
            }
            own.add_exported_vars(&mut vars, behaviour);
            vars.add(&own.given_vars, behaviour);
            OwnLayers {
                defaults: defaults.in_tier(Tier::OwnRoleDefaults),
                vars: vars.in_tier(Tier::OwnRoleVars),
                parameters,
            }
        })
    }
}

/// Returns the position of one of a role's layers.
pub fn position(tier: Tier, role: &Text) -> LayerPosition {
    LayerPosition::new(tier, Owner::Role(role.clone()))
}
