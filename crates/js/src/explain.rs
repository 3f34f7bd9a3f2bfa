//! A write decided from manifests, with all that the playground shows of it.

use owner_references_policy::{
    cluster::poll_once,
    policy::{
        Decision, Request, Rule, Settings, evaluate,
        settings::{Action, Mode},
    },
    text::quoted,
};
use ownerrefs_check::{
    AccountHint, Files, Input, Note, Remarks, Verdict, check_against, meant_account, review_in,
    service_accounts, undefined_kinds,
};
use ownerrefs_model::{
    Manifests, fix,
    kinds::Kinds,
    manifest::{Error, Location, Source, read_objects},
    recorder::{Exchange, Recorder},
    write::requester,
};
use serde::Deserialize;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

use crate::{admission_response, host::resource_attributes, manifests::thrown};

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
    let explained = poll_once(explanation(scenario));
    let explained = explained.unwrap_or_else(|| Err(problem("manifests", "no answer")));
    explained.map(|explanation| explanation.to_string()).map_err(thrown)
}

fn problem(input: &str, cause: impl ToString) -> Error {
    Location { file: input.into(), line: 1 }.error(cause.to_string())
}

async fn explanation(scenario: &str) -> Result<Value, Error> {
    let scenario: Scenario =
        serde_json::from_str(scenario).map_err(|error| problem("scenario", error))?;
    let object = Source::read("object", scenario.object)?
        .ok_or_else(|| problem("object", "there is no object"))?;
    let old = Source::read("oldObject", scenario.old_object)?;
    let document = &object.document;
    let of_review = review_in(document).map(|it| document.text(&format!("{it}/namespace")));
    let namespace =
        of_review.filter(|it| !it.is_empty()).unwrap_or(document.namespace_or("default"));
    let (mut files, text) = (Files::new(namespace, true), scenario.manifests.as_bytes());
    let skipped = read_objects("manifests", text, |document| files.add(&document))?.others;
    let Files { manifests: cluster, rbac_notes, .. } = &files;
    let settings =
        Settings::from_value(scenario.settings).map_err(|error| problem("settings", error))?;
    let input = Input {
        settings: &settings,
        object: &object,
        old: old.as_ref(),
        user: &requester(&scenario.user, &scenario.groups),
        subresource: &scenario.subresource,
        default_namespace: None,
    };
    let kinds = Kinds::with_definitions(&cluster.catalog);
    let write =
        input.prepare(kinds.mapping(document.text("/apiVersion"), document.text("/kind")))?;
    let request = &write.request;
    let Verdict { decision, exchanges, remarks: Remarks { reason, warnings, notes, .. } } =
        check_against(&write, &files).await;
    let deciding = deciding_exchanges(request, &settings, cluster).await;
    let warnings = warnings.iter().map(|it| json!({"id": it.rule, "message": it.message}));
    let grants = decision.findings.iter().filter_map(|(_, finding)| finding.grant());
    let grants = grants.filter(|grant| meant_account(&grant.user).is_none());
    let has_repeats = [&object].into_iter().chain(&old).any(|it| !it.document.repeats.is_empty());
    let mut explanation = json!({
        "response": admission_response(request, &settings, &decision),
        "warnings": warnings.collect::<Vec<_>>(),
        "notes": notes.iter().chain(&rbac_notes.notes(&cluster.rbac)).map(note).collect::<Vec<_>>(),
        "assumesNamespace": rbac_notes.assumes_namespace(),
        "hasSlip": rbac_notes.has_slip || has_repeats,
        "requester": request.user.name,
        "reviews": reviews(&exchanges, deciding),
        "diff": diff(request, &decision),
        "fix": fix::to_yaml(grants.map(|grant| (grant.user.as_str(), &grant.access))),
        "skipped": skipped.iter().map(|location| location.line).collect::<Vec<_>>(),
        "undefinedKinds": undefined_kinds(cluster, &decision),
        "serviceAccounts": service_accounts(&cluster.rbac),
    });
    if let Some(reason) = reason {
        explanation["reason"] = reason.into();
    }
    if let Some(hint) = AccountHint::from_files(&cluster.rbac, &request.user.name, &decision) {
        explanation["accountHint"] =
            json!({"accounts": hint.accounts, "message": hint.message("")});
    }
    Ok(explanation)
}

fn note(Note { location, message }: &Note) -> Value {
    match location {
        Some(Location { file, line }) => json!({"input": **file, "line": line, "message": message}),
        None => json!({"message": message}),
    }
}

/// How many exchanges it takes to decide. The policy asks for hints last, and only to word a
/// refusal, so these are the exchanges that remain when every rule only warns.
async fn deciding_exchanges(request: &Request, settings: &Settings, cluster: &Manifests) -> usize {
    let mut settings = settings.clone();
    for &rule in Rule::ALL {
        if settings.mode(rule) == Mode::Deny {
            settings.set(rule, Action::Warn);
        }
    }
    let recorder = Recorder::new(cluster);
    evaluate(request, &settings, &recorder).await;
    recorder.finish().len()
}

fn reviews(exchanges: &[Exchange], deciding: usize) -> Vec<Value> {
    let reviews = exchanges.iter().enumerate().filter_map(|(index, exchange)| {
        let Exchange::Review(user, access, Ok(allowed)) = exchange else { return None };
        let purpose = match &*access.resource {
            _ if index >= deciding => "hint",
            "*" => "alternative",
            _ => "required",
        };
        let attributes = resource_attributes(access);
        Some(json!({"user": user.name, "resourceAttributes": attributes, "allowed": allowed, "purpose": purpose}))
    });
    reviews.collect()
}

/// The repaired references, as the lines of a unified diff.
fn diff(request: &Request, decision: &Decision) -> Vec<String> {
    let mut lines = Vec::new();
    for repair in &decision.repairs {
        let reference = &request.new.metadata.owner_references[repair.index];
        lines.push(format!("@@ metadata.ownerReferences[{}] @@", repair.index));
        lines.push(format!("  kind: {}", quoted(&reference.kind, 253)));
        lines.push(format!("  name: {}", quoted(&reference.name, 253)));
        lines.push("- blockOwnerDeletion: true".into());
        lines.extend(repair.flag.map(|flag| format!("+ blockOwnerDeletion: {flag}")));
    }
    lines
}
