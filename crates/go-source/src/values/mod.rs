//! What an expression may hold.

mod calls;
mod kinds;

use std::collections::BTreeSet;

pub use self::calls::callers;
use crate::code::{
    CallId, Code, Expr, ExprId, Field, FunctionId, LiteralId, Name, PackageId, Symbol, Type,
    VariableId,
};

/// Past either limit a value is unknown, so that no source takes long.
const MAX_STEPS: usize = 20_000;
const MAX_DEPTH: usize = 60;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Text(Name),
    Flag(bool),
    Nil,
    /// Something of a named type. An object also stands for its own metadata and kind.
    Instance(Symbol),
    /// A literal of one of apimachinery's types, such as an owner reference.
    Literal(LiteralId),
    /// What a call of `NewControllerRef` returns.
    ControllerRef(CallId),
    /// The references that such an object has.
    ReferencesOf(Box<Value>),
    /// A kind, its group if that is known, and the package that hints at the group.
    Kind(Name, Option<Name>, Option<PackageId>),
    /// A variable or constant of a package that was not loaded.
    External(Symbol),
    Closure(FunctionId),
    Unknown,
}

pub type Values = BTreeSet<Value>;

/// Follows values for one question.
pub struct Evaluator<'a> {
    code: &'a Code,
    /// The calls that the question is asked within. Other functions may be called from anywhere.
    calls: Vec<(FunctionId, CallId)>,
    /// The functions whose callers had a say in an answer.
    pub depends_on_callers: BTreeSet<FunctionId>,
    following: Vec<ExprId>,
    steps: usize,
}

fn unknown() -> Values {
    [Value::Unknown].into()
}

impl<'a> Evaluator<'a> {
    pub fn new(code: &'a Code, calls: &[(FunctionId, CallId)]) -> Self {
        let (calls, depends_on_callers) = (calls.to_vec(), BTreeSet::new());
        Self { code, calls, depends_on_callers, following: Vec::new(), steps: 0 }
    }

    pub fn values(&mut self, expression: ExprId) -> Values {
        // A cycle, as in `x = append(x, y)`, adds nothing.
        if self.following.contains(&expression) {
            return Values::new();
        }
        self.steps += 1;
        if self.steps > MAX_STEPS || self.following.len() > MAX_DEPTH {
            return unknown();
        }
        self.following.push(expression);
        let values = self.evaluate(expression);
        self.following.pop();
        values
    }

    fn any_of(&mut self, expressions: &[ExprId]) -> Values {
        expressions.iter().flat_map(|expression| self.values(*expression)).collect()
    }

    fn evaluate(&mut self, expression: ExprId) -> Values {
        let code = self.code;
        let single = match &code[expression] {
            Expr::Text(text) => Value::Text(text.clone()),
            Expr::Flag(flag) => Value::Flag(*flag),
            Expr::Nil => Value::Nil,
            Expr::Closure(function) => Value::Closure(*function),
            Expr::Unknown => Value::Unknown,
            Expr::Global(symbol) => return self.global(symbol),
            Expr::Variable(variable) => return self.variable(*variable),
            Expr::AnyOf(expressions) => return self.any_of(expressions),
            Expr::Call(call, result) => return self.call(*call, *result),
            Expr::Field(operand, name) => {
                let operands = self.values(*operand);
                return operands.iter().flat_map(|operand| self.field(operand, name)).collect();
            }
            Expr::Literal(literal) => {
                self.instance(&code[*literal].declared).unwrap_or(Value::Literal(*literal))
            }
            Expr::Typed(declared, operand) => match self.instance(declared) {
                Some(instance) => instance,
                None => return self.any_of(operand.as_slice()),
            },
            Expr::Join(left, right) => match (self.only_text(*left), self.only_text(*right)) {
                (Some(left), Some(right)) => Value::Text(format!("{left}{right}").into()),
                _ => Value::Unknown,
            },
        };
        [single].into()
    }

    fn only_text(&mut self, expression: ExprId) -> Option<Name> {
        match Vec::from_iter(self.values(expression)).as_slice() {
            [Value::Text(text)] => Some(text.clone()),
            _ => None,
        }
    }

    fn global(&mut self, symbol: &Symbol) -> Values {
        match self.code.globals.get(symbol) {
            Some(variable) => self.variable(*variable),
            None if self.code[symbol.package].is_loaded => unknown(),
            None => [Value::External(symbol.clone())].into(),
        }
    }

    fn variable(&mut self, id: VariableId) -> Values {
        let variable = &self.code[id];
        if let Some(instance) = variable.declared.as_ref().and_then(|it| self.instance(it)) {
            return [instance].into();
        }
        let mut values = self.any_of(&variable.assigned);
        if let Some((function, index)) = variable.parameter {
            values.extend(self.argument(function, index));
        }
        values
    }

