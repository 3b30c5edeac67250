//! Roles: their variables, their dependencies, and the order in which a play pools them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::load::MAX_IMPORT_DEPTH;
use super::paths::PathSearch;
use super::run_time::ChangeKind;
use super::tasks::{PlayWalker, TaskScope};
use crate::ansible::config::HashBehaviour;
use crate::ansible::dialect::{as_items, expected, is_falsy};
use crate::ansible::loader::VarsFile;
use crate::ansible::precedence::Tier;
use crate::ansible::variables::{Fold, LayerPosition, Owner};
use crate::ansible::vars_dir::VarsDir;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Key, Map, Origin, Text, Value};

/// What an entry under `roles:` may say of the role itself. Any other key is a parameter.
const KEYWORDS: [&str; 28] = [
    "role",
    "name",
    "vars",
    "when",
    "tags",
    "collections",
    "connection",
    "port",
    "remote_user",
    "module_defaults",
    "environment",
    "no_log",
    "run_once",
    "ignore_errors",
    "ignore_unreachable",
    "check_mode",
    "diff",
    "any_errors_fatal",
    "throttle",
    "timeout",
    "debugger",
    "become",
    "become_method",
    "become_user",
    "become_flags",
    "become_exe",
    "delegate_to",
    "delegate_facts",
];

/// Roles whose variables are pooled: a play's, or one role with its dependencies.
#[derive(Clone, Default)]
pub struct Roles {
    /// The roles in the order of their defaults, weakest first, each at its strongest place.
    pub with_defaults: Vec<Arc<Role>>,
    /// The roles in the order of their vars. Ansible passes over a repeated dependency here and not
    /// for defaults, so the two orders can differ.
    with_vars: Vec<Arc<Role>>,
    /// The roles as the play names them, without their dependencies.
    pub names: Vec<Text>,
    /// What each of those roles brings.
    pools: Vec<Arc<PooledRole>>,
}

/// A role's variables, combined with those of its dependencies.
struct PooledRole {
    defaults: Arc<Map>,
    vars: Arc<Map>,
    /// Two mentions of a role are one if the path, the parameters, `when`, `tags` and `vars` agree.
    identity: (PathBuf, Map),
    /// The dependencies at any depth, each after its own dependencies.
    dependencies: Vec<Arc<PooledRole>>,
}

pub struct Role {
    pub name: Text,
    pub path: PathBuf,
    pub defaults: Vec<VarsFile>,
    pub vars: Vec<VarsFile>,
}

/// One mention of a role.
pub struct RoleUse<'a> {
    pub name: &'a Value,
    /// The arguments of `import_role` or `include_role`, which can name other files than `main`.
    pub arguments: Option<&'a Map>,
    /// The directory of the role that has this one as a dependency.
    pub depender: Option<&'a Path>,
    /// The entry under `roles` or `dependencies`, if it is a dictionary.
    pub entry: Option<&'a Map>,
}

impl Roles {
    pub fn append(&mut self, stronger: &Roles) {
        append(&mut self.with_defaults, &stronger.with_defaults);
        append(&mut self.with_vars, &stronger.with_vars);
        self.names.extend(stronger.names.iter().cloned());
        self.pools.extend(stronger.pools.iter().cloned());
    }

    pub fn fold(&self, tier: Tier, fold: &mut Fold) {
        let is_defaults = tier == Tier::RoleDefaults;
        for pool in &self.pools {
            fold.combine(if is_defaults { &pool.defaults } else { &pool.vars });
        }
        let roles = if is_defaults { &self.with_defaults } else { &self.with_vars };
        for role in roles {
            let position = LayerPosition::new(tier, Owner::Role(role.name.clone()));
            let files = if is_defaults { &role.defaults } else { &role.vars };
            for file in files {
                fold.record(&position, file);
            }
        }
    }

    /// Returns `role`, with these roles as its dependencies.
    fn into_dependencies_of(
        mut self,
        role: &Arc<Role>,
        entry: Option<&Map>,
        behaviour: HashBehaviour,
    ) -> Self {
        let combined = |layers: &mut dyn Iterator<Item = &Arc<Map>>| {
            let mut data = Map::default();
            for layer in layers {
                behaviour.combine(&mut data, layer);
            }
            Arc::new(data)
        };
        let defaults = combined(&mut role.defaults.iter().filter_map(VarsFile::data));
        let vars = combined(&mut role.vars.iter().filter_map(VarsFile::data));
        let dependencies = self.all_pools();
        let mut distinct: Vec<&PooledRole> = Vec::new();
        for pool in &dependencies {
            if distinct.iter().all(|earlier| earlier.identity != pool.identity) {
                distinct.push(pool);
            }
        }
        let tells_apart =
            |key: &Key| matches!(key.as_str(), Some("when" | "tags" | "vars")) || is_parameter(key);
        let marks = entry.into_iter().flatten().filter(|(key, _)| tells_apart(key));
        let pool = PooledRole {
            defaults: combined(
                &mut dependencies.iter().map(|pool| &pool.defaults).chain([&defaults]),
            ),
            vars: combined(&mut distinct.iter().map(|pool| &pool.vars).chain([&vars])),
            identity: (
                role.path.clone(),
                marks.map(|(key, value)| (key.clone(), value.clone())).collect(),
            ),
            dependencies: dependencies.clone(),
        };
        append(&mut self.with_defaults, std::slice::from_ref(role));
        append(&mut self.with_vars, std::slice::from_ref(role));
        Self { names: vec![role.name.clone()], pools: vec![pool.into()], ..self }
    }

