//! Notifying handlers. Only a live node knows whether a task changes anything, so a handler that is
//! notified is undecided, and so is all that it sets.

use std::sync::Arc;

use super::host_run::shown;
use super::itinerary::Doubt;
use super::walker::{Member, Walk, Walker};
use crate::ansible::playbook::{Handler, Site};
use crate::fleet::NodeId;
use crate::fleet::steps::Relation;
use crate::value::Value;

impl Walker<'_> {
    /// Notes the handlers that a task notifies by these names, and returns them.
    pub fn notify(&mut self, node: NodeId, site: &Site, names: &[Value]) -> Vec<Relation> {
        let mut relations: Vec<Relation> = Vec::new();
        if names.is_empty() {
            return relations;
        }
        let stage = self.stage.clone();
        let play = self.run.play(&stage);
        let loaded: Vec<_> =
            stage.bodies(play).map(|body| play.handlers(&stage.world.renderer, body)).collect();
        // A later list of handlers hides an earlier one's of the same name.
        let handlers = || loaded.iter().rev().flat_map(|it| it.lists.iter().rev()).flatten();
        let host = self.host_mut(node);
        for written in names {
            let name = written.exposed().as_str().unwrap_or_default();
            let named = handlers().find(|handler| is_called(handler, name));
            let listening =
                handlers().filter(|it| it.site.task.listen.iter().any(|topic| topic == name));
            let mut is_found = false;
            for handler in named.into_iter().chain(listening) {
                is_found = true;
                let label = handler.name.as_ref().map_or_else(|| shown(written), shown);
                if handler.name.is_some() && relations.iter().any(|known| known.name == label) {
                    continue;
                }
                relations.push(Relation { name: label, at: written.origin });
                let notified = &mut host.progress.notified;
                if !notified.iter().any(|(known, _)| Arc::ptr_eq(known, &handler.site)) {
                    notified.push((handler.site.clone(), site.task.at));
                }
            }
            if !is_found {
                relations.push(Relation { name: shown(written), at: written.origin });
                for handlers in &loaded {
                    host.itinerary.miss(&handlers.cx);
                }
            }
        }
        relations.dedup_by(|a, b| a.name == b.name);
        relations
    }

    /// Runs the notified handlers in the order in which they are defined. One may notify a later one.
    pub fn flush_handlers(&mut self, members: &[Member]) -> Walk<()> {
        let mut last = 0;
        loop {
            let notified = members.iter().flat_map(|it| &self.hosts[&it.node].progress.notified);
            let waiting = notified.map(|(site, _)| site).filter(|site| site.number > last);
            let Some(site) = waiting.min_by_key(|site| site.number).cloned() else { return Ok(()) };
            last = site.number;
            let mut running = Vec::new();
            let mut shared: Option<Arc<Doubt>> = None;
            for member in members {
                let notified = &mut self.host_mut(member.node).progress.notified;
                let Some(position) = notified.iter().position(|(it, _)| Arc::ptr_eq(it, &site))
                else {
                    continue;
                };
                let (_, at) = notified.swap_remove(position);
                let new = || {
                    Doubt::new(at, "the handler runs only if this task changes something").into()
                };
                let doubt = shared.take().filter(|doubt| doubt.at == at).unwrap_or_else(new);
                running.push(Member { node: member.node, doubt: Some(doubt.clone()) });
                shared = Some(doubt);
            }
            self.task(&site, &self.run.top_frame.clone(), &running)?;
        }
    }
}

/// Whether the handler has this name, alone or as `role : name`.
fn is_called(handler: &Handler, name: &str) -> bool {
    let Some(own) = handler.name.as_ref().and_then(|own| own.exposed().as_str()) else {
        return false;
    };
    let Some(prefix) = name.strip_suffix(own) else { return false };
    let role = handler.site.context.own_role();
    prefix.is_empty()
        || prefix.strip_suffix(" : ").is_some_and(|written| {
            role.is_some_and(|it| it.name == written || it.short_name() == written)
        })
}
