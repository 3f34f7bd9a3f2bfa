//! Follows values into calls, and out of them.

use super::{Evaluator, Value, Values, unknown};
use crate::code::{CallId, Code, Expr, FunctionId, Symbol};

/// Methods whose result tells the same kind as their receiver.
const SAME_KIND: &[&str] = &[
    "DeepCopy",
    "DeepCopyObject",
    "Elem",
    "GetAPIVersion",
    "GetGroupVersionKind",
    "GetKind",
    "GetObjectKind",
    "GetObjectMeta",
    "GroupKind",
    "GroupVersion",
    "GroupVersionKind",
    "Identifier",
    "String",
];
/// Functions whose result tells the same as their first argument.
const SAME_AS_ARGUMENT: &[&str] = &[
    "Accessor",
    "Bool",
    "BoolPtr",
    "GVKForObject",
    "Of",
    "Ptr",
    "String",
    "StringPtr",
    "To",
    "ToPtr",
    "TypeAccessor",
    "TypeOf",
    "ValueOf",
];
/// A method that more types than this declare is too common to follow by its name alone.
const MAX_NAMESAKES: usize = 16;

/// The calls that may reach `function`.
pub fn callers(code: &Code, function: FunctionId) -> Vec<CallId> {
    Evaluator::new(code, &[]).callers(function)
}

