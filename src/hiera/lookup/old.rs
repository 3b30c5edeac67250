//! Lookups as the hiera 3 gem does them (`Hiera::Backend.lookup`): backend by backend.

use super::Run;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::hiera::data::type_name;
use crate::hiera::key::DottedKey;
use crate::hiera::merge::{Deep, Merge, is_unknown, laid_over, united};
use crate::value::{Kind, Value};

impl Run<'_> {
    pub(super) fn search_as_hiera_3(
        &mut self,
        key: &DottedKey,
        merge: Option<&Merge>,
    ) -> Result<Option<Value>> {
        let own = self.own.clone();
        let merge = merge.unwrap_or(&Merge::First);
        if !key.steps.is_empty() && !matches!(merge, Merge::First) {
            return Err(Diagnostic::new(
                "Hiera 3 follows a dotted key only in a lookup without a merge",
            ));
        }
        let deep = self.deep_merge_of_hiera_3(merge);
        let mut answer = None;
        for backend in &own[1].tiers {
            let mut share = None;
            for stop in &backend.stops {
                let Some(value) = self.at_stop(backend, stop, &key.root)? else { continue };
                check(&value, merge)?;
                share = Some(self.join(share, value, merge, deep.as_ref())?);
                if matches!(merge, Merge::First) {
                    break;
                }
            }
            let Some(share) = share.map(|share| self.follow(&share, key)).transpose()?.flatten()
            else {
                continue;
            };
            answer = Some(self.join(answer, share, merge, deep.as_ref())?);
            if matches!(merge, Merge::First) {
                break;
            }
        }
        Ok(answer)
    }

    /// What `--merge hash` and `--merge deep` come to, unless it is the native merge.
    pub(super) fn deep_merge_of_hiera_3(&self, merge: &Merge) -> Option<Deep> {
        let config = self.hierarchy.environment.as_ref()?;
        match merge {
            Merge::Hash => config.hash_merge.clone(),
            Merge::Deep(typed) => Some(Deep {
                knockout_prefix: typed
                    .knockout_prefix
                    .clone()
                    .or_else(|| config.deep_options.knockout_prefix.clone()),
                sort_merged_arrays: typed.sort_merged_arrays
                    || config.deep_options.sort_merged_arrays,
                merge_hash_arrays: typed.merge_hash_arrays || config.deep_options.merge_hash_arrays,
                conflicts: typed.conflicts,
            }),
            _ => None,
        }
    }

    fn join(
        &mut self,
        strong: Option<Value>,
        weak: Value,
        merge: &Merge,
        deep: Option<&Deep>,
    ) -> Result<Value> {
        Ok(match (strong, merge, deep) {
            (strong, Merge::Unique, _) => {
                let all =
                    united(strong.iter().chain([&weak]), strong.as_ref().unwrap_or(&weak).origin);
                Value::list(
                    all.children().filter(|item| !item.is_null()).cloned().collect(),
                    all.origin,
                )
            }
            (Some(strong), _, Some(deep)) => deep.merge(&strong, &weak, &mut self.knockouts)?,
            (Some(strong), _, None) => laid_over(strong, weak),
            (None, ..) => weak,
        })
    }
}

fn check(value: &Value, merge: &Merge) -> Result<()> {
    let wanted = match (merge, &value.exposed().kind) {
        _ if is_unknown(value) => return Ok(()),
        (Merge::First, _)
        | (Merge::Unique, Kind::List(_) | Kind::Str(_) | Kind::Encrypted(_))
        | (Merge::Hash | Merge::Deep(_), Kind::Map(_)) => return Ok(()),
        (Merge::Unique, _) => "an array lookup takes lists and strings",
        _ => "a hash lookup takes hashes",
    };
    let error = Diagnostic::at(
        value.origin,
        format!("type mismatch: {wanted}, and this is {}", type_name(value)),
    );
    Err(error.with_kind(DiagnosticKind::MergeMismatch))
}
