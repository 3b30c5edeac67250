//! What a template can read of its minion, and the record of what it did read.

use std::sync::Arc;

use super::data::mark_ordered;
use super::{Import, PillarLines};
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::jinja::{self, Dict, Error, Lazy, Object};
use crate::salt::MinionView;
use crate::salt::doubt::Doubt;
use crate::salt::master::{self, OptsFor};
use crate::value::traced_text::Detail;
use crate::value::{Key, Kind, Map, Origin, Text, Value};

/// The dictionaries that differ between minions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Grains,
    Pillar,
    Opts,
}

/// One question that a template asks about its minion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Read {
    Grain(Text),
    PillarKey(Text),
    WholePillar,
    /// The `defaults` of an include.
    Defaults,
}

/// A minion's grains, pillar and options as one template gets them.
pub struct Inputs<'a> {
    pub view: MinionView<'a>,
    reader: OptsFor,
    pub detail: Detail,
    /// Each read once with its answer, in the order of asking.
    pub reads: Vec<(Read, Option<Value>)>,
    /// The template read what no other minion has: its id, or all its grains.
    pub is_for_one_minion: bool,
    /// The functions that could not be called.
    pub failed_calls: Vec<Doubt>,
    /// The gaps of the files that the template has had rendered by `slsutil.renderer`.
    pub gaps: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// The dictionaries that the template has taken from other files.
    pub imports: Vec<Import>,
    pub asked_files: AskedFiles,
    /// It is made when it is first needed.
    pub pillar_lines: Option<PillarLines>,
    /// The tables as the template has them, which it may change.
    opened: [Option<(Arc<Map>, Dict)>; 3],
    /// The lists and dictionaries of the tables that the template has got.
    handed_out: Vec<HandedOut>,
    /// The keys of the pillar that `prepare_pillar` is done with.
    prepared_keys: foldhash::HashSet<Key>,
}

/// The other files of its environment that a template has asked for, whether or not they are there.
#[derive(Default)]
pub struct AskedFiles {
    /// The paths of those that it imports or includes.
    pub paths: Vec<String>,
    /// It has called a function that may look at any file.
    pub may_be_any: bool,
}

/// A collection that the template can change.
struct HandedOut {
    table: Table,
    object: Object,
    /// What it held when the template got it.
    original: Value,
}

impl Table {
    pub const ALL: [Self; 3] = [Self::Grains, Self::Pillar, Self::Opts];

    pub fn name(self) -> &'static str {
        ["grains", "pillar", "opts"][self as usize]
    }
}

impl Read {
    pub fn answer(&self, view: MinionView, defaults: Option<&Value>) -> Option<Value> {
        match self {
            Self::Grain(name) => view.minion.grain(name),
            Self::PillarKey(key) => view.pillar.get(key.as_str()).cloned(),
            Self::WholePillar => Some(view.pillar.clone().into()),
            Self::Defaults => defaults.cloned(),
        }
    }
}

impl<'a> Inputs<'a> {
    pub fn new(view: MinionView<'a>, reader: OptsFor) -> Self {
        Self {
            view,
            reader,
            detail: Detail::Text,
            imports: Vec::new(),
            asked_files: AskedFiles::default(),
            pillar_lines: None,
            reads: Vec::new(),
            is_for_one_minion: false,
            failed_calls: Vec::new(),
            gaps: Vec::new(),
            warnings: Vec::new(),
            opened: Default::default(),
            handed_out: Vec::new(),
            prepared_keys: foldhash::HashSet::default(),
        }
    }

    /// Whether the template runs on the minion, as that of a state does.
    pub fn is_on_minion(&self) -> bool {
        self.reader == OptsFor::State
    }

    pub fn note(&mut self, read: Read) {
        self.is_for_one_minion |= matches!(&read, Read::Grain(name) if name == "id");
        if self.reads.iter().all(|(known, _)| *known != read) {
            let answer = read.answer(self.view, None);
            self.reads.push((read, answer));
        }
    }

    /// One entry of a table, or `None` if it is absent.
    pub fn entry(&mut self, table: Table, key: &str) -> Option<Object> {
        match (table, key) {
            (Table::Grains, _) => self.note(Read::Grain(key.into())),
            (Table::Pillar, _) => self.note(Read::PillarKey(key.into())),
            (Table::Opts, "id" | "minion_id") => self.note(Read::Grain("id".into())),
            (Table::Opts, "grains") => return Some(Table::Grains.into()),
            (Table::Opts, _) => {}
        }
        let (original, dict) = self.open(table);
        if table == Table::Pillar {
            self.prepare_pillar(&dict, original.get_key_value(key));
        }
        let entry = dict.get_str(key);
        if let Some((entry, original)) = entry.as_ref().zip(original.get(key))
            && matches!(entry.untraced(), Object::List(_) | Object::Dict(_))
        {
            self.hand_out(table, entry, original);
        }
        entry.or_else(|| match table {
            Table::Grains => self.view.minion.grain(key).as_ref().map(Object::from),
            Table::Opts if self.is_on_minion() => master::is_minion_option(key)
                .then(|| Object::Unknown(format!("only the minion knows its option {key}").into())),
            Table::Opts if master::has_default(key) => {
                Some(Object::Unknown(master::why_unset(key).into()))
            }
            _ => None,
        })
    }