impl Evaluator<'_> {
    fn callers(&mut self, id: FunctionId) -> Vec<CallId> {
        let (code, function) = (self.code, &self.code[id]);
        let named = code.calls_of(&function.symbol.name).iter().copied();
        let mut calls: Vec<_> =
            named.filter(|call| function.takes(code[*call].arguments.len())).collect();
        calls.retain(|call| match &code[code[*call].callee] {
            Expr::Global(symbol) => function.receiver.is_none() && *symbol == function.symbol,
            Expr::Variable(variable) => code[*variable]
                .assigned
                .iter()
                .any(|value| matches!(code[*value], Expr::Closure(closure) if closure == id)),
            Expr::Field(..) if function.receiver.is_some() => {
                self.aside(|this| this.methods(*call)).contains(&id)
            }
            _ => false,
        });
        calls
    }

    /// What a parameter is given: by the call that we are within, or else by any.
    pub(super) fn argument(&mut self, function: FunctionId, index: usize) -> Values {
        let code = self.code;
        let calls = match self.calls.iter().rfind(|(called, _)| *called == function) {
            Some((_, call)) => vec![*call],
            None => {
                self.depends_on_callers.insert(function);
                self.callers(function)
            }
        };
        if calls.is_empty() {
            return unknown();
        }
        let is_rest = code[function].is_variadic && index + 1 == code[function].parameters;
        let given = calls.into_iter().flat_map(|call| {
            code[call].arguments.iter().skip(index).take(if is_rest { usize::MAX } else { 1 })
        });
        given.flat_map(|argument| self.values(*argument)).collect()
    }

    pub(super) fn call(&mut self, id: CallId, result: usize) -> Values {
        let (code, call) = (self.code, &self.code[id]);
        let first = call.arguments.first().copied();
        let functions = match &code[call.callee] {
            Expr::Global(_) if self.is_new_controller_ref(id) => {
                return [Value::ControllerRef(id)].into();
            }
            Expr::Global(symbol) if code.types.contains_key(symbol) => {
                return self.any_of(first.as_slice());
            }
            Expr::Global(symbol) if !code[symbol.package].is_loaded => {
                return match (&*call.name, &call.arguments[..]) {
                    ("FromAPIVersionAndKind", &[version, kind]) => {
                        let (groups, kinds) = (self.values(version), self.values(kind));
                        self.qualified(&kinds, &groups)
                    }
                    (name, &[first, ..]) if SAME_AS_ARGUMENT.contains(&name) => self.values(first),
                    _ => unknown(),
                };
            }
            Expr::Global(symbol) if !code.globals.contains_key(symbol) => self
                .declared(&call.name, |function| {
                    code[function].symbol == *symbol && code[function].receiver.is_none()
                }),
            Expr::Field(receiver, _) => {
                let receivers = self.values(*receiver);
                match self.known_method(id, &receivers) {
                    Some(values) => return values,
                    None => self.methods_of(id, &receivers),
                }
            }
            _ => {
                let closures = self.values(call.callee).into_iter();
                closures
                    .filter_map(|value| if let Value::Closure(f) = value { Some(f) } else { None })
                    .collect()
            }
        };
        let mut values = Values::new();
        for function in functions {
            let Some(&result) = code[function].results.get(result) else { continue };
            // A type of the function's own package that nothing declares is its type parameter.
            let is_generic = code[result].declared.as_ref().is_some_and(|it| {
                it.package == code[function].symbol.package && !code.types.contains_key(it)
            });
            let given = call.type_argument.as_ref().filter(|_| is_generic);
            self.calls.push((function, id));
            match given.and_then(|given| self.instance(given)) {
                Some(instance) => values.extend([instance]),
                None => values.extend(self.variable(result)),
            }
            self.calls.pop();
        }
        if values.is_empty() { unknown() } else { values }
    }

    /// Whether this calls apimachinery's function, or a namesake whose source is not there to follow.
    pub fn is_new_controller_ref(&self, call: CallId) -> bool {
        self.code.named_function(call).is_some_and(|symbol| {
            &*symbol.name == "NewControllerRef" && !self.code[symbol.package].is_loaded
        })
    }

    /// The methods of Kubernetes' libraries and generated clients.
    fn known_method(&mut self, id: CallId, receivers: &Values) -> Option<Values> {
        let call = &self.code[id];
        match (&*call.name, &call.arguments[..]) {
            (name, []) if SAME_KIND.contains(&name) => {
                let is_wrapper =
                    |value: &Value| matches!(value, Value::Instance(it) if !self.is_object(it));
                let is_declared =
                    receivers.iter().any(is_wrapper) && !self.methods_of(id, receivers).is_empty();
                (!is_declared).then(|| receivers.clone())
            }
            // As in `reflect.TypeOf(Thing{}).Name()`.
            ("Name", []) if self.are_objects(receivers) => Some(receivers.clone()),
            ("GetOwnerReferences", []) if self.are_objects(receivers) => {
                Some(receivers.iter().flat_map(|it| self.field(it, "OwnerReferences")).collect())
            }
            ("WithKind", &[kind]) => {
                let kinds = self.values(kind);
                Some(self.qualified(&kinds, receivers))
            }
            ("ObjectKinds" | "GroupVersionKindFor", &[object]) => Some(self.values(object)),
            ("Get" | "List" | "Create" | "Update" | "UpdateStatus" | "Patch", _) => {
                self.served_by(self.code.receiver(id)?, receivers).map(|kind| [kind].into())
            }
            _ => None,
        }
    }

    pub(super) fn are_objects(&self, values: &Values) -> bool {
        let is_object = |value: &Value| match value {
            Value::Instance(symbol) => self.is_object(symbol),
            other => matches!(other, Value::Kind(..)),
        };
        !values.is_empty() && values.iter().all(is_object)
    }

    fn declared(&self, name: &str, is_it: impl Fn(FunctionId) -> bool) -> Vec<FunctionId> {
        self.code.functions_called(name).iter().copied().filter(|id| is_it(*id)).collect()
    }

    fn methods(&mut self, call: CallId) -> Vec<FunctionId> {
        let receivers = self.any_of(self.code.receiver(call).as_slice());
        self.methods_of(call, &receivers)
    }

    /// The methods that a call may reach: those of its receivers, or its namesakes if they are unknown.
    fn methods_of(&self, call: CallId, receivers: &Values) -> Vec<FunctionId> {
        let (code, call) = (self.code, &self.code[call]);
        let mut methods = self.declared(&call.name, |method| {
            code[method].receiver.is_some() && code[method].takes(call.arguments.len())
        });
        let mut types: Vec<Symbol> = Vec::new();
        for receiver in receivers {
            match receiver {
                Value::Instance(symbol) => types.push(symbol.clone()),
                Value::Unknown if methods.len() <= MAX_NAMESAKES => return methods,
                _ => {}
            }
        }
        if types.is_empty() && methods.len() <= MAX_NAMESAKES {
            return methods;
        }
        for _ in 0..2 {
            types.extend(types.iter().flat_map(|outer| self.embedded(outer)).collect::<Vec<_>>());
        }
        methods
            .retain(|method| code[*method].receiver.as_ref().is_some_and(|it| types.contains(it)));
        methods
    }
}
