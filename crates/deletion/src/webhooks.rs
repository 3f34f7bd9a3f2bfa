//! Whether the API server would call an admission webhook about a write.

pub use owner_references_policy::policy::request::Operation;
use ownerrefs_model::{
    kinds::names::{MUTATING_WEBHOOKS, NAMESPACE, VALIDATING_WEBHOOKS},
    selector::{Labels, Selector},
    snapshot::{
        Graph, Object,
        details::{Rule, Webhook},
    },
};

/// Removing a finalizer or a reference is an update. `matchConditions` are not evaluated.
pub fn is_called(webhook: &Webhook, operation: Operation, object: &Object, graph: &Graph) -> bool {
    let Some(served) = graph.kinds.find(object.group_and_kind()) else { return false };
    let has = |list: &[String], wanted: &str| list.iter().any(|it| it == "*" || it == wanted);
    let matches = |rule: &Rule| {
        let is_resource =
            |pattern: &String| ["*", &served.resource].contains(&pattern.trim_end_matches("/*"));
        let other_scope = if served.namespaced { "Cluster" } else { "Namespaced" };
        has(&rule.operations, if operation == Operation::Update { "UPDATE" } else { "DELETE" })
            && has(&rule.api_groups, &served.group)
            && (webhook.match_policy.as_deref() != Some("Exact")
                || has(&rule.api_versions, &served.version))
            && rule.resources.iter().any(is_resource)
            && rule.scope.as_deref() != Some(other_scope)
    };
    !object.is(MUTATING_WEBHOOKS)
        && !object.is(VALIDATING_WEBHOOKS)
        && webhook.rules.iter().flatten().any(matches)
        && selects(&webhook.object_selector, &object.labels())
        && namespace_labels(object, graph)
            .is_none_or(|labels| selects(&webhook.namespace_selector, &labels))
}

/// `None` for a cluster-scoped object, which every `namespaceSelector` matches.
fn namespace_labels(object: &Object, graph: &Graph) -> Option<Labels> {
    let name = if object.is(NAMESPACE) { &*object.metadata.name } else { &object.namespace };
    let namespace = graph.find(NAMESPACE, "", name).map(|index| &graph.objects[index]);
    let mut labels = namespace.map(Object::labels).unwrap_or_default();
    labels.insert("kubernetes.io/metadata.name".into(), Some(name.into()));
    (!name.is_empty()).then_some(labels)
}

fn selects(selector: &Option<Selector>, labels: &Labels) -> bool {
    selector.as_ref().is_none_or(|it| it.matches(labels))
}
