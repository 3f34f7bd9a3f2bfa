//! Evidence from an audit log: what the engines said of each write, and what its body needs.

mod blame;
mod deletions;
mod demands;
mod grants;
mod memory;
mod objections;
mod replay;
mod tally;

use std::{collections::HashMap, rc::Rc};

use anyhow::{Result, ensure};
use owner_references_policy::{
    cluster::{Access, User},
    kinds::join_api_version,
    policy::Settings,
};
use ownerrefs_model::{
    audit_event::{Event, ObjectRef, UNKNOWN_VERB},
    kinds::GroupResource,
    manifest::Location,
    rbac::SERVICE_ACCOUNT_PREFIX,
    report::Repaired,
};

pub use self::tally::Tally;
use self::{
    grants::Effect,
    memory::Memory,
    objections::Objections,
    replay::Write,
    tally::{MAX_ENTRIES, Refusal},
};
use crate::{
    accounts::{Account, Accounts, Provenance, ROUTINE_RESOURCES, WRITE, is_review},
    needs::Needs,
};

/// Prefixes of the users of Kubernetes' own components. Their writes are never an operator's.
const KUBERNETES: [&str; 5] = [
    "system:apiserver",
    "system:kube-controller-manager",
    "system:kube-scheduler",
    "system:node:",
    "system:serviceaccount:kube-system:",
];

/// Takes an event and its place in the log.
pub type EventVisitor<'a> = dyn FnMut(&Event, &Location) + 'a;

pub struct AuditLog<'a> {
    /// Visits every event in order, and returns notes on what it skipped. A log may not fit in memory.
    pub stream: &'a dyn Fn(&mut EventVisitor) -> Result<Vec<String>>,
    /// If set, every write that this user may make is judged as that user's.
    pub judged_as: Option<User>,
}

impl AuditLog<'_> {
    pub(crate) fn judge<'k>(
        &self,
        accounts: &Accounts<'k>,
        is_live: bool,
        needs: &mut Needs<'k>,
        notes: &mut Vec<String>,
    ) -> Result<Tally> {
        let judged_as = self.judged_as.as_ref();
        if let Some(user) = judged_as {
            ensure!(
                accounts.of(user.clone()).provenance > Provenance::Default,
                "no binding names {}: give its manifests or --live, and check its namespace",
                user.name
            );
        }
        let (settings, requesters, memory, tally) = Default::default();
        let mut judge =
            Judge { accounts, is_live, needs, judged_as, settings, requesters, memory, tally };
        notes.extend((self.stream)(&mut |event, location| judge.event(event, location))?);
        notes.extend(judge.tally.notes(judged_as));
        Ok(judge.tally)
    }
}

struct Judge<'a, 'k> {
    accounts: &'a Accounts<'k>,
    /// Whether the roles and the kinds are a cluster's, and so are complete.
    is_live: bool,
    needs: &'a mut Needs<'k>,
    judged_as: Option<&'a User>,
    settings: Settings,
    /// The accounts that were looked up, by user name and groups.
    requesters: HashMap<Vec<String>, Rc<Account<'a>>>,
    memory: Memory,
    tally: Tally,
}

struct LoggedWrite<'a> {
    event: &'a Event<'a>,
    object: &'a ObjectRef<'a>,
    resource: GroupResource,
    name: &'a str,
    location: &'a Location,
    requester: &'a Account<'a>,
    /// Whether the RBAC that we know allows the write. If not, we lack the requester's bindings.
    is_authorized: bool,
    /// An objection to the write that names no grant.
    refusal: Option<Effect>,
}

