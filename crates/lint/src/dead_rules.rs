//! Finds dead rules: those that were meant to grant `update` on finalizers, and do not.

use std::collections::{BTreeSet, HashMap};

use owner_references_policy::{
    cluster::Access,
    kinds::built_in::KUBERNETES,
    policy::words::role as describe_role,
    text::{printable, quoted},
};
use ownerrefs_model::{
    authorizer::{RoleRule, ScopedBinding},
    installation::role_name,
    kinds::{GroupResource, Kinds},
    rbac::{Key, PolicyRule},
    report::{Evidence, Finding, Id, Likelihood, MissingGrant, Origin, Subject},
};

use crate::{
    accounts::{Account, Accounts},
    needs::grants_for,
};

/// A dead rule whose permission no other rule grants.
pub struct DeadRule {
    /// The resource that was meant.
    pub owner: GroupResource,
    pub finding: Finding,
}

struct Search<'a> {
    kinds: &'a Kinds,
    accounts: HashMap<&'a str, &'a Account<'a>>,
    /// For each resource, the API groups that rules name it in and that we know nothing else about.
    named_in: HashMap<&'a str, BTreeSet<&'a str>>,
    /// For each role, the bindings that grant its rules, directly or through aggregation.
    bindings: HashMap<&'a Key, Vec<ScopedBinding<'a>>>,
}

pub fn find(accounts: &Accounts) -> Vec<DeadRule> {
    let (search, installation) = (Search::new(accounts), accounts.installation);
    let (roles, mut found) = (installation.rbac.roles.iter(), Vec::new());
    for (key, role) in roles.filter(|(_, role)| installation.is_reported(role.location.as_ref())) {
        for rule in role.rules.iter().filter(|rule| could_be_dead(rule)) {
            let judge = |written: &String| search.judge(RoleRule { key, role, rule }, written);
            found.extend(rule.resources.iter().filter_map(judge));
        }
    }
    found
}

impl<'a> Search<'a> {
    fn new(accounts: &'a Accounts<'_>) -> Self {
        let (rbac, kinds) = (&accounts.installation.rbac, accounts.kinds);
        let accounts = accounts.all.iter().map(|account| (&*account.user.name, account)).collect();
        let mut search =
            Self { kinds, accounts, named_in: HashMap::new(), bindings: HashMap::new() };
        for rule in rbac.roles.values().filter(|it| it.location.is_some()).flat_map(|it| &it.rules)
        {
            let groups = rule.api_groups.iter().map(String::as_str);
            let groups: Vec<_> = groups.filter(|it| *it != "*" && !search.is_known(it)).collect();
            for written in &rule.resources {
                let plural = written.strip_suffix("/status").unwrap_or(written);
                search.named_in.entry(plural).or_default().extend(&groups);
            }
        }
        let mut sources = HashMap::new();
        for ((namespace, _), binding) in
            rbac.bindings.iter().filter(|(_, it)| it.location.is_some())
        {
            let sources = sources.entry(&binding.role).or_insert_with(|| {
                let mut sources = rbac.sources(&binding.role);
                sources.retain(|(_, role)| role.rules.iter().any(could_be_dead));
                sources
            });
            for (key, _) in sources {
                search.bindings.entry(*key).or_default().push((namespace, binding));
            }
        }
        search
    }

    /// Judges one entry of a rule's `resources`.
    fn judge(&self, dead: RoleRule, written: &str) -> Option<DeadRule> {
        let (id, cause, owner) = self.fault(dead, written)?;
        let (needed, mut grants) = self.still_missing(dead, &owner)?;
        let message = format!(
            "{} in {} cannot work: {cause}. Blocking such an owner takes {}",
            printable(written, 253),
            role_name(dead.key),
            describe_role(&needed)
        );
        // `pods/*` is usually meant for exec and log.
        let is_for_others = id == Id::SubresourceWildcard && owner.is_built_in();
        let likelihood = if is_for_others { Likelihood::Possible } else { Likelihood::Certain };
        // We never suggest granting a wildcard.
        grants.retain(|_| owner.resource != "*" && owner.group != "*");
        let finding = Finding::new(id, likelihood, message, dead.location());
        let message = "no other rule makes up for it".into();
        let evidence = vec![Evidence { from: Origin::Rules, message, location: dead.location() }];
        let (resource, rule_entry) = (Some(owner.clone()), Some(written.into()));
        let subject = Subject { resource, rule_entry, ..Subject::default() };
        Some(DeadRule { owner, finding: Finding { grants, evidence, subject, ..finding } })
    }

