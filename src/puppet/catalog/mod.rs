//! Resources as they are declared, before any graph is made of them. The evaluator fills a `Table`
//! from manifests, and `compiled` fills one from a catalog that Puppet compiled.

pub mod compiled;
pub mod kinds;
mod reference;

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

pub use reference::{Reference, capitalized};
use smallvec::SmallVec;

use super::data::{Flow, Provenance, Val, fail};
use super::syntax::ast::{Form, lowercase};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::catalog::{Cause, CauseKind, ResourceId};
use crate::value::{OrderedMap, Origin, Text};

#[derive(Default)]
pub struct Table {
    pub resources: Vec<Resource>,
    /// By type, and title or alias.
    names: foldhash::HashMap<(Text, Text), ResourceId>,
}

pub struct Resource {
    pub reference: Reference,
    pub class: Class,
    pub attributes: Attributes,
    pub at: Option<Origin>,
    pub form: Form,
    pub containers: Containers,
    pub tags: BTreeSet<Text>,
    /// What arrows and the function `require` add to its relationship attributes.
    pub relations: Vec<Relation>,
    /// An attribute that names it may have changed since the table took its names.
    pub may_be_renamed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Class {
    Container,
    /// A class or a defined type of a module that is not installed, whose contents are not known.
    Opaque,
    /// Its type is described in `kinds`.
    Modelled(&'static kinds::Kind),
    /// Its type is written in Ruby, and has this namevar.
    Ruby(Text),
}

/// Most resources have one, and a class that is contained has two.
type Containers = SmallVec<[ResourceId; 2]>;

pub type Attributes = OrderedMap<Text, Attribute>;

/// The Hiera keys that a value was made from.
#[derive(Clone, Default)]
pub struct Keys {
    /// Every key that its code read, conditions included.
    pub names: Option<Rc<[Text]>>,
    /// Which of its parts is which key. This is followed only for the sources of files.
    pub provenance: Provenance,
}

impl Keys {
    pub fn names(&self) -> &[Text] {
        self.names.as_deref().unwrap_or_default()
    }

    /// The keys of the value's item or entry at this index or key.
    pub fn part(&self, step: &Val) -> Self {
        Self { names: self.names.clone(), provenance: self.provenance.part(step) }
    }
}

#[derive(Clone)]
pub struct Attribute {
    pub value: Val,
    pub at: Origin,
    pub keys: Keys,
    pub cause_kind: CauseKind,
    /// The number of the class, defined type or node block that set it.
    pub author: usize,
    /// Written with `+>`.
    pub appends: bool,
    /// After `+>`, what it was appended to.
    pub earlier: Option<Rc<Attribute>>,
}

/// One end of an edge, as the other end names it.
#[derive(Clone)]
pub struct Relation {
    pub other: Reference,
    pub side: Side,
    pub cause: Cause,
}

/// Where the other resource stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Earlier,
    Later,
}

/// The relationship attributes, each with the side of what it names and whether it refreshes.
pub const RELATIONSHIPS: [(&str, Side, bool); 4] = [
    ("require", Side::Earlier, false),
    ("subscribe", Side::Earlier, true),
    ("before", Side::Later, false),
    ("notify", Side::Later, true),
];

pub fn is_relationship(attribute: &str) -> bool {
    RELATIONSHIPS.iter().any(|(name, ..)| *name == attribute)
}

pub fn is_metaparameter(attribute: &str) -> bool {
    is_relationship(attribute) || kinds::METAPARAMETERS.contains(&attribute)
}

impl Table {
    pub fn with_capacity(count: usize) -> Self {
        let names = foldhash::HashMap::with_capacity_and_hasher(2 * count, Default::default());
        Self { resources: Vec::with_capacity(count), names }
    }

    /// Gives one resource all tags of another.
    pub fn pass_tags(&mut self, from: ResourceId, to: ResourceId) {
        let Ok([from, to]) = self.resources.get_disjoint_mut([from, to]) else { return };
        for tag in &from.tags {
            if !to.tags.contains(tag) {
                to.tags.insert(tag.clone());
            }
        }
    }

