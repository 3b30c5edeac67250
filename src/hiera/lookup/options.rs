//! `lookup_options`: which merge and conversion each key has.

use std::sync::Arc;

use super::Run;
use super::fold::Folds;
use crate::diagnostic::{Diagnostic, Result};
use crate::hiera::chain::Chain;
use crate::hiera::data::{DataFile, LOOKUP_OPTIONS, type_name};
use crate::hiera::hierarchy::Hierarchy;
use crate::hiera::merge::{Merge, laid_over};
use crate::hiera::taken::TakenMerges;
use crate::project::Memo;
use crate::ruby;
use crate::value::{Key, Kind, Source, Text, Value};

/// The tables that nodes share: by the files that make them, and the module that they are for.
pub struct Tables {
    known: Memo<TableKey, Result<Arc<Table>>>,
    /// That of no files.
    pub(super) empty: Arc<Table>,
    /// The merges that replace those of `lookup_options`. What nodes share depends on them too.
    pub taken: TakenMerges,
}

impl Tables {
    pub fn new(taken: TakenMerges) -> Self {
        let empty = Arc::new(Table { sources: Some(Vec::new()), ..Table::default() });
        Self { known: Memo::default(), empty, taken }
    }
}

type TableKey = (Vec<Source>, Option<Text>);

/// The merged options of some layers.
#[derive(Default)]
pub struct Table {
    merged: Option<Value>,
    /// The files that it is made of, unless it also depends on the node.
    sources: Option<Vec<Source>>,
    by_key: Memo<Text, Result<KeyOptions>>,
    special: Memo<(Source, usize), Arc<[Key]>>,
    pub(super) folds: Folds,
}

#[derive(Clone)]
pub struct KeyOptions {
    /// The key's entry.
    pub written: Option<Value>,
    /// A fault in it counts only if the caller names no merge.
    merge: Result<Merge>,
    pub convert_to: Option<Value>,
}

impl KeyOptions {
    pub fn merge(&self) -> Result<&Merge> {
        self.merge.as_ref().map_err(Diagnostic::clone)
    }

    fn read(entry: Option<&Value>) -> Result<Self> {
        let Some(entry) = entry else {
            return Ok(Self { written: None, merge: Ok(Merge::First), convert_to: None });
        };
        // Ruby indexes a string too, and finds nothing in it.
        if ruby::is_truthy(entry) && !matches!(entry.kind, Kind::Map(_) | Kind::Str(_)) {
            return Err(Diagnostic::at(
                entry.origin,
                format!("its lookup_options are {}, not a hash", type_name(entry)),
            ));
        }
        let merge = entry.get("merge").map_or(Ok(Merge::First), Merge::from_value);
        let convert_to = entry.get("convert_to").filter(|wanted| !wanted.is_null()).cloned();
        Ok(Self { written: Some(entry.clone()), merge, convert_to })
    }
}

impl Table {
    pub fn of(&self, key: &Text) -> Result<KeyOptions> {
        match &self.merged {
            Some(merged) => {
                self.by_key.get_or_make(key, || KeyOptions::read(entry_for(merged, key)?))
            }
            None => KeyOptions::read(None),
        }
    }

    /// Whether other nodes have this very table.
    pub fn is_shared(&self) -> bool {
        self.sources.is_some()
    }

    /// A shared file's keys whose result may be more than their definition as it stands.
    pub fn special_keys(&self, file: &Arc<DataFile>, hierarchy: &Hierarchy) -> Arc<[Key]> {
        let has_options = |key: &Text| {
            self.of(key).map_or(true, |options| {
                options.convert_to.is_some() || !matches!(options.merge, Ok(Merge::First))
            })
        };
        let find = || {
            let special = file.definitions().filter(|(key, definition)| {
                !definition.is_plain
                    || matches!(key, Key::Str(key) if has_options(key) || hierarchy.may_have_module(key))
            });
            special.map(|(key, _)| key.clone()).collect()
        };
        // Two backends may read one file in two ways, and the snapshot keeps both alive.
        self.special.get_or_make(&(file.source, Arc::as_ptr(file).addr()), find)
    }
}

