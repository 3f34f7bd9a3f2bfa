//! Works out the values that an expression may have.

mod calls;
mod kinds;

use std::collections::BTreeSet;

pub use self::kinds::PossibleKinds;
use crate::code::{
    CallId, Code, Expr, ExprId, Field, FunctionId, LiteralId, Name, PackageId, Symbol, Type,
    VariableId,
};

/// Past either limit a value is unknown, so that the time is bounded whatever the source.
const MAX_STEPS: usize = 20_000;
const MAX_DEPTH: usize = 60;
/// How many levels of embedded structs are searched for a field or a kind.
const MAX_EMBEDDING: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Text(Name),
    Bool(bool),
    Nil,
    /// A value of a named type. A Kubernetes object's metadata and kind evaluate to it too.
    Instance(Symbol),
    /// A literal of one of apimachinery's types, such as an owner reference.
    Literal(LiteralId),
    /// What a call of `NewControllerRef` returns.
    ControllerRef(CallId),
    /// The `OwnerReferences` of an object.
    ReferencesOf(Box<Value>),
    /// A kind that the source names, such as `GroupVersion.WithKind("Pod")`.
    Kind(Name, Group),
    /// A variable or constant of a package that was not loaded.
    External(Symbol),
    Closure(FunctionId),
    Unknown,
}

/// What is known of a kind's API group.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    name: Option<Name>,
    /// The package that the kind came from. Its import path hints at the name.
    package: Option<PackageId>,
}

/// One call of a function.
#[derive(Clone, Copy)]
pub struct Frame {
    pub function: FunctionId,
    pub call: CallId,
}

pub type Values = BTreeSet<Value>;

/// Follows values for one question, within one budget of steps.
pub struct Evaluator<'a> {
    code: &'a Code,
    /// These functions get their arguments from one call. All others get them from every caller.
    frames: Vec<Frame>,
    /// The functions outside `frames` whose arguments were needed for an answer.
    pub depends_on_callers: BTreeSet<FunctionId>,
    /// The expressions that are being evaluated, outermost first.
    stack: Vec<ExprId>,
    steps: usize,
}

fn unknown() -> Values {
    [Value::Unknown].into()
}

impl<'a> Evaluator<'a> {
    pub fn new(code: &'a Code) -> Self {
        Self::within(code, &[])
    }

    pub fn within(code: &'a Code, frames: &[Frame]) -> Self {
        let frames = frames.to_vec();
        Self { code, frames, depends_on_callers: BTreeSet::new(), stack: Vec::new(), steps: 0 }
    }

    pub fn values(&mut self, expression: ExprId) -> Values {
        // A cycle, as in `x = append(x, y)`, adds nothing.
        if self.stack.contains(&expression) {
            return Values::new();
        }
        self.steps += 1;
        if self.steps > MAX_STEPS || self.stack.len() > MAX_DEPTH {
            return unknown();
        }
        self.stack.push(expression);
        let values = self.evaluate(expression);
        self.stack.pop();
        values
    }

    fn any_of(&mut self, expressions: &[ExprId]) -> Values {
        expressions.iter().flat_map(|expression| self.values(*expression)).collect()
    }

