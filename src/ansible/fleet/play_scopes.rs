//! What a play gives a host besides its roles: its `vars`, its `vars_files`, and the `group_vars`
//! and `host_vars` beside its playbook.

use std::sync::Arc;

use crate::ansible::detect::has_variables;
use crate::ansible::model::Model;
use crate::ansible::playbook::{ActivePlay, Play};
use crate::ansible::variables::{Viewpoint, is_magic};
use crate::diagnostic::Result;
use crate::fleet::steps::Scope;
use crate::fleet::{Cx, NodeId};
use crate::value::{Map, NodeData};

/// Returns the plays that give the host keys which `data` lacks. Of plays that give the same, only
/// the first is listed.
pub fn scopes(model: &Model, node: NodeId, data: &NodeData, cx: &mut Cx) -> Vec<Scope> {
    let project = model.project();
    let gives_variables = |play: &Play| {
        let directory = &play.base_dir().path;
        play.has_own_vars()
            || play.has_vars_files()
            || (*directory != project.playbook_dir().path
                && has_variables(project.files(), directory))
    };
    let target = model.inventory().resolve_localhost(node);
    let mut scopes: Vec<Scope> = Vec::new();
    for run in model.runs().all() {
        let playbook = run.playbook();
        for play in playbook.chosen_plays() {
            if !play.hosts().contains(&target) || !gives_variables(play) {
                continue;
            }
            let active = ActivePlay::new(playbook, play, model.renderer());
            let values = match own_values(model, node, active, data, cx) {
                Ok(values) => values,
                Err(fault) => {
                    cx.gap(fault);
                    continue;
                }
            };
            if values.is_empty() || scopes.iter().any(|known| known.values == values) {
                continue;
            }
            let number = play.number();
            scopes.push(Scope {
                name: format!("play {number} of {}", run.name()).into(),
                options: vec![("playbook", run.name().to_string()), ("play", number.to_string())],
                values,
            });
        }
    }
    scopes
}

/// Returns the keys that the play itself adds to `data`, with the values that its tasks start from.
fn own_values(
    model: &Model,
    node: NodeId,
    play: ActivePlay,
    data: &NodeData,
    cx: &mut Cx,
) -> Result<Arc<Map>> {
    let variables = model.variables();
    let own = variables.of_host(node, Viewpoint::Task(Some(&play.without_roles())), cx)?.whole();
    let all = variables.of_host(node, Viewpoint::Task(Some(&play)), cx)?.whole();
    let mut values = Map::default();
    for key in own.keys().filter(|key| data.get(*key).is_none() && !is_magic(&key.text())) {
        values.extend(all.get(key).map(|value| (key.clone(), value.clone())));
    }
    let values = Arc::new(values);
    if !model.project().options().renders {
        return Ok(values);
    }
    model.renderer().task_scope(Some(node), &play, all.into()).render_all(&values, None, cx)
}
