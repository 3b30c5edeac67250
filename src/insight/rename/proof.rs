//! The proof of a rename: each node's values, steps and files before it and after it.

use std::sync::Arc;

use super::{Reason, Refusal, Rename, last_name};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::catalog::Catalog;
use crate::fleet::references::Certainty;
use crate::fleet::steps::{FileQuestion, NodeFile, Step};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::write::text::counted;
use crate::insight::each::for_each;
use crate::insight::uses::{Uses, references_of};
use crate::open::Project;
use crate::value::{Key, KeyPath, Kind, Map, Source, Text, Value};

pub struct Proved {
    pub nodes: usize,
    /// The sources that were not read, and so might hold the key.
    pub unread: Vec<Diagnostic>,
}

pub fn compare(
    before: &Project,
    after: &Project,
    rename: &Rename,
    cx: &mut Cx,
) -> std::result::Result<Proved, Refusal> {
    let changes = |cause: Diagnostic| {
        let message = format!("the rename is not safe: {}", cause.message);
        Reason::Changes.because(Diagnostic { message, ..cause })
    };
    let mut own = cx.sibling();
    let old_fleets = fleets(before, &mut own)?;
    let new_fleets = fleets(after, &mut cx.sibling()).map_err(changes)?;
    same_places(&*old_fleets[0].0, &*new_fleets[0].0, rename).map_err(changes)?;
    let mut nodes = 0;
    let mut failing = 0;
    for ((old, view), (new, _)) in old_fleets.iter().zip(&new_fleets) {
        let pair = Pair { before: &**old, after: &**new, old: &rename.old, new: &rename.new };
        let all = old.everyone(&mut own).map_err(|error| error.in_pattern(""))?;
        let compare = |node: &NodeId, cx: &mut Cx| pair.compare(*node, *view, cx);
        let count = |_: &NodeId, does_load: bool| {
            nodes += usize::from(*view == View::Whole);
            failing += usize::from(*view == View::Whole && !does_load);
            Ok(())
        };
        for_each(&all, &mut own, compare, count).map_err(changes)?;
    }
    if failing > 0 {
        let nodes = counted(failing, "node");
        cx.warn(Diagnostic::new(format!(
            "the tool fails for {nodes}, before the rename and after"
        )));
    }
    let unread = own.gaps.into_iter().filter(|gap| gap.unavailable().is_some());
    Ok(Proved { nodes, unread: unread.collect() })
}

/// What is compared for a fleet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    Whole,
    /// It is the project with its templates rendered, whose steps and files are compared elsewhere.
    Values,
}

type ViewedFleet = (Arc<dyn Fleet>, View);

/// The project's fleet, those that share files with it, and the first one with rendered values.
fn fleets(project: &Project, cx: &mut Cx) -> Result<Vec<ViewedFleet>> {
    let fleet = project.open(cx)?.fleet;
    let companions = fleet.checks().map(|checks| checks.companions()).unwrap_or_default();
    let all = [fleet.clone()].into_iter().chain(companions);
    let mut fleets: Vec<_> = all.map(|fleet| (fleet, View::Whole)).collect();
    if let Some(flag) = fleet.render_flag() {
        let mut rendered = project.clone();
        rendered.chosen.set(flag, Vec::new());
        fleets.push((rendered.open(&mut cx.sibling())?.fleet, View::Values));
    }
    Ok(fleets)
}

/// Fails unless each line that read or set the old key reads or sets the new one. This holds for
/// code that no node runs too. It finds a local of the new name, and a name that does not parse.
fn same_places(before: &dyn Fleet, after: &dyn Fleet, rename: &Rename) -> Result<()> {
    let places = |fleet, key| {
        let uses = Uses::of_path(references_of(fleet)?, key);
        let certain = uses.uses.iter().filter(|found| found.certainty == Certainty::Certain);
        let spots = certain.map(|found| &found.spot).chain(&uses.definitions);
        let places = spots.map(|spot| spot.at).filter(|at| !uses.encrypted.contains(&at.source));
        Ok::<_, Diagnostic>(Vec::from_iter(places))
    };
    let old = places(before, &rename.old)?;
    let new = places(after, &rename.new)?;
    match old.iter().enumerate().find(|(index, at)| new.get(*index) != Some(at)) {
        Some((_, at)) => {
            Err(Diagnostic::at(*at, format!("here {} would mean something else", rename.new)))
        }
        None => Ok(()),
    }
}

