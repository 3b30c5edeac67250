//! One minion's whole pillar: the files and the external sources (`Pillar.compile_pillar`).

use std::sync::Arc;

use super::Pillars;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId};
use crate::python;
use crate::salt::Job;
use crate::salt::compile::{Compiled, Fault, Standing, compile};
use crate::salt::master::Version;
use crate::salt::merge::Part;
use crate::salt::minions::Minion;
use crate::salt::top::Top;
use crate::value::trace::{Content, Layer, Note, Trace};
use crate::value::{Map, Text, Value, merge};

/// Where `pillar_opts` puts the master's options.
pub const MASTER_KEY: &str = "master";
const PILLAR_OPTS: &str = "pillar_opts";

pub struct Pillar {
    pub part: Part,
    pub minion: Arc<Minion>,
    pub top: Top,
    /// The pillar that its templates and targets saw.
    pub seen: Arc<Map>,
    /// These two are empty unless the question is traced.
    pub standings: Arc<[Standing]>,
    pub grains_read: Vec<Text>,
    pub faults: Vec<Fault>,
}

impl Pillars {
    pub fn pillar(&self, node: NodeId, cx: &mut Cx) -> Result<Pillar> {
        let (master, minion) = (&self.master, self.minions.get(node)?);
        let sources_first = master.is_on("ext_pillar_first");
        // Salt 3007 shows the option `pillar` to templates, and then leaves it out.
        let keeps_option = master.version == Version::V3008;
        let merges_option = master.is_on("ssh_merge_pillar") && (keeps_option || !sources_first);
        if let Some((trace, option)) =
            cx.trace().zip(master.option("pillar")).filter(|_| keeps_option || merges_option)
        {
            let content = Content::Data(master.pillar.data.whole());
            trace.add_stronger(Layer::new(
                "the master's option pillar",
                option.origin.source,
                content,
            ));
        }
        let over_option = |part: Part| match keeps_option && !master.pillar.data.is_empty() {
            true => with_keys_replaced(&master.pillar, &part),
            false => part,
        };
        let seen = match sources_first {
            true => over_option(self.externals.apply(master, &minion, Part::default(), cx)),
            false => master.pillar.clone(),
        };
        let pillar = seen.data.whole();
        let job = Job { master, minion: &minion, pillar: &pillar };
        let Compiled { part, top, layers, standings, grains_read, faults, .. } =
            compile(job, &self.tree, master.pillarenv.as_deref(), cx)?;
        let standings: Arc<[Standing]> = standings.into();
        if let Some(trace) = cx.trace() {
            layers.into_iter().for_each(|layer| trace.add_stronger(layer));
            self.explain(trace, standings.clone(), &minion, &grains_read);
        }
        let mut part = match sources_first {
            true => master.folds.merge(vec![seen, part]),
            false => self.externals.apply(master, &minion, over_option(part), cx),
        };
        if let Some(option) = self.pillar_opts() {
            let options = master.options_as_pillar(&minion.id, option.origin);
            if let Some(trace) = cx.trace() {
                let data = Arc::new(Map::from_iter([(MASTER_KEY.into(), options.clone())]));
                trace.add_stronger(Layer::new(
                    PILLAR_OPTS,
                    option.origin.source,
                    Content::Data(data),
                ));
            }
            part.data.insert(MASTER_KEY.into(), options);
        }
        if merges_option {
            part = master.folds.merge(vec![master.pillar.clone(), part]);
        }
        part.data = self.externals.decrypt(master, part.data, cx);
        Ok(Pillar { part, minion, top, seen: pillar, standings, grains_read, faults })
    }

    fn pillar_opts(&self) -> Option<&Value> {
        self.master.option(PILLAR_OPTS).filter(|option| python::is_true(option))
    }

    /// For an answer that shows more of `pillar_opts` than the configuration sets.
    pub(super) fn gap_in_master_options(&self) -> Option<Diagnostic> {
        let message = "pillar_opts adds all of the master's options, and not all are known";
        Some(Diagnostic::at(self.pillar_opts()?.origin, message).cannot_know())
    }

    fn explain(
        &self,
        trace: &mut Trace,
        standings: Arc<[Standing]>,
        minion: &Minion,
        grains_read: &[Text],
    ) {
        let master = &self.master;
        let options = ["pillar_source_merging_strategy", "pillar_merge_lists"].into_iter();
        let at = options.filter_map(|name| master.option(name)).map(|option| option.origin).next();
        let rule = master.merging.describe();
        trace.note_all(match (&master.file, at) {
            (None, None) => Note::Assumed {
                text: format!("no master's configuration was found, so {rule}"),
                at,
            },
            _ => Note::Remark { text: rule.to_owned(), at },
        });
        if let Some(unread) = self.unread_masters().iter().find(|unread| unread.changes_merging()) {
            let text = format!(
                "this file was not read, but it looks like a master's and sets {}",
                unread.option
            );
            trace.note_all(Note::Assumed { text, at: Some(unread.origin) });
        }
        let tested = standings
            .iter()
            .filter_map(|standing| standing.target.target.as_ref().ok())
            .flat_map(|target| target.grains());
        let used: indexmap::IndexSet<&str> =
            tested.chain(grains_read.iter().map(Text::as_str)).collect();
        for (name, grain) in
            used.into_iter().filter_map(|name| Some((name, minion.grains.get(name)?)))
        {
            if self.minions.is_assumed(&minion.id, name, grain) {
                trace.note_all(Note::Assumed {
                    text: format!("the grain {name} comes from the minion's name"),
                    at: Some(grain.origin),
                });
            }
        }
        trace.set_reason(move |stronger, weaker| {
            if stronger.name == PILLAR_OPTS {
                return "pillar_opts replaces the key master, after all merging".to_owned();
            }
            let standing = |layer: &Layer| standings.get(layer.rank.checked_sub(1)?);
            let source =
                |layer: &Layer| layer.node_group.as_ref().and_then(|node_group| node_group.splitn(3, ':').nth(2)).map(str::to_owned);
            match (standing(stronger), standing(weaker), source(stronger), source(weaker)) {
                (Some(stronger), Some(weaker), ..) => stronger.why_it_beats(weaker),
                (_, _, _, None) | (_, _, None, _) => "the master's option pillar lies under all else".to_owned(),
                (Some(_), None, _, Some(name)) => {
                    format!("with ext_pillar_first, SLS files are merged over the external pillar {name}")
                }
                (None, Some(_), Some(name), _) => format!("the external pillar {name} is merged over the SLS files"),
                (.., Some(name), Some(_)) if stronger.node_group == weaker.node_group => {
                    format!("the external pillar {name} applies {} after {}", stronger.source, weaker.source)
                }
                (.., Some(later), Some(earlier)) => format!("ext_pillar lists {later} after {earlier}"),
            }
        });
    }
}

/// Python's `update`: each top-level key of `stronger` replaces that of `weaker` whole.
fn with_keys_replaced(weaker: &Part, stronger: &Part) -> Part {
    let mut data = Map::clone(&weaker.data.whole());
    merge::replace(&mut data, &stronger.data.whole());
    stronger.with_data(Arc::new(data))
}
