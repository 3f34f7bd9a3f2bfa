//! Works out the owner and the dependents of each reference, through any wrappers.

mod holders;
mod sites;

use std::collections::{BTreeMap, BTreeSet};

use self::{
    holders::Holders,
    sites::{Form, Site},
};
use crate::{
    Kind, Place, Reference,
    code::{CallId, Code, Expr, ExprId, FunctionId, PackageId, Position},
    reach::Reach,
    values::{Evaluator, Value, Values, callers},
};

/// Past either limit, the callers of a wrapper are taken together and not one by one.
const MAX_WRAPPERS: usize = 6;
const MAX_CALL_CHAINS: usize = 500;

type Kinds = BTreeSet<Option<Kind>>;

struct Search<'a> {
    code: &'a Code,
    reach: &'a Reach,
    holders: Holders,
    /// The names of the types that each package hands to a client or a watch.
    fetched: BTreeMap<PackageId, BTreeSet<String>>,
    found: BTreeSet<Reference>,
    chains: usize,
}

pub fn find(code: &Code, reach: &Reach) -> Vec<Reference> {
    let (holders, fetched) = (Holders::find(code), fetched(code));
    let mut search = Search { code, reach, holders, fetched, found: BTreeSet::new(), chains: 0 };
    for site in sites::find(code) {
        search.chains = 0;
        search.follow(&site, &[]);
    }
    let copied = search.copied();
    search.found.extend(copied);
    search.found.into_iter().collect()
}

impl Search<'_> {
    /// Looks at `site` as reached by `calls`, innermost first.
    fn follow(&mut self, site: &Site, calls: &[(FunctionId, CallId)]) {
        let code = self.code;
        let outermost = calls.last().map_or(site.position, |(_, call)| code[*call].position);
        let Some(programs) = self.reach.programs(code, outermost) else { return };
        let mut evaluator = Evaluator::new(code, calls);
        let flags: Values = site.flags.iter().flat_map(|flag| evaluator.values(*flag)).collect();
        let owners = owners(&mut evaluator, code, &site.form);

        self.chains += 1;
        let wrapper = outermost.function.filter(|function| {
            evaluator.depends_on_callers.contains(function)
                && calls.len() < MAX_WRAPPERS
                && self.chains < MAX_CALL_CHAINS
        });
        if let Some(wrapper) = wrapper {
            let callers = callers(code, wrapper);
            for call in &callers {
                self.follow(site, &[calls, &[(wrapper, *call)]].concat());
            }
            if !callers.is_empty() {
                return;
            }
        }

        let is_off = |flag: &Value| matches!(flag, Value::Flag(false) | Value::Nil);
        if !site.flags.is_empty() && flags.iter().all(is_off) {
            return;
        }
        let dependents = match (&site.form, site.form.value()) {
            (Form::Set { dependent, .. }, _) => {
                kinds_of(&mut Evaluator::new(code, calls), *dependent)
            }
            (_, value) => {
                value.and_then(|it| self.holders.by_reference.get(&it)).cloned().unwrap_or_default()
            }
        };
        let dependents: Vec<_> = dependents.into_iter().collect::<Option<_>>().unwrap_or_default();
        let package = code.package_at(outermost);
        for owner in owners {
            self.found.insert(Reference {
                place: self.place(outermost),
                made_at: self.place(site.position),
                reads_owner: owner.as_ref().is_none_or(|owner| self.is_read_near(package, owner)),
                owner,
                dependents: dependents.clone(),
                always_blocks: !site.may_be_undone
                    && flags.iter().all(|it| *it == Value::Flag(true)),
                programs: programs.clone(),
            });
        }
    }

    /// An object that is given the references of another kind gets the blocking ones among them.
    fn copied(&self) -> Vec<Reference> {
        let mut copied = Vec::new();
        for copy in &self.holders.copies {
            let Some(programs) = self.reach.programs(self.code, copy.position) else { continue };
            let originals =
                self.found.iter().filter(|it| it.dependents.iter().any(|kind| copy.is_from(kind)));
            copied.extend(originals.map(|original| Reference {
                place: self.place(copy.position),
                dependents: vec![copy.to.clone()],
                reads_owner: false,
                programs: programs.clone(),
                ..original.clone()
            }));
        }
        copied
    }

    fn place(&self, position: Position) -> Place {
        Place { file: self.code[position.file].path.clone(), line: position.line }
    }

    /// Whether `package`, or one that imports it, gets, lists or watches objects of `kind`.
    fn is_read_near(&self, package: PackageId, kind: &Kind) -> bool {
        let name = &kind.name;
        let stem = name.strip_suffix('y').unwrap_or(name);
        let accessors =
            ["s", "es", "Lister", "Informer", "List"].map(|suffix| format!("{name}{suffix}"));
        let packages = self.code.packages.iter().enumerate().map(|(id, it)| (PackageId(id), it));
        packages.filter(|(id, near)| *id == package || near.imports.contains(&package)).any(
            |(id, near)| {
                self.fetched.get(&id).is_some_and(|fetched| fetched.contains(name))
                    || accessors
                        .iter()
                        .chain([&format!("{stem}ies")])
                        .any(|it| near.names.contains(&**it))
            },
        )
    }
}

