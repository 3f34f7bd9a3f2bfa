//! Who is bound to what, indexed so that a question takes the same time however many roles there are.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use owner_references_policy::cluster::{Access, User};
use ownerrefs_model::{
    kinds::GroupResource,
    manifest::Location,
    rbac::{Binding, Key, PolicyRule, Role},
};

use super::installation::Installation;

pub const SERVICE_ACCOUNT: &str = "system:serviceaccount:";
pub const READ: &[&str] = &["get", "list", "watch"];
pub const WRITE: &[&str] = &["create", "update", "patch"];
pub const CHANGE: &[&str] = &["update", "patch"];

/// Up to this many roles in one scope keep their own indexes, which all accounts share.
const SHARED_ROLES: usize = 8;

/// A rule, with the role that it is written in.
#[derive(Clone, Copy)]
pub struct Granted<'a> {
    pub key: &'a Key,
    pub role: &'a Role,
    pub rule: &'a PolicyRule,
}

struct Rules<'a> {
    all: Vec<Granted<'a>>,
    /// By API group and resource, as they are written.
    index: HashMap<&'a str, HashMap<&'a str, Vec<Granted<'a>>>>,
}

impl<'a> Rules<'a> {
    fn new(all: Vec<Granted<'a>>) -> Rc<Self> {
        let mut index: HashMap<_, HashMap<_, Vec<_>>> = HashMap::new();
        for granted in &all {
            for group in &granted.rule.api_groups {
                let resources = index.entry(group.as_str()).or_default();
                for resource in &granted.rule.resources {
                    resources.entry(resource.as_str()).or_default().push(*granted);
                }
            }
        }
        Rc::new(Self { all, index })
    }
}

/// The bindings of an installation, by subject.
pub struct Directory<'a> {
    pub installation: &'a Installation,
    by_user: BTreeMap<&'a str, Vec<(&'a str, &'a Binding)>>,
    by_group: HashMap<&'a str, Vec<(&'a str, &'a Binding)>>,
    roles: RefCell<HashMap<&'a Key, Rc<Rules<'a>>>>,
}

impl<'a> Directory<'a> {
    pub fn new(installation: &'a Installation) -> Self {
        let (mut by_user, mut by_group) =
            (BTreeMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for ((namespace, _), binding) in &installation.rbac.bindings {
            let bound = (namespace.as_str(), binding);
            binding.users.iter().for_each(|user| by_user.entry(&**user).or_default().push(bound));
            binding
                .groups
                .iter()
                .for_each(|group| by_group.entry(&**group).or_default().push(bound));
        }
        // A workload's account may be bound through a group alone.
        installation.workloads.keys().for_each(|user| _ = by_user.entry(user).or_default());
        Self { installation, by_user, by_group, roles: RefCell::default() }
    }

    /// Everyone whom a binding or a workload names.
    pub fn accounts(&self) -> Vec<Account<'a>> {
        self.by_user.keys().map(|name| self.account(User::with_implicit_groups(name))).collect()
    }

