//! The accounts of an installation, and what their permissions suggest about them.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
};

use owner_references_policy::cluster::{Access, User};
use ownerrefs_model::{
    authorizer::{Authorizer, Permissions, RoleRule},
    installation::Installation,
    kinds::{GroupResource, Kinds},
    rbac::{Role, SERVICE_ACCOUNT_PREFIX},
};

pub const READ: &[&str] = &["get", "list", "watch"];
pub const WRITE: &[&str] = &["create", "update", "patch"];
pub const CHANGE: &[&str] = &["update", "patch"];
/// Every controller creates these, even while it has nothing to do.
pub const ROUTINE_RESOURCES: [&str; 2] = ["events", "leases"];

/// Whether creating this resource only asks the API server a question, and stores nothing.
pub fn is_review(resource: &str) -> bool {
    let endings = ["accessreviews", "rulesreviews", "subjectreviews", "tokenreviews"];
    endings.iter().any(|ending| resource.ends_with(ending))
}

pub struct Accounts<'a> {
    pub installation: &'a Installation,
    pub kinds: &'a Kinds,
    /// Every user that a binding or a workload names, sorted by name.
    pub all: Vec<Account<'a>>,
    authorizer: Authorizer<'a>,
}

impl<'a> Accounts<'a> {
    pub fn new(installation: &'a Installation, kinds: &'a Kinds) -> Self {
        let authorizer = Authorizer::new(&installation.rbac);
        // A workload's account may be bound only through a group.
        let mut names: BTreeSet<_> = installation.workloads.keys().map(String::as_str).collect();
        names.extend(authorizer.by_user.keys());
        let accounts = Self { installation, kinds, all: Vec::new(), authorizer };
        Self { all: names.into_iter().map(|name| accounts.named(name)).collect(), ..accounts }
    }

    pub fn named(&self, name: &str) -> Account<'a> {
        self.of(User::with_implicit_groups(name))
    }

    pub fn of(&self, user: User) -> Account<'a> {
        let (provenance, permissions) =
            (self.provenance(&user), self.authorizer.permissions(&user));
        Account {
            user,
            provenance,
            permissions,
            installation: self.installation,
            kinds: self.kinds,
        }
    }

    fn provenance(&self, user: &User) -> Provenance {
        let installation = self.installation;
        let is_reported = self.authorizer.bindings_of(user).any(|(_, binding)| {
            let role = installation.rbac.roles.get(&binding.role);
            installation.is_reported(binding.location.as_ref())
                || installation.is_reported(role.and_then(|role| role.location.as_ref()))
        });
        match self.authorizer.by_user.get(user.name.as_str()) {
            Some(own) if own.iter().all(|(_, it)| it.location.is_none()) => Provenance::Default,
            _ if is_reported => Provenance::Reported,
            Some(_) => Provenance::Context,
            None => Provenance::Default,
        }
    }
}

/// Where an account's bindings come from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provenance {
    /// Only from the defaults of Kubernetes.
    Default,
    /// From `--from`, or from the cluster.
    Context,
    /// From the paths to lint.
    Reported,
}

pub struct Account<'a> {
    pub user: User,
    pub provenance: Provenance,
    pub installation: &'a Installation,
    pub kinds: &'a Kinds,
    permissions: Permissions<'a>,
}

impl<'a> Deref for Account<'a> {
    type Target = Permissions<'a>;

    fn deref(&self) -> &Self::Target {
        &self.permissions
    }
}

impl<'a> Account<'a> {
    pub fn is_service_account(&self) -> bool {
        self.user.name.starts_with(SERVICE_ACCOUNT_PREFIX)
    }

    /// A ServiceAccount's name without its namespace. Accounts that share it are assumed to be
    /// copies of one operator.
    pub fn short_name(&self) -> &str {
        self.user.name.rsplit(':').next().unwrap_or_default()
    }