fn kinds_of(evaluator: &mut Evaluator, expression: ExprId) -> Kinds {
    let values = evaluator.values(expression);
    evaluator.kinds(&values)
}

fn owners(evaluator: &mut Evaluator, code: &Code, form: &Form) -> Kinds {
    let owners = match *form {
        Form::Set { owner, .. } => kinds_of(evaluator, owner),
        Form::Literal(literal) => match evaluator.kinds(&[Value::Literal(literal)].into()) {
            // The object that lends its UID is the owner.
            stated if stated.iter().all(Option::is_none) => {
                let lender = code[literal].field("UID").and_then(|uid| match code[uid] {
                    Expr::Field(object, _) => Some(object),
                    Expr::Call(getter, _) => code.receiver(getter),
                    _ => None,
                });
                lender.map(|object| kinds_of(evaluator, object)).unwrap_or_default()
            }
            stated => stated,
        },
        Form::Opaque => Kinds::new(),
        Form::New(call) => match code[call].arguments[..] {
            // The stated kind is what goes into the reference. The object only fills its gaps.
            [object, stated, ..] => {
                let stated = kinds_of(evaluator, stated);
                let is_complete = |kinds: &Kinds| !kinds.is_empty() && !kinds.contains(&None);
                let has_groups = stated.iter().flatten().all(|kind| kind.group.is_some());
                if is_complete(&stated) && has_groups {
                    return stated;
                }
                let objects = kinds_of(evaluator, object);
                if is_complete(&objects) || stated.iter().all(Option::is_none) {
                    objects
                } else {
                    stated
                }
            }
            [object] => kinds_of(evaluator, object),
            [] => Kinds::new(),
        },
    };
    if owners.is_empty() { [None].into() } else { owners }
}

fn fetched(code: &Code) -> BTreeMap<PackageId, BTreeSet<String>> {
    let mut fetched: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    let readers = ["Get", "For", "Owns", "Watches", "Watch", "Kind"];
    for call in readers.iter().flat_map(|name| code.calls_of(name)).map(|call| &code[*call]) {
        // An object to fill, or to watch by, is a literal or a variable.
        let objects = call.arguments.iter().flat_map(|argument| match code[*argument] {
            Expr::Literal(literal) => code[literal].field("Type").or(Some(*argument)),
            Expr::Variable(_) | Expr::Field(..) => Some(*argument),
            _ => None,
        });
        let kinds = objects.flat_map(|object| kinds_of(&mut Evaluator::new(code, &[]), object));
        let names = kinds.flatten().map(|kind| kind.name);
        fetched.entry(code.package_at(call.position)).or_default().extend(names);
    }
    fetched
}
