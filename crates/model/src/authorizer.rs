//! Kubernetes' RBAC authorizer, which every command asks. A test compares its answers with the answers
//! of a real API server. With the indexes, a question takes the same time however many roles there are.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use owner_references_policy::cluster::{Access, User};

use crate::{
    kinds::GroupResource,
    manifest::Location,
    rbac::{Binding, Key, PolicyRule, Rbac, Role},
};

/// Takes the place of the file name in the location of a cluster's role or binding.
pub const IN_CLUSTER: &str = "<cluster>";
/// If a user has more roles than this in one scope, their rules are merged into one index.
const MAX_SEPARATE_ROLES: usize = 8;

impl Rbac {
    /// Whether an access review would say yes. Only the bindings that apply in its namespace are worth indexing.
    pub fn allows(&self, user: &User, access: &Access) -> bool {
        let bindings = BTreeSet::from(["", &access.namespace]).into_iter().flat_map(|scope| {
            let onward = self.bindings.range((scope.to_owned(), String::new())..);
            onward.take_while(move |((bound_in, _), _)| bound_in == scope)
        });
        Authorizer::with(self, bindings).permissions(user).allows(access)
    }
}

/// A rule, with the role that it is written in.
#[derive(Clone, Copy)]
pub struct RoleRule<'a> {
    pub key: &'a Key,
    pub role: &'a Role,
    pub rule: &'a PolicyRule,
}

impl RoleRule<'_> {
    /// `None` for a default role, and for one in a cluster.
    pub fn location(&self) -> Option<Location> {
        let role = self.role.location.clone().filter(|it| &*it.file != IN_CLUSTER)?;
        Some(Location { line: self.rule.line.unwrap_or(role.line), ..role })
    }
}

struct RuleIndex<'a> {
    all: Vec<RoleRule<'a>>,
    /// By API group, resource and subresource, as they are written.
    by_target: HashMap<(&'a str, &'a str, Option<&'a str>), Vec<RoleRule<'a>>>,
}

impl<'a> RuleIndex<'a> {
    fn new(all: Vec<RoleRule<'a>>) -> Rc<Self> {
        let mut by_target: HashMap<_, Vec<_>> = HashMap::new();
        for entry in &all {
            for written in &entry.rule.resources {
                let mut parts = written.splitn(2, '/');
                let (resource, subresource) = (parts.next().unwrap_or_default(), parts.next());
                for group in &entry.rule.api_groups {
                    by_target.entry((&**group, resource, subresource)).or_default().push(*entry);
                }
            }
        }
        Rc::new(Self { all, by_target })
    }
}

/// A binding, after its namespace.
pub type ScopedBinding<'a> = (&'a str, &'a Binding);

pub struct Authorizer<'a> {
    rbac: &'a Rbac,
    /// The bindings that name each user.
    pub by_user: HashMap<&'a str, Vec<ScopedBinding<'a>>>,
    by_group: HashMap<&'a str, Vec<ScopedBinding<'a>>>,
    /// Each role is indexed when it is first needed, and all its users share the index.
    roles: RefCell<HashMap<&'a Key, Rc<RuleIndex<'a>>>>,
}

impl<'a> Authorizer<'a> {
    pub fn new(rbac: &'a Rbac) -> Self {
        Self::with(rbac, rbac.bindings.iter())
    }

    fn with(rbac: &'a Rbac, bindings: impl Iterator<Item = (&'a Key, &'a Binding)>) -> Self {
        let (by_user, by_group, roles) = Default::default();
        let mut authorizer = Self { rbac, by_user, by_group, roles };
        for ((namespace, _), binding) in bindings {
            for user in &binding.users {
                authorizer.by_user.entry(user).or_default().push((namespace, binding));
            }
            for group in &binding.groups {
                authorizer.by_group.entry(group).or_default().push((namespace, binding));
            }
        }
        authorizer
    }

