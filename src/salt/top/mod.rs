//! Top files: which SLS files a minion gets, and in which order (`Pillar.get_top` and `top_matches`).

mod block;
mod runs;

use std::sync::{Arc, OnceLock};

use block::Block;
pub use block::Entry;
use indexmap::IndexMap;
use runs::Runs;

use super::Job;
use super::doubt::Doubt;
use super::master::Master;
use super::render::Template;
use super::target::{Nodegroups, Target, Verdict};
use super::tree::{Environment, File, Tree, dangling_link};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::project::Memo;
use crate::python;
use crate::value::{Kind, Origin, Source, Text, Value};

/// The top files of a tree, as one minion sees them.
#[derive(Default)]
pub struct Top {
    /// In the order in which they are applied.
    pub sections: Vec<Section>,
    /// Why a top file gives nothing.
    pub faults: Vec<Diagnostic>,
    /// The files that top files import, and that are not here.
    pub missing_imports: Vec<Source>,
    /// A template met something unknown, which may be the cause of those.
    pub has_gaps: bool,
    /// The included top files that do not exist: environment, name and place.
    pub missing: Vec<(Text, Text, Origin)>,
}

/// All that the top files say of one environment.
pub struct Section {
    pub environment: Text,
    pub blocks: Vec<Arc<Block>>,
    /// More than one file has this section, so a target may come again.
    is_pooled: bool,
}

/// The top files of one environment, once they are found.
#[derive(Default)]
pub struct Tops {
    main: OnceLock<std::result::Result<TopTemplate, Option<Source>>>,
    included: Memo<Text, Option<Arc<TopTemplate>>>,
}

struct TopTemplate {
    template: Template<std::result::Result<TopFile, Fault>>,
    runs: Runs,
}

#[derive(Default)]
struct TopFile {
    includes: Vec<(Text, Origin)>,
    sections: Vec<(Text, Vec<Arc<Block>>)>,
}

/// What a malformed top file does to Salt.
#[derive(Clone)]
pub enum Fault {
    /// This file gives nothing.
    Unrendered(Diagnostic),
    /// No top file gives anything.
    Void(Diagnostic),
    /// The master sends no pillar at all.
    Crash(Diagnostic),
}

impl Fault {
    fn void(origin: Origin, message: String) -> Self {
        Self::Void(
            Diagnostic::at(origin, message)
                .with_help("for this, Salt drops all that the top files say"),
        )
    }
}

/// An error at which the master gives up on a minion.
pub fn crash(cause: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("{}, so the master sends no pillar", cause.message), ..cause }
}

impl Top {
    pub fn read(job: Job, tree: &Tree, pillarenv: Option<&str>, cx: &mut Cx) -> Result<Self> {
        let only_base = job.master.text("pillar_source_merging_strategy") == Some("none");
        let only = pillarenv.or(only_base.then_some("base"));
        let mut top = Self::default();
        let mut is_void = false;
        for environment in tree
            .environments()
            .filter(|environment| only.is_none_or(|only| environment.name == only))
        {
            let Some(main) = environment.main_top(job.master, cx) else { continue };
            let includes = match top.add(main, job, environment, cx) {
                Ok(includes) => includes,
                // Salt reads the top files of all environments in one `try`.
                Err(fault @ Fault::Unrendered(_)) => {
                    top.report(fault, cx)?;
                    break;
                }
                Err(fault) => {
                    is_void |= top.report(fault, cx)?;
                    continue;
                }
            };
            for (name, origin) in includes {
                match environment.included_top(&name, job.master) {
                    Some(included) => {
                        if let Err(fault) = top.add(&included, job, environment, cx) {
                            is_void |= top.report(fault, cx)?;
                        }
                    }
                    None => {
                        top.missing.push((environment.name.clone(), name.clone(), origin));
                        let absent = Diagnostic::at(
                            origin,
                            format!("there is no top file {name}; Salt goes on without it"),
                        );
                        cx.warn(environment.with_near_miss(absent, &name));
                    }
                }
            }
        }
        top.sections
            .retain(|section| !is_void && pillarenv.is_none_or(|only| section.environment == only));
        if let Some(order) = job.master.option("env_order").and_then(Value::as_list) {
            let place = |name: &str| order.iter().position(|listed| listed.as_str() == Some(name));
            top.sections.sort_by_key(|section| place(&section.environment).unwrap_or(usize::MAX));
        }
        Ok(top)
    }