    fn evaluate(&mut self, expression: ExprId) -> Values {
        let code = self.code;
        let single = match &code[expression] {
            Expr::Text(text) => Value::Text(text.clone()),
            Expr::Bool(flag) => Value::Bool(*flag),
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
            Expr::Concat(left, right) => match (self.only_text(*left), self.only_text(*right)) {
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
        if let Some(parameter) = variable.parameter {
            values.extend(self.arguments_for(parameter));
        }
        values
    }

    /// The value that a declared type implies. `None` for an interface, or for a type such as
    /// `metav1.Object` that serves every kind: there, the assigned values have to be followed.
    fn instance(&self, declared: &Symbol) -> Option<Value> {
        let mut symbol = declared;
        for _ in 0..MAX_DEPTH {
            match self.code.types.get(symbol) {
                Some(Type::Alias(other)) => symbol = other,
                Some(Type::Struct(_)) => return Some(Value::Instance(symbol.clone())),
                Some(Type::Other) => return None,
                None => {
                    let package = &self.code[symbol.package];
                    let serves_every_kind = package.path.starts_with("k8s.io/apimachinery/")
                        || package.path.starts_with("sigs.k8s.io/controller-runtime")
                        || package.path.ends_with("/applyconfigurations/meta/v1");
                    let is_specific = !package.is_loaded && !serves_every_kind;
                    return is_specific.then(|| Value::Instance(symbol.clone()));
                }
            }
        }
        None
    }

    fn field(&mut self, operand: &Value, name: &str) -> Values {
        let tells_kind = ["ObjectMeta", "TypeMeta", "Kind", "APIVersion", "Group"].contains(&name);
        match (operand, name) {
            (Value::Nil, _) => Values::new(),
            (Value::Literal(literal), _) => self.field_of_literal(*literal, name),
            (_, "OwnerReferences") if self.is_object_or_kind(operand) => {
                [Value::ReferencesOf(operand.clone().into())].into()
            }
            (Value::ControllerRef(_), "BlockOwnerDeletion") => [Value::Bool(true)].into(),
            (Value::ControllerRef(call), "Kind" | "APIVersion") => {
                self.any_of(self.code[*call].arguments.last().copied().as_slice())
            }
            _ if tells_kind && self.is_object_or_kind(operand) => [operand.clone()].into(),
            (Value::Instance(symbol), _) => self.field_of_type(symbol, name, 0),
            (Value::Kind(..), "Items") | (Value::External(_), "Group") => [operand.clone()].into(),
            _ => unknown(),
        }
    }

    /// The field's value in the literal, and whatever the same function assigns to it.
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
        let Some(fields) = code.fields(symbol) else {
            // By convention, the `Items` of a `ThingList` are `Thing`s.
            let item = symbol.name.strip_suffix("List").filter(|_| name == "Items");
            let item = item.map(|item| Symbol { name: item.into(), ..symbol.clone() });
            return [item.map_or(Value::Unknown, Value::Instance)].into();
        };
        if let Some(field) = fields.iter().find(|field| &*field.name == name) {
            return self.declared_field(symbol, field);
        }
        let mut promoted = Values::new();
        let embedded = code.embedded_fields(symbol).filter_map(|field| field.declared.as_ref());
        for inner in embedded.filter(|_| depth < MAX_EMBEDDING) {
            promoted.extend(self.field_of_type(inner, name, depth + 1));
        }
        promoted.remove(&Value::Unknown);
        if promoted.is_empty() { unknown() } else { promoted }
    }

    /// The value that the field's type implies, or else every value that is written to the field.
    fn declared_field(&mut self, symbol: &Symbol, field: &Field) -> Values {
        if let Some(instance) = field.declared.as_ref().and_then(|it| self.instance(it)) {
            return [instance].into();
        }
        let (mut values, holder) = (Values::new(), Value::Instance(symbol.clone()));
        for write in self.code.writes_to(&field.name) {
            let is_to_holder = match &self.code[write.target] {
                Expr::Literal(literal) => self.code[*literal].declared == *symbol,
                _ => self.untracked(|this| this.values(write.target)).contains(&holder),
            };
            if is_to_holder {
                values.extend(self.values(write.value));
            }
        }
        if values.is_empty() || field.is_input {
            values.insert(Value::Unknown);
        }
        values
    }

    fn is_object_or_kind(&self, value: &Value) -> bool {
        match value {
            Value::Instance(symbol) => self.code.is_object(symbol),
            other => matches!(other, Value::Kind(..)),
        }
    }

    /// Answers a side question without adding to `depends_on_callers`.
    fn untracked<T>(&mut self, ask: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.depends_on_callers);
        let answer = ask(self);
        self.depends_on_callers = outer;
        answer
    }
}
