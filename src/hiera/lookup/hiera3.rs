//! Lookups as the hiera 3 gem does them (`Hiera::Backend.lookup`): backend by backend.

use super::Resolver;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::hiera::data::type_name;
use crate::hiera::key::DottedKey;
use crate::hiera::merge::{Deep, Merge, is_unknown, laid_over, united};
use crate::value::{Kind, Value};

impl Resolver<'_> {
    /// Each backend merges all of its files first, and then the backends' answers are merged.
    pub(super) fn search_as_hiera_3(
        &mut self,
        key: &DottedKey,
        merge: Option<&Merge>,
    ) -> Result<Option<Value>> {
        let own = self.own_layers.clone();
        let merge = merge.unwrap_or(&Merge::First);
        if !key.steps.is_empty() && !matches!(merge, Merge::First) {
            return Err(Diagnostic::new(
                "Hiera 3 follows a dotted key only in a lookup without a merge",
            ));
        }
        let deep = self.deep_merge_of_hiera_3(merge);
        let mut answer = None;
        for backend in &own.environment.levels {
            let mut of_backend = None;
            for searched in &backend.paths {
                let Some(value) = self.at_path(backend, searched, &key.root)? else { continue };
                require_mergeable(&value, merge)?;
                of_backend = Some(self.join_as_hiera_3(of_backend, value, merge, deep.as_ref())?);
                if matches!(merge, Merge::First) {
                    break;
                }
            }
            let Some(of_backend) = of_backend else { continue };
            let Some(of_backend) = self.follow(&of_backend, key)? else { continue };
            answer = Some(self.join_as_hiera_3(answer, of_backend, merge, deep.as_ref())?);
            if matches!(merge, Merge::First) {
                break;
            }
        }
        Ok(answer)
    }

    /// The deep merge that `--merge hash` or `--merge deep` comes to under the configuration. It is
    /// `None` for the native merge of top-level entries, and for the other strategies.
    pub(super) fn deep_merge_of_hiera_3(&self, merge: &Merge) -> Option<Deep> {
        let config = self.hierarchy.environment.as_ref()?;
        match merge {
            Merge::Hash => config.hash_merge.clone(),
            Merge::Deep(asked) => Some(Deep {
                knockout_prefix: asked
                    .knockout_prefix
                    .clone()
                    .or_else(|| config.deep_options.knockout_prefix.clone()),
                sort_merged_arrays: asked.sort_merged_arrays
                    || config.deep_options.sort_merged_arrays,
                merge_hash_arrays: asked.merge_hash_arrays || config.deep_options.merge_hash_arrays,
                conflicts: asked.conflicts,
            }),
            _ => None,
        }
    }

    /// Merges a weaker value into the result so far, if there is one.
    fn join_as_hiera_3(
        &mut self,
        strong: Option<Value>,
        weak: Value,
        merge: &Merge,
        deep: Option<&Deep>,
    ) -> Result<Value> {
        Ok(match (strong, merge, deep) {
            (strong, Merge::Unique, _) => {
                let origin = strong.as_ref().unwrap_or(&weak).origin;
                let all = united(strong.iter().chain([&weak]), origin);
                // The gem's array lookup calls `compact`.
                let items = all.children().filter(|item| !item.is_null());
                Value::list(items.cloned().collect(), all.origin)
            }
            (Some(strong), _, Some(deep)) => deep.merge(&strong, &weak, &mut self.knockouts)?,
            (Some(strong), _, None) => laid_over(strong, weak),
            (None, ..) => weak,
        })
    }
}

fn require_mergeable(value: &Value, merge: &Merge) -> Result<()> {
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
