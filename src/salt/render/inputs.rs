//! What a template can read of its minion, and the record of what it did read.

use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::format::jinja::{self, Dict, Error, Lazy, Object};
use crate::salt::Job;
use crate::salt::master::{self, Reader};
use crate::value::{Map, Origin, Source, Text, Value};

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
    /// What could not be called: why the result is unknown, and the name by which a project can expect that.
    pub lacking: Vec<(Text, Source)>,
    pub warnings: Vec<Diagnostic>,
    /// The tables as the template has them, which it may change.
    opened: [Option<(Arc<Map>, Dict)>; 3],
    was_handed_out: [bool; 3],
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
        let (reads, lacking, warnings, opened, was_handed_out) = Default::default();
        Self { job, reader, reads, is_own: false, lacking, warnings, opened, was_handed_out }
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
        self.dict(table).get_str(key).or_else(|| match table {
            Table::Grains => self.job.minion.grain(key).as_ref().map(Object::from),
            Table::Opts if master::has_default(key) => Some(Object::Unknown(master::unset(key).into())),
            _ => None,
        })
    }

    /// An entry of a table that a template holds.
    pub fn entry_of(&mut self, table: &Lazy, key: &str) -> Object {
        let entry = self.entry(Table::ALL[table.id], key);
        entry.unwrap_or_else(|| Object::undefined(format!("{} has no key {key}", table.name)))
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
        self.was_handed_out[table as usize] = true;
        Ok(self.dict(table).into())
    }

    /// The tables that the template has changed. In Salt, later files would see that.
    pub fn changed(&self) -> impl Iterator<Item = Table> {
        Table::ALL.into_iter().filter(|table| match &self.opened[*table as usize] {
            Some((original, dict)) if self.was_handed_out[*table as usize] => {
                let now = jinja::with_budget(|| Object::from(dict.clone()).to_value(Origin::BUILT_IN));
                now.ok() != Some(original.clone().into())
            }
            _ => false,
        })
    }

    /// The error for a function or filter that whowins cannot call.
    pub fn lacks(&mut self, name: &str, reason: String) -> Error {
        let reason = Text::from(reason);
        if self.lacking.iter().all(|(known, _)| *known != reason) {
            self.lacking.push((reason.clone(), Source::named(name)));
        }
        Error::Unknown(reason)
    }

    fn dict(&mut self, table: Table) -> Dict {
        let (Job { master, minion, pillar }, reader) = (self.job, self.reader);
        let open = || {
            let map = match table {
                Table::Grains => minion.grains.clone(),
                Table::Pillar => pillar.clone(),
                Table::Opts => Arc::new(master.opts(&minion.id, reader)),
            };
            (map.clone(), Dict::over(map))
        };
        self.opened[table as usize].get_or_insert_with(open).1.clone()
    }
}

/// The table as a template's variable, whose entries are read one by one.
impl From<Table> for Object {
    fn from(table: Table) -> Self {
        Self::lazy(table.name(), table as usize)
    }
}
