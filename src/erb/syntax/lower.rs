//! From the tree of Ruby's parser to ours, which owns its parts and can be shared by threads.

use std::cell::Cell;
use std::sync::Arc;

use ruby_prism::{self as prism, ConstantId, Node as Ruby};

use super::ast::{BlockArgument, Call, Case, Code, Expr, Handler, Node, Target, Variable};
use super::scan::{OUTPUT, PRINT_TEXT, PRINT_VALUE, Script};
use crate::erb::stop::Jump;
use crate::ruby::Regexp;
use crate::value::Text;

/// How deep expressions may nest. Each call of a chain and each `elsif` is one level.
const MAX_NESTING: usize = 500;

pub struct Lowering<'a> {
    script: &'a Script,
    depth: Cell<usize>,
}

/// In each method, `None` stands for code that is not provided.
impl<'a> Lowering<'a> {
    pub fn new(script: &'a Script) -> Self {
        Self { script, depth: Cell::new(0) }
    }

    pub fn expression(&self, ruby: &Ruby) -> Expr {
        let node = self.nested(|| {
            self.literal(ruby)
                .or_else(|| self.control(ruby))
                .or_else(|| self.variable(ruby))
                .or_else(|| self.update(ruby))
                .or_else(|| self.definition(ruby))
        });
        self.placed(ruby, node.unwrap_or_else(|| Node::Obstacle(first_word(ruby))))
    }

