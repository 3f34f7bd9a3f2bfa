//! A write decided from manifests, with all that the playground shows of it.

use owner_references_policy::{
    Decision, Request, Settings, cluster::poll_once, evaluate, words::quoted,
};
use ownerrefs_offline::{
    fix,
    manifest::{Document, Location, read_single},
    recorder::{Exchange, Recorder},
    write::{Write, requester},
};
use serde::Deserialize;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

use crate::{
    admission_response,
    host::resource_attributes,
    manifests::{Offline, thrown},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Scenario {
    object: String,
    old_object: String,
    manifests: String,
    user: String,
    groups: Vec<String>,
    subresource: String,
    settings: Value,
}

/// Takes a `Scenario` and returns an `Explanation`, as `js/package/src/types.ts` has them.
#[wasm_bindgen]
pub fn explain(scenario: &str) -> Result<String, String> {
    let problem = |input: &str, cause: &dyn ToString| {
        thrown(Location { file: input.into(), line: 1 }.error(cause.to_string()))
    };
    let scenario: Scenario =
        serde_json::from_str(scenario).map_err(|error| problem("scenario", &error))?;
    let read = |input, text: &str| read_single(input, text.as_bytes()).map_err(thrown);
    let object: Document = read("object", &scenario.object)?
        .ok_or_else(|| problem("object", &"there is no object"))?;
    let old = read("oldObject", &scenario.old_object)?;
    let default_namespace = object.namespace_or("default");
    let offline = Offline::new(&scenario.manifests, default_namespace)?;

    let user = requester(&scenario.user, &scenario.groups);
    let mapping =
        offline.manifests.catalog.mapping(object.text("/apiVersion"), object.text("/kind"));
    let write = Write {
        object: &object,
        old: old.as_ref(),
        user: &user,
        subresource: &scenario.subresource,
        default_namespace,
    };
    let request = write.to_request(mapping).map_err(thrown)?;
    let request =
        Request::from_json(&request.to_string()).map_err(|error| problem("object", &error))?;
    let settings =
        Settings::from_value(scenario.settings).map_err(|error| problem("settings", &error))?;

    let recorder = Recorder::new(&offline.manifests);
    let decision = poll_once(evaluate(&request, &settings, &recorder))
        .ok_or_else(|| problem("manifests", &"no answer"))?;
    let reviews = recorder.finish().into_iter().filter_map(|exchange| match exchange {
        Exchange::Review(user, access, answer) => {
            Some(json!({"user": user.name, "resourceAttributes": resource_attributes(&access), "allowed": answer.ok()?}))
        }
        Exchange::Lookup(..) => None,
    });
    let grants = decision.findings.iter().filter_map(|(_, finding)| finding.grant());
    let explanation = json!({
        "response": admission_response(&request, &settings, &decision),
        "reviews": reviews.collect::<Vec<_>>(),
        "diff": diff(&request, &decision),
        "fix": fix::to_yaml(grants.map(|grant| (grant.user.as_str(), &grant.access))),
        "skipped": offline.skipped(),
    });
    Ok(explanation.to_string())
}

/// The repaired references, as the lines of a unified diff.
fn diff(request: &Request, decision: &Decision) -> Vec<String> {
    let mut lines = Vec::new();
    for repair in &decision.repairs {
        let reference = &request.new.metadata.owner_references[repair.index];
        lines.push(format!("@@ metadata.ownerReferences[{}] @@", repair.index));
        lines.extend(
            [("kind", &reference.kind), ("name", &reference.name)]
                .map(|(key, text)| format!("  {key}: {}", quoted(text, 253))),
        );
        lines.push("- blockOwnerDeletion: true".into());
        lines.extend(repair.flag.map(|flag| format!("+ blockOwnerDeletion: {flag}")));
    }
    lines
}
