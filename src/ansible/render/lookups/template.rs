//! Templates in files: the lookup `template`, and Jinja's `include` and `import`.

use std::path::Path;
use std::sync::Arc;

use super::files::{FILE_STEPS, LoadedText};
use crate::ansible::dialect::mark_unsafe;
use crate::ansible::render::header::TemplateStyle;
use crate::ansible::render::results::{hide_secret_template, with_newlines_of};
use crate::ansible::render::scope::Scope;
use crate::ansible::render::uses::Used;
use crate::diagnostic::Diagnostic;
use crate::jinja::{self, Args, Error, Object, Result, Template};
use crate::value::{Map, Origin, Value};

impl Scope<'_> {
    /// Renders a file with this scope's variables and `template_vars`.
    pub(super) fn template_file(&mut self, name: &str, args: &Args) -> Result<Vec<Object>> {
        let path = self.require_file("templates", name)?;
        let file = self.read_file(&path)?;
        let origin = file.origin;
        self.require_budget(origin)?;
        self.note_use(|| {
            Used::other("a template".to_owned(), Some(Value::text(origin.source.name(), origin)))
        });
        let mut scope = self.template_scope(name, &path, None);
        if let Some(given) = args.keyword("template_vars").given()? {
            let mut variables = Map::default();
            for (name, value) in given.dict()?.entries() {
                variables.insert(name, mark_unsafe(&value.to_value(Origin::BUILT_IN)?));
            }
            scope.variables.push_replacing(&variables.into());
        }
        let own_directory = path.parent().map(Path::to_owned);
        let others = self.search_path().flat_map(|base| [base.join("templates"), base.into()]);
        scope.template_path = Some(own_directory.into_iter().chain(others).collect());
        let result = scope.render_looked_up(&file, args);
        self.dependencies.absorb(&scope.dependencies);
        Ok(vec![if file.is_secret { hide_secret_template(result, origin)? } else { result? }])
    }

    fn render_looked_up(&mut self, file: &LoadedText, args: &Args) -> Result<Object> {
        let mut style = self.looked_up_style(args)?;
        let compiled = style
            .read_header(&file.text, file.origin, self.is_lazy())
            .and_then(|text| self.cache().compiled_file(text, file.origin.source, &style));
        let template = compiled.map_err(unless_unsupported)?;
        self.template_style = Some(style.into());
        let is_read_back = !self.is_lazy() && args.keyword("convert_data").flag(true)?;
        let result = if is_read_back {
            self.evaluate(&template, &file.text)?
        } else {
            with_newlines_of(&file.text, template.evaluate(self)?)
        };
        // Only this scope can render what is deferred in the result.
        jinja::settle(self, &result)?;
        Ok(result)
    }

    /// Returns the style that the lookup's options ask for.
    fn looked_up_style(&self, args: &Args) -> Result<TemplateStyle> {
        let mut style = TemplateStyle::of(self.syntax());
        for (option, value) in &args.named {
            let is_mark = option.starts_with("variable_") || option.starts_with("comment_");
            if let Some(mark) = style.text_setting(option).filter(|_| is_mark) {
                *mark = value.text()?;
            }
        }
        if self.is_lazy() {
            style.syntax.trim_blocks = args.keyword("trim_blocks").flag(true)?;
        }
        Ok(style)
    }

    /// Finds and compiles the template that an `include` or an `import` names. It is read in the
    /// style of the template that names it, and a header in it is plain text.
    pub fn included(&mut self, name: &str) -> Result<Option<Arc<Template>>> {
        // Jinja's loader finds nothing by way of `..`.
        if name.split('/').any(|step| step == "..") {
            return Ok(None);
        }
        // Elsewhere the same variable would search other directories, so its result is not shared.
        if self.file_detail.is_some() && !self.is_in_file() {
            self.depend_on_host();
        }
        let files = self.files();
        let base = self.base_directory();
        let beside_playbook = || [base.join("templates"), base.to_owned()].into();
        let directories = self.template_path.clone().unwrap_or_else(beside_playbook);
        let mut paths = directories
            .iter()
            .map(|directory| files.relative(directory.join(name.trim_start_matches('/'))));
        let Some(path) = paths.find(|path| files.is_file(path)) else { return Ok(None) };
        jinja::steps(FILE_STEPS)?;
        let style = self.template_style.as_deref().cloned();
        let mut style = style.unwrap_or_else(|| TemplateStyle::of(self.syntax()));
        style.layout.skipped_lines = 0;
        let source = files.source(&path);
        if let Some(template) = self.cache().included_file(source, &style) {
            return Ok(Some(template));
        }
        let file = self.read_file(&path)?;
        if file.is_secret {
            return Err(Error::unknown(
                "including a template that is encrypted or outside the project is not supported",
            ));
        }
        let template = self.cache().compiled_file(&file.text, source, &style);
        let template = template.map_err(unless_unsupported)?;
        self.cache().keep_included_file(source, style, &template);
        Ok(Some(template))
    }
}

/// What whowins cannot read makes a value unknown, and does not stop the template around it.
fn unless_unsupported(error: Diagnostic) -> Error {
    if error.is_failure() { error.into() } else { Error::unknown(error.message) }
}
