//! Whether a value, or every value of another type, is of a type. An unknown is of any, unless it is secret text.

use std::rc::Rc;

use super::{Alias, Bounds, Letters, Member, Plain, Size, Type, Wrapper};
use crate::diagnostic::{Diagnostic, Result};
use crate::puppet::data::{Entries, Flow, Val, fail};
use crate::value::Text;

/// Aliases that name each other can branch at every level of a value.
const MAX_ALIASES_FOLLOWED: usize = 1_000_000;

/// One value against one type.
#[derive(Default)]
struct Trial<'a> {
    /// The aliases that were asked about the present part of the value, since one may name itself.
    tried: Vec<&'a Alias>,
    followed: usize,
    /// A secret fits only a type that takes any text. Otherwise it fits each that takes some.
    doubts_secrets: bool,
}

/// Whether one type covers another, for the pairs with an alias. One that is still being decided does.
type Verdicts<'a> = Vec<((&'a Type, &'a Type), bool)>;

impl<'a> Trial<'a> {
    fn enter(&mut self, alias: &'a Alias) -> Result<()> {
        self.tried.push(alias);
        self.followed += 1;
        if self.followed > MAX_ALIASES_FOLLOWED {
            return Err(Diagnostic::new(format!(
                "checking this value follows more than {MAX_ALIASES_FOLLOWED} type aliases"
            ))
            .cannot_know());
        }
        Ok(())
    }
}

impl Type {
    /// Fails with a message that starts with `subject`, unless the value is of this type.
    pub fn require(&self, value: &Val, subject: impl FnOnce() -> String) -> Flow<()> {
        if self.accepts(value)? {
            return Ok(());
        }
        fail(format!("{} expects {self}, but got {}", subject(), value.describe()))
    }

    /// Only a regular expression that cannot be used, or aliases that branch without end, are errors.
    pub fn accepts(&self, value: &Val) -> Result<bool> {
        self.accepts_unless_tried(value, &mut Trial::default())
    }

    /// Like `accepts`, whatever the text of the secrets in the value is.
    pub fn accepts_any_secret_in(&self, value: &Val) -> Result<bool> {
        self.accepts_unless_tried(value, &mut Trial { doubts_secrets: true, ..Trial::default() })
    }

    /// Like `accepts`, for a condition: it stops at an unknown, unless the rest of the value settles it.
    pub fn decides(&self, value: &Val) -> Flow<bool> {
        let accepts = self.accepts(value)?;
        let takes_any_items = match self.resolved() {
            Self::Array(item, _) | Self::Hash(_, item, _) => **item == Self::ANY,
            other => matches!(
                other,
                Self::Collection(_) | Self::Around(Wrapper::Sensitive | Wrapper::NotUndef, _)
            ),
        };
        let has_only_secrets =
            || !value.any_unknown(&|unknown| !unknown.is_text || unknown.secret().is_none());
        if accepts
            && value.measure().has_unknown
            && has_only_secrets()
            && self.accepts_any_secret_in(value)?
        {
            return Ok(true);
        }
        if accepts {
            if takes_any_items { value.known() } else { value.wholly_known() }?;
        }
        Ok(accepts)
    }

    pub fn is_for_arrays(&self) -> bool {
        matches!(self.resolved(), Self::Array(..) | Self::Tuple(..))
    }

    pub fn accepts_undef(&self) -> bool {
        self.accepts(&Val::Undef).unwrap_or(false)
    }