    /// Adds a file's sections, and returns the top files that it includes.
    fn add(
        &mut self,
        top: &TopTemplate,
        job: Job,
        environment: &Environment,
        cx: &mut Cx,
    ) -> std::result::Result<Vec<(Text, Origin)>, Fault> {
        let read = |document: Value| TopFile::read(&document, top, &job.master.nodegroups);
        let rendering = top.template.render(job, environment, None, read);
        rendering.report(cx);
        self.missing_imports.extend(rendering.missing_import);
        self.has_gaps |= !rendering.is_whole();
        let file = rendering.data.as_ref().map_err(|cause| Fault::Unrendered(cause.clone()))?;
        let file = file.as_ref().map_err(Fault::clone)?;
        for (environment, blocks) in file.sections.iter().cloned() {
            match self.sections.iter_mut().find(|section| section.environment == environment) {
                Some(section) => {
                    section.blocks.extend(blocks);
                    section.is_pooled = true;
                }
                None => self.sections.push(Section { environment, blocks, is_pooled: false }),
            }
        }
        Ok(file.includes.clone())
    }

    /// Whether the fault voids all top files.
    fn report(&mut self, fault: Fault, cx: &mut Cx) -> Result<bool> {
        let is_void = matches!(fault, Fault::Void(_));
        let cause = match fault {
            Fault::Unrendered(cause) | Fault::Void(cause) => cause,
            Fault::Crash(cause) => return Err(crash(cause)),
        };
        cx.gap(cause.clone());
        self.faults.push(cause);
        Ok(is_void)
    }
}

impl Section {
    /// The targets that match, weakest first.
    pub fn matching(&self, job: Job, cx: &mut Cx) -> Result<Vec<&Arc<Entry>>> {
        let (mut matching, mut undecided) = (Vec::new(), IndexMap::<Doubt, Vec<&Entry>>::new());
        for entry in self.in_order(|block| block.candidates(job.minion)) {
            match job.test(entry.target.as_ref().map_err(|cause| crash(cause.clone()))?) {
                Verdict::Yes => matching.push(entry),
                Verdict::No => {}
                Verdict::Undecided(why) => undecided.entry(why).or_default().push(entry),
                Verdict::Broken(why) => return Err(crash(Diagnostic::at(entry.origin, why))),
            }
        }
        for (why, entries) in undecided {
            let more = if entries.len() > 1 { " and others like it are" } else { " is" };
            let consequence = format!("the target {}{more} taken not to match", entries[0].text);
            cx.gap(why.gap(&consequence).or_at(entries[0].origin));
        }
        Ok(matching)
    }

    /// All targets, weakest first.
    pub fn entries(&self) -> Vec<&Arc<Entry>> {
        self.in_order(|block| (0..block.entries.len()).collect())
    }

    /// Whether `ignore_missing` covers this name. Salt does not ask under which target it stands.
    pub fn excuses(&self, name: &str) -> bool {
        self.blocks.iter().any(|block| block.excuses(name))
    }

    /// A target that comes again replaces the earlier list, and keeps the earlier position.
    fn in_order(&self, positions: impl Fn(&Block) -> Vec<usize>) -> Vec<&Arc<Entry>> {
        let mut placed = Vec::new();
        for (number, block) in self.blocks.iter().enumerate() {
            for position in positions(block) {
                let entry = &block.entries[position];
                let mut first = (number, position);
                if self.is_pooled {
                    let mut places =
                        (self.blocks.iter().enumerate()).filter_map(|(number, block)| {
                            Some((number, block.entries.get_index_of(&entry.text)?))
                        });
                    if places.clone().next_back() != Some(first) {
                        continue;
                    }
                    first = places.next().unwrap_or(first);
                }
                placed.push(((entry.order, first), entry));
            }
        }
        placed.sort_by_key(|(place, _)| *place);
        placed.into_iter().map(|(_, entry)| entry).collect()
    }
}

