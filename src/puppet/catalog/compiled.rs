//! Reads a catalog that Puppet compiled, as JSON.

use std::rc::Rc;

use super::{Attribute, Class, Reference, Resource, Table, kinds};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::puppet::data::{Unknown, Val, pair_up};
use crate::value::{Origin, Source, Text, Value};

/// The catalog itself, which a server's answer wraps in `data`.
pub fn unwrapped(document: &Value) -> &Value {
    document.get("data").unwrap_or(document)
}

pub fn read(document: &Value, node: &str, cx: &mut Cx) -> Result<Table> {
    let catalog = unwrapped(document);
    let name = text(catalog, "name")?;
    if name != node {
        return Err(Diagnostic::at(
            catalog.origin,
            format!("this catalog is for {name}, not for {node}"),
        ));
    }
    let mut table = Table::default();
    let settings = Reference::class(&"settings".into());
    for entry in list(catalog, "resources") {
        let resource = resource(entry, cx)?;
        if resource.reference != settings {
            table.add(resource).map_err(|error| error.or_at(entry.origin))?;
        }
    }
    for edge in list(catalog, "edges") {
        let end = |side: &str| {
            let written = text(edge, side)?;
            let reference = Reference::parse(&written);
            match reference.as_ref().and_then(|reference| table.find(reference)) {
                None if reference.as_ref() != Some(&settings) => Err(Diagnostic::at(
                    edge.origin,
                    format!("this edge names {written}, which the catalog lacks"),
                )),
                id => Ok(id),
            }
        };
        if let (Some(container), Some(content)) = (end("source")?, end("target")?) {
            table[content].containers.push(container);
        }
    }
    Ok(table)
}

fn resource(entry: &Value, cx: &mut Cx) -> Result<Resource> {
    let reference = Reference::new(&text(entry, "type")?, &text(entry, "title")?);
    let line = entry.get("line").and_then(Value::as_int).and_then(|line| u32::try_from(line).ok());
    let at = entry
        .get("file")
        .and_then(Value::as_str)
        .map(|file| Source::file(file).line(line.unwrap_or(0)));
    let class = match (kinds::named(&reference.kind), entry.get("kind").and_then(Value::as_str)) {
        (Some(kind), None | Some("compilable_type")) => Class::Modelled(kind),
        (None, Some("compilable_type")) => Class::Ruby("name".into()),
        _ => Class::Container,
    };
    if matches!(class, Class::Ruby(_)) {
        cx.gap(
            Diagnostic::at(entry.origin.source.whole(), super::ruby_type_gap(&reference.kind))
                .cannot_know(),
        );
    }
    let mut resource = Resource::new(reference, class, at);
    resource.tags = list(entry, "tags").iter().filter_map(Value::as_str).map(Text::from).collect();
    for (name, written) in
        entry.get("parameters").and_then(Value::as_map).into_iter().flat_map(|map| map.iter())
    {
        let mut value = rich(&Val::from(written), written.origin, cx);
        if list(entry, "sensitive_parameters")
            .iter()
            .any(|sensitive| sensitive.as_str() == name.as_str())
        {
            value = Val::Sensitive(Rc::new(value));
        }
        resource
            .attributes
            .insert(name.text().into(), Attribute::new(value, at.unwrap_or(written.origin)));
    }
    Ok(resource)
}

/// Decodes what JSON has no words for, which Puppet marks with `__ptype`.
fn rich(value: &Val, at: Origin, cx: &mut Cx) -> Val {
    let value = match value {
        Val::Array(items) => items.iter().map(|item| rich(item, at, cx)).collect(),
        Val::Hash(entries) => {
            entries.iter().map(|(key, item)| (key.clone(), rich(item, at, cx))).collect()
        }
        _ => value.clone(),
    };
    let inner = value.get("__pvalue").cloned().unwrap_or_default();
    match value.get("__ptype").and_then(Val::as_text).map(Text::as_str) {
        Some("Sensitive") => Val::Sensitive(Rc::new(inner)),
        Some("Hash") => pair_up(inner.items()).map_or(inner, Val::hash),
        Some("Regexp") => Val::text(format!("/{inner}/")),
        Some("Default") => Val::Default,
        Some("Deferred") => {
            let reason = format!("deferred {}", value.get("name").unwrap_or(&Val::Undef));
            cx.gap(
                Diagnostic::at(at, format!("{reason}: only the agent knows its value"))
                    .cannot_know(),
            );
            Unknown::value(reason)
        }
        Some(_) if !inner.is_undef() => inner,
        _ => value,
    }
}

fn text(entry: &Value, key: &str) -> Result<Text> {
    let text = entry.get(key).and_then(Value::as_str).map(Text::from);
    text.ok_or_else(|| {
        Diagnostic::at(entry.origin, format!("a compiled catalog has a string \"{key}\" here"))
    })
}

fn list<'a>(entry: &'a Value, key: &str) -> &'a [Value] {
    entry.get(key).and_then(Value::as_list).unwrap_or_default()
}
