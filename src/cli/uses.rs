//! `uses KEY`: each line that reads a key, and where the key ends from there.

use unicode_width::UnicodeWidthStr;

use super::style::{DATA, DOUBTFUL, FAINT, PLACE, PLAIN, Paint, STRONG};
use super::{Command, CommandResult, Format, Session, Verdict, arguments, output, report};
use crate::diagnostic::Diagnostic;
use crate::fleet::references::Certainty;
use crate::format::write::text::{counted, some_of};
use crate::insight::uses::{Ending, Follower, Lead, Link, Scope, Search, Use, Uses, references_of};
use crate::value::{OrderedSet, Value, record};

/// Text follows the chain through this many links, unless `--verbose` is given.
const MAX_LINKS: usize = 40;
/// How many of the steps that render one template are named, and how many files in the first line.
const MAX_NAMED: usize = 3;
/// A longer line of code is cut.
const MAX_CODE_COLUMNS: usize = 90;

pub const USES: Command = Command {
    name: "uses",
    about: "List each line that reads a key, and the steps and files that it ends in",
    arguments: || {
        let limit =
            arguments::limit().help("Only what can run on the nodes that this pattern targets");
        vec![arguments::key(), limit]
    },
    formats: Format::USUAL,
    run,
};

fn run(session: &mut Session) -> CommandResult {
    let opened = session.open(&[])?;
    let fleet = &*opened.fleet;
    let search = Search::new(references_of(fleet)?);
    let mut uses = Uses::typed(&search, session.parsed.required("KEY"));
    session.cx.gaps.extend(uses.gaps());
    let mut scope = None;
    if let Some(limit) = session.parsed.value("limit") {
        let nodes = session.targets(fleet, None, Some(limit))?;
        scope.insert(Scope::of(fleet, nodes, &mut session.cx)?).narrow(&search, &mut uses);
    }
    let Session { out, parsed, .. } = session;
    if out.is_data() {
        out.data(&uses.lines().into_iter().map(as_data).collect())?;
    } else if !uses.uses.is_empty() {
        let verbosity = parsed.verbosity();
        let links = Follower::new(&search, scope.as_ref(), verbosity.most(MAX_LINKS)).links(&uses);
        let printer = Printer { paint: out.paint, most_steps: verbosity.most(MAX_NAMED) };
        out.raw(&printer.title(&uses, &links))?;
        out.raw(&printer.links(&links, 0))?;
    }
    if uses.uses.is_empty() {
        out.flush()?;
        let place = if scope.is_some() { " on these nodes" } else { "" };
        report::note(&Diagnostic::new(format!("nothing reads {}{place}", uses.key)));
        return Ok(Verdict::Undefined);
    }
    // The process ends next, and freeing each file would only delay the prompt.
    std::mem::forget(search);
    Ok(Verdict::Yes)
}

fn as_data(found: &Use) -> Value {
    let maybe = (found.certainty == Certainty::Maybe).then(|| true.into());
    record(output::place_fields(found.spot.at).into_iter().chain([("maybe", maybe)]))
}

struct Printer {
    paint: Paint,
    most_steps: usize,
}

impl Printer {
    fn title(&self, uses: &Uses, links: &[Link]) -> String {
        let lines = uses.lines();
        let maybe = lines.iter().filter(|found| found.certainty == Certainty::Maybe).count();
        let mut title = self.paint.with(STRONG, uses.key.to_string());
        title += &match (lines.len() - maybe, maybe) {
            (0, _) => format!(" may be read on {}", counted(maybe, "line")),
            (certain, 0) => format!(" is read on {}", counted(certain, "line")),
            (certain, _) => {
                format!(" is read on {}, and maybe on {maybe} more", counted(certain, "line"))
            }
        };
        let is_certain =
            |link: &&Link| link.lines.iter().any(|it| it.certainty == Certainty::Certain);
        let endings = links.iter().filter(is_certain).flat_map(Link::endings);
        let files: OrderedSet<_> = endings.filter_map(|ending| ending.writes.as_ref()).collect();
        if !files.is_empty() {
            title += &format!(
                "; it ends in {}",
                self.paint.with(DATA, some_of(files.iter(), MAX_NAMED))
            );
        }
        title + "\n\n"
    }

    fn links(&self, links: &[Link], depth: usize) -> String {
        let paint = self.paint;
        let indent = "    ".repeat(depth);
        let mut text = String::new();
        for link in links {
            let places = link.lines.iter().map(|line| line.spot.at.to_string().width());
            let width = places.max().unwrap_or_default();
            for line in &link.lines {
                let place = paint.with(PLACE, format!("{:width$}", line.spot.at));
                let maybe = if line.certainty == Certainty::Maybe { "maybe  " } else { "" };
                let code = paint.with_tabs(PLAIN, &shortened(&line.text), " ");
                let row = format!("{indent}{place}  {}{code}", paint.with(DOUBTFUL, maybe));
                text += row.trim_end();
                text.push('\n');
            }
            let arrow = format!("{indent}  {} ", paint.with(FAINT, "→"));
            match &link.lead {
                Lead::Steps(endings) => {
                    for ending in endings.iter().take(self.most_steps) {
                        text += &format!("{arrow}{}\n", self.ending(ending, link));
                    }
                    if endings.len() > self.most_steps {
                        text += &indent;
                        text += &paint.rest(endings.len(), self.most_steps, "--verbose");
                    }
                }
                Lead::Name(name, further) => {
                    let is_unread = further.as_ref().is_some_and(Vec::is_empty);
                    let remark = if is_unread { ", which nothing reads" } else { "" };
                    text += &format!(
                        "{arrow}{}{}\n",
                        paint.with(STRONG, name),
                        paint.with(FAINT, remark)
                    );
                    text += &self.links(further.as_deref().unwrap_or_default(), depth + 1);
                }
            }
        }
        text
    }

    /// A step, with its place unless the lines above it are in it.
    fn ending(&self, ending: &Ending, link: &Link) -> String {
        let is_around = link.lines.iter().any(|line| line.spot.at.source == ending.at.source);
        let place = if is_around { String::new() } else { format!(" ({})", ending.at) };
        let step = self.paint.with(FAINT, format!("{}{place}", shortened(&ending.label)));
        match &ending.writes {
            Some(path) => format!("{}  {step}", self.paint.with(DATA, path)),
            None => step,
        }
    }
}

fn shortened(code: &str) -> String {
    match code.char_indices().nth(MAX_CODE_COLUMNS) {
        Some((end, _)) => format!("{}…", &code[..end]),
        None => code.to_owned(),
    }
}
