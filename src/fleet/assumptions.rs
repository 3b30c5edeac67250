//! What `.whowins.toml` says of nodes by their names, in place of a server that would know:
//!
//! ```toml
//! [[nodes]]
//! match = '/^([a-z]+)\d+\.(\w+)$/'   # or a glob, whose `*`s are the captures
//! facts = { role = "$1", site = "$2" }
//! groups = ["role_$1"]
//! ```

use super::{Options, require_known_keys, strings_of, table_of};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::regex::{self, Captures, Regex};
use crate::value::{Map, Origin, Text, Value, merge};

/// The `[[nodes]]` tables, in their order.
#[derive(Clone, Debug, Default)]
pub struct Assumptions(Vec<NodeRule>);

/// What the rules say of one node. Every origin in it is a line of `.whowins.toml`.
#[derive(Clone, Debug, Default)]
pub struct Assumed {
    /// Facts or grains. Real ones beat them.
    pub facts: Map,
    pub groups: Vec<(Text, Origin)>,
}

/// One `[[nodes]]` table. Its facts and groups may refer to the captures of `names`.
#[derive(Clone, Debug)]
struct NodeRule {
    names: Regex,
    facts: Map,
    groups: Vec<(Text, Origin)>,
}

impl Assumptions {
    pub fn read(options: &Options) -> Result<Self> {
        let Some(rules) = options.project_file.get("nodes") else { return Ok(Self::default()) };
        let Some(list) = rules.as_list() else {
            let error = Diagnostic::at(rules.origin, "nodes is a list of tables");
            return Err(error.with_help("write [[nodes]]"));
        };
        Ok(Self(list.iter().map(NodeRule::read).collect::<Result<_>>()?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What all matching rules give; a later rule beats an earlier one.
    pub fn of(&self, node: &str) -> Assumed {
        let mut assumed = Assumed::default();
        for rule in &self.0 {
            let Ok(Some(captures)) = rule.names.captures(node) else { continue };
            let fill = &mut |value: &Value| match value.as_str() {
                Some(text) => Value::text(expand(text, &captures), value.origin),
                None => value.clone(),
            };
            let facts = rule
                .facts
                .iter()
                .map(|(name, value)| (name.clone(), value.map_scalars(fill)))
                .collect();
            merge::recurse(&mut assumed.facts, &facts, &merge::stronger_wins);
            for (name, origin) in &rule.groups {
                assumed.groups.push((expand(name, &captures).into(), *origin));
            }
        }
        assumed
    }
}

impl NodeRule {
    fn read(rule: &Value) -> Result<Self> {
        let table = table_of(rule)?;
        require_known_keys(table, &["match", "facts", "grains", "groups"])?;
        let Some((pattern, at)) =
            table.get("match").and_then(|pattern| Some((pattern.as_str()?, pattern.origin)))
        else {
            return Err(Diagnostic::at(
                rule.origin,
                "this rule needs a match: a glob, or a /regular expression/",
            ));
        };
        let source = match pattern.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
            Some(expression) => expression.to_owned(),
            None => format!(
                "^{}$",
                fancy_regex::escape(pattern).replace(r"\*", "(.*)").replace(r"\?", ".")
            ),
        };
        let names = regex::python(&source)
            .map_err(|cause| Diagnostic::at(at, format!("bad regular expression: {cause}")))?;
        let mut facts = Map::default();
        for given in ["facts", "grains"].into_iter().filter_map(|name| table.get(name)) {
            merge::replace(&mut facts, table_of(given)?);
        }
        let groups = match table.get("groups") {
            Some(groups) => {
                strings_of(groups)?.into_iter().map(|name| (name.into(), groups.origin)).collect()
            }
            None => Vec::new(),
        };
        Ok(Self { names, facts, groups })
    }
}

/// Fills in `$1`, `${1}` and `${name}`.
fn expand(text: &str, captures: &Captures<'_, str>) -> String {
    let mut out = String::new();
    captures.expand(text, &mut out);
    out
}
