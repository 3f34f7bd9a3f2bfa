//! What the API server's validation of `metadata` rejects, whoever asks.

use owner_references_policy::{
    kinds::split_api_version, object::OwnerReference, policy::Request, text::quoted,
};
use ownerrefs_model::{
    report::Id,
    words::{named, owner_in_words, some_of},
};

use crate::{
    input::Prepared,
    remarks::{Harm, Remarks},
};

pub fn judge(write: &Prepared, references: &[OwnerReference], remarks: &mut Remarks) {
    let invalid = references.iter().filter_map(|reference| {
        let owner = match (&*reference.kind, &*reference.name) {
            ("", "") => "one of its owner references".into(),
            (kind, name) => format!("its reference to {}", named(kind, name).trim_start()),
        };
        Some((Id::InvalidReference, format!("{owner} {}", flaw(reference)?)))
    });
    let causes = invalid
        .chain(second_controller(references).map(|cause| (Id::SecondController, cause)))
        .chain(bad_finalizers(&write.request).map(|cause| (Id::InvalidFinalizers, cause)));
    for (id, cause) in causes {
        let message = format!("the API server will reject {}: {cause}", write.in_words());
        remarks.warn(Harm::Rejected, write.warning(id, message));
    }
}

pub fn is_valid(reference: &OwnerReference) -> bool {
    flaw(reference).is_none()
}

fn flaw(reference: &OwnerReference) -> Option<String> {
    let OwnerReference { api_version, kind, name, uid, .. } = reference;
    let fields = [("apiVersion", api_version), ("kind", kind), ("name", name), ("uid", uid)];
    let missing: Vec<_> =
        fields.into_iter().filter(|(_, text)| text.is_empty()).map(|(key, _)| key).collect();
    if !missing.is_empty() {
        return Some(format!("has no {}", missing.join(", no ")));
    }
    match split_api_version(api_version) {
        None => Some(format!("has the invalid apiVersion {}", quoted(api_version, 253))),
        Some(("", "v1")) if kind == "Event" => {
            Some("names an Event, which may not be an owner".into())
        }
        Some(_) => None,
    }
}

fn second_controller(references: &[OwnerReference]) -> Option<String> {
    let controllers = references.iter().filter(|reference| reference.controller == Some(true));
    let controllers: Vec<_> = controllers.map(owner_in_words).collect();
    let (count, names) = (controllers.len(), some_of(controllers));
    (count > 1).then(|| {
        format!("only one owner reference may set controller to true, and {count} do: {names}")
    })
}

fn bad_finalizers(request: &Request) -> Option<String> {
    let (old, new) = (&request.old.metadata, &request.new.metadata);
    let has = |wanted: &str| new.finalizers.iter().any(|finalizer| finalizer == wanted);
    if has("orphan") && has("foregroundDeletion") {
        return Some("the finalizers orphan and foregroundDeletion cannot both be set".into());
    }
    old.deletion_timestamp.as_ref()?;
    let added = new.finalizers.iter().filter(|finalizer| !old.finalizers.contains(finalizer));
    let added = some_of(added.map(|finalizer| quoted(finalizer, 317)));
    (!added.is_empty()).then(|| {
        format!("it is being deleted, so no finalizer can be added, and the write adds {added}")
    })
}