    pub fn account(&self, user: User) -> Account<'a> {
        let direct = self.by_user.get(user.name.as_str()).map_or(&[][..], Vec::as_slice);
        let by_group = user.groups.iter().filter_map(|group| self.by_group.get(group.as_str()));
        let mut roles: BTreeMap<_, BTreeSet<_>> = [("", BTreeSet::new())].into();
        let mut standing = Standing::Kubernetes;
        for (namespace, binding) in direct.iter().chain(by_group.flatten()) {
            roles.entry(*namespace).or_default().insert(&binding.role);
            let role = self.installation.rbac.roles.get(&binding.role);
            let places = [binding.location.as_ref(), role.and_then(|role| role.location.as_ref())];
            if places.into_iter().flatten().any(|place| self.installation.is_reported(place)) {
                standing = Standing::Reported;
            }
        }
        if direct.iter().any(|(_, binding)| binding.location.is_some()) {
            standing = standing.max(Standing::Context);
        } else if !direct.is_empty() {
            standing = Standing::Kubernetes;
        }
        let scopes = roles.into_iter().map(|(namespace, keys)| (namespace, self.scope(keys)));
        Account { user, standing, scopes: scopes.collect(), installation: self.installation }
    }

    fn scope(&self, keys: BTreeSet<&'a Key>) -> Scope<'a> {
        let mut rules: Vec<_> = keys.iter().map(|key| self.rules(key)).collect();
        if rules.len() > SHARED_ROLES {
            rules = vec![Rules::new(rules.iter().flat_map(|rules| rules.all.clone()).collect())];
        }
        Scope { keys, rules }
    }

    fn rules(&self, key: &'a Key) -> Rc<Rules<'a>> {
        let build = || {
            let sources = self.installation.rbac.sources(key).into_iter();
            let all = sources.flat_map(|(key, role)| {
                role.rules.iter().map(move |rule| Granted { key, role, rule })
            });
            Rules::new(all.collect())
        };
        self.roles.borrow_mut().entry(key).or_insert_with(build).clone()
    }
}

/// Where an account's bindings come from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Only from the defaults of Kubernetes.
    Kubernetes,
    /// From `--from`, or from the cluster.
    Context,
    /// From the paths to lint.
    Reported,
}

struct Scope<'a> {
    keys: BTreeSet<&'a Key>,
    rules: Vec<Rc<Rules<'a>>>,
}

pub struct Account<'a> {
    pub user: User,
    pub standing: Standing,
    /// By namespace, which is empty for cluster-wide.
    scopes: BTreeMap<&'a str, Scope<'a>>,
    installation: &'a Installation,
}

impl<'a> Account<'a> {
    pub fn is_service_account(&self) -> bool {
        self.user.name.starts_with(SERVICE_ACCOUNT)
    }

    /// Whether a place is in the paths to lint.
    pub fn is_reported(&self, location: &Location) -> bool {
        self.installation.is_reported(location)
    }

    /// A ServiceAccount's name without its namespace.
    pub fn short_name(&self) -> &str {
        self.user.name.rsplit(':').next().unwrap_or_default()
    }

    /// Where it is bound: cluster-wide first, then each namespace.
    pub fn scopes(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.scopes.keys().copied()
    }

