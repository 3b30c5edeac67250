//! Where an environment keeps its code: the main manifests, and each module's files.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};

use super::dependencies;
use super::main_manifest::Main;
use super::role_function::RoleFunction;
use super::syntax::ast::{Expr, Lambda, Manifest, Space};
use super::syntax::{self, MAX_NESTING};
use crate::diagnostic::{Diagnostic, Result};
use crate::erb;
use crate::project::{Kind, Memo, Snapshot, utf8};
use crate::value::{Source, Text};

/// A search for manifests enters no more directories than this, since links may lead in circles.
const MAX_DIRECTORIES: usize = 20_000;

pub struct Environment {
    pub files: Snapshot,
    /// A file or a directory.
    pub manifest: PathBuf,
    /// The first module of each name.
    pub modules: IndexMap<Text, PathBuf>,
    /// The modules that the Puppetfile names, installed or not.
    fetched: IndexSet<Text>,
    /// The modules that a `metadata.json` depends on, installed or not.
    required: OnceLock<IndexSet<Text>>,
    /// Puppet 8 refuses some code when it reads it.
    pub is_strict: bool,
    main: OnceLock<Result<Main>>,
    role_function: OnceLock<Option<RoleFunction>>,
    /// The results of `code_for`, which each node's compilation asks for again.
    code: Memo<(Space, Text), Vec<CodeFile>>,
    /// Likewise, the results of `module_file`.
    module_files: Memo<(Text, &'static str), Option<PathBuf>>,
    /// Likewise, the results of `erb_file`.
    erb_files: Memo<Text, ErbFile>,
}

/// An ERB template of a module.
pub struct ErbFile {
    pub source: Source,
    /// What stands for its unknown parts: "template ntp/ntp.conf.erb".
    pub label: String,
    pub template: Result<Arc<erb::Template>>,
    /// The variables that it spells and that could be instance variables, sorted.
    pub variables: Vec<Text>,
}

/// A file of a module that may define some name.
pub struct CodeFile {
    pub source: Source,
    path: PathBuf,
    manifest: OnceLock<Result<Arc<Manifest>>>,
}

impl Environment {
    pub fn new(
        files: &Snapshot,
        manifest: PathBuf,
        modulepath: &[PathBuf],
        is_strict: bool,
    ) -> Self {
        let mut modules = IndexMap::new();
        for directory in modulepath {
            let Some(listing) = files.list(directory) else { continue };
            for entry in listing
                .entries()
                .iter()
                .filter(|it| it.kind == Kind::Directory && !it.name.starts_with('.'))
            {
                modules
                    .entry(entry.name.clone())
                    .or_insert_with(|| directory.join(entry.name.as_str()));
            }
        }
        Self {
            files: files.clone(),
            fetched: dependencies::fetched(files, &dependencies::home(files, &manifest)),
            manifest,
            modules,
            required: OnceLock::new(),
            is_strict,
            main: OnceLock::new(),
            role_function: OnceLock::new(),
            code: Memo::default(),
            module_files: Memo::default(),
            erb_files: Memo::default(),
        }
    }

    pub fn has_stdlib(&self) -> bool {
        self.modules.contains_key("stdlib") || self.lacks("stdlib")
    }

    /// Whether stdlib has the functions of version 9, as one that is not on disk is taken to.
    pub fn has_new_stdlib(&self) -> bool {
        self.lacks("stdlib") || self.has_ruby_function("stdlib::ensure_packages")
    }

    /// Whether the project names a module that is not on the module path.
    pub fn lacks(&self, module: &str) -> bool {
        !self.modules.contains_key(module) && self.names(module)
    }

    /// The first module that is missing, and that could bring a type or a function of any name.
    /// What stdlib brings is known.
    pub fn first_missing(&self) -> Option<&Text> {
        let mut named = self.fetched.iter().chain(self.required());
        named.find(|module| *module != "stdlib" && !self.modules.contains_key(*module))
    }

    /// Whether the Puppetfile or a `metadata.json` names the module, installed or not.
    pub fn names(&self, module: &str) -> bool {
        self.fetches(module) || self.required().contains(module)
    }

    /// Whether the Puppetfile names the module, installed or not.
    pub fn fetches(&self, module: &str) -> bool {
        self.fetched.contains(module)
    }

    fn required(&self) -> &IndexSet<Text> {
        self.required.get_or_init(|| dependencies::required(&self.files, self.modules.values()))
    }

    /// How to install a module that is missing.
    pub fn advice(&self, module: &str) -> &'static str {
        let home = dependencies::home(&self.files, &self.manifest);
        dependencies::advice(&self.files, &home, self.fetches(module))
    }

