//! Finding one top file, and reading what it renders to.

use std::sync::{Arc, OnceLock};

use super::plain::plain_lines;
use super::runs::LiftedRuns;
use super::{TargetBlock, TopEntry, TopFault};
use crate::diagnostic::Diagnostic;
use crate::fleet::Cx;
use crate::project::Memo;
use crate::python;
use crate::salt::master::Master;
use crate::salt::render::{Rendering, Template};
use crate::salt::target::{Nodegroups, Target};
use crate::salt::tree::{Environment, File, NoFile, dangling_link};
use crate::salt::{MinionView, yaml};
use crate::value::{Kind, Origin, Text, Value};

type Result<T> = std::result::Result<T, TopFault>;

/// The top files of one environment, once they are found.
#[derive(Default)]
pub struct Tops {
    main: OnceLock<std::result::Result<TopTemplate, NoFile>>,
    /// Without this table, `vars --all` takes 7 times the work where 50 targets are included.
    included: Memo<Text, Option<Arc<TopTemplate>>>,
}

/// A top file before it is rendered for a minion.
pub(super) struct TopTemplate {
    template: Template<Result<TopFile>>,
    runs: LiftedRuns,
    plain_part: OnceLock<Option<TopFile>>,
}

/// A rendered top file.
#[derive(Default)]
pub(super) struct TopFile {
    /// The names of the top files that it includes, each with its line.
    pub includes: Vec<(Text, Origin)>,
    /// The targets of each environment that has any.
    pub sections: Vec<(Text, Vec<Arc<TargetBlock>>)>,
}

impl Environment {
    pub fn top_file(&self, master: &Master) -> std::result::Result<File, NoFile> {
        self.file(master.settings.top_name())
    }

    pub(super) fn main_top(&self, master: &Master, cx: &mut Cx) -> Option<&TopTemplate> {
        let find = || self.top_file(master).map(|file| TopTemplate::new(file, master));
        let found = self.tops.main.get_or_init(find);
        match found {
            Ok(top) => cx.gaps.extend(top.template.file.doubt.clone()),
            Err(absent) => cx.gaps.extend(absent.dangling_link.map(dangling_link)),
        }
        found.as_ref().ok()
    }

    pub(super) fn included_top(&self, name: &Text, master: &Master) -> Option<Arc<TopTemplate>> {
        self.tops.included.get_or_make(name, || {
            let file = self.sls_file(name).ok()?;
            self.consult(&file);
            Some(Arc::new(TopTemplate::new(file, master)))
        })
    }
}

impl TopTemplate {
    fn new(file: File, master: &Master) -> Self {
        let source = file.source;
        let mut runs = LiftedRuns::default();
        let template = Template::top_file(file, master, |text| {
            let (lifted, rest) = LiftedRuns::lift(text, source, &master.nodegroups);
            runs = lifted;
            rest
        });
        Self { template, runs, plain_part: OnceLock::new() }
    }

    /// What the file says outside its Jinja, if that is a top file by itself.
    pub fn plain_part(&self, master: &Master) -> Option<&TopFile> {
        let read = || {
            let File { files, path, source, .. } = &self.template.file;
            let text = plain_lines(&files.read_text(path).ok()?);
            self.read(&yaml::parse(text.as_bytes(), *source).ok()?, &master.nodegroups).ok()
        };
        self.plain_part.get_or_init(read).as_ref()
    }

    pub fn render(
        &self,
        view: MinionView,
        environment: &Environment,
    ) -> Arc<Rendering<Result<TopFile>>> {
        let read = |document: Value| self.read(&document, &view.master.nodegroups);
        self.template.render(view, environment, None, read)
    }

    fn read(&self, document: &Value, nodegroups: &Nodegroups) -> Result<TopFile> {
        let mut file = TopFile::default();
        // That the document is unknown is a gap already.
        if matches!(document.kind, Kind::Unknown(_)) {
            return Ok(file);
        }
        let Some(sections) = document.as_map() else {
            let message = format!("a top file is a dictionary, not {}", document.type_name());
            return Err(TopFault::Crash(Diagnostic::at(document.origin, message)));
        };
        for (name, body) in sections.iter() {
            if name.as_str() == Some("include") {
                file.includes = read_includes(body)?;
                continue;
            }
            let blocks = self.read_section(body, nodegroups)?;
            if !blocks.is_empty() {
                file.sections.push((name.text().as_ref().into(), blocks));
            }
        }
        Ok(file)
    }

    /// The targets of one environment, with each lifted run back in its place.
    fn read_section(
        &self,
        section: &Value,
        nodegroups: &Nodegroups,
    ) -> Result<Vec<Arc<TargetBlock>>> {
        let Kind::Map(targets) = &section.kind else {
            if python::members(section).is_some_and(|members| members.is_empty()) {
                return Ok(Vec::new());
            }
            let message = format!("this environment has {}, not targets", section.type_name());
            return Err(TopFault::void(section.origin, message));
        };
        let lifted: Vec<_> =
            targets.keys().filter_map(|target| self.runs.run_for(target)).collect();
        let mut blocks = Vec::new();
        let mut entries = Vec::new();
        for (target, list) in targets.iter() {
            if let Some(run) = self.runs.run_for(target) {
                blocks.push(Arc::new(TargetBlock::new(std::mem::take(&mut entries))));
                blocks.push(run.clone());
                continue;
            }
            let mut entry = TopEntry::read(target, list, nodegroups)?;
            // yamlex's strings turn into text with quotes around them, which is no address.
            if entry.matcher == "ipcidr" && self.template.is_yamlex() {
                entry.target = Ok(Target::Nobody);
            }
            // The YAML parser has not seen the lifted targets, so it cannot have noticed this.
            if let Some(twin) = lifted.iter().find_map(|run| run.entries.get(&entry.text)) {
                let mut places = [list.origin, twin.origin];
                places.sort_by_key(|origin| origin.line);
                return Err(TopFault::Unrendered(yaml::repeated_key(target, places[0], places[1])));
            }
            entries.push(entry);
        }
        if !entries.is_empty() {
            blocks.push(Arc::new(TargetBlock::new(entries)));
        }
        Ok(blocks)
    }
}

/// The names under `include`, each once.
fn read_includes(list: &Value) -> Result<Vec<(Text, Origin)>> {
    let no_list = || TopFault::Crash(Diagnostic::at(list.origin, "include takes a list"));
    let mut includes: Vec<(Text, Origin)> = Vec::new();
    for item in python::members(list).ok_or_else(no_list)?.iter() {
        if let Some(name) = item.as_str()
            && includes.iter().all(|(known, _)| known != name)
        {
            includes.push((name.into(), item.origin));
        }
    }
    Ok(includes)
}
