//! A ServiceAccount's user name is `system:serviceaccount:NAMESPACE:NAME`. Under any shorter name it
//! is judged as a User, and a grant to that User does nothing for the ServiceAccount.

use std::collections::BTreeSet;

use owner_references_policy::{
    policy::Decision,
    text::{printable, quoted},
};
use ownerrefs_model::{
    fix,
    rbac::{Rbac, SERVICE_ACCOUNT_PREFIX},
    words::some_of,
};

/// The user names of the ServiceAccounts that bindings name, apart from Kubernetes' default bindings.
pub fn service_accounts(rbac: &Rbac) -> BTreeSet<&str> {
    let given = rbac.bindings.values().filter(|binding| binding.location.is_some());
    let users = given.flat_map(|binding| &binding.users).map(String::as_str);
    users.filter(|user| user.starts_with(SERVICE_ACCOUNT_PREFIX)).collect()
}

/// The ServiceAccounts that a requester may have been meant to be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AccountHint {
    /// Their user names. Empty if no binding names one.
    pub accounts: Vec<String>,
    /// What is odd about the requester.
    pub problem: String,
}

impl AccountHint {
    pub fn from_cluster(rbac: &Rbac, user: &str, decision: &Decision) -> Option<Self> {
        Self::by_name(rbac, user, decision).or_else(|| Self::for_bare_name(rbac, user, decision))
    }

    /// The bound ServiceAccounts that have the requester's name, if it is not one itself.
    fn by_name(rbac: &Rbac, user: &str, decision: &Decision) -> Option<Self> {
        if let Some(meant) = meant_account(user) {
            return Some(Self { accounts: vec![meant], problem: judged_as_user(user) });
        }
        let bound: BTreeSet<_> =
            rbac.bindings.values().flat_map(|binding| &binding.users).collect();
        let account = user.strip_prefix(SERVICE_ACCOUNT_PREFIX).filter(|it| it.contains(':'));
        if account.is_some() && !is_unbound_and_lacking(rbac, user, decision) {
            return None;
        }
        let name = user.rsplit([':', '/']).next();
        let namesakes = bound.into_iter().filter(|bound| {
            bound.starts_with(SERVICE_ACCOUNT_PREFIX) && bound.rsplit(':').next() == name
        });
        let problem = match account {
            Some(_) => format!("no binding names {}", printable(user, 253)),
            None => judged_as_user(user),
        };
        Self::new(problem, namesakes.map(String::as_str))
    }

    /// [`Self::by_name`], or else every bound ServiceAccount if a grant is missing for a requester
    /// whom no binding names. That suits a few files, and not a whole cluster.
    pub fn from_files(rbac: &Rbac, user: &str, decision: &Decision) -> Option<Self> {
        let kind = if user.starts_with(SERVICE_ACCOUNT_PREFIX) { "" } else { "the User " };
        let problem = format!("no binding names {kind}{}", quoted(user, 253));
        let any = Self::new(problem, service_accounts(rbac));
        let any = any.filter(|_| is_unbound_and_lacking(rbac, user, decision));
        let hint = Self::by_name(rbac, user, decision).or(any);
        hint.or_else(|| Self::for_bare_name(rbac, user, decision))
    }

    /// For a name that could be a ServiceAccount's without its prefix. A binding from the printed fix proves nothing.
    fn for_bare_name(rbac: &Rbac, user: &str, decision: &Decision) -> Option<Self> {
        let is_bare = !user.starts_with("system:") && !user.contains('@');
        let bindings = rbac.bindings.iter().filter(|(_, it)| it.users.iter().any(|it| it == user));
        let names = Vec::from_iter(bindings.map(|((_, name), _)| name));
        let is_in_question = !names.is_empty() || lacks_grant(user, decision);
        (is_bare && is_in_question && names.iter().all(|it| it.starts_with(fix::NAME_PREFIX)))
            .then(|| Self { accounts: Vec::new(), problem: judged_as_user(user) })
    }

    fn new<'a>(problem: String, accounts: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let accounts: Vec<String> = accounts.into_iter().map(Into::into).collect();
        (!accounts.is_empty()).then_some(Self { accounts, problem })
    }

    /// The problem, and the first few accounts, each after `prefix`.
    pub fn message(&self, prefix: &str) -> String {
        let accounts = self.accounts.iter().map(|it| format!("{prefix}{}", printable(it, 253)));
        let offer = match self.accounts.len() {
            0 => {
                let pattern = format!("{prefix}{SERVICE_ACCOUNT_PREFIX}NAMESPACE:NAME");
                return format!("{}. For a ServiceAccount, write {pattern}", self.problem);
            }
            1 => "For a ServiceAccount, did you mean",
            _ => "For a ServiceAccount, did you mean one of",
        };
        format!("{}. {offer} {}?", self.problem, some_of(accounts))
    }
}

/// The user name that was meant by `system:serviceaccounts:NAMESPACE:NAME`, which nobody has. No fix may grant to that name.
pub fn meant_account(user: &str) -> Option<String> {
    let account = user.strip_prefix("system:serviceaccounts:").filter(|it| it.contains(':'))?;
    Some(format!("{SERVICE_ACCOUNT_PREFIX}{account}"))
}

pub fn lacks_grant(user: &str, decision: &Decision) -> bool {
    let mut grants = decision.findings.iter().filter_map(|(_, finding)| finding.grant());
    grants.any(|grant| grant.user == user)
}

fn is_unbound_and_lacking(rbac: &Rbac, user: &str, decision: &Decision) -> bool {
    let mut bound = rbac.bindings.values().flat_map(|binding| &binding.users);
    lacks_grant(user, decision) && !bound.any(|bound| bound == user)
}

fn judged_as_user(user: &str) -> String {
    let user = quoted(user, 253);
    format!(
        "{user} is judged as a User, and a grant to that User does nothing for a ServiceAccount"
    )
}
