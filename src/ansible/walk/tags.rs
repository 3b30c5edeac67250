//! Which tasks `--tags` and `--skip-tags` select.

use crate::ansible::project::AnsibleProject;
use crate::value::{Key, Value};

pub struct TagChoice {
    pub wanted: Vec<String>,
    pub skipped: Vec<String>,
}

impl TagChoice {
    /// The command line adds to the tags of the configuration.
    pub fn of(project: &AnsibleProject) -> Self {
        let options = project.options();
        let config = project.config();
        let mut wanted = [&config.run_tags[..], &options.tags].concat();
        if wanted.is_empty() {
            wanted.push("all".to_owned());
        }
        Self { wanted, skipped: [&config.skip_tags[..], &options.skip_tags].concat() }
    }

    /// Whether a task with these tags runs. They are rendered, and may be lists or hold commas.
    pub fn selects(&self, written: &[Value]) -> bool {
        let mut tags = Vec::new();
        for value in written {
            add_tags(value, &mut tags);
        }
        if tags.is_empty() {
            tags.push("untagged".to_owned());
        }
        let has = |list: &[String], tag: &str| list.iter().any(|listed| listed == tag);
        let meets = |list: &[String]| tags.iter().any(|tag| list.contains(tag));
        let is_tagged = tags.iter().any(|tag| tag != "untagged");
        let is_in_general = has(&self.wanted, "all") || (has(&self.wanted, "tagged") && is_tagged);
        let is_wanted =
            has(&tags, "always") || meets(&self.wanted) || (is_in_general && !has(&tags, "never"));
        let is_skipped = if has(&self.skipped, "all") {
            !has(&tags, "always") || has(&self.skipped, "always")
        } else {
            meets(&self.skipped) || (has(&self.skipped, "tagged") && is_tagged)
        };
        is_wanted && !is_skipped
    }
}

fn add_tags(value: &Value, tags: &mut Vec<String>) {
    let value = value.exposed();
    for item in value.as_list().unwrap_or_default() {
        add_tags(item, tags);
    }
    if let Some(tag) = Key::from_value(value) {
        tags.extend(tag.text().split(',').map(|tag| tag.trim().to_owned()));
    }
}