    /// The id and the cause of the entry's mistake, and the resource that was meant.
    fn fault(&self, dead: RoleRule, written: &str) -> Option<(Id, String, GroupResource)> {
        let (RoleRule { key, rule, .. }, (plural, subresource)) = (dead, written.split_once('/')?);
        let right_group = rule.api_groups.iter().find(|group| self.has(group, plural));
        let group = right_group.or(rule.api_groups.first())?.as_str();
        let meant = if right_group.is_some() { None } else { self.meant_group(rule, plural) };
        let owner = GroupResource::new(meant.unwrap_or(group), plural);
        let is_misspelt = ["finalizer", "finalizers", "finaliser", "finalisers"]
            .contains(&subresource.to_ascii_lowercase().as_str());
        let plural = printable(plural, 63);
        let (id, cause) = match (subresource, meant) {
            ("*", _) if rule.has_verb("update") => {
                let cause = "RBAC has no wildcard for the subresources of a resource";
                (Id::SubresourceWildcard, cause.into())
            }
            ("finalizers", _) if !rule.has_verb("update") => {
                (Id::PatchWithoutUpdate, "it grants patch, and Kubernetes asks for update".into())
            }
            ("finalizers", Some(meant)) => {
                let (meant, group) = (quoted(meant, 253), quoted(group, 253));
                (Id::WrongApiGroup, format!("{plural} are in the API group {meant}, not {group}"))
            }
            ("finalizers", None)
                if self.kinds.is_cluster_scoped(&owner) && self.is_namespaced(key) =>
            {
                let cause =
                    format!("{plural} are cluster-scoped, and this is granted in one namespace");
                (Id::RoleForClusterScopedOwner, cause)
            }
            _ if is_misspelt && subresource != "finalizers" => (
                Id::MisspeltFinalizers,
                "the subresource is spelt finalizers, in the plural".into(),
            ),
            _ => return None,
        };
        Some((id, cause, owner))
    }

    /// Whether `group` has the resource, by a CRD or by the installation's other rules.
    fn has(&self, group: &str, plural: &str) -> bool {
        self.kinds.get(&GroupResource::new(group, plural)).is_some()
            || self.named_in.get(plural).is_some_and(|groups| groups.contains(group))
    }

    /// Whether the resources of `group` are known, so that one that is not among them does not exist.
    fn is_known(&self, group: &str) -> bool {
        !group.contains('.')
            || self.kinds.has_crds_in(group)
            || KUBERNETES.iter().any(|api| api.group == group)
    }

    /// The group that has the resource, given that none of the rule's does.
    fn meant_group(&self, rule: &PolicyRule, plural: &str) -> Option<&str> {
        // `*/finalizers` is right in any group.
        if plural == "*" || rule.api_groups.iter().any(|group| group == "*") {
            return None;
        }
        // A group that we do not know may have its own `services`. So a built-in resource of the same
        // name counts only if we know all the groups of the rule.
        let is_evidence = |group: &&str| {
            group.contains('.') && !group.ends_with(".k8s.io")
                || rule.api_groups.iter().all(|group| self.is_known(group))
        };
        let named = self.named_in.get(plural).into_iter().flatten().copied();
        self.kinds.groups_with(plural).chain(named).find(is_evidence)
    }

    fn bindings_of(&self, key: &Key) -> &[ScopedBinding<'a>] {
        self.bindings.get(key).map_or(&[], Vec::as_slice)
    }

    /// Whether the role is a Role, or is bound only by RoleBindings.
    fn is_namespaced(&self, key @ (namespace, _): &Key) -> bool {
        // Cluster-wide bindings come first.
        !namespace.is_empty() || self.bindings_of(key).first().is_some_and(|(it, _)| !it.is_empty())
    }

    /// The permission that was meant and who lacks it, or `None` if other rules grant it.
    fn still_missing(
        &self,
        RoleRule { key, role, rule }: RoleRule,
        owner: &GroupResource,
    ) -> Option<(Access, Vec<MissingGrant>)> {
        let ((namespace, _), bindings) = (key, self.bindings_of(key));
        if bindings.iter().all(|(_, binding)| binding.users.is_empty()) {
            let needed = self.kinds.finalizers(owner, namespace);
            let is_granted =
                needed.namespace == *namespace && role.rules.iter().any(|it| it.covers(&needed));
            return (!is_granted).then_some((needed, Vec::new()));
        }
        let mut grants = Vec::new();
        for (namespace, binding) in bindings {
            let access = self.kinds.finalizers(owner, namespace);
            for user in &binding.users {
                if !self.accounts.get(user.as_str())?.covers(&access) {
                    grants.extend(grants_for(user, access.clone(), &rule.resource_names));
                }
            }
        }
        Some((grants.first()?.access.clone(), grants))
    }
}

/// A rule that only reads, or names no subresource but the status, was never meant for finalizers.
fn could_be_dead(rule: &PolicyRule) -> bool {
    (rule.has_verb("update") || rule.has_verb("patch"))
        && rule.resources.iter().any(|it| it.contains('/') && !it.ends_with("/status"))
}