    /// A type that says all there is to know of its values. Others' values have to be followed.
    fn instance(&self, declared: &Symbol) -> Option<Value> {
        let mut symbol = declared;
        for _ in 0..MAX_DEPTH {
            match self.code.types.get(symbol) {
                Some(Type::Like(other)) => symbol = other,
                Some(Type::Struct(_)) => return Some(Value::Instance(symbol.clone())),
                Some(Type::Other) => return None,
                None => {
                    let package = &self.code[symbol.package];
                    let is_generic = ["k8s.io/apimachinery/", "sigs.k8s.io/controller-runtime"]
                        .iter()
                        .any(|library| package.path.starts_with(library))
                        || package.path.ends_with("/applyconfigurations/meta/v1");
                    let is_specific = !package.is_loaded && !is_generic;
                    return is_specific.then(|| Value::Instance(symbol.clone()));
                }
            }
        }
        None
    }

    /// Whether a type is a Kubernetes object. One that was not loaded is taken to be.
    fn is_object(&self, symbol: &Symbol) -> bool {
        let Some(Type::Struct(fields)) = self.code.types.get(symbol) else { return true };
        let has = |name| fields.iter().any(|field| &*field.name == name && !field.is_pointer);
        has("TypeMeta") && has("ObjectMeta")
    }

    pub fn field(&mut self, operand: &Value, name: &str) -> Values {
        match (operand, name) {
            (Value::Nil, _) => Values::new(),
            (Value::Literal(literal), _) => self.field_of_literal(*literal, name),
            (_, "OwnerReferences") if self.are_objects(&[operand.clone()].into()) => {
                [Value::ReferencesOf(operand.clone().into())].into()
            }
            (Value::ControllerRef(_), "BlockOwnerDeletion") => [Value::Flag(true)].into(),
            (Value::ControllerRef(call), "Kind" | "APIVersion") => {
                self.any_of(self.code[*call].arguments.last().copied().as_slice())
            }
            (
                Value::Instance(symbol),
                "ObjectMeta" | "TypeMeta" | "Kind" | "APIVersion" | "Group",
            ) if self.is_object(symbol) => [operand.clone()].into(),
            (Value::Instance(symbol), _) => self.field_of_type(symbol, name, 0),
            (Value::Kind(..), "Kind" | "APIVersion" | "Group" | "ObjectMeta" | "TypeMeta")
            | (Value::Kind(..), "Items")
            | (Value::External(_), "Group") => [operand.clone()].into(),
            _ => unknown(),
        }
    }

    /// What the literal gives a field, and what its function assigns to that field later.
    fn field_of_literal(&mut self, literal: LiteralId, name: &str) -> Values {
        let code = self.code;
        let mut values = self.any_of(code[literal].field(name).as_slice());
        for write in code.writes_to(name) {
            if write.is_assignment
                && write.position.function == code[literal].position.function
                && self.values(write.target).contains(&Value::Literal(literal))
            {
                values.extend(self.values(write.value));
            }
        }
        values
    }

    fn field_of_type(&mut self, symbol: &Symbol, name: &str, depth: usize) -> Values {
        let code = self.code;
        let Some(Type::Struct(fields)) = code.types.get(symbol) else {
            let item = symbol.name.strip_suffix("List").filter(|_| name == "Items");
            let item = item.map(|item| Symbol { name: item.into(), ..symbol.clone() });
            return [item.map_or(Value::Unknown, Value::Instance)].into();
        };
        if let Some(field) = fields.iter().find(|field| &*field.name == name) {
            return self.declared_field(symbol, field);
        }
        let mut promoted = Values::new();
        for inner in self.embedded(symbol).into_iter().filter(|_| depth < 3) {
            promoted.extend(self.field_of_type(&inner, name, depth + 1));
        }
        promoted.remove(&Value::Unknown);
        if promoted.is_empty() { unknown() } else { promoted }
    }

    /// The field's type if that says enough, or else all that is ever written to it.
    fn declared_field(&mut self, symbol: &Symbol, field: &Field) -> Values {
        if let Some(instance) = field.declared.as_ref().and_then(|it| self.instance(it)) {
            return [instance].into();
        }
        let (mut values, holder) = (Values::new(), Value::Instance(symbol.clone()));
        for write in self.code.writes_to(&field.name) {
            let is_to_holder = match &self.code[write.target] {
                Expr::Literal(literal) => self.code[*literal].declared == *symbol,
                _ => self.aside(|this| this.values(write.target)).contains(&holder),
            };
            if is_to_holder {
                values.extend(self.values(write.value));
            }
        }
        if values.is_empty() { unknown() } else { values }
    }

    /// The named types that a struct embeds.
    fn embedded(&self, symbol: &Symbol) -> Vec<Symbol> {
        let Some(Type::Struct(fields)) = self.code.types.get(symbol) else { return Vec::new() };
        let embedded = fields.iter().filter(|field| field.is_embedded);
        embedded.filter_map(|field| field.declared.clone()).collect()
    }

    /// Asks something whose callers have no say in the answer to the main question.
    fn aside<T>(&mut self, ask: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.depends_on_callers);
        let answer = ask(self);
        self.depends_on_callers = outer;
        answer
    }
}
