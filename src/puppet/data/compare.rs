//! The language's comparisons, which ignore the case of ASCII letters.

use std::cmp::Ordering;

use super::{Flow, Val, fail};

impl Val {
    /// `==`. It stops at an unknown only if the answer hangs on it.
    pub fn equals(&self, other: &Val) -> Flow<bool> {
        let is_no_text = |value: &Val| !matches!(value, Self::Str(_) | Self::Unknown(_));
        if (self.is_unknown_text() && is_no_text(other))
            || (other.is_unknown_text() && is_no_text(self))
        {
            return Ok(false);
        }
        let is_empty = |value: &Val| value.as_text().is_some_and(crate::value::Text::is_empty);
        if (self.is_filled_secret() && is_empty(other))
            || (other.is_filled_secret() && is_empty(self))
        {
            return Ok(false);
        }
        Ok(match (self.known()?, other.known()?) {
            (Self::Str(a), Self::Str(b)) => a.eq_ignore_ascii_case(b),
            (Self::Int(_), Self::Float(_)) | (Self::Float(_), Self::Int(_)) => {
                self.as_float() == other.as_float()
            }
            (Self::Array(a), Self::Array(b)) => {
                a.len() == b.len() && all_equal(a.iter().zip(b.iter()))?
            }
            (Self::Hash(a), Self::Hash(b)) => {
                a.len() == b.len()
                    && all_equal(
                        a.iter().map(|(key, it)| (it, b.get(key).unwrap_or(&Self::Undef))),
                    )?
            }
            (Self::Type(a), Self::Type(b)) => a.accepts_type(b) && b.accepts_type(a),
            _ => self == other,
        })
    }

    /// `<` and its like, on numbers and strings.
    pub fn compare(&self, other: &Val) -> Flow<Ordering> {
        match (self.known()?, other.known()?) {
            (Self::Str(a), Self::Str(b)) => Ok(a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase())),
            _ => self.order(other),
        }
    }

    /// Ruby's `<=>`, by which `sort` goes: here the case of letters counts.
    pub fn order(&self, other: &Val) -> Flow<Ordering> {
        match (self.known()?, other.known()?, self.as_float().zip(other.as_float())) {
            (Self::Int(a), Self::Int(b), _) => Ok(a.cmp(b)),
            (_, _, Some((a, b))) => Ok(a.total_cmp(&b)),
            (Self::Str(a), Self::Str(b), _) => Ok(a.cmp(b)),
            (Self::Array(a), Self::Array(b), _) => {
                let mut orders = a.iter().zip(b.iter()).map(|(a, b)| a.order(b));
                orders
                    .find(|order| !matches!(order, Ok(Ordering::Equal)))
                    .unwrap_or(Ok(a.len().cmp(&b.len())))
            }
            _ => fail(format!("{} cannot be compared with {}", self.describe(), other.describe())),
        }
    }
}

fn all_equal<'a>(pairs: impl Iterator<Item = (&'a Val, &'a Val)>) -> Flow<bool> {
    let mut verdict = Ok(true);
    for (a, b) in pairs {
        match a.equals(b) {
            Ok(false) => return Ok(false),
            other => verdict = verdict.and(other),
        }
    }
    verdict
}
