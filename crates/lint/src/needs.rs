//! Collects the evidence for each missing permission, and makes one finding of it.

use std::collections::{BTreeMap, BTreeSet};

use owner_references_policy::{cluster::Access, policy::words::role, text::printable};
use ownerrefs_model::{
    installation::role_name,
    kinds::{GroupResource, Kinds},
    report::{Evidence, Finding, Id, Likelihood, MissingGrant, ObjectName, Origin, Subject},
    words::counted,
};

use crate::{
    accounts::{Account, CHANGE, READ, WRITE},
    remarks::Doubts,
};

/// How many clues of one origin a finding shows.
const MAX_SHOWN: usize = 3;

/// Something that an account does, and that the policy asks a permission for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Act {
    /// It sets a blocking reference to an owner of this resource.
    Blocks(GroupResource),
    /// It changes the owner references of an existing object, through this subresource.
    ChangesOwners(GroupResource, String),
    /// It removes a guarded finalizer from an object.
    RemovesFinalizer(GroupResource),
}

impl Act {
    /// The permission that the act takes in `namespace`.
    pub fn access(&self, kinds: &Kinds, namespace: &str) -> Access {
        let access = kinds.finalizers(self.resource(), namespace);
        let Self::ChangesOwners(_, subresource) = self else { return access };
        Access { verb: "delete".into(), subresource: subresource.clone(), ..access }
    }

    fn resource(&self) -> &GroupResource {
        let (Self::Blocks(it) | Self::ChangesOwners(it, _) | Self::RemovesFinalizer(it)) = self;
        it
    }

    /// The `resourceNames` that the account's other rules limit the act to. A new rule gets the same.
    fn names(&self, account: &Account, scope: &str) -> BTreeSet<String> {
        let verbs = if matches!(self, Self::Blocks(_)) { READ } else { CHANGE };
        account.names(verbs, self.resource(), scope)
    }

    /// Where the account's other rules let it do this to `dependents`, whether or not it was seen there.
    fn scopes<'a>(&self, account: &Account<'a>, dependents: &[GroupResource]) -> Vec<&'a str> {
        let Self::Blocks(owner) = self else {
            return account.scopes_where(|scope| account.may(CHANGE, self.resource(), scope));
        };
        // The write of a cluster-scoped dependent has no namespace, so neither has its access review.
        if !dependents.is_empty() && dependents.iter().all(|it| account.kinds.is_cluster_scoped(it))
        {
            return vec![""];
        }
        let writes = |scope: &str| match dependents {
            [] => account.creates_dependents(owner, scope),
            _ => dependents.iter().any(|dependent| account.may(WRITE, dependent, scope)),
        };
        let with_owner = account.scopes_where(|it| writes(it) && account.may(READ, owner, it));
        if with_owner.is_empty() { account.scopes_where(writes) } else { with_owner }
    }
}

pub struct Clue {
    pub likelihood: Likelihood,
    /// What the account does. In the finding's message, this follows the account's name.
    pub claim: String,
    pub evidence: Evidence,
    pub object: Option<ObjectName>,
}

/// The permission that one account lacks for one act.
#[derive(Default)]
pub struct Need {
    /// For each scope, the `resourceNames` to grant it for. An empty set means all names.
    scopes: BTreeMap<String, BTreeSet<String>>,
    clues: Vec<Clue>,
    /// How many clues of each origin were left out.
    omitted: BTreeMap<Origin, usize>,
}

impl Need {
    /// Keeps a new clue, unless its origin already has enough that are at least as likely.
    pub fn add(&mut self, clue: Clue) {
        let from = clue.evidence.from;
        let as_likely = self.clues.iter().filter(|it| it.likelihood >= clue.likelihood);
        let mut shown = as_likely.map(|it| &it.evidence).filter(|it| it.from == from);
        if shown.clone().count() >= MAX_SHOWN {
            *self.omitted.entry(from).or_default() += 1;
        } else if !shown.any(|it| *it == clue.evidence) {
            self.clues.push(clue);
        }
    }

    pub fn likelihood(&self) -> Likelihood {
        self.clues.iter().map(|clue| clue.likelihood).max().unwrap_or(Likelihood::Possible)
    }

