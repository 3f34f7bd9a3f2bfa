//! ServiceAccounts whose rules look as if they set blocking references that they may not.
//!
//! Rules do not show what a controller does. But one that reconciles a custom resource and
//! creates other objects nearly always makes that resource their blocking owner.

use std::collections::{BTreeMap, HashMap};

use owner_references_policy::words::printable;
use ownerrefs_model::{
    kinds::{GroupResource, Kinds},
    rbac::Role,
    report::{Evidence, Likelihood, Origin},
};

use super::{
    accounts::{Account, CHANGE, Granted},
    installation::role_name,
    needs::Sign,
};

#[derive(Clone)]
pub struct Guess<'a> {
    pub owner: GroupResource,
    pub scope: &'a str,
    pub likelihood: Likelihood,
    /// The first rule that names the owner.
    pub granted: Granted<'a>,
    created: &'a str,
}

impl Guess<'_> {
    pub fn sign(&self, likelihood: Likelihood) -> Sign {
        let owner = printable(&self.owner.resource, 63);
        let created = if self.created == "*" { "other objects" } else { self.created };
        let message =
            format!("a guess from the rules for {owner} in {}", role_name(self.granted.key));
        Sign {
            likelihood,
            claim: format!("reconciles {owner} and creates {}", printable(created, 63)),
            evidence: Evidence { from: Origin::Rules, message, location: self.granted.location() },
            object: None,
        }
    }
}

/// What the rules of one scope show. A namespace's adds to the cluster-wide one, which is made once.
#[derive(Default)]
struct Profile<'a> {
    /// The custom resources that the rules name, each with the first such rule.
    resources: BTreeMap<GroupResource, Granted<'a>>,
    has_status_rules: bool,
    has_finalizers_rules: bool,
    /// Two resources that it creates, so that one is left when the other is the owner.
    created: Vec<&'a str>,
}

impl<'a> Profile<'a> {
    fn new(account: &Account<'a>, scope: &str, kinds: &Kinds, wider: &Self) -> Self {
        const PLAINEST: [&str; 7] =
            ["deployments", "statefulsets", "daemonsets", "jobs", "pods", "services", "configmaps"];
        let mut created: Vec<_> =
            all_created(account.own_rules(scope)).chain(wider.created.clone()).collect();
        created.sort_by_key(|it| {
            (PLAINEST.iter().position(|plain| plain == it).unwrap_or(usize::MAX), *it)
        });
        created.dedup();
        created.truncate(2);
        let mut resources = custom_resources(account.own_rules(scope), kinds);
        resources.extend(wider.resources.clone());
        let writes_any =
            |below| resources.keys().any(|peer| account.may(CHANGE, peer, below, scope));
        Self {
            has_status_rules: wider.has_status_rules || writes_any("status"),
            has_finalizers_rules: wider.has_finalizers_rules || writes_any("finalizers"),
            resources,
            created,
        }
    }
}

pub fn find<'a>(account: &Account<'a>, kinds: &Kinds) -> Vec<Guess<'a>> {
    let mut cluster_wide = Profile::new(account, "", kinds, &Profile::default());
    let mut guesses = in_scope(account, "", kinds, &cluster_wide);
    // A namespace adds nothing for a resource, unless only there does the account create other objects.
    let Profile { resources, created, .. } = &mut cluster_wide;
    resources.retain(|owner, _| created.iter().all(|created| *created == owner.resource));
    // Many namespaces bind the same roles.
    let mut by_roles = HashMap::new();
    for scope in account.scopes().skip(1) {
        let alike = by_roles.entry(account.roles_in(scope)).or_insert_with(|| {
            in_scope(account, scope, kinds, &Profile::new(account, scope, kinds, &cluster_wide))
        });
        guesses.extend(alike.iter().map(|guess| Guess { scope, ..guess.clone() }));
    }
    guesses
}

