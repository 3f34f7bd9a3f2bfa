//! Works out what a logged write did to an object's references, and asks the policy what that takes.

use owner_references_policy::{
    Cluster, Request, Settings,
    cluster::{Access, HostError, Query, User, poll_once},
    evaluate,
    finding::{Owners, Rule},
    object::{Metadata, OwnerReference},
    request::{Operation, Resource, Snapshot},
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    event::{Event, ObjectRef},
    memory::Memory,
};

type References = Vec<OwnerReference>;

/// What the log tells of a write.
pub enum Write {
    /// There is no body, as at level Metadata.
    Unseen,
    /// It leaves the references as they are.
    Unchanged,
    /// An update of an object that has references, which the log has not shown before.
    Uncompared(References),
    Changed(Change),
}

pub struct Change {
    /// `None` for a new object.
    pub old: Option<References>,
    pub new: References,
    /// Whether `old` is a guess: the write is a patch that sets references, of an object not seen before.
    pub is_assumed: bool,
}

/// The rights that a write takes.
#[derive(Default)]
pub struct Demands {
    pub blocked: Vec<Owners>,
    pub changes_owners: bool,
}

pub struct Replayed {
    pub write: Write,
    /// The server may have chosen it.
    pub name: String,
    /// Whether a flag was sent as true and stored as false.
    pub is_repaired: bool,
}

#[derive(Deserialize)]
struct Body {
    kind: Option<String>,
    #[serde(default)]
    metadata: Metadata,
}

fn body(raw: &RawValue) -> Option<Body> {
    serde_json::from_str(raw.get()).ok()
}

/// The metadata of a body that is an object, and no Status or Table.
fn metadata(raw: Option<&RawValue>) -> Option<Metadata> {
    let body = body(raw?)?;
    (!matches!(body.kind.as_deref(), Some("Status" | "Table"))).then_some(body.metadata)
}

/// Remembers an object that someone got.
pub fn observe(event: &Event, object: &ObjectRef, memory: &mut Memory) {
    if let Some(stored) = metadata(event.response_object) {
        memory.set(memory.key(object, &object.name), stored.owner_references);
    }
}

pub fn replay(event: &Event, object: &ObjectRef, memory: &mut Memory) -> Replayed {
    let response = metadata(event.response_object);
    let name = response.as_ref().map_or(&*object.name, |stored| &stored.name).to_owned();
    let (key, stored) = (memory.key(object, &name), response.map(|it| it.owner_references));
    let is_create = event.verb == "create" || event.code() == 201;
    let old = memory.get(key).filter(|_| !is_create).map(<[_]>::to_vec);

    // A subresource may discard what it is sent, so only its response tells.
    let request = event.request_object.filter(|_| object.subresource.is_empty());
    let sent = match request {
        Some(patch) if event.verb == "patch" => patched(patch, old.as_deref()),
        whole => metadata(whole).map(|metadata| Some(metadata.owner_references)),
    };
    let mut new = stored.clone().or(sent.clone().and_then(|sent| sent.or(old.clone())));
    let mut is_repaired = false;
    for reference in new.iter_mut().flatten().filter(|reference| !reference.is_blocking()) {
        if sent.iter().flatten().flatten().any(|it| it.uid == reference.uid && it.is_blocking()) {
            // It is the write as it was sent that `enforce` would judge.
            (reference.block_owner_deletion, is_repaired) = (Some(true), true);
        }
    }
    // What a patch makes of a list is only a guess, and a later write must not be blamed for it.
    let is_whole = is_create || event.verb != "patch";
    match stored.or(new.clone().filter(|_| is_whole)) {
        _ if !event.is_stored() || name.is_empty() => {}
        Some(references) => memory.set(key, references),
        None if object.subresource.is_empty() && sent != Some(None) => memory.forget(key),
        None => {}
    }

    let write = match (new, old) {
        _ if sent == Some(None) && !is_create => Write::Unchanged,
        (None, _) => Write::Unseen,
        (Some(new), _) if is_create => Write::Changed(Change { old: None, new, is_assumed: false }),
        (Some(new), Some(old)) if new == old => Write::Unchanged,
        (Some(new), old @ Some(_)) => Write::Changed(Change { old, new, is_assumed: false }),
        (Some(new), None) => match sent.flatten() {
            Some(new) if event.verb == "patch" => {
                // A server-side apply repeats all its fields, so it is no sign of a change.
                let is_apply = request.and_then(body).is_some_and(|body| body.kind.is_some());
                Write::Changed(Change { old: (!is_apply).then(Vec::new), new, is_assumed: true })
            }
            _ if new.is_empty() => Write::Unchanged,
            _ => Write::Uncompared(new),
        },
    };
    Replayed { write, name, is_repaired }
}

