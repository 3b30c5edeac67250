//! The gaps that masking leaves, since no code may read a secret's text. `data::secret` has the rule.

use std::sync::Arc;

use super::Compiler;
use crate::fleet::catalog::ResourceId;
use crate::puppet::catalog::{Class, is_metaparameter};
use crate::puppet::data::{Flow, Unknown, Val};
use crate::puppet::types::Type;
use crate::value::{Kind, Origin, Tag, Value};

/// The attributes by which an agent finds a resource, or those that it waits for.
const NAMING_ATTRIBUTES: [&str; 9] =
    ["name", "path", "target", "owner", "group", "user", "cwd", "gid", "groups"];

impl Compiler<'_> {
    /// Fails unless the value is of the type. Where that hangs on a secret's text, it is a gap.
    pub fn require_type(
        &mut self,
        of_type: &Type,
        value: &Val,
        at: Origin,
        subject: impl FnOnce() -> String,
    ) -> Flow<()> {
        of_type.require(value, subject)?;
        if value.any_unknown(&|unknown| unknown.secret().is_some())
            && !of_type.accepts_any_secret_in(value)?
        {
            self.unread_secret(at, &format!("whether this is {of_type}"));
        }
        Ok(())
    }

    /// Reports each attribute that cannot be known, or cannot be followed, without a secret's text.
    pub(super) fn report_unread_secrets(&mut self, id: ResourceId) {
        let resource = &self.table[id];
        let mut unread = Vec::new();
        let with_unknowns =
            resource.attributes.iter().filter(|it| it.1.value.measure().has_unknown);
        for (name, attribute) in with_unknowns {
            let names_another = !matches!(resource.class, Class::Container | Class::Opaque)
                && NAMING_ATTRIBUTES.contains(&name.as_str());
            let is_followed = is_metaparameter(name) || names_another;
            let is_unread = |unknown: &Unknown| {
                unknown.is_from_hidden() || (is_followed && unknown.secret().is_some())
            };
            if attribute.value.any_unknown(&is_unread) {
                unread.push((attribute.at, format!("the {name} of {}", resource.reference)));
            }
        }
        for (at, subject) in unread {
            self.unread_secret(at, &subject);
        }
    }

    pub(super) fn unread_secret(&mut self, at: Origin, subject: &str) {
        self.gap(
            at,
            format!("{subject} depends on the text of a secret, which is read only with its key and --reveal"),
        );
    }
}

/// The value with its decrypted parts as plain text. What is `Sensitive` stays so.
pub fn revealed(value: &Value) -> Value {
    match &value.kind {
        Kind::Secret(_) if value.tag == Tag::Sensitive => {
            let inner = revealed(&value.exposed().clone().tagged(Tag::None));
            Value { kind: Kind::Secret(Arc::new(inner)), ..*value }
        }
        _ => value.exposed().map_children(revealed),
    }
}
