//! Records the permissions that one logged write shows to be missing.

use owner_references_policy::{
    cluster::{Access, User},
    kinds::conventional_plural,
    text::{printable, quoted},
};
use ownerrefs_model::{
    kinds::GroupResource,
    report::{Evidence, Likelihood, Likelihood::*, Origin},
};

use super::{
    Judge, LoggedWrite,
    demands::Demands,
    grants::LoggedGrant,
    replay::{Change, Write},
};
use crate::{
    accounts::{Account, Provenance, READ},
    needs::{Act, Clue},
};

struct Observed<'a> {
    account: &'a Account<'a>,
    act: Act,
    access: Access,
    dependent: &'a GroupResource,
    /// How likely it is that the account did the act.
    likelihood: Likelihood,
    /// What happened to the write, or would happen.
    outcome: &'a str,
}

impl Judge<'_, '_> {
    /// Judges a write by a grant that an engine, or the built-in plugin, said was missing.
    pub(super) fn judge_grant(&mut self, grant: &LoggedGrant, logged: &LoggedWrite) {
        let Some(access) = grant.access() else { return };
        let is_on_owner = access.verb == "update" && grant.rule != "finalizers";
        let access = if is_on_owner { self.correct_guess(access) } else { access };
        let resource = GroupResource::of(&access);
        let (act, name) = match &*grant.rule {
            _ if access.verb == "delete" => {
                (Act::ChangesOwners(resource, access.subresource.clone()), logged.name)
            }
            "finalizers" => (Act::RemovesFinalizer(resource), logged.name),
            _ => (Act::Blocks(resource), ""),
        };
        let access = Access { name: name.into(), ..access };
        let is_requester = grant.user.is_empty() || grant.user == logged.requester.user.name;
        let (account, are_roles_known, access) = if is_requester {
            let access = self.widen_if_bound_cluster_wide(access, logged);
            (logged.requester, logged.is_authorized, access)
        } else {
            (&*self.account(User::with_implicit_groups(&grant.user)), self.is_live, access)
        };
        let dependent = match &*grant.rule {
            // The StatefulSet controller will write PVCs from the requester's claim templates.
            "claimTemplates" => &GroupResource::new("", "persistentvolumeclaims"),
            _ => &logged.resource,
        };
        let (likelihood, outcome) = match (grant.unconfirmed, are_roles_known) {
            (false, _) => (Certain, grant.effect.words()),
            (true, true) => (Certain, "would be refused"),
            (true, false) => (Possible, "needs it, and the account's roles are unknown"),
        };
        let observed = Observed { account, act, access, dependent, likelihood, outcome };
        let is_missing = self.record(observed, logged);
        self.tally.granted_since += usize::from(!is_missing && !grant.unconfirmed);
    }

    /// The policy guesses the resource and the scope of an owner's kind that it does not know.
    fn correct_guess(&mut self, logged: Access) -> Access {
        let (kinds, guessed) = (self.needs.kinds, GroupResource::of(&logged));
        let is_meant = |resource: &GroupResource| {
            kinds.get(resource).is_some_and(|it| conventional_plural(&it.kind) == guessed.resource)
        };
        let known = match kinds.get(&guessed) {
            Some(_) => Some(guessed.clone()),
            None => kinds.crds_matching(&guessed.group, "*").into_iter().find(is_meant),
        };
        let Some(owner) = known else {
            if self.is_live && self.tally.has_room(self.tally.unserved.len()) {
                self.tally.unserved.insert(guessed);
            }
            return logged;
        };
        let corrected = kinds.finalizers(&owner, &logged.namespace);
        if corrected != logged {
            self.tally.misguessed.insert(owner);
        }
        corrected
    }

    /// If we lack the requester's bindings, the authorizer's logged reason still shows a cluster-wide one.
    fn widen_if_bound_cluster_wide(&mut self, mut access: Access, logged: &LoggedWrite) -> Access {
        if !logged.is_authorized {
            let reason = logged.event.annotations().remove("authorization.k8s.io/reason");
            if reason.is_some_and(|it| it.starts_with("RBAC: allowed by ClusterRoleBinding")) {
                access.namespace.clear();
            }
            self.tally.lacks_bindings |= !access.namespace.is_empty();
        }
        access
    }