    pub fn main(&self) -> Result<&Main> {
        self.main.get_or_init(|| Main::read(self)).as_ref().map_err(Clone::clone)
    }

    /// In the order in which they run.
    pub fn main_manifests(&self) -> Vec<PathBuf> {
        if self.files.is_file(&self.manifest) {
            vec![self.manifest.clone()]
        } else {
            self.code_below(&self.manifest)
        }
    }

    /// Every `.pp` and `.epp` file that a compilation could read.
    pub fn all_code(&self) -> Vec<PathBuf> {
        let is_template =
            |path: &PathBuf| path.extension().is_some_and(|extension| extension == "epp");
        let mut paths = self.main_manifests();
        for module in self.modules.values() {
            paths.extend(
                ["manifests", "functions", "types"]
                    .iter()
                    .flat_map(|part| self.code_below(&module.join(part))),
            );
            paths.extend(
                self.files_below(&module.join("templates")).into_iter().filter(is_template),
            );
        }
        paths
    }

    /// Every template that is no EPP, and every function in Ruby.
    pub fn all_ruby(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for module in self.modules.values() {
            for part in ["templates", "lib/puppet/functions", "lib/puppet/parser/functions"] {
                paths.extend(self.files_below(&module.join(part)));
            }
        }
        paths.retain(|path| path.extension().is_none_or(|extension| extension != "epp"));
        paths
    }

