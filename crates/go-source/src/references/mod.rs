//! Works out the owner and the dependents of each reference, through any wrapper functions.

mod dependents;
mod libraries;
mod sites;

use std::collections::{BTreeMap, BTreeSet};

use ownerrefs_model::operator_source::{Reference, SourceKind};

use self::{
    dependents::Dependents,
    sites::{Form, Site},
};
use crate::{
    code::{Code, Expr, ExprId, LiteralId, PackageId},
    reach::Reach,
    values::{Evaluator, Frame, PossibleKinds, Value, Values},
};

/// Past either limit, the callers of a wrapper are evaluated together and not one by one.
const MAX_WRAPPERS: usize = 6;
const MAX_CALL_CHAINS: usize = 500;

struct Search<'a> {
    code: &'a Code,
    reach: &'a Reach,
    dependents: Dependents,
    /// The kinds that each package passes to a client's `Get` or to a watch.
    fetched: BTreeMap<PackageId, BTreeSet<String>>,
    found: BTreeSet<Reference>,
    /// How many chains of calls have been followed for the current site.
    chains: usize,
}

pub fn find(code: &Code, reach: &Reach) -> Vec<Reference> {
    let (dependents, fetched) = (Dependents::find(code), fetched_kinds(code));
    let mut search = Search { code, reach, dependents, fetched, found: BTreeSet::new(), chains: 0 };
    for site in sites::find(code) {
        search.chains = 0;
        search.follow(&site, &[]);
    }
    search.found.extend(search.transferred());
    search.found.extend(libraries::find(code, reach));
    search.found.into_iter().collect()
}

impl Search<'_> {
    /// Evaluates `site` as it is reached through `frames`, innermost first. If the result depends
    /// on the arguments of the outermost function, it starts again from each of that one's callers.
    fn follow(&mut self, site: &Site, frames: &[Frame]) {
        let code = self.code;
        let outermost = frames.last().map_or(site.position, |frame| code[frame.call].position);
        let Some(programs) = self.reach.programs(code, outermost) else { return };
        let mut evaluator = Evaluator::within(code, frames);
        let mut flags: Values = site.flags.iter().flat_map(|it| evaluator.values(*it)).collect();
        if site.default.is_some() {
            flags.remove(&Value::Nil);
        }
        if flags.is_empty() || (site.default == Some(true) && site.may_lack_options(code)) {
            flags.insert(site.default.map_or(Value::Unknown, Value::Bool));
        }
        let owners = owners(&mut evaluator, code, &site.form);

        self.chains += 1;
        if let Some(function) = outermost.function
            && evaluator.depends_on_callers.contains(&function)
            && frames.len() < MAX_WRAPPERS
            && self.chains < MAX_CALL_CHAINS
            && let callers @ [_, ..] = &Evaluator::new(code).callers(function)[..]
        {
            for &call in callers {
                self.follow(site, &[frames, &[Frame { function, call }]].concat());
            }
            return;
        }

        let is_off = |flag: &Value| matches!(flag, Value::Bool(false) | Value::Nil);
        if flags.iter().all(is_off) {
            return;
        }
        let always_blocks = !site.may_be_undone && flags.iter().all(|it| *it == Value::Bool(true));
        let dependents = self.dependents_of(&site.form, frames).unwrap_or_default();
        let package = code.package_at(outermost);
        for owner in owners {
            self.found.insert(Reference {
                place: code.place(outermost),
                made_at: code.place(site.position),
                reads_owner: owner.as_ref().is_none_or(|owner| self.is_read_near(package, owner)),
                owner,
                dependents: dependents.clone(),
                always_blocks,
                programs: programs.clone(),
            });
        }
    }

    /// `None` if any of the kinds that get the reference is unknown.
    fn dependents_of(&self, form: &Form, frames: &[Frame]) -> Option<Vec<SourceKind>> {
        let stored_in = |reference| self.dependents.by_reference.get(&reference).cloned();
        let kinds = match *form {
            Form::Set { dependent, .. } => Evaluator::within(self.code, frames).kinds_of(dependent),
            Form::New(call) => stored_in(Value::ControllerRef(call))?,
            Form::Literal(literal) => stored_in(Value::Literal(literal))?,
            Form::Opaque => return None,
        };
        kinds.into_iter().collect()
    }

    /// An object that is given the references of another kind gets the blocking ones among them.
    fn transferred(&self) -> Vec<Reference> {
        let mut copies = Vec::new();
        for transfer in &self.dependents.transfers {
            let Some(programs) = self.reach.programs(self.code, transfer.position) else {
                continue;
            };
            let is_copied = |it: &&Reference| it.dependents.iter().any(|it| transfer.is_from(it));
            copies.extend(self.found.iter().filter(is_copied).map(|original| Reference {
                place: self.code.place(transfer.position),
                dependents: vec![transfer.to.clone()],
                reads_owner: false,
                programs: programs.clone(),
                ..original.clone()
            }));
        }
        copies
    }

    /// Whether `package`, or one that imports it, gets, lists or watches objects of `kind`.
    fn is_read_near(&self, package: PackageId, SourceKind { name, .. }: &SourceKind) -> bool {
        // Generated clients have names such as `Pods`, `PodLister` and `Policies`.
        let suffixes = ["s", "es", "Lister", "Informer", "List"];
        let mut accessors = Vec::from(suffixes.map(|suffix| format!("{name}{suffix}")));
        accessors.push(format!("{}ies", name.strip_suffix('y').unwrap_or(name)));
        let all = (0..self.code.packages.len()).map(PackageId);
        all.filter(|id| *id == package || self.code[*id].imports.contains(&package)).any(|near| {
            self.fetched.get(&near).is_some_and(|fetched| fetched.contains(name))
                || accessors.iter().any(|it| self.code[near].names.contains(it.as_str()))
        })
    }
}

