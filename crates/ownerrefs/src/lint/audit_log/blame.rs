//! From one logged write to the grants that it shows to be missing.

use owner_references_policy::{
    cluster::{Access, User},
    words::{printable, quoted},
};
use ownerrefs_model::{
    kinds::GroupResource,
    report::{Evidence, Likelihood, Origin},
};

use super::{
    Logged, Reader,
    replay::{Change, Write},
    verdicts::{Effect, Grant},
};
use crate::lint::{
    accounts::{Account, READ, Standing},
    needs::{Act, Sign},
};

impl Reader<'_, '_> {
    /// Takes an engine, or the plugin, at its word.
    pub(super) fn logged_grant(
        &mut self,
        grant: &Grant,
        logged: &Logged,
        requester: &Account,
        is_authorized: bool,
    ) {
        let Some(access) = grant.access() else { return };
        let resource = GroupResource::of(&access);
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
            let claims = GroupResource::new("", "persistentvolumeclaims");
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
    pub(super) fn replayed(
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
            let owner = self.kinds.resource(&owners.api_version, &owners.kind);
            // A test suite also makes fixtures, such as the Pods of a Job that no controller runs.
            let may_be_fixture = self.judged_as.is_some()
                && refusal.is_none()
                && !account.may(READ, &owner, "", namespace);
            let likelihood = if may_be_fixture { Likelihood::Possible } else { likelihood };
            let act = Act::Blocks(owner);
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
        (logged, dependent): (&Logged, &GroupResource),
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
                printable(&logged.resource.resource, 63),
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