    /// Whether a cluster or its log shows it. If so, it is reported for any account.
    pub fn was_observed(&self) -> bool {
        self.clues.iter().any(|it| matches!(it.evidence.from, Origin::AuditLog | Origin::Cluster))
    }

    pub fn evidence(&self) -> Vec<Evidence> {
        let mut all: Vec<_> = self.clues.iter().map(|it| it.evidence.clone()).collect();
        for (&from, count) in &self.omitted {
            let message = format!("and {count} more like this");
            all.push(Evidence { from, message, location: None });
        }
        all.sort_by_key(|evidence| evidence.from);
        all
    }

    pub fn grants(&self, user: &str, act: &Act, kinds: &Kinds) -> Vec<MissingGrant> {
        let is_cluster_wide = self.scopes.get("").is_some_and(BTreeSet::is_empty);
        let scopes = self.scopes.iter().filter(|(scope, _)| scope.is_empty() || !is_cluster_wide);
        scopes.flat_map(|(it, names)| grants_for(user, act.access(kinds, it), names)).collect()
    }

    pub fn to_finding(&self, account: &Account, act: &Act) -> Option<Finding> {
        let grants = self.grants(&account.user.name, act, account.kinds);
        let likelihood = self.likelihood();
        let first = &grants.first()?.access;
        let likeliest = self.clues.iter().filter(|clue| clue.likelihood == likelihood);
        let claim = &likeliest.min_by_key(|clue| clue.evidence.from)?.claim;
        let (id, purpose) = match act {
            Act::Blocks(_) => (Id::MissingFinalizersRule, "block the deletion of such an owner"),
            Act::RemovesFinalizer(_) => (Id::MissingFinalizersRule, "remove that finalizer"),
            Act::ChangesOwners(..) => (Id::MissingDeleteRule, "change an existing object's owners"),
        };
        let namespaces: BTreeSet<_> = grants.iter().map(|grant| &grant.access.namespace).collect();
        let elsewhere = match namespaces.len() - 1 {
            0 => String::new(),
            more => format!(", and the same in {}", counted(more, "more namespace")),
        };
        let message = format!(
            "{} {claim}, but may not {} {}: to {purpose} it needs {}{elsewhere}",
            printable(&account.user.name, 253),
            first.verb,
            printable(&first.rbac_resource(), 253),
            role(first)
        );

        let mut evidence = self.evidence();
        if evidence.iter().all(|it| it.from != Origin::Rules) {
            evidence.extend(role_to_amend(account, first));
            evidence.sort_by_key(|evidence| evidence.from);
        }
        let location = evidence.iter().find_map(|it| it.location.clone());
        let object = self.clues.iter().find_map(|clue| clue.object.clone());
        let subject = Subject { object, ..Subject::default() };
        let finding = Finding::new(id, likelihood, message, location);
        Some(Finding { grants, evidence, subject, ..finding })
    }
}

/// One grant for each of `names`, or one for all names if there are none.
pub fn grants_for<'a>(
    user: &str,
    access: Access,
    names: impl IntoIterator<Item = &'a String>,
) -> Vec<MissingGrant> {
    let named = |name: &String| Access { name: name.clone(), ..access.clone() };
    let named: Vec<_> = names.into_iter().map(named).collect();
    let all = if named.is_empty() { vec![access] } else { named };
    all.into_iter().map(|access| MissingGrant { user: user.into(), access }).collect()
}

/// Where the missing rule belongs: in the role that names its resource, or else in one that creates objects.
fn role_to_amend(account: &Account, missing: &Access) -> Option<Evidence> {
    let (verbs, scope) = ([READ, CHANGE].concat(), &missing.namespace);
    let naming = account.rule_naming(&verbs, &GroupResource::of(missing), "", scope);
    let creating = account.rules(scope).filter(|it| it.rule.verbs.iter().any(|it| it == "create"));
    let mut candidates = naming.into_iter().chain(creating);
    let rule = candidates.find(|it| account.installation.is_reported(it.location().as_ref()))?;
    let message = format!("{} lacks the rule", role_name(rule.key));
    Some(Evidence { from: Origin::Rules, message, location: rule.location() })
}

/// The missing permissions of one installation.
pub struct Needs<'a> {
    pub kinds: &'a Kinds,
    pub by_user: BTreeMap<String, BTreeMap<Act, Need>>,
    pub count: usize,
    pub doubts: Doubts,
    /// The answers of [`Self::add_all`], by user, act and dependent.
    lacks_somewhere: BTreeMap<(String, Act, GroupResource), bool>,
}