/// The kinds that a reference's owner may have. This is never empty.
fn owners(evaluator: &mut Evaluator, code: &Code, form: &Form) -> PossibleKinds {
    let owners = match *form {
        Form::Set { owner, .. } => evaluator.kinds_of(owner),
        Form::Literal(literal) => owners_of_literal(evaluator, code, literal),
        Form::New(call) => match code[call].arguments[..] {
            [object, kind, ..] => owners_of_new_ref(evaluator, object, kind),
            [object] => evaluator.kinds_of(object),
            [] => PossibleKinds::new(),
        },
        Form::Opaque => PossibleKinds::new(),
    };
    if owners.is_empty() { [None].into() } else { owners }
}

/// If a literal's `Kind` cannot be followed, the owner is the object that its `UID` is read from.
fn owners_of_literal(evaluator: &mut Evaluator, code: &Code, literal: LiteralId) -> PossibleKinds {
    let stated = evaluator.kinds(&[Value::Literal(literal)].into());
    if stated.iter().any(Option::is_some) {
        return stated;
    }
    let object = code[literal].field("UID").and_then(|uid| match code[uid] {
        Expr::Field(object, _) => Some(object),
        Expr::Call(getter, _) => code.receiver(getter),
        _ => None,
    });
    object.map(|object| evaluator.kinds_of(object)).unwrap_or_default()
}

/// `NewControllerRef(object, kind)` puts `kind` into the reference, so the type of `object` counts
/// only if `kind` cannot be followed all the way to its API group.
fn owners_of_new_ref(evaluator: &mut Evaluator, object: ExprId, kind: ExprId) -> PossibleKinds {
    let are_all_known = |kinds: &PossibleKinds| !kinds.is_empty() && !kinds.contains(&None);
    let stated = evaluator.kinds_of(kind);
    if are_all_known(&stated) && stated.iter().flatten().all(|kind| kind.group.is_some()) {
        return stated;
    }
    let by_type = evaluator.kinds_of(object);
    if are_all_known(&by_type) || stated.iter().all(Option::is_none) { by_type } else { stated }
}

fn fetched_kinds(code: &Code) -> BTreeMap<PackageId, BTreeSet<String>> {
    let mut fetched: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    let readers = ["Get", "For", "Owns", "Watches", "Watch", "Kind"];
    for call in readers.iter().flat_map(|name| code.calls_of(name)).map(|call| &code[*call]) {
        // The argument that names the kind is a literal, a variable, or `source.Kind{Type: x}`.
        let objects = call.arguments.iter().flat_map(|argument| match code[*argument] {
            Expr::Literal(literal) => code[literal].field("Type").or(Some(*argument)),
            Expr::Variable(_) | Expr::Field(..) => Some(*argument),
            _ => None,
        });
        let kinds = objects.flat_map(|object| Evaluator::new(code).kinds_of(object));
        let names = kinds.flatten().map(|kind| kind.name);
        fetched.entry(code.package_at(call.position)).or_default().extend(names);
    }
    fetched
}
