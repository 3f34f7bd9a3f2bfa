//! Exchanges in the format of `kwctl run --replay-host-capabilities-interactions`.
//! It compares whole questions, so each is spelt exactly as the module asks it.

use std::collections::BTreeSet;

use anyhow::Result;
use owner_references_policy::{
    cluster::{Access, Cluster, HostError, User},
    kubewarden::CarefulLists,
    policy::evaluate,
};
use ownerrefs_check::Prepared;
use ownerrefs_model::{
    manifest::to_yaml,
    recorder::{Exchange, Lookup, Recorder},
};
use serde_json::{Value, json};
use serde_saphyr::Tagged;

/// The replay file for one request.
pub async fn record(write: &Prepared<'_>, cluster: &impl Cluster) -> Result<String> {
    let recorder = Recorder::new(cluster);
    evaluate(&write.request, write.settings, &CarefulLists::new(&recorder)).await;
    let entries: Vec<_> = recorder.finish().into_iter().map(entry).collect();
    // Blocks of text are easier to read, but cannot escape a character that hides or reorders text.
    let in_blocks = serde_saphyr::to_string(&entries)?;
    Ok(if in_blocks.is_ascii() { in_blocks } else { to_yaml(&entries) })
}

fn entry(exchange: Exchange) -> Value {
    let ((tag, question), reply) = match exchange {
        Exchange::Review(user, access, answer) => (
            review(&user, &access),
            answer.map(|allowed| json!({"allowed": allowed}).to_string()).map_err(failure),
        ),
        Exchange::Lookup(asked, answer) => (
            lookup(&asked),
            answer.map_err(failure).and_then(|found| found.ok_or_else(|| not_found(&asked))),
        ),
    };
    let response = match reply {
        Ok(payload) => json!({"type": "Success", "payload": payload}),
        Err(message) => json!({"type": "Error", "message": message}),
    };
    // The question is a YAML document of its own, inside a string.
    let request = to_yaml(&Tagged(question, Some(tag.into())));
    json!({"type": "Exchange", "request": request, "response": response})
}

fn review(user: &User, access: &Access) -> (&'static str, Value) {
    let unless_empty = |text: &str| json!((!text.is_empty()).then_some(text));
    let attributes = json!({
        "group": access.group, "resource": access.resource, "verb": access.verb,
        "name": unless_empty(&access.name), "namespace": unless_empty(&access.namespace),
        "subresource": unless_empty(&access.subresource), "version": unless_empty(&access.version),
    });
    let groups = BTreeSet::from_iter(&user.groups);
    let request = json!({"user": user.name, "groups": groups, "resource_attributes": attributes});
    ("!KubernetesCanI", json!({"request": request, "disable_cache": false}))
}

fn lookup(asked: &Lookup) -> (&'static str, Value) {
    let mut question = json!({
        "api_version": asked.api_version, "kind": asked.kind,
        "field_masks": BTreeSet::from_iter(asked.fields),
    });
    if let Some(namespace) = &asked.namespace {
        question["namespace"] = namespace.as_str().into();
    }
    if let Some(name) = &asked.name {
        (question["name"], question["disable_cache"]) = (name.as_str().into(), asked.fresh.into());
    }
    let tag = match (&asked.name, &asked.namespace) {
        (Some(_), _) => "!KubernetesGetResource",
        (None, Some(_)) => "!KubernetesListResourceNamespace",
        (None, None) => "!KubernetesListResourceAll",
    };
    (tag, question)
}

fn not_found(Lookup { api_version, kind, name, .. }: &Lookup) -> String {
    format!("Cannot find {api_version}/{kind} named '{}'", name.as_deref().unwrap_or_default())
}

/// Words that the module reads back as the same error.
fn failure(error: HostError) -> String {
    match error {
        HostError::Forbidden => "the request is forbidden".into(),
        HostError::KindNotServed => "Cannot find resource".into(),
        HostError::Failed(cause) => cause,
        other => format!("{other:?}"),
    }
}