    /// One entry of a table that a template holds as a lazy value. An absent one is undefined.
    pub fn entry_of(&mut self, table: &Lazy, key: &str) -> Object {
        let entry = self.entry(Table::ALL[table.id], key);
        entry.unwrap_or_else(|| {
            let cause = Diagnostic::new(format!("{} has no key {key}", table.name));
            Object::undefined_by(match Table::ALL[table.id] {
                // A running master has more options than its configuration shows.
                Table::Opts => cause.cannot_know(),
                Table::Grains => cause.with_kind(DiagnosticKind::Undefined),
                Table::Pillar => cause.for_want_of(key),
            })
        })
    }

    pub fn whole(&mut self, table: Table) -> jinja::Result<Object> {
        match table {
            Table::Grains => self.is_for_one_minion = true,
            Table::Pillar => self.note(Read::WholePillar),
            Table::Opts => {
                let owner = if self.is_on_minion() { "minion" } else { "master" };
                return Err(Error::unknown(format!("not all of the {owner}'s options are known")));
            }
        }
        if table == Table::Grains && !self.view.minion.is_complete {
            return Err(Error::unknown("not all of the minion's grains are known"));
        }
        let (original, dict) = self.open(table);
        if table == Table::Pillar {
            self.prepare_pillar(&dict, original.iter());
        }
        let whole = Object::from(dict);
        self.hand_out(table, &whole, &original.into());
        Ok(whole)
    }

    /// Readies these entries of the pillar for a state's template, the first time that it asks.
    fn prepare_pillar<'v>(
        &mut self,
        pillar: &Dict,
        entries: impl IntoIterator<Item = (&'v Key, &'v Value)>,
    ) {
        if !self.is_on_minion() {
            return;
        }
        for (key, written) in entries {
            let may_hold_map = |part: &Value| matches!(part.kind, Kind::Map(_) | Kind::Secret(_));
            let is_simple = self.detail == Detail::Text && !written.any(&may_hold_map);
            if is_simple || !self.prepared_keys.insert(key.clone()) {
                continue;
            }
            let Some(mut entry) = pillar.get(key) else { continue };
            if self.detail == Detail::Sources {
                entry = entry.with_key(&key.text(), written);
                pillar.insert(key.clone(), entry.clone());
            }
            mark_ordered(&entry);
        }
    }

    fn hand_out(&mut self, table: Table, object: &Object, original: &Value) {
        let is_same = |known: &Value| match (&known.kind, &original.kind) {
            (Kind::Map(known), Kind::Map(original)) => Arc::ptr_eq(known, original),
            (Kind::List(known), Kind::List(original)) => Arc::ptr_eq(known, original),
            _ => false,
        };
        if !self.handed_out.iter().any(|known| is_same(&known.original)) {
            self.handed_out.push(HandedOut {
                table,
                object: object.clone(),
                original: original.clone(),
            });
        }
    }

    /// The tables that the template has changed. In Salt, later files would see that.
    pub fn changed(&self) -> impl Iterator<Item = Table> {
        let is_changed = |HandedOut { object, original, .. }: &&HandedOut| {
            jinja::with_budget(|| object.to_value(Origin::BUILT_IN)).ok().as_ref() != Some(original)
        };
        self.handed_out.iter().filter(is_changed).map(|changed| changed.table)
    }

    /// The error for a function that whowins cannot call.
    pub fn cannot_call(&mut self, name: &str, reason: impl Into<Text>) -> Error {
        self.failed_call(Doubt::Function { name: name.into(), reason: reason.into() })
    }

    /// Records why a call has no result, and returns the error that makes that result unknown.
    pub fn failed_call(&mut self, doubt: Doubt) -> Error {
        let error = Error::Unknown(doubt.reason());
        if !self.failed_calls.contains(&doubt) {
            self.failed_calls.push(doubt);
        }
        error
    }

    /// The functions that could not be called, and the grains that were read and are unknown.
    pub fn doubts_met(&self) -> Vec<Doubt> {
        let mut met = self.failed_calls.clone();
        for (read, answer) in &self.reads {
            if let (Read::Grain(name), Some(Value { kind: Kind::Unknown(_), .. })) = (read, answer)
            {
                met.push(Doubt::Grain(name.clone()));
            }
        }
        met
    }

    /// A table as it was given, and as the template has it.
    fn open(&mut self, table: Table) -> (Arc<Map>, Dict) {
        let MinionView { master, minion, pillar } = self.view;
        let reader = self.reader;
        let open = || {
            let map = match table {
                Table::Grains => minion.grains.clone(),
                Table::Pillar => pillar.clone(),
                Table::Opts => Arc::new(master.opts(&minion.id, reader)),
            };
            (map.clone(), Dict::over(map))
        };
        self.opened[table as usize].get_or_insert_with(open).clone()
    }
}

/// The table as a template's variable, whose entries are read one by one.
impl From<Table> for Object {
    fn from(table: Table) -> Self {
        Self::lazy(table.name(), table as usize)
    }
}
