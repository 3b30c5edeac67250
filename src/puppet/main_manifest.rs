//! The main manifests as one program, read once for all nodes: a site may have a block for each.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::environment::Environment;
use super::syntax::ast::{Definition, Expr, Kind, Manifest, NodeName, Role, Space};
use crate::diagnostic::{Diagnostic, Result};
use crate::ruby::Regexp;
use crate::value::{OrderedMap, Text};

#[derive(Default)]
pub struct Main {
    manifests: Vec<Arc<Manifest>>,
    /// The statements that are no definitions, by their manifest and their place in it.
    statements: Vec<(usize, usize)>,
    /// Its classes, defined types, functions and types.
    pub definitions: OrderedMap<(Space, Text), Arc<Definition>>,
    first_block: Option<Arc<Definition>>,
    /// The node blocks, by the title of each of their names.
    blocks: HashMap<Text, Arc<Definition>>,
    /// The regular expressions of node blocks, in their order.
    patterns: Vec<BlockPattern>,
    /// Indexes into `patterns`, by a text that each name which they match has in it. It may be empty.
    by_needed_text: HashMap<String, Vec<usize>>,
    needed_lengths: BTreeSet<usize>,
}

struct BlockPattern {
    pattern: Arc<Regexp>,
    title: Text,
    block: Arc<Definition>,
}

/// The block that a node runs.
pub struct NodeBlock {
    pub definition: Arc<Definition>,
    pub title: Text,
    /// What its regular expression captures.
    pub captures: Vec<Option<Text>>,
}

impl Main {
    pub fn read(environment: &Environment) -> Result<Self> {
        let mut main = Self::default();
        for (number, path) in environment.main_manifests().iter().enumerate() {
            let manifest = environment.manifest_at(path)?;
            for definition in &manifest.definitions {
                main.define(definition)?;
            }
            let statements = manifest
                .body
                .iter()
                .enumerate()
                .filter(|(_, it)| !matches!(it.kind, Kind::Definition));
            main.statements.extend(statements.map(|(index, _)| (number, index)));
            main.manifests.push(manifest);
        }
        Ok(main)
    }

    /// Those at top scope, in the order in which they run.
    pub fn statements(&self) -> impl Iterator<Item = &Expr> {
        self.statements.iter().map(|(manifest, index)| &self.manifests[*manifest].body[*index])
    }

    /// The block with the node's name, else the first whose regular expression matches, else the
    /// default. `None` if there are no blocks at all.
    pub fn block_for(&self, node: &str) -> Result<Option<NodeBlock>> {
        let Some(first) = &self.first_block else { return Ok(None) };
        let name = node.to_lowercase();
        let named = |title: &str| {
            let (title, block) = self.blocks.get_key_value(title)?;
            Some(NodeBlock {
                definition: block.clone(),
                title: title.clone(),
                captures: Vec::new(),
            })
        };
        if let Some(block) = named(&name) {
            return Ok(Some(block));
        }
        for index in self.patterns_that_may_match(&name) {
            let BlockPattern { pattern, title, block } = &self.patterns[index];
            if let Some(found) = pattern.find(&name, 0).map_err(|error| error.or_at(block.at))? {
                return Ok(Some(NodeBlock {
                    definition: block.clone(),
                    title: title.clone(),
                    captures: found.groups,
                }));
            }
        }
        let unmatched = || {
            Diagnostic::at(
                first.at,
                format!("no node block matches {name}, and there is no default"),
            )
        };
        named("default").map(Some).ok_or_else(unmatched)
    }

    /// Where the first node block stands whose name or pattern has a dot in it.
    pub fn first_with_a_domain(&self) -> Option<crate::value::Origin> {
        let dotted = self.blocks.iter().filter(|(title, _)| title.contains('.'));
        dotted.map(|(_, block)| block.at).min_by_key(|at| at.sort_key())
    }

    fn patterns_that_may_match(&self, name: &str) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        for length in &self.needed_lengths {
            let starts = if *length == 0 { 0..1 } else { 0..name.len() };
            let parts = starts.filter_map(|start| name.get(start..start + length));
            found.extend(parts.filter_map(|part| self.by_needed_text.get(part)).flatten());
        }
        found
    }

    fn define(&mut self, definition: &Arc<Definition>) -> Result<()> {
        let Role::Node(names) = &definition.role else {
            let key = (Space::of(&definition.role), definition.name.clone());
            return match self.definitions.insert(key, definition.clone()) {
                Some(earlier) => Err(defined_twice(&definition.name, definition, &earlier)),
                None => Ok(()),
            };
        };
        self.first_block.get_or_insert_with(|| definition.clone());
        for name in names {
            let earlier = self.blocks.insert(name.title(), definition.clone());
            if let Some(earlier) = earlier.filter(|earlier| !Arc::ptr_eq(earlier, definition)) {
                return Err(defined_twice(
                    &format!("the node {}", name.title()),
                    definition,
                    &earlier,
                ));
            }
            if let NodeName::Matching(pattern) = name {
                let needed = needed_text(&pattern.source);
                self.needed_lengths.insert(needed.len());
                self.by_needed_text.entry(needed).or_default().push(self.patterns.len());
                self.patterns.push(BlockPattern {
                    pattern: pattern.clone(),
                    title: name.title(),
                    block: definition.clone(),
                });
            }
        }
        Ok(())
    }
}

pub fn defined_twice(what: &str, definition: &Definition, earlier: &Definition) -> Diagnostic {
    Diagnostic::at(definition.at, format!("{what} is already defined at {}", earlier.at))
}

/// The plain text with which every match of a regular expression starts. It is empty where that is hard to tell.
fn needed_text(source: &str) -> String {
    if source.contains('|') {
        return String::new();
    }
    let mut rest =
        source.strip_prefix('^').or(source.strip_prefix("\\A")).unwrap_or(source).as_bytes();
    let mut needed = String::new();
    loop {
        let (letter, after) = match rest {
            [b'\\', letter @ (b'.' | b'-'), after @ ..] => (letter, after),
            [letter, after @ ..] if letter.is_ascii_alphanumeric() || b"-_".contains(letter) => {
                (letter, after)
            }
            _ => return needed,
        };
        // A repetition may leave the letter out, and so may one that follows another or a comment.
        if matches!(after, [b'?' | b'*' | b'{' | b'+', ..] | [b'(', b'?', ..]) {
            return needed;
        }
        needed.push(char::from(*letter));
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_that_every_match_has_is_needed() {
        for (source, needed) in [
            (r"^web12\.example\.com$", "web12.example.com"),
            (r"db-\d+", "db-"),
            ("^webs?1", "web"),
            ("^web.1", "web"),
            ("web|db", ""),
            ("(?i)WEB", ""),
        ] {
            assert_eq!(needed_text(source), needed, "{source}");
        }
    }
}
