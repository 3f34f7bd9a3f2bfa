//! Who owns, uses and contains whom. Each reference and link leads to one object at most, so the
//! graph stays as small as its input, whatever names and UIDs repeat.

use std::{collections::HashMap, net::IpAddr, ops::Deref};

use owner_references_policy::object::OwnerReference;

use super::{Object, Snapshot, Standing, annotations::TOKEN_OF, details::Details};
use crate::kinds::names::{EVENT, IP_ADDRESS, Kind, PVC, SECRET, SERVICE, SERVICE_ACCOUNT};

/// A snapshot, with the ways back from an owner, a used object or a container.
pub struct Graph<'a> {
    snapshot: &'a Snapshot,
    pub objects: &'a [Object],
    dependents: HashMap<usize, Vec<(usize, &'a OwnerReference)>>,
    users: HashMap<usize, Vec<usize>>,
    contents: HashMap<usize, Vec<usize>>,
}

impl Deref for Graph<'_> {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        self.snapshot
    }
}

impl<'a> Graph<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let (dependents, users, contents) = Default::default();
        let mut graph = Self { snapshot, objects: snapshot.objects(), dependents, users, contents };

        let mut crds = HashMap::new();
        let ranges = snapshot.all().filter(|(_, it)| matches!(it.details, Details::ServiceCidr(_)));
        let ranges = Vec::from_iter(ranges);
        for (index, object) in snapshot.all() {
            // The garbage collector does not watch Events.
            for reference in object.metadata.owner_references.iter().filter(|_| !object.is(EVENT)) {
                if let Some(owner) = graph.owner_by_uid(index, reference) {
                    graph.dependents.entry(owner).or_default().push((index, reference));
                }
            }
            let mut used = graph.used_by(object);
            used.sort_unstable();
            used.dedup();
            used.into_iter().for_each(|used| graph.users.entry(used).or_default().push(index));
            for range in ranges_needed_by(object, &ranges) {
                let user = graph.linked(index, SERVICE).next().unwrap_or(index);
                graph.users.entry(range).or_default().push(user);
            }
            let crd = *crds.entry(object.group_and_kind()).or_insert_with(|| graph.crd_of(object));
            for container in [graph.namespace_of(object), crd].into_iter().flatten() {
                graph.contents.entry(container).or_default().push(index);
            }
        }
        graph
    }

    fn used_by(&self, object: &Object) -> Vec<usize> {
        let mut used: Vec<_> =
            object.links.iter().filter_map(|link| self.follow(object, link)).collect();
        if let Details::Pod(pod) = &object.details {
            let claims =
                pod.claim_names().filter_map(|name| self.find(PVC, &object.namespace, &name));
            used.extend(claims.filter(|&claim| pod.holds(&self.objects[claim].metadata).is_some()));
        }
        if let Details::Warning(warning) = &object.details {
            used.extend(self.with_uid(&warning.about));
        }
        let account = object.annotation(TOKEN_OF).filter(|_| object.is(SECRET));
        used.extend(account.and_then(|name| self.find(SERVICE_ACCOUNT, &object.namespace, name)));
        used
    }

    /// Each reference to an object, with the object that holds it.
    pub fn dependents(&self, owner: usize) -> &[(usize, &'a OwnerReference)] {
        self.dependents.get(&owner).map_or(&[], Vec::as_slice)
    }

    /// The objects of a `kind` that an object names.
    pub fn linked(&self, index: usize, kind: Kind) -> impl Iterator<Item = usize> {
        let object = &self.objects[index];
        let links = object.links.iter().filter(move |link| link.kind == kind);
        links.filter_map(|link| self.follow(object, link))
    }

    /// The objects of a `kind` that name an object.
    pub fn users(&self, index: usize, kind: Kind) -> impl Iterator<Item = usize> {
        let users = self.users.get(&index).into_iter().flatten().copied();
        users.filter(move |&user| self.objects[user].is(kind))
    }

    /// What a Namespace holds, or the instances of a CRD.
    pub fn contents(&self, index: usize) -> &[usize] {
        self.contents.get(&index).map_or(&[], Vec::as_slice)
    }

    /// The garbage collector's own graph goes by UID, even where the rest of a reference is wrong.
    fn owner_by_uid(&self, index: usize, reference: &OwnerReference) -> Option<usize> {
        match self.standing(index, reference) {
            Standing::Exists(owner) => Some(owner),
            _ => self.with_uid(&reference.uid),
        }
    }
}

/// The ServiceCIDRs that an IPAddress lies in, and that no other one can take over from.
fn ranges_needed_by(object: &Object, ranges: &[(usize, &Object)]) -> Vec<usize> {
    let address =
        object.is(IP_ADDRESS).then(|| object.metadata.name.parse::<IpAddr>().ok()).flatten();
    let Some(address) = address else { return Vec::new() };
    let around = ranges.iter().filter(|(_, range)| {
        matches!(&range.details, Details::ServiceCidr(nets) if nets.iter().any(|net| net.contains(&address)))
    });
    let (leaving, staying): (Vec<_>, Vec<_>) =
        around.partition(|(_, range)| range.is_terminating());
    let needed = match staying.len() {
        0 => leaving,
        1 => staying,
        _ => Vec::new(),
    };
    needed.into_iter().map(|&(index, _)| index).collect()
}