struct Pair<'a> {
    before: &'a dyn Fleet,
    after: &'a dyn Fleet,
    old: &'a KeyPath,
    new: &'a KeyPath,
}

impl Pair<'_> {
    /// Fails at the first difference. Returns whether the tool gets through the node at all.
    fn compare(&self, node: NodeId, view: View, cx: &mut Cx) -> Result<bool> {
        let name = self.before.nodes().name(node);
        let lost = || Diagnostic::new(format!("there would be no node {name}"));
        let nodes = [node, self.after.nodes().id(name).ok_or_else(lost)?];
        let mut does_load =
            self.same(nodes, cx, |fleet, node, cx| fleet.resolve(node, cx), Self::data)?;
        if view == View::Values || self.before.steps().is_none_or(|steps| !steps.has_code()) {
            return Ok(does_load);
        }
        // What only a live node can tell holds no key, but a file that is absent or locked may.
        let mut of_code = Cx::default();
        does_load &= self.compare_code(nodes, &mut of_code)?;
        let is_of_file = |gap: &Diagnostic| gap.unavailable().is_some_and(Source::is_file);
        cx.gaps.extend(of_code.gaps.into_iter().filter(is_of_file));
        Ok(does_load)
    }

    fn compare_code(&self, nodes: [NodeId; 2], cx: &mut Cx) -> Result<bool> {
        let mut does_load = true;
        if self.before.catalogs().is_some() {
            let compile = |fleet: &dyn Fleet, node, cx: &mut Cx| {
                fleet.catalogs().map_or_else(|| Ok(Catalog::default()), |it| it.compile(node, cx))
            };
            does_load &= self.same(nodes, cx, compile, Self::catalogs)?;
        }
        let steps = |fleet: &dyn Fleet, node, cx: &mut Cx| {
            fleet.steps().map_or_else(|| Ok(Vec::new()), |it| it.steps(node, cx))
        };
        let files = |fleet: &dyn Fleet, node, cx: &mut Cx| {
            fleet
                .steps()
                .map_or_else(|| Ok(Vec::new()), |it| it.files(node, FileQuestion::default(), cx))
        };
        does_load &= self.same(nodes, cx, files, |_, old, new| differing_file(old, new))?;
        Ok(does_load & self.same(nodes, cx, steps, |pair, old, new| pair.steps(old, new))?)
    }

    /// Puts one question to both sides. `difference` names what differs in the answers.
    fn same<T>(
        &self,
        [old_node, new_node]: [NodeId; 2],
        cx: &mut Cx,
        ask: impl Fn(&dyn Fleet, NodeId, &mut Cx) -> Result<T>,
        difference: impl Fn(&Self, &T, &T) -> Option<String>,
    ) -> Result<bool> {
        let name = self.before.nodes().name(old_node);
        match (ask(self.before, old_node, cx), ask(self.after, new_node, &mut Cx::default())) {
            (Ok(old), Ok(new)) => match difference(self, &old, &new) {
                Some(what) => Err(Diagnostic::new(format!("{what} would change on {name}"))),
                None => Ok(true),
            },
            (Err(old), Err(new)) if old.origin == new.origin => Ok(false),
            (_, Err(cause)) => Err(Diagnostic {
                message: format!("{name} would fail: {}", cause.message),
                ..cause
            }),
            (Err(cause), Ok(_)) => Err(Diagnostic::new(format!(
                "{name} would no longer fail, as it does now: {cause}"
            ))),
        }
    }

    fn data(&self, old: &Arc<Map>, new: &Arc<Map>) -> Option<String> {
        let expected = renamed(old, self.old.steps(), last_name(self.new));
        let is_same = |key: &&Key| match (expected.get(*key), new.get(*key)) {
            (Some(old), Some(new)) => self.is_same(old, new),
            _ => false,
        };
        let differing = expected.keys().chain(new.keys()).find(|key| !is_same(key))?;
        Some(format!("the value of {differing}"))
    }

    fn steps(&self, old: &[Step], new: &[Step]) -> Option<String> {
        let is_same = |old: &Step, new: &Step| {
            std::mem::discriminant(&old.outcome) == std::mem::discriminant(&new.outcome)
                && self.are_same_texts(&old.keys, &new.keys)
                && self.is_same(
                    &Value::map(old.record.clone(), old.at),
                    &Value::map(new.record.clone(), new.at),
                )
        };
        let step = first_difference(old, new, is_same)?;
        Some(format!("the step at {}", step.at))
    }

    fn catalogs(&self, old: &Catalog, new: &Catalog) -> Option<String> {
        let resource = first_difference(&old.resources, &new.resources, |old, new| {
            let differing = first_difference(&old.parameters, &new.parameters, |one, other| {
                (one.name == other.name || old.kind == "Class")
                    && self.is_same(&one.value, &other.value)
            });
            old.reference == new.reference && differing.is_none()
        });
        let order = (old.order != new.order).then(|| "the order of resources".to_owned());
        resource.map(|resource| resource.reference.to_string()).or(order)
    }

    fn is_same(&self, old: &Value, new: &Value) -> bool {
        match (&old.exposed().kind, &new.exposed().kind) {
            // The reason may quote the name.
            (Kind::Unknown(_), Kind::Unknown(_)) => true,
            (Kind::Str(old), Kind::Str(new)) => self.is_same_text(old, new),
            (Kind::List(old), Kind::List(new)) => {
                first_difference(old, new, |old, new| self.is_same(old, new)).is_none()
            }
            (Kind::Map(old), Kind::Map(new)) => {
                let has = |(key, old): (&Key, &Value)| {
                    new.get(key).is_some_and(|it| self.is_same(old, it))
                };
                old.len() == new.len() && old.iter().all(has)
            }
            _ => old == new,
        }
    }

    fn are_same_texts(&self, old: &[Text], new: &[Text]) -> bool {
        first_difference(old, new, |old, new| self.is_same_text(old, new)).is_none()
    }

    /// Whether two texts differ only where one has the old name and the other the new, as an
    /// unrendered template and the path in `contents_pillar` do.
    fn is_same_text(&self, old: &str, new: &str) -> bool {
        let mut names = [last_name(self.old), last_name(self.new)];
        // The longer name goes first, since it may hold the other.
        names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        let blanked = |text: &str| text.replace(names[0], "\0").replace(names[1], "\0");
        old == new || blanked(old) == blanked(new)
    }
}

