//! What must hold for every system, tried on seeded random projects.

mod hiera_folds;
mod projects;
mod uses;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use projects::{LIST_KEY, SCALAR_KEYS, Sample, Tool};

use crate::fleet::{Cx, Fleet};
use crate::insight::diff::{Diff, Question, Revisions, Sides};
use crate::insight::explain::{Explanation, Outcome};
use crate::insight::leaves::KeyFilter;
use crate::insight::place::Advice;
use crate::open::Project;
use crate::project::Audience;
use crate::value::{KeyPath, Map, Value};

const SEEDS: u64 = 12;

/// Runs a test on each sample of each tool. The test is given a name for its messages, and returns
/// how many cases it met in which it could have failed.
fn for_samples(mut test: impl FnMut(&mut Sample, &str) -> usize) {
    for tool in [Tool::Ansible, Tool::Hiera, Tool::Salt] {
        let cases: usize = (0..SEEDS)
            .map(|seed| test(&mut Sample::new(tool, seed), &format!("{tool:?} {seed}")))
            .sum();
        assert!(cases >= SEEDS as usize, "{tool:?} met only {cases} telling cases");
    }
}

fn open(project: &Project) -> Arc<dyn Fleet> {
    project.open(&mut Cx::default()).unwrap().fleet
}

/// What `vars --all` prints.
fn everything(fleet: &dyn Fleet) -> BTreeMap<String, Arc<Map>> {
    let cx = &mut Cx::default();
    let nodes = fleet.select(None, cx).unwrap().nodes;
    nodes
        .iter()
        .map(|node| (fleet.nodes().name(*node).to_string(), fleet.resolve(*node, cx).unwrap()))
        .collect()
}

/// Every leaf of every node, by node and key.
type Leaves = BTreeMap<(String, String), Value>;

fn leaves(fleet: &dyn Fleet) -> Leaves {
    fn add(all: &mut Leaves, node: &str, above: &KeyPath, data: &Map) {
        for (key, value) in data {
            let path = above.child(key.to_string());
            match value.as_map().filter(|inner| !inner.is_empty()) {
                Some(inner) => add(all, node, &path, inner),
                None => {
                    all.insert((node.to_owned(), path.to_string()), value.clone());
                }
            }
        }
    }
    let mut all = BTreeMap::new();
    for (node, data) in everything(fleet) {
        add(&mut all, &node, &KeyPath::default(), &data);
    }
    all
}

#[test]
fn editing_the_winner_changes_the_value_and_editing_a_loser_does_not() {
    for_samples(|sample, name| {
        let fleet = open(&sample.project());
        let node = format!("n{}", sample.dice.usize(..5));
        let ask = |fleet: &dyn Fleet, key| {
            Explanation::ask(fleet, fleet.nodes().require(&node).unwrap(), key, &mut Cx::default())
                .unwrap()
        };
        let mut losers = 0;
        for key in SCALAR_KEYS {
            let before = ask(&*fleet, key);
            let winners =
                before.sources.iter().filter(|source| source.outcome == Outcome::Wins).count();
            assert_eq!(winners, usize::from(before.value.is_some()), "{name}: {key}");
            for source in &before.sources {
                let at = source.value.origin;
                let number = sample.new_number();
                let text = sample.read(&at.source.name()).unwrap();
                let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
                let line = &mut lines[at.line as usize - 1];
                *line = format!("{}: {number}", line.split_once(':').unwrap().0);
                sample.write(&at.source.name(), Some(&lines.join("\n")));
                let expected = if source.outcome == Outcome::Wins {
                    Some(number.into())
                } else {
                    before.value.clone()
                };
                assert_eq!(
                    ask(&*open(&sample.project()), key).value,
                    expected,
                    "{name}: {key} on {node}, after editing {at}"
                );
                sample.write(&at.source.name(), Some(&text));
                losers += usize::from(source.outcome == Outcome::Overridden);
            }
        }
        losers
    });
}

#[test]
fn a_reloaded_project_equals_a_fresh_one_and_changes_only_the_nodes_in_reach() {
    for_samples(|sample, name| {
        let mut project = sample.project();
        let mut fleet = open(&project);
        let mut before = leaves(&*fleet);
        let mut changes = 0;
        for step in 0..10 {
            sample.edit_once_or_twice();
            let (reloaded, changed) = project.refreshed();
            let new = open(&reloaded);
            let after = leaves(&*new);
            let fresh = leaves(&*open(&sample.project()));
            let with_origins = |all: &Leaves| {
                all.iter()
                    .map(|(key, value)| (key.clone(), value.clone(), value.origin))
                    .collect::<Vec<_>>()
            };
            assert_eq!(with_origins(&after), with_origins(&fresh), "{name}, step {step}");

            let keys = KeyFilter::default();
            let question = Question {
                old: &*fleet,
                new: &*new,
                changed: Some(&changed),
                limit: None,
                keys: &keys,
                caches: None,
            };
            let diff = Diff::ask(question, &mut Cx::default()).unwrap();
            assert_eq!(
                rows(&diff),
                expected_rows(&before, &after, &diff),
                "{name}, step {step}, {changed:?}"
            );
            changes += diff.values();
            project = reloaded;
            fleet = new;
            before = after;
        }
        changes
    });
}

