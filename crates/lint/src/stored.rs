//! Evidence from the blocking references in a cluster's objects, or in samples among the manifests.
//!
//! An object does not say who wrote it. But its writer may write it, nearly always may read the
//! owner, and often has the name of the reference's field manager.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use owner_references_policy::text::{printable, quoted};
use ownerrefs_model::{
    kinds::{GroupResource, Kinds},
    report::{Evidence, Likelihood, Origin},
    snapshot::{Object, Snapshot},
};

use crate::{
    accounts::{Account, Affinity, Provenance, READ, WRITE},
    needs::{Act, Clue, Needs},
    remarks::Remarks,
};

const CONTROLLER_MANAGER: &str = "kube-controller-manager";
const STATEFUL_SET_CONTROLLER: &str = "system:serviceaccount:kube-system:statefulset-controller";
/// Many programs have these names, so they do not identify an account.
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

pub struct ClusterObjects<'a> {
    pub references: StoredReferences<'a>,
    /// The resources that have objects. Empty unless every resource could be listed.
    in_use: HashSet<GroupResource>,
}

impl<'a> ClusterObjects<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let (objects, kinds) = (snapshot.objects().iter(), &snapshot.kinds);
        let listed = objects.clone().filter(|_| snapshot.coverage.is_complete());
        let in_use = listed.map(|it| kinds.resource(&it.api_version, &it.kind)).collect();
        Self { references: StoredReferences::new(objects, kinds), in_use }
    }

    /// Whether we would have seen it if anyone set blocking references to `owner`.
    pub fn would_show(&self, owner: &GroupResource) -> bool {
        self.in_use.contains(owner)
    }
}

/// References that agree in all of this are assumed to have the same writer.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pattern<'a> {
    dependent: GroupResource,
    owner: GroupResource,
    /// Empty for a cluster-scoped dependent.
    namespace: &'a str,
    /// The field manager that set the reference. `None` in a sample.
    manager: Option<&'a str>,
}

/// The references of one pattern.
struct Occurrences<'a> {
    first: &'a Object,
    owner_kind: &'a str,
    owner_names: BTreeSet<&'a str>,
    count: usize,
}

pub struct StoredReferences<'a>(BTreeMap<Pattern<'a>, Occurrences<'a>>);

impl<'a> StoredReferences<'a> {
    pub fn new(objects: impl Iterator<Item = &'a Object>, kinds: &Kinds) -> Self {
        let mut patterns = BTreeMap::new();
        for object in objects {
            for reference in object.references().iter().filter(|it| it.is_blocking()) {
                let dependent = kinds.resource(&object.api_version, &object.kind);
                let is_namespaced = !kinds.is_cluster_scoped(&dependent);
                // `unknown` is what Kubernetes calls a field manager that has no name.
                let manager = object.manager_of_reference(reference).unwrap_or("unknown");
                let pattern = Pattern {
                    owner: kinds.resource(&reference.api_version, &reference.kind),
                    namespace: if is_namespaced { &object.namespace } else { "" },
                    manager: object.location.is_none().then_some(manager),
                    dependent,
                };
                let (owner_kind, owner_names) = (&*reference.kind, BTreeSet::new());
                let none_yet = Occurrences { first: object, owner_kind, owner_names, count: 0 };
                let occurrences = patterns.entry(pattern).or_insert(none_yet);
                occurrences.count += 1;
                occurrences.owner_names.insert(&reference.name);
            }
        }
        Self(patterns)
    }

    pub fn judge(&self, accounts: &[Account], needs: &mut Needs, remarks: &mut Remarks) {
        // The accounts that may write each dependent, by scope.
        let mut permitted: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for dependent in self.0.keys().map(|it| &it.dependent).collect::<BTreeSet<_>>() {
            for account in accounts {
                for scope in account.scopes_where(|scope| account.may(WRITE, dependent, scope)) {
                    permitted.entry((dependent, scope)).or_default().push(account);
                }
            }
        }
        for (pattern, occurrences) in &self.0 {
            let scopes = BTreeSet::from(["", pattern.namespace]).into_iter();
            let permitted = scopes.filter_map(|scope| permitted.get(&(&pattern.dependent, scope)));
            match pattern.writers(permitted.flatten().copied().collect()) {
                Some((writers, likelihood)) => {
                    writers.iter().for_each(|it| pattern.blame(it, likelihood, occurrences, needs));
                }
                None => {
                    needs.doubts.unattributed_owners.insert(pattern.owner.resource.clone());
                    remarks.objects_without_writer.insert(occurrences.first.name().to_string());
                }
            }
        }
    }
}

/// How an account's name compares with that of a field manager.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NameMatch {
    Unrelated,
    Partial,
    Exact,
}

