//! The lookups that read files. What lies outside the project, or was encrypted, is a secret.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::super::results::{discreet, with_newlines_of};
use super::super::scope::{Scope, Use};
use super::super::shared::without_header;
use crate::ansible::config::expand_path;
use crate::ansible::dialect::distrust;
use crate::ansible::extra_vars::key_values;
use crate::ansible::loader::Secrecy;
use crate::diagnostic::Diagnostic;
use crate::format::glob::Glob;
use crate::jinja::{self, Args, Error, Object, Result, Syntax, Template, fail};
use crate::project::utf8;
use crate::python::strings::is_space;
use crate::value::{Map, Origin, Source, Text, Value};

/// What reading or looking for one file counts for, in steps.
const FILE_STEPS: usize = 100;

impl Scope<'_> {
    /// Under `folder` beside the playbook, else right beside it.
    fn find(&self, folder: &str, name: &str) -> Result<Option<PathBuf>> {
        jinja::steps(FILE_STEPS)?;
        let (files, base) = (&self.world.loader.files, self.base_directory());
        if name.starts_with(['~', '/']) {
            let path = expand_path(name, self.world.options);
            let mapped =
                files.locate(&path).filter(|located| !located.is_guess).map(|located| located.path);
            return Ok(Some(mapped.unwrap_or_else(|| files.relative(path)))
                .filter(|path| files.exists(path)));
        }
        let under_folder =
            (name.split('/').next() != Some(folder)).then(|| base.join(folder).join(name));
        Ok(under_folder
            .into_iter()
            .chain([base.join(name)])
            .map(|path| files.relative(path))
            .find(|path| files.exists(path)))
    }

    pub(super) fn required(&self, folder: &str, name: &str) -> Result<PathBuf> {
        self.find(folder, name)?.ok_or_else(|| Error::new(format!("a lookup finds no file {name}")))
    }

    /// The file's text, and whether it is a secret.
    fn read_file(&self, path: &Path) -> Result<(Text, bool)> {
        let (loader, source) = (self.world.loader, self.world.loader.files.source(path));
        let opened = loader.bytes(path).map_err(|error| match error.unavailable() {
            Some(_) if loader.files.leaves_out(path) => Error::unknown(error.to_string()),
            Some(_) if loader.files.is_file(path) => Error::Encrypted,
            _ => Error::new(error.to_string()),
        })?;
        jinja::count_bytes(opened.contents.len());
        let text = utf8(&opened.contents, source)
            .map_err(|_| Error::unknown(format!("{source} is not UTF-8 text")))?;
        let is_password =
            loader.keyring.statuses.iter().any(|password| password.name == source.name().as_str());
        Ok((
            text.into(),
            opened.secrecy == Secrecy::Decrypted || is_password || !loader.files.is_inside(path),
        ))
    }

    /// A secret file gets no line, so that nothing shows an excerpt of it.
    fn start_of(&self, path: &Path, is_secret: bool) -> Origin {
        self.world.loader.files.source(path).line((!is_secret).into())
    }

    pub(super) fn text_of(&mut self, path: &Path) -> Result<Object> {
        let (text, is_secret) = self.read_file(path)?;
        let value = Value::text(text, self.start_of(path, is_secret));
        let value = if is_secret { value.into_secret() } else { value };
        self.note_use(|| Use::Other("a file".to_owned(), Some(value.clone())));
        Ok(Object::from(&value))
    }

    pub(super) fn file(&mut self, name: &str, args: &Args) -> Result<Vec<Object>> {
        let contents = self.text_of(&self.required("files", name)?)?;
        let mut text = contents.str()?;
        if args.keyword("lstrip").flag(false)? {
            text = text.trim_start_matches(is_space);
        }
        if args.keyword("rstrip").flag(true)? {
            text = text.trim_end_matches(is_space);
        }
        Ok(vec![text.into()])
    }

    /// Only a password that an earlier run has left in its file.
    pub(super) fn stored_password(&mut self, term: &str, args: &Args) -> Result<Vec<Object>> {
        let path = self
            .base_directory()
            .join(expand_path(term.split(' ').next().unwrap_or(term), self.world.options));
        if term.contains(" encrypt=") || args.keyword("encrypt").given()?.is_some() {
            return Err(Error::unknown("the lookup password is not supported with encrypt"));
        }
        if !self.world.loader.files.is_file(&path) {
            return Err(Error::unknown(
                "the lookup password makes up a password, and writes it to a file",
            ));
        }
        let text = self.read_file(&path)?.0;
        let password = text.rsplit_once(" salt=").map_or(text.trim_end(), |(password, _)| password);
        Ok(vec![Object::from(password).into_secret()])
    }

    /// Ansible's order is that of the directory on its disk; here it is that of the names.
    pub(super) fn file_glob(&mut self, pattern: &str, _args: &Args) -> Result<Vec<Object>> {
        let (files, base) = (&self.world.loader.files, self.base_directory());
        let (directories, pattern) = match pattern.rsplit_once('/') {
            Some((directory, pattern)) => {
                (self.find("files", &format!("{directory}/"))?.into_iter().collect(), pattern)
            }
            None => (vec![base.join("files"), base.to_owned()], pattern),
        };
        let glob = Glob::new(pattern);
        let fits =
            |name: &str| glob.matches(name) && (!name.starts_with('.') || pattern.starts_with('.'));
        for directory in directories {
            let Some(listing) = files.list(&directory) else { continue };
            jinja::steps(listing.entries().len())?;
            let paths = listing
                .entries()
                .iter()
                .filter(|entry| fits(&entry.name))
                .map(|entry| directory.join(&*entry.name));
            let found: Vec<Object> = paths
                .filter(|path| files.is_file(path))
                .map(|path| self.path_object(&path))
                .collect();
            if !found.is_empty() {
                return Ok(found
                    .into_iter()
                    .map(|path| if files.is_inside(&directory) { path } else { path.into_secret() })
                    .collect());
            }
        }
        Ok(Vec::new())
    }

    fn path_object(&self, path: &Path) -> Object {
        self.world.loader.files.absolute(path).to_string_lossy().as_ref().into()
    }

    pub(super) fn first_found(&mut self, terms: &[Object], args: &Args) -> Result<Vec<Object>> {
        let mut search = Search {
            paths: args.keyword("paths").or(Vec::new()),
            may_skip: args.keyword("skip").flag(false)?,
            names: Vec::new(),
        };
        search.add(&if terms.is_empty() {
            args.keyword("files").or(Vec::new())
        } else {
            terms.to_vec().into()
        })?;
        for name in &search.names {
            if let Some(path) = self.find("files", name)? {
                return Ok(vec![self.path_object(&path)]);
            }
        }
        if search.may_skip { Ok(Vec::new()) } else { fail("first_found finds none of its files") }
    }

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
        let contents = self.text_of(&self.required("files", &option("file", "ansible.ini")?)?)?;
        let syntax = ini::ParseOption {
            enabled_quote: false,
            enabled_escape: false,
            enabled_indented_mutiline_value: true,
            ..Default::default()
        };
        let file = ini::Ini::load_from_str_opt(contents.str()?, syntax)
            .map_err(|_| Error::new("the file is no INI file"))?;
        let (section, key) = (option("section", "global")?, option("_raw_params", "")?);
        let Some(entries) = file.section((!is_properties).then_some(section.as_str())) else {
            return fail(format!("the file has no section {section}"));
        };
        let entries = entries
            .iter()
            .chain(file.section(Some("DEFAULT")).into_iter().flat_map(|all| all.iter()));
        match { entries }.find(|(name, _)| name.eq_ignore_ascii_case(&key)) {
            Some((_, text)) if text.contains('%') => {
                Err(Error::unknown("the lookup ini does not support % in a value"))
            }
            Some((_, text)) => Ok(vec![text.into()]),
            None => Ok(vec![option("default", "")?.into()]),
        }
    }

    /// The file, rendered with this host's variables and `template_vars`.
    pub(super) fn template_file(&mut self, name: &str, args: &Args) -> Result<Vec<Object>> {
        if let Some((option, _)) = args.named.iter().find(|(option, _)| option.ends_with("_string"))
        {
            return Err(Error::unknown(format!(
                "the lookup template is not supported with {option}"
            )));
        }
        let path = self.required("templates", name)?;
        let (text, is_secret) = self.read_file(&path)?;
        let origin = self.start_of(&path, is_secret);
        self.require_budget(origin)?;
        self.note_use(|| {
            Use::Other("a template".to_owned(), Some(Value::text(origin.source.name(), origin)))
        });
        let mut scope =
            self.beside(self.node, self.from, self.template_variables(name, &path, args)?.into());
        scope.sees_hostvars = self.sees_hostvars;
        scope.template_path = vec![path.parent().unwrap_or(&path).to_owned()];
        let result = compile(&text, origin.source, self.world.syntax()).and_then(|template| {
            let is_read_back = !self.world.is_lazy() && args.keyword("convert_data").flag(true)?;
            let result = match is_read_back {
                true => scope.evaluate(&template, &text)?,
                false => with_newlines_of(&text, template.evaluate(&mut scope)?),
            };
            jinja::settle(&mut scope, &result).map(|()| result)
        });
        self.trail.absorb(&scope.trail);
        Ok(vec![if is_secret { discreet(result, origin)? } else { result? }])
    }

    fn template_variables(&self, name: &str, path: &Path, args: &Args) -> Result<Map> {
        let (mut variables, here) = (Map::clone(&self.variables), Origin::BUILT_IN);
        jinja::steps(variables.len())?;
        variables.entry("ansible_managed".into()).or_insert_with(|| {
            match &self.world.config.managed_text {
                text if text.contains(['{', '%']) => {
                    Value::unknown("ansible_managed is known only when Ansible runs", here)
                }
                text => Value::text(text, here),
            }
        });
        variables.insert("template_path".into(), distrust(&Value::text(name, here)));
        variables
            .insert("template_fullpath".into(), distrust(&self.path_object(path).to_value(here)?));
        for name in ["template_host", "template_uid", "template_mtime", "template_run_date"] {
            variables.insert(
                name.into(),
                Value::unknown(format!("{name} is known only when Ansible runs"), here),
            );
        }
        for (name, value) in args
            .keyword("template_vars")
            .given()?
            .map(Object::dict)
            .transpose()?
            .map(|given| given.entries())
            .unwrap_or_default()
        {
            variables.insert(name, distrust(&value.to_value(here)?));
        }
        Ok(variables)
    }

    /// What `include` or `import` names.
    pub(in super::super) fn included(&mut self, name: &str) -> Result<Option<Arc<Template>>> {
        let (files, base) = (&self.world.loader.files, self.base_directory());
        let directories =
            self.template_path.iter().cloned().chain([base.join("templates"), base.to_owned()]);
        let mut paths = directories
            .map(|directory| files.relative(directory.join(name.trim_start_matches('/'))));
        let Some(path) =
            paths.find(|path| !name.split('/').any(|step| step == "..") && files.is_file(path))
        else {
            return Ok(None);
        };
        jinja::steps(FILE_STEPS)?;
        match self.read_file(&path)? {
            (_, true) => Err(Error::unknown(
                "including a template that is encrypted or outside the project is not supported",
            )),
            (text, false) => compile(&text, files.source(&path), self.world.syntax())
                .map(|template| Some(Arc::new(template))),
        }
    }
}

