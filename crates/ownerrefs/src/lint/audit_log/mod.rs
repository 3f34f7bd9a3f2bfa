//! Evidence from an audit log: what the engines said of each write, and what its body takes.

mod event;
mod memory;
mod replay;
mod tally;
mod verdicts;

use std::{collections::HashMap, sync::Arc};

use anyhow::Result;
use owner_references_policy::{
    Settings,
    cluster::{Access, User},
    words::{printable, quoted},
};
use ownerrefs_offline::{manifest::Location, write::requester};

pub use self::tally::Tally;
use self::{
    event::{Event, ObjectRef},
    memory::Memory,
    replay::{Change, Write},
    tally::{MAX_ENTRIES, Refusal},
    verdicts::{Effect, Grant, POLICY_NAME},
};
use super::{
    accounts::{Account, Directory, Standing},
    kinds::{Kinds, Resource},
    needs::{Act, Needs, Sign},
};
use crate::{
    arguments::Lint,
    input,
    report::{Evidence, Likelihood, Origin, Repaired},
};

/// A test suite runs beside these, and their writes are never the operator's.
const KUBERNETES: [&str; 5] = [
    "system:apiserver",
    "system:kube-controller-manager",
    "system:kube-scheduler",
    "system:node:",
    "system:serviceaccount:kube-system:",
];

struct Reader<'a, 'b> {
    directory: &'b Directory<'a>,
    kinds: &'b Kinds,
    needs: &'b mut Needs,
    judged_as: Option<User>,
    settings: Settings,
    accounts: HashMap<Vec<String>, std::rc::Rc<Account<'a>>>,
    memory: Memory,
    tally: Tally,
}

/// One logged write.
struct Logged<'a> {
    event: &'a Event<'a>,
    object: &'a ObjectRef<'a>,
    resource: Resource,
    name: &'a str,
    location: Location,
}

pub fn judge(
    arguments: &Lint,
    (directory, kinds): (&Directory, &Kinds),
    needs: &mut Needs,
    notes: &mut Vec<String>,
) -> Result<Tally> {
    let mut reader = Reader {
        directory,
        kinds,
        needs,
        judged_as: arguments.user.as_deref().map(|name| requester(name, &arguments.groups)),
        settings: Settings::default(),
        accounts: HashMap::new(),
        memory: Memory::default(),
        tally: Tally::default(),
    };
    if let Some(user) = reader.judged_as.clone() {
        anyhow::ensure!(
            reader.account(user.clone()).standing > Standing::Kubernetes,
            "no binding names {}: give its manifests or --live, and check its namespace",
            user.name
        );
    }
    for path in &arguments.audit_logs {
        let file: Arc<str> = input::name_of(path).into();
        notes.extend(event::read(path, |event, line| reader.event(event, &file, line))?);
    }
    notes.extend(reader.tally.notes(arguments.user.as_deref()));
    Ok(reader.tally)
}

