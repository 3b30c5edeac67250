//! The lookups that read files. What lies outside the project, or was encrypted, is a secret.

use std::path::{Path, PathBuf};

use crate::ansible::arguments::key_values;
use crate::ansible::loader::Secrecy;
use crate::ansible::render::filters::paths::joined;
use crate::ansible::render::scope::Scope;
use crate::ansible::render::task::TaskContext;
use crate::ansible::render::uses::Used;
use crate::format::glob::Glob;
use crate::jinja::{self, Args, Error, Object, Result, fail};
use crate::project::utf8;
use crate::python::strings::is_space;
use crate::value::{Origin, Text, Value};

/// What reading or looking for one file costs, in steps of a template's budget.
pub const FILE_STEPS: usize = 100;

pub struct LoadedText {
    pub text: Text,
    pub origin: Origin,
    pub is_secret: bool,
}

impl Scope<'_> {
    /// Lists the directories in which files are looked for: the task's, and then the playbook's.
    pub fn search_path(&self) -> impl Iterator<Item = &Path> {
        let of_task = self.visible_task().into_iter().flat_map(TaskContext::search_path);
        of_task.map(PathBuf::as_path).chain([self.base_directory()])
    }

    /// Finds a file along the search path: in each directory under `folder`, or else right in it.
    pub fn find_file(&self, folder: &str, name: &str) -> Result<Option<PathBuf>> {
        jinja::steps(FILE_STEPS)?;
        let files = self.files();
        if name.starts_with(['~', '/']) {
            let written = self.options().expand_path(name);
            let path = match files.locate(&written) {
                Some(located) if !located.is_guess => located.path,
                _ => files.relative(written),
            };
            return Ok(files.exists(&path).then_some(path));
        }
        let names_folder = name.split('/').next() == Some(folder);
        let paths = self.search_path().flat_map(|base| {
            let under_folder = (!names_folder).then(|| base.join(folder).join(name));
            under_folder.into_iter().chain([base.join(name)])
        });
        Ok(paths.map(|path| files.relative(path)).find(|path| files.exists(path)))
    }

    pub(super) fn require_file(&self, folder: &str, name: &str) -> Result<PathBuf> {
        let found = self.find_file(folder, name)?;
        found.ok_or_else(|| Error::new(format!("a lookup finds no file {name}")))
    }

    pub fn read_file(&self, path: &Path) -> Result<LoadedText> {
        let files = self.files();
        let source = files.source(path);
        let loaded = self.loader().bytes(path).map_err(|error| match error.unavailable() {
            Some(_) if files.leaves_out(path) => Error::unknown(error.to_string()),
            Some(_) if files.is_file(path) => Error::Encrypted,
            _ => Error::new(error.to_string()),
        })?;
        jinja::count_bytes(loaded.contents.len());
        let text = utf8(&loaded.contents, source)
            .map_err(|_| Error::unknown(format!("{source} is not UTF-8 text")))?;
        let is_secret = loaded.secrecy == Secrecy::Decrypted
            || self.loader().keyring().is_password_file(source)
            || !files.is_inside(path);
        // A secret file gets no line, so that nothing shows an excerpt of it.
        let origin = source.line(if is_secret { 0 } else { 1 });
        Ok(LoadedText { text: text.into(), origin, is_secret })
    }

    /// Returns the text of a file in `files/` or beside the playbook, and records its use.
    pub(super) fn file_contents(&mut self, name: &str) -> Result<Object> {
        let file = self.read_file(&self.require_file("files", name)?)?;
        let value = Value::text(file.text, file.origin);
        let value = if file.is_secret { value.into_secret() } else { value };
        self.note_use(|| Used::other("a file".to_owned(), Some(value.clone())));
        Ok(Object::from(&value))
    }

    pub(super) fn file(&mut self, name: &str, args: &Args) -> Result<Vec<Object>> {
        let contents = self.file_contents(name)?;
        let mut text = contents.str()?;
        if args.keyword("lstrip").flag(false)? {
            text = text.trim_start_matches(is_space);
        }
        if args.keyword("rstrip").flag(true)? {
            text = text.trim_end_matches(is_space);
        }
        Ok(vec![text.into()])
    }

    /// The lookup `password`, which here gives only a password that an earlier run has left in its
    /// file.
    pub(super) fn stored_password(&mut self, term: &str, args: &Args) -> Result<Vec<Object>> {
        let path = self
            .base_directory()
            .join(self.options().expand_path(term.split(' ').next().unwrap_or(term)));
        if term.contains(" encrypt=") || args.keyword("encrypt").given()?.is_some() {
            return Err(Error::unknown("the lookup password is not supported with encrypt"));
        }
        if !self.files().is_file(&path) {
            return Err(Error::unknown(
                "the lookup password makes up a password, and writes it to a file",
            ));
        }
        let text = self.read_file(&path)?.text;
        let password = text.rsplit_once(" salt=").map_or(text.trim_end(), |(password, _)| password);
        Ok(vec![Object::from(password).into_secret()])
    }

    /// The lookup `fileglob`. Ansible's order is that of the directory on its disk, and here it is
    /// that of the names.
    pub(super) fn file_glob(&mut self, pattern: &str, _args: &Args) -> Result<Vec<Object>> {
        let files = self.files();
        let (directories, pattern): (Vec<_>, _) = match pattern.rsplit_once('/') {
            Some((directory, pattern)) => {
                (self.find_file("files", &format!("{directory}/"))?.into_iter().collect(), pattern)
            }
            None => {
                let bases = self.search_path();
                (bases.flat_map(|base| [base.join("files"), base.to_owned()]).collect(), pattern)
            }
        };
        let glob = Glob::new(pattern);
        let fits =
            |name: &str| glob.matches(name) && (!name.starts_with('.') || pattern.starts_with('.'));
        for directory in directories {
            let Some(listing) = files.list(&directory) else { continue };
            jinja::steps(listing.entries().len())?;
            let mut found = Vec::new();
            let mut is_inside = None;
            for entry in listing.entries().iter().filter(|entry| fits(&entry.name)) {
                let path = directory.join(&*entry.name);
                if files.is_file(&path) {
                    let object = self.path_object(&path);
                    let is_public = *is_inside.get_or_insert_with(|| files.is_inside(&directory));
                    found.push(if is_public { object } else { object.into_secret() });
                }
            }
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    pub(super) fn path_object(&self, path: &Path) -> Object {
        self.files().absolute(path).to_string_lossy().as_ref().into()
    }

    pub(super) fn first_found(&mut self, terms: &[Object], args: &Args) -> Result<Vec<Object>> {
        let mut search = FirstFound {
            paths: args.keyword("paths").or(Vec::new()),
            may_skip: args.keyword("skip").flag(false)?,
            names: Vec::new(),
        };
        let terms = if terms.is_empty() {
            args.keyword("files").or(Vec::new())
        } else {
            terms.to_vec().into()
        };
        search.add(&terms)?;
        // Ansible chooses the folder by a word in the name of the task's module.
        let folder = match self.visible_task().map(TaskContext::module) {
            Some(module) if module.contains("template") => "templates",
            Some(module) if module.contains("var") => "vars",
            _ => "files",
        };
        for name in &search.names {
            if let Some(path) = self.find_file(folder, name)? {
                return Ok(vec![self.path_object(&path)]);
            }
        }
        if search.may_skip { Ok(Vec::new()) } else { fail("first_found finds none of its files") }
    }

    /// The lookup `ini`. Its options may also stand in the term: `user section=db file=users.ini`.
    pub(super) fn ini_value(&mut self, term: &str, args: &Args) -> Result<Vec<Object>> {
        let inline =
            key_values(term, Origin::BUILT_IN).map_err(|error| Error::new(error.message))?;
        let option = |name: &'static str, default: &str| match inline.get(name) {
            Some(value) => Object::from(value).text(),
            None => args.keyword(name).or(default).text(),
        };
        if option("re", "False")? != "False" {
            return Err(Error::unknown("the lookup ini is not supported with re"));
        }
        let is_properties = option("type", "ini")? == "properties";
        let contents = self.file_contents(&option("file", "ansible.ini")?)?;
        let syntax = ini::ParseOption {
            enabled_quote: false,
            enabled_escape: false,
            enabled_indented_mutiline_value: true,
            ..Default::default()
        };
        let file = ini::Ini::load_from_str_opt(contents.str()?, syntax)
            .map_err(|_| Error::new("the file is no INI file"))?;
        let section = option("section", "global")?;
        let key = option("_raw_params", "")?;
        let Some(entries) = file.section((!is_properties).then_some(section.as_str())) else {
            return fail(format!("the file has no section {section}"));
        };
        let mut entries = entries
            .iter()
            .chain(file.section(Some("DEFAULT")).into_iter().flat_map(|all| all.iter()));
        match entries.find(|(name, _)| name.eq_ignore_ascii_case(&key)) {
            Some((_, text)) if text.contains('%') => {
                Err(Error::unknown("the lookup ini does not support % in a value"))
            }
            Some((_, text)) => Ok(vec![text.into()]),
            None => Ok(vec![option("default", "")?.into()]),
        }
    }
}

