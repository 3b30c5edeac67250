//! Runs manifests as Puppet's compiler does, and gives the resources that they declare.
//!
//! One `Compiler` serves one node. Each file here adds the methods for one part of the language.

mod access;
mod arrows;
mod asked;
mod branches;
mod budget;
mod calls;
mod collectors;
mod containers;
mod erb;
mod expression;
mod finish;
mod loader;
mod opaque;
mod operators;
mod overrides;
mod parameters;
mod printed;
mod query;
mod resources;
mod scope;
mod secrets;
mod strict;
mod tracing;
mod variables;

pub use access::entry;
pub use asked::{Asked, asked};
pub use budget::{MAX_ITEMS, MAX_VALUE_BYTES};
pub use calls::Sight;
pub use erb::Renderings;
pub use printed::{Printed, Texts};
pub use query::Query;
pub use resources::{Declaration, Given};
pub use variables::variables;

use super::catalog::{Reference, Table};
use super::data::{Flow, Provenance, Traced, Unknown, Val};
use super::environment::Environment;
use super::graph::Missing;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::catalog::ResourceId;
use crate::hiera::{HieraFleet, LookupMemory, LookupRequest, Node};
use crate::value::traced_text::Detail;
use crate::value::{OrderedSet, Origin, Secrets, Text};
use scope::{Scope, ScopeId};

type Names<T> = foldhash::HashMap<Text, T>;

/// Few catalogs have fewer resources than this.
const USUAL_RESOURCES: usize = 64;

pub struct Compiler<'a> {
    pub environment: &'a Environment,
    pub hiera: &'a HieraFleet,
    node: &'a Node,
    /// Whether the code may read the text of what Hiera decrypts.
    secrets: Secrets,
    purpose: Purpose,
    pub table: Table,
    pub texts: Texts,
    /// The operands of the expressions being evaluated. It is kept only for the sources of files.
    trail: Option<Vec<Traced>>,
    /// It is kept only where it is what the compilation is for.
    asked: Option<Asked>,
    cx: &'a mut Cx,
    /// One for each resource in the table.
    standings: Vec<Standing>,
    /// The resources of each type, in catalog order.
    by_kind: Names<Vec<ResourceId>>,
    /// The instances whose bodies have not run.
    waiting: Vec<ResourceId>,
    loaded: loader::Loaded,
    scopes: Vec<Scope>,
    current: ScopeId,
    class_scopes: Names<ScopeId>,
    /// The classes that code which could not be run would have declared.
    doubtful_classes: Names<Val>,
    collectors: Vec<collectors::Collection>,
    arrows: Vec<arrows::Chained>,
    /// Overrides of resources that were not declared yet.
    late_overrides: Vec<(Reference, overrides::Override)>,
    missing: Missing,
    absences: opaque::Absences,
    /// The places where Puppet 8 would differ. They are noted only for `check`.
    differences: Vec<Diagnostic>,
    lookups: LookupMemory,
    loans: erb::Loans,
    /// What other nodes' templates have printed. It is used only where no more than texts is wanted.
    renderings: Option<&'a Renderings>,
    budget: budget::Budget,
    /// The Hiera keys that the expressions being evaluated have used so far.
    keys_used: Vec<Text>,
    /// What the templates being rendered have printed, the innermost last.
    printed: Vec<Printed>,
    /// The Hiera keys that the innermost of them has printed.
    printed_keys: Vec<Text>,
    /// Whether `return` would end a function, and not a class.
    is_in_function: bool,
    /// Set while the main manifest runs only for its variables.
    for_variables: Option<variables::Search>,
}

/// What only the compiler needs to know of a resource.
struct Standing {
    /// The scope that declared it.
    scope: ScopeId,
    /// The statement that declared it, which an included class has too.
    at: Origin,
    /// The class, defined type or node block that it is made from.
    definition: Option<loader::DefinitionId>,
    /// What `$title` is, unless it is a class.
    title: Val,
    has_run: bool,
    /// How many of its first attributes its definition is known to take.
    checked_attributes: usize,
    is_exported: bool,
    /// Set if attributes came from a hash that is not known.
    further_attributes: Option<Val>,
}

/// What a compilation is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Catalog,
    /// The catalog, and the places where Puppet 8 would differ.
    Check,
    /// Only the texts of files, which tell of their own unknown parts. So an unknown is no gap.
    Files(Detail),
}

impl Purpose {
    /// Whether each attribute is to name the Hiera keys that its code has read.
    fn names_keys(self) -> bool {
        !matches!(self, Self::Files(_))
    }
}

/// The declared resources, and what may be missing among them.
pub struct Compiled<'a> {
    pub environment: &'a Environment,
    pub table: Table,
    pub missing: Missing,
    pub texts: Texts,
    pub differences: Vec<Diagnostic>,
}

