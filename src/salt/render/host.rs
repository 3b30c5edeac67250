//! Jinja as Salt sets it up for a pillar file or a state (`salt.utils.templates.render_jinja_tmpl`).

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::inputs::{Inputs, Table};
use super::{Role, Template, data, filters, functions, matching, minion, nested};
use crate::diagnostic::{self, DiagnosticKind};
use crate::jinja::stdlib::Quoting;
use crate::jinja::{self, Args, Dict, Error, Lazy, Object, Result, Syntax, Undefined, fail};
use crate::project::{Audience, Memo, normalize};
use crate::salt::tree::Environment;
use crate::salt::yaml::SaltYaml;
use crate::value::traced_text::Detail;
use crate::value::{Origin, Source, Text, Value};

pub const BOM: char = '\u{feff}';
/// Shorter text is parsed again sooner than it is found among the documents.
const MIN_REMEMBERED_BYTES: usize = 256;
const MAX_REMEMBERED_BYTES: usize = 16 << 20;

/// What the templates of one environment import.
#[derive(Default)]
pub struct Imports {
    /// The compiled imports by their paths. Without it, `vars --all` takes 2.5 times the work where
    /// a template that reads the id imports 150 lines.
    templates: Memo<(String, Syntax), diagnostic::Result<Arc<jinja::Template>>>,
    /// The results of `load_yaml` by their text, which is as a rule the same for many minions.
    /// Without it, that same project takes 8 times the work.
    documents: Memo<Text, Value>,
    remembered_bytes: AtomicUsize,
    /// The files that `slsutil.renderer` was called for, by their paths in the environment. Without
    /// it, `vars --all` takes 4.9 times the work where each minion has 150 lines rendered.
    pub(super) rendered: Memo<String, Arc<Template<Value>>>,
}

pub struct SlsHost<'a, 'view> {
    inputs: &'a mut Inputs<'view>,
    /// The template that was last looked for in vain.
    pub missing: Option<Source>,
    context: FileContext<'a>,
    /// What `./` starts from. Salt moves it to each template that is loaded by a full path.
    directory: String,
    loaded: Vec<LoadedTemplate>,
    /// The index of the loaded template that was last asked for.
    latest: usize,
}

struct LoadedTemplate {
    /// The name by which it was asked for.
    name: String,
    template: Arc<jinja::Template>,
    /// What `./` started from once it was loaded.
    directory: String,
}

/// The file that is being rendered, from which variables such as `sls` and `tpldir` are made.
#[derive(Clone, Copy)]
pub struct FileContext<'a> {
    pub environment: &'a Environment,
    /// The file's path in the environment.
    pub path: &'a str,
    pub source: Source,
    /// The file's name as an SLS. It is empty for a top file.
    pub sls: &'a str,
    pub role: Role,
    pub defaults: Option<&'a Value>,
    pub syntax: Syntax,
}

impl Imports {
    /// The data in a text, which `read` parses unless it is remembered.
    fn document(&self, text: &Text, read: impl FnOnce() -> Result<Value>) -> Result<Value> {
        if let Some(document) = self.documents.get(text) {
            return Ok(document);
        }
        if self.remembered_bytes.load(Ordering::Relaxed) > MAX_REMEMBERED_BYTES {
            return read();
        }
        self.remembered_bytes.fetch_add(text.len(), Ordering::Relaxed);
        Ok(self.documents.keep(text.clone(), read()?).clone())
    }
}

impl<'a, 'view> SlsHost<'a, 'view> {
    pub fn new(inputs: &'a mut Inputs<'view>, context: FileContext<'a>) -> Self {
        // A managed file has no place of its own, but its state may hand it one.
        let given = context.defaults.filter(|_| context.role == Role::Text);
        let given = given.and_then(|variables| variables.get("tpldir")?.as_str());
        let directory = given.unwrap_or(directory_of(context.name())).to_owned();
        Self { inputs, missing: None, context, directory, loaded: Vec::new(), latest: 0 }
    }

    /// `pillar.file_exists`
    fn has_file(&mut self, args: &Args) -> Result<Object> {
        let [path, wanted] = args.bind(["path", "saltenv"])?;
        let own = self.context.environment;
        let wanted = wanted.str("")?;
        let is_here =
            (wanted.is_empty() || own.name == wanted) && own.file(path.required()?.str()?).is_ok();
        let configured =
            self.inputs.view.master.settings.pillar_roots.as_ref().and_then(Value::as_map);
        if is_here
            || own.name == wanted
            || configured.is_none_or(|environments| environments.len() == 1)
        {
            return Ok(is_here.into());
        }
        let reason = "pillar.file_exists in another environment needs Salt itself";
        Err(self.inputs.cannot_call("pillar.file_exists", reason))
    }