    fn accepts_unless_tried<'a>(&'a self, value: &Val, trial: &mut Trial<'a>) -> Result<bool> {
        Ok(match (self, value) {
            (_, Val::Unknown(_)) if value.as_secret_text().is_none() => true,
            (Self::Plain(plain), Val::Unknown(_)) => plain.accepts(&Val::text("")),
            (Self::String(size), Val::Unknown(_)) => {
                let least = i64::from(value.is_filled_secret());
                !trial.doubts_secrets || (size.max.is_none() && size.holds(least))
            }
            (Self::Enum(..) | Self::Pattern(_), Val::Unknown(_)) => !trial.doubts_secrets,
            (Self::Plain(plain), _) => plain.accepts(value),
            (Self::Alias(alias), _) if trial.tried.contains(&alias) => false,
            (Self::Alias(alias), _) => {
                trial.enter(alias)?;
                alias
                    .target
                    .get()
                    .map_or(Ok(false), |target| target.accepts_unless_tried(value, trial))?
            }
            (Self::Variant(types), _) => {
                !all(types, |it| it.accepts_unless_tried(value, trial).map(|yes| !yes))?
            }
            (Self::Around(wrapper, _), Val::Undef) => *wrapper == Wrapper::Optional,
            (Self::Around(Wrapper::Optional | Wrapper::NotUndef, it), _) => {
                it.accepts_unless_tried(value, trial)?
            }
            (Self::Around(Wrapper::Sensitive, inner), Val::Sensitive(value)) => {
                inner.accepts_part(value, trial)?
            }
            (Self::Around(Wrapper::Type, inner), Val::Type(other)) => inner.accepts_type(other),
            _ => self.accepts_known(value, trial)?,
        })
    }

    /// For the types that describe a value themselves, and do not stand for other types.
    fn accepts_known<'a>(&'a self, value: &Val, trial: &mut Trial<'a>) -> Result<bool> {
        let counts = |size: &Size, count: usize| size.holds(count as i64);
        Ok(match (self, value) {
            (Self::Boolean(only), Val::Bool(flag)) => only.is_none_or(|only| only == *flag),
            (Self::Integer(bounds), Val::Int(number)) => bounds.holds(*number),
            (Self::Float(bounds), Val::Float(number)) => bounds.holds(*number),
            (Self::Numeric(bounds), _) => {
                value.as_float().is_some_and(|number| bounds.holds(number))
            }
            (Self::String(size), Val::Str(text)) => {
                size.is_open() || counts(size, text.chars().count())
            }
            (Self::Enum(words, letters), Val::Str(text)) => {
                let is_it = |word: &Text| {
                    word == text
                        || (*letters == Letters::AnyCase && word.eq_ignore_ascii_case(text))
                };
                words.iter().any(is_it)
            }
            (Self::Pattern(patterns), Val::Str(text)) => {
                patterns.is_empty()
                    || !all(patterns, |pattern| pattern.is_match(text).map(|yes| !yes))?
            }
            (Self::Regexp(only), Val::Regex(pattern)) => {
                only.as_ref().is_none_or(|only| only == pattern)
            }
            (Self::Collection(size), Val::Array(_) | Val::Hash(_)) => {
                counts(size, value.children().count())
            }
            (Self::Array(item, size), Val::Array(items)) => {
                counts(size, items.len()) && all(items.iter(), |it| item.accepts_part(it, trial))?
            }
            (Self::Hash(key, item, size), Val::Hash(entries)) => {
                counts(size, entries.len())
                    && all(entries.iter(), |it| {
                        Ok(key.accepts_part(it.0, trial)? && item.accepts_part(it.1, trial)?)
                    })?
            }
            (Self::Tuple(types, size), Val::Array(items)) => {
                counts(&tuple_size(types, *size), items.len())
                    && all(items.iter().zip(stretched(types)), |(item, of_type)| {
                        of_type.accepts_part(item, trial)
                    })?
            }
            (Self::Struct(members), Val::Hash(entries)) => fits_struct(members, entries, trial)?,
            _ => false,
        })
    }

    fn accepts_part<'a>(&'a self, part: &Val, trial: &mut Trial<'a>) -> Result<bool> {
        let outer = std::mem::take(&mut trial.tried);
        let verdict = self.accepts_unless_tried(part, trial);
        trial.tried = outer;
        verdict
    }

    /// Whether every value of `other` is of this type. Where that is hard to tell, it is not.
    pub fn accepts_type(&self, other: &Self) -> bool {
        self.covers(other, &mut Vec::new())
    }

    fn covers<'a>(&'a self, other: &'a Self, known: &mut Verdicts<'a>) -> bool {
        match (self, other) {
            _ if self == other || *self == Self::ANY => true,
            (Self::Alias(_), _) | (_, Self::Alias(_)) => {
                let index = known
                    .iter()
                    .position(|(pair, _)| *pair == (self, other))
                    .unwrap_or(known.len());
                if index == known.len() {
                    known.push(((self, other), true));
                    known[index].1 = self.resolved().covers(other.resolved(), known);
                }
                known[index].1
            }
            (_, Self::Variant(types)) => types.iter().all(|it| self.covers(it, known)),
            (_, Self::Around(Wrapper::Optional, inner)) => {
                self.accepts_undef() && self.covers(inner, known)
            }
            (_, Self::Plain(Plain::Undef)) => self.accepts_undef(),
            (_, Self::Enum(words, _)) if !words.is_empty() => {
                words.iter().all(|word| self.accepts(&Val::text(word)).unwrap_or(false))
            }
            (Self::Variant(types), _) => types.iter().any(|it| it.covers(other, known)),
            (Self::Around(a, inner), Self::Around(b, other)) if a == b => {
                inner.covers(other, known)
            }
            (Self::Around(Wrapper::Optional, inner), _) => inner.covers(other, known),
            (Self::Around(Wrapper::NotUndef, inner), _) => {
                !other.accepts_undef() && inner.covers(other, known)
            }
            (Self::Plain(plain), _) => plain.covers(self, other, known),
            (Self::Boolean(None), Self::Boolean(_)) | (Self::Regexp(None), Self::Regexp(_)) => true,
            (Self::Integer(a), Self::Integer(b)) => a.covers(*b),
            (Self::Float(a) | Self::Numeric(a), Self::Float(b))
            | (Self::Numeric(a), Self::Numeric(b)) => a.covers(*b),
            (Self::Numeric(a), Self::Integer(b)) => {
                a.covers(Bounds { min: b.min.map(|it| it as f64), max: b.max.map(|it| it as f64) })
            }
            (Self::String(a), Self::String(b)) => fits(a, b),
            (Self::String(size), Self::Pattern(_) | Self::Enum(..)) => size.is_open(),
            (Self::Resource(None), Self::Resource(kind)) => {
                kind.as_ref().is_none_or(|kind| kind != "Class")
            }
            (Self::Resource(None), Self::Reference(reference)) => !reference.is_class(),
            (Self::Resource(Some(kind)), Self::Reference(reference)) => *kind == reference.kind,
            _ => self.covers_collection(other, known),
        }
    }

    fn covers_collection<'a>(&'a self, other: &'a Self, known: &mut Verdicts<'a>) -> bool {
        match (self, other) {
            (Self::Collection(size), _) => other.size().is_some_and(|it| fits(size, &it)),
            (Self::Array(_, size) | Self::Hash(_, _, size), _)
                if !other.size().is_some_and(|it| fits(size, &it)) =>
            {
                false
            }
            (Self::Array(..), Self::Array(_, size)) | (Self::Hash(..), Self::Hash(_, _, size))
                if size.max == Some(0) =>
            {
                true
            }
            (Self::Array(item, _), Self::Array(other, _)) => item.covers(other, known),
            (Self::Array(item, _), Self::Tuple(types, _)) => {
                types.iter().all(|it| item.covers(it, known))
            }
            (Self::Tuple(types, size), Self::Tuple(others, other_size)) => {
                fits(&tuple_size(types, *size), &tuple_size(others, *other_size))
                    && stretched(types).zip(others).all(|(own, other)| own.covers(other, known))
            }
            (Self::Hash(a, b, _), Self::Hash(c, d, _)) => a.covers(c, known) && b.covers(d, known),
            (Self::Hash(key, value, _), Self::Struct(members)) => members.iter().all(|member| {
                key.accepts(&Val::text(&member.key)).unwrap_or(false)
                    && value.covers(&member.of_type, known)
            }),
            (Self::Struct(members), Self::Struct(others)) => {
                others.iter().all(|other| members.iter().any(|own| own.key == other.key))
                    && members.iter().all(|own| {
                        match others.iter().find(|other| other.key == own.key) {
                            Some(it) => {
                                own.is_optional >= it.is_optional
                                    && own.of_type.covers(&it.of_type, known)
                            }
                            None => own.is_optional,
                        }
                    })
            }
            _ => false,
        }
    }

    fn size(&self) -> Option<Size> {
        match self {
            Self::Collection(size) | Self::Array(_, size) | Self::Hash(_, _, size) => Some(*size),
            Self::Tuple(types, size) => Some(tuple_size(types, *size)),
            Self::Struct(members) => {
                let required = members.iter().filter(|member| !member.is_optional).count();
                Some(Size { min: Some(required as i64), max: Some(members.len() as i64) })
            }
            _ => None,
        }
    }
}