impl<'a> Judge<'a, '_> {
    fn account(&mut self, user: User) -> Rc<Account<'a>> {
        if self.requesters.len() == MAX_ENTRIES {
            self.requesters.clear();
        }
        let key = [std::slice::from_ref(&user.name), &user.groups].concat();
        self.requesters.entry(key).or_insert_with(|| self.accounts.of(user).into()).clone()
    }

    /// Some forms of log have no groups. Those of a ServiceAccount follow from its name.
    fn requester(&mut self, event: &Event) -> User {
        let user = event.requester();
        if !user.groups.is_empty() {
            return user;
        }
        self.tally.lacks_groups |=
            !user.name.starts_with(SERVICE_ACCOUNT_PREFIX) && !is_kubernetes(&user.name);
        User::with_implicit_groups(&user.name)
    }

    fn resource(&self, object: &ObjectRef) -> GroupResource {
        match &*object.kind {
            "" => GroupResource::new(&object.api_group, &object.resource),
            kind => self.needs.kinds.resource(&join_api_version(&object.api_group, "v1"), kind),
        }
    }

    fn event(&mut self, event: &Event, location: &Location) {
        self.tally.events += 1;
        let is_answered = ["ResponseComplete", ""].contains(&&*event.stage);
        let Some(object) = event.object_ref.as_ref().filter(|_| is_answered) else { return };
        // The bodies of other subresources, such as `scale`, are not the object.
        if !["", "status", "finalize", "approval"].contains(&&*object.subresource) {
            return;
        }
        let is_deletion = event.verb.starts_with("delete")
            || (event.verb == UNKNOWN_VERB && Objections::of(event).loss.is_some());
        match &*event.verb {
            "get" => replay::observe(event, object, &mut self.memory),
            _ if is_deletion => self.deletion(event, object, location),
            "create" | "update" | "patch" | UNKNOWN_VERB if !is_review(&object.resource) => {
                self.write(event, object, location);
            }
            _ => {}
        }
    }

    fn deletion(&mut self, event: &Event, object: &ObjectRef, location: &Location) {
        if !event.is_stored() {
            return;
        }
        self.memory.forget(self.memory.key(object, &object.name));
        let objections = Objections::of(event);
        self.tally.unchecked += usize::from(objections.is_unchecked);
        let Some(warning) = objections.loss else { return };
        let (key, tally) = ((event.requester().name, self.resource(object)), &mut self.tally);
        if tally.deletions.contains_key(&key) || tally.has_room(tally.deletions.len()) {
            tally.judged.insert(key.0.clone());
            tally.deletions.entry(key).or_default().add(&warning, &object.namespace, location);
        }
    }

    fn write(&mut self, event: &Event, object: &ObjectRef, location: &Location) {
        self.tally.writes += 1;
        self.tally.with_bodies += usize::from(event.request_object.is_some());
        let objections = Objections::of(event);
        // Gatekeeper's record may be that of one pod, or of the last hour, so it vouches for no write.
        self.tally.has_annotations |= objections.is_annotated && event.verb != UNKNOWN_VERB;
        self.tally.has_violations |= event.verb == UNKNOWN_VERB;
        if event.request_object.is_some() {
            self.tally.order.add(&event.stage_timestamp);
        }
        let replayed = replay::replay(event, object, &mut self.memory);
        let user = self.requester(event);
        let (user, objections) = match self.judged_as {
            Some(other) if other.name != user.name && is_kubernetes(&user.name) => return,
            // The objections to another requester do not apply to this one.
            Some(other) if other.name != user.name => (other.clone(), Objections::default()),
            same => (same.cloned().unwrap_or(user), objections),
        };
        let (requester, name) = (&*self.account(user), &*replayed.name);
        let resource = self.resource(object);
        let access = resource.access(&event.verb, &object.subresource, &object.namespace);
        let is_authorized = match &*event.verb {
            UNKNOWN_VERB => requester.may(WRITE, &resource, &object.namespace),
            _ => requester.allows(&Access { name: name.into(), ..access }),
        };
        let refusal = objections.unexplained;
        let logged = LoggedWrite {
            event,
            object,
            resource,
            name,
            location,
            requester,
            is_authorized,
            refusal,
        };

        self.tally.unchecked += usize::from(objections.is_unchecked);
        if (objections.is_repaired || replayed.is_repaired) && event.is_stored() {
            self.count_repair(&logged);
        }
        self.count_requester(&logged, !matches!(replayed.write, Write::Unseen), &objections);
        objections.grants.iter().for_each(|grant| self.judge_grant(grant, &logged));
        let is_explained = objections.grants.is_empty() && self.judge_body(replayed.write, &logged);
        self.track_refusal(refusal.filter(|_| !is_explained), &logged);
    }

    fn count_requester(&mut self, logged: &LoggedWrite, has_body: bool, objections: &Objections) {
        let &LoggedWrite { event, requester, is_authorized, .. } = logged;
        let (name, tally) = (&requester.user.name, &mut self.tally);
        let is_component = requester.provenance == Provenance::Default && is_kubernetes(name);
        let is_judged = (is_authorized && has_body && !is_component)
            || !objections.grants.is_empty()
            || objections.unexplained.is_some();
        if is_judged && !tally.judged.contains(name) && tally.has_room(tally.judged.len()) {
            tally.judged.insert(name.clone());
        }
        let is_routine = ROUTINE_RESOURCES.contains(&&*logged.resource.resource);
        let may_set_owner = logged.object.subresource.is_empty() && !is_routine;
        if may_set_owner && event.code() < 300 && tally.has_room(tally.writers.len()) {
            let writer = tally.writers.entry(name.clone()).or_default();
            writer.has_created |= event.verb == "create" && is_authorized;
            if !has_body {
                writer.lacks_body = true;
                writer.lacks_verdict |= objections.may_be_incomplete || objections.is_unchecked;
            }
        }
    }

    fn count_repair(&mut self, logged: &LoggedWrite) {
        if self.tally.has_room(self.tally.repaired.len()) {
            self.tally.repaired.insert(Repaired {
                api_group: logged.resource.group.clone(),
                resource: logged.resource.resource.clone(),
                namespace: logged.object.namespace.to_string(),
                name: logged.name.into(),
                user: logged.requester.user.name.clone(),
            });
        }
    }

    /// Keeps an objection that names no grant, until a write of the same object succeeds.
    fn track_refusal(&mut self, effect: Option<Effect>, logged: &LoggedWrite) {
        let (&LoggedWrite { event, name, location, .. }, tally) = (logged, &mut self.tally);
        let namespace = logged.object.namespace.to_string();
        let key = (logged.requester.user.name.clone(), logged.resource.clone(), namespace);
        if let Some(effect) = effect {
            if tally.has_room(tally.refusals.len()) {
                let (name, location) = (name.into(), location.clone());
                tally.refusals.insert(key, Refusal { effect, name, location });
            }
        } else if tally.refusals.get(&key).is_some_and(|it| it.name == name)
            && !name.is_empty()
            && event.is_stored()
        {
            tally.refusals.remove(&key);
        }
    }
}

fn is_kubernetes(user: &str) -> bool {
    KUBERNETES.iter().any(|name| user.starts_with(name))
}