impl Environment {
    fn main_top(&self, master: &Master, cx: &mut Cx) -> Option<&TopTemplate> {
        let found = self
            .tops
            .main
            .get_or_init(|| self.top_file(master).map(|file| TopTemplate::new(file, master)));
        match found {
            Ok(top) => cx.gaps.extend(top.template.file.doubt.clone()),
            Err(link) => cx.gaps.extend(link.map(dangling_link)),
        }
        found.as_ref().ok()
    }

    pub fn top_file(&self, master: &Master) -> std::result::Result<File, Option<Source>> {
        self.file(master.top_name())
    }

    fn included_top(&self, name: &Text, master: &Master) -> Option<Arc<TopTemplate>> {
        self.tops.included.get_or_make(name, || {
            Some(Arc::new(TopTemplate::new(
                self.sls_file(name).ok().inspect(|file| self.consult(file))?,
                master,
            )))
        })
    }
}

impl TopTemplate {
    fn new(file: File, master: &Master) -> Self {
        let (source, mut runs) = (file.source, Runs::default());
        let template = Template::rewritten(file, master, |text| {
            let (lifted, rest) = Runs::lift(text, source, &master.nodegroups);
            runs = lifted;
            rest
        });
        Self { template, runs }
    }
}

impl TopFile {
    fn read(
        document: &Value,
        top: &TopTemplate,
        nodegroups: &Nodegroups,
    ) -> std::result::Result<Self, Fault> {
        // That it is unknown is a gap already.
        if matches!(document.kind, Kind::Unknown(_)) {
            return Ok(Self::default());
        }
        let Some(sections) = document.as_map() else {
            let message = format!("a top file is a dictionary, not {}", document.type_name());
            return Err(Fault::Crash(Diagnostic::at(document.origin, message)));
        };
        let mut file = Self::default();
        for (name, body) in sections.iter() {
            if name.as_str() == Some("include") {
                let no_list = || Fault::Crash(Diagnostic::at(body.origin, "include takes a list"));
                for item in python::members(body).ok_or_else(no_list)?.iter() {
                    let name = item
                        .as_str()
                        .filter(|name| file.includes.iter().all(|(known, _)| known != name));
                    file.includes.extend(name.map(|name| (name.into(), item.origin)));
                }
                continue;
            }
            let blocks = blocks_of(body, top, nodegroups)?;
            if !blocks.is_empty() {
                file.sections.push((name.text().as_ref().into(), blocks));
            }
        }
        Ok(file)
    }
}

fn blocks_of(
    section: &Value,
    top: &TopTemplate,
    nodegroups: &Nodegroups,
) -> std::result::Result<Vec<Arc<Block>>, Fault> {
    let runs = &top.runs;
    let targets = match &section.kind {
        Kind::Map(targets) => targets,
        _ if python::members(section).is_some_and(|members| members.is_empty()) => {
            return Ok(Vec::new());
        }
        _ => {
            return Err(Fault::void(
                section.origin,
                format!("this environment has {}, not targets", section.type_name()),
            ));
        }
    };
    let lifted: Vec<_> = targets.keys().filter_map(|target| runs.behind(target)).collect();
    let (mut blocks, mut entries) = (Vec::new(), Vec::new());
    for (target, list) in targets.iter() {
        if let Some(run) = runs.behind(target) {
            blocks.extend([Arc::new(Block::new(std::mem::take(&mut entries))), run.clone()]);
            continue;
        }
        let mut entry = Entry::read(target, list, nodegroups)?;
        // yamlex's strings turn into text with quotes around them, which is no address.
        if entry.matcher == "ipcidr" && top.template.is_yamlex() {
            entry.target = Ok(Target::Nobody);
        }
        if let Some(twin) = lifted.iter().find_map(|run| run.entries.get(&entry.text)) {
            let (first, second) = if twin.origin.line < list.origin.line {
                (twin.origin, list.origin)
            } else {
                (list.origin, twin.origin)
            };
            return Err(Fault::Unrendered(super::yaml::repeated_key(target, first, second)));
        }
        entries.push(entry);
    }
    blocks.extend((!entries.is_empty()).then(|| Arc::new(Block::new(entries))));
    Ok(blocks)
}
