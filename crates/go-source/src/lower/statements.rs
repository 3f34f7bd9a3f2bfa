//! Lowers statements. They matter only for the values that they put into variables and fields.

use tree_sitter::Node;

use super::{Lowering, children, field_of_map, fields};
use crate::code::{Expr, ExprId, FLAG, Name, Position, Variable, Write};

impl Lowering<'_> {
    pub(super) fn statement(&mut self, node: Node) {
        self.nested(|this| match node.kind() {
            "var_spec" | "const_spec" => this.variables(node),
            "short_var_declaration" | "range_clause" | "assignment_statement" => {
                this.assignment(node);
            }
            "return_statement" => this.returned(node),
            "type_switch_statement" => this.type_switch(node),
            "call_expression" | "composite_literal" | "func_literal" => {
                this.expression(node);
            }
            "block"
            | "if_statement"
            | "for_statement"
            | "expression_switch_statement"
            | "expression_case"
            | "default_case"
            | "communication_case" => {
                let outer = this.locals.enter();
                this.statements_in(node);
                this.locals.leave(outer);
            }
            _ => this.statements_in(node),
        });
    }

    pub(super) fn statements_in(&mut self, node: Node) {
        children(node).into_iter().for_each(|child| self.statement(child));
    }

    /// The right side of an assignment to `count` targets. A single call may supply them all.
    fn values(&mut self, list: Option<Node>, count: usize) -> Vec<ExprId> {
        let listed = list.map(children).unwrap_or_default();
        let mut values: Vec<_> = listed.into_iter().map(|node| self.expression(node)).collect();
        if let [only] = values[..]
            && let Expr::Call(call, _) = self.code[only]
        {
            values.extend((1..count).map(|index| self.code.add(Expr::Call(call, index))));
        }
        values
    }

    fn variables(&mut self, spec: Node) {
        let names = fields(spec, "name");
        let is_global = self.functions.is_empty();
        if let Some(first) = names.first().filter(|_| is_global) {
            self.declare(self.source(*first));
        }
        let declared = self.type_of(spec);
        let values = self.values(spec.child_by_field_name("value"), names.len());
        for (index, name) in names.into_iter().enumerate() {
            let assigned = values.get(index).copied().into_iter().collect();
            let variable = Variable { declared: declared.clone(), parameter: None, assigned };
            if is_global {
                let symbol = self.declare(self.source(name));
                let id = self.global(symbol);
                self.code[id].declared = variable.declared;
                self.code[id].assigned.extend(variable.assigned);
            } else {
                self.local(self.source(name), variable);
            }
        }
    }

    fn assignment(&mut self, node: Node) {
        let mut targets = node.child_by_field_name("left").map(children).unwrap_or_default();
        let right = node.child_by_field_name("right");
        let values = match right {
            // In `for i, x := range xs`, `i` is unknown. `x` is `xs`, since collections are erased.
            Some(collection) if node.kind() == "range_clause" => {
                vec![self.code.add(Expr::Unknown), self.expression(collection)]
            }
            _ => self.values(right, targets.len()),
        };
        targets.retain(Node::is_named);
        for (index, target) in targets.into_iter().enumerate() {
            let value = values.get(index).copied().unwrap_or_else(|| self.code.add(Expr::Unknown));
            if node.kind() == "assignment_statement" {
                self.assign(target, value);
            } else {
                let variable = Variable { assigned: vec![value], ..Variable::default() };
                self.local(self.source(target), variable);
            }
        }
    }

    fn assign(&mut self, target: Node, value: ExprId) {
        let key = self.source_of(target, "index");
        let (position, target) = (self.position(target), self.expression(target));
        match field_of_map(key).filter(|field| *field == FLAG) {
            Some(field) => self.write(target, field.into(), value, position),
            None => self.store(target, value, position),
        }
    }

    pub(super) fn store(&mut self, target: ExprId, value: ExprId, position: Position) {
        match &self.code[target] {
            &Expr::Variable(variable) => self.code[variable].assigned.push(value),
            Expr::Global(symbol) if !self.code[symbol.package].is_external => {
                let variable = self.global(symbol.clone());
                self.code[variable].assigned.push(value);
            }
            &Expr::Field(target, ref name) => self.write(target, name.clone(), value, position),
            _ => {}
        }
    }

    pub(super) fn write(&mut self, target: ExprId, field: Name, value: ExprId, position: Position) {
        let write = Write { target, value, position, is_assignment: true };
        self.code.writes.entry(field).or_default().push(write);
    }

    fn returned(&mut self, node: Node) {
        let results = self.functions.last().map(|function| self.code[*function].results.clone());
        let results = results.unwrap_or_default();
        let values = self.values(children(node).pop(), results.len());
        for (result, value) in results.into_iter().zip(values) {
            self.code[result].assigned.push(value);
        }
    }

    /// In `switch x := y.(type)`, `x` has the type of each case that names only one.
    fn type_switch(&mut self, node: Node) {
        let outer = self.locals.enter();
        if let Some(initializer) = node.child_by_field_name("initializer") {
            self.statement(initializer);
        }
        let value = node.child_by_field_name("value").map(|value| self.expression(value));
        for case in children(node).into_iter().filter(|child| child.kind().ends_with("_case")) {
            let before = self.locals.enter();
            let declared = match fields(case, "type")[..] {
                [only] => self.named_type(only),
                _ => None,
            };
            let variable = Variable { declared, parameter: None, assigned: Vec::from_iter(value) };
            self.local(self.source_of(node, "alias"), variable);
            self.statements_in(case);
            self.locals.leave(before);
        }
        self.locals.leave(outer);
    }
}
