//! Lowers expressions.

use tree_sitter::Node;

use super::{Lowering, children, field_of_map};
use crate::code::{Call, Expr, ExprId, FLAG, Literal, Name, Symbol, Write};

const COLLECTIONS: [&str; 4] =
    ["slice_type", "array_type", "implicit_length_array_type", "map_type"];

impl Lowering<'_> {
    pub(super) fn expression(&mut self, node: Node) -> ExprId {
        let id = self.callee(node);
        if let Expr::Global(symbol) = &self.code[id]
            && ["SetControllerReference", "NewControllerRef"].contains(&&*symbol.name)
        {
            self.code.indirect_uses.push(self.position(node));
        }
        id
    }

    /// Like [`Self::expression`], but a function that is named here is called, not used as a value.
    fn callee(&mut self, node: Node) -> ExprId {
        let lowered = self.nested(|this| this.lower(node)).flatten();
        lowered.unwrap_or_else(|| self.code.add(Expr::Unknown))
    }

    fn child(&mut self, node: Node, field: &str) -> Option<ExprId> {
        Some(self.expression(node.child_by_field_name(field)?))
    }

    fn lower(&mut self, node: Node) -> Option<ExprId> {
        let expression = match node.kind() {
            "identifier" => match self.locals.get(self.source(node)) {
                Some(variable) => Expr::Variable(variable),
                None => Expr::Global(self.symbol(self.package, self.source(node))),
            },
            "interpreted_string_literal" | "raw_string_literal" => {
                let text = self.source(node).trim_matches(['"', '`']);
                if may_set_flag(text) {
                    self.code.indirect_uses.push(self.position(node));
                }
                Expr::Text(text.into())
            }
            "true" | "false" => Expr::Bool(node.kind() == "true"),
            "nil" => Expr::Nil,
            "selector_expression" => self.selector(node)?,
            "call_expression" => {
                let function = node.child_by_field_name("function")?;
                let listed = children(node.child_by_field_name("arguments")?);
                return self.call(node, function, &listed);
            }
            // `Get[*Thing](key)` cannot be told from a conversion without knowing what `Get` is.
            "type_conversion_expression"
                if node.child_by_field_name("type")?.kind() == "generic_type" =>
            {
                let function = node.child_by_field_name("type")?;
                return self.call(node, function, &[node.child_by_field_name("operand")?]);
            }
            "generic_type" | "type_instantiation_expression" => {
                Expr::Global(self.named_type(node.child_by_field_name("type")?)?)
            }
            "composite_literal" => {
                let written = node.child_by_field_name("type")?;
                let declared = self.named_type(written);
                let is_collection = COLLECTIONS.contains(&written.kind());
                let body = node.child_by_field_name("body")?;
                return Some(self.literal(body, declared, is_collection));
            }
            "func_literal" => Expr::Closure(self.function(node, "", None)),
            "type_assertion_expression" | "type_conversion_expression" => {
                let operand = self.child(node, "operand");
                Expr::Typed(self.type_of(node)?, operand)
            }
            "binary_expression" if self.source_of(node, "operator") == "+" => {
                Expr::Concat(self.child(node, "left")?, self.child(node, "right")?)
            }
            "unary_expression" if self.source_of(node, "operator") != "!" => {
                return self.child(node, "operand");
            }
            "index_expression" | "slice_expression" => return self.child(node, "operand"),
            "parenthesized_expression" | "variadic_argument" => {
                return Some(self.expression(children(node).pop()?));
            }
            kind if kind.ends_with("_type") || kind == "type_identifier" => {
                Expr::Typed(self.named_type(node)?, None)
            }
            _ => {
                self.statements_in(node);
                Expr::Unknown
            }
        };
        Some(self.code.add(expression))
    }

    fn selector(&mut self, node: Node) -> Option<Expr> {
        let (operand, name) = (self.source_of(node, "operand"), self.source_of(node, "field"));
        Some(match self.imports.get(operand) {
            Some(&package) if self.locals.get(operand).is_none() => {
                Expr::Global(self.symbol(package, name))
            }
            _ => Expr::Field(self.child(node, "operand")?, self.intern(name)),
        })
    }

    fn call(&mut self, node: Node, function: Node, listed: &[Node]) -> Option<ExprId> {
        let callee = self.callee(function);
        let arguments: Vec<_> = listed.iter().map(|node| self.expression(*node)).collect();
        let name: Name = match &self.code[callee] {
            Expr::Global(Symbol { name, .. }) | Expr::Field(_, name) => name.clone(),
            _ => "".into(),
        };
        if let Expr::Field(receiver, _) = self.code[callee]
            && let (Some(field), &[value]) = (name.strip_prefix("With"), &arguments[..])
            && self.set_by_builder(receiver, field, value, node)
        {
            return Some(receiver);
        }
        // As in `flag.BoolVar(&block, ...)`, which sets the variable from the command line.
        if let Some(&target) = arguments.first().filter(|_| name.starts_with("BoolVar")) {
            let input = self.code.add(Expr::Unknown);
            self.store(target, input, self.position(node));
        }
        let expression = match (self.source(function), &self.code[callee]) {
            ("append", _) => Expr::AnyOf(arguments),
            // The parser takes any bare argument of `new` for a type, though it may be a value.
            ("new", _) => match self.source(*listed.first()?) {
                flag @ ("true" | "false") => Expr::Bool(flag == "true"),
                other => match self.locals.get(other) {
                    Some(variable) => Expr::Variable(variable),
                    None => return arguments.first().copied(),
                },
            },
            ("make" | "string", _) => return arguments.first().copied(),
            // `OwnerReference()` starts an apply configuration, which we treat as an empty literal.
            (_, Expr::Global(symbol)) if &*name == "OwnerReference" && arguments.is_empty() => {
                let (declared, position) = (symbol.clone(), self.position(node));
                Expr::Literal(self.code.add(Literal { declared, fields: Vec::new(), position }))
            }
            _ => {
                let explicit =
                    [node, function].iter().find_map(|it| it.child_by_field_name("type_arguments"));
                let first = explicit.and_then(|list| list.named_child(0)?.named_child(0));
                let type_argument = first.and_then(|it| self.named_type(it));
                let position = self.position(node);
                let call = Call { callee, name: name.clone(), arguments, type_argument, position };
                let call = self.code.add(call);
                self.code.calls_named.entry(name).or_default().push(call);
                Expr::Call(call, 0)
            }
        };
        Some(self.code.add(expression))
    }

    /// Treats `.WithKind(x)` on an owner reference's apply configuration as the field `Kind: x`.
    /// Returns false for any other call.
    fn set_by_builder(&mut self, receiver: ExprId, field: &str, value: ExprId, call: Node) -> bool {
        if field == FLAG {
            self.write(receiver, field.into(), value, self.position(call));
            return true;
        }
        let built = match self.code[receiver] {
            Expr::Variable(variable) => self.code[variable].assigned.first().copied(),
            _ => Some(receiver),
        };
        let Some(&Expr::Literal(literal)) = built.map(|it| &self.code[it]) else { return false };
        let is_reference = self.code[literal].declared.name.starts_with("OwnerReference");
        if is_reference {
            self.code[literal].fields.push((field.into(), value));
        }
        is_reference
    }

    fn literal(&mut self, body: Node, declared: Option<Symbol>, is_collection: bool) -> ExprId {
        let (mut fields, mut elements, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        for element in children(body) {
            let key = self.source_of(element, "key");
            let value = element.child_by_field_name("value").unwrap_or(element);
            let Some(value) = children(value).pop() else { continue };
            // An element of a collection may leave its type out.
            let value = if value.kind() == "literal_value" {
                let inner = self.nested(|this| this.literal(value, declared.clone(), false));
                inner.unwrap_or_else(|| self.code.add(Expr::Unknown))
            } else {
                self.expression(value)
            };
            entries.extend(field_of_map(key).map(|field| (Name::from(field), value)));
            if is_collection || key.is_empty() {
                elements.push(value);
            } else {
                fields.push((Name::from(key), value));
            }
        }
        let position = self.position(body);
        // An unstructured map with these keys is an owner reference.
        let has = |field| entries.iter().any(|(name, _)| &**name == field);
        if has(FLAG) || (has("Kind") && has("UID")) {
            let declared = Symbol { package: self.package, name: "OwnerReference map".into() };
            let literal = self.code.add(Literal { declared, fields: entries, position });
            return self.code.add(Expr::Literal(literal));
        }
        let Some(declared) = declared.filter(|_| !is_collection) else {
            return self.code.add(Expr::AnyOf(elements));
        };
        let literal = self.code.add(Literal { declared, fields: fields.clone(), position });
        let target = self.code.add(Expr::Literal(literal));
        for (name, value) in fields {
            let write = Write { target, value, position, is_assignment: false };
            self.code.writes.entry(name).or_default().push(write);
        }
        target
    }
}

/// Whether a string is the field's name, or JSON or YAML that may set it to true.
fn may_set_flag(text: &str) -> bool {
    text.split("blockOwnerDeletion").skip(1).any(|rest| {
        let value = rest.trim_start_matches(['\\', '"', ':', ' ']);
        rest.is_empty() || ["true", "%", "{{"].iter().any(|start| value.starts_with(start))
    })
}