/// The changed leaves, by node and key.
type Rows = BTreeMap<(String, String), Sides<Option<Value>>>;

fn rows(diff: &Diff) -> Rows {
    let mut rows = Rows::new();
    for change in &diff.changes {
        for on_node in &change.nodes {
            let key = (on_node.node.to_string(), change.difference.path.to_string());
            rows.insert(key, on_node.values.clone());
        }
    }
    rows
}

/// The difference of two full runs, on the nodes that neither came nor went.
fn expected_rows(before: &Leaves, after: &Leaves, diff: &Diff) -> Rows {
    let is_kept =
        |node: &String| !diff.added.iter().chain(&diff.removed).any(|moved| moved == node);
    let keys = before
        .keys()
        .chain(after.keys())
        .filter(|key| is_kept(&key.0) && before.get(key) != after.get(key));
    keys.map(|key| {
        (key.clone(), Sides { old: before, new: after }.map(|all| all.get(key).cloned()))
    })
    .collect()
}

#[test]
fn diff_equals_the_difference_of_two_full_runs_though_it_spares_nodes() {
    for_samples(|sample, name| {
        let mut spared = 0;
        for step in 0..4 {
            sample.commit();
            let old = open(&sample.project());
            let before = leaves(&*old);
            let old_nodes: BTreeSet<_> = everything(&*old).into_keys().collect();
            sample.edit_once_or_twice();
            let new = open(&sample.project());
            let after = leaves(&*new);
            let new_nodes: BTreeSet<_> = everything(&*new).into_keys().collect();
            let (first, second) =
                if step % 2 == 0 { ("HEAD", None) } else { ("HEAD~", Some("HEAD")) };
            if second.is_some() {
                sample.commit();
                // Nothing of this may show between two commits.
                sample.edit();
            }
            let cx = &mut Cx::default();
            let revisions =
                Revisions::open(&sample.project(), first, second, Audience::Job, cx).unwrap();
            let ask = revisions.ask(None, &KeyFilter::default(), cx, |question, cx| {
                let kept = question.pair_nodes(cx)?.kept;
                spared += usize::from(question.reached(&kept).len() < kept.len());
                Diff::ask(question, cx)
            });
            let diff = ask.unwrap();
            assert_eq!(
                diff.added,
                new_nodes.difference(&old_nodes).cloned().collect::<Vec<_>>(),
                "{name}, step {step}"
            );
            assert_eq!(
                diff.removed,
                old_nodes.difference(&new_nodes).cloned().collect::<Vec<_>>(),
                "{name}, step {step}"
            );
            assert_eq!(rows(&diff), expected_rows(&before, &after, &diff), "{name}, step {step}");
        }
        spared
    });
}

#[test]
fn writing_where_place_says_changes_exactly_the_nodes_that_it_says() {
    for_samples(|sample, name| {
        let fleet = open(&sample.project());
        let before = everything(&*fleet);
        let mut with_extra = 0;
        for key in [SCALAR_KEYS[0], SCALAR_KEYS[2], SCALAR_KEYS[4], LIST_KEY] {
            let nodes = fleet.select(None, &mut Cx::default()).unwrap().nodes;
            let count = sample.dice.usize(1..4);
            let wanted = sample.dice.choose_multiple(nodes, count);
            let advice =
                Advice::ask(&*fleet, &sample.project().files, "", &wanted, key, &mut Cx::default())
                    .unwrap();
            for option in &advice.options {
                let file = option.place.file.name();
                let present = sample.read(&file);
                assert_eq!(present.is_some(), option.place.exists, "{name}: {file}");
                // These files belong to the structure, which `text_with` would overwrite.
                if ["merges", "bundle"].iter().any(|name| file.contains(name)) {
                    continue;
                }
                let text = sample.text_with(&file, key);
                sample.write(&file, Some(&text));
                let after = everything(&*open(&sample.project()));
                sample.write(&file, present.as_deref());
                let changed: BTreeSet<&str> = after
                    .keys()
                    .filter(|node| after[*node] != before[*node])
                    .map(String::as_str)
                    .collect();
                let said = option
                    .reached
                    .iter()
                    .chain(&option.extra)
                    .map(|node| fleet.nodes().name(*node).as_str());
                assert_eq!(changed, said.collect(), "{name}: {key} in {file}");
                with_extra += usize::from(!option.extra.is_empty());
            }
            let covered = advice
                .exact
                .iter()
                .flat_map(|index| &advice.options[*index].reached)
                .collect::<BTreeSet<_>>();
            assert!(advice.exact.is_empty() || covered == wanted.iter().collect(), "{name}: {key}");
        }
        with_extra
    });
}