fn compile(text: &str, source: Source, syntax: Syntax) -> Result<Template> {
    jinja::steps(text.len() / 4)?;
    let unsupported = |error: Diagnostic| Error::unknown(error.message);
    let (text, syntax) = without_header(text, syntax, source.line(1)).map_err(unsupported)?;
    Ok(Template::file(text, source, syntax)?)
}

/// The candidates of `first_found`. A dictionary's `paths` and `skip` hold for the terms after it too.
struct Search {
    paths: Object,
    may_skip: bool,
    names: Vec<String>,
}

impl Search {
    fn add(&mut self, term: &Object) -> Result<()> {
        let files = match term.open()? {
            Object::List(terms) => {
                return terms.to_vec().iter().try_for_each(|term| jinja::nested(|| self.add(term)));
            }
            Object::Dict(options) => {
                self.paths = options.get_str("paths").unwrap_or_else(|| Vec::new().into());
                self.may_skip = options.get_str("skip").map_or(Ok(false), |skip| skip.is_true())?;
                options.get_str("files").unwrap_or_else(|| Vec::new().into())
            }
            _ => term.clone(),
        };
        let (files, mut paths) =
            (pieces(&files, &[',', ';'])?, pieces(&self.paths, &[',', ':', ';'])?);
        if paths.is_empty() {
            paths.push(String::new());
        }
        jinja::steps(paths.len().saturating_mul(files.len()).saturating_mul(FILE_STEPS))?;
        let joined = paths.iter().flat_map(|path| {
            files.iter().map(|file| super::super::filters::paths::joined(path, file))
        });
        self.names.extend(joined);
        Ok(())
    }
}

fn pieces(names: &Object, separators: &[char]) -> Result<Vec<String>> {
    match names.open()? {
        Object::Str(text) => Ok(text.split(separators).map(str::to_owned).collect()),
        list => {
            let each = list
                .list()?
                .to_vec()
                .into_iter()
                .map(|names| jinja::nested(|| pieces(&names, separators)));
            each.collect::<Result<Vec<_>>>().map(|pieces| pieces.concat())
        }
    }
}
