//! Rules that were meant to grant `update` on finalizers, and do not.

use std::collections::{BTreeSet, HashMap};

use owner_references_policy::{
    cluster::Access,
    kinds::built_in::KUBERNETES,
    words::{printable, quoted, role as describe_role},
};
use ownerrefs_model::{
    kinds::{GroupResource, Kinds},
    rbac::{Binding, Key, PolicyRule},
    report::{Evidence, Finding, Id, Likelihood, MissingGrant, Origin, Subject},
};

use super::{
    accounts::{Account, Granted},
    installation::{Installation, role_name},
};

/// A dead rule that no other makes up for.
pub struct DeadRule {
    /// The resource that was meant.
    pub owner: GroupResource,
    pub entry: Finding,
}

/// A rule's entry that does not work.
struct Fault {
    id: Id,
    why: String,
    owner: GroupResource,
}

struct Search<'a> {
    kinds: &'a Kinds,
    accounts: HashMap<&'a str, &'a Account<'a>>,
    /// For each resource, the API groups without CRDs in the input that other rules name it in.
    named_in: HashMap<&'a str, BTreeSet<&'a str>>,
    /// For each role, the bindings that grant its rules, also through aggregation, with their namespaces.
    bindings: HashMap<&'a Key, Vec<(&'a str, &'a Binding)>>,
}

pub fn find(installation: &Installation, accounts: &[Account], kinds: &Kinds) -> Vec<DeadRule> {
    let search = Search::new(installation, accounts, kinds);
    let mut found = Vec::new();
    for (key, role) in &installation.rbac.roles {
        if role.location.as_ref().is_some_and(|location| installation.is_reported(location)) {
            for granted in role.rules.iter().map(|rule| Granted { key, role, rule }) {
                found.extend(
                    granted.rule.resources.iter().filter_map(|it| search.judge(granted, it)),
                );
            }
        }
    }
    found
}

