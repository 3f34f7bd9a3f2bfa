//! Merges all that shows one missing grant into one finding, at the scope where the account is bound.

use std::collections::{BTreeMap, BTreeSet};

use owner_references_policy::{
    cluster::Access,
    words::{printable, role},
};
use ownerrefs_model::{
    kinds::{GroupResource, Kinds},
    report::{Evidence, Finding, Id, Likelihood, MissingGrant, ObjectName, Origin, Subject},
    words::counted,
};

use super::{
    accounts::{Account, CHANGE, READ, WRITE},
    installation::role_name,
};

/// How much of one origin's evidence a finding shows.
const SHOWN: usize = 3;

/// What someone does that takes a right.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Act {
    /// Blocks the deletion of such an owner.
    Blocks(GroupResource),
    /// Changes the references of such an object, through this subresource.
    ChangesOwners(GroupResource, String),
    /// Removes a guarded finalizer from such an object.
    RemovesFinalizer(GroupResource),
}

impl Act {
    pub fn access(&self, kinds: &Kinds, namespace: &str) -> Access {
        match self {
            Self::Blocks(resource) | Self::RemovesFinalizer(resource) => {
                kinds.finalizers(resource, namespace)
            }
            Self::ChangesOwners(resource, subresource) => {
                let namespace = if kinds.is_cluster_scoped(resource) { "" } else { namespace };
                resource.access("delete", subresource, namespace)
            }
        }
    }

    /// The names that the account's other rules confine the act to. A cure must not go beyond them.
    pub fn names(&self, account: &Account, namespace: &str) -> BTreeSet<String> {
        match self {
            Self::Blocks(owner) => account.names(READ, owner, namespace),
            Self::ChangesOwners(resource, _) | Self::RemovesFinalizer(resource) => {
                account.names(CHANGE, resource, namespace)
            }
        }
    }

    /// Where the account's other rules let it do this to `dependents`: cluster-wide, or else in
    /// each such namespace, whether or not it has been seen there.
    pub fn scopes<'a>(
        &self,
        account: &Account<'a>,
        dependents: &[GroupResource],
        kinds: &Kinds,
    ) -> Vec<&'a str> {
        let mut scopes: Vec<_> = match self {
            // The request has no namespace, so neither has the access review.
            Self::Blocks(_)
                if !dependents.is_empty()
                    && dependents.iter().all(|it| kinds.is_cluster_scoped(it)) =>
            {
                vec![""]
            }
            Self::Blocks(owner) => {
                let writes = account.scopes().filter(|scope| {
                    dependents.iter().any(|dependent| account.may(WRITE, dependent, "", scope))
                        || (dependents.is_empty()
                            && super::guesses::created(account, owner, scope).is_some())
                });
                let reads: Vec<_> =
                    writes.clone().filter(|it| account.may(READ, owner, "", it)).collect();
                if reads.is_empty() { writes.collect() } else { reads }
            }
            Self::ChangesOwners(resource, _) | Self::RemovesFinalizer(resource) => {
                account.scopes().filter(|scope| account.may(CHANGE, resource, "", scope)).collect()
            }
        };
        if scopes.first() == Some(&"") {
            scopes.truncate(1);
        }
        scopes
    }
}

/// One piece of evidence that a grant is missing.
pub struct Sign {
    pub likelihood: Likelihood,
    /// What the account does, to follow its name.
    pub claim: String,
    pub evidence: Evidence,
    pub object: Option<ObjectName>,
}

/// A missing grant.
#[derive(Default)]
pub struct Need {
    /// By namespace, the names to confine the grant to. None means every name.
    scopes: BTreeMap<String, BTreeSet<String>>,
    signs: Vec<Sign>,
    /// How many signs of each origin are not shown.
    more: BTreeMap<Origin, usize>,
}

impl Need {
    /// Notes that `account` lacks the right in `namespace`.
    pub fn lacks(&mut self, account: &Account, act: &Act, access: &Access) {
        let mut names = act.names(account, &access.namespace);
        if !names.is_empty() && !access.name.is_empty() && !names.contains(&access.name) {
            names.clear();
        }
        let known = self.scopes.entry(access.namespace.clone()).or_insert(names.clone());
        if names.is_empty() {
            known.clear();
        }
    }

