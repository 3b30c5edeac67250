//! PGP messages in strings: the renderer `gpg`, the source `gpg`, and the option `decrypt_pillar`.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::{Call, Result, entries_of};
use crate::diagnostic::{self, Diagnostic};
use crate::fleet::Cx;
use crate::jinja::{self, Object, Output};
use crate::outside::{Failure, Keyring, side_by_side};
use crate::python;
use crate::salt::master::{DecryptPillar, Master};
use crate::salt::merge::PillarPart;
use crate::value::{Kind, Map, NodeData, Value};

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";

/// The renderer `gpg` on data. A string with a message in it becomes a secret, or stays encrypted
/// if no key opens it.
pub fn render_gpg(master: &Master, data: &Value, gaps: &mut Vec<Diagnostic>) -> Value {
    let mut messages = Vec::new();
    collect_messages(data, &mut messages);
    if messages.is_empty() {
        return data.clone();
    }
    let keyring = keyring(master);
    if let Ok(Some(keyring)) = &keyring {
        messages.retain(|message| !master.outside.has_decrypted(keyring, message));
        // The first one starts gpg's agent, which the others share.
        let (first, others) = messages.split_at(messages.len().min(1));
        for batch in [first, others] {
            side_by_side(batch, |message| master.outside.decrypt(keyring, message));
        }
    }
    data.map_scalars(&mut |scalar| {
        let Some(text) = scalar.exposed().as_str().filter(|text| has_message(text)) else {
            return scalar.clone();
        };
        match decrypted(master, &keyring, text) {
            Ok(Some(plain)) => {
                return Value::text(plain.trim_end_matches('\n'), scalar.origin).into_secret();
            }
            Ok(None) => {}
            Err(failure) => gaps.push(failure.at(scalar.origin).cannot_know()),
        }
        // Only the messages are kept, since the text around them may be a secret.
        let ciphertext: Vec<_> = messages_in(text).map(|range| &text[range]).collect();
        Value::new(Kind::Encrypted(ciphertext.join("\n").into()), scalar.origin)
    })
}

/// The renderer, where it comes before the one that makes data. Each message in the text becomes a
/// secret, or stays encrypted if no key opens it.
pub fn decrypt_text(
    master: &Master,
    output: &Output,
    gaps: &mut Vec<Diagnostic>,
) -> diagnostic::Result<Output> {
    let text = output.text();
    if !has_message(text) {
        return Ok(output.clone());
    }
    let keyring = keyring(master);
    let end = text.trim_end_matches('\n').len();
    let mut replacements = Vec::new();
    for range in messages_in(text) {
        let origin = output.origin_at(range.start);
        let message = &text[range.clone()];
        let opened = decrypted(master, &keyring, message);
        if let Err(failure) = &opened {
            gaps.push(failure.at(origin).cannot_know());
        }
        let value = match opened {
            Ok(Some(plain)) if range.end == end => {
                Value::text(plain.trim_end_matches('\n'), origin).into_secret()
            }
            Ok(Some(plain)) => Value::text(plain, origin).into_secret(),
            _ => Value::new(Kind::Encrypted(message.into()), origin),
        };
        replacements.push((range, Object::from(&value)));
    }
    // Salt drops the last newlines of a text that had a message.
    replacements.push((end..text.len(), "".into()));
    let mut decrypted = jinja::with_budget(|| output.replaced(replacements))?;
    decrypted.has_secret_documents = output.is_untainted();
    Ok(decrypted)
}

pub fn has_message(text: &str) -> bool {
    messages_in(text).next().is_some()
}

/// The master's keys, if it has any here.
type MasterKeys = std::result::Result<Option<Keyring>, Failure>;

fn keyring(master: &Master) -> MasterKeys {
    let directory = match &master.settings.gpg_keydir {
        Some(configured) => master.locate(configured),
        None => master.directory.join("gpgkeys"),
    };
    Keyring::of(&master.files.absolute(directory))
}

