//! Chaining arrows. They are resolved last, when every collector knows its resources.

use smallvec::SmallVec;

use super::Compiler;
use crate::fleet::catalog::{Cause, CauseKind, ResourceId};
use crate::puppet::catalog::{Reference, Relation, Side};
use crate::puppet::data::{Flow, Val, fail};
use crate::puppet::syntax::ast::{Arrow, Expr};
use crate::puppet::types::Type;
use crate::value::{OrderedSet, Origin};

pub struct Chained {
    sources: Vec<Val>,
    targets: Vec<Val>,
    arrow: Arrow,
    at: Origin,
}

impl Compiler<'_> {
    /// Gives what the chain goes on from.
    pub(super) fn chain(
        &mut self,
        arrow: Arrow,
        left: &Expr,
        right: &Expr,
        at: Origin,
    ) -> Flow<Val> {
        let left = self.operand(left)?;
        let right = self.operand(right)?;
        if let [Val::Collector(index)] = right.as_slice() {
            self.collectors[*index].stand_in.clone_from(&left);
        }
        let next = Val::array(if right.is_empty() { left.clone() } else { right.clone() });
        let (sources, targets) = if arrow.is_backward { (right, left) } else { (left, right) };
        self.arrows.push(Chained { sources, targets, arrow, at });
        Ok(next)
    }

    /// References, collectors and unknowns, each once.
    fn operand(&mut self, expr: &Expr) -> Flow<Vec<Val>> {
        let value = self.eval(expr)?;
        self.budget.read(&value)?;
        if value.any_unknown(&|unknown| unknown.is_hidden() || unknown.is_from_hidden()) {
            self.unread_secret(expr.at, "this arrow");
        }
        let member = |item: Val| {
            let reference = match &item {
                Val::Collector(_) | Val::Unknown(_) => return Ok(item),
                Val::Type(of_type) if matches!(**of_type, Type::Reference(_)) => return Ok(item),
                Val::Str(text) => Reference::parse_quoted(text),
                _ => Reference::of(&item),
            };
            let refusal = || {
                fail(format!("an arrow joins resources and collectors, not {}", item.describe()))
            };
            reference.map_or_else(refusal, |reference| Ok(Type::Reference(reference).into()))
        };
        let members = value.flattened().into_iter().map(member).collect::<Flow<Vec<_>>>()?;
        Ok(if members.len() > 1 { Vec::from_iter(OrderedSet::from_iter(members)) } else { members })
    }

    pub(super) fn resolve_arrows(&mut self) -> Flow<()> {
        for chained in std::mem::take(&mut self.arrows) {
            self.resolve_arrow(&chained).map_err(|stop| stop.or_at(chained.at))?;
        }
        Ok(())
    }

    fn resolve_arrow(&mut self, chained: &Chained) -> Flow<()> {
        let Chained { sources, targets, arrow, at } = chained;
        let is_named =
            sources.iter().chain(targets).all(|member| !matches!(member, Val::Collector(_)));
        let cause_kind = if is_named { CauseKind::Named } else { CauseKind::Wholesale };
        let cause =
            Cause { how: arrow.spelling(), at: Some(*at), refreshes: arrow.refreshes, cause_kind };
        // A collector that seems empty may well find what a missing module declares.
        let sources = if self.has_passed_a_module() {
            self.members(sources.iter())
        } else {
            self.members(sources.iter().flat_map(|source| self.bridged(source)))
        };
        let targets = self.members(targets.iter());
        self.budget.spend(sources.len().saturating_mul(targets.len()).saturating_mul(4))?;
        for (source, target) in
            sources.iter().flat_map(|source| targets.iter().map(move |target| (source, target)))
        {
            if let (Some(source), Some(target)) =
                (self.end_of_arrow(source)?, self.end_of_arrow(target)?)
            {
                let other = self.table[target].reference.clone();
                self.table[source].relations.push(Relation {
                    other,
                    side: Side::Later,
                    cause: cause.clone(),
                });
            }
        }
        Ok(())
    }

    /// An empty collector gives way to the operand on its left (Relationship#leftmost_alternative).
    fn bridged<'v>(&'v self, source: &'v Val) -> &'v [Val] {
        let mut members = std::slice::from_ref(source);
        for _ in 0..self.collectors.len() {
            match members {
                [Val::Collector(index)] if self.collectors[*index].found.is_empty() => {
                    members = &self.collectors[*index].stand_in;
                }
                _ => break,
            }
        }
        members
    }

    fn members<'v>(&self, operand: impl Iterator<Item = &'v Val>) -> SmallVec<[Reference; 2]> {
        let mut references = SmallVec::new();
        for member in operand {
            if let Val::Collector(index) = member {
                references.extend(
                    self.collectors[*index]
                        .found
                        .iter()
                        .map(|id| self.table[*id].reference.clone()),
                );
            }
            references.extend(Reference::of(member));
        }
        references
    }

    fn end_of_arrow(&self, reference: &Reference) -> Flow<Option<ResourceId>> {
        let found = self.table.find(reference);
        if found.is_none() && !self.missing.may_be(reference) {
            let message = format!("this arrow names {reference}, which is not declared");
            return Err(self.table.absent(reference, message).into());
        }
        Ok(found)
    }
}
