//! Loading a role where a play, another role or a task names it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::compile::Compiler;
use super::library::endings;
use super::load::MAX_IMPORT_DEPTH;
use super::roles::{Role, RoleChain, RoleIdentity, position};
use super::site::{AddedRole, Context, HandlerList, HandlerSource, Instruction, Site};
use super::syntax::{Action, Keywords, Task, is_on, items, strings};
use crate::ansible::config::HashBehaviour;
use crate::ansible::dialect::{entries_of, expected};
use crate::ansible::keywords::is_role_keyword;
use crate::ansible::loader::{Loaded, Secrecy, VarsFile};
use crate::ansible::precedence::Tier;
use crate::ansible::variables::{LayerPosition, LayerSet, Owner};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Key, Map, Origin, Text, Value};

/// The arguments of a task that choose other files of a role than `main`.
const FILE_ARGUMENTS: [&str; 4] = ["tasks_from", "vars_from", "defaults_from", "handlers_from"];

/// One mention of a role.
struct Mention<'a> {
    name: &'a Value,
    keywords: Keywords,
    parameters: Arc<Map>,
    /// The rendered arguments of `import_role` or `include_role`.
    arguments: Option<&'a Map>,
    /// The directory of the role that has this one as a dependency.
    depender: Option<&'a Path>,
}

/// A role that is loaded, with what is needed to place its tasks.
struct LoadedRole {
    role: Arc<Role>,
    /// What its tasks and dependencies inherit from its mention and its `meta`.
    keywords: Keywords,
    dependencies: Vec<LoadedRole>,
    tasks: Option<PathBuf>,
    handlers: Option<PathBuf>,
    /// The place of the specification against which its arguments are validated first.
    argument_spec: Option<Origin>,
    at: Origin,
}

impl Mention<'_> {
    fn argument(&self, name: &str) -> Option<&Value> {
        self.arguments?.get(name).map(Value::exposed)
    }

    /// Returns `tasks_from`, `vars_from`, `defaults_from` or `handlers_from`.
    fn file_name(&self, kind: &str) -> Option<&str> {
        self.argument(&format!("{kind}_from"))?.as_str()
    }

    fn identity(&self, name: &Text, path: &PathBuf) -> RoleIdentity {
        let file = |name| self.argument(name).cloned().unwrap_or(false.into());
        let files = self.arguments.map(|_| FILE_ARGUMENTS.into_iter().map(file).collect());
        RoleIdentity::new((name, path), &self.parameters, &self.keywords, files)
    }
}

