//! What a log showed besides missing grants, and how much of it could be judged.

use std::collections::{BTreeMap, BTreeSet};

use owner_references_policy::{cluster::User, text::printable};
use ownerrefs_model::{
    kinds::GroupResource,
    manifest::Location,
    report::{Evidence, Origin, Repaired},
    words::{counted, some_of},
};

use super::{deletions::Deletions, grants::Effect};

/// The most entries of each list, so that memory is bounded whatever the log holds.
pub const MAX_ENTRIES: usize = 10_000;

const ONLY_REFUSALS: &str = "with no bodies and no annotation of the policy, the log shows only refusals: \
    log at level Request, or install the variant warn";
const NEWEST_FIRST: &str = "the log starts with its newest events, so an update may be judged wrongly: export the oldest first";
const NO_GROUPS: &str =
    "the log names no groups, so a role that a user has through a group is not seen";
const NO_BINDINGS: &str =
    "without an account's bindings, namespaces where it was quiet are not covered: add --live";

/// An objection to a blocking reference that names no grant.
pub struct Refusal {
    pub effect: Effect,
    /// The name of the last such object.
    pub name: String,
    pub location: Location,
}

/// How well the log shows the writes of one user that could have set an owner reference.
#[derive(Default)]
pub struct Writer {
    pub has_created: bool,
    /// Whether any write was logged without its body.
    pub lacks_body: bool,
    /// Whether the policy's objections to such a write may be missing too.
    pub lacks_verdict: bool,
}

/// The times of the writes with bodies. Each is compared with the writes before it, so their order matters.
#[derive(Default)]
pub struct Order {
    last: String,
    /// The steps forward in time, less the steps back.
    direction: isize,
}

impl Order {
    pub fn add(&mut self, timestamp: &str) {
        self.direction += isize::from(!self.last.is_empty() && timestamp > self.last.as_str());
        self.direction -= isize::from(!timestamp.is_empty() && timestamp < self.last.as_str());
        timestamp.clone_into(&mut self.last);
    }
}

#[derive(Default)]
pub struct Tally {
    pub events: usize,
    pub writes: usize,
    pub with_bodies: usize,
    /// Whether the policy annotated any event, and so was there to see the writes.
    pub has_annotations: bool,
    /// Whether any event comes from Gatekeeper's record of violations.
    pub has_violations: bool,
    /// Whether the groups of some user other than a ServiceAccount are unknown.
    pub lacks_groups: bool,
    pub order: Order,
    /// Updates of objects whose earlier references the log does not hold.
    pub uncompared: usize,
    /// Writes that the policy could not check.
    pub unchecked: usize,
    /// Logged objections whose grant exists by now.
    pub granted_since: usize,
    /// Writes that need a permission, but that the known RBAC does not allow at all.
    unauthorized: usize,
    unauthorized_users: BTreeSet<String>,
    /// Whether a grant was scoped with no knowledge of the account's bindings.
    pub lacks_bindings: bool,
    is_truncated: bool,
    /// The users with at least one write that was judged.
    pub judged: BTreeSet<String>,
    pub writers: BTreeMap<String, Writer>,
    /// The owners whose resource name or scope the policy guessed wrongly.
    pub misguessed: BTreeSet<GroupResource>,
    /// The owners in logged grants that the cluster does not serve.
    pub unserved: BTreeSet<GroupResource>,
    /// By user, resource and namespace.
    pub refusals: BTreeMap<(String, GroupResource, String), Refusal>,
    pub repaired: BTreeSet<Repaired>,
    /// By user and resource.
    pub deletions: BTreeMap<(String, GroupResource), Deletions>,
}

impl Tally {
    /// Whether a list of this length may grow.
    pub fn has_room(&mut self, length: usize) -> bool {
        self.is_truncated |= length >= MAX_ENTRIES;
        length < MAX_ENTRIES
    }

    /// Whether the log would have shown it if `user` had lacked a grant for what it created.
    pub fn would_show(&self, user: &str) -> bool {
        self.writers.get(user).is_some_and(|it| {
            it.has_created && (!it.lacks_body || (self.has_annotations && !it.lacks_verdict))
        })
    }

    pub fn count_unauthorized(&mut self, user: &str) {
        // A kubelet is authorized by the Node authorizer, and not by RBAC.
        if !user.starts_with("system:node:") {
            self.unauthorized += 1;
            if self.has_room(self.unauthorized_users.len()) {
                self.unauthorized_users.insert(user.into());
            }
        }
    }

    pub fn refused_users(&self) -> BTreeSet<&str> {
        self.refusals.keys().map(|(user, ..)| user.as_str()).collect()
    }

    /// The first objection to each resource that `user` wrote.
    pub fn refusals_of(&self, user: &str) -> Vec<Evidence> {
        let from = (user.to_owned(), GroupResource::new("", ""), String::new());
        let own = self.refusals.range(from..).take_while(|((refused, ..), _)| refused == user);
        let mut resources = BTreeSet::new();
        let first = own.filter(|((_, resource, _), _)| resources.insert(resource));
        let evidence = first.map(|((_, resource, _), Refusal { effect, location, .. })| {
            let (resource, effect) = (printable(&resource.resource, 63), effect.words());
            let message = format!("a write of {resource} {effect} for a blocking reference");
            Evidence { from: Origin::AuditLog, message, location: Some(location.clone()) }
        });
        evidence.collect()
    }

    pub fn notes(&self, judged_as: Option<&User>) -> Vec<String> {
        let (events, writes) = (counted(self.events, "event"), counted(self.writes, "write"));
        let bodies = self.with_bodies;
        let extent =
            format!("the audit log holds {events}, among them {writes}, {bodies} with a body");
        let is_bare = bodies == 0
            && !self.has_annotations
            && !self.has_violations
            && self.deletions.is_empty();
        let cause = match judged_as {
            Some(user) => format!("{} may not make them at all", user.name),
            None => format!(
                "the known roles do not allow them: pass --live or the manifests of {}",
                some_of(&self.unauthorized_users)
            ),
        };
        let count = |count, noun| (count > 0).then(|| counted(count, noun));
        let names = |all: &BTreeSet<_>| (!all.is_empty()).then(|| some_of(all));
        let notes = [
Some(extent),
is_bare.then(|| ONLY_REFUSALS.into()),
(self.order.direction < 0).then(|| NEWEST_FIRST.into()),
self.lacks_groups.then(|| NO_GROUPS.into()),
count(self.unauthorized, "write").map(|it| format!("not judged: {it} with owner references, since {cause}")),
count(self.uncompared, "update").map(|it| format!("not judged: {it} of objects whose earlier references the log does not hold")),
count(self.unchecked, "request").map(|it| format!("the policy could not check {it}: their annotations or warnings say why")),
count(self.granted_since, "logged objection").map(|it| format!("left out: {it} whose grant exists by now")),
names(&self.misguessed).map(|it| format!("the policy guessed the name or the scope of {it} wrongly, and refuses despite the \
                     grant until the setting ownerKinds lists it: run `ownerrefs kinds`")),
names(&self.unserved).map(|it| format!("the cluster does not serve {it}, so the references to it may be wrong")),
self.lacks_bindings.then(|| NO_BINDINGS.into()),
self.is_truncated.then(|| format!("only the first {MAX_ENTRIES} accounts, grants, deletions and repairs are listed")),
];
        notes.into_iter().flatten().collect()
    }
}
