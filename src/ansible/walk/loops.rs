//! A task's loop: its items, and the variables that each of them gets.

use std::sync::Arc;

use super::effects::inert;
use super::evaluation::{Evaluator, doubt_in};
use super::itinerary::{Doubt, Item, Skip, Verdict};
use super::walker::Walk;
use crate::ansible::dialect::{as_items, expected};
use crate::ansible::playbook::{Action, Loop, is_on};
use crate::ansible::render::{Outcome, Scope, Truth};
use crate::diagnostic::Diagnostic;
use crate::value::{Key, Kind, Map, Origin, Value, record};

/// A loop once it is rendered.
struct Items {
    values: Vec<Value>,
    /// Why the items are not known. There is then one unknown item, which stands for all.
    doubt: Option<Arc<Doubt>>,
    name: Key,
    index_name: Option<Key>,
    /// The list of all items, if `ansible_loop` is asked for.
    extended: Option<Value>,
    at: Origin,
}

impl Evaluator<'_> {
    /// Settles a task with a loop. Returns the results that skipped items give to `register`.
    pub fn repeat(&mut self, repetition: &Loop) -> Walk<Vec<Value>> {
        let is_looked_up = repetition.lookup.as_ref().is_some_and(|name| name != "items");
        if is_looked_up && self.task.action == Action::SetFact {
            // What is set may come from a file, as if a template had called the function.
            self.result.names.push(arcstr::literal!("lookup"));
        }
        let items = match self.with_scope(None, |_, _, scope| Items::of(repetition, scope))? {
            Ok(items) => items,
            Err(cause) => {
                self.result.verdict = self.without_items(cause)?;
                return Ok(Vec::new());
            }
        };
        self.count_items(items.values.len())?;
        let mut skipped = Vec::new();
        let mut doubt = items.doubt.clone();
        for position in 0..items.values.len() {
            let variables = Arc::new(items.variables(position));
            let verdict = self.turn(Some(&variables), doubt.clone())?;
            if verdict.can_run() {
                let doubt = verdict.doubt().cloned();
                self.result.items.push(Item { variables: variables.clone(), doubt });
                // Later items see the result of this one.
                if self.result.items.len() == 1 {
                    self.register_unknown();
                }
            } else if let (Verdict::Skipped(skip), false) =
                (&verdict, self.task.register.is_empty())
            {
                skipped.push(self.skipped_result(skip, Map::clone(&variables)));
            }
            if position == 0 || rank(&verdict) > rank(&self.result.verdict) {
                self.result.verdict = verdict;
            }
            match self.breaks(repetition, &variables)? {
                Verdict::Runs => break,
                Verdict::Undecided(perhaps) => doubt = doubt.or(Some(perhaps)),
                _ => {}
            }
        }
        Ok(skipped)
    }

    /// A loop over something undefined is no fault where a condition skips the task.
    fn without_items(&mut self, cause: Diagnostic) -> Walk<Verdict> {
        let site = self.result.place.site.clone();
        self.with_scope(None, |this, _, scope| {
            let mut doubt = None;
            for condition in site.conditions() {
                match scope.condition(condition) {
                    Truth::Known(false) => {
                        return Verdict::Skipped(Skip::Condition(condition.clone()));
                    }
                    Truth::Unknown(why) => {
                        doubt = doubt
                            .or_else(|| Some(doubt_in(scope, condition.origin, why.to_string())));
                    }
                    Truth::Known(true) => {}
                    Truth::Failed(_) => break,
                }
            }
            this.doubt = this.doubt.take().or(doubt);
            this.failure(cause)
        })
    }

    /// Says whether `break_when` ends the loop after this item, as the verdict for doing so.
    fn breaks(&mut self, repetition: &Loop, variables: &Arc<Map>) -> Walk<Verdict> {
        let control = repetition.control.as_ref();
        let Some(conditions) = control.and_then(|control| control.get("break_when")) else {
            return Ok(Verdict::Skipped(Skip::EmptyLoop));
        };
        self.with_scope(Some(variables), |_, _, scope| {
            let mut doubt = None;
            for condition in as_items(conditions) {
                match scope.condition(condition) {
                    Truth::Known(false) => {
                        return Verdict::Skipped(Skip::Condition(condition.clone()));
                    }
                    Truth::Known(true) => {}
                    Truth::Unknown(_) | Truth::Failed(_) => {
                        let cause = "the loop may end early".to_owned();
                        doubt = Some(doubt_in(scope, condition.origin, cause));
                    }
                }
            }
            Verdict::of(doubt)
        })
    }
}

