//! Climbs from protected objects to their owners, to see whether the garbage collector would take them.

use std::collections::BTreeMap;

use crate::{
    cluster::{Answer, Cluster, Unanswered},
    kinds::{Mapping, Resolution, built_in, group_of},
    object::{OwnerReference, stored::Stored},
    policy::{
        protection::{Candidate, Protection},
        request::{Propagation, Request},
        rules::shared::{Context, stored::Collection},
    },
};

/// A longer chain of owners counts as not followed, which bounds the stack.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// One list serves all the owners of a kind, where the host can list the kind safely.
    Lists,
    FreshGets,
}

/// What could not be followed, and whether that is routine. A reason that is not routine wins.
#[derive(Default)]
pub struct Unknown(pub Option<(Unanswered, bool)>);

impl Unknown {
    pub fn note(&mut self, why: Unanswered, is_routine: bool) {
        if !matches!(self.0, Some((_, false))) {
            self.0 = Some((why, is_routine));
        }
    }
}

/// What an owner does for its dependents if the request goes ahead.
#[derive(Clone)]
enum Fate {
    /// It stays, or the garbage collector cannot resolve it. Either keeps a dependent.
    Keeps,
    /// It is gone, or lets go of its dependents, whatever this request does.
    Absent,
    /// The request deletes it, and its dependents follow.
    Taken {
        in_foreground: bool,
    },
    Unknown(Unanswered),
}

enum Owner {
    Settled(Fate),
    Node(usize),
}

struct Node {
    stored: Stored,
    /// `None` until the climb reaches this object.
    owners: Option<Vec<Owner>>,
    /// What its owners make of it, once that is known.
    fate: Option<Fate>,
}

pub struct Graph<'g, 'a, C> {
    pub context: &'g mut Context<'a, C>,
    request: &'a Request,
    propagation: Propagation,
    reading: Reading,
    nodes: Vec<Node>,
    by_uid: BTreeMap<String, usize>,
    /// The nodes of Namespaces, by name.
    namespaces: BTreeMap<String, usize>,
    listed: Vec<Collection>,
    /// The kinds that the installation withholds. Asking again would only use up look-ups.
    withheld: Vec<(Collection, Unanswered)>,
}

fn namespaces() -> Collection {
    Collection { api_version: "v1".into(), kind: "Namespace".into(), namespace: String::new() }
}

/// The guard's label on the request's Namespace, read past any cache.
pub async fn namespace_label<C: Cluster>(context: &mut Context<'_, C>) -> Answer<Option<bool>> {
    let found = namespaces().read(&mut context.inquiry, Some(&context.request.namespace)).await?;
    Ok(found.first().and_then(|namespace| namespace.label))
}

impl<'g, 'a, C: Cluster> Graph<'g, 'a, C> {
    pub fn new(context: &'g mut Context<'a, C>, reading: Reading) -> Self {
        let (request, propagation) = (context.request, context.request.effective_propagation());
        let (nodes, by_uid, namespaces, listed, withheld) = Default::default();
        Self { context, request, propagation, reading, nodes, by_uid, namespaces, listed, withheld }
    }

    /// The namespaces and names of the protected objects that the request would take, among those of
    /// `collection`, or for the one called `name`.
    pub async fn lost(
        &mut self,
        collection: &Collection,
        name: Option<&str>,
        unknown: &mut Unknown,
    ) -> Answer<Vec<(String, String)>> {
        let (deleted, mut lost) = (&self.request.deleted.metadata.uid, Vec::new());
        for stored in collection.read(&mut self.context.inquiry, name).await? {
            let candidate =
                Candidate::of(group_of(&collection.api_version), &collection.kind, &stored);
            let protection = self.context.settings.protection(&candidate);
            if protection == Protection::Free
                || stored.metadata.uid == *deleted
                || self.context.settings.exempt.covers_namespace(&stored.namespace)
            {
                continue;
            }
            let place = (stored.namespace.clone(), stored.metadata.name.clone());
            let is_suspect = stored.metadata.owner_references.iter().any(|it| it.uid == *deleted);
            match self.is_lost(stored, protection).await {
                Ok(true) => lost.push(place),
                Ok(false) => {}
                Err(why) => unknown.note(why.clone(), why.is_not_granted() && !is_suspect),
            }
        }
        Ok(lost)
    }