pub fn compile<'a>(
    environment: &'a Environment,
    renderings: &Renderings,
    hiera: &HieraFleet,
    node: &Node,
    secrets: Secrets,
    purpose: Purpose,
    cx: &mut Cx,
) -> Result<Compiled<'a>> {
    if !environment.files.exists(&environment.manifest) {
        let error =
            Diagnostic::new(format!("there is no manifest {}", environment.manifest.display()));
        return Err(error.with_help("name the main manifest with --manifest"));
    }
    let trail = (purpose == Purpose::Files(Detail::Sources)).then(Vec::new);
    let renderings = (purpose == Purpose::Files(Detail::Text)).then_some(renderings);
    let mut compiler = Compiler {
        secrets,
        purpose,
        trail,
        renderings,
        ..Compiler::new(environment, hiera, node, cx)
    };
    compiler.run()?;
    let Compiler { table, missing, texts, differences, .. } = compiler;
    Ok(Compiled { environment, table, missing, texts, differences })
}

impl<'a> Compiler<'a> {
    pub fn new(
        environment: &'a Environment,
        hiera: &'a HieraFleet,
        node: &'a Node,
        cx: &'a mut Cx,
    ) -> Self {
        Self {
            environment,
            hiera,
            node,
            secrets: Secrets::Masked,
            purpose: Purpose::Catalog,
            table: Table::with_capacity(USUAL_RESOURCES),
            texts: Texts::default(),
            trail: None,
            asked: None,
            budget: budget::Budget::new(cx.progress.clone()),
            cx,
            standings: Vec::with_capacity(USUAL_RESOURCES),
            by_kind: Names::default(),
            waiting: Vec::new(),
            loaded: loader::Loaded::new(),
            scopes: vec![Scope::top(node, hiera.server())],
            current: scope::TOP,
            class_scopes: Names::default(),
            doubtful_classes: Names::default(),
            collectors: Vec::new(),
            arrows: Vec::new(),
            late_overrides: Vec::new(),
            missing: Missing::default(),
            absences: opaque::Absences::default(),
            differences: Vec::new(),
            lookups: LookupMemory::default(),
            loans: erb::Loans::default(),
            renderings: None,
            keys_used: Vec::new(),
            printed: Vec::new(),
            printed_keys: Vec::new(),
            is_in_function: false,
            for_variables: None,
        }
    }

    fn run(&mut self) -> Flow<()> {
        if let Some(at) = self.hiera.server().classifier() {
            let message = "the classes and variables of the external node classifier are not known";
            self.left_out(at, message.to_owned());
        }
        self.run_main()?;
        self.run_rounds()?;
        self.finish()
    }

    /// Runs the code at top scope, and then the node's block.
    fn run_main(&mut self) -> Flow<()> {
        let main = self.environment.main()?;
        self.add_mains()?;
        self.main_statements(main.statements())?;
        self.run_node_block()
    }

    /// Reports a gap, and gives the value that stands for it.
    pub fn unknown(&mut self, reason: String, at: Origin, why: &str) -> Val {
        self.gap(at, format!("{reason} {why}"));
        Unknown::value(reason)
    }

    fn gap(&mut self, at: Origin, message: String) {
        self.report(Diagnostic::at(at, message).cannot_know());
    }

    fn report(&mut self, gap: Diagnostic) {
        if !matches!(self.purpose, Purpose::Files(_)) {
            self.cx.gap(gap);
        }
    }

    /// How much is kept about the texts that are put together.
    pub fn detail(&self) -> Detail {
        if self.trail.is_some() { Detail::Sources } else { Detail::Text }
    }

    /// Code that might have declared resources was not run.
    pub fn left_out(&mut self, at: Origin, message: String) {
        self.missing.anything = true;
        self.may_lack_resources(at, message);
    }

    /// Reports a gap behind which there may be further resources, and so further files.
    fn may_lack_resources(&mut self, at: Origin, message: String) {
        self.missing.causes.push(Diagnostic::at(at, &message).cannot_know());
        self.gap(at, message);
    }

    /// Counts a walk through all of a value against the limits.
    pub fn pay_for(&mut self, value: &Val) -> Flow<()> {
        self.budget.read(value)
    }

    /// The top-level keys that the node's own data has.
    fn hiera_keys(&mut self) -> Flow<OrderedSet<Text>> {
        let view =
            scope::View { scopes: &self.scopes, classes: &self.class_scopes, from: self.current };
        let variable = |name: &str| view.for_hiera(name, &self.table, &self.loaded);
        Ok(self.hiera.keys_in(self.node, &variable, self.cx)?)
    }

    /// Asks Hiera from the current scope for the code at `asker`, and notes the key as used. The
    /// origin in the result is the winning line.
    pub fn lookup(
        &mut self,
        request: &LookupRequest,
        asker: Origin,
    ) -> Flow<Option<(Val, Origin)>> {
        self.budget.spend(budget::LOOKUP_STEPS)?;
        let view =
            scope::View { scopes: &self.scopes, classes: &self.class_scopes, from: self.current };
        let variable = |name: &str| view.for_hiera(name, &self.table, &self.loaded);
        let found =
            self.hiera.lookup_in(self.node, request, &variable, &mut self.lookups, self.cx)?;
        self.note_answer(asker, request.key, found.as_ref());
        let Some(mut found) = found else { return Ok(None) };
        if self.secrets == Secrets::Revealed {
            found = secrets::revealed(&found);
        }
        let value = Val::from(&found);
        let at = found.origin;
        self.leave_on_trail(&value, || Provenance::of_key(request.key.clone(), found));
        if self.purpose.names_keys() {
            self.keys_used.push(request.key.clone());
        }
        Ok(Some((value, at)))
    }
}
