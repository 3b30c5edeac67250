//! `if`, `case` and selectors, and what becomes of code that hangs on an unknown.

use std::rc::Rc;

use super::Compiler;
use super::scope::Layer;
use crate::diagnostic::Diagnostic;
use crate::puppet::catalog::capitalized;
use crate::puppet::data::{Flow, Stop, Unknown, Val, fail};
use crate::puppet::functions;
use crate::puppet::syntax::ast::{Attribute, Choice, Expr, Kind, canonical};
use crate::value::{Origin, Text};

/// What code that was not run might have done.
#[derive(Default)]
pub struct Effects {
    pub declares: bool,
    /// It might have left its function with `return`.
    pub returns: bool,
    /// The types of whose resources it might have overridden a text.
    pub overrides: Vec<Text>,
}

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
        let mut effects = Effects::default();
        for statement in code {
            self.assign_skipped(statement, &unknown);
            self.skip(statement, &unknown, &mut effects);
        }
        self.report_skipped(&effects, at, message);
        if effects.returns && self.is_in_function {
            Err(Stop::Return(unknown))
        } else {
            Ok(unknown)
        }
    }

    /// Reports the gap for code that was not run.
    pub(super) fn report_skipped(&mut self, effects: &Effects, at: Origin, message: String) {
        for kind in &effects.overrides {
            let gap = Diagnostic::at(at, &message).cannot_know();
            self.missing.overrides.entry(kind.clone()).or_insert(gap);
        }
        if effects.declares {
            self.left_out(at, message);
        } else {
            self.missing.anything = true;
            self.gap(at, message);
        }
    }

    /// Gives the unknown to the variables that this code would have assigned.
    pub(super) fn assign_skipped(&mut self, code: &Expr, unknown: &Val) {
        for name in code.assigned_variables() {
            self.assign_if_unset(name, unknown.clone());
            self.note_assignment(name, code.at);
        }
    }

    /// Notes what else code that is not run might have done.
    pub(super) fn skip(&mut self, code: &Expr, unknown: &Val, effects: &mut Effects) {
        let mut classes: Vec<&Text> = Vec::new();
        code.walk(&mut |part| match &part.kind {
            Kind::Verbatim(_) | Kind::Render(_) => {
                if let (Some(printed), Val::Unknown(unknown)) = (self.printed.last_mut(), unknown) {
                    printed.spoil(unknown.clone());
                }
            }
            Kind::Call(call) => {
                if matches!(call.name.as_str(), "include" | "contain" | "require") {
                    classes.extend(call.arguments.iter().filter_map(Expr::literal));
                }
                let native = functions::built_in(&call.name).or(functions::of_stdlib(&call.name));
                effects.declares |= native.is_none() || functions::declares(&call.name);
                effects.returns |= call.name == "return";
            }
            Kind::Declare(_, kind, bodies) => {
                if kind.literal().is_some_and(|kind| kind == "class") {
                    classes.extend(bodies.iter().filter_map(|body| body.title.literal()));
                }
                effects.declares = true;
            }
            Kind::Collect(collector) => {
                let overrides = sets_text(&collector.attributes);
                effects.overrides.extend(overrides.then(|| capitalized(&collector.kind)));
                effects.declares = true;
            }
            Kind::Amend(target, attributes) if sets_text(attributes) => {
                if let Kind::Access(of, _) = &target.kind
                    && let Kind::TypeName(kind) = &of.kind
                {
                    effects.overrides.push(capitalized(kind));
                }
            }
            _ => {}
        });
        self.doubtful_classes
            .extend(classes.into_iter().map(|class| (canonical(class), unknown.clone())));
    }
}

/// Whether these attributes bear on a file's text, or on where it is.
fn sets_text(attributes: &[Attribute]) -> bool {
    let bears = |name: &str| matches!(name, "content" | "source" | "ensure" | "path");
    attributes.iter().any(|attribute| attribute.name.as_deref().is_none_or(bears))
}