    /// `sign` is called only if there is room to show it, or it is likelier than the others.
    pub fn shown_by(&mut self, from: Origin, likelihood: Likelihood, sign: impl FnOnce() -> Sign) {
        let alike =
            self.signs.iter().filter(|it| it.evidence.from == from && it.likelihood >= likelihood);
        if alike.count() >= SHOWN {
            *self.more.entry(from).or_default() += 1;
            return;
        }
        let sign = sign();
        if !self.signs.iter().any(|it| it.evidence == sign.evidence && it.likelihood >= likelihood)
        {
            self.signs.push(sign);
        }
    }

    pub fn likelihood(&self) -> Likelihood {
        self.signs.iter().map(|sign| sign.likelihood).max().unwrap_or(Likelihood::Possible)
    }

    /// Whether a cluster or its log shows it, so that it counts whatever the paths are.
    pub fn was_observed(&self) -> bool {
        self.signs.iter().any(|sign| sign.evidence.from >= Origin::AuditLog)
    }

    pub fn evidence(&self) -> Vec<Evidence> {
        let more = self.more.iter().map(|(&from, count)| Evidence {
            from,
            message: format!("and {count} more like this"),
            location: None,
        });
        let mut all: Vec<_> = self.signs.iter().map(|it| it.evidence.clone()).chain(more).collect();
        all.sort_by_key(|evidence| evidence.from);
        all
    }

    pub fn grants(&self, user: &str, act: &Act, kinds: &Kinds) -> Vec<MissingGrant> {
        let is_cluster_wide = self.scopes.get("").is_some_and(BTreeSet::is_empty);
        let scopes = self.scopes.iter().take(if is_cluster_wide { 1 } else { usize::MAX });
        let grants = scopes.flat_map(|(namespace, names)| {
            let names = names.iter().cloned().chain(names.is_empty().then(String::new));
            names.map(|name| MissingGrant {
                user: user.into(),
                access: Access { name, ..act.access(kinds, namespace) },
            })
        });
        grants.collect()
    }

    pub fn into_entry(self, account: &Account, act: &Act, kinds: &Kinds) -> Option<Finding> {
        let (grants, likelihood) = (self.grants(&account.user.name, act, kinds), self.likelihood());
        let first = &grants.first()?.access;
        let best = self.signs.iter().filter(|sign| sign.likelihood == likelihood);
        let best = best.min_by_key(|sign| sign.evidence.from)?;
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
            "{} {}, but may not {} {}: to {purpose} it needs {}{elsewhere}",
            printable(&account.user.name, 253),
            best.claim,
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
        let object = self.signs.iter().find_map(|sign| sign.object.clone());
        let subject = Subject { object, ..Subject::default() };
        Some(Finding {
            subject,
            grants,
            evidence,
            ..Finding::new(id, likelihood, message, location)
        })
    }
}

/// The role in the input that names the resource, where the missing rule belongs.
fn role_to_amend(account: &Account, missing: &Access) -> Option<Evidence> {
    let verbs = [READ, CHANGE].concat();
    let naming = account.rule_naming(&verbs, &GroupResource::of(missing), "", &missing.namespace);
    let is_reported = |location: &_| account.is_reported(location);
    let granted = naming
        .into_iter()
        .chain(
            account
                .rules(&missing.namespace)
                .filter(|it| it.rule.verbs.iter().any(|verb| verb == "create")),
        )
        .find(|granted| granted.location().as_ref().is_some_and(is_reported))?;
    let message = format!("{} lacks the rule", role_name(granted.key));
    Some(Evidence { from: Origin::Rules, message, location: granted.location() })
}

/// The missing grants of one installation, by user and act.
#[derive(Default)]
pub struct Needs {
    by_user: BTreeMap<String, BTreeMap<Act, Need>>,
    count: usize,
    /// What [`Self::seen`] has already worked out: whether a grant is missing in some other namespace.
    elsewhere: BTreeMap<(String, Act, GroupResource), bool>,
}

