//! What becomes of code that hangs on an unknown. It is not run, and all that it might have
//! printed, assigned or changed in place is unknown from there on.

use std::collections::HashSet;

use super::Evaluator;
use crate::erb::methods;
use crate::erb::object::{Kind, Object};
use crate::erb::stop::{Flow, Jump, Stop};
use crate::erb::syntax::ast::{BlockArgument, Call, Code, Expr, Node, Target, Variable};
use crate::value::Text;

/// What some code might do. Its variables are given as the code around it sees them.
#[derive(Default)]
struct Effects {
    prints: bool,
    matches: bool,
    /// It calls on Puppet's scope, or on Ruby that is not provided.
    reaches_out: bool,
    jump: Option<Jump>,
    assigned: Vec<Variable>,
    /// The variables whose values it might change in place, at any depth.
    changed: Vec<Variable>,
    /// Each name that it gives to something, with a variable that this something may be part of.
    aliases: Vec<(Text, Variable)>,
    called: HashSet<Text>,
}

/// Where an expression stands within the code that is skipped.
#[derive(Clone, Copy, Default)]
struct Place {
    /// How many blocks with variables of their own are around it.
    blocks: usize,
    /// A loop around it takes its `next` and `break`.
    is_in_loop: bool,
}

/// The depth that stands for a variable which lives inside the skipped code.
const INNER: usize = usize::MAX;

impl Evaluator<'_> {
    /// Skips branches, if `stop` says that their condition is unknown, and gives that unknown.
    pub(super) fn skip_branches(&mut self, branches: &[&Expr], stop: Stop) -> Flow<Object> {
        let cause = self.as_unknown(stop)?;
        match self.skip(branches, &cause)? {
            Some(jump) => Err(Stop::MaybeJump(jump, cause)),
            None => Ok(cause),
        }
    }

    /// Skips code, and gives the furthest jump that it might have made.
    pub(super) fn skip(&mut self, code: &[&Expr], cause: &Object) -> Flow<Option<Jump>> {
        let mut effects = Effects::default();
        for expr in code {
            self.gather(expr, Place::default(), &mut effects)?;
        }
        self.suffer(effects, cause)
    }

    /// Skips a block that would have been given parts of `source`.
    pub(super) fn skip_block(&mut self, code: &Code, source: &Object, cause: &Object) -> Flow<()> {
        let mut effects = Effects::default();
        self.gather_block(code, Place::default(), &mut effects)?;
        effects.follow_aliases();
        let parameters: Vec<_> =
            code.parameters.iter().flat_map(variables_of).map(name_of).collect();
        if effects.changed.iter().any(|variable| parameters.contains(&name_of(variable))) {
            self.lose(source, cause)?;
        }
        match self.suffer(effects, cause)? {
            Some(jump) => Err(Stop::MaybeJump(jump, cause.clone())),
            None => Ok(()),
        }
    }

    /// Whether evaluating the expression gives a value and does nothing else.
    pub(super) fn is_harmless(&mut self, expr: &Expr) -> Flow<bool> {
        let mut effects = Effects::default();
        self.gather(expr, Place::default(), &mut effects)?;
        let Effects { prints, reaches_out, jump, assigned, changed, .. } = effects;
        Ok(!prints && !reaches_out && jump.is_none() && assigned.is_empty() && changed.is_empty())
    }

    fn suffer(&mut self, mut effects: Effects, cause: &Object) -> Flow<Option<Jump>> {
        effects.follow_aliases();
        for variable in &effects.changed {
            let value = self.read(variable)?;
            self.lose(&value, cause)?;
        }
        for variable in &effects.assigned {
            self.write(variable, cause.derived());
        }
        if effects.matches {
            self.last_match = cause.derived();
        }
        if effects.prints {
            self.host.print(&cause.derived(), self.at)?;
        }
        Ok(effects.jump)
    }

    /// Makes a value unknown in place, with all that it holds.
    pub(super) fn lose(&mut self, value: &Object, cause: &Object) -> Flow<()> {
        let mut waiting = vec![value.clone()];
        while let Some(object) = waiting.pop() {
            self.spend(1)?;
            match object.kind() {
                Kind::Array(items) => waiting.extend(items.iter().cloned()),
                Kind::Hash(entries) => waiting.extend(entries.values().map(|it| it.1.clone())),
                // A string in a collection is hardly ever changed, and is often another variable too.
                Kind::Str(_) | Kind::Opaque(_) if object.is_same(value) => {}
                _ => continue,
            }
            object.replace(cause.derived().kind());
        }
        Ok(())
    }

    fn gather(&mut self, expr: &Expr, mut place: Place, effects: &mut Effects) -> Flow<()> {
        match &expr.node {
            Node::Verbatim(_) | Node::Print(_) | Node::Output => effects.prints = true,
            Node::Obstacle(_) | Node::Def(..) => effects.jump = Some(Jump::Return),
            Node::Jump(jump, _) if *jump == Jump::Return || !place.is_in_loop => {
                effects.jump = effects.jump.max(Some(*jump));
            }
            Node::While(_) => place.is_in_loop = true,
            Node::Assign(target, value) | Node::Update(target, _, value) => {
                if let Target::Index(parts) = target {
                    effects.changed.extend(roots(&parts[0], place));
                }
                effects.assigned.extend(variables_of(target).into_iter().map(|it| seen(it, place)));
                effects.add_aliases(target, &roots(value, place));
            }
            Node::Call(call) => self.gather_call(call, place, effects)?,
            _ => {}
        }
        for child in expr.children() {
            self.nested(|it| it.gather(child, place, effects))?;
        }
        Ok(())
    }

    fn gather_call(&mut self, call: &Call, place: Place, effects: &mut Effects) -> Flow<()> {
        let holders = call.receiver.as_ref().map(|it| roots(it, place)).unwrap_or_default();
        effects.matches |= methods::sets_last_match(&call.name);
        effects.reaches_out |= call.name.starts_with("function_")
            || matches!(call.name.as_str(), "call_function" | "setvar");
        let mut changes = methods::changes_receiver(&call.name);
        match &call.block {
            Some(BlockArgument::Code(code)) => {
                let given = call.arguments.iter().flat_map(|argument| roots(argument, place));
                let sources: Vec<_> = given.chain(holders.iter().cloned()).collect();
                for parameter in &code.parameters {
                    effects.add_aliases(parameter, &sources);
                }
                self.gather_block(code, place, effects)?;
            }
            Some(BlockArgument::Method(name)) => changes |= methods::changes_receiver(name),
            None => {}
        }
        if changes {
            effects.changed.extend(holders);
        }
        if call.receiver.is_none()
            && let Some(method) = self.methods.get(&call.name).cloned()
            && effects.called.insert(call.name.clone())
        {
            let jump = effects.jump;
            let sources: Vec<_> = call.arguments.iter().flat_map(|it| roots(it, place)).collect();
            for parameter in &method.parameters {
                effects.add_aliases(parameter, &sources);
            }
            self.gather_block(&method, place, effects)?;
            effects.jump = jump;
        }
        Ok(())
    }

    fn gather_block(&mut self, code: &Code, outer: Place, effects: &mut Effects) -> Flow<()> {
        let blocks = outer.blocks + usize::from(code.has_own_variables);
        let place = Place { blocks, is_in_loop: true };
        let parameters = code.parameters.iter().flat_map(variables_of);
        effects.assigned.extend(parameters.map(|variable| seen(variable, place)));
        self.nested(|it| it.gather(&code.body, place, effects))?;
        effects.assigned.retain(|variable| !matches!(variable, Variable::Local(_, INNER)));
        Ok(())
    }
}

