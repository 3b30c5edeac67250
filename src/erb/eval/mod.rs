//! Walks a template's tree. Each file here adds the methods for one part of the language.

mod calls;
mod control;
mod function;
mod limits;
mod skip;
mod text;
mod variables;

use std::sync::Arc;

pub use calls::Block;
pub use function::call_function;

use super::Host;
use super::methods;
use super::object::{Cause, Entries, Kind, Object, Range, Shape};
use super::stop::{Flow, Jump, Stop, lacking};
use super::syntax::Template;
use super::syntax::ast::{Code, Expr, Node};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Origin, Text};

type Names<T> = foldhash::HashMap<Text, T>;

/// Few templates read more variables than this.
const USUAL_VARIABLES: usize = 14;

pub struct Evaluator<'a> {
    pub host: &'a mut dyn Host,
    /// The local variables of the template, and of each block and method that is running.
    frames: Vec<Names<Object>>,
    /// An empty one, whose memory the next block may use.
    spare_frame: Names<Object>,
    instance_variables: Names<Object>,
    methods: Names<Arc<Code>>,
    /// `$~`
    pub last_match: Object,
    /// `_erbout`, which is the value of all that prints.
    output: Object,
    limits: limits::Limits,
    /// How many expressions have been unknown so far.
    unknowns: usize,
    /// The line that is being evaluated.
    pub at: Origin,
}

/// Prints a template to its host. An error is one that Ruby, or the host, fails with.
pub fn render(template: &Template, host: &mut dyn Host) -> Result<()> {
    let mut evaluator = Evaluator::new(host, template.body.at);
    match evaluator.run(&template.body) {
        Err(Stop::Raise(error)) => {
            let message = format!("the template fails: {} ({})", error.message, error.class);
            Err(Diagnostic::at(error.at.unwrap_or(evaluator.at), message))
        }
        Err(Stop::Fatal(error)) => Err(error.or_at(evaluator.at)),
        _ => Ok(()),
    }
}

impl<'a> Evaluator<'a> {
    fn new(host: &'a mut dyn Host, at: Origin) -> Self {
        Self {
            host,
            frames: vec![Names::default()],
            spare_frame: Names::default(),
            instance_variables: Names::with_capacity_and_hasher(
                USUAL_VARIABLES,
                Default::default(),
            ),
            methods: Names::default(),
            last_match: Object::nil(),
            output: Object::new(Kind::Output),
            limits: limits::Limits::default(),
            unknowns: 0,
            at,
        }
    }

    fn run(&mut self, body: &Expr) -> Flow<()> {
        let cause = match self.eval(body) {
            Ok(_) => return self.settle_steps(),
            Err(Stop::Limit(limit)) => self.unknown_for(&limit),
            Err(Stop::MaybeJump(_, cause)) => cause,
            Err(Stop::Jump(..)) => self.unknown_for("a jump out of the template"),
            Err(stop) => return Err(stop),
        };
        self.settle_steps()?;
        self.host.print(&cause, self.at)?;
        // The rest of the template might have changed its variables in place.
        self.frames.truncate(1);
        self.limits = limits::Limits::default();
        self.skip(&[body], &cause).map(drop)
    }

    /// The value that stands for a part of Ruby that this line needs.
    fn unknown_for(&mut self, what: &str) -> Object {
        self.unknowns += 1;
        Object::opaque(Cause::Lacking(what.into(), self.at), Shape::Anything)
    }

    /// Never stops for what is unknown or lacking: that becomes the value.
    pub fn eval(&mut self, expr: &Expr) -> Flow<Object> {
        self.at = expr.at;
        match self.nested(|it| it.evaluate(expr)) {
            Err(Stop::Raise(mut error)) => {
                error.at.get_or_insert(expr.at);
                Err(Stop::Raise(error))
            }
            Err(stop) => self.as_unknown(stop),
            value => value,
        }
    }

    /// The unknown value for a stop at something unknown or lacking. Any other stop goes on.
    fn as_unknown(&mut self, stop: Stop) -> Flow<Object> {
        match stop {
            Stop::Unknown(cause) => {
                self.unknowns += 1;
                Ok(cause.derived())
            }
            Stop::Lacking(what) => Ok(self.unknown_for(&what)),
            stop => Err(stop),
        }
    }

