//! Evidence from an audit log: what the engines said of each write, and what its body takes.

mod blame;
mod event;
mod memory;
mod replay;
mod tally;
mod verdicts;

use std::{collections::HashMap, rc::Rc, sync::Arc};

use anyhow::{Result, ensure};
use owner_references_policy::{
    Settings,
    cluster::{Access, User},
};
use ownerrefs_model::{
    kinds::{GroupResource, Kinds},
    manifest::Location,
    report::Repaired,
    write::requester,
};

pub use self::tally::Tally;
use self::{
    event::{Event, ObjectRef},
    memory::Memory,
    replay::Write,
    tally::{MAX_ENTRIES, Refusal},
    verdicts::Effect,
};
use super::{
    accounts::{Account, Directory, Standing},
    needs::Needs,
};
use crate::{arguments::Lint, sources::input};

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
    accounts: HashMap<Vec<String>, Rc<Account<'a>>>,
    memory: Memory,
    tally: Tally,
}

/// One logged write.
struct Logged<'a> {
    event: &'a Event<'a>,
    object: &'a ObjectRef<'a>,
    resource: GroupResource,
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
        ensure!(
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
    fn account(&mut self, user: User) -> Rc<Account<'a>> {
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
        self.tally.has_annotations |= verdicts::is_annotated(event);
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
        let resource = GroupResource::new(&object.api_group, &object.resource);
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
                resource: logged.resource.resource.clone(),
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
}

impl Logged<'_> {
    fn access(&self, verb: &str) -> Access {
        let access = self.resource.access(verb, &self.object.subresource, &self.object.namespace);
        Access { name: self.name.into(), ..access }
    }
}

/// Every controller creates these, even while it has nothing to do.
fn is_routine(resource: &GroupResource) -> bool {
    ["events", "leases"].contains(&&*resource.resource)
}

fn is_kubernetes(user: &str) -> bool {
    KUBERNETES.iter().any(|name| user.starts_with(name))
}
