//! Tags. Those that only name a value (`macro`, `import`, `load_yaml`) become a `set`, and those that
//! only print one (`call`, `filter`) a `{{ }}`.

use std::sync::Arc;

use super::tokens::{Parser, Token};
use super::{Action, Argument, Context, Expr, Loop, Macro, Node, Statement, Target};
use crate::diagnostic::Result;
use crate::value::{Origin, Text};

impl Parser {
    /// The statements up to one of the tags `ends`, and which it is; without any, up to the end.
    pub fn body(&mut self, ends: &[&'static str]) -> Result<(Vec<Statement>, &'static str)> {
        let mut body = Vec::new();
        loop {
            let origin = self.origin();
            let action = match self.take() {
                Token::Data(text) => Action::Text(text),
                Token::PrintStart => {
                    let expr = self.tuple_of(Self::expression)?;
                    self.expect_end(&Token::PrintEnd)?;
                    Action::Print(expr)
                }
                Token::TagStart => {
                    if let Some(end) = ends.iter().find(|end| self.skip(end)) {
                        return Ok((body, end));
                    }
                    let action = self.nested(|parser| parser.tag(origin))?;
                    self.expect_end(&Token::TagEnd)?;
                    action
                }
                _ => match ends.last() {
                    Some(end) => return Err(self.unexpected(&format!("`{{% {end} %}}`"))),
                    None => return Ok((body, "")),
                },
            };
            body.push(Statement { action, origin });
        }
    }

    /// Closes the opening tag, and reads the body.
    fn block(&mut self, ends: &[&'static str]) -> Result<(Vec<Statement>, &'static str)> {
        self.skip(":");
        self.expect_end(&Token::TagEnd)?;
        self.body(ends)
    }

    fn block_until(&mut self, end: &'static str) -> Result<Vec<Statement>> {
        Ok(self.block(&[end])?.0)
    }

    /// A body that `break` and `continue` cannot leave.
    fn closed_block(&mut self, end: &'static str) -> Result<Vec<Statement>> {
        let open_loops = std::mem::take(&mut self.open_loops);
        let body = self.block_until(end);
        self.open_loops = open_loops;
        body
    }

    fn tag(&mut self, origin: Origin) -> Result<Action> {
        let name = self.name()?;
        let expr = |node| Expr::new(origin, node);
        Ok(match name.as_str() {
            "if" => self.branches()?,
            "for" => self.for_loop()?,
            "set" => self.assignment(origin)?,
            "do" if self.syntax.lacks_do => {
                return Err(self.error("do needs jinja2.ext.do in jinja2_extensions"));
            }
            "break" | "continue" if self.syntax.lacks_loop_controls => {
                return Err(self
                    .error(&format!("{name} needs jinja2.ext.loopcontrols in jinja2_extensions")));
            }
            "do" => Action::Do(self.tuple_of(Self::expression)?),
            "print" => Action::Print(self.expression()?),
            "break" | "continue" if self.open_loops == 0 => {
                return Err(self.error(&format!("{name} is outside a loop")));
            }
            "break" => Action::Break,
            "continue" => Action::Continue,
            "with" => self.with()?,
            "macro" => {
                let name = self.name()?;
                let parameters = self.parameters()?;
                Action::Set(
                    Target::Name(name.clone()),
                    expr(self.macro_body(name, parameters, "endmacro")?),
                )
            }
            "call" => self.call_block(origin)?,
            "filter" => {
                let filters = self.filter_chain()?;
                Action::Print(self.filtered_body(origin, filters, "endfilter")?)
            }
            "block" => {
                let name = self.name()?;
                self.skip("scoped");
                self.skip("required");
                let body = self.closed_block("endblock")?;
                self.skip(&name);
                Action::Block(name, Arc::new(body))
            }
            "extends" => Action::Extends(self.expression()?),
            "include" => {
                let (name, ignores_missing) =
                    (self.expression()?, self.skip_all(&["ignore", "missing"]));
                Action::Include {
                    name,
                    ignores_missing,
                    context: self.context().unwrap_or(Context::With),
                }
            }
            "import" => {
                let (file, target, context) = self.import()?;
                Action::Set(target, expr(Node::Module(file, context)))
            }
            "from" => self.imported_names(origin)?,
            "import_yaml" | "import_json" | "import_text" if self.syntax.data_tags => {
                let (file, target, context) = self.import()?;
                let filter = name.replace("import", "load").into();
                Action::Set(
                    target,
                    expr(Node::Filter(expr(Node::Rendering(file, context)), filter, Vec::new())),
                )
            }
            "load_yaml" | "load_json" | "load_text" if self.syntax.data_tags => {
                self.expect("as")?;
                let target = self.target()?;
                Action::Set(
                    target,
                    self.filtered_body(origin, vec![(name, Vec::new())], "endload")?,
                )
            }
            // Salt only logs how long the body took.
            "profile" if self.syntax.data_tags => {
                self.expect("as")?;
                self.expression()?;
                Action::If { branches: Vec::new(), otherwise: self.block_until("endprofile")? }
            }
            _ => return Err(self.error(&format!("the tag {name} is not known here"))),
        })
    }

    fn branches(&mut self) -> Result<Action> {
        let mut branches = Vec::new();
        loop {
            let test = self.tuple_of(Self::condition)?;
            let (body, end) = self.block(&["elif", "else", "endif"])?;
            branches.push((test, body));
            let otherwise = match end {
                "elif" => continue,
                "else" => self.block_until("endif")?,
                _ => Vec::new(),
            };
            return Ok(Action::If { branches, otherwise });
        }
    }

    fn for_loop(&mut self) -> Result<Action> {
        let target = self.target()?;
        self.expect("in")?;
        let over = self.tuple_of(Self::condition)?;
        let filter = self.skip("if").then(|| self.expression()).transpose()?;
        let is_recursive = self.skip("recursive");
        self.open_loops += 1;
        let (body, end) = self.block(&["else", "endfor"])?;
        self.open_loops -= 1;
        let otherwise = if end == "else" { self.block_until("endfor")? } else { Vec::new() };
        Ok(Action::For(Arc::new(Loop { target, over, filter, is_recursive, body, otherwise })))
    }

    fn assignment(&mut self, origin: Origin) -> Result<Action> {
        let target = self.target()?;
        if self.skip("=") {
            return Ok(Action::Set(target, self.tuple_of(Self::expression)?));
        }
        let filters = if self.skip("|") { self.filter_chain()? } else { Vec::new() };
        Ok(Action::Set(target, self.filtered_body(origin, filters, "endset")?))
    }

    fn filter_chain(&mut self) -> Result<Vec<(Text, Vec<Argument>)>> {
        let mut filters = vec![self.filter()?];
        while self.skip("|") {
            filters.push(self.filter()?);
        }
        Ok(filters)
    }

    fn filtered_body(
        &mut self,
        origin: Origin,
        filters: Vec<(Text, Vec<Argument>)>,
        end: &'static str,
    ) -> Result<Expr> {
        let body = Expr::new(origin, Node::Capture(self.closed_block(end)?));
        filters.into_iter().try_fold(body, |subject, (name, arguments)| {
            self.link(origin, Node::Filter(subject, name, arguments))
        })
    }

    fn with(&mut self) -> Result<Action> {
        let mut assignments = Vec::new();
        while *self.peek() != Token::TagEnd && (assignments.is_empty() || self.skip(",")) {
            let target = self.target()?;
            self.expect("=")?;
            assignments.push((target, self.expression()?));
        }
        Ok(Action::With(assignments, self.block_until("endwith")?))
    }

    fn target(&mut self) -> Result<Target> {
        let first = self.single_target()?;
        if self.word() != "," {
            return Ok(first);
        }
        let mut targets = vec![first];
        while self.skip(",") && !matches!(self.word(), "in" | ")") {
            targets.push(self.single_target()?);
        }
        Ok(Target::Tuple(targets))
    }

    fn single_target(&mut self) -> Result<Target> {
        if self.skip("(") {
            let target = self.nested(Self::target)?;
            return self.expect(")").map(|()| target);
        }
        let name = self.name()?;
        Ok(if self.skip(".") { Target::Attribute(name, self.name()?) } else { Target::Name(name) })
    }

    fn parameters(&mut self) -> Result<Vec<(Text, Option<Expr>)>> {
        self.expect("(")?;
        self.members(")", |parser| {
            Ok((parser.name()?, parser.skip("=").then(|| parser.expression()).transpose()?))
        })
    }

    fn macro_body(
        &mut self,
        name: Text,
        parameters: Vec<(Text, Option<Expr>)>,
        end: &'static str,
    ) -> Result<Node> {
        let before = self.further_arguments;
        let body = self.closed_block(end)?;
        Ok(Node::Macro(Arc::new(Macro {
            name,
            parameters,
            body,
            takes_more: self.further_arguments > before,
        })))
    }

    fn call_block(&mut self, origin: Origin) -> Result<Action> {
        let parameters = if self.word() == "(" { self.parameters()? } else { Vec::new() };
        let mut call = self.expression()?;
        let Node::Call(_, arguments) = &mut *call.node else {
            return Err(self.error("the call tag needs a call"));
        };
        let caller = self.macro_body("caller".into(), parameters, "endcall")?;
        arguments.push(Argument::Named("caller".into(), Expr::new(origin, caller)));
        Ok(Action::Print(call))
    }

    fn import(&mut self) -> Result<(Expr, Target, Context)> {
        let file = self.expression()?;
        self.expect("as")?;
        Ok((file, Target::Name(self.name()?), self.context().unwrap_or(Context::Without)))
    }

    fn imported_names(&mut self, origin: Origin) -> Result<Action> {
        let file = self.expression()?;
        self.expect("import")?;
        let mut names = Vec::new();
        let context = loop {
            if let Some(context) = self.context() {
                break context;
            }
            let name = self.name()?;
            names.push((name.clone(), if self.skip("as") { self.name()? } else { name }));
            if !self.skip(",") {
                break self.context().unwrap_or(Context::Without);
            }
        };
        Ok(Action::Set(Target::Imports(names), Expr::new(origin, Node::Module(file, context))))
    }

    fn context(&mut self) -> Option<Context> {
        if self.skip_all(&["with", "context"]) {
            return Some(Context::With);
        }
        self.skip_all(&["without", "context"]).then_some(Context::Without)
    }
}