/// The source `gpg`, which decrypts all of the pillar so far.
pub fn ask(call: &mut Call) -> Result<PillarPart> {
    let mut gaps = Vec::new();
    call.reply.changed_pillar =
        Some(entries_of(&render_gpg(call.master, &call.view.pillar.clone().into(), &mut gaps)));
    for gap in gaps {
        call.fail_in_part(gap.into());
    }
    Ok(PillarPart::default())
}

/// Decrypts the paths that the option `decrypt_pillar` lists.
pub fn decrypt_listed(master: &Master, pillar: NodeData, cx: &mut Cx) -> NodeData {
    let Some(option) = &master.settings.decrypt_pillar else { return pillar };
    let DecryptPillar { paths, delimiter, default_renderer, permitted_renderers } = option;
    let mut pillar = pillar.whole();
    let mut gaps = Vec::new();
    for item in super::arguments::one_or_many(paths) {
        for (path, renderer) in paths_with_renderers(item) {
            let steps: Vec<_> = path.split(delimiter.as_str()).collect();
            let Some(value) = value_at(&mut pillar, &steps) else { continue };
            let name = renderer.unwrap_or(default_renderer);
            if !permitted_renderers.iter().any(|permitted| permitted == name) {
                let message = format!(
                    "decrypt_pillar: {path} needs {name}, which decrypt_pillar_renderers lacks"
                );
                gaps.push(Diagnostic::at(item.origin, message));
            } else if name == "gpg" {
                *value = render_gpg(master, value, &mut gaps);
            } else {
                let message = format!(
                    "decrypt_pillar: {path} needs the renderer {name}, and whowins has only gpg"
                );
                *value = Value::unknown(message.as_str(), value.origin);
                gaps.push(Diagnostic::at(item.origin, message).cannot_know());
            }
        }
    }
    cx.gaps.extend(gaps);
    pillar.into()
}

/// Reads an item of `decrypt_pillar`, which is `PATH` or a dictionary of `PATH: RENDERER`.
fn paths_with_renderers(item: &Value) -> Vec<(Cow<'_, str>, Option<&str>)> {
    match item.as_map() {
        Some(named) => {
            named.iter().map(|(path, renderer)| (path.text(), renderer.as_str())).collect()
        }
        None => vec![(python::text(item), None)],
    }
}

/// The value at the end of a path that leads through dictionaries only.
fn value_at<'a>(data: &'a mut Arc<Map>, steps: &[&str]) -> Option<&'a mut Value> {
    let (first, rest) = steps.split_first()?;
    let index = data.get_index_of(*first)?;
    let value = &mut Arc::make_mut(data)[index];
    if rest.is_empty() {
        return Some(value);
    }
    let Kind::Map(inner) = &mut value.kind else { return None };
    value_at(inner, rest)
}

fn collect_messages(value: &Value, messages: &mut Vec<String>) {
    match value.exposed().as_str() {
        Some(text) => messages.extend(messages_in(text).map(|range| armour(&text[range]))),
        None => {
            for child in value.children() {
                collect_messages(child, messages);
            }
        }
    }
}

/// The text with each message replaced by its plain text, or `None` if no key opens one of them.
fn decrypted(
    master: &Master,
    keyring: &MasterKeys,
    text: &str,
) -> std::result::Result<Option<String>, Failure> {
    let Some(keyring) = keyring.as_ref().map_err(Failure::clone)? else { return Ok(None) };
    let mut plain = String::new();
    let mut copied = 0;
    for range in messages_in(text) {
        let output = master.outside.decrypt(keyring, &armour(&text[range.clone()])).result?;
        if output.stdout.is_empty() {
            return Ok(None);
        }
        plain = plain + &text[copied..range.start] + &String::from_utf8_lossy(&output.stdout);
        copied = range.end;
    }
    Ok(Some(plain + &text[copied..]))
}

/// A message may be written on one line, with `\n` for its line ends.
fn armour(message: &str) -> String {
    message.replace(r"\n", "\n")
}

fn messages_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    let next = |from: usize| {
        let start = from + text[from..].find(BEGIN)?;
        Some(start..start + text[start..].find(END)? + END.len())
    };
    std::iter::successors(next(0), move |last| next(last.end))
}
