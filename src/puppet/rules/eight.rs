//! What Puppet 8 would refuse or read otherwise, as far as the code shows that without running.

use super::Manifests;
use crate::diagnostic::Diagnostic;
use crate::fleet::check::Audit;
use crate::hiera::{PUPPET_8, Version, difference, legacy_fact_in_use};
use crate::parallel::{self, ParallelIterator};
use crate::puppet::syntax::ast::{Expr, Kind};
use crate::puppet::takers::walk_file;

impl Manifests<'_> {
    pub(super) fn written_differences(&self, audit: &mut Audit) {
        if !audit.wants(&PUPPET_8) {
            return;
        }
        // Under Puppet 8 itself, a repeated key is an error of loading.
        let is_lenient = self.fleet.hiera.server().version == Version::Seven;
        let found = parallel::over(self.environment.all_code()).flat_map_iter(|path| {
            let mut found = Vec::new();
            walk_file(self.environment, &path, &mut |expr| {
                found.extend(self.legacy_fact(expr));
                if let Some(error) = expr.repeated_key().filter(|_| is_lenient) {
                    let message = format!("Puppet 8 fails here: {}", error.message);
                    found.push(Diagnostic { message, ..error });
                }
            });
            found
        });
        audit.extend(found.filter_map(|it| difference(&it)).collect::<Vec<_>>());
    }

    /// `$::osfamily` and `$facts['osfamily']`. A bare `$osfamily` may be any variable, which only
    /// a compilation tells.
    fn legacy_fact(&self, expr: &Expr) -> Option<Diagnostic> {
        match &expr.kind {
            Kind::Variable(name) => {
                let fact = name.strip_prefix("::")?;
                legacy_fact_in_use(fact, expr.at).filter(|_| !self.fleet.sets_at_top(fact))
            }
            Kind::Access(target, keys) => {
                let Kind::Variable(holder) = &target.kind else { return None };
                let fact = keys
                    .first()?
                    .literal()
                    .filter(|_| holder.trim_start_matches("::") == "facts")?;
                legacy_fact_in_use(fact, expr.at)
            }
            _ => None,
        }
    }
}
