//! Secrets as a manifest meets them.
//!
//! To the evaluator a decrypted value is an unknown, like one that is still encrypted. It can be
//! passed on, joined with other text and given to a function of text, and the result is a secret
//! again. Nothing else can read it: no branch, title, key or message depends on its text. Only this
//! file looks inside, and nothing that it sees decides what kind of value comes out.

use std::rc::Rc;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::unknown::{Nature, Unknown};
use super::{Flow, Stop, Style, Val};
use crate::value::traced_text::{Hidden, TracedText};
use crate::value::{Kind, Origin, Text, Value};

/// Stands for each secret in an outline.
pub const PLACEHOLDER: &str = "<secret>";

/// Text that is no number, flag, format, JSON or regular expression. A function that takes it takes any text.
const AWKWARD_TEXT: &str = "(z%[";

/// A secret's length counts against the limits in steps of this size, so that they do not tell it.
const WEIGHT_STEP: usize = 4096;

/// How many times its weight a computed secret may be long.
const MAX_GROWTH: usize = 16;

#[derive(Clone)]
pub struct Secret {
    /// `None` if it could not be computed.
    value: Option<Val>,
    /// Its text with `PLACEHOLDER` for each secret part.
    pub outline: Text,
    /// It is known not to be empty. Manifests ask this of most secrets, and it gives none away.
    pub is_filled: bool,
    pub weight: usize,
}

impl Secret {
    /// A value that Hiera has decrypted.
    pub fn decrypted(value: Val) -> Val {
        let is_filled = value.as_text().is_some_and(|text| !text.is_empty());
        let is_text = value.as_text().is_some();
        let weight = value.measure().weight.next_multiple_of(WEIGHT_STEP);
        Self { value: Some(value), outline: PLACEHOLDER.into(), is_filled, weight }.sealed(is_text)
    }

    fn sealed(self, is_text: bool) -> Val {
        Val::Unknown(Rc::new(Unknown {
            reason: "a secret".into(),
            nature: Nature::Secret(self),
            is_text,
        }))
    }

    pub(super) fn to_value(&self, at: Origin) -> Value {
        let inner = match &self.value {
            Some(value) => value.to_value(at),
            None => Value::unknown("a function fails on this secret", at),
        };
        Value::new(Kind::Secret(Arc::new(inner)), at)
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.outline)
    }
}

/// A value that no key at hand opens. `ciphertext` differs wherever the value may.
pub fn encrypted(ciphertext: Text) -> Val {
    let nature = Nature::Encrypted(ciphertext);
    Val::Unknown(Rc::new(Unknown { reason: "an encrypted value".into(), nature, is_text: true }))
}

/// The parts as one string, where some of them hold secret or encrypted values and no other unknown.
pub fn joined(parts: &[Val]) -> Val {
    let all = Val::array(parts.to_vec());
    if let Some(ciphertext) = ciphertext_for("join", &all) {
        return encrypted(ciphertext);
    }
    let text_of = |parts: &Val| parts.items().iter().map(Val::to_string).collect::<String>();
    let is_filled = |part: &Val| match part {
        Val::Unknown(_) => part.is_filled_secret(),
        _ => !part.to_string().is_empty(),
    };
    let secret = Secret {
        value: opened(&all).map(|parts| Val::text(text_of(&parts))),
        outline: text_of(&all).into(),
        is_filled: parts.iter().any(is_filled),
        weight: all.measure().weight,
    };
    secret.sealed(true)
}

/// Appends a value as a string interpolates it, and marks what is secret or unknown in that text.
pub fn write_traced(value: &Val, out: &mut TracedText) {
    if let Some(text) = value.as_text() {
        out.text.push_str(text);
    } else if matches!(value, Val::Sensitive(_)) || !value.measure().has_unknown {
        out.text.push_str(&value.to_string());
    } else if let Err(Stop::Unknown(unknown)) = value.known_but_for_hidden() {
        out.push_hidden("", Hidden::Unknown(unknown.reason.clone()));
    } else if let Some(ciphertext) = ciphertext_for("print", value) {
        out.push_hidden(&ciphertext, Hidden::Encrypted);
    } else if let Some(clear) = opened(value) {
        out.push_hidden(&clear.to_string(), Hidden::Secret);
    } else {
        out.push_hidden("", Hidden::Unknown("a function fails on this secret".into()));
    }
}

