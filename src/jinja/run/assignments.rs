//! Assigning a value to what `set`, `for`, `with` or an import names.

use super::Interpreter;
use crate::jinja::lazy::fetch_if_lazy;
use crate::jinja::syntax::Target;
use crate::jinja::taint::Taint;
use crate::jinja::{Error, Object, Result, fail, secrecy};
use crate::value::Text;

impl Interpreter<'_> {
    pub(super) fn assign(&mut self, target: &Target, mut value: Object) -> Result<()> {
        let is_scalar = matches!(
            value.untraced(),
            Object::Str(_) | Object::Int(_) | Object::Float(_) | Object::Printed(_)
        );
        // Which value a name gets in such a branch tells something of the secret.
        if self.secret_branches > 0 && is_scalar {
            value = value.into_secret();
        }
        match target {
            Target::Name(name) => self.frames.set(name, value),
            Target::Attribute(name, attribute) => self.set_attribute(name, attribute, value)?,
            Target::Tuple(targets) => {
                for (target, part) in targets.iter().zip(self.unpack(&value, targets.len())?) {
                    self.assign(target, part)?;
                }
            }
            Target::Imports(names) => {
                for (name, alias) in names {
                    let imported = secrecy::derive(|| export_of(&value, name))?;
                    self.frames.set_imported(alias, imported);
                }
            }
        }
        Ok(())
    }

    fn set_attribute(&mut self, name: &Text, attribute: &Text, value: Object) -> Result<()> {
        match self.lookup(name)?.peek() {
            Ok((Object::Namespace(namespace), _)) => {
                namespace.insert(attribute.clone().into(), value);
            }
            Err(Error::Unknown(_) | Error::Encrypted) => {}
            _ => return fail(format!("{name} is no namespace, so its attributes cannot be set")),
        }
        Ok(())
    }

    /// The `count` parts of a value. Each part of an unknown value is unknown.
    fn unpack(&mut self, value: &Object, count: usize) -> Result<Vec<Object>> {
        match self.members(value) {
            Ok((parts, _)) if parts.len() == count => Ok(parts),
            Ok((parts, _)) => {
                fail(format!("expected {count} values to unpack, found {}", parts.len()))
            }
            Err(error) => Ok(vec![Taint::of(&error).ok_or(error)?.apply_to(Object::None); count]),
        }
    }

    /// The items of a value, and whether the value is a secret, in which case each item is one too.
    pub(super) fn members(&mut self, value: &Object) -> Result<(Vec<Object>, bool)> {
        fetch_if_lazy(self.host, value);
        let (items, is_secret) = secrecy::watch(|| value.items());
        let items = self.trace_items(value, items?);
        if is_secret {
            return Ok((items.into_iter().map(Object::into_secret).collect(), true));
        }
        Ok((items, false))
    }
}

/// What an imported template has set under this name.
fn export_of(module: &Object, name: &str) -> Result<Object> {
    let missing = || Object::undefined(format!("the imported template does not set {name}"));
    match module.open()? {
        Object::Namespace(exports) => Ok(exports.get_str(name).unwrap_or_else(missing)),
        other => Err(other.is_not("a template")),
    }
}