    fn all_pools(&self) -> Vec<Arc<PooledRole>> {
        self.pools.iter().flat_map(|pool| pool.dependencies.iter().chain([pool])).cloned().collect()
    }
}

fn is_parameter(key: &Key) -> bool {
    !KEYWORDS.contains(&key.text().as_ref())
}

fn append(roles: &mut Vec<Arc<Role>>, stronger: &[Arc<Role>]) {
    let sources = |role: &Role| {
        role.defaults.iter().chain(&role.vars).map(|file| file.source).collect::<Vec<_>>()
    };
    roles.retain(|role| {
        !stronger.iter().any(|again| again.path == role.path && sources(again) == sources(role))
    });
    roles.extend(stronger.iter().cloned());
}

impl PlayWalker<'_> {
    /// Loads an entry of a play's `roles` or of a role's `dependencies`.
    pub fn listed_role(
        &mut self,
        entry: &Value,
        depender: Option<&Path>,
        scope: &TaskScope,
    ) -> Result<Roles> {
        let named = ["role", "name", "src"].iter().find_map(|key| entry.get(key));
        let name = named
            .or(entry.as_map().is_none().then_some(entry))
            .ok_or_else(|| Diagnostic::at(entry.origin, "this role has no name"))?;
        let label = Key::from_value(name).map(|name| Text::from(name.text())).unwrap_or_default();
        let parameters = entry.as_map().into_iter().flat_map(|entry| entry.iter());
        for (key, value) in parameters.filter(|(key, _)| is_parameter(key)) {
            self.change(key, value.origin, ChangeKind::Parameter(label.clone()));
        }
        self.changes(entry.get("vars"), &ChangeKind::Parameter(label));
        self.role(
            &RoleUse { name, arguments: None, depender, entry: entry.as_map().map(Arc::as_ref) },
            scope,
        )
    }

    /// Loads a role with its dependencies, and walks its tasks. Returns no roles if it is known to
    /// be absent.
    pub fn role(&mut self, used: &RoleUse, scope: &TaskScope) -> Result<Roles> {
        let at = used.name.origin;
        self.count_step(at)?;
        let name = self.render(used.name, scope)?;
        let name = Key::from_value(&name)
            .ok_or_else(|| expected("the name of a role", &name))?
            .to_string();
        let base_dir = self.play.base_dir.clone();
        let search = PathSearch { project: self.project, directory: &base_dir.path, at };
        let Some(path) = search.role(&name, &scope.collections, used.depender, self.cx_for(scope))
        else {
            self.report_absent_role(&name, search, scope)?;
            return Ok(Roles::default());
        };
        if scope.depth > MAX_IMPORT_DEPTH {
            let message = format!(
                "the role {name} needs itself, or roles go deeper than the limit of \
                 {MAX_IMPORT_DEPTH}"
            );
            return Err(Diagnostic::at(at, message));
        }
        self.note_submodule(&name, &path, at, scope);
        let defaults = self.role_files(&path, "defaults", used, scope)?;
        let vars = self.role_files(&path, "vars", used, scope)?;
        let role = Arc::new(Role { name: name.as_str().into(), path, defaults, vars });
        let meta = self
            .role_file(&role.path, "meta", None)
            .map(|path| self.document(&path, scope))
            .transpose()?
            .flatten();
        let inner = scope_inside(&role, used, meta.as_ref(), scope);
        let dependencies = self.dependencies(meta.as_ref(), &role.path, &inner)?;
        let roles = dependencies.into_dependencies_of(
            &role,
            used.entry,
            self.project.config().hash_behaviour.value,
        );
        let from = self.file_argument(used, "tasks", scope)?;
        match self.role_file(&role.path, "tasks", from.as_deref()) {
            Some(tasks) => self.task_file(&tasks, &inner)?,
            None if from.is_some() => {
                return Err(Diagnostic::at(
                    at,
                    format!("the role {name} lacks the file that tasks_from names"),
                ));
            }
            None => {}
        }
        Ok(roles)
    }

    /// Adds a gap for a role that is known to be absent, and fails for any other.
    fn report_absent_role(
        &mut self,
        name: &str,
        search: PathSearch,
        scope: &TaskScope,
    ) -> Result<()> {
        let known = self.project.files().list(search.directory.join("roles"));
        let known =
            known.iter().flat_map(|listing| listing.entries()).map(|entry| entry.name.as_str());
        let mut in_collections =
            scope.collections.iter().map(|collection| format!("{collection}.{name}"));
        let wanted = in_collections.find(|name| search.requirements_naming(name).is_some());
        let wanted = wanted.as_deref().unwrap_or(name);
        let help = format!(
            "it is neither beside the playbook nor on roles_path; if only the server has it, list \
             roles/{name} under [expected] absent in .whowins.toml"
        );
        search
            .report_absent("role", wanted, Path::new("roles").join(name), self.cx_for(scope))
            .map_err(|error| error.with_help(help).suggesting(name, known))
    }

    fn dependencies(
        &mut self,
        meta: Option<&Value>,
        depender: &Path,
        scope: &TaskScope,
    ) -> Result<Roles> {
        let mut roles = Roles::default();
        let listed =
            meta.and_then(|meta| meta.get("dependencies")).filter(|listed| !is_falsy(listed));
        let entries = listed
            .map(|listed| listed.as_list().ok_or_else(|| expected("a list of roles", listed)))
            .transpose()?;
        for entry in entries.unwrap_or_default() {
            let mut dependency = self.listed_role(entry, Some(depender), scope)?;
            if roles.all_pools().iter().any(|earlier| {
                dependency.pools.iter().any(|pool| pool.identity == earlier.identity)
            }) {
                dependency.with_vars.clear();
            }
            roles.append(&dependency);
        }
        Ok(roles)
    }

    fn role_files(
        &mut self,
        role: &Path,
        kind: &str,
        used: &RoleUse,
        scope: &TaskScope,
    ) -> Result<Vec<VarsFile>> {
        let from = self.file_argument(used, kind, scope)?;
        let directory = VarsDir::new(role.join(kind), &endings(from.as_deref()));
        let found = directory.load(from.as_deref().unwrap_or("main"), self.project.loader())?;
        if from.is_some() && found.files.is_empty() {
            return Err(Diagnostic::at(
                used.name.origin,
                format!("the role lacks the file that {kind}_from names"),
            ));
        }
        self.cx_for(scope).warnings.extend(found.dangling);
        Ok(found.files)
    }

    fn role_file(&self, role: &Path, kind: &str, from: Option<&str>) -> Option<PathBuf> {
        let spellings = endings(from)
            .map(|ending| role.join(kind).join(format!("{}{ending}", from.unwrap_or("main"))));
        spellings.into_iter().find(|path| self.project.files().is_file(path))
    }

    /// Renders `tasks_from`, `vars_from` or `defaults_from`.
    fn file_argument(
        &self,
        used: &RoleUse,
        kind: &str,
        scope: &TaskScope,
    ) -> Result<Option<String>> {
        let written =
            used.arguments.and_then(|arguments| arguments.get(format!("{kind}_from").as_str()));
        let rendered = written.map(|written| self.render(written, scope)).transpose()?;
        Ok(rendered.as_ref().and_then(Value::as_str).map(str::to_owned))
    }

    /// Adds a gap for a git submodule that is not checked out. Ansible would take its empty
    /// directory for a role without variables.
    fn note_submodule(&mut self, name: &str, path: &Path, at: Origin, scope: &TaskScope) {
        let files = self.project.files();
        if files.absent_submodules().contains(&files.relative(path)) {
            let gap = Diagnostic::at(
                at,
                format!("the role {name} is a git submodule that is not checked out"),
            );
            let gap = gap
                .with_help("`git submodule update --init` fetches it")
                .lacking(files.source(path));
            self.cx_for(scope).gap(gap);
        }
    }
}