    /// The template at a path of the environment, or at a path on the master that lies in a root.
    fn import(&mut self, path: String) -> Result<Option<Arc<jinja::Template>>> {
        let FileContext { environment, syntax, role, .. } = self.context;
        if role == Role::Nested && !self.inputs.is_on_minion() {
            return Ok(None);
        }
        self.inputs.asked_files.may_be_any |= path.starts_with('/');
        self.inputs.asked_files.paths.push(path.clone());
        let key = (path, syntax);
        if let Some(known) = environment.imports.templates.get(&key) {
            return Ok(Some(known?));
        }
        let path = &key.0;
        let is_on_master = path.starts_with('/');
        let inside = is_on_master
            .then(|| environment.name_of(&self.inputs.view.master.locate(path)))
            .flatten();
        let file = match environment.file(inside.as_ref().unwrap_or(path)) {
            Ok(file) => file,
            Err(absent) => {
                self.missing = absent.dangling_link.or_else(|| environment.place_of_file(path));
                return Ok(None);
            }
        };
        let template = file.files.read_text(&file.path).and_then(|text| {
            // Salt keeps a byte-order mark here. After a comment, so does our Jinja.
            let text = if text.starts_with(BOM) { format!("{{##}}{text}").into() } else { text };
            jinja::Template::file(&text, file.source, syntax)
        });
        Ok(Some(environment.imports.templates.keep(key, template.map(Arc::new)).clone()?))
    }

    /// `load_yaml` or `load_json`, with each value at the line that it was first written on.
    fn load_with_origins(&mut self, filter: &str, subject: &Object) -> Result<Object> {
        let document = filters::loaded(subject, |text| {
            if filter == "load_json" {
                return text.read_json();
            }
            *text = text.with_origins_of_values();
            text.read_yaml(&SaltYaml)
        })?;
        Ok(self.inputs.loaded(&document))
    }

    /// The filter `traverse` on the grains, the pillar or the options, which reads one entry.
    fn traverse_table(&mut self, table: &Lazy, args: &Args) -> Result<Object> {
        let [path, default, delimiter] = args.bind(["key", "default", "delimiter"])?;
        let found =
            functions::look_up(self.inputs, Table::ALL[table.id], path.required()?, delimiter)?;
        Ok(found.unwrap_or_else(|| default.or(Object::None)))
    }

    fn load_yaml(&self, subject: &Object) -> Result<Object> {
        let imports = &self.context.environment.imports;
        let read = || filters::loaded(subject, |text| text.read_yaml(&SaltYaml));
        let text = match subject {
            Object::Printed(printed) => &printed.string,
            other => other,
        };
        // Text with a secret or an unknown in it is no plain `Str`.
        let document = match text {
            Object::Str(text) if text.len() >= MIN_REMEMBERED_BYTES => {
                imports.document(text, read)?
            }
            _ => read()?,
        };
        Ok(Object::from(&document))
    }
}

impl FileContext<'_> {
    /// The file's path as its variables give it.
    fn name(&self) -> &str {
        if self.sls.is_empty() {
            self.path.rsplit('/').next().unwrap_or_default()
        } else {
            self.path
        }
    }

    fn variable(&self, name: &str) -> Option<Object> {
        let directory = directory_of(self.name());
        Some(match name {
            "saltenv" if self.role == Role::Nested => "base".into(),
            "tplfile" | "tpldir" | "tpldot" if self.role == Role::Nested => {
                Object::Unknown(format!("{name} is not known under slsutil.renderer").into())
            }
            "saltenv" => self.environment.name.clone().into(),
            "salt" | "raise" | "ifelse" | "odict" | "show_full_context" => {
                Object::Function(name.into())
            }
            _ if self.role == Role::Text => return None,
            "sls" => self.sls.into(),
            "slspath" => directory.into(),
            "slsdotpath" => directory.replace('/', ".").into(),
            "slscolonpath" => directory.replace('/', ":").into(),
            "sls_path" => directory.replace('/', "_").into(),
            "tplpath" => Object::Unknown("tplpath is a path on the master".into()),
            "proxy" => Dict::default().into(),
            _ => return place_variable(name, self.name(), directory),
        })
    }
}

fn directory_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

/// The variables that say where a template lies, which each imported template has of its own.
fn place_variable(name: &str, path: &str, directory: &str) -> Option<Object> {
    Some(match (name, directory) {
        ("tplfile", _) => path.into(),
        ("tpldir", "") => ".".into(),
        ("tpldir", directory) => directory.into(),
        ("tpldot", directory) => directory.replace('/', ".").into(),
        _ => return None,
    })
}

impl jinja::Host for SlsHost<'_, '_> {
    fn masks_credentials(&self) -> bool {
        self.inputs.view.master.files.audience() == Audience::Public
    }

    fn detail(&self) -> Detail {
        self.inputs.detail
    }

    fn names_template_data(&self) -> bool {
        true
    }