impl<'a> Needs<'a> {
    pub fn new(kinds: &'a Kinds) -> Self {
        let (by_user, count, doubts, lacks_somewhere) = Default::default();
        Self { kinds, by_user, count, doubts, lacks_somewhere }
    }

    pub fn entry(&mut self, account: &Account, act: &Act) -> &mut Need {
        let needs = self.by_user.entry(account.user.name.clone()).or_default();
        needs.entry(act.clone()).or_insert_with(|| {
            self.count += 1;
            Need::default()
        })
    }

    pub fn get(&self, user: &str, act: &Act) -> Option<&Need> {
        self.by_user.get(user)?.get(act)
    }

    /// Whether `user` lacks the permission to block some owner.
    pub fn blocks_anything(&self, user: &str) -> bool {
        let mut acts = self.by_user.get(user).into_iter().flat_map(BTreeMap::keys);
        acts.any(|act| matches!(act, Act::Blocks(_)))
    }

    pub fn add(&mut self, account: &Account, act: &Act, access: &Access) {
        let mut names = act.names(account, &access.namespace);
        if !access.name.is_empty() && !names.contains(&access.name) {
            names.clear();
        }
        let scopes = &mut self.entry(account, act).scopes;
        if names.is_empty() || !scopes.contains_key(&access.namespace) {
            scopes.insert(access.namespace.clone(), names);
        }
    }

    /// Records each scope where only the permission for `act` is missing. Returns whether there is one.
    pub fn add_all(&mut self, account: &Account, act: &Act, dependents: &[GroupResource]) -> bool {
        let scopes = act.scopes(account, dependents).into_iter();
        let needed = scopes.map(|scope| act.access(self.kinds, scope));
        let missing: Vec<_> = needed.filter(|access| !account.covers(access)).collect();
        missing.iter().for_each(|access| self.add(account, act, access));
        !missing.is_empty()
    }

    /// Records that the account was seen to do `act` to `dependent`, which took `access`. Returns
    /// `Certain` if it lacks that, `Likely` if it lacks it only in other scopes, and otherwise `None`.
    pub fn add_observed(
        &mut self,
        account: &Account,
        act: &Act,
        access: &Access,
        dependent: &GroupResource,
    ) -> Option<Likelihood> {
        let is_allowed = match act.names(account, &access.namespace) {
            names if access.name.is_empty() && !names.is_empty() => {
                names.into_iter().all(|name| account.allows(&Access { name, ..access.clone() }))
            }
            _ => account.allows(access),
        };
        // An operator serves its custom resources in every namespace. A built-in owner, such as its
        // own Deployment, often exists in one namespace only, so the others are not checked.
        let is_custom = matches!(act, Act::Blocks(owner) if !owner.is_built_in());
        if is_allowed && (!is_custom || account.allows(&act.access(self.kinds, ""))) {
            return None;
        }
        let key = (account.user.name.clone(), act.clone(), dependent.clone());
        let known = self.lacks_somewhere.get(&key).copied();
        let dependents = std::slice::from_ref(dependent);
        let lacks_somewhere = known.unwrap_or_else(|| self.add_all(account, act, dependents));
        self.lacks_somewhere.insert(key, lacks_somewhere);
        if is_allowed {
            return lacks_somewhere.then_some(Likelihood::Likely);
        }
        self.add(account, act, access);
        Some(Likelihood::Certain)
    }

    /// Counts refusals that name no owner as evidence for the user's likeliest needs to block one.
    pub fn add_refusals(&mut self, user: &str, refusals: &[Evidence]) {
        let all = self.by_user.get_mut(user).into_iter().flatten();
        let blocking: Vec<_> = all.filter(|(act, _)| matches!(act, Act::Blocks(_))).collect();
        let highest = blocking.iter().map(|(_, need)| need.likelihood()).max();
        for (_, need) in blocking.into_iter().filter(|(_, it)| Some(it.likelihood()) == highest) {
            for evidence in refusals.iter().cloned() {
                let claim = need.clues.first().map(|clue| clue.claim.clone()).unwrap_or_default();
                need.add(Clue { likelihood: Likelihood::Likely, claim, evidence, object: None });
            }
        }
    }
}
