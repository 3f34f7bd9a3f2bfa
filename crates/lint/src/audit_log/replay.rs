//! Works out what a logged write did to an object's owner references.

use json_patch::jsonptr::Pointer;
use owner_references_policy::object::{Metadata, OwnerReference};
use ownerrefs_model::audit_event::{Event, ObjectRef};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::memory::Memory;

const REFERENCES: &Pointer = Pointer::from_static("/metadata/ownerReferences");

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
    /// Whether `old` is a guess, because the log has not shown the object before.
    pub is_assumed: bool,
}

pub struct Replayed {
    pub write: Write,
    /// The object's name. If the server generated it, only the response has it.
    pub name: String,
    /// Whether `blockOwnerDeletion` was sent as true and stored as false.
    pub is_repaired: bool,
}

/// What a request's body says of the references.
#[derive(PartialEq)]
enum Sent {
    /// There is no body, or it cannot be understood.
    Unknown,
    /// It is a patch that leaves them alone.
    Untouched,
    Set(References),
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

/// Remembers the object in the response to a `get`.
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

    // A subresource may discard what it is sent, so only its response counts.
    let request = event.request_object.filter(|_| object.subresource.is_empty());
    let sent = match request {
        Some(patch) if event.verb == "patch" => patched(patch, old.as_deref()),
        whole => metadata(whole).map(|metadata| Sent::Set(metadata.owner_references)),
    };
    let sent = sent.unwrap_or(Sent::Unknown);
    let mut new = stored.clone().or_else(|| match &sent {
        Sent::Unknown => None,
        Sent::Untouched => old.clone(),
        Sent::Set(references) => Some(references.clone()),
    });
    let is_repaired = match (&mut new, &sent) {
        (Some(new), Sent::Set(sent)) => undo_repairs(new, sent),
        _ => false,
    };
    // The result of a patch is only a guess, and a later write must not be judged against it.
    let is_whole = is_create || event.verb != "patch";
    if event.is_stored() && !name.is_empty() {
        match stored.or(new.clone().filter(|_| is_whole)) {
            Some(references) => memory.set(key, references),
            None if object.subresource.is_empty() && sent != Sent::Untouched => memory.forget(key),
            None => {}
        }
    }

    let write = match (new, old, sent) {
        (_, _, Sent::Untouched) if !is_create => Write::Unchanged,
        (None, ..) => Write::Unseen,
        (Some(new), Some(old), _) if new == old => Write::Unchanged,
        (Some(new), old, _) if is_create || old.is_some() => {
            Write::Changed(Change { old, new, is_assumed: false })
        }
        (_, _, Sent::Set(new)) if event.verb == "patch" => {
            // A server-side apply repeats all its fields, so it is no sign of a change of owners.
            let is_apply = request.and_then(body).is_some_and(|body| body.kind.is_some());
            Write::Changed(Change { old: (!is_apply).then(Vec::new), new, is_assumed: true })
        }
        (Some(new), ..) if new.is_empty() => Write::Unchanged,
        (Some(new), ..) => Write::Uncompared(new),
    };
    Replayed { write, name, is_repaired }
}

/// `enforce` would judge the write as it was sent. Returns whether any reference had been repaired.
fn undo_repairs(stored: &mut References, sent: &References) -> bool {
    let mut is_repaired = false;
    for reference in stored.iter_mut().filter(|reference| !reference.is_blocking()) {
        if sent.iter().any(|it| it.uid == reference.uid && it.is_blocking()) {
            (reference.block_owner_deletion, is_repaired) = (Some(true), true);
        }
    }
    is_repaired
}

/// Applies a patch to the `old` references. `None` if it is malformed or does not apply.
fn patched(patch: &RawValue, old: Option<&[OwnerReference]>) -> Option<Sent> {
    if !patch.get().contains("ownerReferences") {
        return Some(Sent::Untouched);
    }
    let patch: Value = serde_json::from_str(patch.get()).ok()?;
    let old: Vec<_> = old.unwrap_or_default().iter().map(|it| json!(it)).collect();
    if patch.is_array() {
        let mut operations: Vec<json_patch::PatchOperation> = serde_json::from_value(patch).ok()?;
        operations.retain(|it| it.path().starts_with(REFERENCES));
        if operations.is_empty() {
            return Some(Sent::Untouched);
        }
        let mut object = json!({"metadata": {"ownerReferences": old}});
        json_patch::patch(&mut object, &operations).ok()?;
        return Some(Sent::Set(Metadata::deserialize(&object["metadata"]).ok()?.owner_references));
    }
    let Ok(listed) = REFERENCES.resolve(&patch) else { return Some(Sent::Untouched) };
    // The log does not tell a merge patch, which replaces the list, from a patch that merges by UID.
    // We merge, because that never finds a change where there was none.
    let listed = listed.as_array().map_or(&[][..], Vec::as_slice);
    let mut merged = if listed.is_empty() { Vec::new() } else { old };
    for entry in listed {
        match merged.iter().position(|known| known["uid"] == entry["uid"]) {
            Some(index) if entry["$patch"] == "delete" => drop(merged.remove(index)),
            Some(index) => json_patch::merge(&mut merged[index], entry),
            None if entry.get("$patch").is_some() => {}
            None => merged.push(entry.clone()),
        }
    }
    serde_json::from_value(merged.into()).ok().map(Sent::Set)
}
