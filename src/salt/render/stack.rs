//! Jinja as the source `stack` sets it up: undefined prints as nothing, and of Salt's filters only
//! the serializers are there.

use std::path::Path;
use std::sync::Arc;

use super::inputs::{Inputs, Table};
use super::{RenderInProgress, data, filters, functions};
use crate::diagnostic;
use crate::fleet::Cx;
use crate::jinja::stdlib::Quoting;
use crate::jinja::{self, Args, Dict, Lazy, Object, Output, Result, Syntax, Template, Undefined};
use crate::project::{Audience, Snapshot, utf8};
use crate::salt::MinionView;
use crate::salt::master::OptsFor;
use crate::salt::yaml::SaltYaml;
use crate::value::{Map, Source, Value};

const SERIALIZERS: [&str; 6] =
    ["yaml", "json", "load_json", "load_text", "dict_to_sls_yaml_params", "zip"];

/// The templates of one stack.
pub struct StackTemplates<'a> {
    pub view: MinionView<'a>,
    /// The directory in which imports are looked for.
    pub directory: &'a Path,
    /// What the files before this one gave.
    pub stack: &'a Arc<Map>,
}

struct StackHost<'a, 'view> {
    templates: &'a StackTemplates<'view>,
    inputs: &'a mut Inputs<'view>,
}

impl StackTemplates<'_> {
    /// Renders a file, and returns what `read` makes of its output.
    pub fn render(
        &self,
        path: &Path,
        cx: &mut Cx,
        read: impl FnOnce(&mut Output) -> diagnostic::Result<Value>,
    ) -> diagnostic::Result<Value> {
        let files = &self.view.master.files;
        let source = files.source(path);
        let mut render = RenderInProgress::new(self.view, OptsFor::Source);
        let output = compiled(files, path)?
            .render(&mut StackHost { templates: self, inputs: &mut render.inputs });
        let mut output =
            output.map_err(|error| diagnostic::Diagnostic::from(error).or_at(source.whole()))?;
        let document = read(&mut output)?;
        render.omissions = output.omissions;
        cx.gaps.extend(render.all_gaps(Some(&document), source));
        cx.warnings.extend(
            render.inputs.warnings.into_iter().map(|warning| warning.or_at(source.whole())),
        );
        Ok(document)
    }
}

fn compiled(files: &Snapshot, path: &Path) -> diagnostic::Result<Arc<Template>> {
    files.parse(path, "salt stack template", |bytes, source| {
        let syntax = Syntax { data_tags: true, ..Syntax::default() };
        Template::file(utf8(bytes, source)?, source, syntax).map(Arc::new)
    })
}

impl jinja::Host for StackHost<'_, '_> {
    fn masks_credentials(&self) -> bool {
        self.inputs.view.master.files.audience() == Audience::Public
    }

    fn undefined(&self) -> Undefined {
        Undefined::Lenient
    }

    fn entry_quoting(&self) -> Quoting {
        filters::entry_quoting
    }

    fn variable(&mut self, name: &str) -> Result<Option<Object>> {
        let on_master = || Object::Unknown("it is a path on the master".into());
        Ok(Some(match name {
            "stack" => Dict::over(self.templates.stack.clone()).into(),
            "minion_id" => self.templates.view.minion.id.clone().into(),
            "pillarenv" => self.templates.view.master.pillarenv.clone().into(),
            "pillar" => Table::Pillar.into(),
            "__grains__" => Table::Grains.into(),
            "__opts__" => Table::Opts.into(),
            "__salt__" => Object::Function("salt".into()),
            "__stack__" => Dict::from_iter([
                ("traverse", Object::Function("traverse".into())),
                ("cfg_path", on_master()),
            ])
            .into(),
            "ymlpath" => on_master(),
            _ => return Ok(None),
        }))
    }

    fn detached_variables(&self) -> Vec<(&'static str, Object)> {
        ["stack", "ymlpath"]
            .map(|name| (name, Object::undefined(format!("{name} is undefined"))))
            .into()
    }

    fn filter(&mut self, name: &str, subject: &Object, args: &Args) -> Option<Result<Object>> {
        if name == "load_yaml" {
            let document = filters::loaded(subject, |text| text.read_yaml(&SaltYaml));
            return Some(document.map(|document| Object::from(&document)));
        }
        filters::filter(name)
            .filter(|_| SERIALIZERS.contains(&name))
            .map(|filter| filter(subject, args))
    }

    fn call(&mut self, name: &str, args: &Args) -> Result<Object> {
        match name {
            "traverse" => filters::at_path(args.pick(["data"])[0].required()?, &args.after(1)),
            _ => functions::call(self.inputs, name.strip_prefix("salt.").unwrap_or(name), args),
        }
    }

    fn changes_first_argument(&self, name: &str) -> bool {
        data::changes_first_argument(name)
    }

    fn template(&mut self, name: &str, _from: Source) -> Result<Option<Arc<Template>>> {
        let files = &self.templates.view.master.files;
        let path = self.templates.directory.join(name.trim_start_matches('/'));
        let is_there = !name.split('/').any(|step| step == "..") && files.is_file(&path);
        Ok(is_there.then(|| compiled(files, &path)).transpose()?)
    }

    fn contents(&mut self, lazy: &Lazy) -> Result<Object> {
        self.inputs.whole(Table::ALL[lazy.id])
    }

    fn entry(&mut self, lazy: &Lazy, key: &str) -> Option<Result<Object>> {
        Some(Ok(self.inputs.entry_of(lazy, key)))
    }
}
