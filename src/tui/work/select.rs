//! What the pattern in the box targets, and what its writer may have meant.

use std::ops::Range;
use std::sync::Arc;

use super::load::Loaded;
use crate::fleet::{Cx, NodeId, PatternError, Term};
use crate::suggest;

const MOST_COMPLETIONS: usize = 50;

pub struct Targets {
    pub loaded: Arc<Loaded>,
    pub pattern: String,
    /// Exactly what `whowins nodes` prints.
    pub nodes: Arc<[NodeId]>,
    /// The rows after those: the nodes that cannot be decided, or the preview's.
    pub doubtful: Vec<NodeId>,
    /// The pattern, with half a name finished, whose nodes `doubtful` holds.
    pub preview: Option<String>,
    pub terms: Vec<Term>,
    /// On a term that matches nothing.
    pub remark: Option<String>,
}

pub fn select(loaded: &Arc<Loaded>, pattern: &str) -> Result<Arc<Targets>, PatternError> {
    let mut targets = Targets {
        loaded: loaded.clone(),
        pattern: pattern.to_owned(),
        nodes: loaded.all.clone(),
        doubtful: Vec::new(),
        preview: None,
        terms: Vec::new(),
        remark: None,
    };
    if pattern.trim().is_empty() {
        return Ok(Arc::new(targets));
    }
    let select = |pattern: &str| loaded.fleet().select(Some(pattern), &mut Cx::default());
    let selection = select(pattern)?;
    let idle =
        selection.terms.iter().filter(|term| term.matches_nothing).max_by_key(|term| term.name.end);
    if let Some((term, name)) = idle.and_then(|term| Some((term, pattern.get(term.name.clone())?)))
    {
        let begun =
            loaded.words().filter(|word| word.starts_with(name)).min_by_key(|word| word.len());
        let meant =
            begun.or_else(|| suggest::nearest(name, loaded.words())).filter(|meant| *meant != name);
        let verb = if term.text.starts_with('!') { "excludes" } else { "matches" };
        let guess = meant.map(|meant| format!(": {meant}?")).unwrap_or_default();
        targets.remark = Some(format!("{} {verb} nothing{guess}", term.text));
        if let Some(meant) =
            meant.filter(|_| selection.nodes.is_empty() && selection.undecided.is_empty())
        {
            let finished = replaced(pattern, term.name.clone(), meant);
            targets.doubtful = select(&finished).map(|preview| preview.nodes).unwrap_or_default();
            targets.preview = (!targets.doubtful.is_empty()).then_some(finished);
        }
    }
    targets.doubtful.extend(selection.undecided);
    Ok(Arc::new(Targets { nodes: selection.nodes.into(), terms: selection.terms, ..targets }))
}

impl Targets {
    pub fn rows(&self) -> usize {
        self.nodes.len() + self.doubtful.len()
    }

    pub fn row(&self, at: usize) -> Option<NodeId> {
        self.nodes.get(at).or_else(|| self.doubtful.get(at - self.nodes.len())).copied()
    }

    pub fn row_of(&self, name: &str) -> Option<usize> {
        let node = self.loaded.fleet().nodes().id(name)?;
        self.nodes.iter().chain(&self.doubtful).position(|row| *row == node)
    }

    pub fn undecided(&self) -> usize {
        if self.preview.is_some() { 0 } else { self.doubtful.len() }
    }
}

/// Where the last word of `typed` starts, and the words that could finish it, best first.
pub fn completions(loaded: &Loaded, typed: &str) -> (usize, Vec<String>) {
    // A colon joins terms in one language and is part of a word in another, so both are tried.
    let after = |separators: &[char]| typed.rfind(separators).map_or(0, |at| at + 1);
    let starts = [after(&[' ', ',', '&', '!', '(']), after(&[' ', ',', '&', '!', '(', ':'])];
    let begun = starts.into_iter().map(|start| {
        let words = loaded.words().filter(|word| word.starts_with(&typed[start..]));
        (start, words.take(MOST_COMPLETIONS).collect())
    });
    let fuzzy =
        starts.into_iter().map(|start| (start, suggest::ranked(&typed[start..], loaded.words())));
    let (start, words) =
        begun.chain(fuzzy).find(|(_, words)| !words.is_empty()).unwrap_or_default();
    (start, words.into_iter().take(MOST_COMPLETIONS).map(str::to_owned).collect())
}

fn replaced(text: &str, part: Range<usize>, with: &str) -> String {
    let mut text = text.to_owned();
    text.replace_range(part, with);
    text
}
