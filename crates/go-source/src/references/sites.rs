//! Finds the places that build an owner reference which may block.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    code::{CallId, Code, Expr, ExprId, FunctionId, LiteralId, Position, Symbol},
    layout::is_known_library,
    values::{Evaluator, Value},
};

const FLAG: &str = "BlockOwnerDeletion";

pub struct Site {
    pub position: Position,
    pub form: Form,
    /// The expressions that `BlockOwnerDeletion` is set to. Empty if it is always true.
    pub flags: Vec<ExprId>,
    /// Whether code nearby turns `BlockOwnerDeletion` off in a reference that may be this one.
    pub may_be_undone: bool,
}

pub enum Form {
    /// `SetControllerReference(owner, dependent, scheme)`.
    Set { owner: ExprId, dependent: ExprId },
    /// `NewControllerRef(owner, kind)`.
    New(CallId),
    /// `OwnerReference{...}`.
    Literal(LiteralId),
    /// A reference is made, and nothing more is known.
    Opaque,
}

pub fn find(code: &Code) -> Vec<Site> {
    let Assignments { mut by_reference, turned_on, turned_off } = Assignments::find(code);
    let mut sites = Vec::new();
    let mut add = |position: Position, form, flags| {
        let may_be_undone = position.function.is_some_and(|it| turned_off.contains(&it));
        sites.push(Site { position, form, flags, may_be_undone });
    };

    for (name, blocks_by_default) in
        [("SetControllerReference", true), ("SetOwnerReference", false)]
    {
        for &id in code.calls_of(name) {
            let is_library = code.named_function(id).is_some_and(|it| !code[it.package].is_loaded);
            let flags = Vec::from_iter(flag_option(code, id));
            if let [owner, dependent, _, ..] = code[id].arguments[..]
                && is_library
                && (blocks_by_default || !flags.is_empty())
            {
                add(code[id].position, Form::Set { owner, dependent }, flags);
            }
        }
    }
    for &call in code.calls_of("NewControllerRef") {
        if code.is_new_controller_ref(call) {
            let flags = by_reference.remove(&Value::ControllerRef(call)).unwrap_or_default();
            add(code[call].position, Form::New(call), flags);
        }
    }
    for (index, literal) in code.literals.iter().enumerate() {
        if literal.declared.name.starts_with("OwnerReference") {
            let id = LiteralId(index);
            let assigned = by_reference.remove(&Value::Literal(id));
            if let Some(flags) = assigned.or(literal.field(FLAG).map(|flag| vec![flag])) {
                add(literal.position, Form::Literal(id), flags);
            }
        }
    }
    let opaque = [&code.indirect_uses[..], &turned_on, &made_by_a_library(code)].concat();
    opaque.into_iter().for_each(|position| add(position, Form::Opaque, Vec::new()));
    sites
}

/// The argument of controller-runtime's option `WithBlockOwnerDeletion`.
fn flag_option(code: &Code, call: CallId) -> Option<ExprId> {
    code[call].arguments.iter().find_map(|argument| match code[*argument] {
        Expr::Call(option, _) if &*code[option].name == "WithBlockOwnerDeletion" => {
            code[option].arguments.first().copied()
        }
        _ => None,
    })
}

/// The calls that seem to leave a reference to a library whose source is not here.
fn made_by_a_library(code: &Code) -> Vec<Position> {
    const SETTERS: [&str; 3] =
        ["SetControllerReference", "SetOwnerReference", "SetOwnerReferences"];
    const VERBS: [&str; 6] = ["Add", "As", "Ensure", "New", "Set", "With"];
    let sets_references = SETTERS.iter().any(|name| !code.calls_of(name).is_empty())
        || !code.writes_to("OwnerReferences").is_empty();
    // If a controller `Owns` dependents and sets no reference itself, a library must do that.
    let owns = code.calls_of("Owns").iter().copied().filter(|_| !sets_references);
    let is_unknown_helper = |Symbol { package, name }: &Symbol| {
        let sounds_like_one = VERBS.iter().any(|verb| name.starts_with(verb))
            && (name.contains("ControllerRef") || name.contains("Owner"));
        let is_known = SETTERS.contains(&&**name)
            || &**name == "NewControllerRef"
            || is_known_library(&code[*package].path);
        sounds_like_one && !is_known && !code[*package].is_loaded
    };
    let calls = (0..code.calls.len()).map(CallId);
    let helpers = calls.filter(|call| code.named_function(*call).is_some_and(is_unknown_helper));
    owns.chain(helpers).map(|call| code[call].position).collect()
}

/// Every `x.BlockOwnerDeletion = flag`.
#[derive(Default)]
struct Assignments {
    by_reference: BTreeMap<Value, Vec<ExprId>>,
    /// Where it is set to true in a reference that could not be followed.
    turned_on: Vec<Position>,
    /// The functions that set it to anything else in such a reference, and their callers.
    turned_off: BTreeSet<FunctionId>,
}

impl Assignments {
    fn find(code: &Code) -> Self {
        let mut found = Self::default();
        for write in code.writes_to(FLAG).iter().filter(|write| write.is_assignment) {
            let mut evaluator = Evaluator::new(code);
            let mut references = evaluator.values(write.target);
            references.retain(|it| matches!(it, Value::Literal(_) | Value::ControllerRef(_)));
            if references.is_empty() {
                if evaluator.values(write.value).contains(&Value::Bool(true)) {
                    found.turned_on.push(write.position);
                } else if let Some(function) = write.position.function {
                    let callers = Evaluator::new(code).callers(function).into_iter();
                    found.turned_off.insert(function);
                    found.turned_off.extend(callers.filter_map(|it| code[it].position.function));
                }
            }
            for reference in references {
                found.by_reference.entry(reference).or_default().push(write.value);
            }
        }
        found
    }
}
