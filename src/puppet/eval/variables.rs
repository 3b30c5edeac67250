//! Running the main manifest only for the variables that it sets at top scope and in the node's block.
//!
//! Few of those hang on a class or a resource, so the first try declares nothing. Only if the code
//! then asks about the catalog does a second try run all of it.

use std::slice;

use super::Compiler;
use super::branches::Effects;
use super::scope::{ScopeId, TOP};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::hiera::{HieraFleet, ManifestVariables, Node};
use crate::puppet::data::{Flow, Stop, Unknown, Val};
use crate::puppet::environment::Environment;
use crate::puppet::syntax::ast::{Expr, Kind};
use crate::value::{Origin, Text};

/// The functions that only declare, and those that ask what was declared.
const DECLARING: [&str; 9] = [
    "include",
    "contain",
    "require",
    "hiera_include",
    "create_resources",
    "realize",
    "ensure_resource",
    "ensure_resources",
    "ensure_packages",
];
const ASKING: [&str; 4] = ["defined", "defined_with_params", "getparam", "tagged"];

#[derive(Default)]
pub struct Search {
    declares: bool,
    has_skipped: bool,
    /// A statement that was met calls the project's function for roles.
    may_have_role: bool,
    /// The code asked about something that may have been skipped.
    needs_catalog: bool,
    /// Each variable that was assigned outside lambdas, classes and functions.
    assigned: Vec<(ScopeId, Text, Origin)>,
}

/// An error is one of reading the code.
pub fn variables(
    environment: &Environment,
    hiera: &HieraFleet,
    node: &Node,
) -> Result<ManifestVariables> {
    environment.main()?;
    // What matters of a gap is in the unknown values.
    let mut unheard = Cx::default();
    let mut declares = false;
    loop {
        let search = Search { declares, ..Search::default() };
        let mut compiler = Compiler {
            for_variables: Some(search),
            ..Compiler::new(environment, hiera, node, &mut unheard)
        };
        // A node without a block does not compile, but still has the variables of the top scope.
        compiler.run_main().ok();
        let search = compiler.for_variables.take().unwrap_or_default();
        if declares || !search.needs_catalog {
            return Ok(compiler.values_of(search));
        }
        declares = true;
    }
}

impl Compiler<'_> {
    /// Runs statements of the top scope or of a node block.
    pub(super) fn main_statements<'e>(
        &mut self,
        statements: impl Iterator<Item = &'e Expr>,
    ) -> Flow<()> {
        for statement in statements {
            self.keys_used.clear();
            let Some(search) = &mut self.for_variables else {
                self.statements(slice::from_ref(statement))?;
                continue;
            };
            let gives_role =
                self.environment.role_function().is_some_and(|it| it.is_called_in(statement));
            search.may_have_role |= gives_role;
            if !search.declares && !gives_role && statement.assigned_variables().is_empty() {
                search.has_skipped = true;
                continue;
            }
            // A statement that fails spoils only its own variables, and the classes that it would declare.
            if let Err(Stop::Error(_)) = self.statements(slice::from_ref(statement)) {
                let unknown = Unknown::value("code that fails");
                self.assign_skipped(statement, &unknown);
                self.skip(statement, &unknown, &mut Effects::default());
            }
        }
        Ok(())
    }

    /// Whether this expression is passed over, since it only declares and only variables are wanted.
    pub(super) fn skips_for_variables(&mut self, expr: &Expr) -> bool {
        let Some(search) = self.for_variables.as_mut().filter(|search| !search.declares) else {
            return false;
        };
        let (only_declares, asks) = match &expr.kind {
            Kind::Declare(..) | Kind::Amend(..) | Kind::Arrow(..) | Kind::Collect(_) => {
                (true, false)
            }
            Kind::Call(call) => {
                let name = call.name.trim_start_matches("stdlib::");
                (DECLARING.contains(&name), ASKING.contains(&name))
            }
            Kind::Access(target, _) => (
                false,
                matches!(&target.kind, Kind::Access(of, _) if matches!(of.kind, Kind::TypeName(_))),
            ),
            _ => (false, false),
        };
        search.needs_catalog |= asks && search.has_skipped;
        search.has_skipped |= only_declares;
        only_declares
    }

    /// Whether classes are passed over, since only variables are wanted.
    pub(super) fn skips_declarations(&mut self) -> bool {
        let Some(search) = &mut self.for_variables else { return false };
        search.has_skipped |= !search.declares;
        !search.declares
    }

    /// Notes that the code reads a variable of a class that has not run.
    pub(super) fn note_class_variable(&mut self) {
        if let Some(search) = &mut self.for_variables {
            search.needs_catalog |= search.has_skipped;
        }
    }

    pub(super) fn note_assignment(&mut self, name: &Text, at: Origin) {
        let is_of_main = self.for_variables.is_some()
            && self.scope().global == self.current
            && !self.is_in_lambda();
        if let Some(search) = self.for_variables.as_mut().filter(|_| is_of_main) {
            search.assigned.push((self.current, name.clone(), at));
        }
    }

    fn values_of(&self, search: Search) -> ManifestVariables {
        let mut variables = ManifestVariables::default();
        for (scope, name, at) in search.assigned {
            let Some(variable) = self.scopes[scope].own(&name) else { continue };
            let value = if variable.value.has_hidden() {
                &Unknown::value("a secret")
            } else {
                &variable.value
            };
            let map =
                if scope == TOP { &mut variables.at_top } else { &mut variables.in_node_block };
            map.entry(name.into()).or_insert_with(|| value.to_value(at));
        }
        // A bare host name may have missed the block that its full name gets.
        let has_no_role = !search.may_have_role && self.node.name.contains('.');
        if let Some(function) = self.environment.role_function().filter(|_| has_no_role) {
            let unset = Val::Undef.to_value(function.origin);
            variables.at_top.entry(function.variable.clone().into()).or_insert(unset);
        }
        variables
    }
}
