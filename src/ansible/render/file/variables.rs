//! The variables that only a template in a file has.

use std::path::Path;
use std::sync::LazyLock;

use crate::ansible::dialect::mark_unsafe;
use crate::ansible::render::scope::Scope;
use crate::value::{Kind, Map, Origin, Value};

impl Scope<'_> {
    /// Starts a scope that also has the variables of Ansible's `generate_ansible_template_vars`.
    /// `name` is how the template at `path` was asked for.
    pub(in crate::ansible::render) fn template_scope(
        &self,
        name: &str,
        path: &Path,
        dest: Option<&str>,
    ) -> Self {
        let at = Origin::BUILT_IN;
        let text = |text: &str| mark_unsafe(&Value::text(text, at));
        let mut own = Map::clone(&OF_RUN);
        own.insert(arcstr::literal!("template_path").into(), text(name));
        let full_path = self.files().absolute(path);
        own.insert(
            arcstr::literal!("template_fullpath").into(),
            text(&full_path.to_string_lossy()),
        );
        let dest = dest.map_or(Value::new(Kind::Null, at), text);
        own.insert(arcstr::literal!("template_destpath").into(), dest);
        // Up to 2.18 the configuration beats a variable of this name.
        if !self.is_lazy() || !self.variables.contains_key("ansible_managed") {
            let managed = managed_text(&self.config().templates.managed_text);
            own.insert(arcstr::literal!("ansible_managed").into(), managed);
        }
        let mut variables = self.variables.clone();
        variables.push_replacing(&own.into());
        self.inner(self.kind, self.node, variables)
    }
}

/// The variables of a template that depend on where and when Ansible runs.
static OF_RUN: LazyLock<Map> = LazyLock::new(|| {
    let names = ["template_host", "template_uid", "template_mtime", "template_run_date"];
    names.into_iter().map(|name| (name.into(), unknown(name))).collect()
});

fn unknown(name: &str) -> Value {
    Value::unknown(format!("{name} is known only when Ansible runs"), Origin::BUILT_IN)
}

/// Returns `ansible_managed`, from the text that the configuration gives for it. Ansible fills in
/// that text with Python's `format`, then with the time of the file, and then as a template.
fn managed_text(configured: &str) -> Value {
    let mut text = String::new();
    let mut rest = configured;
    let fields = [
        ("{{", "{"),
        ("}}", "}"),
        ("%%", "%"),
        ("{file}", "{{ template_path }}"),
        ("{host}", "{{ template_host }}"),
        ("{uid}", "{{ template_uid }}"),
    ];
    while let Some(start) = rest.find(['{', '}', '%']) {
        let Some((field, meaning)) = fields.iter().find(|(it, _)| rest[start..].starts_with(it))
        else {
            return unknown("ansible_managed");
        };
        text += &rest[..start];
        text += meaning;
        rest = &rest[start + field.len()..];
    }
    Value::text(text + rest, Origin::BUILT_IN)
}