impl Needs {
    pub fn of(&mut self, account: &Account, act: &Act) -> &mut Need {
        let needs = self.by_user.entry(account.user.name.clone()).or_default();
        needs.entry(act.clone()).or_insert_with(|| {
            self.count += 1;
            Need::default()
        })
    }

    pub fn get(&self, user: &str, act: &Act) -> Option<&Need> {
        self.by_user.get(user)?.get(act)
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn into_users(self) -> impl Iterator<Item = (String, BTreeMap<Act, Need>)> {
        self.by_user.into_iter()
    }

    /// Takes refusals that name no owner as evidence for the account's likeliest needs to block one.
    pub fn bear_out(&mut self, account: &Account, refusals: &[Evidence]) {
        let all = self.by_user.get_mut(&account.user.name).into_iter().flatten();
        let blocking: Vec<_> =
            all.filter(|(act, _)| matches!(act, Act::Blocks(_))).map(|it| it.1).collect();
        let best = blocking.iter().map(|need| need.likelihood()).max();
        for need in blocking.into_iter().filter(|need| Some(need.likelihood()) == best) {
            let claim = need.signs.first().map(|sign| sign.claim.clone()).unwrap_or_default();
            for evidence in refusals.iter().cloned() {
                let (likelihood, claim) = (Likelihood::Likely, claim.clone());
                need.shown_by(Origin::AuditLog, likelihood, || Sign {
                    likelihood,
                    claim,
                    evidence,
                    object: None,
                });
            }
        }
    }

    /// Whether the account lacks the right to block some owner.
    pub fn blocks_anything(&self, account: &Account) -> bool {
        let mut acts = self.by_user.get(&account.user.name).into_iter().flat_map(BTreeMap::keys);
        acts.any(|act| matches!(act, Act::Blocks(_)))
    }

    pub fn has(&self, account: &Account, act: &Act) -> bool {
        self.get(&account.user.name, act).is_some()
    }

    /// Notes each scope where the account could do `act` but for the right. Returns whether there is any.
    pub fn wherever_bound(
        &mut self,
        account: &Account,
        act: &Act,
        dependents: &[GroupResource],
        kinds: &Kinds,
    ) -> bool {
        let scopes = act.scopes(account, dependents, kinds).into_iter();
        let missing = scopes.map(|scope| act.access(kinds, scope)).filter(|it| !account.covers(it));
        missing.map(|access| self.of(account, act).lacks(account, act, &access)).count() > 0
    }

    /// Notes that the account was seen to do `act`, which took `access`. Returns how likely that makes
    /// it that a grant is missing, or `None` if none is.
    pub fn seen(
        &mut self,
        account: &Account,
        (act, access): (&Act, &Access),
        dependent: &GroupResource,
        kinds: &Kinds,
    ) -> Option<Likelihood> {
        let is_allowed = match act.names(account, &access.namespace) {
            names if access.name.is_empty() && !names.is_empty() => {
                names.into_iter().all(|name| account.allows(&Access { name, ..access.clone() }))
            }
            _ => account.allows(access),
        };
        // Operators serve their own kinds in any namespace, but often own by a built-in one only at home.
        let is_custom = matches!(act, Act::Blocks(owner) if !owner.is_built_in());
        if is_allowed && (!is_custom || account.allows(&act.access(kinds, ""))) {
            return None;
        }
        let key = (account.user.name.clone(), act.clone(), dependent.clone());
        let is_missing_elsewhere = match self.elsewhere.get(&key) {
            Some(known) => *known,
            None => {
                let found =
                    self.wherever_bound(account, act, std::slice::from_ref(dependent), kinds);
                *self.elsewhere.entry(key).or_insert(found)
            }
        };
        if is_allowed {
            return is_missing_elsewhere.then_some(Likelihood::Likely);
        }
        self.of(account, act).lacks(account, act, access);
        Some(Likelihood::Certain)
    }
}
