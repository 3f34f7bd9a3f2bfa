//! Evidence from objects that have blocking references: who wrote each?
//!
//! An object does not say. But its writer may write it, nearly always may read the owner, and often
//! shares a name with the field manager of the reference.

use std::collections::{BTreeMap, BTreeSet};

use owner_references_policy::{
    cluster::Access,
    words::{printable, quoted},
};
use ownerrefs_model::{
    kinds::{GroupResource, Kinds},
    manifest::Location,
    report::{Evidence, Likelihood, ObjectName, Origin},
};

use super::{
    accounts::{Account, Affinity, READ, Standing, WRITE},
    installation::Installation,
    needs::{Act, Needs, Sign},
};

const CONTROLLER_MANAGER: &str = "kube-controller-manager";
const STATEFUL_SET_CONTROLLER: &str = "system:serviceaccount:kube-system:statefulset-controller";
/// Field managers that tell nothing, since many programs have these names.
const COMMON_NAMES: [&str; 8] = [
    "controller",
    "controllermanager",
    "default",
    "gohttpclient",
    "main",
    "manager",
    "operator",
    "server",
];

/// References that the same account must have written.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Likeness {
    pub dependent: GroupResource,
    pub owner: GroupResource,
    /// Empty for a cluster-scoped dependent.
    pub namespace: String,
    /// Empty if it is not known.
    pub manager: String,
}

pub struct Examples {
    pub object: ObjectName,
    pub owner_kind: String,
    pub owner_names: BTreeSet<String>,
    pub count: usize,
    /// `None` in a cluster.
    pub location: Option<Location>,
}

pub type Stored = BTreeMap<Likeness, Examples>;

/// Counts one reference of `object`.
pub fn add(
    stored: &mut Stored,
    likeness: Likeness,
    object: (&ObjectName, Option<&Location>),
    owner: (&str, &str),
) {
    let ((object, location), (kind, name)) = (object, owner);
    let examples = stored.entry(likeness).or_insert_with(|| Examples {
        object: object.clone(),
        owner_kind: kind.into(),
        owner_names: BTreeSet::new(),
        count: 0,
        location: location.cloned(),
    });
    examples.count += 1;
    examples.owner_names.insert(name.into());
}

pub fn samples(installation: &Installation, kinds: &Kinds) -> Stored {
    let mut stored = Stored::new();
    for sample in &installation.samples {
        let dependent = kinds.resource(&sample.object.api_version, &sample.object.kind);
        let namespace =
            if kinds.is_cluster_scoped(&dependent) { "" } else { &sample.object.namespace };
        for reference in &sample.owners {
            let likeness = Likeness {
                dependent: dependent.clone(),
                owner: kinds.resource(&reference.api_version, &reference.kind),
                namespace: namespace.into(),
                manager: String::new(),
            };
            let object = (&sample.object, Some(&sample.location));
            add(&mut stored, likeness, object, (&reference.kind, &reference.name));
        }
    }
    stored
}

/// Returns the owner and an object of each likeness that no account fits.
pub fn judge<'s>(
    stored: &'s Stored,
    accounts: &[Account],
    kinds: &Kinds,
    needs: &mut Needs,
) -> Vec<(&'s GroupResource, &'s ObjectName)> {
    let mut by_scope: BTreeMap<(&GroupResource, &str), Vec<&Account>> = BTreeMap::new();
    for dependent in stored.keys().map(|it| &it.dependent).collect::<BTreeSet<_>>() {
        for account in accounts {
            let scopes = account.scopes().filter(|scope| account.may(WRITE, dependent, "", scope));
            let is_cluster_wide = account.may(WRITE, dependent, "", "");
            for scope in scopes.take(if is_cluster_wide { 1 } else { usize::MAX }) {
                by_scope.entry((dependent, scope)).or_default().push(account);
            }
        }
    }
    let mut unexplained = Vec::new();
    for (likeness, examples) in stored {
        let scopes = BTreeSet::from(["", likeness.namespace.as_str()]);
        let able =
            scopes.into_iter().filter_map(|scope| by_scope.get(&(&likeness.dependent, scope)));
        match likeness.writers(able.flatten().copied().collect()) {
            Some(writers) => {
                writers.into_iter().for_each(|it| blame(it, likeness, examples, kinds, needs))
            }
            None => unexplained.push((&likeness.owner, &examples.object)),
        }
    }
    unexplained
}

