//! Resource declarations, defaults, overrides and collectors.

use super::ast::{Attribute, Body, Collector, Expr, Form, Kind};
use super::parser::Parser;
use crate::diagnostic::{Diagnostic, Result};

impl Parser<'_> {
    /// An expression, with the braces that make it a resource if they follow.
    pub(super) fn resource(&mut self) -> Result<Expr> {
        let at = self.at();
        let form = [("@", Form::Virtual), ("@@", Form::Exported)]
            .into_iter()
            .find(|(mark, _)| self.eat(mark));
        let form = form.map_or(Form::Real, |(_, form)| form);
        let head = if self.is_at("class") && self.peek_second().is("{") {
            if form != Form::Real {
                return Err(Diagnostic::at(at, "a class cannot be virtual or exported"));
            }
            Expr::new(Kind::Word("class".into()), self.take().at)?
        } else {
            self.expression()?
        };
        let can_have_body =
            matches!(head.kind, Kind::Word(_) | Kind::TypeName(_) | Kind::Access(..));
        let expr = if can_have_body && self.eat("{") {
            Expr::new(self.nested(|it| it.braces(form, head))?, at)?
        } else {
            head
        };
        if form != Form::Real && !matches!(expr.kind, Kind::Declare(..)) {
            return Err(Diagnostic::at(
                at,
                "only a resource declaration can be virtual or exported",
            ));
        }
        Ok(expr)
    }

    fn braces(&mut self, form: Form, head: Expr) -> Result<Kind> {
        if !self.is_at("}") && !self.peek_second().is("=>") && !self.peek_second().is("+>") {
            return Ok(Kind::Declare(form, head.into(), self.bodies()?));
        }
        if let Kind::Word(name) = &head.kind {
            let help = format!(
                "add one, as in {name} {{ 'title': }}, or capitalize the type to set defaults"
            );
            return Err(Diagnostic::at(head.at, "this resource has no title").with_help(help));
        }
        let attributes = self.attributes()?;
        self.expect("}")?;
        if matches!(head.kind, Kind::TypeName(_)) {
            refuse_appending(&attributes)?;
        }
        Ok(Kind::Amend(head.into(), attributes))
    }

    fn bodies(&mut self) -> Result<Vec<Body>> {
        let mut bodies = Vec::new();
        loop {
            let title = self.expression()?;
            self.expect(":")?;
            let attributes = self.attributes()?;
            refuse_appending(&attributes)?;
            bodies.push(Body { title, attributes });
            let may_go_on = self.eat(";");
            if self.eat("}") {
                return Ok(bodies);
            }
            if !may_go_on {
                return Err(self.unexpected("',' or '}'"));
            }
        }
    }

    fn attributes(&mut self) -> Result<Vec<Attribute>> {
        let mut attributes = Vec::new();
        while !self.is_at("}") && !self.is_at(";") {
            if attributes.is_empty() && self.eat(",") {
                continue;
            }
            let name = self.peek().word();
            let is_unfolded = |attribute: &Attribute| attribute.name.is_none();
            if name.is_none() && (!self.is_at("*") || attributes.iter().any(is_unfolded)) {
                return Err(self.unexpected("an attribute's name"));
            }
            let at = self.take().at;
            let appends = self.eat("+>");
            if !appends {
                self.expect("=>")?;
            }
            attributes.push(Attribute { name, appends, value: self.expression()?, at });
            if !self.eat(",") {
                break;
            }
        }
        Ok(attributes)
    }

    pub(super) fn collector(&mut self, head: &Expr) -> Result<Kind> {
        let Kind::TypeName(kind) = &head.kind else {
            return Err(Diagnostic::at(head.at, "a collector starts with a capitalized type"));
        };
        let (form, closer) =
            if self.take().kind.is("<|") { (Form::Virtual, "|>") } else { (Form::Exported, "|>>") };
        let query = if self.is_at(closer) { None } else { Some(self.expression()?.into()) };
        self.expect(closer)?;
        let mut attributes = Vec::new();
        if self.eat("{") {
            attributes = self.attributes()?;
            self.expect("}")?;
        }
        Ok(Kind::Collect(Collector { kind: kind.clone(), form, query, attributes }))
    }
}

fn refuse_appending(attributes: &[Attribute]) -> Result<()> {
    match attributes.iter().find(|attribute| attribute.appends) {
        Some(attribute) => {
            Err(Diagnostic::at(attribute.at, "+> works only in an override or a collector"))
        }
        None => Ok(()),
    }
}
