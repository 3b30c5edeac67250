//! What a file gave for one minion, and for all that agree with it on what the template read.

use std::path::Path;

use super::Import;
use super::inputs::{AskedFiles, Read};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::jinja::Replacement;
use crate::salt::MinionView;
use crate::salt::minions::Minion;
use crate::value::trace::Note;
use crate::value::{Source, Text, Value};

pub struct Rendering<T> {
    /// The data, or why the file gives nothing.
    pub data: Result<T>,
    pub(super) gaps: Vec<Diagnostic>,
    pub(super) warnings: Vec<Diagnostic>,
    /// What the template read of its minion, with the answers.
    pub(super) reads: Vec<(Read, Option<Value>)>,
    pub(super) asked_files: AskedFiles,
    /// The place of an imported template that is not there, if that is why the file gives nothing.
    pub missing_import: Option<Source>,
    /// The template read what no other minion has.
    pub(super) is_for_one_minion: bool,
    /// That is so, and no other minion has got the same text so far.
    pub is_unique: bool,
    /// A part of the template was left out, or it has changed what later templates read.
    pub has_omissions: bool,
    /// The dictionaries that it took from other files. There are none without `Detail::Sources`.
    pub imports: Vec<Import>,
    /// The values that lost in its merges. There are none without `Detail::Sources`.
    pub replacements: Vec<Replacement>,
    /// The minion for which the rendering was made.
    pub(super) first_minion: Text,
}

impl<T> Rendering<T> {
    /// Adds the rendering's gaps and warnings to those of a question.
    pub fn report(&self, cx: &mut Cx) {
        for gap in &self.gaps {
            cx.gap(gap.clone());
        }
        for warning in &self.warnings {
            cx.warn(warning.clone());
        }
    }

    pub fn gaps(&self) -> &[Diagnostic] {
        &self.gaps
    }

    pub fn reads_pillar(&self) -> bool {
        self.reads.iter().any(|(read, _)| matches!(read, Read::PillarKey(_) | Read::WholePillar))
    }

    /// Whether the template may have asked for a file whose path in the environment passes the test.
    pub fn asks_for(&self, test: impl Fn(&Path) -> bool) -> bool {
        self.asked_files.may_be_any || self.asked_files.paths.iter().any(|it| test(it.as_ref()))
    }

    /// Whether the template has imported or included the file at this path in its environment.
    pub fn has_loaded(&self, path: &str) -> bool {
        self.asked_files.paths.iter().any(|asked| asked == path)
    }

    pub fn reads_pillar_key(&self, key: &str) -> bool {
        self.reads.iter().any(|(read, _)| match read {
            Read::PillarKey(read) => read == key,
            other => *other == Read::WholePillar,
        })
    }

    /// Whether the template met nothing that is unknown here, so that a fault in it is Salt's too.
    pub fn is_whole(&self) -> bool {
        self.gaps.is_empty()
    }

    /// Whether the rendering was made for another minion than this one.
    pub fn is_shared_with(&self, minion: &Minion) -> bool {
        self.first_minion != minion.id
    }

    pub fn grains_read(&self) -> impl Iterator<Item = &Text> {
        self.reads
            .iter()
            .filter_map(|(read, _)| if let Read::Grain(name) = read { Some(name) } else { None })
    }

    /// The grains and pillar keys that the template read, as this minion has them.
    pub fn notes(&self, view: MinionView) -> impl Iterator<Item = Note> {
        self.reads.iter().filter_map(move |(read, _)| {
            let name = match read {
                Read::Grain(name) => format!("grains.{name}"),
                Read::PillarKey(key) => format!("pillar.{key}"),
                Read::WholePillar | Read::Defaults => return None,
            };
            Some(Note::Used { name, value: read.answer(view, None), key: None })
        })
    }
}