    fn imported(&mut self, at: Origin, from: Source, [name, alias]: [&str; 2], value: &Object) {
        // What an imported file imports in its turn is only an ingredient.
        if at.source == self.context.source {
            self.inputs.note_import(from, name, value);
            value.name_members(alias, None);
        }
    }

    fn undefined(&self) -> Undefined {
        if self.inputs.view.master.settings.allow_undefined {
            Undefined::Lenient
        } else {
            Undefined::Strict
        }
    }

    fn entry_quoting(&self) -> Quoting {
        filters::entry_quoting
    }

    fn variable(&mut self, name: &str) -> Result<Option<Object>> {
        let table = || Table::ALL.into_iter().find(|table| table.name() == name).map(Object::from);
        let default = self.context.defaults.and_then(|defaults| defaults.get(name));
        let default = default.map(|value| self.inputs.rendered(value));
        if let Some(given) = default.as_ref().filter(|_| self.inputs.detail == Detail::Sources) {
            given.name_members(name, None);
        }
        Ok(default.or_else(table).or_else(|| self.context.variable(name)))
    }

    fn filter(&mut self, name: &str, subject: &Object, args: &Args) -> Option<Result<Object>> {
        if self.inputs.detail == Detail::Sources && matches!(name, "load_yaml" | "load_json") {
            return Some(self.load_with_origins(name, subject));
        }
        if let ("traverse", Object::Lazy(table)) = (name, subject) {
            return Some(self.traverse_table(table, args));
        }
        match filters::filter(name) {
            Some(filter) => Some(filter(subject, args)),
            None if name == "load_yaml" => Some(self.load_yaml(subject)),
            None => None,
        }
    }

    fn test(&mut self, name: &str, subject: &Object, args: &Args) -> Option<Result<bool>> {
        filters::test(name, subject, args)
    }

    fn lacks(&self, kind: &str, name: &str) -> Error {
        if kind == "filter" && filters::is_unsupported(name) {
            return Error::unknown(format!("the filter {name} needs Salt itself"));
        }
        Error::of_kind(DiagnosticKind::MissingFilter, format!("Salt has no {kind} named {name}"))
    }

    fn call(&mut self, name: &str, args: &Args) -> Result<Object> {
        let own_name = name.strip_prefix("salt.").unwrap_or(name);
        if self.inputs.is_on_minion() {
            self.inputs.asked_files.may_be_any |= minion::looks_at_files(own_name);
            if let Some(function) = minion::function(own_name) {
                return function(self.inputs, self.context.environment, args);
            }
            let asked = args.positional.first().filter(|_| own_name == "__contains__");
            if asked
                .is_some_and(|name| name.str().is_ok_and(|name| minion::function(name).is_some()))
            {
                return Ok(true.into());
            }
        }
        match name {
            "raise" => fail(args.bind(["msg"])?[0].required()?.text()?.as_str()),
            "salt.pillar.file_exists" if !self.inputs.is_on_minion() => self.has_file(args),
            "salt.slsutil.renderer" => nested::render(self.inputs, self.context.environment, args),
            "ifelse" => matching::if_else(self.inputs, args),
            "odict" => {
                let dict = Object::from(Dict::default().ordered_if(true));
                jinja::stdlib::method(&dict, "update", args).map(|_| dict)
            }
            _ => functions::call(self.inputs, own_name, args),
        }
    }

    fn changes_first_argument(&self, name: &str) -> bool {
        data::changes_first_argument(name)
    }

    fn template(&mut self, name: &str, _from: Source) -> Result<Option<Arc<jinja::Template>>> {
        if let Some(index) = self.loaded.iter().position(|loaded| loaded.name == name) {
            self.latest = index;
            return Ok(Some(self.loaded[index].template.clone()));
        }
        let is_relative = matches!(name.split('/').next(), Some("." | ".."));
        let path = normalize(
            &Path::new(if is_relative { self.directory.as_str() } else { "" }).join(name),
        );
        if !is_relative {
            directory_of(name).clone_into(&mut self.directory);
        }
        let Some(template) = self.import(path.to_string_lossy().into_owned())? else {
            return Ok(None);
        };
        self.latest = self.loaded.len();
        self.loaded.push(LoadedTemplate {
            name: name.to_owned(),
            template: template.clone(),
            directory: self.directory.clone(),
        });
        Ok(Some(template))
    }

    fn detached_variables(&self) -> Vec<(&'static str, Object)> {
        let LoadedTemplate { name, directory, .. } = &self.loaded[self.latest];
        let own = |variable| Some((variable, place_variable(variable, name, directory)?));
        ["tplfile", "tpldir", "tpldot"].into_iter().filter_map(own).collect()
    }

    fn contents(&mut self, lazy: &Lazy) -> Result<Object> {
        self.inputs.whole(Table::ALL[lazy.id])
    }

    fn entry(&mut self, lazy: &Lazy, key: &str) -> Option<Result<Object>> {
        Some(Ok(self.inputs.entry_of(lazy, key)))
    }
}
