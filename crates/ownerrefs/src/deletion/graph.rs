//! Who owns, uses and contains whom. Each reference and link leads to one object at most, so the
//! graph stays as small as its input, whatever names and UIDs repeat.

use std::{collections::HashMap, net::IpAddr};

use owner_references_policy::{
    garbage_collector::{Dependent, Fault, compare_owner, locate_owner},
    kinds::{built_in, group_of, split_api_version},
    object::OwnerReference,
};

use crate::inventory::{
    Inventory, Object,
    details::{Details, Link},
    kinds::{CRD, EVENT, IP_ADDRESS, Kind, NAMESPACE, PVC, SERVICE},
};

/// What the garbage collector finds when it looks for an owner.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Exists(usize),
    Gone,
    /// It cannot look, and so leaves the dependent alone.
    Unresolvable,
    /// The input does not tell.
    Unknown,
}

pub struct Graph<'a> {
    pub inventory: &'a Inventory,
    pub objects: &'a [Object],
    by_uid: HashMap<&'a str, usize>,
    /// By namespace and name.
    by_name: HashMap<(&'a str, &'a str), Vec<usize>>,
    dependents: HashMap<usize, Vec<(usize, &'a OwnerReference)>>,
    users: HashMap<usize, Vec<usize>>,
    contents: HashMap<usize, Vec<usize>>,
}

impl<'a> Graph<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        let mut graph = Self {
            inventory,
            objects: &inventory.objects,
            by_uid: HashMap::new(),
            by_name: HashMap::new(),
            dependents: HashMap::new(),
            users: HashMap::new(),
            contents: HashMap::new(),
        };
        let objects = || inventory.objects.iter().enumerate();
        for (index, object) in objects() {
            if !object.metadata.uid.is_empty() {
                graph.by_uid.entry(&object.metadata.uid).or_insert(index);
            }
            graph
                .by_name
                .entry((&object.namespace, &object.metadata.name))
                .or_default()
                .push(index);
        }
        let mut crds = HashMap::new();
        let ranges: Vec<_> =
            objects().filter(|(_, it)| matches!(it.details, Details::ServiceCidr(_))).collect();
        for (index, object) in objects() {
            // The garbage collector does not watch Events.
            for reference in object.metadata.owner_references.iter().filter(|_| !object.is(EVENT)) {
                if let Some(owner) = graph.named_by(index, reference) {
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
            for container in
                [graph.find(NAMESPACE, "", &object.namespace), crd].into_iter().flatten()
            {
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
        used
    }

    fn namesakes(&self, namespace: &str, name: &str) -> Vec<usize> {
        self.by_name.get(&(namespace, name)).cloned().unwrap_or_default()
    }

    pub fn find(&self, kind: Kind, namespace: &str, name: &str) -> Option<usize> {
        self.namesakes(namespace, name).into_iter().find(|&index| self.objects[index].is(kind))
    }

    pub fn follow(&self, from: &Object, link: &Link) -> Option<usize> {
        let namespace = link.namespace.as_deref().unwrap_or(&from.namespace);
        self.find(link.kind, namespace, &link.name).or_else(|| self.find(link.kind, "", &link.name))
    }

    pub fn with_uid(&self, uid: &str) -> Option<&'a Object> {
        self.by_uid.get(uid).map(|&index| &self.objects[index])
    }

    pub fn crd_of(&self, object: &Object) -> Option<usize> {
        self.find(CRD, "", &self.inventory.kinds.find(object.group_and_kind())?.full_name())
    }

    /// Each reference to an object, with the object that holds it.
    pub fn dependents(&self, owner: usize) -> &[(usize, &'a OwnerReference)] {
        self.dependents.get(&owner).map_or(&[], Vec::as_slice)
    }

    /// The objects of a `kind` that an object names.
    pub fn linked(&self, index: usize, kind: Kind) -> impl Iterator<Item = usize> {
        let object = &self.objects[index];
        object
            .links
            .iter()
            .filter(move |link| link.kind == kind)
            .filter_map(|link| self.follow(object, link))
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

    /// The owner, or why the garbage collector will not find it. The judgement is that of `invalidOwners`.
    pub fn owner(&self, index: usize, reference: &OwnerReference) -> Result<usize, Fault> {
        let object = &self.objects[index];
        let dependent = Dependent {
            group: object.group(),
            kind: &object.kind,
            namespace: &object.namespace,
            name: &object.metadata.name,
            uid: &object.metadata.uid,
        };
        let mapping = self.inventory.kinds.mapping(&reference.api_version, &reference.kind);
        let namespace = locate_owner(dependent, reference, mapping.as_ref())?;
        let owners = self.namesakes(namespace, &reference.name).into_iter().filter(|&owner| {
            let (group, kind) = self.objects[owner].group_and_kind();
            kind.eq_ignore_ascii_case(&reference.kind) && group == group_of(&reference.api_version)
        });
        let uid = |owner: usize| &*self.objects[owner].metadata.uid;
        // Dumps of different times can hold several.
        let found = owners.max_by_key(|&owner| uid(owner) == reference.uid);
        match (compare_owner(reference, found.map(uid)), found) {
            (Some(_), _) if self.by_uid.contains_key(&*reference.uid) => Err(Fault::UidOfAnother),
            // A manifest that was never stored has no UID to compare.
            (fault, Some(owner)) if fault.is_none() || uid(owner).is_empty() => Ok(owner),
            (fault, _) => Err(fault.unwrap_or(Fault::OwnerMissing)),
        }
    }

    /// The garbage collector's own graph goes by UID, even where the rest of a reference is wrong.
    fn named_by(&self, index: usize, reference: &OwnerReference) -> Option<usize> {
        match self.standing(index, reference) {
            Standing::Exists(owner) => Some(owner),
            _ => self.by_uid.get(&*reference.uid).copied(),
        }
    }

    pub fn standing(&self, index: usize, reference: &OwnerReference) -> Standing {
        match self.owner(index, reference) {
            Ok(owner) => Standing::Exists(owner),
            Err(Fault::SelfReference) => Standing::Exists(index),
            Err(Fault::KindNotServed) if !self.proves_unserved(reference) => {
                // Files can hold the owner in another version, and lack its CRD.
                let owner = self.by_uid.get(&*reference.uid).filter(|_| !self.inventory.is_live);
                owner.map_or(Standing::Unknown, |&owner| Standing::Exists(owner))
            }
            Err(Fault::KindNotServed | Fault::NamespacedOwner) => Standing::Unresolvable,
            Err(Fault::OwnerMissing) if !self.has_listed_owner(index, reference) => {
                Standing::Unknown
            }
            Err(_) => Standing::Gone,
        }
    }

    /// Whether the owner would be in the inventory, if it existed.
    pub fn has_listed_owner(&self, index: usize, reference: &OwnerReference) -> bool {
        let kind = (group_of(&reference.api_version), &*reference.kind);
        self.inventory.coverage.has(kind, &self.objects[index].namespace)
    }

    /// For a reference whose kind the inventory lacks: whether the cluster lacks it too.
    pub fn proves_unserved(&self, reference: &OwnerReference) -> bool {
        let Some((group, version)) = split_api_version(&reference.api_version) else { return true };
        match self.inventory {
            Inventory { is_live: true, coverage, .. } => {
                !coverage.is_undiscovered(&reference.api_version)
            }
            Inventory { kinds, .. } => {
                built_in::is_complete_for(group, version) || kinds.has_crd((group, &reference.kind))
            }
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