impl Likeness {
    /// Those of the `able` that fit best, and how sure that is. `None` if nobody fits.
    fn writers<'a>(
        &self,
        able: Vec<&'a Account<'a>>,
    ) -> Option<Vec<(&'a Account<'a>, Likelihood)>> {
        if self.manager == CONTROLLER_MANAGER {
            // Only from a claim template does Kubernetes copy references that are not its own.
            let is_from_template = self.dependent.resource == "persistentvolumeclaims"
                && self.owner.resource != "pods";
            let controller = able
                .into_iter()
                .filter(|it| is_from_template && it.user.name == STATEFUL_SET_CONTROLLER);
            return Some(controller.map(|account| (account, Likelihood::Certain)).collect());
        }
        let may =
            |account: &Account, verbs, resource| account.may(verbs, resource, "", &self.namespace);
        let rank = |account: &Account| -> (usize, Affinity) {
            let creates = may(account, &["create"], &self.dependent);
            (
                self.likeness_of_names(account),
                account.affinity(&self.owner, creates, &self.namespace),
            )
        };
        let mut fitting = able.clone();
        // The garbage collector may read and update anything, and makes no reference.
        fitting.retain(|account| {
            let (name, affinity) = rank(account);
            let is_plausible = affinity.names_owner
                || (affinity.creates && account.standing > Standing::Kubernetes);
            name > 0 || (is_plausible && may(account, READ, &self.owner))
        });
        let reads_owner = !fitting.is_empty();
        if !reads_owner {
            fitting = able.into_iter().filter(|it| it.standing > Standing::Kubernetes).collect();
        }
        let best = fitting.iter().map(|account| rank(account)).max()?;
        // An account with wildcards ranks low, and may yet be the writer.
        let has_rival = fitting.iter().any(|account| {
            let affinity = rank(account).1;
            affinity != best.1
                && affinity.creates
                && account.may(&["update"], &self.owner, "finalizers", &self.namespace)
        });
        let is_doubtful = has_rival && best.0 == 0 && !best.1.manages_owner;
        fitting.retain(|account| rank(account) == best && (best.1.creates || !is_doubtful));
        if fitting.iter().any(|account| account.standing == Standing::Kubernetes) {
            return Some(Vec::new());
        }
        let is_by_hand = self.manager.starts_with("kubectl") || self.manager == "helm";
        let likelihood = match (fitting.len(), best.0) {
            // A stored object may have been written by anyone. A sample is there for this input.
            _ if !reads_owner && !self.manager.is_empty() => return None,
            (1, 1..) if best.1.names_owner => Likelihood::Certain,
            (1, _) if !is_by_hand && !is_doubtful => Likelihood::Likely,
            _ => Likelihood::Possible,
        };
        Some(fitting.into_iter().map(|account| (account, likelihood)).collect())
    }

    /// 2 if the field manager has the account's name, 1 if one name holds the other, and otherwise 0.
    fn likeness_of_names(&self, account: &Account) -> usize {
        let [manager, name] = [self.manager.as_str(), account.short_name()]
            .map(|it| it.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), ""));
        let shorter = if manager.len() < name.len() { &manager } else { &name };
        let is_telling = !shorter.is_empty() && !COMMON_NAMES.contains(&shorter.as_str());
        match () {
            () if is_telling && manager == name => 2,
            () => usize::from(
                is_telling
                    && shorter.len() > 3
                    && manager.contains(shorter)
                    && name.contains(shorter),
            ),
        }
    }
}

fn blame(
    (account, sureness): (&Account, Likelihood),
    likeness: &Likeness,
    examples: &Examples,
    kinds: &Kinds,
    needs: &mut Needs,
) {
    let Likeness { dependent, owner, namespace, manager } = likeness;
    let Examples { object, owner_kind, owner_names, count, location } = examples;
    let from = if location.is_some() { Origin::Sample } else { Origin::Cluster };
    if from == Origin::Sample && account.standing != Standing::Reported {
        return;
    }
    let owner_kind = printable(owner_kind, 63);
    let mut show = |act: Act, name: &str, claim: String, sureness: Likelihood| {
        let access = Access { name: name.into(), ..act.access(kinds, namespace) };
        let Some(likelihood) = needs.seen(account, (&act, &access), dependent, kinds) else {
            return;
        };
        let likelihood = likelihood.min(sureness);
        let mut message = format!("{object} has a blocking reference to its {owner_kind}");
        if !manager.is_empty() {
            message += &format!(", set by the field manager {}", quoted(manager, 128));
        }
        if *count > 1 {
            message += &format!(", as do {} more", count - 1);
        }
        if sureness == Likelihood::Possible {
            message += "; someone else may have written it";
        }
        let evidence = Evidence { from, message, location: location.clone() };
        let sign = || Sign { likelihood, claim, evidence, object: Some(object.clone()) };
        needs.of(account, &act).shown_by(from, likelihood, sign);
    };

    let blocks = Act::Blocks(owner.clone());
    let is_refused = |name: &&String| {
        !account.allows(&Access { name: (*name).clone(), ..blocks.access(kinds, namespace) })
    };
    let name =
        owner_names.iter().find(is_refused).or(owner_names.first()).cloned().unwrap_or_default();
    let claim = match from {
        Origin::Sample => {
            format!("can write this {}, which blocks a {owner_kind}", printable(&object.kind, 63))
        }
        _ => format!("has made {} blocking owners", printable(&owner.resource, 63)),
    };
    show(blocks, &name, claim, sureness);
    // If it cannot create the dependent, it must have added the reference to one that existed.
    if from == Origin::Cluster && !account.may(&["create"], dependent, "", namespace) {
        let claim = format!("has given existing {} an owner", printable(&dependent.resource, 63));
        let adopts = Act::ChangesOwners(dependent.clone(), String::new());
        show(adopts, &object.name, claim, sureness.min(Likelihood::Likely));
    }
}