/// Returns the scope of a role's tasks and dependencies.
fn scope_inside(
    role: &Arc<Role>,
    used: &RoleUse,
    meta: Option<&Value>,
    outer: &TaskScope,
) -> TaskScope {
    let mut inner = outer.with_vars(used.entry.and_then(|entry| entry.get("vars"))).into_owned();
    inner.role = Some(role.clone());
    inner.depth += 1;
    let parameters = used.entry.into_iter().flatten().filter(|(key, _)| is_parameter(key));
    let parameters = parameters.map(|(key, value)| (key.clone(), value.clone()));
    inner.parameters.push(Arc::new(parameters.collect()));
    // A role in a collection searches that one first, and then those that its `meta` lists.
    let own_collection = role
        .name
        .rsplit_once('.')
        .map(|(collection, _)| collection)
        .filter(|name| name.contains('.'));
    let collections =
        own_collection.map(str::to_owned).into_iter().chain(strings(meta, "collections"));
    inner.collections.splice(0..0, collections);
    inner
}

/// Returns the endings to try. A name that was given is tried bare first, and `main` is tried bare
/// last.
fn endings(from: Option<&str>) -> [&'static str; 4] {
    if from.is_some() { ["", ".yml", ".yaml", ".json"] } else { [".yml", ".yaml", ".json", ""] }
}

/// Returns the strings under a key that holds one string or a list of them.
pub fn strings(holder: Option<&Value>, key: &str) -> Vec<String> {
    let listed = holder.and_then(|holder| holder.get(key));
    let items = listed.into_iter().flat_map(as_items);
    items.filter_map(Value::as_str).map(str::to_owned).collect()
}
