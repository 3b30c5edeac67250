//! Each line that reads the key, and where the key ends from there. `Enter` edits that line.

use super::{Item, Listing, NO_KEY, View, ViewInputs};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::fleet::references::Certainty;
use crate::format::write::text::counted;
use crate::insight::uses::{
    self, Ending, Follower, Lead, Link, Scope, Search, Uses, references_of,
};
use crate::project::Snapshot;
use crate::tui::look::{Line, Role, values};
use crate::tui::work::excerpt::SecretMask;
use crate::tui::work::why::{Remark, Subject};

pub static USES: View = View {
    key: "u",
    name: "Uses",
    help: "List what reads this key, and the steps and files that it ends in",
    exists: |fleet| fleet.references().is_some(),
    list,
    ..View::PLAIN
};

/// The chain is followed through this many links.
const MOST_LINKS: usize = 200;
const MOST_ENDINGS: usize = 12;
const WIDEST_CODE: usize = 48;

fn list(inputs: &ViewInputs, cx: &mut Cx) -> Result<Listing> {
    let Some(key) = &inputs.key else { return Ok(Listing::saying(USES.name, NO_KEY)) };
    let fleet = inputs.loaded.fleet();
    let search = Search::new(references_of(fleet)?);
    let mut found = Uses::among(&search.naming(key.root()), key.clone());
    let mut scope = None;
    if inputs.pattern().is_some() {
        scope
            .insert(Scope::of(fleet, inputs.targets.nodes.to_vec(), cx)?)
            .narrow(&search, &mut found);
    }
    let links = Follower::new(&search, scope.as_ref(), MOST_LINKS).links(&found);
    let mut mask = SecretMask::new(inputs.secrets);
    if let Some(node) = &inputs.node {
        mask.learn_node(&inputs.loaded, node);
    }
    let mut rows = Rows { files: search.references.snapshot(), mask, items: Vec::new() };
    rows.add(&links, 0, "");

    let mut title = Line::plain("What reads ").and(key.to_string(), Role::Strong);
    if let Some(pattern) = inputs.pattern() {
        title = title.and(" on ", Role::Text).and(pattern, Role::Strong);
    }
    let mut intro = Vec::from_iter(links.is_empty().then(|| Line::muted("Nothing reads it.")));
    intro.extend(
        found.gaps().iter().map(|gap| Line::of("? ", Role::Warning).then(values::diagnostic(gap))),
    );
    Ok(Listing {
        title,
        summary: Line::muted(counted(found.lines().len(), "line")),
        intro,
        items: rows.items,
        command: Some(inputs.limited_command(&["uses", &key.to_string()])),
        ..Listing::default()
    })
}

struct Rows<'a> {
    files: &'a Snapshot,
    mask: SecretMask,
    items: Vec<Item>,
}

impl Rows<'_> {
    /// Adds a row for each line. What reads a value in turn folds under the value's last line.
    fn add(&mut self, links: &[Link], depth: usize, parent: &str) {
        for link in links {
            let mut id = String::new();
            for line in &link.lines {
                id = format!("{parent}>{}", line.spot.at);
                self.items.push(Item { id: id.clone(), depth, ..self.item(link, line) });
            }
            if let Lead::Name(_, Some(further)) = &link.lead {
                self.add(further, depth + 1, &id);
            }
        }
    }

    fn item(&self, link: &Link, line: &uses::Line) -> Item {
        let at = line.spot.at;
        let is_maybe = line.certainty == Certainty::Maybe;
        let mark = if is_maybe { Line::of("? ", Role::Warning) } else { Line::default() };
        let code = self.mask.masked_line(self.files, at).unwrap_or_else(|| Line::plain(&line.text));
        let words =
            if is_maybe { "It computes a name that may be this one:" } else { "Enter edits" };
        let mut remarks = vec![Remark::new(Line::plain(words), Some(at))];
        let endings = link.endings().into_iter().take(MOST_ENDINGS);
        remarks.extend(endings.map(|it| Remark::labelled(arrow(), described(it), Some(it.at))));
        Item {
            cells: vec![values::origin(at), mark.then(code).cut(WIDEST_CODE), lead(link)],
            subject: Subject::Remarks { title: "Where it ends".to_owned(), remarks },
            origin: Some(at),
            starts_unfolded: true,
            ..Item::default()
        }
    }
}

fn arrow() -> Line {
    Line::muted("→")
}

/// Where a link leads, in a few words.
fn lead(link: &Link) -> Line {
    let words = match &link.lead {
        Lead::Name(name, _) => Line::of(name, Role::Key),
        Lead::Steps(endings) => match endings.as_slice() {
            [] => return Line::default(),
            [first, others @ ..] => {
                let named = first.writes.as_ref().map(|path| Line::of(path, Role::String));
                let more =
                    if others.is_empty() { String::new() } else { format!(" +{}", others.len()) };
                named.unwrap_or_else(|| Line::muted(&first.label)).and(more, Role::Muted)
            }
        },
    };
    arrow().gap(1).then(words)
}

fn described(ending: &Ending) -> Line {
    match &ending.writes {
        Some(path) => Line::of(path, Role::String).and(format!(" by {}", ending.label), Role::Text),
        None => Line::plain(&ending.label),
    }
}