    fn code_below(&self, directory: &Path) -> Vec<PathBuf> {
        let mut paths = self.files_below(directory);
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "pp"));
        paths
    }

    /// Sorted by their whole paths as text, without hidden ones.
    fn files_below(&self, directory: &Path) -> Vec<PathBuf> {
        let mut found = Vec::new();
        let mut waiting = vec![directory.to_owned()];
        for _ in 0..MAX_DIRECTORIES {
            let Some(directory) = waiting.pop() else { break };
            let Some(listing) = self.files.list(&directory) else { continue };
            for entry in listing.entries().iter().filter(|entry| !entry.name.starts_with('.')) {
                let path = directory.join(entry.name.as_str());
                match entry.kind {
                    Kind::File => found.push(path),
                    // Ruby's `**` does not follow links either.
                    Kind::Directory if !entry.is_link && path.iter().count() < MAX_NESTING => {
                        waiting.push(path);
                    }
                    _ => {}
                }
            }
        }
        found.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        found
    }

    pub fn manifest_at(&self, path: &Path) -> Result<Arc<Manifest>> {
        let format = if self.is_strict { "strict puppet" } else { "puppet" };
        self.files.parse(path, format, |bytes, source| {
            let manifest = syntax::manifest(utf8(bytes, source)?, source)?;
            self.validate(manifest.expressions())?;
            Ok(Arc::new(manifest))
        })
    }

    pub fn template_at(&self, path: &Path) -> Result<Arc<Lambda>> {
        let format = if self.is_strict { "strict epp" } else { "epp" };
        self.files.parse(path, format, |bytes, source| {
            let template = syntax::template(utf8(bytes, source)?, source.line(1))?;
            self.validate(template.expressions())?;
            Ok(Arc::new(template))
        })
    }

    /// Refuses what only Puppet 8 does when it reads code, whether or not that would run.
    pub fn validate<'e>(&self, code: impl Iterator<Item = &'e Expr>) -> Result<()> {
        let mut refusal = None;
        for expr in code.filter(|_| self.is_strict) {
            expr.walk(&mut |part| refusal = refusal.take().or_else(|| part.repeated_key()));
        }
        refusal.map_or(Ok(()), Err)
    }

    pub fn erb_at(&self, path: &Path) -> Result<Arc<erb::Template>> {
        self.files.parse(path, "erb", |bytes, source| {
            let text = utf8(bytes, source).map_err(Diagnostic::cannot_know)?;
            erb::parse(text, source.line(1)).map(Arc::new)
        })
    }

    /// The template that manifests know by `name`, and that `module_file` finds at `path`.
    pub fn erb_file(&self, name: &Text, path: &Path) -> &ErbFile {
        self.erb_files.find_or_make(name, || {
            let template = self.erb_at(path);
            let spelled = template.iter().flat_map(|template| template.variables());
            let mut variables: Vec<Text> = spelled.map(|(name, _)| name).collect();
            variables.retain(|name| !name.contains(':') && name.parse::<usize>().is_err());
            variables.sort();
            variables.dedup();
            let label = format!("template {name}");
            ErbFile { source: self.files.source(path), label, template, variables }
        })
    }

    /// The files that may define a class or a defined type, in the order in which Puppet tries them.
    pub fn manifests_for(&self, name: &str) -> Vec<PathBuf> {
        let names = std::iter::successors(Some(name), |name| Some(name.rsplit_once("::")?.0));
        names.filter_map(|name| self.file_for(name, "manifests")).collect()
    }

    /// The files that may define a name, in the order in which Puppet tries them.
    pub fn code_for(&self, name: &(Space, Text)) -> &[CodeFile] {
        self.code.find_or_make::<(Space, Text)>(name, || {
            let paths = match name {
                (Space::Containers, name) => self.manifests_for(name),
                (Space::Functions, name) => Vec::from_iter(self.file_for(name, "functions")),
                (Space::Types, name) => Vec::from_iter(self.file_for(name, "types")),
            };
            let unread = |path| CodeFile {
                source: self.files.source(&path),
                path,
                manifest: OnceLock::new(),
            };
            paths.into_iter().map(unread).collect()
        })
    }

    pub fn manifest_in<'a>(&self, file: &'a CodeFile) -> Result<&'a Manifest> {
        let manifest = file.manifest.get_or_init(|| self.manifest_at(&file.path));
        manifest.as_deref().map_err(Clone::clone)
    }

    /// `part` is `manifests`, `functions` or `types`.
    fn file_for(&self, name: &str, part: &str) -> Option<PathBuf> {
        let (module, rest) = name.split_once("::").unwrap_or((name, "init"));
        let is_name =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_:-".contains(&byte));
        let home =
            if module == "environment" { Path::new("") } else { self.modules.get(module)? };
        Some(home.join(part).join(rest.replace("::", "/") + ".pp"))
            .filter(|path| is_name && self.files.is_file(path))
    }

    /// `module/name` below the module's `files` or `templates`. A path on the server is not ours to read.
    pub fn module_file(&self, name: &Text, part: &'static str) -> Option<PathBuf> {
        let find = || self.module_path(name, part).filter(|path| self.files.is_file(path));
        self.module_files.get_or_make(&(name.clone(), part), find)
    }

    /// A hash of such a file, or of all that such a directory holds.
    pub fn fingerprint(&self, name: &str, part: &str) -> u64 {
        let Some(top) = self.module_path(name, part) else { return 0 };
        let paths = if self.files.is_file(&top) { vec![top] } else { self.files_below(&top) };
        let hasher = FixedState::default();
        let hash = |path: &PathBuf| {
            self.files
                .parse(path, "fingerprint", |bytes, _| Ok(FixedState::default().hash_one(bytes)))
        };
        paths.iter().map(|path| hasher.hash_one((path, hash(path).ok()))).fold(0, u64::wrapping_add)
    }

    fn module_path(&self, name: &str, part: &str) -> Option<PathBuf> {
        let (module, rest) = name.split_once('/')?;
        let home = self.modules.get(module)?;
        let path = crate::project::normalize(&home.join(part).join(rest.trim_start_matches('/')));
        self.modules.values().any(|home| path.starts_with(home)).then_some(path)
    }

    pub fn has_ruby_function(&self, name: &str) -> bool {
        self.ruby_function_file(name).is_some()
    }

    pub fn ruby_function_file(&self, name: &str) -> Option<PathBuf> {
        let path = name.replace("::", "/");
        ["functions", "parser/functions"].iter().find_map(|part| self.ruby_file(part, &path))
    }

    /// The function in Ruby with which node blocks give nodes their roles, if they use one.
    pub fn role_function(&self) -> Option<&RoleFunction> {
        self.role_function.get_or_init(|| RoleFunction::find(self)).as_ref()
    }

    /// The code of a function in Ruby, if it is there and can be read.
    pub fn ruby_function(&self, name: &str) -> Option<Arc<erb::Template>> {
        let path = self.ruby_file("functions", &name.replace("::", "/"))?;
        let parse = |bytes: &[u8], source: Source| {
            erb::parse_ruby(utf8(bytes, source)?, source.line(1)).map(Arc::new)
        };
        self.files.parse(path, "ruby", parse).ok()
    }

    /// The source of a resource type.
    pub fn ruby_type(&self, name: &str) -> Option<String> {
        let contents = self.files.read(self.ruby_file("type", name)?).ok()?;
        Some(String::from_utf8_lossy(&contents.bytes).into_owned())
    }

    fn ruby_file(&self, part: &str, name: &str) -> Option<PathBuf> {
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_/".contains(&byte)) {
            return None;
        }
        let homes = self.modules.values().map(PathBuf::as_path).chain([Path::new("")]);
        homes
            .map(|home| home.join(format!("lib/puppet/{part}/{name}.rb")))
            .find(|path| self.files.is_file(path))
    }
}
