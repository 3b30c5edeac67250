//! Jinja as the source `stack` sets it up: undefined prints as nothing, and of Salt's filters only the
//! serializers are there.

use std::path::Path;
use std::sync::Arc;

use super::inputs::{Inputs, Table};
use super::{Run, data, filters, functions};
use crate::diagnostic;
use crate::fleet::Cx;
use crate::jinja::stdlib::Quoting;
use crate::jinja::{self, Args, Dict, Lazy, Object, Output, Result, Syntax, Template, Undefined};
use crate::project::Audience;
use crate::project::{Snapshot, utf8};
use crate::salt::Job;
use crate::salt::master::Reader;
use crate::salt::yaml::SaltYaml;
use crate::value::{Map, Source, Value};

const SERIALIZERS: [&str; 6] =
    ["yaml", "json", "load_json", "load_text", "dict_to_sls_yaml_params", "zip"];

/// The templates of one stack.
pub struct Plain<'a> {
    pub job: Job<'a>,
    /// Where imports start.
    pub directory: &'a Path,
    /// What the files before this one gave.
    pub stack: &'a Arc<Map>,
}

struct Host<'a, 'job> {
    plain: &'a Plain<'job>,
    inputs: &'a mut Inputs<'job>,
}

impl Plain<'_> {
    /// What `read` makes of the file's output.
    pub fn render(
        &self,
        path: &Path,
        cx: &mut Cx,
        read: impl FnOnce(&mut Output) -> diagnostic::Result<Value>,
    ) -> diagnostic::Result<Value> {
        let files = &self.job.master.files;
        let source = files.source(path);
        let mut run = Run::new(self.job, Reader::Source);
        let output =
            compiled(files, path)?.render(&mut Host { plain: self, inputs: &mut run.inputs });
        let mut output =
            output.map_err(|error| diagnostic::Diagnostic::from(error).or_at(source.whole()))?;
        let document = read(&mut output)?;
        run.omissions = output.omissions;
        cx.gaps.extend(run.all_gaps(Some(&document), source));
        cx.warnings
            .extend(run.inputs.warnings.into_iter().map(|warning| warning.or_at(source.whole())));
        Ok(document)
    }
}

fn compiled(files: &Snapshot, path: &Path) -> diagnostic::Result<Arc<Template>> {
    files.parse(path, "salt stack template", |bytes, source| {
        Template::file(
            utf8(bytes, source)?,
            source,
            Syntax { data_tags: true, ..Syntax::default() },
        )
        .map(Arc::new)
    })
}

impl jinja::Host for Host<'_, '_> {
    fn masks_credentials(&self) -> bool {
        self.inputs.job.master.files.audience() == Audience::Public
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
            "stack" => Dict::over(self.plain.stack.clone()).into(),
            "minion_id" => self.plain.job.minion.id.clone().into(),
            "pillarenv" => self.plain.job.master.pillarenv.clone().into(),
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
        let (files, path) =
            (&self.plain.job.master.files, self.plain.directory.join(name.trim_start_matches('/')));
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