impl<'a> Search<'a> {
    fn new(installation: &'a Installation, accounts: &'a [Account<'a>], kinds: &'a Kinds) -> Self {
        let accounts = accounts.iter().map(|account| (&*account.user.name, account)).collect();
        let mut search =
            Self { kinds, accounts, named_in: HashMap::new(), bindings: HashMap::new() };
        let rbac = &installation.rbac;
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
        for ((namespace, _), binding) in rbac.bindings.iter().filter(|it| it.1.location.is_some()) {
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

    fn judge(&self, granted: Granted, written: &str) -> Option<DeadRule> {
        let (plural, subresource) = written.split_once('/')?;
        let Fault { id, why, owner } = self.fault(granted, plural, subresource)?;
        let (needed, grants) = self.still_missing(granted, &owner)?;
        let message = format!(
            "{} in {} cannot work: {why}. Blocking such an owner takes {}",
            printable(written, 253),
            role_name(granted.key),
            describe_role(&needed)
        );
        // `pods/*` is mostly meant for exec and log.
        let is_for_others = subresource == "*" && owner.is_built_in();
        let likelihood = if is_for_others { Likelihood::Possible } else { Likelihood::Certain };
        // No wildcard is granted on a guess.
        let grants = if plural == "*" || owner.group == "*" { Vec::new() } else { grants };
        let location = granted.location();
        let evidence = vec![Evidence {
            from: Origin::Rules,
            message: "no other rule makes up for it".into(),
            location: location.clone(),
        }];
        let subject = Subject { resource: Some(owner.clone()), ..Subject::default() };
        let entry = Finding {
            subject,
            grants,
            evidence,
            ..Finding::new(id, likelihood, message, location)
        };
        Some(DeadRule { owner, entry })
    }

    fn fault(&self, granted: Granted, plural: &str, subresource: &str) -> Option<Fault> {
        let rule = Some(granted.rule).filter(|rule| could_be_dead(rule))?;
        let right_group = rule.api_groups.iter().find(|group| self.has(group, plural));
        let group = right_group.or(rule.api_groups.first())?.as_str();
        let meant = if right_group.is_some() { None } else { self.meant_group(rule, plural) };
        let owner = GroupResource::new(meant.unwrap_or(group), plural);
        let is_misspelt = ["finalizer", "finalizers", "finaliser", "finalisers"]
            .contains(&subresource.to_ascii_lowercase().as_str());
        let plural = printable(plural, 63);
        let (id, why) = match (subresource, meant) {
            ("*", _) if !has_verb(rule, "update") => return None,
            ("*", _) => (
                Id::SubresourceWildcard,
                "RBAC has no wildcard for the subresources of a resource".into(),
            ),
            ("finalizers", _) if !has_verb(rule, "update") => {
                (Id::PatchWithoutUpdate, "it grants patch, and Kubernetes asks for update".into())
            }
            ("finalizers", Some(meant)) => (
                Id::WrongApiGroup,
                format!(
                    "{plural} are in the API group {}, not {}",
                    quoted(meant, 253),
                    quoted(group, 253)
                ),
            ),
            ("finalizers", None)
                if self.kinds.is_cluster_scoped(&owner) && self.is_confined(granted.key) =>
            {
                (
                    Id::RoleForClusterScopedOwner,
                    format!("{plural} are cluster-scoped, and this is granted in one namespace"),
                )
            }
            ("finalizers", None) => return None,
            _ if is_misspelt => (
                Id::MisspeltFinalizers,
                "the subresource is spelt finalizers, in the plural".into(),
            ),
            _ => return None,
        };
        Some(Fault { id, why, owner })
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
        // An unknown group may well have its own `services`, so a built-in namesake is no evidence.
        let is_evidence = |group: &&str| {
            group.contains('.') && !group.ends_with(".k8s.io")
                || rule.api_groups.iter().all(|group| self.is_known(group))
        };
        let named = self.named_in.get(plural).into_iter().flatten().copied();
        self.kinds.groups_with(plural).chain(named).find(is_evidence)
    }

    fn bindings_of(&self, key: &Key) -> &[(&'a str, &'a Binding)] {
        self.bindings.get(key).map_or(&[], Vec::as_slice)
    }

    /// Whether the role is a Role, or is bound by RoleBindings alone.
    fn is_confined(&self, key: &Key) -> bool {
        // Cluster-wide bindings come first.
        !key.0.is_empty() || self.bindings_of(key).first().is_some_and(|it| !it.0.is_empty())
    }

    /// The right that was meant and who lacks it, or `None` if another rule makes up for the dead one.
    fn still_missing(
        &self,
        dead: Granted,
        owner: &GroupResource,
    ) -> Option<(Access, Vec<MissingGrant>)> {
        let Granted { key, role, rule } = dead;
        let bound = self.bindings_of(key).iter();
        let mut holders = bound
            .flat_map(|(namespace, binding)| {
                binding.users.iter().map(move |user| (*namespace, user))
            })
            .peekable();
        if holders.peek().is_none() {
            let needed = self.kinds.finalizers(owner, &key.0);
            let makes_up =
                needed.namespace == key.0 && role.rules.iter().any(|it| it.covers(&needed));
            return (!makes_up).then_some((needed, Vec::new()));
        }
        let mut grants = Vec::new();
        for (namespace, user) in holders {
            let access = self.kinds.finalizers(owner, namespace);
            if !self.accounts.get(user.as_str())?.covers(&access) {
                // The cure is as narrow as the rule that it replaces.
                let names = rule.resource_names.iter().cloned();
                for name in names.chain(rule.resource_names.is_empty().then(String::new)) {
                    let access = Access { name, ..access.clone() };
                    grants.push(MissingGrant { user: user.clone(), access });
                }
            }
        }
        Some((grants.first()?.access.clone(), grants))
    }
}

fn has_verb(rule: &PolicyRule, verb: &str) -> bool {
    rule.verbs.iter().any(|granted| granted == verb || granted == "*")
}

/// A rule that only reads was never meant to grant `update`.
fn could_be_dead(rule: &PolicyRule) -> bool {
    (has_verb(rule, "update") || has_verb(rule, "patch"))
        && rule.resources.iter().any(|it| it.contains('/') && !it.ends_with("/status"))
}