impl Compiler<'_> {
    /// Adds an entry of a play's `roles`.
    pub fn role_of_play(
        &mut self,
        entry: &Value,
        secrecy: Secrecy,
        context: &Context,
    ) -> Result<()> {
        let Some(loaded) = self.listed_role(entry, secrecy, None, context)? else { return Ok(()) };
        // The roles of `roles:` come before those that their own tasks import.
        let position = self.body.roles.iter().take_while(|added| added.is_listed).count();
        let imported = self.body.roles.split_off(position);
        let is_public = self.project.config().private_role_vars != Some(true);
        self.body.roles.push(AddedRole { role: loaded.role.clone(), is_public, is_listed: true });
        self.body.roles.extend(imported);
        self.place(&loaded, context)?;
        self.public_roles = self.body.public_roles();
        Ok(())
    }

    /// `context` is the one inside the import.
    pub fn import_role(&mut self, task: &Task, mut context: Context) -> Result<()> {
        let mut arguments = Map::default();
        for (name, written) in task.arguments.iter() {
            arguments.insert(name.clone(), self.render(written, &context)?);
        }
        context.parameters.add(&context.handed_on_parameters(), HashBehaviour::Replace);
        self.role_of_task(task, &arguments, &context)
    }

    /// Adds the role that an `import_role` or an `include_role` with these rendered arguments names.
    pub fn role_of_task(&mut self, task: &Task, arguments: &Map, context: &Context) -> Result<()> {
        let name = arguments.get("name").or(arguments.get("role"));
        let mention = Mention {
            name: name.ok_or_else(|| Diagnostic::at(task.at, "this role has no name"))?,
            keywords: Keywords { vars: task.keywords.vars.clone(), ..Keywords::default() },
            parameters: Arc::default(),
            arguments: Some(arguments),
            depender: None,
        };
        let Some(loaded) = self.load(&mention, context)? else { return Ok(()) };
        let mut context = context.clone();
        context.naming_roles.splice(0..0, context.own_role().cloned());
        self.place(&loaded, &context)?;
        let by_default = match self.project.config().private_role_vars {
            Some(is_private) => !is_private,
            None => task.action == Action::ImportRole,
        };
        let is_public = mention.argument("public").map_or(by_default, is_on);
        if is_public {
            self.public_roles.push(loaded.role.clone());
        }
        self.body.roles.push(AddedRole { role: loaded.role, is_public, is_listed: false });
        Ok(())
    }

    /// Adds the tasks of a role's dependencies, and then its own.
    fn place(&mut self, loaded: &LoadedRole, outer: &Context) -> Result<()> {
        let mut context = outer.inside(&loaded.keywords);
        context.role = Some(RoleChain::new(outer.role.as_deref(), loaded.role.clone()).into());
        context.files.clear();
        context.import_depth += 1;
        for dependency in &loaded.dependencies {
            self.place(dependency, &context)?;
        }
        let shared = Arc::new(context.clone());
        let implicit = |at, action| {
            let mut task = Task::implicit(at, action);
            task.keywords.tags = vec!["always".into()];
            Site::new(task.into(), shared.clone())
        };
        if let Some(at) = loaded.argument_spec {
            self.body.instructions.push(Instruction::Task(implicit(at, Action::ValidateArguments)));
        }
        if let Some(tasks) = &loaded.tasks {
            self.file_of_role(tasks, context)?;
        }
        self.body.instructions.push(Instruction::RoleComplete(implicit(loaded.at, Action::Meta)));
        if let Some(handlers) = &loaded.handlers {
            let source = HandlerSource::File(handlers.clone());
            self.body.handler_lists.push(HandlerList { context: shared, source });
        }
        Ok(())
    }

    /// Loads an entry of a play's `roles` or of a role's `dependencies`.
    fn listed_role(
        &mut self,
        entry: &Value,
        secrecy: Secrecy,
        depender: Option<&Path>,
        context: &Context,
    ) -> Result<Option<LoadedRole>> {
        let named = ["role", "name", "src"].iter().find_map(|key| entry.get(key));
        let name = named
            .or(entry.as_map().is_none().then_some(entry))
            .ok_or_else(|| Diagnostic::at(entry.origin, "this role has no name"))?;
        let parameters = entries_of(entry).filter(|(key, _)| is_parameter(key));
        let parameters = parameters.map(|(key, value)| (key.clone(), secrecy.protect(value)));
        let mention = Mention {
            name,
            // On a role, `notify` is a parameter like any other.
            keywords: Keywords { notify: None, ..Keywords::of(entry, secrecy) },
            parameters: Arc::new(parameters.collect()),
            arguments: None,
            depender,
        };
        self.load(&mention, context)
    }

    /// Loads a role with its dependencies. Returns `None` if it is known to be absent.
    fn load(&mut self, mention: &Mention, context: &Context) -> Result<Option<LoadedRole>> {
        let at = mention.name.origin;
        let Some((name, path)) = self.find_role(mention, context)? else { return Ok(None) };
        let meta =
            self.role_file(&path, "meta", None).map(|path| self.project.loader().document(&path));
        let meta = self.unless_locked(meta.transpose())?.flatten();
        let meta_contents = meta.as_ref().map(|meta| &meta.contents);
        let given = |position: LayerPosition, file: Option<VarsFile>| {
            LayerSet::of(&position, file.as_slice(), HashBehaviour::Replace)
        };
        let parameters = VarsFile::new(at.source, mention.parameters.clone());
        let parameters = (!mention.parameters.is_empty()).then_some(parameters);
        let allows_duplicates = match mention.arguments {
            Some(_) => mention.argument("allow_duplicates").is_none_or(is_on),
            None => meta_contents.and_then(|meta| meta.get("allow_duplicates")).is_some_and(is_on),
        };
        let entry_position = LayerPosition::new(Tier::OwnRoleVars, Owner::RoleEntry(name.clone()));
        let mut role = Role {
            defaults: self.role_variables(&name, &path, Tier::RoleDefaults, mention)?,
            vars: self.role_variables(&name, &path, Tier::RoleVars, mention)?,
            given_vars: given(entry_position, mention.keywords.vars.clone()),
            parameters: given(position(Tier::RoleParameters, &name), parameters),
            dependencies: Vec::new(),
            allows_duplicates,
            identity: mention.identity(&name, &path),
            exports: OnceLock::new(),
            name,
            path,
        };
        // A role in a collection searches that one first, and then those that its `meta` lists.
        let mut keywords = Keywords { vars: None, ..mention.keywords.clone() };
        keywords.collections = Vec::from_iter(role.collection().map(str::to_owned));
        keywords.collections.extend(strings(meta_contents, "collections"));
        let dependencies = self.dependencies(meta.as_ref(), &role, context.inside(&keywords))?;
        role.dependencies = dependencies.iter().map(|loaded| loaded.role.clone()).collect();
        let tasks = self.role_file(&role.path, "tasks", mention.file_name("tasks"));
        if tasks.is_none() && mention.file_name("tasks").is_some() {
            let message = format!("the role {} lacks the file that tasks_from names", role.name);
            return Err(Diagnostic::at(at, message));
        }
        Ok(Some(LoadedRole {
            handlers: self.role_file(&role.path, "handlers", mention.file_name("handlers")),
            argument_spec: self.argument_spec(&role.path, meta_contents, mention),
            role: role.into(),
            keywords,
            dependencies,
            tasks,
            at,
        }))
    }

    /// Returns the role's name and its directory, or `None` if it is known to be absent.
    fn find_role(
        &mut self,
        mention: &Mention,
        context: &Context,
    ) -> Result<Option<(Text, PathBuf)>> {
        let at = mention.name.origin;
        self.count_loaded(at)?;
        let name = self.render(mention.name, context)?;
        let name = Key::from_value(name.exposed())
            .ok_or_else(|| expected("the name of a role", &name))?
            .to_string();
        let search = self.search(at);
        let collections = &context.keywords.collections;
        let Some((full_name, path)) =
            self.play.library.role(search, &name, collections, mention.depender, &mut self.body.cx)
        else {
            search.report_absent_role(&name, collections, &mut self.body.cx)?;
            return Ok(None);
        };
        if context.import_depth > MAX_IMPORT_DEPTH {
            let message = format!(
                "the role {name} needs itself, or roles go deeper than the limit of \
                 {MAX_IMPORT_DEPTH}"
            );
            return Err(Diagnostic::at(at, message));
        }
        search.note_submodule(&name, &path, &mut self.body.cx);
        Ok(Some((full_name.into(), path)))
    }

    /// `context` is the one inside the role, without the role itself.
    fn dependencies(
        &mut self,
        meta: Option<&Loaded<Value>>,
        depender: &Role,
        mut context: Context,
    ) -> Result<Vec<LoadedRole>> {
        let Some(Loaded { contents, secrecy }) = meta else { return Ok(Vec::new()) };
        context.import_depth += 1;
        // The name of a dependency may use the variables of the role that needs it.
        for set in [&depender.vars, &depender.given_vars, &depender.parameters] {
            context.vars.add(set, HashBehaviour::Replace);
        }
        let mut dependencies = Vec::new();
        for entry in items(contents.get("dependencies"), "a list of roles")? {
            let loaded = self.listed_role(entry, *secrecy, Some(&depender.path), &context);
            self.tolerate(loaded.map(|loaded| dependencies.extend(loaded)))?;
        }
        Ok(dependencies)
    }

    /// Reads the role's own `defaults` or `vars`.
    fn role_variables(
        &mut self,
        name: &Text,
        path: &Path,
        tier: Tier,
        mention: &Mention,
    ) -> Result<LayerSet> {
        let kind = if tier == Tier::RoleDefaults { "defaults" } else { "vars" };
        let from = mention.file_name(kind);
        let found = self.library.role_variables(self.project, path.join(kind), from)?;
        if from.is_some() && found.files.is_empty() {
            let message = format!("the role lacks the file that {kind}_from names");
            return Err(Diagnostic::at(mention.name.origin, message));
        }
        self.body.cx.warnings.extend(found.dangling.iter().cloned());
        self.body.cx.gaps.extend(found.files.iter().filter_map(|file| file.gap.clone()));
        let behaviour = self.project.config().hash_behaviour.value;
        Ok(LayerSet::of(&position(tier, name), &found.files, behaviour))
    }

    fn role_file(&self, role: &Path, kind: &str, from: Option<&str>) -> Option<PathBuf> {
        let files = self.project.files();
        let directory = role.join(kind);
        if !files.is_dir(&directory) {
            return None;
        }
        let name = from.unwrap_or("main");
        let spellings = endings(from).into_iter().map(|end| directory.join(format!("{name}{end}")));
        spellings.map(|path| files.relative(path)).find(|path| files.is_file(path))
    }

    /// Finds the specification of the arguments of the entry point that the mention chooses.
    fn argument_spec(
        &self,
        role: &Path,
        meta: Option<&Value>,
        mention: &Mention,
    ) -> Option<Origin> {
        if mention.argument("rolespec_validate").is_some_and(|switch| !is_on(switch)) {
            return None;
        }
        let own_file = self.role_file(role, "meta", Some("argument_specs"));
        let own_file = own_file.and_then(|path| self.project.loader().document(&path).ok());
        let specs = own_file.as_ref().map(|file| &file.contents).or(meta)?.get("argument_specs")?;
        specs.get(mention.file_name("tasks").unwrap_or("main")).map(|spec| spec.origin)
    }
}

fn is_parameter(key: &Key) -> bool {
    !key.as_str().is_some_and(is_role_keyword)
}
