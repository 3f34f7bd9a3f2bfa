//! Gatekeeper's own record of a violation: a line that `logDenies` logs, or a Kubernetes Event that
//! `emitAdmissionEvents` creates. It has the object's kind but not its resource, no verb and no groups.

use ownerrefs_model::audit_event::UNKNOWN_VERB;
use serde_json::{Value, json};

use super::decoded::Decoded;

const CONSTRAINT_KIND: &str = "OwnerReferences";

pub fn decode(record: &[u8]) -> Option<Decoded> {
    let record: Value = serde_json::from_slice(record).ok()?;
    let (fields, text, lead_in) = match &record["involvedObject"] {
        Value::Null => (&record, record["msg"].as_str()?, "denied admission: "),
        _ => (&record["metadata"]["annotations"], record["message"].as_str()?, ", Message: "),
    };
    if fields["constraint_kind"] != CONSTRAINT_KIND || fields["process"] != "admission" {
        // An Event that combines similar ones may have lost the annotations that say who wrote.
        return (!text.contains("Constraint: owner-references")).then_some(Decoded::Unrelated);
    }
    let (_, message) = text.split_once(lead_in)?;
    let field = |name: &str| fields[name].as_str().unwrap_or_default();
    let mut event = json!({
        "verb": UNKNOWN_VERB,
        "user": {"username": field("request_username")},
        "objectRef": {
            "apiGroup": field("resource_group"), "kind": field("resource_kind"),
            "namespace": field("resource_namespace"), "name": field("resource_name"),
        },
    });
    if field("constraint_action") == "deny" {
        let message = format!("Gatekeeper denied the request: {message}");
        event["responseStatus"] = json!({"code": 403, "message": message});
    } else {
        event["annotations"] = json!({"owner-references/warned": message});
    }
    Some(Decoded::Event(event.to_string()))
}
