//! Guesses from RBAC alone which blocking references a ServiceAccount sets without the permission.
//!
//! Rules do not show what a controller does. But one that reconciles a custom resource and
//! creates other objects nearly always makes that resource their blocking owner.

use std::collections::{BTreeMap, HashMap};

use owner_references_policy::text::printable;
use ownerrefs_model::{
    authorizer::RoleRule,
    installation::role_name,
    kinds::GroupResource,
    report::{Evidence, Likelihood, Origin},
};

use crate::{
    accounts::{Account, CHANGE, created_resources, custom_resources},
    needs::{Act, Clue, Needs},
};

/// A message names one resource that the account creates, and prefers these, in this order.
const FAMILIAR: [&str; 7] =
    ["deployments", "statefulsets", "daemonsets", "jobs", "pods", "services", "configmaps"];

#[derive(Clone)]
pub struct Guess<'a> {
    pub owner: GroupResource,
    pub scope: &'a str,
    pub likelihood: Likelihood,
    /// The first rule that names the owner.
    pub rule: RoleRule<'a>,
    pub dependent: &'a str,
}

impl Guess<'_> {
    /// `doubt` says why the operator's source does not settle the guess.
    pub fn record(&self, account: &Account, doubt: Option<String>, needs: &mut Needs) {
        let act = Act::Blocks(self.owner.clone());
        let is_known_in_another_scope = needs.get(&account.user.name, &act).is_some();
        needs.add(account, &act, &act.access(needs.kinds, self.scope));
        if is_known_in_another_scope {
            return;
        }
        let owner = printable(&self.owner.resource, 63);
        let dependent = if self.dependent == "*" { "other objects" } else { self.dependent };
        let message = format!("a guess from the rules for {owner} in {}", role_name(self.rule.key));
        let guess = Evidence { from: Origin::Rules, message, location: self.rule.location() };
        let doubt = doubt.map(|message| Evidence { from: Origin::Source, message, location: None });
        for evidence in doubt.into_iter().chain([guess]) {
            let claim = format!("reconciles {owner} and creates {}", printable(dependent, 63));
            let clue = Clue { likelihood: self.likelihood, claim, evidence, object: None };
            needs.entry(account, &act).add(clue);
        }
    }
}

pub fn find<'a>(account: &Account<'a>) -> Vec<Guess<'a>> {
    let mut cluster_wide = Profile::new(account, "", &Profile::default());
    let mut guesses = cluster_wide.guesses(account, "");
    // An owner is judged again in a namespace only if the account creates no dependent cluster-wide.
    let Profile { owners, created, .. } = &mut cluster_wide;
    owners.retain(|owner, _| created.iter().all(|created| *created == owner.resource));
    // Many namespaces bind the same roles, and so get the same guesses.
    let mut by_roles = HashMap::new();
    for scope in account.scopes().skip(1) {
        let shared = by_roles
            .entry(account.roles_bound_in(scope))
            .or_insert_with(|| Profile::new(account, scope, &cluster_wide).guesses(account, scope));
        guesses.extend(shared.iter().map(|guess| Guess { scope, ..guess.clone() }));
    }
    guesses
}

/// What an account's rules show in one scope.
#[derive(Default)]
struct Profile<'a> {
    /// The custom resources that the rules name, each with the first such rule.
    owners: BTreeMap<GroupResource, RoleRule<'a>>,
    has_status_rules: bool,
    has_finalizers_rules: bool,
    /// Two resources that the account creates. If one is the owner, the other is the dependent.
    created: Vec<&'a str>,
}

impl<'a> Profile<'a> {
    fn new(account: &Account<'a>, scope: &str, cluster_wide: &Self) -> Self {
        let mut created = cluster_wide.created.clone();
        created.extend(created_resources(account.rules_bound_in(scope)));
        created.sort_by_key(|it| {
            (FAMILIAR.iter().position(|name| name == it).unwrap_or(usize::MAX), *it)
        });
        created.dedup();
        created.truncate(2);
        let mut owners = custom_resources(account.rules_bound_in(scope), account.kinds);
        owners.extend(cluster_wide.owners.clone());
        let changes_any =
            |subresource| owners.keys().any(|it| changes(account, it, subresource, scope));
        Self {
            has_status_rules: cluster_wide.has_status_rules || changes_any("status"),
            has_finalizers_rules: cluster_wide.has_finalizers_rules || changes_any("finalizers"),
            owners,
            created,
        }
    }

    fn guesses(&self, account: &Account, scope: &'a str) -> Vec<Guess<'a>> {
        let lacking = self
            .owners
            .iter()
            .filter(|(it, _)| !account.covers(&account.kinds.finalizers(it, scope)));
        let guesses = lacking.filter_map(|(owner, &rule)| {
            let dependent = self.created.iter().find(|created| **created != owner.resource)?;
            let likelihood = self.reconciles(account, owner, scope)?;
            Some(Guess { likelihood, owner: owner.clone(), scope, rule, dependent })
        });
        guesses.collect()
    }

    /// How likely it is that the account is the controller of `owner`.
    fn reconciles(
        &self,
        account: &Account,
        owner: &GroupResource,
        scope: &str,
    ) -> Option<Likelihood> {
        let has_status = account.kinds.get(owner).and_then(|known| known.has_status);
        // If the input has CRDs, but not this one, it belongs to another project.
        let is_foreign = has_status.is_none() && account.kinds.has_crds();
        if changes(account, owner, "status", scope) {
            // An author who granted other finalizers probably left these out on purpose.
            let is_doubtful = is_foreign || self.has_finalizers_rules;
            return Some(if is_doubtful { Likelihood::Possible } else { Likelihood::Likely });
        }
        // A controller with no rule for the status updates the whole object, or only watches it.
        let reconciles_others = self.has_status_rules || self.has_finalizers_rules;
        let could_reconcile = match has_status {
            Some(true) => !reconciles_others,
            Some(false) => !reconciles_others || account.may(CHANGE, owner, scope),
            None => !reconciles_others && !is_foreign && account.may(CHANGE, owner, scope),
        };
        (could_reconcile && account.may(&["watch"], owner, scope)).then_some(Likelihood::Possible)
    }
}

fn changes(account: &Account, resource: &GroupResource, subresource: &str, scope: &str) -> bool {
    account.rules_granting(CHANGE, resource, subresource, scope).next().is_some()
}
