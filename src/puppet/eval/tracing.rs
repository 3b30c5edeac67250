//! Following values back to Hiera's keys, which is done only when a file's sources are asked for.
//!
//! Each expression leaves its value and provenance on a trail. The expression around it finds its
//! operands there, and replaces them with its own result.

use super::Compiler;
use crate::puppet::data::{Flow, Parts, Provenance, Traced, Val};
use crate::puppet::functions::Args;
use crate::puppet::syntax::ast::{Expr, Kind};

impl Compiler<'_> {
    /// Evaluates an expression, and leaves its result on the trail.
    pub(super) fn eval_traced(&mut self, expr: &Expr) -> Flow<Val> {
        let start = self.trail_length();
        let result = self.eval_untraced(expr);
        let operands = self.trail.as_mut().map(|trail| trail.split_off(start)).unwrap_or_default();
        let value = result?;
        self.leave_on_trail(&value, || provenance_of(expr, &value, &operands));
        Ok(value)
    }

    pub(super) fn trail_length(&self) -> usize {
        self.trail.as_ref().map_or(0, Vec::len)
    }

    pub(super) fn leave_on_trail(&mut self, value: &Val, provenance: impl FnOnce() -> Provenance) {
        if let Some(trail) = &mut self.trail {
            trail.push(Traced { value: value.clone(), provenance: provenance() });
        }
    }

    /// The provenance of the value that was evaluated last.
    pub(super) fn last_provenance(&self) -> Provenance {
        let last = self.trail.as_ref().and_then(|trail| trail.last());
        last.map(|last| last.provenance.clone()).unwrap_or_default()
    }

    /// The provenance of a list of arguments, which were evaluated since the trail had this length.
    pub(super) fn provenance_of_list(&self, values: &[Val], start: usize) -> Provenance {
        let Some(trail) = &self.trail else { return Provenance::default() };
        of_list(values, &trail[start..])
    }

    /// The provenance of what a function hands to its lambda, which is found in its arguments.
    pub(super) fn provenance_of_yielded(
        &mut self,
        values: &[Val],
        args: &Args,
    ) -> Flow<Provenance> {
        if args.keys.provenance.is_none() {
            return Ok(Provenance::default());
        }
        let source = args.keys.provenance.item(0);
        if let [key, value] = values {
            let part = match (args.get(0), key) {
                (Val::Hash(entries), _) => entries.get(key),
                (Val::Array(items), Val::Int(index)) => items.get(*index as usize),
                _ => None,
            };
            if part.is_some_and(|part| part.is_same(value)) {
                let of_key = Provenance::default();
                return Ok(Provenance::of_items([of_key, source.part(key)]));
            }
        }
        self.budget.skim(args.get(0))?;
        let whole = Provenance::computed_from(source.keys());
        let parts = Parts::of(&[Traced { value: args.get(0).clone(), provenance: source }]);
        let of_value = |value| parts.find(value).unwrap_or_else(|| whole.clone());
        Ok(Provenance::of_items(values.iter().map(of_value)))
    }
}

fn provenance_of(expr: &Expr, value: &Val, operands: &[Traced]) -> Provenance {
    match (&expr.kind, operands) {
        (Kind::Access(..), [holder, step]) if holder.value.as_text().is_none() => {
            match (&holder.value, &step.value) {
                (Val::Array(items), Val::Int(index @ ..0)) => {
                    holder.provenance.part(&Val::Int(index + items.len() as i64))
                }
                (_, step) => holder.provenance.part(step),
            }
        }
        (Kind::Array(_), _) => of_list(value.items(), operands),
        (Kind::Hash(_), _) => Provenance::of_parts(
            operands
                .chunks_exact(2)
                .map(|pair| (pair[0].value.clone(), pair[1].provenance.clone())),
        ),
        // A condition chooses a value, and is no part of it.
        (Kind::If(..) | Kind::Case(..) | Kind::Selector(..), [.., last]) => {
            if last.value.is_same(value) { last.provenance.clone() } else { Provenance::default() }
        }
        // What a lookup finds comes after its arguments, and may equal its default.
        (Kind::Call(call), [.., last]) if is_lookup(&call.name) && last.value == *value => {
            last.provenance.clone()
        }
        _ => Provenance::derived(value, operands),
    }
}

fn is_lookup(function: &str) -> bool {
    function == "lookup" || function.starts_with("hiera")
}

/// With a splat among them, the operands are not the items.
fn of_list(items: &[Val], operands: &[Traced]) -> Provenance {
    let is_plain = items.len() == operands.len()
        && items.iter().zip(operands).all(|(item, operand)| item.is_same(&operand.value));
    if is_plain {
        Provenance::of_items(operands.iter().map(|operand| operand.provenance.clone()))
    } else {
        Provenance::derived(&Val::array(items.to_vec()), operands)
    }
}