fn differing_file(old: &[NodeFile], new: &[NodeFile]) -> Option<String> {
    let file = first_difference(old, new, |old, new| {
        let is_same_text = match (&old.content, &new.content) {
            (Ok(old), Ok(new)) => old.text == new.text && old.hidden.len() == new.hidden.len(),
            (Err(old), Err(new)) => old.origin == new.origin,
            _ => false,
        };
        // A path that is not known is shown as it is written.
        is_same_text && (old.path == new.path || (old.doubt.is_some() && new.doubt.is_some()))
    })?;
    Some(format!("the file {}", file.path))
}

/// The first item that has no equal at its position in the other list.
fn first_difference<'a, T>(
    old: &'a [T],
    new: &'a [T],
    is_same: impl Fn(&T, &T) -> bool,
) -> Option<&'a T> {
    let differing = old.iter().zip(new).find(|(old, new)| !is_same(old, new));
    differing.map(|(old, _)| old).or(old.get(new.len())).or(new.get(old.len()))
}

/// The data with another name for the last step of a path.
fn renamed(data: &Map, path: &[Text], name: &str) -> Map {
    let entry = |(key, value): (&Key, &Value)| match path {
        [last] if key.text() == last.as_str() => (name.into(), value.clone()),
        [first, rest @ ..] if key.text() == first.as_str() => {
            (key.clone(), renamed_in(value, rest, name))
        }
        _ => (key.clone(), value.clone()),
    };
    data.iter().map(entry).collect()
}

fn renamed_in(value: &Value, path: &[Text], name: &str) -> Value {
    match (&value.exposed().kind, path) {
        (Kind::Map(map), _) => Value::map(renamed(map, path, name), value.origin),
        (Kind::List(items), [index, rest @ ..]) => {
            let item = |(position, item): (usize, &Value)| {
                if position.to_string() == index.as_str() {
                    renamed_in(item, rest, name)
                } else {
                    item.clone()
                }
            };
            Value::list(items.iter().enumerate().map(item).collect(), value.origin)
        }
        _ => value.clone(),
    }
}
