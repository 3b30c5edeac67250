//! The deep merge, as `DeepMerge.deep_merge!` of the deep_merge 1.1 gem does it.

use std::fmt;
use std::sync::Arc;

use super::{Keep, distinct, is_unknown};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::regex::Regex;
use crate::hiera::data::type_name;
use crate::ruby;
use crate::value::{Kind, Map, Origin, Text, Value};

/// The options of a deep merge.
#[derive(Clone, Debug, Default)]
pub struct Deep {
    /// Marks an item that removes its namesake from the weaker list. The gem takes it as a regular
    /// expression.
    pub knockout_prefix: Option<Text>,
    pub sort_merged_arrays: bool,
    pub merge_hash_arrays: bool,
    pub conflicts: Conflicts,
}

/// Which side wins where two values cannot be joined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Conflicts {
    #[default]
    Stronger,
    /// Hiera 3's `:merge_behavior: deep`.
    Weaker,
}

/// How the two sides are related in Ruby's memory. An entry that the weaker side lacks is merged
/// with a shallow copy of itself; below that, both sides are one object, and change together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sides {
    Apart,
    Copied,
    Same,
}

/// One deep merge of two values.
struct Merger<'a> {
    options: &'a Deep,
    /// Matches the knockout prefix at the start of a line.
    knockout: Option<Arc<Regex>>,
    /// Gets the places of the items that removed others.
    knockouts: &'a mut Vec<Origin>,
    /// The definition that an error points to.
    origin: Origin,
}

impl Deep {
    pub const OPTIONS: [&str; 4] =
        ["knockout_prefix", "sort_merged_arrays", "merge_hash_arrays", "merge_debug"];

    /// Sets one option as `lookup_options` or a configuration writes it.
    pub fn set(&mut self, option: &str, setting: &Value) -> Result<()> {
        let error = |message: String| Diagnostic::at(setting.origin, message);
        match (option, &setting.kind) {
            _ if !Self::OPTIONS.contains(&option) => {
                return Err(error(format!("a deep merge has no option {option}"))
                    .suggesting(option, Self::OPTIONS));
            }
            (_, Kind::Null) | ("merge_debug", Kind::Bool(_)) => {}
            ("knockout_prefix", Kind::Str(prefix)) => self.knockout_prefix = Some(prefix.clone()),
            ("sort_merged_arrays", Kind::Bool(flag)) => self.sort_merged_arrays = *flag,
            ("merge_hash_arrays", Kind::Bool(flag)) => self.merge_hash_arrays = *flag,
            _ => {
                return Err(error(format!(
                    "the merge option {option} cannot be {}",
                    setting.type_name()
                )));
            }
        }
        Ok(())
    }

    pub fn merge(
        &self,
        strong: &Value,
        weak: &Value,
        knockouts: &mut Vec<Origin>,
    ) -> Result<Value> {
        let knockout = self.knockout().map_err(|cause| Diagnostic::at(strong.origin, cause))?;
        if self.could_probe_secrets() && (strong.has_secret() || weak.has_secret()) {
            return Ok(Value::unknown(
                "this knockout prefix could tell the text of a secret",
                strong.origin,
            ));
        }
        let mut merger = Merger { options: self, knockout, knockouts, origin: strong.origin };
        merger.merge(strong, weak, Sides::Apart)
    }

    /// Whether the knockout prefix could test a secret's text, since it is a regular expression.
    /// The usual ones, such as `--`, ask nothing of a secret that matters.
    fn could_probe_secrets(&self) -> bool {
        self.knockout_prefix
            .as_ref()
            .is_some_and(|prefix| !prefix.chars().all(|letter| "-!~_#".contains(letter)))
    }

