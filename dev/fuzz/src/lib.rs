//! What must hold for any input, beyond not crashing.

use std::{
    cell::{Cell, RefCell},
    sync::LazyLock,
};

use owner_references_policy::{
    cluster::{Access, User},
    cluster::{MAX_LOOKUPS, MAX_REVIEWS},
    kubewarden,
};
use ownerrefs_model::{Manifests, manifest::read_single};
use serde_json::{Value, json};

/// Requests that between them make every kind of host call.
const PAYLOADS: [&str; 2] = [
    include_str!("../seeds/request/claim.json"),
    include_str!("../seeds/request/stateful-set.json"),
];

/// The input is what Kubewarden hands to `validate`.
pub fn request(payload: &[u8]) {
    validate(payload, &arbitrary_host);
}

/// The input is the policy's settings.
pub fn settings(settings: &[u8]) {
    let response: Value = serde_json::from_slice(&kubewarden::validate_settings(settings)).unwrap();
    assert_eq!(response["valid"], response["message"].is_null());
    if response["valid"] == true {
        for payload in PAYLOADS {
            let (start, _) = payload.split_once(r#""settings":"#).unwrap();
            request(&[start.as_bytes(), br#""settings":"#, settings, b"}"].concat());
        }
    }
}

/// The input is the host's replies, one a line. A line that starts with `!` is an error.
pub fn host_replies(replies: &[u8]) {
    for payload in PAYLOADS {
        let lines = RefCell::new(replies.split(|&byte| byte == b'\n').cycle());
        validate(payload.as_bytes(), &|_, _| match lines.borrow_mut().next().unwrap() {
            [b'!', error @ ..] => Err(String::from_utf8_lossy(error).into()),
            reply => Ok(reply.into()),
        });
    }
}

/// The input is a file of manifests.
pub fn manifest(bytes: &[u8]) {
    /// Copying the default roles would take most of each run.
    static EMPTY: LazyLock<Manifests> = LazyLock::new(|| {
        let mut manifests = Manifests::new("default");
        manifests.rbac.roles.clear();
        manifests.rbac.bindings.clear();
        manifests
    });

    let mut manifests = EMPTY.clone();
    for error in
        [manifests.read("f", bytes).err(), read_single("f", bytes).err()].into_iter().flatten()
    {
        assert!(
            (1..=bytes.len() + 1).contains(&error.location.line)
                && !error.to_string().contains(char::is_control)
        );
    }
    let access = Access { namespace: "default".into(), ..Access::default() };
    manifests.rbac.allows(&User::with_implicit_groups("u"), &access);
}

/// Answers that depend on the question alone, and are of every sort.
fn arbitrary_host(operation: &str, question: &[u8]) -> Result<Vec<u8>, String> {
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
fn validate(payload: &[u8], host: kubewarden::HostCall) {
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

#[test]
fn every_seed_passes() {
    let targets = [
        ("request", request as fn(&[u8])),
        ("settings", settings),
        ("host_replies", host_replies),
        ("manifest", manifest),
    ];
    for (name, target) in targets {
        for seed in std::fs::read_dir(format!("seeds/{name}")).unwrap() {
            target(&std::fs::read(seed.unwrap().path()).unwrap());
        }
    }
}