/// The entry for exactly this key, or else that of the first pattern that matches it.
pub fn entry_for<'a>(options: &'a Value, key: &str) -> Result<Option<&'a Value>> {
    if let Some(exact) = options.get(key).filter(|entry| !entry.is_null() && !key.starts_with('^'))
    {
        return Ok(Some(exact));
    }
    for (pattern, entry) in patterns(options) {
        let too_hard = |_| {
            Diagnostic::at(
                entry.origin,
                format!("the pattern {pattern} backtracks beyond the limit"),
            )
            .cannot_know()
        };
        if compiled(pattern, entry)?.is_match(key).map_err(too_hard)? {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

fn patterns(options: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let entries = options.as_map().into_iter().flat_map(|map| map.iter());
    entries
        .filter_map(|(key, entry)| Some((key.as_str().filter(|key| key.starts_with('^'))?, entry)))
}

fn compiled(pattern: &str, entry: &Value) -> Result<Arc<crate::format::regex::Regex>> {
    ruby::cached_regex(pattern).map_err(|cause| {
        Diagnostic::at(entry.origin, format!("{pattern} is no regular expression: {cause}"))
    })
}

impl Run<'_> {
    /// The options of `chains`, which belong to `module` if there is one, under those of `stronger`.
    /// This reads every file of theirs.
    pub(super) fn table(
        &mut self,
        chains: &[&Chain],
        module: Option<&str>,
        stronger: &Arc<Table>,
    ) -> Result<Arc<Table>> {
        let mut sources =
            stronger.sources.clone().or_else(|| stronger.merged.is_none().then(Vec::new));
        let mut has_own = false;
        for (tier, stop) in chains.iter().flat_map(|chain| chain.stops()) {
            let Some(file) = stop.spot.file(&tier.level, &self.hierarchy.files)? else { continue };
            file.warning.iter().for_each(|warning| self.cx.warn(warning.clone()));
            if file.lookup_options.is_some() {
                has_own = true;
                sources = sources.filter(|_| file.has_plain_options);
                sources.iter_mut().for_each(|sources| sources.push(file.source));
            }
        }
        if module.is_some() && !has_own {
            return Ok(stronger.clone());
        }
        let tables = self.tables;
        let mut make = || {
            let merged = self.merged_options(chains, module, stronger.merged.clone())?;
            Ok(Arc::new(Table { merged, sources: sources.clone(), ..Table::default() }))
        };
        match &sources {
            Some(sources) => {
                tables.known.get_or_make(&(sources.clone(), module.map(Text::from)), make)
            }
            None => make(),
        }
    }

    fn merged_options(
        &mut self,
        chains: &[&Chain],
        module: Option<&str>,
        mut merged: Option<Value>,
    ) -> Result<Option<Value>> {
        for chain in chains {
            let found = self.within(LOOKUP_OPTIONS.into(), |run| {
                run.in_chain(chain, LOOKUP_OPTIONS, &Merge::Hash)
            });
            let named = |error: Diagnostic| Diagnostic {
                message: format!("{LOOKUP_OPTIONS}: {}", error.message),
                ..error
            };
            match found.map_err(named)? {
                // Puppet 7 loses all options of a module's keys to a null in that module.
                Some(own) if own.is_null() => merged = merged.filter(|_| module.is_none()),
                Some(own) if own.as_map().is_none() && crate::hiera::merge::is_unknown(&own) => {
                    let gap = Diagnostic::at(
                        own.origin,
                        "these lookup_options need a variable that is not known",
                    );
                    self.cx.gap(gap.cannot_know());
                }
                Some(own) => {
                    validate(&own, module)?;
                    merged =
                        Some(merged.map_or_else(
                            || own.clone(),
                            |stronger| laid_over(stronger, own.clone()),
                        ));
                }
                None => {}
            }
        }
        Ok(merged)
    }
}

fn validate(options: &Value, module: Option<&str>) -> Result<()> {
    let entries = options.as_map().ok_or_else(|| {
        Diagnostic::at(
            options.origin,
            format!("{LOOKUP_OPTIONS} must be a hash, not {}", type_name(options)),
        )
    })?;
    for (key, entry) in entries.iter() {
        let wrong = |message| Err(Diagnostic::at(entry.origin, message));
        let Some(key) = key.as_str() else {
            return wrong(format!("the key {key} of {LOOKUP_OPTIONS} is no string"));
        };
        if let Some(module) = module
            && !key.strip_prefix('^').unwrap_or(key).starts_with(&format!("{module}::"))
        {
            return wrong(format!(
                "the module {module} may set {LOOKUP_OPTIONS} only for {module}::, not for {key}"
            ));
        }
    }
    patterns(options).try_for_each(|(pattern, entry)| compiled(pattern, entry).map(drop))
}