impl<'a> Reader<'a, '_> {
    fn account(&mut self, user: User) -> std::rc::Rc<Account<'a>> {
        if self.accounts.len() == MAX_ENTRIES {
            self.accounts.clear();
        }
        let key = [std::slice::from_ref(&user.name), &user.groups].concat();
        self.accounts.entry(key).or_insert_with(|| self.directory.account(user).into()).clone()
    }

    fn event(&mut self, event: &Event, file: &Arc<str>, line: usize) {
        self.tally.events += 1;
        let is_answered = ["ResponseComplete", ""].contains(&&*event.stage);
        let Some(object) = event.object_ref.as_ref().filter(|_| is_answered) else { return };
        // Other subresources take and return other kinds.
        if !["", "status", "finalize", "approval"].contains(&&*object.subresource) {
            return;
        }
        match &*event.verb {
            "get" => replay::observe(event, object, &mut self.memory),
            "delete" if event.is_stored() => {
                self.memory.forget(self.memory.key(object, &object.name))
            }
            "create" | "update" | "patch" if !object.resource.ends_with("reviews") => {
                self.write(event, object, Location { file: file.clone(), line });
            }
            _ => {}
        }
    }

    fn write(&mut self, event: &Event, object: &ObjectRef, location: Location) {
        self.tally.writes += 1;
        self.tally.with_bodies += usize::from(event.request_object.is_some());
        self.tally.has_annotations |= event.is_annotated_with(POLICY_NAME)
            && event.annotations().keys().any(|key| key.contains(POLICY_NAME));
        let replayed = replay::replay(event, object, &mut self.memory);
        let (requester, mut verdict) = (event.requester(), verdicts::of(event));
        let user = match self.judged_as.clone() {
            Some(user) if user.name != requester.name => {
                if is_kubernetes(&requester.name) {
                    return;
                }
                // What was said of another requester is nothing to this one.
                verdict = Default::default();
                user
            }
            user => user.unwrap_or(requester),
        };
        let resource = Resource::new(&object.api_group, &object.resource);
        let logged = Logged { event, object, resource, name: &replayed.name, location };
        let account = self.account(user);
        let is_authorized = account.allows(&logged.access(&event.verb));

        self.tally.unchecked += usize::from(verdict.is_unchecked);
        if (verdict.is_repaired || replayed.is_repaired) && event.is_stored() {
            self.repaired(&logged, &account);
        }
        for grant in &verdict.grants {
            self.logged_grant(grant, &logged, &account, is_authorized);
        }
        let has_body = !matches!(replayed.write, Write::Unseen);
        let is_explained = verdict.grants.is_empty()
            && self.replayed(
                replayed.write,
                &logged,
                &account,
                (is_authorized, verdict.unexplained),
            );
        self.refusal(verdict.unexplained.filter(|_| !is_explained), &logged, &account);

        let name = &account.user.name;
        let is_own = account.standing == Standing::Kubernetes && is_kubernetes(name);
        let is_judged = (is_authorized && has_body && !is_own)
            || !verdict.grants.is_empty()
            || verdict.unexplained.is_some();
        let is_creator = event.verb == "create"
            && event.code() < 300
            && is_authorized
            && !is_routine(&logged.resource);
        if is_judged
            && !self.tally.judged.contains(name)
            && self.tally.has_room(self.tally.judged.len())
        {
            self.tally.judged.insert(name.clone());
        }
        if is_creator && self.tally.has_room(self.tally.creators.len()) {
            *self.tally.creators.entry(name.clone()).or_default() |= has_body;
        }
    }

    fn repaired(&mut self, logged: &Logged, account: &Account) {
        if self.tally.has_room(self.tally.repaired.len()) {
            self.tally.repaired.insert(Repaired {
                api_group: logged.resource.group.clone(),
                resource: logged.resource.plural.clone(),
                namespace: logged.object.namespace.to_string(),
                name: logged.name.into(),
                user: account.user.name.clone(),
            });
        }
    }

    /// Keeps an objection that names no grant, until the same write succeeds.
    fn refusal(&mut self, effect: Option<Effect>, logged: &Logged, account: &Account) {
        if effect.is_none() && (self.tally.refusals.is_empty() || !logged.event.is_stored()) {
            return;
        }
        let key = (
            account.user.name.clone(),
            logged.resource.clone(),
            logged.object.namespace.to_string(),
        );
        match effect {
            Some(effect) if self.tally.has_room(self.tally.refusals.len()) => {
                let refusal =
                    Refusal { effect, name: logged.name.into(), location: logged.location.clone() };
                self.tally.refusals.insert(key, refusal);
            }
            None if self
                .tally
                .refusals
                .get(&key)
                .is_some_and(|it| it.name == logged.name && !it.name.is_empty()) =>
            {
                self.tally.refusals.remove(&key);
            }
            _ => {}
        }
    }

    fn logged_grant(
        &mut self,
        grant: &Grant,
        logged: &Logged,
        requester: &Account,
        is_authorized: bool,
    ) {
        let Some(access) = grant.access() else { return };
        let resource = Resource::of(&access);
        let (act, name) = match &*grant.rule {
            _ if access.verb == "delete" => {
                (Act::ChangesOwners(resource, access.subresource.clone()), logged.name)
            }
            "finalizers" => (Act::RemovesFinalizer(resource), logged.name),
            _ => (Act::Blocks(resource), ""),
        };
        let (access, outcome) = (Access { name: name.into(), ..access }, grant.effect.words());
        let is_missing = if grant.user.is_empty() || grant.user == requester.user.name {
            let access = if is_authorized { access } else { self.scoped_by_reason(access, logged) };
            self.show(
                requester,
                (&act, &access),
                (logged, &logged.resource),
                (Likelihood::Certain, outcome),
            )
        } else {
            // The StatefulSet controller will write PVCs from the requester's claim templates.
            let controller = self.account(User::with_implicit_groups(&grant.user));
            let claims = Resource::new("", "persistentvolumeclaims");
            self.show(
                &controller,
                (&act, &access),
                (logged, &claims),
                (Likelihood::Certain, outcome),
            )
        };
        self.tally.granted_since += usize::from(!is_missing);
    }

    /// With no knowledge of the requester's bindings, the authorizer's reason still tells a cluster-wide one.
    fn scoped_by_reason(&mut self, mut access: Access, logged: &Logged) -> Access {
        let annotations = logged.event.annotations();
        let reason = annotations.get("authorization.k8s.io/reason");
        if reason.is_some_and(|reason| reason.starts_with("RBAC: allowed by ClusterRoleBinding")) {
            access.namespace.clear();
        }
        self.tally.lacks_bindings |= !access.namespace.is_empty();
        access
    }

    /// Judges a write by its body. Returns whether that explains the plugin's `refusal`, if there is one.
    fn replayed(
        &mut self,
        write: Write,
        logged: &Logged,
        account: &Account,
        (is_authorized, refusal): (bool, Option<Effect>),
    ) -> bool {
        // Admission comes before the check that a name is taken.
        let code = logged.event.code();
        let reached_admission =
            code < 300 || refusal.is_some() || (code == 409 && logged.event.verb == "create");
        let change = match write {
            Write::Changed(change) if reached_admission => change,
            Write::Uncompared(new) if refusal.is_some() => {
                Change { old: None, new, is_assumed: true }
            }
            Write::Uncompared(_) => {
                self.tally.uncompared +=
                    usize::from(reached_admission && account.standing > Standing::Kubernetes);
                return false;
            }
            _ => return false,
        };
        if change.old.is_none() && change.new.is_empty() {
            return false;
        }
        let is_assumed = change.is_assumed;
        let demands = change.demands(logged.object, &self.settings);
        if !is_authorized && refusal.is_none() {
            self.unauthorized(account, !demands.blocked.is_empty() || demands.changes_owners);
            return false;
        }

        let namespace = &logged.object.namespace;
        let (likelihood, outcome) = match (refusal, is_assumed) {
            (Some(effect), _) if is_authorized || demands.blocked.len() == 1 => {
                (Likelihood::Certain, effect.words())
            }
            (Some(effect), _) => (Likelihood::Possible, effect.words()),
            (None, true) => {
                (Likelihood::Likely, "would be refused, unless the object had that reference")
            }
            (None, false) => (Likelihood::Certain, "would be refused"),
        };
        for owners in &demands.blocked {
            let act = Act::Blocks(self.kinds.resource(&owners.api_version, &owners.kind));
            let access = act.access(self.kinds, namespace);
            let access = if is_authorized { access } else { self.scoped_by_reason(access, logged) };
            let mut named =
                owners.names.iter().map(|name| Access { name: name.clone(), ..access.clone() });
            let access = named
                .clone()
                .find(|it| !account.allows(it))
                .or(named.next())
                .unwrap_or(access.clone());
            self.show(account, (&act, &access), (logged, &logged.resource), (likelihood, outcome));
        }
        if demands.changes_owners && is_authorized {
            let act =
                Act::ChangesOwners(logged.resource.clone(), logged.object.subresource.to_string());
            let likelihood = if is_assumed { Likelihood::Possible } else { likelihood };
            self.show(
                account,
                (&act, &logged.access("delete")),
                (logged, &logged.resource),
                (likelihood, outcome),
            );
        }
        let message = logged.event.message();
        !demands.blocked.is_empty()
            && !message.contains("RESTMapping")
            && !message.contains(" is not served")
    }

    fn unauthorized(&mut self, account: &Account, takes_rights: bool) {
        if takes_rights && !account.user.name.starts_with("system:node:") {
            self.tally.unauthorized += 1;
            if self.tally.has_room(self.tally.unauthorized_users.len()) {
                self.tally.unauthorized_users.insert(account.user.name.clone());
            }
        }
    }

    /// Returns whether a grant is missing.
    fn show(
        &mut self,
        account: &Account,
        (act, access): (&Act, &Access),
        (logged, dependent): (&Logged, &Resource),
        (sureness, outcome): (Likelihood, &str),
    ) -> bool {
        if !self.needs.has(account, act) && !self.tally.has_room(self.needs.len()) {
            return true;
        }
        let Some(likelihood) = self.needs.seen(account, (act, access), dependent, self.kinds)
        else {
            return false;
        };
        let outcome = if likelihood == Likelihood::Certain {
            outcome
        } else {
            "has its grant in that namespace alone"
        };
        let likelihood = likelihood.min(sureness);
        let sign = || {
            let plural = printable(&access.resource, 63);
            let claim = match act {
                Act::Blocks(_) => format!("makes {plural} blocking owners"),
                Act::ChangesOwners(..) => format!("changes the owners of {plural}"),
                Act::RemovesFinalizer(_) => format!("removes a guarded finalizer from {plural}"),
            };
            let path = format!("{}/{}", logged.object.namespace, logged.name);
            let message = format!(
                "{} of {} {} {outcome}",
                logged.event.verb,
                printable(&logged.resource.plural, 63),
                quoted(path.trim_start_matches('/'), 320)
            );
            let evidence = Evidence {
                from: Origin::AuditLog,
                message,
                location: Some(logged.location.clone()),
            };
            Sign { likelihood, claim, evidence, object: None }
        };
        self.needs.of(account, act).shown_by(Origin::AuditLog, likelihood, sign);
        true
    }
}

impl Logged<'_> {
    fn access(&self, verb: &str) -> Access {
        let access = self.resource.access(verb, &self.object.subresource, &self.object.namespace);
        Access { name: self.name.into(), ..access }
    }
}

/// Every controller creates these, even while it has nothing to do.
fn is_routine(resource: &Resource) -> bool {
    ["events", "leases"].contains(&&*resource.plural)
}

fn is_kubernetes(user: &str) -> bool {
    KUBERNETES.iter().any(|name| user.starts_with(name))
}