    /// Judges a write by its body. Returns whether that explains its refusal, if there is one.
    pub(super) fn judge_body(&mut self, write: Write, logged: &LoggedWrite) -> bool {
        let &LoggedWrite { event, object, requester: account, is_authorized, refusal, .. } = logged;
        let Some(change) = self.change_to_judge(write, logged) else { return false };
        let is_assumed = change.is_assumed;
        let Demands { blocked, changes_owners } = Demands::of(change, object, &self.settings);
        if !is_authorized && refusal.is_none() {
            if changes_owners || !blocked.is_empty() {
                self.tally.count_unauthorized(&account.user.name);
            }
            return false;
        }

        let (likelihood, outcome) = match refusal {
            Some(effect) if is_authorized || blocked.len() == 1 => (Certain, effect.words()),
            Some(effect) => (Possible, effect.words()),
            None if is_assumed => {
                (Likely, "would be refused, unless the object had that reference")
            }
            None => (Certain, "would be refused"),
        };
        let (dependent, namespace) = (&logged.resource, &object.namespace);
        for owners in &blocked {
            let owner = self.needs.kinds.resource(&owners.api_version, &owners.kind);
            // A test suite also makes fixtures, such as the Pods of a Job that no controller runs.
            let may_be_fixture = self.judged_as.is_some()
                && refusal.is_none()
                && !account.may(READ, &owner, namespace);
            let likelihood = if may_be_fixture { Possible } else { likelihood };
            let act = Act::Blocks(owner);
            let access =
                self.widen_if_bound_cluster_wide(act.access(self.needs.kinds, namespace), logged);
            let access = account.first_denied(access, &owners.names);
            self.record(Observed { account, act, access, dependent, likelihood, outcome }, logged);
        }
        if changes_owners && is_authorized {
            let act = Act::ChangesOwners(dependent.clone(), object.subresource.to_string());
            let access = dependent.access("delete", &object.subresource, namespace);
            let access = Access { name: logged.name.into(), ..access };
            let likelihood = if is_assumed { Possible } else { likelihood };
            self.record(Observed { account, act, access, dependent, likelihood, outcome }, logged);
        }
        let is_unserved =
            ["RESTMapping", " is not served"].iter().any(|it| event.message().contains(it));
        !blocked.is_empty() && !is_unserved
    }

    /// What the write did to the references, if it reached admission and that can be told.
    fn change_to_judge(&mut self, write: Write, logged: &LoggedWrite) -> Option<Change> {
        let (code, refusal) = (logged.event.code(), logged.refusal);
        // Admission comes before the check that a name is taken.
        let reached_admission =
            code < 300 || refusal.is_some() || (code == 409 && logged.event.verb == "create");
        let change = match write {
            Write::Changed(change) if reached_admission => change,
            Write::Uncompared(new) if refusal.is_some() => {
                Change { old: None, new, is_assumed: true }
            }
            Write::Uncompared(_) if reached_admission => {
                self.tally.uncompared +=
                    usize::from(logged.requester.provenance > Provenance::Default);
                return None;
            }
            _ => return None,
        };
        (change.old.is_some() || !change.new.is_empty()).then_some(change)
    }

    /// Returns whether a permission is missing.
    fn record(&mut self, observed: Observed, logged: &LoggedWrite) -> bool {
        let Observed { account, act, access, dependent, likelihood, outcome } = observed;
        if self.needs.get(&account.user.name, &act).is_none()
            && !self.tally.has_room(self.needs.count)
        {
            return true;
        }
        let Some(shown) = self.needs.add_observed(account, &act, &access, dependent) else {
            return false;
        };
        let plural = printable(&access.resource, 63);
        let claim = match act {
            Act::Blocks(_) => format!("makes {plural} blocking owners"),
            Act::ChangesOwners(..) => format!("changes the owners of {plural}"),
            Act::RemovesFinalizer(_) => format!("removes a guarded finalizer from {plural}"),
        };
        let (verb, resource) = (&logged.event.verb, printable(&logged.resource.resource, 63));
        let path = format!("{}/{}", logged.object.namespace, logged.name);
        let path = quoted(path.trim_start_matches('/'), 320);
        let is_certain = shown == Certain;
        let outcome = if is_certain { outcome } else { "has its grant in that namespace alone" };
        let message = format!("{verb} of {resource} {path} {outcome}");
        let location = Some(logged.location.clone());
        let evidence = Evidence { from: Origin::AuditLog, message, location };
        let clue = Clue { likelihood: likelihood.min(shown), claim, evidence, object: None };
        self.needs.entry(account, &act).add(clue);
        true
    }
}