    /// Fails if another resource of its type has one of its names.
    pub fn add(&mut self, mut resource: Resource) -> Result<ResourceId> {
        resource.may_be_renamed = false;
        let id = self.resources.len();
        let Reference { kind, title, .. } = &resource.reference;
        let package = (kind == "Package").then(|| {
            let [name, provider, command] =
                ["name", "provider", "command"].map(|it| resource.text(it));
            package_key(name.unwrap_or(title), [provider, command])
        });
        for name in [title.clone()].into_iter().chain(resource.aliases()).chain(package) {
            let owner = *self.names.entry((kind.clone(), name.clone())).or_insert(id);
            // A type in Ruby may tell its resources apart by more than their names.
            let may_share = matches!(resource.class, Class::Ruby(_) | Class::Opaque)
                && owner != id
                && self[owner].reference != resource.reference;
            if may_share && name == *title {
                self.names.insert((kind.clone(), name), id);
            } else if owner != id && !may_share {
                return Err(clash(&resource, &self[owner]));
            }
        }
        self.resources.push(resource);
        Ok(id)
    }

    /// As the compiler finds it, to which a package without a provider is also known by its `name`.
    pub fn find(&self, Reference { kind, title, .. }: &Reference) -> Option<ResourceId> {
        let as_package = || self.find_named(kind, &package_key(title, [None, None]));
        self.find_named(kind, title).or_else(|| (kind == "Package").then(as_package)?)
    }

    /// As an agent finds it.
    pub fn find_named(&self, kind: &Text, title: &Text) -> Option<ResourceId> {
        let named = |title: Text| self.names.get(&(kind.clone(), title)).copied();
        named(title.clone())
            .or_else(|| (kind == "File").then(|| named(without_trailing_slashes(title).into()))?)
    }

    /// The error for a reference that finds nothing.
    pub fn absent(&self, reference: &Reference, message: String) -> Diagnostic {
        let peers = self.resources.iter().filter(|it| it.reference.kind == reference.kind);
        let peers: Vec<String> = peers.map(|it| it.reference.to_string()).collect();
        Diagnostic::new(message)
            .suggesting(&reference.to_string(), peers.iter().map(String::as_str))
    }
}

/// What two packages must not share.
fn package_key(name: &str, provider_and_command: [Option<&Text>; 2]) -> Text {
    match provider_and_command {
        [None, None] => [name, "\0"].concat().into(),
        given => format!("{name}\0{given:?}").into(),
    }
}

fn clash(new: &Resource, old: &Resource) -> Diagnostic {
    let place = old.at.map(|at| format!(" at {at}")).unwrap_or_default();
    let name = &new.reference;
    let old_name = &old.reference;
    let message = if new.reference == old.reference {
        format!("duplicate declaration: {name} is already declared{place}")
    } else {
        format!("{name} shares a name with {old_name}, which is already declared{place}")
    };
    Diagnostic { origin: new.at, ..Diagnostic::new(message) }
}

impl Index<ResourceId> for Table {
    type Output = Resource;

    fn index(&self, id: ResourceId) -> &Resource {
        &self.resources[id]
    }
}

impl IndexMut<ResourceId> for Table {
    fn index_mut(&mut self, id: ResourceId) -> &mut Resource {
        &mut self.resources[id]
    }
}

impl Resource {
    pub fn new(reference: Reference, class: Class, at: Option<Origin>) -> Self {
        Self {
            reference,
            class,
            attributes: Attributes::default(),
            at,
            form: Form::Real,
            containers: Containers::new(),
            tags: BTreeSet::new(),
            relations: Vec::new(),
            may_be_renamed: false,
        }
    }

    /// An attribute that is not `undef`.
    pub fn get(&self, name: &str) -> Option<&Val> {
        self.attributes
            .get(name)
            .map(|attribute| &attribute.value)
            .filter(|value| !value.is_undef())
    }

    /// Setting `tag` also adds its tags, for good.
    pub fn set(&mut self, name: &Text, attribute: Attribute) -> Flow<()> {
        if name == "tag" {
            self.tag_with(&attribute.value).map_err(|stop| stop.or_at(attribute.at))?;
        }
        self.may_be_renamed |= matches!(name.as_str(), "name" | "alias")
            || name == self.namevar()
            || self.reference.kind == "Package";
        self.attributes.insert(name.clone(), attribute);
        Ok(())
    }

