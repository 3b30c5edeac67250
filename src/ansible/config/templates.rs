//! The settings that decide what a template gives.

use super::Version;
use super::raw::SettingSources;

const TEXT_FILTERS: &str = "string,to_json,to_nice_json,to_yaml,to_nice_yaml,ppretty,json";

pub struct TemplateConfig {
    /// `jinja2_native`, which matters up to 2.18.
    pub has_native_types: bool,
    extensions: Vec<String>,
    /// The filters whose text is never read back as data, up to 2.18.
    pub text_filters: Vec<String>,
    /// Whether a template inside a lookup's string literal is rendered.
    pub allows_embedded_templates: bool,
    /// Whether a condition may give something other than true or false.
    pub allows_broken_conditionals: bool,
    /// `ansible_managed`
    pub managed_text: String,
}

impl TemplateConfig {
    pub(super) fn read(sources: &SettingSources, version: Version) -> Self {
        let text_filters =
            sources.get(&[("jinja2", "dont_type_filters")], &["STRING_TYPE_FILTERS"]);
        let embedded = sources.in_defaults("allow_embedded_templates", "ALLOW_EMBEDDED_TEMPLATES");
        let broken = sources.in_defaults("allow_broken_conditionals", "ALLOW_BROKEN_CONDITIONALS");
        let managed = sources.get(&[("defaults", "ansible_managed")], &[]);
        Self {
            has_native_types: sources.in_defaults("jinja2_native", "JINJA2_NATIVE").flag(false),
            extensions: sources
                .in_defaults("jinja2_extensions", "JINJA2_EXTENSIONS")
                .list("")
                .value,
            text_filters: text_filters.list(TEXT_FILTERS).value,
            allows_embedded_templates: version < Version::DATA_TAGGING || embedded.flag(true),
            allows_broken_conditionals: broken.flag(false),
            managed_text: managed.text("Ansible managed"),
        }
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }
}
