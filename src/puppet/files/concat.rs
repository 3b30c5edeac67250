//! Files that an agent joins from fragments, as the type `concat_file` of puppetlabs-concat does.

use super::{Content, content_of, doubt_at, place_of, structured};
use crate::diagnostic::{Diagnostic, Result};
use crate::puppet::catalog::{Class, Resource};
use crate::puppet::data::Val;
use crate::puppet::eval::Compiled;
use crate::value::Text;
use crate::value::traced_text::{Hidden, TracedText};

/// The `order` of a fragment that has none.
const USUAL_ORDER: &str = "10";

/// Whether the resource is a file made of fragments. Without the module, the defined type stands
/// for the resource that it would declare.
pub fn is_whole(resource: &Resource) -> bool {
    match resource.reference.kind.as_str() {
        "Concat_file" => true,
        "Concat" => resource.class == Class::Opaque,
        _ => false,
    }
}

fn is_fragment(resource: &Resource) -> bool {
    match resource.reference.kind.as_str() {
        "Concat_fragment" => true,
        "Concat::Fragment" => resource.class == Class::Opaque,
        _ => false,
    }
}

/// Any code that was not run, and any other node, may add a fragment.
pub fn doubt(whole: &Resource, compiled: &Compiled) -> Option<Diagnostic> {
    let cause = compiled.missing.causes.first()?;
    let place = cause.place().map(|place| format!(" ({place})")).unwrap_or_default();
    let message = format!("{} may have more fragments: {}{place}", whole.reference, cause.message);
    Some(doubt_at(whole, message))
}

/// A catalog's fragments, by what names their file.
#[derive(Default)]
pub struct Fragments<'a> {
    by_target: foldhash::HashMap<Text, Vec<&'a Resource>>,
    by_tag: foldhash::HashMap<Val, Vec<&'a Resource>>,
    /// A fragment whose target is not known, and which may be in any file.
    stray: Option<&'a Resource>,
}

/// One half of what fragments are sorted by. Ruby cannot compare a number with a word.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Number(u128),
    Word(String),
}

impl<'a> Fragments<'a> {
    pub fn among(resources: &[&'a Resource]) -> Self {
        let mut fragments = Self::default();
        for fragment in resources.iter().copied().filter(|it| is_fragment(it)) {
            match fragment.text("target") {
                Some(target) => {
                    fragments.by_target.entry(target.clone()).or_default().push(fragment);
                }
                None => fragments.stray = Some(fragment),
            }
            if let Some(tag) = fragment.get("tag") {
                fragments.by_tag.entry(tag.clone()).or_default().push(fragment);
            }
        }
        fragments
    }

    /// The text of one file. An error is what an agent fails with.
    pub(super) fn joined(
        &self,
        whole: &Resource,
        path: &Text,
        compiled: &Compiled,
    ) -> Result<Content> {
        let fragments = self.of(whole, path);
        if let Some(reason) = self.obstacle(whole, &fragments) {
            return Ok(Content { text: TracedText::unknown(reason), template: None });
        }
        let ends_lines = whole.get("ensure_newline").is_some_and(|it| it.to_string() == "true");
        let mut texts = Vec::new();
        let mut first_template = None;
        for fragment in sorted(whole, fragments)? {
            let Content { mut text, template } = fragment_content(fragment, compiled)?;
            if ends_lines && !text.text.ends_with('\n') {
                text.text.push('\n');
            }
            texts.push(text);
            first_template = first_template.or(template);
        }
        if let Some(format) = whole.text("format").filter(|format| *format != "plain") {
            return Ok(Content {
                text: structured::joined(whole, format, &texts)?,
                template: None,
            });
        }
        let mut joined = TracedText::default();
        for text in &texts {
            joined.append(text);
        }
        Ok(Content { text: joined, template: first_template })
    }

    fn of(&self, whole: &Resource, path: &Text) -> Vec<&'a Resource> {
        let targeted = [path, &whole.reference.title].map(|target| self.by_target.get(target));
        let tagged = whole.get("tag").and_then(|tag| self.by_tag.get(tag));
        let mut fragments: Vec<&Resource> =
            targeted.into_iter().chain([tagged]).flatten().flatten().copied().collect();
        fragments.sort_by_key(|fragment| &fragment.reference.title);
        fragments.dedup_by_key(|fragment| &fragment.reference.title);
        fragments
    }

    /// Why not even the order of the file's parts is known.
    fn obstacle(&self, whole: &Resource, fragments: &[&Resource]) -> Option<String> {
        if let Some(stray) = self.stray {
            return Some(format!("the target of {}", stray.reference));
        }
        let settings = ["order", "format", "force", "ensure_newline"].map(|name| whole.get(name));
        let orders = fragments.iter().map(|fragment| fragment.get("order"));
        for setting in settings.into_iter().chain(orders).flatten() {
            if let Val::Unknown(cause) = setting {
                return Some(cause.reason.to_string());
            }
        }
        None
    }
}

fn sorted<'a>(whole: &Resource, fragments: Vec<&'a Resource>) -> Result<Vec<&'a Resource>> {
    let is_numeric = whole.text("order").is_none_or(|order| order == "numeric");
    let rank = |word: String| match word.parse() {
        Ok(number) if is_numeric && word.bytes().all(|it| it.is_ascii_digit()) => {
            Rank::Number(number)
        }
        _ => Rank::Word(word),
    };
    let order_of = |it: &Resource| it.get("order").map_or(USUAL_ORDER.into(), Val::to_string);
    let mut ranked: Vec<_> = fragments
        .into_iter()
        .map(|it| ((rank(order_of(it)), rank(it.name().to_string())), it))
        .collect();
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    let is_number = |entry: &((Rank, Rank), _)| matches!(entry.0.0, Rank::Number(_));
    if ranked.iter().any(is_number) && !ranked.iter().all(is_number) {
        let message = format!(
            "{} is sorted by numbers, but the order of a fragment is a word",
            whole.reference
        );
        return Err(Diagnostic::at(place_of(whole), message).with_help("set order => 'alpha'"));
    }
    Ok(ranked.into_iter().map(|(_, fragment)| fragment).collect())
}

fn fragment_content(fragment: &Resource, compiled: &Compiled) -> Result<Content> {
    if fragment.get("content").is_some() {
        return Ok(content_of(&fragment.attributes["content"], compiled));
    }
    let Some(sources) = fragment.get("source") else {
        let message = format!("{} has neither content nor a source", fragment.reference);
        return Err(Diagnostic::at(place_of(fragment), message));
    };
    let text = served(sources, compiled).unwrap_or_else(|| {
        let mut text = TracedText::plain("", place_of(fragment));
        text.push_hidden(
            "",
            Hidden::Unknown(format!("the source of {}", fragment.reference).into()),
        );
        text
    });
    Ok(Content { text, template: None })
}

/// The text of the first source that exists, if the project's modules settle which that is.
fn served(sources: &Val, compiled: &Compiled) -> Option<TracedText> {
    let environment = compiled.environment;
    for source in sources.items() {
        let name = source.as_text()?.strip_prefix("puppet:///modules/")?;
        environment.modules.get(name.split('/').next()?)?;
        if let Some(path) = environment.module_file(&name.into(), "files") {
            let text = environment.files.read_text(&path).ok()?;
            return Some(TracedText::of_file(&text, environment.files.source(path)));
        }
    }
    None
}
