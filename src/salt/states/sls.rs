//! What one rendered state file declares (`BaseHighState.render_state`).

use std::sync::Arc;

use super::requisite::is_unknown;
use crate::diagnostic::Diagnostic;
use crate::value::{Key, Kind, Map, Origin, Text, Value};

#[derive(Default)]
pub struct StateFile {
    /// The data that it was read from, which renderings with the same text share.
    pub document: Option<Arc<Map>>,
    /// How many of its states Salt gives a number, since they have no `order`.
    pub unordered_count: usize,
    pub includes: Vec<Include>,
    pub blocks: Vec<Block>,
    pub extensions: Vec<Block>,
    pub exclusions: Vec<Exclusion>,
    /// What makes Salt refuse the file.
    pub faults: Vec<Diagnostic>,
    /// Something unknown stands where a state, an include or an argument could be.
    pub has_holes: bool,
}

pub struct Include {
    /// The name or glob as it is written, which may start with dots.
    pub name: Text,
    /// The environment, if the include names one.
    pub environment: Option<Text>,
    pub at: Origin,
}

pub enum Exclusion {
    Id(Text),
    /// The name of an SLS, or a glob.
    Sls(Text),
}

/// An id with all that stands under it.
#[derive(Clone)]
pub struct Block {
    pub id: Text,
    pub at: Origin,
    pub declarations: Vec<Declaration>,
}

/// The state of one module under an id.
#[derive(Clone)]
pub struct Declaration {
    pub module: Text,
    /// Salt takes exactly one, which it checks after `extend`.
    pub functions: Vec<Text>,
    pub arguments: Vec<Argument>,
    /// The unknown value that stands in place of the arguments, if they cannot be computed.
    pub unknown_arguments: Option<Value>,
    pub at: Origin,
}

/// One item in a state's list.
#[derive(Clone)]
pub struct Argument {
    pub name: Text,
    pub value: Value,
    /// The whole item, if it has more keys than the first. That happens where what was meant for
    /// `context` is indented too little. Each key is then an argument, but `extend` sees the first.
    pub crowd: Option<Arc<Map>>,
}

impl StateFile {
    pub fn read(document: &Value) -> Self {
        let mut file = Self::default();
        let Some(entries) = file.dictionary(document, "a state file") else { return file };
        for (key, body) in entries.iter() {
            match key.as_str() {
                Some("include") => file.read_includes(body),
                Some("exclude") => file.read_exclusions(body),
                Some("extend") => file.read_extensions(body),
                Some(id) if id.starts_with("__") => {}
                _ => {
                    let block = file.read_block(key, body);
                    file.blocks.extend(block);
                }
            }
        }
        let declarations = file.blocks.iter().flat_map(|block| &block.declarations);
        file.unordered_count = declarations.filter(|it| it.argument("order").is_none()).count();
        file.document = Some(entries.clone());
        file
    }

    fn read_includes(&mut self, list: &Value) {
        for item in self.list(list, "include") {
            let (environment, name) = match item.as_map().and_then(|entries| entries.last()) {
                Some((environment, name)) => (Some(environment.text().as_ref().into()), name),
                None => (None, item),
            };
            match &name.kind {
                Kind::Str(name) => {
                    self.includes.push(Include {
                        name: name.clone(),
                        environment,
                        at: item.origin,
                    });
                }
                _ => self.mistyped(name, "an include", "a name"),
            }
        }
    }

    fn read_exclusions(&mut self, list: &Value) {
        for item in self.list(list, "exclude") {
            self.has_holes |= item.any(&is_unknown);
            let text = |key: &str| item.get(key)?.as_str().map(Text::from);
            let sls = item.as_str().map(Text::from).or_else(|| text("sls"));
            self.exclusions.extend(sls.map(Exclusion::Sls).or(text("id").map(Exclusion::Id)));
        }
    }

    fn read_extensions(&mut self, extensions: &Value) {
        let Some(entries) = self.dictionary(extensions, "extend") else { return };
        for (id, body) in entries.iter() {
            if self.dictionary(body, &format!("the extension of {id}")).is_some() {
                let block = self.read_block(id, body);
                self.extensions.extend(block);
            }
        }
    }