/// Whether every size that `other` allows is one that `size` does.
fn fits(size: &Size, other: &Size) -> bool {
    size.covers(Size { min: other.min.or(Some(0)), ..*other })
}

impl Plain {
    fn accepts(self, value: &Val) -> bool {
        let is_scalar_data =
            matches!(value, Val::Bool(_) | Val::Int(_) | Val::Float(_) | Val::Str(_));
        match (self, value) {
            (Self::Any | Self::RichData, _) | (_, Val::Unknown(_)) => true,
            (Self::Undef | Self::Data, Val::Undef) | (Self::Default, Val::Default) => true,
            (Self::Scalar, Val::Regex(_)) => true,
            (Self::Data, Val::Array(_) | Val::Hash(_)) => {
                let mut keys = value.as_hash().into_iter().flat_map(Entries::keys);
                keys.all(|key| key.as_text().is_some())
                    && value.children().all(|child| self.accepts(child))
            }
            (Self::Scalar | Self::ScalarData | Self::Data, _) => is_scalar_data,
            (Self::Iterable, Val::Type(it)) => {
                matches!(it.resolved(), Type::Integer(_) | Type::Enum(..))
            }
            (Self::Iterable, _) => {
                matches!(value, Val::Array(_) | Val::Hash(_) | Val::Str(_) | Val::Int(0..))
            }
            _ => false,
        }
    }

