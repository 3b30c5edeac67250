//! Templates in files: the lookup `template`, and Jinja's `include` and `import`.

use std::path::Path;
use std::sync::Arc;

use super::files::{FILE_STEPS, FileText};
use crate::ansible::dialect::mark_unsafe;
use crate::ansible::render::header::without_header;
use crate::ansible::render::results::{hide_secret_template, with_newlines_of};
use crate::ansible::render::scope::Scope;
use crate::ansible::render::uses::Used;
use crate::jinja::{self, Args, Error, Object, Result, Syntax, Template};
use crate::value::{Map, Origin, Source, Value};

impl Scope<'_> {
    /// Renders a file with this scope's variables and `template_vars`.
    pub(super) fn template_file(&mut self, name: &str, args: &Args) -> Result<Vec<Object>> {
        // These are `variable_start_string` and the like, which change the delimiters.
        if let Some((option, _)) = args.named.iter().find(|(option, _)| option.ends_with("_string"))
        {
            let message = format!("the lookup template is not supported with {option}");
            return Err(Error::unknown(message));
        }
        let path = self.require_file("templates", name)?;
        let FileText { text, origin, is_secret } = self.read_file(&path)?;
        self.require_budget(origin)?;
        self.note_use(|| {
            Used::other("a template".to_owned(), Some(Value::text(origin.source.name(), origin)))
        });
        let variables = self.template_variables(name, &path, args)?;
        let mut scope = self.inner(self.kind, self.node, Arc::new(variables).into());
        scope.template_path = vec![path.parent().unwrap_or(&path).to_owned()];
        let result = scope.render_file(&text, origin.source, args);
        self.dependencies.absorb(&scope.dependencies);
        Ok(vec![if is_secret { hide_secret_template(result, origin)? } else { result? }])
    }

    fn render_file(&mut self, text: &str, source: Source, args: &Args) -> Result<Object> {
        let template = compile(text, source, self.syntax())?;
        let is_read_back = !self.is_lazy() && args.keyword("convert_data").flag(true)?;
        let result = if is_read_back {
            self.evaluate(&template, text)?
        } else {
            with_newlines_of(text, template.evaluate(self)?)
        };
        // Only this scope can render what is deferred in the result.
        jinja::settle(self, &result)?;
        Ok(result)
    }

    /// Returns this scope's variables with those of Ansible's `generate_ansible_template_vars`.
    fn template_variables(&self, name: &str, path: &Path, args: &Args) -> Result<Map> {
        let at = Origin::BUILT_IN;
        let unknown = |name| Value::unknown(format!("{name} is known only when Ansible runs"), at);
        let mut variables = Map::clone(&self.variables.whole());
        jinja::steps(variables.len())?;
        variables.entry("ansible_managed".into()).or_insert_with(|| {
            let text = &self.config().templates.managed_text;
            // Ansible fills in the user, the host and the time.
            if text.contains(['{', '%']) {
                unknown("ansible_managed")
            } else {
                Value::text(text, at)
            }
        });
        variables.insert("template_path".into(), mark_unsafe(&Value::text(name, at)));
        let full_path = self.path_object(path).to_value(at)?;
        variables.insert("template_fullpath".into(), mark_unsafe(&full_path));
        for name in ["template_host", "template_uid", "template_mtime", "template_run_date"] {
            variables.insert(name.into(), unknown(name));
        }
        if let Some(given) = args.keyword("template_vars").given()? {
            for (name, value) in given.dict()?.entries() {
                variables.insert(name, mark_unsafe(&value.to_value(at)?));
            }
        }
        Ok(variables)
    }

    /// Finds and compiles the template that an `include` or an `import` names.
    pub fn included(&mut self, name: &str) -> Result<Option<Arc<Template>>> {
        // Jinja's loader finds nothing by way of `..`.
        if name.split('/').any(|step| step == "..") {
            return Ok(None);
        }
        let files = self.files();
        let base = self.base_directory();
        let directories =
            self.template_path.iter().cloned().chain([base.join("templates"), base.to_owned()]);
        let mut paths = directories
            .map(|directory| files.relative(directory.join(name.trim_start_matches('/'))));
        let Some(path) = paths.find(|path| files.is_file(path)) else { return Ok(None) };
        jinja::steps(FILE_STEPS)?;
        let file = self.read_file(&path)?;
        if file.is_secret {
            return Err(Error::unknown(
                "including a template that is encrypted or outside the project is not supported",
            ));
        }
        Ok(Some(Arc::new(compile(&file.text, files.source(&path), self.syntax())?)))
    }
}

fn compile(text: &str, source: Source, syntax: Syntax) -> Result<Template> {
    jinja::steps(text.len() / 4)?;
    let (text, syntax) = without_header(text, syntax, source.line(1))
        .map_err(|unsupported| Error::unknown(unsupported.message))?;
    Ok(Template::file(text, source, syntax)?)
}
