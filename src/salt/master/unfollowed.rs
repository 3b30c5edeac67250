//! The master's options that can change a pillar, and that whowins cannot follow.

use std::path::PathBuf;

use super::Master;
use crate::diagnostic::Diagnostic;
use crate::python;
use crate::salt::doubt::unknown_parts;
use crate::value::Value;

/// The options that whowins cannot follow, each with what it does.
const UNFOLLOWED: [(&str, &str); 5] = [
    ("use_yamlloader_old", "has Salt read YAML by older rules"),
    ("range_server", "decides range targets"),
    ("disable_modules", "takes functions away from templates"),
    ("whitelist_modules", "takes functions away from templates"),
    ("providers", "replaces the functions of templates"),
];

/// The options that bear on all of a pillar, so that it is incomplete where one of them is unknown.
const DECISIVE: &str = "allow_undefined decrypt_pillar decrypt_pillar_default \
    decrypt_pillar_delimiter env_order environment exclude_ext_pillar ext_pillar_first \
    extension_modules gpg_keydir jinja_env jinja_lstrip_blocks jinja_sls_env jinja_trim_blocks \
    module_dirs nodegroups pillar pillar_dirs pillar_includes_override_sls pillar_merge_lists \
    pillar_opts pillar_roots pillar_source_merging_strategy pillarenv pillarenv_from_saltenv \
    renderer renderer_blacklist renderer_whitelist saltenv ssh_merge_pillar state_top";

/// A kind of Salt's modules, of which whowins has its own versions.
struct ModuleKind {
    directory: &'static str,
    /// The option that lists more such directories.
    option: Option<&'static str>,
    /// The modules of this kind that whowins imitates, with spaces between them.
    names: &'static str,
}

const MODULE_KINDS: [ModuleKind; 3] = [
    ModuleKind {
        directory: "renderers",
        option: Some("render_dirs"),
        names: "gpg jinja json py yaml yamlex",
    },
    ModuleKind {
        directory: "matchers",
        option: Some("matchers_dirs"),
        names: "compound_match confirm_top glob_match grain_match grain_pcre_match \
            ipcidr_match list_match nodegroup_match pcre_match pillar_match pillar_pcre_match",
    },
    ModuleKind {
        directory: "modules",
        option: None,
        names: "config defaults grains hashutil match pillar slsutil",
    },
];

impl Master {
    /// A gap for each option that is set, can change a pillar, and is not followed.
    pub fn unfollowed_options(&self) -> Vec<Diagnostic> {
        let mut gaps = Vec::new();
        for (name, effect) in UNFOLLOWED {
            if let Some(option) = self.option(name).filter(|option| python::is_true(option)) {
                let message = format!("{name} {effect}, which whowins does not follow");
                gaps.push(Diagnostic::at(option.origin, message).cannot_know());
            }
        }
        let git_options = self
            .options
            .keys()
            .filter_map(|name| name.as_str().filter(|name| name.starts_with("git_pillar_")));
        for name in
            DECISIVE.split_whitespace().chain(git_options.filter(|name| !is_git_login(name)))
        {
            for unknown in self.option(name).into_iter().flat_map(unknown_parts) {
                gaps.push(unknown.gap(&format!("the option {name} is not known"), &[]));
            }
        }
        gaps.extend(self.replaced_modules());
        gaps
    }

    /// A gap for each module of the project that takes the place of one that whowins imitates.
    fn replaced_modules(&self) -> Vec<Diagnostic> {
        let mut gaps = Vec::new();
        for kind in &MODULE_KINDS {
            for directory in self.module_directories(kind.directory, kind.option) {
                let files =
                    kind.names.split_whitespace().map(|name| directory.join(format!("{name}.py")));
                for file in files.filter(|file| self.files.is_file(file)) {
                    let message =
                        "this module takes the place of Salt's own, and whowins does not run it";
                    gaps.push(
                        Diagnostic::at(self.files.source(file).whole(), message).cannot_know(),
                    );
                }
            }
        }
        gaps
    }

    /// The directories in which Salt's loader looks for the project's modules of one kind.
    pub fn module_directories(&self, kind: &str, own_option: Option<&str>) -> Vec<PathBuf> {
        let paths = |name: &str| -> Vec<PathBuf> {
            let Some(option) = self.option(name) else { return Vec::new() };
            let written = option.as_list().unwrap_or(std::slice::from_ref(option));
            written.iter().filter_map(Value::as_str).map(|path| self.locate(path)).collect()
        };
        let parents = paths("module_dirs").into_iter().chain(paths("extension_modules"));
        parents
            .map(|parent| parent.join(kind))
            .chain(own_option.into_iter().flat_map(paths))
            .collect()
    }
}

/// Whether the option is for logging in to a git remote. whowins needs none of those, since it logs
/// in as the user does.
fn is_git_login(option: &str) -> bool {
    ["_user", "_password", "_passphrase", "_privkey", "_pubkey"]
        .iter()
        .any(|ending| option.ends_with(ending))
}