    fn knockout(&self) -> std::result::Result<Option<Arc<Regex>>, String> {
        match &self.knockout_prefix {
            None => Ok(None),
            Some(prefix) if prefix.is_empty() => Err("the knockout prefix may not be empty".into()),
            Some(_) if self.conflicts == Conflicts::Weaker => {
                Err("a knockout prefix needs :merge_behavior: deeper".into())
            }
            Some(prefix) => ruby::cached_regex(&format!("^{prefix}"))
                .map(Some)
                .map_err(|cause| format!("the knockout prefix is no regular expression: {cause}")),
        }
    }
}

impl fmt::Display for Deep {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("deep")?;
        if let Some(prefix) = &self.knockout_prefix {
            write!(out, ", knockout prefix {prefix}")?;
        }
        let options = [
            (self.sort_merged_arrays, ", lists sorted"),
            (self.merge_hash_arrays, ", lists of hashes joined by position"),
            (self.conflicts == Conflicts::Weaker, ", the weaker level winning conflicts"),
        ];
        for (is_set, words) in options {
            if is_set {
                out.write_str(words)?;
            }
        }
        Ok(())
    }
}

impl Sides {
    /// How the entries of the two sides are related.
    fn below(self) -> Self {
        if self == Self::Apart { Self::Apart } else { Self::Same }
    }
}