/// The candidates of `first_found`. A dictionary's `paths` and `skip` hold for the terms after it
/// too.
struct FirstFound {
    paths: Object,
    may_skip: bool,
    names: Vec<String>,
}

impl FirstFound {
    fn add(&mut self, term: &Object) -> Result<()> {
        let files = match term.open()? {
            Object::List(terms) => {
                for term in terms.to_vec() {
                    jinja::nested(|| self.add(&term))?;
                }
                return Ok(());
            }
            Object::Dict(options) => {
                self.paths = options.get_str("paths").unwrap_or_else(|| Vec::new().into());
                self.may_skip = options.get_str("skip").map_or(Ok(false), |skip| skip.is_true())?;
                options.get_str("files").unwrap_or_else(|| Vec::new().into())
            }
            _ => term.clone(),
        };
        let files = split_names(&files, &[',', ';'])?;
        let mut paths = split_names(&self.paths, &[',', ':', ';'])?;
        if paths.is_empty() {
            paths.push(String::new());
        }
        jinja::steps(paths.len().saturating_mul(files.len()).saturating_mul(FILE_STEPS))?;
        for path in &paths {
            self.names.extend(files.iter().map(|file| joined(path, file)));
        }
        Ok(())
    }
}

/// Flattens lists of names, and splits each string at the separators.
fn split_names(names: &Object, separators: &[char]) -> Result<Vec<String>> {
    let list = match names.open()? {
        Object::Str(text) => return Ok(text.split(separators).map(str::to_owned).collect()),
        other => other.list()?,
    };
    let mut all = Vec::new();
    for names in list.to_vec() {
        all.extend(jinja::nested(|| split_names(&names, separators))?);
    }
    Ok(all)
}