    /// `whole` is the type that this is.
    fn covers<'a>(self, whole: &'a Type, other: &'a Type, known: &mut Verdicts<'a>) -> bool {
        use Type::{
            Array, Boolean, Enum, Float, Hash, Integer, Numeric, Pattern, Regexp, String, Struct,
            Tuple,
        };
        match (self, other) {
            (Self::RichData, _) => *other != Type::ANY,
            (Self::CatalogEntry, _) => matches!(other, Type::Resource(_) | Type::Reference(_)),
            (Self::Iterable, _) => {
                other.size().is_some() || matches!(other, String(_) | Enum(..) | Pattern(_))
            }
            (Self::Scalar, Regexp(_))
            | (Self::Scalar | Self::Data, Type::Plain(Self::ScalarData)) => true,
            (Self::Data, Array(item, _)) => whole.covers(item, known),
            (Self::Data, Hash(key, item, _)) => {
                String(Size::default()).accepts_type(key) && whole.covers(item, known)
            }
            (Self::Data, Tuple(items, _)) => items.iter().all(|item| whole.covers(item, known)),
            (Self::Data, Struct(members)) => {
                members.iter().all(|member| whole.covers(&member.of_type, known))
            }
            (Self::Scalar | Self::ScalarData | Self::Data, _) => {
                matches!(
                    other,
                    Boolean(_)
                        | Integer(_)
                        | Float(_)
                        | Numeric(_)
                        | String(_)
                        | Enum(..)
                        | Pattern(_)
                )
            }
            _ => false,
        }
    }
}

fn tuple_size(types: &[Rc<Type>], size: Option<Size>) -> Size {
    size.unwrap_or(Size::exactly(types.len() as i64))
}

/// A tuple's last type holds for all further items.
fn stretched(types: &[Rc<Type>]) -> impl Iterator<Item = &Rc<Type>> {
    types.iter().chain(types.last().into_iter().cycle())
}

fn fits_struct<'a>(
    members: &'a [Member],
    entries: &Entries,
    trial: &mut Trial<'a>,
) -> Result<bool> {
    let mut found = 0;
    let fit = all(members, |member| match entries.get(&Val::text(&member.key)) {
        Some(value) => member.of_type.accepts_part(value, trial).inspect(|_| found += 1),
        None => Ok(member.is_optional),
    })?;
    Ok(fit && found == entries.len())
}

fn all<T>(items: impl IntoIterator<Item = T>, test: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().map(test).find(|verdict| *verdict != Ok(true)).unwrap_or(Ok(true))
}
