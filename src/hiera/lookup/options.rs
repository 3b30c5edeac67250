//! `lookup_options`: which merge and conversion each key has.

use std::sync::Arc;

use super::Resolver;
use super::shared::SharedCache;
use crate::diagnostic::{Diagnostic, Result};
use crate::hiera::data::{DataFile, Definition, LOOKUP_OPTIONS, type_name};
use crate::hiera::hierarchy::Hierarchy;
use crate::hiera::key::DottedKey;
use crate::hiera::layer::RenderedLayer;
use crate::hiera::merge::{Merge, laid_over};
use crate::hiera::taken::TakenMerges;
use crate::project::Memo;
use crate::ruby;
use crate::value::{Key, Kind, Source, Text, Value};

/// The tables of `lookup_options` that nodes share.
pub struct OptionsTables {
    /// Without it, `vars --all --json` on 10,000 nodes takes 4.9 times as long.
    known: Memo<TableKey, Result<Arc<OptionsTable>>>,
    /// The table of no files.
    pub(super) empty: Arc<OptionsTable>,
    /// The merges that replace those of `lookup_options`. What nodes share depends on them too.
    pub taken: TakenMerges,
}

impl OptionsTables {
    pub fn new(taken: TakenMerges) -> Self {
        let empty = Arc::new(OptionsTable { sources: Some(Vec::new()), ..OptionsTable::default() });
        Self { known: Memo::default(), empty, taken }
    }
}

/// The files that a table is made of, and the module that it is for.
type TableKey = (Vec<Source>, Option<Text>);

/// The merged `lookup_options` of some layers, and what has been worked out under them.
#[derive(Default)]
pub struct OptionsTable {
    merged: Option<Value>,
    /// The files that the table is made of, or `None` if it also depends on the node.
    sources: Option<Vec<Source>>,
    /// Without it, `check` on 10,000 nodes takes 1.13 times as long.
    by_key: Memo<Text, Result<KeyOptions>>,
    /// The results of `special_keys`, by the file and its address. Without it, `check` on 10,000
    /// nodes takes 1.2 times as long.
    special: Memo<(Source, usize), Arc<[Key]>>,
    /// The results of `is_plain_key`.
    plain_keys: Memo<Text, bool>,
    pub(super) shared: SharedCache,
}

/// The `lookup_options` that apply to one key.
#[derive(Clone)]
pub struct KeyOptions {
    /// The entry that applies to the key, as it is written.
    pub written: Option<Value>,
    /// A fault in the merge counts only if the caller names no other merge.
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

impl OptionsTable {
    /// The options that apply to a top-level key.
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
        let is_special = |(key, definition): &(&Key, Definition)| match key {
            _ if !definition.is_plain => true,
            Key::Str(key) => self.may_merge_or_convert(key) || hierarchy.may_have_module(key),
            _ => false,
        };
        let find = || file.definitions().filter(is_special).map(|(key, _)| key.clone()).collect();
        // Two backends may read one file in two ways, and the snapshot keeps both alive.
        self.special.get_or_make(&(file.source, Arc::as_ptr(file).addr()), find)
    }

    /// Whether the key is a top-level one that the first file which has it answers.
    pub fn is_plain_key(&self, key: &Text, hierarchy: &Hierarchy) -> bool {
        *self.plain_keys.find_or_make(key, || {
            key != LOOKUP_OPTIONS
                && DottedKey::is_top(key)
                && !hierarchy.may_have_module(key)
                && !self.may_merge_or_convert(key)
        })
    }

    fn may_merge_or_convert(&self, key: &Text) -> bool {
        if self.merged.is_none() {
            return false;
        }
        let Ok(options) = self.of(key) else { return true };
        options.convert_to.is_some() || !matches!(options.merge, Ok(Merge::First))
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

/// The entries whose key is a regular expression, which starts with `^`.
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

impl Resolver<'_> {
    /// The `lookup_options` of the layers, under those of `stronger`. `module` names the module
    /// that the layers belong to, if any. This reads every file of the layers.
    pub(super) fn options_table(
        &mut self,
        layers: &[&RenderedLayer],
        module: Option<&str>,
        stronger: &Arc<OptionsTable>,
    ) -> Result<Arc<OptionsTable>> {
        let mut sources =
            stronger.sources.clone().or_else(|| stronger.merged.is_none().then(Vec::new));
        let mut has_own = false;
        for (level, searched) in layers.iter().flat_map(|layer| layer.paths()) {
            let Some(file) = searched.target.file(&level.config, &self.hierarchy.files)? else {
                continue;
            };
            if let Some(warning) = &file.warning {
                self.cx.warn(warning.clone());
            }
            if file.lookup_options.is_none() {
                continue;
            }
            has_own = true;
            if !file.has_plain_options {
                // Interpolated options may differ between nodes, so their table is not shared.
                sources = None;
            } else if let Some(sources) = &mut sources {
                sources.push(file.source);
            }
        }
        if module.is_some() && !has_own {
            return Ok(stronger.clone());
        }
        let tables = self.tables;
        let mut make = || {
            let merged = self.merged_options(layers, module, stronger.merged.clone())?;
            Ok(Arc::new(OptionsTable {
                merged,
                sources: sources.clone(),
                ..OptionsTable::default()
            }))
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
        layers: &[&RenderedLayer],
        module: Option<&str>,
        mut merged: Option<Value>,
    ) -> Result<Option<Value>> {
        for layer in layers {
            let found = self.within(LOOKUP_OPTIONS.into(), |resolver| {
                resolver.in_layer(layer, LOOKUP_OPTIONS, &Merge::Hash)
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
                    merged = Some(match merged {
                        Some(stronger) => laid_over(stronger, own),
                        None => own,
                    });
                }
                None => {}
            }
        }
        Ok(merged)
    }
}

/// Refuses the options that Puppet's `validate_lookup_options` refuses, and patterns that do not
/// compile.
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
    for (pattern, entry) in patterns(options) {
        compiled(pattern, entry)?;
    }
    Ok(())
}
