//! What the pattern in the box targets, and what its writer may have meant.

use std::ops::Range;
use std::sync::Arc;

use super::load::LoadedProject;
use crate::fleet::{Cx, NodeId, PatternError, Term};
use crate::suggest;

const MOST_COMPLETIONS: usize = 50;

/// The rows of the Nodes pane for one pattern.
pub struct Targets {
    pub loaded: Arc<LoadedProject>,
    pub pattern: String,
    /// Exactly what `whowins nodes` prints.
    pub nodes: Arc<[NodeId]>,
    /// The rows after those: the nodes that cannot be decided, or the preview's.
    pub doubtful: Vec<NodeId>,
    /// The pattern, with half a name finished, whose nodes `doubtful` holds.
    pub preview: Option<String>,
    pub terms: Vec<Term>,
    /// What to say about a term that matches nothing.
    pub remark: Option<String>,
}

pub fn select(loaded: &Arc<LoadedProject>, pattern: &str) -> Result<Arc<Targets>, PatternError> {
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
    let selection = loaded.fleet().select(Some(pattern), &mut Cx::default())?;
    let unmatched = selection.terms.iter().filter(|term| term.matches_nothing);
    // The last such term is the one that is being typed.
    if let Some(term) = unmatched.max_by_key(|term| term.name.end)
        && let Some(name) = pattern.get(term.name.clone())
    {
        let meant = word_meant(loaded, name);
        let verb = if term.text.starts_with('!') { "excludes" } else { "matches" };
        let guess = meant.map(|meant| format!(": {meant}?")).unwrap_or_default();
        targets.remark = Some(format!("{} {verb} nothing{guess}", term.text));
        if let Some(meant) = meant
            && selection.nodes.is_empty()
            && selection.undecided.is_empty()
        {
            targets.show_preview(replaced(pattern, term.name.clone(), meant));
        }
    }
    targets.doubtful.extend(selection.undecided);
    Ok(Arc::new(Targets { nodes: selection.nodes.into(), terms: selection.terms, ..targets }))
}

/// The shortest word that starts with `name`, or else the one that is spelled most like it.
fn word_meant<'a>(loaded: &'a LoadedProject, name: &str) -> Option<&'a str> {
    let begun = loaded.words().filter(|word| word.starts_with(name)).min_by_key(|word| word.len());
    begun.or_else(|| suggest::nearest(name, loaded.words())).filter(|meant| *meant != name)
}

impl Targets {
    /// Lists the nodes of the pattern that was probably meant, if that has any.
    fn show_preview(&mut self, pattern: String) {
        let selection = self.loaded.fleet().select(Some(&pattern), &mut Cx::default());
        self.doubtful = selection.map(|selection| selection.nodes).unwrap_or_default();
        self.preview = (!self.doubtful.is_empty()).then_some(pattern);
    }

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
pub fn completions(loaded: &LoadedProject, typed: &str) -> (usize, Vec<String>) {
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