/// A loop has the verdict of its first item of the highest rank.
fn rank(verdict: &Verdict) -> u8 {
    match verdict {
        Verdict::Skipped(_) => 0,
        Verdict::Fails(_) => 1,
        Verdict::Undecided(_) => 2,
        Verdict::Runs => 3,
    }
}

impl Items {
    fn of(repetition: &Loop, scope: &mut Scope) -> Result<Self, Diagnostic> {
        let at = repetition.terms.origin;
        let rendered = match &repetition.lookup {
            Some(lookup) => scope.lookup_items(lookup, &repetition.terms),
            None => scope.render_written("loop", &repetition.terms),
        };
        let list = match rendered {
            Outcome::Data(list) => list,
            Outcome::Omitted => Value::list(Vec::new(), at),
            Outcome::Undefined(cause) | Outcome::Failed(cause) => return Err(cause),
        };
        let mut doubt = None;
        let values = match (&list.exposed().kind, &list.kind) {
            (Kind::List(items), Kind::Secret(_)) => {
                items.iter().map(|it| it.clone().into_secret()).collect()
            }
            (Kind::List(items), _) => items.iter().map(inert).collect(),
            (Kind::Unknown(_) | Kind::Encrypted(_), _) => {
                let why = Outcome::Data(list.clone()).known().err();
                let why = why.map_or("they are encrypted".to_owned(), |cause| cause.message);
                doubt = Some(doubt_in(
                    scope,
                    at,
                    format!("the items of the loop are not known: {why}"),
                ));
                vec![Value::unknown(format!("the items of the loop at {at} are not known"), at)]
            }
            _ => return Err(expected("a list for the loop", &list.clone().at(at))),
        };
        let mut setting = |name| {
            let written = repetition.control.as_ref()?.get(name)?;
            scope.render_written(name, written).known().ok()
        };
        Ok(Self {
            name: setting("loop_var").as_ref().and_then(Key::from_value).unwrap_or("item".into()),
            index_name: setting("index_var").as_ref().and_then(Key::from_value),
            extended: setting("extended").filter(is_on).map(|_| Value::list(values.clone(), at)),
            values,
            doubt,
            at,
        })
    }

    fn variables(&self, position: usize) -> Map {
        let unless_unknown = |value: Value| match self.doubt {
            Some(_) => self.values[0].clone(),
            None => value.at(self.at),
        };
        let name_of = |key: &Key| Value::text(key.to_string(), self.at);
        let mut variables = Map::default();
        variables.insert(self.name.clone(), self.values[position].clone());
        variables.insert("ansible_loop_var".into(), name_of(&self.name));
        if let Some(name) = &self.index_name {
            variables.insert(name.clone(), unless_unknown(number(position)));
            variables.insert("ansible_index_var".into(), name_of(name));
        }
        if let Some(all) = &self.extended {
            variables.insert("ansible_loop".into(), unless_unknown(self.extension(position, all)));
        }
        variables
    }

    /// Returns `ansible_loop`.
    fn extension(&self, position: usize, all: &Value) -> Value {
        let length = self.values.len();
        record([
            ("index", Some(number(position + 1))),
            ("index0", Some(number(position))),
            ("first", Some((position == 0).into())),
            ("last", Some((position + 1 == length).into())),
            ("length", Some(number(length))),
            ("revindex", Some(number(length - position))),
            ("revindex0", Some(number(length - position - 1))),
            ("allitems", Some(all.clone())),
            ("nextitem", self.values.get(position + 1).cloned()),
            ("previtem", position.checked_sub(1).map(|before| self.values[before].clone())),
        ])
    }
}

fn number(count: usize) -> Value {
    Kind::Int(count as i64).into()
}