    fn nested<T>(&self, lower: impl FnOnce() -> Option<T>) -> Option<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let lowered = (depth < MAX_NESTING).then(lower).flatten();
        self.depth.set(depth);
        lowered
    }

    fn placed(&self, ruby: &Ruby, node: Node) -> Expr {
        Expr { node, at: self.script.origin_of(ruby.location().start()) }
    }

    fn boxed(&self, ruby: &Ruby) -> Box<Expr> {
        Box::new(self.expression(ruby))
    }

    fn all(&self, list: &prism::NodeList) -> Vec<Expr> {
        list.iter().map(|ruby| self.expression(&ruby)).collect()
    }

    /// What is absent is nil, at the place of its owner.
    fn optional(&self, owner: &Ruby, part: Option<Ruby>) -> Expr {
        part.map_or_else(|| self.placed(owner, Node::Nil), |part| self.expression(&part))
    }

    fn body(&self, owner: &Ruby, statements: Option<prism::StatementsNode>) -> Expr {
        self.optional(owner, statements.map(|it| it.as_node()))
    }

    fn arguments(&self, arguments: Option<prism::ArgumentsNode>) -> Vec<Expr> {
        arguments.map(|it| self.all(&it.arguments())).unwrap_or_default()
    }

    fn literal(&self, ruby: &Ruby) -> Option<Node> {
        Some(match ruby {
            Ruby::NilNode { .. } => Node::Nil,
            Ruby::TrueNode { .. } => Node::Bool(true),
            Ruby::FalseNode { .. } => Node::Bool(false),
            Ruby::IntegerNode { .. } => integer(&ruby.as_integer_node()?.value()),
            Ruby::FloatNode { .. } => Node::Float(ruby.as_float_node()?.value()),
            Ruby::StringNode { .. } => Node::Str(text(ruby.as_string_node()?.unescaped())?),
            Ruby::SymbolNode { .. } => Node::Symbol(text(ruby.as_symbol_node()?.unescaped())?),
            Ruby::RegularExpressionNode { .. } => {
                let it = ruby.as_regular_expression_node()?;
                let flags = flags([it.is_ignore_case(), it.is_multi_line(), it.is_extended()]);
                Node::Regexp(Arc::new(Regexp::new(flags + &text(it.unescaped())?)))
            }
            Ruby::InterpolatedStringNode { .. } => {
                Node::Interpolated(self.all(&ruby.as_interpolated_string_node()?.parts()))
            }
            Ruby::InterpolatedSymbolNode { .. } => {
                let parts = self.all(&ruby.as_interpolated_symbol_node()?.parts());
                method_call(self.placed(ruby, Node::Interpolated(parts)), "to_sym", Vec::new())
            }
            Ruby::InterpolatedRegularExpressionNode { .. } => {
                let it = ruby.as_interpolated_regular_expression_node()?;
                let flags = flags([it.is_ignore_case(), it.is_multi_line(), it.is_extended()]);
                let mut parts = vec![self.placed(ruby, Node::Str(flags.into()))];
                parts.extend(self.all(&it.parts()));
                let class = self.placed(ruby, Node::Constant("Regexp".into()));
                method_call(class, "new", vec![self.placed(ruby, Node::Interpolated(parts))])
            }
            Ruby::EmbeddedStatementsNode { .. } => {
                self.body(ruby, ruby.as_embedded_statements_node()?.statements()).node
            }
            Ruby::EmbeddedVariableNode { .. } => {
                self.expression(&ruby.as_embedded_variable_node()?.variable()).node
            }
            Ruby::ArrayNode { .. } => Node::Array(self.all(&ruby.as_array_node()?.elements())),
            Ruby::HashNode { .. } => self.hash(&ruby.as_hash_node()?.elements())?,
            Ruby::KeywordHashNode { .. } => self.hash(&ruby.as_keyword_hash_node()?.elements())?,
            Ruby::SplatNode { .. } => Node::Splat(self.boxed(&ruby.as_splat_node()?.expression()?)),
            Ruby::RangeNode { .. } => {
                let it = ruby.as_range_node()?;
                let ends = [it.left(), it.right()].map(|end| self.optional(ruby, end));
                Node::Range(Box::new(ends), it.is_exclude_end())
            }
            Ruby::ConstantReadNode { .. } | Ruby::ConstantPathNode { .. } => {
                Node::Constant(text(ruby.location().as_slice())?.trim_start_matches("::").into())
            }
            Ruby::XStringNode { .. } | Ruby::InterpolatedXStringNode { .. } => {
                Node::Lacking("a command".into())
            }
            Ruby::RationalNode { .. } | Ruby::SourceFileNode { .. } | Ruby::SelfNode { .. } => {
                Node::Lacking(first_word(ruby))
            }
            _ => return None,
        })
    }

    fn hash(&self, entries: &prism::NodeList) -> Option<Node> {
        let mut parts = Vec::new();
        for entry in entries {
            let entry = entry.as_assoc_node()?;
            parts.extend([entry.key(), entry.value()].map(|part| self.expression(&part)));
        }
        Some(Node::Hash(parts))
    }

    fn control(&self, ruby: &Ruby) -> Option<Node> {
        let pair = |left: Ruby, right: Ruby| Box::new([left, right].map(|it| self.expression(&it)));
        Some(match ruby {
            Ruby::ProgramNode { .. } => {
                self.body(ruby, Some(ruby.as_program_node()?.statements())).node
            }
            Ruby::StatementsNode { .. } => {
                Node::Sequence(self.all(&ruby.as_statements_node()?.body()))
            }
            Ruby::ParenthesesNode { .. } => {
                self.optional(ruby, ruby.as_parentheses_node()?.body()).node
            }
            Ruby::ElseNode { .. } => self.body(ruby, ruby.as_else_node()?.statements()).node,
            Ruby::AndNode { .. } => {
                Node::And(ruby.as_and_node().map(|it| pair(it.left(), it.right()))?)
            }
            Ruby::OrNode { .. } => {
                Node::Or(ruby.as_or_node().map(|it| pair(it.left(), it.right()))?)
            }
            Ruby::IfNode { .. } => {
                let it = ruby.as_if_node()?;
                let then = self.body(ruby, it.statements());
                let otherwise = self.optional(ruby, it.subsequent());
                Node::If(Box::new([self.expression(&it.predicate()), then, otherwise]))
            }
            Ruby::UnlessNode { .. } => {
                let it = ruby.as_unless_node()?;
                let then = self.optional(ruby, it.else_clause().map(|it| it.as_node()));
                let otherwise = self.body(ruby, it.statements());
                Node::If(Box::new([self.expression(&it.predicate()), then, otherwise]))
            }
            Ruby::CaseNode { .. } => self.case(ruby)?,
            Ruby::WhileNode { .. } => {
                let it = ruby.as_while_node().filter(|it| !it.is_begin_modifier())?;
                let test = self.expression(&it.predicate());
                Node::While(Box::new([test, self.body(ruby, it.statements())]))
            }
            Ruby::UntilNode { .. } => {
                let it = ruby.as_until_node().filter(|it| !it.is_begin_modifier())?;
                let test = method_call(self.expression(&it.predicate()), "!", Vec::new());
                Node::While(Box::new([self.placed(ruby, test), self.body(ruby, it.statements())]))
            }
            Ruby::ForNode { .. } => self.for_loop(ruby)?,
            Ruby::NextNode { .. } => self.jump(ruby, Jump::Next, ruby.as_next_node()?.arguments()),
            Ruby::BreakNode { .. } => {
                self.jump(ruby, Jump::Break, ruby.as_break_node()?.arguments())
            }
            Ruby::ReturnNode { .. } => {
                self.jump(ruby, Jump::Return, ruby.as_return_node()?.arguments())
            }
            Ruby::CallNode { .. } => self.call(&ruby.as_call_node()?)?,
            Ruby::MatchWriteNode { .. } => self.named_captures(ruby)?,
            _ => return None,
        })
    }

    fn case(&self, ruby: &Ruby) -> Option<Node> {
        let it = ruby.as_case_node()?;
        let mut choices = Vec::new();
        for choice in &it.conditions() {
            let when = choice.as_when_node()?;
            choices.push((self.all(&when.conditions()), self.body(&choice, when.statements())));
        }
        let subject = it.predicate().map(|subject| self.expression(&subject));
        let otherwise = self.optional(ruby, it.else_clause().map(|it| it.as_node()));
        Some(Node::Case(Box::new(Case { subject, choices, otherwise })))
    }

    fn for_loop(&self, ruby: &Ruby) -> Option<Node> {
        let it = ruby.as_for_node()?;
        let code = Code {
            parameters: vec![self.target(&it.index())?],
            body: self.body(ruby, it.statements()),
            has_own_variables: false,
        };
        Some(Node::Call(Box::new(Call {
            receiver: Some(self.expression(&it.collection())),
            name: "each".into(),
            arguments: Vec::new(),
            block: Some(BlockArgument::Code(code)),
            skips_nil: false,
        })))
    }

    fn jump(&self, ruby: &Ruby, jump: Jump, values: Option<prism::ArgumentsNode>) -> Node {
        let mut values = self.arguments(values);
        let value = match values.len() {
            0 => self.placed(ruby, Node::Nil),
            1 => values.remove(0),
            _ => self.placed(ruby, Node::Array(values)),
        };
        Node::Jump(jump, Box::new(value))
    }

    /// `/(?<name>.)/ =~ text` sets a local variable for each name.
    fn named_captures(&self, ruby: &Ruby) -> Option<Node> {
        let it = ruby.as_match_write_node()?;
        let result = Variable::Local("=~".into(), 0);
        let matching = self.boxed(&it.call().as_node());
        let mut steps = vec![Node::Assign(Target::Variable(result.clone()), matching)];
        for target in &it.targets() {
            let group = Node::Str(name(&target.as_local_variable_target_node()?.name()));
            let mut read = call_on(self.placed(ruby, Node::LastMatch), "[]");
            read.arguments.push(self.placed(ruby, group));
            read.skips_nil = true;
            let value = self.placed(ruby, Node::Call(Box::new(read)));
            steps.push(Node::Assign(self.target(&target)?, Box::new(value)));
        }
        steps.push(Node::Read(result));
        Some(Node::Sequence(steps.into_iter().map(|step| self.placed(ruby, step)).collect()))
    }

    fn call(&self, ruby: &prism::CallNode) -> Option<Node> {
        let is_self = |receiver: &Ruby| matches!(receiver, Ruby::SelfNode { .. });
        let receiver = ruby.receiver().filter(|it| !is_self(it)).map(|it| self.expression(&it));
        let name = name(&ruby.name());
        let mut arguments = self.arguments(ruby.arguments());
        if matches!(receiver, Some(Expr { node: Node::Output, .. })) {
            match (name.as_str(), arguments.as_slice()) {
                (PRINT_VALUE, [_]) => return Some(Node::Print(Box::new(arguments.pop()?))),
                (PRINT_TEXT, [Expr { node: Node::Int(number), .. }]) => {
                    let (text, _) = self.script.texts.get(usize::try_from(*number).ok()?)?;
                    return Some(Node::Verbatim(text.clone()));
                }
                _ => {}
            }
        }
        let block = match ruby.block() {
            Some(block) => Some(self.block(&block)?),
            None => None,
        };
        let skips_nil = ruby.is_safe_navigation();
        Some(Node::Call(Box::new(Call { receiver, name, arguments, block, skips_nil })))
    }

    fn block(&self, ruby: &Ruby) -> Option<BlockArgument> {
        if let Some(argument) = ruby.as_block_argument_node() {
            let method = text(argument.expression()?.as_symbol_node()?.unescaped())?;
            return Some(BlockArgument::Method(method));
        }
        let block = ruby.as_block_node()?;
        let parameters = match block.parameters() {
            None => Vec::new(),
            Some(numbered @ Ruby::NumberedParametersNode { .. }) => {
                let numbers = 1..=numbered.as_numbered_parameters_node()?.maximum();
                let local = |number| Variable::Local(format!("_{number}").into(), 0);
                numbers.map(|number| Target::Variable(local(number))).collect()
            }
            Some(written) => self.parameters(written.as_block_parameters_node()?.parameters())?,
        };
        let body = self.optional(ruby, block.body());
        Some(BlockArgument::Code(Code { parameters, body, has_own_variables: true }))
    }

    fn parameters(&self, ruby: Option<prism::ParametersNode>) -> Option<Vec<Target>> {
        let Some(it) = ruby else { return Some(Vec::new()) };
        if !it.keywords().is_empty() || it.keyword_rest().is_some() || it.block().is_some() {
            return None;
        }
        let [required, optional, last] = [it.requireds(), it.optionals(), it.posts()];
        self.targets(required.iter().chain(&optional).chain(it.rest()).chain(&last))
    }

    fn targets<'r>(&self, all: impl Iterator<Item = Ruby<'r>>) -> Option<Vec<Target>> {
        all.map(|ruby| self.nested(|| self.target(&ruby))).collect()
    }

    fn target(&self, ruby: &Ruby) -> Option<Target> {
        let own = |id: ConstantId| Target::Variable(local(&id, 0));
        Some(match ruby {
            Ruby::RequiredParameterNode { .. } => own(ruby.as_required_parameter_node()?.name()),
            Ruby::OptionalParameterNode { .. } => {
                let it = ruby.as_optional_parameter_node()?;
                Target::Optional(Box::new(own(it.name())), self.boxed(&it.value()))
            }
            Ruby::RestParameterNode { .. } => {
                let name = ruby.as_rest_parameter_node()?.name();
                Target::Rest(Box::new(name.map_or(Target::Nowhere, own)))
            }
            Ruby::ImplicitRestNode { .. } => Target::Rest(Box::new(Target::Nowhere)),
            Ruby::SplatNode { .. } => {
                let inner = ruby.as_splat_node()?.expression();
                Target::Rest(Box::new(inner.map_or(Some(Target::Nowhere), |it| self.target(&it))?))
            }
            Ruby::LocalVariableTargetNode { .. } => {
                let it = ruby.as_local_variable_target_node()?;
                Target::Variable(local(&it.name(), it.depth()))
            }
            Ruby::InstanceVariableTargetNode { .. } => {
                Target::Variable(instance(&ruby.as_instance_variable_target_node()?.name()))
            }
            Ruby::MultiTargetNode { .. } => {
                let it = ruby.as_multi_target_node()?;
                Target::Several(
                    self.targets(it.lefts().iter().chain(it.rest()).chain(&it.rights()))?,
                )
            }
            _ => return None,
        })
    }

    fn variable(&self, ruby: &Ruby) -> Option<Node> {
        Some(match ruby {
            Ruby::LocalVariableReadNode { .. } => {
                let it = ruby.as_local_variable_read_node()?;
                let is_output = name(&it.name()) == OUTPUT;
                if is_output { Node::Output } else { Node::Read(local(&it.name(), it.depth())) }
            }
            Ruby::InstanceVariableReadNode { .. } => {
                Node::Read(instance(&ruby.as_instance_variable_read_node()?.name()))
            }
            Ruby::NumberedReferenceReadNode { .. } => {
                Node::Capture(ruby.as_numbered_reference_read_node()?.number() as usize)
            }
            Ruby::BackReferenceReadNode { .. } | Ruby::GlobalVariableReadNode { .. } => {
                match ruby.location().as_slice() {
                    b"$&" => Node::Capture(0),
                    b"$~" => Node::LastMatch,
                    _ => Node::Lacking(first_word(ruby)),
                }
            }
            // The script starts by making its output, and nothing may replace that.
            Ruby::LocalVariableWriteNode { .. } if ruby.location().start() == 0 => Node::Nil,
            Ruby::LocalVariableWriteNode { .. } => {
                let it =
                    ruby.as_local_variable_write_node().filter(|it| name(&it.name()) != OUTPUT)?;
                Node::Assign(
                    Target::Variable(local(&it.name(), it.depth())),
                    self.boxed(&it.value()),
                )
            }
            Ruby::InstanceVariableWriteNode { .. } => {
                let it = ruby.as_instance_variable_write_node()?;
                Node::Assign(Target::Variable(instance(&it.name())), self.boxed(&it.value()))
            }
            Ruby::MultiWriteNode { .. } => {
                let it = ruby.as_multi_write_node()?;
                let all = self.targets(it.lefts().iter().chain(it.rest()).chain(&it.rights()))?;
                Node::Assign(Target::Several(all), self.boxed(&it.value()))
            }
            _ => return None,
        })
    }

    /// Ruby's parser has a kind of node for each pair of a place and a sort of operator.
    fn update(&self, ruby: &Ruby) -> Option<Node> {
        let of_local = |id, depth| Some(Target::Variable(local(&id, depth)));
        let of_instance = |id| Some(Target::Variable(instance(&id)));
        let (target, operator, value) = if let Some(it) = ruby.as_local_variable_or_write_node() {
            (of_local(it.name(), it.depth()), "||".into(), it.value())
        } else if let Some(it) = ruby.as_local_variable_and_write_node() {
            (of_local(it.name(), it.depth()), "&&".into(), it.value())
        } else if let Some(it) = ruby.as_local_variable_operator_write_node() {
            let target = of_local(it.name(), it.depth()).filter(|_| name(&it.name()) != OUTPUT);
            (target, name(&it.binary_operator()), it.value())
        } else if let Some(it) = ruby.as_instance_variable_or_write_node() {
            (of_instance(it.name()), "||".into(), it.value())
        } else if let Some(it) = ruby.as_instance_variable_and_write_node() {
            (of_instance(it.name()), "&&".into(), it.value())
        } else if let Some(it) = ruby.as_instance_variable_operator_write_node() {
            (of_instance(it.name()), name(&it.binary_operator()), it.value())
        } else if let Some(it) = ruby.as_index_or_write_node() {
            (self.index(it.receiver(), it.arguments()), "||".into(), it.value())
        } else {
            let it = ruby.as_index_operator_write_node()?;
            (self.index(it.receiver(), it.arguments()), name(&it.binary_operator()), it.value())
        };
        Some(Node::Update(target?, operator, self.boxed(&value)))
    }

    fn index(&self, receiver: Option<Ruby>, keys: Option<prism::ArgumentsNode>) -> Option<Target> {
        let [key] = <[Expr; 1]>::try_from(self.arguments(keys)).ok()?;
        Some(Target::Index(Box::new([self.expression(&receiver?), key])))
    }

    fn definition(&self, ruby: &Ruby) -> Option<Node> {
        Some(match ruby {
            Ruby::DefinedNode { .. } => Node::Defined(self.boxed(&ruby.as_defined_node()?.value())),
            Ruby::DefNode { .. } => {
                let it = ruby.as_def_node().filter(|it| it.receiver().is_none())?;
                let parameters = self.parameters(it.parameters())?;
                let body = self.optional(ruby, it.body());
                Node::Def(
                    name(&it.name()),
                    Arc::new(Code { parameters, body, has_own_variables: true }),
                )
            }
            Ruby::RescueModifierNode { .. } => {
                let it = ruby.as_rescue_modifier_node()?;
                let body = self.expression(&it.rescue_expression());
                let handler = Handler { classes: Vec::new(), target: Target::Nowhere, body };
                Node::Rescue(self.boxed(&it.expression()), vec![handler])
            }
            Ruby::BeginNode { .. } => {
                let it = ruby.as_begin_node()?;
                if it.else_clause().is_some() || it.ensure_clause().is_some() {
                    return None;
                }
                let clauses =
                    std::iter::successors(it.rescue_clause(), prism::RescueNode::subsequent);
                let handlers =
                    clauses.map(|clause| self.handler(&clause)).collect::<Option<_>>()?;
                Node::Rescue(Box::new(self.body(ruby, it.statements())), handlers)
            }
            _ => return None,
        })
    }

    fn handler(&self, clause: &prism::RescueNode) -> Option<Handler> {
        Some(Handler {
            classes: self.all(&clause.exceptions()),
            target: clause.reference().map_or(Some(Target::Nowhere), |it| self.target(&it))?,
            body: self.body(&clause.as_node(), clause.statements()),
        })
    }
}