    /// The bindings that name `user` or one of its groups.
    pub fn bindings_of(&self, user: &User) -> impl Iterator<Item = ScopedBinding<'a>> {
        let by_group = user.groups.iter().filter_map(|group| self.by_group.get(group.as_str()));
        self.by_user.get(user.name.as_str()).into_iter().chain(by_group).flatten().copied()
    }

    pub fn permissions(&self, user: &User) -> Permissions<'a> {
        let mut roles = BTreeMap::from([("", BTreeSet::new())]);
        for (namespace, binding) in self.bindings_of(user) {
            roles.entry(namespace).or_default().insert(&binding.role);
        }
        Permissions {
            is_superuser: user.groups.iter().any(|group| group == "system:masters"),
            scopes: roles.into_iter().map(|(name, roles)| (name, self.scope(roles))).collect(),
        }
    }

    fn scope(&self, roles: BTreeSet<&'a Key>) -> Scope<'a> {
        let mut indexes: Vec<_> = roles.iter().map(|key| self.index_of(key)).collect();
        if indexes.len() > MAX_SEPARATE_ROLES {
            indexes = vec![RuleIndex::new(indexes.iter().flat_map(|it| it.all.clone()).collect())];
        }
        Scope { roles, indexes }
    }

    fn index_of(&self, key: &'a Key) -> Rc<RuleIndex<'a>> {
        let build = || {
            let all = self.rbac.sources(key).into_iter().flat_map(|(key, role)| {
                role.rules.iter().map(move |rule| RoleRule { key, role, rule })
            });
            RuleIndex::new(all.collect())
        };
        self.roles.borrow_mut().entry(key).or_insert_with(build).clone()
    }
}

struct Scope<'a> {
    roles: BTreeSet<&'a Key>,
    indexes: Vec<Rc<RuleIndex<'a>>>,
}

/// What one user may do. A scope is a namespace, or the empty string for the whole cluster.
pub struct Permissions<'a> {
    is_superuser: bool,
    scopes: BTreeMap<&'a str, Scope<'a>>,
}

impl<'a> Permissions<'a> {
    /// The whole cluster, and then each namespace where the user has a binding.
    pub fn scopes(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.scopes.keys().copied()
    }

    pub fn roles_bound_in(&self, scope: &str) -> Option<&BTreeSet<&'a Key>> {
        self.scopes.get(scope).map(|scope| &scope.roles)
    }

    pub fn rules_bound_in(&self, scope: &str) -> impl Iterator<Item = RoleRule<'a>> {
        let indexes = self.scopes.get(scope).into_iter().flat_map(|scope| &scope.indexes);
        indexes.flat_map(|index| index.all.iter().copied())
    }

    /// The rules that apply in `scope`, including the cluster-wide ones.
    pub fn rules(&self, scope: &str) -> impl Iterator<Item = RoleRule<'a>> {
        self.indexes(scope).flat_map(|index| index.all.iter().copied())
    }

    fn indexes(&self, scope: &str) -> impl Iterator<Item = &Rc<RuleIndex<'a>>> {
        let namespaced = self.scopes.get(scope).filter(|_| !scope.is_empty());
        self.scopes.get("").into_iter().chain(namespaced).flat_map(|scope| &scope.indexes)
    }

    /// The rules that grant one of `verbs` on at least one object.
    pub fn rules_granting<'q>(
        &'q self,
        verbs: &'q [&str],
        GroupResource { group, resource }: &'q GroupResource,
        subresource: &'q str,
        scope: &'q str,
    ) -> impl Iterator<Item = RoleRule<'a>> {
        let subresource = Some(subresource).filter(|it| !it.is_empty());
        // `*/finalizers` is a wildcard. `deployments/*` is not.
        let targets = [group.as_str(), "*"].map(|group| {
            [(group, resource.as_str(), subresource), (group, "*", subresource), (group, "*", None)]
        });
        let rules = self.indexes(scope).flat_map(move |index| {
            targets.into_iter().flatten().filter_map(move |target| index.by_target.get(&target))
        });
        rules.flatten().copied().filter(move |it| verbs.iter().any(|verb| it.rule.has_verb(verb)))
    }

    /// Whether an access review would say yes.
    pub fn allows(&self, access: &Access) -> bool {
        let Access { verb, subresource, namespace, .. } = access;
        let (verbs, resource) = ([verb.as_str()], GroupResource::of(access));
        let mut rules = self.rules_granting(&verbs, &resource, subresource, namespace);
        self.is_superuser || rules.any(|it| it.rule.allows(access))
    }
}