    /// Whether the request takes the object, through its owners or its Namespace, and no Namespace's label releases it.
    async fn is_lost(&mut self, stored: Stored, protection: Protection) -> Answer<bool> {
        if self.request.is_about_namespace() {
            return Ok(protection.in_namespace(self.request.deleted.label) != Protection::Free);
        }
        let namespace = stored.namespace.clone();
        let index = self.add(stored);
        let mut is_taken = self.is_taken(index).await;
        // Only a cluster-scoped object can own a Namespace.
        let may_go_with_namespace = self.request.namespace.is_empty() && is_taken != Ok(true);
        let may_be_released = protection == Protection::Guarded && is_taken == Ok(true);
        if namespace.is_empty() || !(may_go_with_namespace || may_be_released) {
            return is_taken;
        }
        let Some(namespace) = self.find_namespace(&namespace).await? else { return is_taken };
        let label = self.nodes.get(namespace).and_then(|node| node.stored.label);
        if protection.in_namespace(label) == Protection::Free {
            return Ok(false);
        }
        if may_go_with_namespace {
            is_taken = match self.is_taken(namespace).await {
                Ok(false) => is_taken,
                by_namespace => by_namespace,
            };
        }
        is_taken
    }

    /// Whether the garbage collector would delete a node after the request.
    async fn is_taken(&mut self, index: usize) -> Answer<bool> {
        self.climb(index).await;
        match self.fate_by_owners(index, 0) {
            Fate::Taken { .. } => Ok(true),
            Fate::Keeps | Fate::Absent => Ok(false),
            Fate::Unknown(why) => Err(why),
        }
    }

    async fn find_namespace(&mut self, name: &str) -> Answer<Option<usize>> {
        if !self.namespaces.contains_key(name) {
            let needs_many = self.reading == Reading::Lists && self.request.namespace.is_empty();
            self.read(namespaces(), (!needs_many).then_some(name)).await?;
        }
        Ok(self.namespaces.get(name).copied())
    }

    /// Adds the object called `name`, or the whole collection.
    async fn read(&mut self, collection: Collection, name: Option<&str>) -> Answer<()> {
        if let Some((_, why)) = self.withheld.iter().find(|(it, _)| it.kind_is(&collection)) {
            return Err(why.clone());
        }
        if self.listed.contains(&collection) {
            return Ok(());
        }
        let found = collection.read(&mut self.context.inquiry, name).await.inspect_err(|why| {
            self.withheld.extend(why.is_not_granted().then(|| (collection.clone(), why.clone())));
        })?;
        let is_of_namespaces = collection == namespaces();
        for stored in found {
            let name = stored.metadata.name.clone();
            let index = self.add(stored);
            if is_of_namespaces {
                self.namespaces.insert(name, index);
            }
        }
        self.listed.extend(name.is_none().then_some(collection));
        Ok(())
    }

    fn add(&mut self, stored: Stored) -> usize {
        *self.by_uid.entry(stored.metadata.uid.clone()).or_insert_with(|| {
            self.nodes.push(Node { stored, owners: None, fate: None });
            self.nodes.len() - 1
        })
    }

    /// Finds the owners of an object, and theirs.
    async fn climb(&mut self, start: usize) {
        let mut pending = vec![start];
        while let Some(index) = pending.pop() {
            let Some(Node { stored, owners: None, .. }) = self.nodes.get(index) else { continue };
            let (references, namespace) =
                (stored.metadata.owner_references.clone(), stored.namespace.clone());
            let mut owners = Vec::new();
            for reference in &references {
                let found = self.find_owner(reference, &namespace).await;
                let owner = found.unwrap_or_else(|why| Owner::Settled(Fate::Unknown(why)));
                if let Owner::Node(index) = owner {
                    pending.push(index);
                }
                owners.push(owner);
            }
            if let Some(node) = self.nodes.get_mut(index) {
                node.owners = Some(owners);
            }
        }
    }