fn text(bytes: &[u8]) -> Option<Text> {
    str::from_utf8(bytes).ok().map(Text::from)
}

fn name(id: &ConstantId) -> Text {
    String::from_utf8_lossy(id.as_slice()).into()
}

fn local(id: &ConstantId, depth: u32) -> Variable {
    Variable::Local(name(id), depth as usize)
}

fn instance(id: &ConstantId) -> Variable {
    Variable::Instance(name(id).trim_start_matches('@').into())
}

fn integer(number: &prism::Integer) -> Node {
    let (is_negative, digits) = number.to_u32_digits();
    let mut digits = digits.iter().rev();
    let size =
        digits.try_fold(0_i64, |sum, it| sum.checked_mul(1 << 32)?.checked_add((*it).into()));
    match size {
        Some(size) => Node::Int(if is_negative { -size } else { size }),
        None => Node::Lacking("an integer of more than 64 bits".into()),
    }
}

/// The options `i`, `m` and `x` of a regular expression, as the start of its source.
fn flags(are_set: [bool; 3]) -> String {
    let letters: String = "imx".chars().zip(are_set).filter(|it| it.1).map(|it| it.0).collect();
    if letters.is_empty() { letters } else { format!("(?{letters})") }
}

fn call_on(receiver: Expr, name: &str) -> Call {
    let receiver = Some(receiver);
    Call { receiver, name: name.into(), arguments: Vec::new(), block: None, skips_nil: false }
}

fn method_call(receiver: Expr, name: &str, arguments: Vec<Expr>) -> Node {
    Node::Call(Box::new(Call { arguments, ..call_on(receiver, name) }))
}

/// Names code by how it starts.
fn first_word(ruby: &Ruby) -> Text {
    let code = ruby.location().as_slice();
    let start = String::from_utf8_lossy(&code[..code.len().min(20)]);
    format!(
        "the code that starts with {}",
        start.split([' ', '\n', '"', '\'']).next().unwrap_or_default()
    )
    .into()
}
