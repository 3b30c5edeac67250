//! Tells the engine which keys the values that a file's template gets stand for.

use std::sync::Arc;

use crate::ansible::render::scope::{Scope, TemplateString};
use crate::diagnostic::Diagnostic;
use crate::jinja::{self, Object, Result};
use crate::project::Audience;
use crate::value::traced_text::Detail;
use crate::value::{Kind, Origin, Value, credentials};

impl Scope<'_> {
    /// Whether the running template notes the keys that it prints.
    pub(in crate::ansible::render) fn traces_keys(&self) -> bool {
        self.file_detail == Some(Detail::Sources) && self.is_in_file()
    }

    /// Like `read`, for a name that the running template itself asks for.
    pub(in crate::ansible::render) fn read_as_key(&mut self, name: &str) -> Result<Option<Object>> {
        let found = self.read(name)?;
        if !self.traces_keys() {
            return Ok(found);
        }
        if let Some((_, item)) = self.traced_item.as_ref().filter(|(own, _)| own == name) {
            return Ok(Some(item.clone()));
        }
        // No line has won for a variable that Ansible sets itself.
        let written = self.unrendered(name).filter(|written| written.origin != Origin::BUILT_IN);
        Ok(found.map(|found| written.map_or(found.clone(), |it| found.with_key(name, &it))))
    }

    /// Renders a task's loop once more, so that its items know their keys. What cannot be rendered
    /// gives no items.
    pub fn traced_items(&mut self, lookup: Option<&str>, written: &Value) -> Vec<Object> {
        self.file_detail = Some(Detail::Sources);
        let items = jinja::with_budget(|| {
            let terms = self.traced_term(written)?;
            let items = match (lookup, terms.open()?) {
                (None, _) => terms.clone(),
                (Some(lookup), Object::List(list)) => {
                    self.look_up_for_loop(lookup, &list.to_vec())?
                }
                (Some(lookup), _) => self.look_up_for_loop(lookup, std::slice::from_ref(&terms))?,
            };
            // Only this scope can render what is deferred in the items.
            jinja::settle(self, &items)?;
            items.items()
        });
        items.unwrap_or_default()
    }

    fn traced_term(&mut self, written: &Value) -> Result<Object> {
        if let Some(terms) = written.as_list() {
            return terms.iter().map(|term| self.traced_term(term)).collect();
        }
        let name = arcstr::literal!("loop");
        let Some(string) = TemplateString::of(&name, written) else {
            return self.object(&name, written);
        };
        let compiled = self.cache().compiled(&string.text, string.origin, self.syntax());
        let template = compiled.template.as_ref().map_err(Diagnostic::clone)?;
        self.running.push(string);
        let term = template.evaluate(self);
        self.running.pop();
        term
    }

    /// Lets the loop's variable be that one of `traced_items` which has its value. Of equal items
    /// the last one writes the file.
    pub fn choose_traced_item(&mut self, items: &[Object]) {
        let name = self.unrendered("ansible_loop_var");
        let Some(name) = name.as_ref().and_then(Value::as_str) else { return };
        let Some(value) = self.unrendered(name) else { return };
        let is_it = |item: &&Object| {
            let data = jinja::with_budget(|| item.to_value(value.origin));
            data.is_ok_and(|data| data == value && data.secrecy() == value.secrecy())
        };
        let item = items.iter().rfind(is_it).filter(|item| !item.data_keys().is_empty());
        self.traced_item = item.map(|item| (name.into(), item.clone()));
    }

    /// Returns a variable with its plain-text credentials as secrets, if a task reads it for output
    /// that is published. A template can print a part of it by another name, or all of it.
    pub(in crate::ansible::render) fn with_masked_credentials(
        &self,
        name: &str,
        value: Value,
    ) -> Value {
        let is_published = self.files().audience() == Audience::Public;
        if !is_published || self.running_task().is_none() {
            return value;
        }
        let mut masked = credentials::masked(name, &value);
        // In a pair that `dict2items` makes, `key` is a name.
        if let (Some(key), Some(_), Kind::Map(pair)) =
            (value.get("key"), value.get("value"), &mut masked.kind)
            && pair.len() == 2
        {
            Arc::make_mut(pair).insert("key".into(), credentials::masked("", key));
        }
        if masked.has_secret() { masked } else { value }
    }
}
