//! What can be told of a template without running it: where its tags are, and what it refers to.

use std::ops::Range;

use super::parser::Parser;
use super::tokens::{PlacedToken, Token, tokenize};
use super::{Names, Place, Reference, Statement};
use crate::diagnostic::Result;
use crate::jinja::{Syntax, is_template};
use crate::value::Origin;

/// The parts of a template's text. All offsets are bytes of that text as it was given.
pub struct Outline<'a> {
    text: &'a str,
    /// The tags in the order of the text. In a template that does not parse, each is taken to end
    /// at the first closing delimiter of its kind.
    pub tags: Vec<Tag>,
    /// The bodies whose text is not simply printed in its place: those of `macro`, `call`,
    /// `filter`, `set`, `block` and `load_yaml`. Each range includes the body's closing tag.
    pub captures: Vec<Range<usize>>,
    /// `None` if the template does not parse.
    body: Option<Vec<Statement>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    pub kind: TagKind,
    /// The bytes of the tag, with its delimiters.
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagKind {
    /// `{{ }}`
    Print,
    /// `{% %}`
    Statement,
    /// `{# #}`
    Comment,
    /// `{% raw %}` or `{% endraw %}`. What stands between the two is text.
    Raw,
}

impl<'a> Outline<'a> {
    /// Reads the text with every tag that Ansible or Salt may have.
    pub fn of(text: &'a str) -> Self {
        let unparsed = |tags| Self { text, tags, captures: Vec::new(), body: None };
        if !is_template(text) {
            return Self { body: Some(Vec::new()), ..unparsed(Vec::new()) };
        }
        Self::parse(text).unwrap_or_else(|_| unparsed(tags_by_delimiters(text, 0..text.len())))
    }

    fn parse(text: &'a str) -> Result<Self> {
        let syntax = Syntax { data_tags: true, ..Syntax::default() };
        // As one value, the text keeps its byte-order mark and is not cut into lines.
        let tokens = tokenize(text, Place::Value(Origin::BUILT_IN), syntax)?;
        let mut parser = Parser::new(&tokens, syntax);
        let body = parser.template()?;
        let tags = tags_among(&tokens, text);
        Ok(Self { text, tags, captures: parser.captures, body: Some(body) })
    }

    pub fn parses(&self) -> bool {
        self.body.is_some()
    }

    /// The variables that the template reads and does not set itself, in the order of the text.
    /// The result is `None` if the template does not parse.
    pub fn references(&self) -> Option<Vec<Reference>> {
        Some(Names::in_tree(self.body.as_ref()?, self.text).references)
    }
}

impl Tag {
    /// What stands between the tag's delimiters. `text` is the template's.
    pub fn inside<'t>(&self, text: &'t str) -> &'t str {
        let rest = &text[self.bytes.start + 2..self.bytes.end];
        // The last tag of a template that does not parse may be open.
        rest.strip_suffix(self.kind.closing_delimiter()).unwrap_or(rest)
    }
}

impl TagKind {
    fn closing_delimiter(self) -> &'static str {
        match self {
            Self::Print => "}}",
            Self::Statement | Self::Raw => "%}",
            Self::Comment => "#}",
        }
    }
}

fn tags_among(tokens: &[PlacedToken], text: &str) -> Vec<Tag> {
    let mut tags = Vec::new();
    let mut previous_end = 0;
    let mut tag_start = 0;
    for PlacedToken { token, span, .. } in tokens {
        let Range { start, end } = span.bytes();
        match token {
            Token::Data(_) => tags.extend(tags_without_tokens(text, previous_end..start)),
            Token::PrintStart | Token::TagStart => {
                tags.extend(tags_without_tokens(text, previous_end..start));
                tag_start = start;
            }
            Token::PrintEnd => tags.push(Tag { kind: TagKind::Print, bytes: tag_start..end }),
            Token::TagEnd => tags.push(Tag { kind: TagKind::Statement, bytes: tag_start..end }),
            _ => {}
        }
        previous_end = end;
    }
    tags.extend(tags_without_tokens(text, previous_end..text.len()));
    tags
}

/// The tags between two tokens. The tokenizer passes over only white space, comments and the two
/// ends of a raw block, and each of those ends at its first closing delimiter.
fn tags_without_tokens(text: &str, between: Range<usize>) -> Vec<Tag> {
    let mut tags = tags_by_delimiters(text, between);
    for tag in tags.iter_mut().filter(|tag| tag.kind == TagKind::Statement) {
        tag.kind = TagKind::Raw;
    }
    tags
}

/// Takes each tag to end at the first closing delimiter of its kind, or else at the end of `range`.
fn tags_by_delimiters(text: &str, range: Range<usize>) -> Vec<Tag> {
    let text = &text[..range.end];
    let mut tags = Vec::new();
    let mut position = range.start;
    while let Some(distance) = text[position..].find('{') {
        let start = position + distance;
        let kind = match text.as_bytes().get(start + 1) {
            Some(b'{') => TagKind::Print,
            Some(b'%') => TagKind::Statement,
            Some(b'#') => TagKind::Comment,
            _ => {
                position = start + 1;
                continue;
            }
        };
        let inside = start + 2;
        let length = text[inside..].find(kind.closing_delimiter());
        position = length.map_or(text.len(), |length| inside + length + 2);
        tags.push(Tag { kind, bytes: start..position });
    }
    tags
}

#[cfg(test)]
mod tests {
    use super::TagKind::{Comment, Print, Raw, Statement};
    use super::*;

    fn tags(text: &str) -> Vec<(TagKind, &str)> {
        Outline::of(text).tags.into_iter().map(|tag| (tag.kind, &text[tag.bytes])).collect()
    }

    #[test]
    fn a_tag_ends_where_jinja_ends_it() {
        let text = "\u{feff}é\r\n{{- {'a': {'b': '}}'}} -}} {# {{ #}\r\n\
            {% raw -%} {{ x }} {% endraw %}{% set y = '%}' %}{# end #}\n";
        let expected = [
            (Print, "{{- {'a': {'b': '}}'}} -}}"),
            (Comment, "{# {{ #}"),
            (Raw, "{% raw -%}"),
            (Raw, "{% endraw %}"),
            (Statement, "{% set y = '%}' %}"),
            (Comment, "{# end #}"),
        ];
        assert_eq!(tags(text), expected);
    }

    #[test]
    fn a_template_that_does_not_parse_is_cut_at_its_delimiters() {
        let text = "{% if %} {a} {{ '}}' }} {# open";
        assert!(!Outline::of(text).parses());
        assert_eq!(tags(text), [(Statement, "{% if %}"), (Print, "{{ '}}"), (Comment, "{# open")]);
    }

    #[test]
    fn a_capture_is_a_body_with_its_closing_tag() {
        let text = "{% if a %}b{% endif %}{% set c %}d{% endset %}e";
        let captures = Outline::of(text).captures;
        let captured: Vec<&str> = captures.into_iter().map(|bytes| &text[bytes]).collect();
        assert_eq!(captured, ["d{% endset %}"]);
    }
}