impl Effects {
    fn add_aliases(&mut self, target: &Target, sources: &[Variable]) {
        for variable in variables_of(target) {
            self.aliases.extend(sources.iter().map(|it| (name_of(variable).clone(), it.clone())));
        }
    }

    /// A change through another name is a change of what that name stands for.
    fn follow_aliases(&mut self) {
        let mut sources = foldhash::HashMap::<Text, Vec<Variable>>::default();
        for (name, source) in self.aliases.drain(..) {
            sources.entry(name).or_default().push(source);
        }
        let mut next = 0;
        while let Some(variable) = self.changed.get(next) {
            let further = sources.remove(name_of(variable)).unwrap_or_default();
            self.changed.extend(further);
            next += 1;
        }
    }
}

fn name_of(variable: &Variable) -> &Text {
    let (Variable::Local(name, _) | Variable::Instance(name)) = variable;
    name
}

/// A variable as the code around the skipped code sees it.
fn seen(variable: &Variable, place: Place) -> Variable {
    match variable {
        Variable::Local(name, depth) => {
            Variable::Local(name.clone(), depth.checked_sub(place.blocks).unwrap_or(INNER))
        }
        Variable::Instance(_) => variable.clone(),
    }
}

fn variables_of(target: &Target) -> Vec<&Variable> {
    match target {
        Target::Variable(variable) => vec![variable],
        Target::Several(targets) => targets.iter().flat_map(variables_of).collect(),
        Target::Rest(inner) | Target::Optional(inner, _) => variables_of(inner),
        Target::Index(_) | Target::Nowhere => Vec::new(),
    }
}

/// The variables whose values, or parts of them, the expression may give without copying them.
fn roots(expr: &Expr, place: Place) -> Vec<Variable> {
    let passed_on = match &expr.node {
        Node::Read(variable) => return vec![seen(variable, place)],
        Node::Call(call) if methods::hands_on_a_part(&call.name) => call.receiver.iter().collect(),
        Node::Call(call) if call.name == "Array" => call.arguments.iter().collect(),
        Node::If(parts) => parts[1..].iter().collect(),
        Node::Sequence(statements) => statements.last().into_iter().collect(),
        Node::And(_) | Node::Or(_) | Node::Assign(..) | Node::Update(..) => expr.children(),
        _ => Vec::new(),
    };
    passed_on.into_iter().flat_map(|inner| roots(inner, place)).collect()
}
