//! The grammar of tags. Those that only name a value (`macro`, `import`, `load_yaml`) become a
//! `set`, and those that only print one (`call`, `filter`) become a `{{ }}`.

use std::sync::Arc;

use super::expressions::FilterCall;
use super::parser::Parser;
use super::tokens::Token;
use super::{
    Action, Argument, Context, Expr, Include, Loop, Macro, Node, Parameter, Statement, Target,
};
use crate::diagnostic::Result;
use crate::value::{Origin, Text};

impl Parser<'_> {
    pub fn template(&mut self) -> Result<Vec<Statement>> {
        self.body(&[]).map(|(body, _)| body)
    }

    /// Reads statements up to one of the tags `ends`, and returns them with the name of that tag.
    /// Without any `ends`, it reads to the end of the template.
    fn body(&mut self, ends: &[&'static str]) -> Result<(Vec<Statement>, &'static str)> {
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
        // Jinja allows a colon here, as in Python.
        self.skip(":");
        self.expect_end(&Token::TagEnd)?;
        self.body(ends)
    }

    fn block_until(&mut self, end: &'static str) -> Result<Vec<Statement>> {
        Ok(self.block(&[end])?.0)
    }

    /// Reads a body that runs apart from its surroundings: its text is captured, and `break` and
    /// `continue` cannot leave it.
    fn captured_block(&mut self, end: &'static str) -> Result<Vec<Statement>> {
        let start = self.span().bytes().end;
        let open_loops = std::mem::take(&mut self.open_loops);
        let body = self.block_until(end);
        self.open_loops = open_loops;
        self.captures.push(start..self.span().bytes().end);
        body
    }

    /// Reads a tag from its name on, with its body if it has one.
    fn tag(&mut self, origin: Origin) -> Result<Action> {
        let name = self.name()?;
        match name.as_str() {
            "if" => self.branches(),
            "for" => self.for_loop(),
            "set" => self.assignment(origin),
            "do" if self.syntax.lacks_do => {
                Err(self.error("do needs jinja2.ext.do in jinja2_extensions"))
            }
            "do" => self.tuple_of(Self::expression).map(Action::Do),
            "print" => self.expression().map(Action::Print),
            "break" => self.loop_control(&name, Action::Break),
            "continue" => self.loop_control(&name, Action::Continue),
            "with" => self.with(),
            "macro" => self.macro_definition(origin),
            "call" => self.call_block(origin),
            "filter" => {
                let filters = self.filter_chain()?;
                self.filtered_body(origin, filters, "endfilter").map(Action::Print)
            }
            "block" => self.named_block(),
            "extends" => self.expression().map(Action::Extends),
            "include" => self.include(),
            "import" => {
                let (target, module) = self.import(Node::Module)?;
                Ok(Action::Set(target, Expr::new(origin, module)))
            }
            "from" => self.imported_names(origin),
            "import_yaml" | "import_json" | "import_text" if self.syntax.data_tags => {
                let (target, text) = self.import(Node::Rendering)?;
                let filter = name.replace("import", "load").into();
                let data = Node::Filter(Expr::new(origin, text), filter, Vec::new());
                Ok(Action::Set(target, Expr::new(origin, data)))
            }
            "load_yaml" | "load_json" | "load_text" if self.syntax.data_tags => {
                self.expect("as")?;
                let target = self.target()?;
                let filters = vec![FilterCall { name, arguments: Vec::new() }];
                Ok(Action::Set(target, self.filtered_body(origin, filters, "endload")?))
            }
            // Salt only logs how long the body took.
            "profile" if self.syntax.data_tags => {
                self.expect("as")?;
                self.expression()?;
                Ok(Action::If { branches: Vec::new(), otherwise: self.block_until("endprofile")? })
            }
            _ => Err(self.error(&format!("the tag {name} is not known here"))),
        }
    }

    fn loop_control(&self, name: &str, action: Action) -> Result<Action> {
        if self.syntax.lacks_loop_controls {
            let cause = format!("{name} needs jinja2.ext.loopcontrols in jinja2_extensions");
            return Err(self.error(&cause));
        }
        if self.open_loops == 0 {
            return Err(self.error(&format!("{name} is outside a loop")));
        }
        Ok(action)
    }

    fn named_block(&mut self) -> Result<Action> {
        let name = self.name()?;
        self.skip("scoped");
        self.skip("required");
        let body = self.captured_block("endblock")?;
        // The closing tag may repeat the name.
        self.skip(&name);
        Ok(Action::Block(name, Arc::new(body)))
    }

    fn include(&mut self) -> Result<Action> {
        let name = self.expression()?;
        let ignores_missing = self.skip_all(&["ignore", "missing"]);
        let context = self.context().unwrap_or(Context::With);
        Ok(Action::Include(Include { name, ignores_missing, context }))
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
        let filter = self.expression_after("if")?;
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

    fn filter_chain(&mut self) -> Result<Vec<FilterCall>> {
        let mut filters = vec![self.filter()?];
        while self.skip("|") {
            filters.push(self.filter()?);
        }
        Ok(filters)
    }

    fn filtered_body(
        &mut self,
        origin: Origin,
        filters: Vec<FilterCall>,
        end: &'static str,
    ) -> Result<Expr> {
        let mut filtered = Expr::new(origin, Node::Capture(self.captured_block(end)?));
        for FilterCall { name, arguments } in filters {
            filtered = self.chained(origin, Node::Filter(filtered, name, arguments))?;
        }
        Ok(filtered)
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
            self.expect(")")?;
            return Ok(target);
        }
        let name = self.name()?;
        Ok(if self.skip(".") { Target::Attribute(name, self.name()?) } else { Target::Name(name) })
    }

    fn parameters(&mut self) -> Result<Vec<Parameter>> {
        self.expect("(")?;
        self.members(")", |parser| {
            Ok(Parameter { name: parser.name()?, default: parser.expression_after("=")? })
        })
    }

    fn macro_definition(&mut self, origin: Origin) -> Result<Action> {
        let name = self.name()?;
        let parameters = self.parameters()?;
        let definition = self.macro_body(name.clone(), parameters, "endmacro")?;
        Ok(Action::Set(Target::Name(name), Expr::new(origin, definition)))
    }

    fn macro_body(
        &mut self,
        name: Text,
        parameters: Vec<Parameter>,
        end: &'static str,
    ) -> Result<Node> {
        let mentions_before = self.varargs_mentions;
        let body = self.captured_block(end)?;
        let takes_more = self.varargs_mentions > mentions_before;
        Ok(Node::Macro(Arc::new(Macro { name, parameters, body, takes_more })))
    }

    /// The body of `call` becomes a macro, which the call gets as its argument `caller`.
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

    /// Reads `FILE as NAME`. `imported` makes the value that the name gets.
    fn import(&mut self, imported: fn(Expr, Context) -> Node) -> Result<(Target, Node)> {
        let file = self.expression()?;
        self.expect("as")?;
        let target = Target::Name(self.name()?);
        let context = self.context().unwrap_or(Context::Without);
        Ok((target, imported(file, context)))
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
            let alias = if self.skip("as") { self.name()? } else { name.clone() };
            names.push((name, alias));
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