    fn read_block(&mut self, id: &Key, body: &Value) -> Option<Block> {
        let Key::Str(id) = id else {
            let fault = Diagnostic::at(body.origin, format!("the id {id} is no string"));
            self.faults.push(fault.with_help("put it in quotes"));
            return None;
        };
        let mut block = Block { id: id.clone(), at: body.origin, declarations: Vec::new() };
        if let Some(call) = body.as_str().filter(|call| call.contains('.')) {
            block.declarations.push(Declaration::new(call, body.origin));
            return Some(block);
        }
        let entries = self.dictionary(body, &format!("the state {id}"))?;
        // Salt takes `module.function` out of the dictionary, and puts `module` back at its end.
        let (dotted, plain): (Vec<_>, Vec<_>) =
            entries.iter().partition(|(call, _)| call.text().contains('.'));
        for (call, list) in plain.into_iter().chain(dotted) {
            let call = call.text();
            if call.starts_with("__") {
                continue;
            }
            let declaration = self.read_declaration(&call, list);
            if block.declaration(&declaration.module).is_some() {
                let message = format!("{id} has two states of the module {}", declaration.module);
                self.faults.push(Diagnostic::at(list.origin, message));
            } else {
                block.declarations.push(declaration);
            }
        }
        Some(block)
    }

    fn read_declaration(&mut self, call: &str, list: &Value) -> Declaration {
        let mut declaration = Declaration::new(call, list.origin);
        if list.is_null() {
            let fault = Diagnostic::at(list.origin, format!("{call} has a colon but no arguments"));
            self.faults.push(fault.with_help("leave the colon out, or write []"));
            return declaration;
        }
        if is_unknown(list) || matches!(list.kind, Kind::Secret(_)) {
            declaration.unknown_arguments = Some(list.clone());
        }
        for item in self.list(list, call) {
            match &item.kind {
                Kind::Str(function) => declaration.functions.push(function.clone()),
                Kind::Map(entries) => {
                    declaration.arguments.extend(entries.first().map(|(name, value)| Argument {
                        name: name.text().as_ref().into(),
                        value: value.clone(),
                        crowd: (entries.len() > 1).then(|| entries.clone()),
                    }));
                }
                Kind::Unknown(_) | Kind::Encrypted(_) | Kind::Secret(_) => {
                    self.has_holes = true;
                    declaration.unknown_arguments = Some(item.clone());
                }
                // Salt passes over any other item.
                _ => {}
            }
        }
        let names = declaration.argument("names");
        self.has_holes |= names.is_some_and(is_unknown);
        declaration
    }

    fn dictionary<'a>(&mut self, value: &'a Value, what: &str) -> Option<&'a Arc<Map>> {
        if value.as_map().is_none() {
            self.mistyped(value, what, "a dictionary");
        }
        value.as_map()
    }

    fn list<'a>(&mut self, value: &'a Value, what: &str) -> &'a [Value] {
        if value.as_list().is_none() {
            self.mistyped(value, what, "a list");
        }
        value.as_list().unwrap_or_default()
    }

    fn mistyped(&mut self, value: &Value, what: &str, expected: &str) {
        match value.kind {
            // That it is unknown is a gap already.
            Kind::Unknown(_) => self.has_holes = true,
            Kind::Encrypted(_) | Kind::Secret(_) => {
                self.has_holes = true;
                let message = format!("{what} is made from a secret, and is left out");
                self.faults.push(Diagnostic::at(value.origin, message).cannot_know());
            }
            _ => {
                let message = format!("{what} is {expected}, not {}", value.type_name());
                self.faults.push(Diagnostic::at(value.origin, message));
            }
        }
    }
}

impl Block {
    pub fn declaration(&self, module: &str) -> Option<&Declaration> {
        self.declarations.iter().find(|declaration| declaration.module == module)
    }
}

impl Declaration {
    /// A declaration without arguments. `call` is `module` or `module.function`.
    pub fn new(call: &str, at: Origin) -> Self {
        let mut words = call.split('.').map(Text::from);
        Self {
            module: words.next().unwrap_or_default(),
            functions: words.take(1).collect(),
            arguments: Vec::new(),
            unknown_arguments: None,
            at,
        }
    }

    /// The value of the first argument of this name.
    pub fn argument(&self, name: &str) -> Option<&Value> {
        let found = self.arguments.iter().find(|argument| argument.name == name);
        found.map(|argument| &argument.value)
    }
}

impl Argument {
    pub fn new(name: impl Into<Text>, value: Value) -> Self {
        Self { name: name.into(), value, crowd: None }
    }
}
