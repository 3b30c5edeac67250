//! One tree of SLS files, compiled for one minion (`Pillar.render_pillar` and `render_pstate`).

mod position;
mod sls;
mod walk;

use foldhash::{HashMap, HashSet};
pub use position::{SlsPosition, target_name};
pub use sls::Sls;
use walk::SlsWalk;

use super::MinionView;
use super::merge::PillarPart;
use super::render::Template;
use super::top::{MissingSls, Top};
use super::tree::{Environment, Tree};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::trace::Layer;
use crate::value::{Source, Text};

#[derive(Default)]
pub struct CompiledTree {
    pub part: PillarPart,
    pub top: Top,
    /// The files as layers, weakest first. It is empty unless the question is traced.
    pub layers: Vec<Layer>,
    /// The position of each layer. A layer's rank counts from 1 in this list.
    pub positions: Vec<SlsPosition>,
    /// The grains that the templates of those layers have read.
    pub grains_read: Vec<Text>,
    pub faults: Vec<SlsFault>,
    /// The SLS files that the minion gets.
    files: Vec<Source>,
}

/// A gap at which Salt itself reports an error.
pub enum SlsFault {
    Unrendered(Diagnostic),
    /// A template imports a file that is not here.
    MissingImport {
        cause: Diagnostic,
        file: Source,
    },
    Missing(MissingSls),
}

/// Compiles the tree for one minion. An error is one at which the master gives up on the minion.
pub fn compile(
    view: MinionView,
    tree: &Tree,
    pillarenv: Option<&str>,
    cx: &mut Cx,
) -> Result<CompiledTree> {
    let (compiled, parts) = gather(view, tree, pillarenv, cx)?;
    Ok(CompiledTree { part: view.master.merger.merge(parts), ..compiled })
}

/// The SLS files that the minion gets, without the work of merging them.
pub fn files_of(view: MinionView, tree: &Tree, pillarenv: Option<&str>) -> Result<Vec<Source>> {
    gather(view, tree, pillarenv, &mut Cx::default()).map(|(compiled, _)| compiled.files)
}

/// Does all of `compile` but the last merge, and returns the parts for that merge too.
fn gather(
    view: MinionView,
    tree: &Tree,
    pillarenv: Option<&str>,
    cx: &mut Cx,
) -> Result<(CompiledTree, Vec<PillarPart>)> {
    // Top files are rendered before any source is asked, even with `ext_pillar_first`.
    let top = Top::read(
        MinionView { pillar: view.master.pillar.data.base(), ..view },
        tree,
        pillarenv,
        cx,
    )?;
    let mut compiled = CompiledTree::default();
    let mut parts = Vec::new();
    for section in &top.sections {
        let targets = section.matching(view, cx)?;
        let Some(environment) = tree.environment(&section.environment) else {
            let message = format!("the environment {} is not in pillar_roots", section.environment);
            let first = targets.iter().find(|target| !target.names.is_empty());
            cx.gaps.extend(first.map(|target| Diagnostic::at(target.origin, message)));
            continue;
        };
        let mut rendered = HashMap::default();
        let mut named = HashSet::default();
        for target in targets {
            let mut walk = SlsWalk {
                view,
                environment,
                section,
                target,
                cx,
                rendered: &mut rendered,
                compiled: &mut compiled,
                chain: Vec::new(),
                keys: Vec::new(),
            };
            // A name that an earlier target has listed keeps its earlier place.
            for (pattern, origin) in target.names.iter().filter(|(name, _)| named.insert(name)) {
                let globbed = environment.globbed(pattern);
                for name in globbed.as_deref().unwrap_or(std::slice::from_ref(pattern)) {
                    parts.push(walk.apply(name, *origin, None)?.part);
                }
            }
        }
        cx.gaps.extend(environment.glob_cut_short.get().cloned());
    }
    Ok((CompiledTree { top, ..compiled }, parts))
}

/// The names that an include stands for. Salt looks for a name both as it is and relative to the
/// includer, so a plain name comes twice, and `.a` also brings in the top-level `a`.
pub fn included_names(
    environment: &Environment,
    includer: &Template<Sls>,
    name: &str,
) -> Vec<Text> {
    let resolved: Text = match name.strip_prefix('.') {
        None => name.into(),
        Some(rest) if includer.file.name.ends_with("/init.sls") => {
            format!("{}.{rest}", includer.sls).into()
        }
        Some(rest) => includer
            .sls
            .rsplit_once('.')
            .map_or(rest.into(), |(parent, _)| format!("{parent}.{rest}").into()),
    };
    let mut names = environment.available(&name.trim_start_matches('.').replace('/', ".").into());
    names.extend(environment.available(&resolved));
    if names.is_empty() { vec![resolved] } else { names }
}
