//! `if`, `case` and selectors, and what becomes of code that hangs on an unknown.

use std::rc::Rc;

use super::Compiler;
use super::scope::Layer;
use crate::puppet::data::{Flow, Stop, Unknown, Val, fail};
use crate::puppet::syntax::ast::{Choice, Expr, Kind, canonical};
use crate::value::{Origin, Text};

impl Compiler<'_> {
    pub(super) fn conditional(
        &mut self,
        test: &Expr,
        then: &[Expr],
        otherwise: &[Expr],
    ) -> Flow<Val> {
        self.in_layer(Layer::default(), |it| match it.eval(test)?.is_true() {
            Ok(holds) => it.statements(if holds { then } else { otherwise }),
            Err(Stop::Unknown(unknown)) => {
                it.skip_branches(unknown, then.iter().chain(otherwise), test.at)
            }
            Err(stop) => Err(stop),
        })
    }

    pub(super) fn select(&mut self, test: &Expr, choices: &[Choice]) -> Flow<Val> {
        self.choose(test, choices)?
            .map_or_else(|| fail("no option of this selector matches, and it has no default"), Ok)
    }

    /// The value of the branch that matches, if one does.
    pub(super) fn choose(&mut self, test: &Expr, choices: &[Choice]) -> Flow<Option<Val>> {
        self.in_layer(Layer::default(), |it| {
            let subject = it.eval(test)?;
            match it.matching_choice(&subject, choices) {
                Ok(choice) => choice.map(|choice| it.statements(&choice.body)).transpose(),
                Err(Stop::Unknown(unknown)) => it
                    .skip_branches(unknown, choices.iter().flat_map(|choice| &choice.body), test.at)
                    .map(Some),
                Err(stop) => Err(stop),
            }
        })
    }

    fn matching_choice<'c>(
        &mut self,
        subject: &Val,
        choices: &'c [Choice],
    ) -> Flow<Option<&'c Choice>> {
        let mut fallback = None;
        for choice in choices {
            for option in &choice.options {
                if matches!(option.kind, Kind::Default) {
                    fallback = Some(choice);
                    continue;
                }
                for option in self.eval_all(std::slice::from_ref(option))? {
                    self.budget.read(&option)?;
                    if self.fits(subject, &option)? {
                        return Ok(Some(choice));
                    }
                }
            }
        }
        Ok(fallback)
    }

    fn fits(&mut self, subject: &Val, option: &Val) -> Flow<bool> {
        let pairs: Vec<(&Val, &Val)> = match (subject, option) {
            (_, Val::Default) => return Ok(true),
            (_, Val::Regex(pattern)) => return self.match_capturing(subject, pattern),
            (_, Val::Type(of_type)) => return of_type.decides(subject),
            (Val::Array(items), Val::Array(options)) if items.len() == options.len() => {
                items.iter().zip(options.iter()).collect()
            }
            (Val::Hash(entries), Val::Hash(options)) => options
                .iter()
                .map(|(key, option)| (entries.get(key).unwrap_or(&Val::Undef), option))
                .collect(),
            _ => return subject.equals(option),
        };
        for (item, option) in pairs {
            if !self.fits(item, option)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn skip_branches<'e>(
        &mut self,
        cause: Rc<Unknown>,
        code: impl Iterator<Item = &'e Expr>,
        at: Origin,
    ) -> Flow<Val> {
        let message =
            format!("this condition depends on {}, so no branch of it is taken", cause.reason);
        let unknown = self.result_of(cause, at);
        self.left_out(at, message);
        let mut may_return = false;
        for statement in code {
            self.assign_skipped(statement, &unknown);
            may_return |= self.skip(statement, &unknown);
        }
        if may_return && self.is_in_function { Err(Stop::Return(unknown)) } else { Ok(unknown) }
    }

    /// Gives the unknown to the variables that this code would have assigned.
    pub(super) fn assign_skipped(&mut self, code: &Expr, unknown: &Val) {
        for name in code.assigned_variables() {
            self.assign_if_unset(name, unknown.clone());
            self.note_assignment(name, code.at);
        }
    }

    /// Notes what else code that is not run might have done, and says whether it might have returned.
    pub(super) fn skip(&mut self, code: &Expr, unknown: &Val) -> bool {
        let mut may_return = false;
        let mut classes: Vec<&Text> = Vec::new();
        code.walk(&mut |part| match (&part.kind, unknown) {
            (Kind::Render(_), Val::Unknown(unknown)) => {
                self.printed
                    .last_mut()
                    .into_iter()
                    .for_each(|printed| printed.spoil(unknown.clone()));
            }
            (Kind::Call(call), _)
                if matches!(call.name.as_str(), "include" | "contain" | "require") =>
            {
                classes.extend(call.arguments.iter().filter_map(Expr::literal));
            }
            (Kind::Call(call), _) => may_return |= call.name == "return",
            (Kind::Declare(_, kind, bodies), _)
                if kind.literal().is_some_and(|kind| kind == "class") =>
            {
                classes.extend(bodies.iter().filter_map(|body| body.title.literal()));
            }
            _ => {}
        });
        self.doubtful_classes
            .extend(classes.into_iter().map(|class| (canonical(class), unknown.clone())));
        may_return
    }
}
