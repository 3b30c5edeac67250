//! One minion's whole pillar: the files and the external sources (`Pillar.compile_pillar`).

use std::sync::Arc;

use super::SaltFleet;
use super::made_up::DEBIAN;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId};
use crate::salt::MinionView;
use crate::salt::compile::{CompiledTree, SlsFault, SlsPosition, compile};
use crate::salt::master::{Master, Version};
use crate::salt::merge::PillarPart;
use crate::salt::minions::Minion;
use crate::salt::top::Top;
use crate::value::trace::{Content, Layer, Note, Trace};
use crate::value::{Map, Text, merge};

/// Where `pillar_opts` puts the master's options.
pub const MASTER_KEY: &str = "master";
const PILLAR_OPTS: &str = "pillar_opts";

pub struct Pillar {
    pub part: PillarPart,
    pub minion: Arc<Minion>,
    pub top: Top,
    /// The pillar that its templates and targets saw.
    pub seen: Arc<Map>,
    /// The position of each SLS layer. It is empty unless the question is traced.
    pub positions: Arc<[SlsPosition]>,
    /// The grains that templates have read. It is empty unless the question is traced.
    pub grains_read: Vec<Text>,
    pub faults: Vec<SlsFault>,
}

impl Pillar {
    /// What the minion's targets and templates saw.
    pub fn view<'a>(&'a self, master: &'a Master) -> MinionView<'a> {
        MinionView { master, minion: &self.minion, pillar: &self.seen }
    }
}

impl SaltFleet {
    pub fn pillar(&self, node: NodeId, cx: &mut Cx) -> Result<Pillar> {
        let master = &self.master;
        let minion = self.minions.get(node)?;
        let sources_first = master.settings.ext_pillar_first;
        // Salt 3007 shows the option `pillar` to templates, and then leaves it out.
        let keeps_option = master.version == Version::V3008;
        let merges_option = master.settings.ssh_merge_pillar && (keeps_option || !sources_first);
        if (keeps_option || merges_option)
            && let Some(trace) = cx.trace()
            && let Some(option) = &master.settings.pillar
        {
            let content = Content::Data(master.pillar.data.whole());
            trace.add_stronger(Layer::new(
                "the master's option pillar",
                option.origin.source,
                content,
            ));
        }
        let over_option = |part: PillarPart| {
            if keeps_option && !master.pillar.data.is_empty() {
                with_keys_replaced(&master.pillar, &part)
            } else {
                part
            }
        };
        let seen = if sources_first {
            over_option(self.ext_pillars.apply(master, &minion, PillarPart::default(), cx))
        } else {
            master.pillar.clone()
        };
        let pillar = seen.data.whole();
        let view = MinionView { master, minion: &minion, pillar: &pillar };
        let CompiledTree { part, top, layers, positions, grains_read, faults, .. } =
            compile(view, &self.tree, master.pillarenv.as_deref(), cx)?;
        let positions: Arc<[SlsPosition]> = positions.into();
        if let Some(trace) = cx.trace() {
            for layer in layers {
                trace.add_stronger(layer);
            }
            if self.samples.contains(&minion.id) {
                let mut text = format!("{} is a made-up minion", minion.id);
                if self.is_taken_for_debian(&minion.id) {
                    text += &format!(", with the grains of {DEBIAN}");
                }
                trace.note_all(Note::Assumed { text, at: None });
            }
            master.stand_ins.note(trace);
            self.note_merge_rule(trace);
            self.note_assumed_grains(trace, &positions, &minion, &grains_read);
            let positions = positions.clone();
            trace.set_reason(move |stronger, weaker| why_it_beats(stronger, weaker, &positions));
        }
        let mut part = if sources_first {
            master.merger.merge(vec![seen, part])
        } else {
            self.ext_pillars.apply(master, &minion, over_option(part), cx)
        };
        if let Some(origin) = master.settings.pillar_opts {
            let options = master.options_as_pillar(&minion.id, origin);
            if let Some(trace) = cx.trace() {
                let data = Arc::new(Map::from_iter([(MASTER_KEY.into(), options.clone())]));
                trace.add_stronger(Layer::new(PILLAR_OPTS, origin.source, Content::Data(data)));
            }
            part.data.insert(MASTER_KEY.into(), options);
        }
        if merges_option {
            part = master.merger.merge(vec![master.pillar.clone(), part]);
        }
        part.data = self.ext_pillars.decrypt(master, part.data, cx);
        Ok(Pillar { part, minion, top, seen: pillar, positions, grains_read, faults })
    }

