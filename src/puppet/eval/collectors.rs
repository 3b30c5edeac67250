//! Collectors and `realize`, which find their resources in rounds after the classes have run.

use std::rc::Rc;

use indexmap::IndexSet;

use super::loader::ResourceType;
use super::overrides::Override;
use super::scope::ScopeId;
use super::{Compiler, Query};
use crate::fleet::catalog::{CauseKind, ResourceId};
use crate::puppet::catalog::{Reference, capitalized};
use crate::puppet::data::{Flow, Stop, Val, fail};
use crate::puppet::syntax::ast::{Collector, Form, canonical};
use crate::value::{Origin, Text};

pub struct Collection {
    wanted: Wanted,
    at: Origin,
    pub found: IndexSet<ResourceId>,
    /// What it stands for as an arrow's source, should it find nothing.
    pub stand_in: Vec<Val>,
}

enum Wanted {
    /// What `realize` has not found yet.
    Named(Vec<Reference>),
    Matching(Rc<Search>),
}

struct Search {
    kind: Text,
    form: Form,
    query: Query,
    change: Option<Override>,
    scope: ScopeId,
}

impl Compiler<'_> {
    pub(super) fn collector(&mut self, collector: &Collector, at: Origin) -> Flow<Val> {
        let name = canonical(&collector.kind);
        if name == "class" {
            return fail("classes cannot be collected");
        }
        if !self.has_resource_type(&name)? {
            return Err(self.not_found("resource type", &name).into());
        }
        let kind = capitalized(&name);
        if collector.form == Form::Exported {
            self.missing.exported.insert(kind.clone());
            let message = format!(
                "what other nodes export is in PuppetDB, so this collects only the node's own {kind}"
            );
            let is_native = matches!(self.resource_type(&name)?, Some(ResourceType::Native(_)));
            if is_native && kind != "File" && !kind.starts_with("Concat") {
                self.gap(at, message);
            } else {
                self.may_lack_resources(at, message);
            }
        }
        let mut attributes = self.given(&collector.attributes)?.attributes;
        for attribute in attributes.values_mut() {
            attribute.cause_kind = CauseKind::Wholesale;
        }
        let change = (!attributes.is_empty()).then(|| Override {
            attributes,
            author: self.scope().definition,
            at,
        });
        let query = self.query(collector.query.as_deref())?;
        let search = Search { kind, form: collector.form, query, change, scope: self.current };
        Ok(self.add_collection(Wanted::Matching(Rc::new(search)), at))
    }

    pub fn realize(&mut self, references: Vec<Reference>, at: Origin) {
        self.add_collection(Wanted::Named(references), at);
    }

    fn add_collection(&mut self, wanted: Wanted, at: Origin) -> Val {
        self.collectors.push(Collection {
            wanted,
            at,
            found: IndexSet::new(),
            stand_in: Vec::new(),
        });
        Val::Collector(self.collectors.len() - 1)
    }

    /// Says whether any of them found something new.
    pub(super) fn run_collectors(&mut self) -> Flow<bool> {
        let mut has_news = false;
        for index in 0..self.collectors.len() {
            let at = self.collectors[index].at;
            let found = match &mut self.collectors[index].wanted {
                Wanted::Named(references) => {
                    let found = references
                        .iter()
                        .filter_map(|reference| self.table.find(reference))
                        .collect();
                    references.retain(|reference| self.table.find(reference).is_none());
                    self.budget.spend(1 + references.len()).map(|()| found)
                }
                Wanted::Matching(search) => {
                    let search = search.clone();
                    self.search(&search, index)
                }
            };
            for id in found.map_err(|stop| stop.or_at(at))? {
                self.table[id].form = Form::Real;
                has_news |= self.collectors[index].found.insert(id);
            }
        }
        Ok(has_news)
    }

    /// Finds what the collector has not found before, and overrides it.
    fn search(&mut self, search: &Search, index: usize) -> Flow<Vec<ResourceId>> {
        let candidates = self.by_kind.get(&search.kind).cloned().unwrap_or_default();
        self.budget.spend(1 + candidates.len() / 4)?;
        let mut found = Vec::new();
        for id in candidates {
            let is_eligible = search.form != Form::Exported || self.standings[id].is_exported;
            if !is_eligible || self.collectors[index].found.contains(&id) {
                continue;
            }
            match search
                .query
                .matches(&|name| self.queried(id, name), &|tag| self.is_tagged(id, tag))
            {
                Ok(true) => found.push(id),
                Err(Stop::Unknown(cause)) => {
                    let message = format!(
                        "whether this collects {} depends on {}",
                        self.name_of(id),
                        cause.reason
                    );
                    self.left_out(self.collectors[index].at, message);
                }
                other => drop(other?),
            }
        }
        if let Some(mut change) = search.change.clone().filter(|_| !found.is_empty()) {
            self.loaded.all[change.author].overrides_anything = true;
            // Puppet makes a resource of the block, and that takes the defaults of the collector's scope.
            for (name, default) in self.defaults(search.scope, &search.kind) {
                change.attributes.entry(name).or_insert(default);
            }
            found.iter().try_for_each(|id| self.apply_override(*id, &change))?;
        }
        Ok(found)
    }

    fn queried(&self, id: ResourceId, name: &str) -> Val {
        let resource = &self.table[id];
        match name {
            "title" => Val::text(&resource.reference.title),
            _ => resource
                .get(name)
                .or(self.standings[id].further_attributes.as_ref())
                .cloned()
                .unwrap_or_default(),
        }
    }

    /// The tags of what declared it count too, though they are copied only later.
    pub fn is_tagged(&self, id: ResourceId, tag: &str) -> bool {
        let declarer = |id: &ResourceId| {
            Some(self.scopes[self.standings[*id].scope].resource).filter(|it| it < id)
        };
        std::iter::successors(Some(id), declarer).any(|id| self.table[id].tags.contains(tag))
    }

    pub(super) fn require_all_realized(&self) -> Flow<()> {
        for Collection { wanted, at, .. } in &self.collectors {
            let Wanted::Named(references) = wanted else { continue };
            if let Some(reference) =
                references.iter().find(|reference| !self.missing.may_be(reference))
            {
                let message = format!("{reference} cannot be realized, since it is not declared");
                return Err(self.table.absent(reference, message).or_at(*at).into());
            }
        }
        Ok(())
    }
}
