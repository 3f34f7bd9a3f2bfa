//! Field masks, with which a module asks for only a part of each object.

use serde_json::Value;

use crate::calls::Call;

/// The reply to `call`, with its field masks applied to each object.
pub fn masked(call: &Call, mut reply: Value) -> Value {
    let Some(masks) = call.field_masks() else { return reply };
    // Kubewarden masks only what lies outside an object's type and metadata.
    let masks = masks.iter().map(String::as_str).chain(["apiVersion", "kind", "metadata"]);
    let objects = if matches!(call, Call::Get { .. }) { &mut reply } else { &mut reply["items"] };
    *objects = ownerrefs_kube::masked(objects.take(), &masks.collect::<Vec<_>>());
    reply
}