    async fn find_owner(&mut self, reference: &OwnerReference, namespace: &str) -> Answer<Owner> {
        let OwnerReference { api_version, kind, name, uid, .. } = reference;
        if *uid == self.request.deleted.metadata.uid {
            let in_foreground = self.propagation == Propagation::Foreground;
            return Ok(Owner::Settled(Fate::Taken { in_foreground }));
        }
        if !self.by_uid.contains_key(uid) {
            let is_namespaced = match self.context.resolve(api_version, kind).await? {
                Resolution::NotServed(_) => return Ok(Owner::Settled(Fate::Keeps)),
                Resolution::Known(Mapping { namespaced, .. }) => namespaced,
                Resolution::Guessed(..) => !namespace.is_empty(),
            };
            // Kubewarden's list of a custom kind never returns while the kind's conversion webhook is down.
            let may_list = !self.context.inquiry.cluster.lists_are_costly()
                || built_in::apis().any(|api| api.group == group_of(api_version));
            let (namespace, name) = match self.reading {
                _ if is_namespaced && namespace.is_empty() => {
                    return Ok(Owner::Settled(Fate::Keeps));
                }
                Reading::Lists if may_list => (self.request.namespace.as_str(), None),
                _ => (namespace, Some(name.as_str())),
            };
            let namespace = if is_namespaced { namespace.into() } else { String::new() };
            let collection =
                Collection { api_version: api_version.clone(), kind: kind.clone(), namespace };
            self.read(collection, name).await?;
        }
        Ok(self.by_uid.get(uid).map_or(Owner::Settled(Fate::Absent), |&index| Owner::Node(index)))
    }

    /// The garbage collector deletes an object once none of its owners keeps it.
    fn fate_by_owners(&mut self, index: usize, depth: usize) -> Fate {
        let Some(node) = self.nodes.get_mut(index) else { return Fate::Absent };
        if let Some(known) = &node.fate {
            return known.clone();
        }
        if depth == MAX_DEPTH {
            return Fate::Unknown(Unanswered::OverLimit);
        }
        // The objects of a cycle keep each other.
        node.fate = Some(Fate::Keeps);
        let owners = node.owners.replace(Vec::new()).unwrap_or_default();
        let mut fate = if owners.is_empty() { Fate::Keeps } else { Fate::Absent };
        for owner in owners {
            let of_owner = match owner {
                Owner::Settled(fate) => fate,
                Owner::Node(owner) => self.fate_as_owner(owner, depth + 1),
            };
            fate = match (fate, of_owner) {
                (Fate::Keeps, _) | (_, Fate::Keeps) => Fate::Keeps,
                (unknown @ Fate::Unknown(_), _) | (_, unknown @ Fate::Unknown(_)) => unknown,
                (Fate::Absent, other) | (other, Fate::Absent) => other,
                (taken, _) => taken,
            };
        }
        if let Some(node) = self.nodes.get_mut(index) {
            node.fate = Some(fate.clone());
        }
        fate
    }

    fn fate_as_owner(&mut self, index: usize, depth: usize) -> Fate {
        let Some(Node { stored: Stored { metadata, .. }, .. }) = self.nodes.get(index) else {
            return Fate::Absent;
        };
        if metadata.deletion_timestamp.is_some() {
            return Fate::Absent;
        }
        // A deletion in the foreground overrides the finalizer.
        let orphans = metadata.finalizers.iter().any(|finalizer| finalizer == "orphan");
        match self.fate_by_owners(index, depth) {
            Fate::Taken { in_foreground: false } if orphans => Fate::Absent,
            fate => fate,
        }
    }
}
