//! `include_tasks` and `include_role`: what each host includes, and walking that.

use std::sync::Arc;

use foldhash::HashMap;

use super::effects::is_hidden;
use super::evaluation::{Evaluator, Turn, doubt_in};
use super::itinerary::{Doubt, Frame};
use super::walker::{Member, Walk, Walker};
use crate::ansible::config::HashBehaviour;
use crate::ansible::dialect::{expected, has_template};
use crate::ansible::loader::VarsFile;
use crate::ansible::playbook::candidates::{matching_files, name_patterns};
use crate::ansible::playbook::{Body, Site, Target};
use crate::ansible::precedence::Tier;
use crate::ansible::render::Outcome;
use crate::ansible::variables::LayerPosition;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Value};

/// How deep includes may nest.
const MAX_INCLUDE_DEPTH: usize = 200;

/// That a host includes something, or may.
pub struct Inclusion {
    member: Member,
    target: Target,
    loop_variables: Option<Arc<Map>>,
}

/// The file that a task names.
pub enum Named {
    Known(String),
    /// Only a live node knows the name, which matches one of these globs.
    OneOf(Vec<String>, Arc<Doubt>),
}

/// The hosts that include the same thing for the same item, and so go through it in step.
struct Party {
    target: Target,
    loop_variables: Option<Arc<Map>>,
    members: Vec<Member>,
}

impl Evaluator<'_> {
    pub fn include_tasks(&mut self, turn: &mut Turn) -> Result<()> {
        let site = turn.view.site();
        let play = turn.view.play();
        match self.named_file(turn)? {
            Named::Known(name) => {
                let found =
                    play.included_file(turn.view.renderer(), site, &name, &mut self.result.cx)?;
                if let Some(path) = found {
                    self.add_inclusion(turn, Target::File(path), None);
                }
            }
            Named::OneOf(patterns, doubt) => {
                let files = turn.view.project().files();
                let directories = play.task_directories(&site.context, self.task.action);
                let mut paths = matching_files(files, &directories, &patterns);
                paths.retain(|path| files.source(path) != self.task.at.source);
                if paths.is_empty() {
                    return Err(doubt.as_gap());
                }
                for path in paths {
                    self.add_inclusion(turn, Target::File(path), Some(doubt.clone()));
                }
            }
        }
        Ok(())
    }

    pub fn include_role(&mut self, turn: &mut Turn) -> Result<()> {
        let mut arguments = Map::default();
        for (name, written) in
            self.task.arguments.iter().filter(|(name, _)| name.as_str() != Some("apply"))
        {
            let value = match turn.scope.render_written(&name.text(), written) {
                Outcome::Omitted => continue,
                Outcome::Undefined(cause) | Outcome::Failed(cause) => return Err(cause),
                data => data.known().and_then(|value| unless_secret(value, written)),
            };
            let value = value.map_err(|cause| {
                let message =
                    format!("the role that this task includes is not known: {}", cause.message);
                Diagnostic::at(written.origin, message).cannot_know()
            })?;
            arguments.insert(name.clone(), value.at(written.origin));
        }
        self.add_inclusion(turn, Target::Role(Value::map(arguments, self.task.at)), None);
        Ok(())
    }

    /// Renders the name of the file of an `include_tasks` or an `include_vars`.
    pub fn named_file(&self, turn: &mut Turn) -> Result<Named> {
        let written = self.task.argument(&["file", "_raw_params"]);
        let written = written.ok_or_else(|| Diagnostic::new("this task names no file"))?;
        let name = match turn.scope.render_written("this name", written) {
            Outcome::Undefined(cause) | Outcome::Failed(cause) => return Err(cause),
            other => other.known().and_then(|name| unless_secret(name, written)),
        };
        let cause = match name {
            Ok(name) => {
                let text =
                    name.exposed().as_str().ok_or_else(|| expected("the name of a file", &name))?;
                return Ok(Named::Known(text.trim().to_owned()));
            }
            Err(cause) => format!("the name of the file is not known: {}", cause.message),
        };
        let doubt = turn
            .doubt
            .clone()
            .unwrap_or_else(|| doubt_in(turn.scope, written.origin, cause.clone()));
        match name_patterns(self.task, written, &mut |part| turn.known_text(part)) {
            Some(patterns) => Ok(Named::OneOf(patterns, doubt)),
            None => Err(Diagnostic::at(written.origin, cause).cannot_know()),
        }
    }

    fn add_inclusion(&mut self, turn: &Turn, target: Target, doubt: Option<Arc<Doubt>>) {
        let member = Member { node: self.result.node, doubt: turn.doubt.clone().or(doubt) };
        let loop_variables = turn.view.loop_variables.cloned();
        self.result.inclusions.push(Inclusion { member, target, loop_variables });
    }
}

