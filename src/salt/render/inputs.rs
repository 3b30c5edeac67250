//! What a template can read of its minion, and the record of what it did read.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::jinja::{self, Dict, Error, Lazy, Object};
use crate::salt::Job;
use crate::salt::doubt::Doubt;
use crate::salt::master::{self, Reader};
use crate::value::{Kind, Map, Origin, Text, Value};

/// The dictionaries that differ between minions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Grains,
    Pillar,
    Opts,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Read {
    Grain(Text),
    PillarKey(Text),
    WholePillar,
    /// The `defaults` of an include.
    Defaults,
}

pub struct Inputs<'a> {
    pub job: Job<'a>,
    reader: Reader,
    /// Each once, in the order of asking.
    pub reads: Vec<(Read, Option<Value>)>,
    /// It read what no other minion has: its id, or all its grains.
    pub is_own: bool,
    /// The functions that could not be called.
    pub lacking: Vec<Doubt>,
    /// What the files that the template had rendered left open.
    pub gaps: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// The tables as the template has them, which it may change.
    opened: [Option<(Arc<Map>, Dict)>; 3],
    /// The lists and dictionaries of the tables that the template got, each with what it held then.
    handed_out: Vec<(Table, Object, Value)>,
}

impl Table {
    pub const ALL: [Self; 3] = [Self::Grains, Self::Pillar, Self::Opts];

    pub fn name(self) -> &'static str {
        ["grains", "pillar", "opts"][self as usize]
    }
}

impl Read {
    pub fn answer(&self, job: Job, defaults: Option<&Value>) -> Option<Value> {
        match self {
            Self::Grain(name) => job.minion.grain(name),
            Self::PillarKey(key) => job.pillar.get(key.as_str()).cloned(),
            Self::WholePillar => Some(job.pillar.clone().into()),
            Self::Defaults => defaults.cloned(),
        }
    }
}

impl<'a> Inputs<'a> {
    pub fn new(job: Job<'a>, reader: Reader) -> Self {
        Self {
            job,
            reader,
            reads: Vec::new(),
            is_own: false,
            lacking: Vec::new(),
            gaps: Vec::new(),
            warnings: Vec::new(),
            opened: Default::default(),
            handed_out: Vec::new(),
        }
    }

    pub fn note(&mut self, read: Read) {
        self.is_own |= matches!(&read, Read::Grain(name) if name == "id");
        if self.reads.iter().all(|(known, _)| *known != read) {
            let answer = read.answer(self.job, None);
            self.reads.push((read, answer));
        }
    }

    /// `None` if it is absent.
    pub fn entry(&mut self, table: Table, key: &str) -> Option<Object> {
        match (table, key) {
            (Table::Grains, _) => self.note(Read::Grain(key.into())),
            (Table::Pillar, _) => self.note(Read::PillarKey(key.into())),
            (Table::Opts, "id" | "minion_id") => self.note(Read::Grain("id".into())),
            (Table::Opts, "grains") => return Some(Table::Grains.into()),
            (Table::Opts, _) => {}
        }
        let (original, dict) = self.open(table);
        let entry = dict.get_str(key);
        if let Some((entry @ (Object::List(_) | Object::Dict(_)), original)) =
            entry.as_ref().zip(original.get(key))
        {
            self.hand_out(table, entry, original);
        }
        entry.or_else(|| match table {
            Table::Grains => self.job.minion.grain(key).as_ref().map(Object::from),
            Table::Opts if master::has_default(key) => {
                Some(Object::Unknown(master::unset(key).into()))
            }
            _ => None,
        })
    }

    /// An entry of a table that a template holds.
    pub fn entry_of(&mut self, table: &Lazy, key: &str) -> Object {
        let entry = self.entry(Table::ALL[table.id], key);
        entry.unwrap_or_else(|| {
            // A running master has more options than its configuration shows.
            let kind = match Table::ALL[table.id] {
                Table::Opts => DiagnosticKind::CannotKnow,
                Table::Grains | Table::Pillar => DiagnosticKind::Undefined,
            };
            Object::undefined_by(
                Diagnostic::new(format!("{} has no key {key}", table.name)).with_kind(kind),
            )
        })
    }

    pub fn whole(&mut self, table: Table) -> jinja::Result<Object> {
        match table {
            Table::Grains => self.is_own = true,
            Table::Pillar => self.note(Read::WholePillar),
            Table::Opts => return Err(Error::unknown("not all of the master's options are known")),
        }
        if table == Table::Grains && !self.job.minion.is_complete {
            return Err(Error::unknown("not all of the minion's grains are known"));
        }
        let (original, dict) = self.open(table);
        let whole = Object::from(dict);
        self.hand_out(table, &whole, &original.into());
        Ok(whole)
    }

    fn hand_out(&mut self, table: Table, object: &Object, original: &Value) {
        let is_same = |known: &Value| match (&known.kind, &original.kind) {
            (Kind::Map(known), Kind::Map(original)) => Arc::ptr_eq(known, original),
            (Kind::List(known), Kind::List(original)) => Arc::ptr_eq(known, original),
            _ => false,
        };
        if !self.handed_out.iter().any(|(_, _, known)| is_same(known)) {
            self.handed_out.push((table, object.clone(), original.clone()));
        }
    }

    /// The tables that the template has changed. In Salt, later files would see that.
    pub fn changed(&self) -> impl Iterator<Item = Table> {
        let is_changed = |object: &Object, original: &Value| {
            jinja::with_budget(|| object.to_value(Origin::BUILT_IN)).ok().as_ref() != Some(original)
        };
        let changed = self
            .handed_out
            .iter()
            .filter(move |(_, object, original)| is_changed(object, original));
        changed.map(|(table, ..)| *table)
    }

    /// The error for a function that whowins cannot call.
    pub fn lacks(&mut self, name: &str, reason: impl Into<Text>) -> Error {
        self.doubts(Doubt::Function { name: name.into(), reason: reason.into() })
    }

    pub fn doubts(&mut self, doubt: Doubt) -> Error {
        let error = Error::Unknown(doubt.reason());
        if !self.lacking.contains(&doubt) {
            self.lacking.push(doubt);
        }
        error
    }

    /// The functions that could not be called, and the grains that were read and are unknown.
    pub fn doubts_met(&self) -> Vec<Doubt> {
        let mut met = self.lacking.clone();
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
        let (Job { master, minion, pillar }, reader) = (self.job, self.reader);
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
