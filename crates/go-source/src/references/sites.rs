//! Finds the places that build an owner reference which may block.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    code::{
        CONTROLLER_REFS, CallId, Code, Expr, ExprId, FLAG, FunctionId, LiteralId, Position, Symbol,
    },
    layout::is_known_library,
    values::{Evaluator, Value},
};

pub struct Site {
    pub position: Position,
    pub form: Form,
    /// The expressions that `BlockOwnerDeletion` is set to. Empty if it keeps its default.
    pub flags: Vec<ExprId>,
    /// What it is if `flags` have no value. `None` if that means that they could not be followed.
    pub default: Option<bool>,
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
    let mut add = |position: Position, form, flags: Vec<ExprId>, default: Option<bool>| {
        let default = default.or(flags.is_empty().then_some(true));
        let may_be_undone = position.function.is_some_and(|it| turned_off.contains(&it));
        sites.push(Site { position, form, flags, default, may_be_undone });
    };

    for (name, blocks_by_default) in
        [("SetControllerReference", true), ("SetOwnerReference", false)]
    {
        for &id in code.calls_of(name) {
            let is_library = code.named_function(id).is_some_and(|it| !code[it.package].is_loaded);
            // An option such as `WithBlockOwnerDeletion(x)` evaluates to `x`.
            if let [owner, dependent, _, ref options @ ..] = code[id].arguments[..]
                && is_library
                && (blocks_by_default || !options.is_empty())
            {
                let form = Form::Set { owner, dependent };
                add(code[id].position, form, options.to_vec(), Some(blocks_by_default));
            }
        }
    }
    for &call in CONTROLLER_REFS.iter().flat_map(|name| code.calls_of(name)) {
        if code.is_new_controller_ref(call) {
            let flags = by_reference.remove(&Value::ControllerRef(call)).unwrap_or_default();
            add(code[call].position, Form::New(call), flags, None);
        }
    }
    for (index, literal) in code.literals.iter().enumerate() {
        if literal.declared.name.starts_with("OwnerReference") {
            let id = LiteralId(index);
            let assigned = by_reference.remove(&Value::Literal(id));
            if let Some(flags) = assigned.or(literal.field(FLAG).map(|flag| vec![flag])) {
                add(literal.position, Form::Literal(id), flags, None);
            }
        }
    }
    for position in [&code.indirect_uses[..], &made_by_a_library(code)].concat() {
        add(position, Form::Opaque, Vec::new(), None);
    }
    for (position, flag) in turned_on {
        add(position, Form::Opaque, vec![flag], None);
    }
    sites
}

impl Site {
    /// Whether the options are a slice that is appended to, and so may also be empty.
    pub fn may_lack_options(&self, code: &Code) -> bool {
        let is_appended_to = |flag: &ExprId| {
            let Expr::Variable(options) = code[*flag] else { return false };
            let last = code[options].assigned.last().map(|it| &code[*it]);
            let Some(Expr::AnyOf(parts)) = last else { return false };
            parts.iter().any(|part| matches!(code[*part], Expr::Variable(it) if it == options))
        };
        self.flags.iter().any(is_appended_to)
    }
}

/// The calls that seem to leave a reference to a library whose source is not here.
fn made_by_a_library(code: &Code) -> Vec<Position> {
    const SETTERS: [&str; 3] =
        ["SetControllerReference", "SetOwnerReference", "SetOwnerReferences"];
    const VERBS: [&str; 10] =
        ["Add", "As", "Build", "Create", "Ensure", "Gen", "Make", "New", "Set", "With"];
    let sets_references = SETTERS.iter().any(|name| !code.calls_of(name).is_empty())
        || !code.writes_to("OwnerReferences").is_empty();
    // If a controller `Owns` dependents and sets no reference itself, a library must do that.
    let owns = code.calls_of("Owns").iter().copied().filter(|_| !sets_references);
    let sounds_like_one = |name: &str| {
        VERBS.iter().any(|verb| name.starts_with(verb))
            && (name.contains("ControllerRef") || name.contains("Owner"))
            && !SETTERS.contains(&name)
            && !CONTROLLER_REFS.contains(&name)
    };
    let is_unread = |call: CallId| match code.named_function(call) {
        Some(Symbol { package, .. }) => {
            !is_known_library(&code[*package].path) && !code[*package].is_loaded
        }
        // `WithOwnerReferences` of an apply configuration only stores what it is given.
        None => {
            code.functions_called(&code[call].name).is_empty()
                && code.receiver(call).is_some()
                && &*code[call].name != "WithOwnerReferences"
        }
    };
    let calls = (0..code.calls.len()).map(CallId);
    let helpers = calls.filter(|call| sounds_like_one(&code[*call].name) && is_unread(*call));
    owns.chain(helpers).map(|call| code[call].position).collect()
}

/// Every `x.BlockOwnerDeletion = flag`.
#[derive(Default)]
struct Assignments {
    by_reference: BTreeMap<Value, Vec<ExprId>>,
    /// Where it may be set to true in a reference that could not be followed, and the value.
    turned_on: Vec<(Position, ExprId)>,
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
                found.turned_on.push((write.position, write.value));
                if !evaluator.values(write.value).contains(&Value::Bool(true))
                    && let Some(function) = write.position.function
                {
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
