//! Files that look like a master's configuration, in places where none is looked for. They are
//! offered to the user, and named where their options could change an answer.

use std::path::Path;

use crate::jinja::is_template;
use crate::project::Snapshot;
use crate::salt::detect::{MAX_SUSPECTS, is_for_tests};
use crate::salt::yaml;
use crate::value::{Origin, Value};

/// The options that give such a file away, those that bear most on a pillar first.
const TELLING_OPTIONS: [&str; 6] = [
    "pillar_source_merging_strategy",
    "pillar_merge_lists",
    "pillar_includes_override_sls",
    "ext_pillar",
    "nodegroups",
    "pillar_roots",
];

pub struct UnreadMaster {
    /// The most telling option that the file sets.
    pub option: &'static str,
    /// The line of that option.
    pub origin: Origin,
    /// The file is no template, so `--salt-config` can take it.
    pub is_readable: bool,
    /// One of its `pillar_roots` is in the project, and has a top file.
    pub has_roots_here: bool,
}

pub fn unread_masters(files: &Snapshot) -> Vec<UnreadMaster> {
    let suspects = files.survey().files.iter().filter(|path| is_named_like_a_master(path));
    suspects.take(MAX_SUSPECTS).filter_map(|path| UnreadMaster::at(files, path)).collect()
}

fn is_named_like_a_master(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_dropped_in = path.parent().is_some_and(|parent| parent.ends_with("master.d"));
    let is_about_pillar = name.contains("pillar") && name.contains(".conf");
    (name.contains("master") || name.starts_with("minion") || is_dropped_in || is_about_pillar)
        && !name.ends_with(".sls")
        && !is_for_tests(path)
}

impl UnreadMaster {
    fn at(files: &Snapshot, path: &Path) -> Option<Self> {
        let text = files.read_text(path).ok()?;
        // The file may be a template, so its options are looked for in the text.
        let (option, index) = TELLING_OPTIONS.into_iter().find_map(|option| {
            let sets_it =
                |line: &str| line.strip_prefix(option).is_some_and(|it| it.starts_with(':'));
            Some((option, text.lines().position(sets_it)?))
        })?;
        let document = yaml::read(files, path).ok().filter(|_| !is_template(&text));
        Some(Self {
            option,
            origin: files.source(path).line(index as u32 + 1),
            is_readable: document.is_some(),
            has_roots_here: document.is_some_and(|options| has_roots_here(files, &options)),
        })
    }

    /// Whether its option could make another value win.
    pub fn changes_merging(&self) -> bool {
        !["nodegroups", "pillar_roots"].contains(&self.option)
    }
}

fn has_roots_here(files: &Snapshot, options: &Value) -> bool {
    let Some(environments) = options.get("pillar_roots") else { return false };
    let roots = environments.children().flat_map(Value::children).filter_map(Value::as_str);
    roots.filter_map(|root| files.locate(root)).any(|root| files.is_file(root.path.join("top.sls")))
}