/// Calls a function on arguments that hold secret or encrypted values.
///
/// A trial on awkward text settles what comes out. If that gives text, or a list of texts for a
/// collection, the result is secret. Otherwise even its kind could tell of the secret, and it stops.
pub fn computed(
    name: &str,
    arguments: &[Val],
    function: impl Fn(&[Val]) -> Flow<Val>,
) -> Flow<Val> {
    let all = Val::array(arguments.to_vec());
    let for_trial = replaced(&all, &|hidden| hidden.is_text.then(|| Val::text(AWKWARD_TEXT)));
    if let Some(for_trial) = &for_trial {
        for_trial.wholly_known()?;
    }
    let stop = || all.wholly_known().err().unwrap_or(Stop::NotModelled);
    let trial = match for_trial.map(|arguments| function(arguments.items())) {
        Some(Ok(trial)) => trial,
        Some(Err(Stop::NotModelled)) => return Err(Stop::NotModelled),
        _ => return Err(stop()),
    };
    let ciphertext = ciphertext_for(name, &all);
    let real = opened(&all).and_then(|arguments| function(arguments.items()).ok());
    let seal = |trial: &Val, real: Option<&Val>| {
        if let Some(ciphertext) = &ciphertext {
            return encrypted(ciphertext.clone());
        }
        let weight = all.measure().weight + trial.measure().weight;
        let value = real.filter(|real| real.measure().weight <= MAX_GROWTH * weight).cloned();
        Secret { value, outline: PLACEHOLDER.into(), is_filled: false, weight }.sealed(true)
    };
    let is_text = |value: &Val| value.as_text().is_some();
    match &trial {
        Val::Str(_) => Ok(seal(&trial, real.as_ref())),
        Val::Sensitive(inner) if is_text(inner) => {
            Ok(Val::Sensitive(Rc::new(seal(inner, real.as_ref().map(Val::unwrapped)))))
        }
        Val::Array(items)
            if matches!(arguments[0], Val::Array(_) | Val::Hash(_))
                && items.iter().all(is_text) =>
        {
            let real_item = |index: usize| real.as_ref()?.items().get(index);
            Ok(items.iter().enumerate().map(|(index, item)| seal(item, real_item(index))).collect())
        }
        _ => Err(stop()),
    }
}

impl Val {
    /// Whether this value itself is secret or encrypted.
    pub fn is_hidden(&self) -> bool {
        matches!(self, Self::Unknown(unknown) if unknown.is_hidden())
    }

    pub fn is_encrypted(&self) -> bool {
        matches!(self, Self::Unknown(unknown) if matches!(unknown.nature, Nature::Encrypted(_)))
    }

    pub fn has_hidden(&self) -> bool {
        self.any_unknown(&Unknown::is_hidden)
    }

    /// The secret that this value is, if it is known to be text.
    pub fn as_secret_text(&self) -> Option<&Secret> {
        match self {
            Self::Unknown(unknown) if unknown.is_text => unknown.secret(),
            _ => None,
        }
    }

    pub fn is_filled_secret(&self) -> bool {
        self.as_secret_text().is_some_and(|secret| secret.is_filled)
    }

    /// Like `known`, for code that only has to tell text from collections and `undef`.
    pub fn known_or_hidden(&self) -> Flow<&Self> {
        if self.is_hidden() && self.is_unknown_text() { Ok(self) } else { self.known() }
    }

    /// Stops if anything in this value is unknown for another reason than that it is hidden.
    pub fn known_but_for_hidden(&self) -> Flow<()> {
        if !self.measure().has_unknown || self.is_hidden() {
            return Ok(());
        }
        self.known()?.children().try_for_each(Val::known_but_for_hidden)
    }
}

/// The value with each secret's content in its place; `None` if one has none, or is encrypted.
fn opened(value: &Val) -> Option<Val> {
    replaced(value, &|hidden| hidden.secret()?.value.clone())
}

/// What stands for the result of `operation`, if one of its operands is encrypted.
fn ciphertext_for(operation: &str, operands: &Val) -> Option<Text> {
    if !operands.any_unknown(&|unknown| matches!(unknown.nature, Nature::Encrypted(_))) {
        return None;
    }
    let spelled = replaced(operands, &|hidden| match &hidden.nature {
        Nature::Encrypted(text) => Some(Val::text(text)),
        _ => Some(hidden.secret()?.value.clone().unwrap_or_default()),
    })?;
    // A sensitive value shows as a notice, whatever it holds.
    let mut digest = Sha256::new_with_prefix(operation);
    let mut pending = vec![&spelled];
    while let Some(value) = pending.pop() {
        digest.update(value.shown(Style::Source));
        pending.extend(value.children());
    }
    Some(hex::encode(digest.finalize()).into())
}

/// A copy in which `replace` has replaced each secret or encrypted value.
fn replaced(value: &Val, replace: &impl Fn(&Unknown) -> Option<Val>) -> Option<Val> {
    match value {
        _ if !value.measure().has_unknown => Some(value.clone()),
        Val::Unknown(unknown) if unknown.is_hidden() => replace(unknown),
        Val::Array(items) => items.iter().map(|item| replaced(item, replace)).collect(),
        Val::Hash(entries) => {
            entries.iter().map(|(key, it)| Some((key.clone(), replaced(it, replace)?))).collect()
        }
        Val::Sensitive(inner) => Some(Val::Sensitive(Rc::new(replaced(inner, replace)?))),
        _ => Some(value.clone()),
    }
}