    pub fn tag_with(&mut self, tags: &Val) -> Flow<()> {
        let is_usable = |tag: &&Val| !matches!(tag, Val::Undef | Val::Unknown(_));
        match tags
            .flattened()
            .iter()
            .filter(is_usable)
            .find(|tag| !self.tag(&tag.to_string().into()))
        {
            Some(tag) => fail(format!("{} is no valid tag", tag.describe())),
            None => Ok(()),
        }
    }

    /// The error for an attribute that its type does not have.
    pub fn lacks(&self, name: &str) -> Diagnostic {
        let origin = self.attributes.get(name).map(|attribute| attribute.at);
        let place = self
            .at
            .filter(|at| Some(*at) != origin)
            .map(|at| format!(" ({at})"))
            .unwrap_or_default();
        let message = format!("{}{place} has no parameter named {name}", self.reference);
        Diagnostic { origin, ..Diagnostic::new(message) }
    }

    pub fn text(&self, name: &str) -> Option<&Text> {
        self.get(name)?.unwrapped().as_text()
    }

    pub fn namevar(&self) -> &str {
        match &self.class {
            Class::Container | Class::Opaque => "name",
            Class::Modelled(kind) => kind.namevar,
            Class::Ruby(namevar) => namevar,
        }
    }

    /// The value of its namevar, which is the title unless it is set.
    pub fn name(&self) -> Val {
        let Reference { kind, title } = &self.reference;
        let title = || {
            let has_slash = kind == "File" && title.ends_with('/');
            if has_slash { Val::text(without_trailing_slashes(title)) } else { Val::text(title) }
        };
        self.get(self.namevar())
            .or_else(|| self.get("name"))
            .map_or_else(title, |name| name.unwrapped().clone())
    }

    /// What it can be referred to by, besides its title.
    pub fn aliases(&self) -> Vec<Text> {
        let kind = self.reference.kind.as_str();
        let aliases = self.get("alias").map(Val::flattened).unwrap_or_default();
        let name = (!matches!(kind, "Exec" | "Tidy" | "Package" | "Class")).then(|| self.name());
        let names = aliases.iter().chain(&name).filter_map(Val::as_text);
        let is_path = matches!(kind, "File" | "Mount");
        let names = names.map(|name| if is_path { normal_path(name) } else { name.clone() });
        names.filter(|name| *name != self.reference.title).collect()
    }

    /// Adds a tag and its `::` segments, if it is a valid one.
    pub fn tag(&mut self, tag: &Text) -> bool {
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let is_valid = tag.starts_with(is_word)
            && tag.chars().all(|letter| is_word(letter) || matches!(letter, ':' | '.' | '-'));
        if is_valid {
            let tag = lowercase(tag);
            if tag.contains(':') {
                self.tags.extend(tag.trim_end_matches("::").split("::").map(Text::from));
            }
            self.tags.insert(tag);
        }
        is_valid
    }
}

impl Attribute {
    pub fn new(value: Val, at: Origin) -> Self {
        Self {
            value,
            at,
            keys: Keys::default(),
            cause_kind: CauseKind::Named,
            author: 0,
            appends: false,
            earlier: None,
        }
    }

    /// The attribute that added the item at this index of the flattened value.
    pub fn source_of(&self, index: usize) -> &Self {
        let history = std::iter::successors(Some(self), |attribute| attribute.earlier.as_deref());
        history.take_while(|attribute| index < attribute.value.items().len()).last().unwrap_or(self)
    }
}

fn without_trailing_slashes(path: &str) -> &str {
    let trimmed = path.trim_end_matches('/');
    let is_root = trimmed.is_empty() || trimmed.ends_with(':');
    &path[..path.len().min(trimmed.len() + usize::from(is_root))]
}

/// As an agent spells a file's path: without `.`, `..` and doubled or trailing slashes.
pub fn normal_path(path: &Text) -> Text {
    let is_odd = |pair: &[u8]| matches!(pair, b"//" | b"/.");
    if !path.starts_with('/') || !(path.ends_with('/') || path.as_bytes().windows(2).any(is_odd)) {
        return path.clone();
    }
    crate::project::normalize(path.as_str().as_ref()).to_string_lossy().into()
}

/// What is not known of a type that is not modelled.
pub fn ruby_type_gap(kind: &str) -> String {
    format!(
        "the type {kind} is written in Ruby, so its attributes, automatic edges and refreshes are not known"
    )
}