    fn evaluate(&mut self, expr: &Expr) -> Flow<Object> {
        Ok(match &expr.node {
            Node::Nil => Object::nil(),
            Node::Bool(flag) => (*flag).into(),
            Node::Int(number) => (*number).into(),
            Node::Float(number) => (*number).into(),
            Node::Str(text) => Object::text(text),
            Node::Symbol(name) => Object::new(Kind::Symbol(name.clone())),
            Node::Regexp(pattern) => Object::new(Kind::Regexp(pattern.clone())),
            Node::Interpolated(parts) => {
                let parts = self.eval_all(parts)?;
                let texts =
                    parts.iter().map(|part| self.text_of(part)).collect::<Flow<Vec<_>>>()?;
                self.joined(&texts)?
            }
            Node::Array(items) => Object::array(self.eval_all(items)?),
            Node::Splat(_) => Object::array(self.eval_all(std::slice::from_ref(expr))?),
            Node::Hash(parts) => self.hash(parts)?,
            Node::Range(ends, excludes_end) => self.range(ends, *excludes_end)?,
            Node::Constant(name) => methods::constant(name)?,
            Node::Read(variable) => self.read(variable)?,
            Node::Capture(group) => methods::capture(&self.last_match, *group)?,
            Node::LastMatch => self.last_match.clone(),
            Node::Assign(target, value) => {
                let value = self.eval(value)?;
                self.assign(target, value.clone())?;
                value
            }
            Node::Update(target, operator, value) => self.update(target, operator, value)?,
            Node::And(operands) => self.either(operands, true)?,
            Node::Or(operands) => self.either(operands, false)?,
            Node::If(parts) => self.conditional(parts)?,
            Node::Case(case) => self.case(case, expr)?,
            Node::While(parts) => self.repeat(parts)?,
            Node::Sequence(statements) => self.statements(statements)?,
            Node::Call(call) => self.call(call, expr)?,
            Node::Jump(jump, value) => return Err(Stop::Jump(*jump, self.eval(value)?)),
            Node::Defined(inner) => self.defined(inner)?,
            Node::Def(name, code) => {
                self.methods.insert(name.clone(), code.clone());
                Object::new(Kind::Symbol(name.clone()))
            }
            Node::Rescue(body, handlers) => self.rescue(body, handlers, expr)?,
            Node::Verbatim(text) => {
                self.pay_for_output(text.len())?;
                self.host.print_lines(text, expr.at);
                self.output.clone()
            }
            Node::Print(value) => {
                let value = self.eval(value)?;
                self.print(&value, expr.at)?;
                self.output.clone()
            }
            Node::Output => Object::new(Kind::Output),
            Node::Lacking(what) => return lacking(what.as_str()),
            Node::Obstacle(what) => return Err(self.obstacle(what)),
        })
    }

    /// The stop for code that is not provided, and that may do anything to the rest of the template.
    pub fn obstacle(&mut self, what: &str) -> Stop {
        Stop::MaybeJump(Jump::Return, self.unknown_for(what))
    }

    /// The items of an array or the arguments of a call, among which `*` unfolds.
    fn eval_all(&mut self, items: &[Expr]) -> Flow<Vec<Object>> {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            if let Node::Splat(inner) = &item.node {
                let folded = self.eval(inner)?;
                values.extend(methods::unfolded(self, &folded)?);
            } else {
                values.push(self.eval(item)?);
            }
        }
        Ok(values)
    }

    fn hash(&mut self, parts: &[Expr]) -> Flow<Object> {
        let mut entries = Entries::default();
        for pair in self.eval_all(parts)?.chunks_exact(2) {
            entries.insert(self.hash_key(&pair[0])?, (pair[0].clone(), pair[1].clone()));
        }
        Ok(Object::hash(entries))
    }

    fn range(&mut self, ends: &[Expr; 2], excludes_end: bool) -> Flow<Object> {
        let mut bound = |end: &Expr| match self.eval(end)?.known()? {
            Kind::Int(number) => Ok(Some(number)),
            Kind::Nil => Ok(None),
            other => lacking(format!("a range of {}", other.class())),
        };
        let range = Range { start: bound(&ends[0])?, end: bound(&ends[1])?, excludes_end };
        Ok(Object::new(Kind::Range(range)))
    }
}
