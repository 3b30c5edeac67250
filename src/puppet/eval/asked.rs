//! The record of what a node's manifests ask for, line by line.

use super::{Compiler, Purpose};
use crate::fleet::Cx;
use crate::hiera::{HieraFleet, Node};
use crate::puppet::environment::Environment;
use crate::value::traced_text::Detail;
use crate::value::{OrderedSet, Origin, Source, Text, Value};

#[derive(Default)]
pub struct Asked {
    pub answers: Vec<Answer>,
    /// The manifests that have run, and the templates that were rendered.
    pub files: OrderedSet<Source>,
}

/// What one lookup or one parameter of a class has got.
pub struct Answer {
    pub at: Origin,
    pub key: Text,
    /// Its origin is the line that wins. It is `None` where nothing gives the key.
    pub value: Option<Value>,
}

/// Compiles a node's manifests for what they ask. Where Puppet stops, what came before is kept.
pub fn asked(environment: &Environment, hiera: &HieraFleet, node: &Node, cx: &mut Cx) -> Asked {
    if !environment.files.exists(&environment.manifest) {
        return Asked::default();
    }
    let mut compiler = Compiler {
        purpose: Purpose::Files(Detail::Text),
        asked: Some(Asked::default()),
        ..Compiler::new(environment, hiera, node, cx)
    };
    let outcome = compiler.run();
    let Compiler { asked, missing, .. } = compiler;
    cx.gaps.extend(outcome.err().map(Into::into).into_iter().chain(missing.causes));
    asked.unwrap_or_default()
}

impl Compiler<'_> {
    pub(super) fn note_answer(&mut self, at: Origin, key: &str, value: Option<&Value>) {
        if let Some(asked) = &mut self.asked {
            asked.answers.push(Answer { at, key: key.into(), value: value.cloned() });
        }
    }

    /// Notes the value that a parameter ends with, unless that is what Hiera has given it.
    pub(super) fn note_parameter(&mut self, at: Origin, key: Text, value: Value) {
        let Some(asked) = &mut self.asked else { return };
        match asked.answers.iter_mut().rfind(|answer| answer.at == at && answer.key == key) {
            Some(answer) if answer.value.as_ref().is_some_and(|it| it.origin == value.origin) => {}
            Some(answer) => answer.value = Some(value),
            None => asked.answers.push(Answer { at, key, value: Some(value) }),
        }
    }

    pub fn note_file(&mut self, file: Source) {
        if let Some(asked) = &mut self.asked {
            asked.files.insert(file);
        }
    }
}
