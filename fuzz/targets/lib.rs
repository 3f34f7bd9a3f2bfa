//! What must hold for any input, beyond not crashing.

use std::cell::Cell;

use owner_references_policy::{MAX_LOOKUPS, MAX_REVIEWS, kubewarden};
use serde_json::{Value, json};

/// Requests that between them make every kind of host call.
pub const PAYLOADS: [&str; 2] = [
    include_str!("../seeds/request/claim.json"),
    include_str!("../seeds/request/stateful-set.json"),
];

/// Answers that depend on the question alone, and are of every sort.
pub fn arbitrary_host(operation: &str, question: &[u8]) -> Result<Vec<u8>, String> {
    let choice = question.iter().map(|&byte| usize::from(byte)).sum::<usize>() % 8;
    let definition = json!({"metadata": {"uid": "u"}, "spec": {
        "group": "zoo.example.com", "scope": "Namespaced",
        "names": {"kind": "Mouse", "plural": "mice"}, "versions": [{"name": "v1", "served": true}],
    }});
    let reply = match (operation, choice) {
        (_, 0) => return Err("connection refused".into()),
        ("can_i", _) => json!({"allowed": choice < 3}),
        ("get_resource", 1) => return Err("it is forbidden".into()),
        ("get_resource", 2 | 3) => definition,
        ("get_resource", _) => return Err("Cannot find it named so".into()),
        _ => json!({"items": [definition]}),
    };
    Ok(reply.to_string().into())
}

/// Runs `validate`, and checks the limits of its response.
pub fn validate(payload: &[u8], host: kubewarden::HostCall) {
    let (reviews, lookups) = (Cell::new(0), Cell::new(0));
    let response = kubewarden::validate(payload, &|operation, question| {
        (if operation == "can_i" { &reviews } else { &lookups }).update(|count| count + 1);
        host(operation, question)
    });
    assert!(reviews.get() <= MAX_REVIEWS && lookups.get() <= MAX_LOOKUPS);

    // What the policy skips may hold numbers or escapes that a full parser rejects.
    let (response, payload) = match (
        serde_json::from_slice::<Value>(&response),
        serde_json::from_slice::<Value>(payload),
    ) {
        (Err(error), Ok(_)) => panic!("the response is not JSON: {error}"),
        (Err(_), Err(_)) => return,
        (Ok(response), payload) => (response, payload),
    };
    assert_eq!(response["accepted"], response["message"].is_null());
    let warnings =
        response["warnings"].as_array().into_iter().flatten().map(|warning| (warning, 256));
    for (text, most) in warnings.chain([(&response["message"], 4000)]) {
        let text = text.as_str().unwrap_or_default();
        assert!(text.len() <= most && !text.contains(char::is_control), "{text:?}");
    }
    if let (Some(repaired), Ok(payload)) = (response.get("mutated_object"), payload) {
        assert_eq!(without_flags(repaired), without_flags(&payload["request"]["object"]));
    }
}

fn without_flags(object: &Value) -> Value {
    let mut object = object.clone();
    for reference in object["metadata"]["ownerReferences"].as_array_mut().unwrap() {
        reference.as_object_mut().unwrap().remove("blockOwnerDeletion");
    }
    object
}