fn in_scope<'a>(
    account: &Account<'a>,
    scope: &'a str,
    kinds: &Kinds,
    profile: &Profile<'a>,
) -> Vec<Guess<'a>> {
    let &Profile { ref resources, has_status_rules, has_finalizers_rules, ref created } = profile;
    let writes =
        |resource: &GroupResource, subresource| account.may(CHANGE, resource, subresource, scope);
    let likelihood = |resource: &GroupResource| {
        let has_status = kinds.get(resource).and_then(|known| known.has_status);
        // Controllers also write the status of other projects' resources, and of ones that they only read.
        let is_foreign = has_status.is_none() && kinds.has_crds();
        if writes(resource, "status") {
            let is_doubtful = is_foreign || has_finalizers_rules;
            return Some(if is_doubtful { Likelihood::Possible } else { Likelihood::Likely });
        }
        // Without a status subresource, a controller updates the object, or only watches it.
        let shows_its_own = has_status_rules || has_finalizers_rules;
        let could_be_its_own = match has_status {
            Some(has_status) => !shows_its_own || (!has_status && writes(resource, "")),
            None => !shows_its_own && !is_foreign && writes(resource, ""),
        };
        (could_be_its_own && account.may(&["watch"], resource, "", scope))
            .then_some(Likelihood::Possible)
    };
    let lacking =
        resources.iter().filter(|(owner, _)| !account.covers(&kinds.finalizers(owner, scope)));
    let guesses = lacking.filter_map(|(owner, &granted)| {
        let created = created.iter().find(|created| **created != owner.resource)?;
        Some(Guess {
            likelihood: likelihood(owner)?,
            owner: owner.clone(),
            scope,
            granted,
            created,
        })
    });
    guesses.collect()
}

fn custom_resources<'a>(
    rules: impl Iterator<Item = Granted<'a>>,
    kinds: &Kinds,
) -> BTreeMap<GroupResource, Granted<'a>> {
    let mut found = BTreeMap::new();
    for granted in rules.filter(|granted| granted.role.location.is_some()) {
        let groups = &granted.rule.api_groups;
        for written in &granted.rule.resources {
            let plural = written.split('/').next().unwrap_or_default();
            let defined: Vec<_> =
                groups.iter().flat_map(|it| kinds.crds_matching(it, plural)).collect();
            // A rule that lists several groups and resources also names pairs that do not exist.
            let undefined = groups.iter().filter(|_| defined.is_empty() && plural != "*");
            let undefined = undefined.map(|group| GroupResource::new(group, plural));
            for resource in undefined.filter(|it| !it.is_built_in()).chain(defined.iter().cloned())
            {
                found.entry(resource).or_insert(granted);
            }
        }
    }
    found
}

/// A resource besides `owner` that the account creates, leaving out what every controller does.
pub fn created<'a>(account: &Account<'a>, owner: &GroupResource, scope: &str) -> Option<&'a str> {
    all_created(account.rules(scope)).find(|created| *created != owner.resource)
}

fn all_created<'a>(rules: impl Iterator<Item = Granted<'a>>) -> impl Iterator<Item = &'a str> {
    let creating = rules.filter(|granted| {
        granted.rule.verbs.iter().any(|verb| verb == "create" || verb == "*")
            && !is_for_leader_election(granted.role)
    });
    let is_routine = |resource: &str| {
        ["events", "leases"].contains(&resource)
            || resource.ends_with("reviews")
            || resource.contains('/')
    };
    let resources = creating.flat_map(|granted| &granted.rule.resources).map(String::as_str);
    resources.filter(move |resource| !is_routine(resource))
}

/// Whether a role is only for taking a lock and announcing it. Older controllers lock a ConfigMap.
fn is_for_leader_election(role: &Role) -> bool {
    let mut resources = role.rules.iter().flat_map(|rule| &rule.resources).map(String::as_str);
    let locks = ["configmaps", "configmaps/status", "endpoints", "events", "leases"];
    resources.clone().all(|it| locks.contains(&it))
        && resources.any(|it| it == "leases" || it == "events")
}