    /// The roles that are bound to it in exactly this scope.
    pub fn roles_in(&self, namespace: &str) -> Option<&BTreeSet<&'a Key>> {
        self.scopes.get(namespace).map(|scope| &scope.keys)
    }

    fn rules_for(&self, namespace: &str) -> impl Iterator<Item = &Rc<Rules<'a>>> {
        let own = self.scopes.get(namespace).filter(|_| !namespace.is_empty());
        self.scopes.get("").into_iter().chain(own).flat_map(|scope| &scope.rules)
    }

    /// All the rules that apply in `namespace`, or cluster-wide if it is empty.
    pub fn rules(&self, namespace: &str) -> impl Iterator<Item = Granted<'a>> {
        self.rules_for(namespace).flat_map(|rules| rules.all.iter().copied())
    }

    /// The rules that are bound to it in exactly this scope.
    pub fn own_rules(&self, namespace: &str) -> impl Iterator<Item = Granted<'a>> {
        let rules = self.scopes.get(namespace).into_iter().flat_map(|scope| &scope.rules);
        rules.flat_map(|rules| rules.all.iter().copied())
    }

    /// Whether any rule that grants one of `verbs`, for at least one name, satisfies `visit`.
    fn any_rule(
        &self,
        verbs: &[&str],
        (resource, subresource): (&GroupResource, &str),
        namespace: &str,
        mut visit: impl FnMut(Granted<'a>) -> bool,
    ) -> bool {
        let below = [&resource.resource, "*"].map(|plural| {
            if subresource.is_empty() { String::new() } else { format!("{plural}/{subresource}") }
        });
        let spellings: &[&str] = if subresource.is_empty() {
            &[&resource.resource, "*"]
        } else {
            &[&below[0], &below[1], "*"]
        };
        let in_groups = self.rules_for(namespace).flat_map(|rules| {
            [resource.group.as_str(), "*"].into_iter().filter_map(|group| rules.index.get(group))
        });
        let rules =
            in_groups.flat_map(|resources| spellings.iter().filter_map(|it| resources.get(it)));
        rules.flatten().any(|granted| {
            granted.rule.verbs.iter().any(|verb| verb == "*" || verbs.contains(&verb.as_str()))
                && visit(*granted)
        })
    }

    /// Whether it may do one of `verbs` to at least one object.
    pub fn may(
        &self,
        verbs: &[&str],
        resource: &GroupResource,
        subresource: &str,
        namespace: &str,
    ) -> bool {
        self.any_rule(verbs, (resource, subresource), namespace, |_| true)
    }

    pub fn may_anywhere(&self, verbs: &[&str], resource: &GroupResource) -> bool {
        self.scopes().any(|scope| self.may(verbs, resource, "", scope))
    }

    /// Whether it may do `access` to at least one object. Manifests do not tell the owners' names.
    pub fn covers(&self, access: &Access) -> bool {
        self.may(
            &[&access.verb],
            &GroupResource::of(access),
            &access.subresource,
            &access.namespace,
        )
    }

    /// Whether an access review would say yes.
    pub fn allows(&self, access: &Access) -> bool {
        let target = (&GroupResource::of(access), access.subresource.as_str());
        self.user.groups.iter().any(|group| group == "system:masters")
            || self
                .any_rule(&[&access.verb], target, &access.namespace, |it| it.rule.allows(access))
    }

    /// A rule that grants one of `verbs` and names the resource. A wildcard shows no intent.
    pub fn rule_naming(
        &self,
        verbs: &[&str],
        resource: &GroupResource,
        subresource: &str,
        namespace: &str,
    ) -> Option<Granted<'a>> {
        let mut found = None;
        self.any_rule(verbs, (resource, subresource), namespace, |granted| {
            let is_named = granted.rule.api_groups.contains(&resource.group)
                && (!resource.is_built_in() || !granted.rule.resources.iter().any(|it| it == "*"));
            found = is_named.then_some(granted);
            is_named
        });
        found
    }

    /// The names that all its rules for `verbs` are confined to. Empty if any is not confined.
    pub fn names(
        &self,
        verbs: &[&str],
        resource: &GroupResource,
        namespace: &str,
    ) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        let is_open = self.any_rule(verbs, (resource, ""), namespace, |granted| {
            names.extend(granted.rule.resource_names.iter().cloned());
            granted.rule.resource_names.is_empty()
        });
        if is_open { BTreeSet::new() } else { names }
    }

    /// How much its rules look like those of the one who makes `owner`s own `dependent`s.
    pub fn affinity(&self, owner: &GroupResource, creates: bool, namespace: &str) -> Affinity {
        let names =
            |verbs, subresource| self.rule_naming(verbs, owner, subresource, namespace).is_some();
        Affinity {
            names_owner: names(READ, ""),
            creates,
            manages_owner: names(CHANGE, "status") || names(CHANGE, "finalizers"),
        }
    }
}

/// The fields are in the order of their weight.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Affinity {
    pub names_owner: bool,
    pub creates: bool,
    pub manages_owner: bool,
}

impl Granted<'_> {
    /// `None` for a default role, and for one in a cluster.
    pub fn location(&self) -> Option<Location> {
        let role =
            self.role.location.clone().filter(|it| &*it.file != crate::sources::cluster::PLACE)?;
        Some(Location { line: self.rule.line.unwrap_or(role.line), ..role })
    }
}
