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

/// The times of the writes with bodies. Each is compared with those before it, so their order matters.
#[derive(Default)]
pub struct Order {
    last: String,
    forward_steps: usize,
    backward_steps: usize,
}

impl Order {
    pub fn add(&mut self, timestamp: &str) {
        self.forward_steps += usize::from(!self.last.is_empty() && timestamp > self.last.as_str());
        self.backward_steps += usize::from(!timestamp.is_empty() && timestamp < self.last.as_str());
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
        let evidence = first.map(|((_, resource, _), Refusal { effect, location, .. })| Evidence {
            from: Origin::AuditLog,
            message: format!(
                "a write of {} {} for a blocking reference",
                printable(&resource.resource, 63),
                effect.words()
            ),
            location: Some(location.clone()),
        });
        evidence.collect()
    }

    pub fn notes(&self, judged_as: Option<&User>) -> Vec<String> {
        let mut notes = vec![format!(
            "the audit log holds {}, among them {}, {} with a body",
            counted(self.events, "event"),
            counted(self.writes, "write"),
            self.with_bodies
        )];
        let mut note = |applies: bool, note: &str| notes.extend(applies.then(|| note.to_owned()));
        note(
            self.with_bodies == 0
                && !self.has_annotations
                && !self.has_violations
                && self.deletions.is_empty(),
            "with no bodies and no annotation of the policy, the log shows only refusals: log at \
             level Request, or install the variant warn",
        );
        note(
            self.order.backward_steps > self.order.forward_steps,
            "the log starts with its newest events, so an update may be judged wrongly: export the \
             oldest first",
        );
        note(
            self.lacks_groups,
            "the log names no groups, so a role that a user has through a group is not seen",
        );
        let users = some_of(self.unauthorized_users.iter().cloned());
        let cause = match judged_as {
            Some(user) => format!("{} may not make them at all", user.name),
            None => format!(
                "the known roles do not allow them: pass --live or the manifests of {users}"
            ),
        };
        let writes = counted(self.unauthorized, "write");
        note(
            self.unauthorized > 0,
            &format!("not judged: {writes} with owner references, since {cause}"),
        );
        let updates = counted(self.uncompared, "update");
        note(
            self.uncompared > 0,
            &format!(
                "not judged: {updates} of objects whose earlier references the log does not hold"
            ),
        );
        let requests = counted(self.unchecked, "request");
        note(
            self.unchecked > 0,
            &format!(
                "the policy could not check {requests}: their annotations or warnings say why"
            ),
        );
        let objections = counted(self.granted_since, "logged objection");
        note(self.granted_since > 0, &format!("left out: {objections} whose grant exists by now"));
        let names = |all: &BTreeSet<GroupResource>| some_of(all.iter().map(ToString::to_string));
        note(
            !self.misguessed.is_empty(),
            &format!(
                "the policy guessed the name or the scope of {} wrongly, and refuses despite the \
                 grant until the setting ownerKinds lists it: run `ownerrefs kinds`",
                names(&self.misguessed)
            ),
        );
        note(
            !self.unserved.is_empty(),
            &format!(
                "the cluster does not serve {}, so the references to it may be wrong",
                names(&self.unserved)
            ),
        );
        note(
            self.lacks_bindings,
            "without an account's bindings, namespaces where it was quiet are not covered: add --live",
        );
        note(
            self.is_truncated,
            &format!(
                "only the first {MAX_ENTRIES} accounts, grants, deletions and repairs are listed"
            ),
        );
        notes
    }
}