    /// The gap for an answer that shows more of `pillar_opts` than the configuration sets.
    pub(super) fn gap_in_master_options(&self) -> Option<Diagnostic> {
        let message = "pillar_opts adds all of the master's options, and not all are known";
        Some(Diagnostic::at(self.master.settings.pillar_opts?, message).cannot_know())
    }

    /// Tells the trace how files are merged, and whether that is only assumed.
    fn note_merge_rule(&self, trace: &mut Trace) {
        let at = self.master.settings.merging_origin;
        let rule = self.master.merging.describe();
        if self.master.file.is_none() && at.is_none() {
            let text = format!("no master's configuration was found, so {rule}");
            trace.note_all(Note::Assumed { text, at });
        } else {
            trace.note_all(Note::Remark { text: rule.to_owned(), at });
        }
        let managed = &self.master.managed;
        for option in managed {
            let at = option.origins.first().copied();
            trace.note_all(Note::Assumed { text: option.assumption(), at });
        }
        let mut unread = self.unread_masters().iter().filter(|unread| unread.changes_merging());
        if let Some(unread) =
            unread.find(|unread| managed.iter().all(|it| it.name != unread.option))
        {
            let option = unread.option;
            let text =
                format!("this file was not read, but it looks like a master's and sets {option}");
            trace.note_all(Note::Assumed { text, at: Some(unread.origin) });
        }
    }

    /// Tells the trace of each grain that was used, and that comes only from `.whowins.toml`.
    fn note_assumed_grains(
        &self,
        trace: &mut Trace,
        positions: &[SlsPosition],
        minion: &Minion,
        grains_read: &[Text],
    ) {
        let targets = positions.iter().filter_map(|position| position.target.target.as_ref().ok());
        let tested = targets.flat_map(|target| target.grains());
        let used: indexmap::IndexSet<&str> =
            tested.chain(grains_read.iter().map(Text::as_str)).collect();
        for name in used {
            if let Some(grain) = minion.grains.get(name)
                && self.minions.is_assumed(&minion.id, name, grain)
            {
                let text = format!("the grain {name} comes from the minion's name");
                trace.note_all(Note::Assumed { text, at: Some(grain.origin) });
            }
        }
    }
}

/// Why one layer of a pillar is stronger than another, as a clause.
fn why_it_beats(stronger: &Layer, weaker: &Layer, positions: &[SlsPosition]) -> String {
    if stronger.name == PILLAR_OPTS {
        return "pillar_opts replaces the key master, after all merging".to_owned();
    }
    match (LayerKind::of(stronger, positions), LayerKind::of(weaker, positions)) {
        (LayerKind::Sls(stronger), LayerKind::Sls(weaker)) => stronger.why_it_beats(weaker),
        (LayerKind::MasterOption, _) | (_, LayerKind::MasterOption) => {
            "the master's option pillar lies under all else".to_owned()
        }
        (LayerKind::Sls(_), LayerKind::ExtPillar(name)) => {
            format!("with ext_pillar_first, SLS files are merged over the external pillar {name}")
        }
        (LayerKind::ExtPillar(name), LayerKind::Sls(_)) => {
            format!("the external pillar {name} is merged over the SLS files")
        }
        (LayerKind::ExtPillar(name), _) if stronger.node_group == weaker.node_group => {
            format!(
                "the external pillar {name} applies {} after {}",
                stronger.source, weaker.source
            )
        }
        (LayerKind::ExtPillar(later), LayerKind::ExtPillar(earlier)) => {
            format!("ext_pillar lists {later} after {earlier}")
        }
    }
}

enum LayerKind<'a> {
    Sls(&'a SlsPosition),
    /// It comes from the external pillar of this name.
    ExtPillar(&'a str),
    MasterOption,
}

impl<'a> LayerKind<'a> {
    fn of(layer: &'a Layer, positions: &'a [SlsPosition]) -> Self {
        if let Some(position) = layer.rank.checked_sub(1).and_then(|index| positions.get(index)) {
            return Self::Sls(position);
        }
        // The group of an external pillar is named like `ext:2:vault`.
        let name = layer.node_group.as_ref().and_then(|group| group.splitn(3, ':').nth(2));
        name.map_or(Self::MasterOption, Self::ExtPillar)
    }
}

/// Python's `update`: each top-level key of `stronger` replaces that of `weaker` whole.
fn with_keys_replaced(weaker: &PillarPart, stronger: &PillarPart) -> PillarPart {
    let mut data = Map::clone(&weaker.data.whole());
    merge::replace(&mut data, &stronger.data.whole());
    stronger.with_data(Arc::new(data))
}