impl Pattern<'_> {
    /// The `permitted` accounts that fit best, and how likely it is that they wrote the references.
    /// The list is empty if Kubernetes itself did. `None` if nobody fits.
    fn writers<'a>(
        &self,
        mut permitted: Vec<&'a Account<'a>>,
    ) -> Option<(Vec<&'a Account<'a>>, Likelihood)> {
        let Self { dependent, owner, namespace, manager } = self;
        if *manager == Some(CONTROLLER_MANAGER) {
            // Kubernetes has the permissions for its own references. It may lack them only for
            // those that it copies from a StatefulSet's claim template.
            let is_copied =
                dependent.resource == "persistentvolumeclaims" && owner.resource != "pods";
            permitted.retain(|it| is_copied && it.user.name == STATEFUL_SET_CONTROLLER);
            return Some((permitted, Likelihood::Certain));
        }
        let mut fitting: Vec<_> = permitted.iter().copied().filter(|it| self.fits(it)).collect();
        if fitting.is_empty() {
            // A sample is assumed to be by one of the input's accounts, even if none may read the owner.
            fitting =
                permitted.into_iter().filter(|it| it.provenance > Provenance::Default).collect();
            fitting.retain(|_| manager.is_none());
        }
        let (name_match, affinity) = fitting.iter().map(|account| self.rank(account)).max()?;
        // An account with wildcards ranks low. If it has the permission, it may still be the writer.
        let has_rival = fitting.iter().any(|account| {
            let (_, other) = self.rank(account);
            let finalizers = owner.access("update", "finalizers", namespace);
            other != affinity && other.creates_dependent && account.covers(&finalizers)
        });
        let is_doubtful =
            has_rival && name_match == NameMatch::Unrelated && !affinity.manages_owner;
        let is_plausible = affinity.creates_dependent || !is_doubtful;
        fitting.retain(|account| is_plausible && self.rank(account) == (name_match, affinity));
        if fitting.iter().any(|account| account.provenance == Provenance::Default) {
            fitting.clear();
        }
        let is_by_hand = manager.is_some_and(|it| it.starts_with("kubectl") || it == "helm");
        let likelihood = match fitting[..] {
            [_] if name_match > NameMatch::Unrelated && affinity.names_owner => Likelihood::Certain,
            [_] if !is_by_hand && !is_doubtful => Likelihood::Likely,
            _ => Likelihood::Possible,
        };
        Some((fitting, likelihood))
    }

    fn fits(&self, account: &Account) -> bool {
        let (name_match, affinity) = self.rank(account);
        // The garbage collector may read and update anything, so that alone is not enough.
        let has_purpose = affinity.names_owner
            || (affinity.creates_dependent && account.provenance > Provenance::Default);
        name_match > NameMatch::Unrelated
            || (has_purpose && account.may(READ, &self.owner, self.namespace))
    }

    fn rank(&self, account: &Account) -> (NameMatch, Affinity) {
        let creates = account.may(&["create"], &self.dependent, self.namespace);
        (self.name_match(account), account.affinity(&self.owner, creates, self.namespace))
    }

    fn name_match(&self, account: &Account) -> NameMatch {
        let mut names = [self.manager.unwrap_or_default(), account.short_name()]
            .map(|it| it.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), ""));
        names.sort_by_key(String::len);
        match names.each_ref().map(String::as_str) {
            [shorter, _] if shorter.is_empty() || COMMON_NAMES.contains(&shorter) => {
                NameMatch::Unrelated
            }
            [shorter, longer] if shorter == longer => NameMatch::Exact,
            [shorter, longer] if shorter.len() > 3 && longer.contains(shorter) => {
                NameMatch::Partial
            }
            _ => NameMatch::Unrelated,
        }
    }

    /// Records what `account` lacks, given that it wrote the references with this `likelihood`.
    fn blame(
        &self,
        account: &Account,
        likelihood: Likelihood,
        found: &Occurrences,
        needs: &mut Needs,
    ) {
        let Self { dependent, owner, namespace, manager } = self;
        let from = if manager.is_some() { Origin::Cluster } else { Origin::Sample };
        if from == Origin::Sample && account.provenance != Provenance::Reported {
            return;
        }
        let (object, owner_kind) = (found.first.name(), printable(found.owner_kind, 63));
        let mut message = format!("{object} has a blocking reference to its {owner_kind}");
        if let Some(manager) = manager {
            message += &format!(", set by the field manager {}", quoted(manager, 128));
        }
        if found.count > 1 {
            message += &format!(", as do {} more", found.count - 1);
        }
        if likelihood == Likelihood::Possible {
            message += "; someone else may have written it";
        }
        let evidence = Evidence { from, message, location: found.first.location.clone() };
        let mut record = |act: Act, names: &[&str], claim, at_most: Likelihood| {
            let access = account.first_denied(act.access(needs.kinds, namespace), names);
            if let Some(observed) = needs.add_observed(account, &act, &access, dependent) {
                let (evidence, object) = (evidence.clone(), Some(object.clone()));
                let clue = Clue { likelihood: observed.min(at_most), claim, evidence, object };
                needs.entry(account, &act).add(clue);
            }
        };

        let claim = if from == Origin::Sample {
            format!("can write this {}, which blocks a {owner_kind}", printable(&object.kind, 63))
        } else {
            format!("has made {} blocking owners", printable(&owner.resource, 63))
        };
        let owner_names = Vec::from_iter(found.owner_names.iter().copied());
        record(Act::Blocks(owner.clone()), &owner_names, claim, likelihood);
        // If it cannot create the dependent, it must have added the reference to one that existed.
        if from == Origin::Cluster && !account.may(&["create"], dependent, namespace) {
            let claim =
                format!("has given existing {} an owner", printable(&dependent.resource, 63));
            let adopts = Act::ChangesOwners(dependent.clone(), String::new());
            record(adopts, &[&object.name], claim, likelihood.min(Likelihood::Likely));
        }
    }
}
