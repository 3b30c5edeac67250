//! What the lookups and class parameters at one line get, as compiling each node's catalog shows.

use std::path::Path;

use super::eval::{self, Asked};
use super::fleet::PuppetFleet;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::lines::{Lines, Point, Seen, on_each};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::yaml::{self, psych::Psych};
use crate::project::{AnyName, Memo};
use crate::value::{KeyPath, Kind, Map, Value};

/// The name of a key stands at most so many lines below the start of its call.
const MAX_LINES_BELOW_CALL: usize = 4;

/// What each node's manifests have asked, with the gaps of compiling them.
pub type AskedByNode = Memo<NodeId, (Asked, Cx)>;

impl Lines for PuppetFleet {
    fn nodes_at(&self, point: Point, cx: &mut Cx) -> Result<Vec<NodeId>> {
        let file = AnyName::of(&self.environment().files, point.file);
        let all = self.asked_by_all(point, cx)?.into_iter();
        let reaching = all.filter(|(_, asked)| asked.files.iter().any(|source| file.is(*source)));
        Ok(reaching.map(|(node, _)| node).collect())
    }

    fn values_at(&self, point: Point, key: &KeyPath, cx: &mut Cx) -> Result<Vec<Seen>> {
        let file = AnyName::of(&self.environment().files, point.file);
        let line = self.line_of_call(point);
        let is_key = |asked: &str| key.root() == asked || *key == KeyPath::parse(asked);
        let mut seen = Vec::new();
        for (node, asked) in self.asked_by_all(point, cx)? {
            for answer in &asked.answers {
                if answer.at.line == line && file.is(answer.at.source) && is_key(&answer.key) {
                    seen.push(Seen { value: answer.value.clone(), nodes: vec![node] });
                }
            }
        }
        Ok(seen)
    }

    fn syntax_fault(&self, path: &Path) -> Option<Diagnostic> {
        let environment = self.environment();
        let fault = match path.extension()?.to_str()? {
            "pp" => environment.manifest_at(path).err(),
            "epp" => environment.template_at(path).err(),
            "erb" => environment.erb_at(path).err(),
            "yaml" | "yml" | "eyaml" => {
                let (bytes, source) = environment.files.bytes(path).ok()?;
                yaml::parse(&bytes, source, &Psych::Puppet).err()
            }
            _ => None,
        };
        fault.filter(Diagnostic::is_failure)
    }

    fn keys_taken(&self, node: NodeId) -> Map {
        let answers = self.asked(node, &mut Cx::default()).map_or(&[][..], |it| &it.answers);
        let undefined = || Value::from(Kind::Null);
        answers
            .iter()
            .map(|it| (it.key.clone().into(), it.value.clone().unwrap_or_else(undefined)))
            .collect()
    }
}

impl PuppetFleet {
    /// It is empty for a file of data, which no manifest needs to be compiled for.
    fn asked_by_all(&self, point: Point, cx: &mut Cx) -> Result<Vec<(NodeId, &Asked)>> {
        let name = point.file.name();
        let is_code = [".pp", ".epp", ".erb"].iter().any(|end| name.ends_with(end));
        let nodes = if is_code { self.everyone(cx).unwrap_or_default() } else { Vec::new() };
        on_each(&nodes, cx, |node, cx| Ok((*node, self.asked(*node, cx)?)))
    }

    fn asked(&self, node: NodeId, cx: &mut Cx) -> Result<&Asked> {
        let (asked, gaps) = match self.asked.find(&node) {
            Some(known) => known,
            None => {
                // A compilation that is kept must not be cut short, so it has a `Cx` of its own.
                let mut gaps = Cx::default();
                let facts = self.hiera.node(node)?;
                let asked = eval::asked(self.environment(), &self.hiera, &facts, &mut gaps);
                self.asked.keep(node, (asked, gaps))
            }
        };
        cx.absorb(gaps);
        Ok(asked)
    }

    /// The line of the call or the parameter that names a key at the point.
    fn line_of_call(&self, point: Point) -> u32 {
        let text = self.environment().files.text_if_any(&point.file.name());
        let lines: Vec<&str> = text.lines().take(point.position.line as usize).collect();
        let is_start = |(above, line): (usize, &&str)| {
            line.contains("lookup") || line.contains("hiera") || (above == 0 && line.contains('$'))
        };
        let above =
            lines.iter().rev().take(MAX_LINES_BELOW_CALL + 1).enumerate().position(is_start);
        point.position.line - above.unwrap_or(0) as u32
    }
}
