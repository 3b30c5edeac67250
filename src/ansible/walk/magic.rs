//! The magic variables of a task, its role and the run. `render/magic.rs` has those of a host.

use std::path::Path;

use super::casting::{HostList, PlayHosts};
use super::view::TaskView;
use crate::ansible::dialect::mark_unsafe;
use crate::ansible::render::TaskContext;
use crate::value::{Kind, OrderedSet, Origin, Text, Value};

const BUILT_IN: Origin = Origin::BUILT_IN;

impl TaskView<'_> {
    pub(super) fn magic_variable(&self, name: &str) -> Option<Value> {
        if !name.starts_with("ansible_") && !name.starts_with("role_") && name != "play_hosts" {
            return None;
        }
        let of_text = || self.of_run(name).or_else(|| self.of_role(name));
        self.of_hosts(name).or_else(|| of_text().as_ref().map(mark_unsafe))
    }

    fn of_hosts(&self, name: &str) -> Option<Value> {
        let pick: fn(&PlayHosts) -> &HostList = match name {
            "ansible_play_hosts_all" => |hosts| &hosts.all,
            "ansible_play_hosts" => |hosts| &hosts.left,
            "ansible_play_batch" | "play_hosts" => |hosts| &hosts.left_in_batch,
            _ => return None,
        };
        let stage = &self.place.stage;
        let may_have_shrunk = name != "ansible_play_hosts_all" && self.run.ends_hosts(stage.play);
        let hosts = match may_have_shrunk.then(|| self.place_among_all()) {
            Some(Ok((place, _))) => place.stage.hosts.clone(),
            Some(Err(cause)) => return Some(Value::unknown(cause.message, BUILT_IN)),
            None => stage.hosts.clone(),
        };
        let about_ended = hosts.doubt_about_ended.as_ref().filter(|_| may_have_shrunk);
        Some(match hosts.doubt.as_ref().or(about_ended) {
            Some(doubt) => Value::unknown(doubt.hanging(name), BUILT_IN),
            None => pick(&hosts).names(self.inventory()),
        })
    }

    /// The walk is that of a plain run: without `--check`, `--diff` or `-v`.
    fn of_run(&self, name: &str) -> Option<Value> {
        let texts = |texts: &[String]| texts.iter().map(String::as_str).collect();
        let roles = || self.place.stage.bodies(self.play()).flat_map(|body| &body.roles);
        let named = || roles().map(|added| added.role.name.clone());
        let needed =
            || roles().flat_map(|added| added.role.all_dependencies()).map(|it| it.name.clone());
        let distinct = |names: OrderedSet<Text>| names.into_iter().collect();
        Some(match name {
            "ansible_check_mode" | "ansible_diff_mode" => false.into(),
            "ansible_verbosity" => 0.into(),
            "ansible_run_tags" => texts(&self.run.tags().wanted),
            "ansible_skip_tags" => texts(&self.run.tags().skipped),
            "ansible_limit" => self.project().options().limit.clone()?.into(),
            "ansible_play_role_names" | "role_names" => named().collect(),
            "ansible_dependent_role_names" => distinct(needed().collect()),
            "ansible_role_names" => distinct(needed().chain(named()).collect()),
            "ansible_search_path" => {
                let directories = self.search_path().iter().chain([&self.play().base_dir().path]);
                distinct(directories.map(|directory| self.absolute(directory)).collect())
            }
            _ => return None,
        })
    }

    fn of_role(&self, name: &str) -> Option<Value> {
        let context = &self.site().context;
        let role = context.own_role()?;
        let namers = || Some(&context.naming_roles).filter(|roles| !roles.is_empty());
        Some(match name {
            "role_name" => role.short_name().into(),
            "ansible_role_name" => role.name.clone().into(),
            "role_path" => self.absolute(&role.path).into(),
            "role_uuid" => Value::unknown("role_uuid is another one in each run", BUILT_IN),
            "ansible_collection_name" => role.collection().map_or(Kind::Null.into(), Value::from),
            "ansible_parent_role_names" => namers()?.iter().map(|role| role.name.clone()).collect(),
            "ansible_parent_role_paths" => {
                namers()?.iter().map(|it| self.absolute(&it.path)).collect()
            }
            _ => return None,
        })
    }

    fn absolute(&self, path: &Path) -> Text {
        let path = self.project().files().absolute(path);
        path.components().as_path().to_string_lossy().as_ref().into()
    }
}
