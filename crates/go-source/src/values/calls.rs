//! Follows values into calls, and out of them.

use super::{Evaluator, Frame, Value, Values, unknown};
use crate::code::{CallId, Expr, ExprId, FunctionId, Parameter, Symbol};

/// These library methods return something that identifies the same kind as their receiver.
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
/// These library functions only wrap or convert their first argument.
const SAME_AS_ARGUMENT: &[&str] = &[
    "Accessor",
    "Bool",
    "BoolPtr",
    "GVKForObject",
    "Of",
    "Ptr",
    "ReferenceTo",
    "String",
    "StringPtr",
    "To",
    "ToPtr",
    "TypeAccessor",
    "TypeOf",
    "TypedReferenceTo",
    "ValueOf",
    "WithBlockOwnerDeletion",
];
/// If more types than this have a method, it is too common to follow by its name alone.
const MAX_METHODS_PER_NAME: usize = 16;

impl Evaluator<'_> {
    /// The calls that may reach a function.
    pub fn callers(&mut self, id: FunctionId) -> Vec<CallId> {
        let (code, function) = (self.code, &self.code[id]);
        let named = code.calls_of(&function.symbol.name).iter().copied();
        let mut calls: Vec<_> =
            named.filter(|call| function.takes(code[*call].arguments.len())).collect();
        let is_it = |value: &ExprId| matches!(code[*value], Expr::Closure(it) if it == id);
        calls.retain(|call| match &code[code[*call].callee] {
            Expr::Global(symbol) => function.receiver.is_none() && *symbol == function.symbol,
            Expr::Variable(variable) => code[*variable].assigned.iter().any(is_it),
            Expr::Field(receiver, _) if function.receiver.is_some() => {
                let receivers = self.untracked(|this| this.values(*receiver));
                self.methods_of(*call, &receivers).contains(&id)
            }
            _ => false,
        });
        calls
    }

    /// What is passed for a parameter: by the call in its function's frame, or else by any call.
    pub(super) fn arguments_for(&mut self, Parameter { function, index }: Parameter) -> Values {
        let code = self.code;
        let calls = match self.frames.iter().rfind(|frame| frame.function == function) {
            Some(frame) => vec![frame.call],
            None => {
                self.depends_on_callers.insert(function);
                self.callers(function)
            }
        };
        if calls.is_empty() {
            return unknown();
        }
        let is_rest = code[function].is_variadic && index + 1 == code[function].arity;
        let given = calls.into_iter().flat_map(|call| {
            code[call].arguments.iter().skip(index).take(if is_rest { usize::MAX } else { 1 })
        });
        given.flat_map(|argument| self.values(*argument)).collect()
    }

    pub(super) fn call(&mut self, id: CallId, result: usize) -> Values {
        let (code, call) = (self.code, &self.code[id]);
        let functions = match &code[call.callee] {
            Expr::Global(_) if code.is_new_controller_ref(id) => {
                return [Value::ControllerRef(id)].into();
            }
            // This is a conversion, as in `Name(x)`.
            Expr::Global(symbol) if code.types.contains_key(symbol) => {
                return self.any_of(call.arguments.first().copied().as_slice());
            }
            Expr::Global(symbol) if !code[symbol.package].is_loaded => {
                return match (&*call.name, &call.arguments[..]) {
                    ("FromAPIVersionAndKind", &[version, kind]) => {
                        let (groups, kinds) = (self.values(version), self.values(kind));
                        self.qualified(&kinds, &groups)
                    }
                    // This declares a command-line flag.
                    ("Bool" | "BoolP", [_, _, _, ..]) => unknown(),
                    (name, &[first, ..]) if SAME_AS_ARGUMENT.contains(&name) => self.values(first),
                    _ => unknown(),
                };
            }
            Expr::Global(symbol) if !code.globals.contains_key(symbol) => {
                let named = code.functions_called(&call.name).iter().copied();
                let functions = named.filter(|it| code[*it].receiver.is_none());
                functions.filter(|it| code[*it].symbol == *symbol).collect()
            }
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
            // If the result's type is unqualified and declared nowhere, it is a type parameter.
            let is_generic = code[result].declared.as_ref().is_some_and(|it| {
                it.package == code[function].symbol.package && !code.types.contains_key(it)
            });
            let given = call.type_argument.as_ref().filter(|_| is_generic);
            self.frames.push(Frame { function, call: id });
            match given.and_then(|given| self.instance(given)) {
                Some(instance) => values.extend([instance]),
                None => values.extend(self.variable(result)),
            }
            self.frames.pop();
        }
        if values.is_empty() { unknown() } else { values }
    }

    /// The result of a method of Kubernetes' libraries or of a generated client. `None` for others.
    fn known_method(&mut self, id: CallId, receivers: &Values) -> Option<Values> {
        let (code, call) = (self.code, &self.code[id]);
        let are_objects =
            !receivers.is_empty() && receivers.iter().all(|it| self.is_object_or_kind(it));
        match (&*call.name, &call.arguments[..]) {
            (name, []) if SAME_KIND.contains(&name) => {
                // A struct that is no Kubernetes object may have its own method of that name.
                let is_wrapper =
                    |value: &Value| matches!(value, Value::Instance(it) if !code.is_object(it));
                let is_declared =
                    receivers.iter().any(is_wrapper) && !self.methods_of(id, receivers).is_empty();
                (!is_declared).then(|| receivers.clone())
            }
            // As in `reflect.TypeOf(Thing{}).Name()`.
            ("Name", []) if are_objects => Some(receivers.clone()),
            ("GetOwnerReferences", []) if are_objects => {
                Some(receivers.iter().flat_map(|it| self.field(it, "OwnerReferences")).collect())
            }
            ("WithKind", &[kind]) => {
                let kinds = self.values(kind);
                Some(self.qualified(&kinds, receivers))
            }
            ("ObjectKinds" | "GroupVersionKindFor", &[object]) => Some(self.values(object)),
            ("Get" | "List" | "Create" | "Update" | "UpdateStatus" | "Patch", _) => {
                self.served_by(code.receiver(id)?, receivers).map(|kind| [kind].into())
            }
            _ => None,
        }
    }

    /// The methods that a call may reach. If the receiver's type is unknown, that is every method
    /// of the same name.
    fn methods_of(&self, call: CallId, receivers: &Values) -> Vec<FunctionId> {
        let (code, call) = (self.code, &self.code[call]);
        let mut methods = code.functions_called(&call.name).to_vec();
        methods.retain(|it| code[*it].receiver.is_some() && code[*it].takes(call.arguments.len()));
        let types = receivers.iter().filter_map(|receiver| match receiver {
            Value::Instance(symbol) => Some(symbol),
            _ => None,
        });
        let mut types: Vec<&Symbol> = types.collect();
        let is_unknown = types.is_empty() || receivers.contains(&Value::Unknown);
        if is_unknown && methods.len() <= MAX_METHODS_PER_NAME {
            return methods;
        }
        // A struct also has the methods of those that it embeds. We look two levels down.
        for _ in 0..2 {
            let embedded = types.iter().flat_map(|outer| code.embedded_fields(outer));
            types.extend(embedded.filter_map(|it| it.declared.as_ref()).collect::<Vec<_>>());
        }
        methods.retain(|it| code[*it].receiver.as_ref().is_some_and(|it| types.contains(&it)));
        methods
    }
}
