//! A function in Ruby that gives a node its role, as in `node 'web1' { role(shop::web) }`. It is not
//! run. What it does is assumed from the lines of its source that set a variable and name a class.

use super::environment::Environment;
use super::syntax::ast::{Expr, Kind};
use crate::format::regex;
use crate::value::{Origin, Text};

/// A line such as `scope['_role'] = name.gsub(/::/, '/')`, with the variable and the call of `gsub`.
const SETS_VARIABLE: &str = r#"^\s*\w*scope\[['"](?:::)?(\w+)['"]\]\s*=\s*\w+(\.gsub\(\s*['"/]::['"/],\s*['"]/['"]\s*\))?\s*$"#;
/// The start of a class's name, as in `'role::' + name` or `"role::#{name}"`.
const CLASS_PREFIX: &str = r#"['"](?:::)?((?:\w+::)+)(?:['"]\s*\+|#\{)"#;

pub struct RoleFunction {
    pub name: Text,
    /// Its source.
    pub origin: Origin,
    /// The variable that it sets at top scope.
    pub variable: Text,
    /// The variable has `/` where the role has `::`.
    has_slashes: bool,
    /// What stands before the role in the name of the class that it includes.
    class_prefix: Option<String>,
}

impl RoleFunction {
    /// Finds the first function that the main manifests call, that has `role` in its name, and that
    /// sets a variable.
    pub fn find(environment: &Environment) -> Option<Self> {
        let mut called = indexmap::IndexSet::new();
        for path in environment.main_manifests() {
            let Ok(text) = environment.files.read_text(path) else { continue };
            let lines = text.lines().filter(|line| line.contains("role"));
            let before_brackets = lines.filter_map(|line| Some(line.split_once("role(")?.0));
            for before in before_brackets {
                let is_in_name = |letter: char| letter.is_alphanumeric() || "_:".contains(letter);
                called.insert(format!(
                    "{}role",
                    &before[before.trim_end_matches(is_in_name).len()..]
                ));
            }
        }
        called.iter().find_map(|name| Self::read(environment, name))
    }

    fn read(environment: &Environment, name: &str) -> Option<Self> {
        let path = environment.ruby_function_file(name)?;
        let text = environment.files.read_text(&path).ok()?;
        let code: Vec<_> =
            text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
        let first_match = |pattern| {
            let pattern = regex::ruby(pattern).ok()?;
            code.iter().find_map(|line| pattern.captures(*line).ok()?)
        };
        let assignment = first_match(SETS_VARIABLE)?;
        let includes = code.iter().any(|line| {
            line.contains("include'")
                || line.contains("include\"")
                || line.contains("function_include")
        });
        let prefix = first_match(CLASS_PREFIX).filter(|_| includes);
        Some(Self {
            name: name.into(),
            origin: environment.files.source(path).whole(),
            variable: assignment.get(1)?.as_str().into(),
            has_slashes: assignment.get(2).is_some(),
            class_prefix: prefix.and_then(|found| Some(found.get(1)?.as_str().to_owned())),
        })
    }

    /// What is assumed, as a clause.
    pub fn assumption(&self) -> String {
        let Self { name, variable, .. } = self;
        let and_class = self.class_of("ROLE").map(|class| format!(" and include {class}"));
        let and_class = and_class.unwrap_or_default();
        format!("{name}() is not run, and is assumed to set ${variable}{and_class}")
    }

    pub fn is_called_in(&self, statement: &Expr) -> bool {
        let mut is_called = false;
        statement.walk(&mut |part| {
            is_called |= matches!(&part.kind, Kind::Call(call) if call.name == self.name);
        });
        is_called
    }

    /// The variable's value for a role.
    pub fn value_of(&self, role: &str) -> String {
        let role = role.trim_start_matches("::");
        if self.has_slashes { role.replace("::", "/") } else { role.to_owned() }
    }

    /// The class that a role includes.
    pub fn class_of(&self, role: &str) -> Option<Text> {
        Some(format!("{}{}", self.class_prefix.as_ref()?, role.trim_start_matches("::")).into())
    }
}