    /// The whole cluster if `holds` is true there, and otherwise each namespace where it is.
    pub fn scopes_where(&self, holds: impl Fn(&str) -> bool) -> Vec<&'a str> {
        if holds("") { vec![""] } else { self.scopes().filter(|scope| holds(scope)).collect() }
    }

    /// Whether it may do one of `verbs` to at least one object.
    pub fn may(&self, verbs: &[&str], resource: &GroupResource, scope: &str) -> bool {
        self.rules_granting(verbs, resource, "", scope).next().is_some()
    }

    pub fn may_anywhere(&self, verbs: &[&str], resource: &GroupResource) -> bool {
        self.scopes().any(|scope| self.may(verbs, resource, scope))
    }

    /// Whether it may do `access` to at least one object. Manifests do not tell the owners' names.
    pub fn covers(&self, access: &Access) -> bool {
        let Access { verb, subresource, namespace, .. } = access;
        let resource = GroupResource::of(access);
        self.rules_granting(&[verb], &resource, subresource, namespace).next().is_some()
    }

    /// `access` to the first of `names` that is denied, or else to the first of all.
    pub fn first_denied(&self, access: Access, names: &[impl AsRef<str>]) -> Access {
        let mut named =
            names.iter().map(|it| Access { name: it.as_ref().into(), ..access.clone() });
        named.clone().find(|it| !self.allows(it)).or(named.next()).unwrap_or(access)
    }

    /// A rule that grants one of `verbs` on purpose. A wildcard for the group does not count, nor
    /// does one for all the resources of a built-in group.
    pub fn rule_naming(
        &self,
        verbs: &[&str],
        resource: &GroupResource,
        subresource: &str,
        scope: &str,
    ) -> Option<RoleRule<'a>> {
        self.rules_granting(verbs, resource, subresource, scope).find(|it| {
            it.rule.api_groups.contains(&resource.group)
                && !(resource.is_built_in() && it.rule.resources.iter().any(|it| it == "*"))
        })
    }

    /// The `resourceNames` of its rules for `verbs`. Empty if any of those rules is for all names.
    pub fn names(&self, verbs: &[&str], resource: &GroupResource, scope: &str) -> BTreeSet<String> {
        let lists =
            self.rules_granting(verbs, resource, "", scope).map(|it| &it.rule.resource_names);
        let lists: Option<Vec<_>> =
            lists.map(|names| (!names.is_empty()).then_some(names)).collect();
        lists.into_iter().flatten().flatten().cloned().collect()
    }

    /// The custom resources that its rules name, in any scope.
    pub fn custom_resources(&self) -> impl Iterator<Item = GroupResource> + use<'a> {
        custom_resources(self.scopes().flat_map(|it| self.rules_bound_in(it)), self.kinds)
            .into_keys()
    }

    /// Whether it watches what an operator does: a custom resource, or anything if there is no CRD.
    pub fn is_like_an_operator(&self) -> bool {
        let mut rules = self.scopes().flat_map(|scope| self.rules_bound_in(scope));
        self.custom_resources().any(|it| self.may_anywhere(&["watch"], &it))
            || (!self.kinds.has_crds() && rules.any(|it| it.rule.has_verb("watch")))
    }

    /// Whether it creates anything that `owner` could own.
    pub fn creates_dependents(&self, owner: &GroupResource, scope: &str) -> bool {
        created_resources(self.rules(scope)).any(|created| created != owner.resource)
    }

    pub fn affinity(&self, owner: &GroupResource, creates: bool, scope: &str) -> Affinity {
        let names =
            |verbs, subresource| self.rule_naming(verbs, owner, subresource, scope).is_some();
        let manages_owner = names(CHANGE, "status") || names(CHANGE, "finalizers");
        Affinity { names_owner: names(READ, ""), creates_dependent: creates, manages_owner }
    }
}

/// How much an account's rules look like those of an owner's controller. Earlier fields weigh more.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Affinity {
    /// A rule names the owner's resource, to read it.
    pub names_owner: bool,
    pub creates_dependent: bool,
    /// A rule names the owner's status or finalizers, to change them.
    pub manages_owner: bool,
}

/// The resources that `rules` allow to create, without those that every controller creates.
pub fn created_resources<'a>(
    rules: impl Iterator<Item = RoleRule<'a>>,
) -> impl Iterator<Item = &'a str> {
    let creating =
        rules.filter(|it| it.rule.has_verb("create") && !is_for_leader_election(it.role));
    let resources = creating.flat_map(|it| &it.rule.resources).map(String::as_str);
    resources.filter(|it| !ROUTINE_RESOURCES.contains(it) && !is_review(it) && !it.contains('/'))
}

/// Whether a role is only for taking a lock and announcing it. Older controllers lock a ConfigMap.
fn is_for_leader_election(role: &Role) -> bool {
    let mut resources = role.rules.iter().flat_map(|rule| &rule.resources).map(String::as_str);
    let locks = ["configmaps", "configmaps/status", "endpoints", "events", "leases"];
    resources.clone().all(|it| locks.contains(&it))
        && resources.any(|it| it == "leases" || it == "events")
}

/// The custom resources that `rules` name, each with the first such rule.
pub fn custom_resources<'a>(
    rules: impl Iterator<Item = RoleRule<'a>>,
    kinds: &Kinds,
) -> BTreeMap<GroupResource, RoleRule<'a>> {
    let mut found = BTreeMap::new();
    for entry in rules.filter(|entry| entry.role.location.is_some()) {
        let groups = &entry.rule.api_groups;
        for written in &entry.rule.resources {
            let plural = written.split('/').next().unwrap_or_default();
            let defined: Vec<_> =
                groups.iter().flat_map(|it| kinds.crds_matching(it, plural)).collect();
            // A rule that lists several groups and resources also names pairs that do not exist.
            let undefined = groups.iter().filter(|_| defined.is_empty() && plural != "*");
            let undefined = undefined.map(|group| GroupResource::new(group, plural));
            for resource in undefined.filter(|it| !it.is_built_in()).chain(defined.iter().cloned())
            {
                found.entry(resource).or_insert(entry);
            }
        }
    }
    found
}
