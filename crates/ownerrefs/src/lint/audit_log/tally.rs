//! What a log showed besides missing grants, and how much of it could be judged.

use std::collections::{BTreeMap, BTreeSet};

use owner_references_policy::words::printable;
use ownerrefs_model::{
    kinds::GroupResource,
    manifest::Location,
    report::{Evidence, Origin, Repaired},
    words::{counted, some_of},
};

use super::verdicts::Effect;

/// The most entries of each list, so that memory is bounded whatever the log holds.
pub const MAX_ENTRIES: usize = 10_000;

/// An objection to a blocking reference that names no grant.
pub struct Refusal {
    pub effect: Effect,
    /// The name of the last such object.
    pub name: String,
    pub location: Location,
}

#[derive(Default)]
pub struct Tally {
    pub events: usize,
    pub writes: usize,
    pub with_bodies: usize,
    /// Whether the policy annotated any event, and so was there to see the writes.
    pub has_annotations: bool,
    pub uncompared: usize,
    pub unchecked: usize,
    pub granted_since: usize,
    /// Writes that change references, by someone whom the known rules do not allow that write.
    pub unauthorized: usize,
    pub unauthorized_users: BTreeSet<String>,
    /// Whether a grant was scoped with no knowledge of the account's bindings.
    pub lacks_bindings: bool,
    pub is_truncated: bool,
    /// Those of whose writes at least one was judged.
    pub judged: BTreeSet<String>,
    /// Those who created something, and whether the log holds its body.
    pub creators: BTreeMap<String, bool>,
    /// By user, resource and namespace.
    pub refusals: BTreeMap<(String, GroupResource, String), Refusal>,
    pub repaired: BTreeSet<Repaired>,
}

impl Tally {
    /// Whether a list of this length may grow.
    pub fn has_room(&mut self, length: usize) -> bool {
        self.is_truncated |= length >= MAX_ENTRIES;
        length < MAX_ENTRIES
    }

    /// Whether the log would have shown it if `user` had lacked a grant for what it created.
    pub fn has_watched(&self, user: &str) -> bool {
        self.creators.get(user).is_some_and(|has_body| *has_body || self.has_annotations)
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

    pub fn notes(&self, judged_as: Option<&str>) -> Vec<String> {
        let &Self {
            events,
            writes,
            with_bodies,
            uncompared,
            unchecked,
            granted_since,
            unauthorized,
            ..
        } = self;
        let unknown = match judged_as {
            Some(user) => format!("{user} may not make them at all"),
            None => format!(
                "the known roles do not allow them: pass --live or the manifests of {}",
                some_of(self.unauthorized_users.iter().cloned())
            ),
        };
        let notes = [
            (true, format!("the audit log holds {}, among them {}, {with_bodies} with a body", counted(events, "event"), counted(writes, "write"))),
            (
                with_bodies == 0 && !self.has_annotations,
                "with no bodies and no annotation of the policy, the log shows only refusals: log at level Request, or install the variant warn".into(),
            ),
            (unauthorized > 0, format!("not judged: {} with owner references, since {unknown}", counted(unauthorized, "write"))),
            (uncompared > 0, format!("not judged: {} of objects whose earlier references the log does not hold", counted(uncompared, "update"))),
            (unchecked > 0, format!("the policy could not check {}: see their annotation `unchecked`", counted(unchecked, "write"))),
            (granted_since > 0, format!("left out: {} whose grant exists by now", counted(granted_since, "logged objection"))),
            (
                self.lacks_bindings,
                "without an account's bindings, namespaces where it was quiet are not covered: add --live".into(),
            ),
            (self.is_truncated, format!("only the first {MAX_ENTRIES} accounts, grants and repaired objects are listed")),
        ];
        notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note).collect()
    }
}

impl Effect {
    pub fn words(self) -> &'static str {
        match self {
            Self::Deny => "was refused",
            Self::Warn => "got a warning",
            Self::Mutate => "was repaired",
        }
    }
}