/// The references after a patch: `Some(None)` if it leaves them alone, and `None` if that cannot be told.
fn patched(patch: &RawValue, old: Option<&[OwnerReference]>) -> Option<Option<References>> {
    if !patch.get().contains("ownerReferences") {
        return Some(None);
    }
    let patch: Value = serde_json::from_str(patch.get()).ok()?;
    if patch.is_array() {
        let mut operations: json_patch::Patch = serde_json::from_value(patch).ok()?;
        operations.0.retain(|it| it.path().as_str().starts_with("/metadata/ownerReferences"));
        if operations.0.is_empty() {
            return Some(None);
        }
        let old: Vec<_> = old.unwrap_or_default().iter().map(to_json).collect();
        let mut object = serde_json::json!({"metadata": {"ownerReferences": old}});
        json_patch::patch(&mut object, &operations).ok()?;
        return Metadata::deserialize(&object["metadata"]).ok().map(|it| Some(it.owner_references));
    }
    let Some(listed) = patch["metadata"].get("ownerReferences") else { return Some(None) };
    // The log does not tell a merge patch, which replaces the list, from those that merge by UID.
    // Merging never finds a change that there was not.
    let listed = listed.as_array().map_or(&[][..], Vec::as_slice);
    let mut merged: Vec<_> =
        old.unwrap_or_default().iter().filter(|_| !listed.is_empty()).map(to_json).collect();
    for entry in listed {
        match merged.iter().position(|known| known["uid"] == entry["uid"]) {
            Some(index) if entry["$patch"] == "delete" => drop(merged.remove(index)),
            Some(index) => json_patch::merge(&mut merged[index], entry),
            None if entry.get("$patch").is_some() => {}
            None => merged.push(entry.clone()),
        }
    }
    serde_json::from_value(merged.into()).ok().map(Some)
}

fn to_json(reference: &OwnerReference) -> Value {
    let OwnerReference { uid, api_version, kind, name, controller, block_owner_deletion } =
        reference;
    serde_json::json!({
        "uid": uid, "apiVersion": api_version, "kind": kind, "name": name,
        "controller": controller, "blockOwnerDeletion": block_owner_deletion,
    })
}

/// A cluster in which nobody may do anything, so that the policy objects to all that takes a right.
struct Nobody;

impl Cluster for Nobody {
    async fn review(&self, _: &User, _: &Access) -> Result<bool, HostError> {
        Ok(false)
    }

    async fn get(&self, _: &Query<'_>, _: &str) -> Result<Option<String>, HostError> {
        Err(HostError::KindNotGranted)
    }

    async fn list(&self, _: &Query<'_>) -> Result<String, HostError> {
        Err(HostError::KindNotGranted)
    }
}

impl Change {
    pub fn demands(self, object: &ObjectRef, settings: &Settings) -> Demands {
        let snapshot = |owner_references| Snapshot {
            metadata: Metadata { owner_references, ..Metadata::default() },
            ..Snapshot::default()
        };
        let request = Request {
            operation: if self.old.is_some() { Operation::Update } else { Operation::Create },
            user: User::default(),
            kind: String::new(),
            resource: Resource {
                group: object.api_group.to_string(),
                version: String::new(),
                resource: object.resource.to_string(),
            },
            subresource: object.subresource.to_string(),
            namespace: object.namespace.to_string(),
            name: object.name.to_string(),
            new: snapshot(self.new),
            old: snapshot(self.old.unwrap_or_default()),
        };
        let mut demands = Demands::default();
        for (_, finding) in
            poll_once(evaluate(&request, settings, &Nobody)).into_iter().flat_map(|it| it.findings)
        {
            match finding.rule {
                Rule::BlockOwnerDeletion => demands.blocked.extend(finding.owners().cloned()),
                Rule::ChangeOwners => demands.changes_owners = true,
                _ => {}
            }
        }
        demands
    }
}