impl Merger<'_> {
    fn merge(&mut self, strong: &Value, weak: &Value, sides: Sides) -> Result<Value> {
        let overwrites = self.options.conflicts == Conflicts::Stronger;
        match (&strong.kind, &weak.kind) {
            (Kind::Null, _) | (Kind::Map(_) | Kind::List(_), Kind::Unknown(_)) => Ok(weak.clone()),
            (Kind::Map(entries), Kind::Map(map)) if !entries.is_empty() => {
                let mut map = Map::clone(map);
                for (key, entry) in entries.iter() {
                    let merged = match map.get(key).filter(|held| ruby::is_truthy(held)) {
                        Some(held) => self.merge(entry, held, sides.below())?,
                        None => self.with_itself(entry, Sides::Copied)?,
                    };
                    map.insert(key.clone(), merged);
                }
                Ok(Value::map(map, strong.origin))
            }
            (Kind::List(items), Kind::List(weaker)) => {
                let origin = if items.is_empty() { weak.origin } else { strong.origin };
                self.merge_lists(items, weaker, sides, origin)
            }
            (Kind::Unknown(_), _) => Ok(strong.clone()),
            _ if !overwrites => Ok(weak.clone()),
            _ if !ruby::is_truthy(weak) => Ok(strong.clone()),
            (Kind::Map(entries), _) if entries.is_empty() => Ok(weak.clone()),
            // The gem overwrites at the first key, and merges the other entries with themselves.
            (Kind::Map(entries), _) => {
                let mut map = Map::clone(entries);
                for entry in map.values_mut().skip(1) {
                    *entry = self.with_itself(entry, Sides::Same)?;
                }
                Ok(Value::map(map, strong.origin))
            }
            (Kind::List(items), _) => {
                // A list that replaces another kind of value only loses its knockout items.
                let kept = items.iter().filter(|item| {
                    !self.is_bare_prefix(item) && self.knocked_out_by(item).is_none()
                });
                Ok(Value::list(kept.cloned().collect(), strong.origin))
            }
            _ if self.knocked_out_by(strong).is_some() => Ok(Value::text("", strong.origin)),
            _ => Ok(strong.clone()),
        }
    }

    /// Merges an entry that the weaker side lacks. The gem merges it with itself, which drops
    /// repeats and knockout items from its lists.
    fn with_itself(&mut self, value: &Value, sides: Sides) -> Result<Value> {
        let could_change = self.knockout.is_some() || value.any(&|inner| inner.as_list().is_some());
        if could_change { self.merge(value, value, sides) } else { Ok(value.clone()) }
    }

    fn merge_lists(
        &mut self,
        strong: &[Value],
        weak: &[Value],
        sides: Sides,
        origin: Origin,
    ) -> Result<Value> {
        let left = self.knockout.is_some().then(|| self.knock_out(strong, weak, sides));
        let (strong, weak) = left.as_ref().map_or((strong, weak), |(strong, weak)| (strong, weak));
        let mut items = Vec::new();
        if self.options.merge_hash_arrays
            && strong.iter().chain(weak).all(|item| item.as_map().is_some())
        {
            for (strong, weak) in strong.iter().zip(weak) {
                items.push(self.merge(strong, weak, sides.below())?);
            }
            let longer = if strong.len() > weak.len() { strong } else { weak };
            items.extend_from_slice(&longer[items.len()..]);
        } else {
            items = distinct(weak.iter().chain(strong), Keep::FirstFrom(weak.len()));
        }
        if self.options.sort_merged_arrays {
            self.sorted(items, origin)
        } else {
            Ok(Value::list(items, origin))
        }
    }

    /// Applies the stronger list's knockout items, and gives what is left of the stronger and of
    /// the weaker list.
    fn knock_out(
        &mut self,
        strong: &[Value],
        weak: &[Value],
        sides: Sides,
    ) -> (Vec<Value>, Vec<Value>) {
        if sides == Sides::Same {
            let left = self.knock_out_in_place(strong);
            return (left.clone(), left);
        }
        let mut kept = Vec::new();
        let mut weak = weak.to_vec();
        for item in strong {
            let count = weak.len();
            match self.knocked_out_by(item) {
                _ if self.is_bare_prefix(item) => weak.clear(),
                Some(removed) => weak.retain(|held| *held != removed && held != item),
                None => kept.push(item.clone()),
            }
            if weak.len() < count && sides == Sides::Apart {
                self.knockouts.push(item.origin);
            }
        }
        (kept, weak)
    }

    /// Ruby's `delete_if`, on a list from which its own block deletes.
    fn knock_out_in_place(&self, items: &[Value]) -> Vec<Value> {
        if items.iter().any(|item| self.is_bare_prefix(item)) {
            return Vec::new();
        }
        let mut items = items.to_vec();
        let mut read = 0;
        let mut written = 0;
        while let Some(item) = items.get(read).cloned() {
            match self.knocked_out_by(&item) {
                Some(removed) => items.retain(|held| *held != removed && *held != item),
                None => {
                    items[written] = item;
                    written += 1;
                }
            }
            read += 1;
        }
        items.truncate(written);
        items
    }

    /// Whether the item is the prefix alone, which empties the weaker list.
    fn is_bare_prefix(&self, item: &Value) -> bool {
        self.options
            .knockout_prefix
            .as_ref()
            .is_some_and(|prefix| ruby::as_string(item) == Some(prefix))
    }

    /// The value that this item knocks out, if it has the prefix.
    fn knocked_out_by(&self, item: &Value) -> Option<Value> {
        let text = ruby::as_string(item)?;
        let rest = self.knockout.as_ref()?.try_replacen(text, 0, "").ok()?;
        (rest != text).then(|| Value::text(rest.as_ref(), item.origin))
    }

    fn sorted(&self, mut items: Vec<Value>, origin: Origin) -> Result<Value> {
        let is_hidden =
            |value: &Value| is_unknown(value) || matches!(value.kind, Kind::Encrypted(_));
        if items.len() > 1 && items.iter().any(|item| item.any(&is_hidden)) {
            return Ok(Value::unknown(
                "a list is sorted that holds an encrypted or unknown item",
                origin,
            ));
        }
        items.sort_by(|a, b| ruby::compare(a, b).order);
        match items.windows(2).find(|pair| !ruby::compare(&pair[0], &pair[1]).is_comparable) {
            Some(pair) => {
                let [a, b] = [&pair[0], &pair[1]].map(type_name);
                Err(Diagnostic::at(
                    self.origin,
                    format!("the merged list cannot be sorted: it holds {a} and {b}"),
                ))
            }
            // A secret's place among known texts would spell it out.
            None if items.iter().any(Value::has_secret) => {
                Ok(Value::list(items, origin).with_secret_scalars())
            }
            None => Ok(Value::list(items, origin)),
        }
    }
}