/// Fails for a name that a template made from a secret, since the tasks behind it would show it.
fn unless_secret(name: Value, written: &Value) -> Result<Value> {
    if has_template(written) && name.any(&is_hidden) {
        return Err(Diagnostic::new("it is made from a secret, and would show it").cannot_know());
    }
    Ok(name)
}

impl Walker<'_> {
    /// Walks what one task has included on its hosts.
    pub fn include(
        &mut self,
        site: &Arc<Site>,
        outer: &Arc<Frame>,
        inclusions: Vec<Inclusion>,
    ) -> Walk<()> {
        if inclusions.is_empty() {
            return Ok(());
        }
        if outer.targets.len() == MAX_INCLUDE_DEPTH {
            let message = format!(
                "this include never ends, or includes go deeper than the limit of {MAX_INCLUDE_DEPTH}"
            );
            return Err(Diagnostic::at(site.task.at, message).cannot_know().into());
        }
        let parties = parties(inclusions);
        self.require_order(site, &parties)?;
        // Ansible loads all that the task includes before it runs any of it.
        let mut loaded = Vec::new();
        for mut party in parties {
            // A file that may include itself again is followed once more, which puts all of it in doubt.
            if outer.targets.iter().filter(|target| **target == party.target).count() > 1 {
                party.members.retain(|member| member.doubt.is_none());
            }
            if party.members.is_empty() {
                continue;
            }
            let frame = Arc::new(frame_inside(site, outer, &party));
            let renderer = &self.stage.world.renderer;
            let body = self.run.play(&self.stage).included(
                renderer,
                site,
                &party.target,
                &frame.parameters,
            )?;
            self.add_roles(&body)?;
            loaded.push((body, frame, party.members));
        }
        for (body, frame, members) in loaded {
            for member in &members {
                self.host_mut(member.node).itinerary.miss(&body.cx);
            }
            self.body(&body, &frame, &members)?;
        }
        Ok(())
    }

    /// An item of a loop takes its turn where the first host that has it does. So this fails unless
    /// the first host of the batch has all items, or no host can have them in another order.
    fn require_order(&self, site: &Site, parties: &[Party]) -> Walk<()> {
        let Some(repetition) = site.task.repetition.as_ref().filter(|_| parties.len() > 1) else {
            return Ok(());
        };
        if !has_template(&repetition.terms) && site.conditions().next().is_none() {
            return Ok(());
        }
        match self.required_leader()? {
            Some(leader) if parties.iter().any(|it| it.members[0].node != leader) => {
                self.require_batch()
            }
            _ => Ok(()),
        }
    }

    /// Adds the roles of an included body to the play, for all its hosts.
    fn add_roles(&mut self, body: &Arc<Body>) -> Walk<()> {
        let is_known = self.stage.included.iter().any(|known| Arc::ptr_eq(known, body));
        let public = || body.roles.iter().filter(|added| added.is_public);
        if public().next().is_some() {
            self.require_batch()?;
        } else if is_known || body.roles.is_empty() {
            return Ok(());
        }
        let stage = Arc::make_mut(&mut self.stage);
        stage.included.extend((!is_known).then(|| body.clone()));
        for added in public() {
            Arc::make_mut(&mut stage.public_roles).push(added.role.clone());
        }
        Ok(())
    }
}

/// Groups the inclusions, in the order in which each is first met. A host that has the same item
/// twice is in two parties.
fn parties(inclusions: Vec<Inclusion>) -> Vec<Party> {
    let mut parties: Vec<Party> = Vec::new();
    // For each target and item: its parties, the last host that had it, and how often.
    let mut seen: HashMap<_, (Vec<usize>, _, usize)> = HashMap::default();
    for Inclusion { member, target, loop_variables } in inclusions {
        let item = loop_variables.clone().map(Value::from);
        let key = (target.clone(), item.as_ref().map(Value::secrecy), item);
        let (positions, last_host, count) = seen.entry(key).or_insert((Vec::new(), member.node, 0));
        if std::mem::replace(last_host, member.node) != member.node {
            *count = 0;
        }
        if *count == positions.len() {
            positions.push(parties.len());
            parties.push(Party { target, loop_variables, members: Vec::new() });
        }
        parties[positions[*count]].members.push(member);
        *count += 1;
    }
    parties
}

fn frame_inside(include: &Site, outer: &Frame, party: &Party) -> Frame {
    let replace = HashBehaviour::Replace;
    let mut parameters = outer.parameters.clone();
    let mut loop_names = outer.loop_names.clone();
    parameters.add(&include.context.parameters, replace);
    parameters.add(include.own_parameters(), replace);
    if let Some(variables) = &party.loop_variables {
        let file = VarsFile::new(include.task.at.source, variables.clone());
        parameters.add_file(LayerPosition::of(Tier::IncludeParameters), &file, replace);
        loop_names.extend(variables.keys().cloned());
    }
    let targets = outer.targets.iter().chain([&party.target]).cloned().collect();
    Frame { parameters, loop_names, targets }
}
