//! Whether the API server would show a write to an admission webhook or policy.

pub use owner_references_policy::policy::request::Operation;
use ownerrefs_model::{
    kinds::names::{
        ADMISSION_POLICY, ADMISSION_POLICY_BINDING, MUTATING_WEBHOOKS, NAMESPACE,
        VALIDATING_WEBHOOKS,
    },
    selector::{Labels, Selector},
    snapshot::{
        Graph, Object,
        admission::{MatchResources, Rule, Webhook},
    },
};

/// Removing a finalizer or a reference is an update. `matchConditions` are not evaluated.
pub fn is_called(webhook: &Webhook, operation: Operation, object: &Object, graph: &Graph) -> bool {
    let matches = |rule| matches(rule, &webhook.match_policy, operation, object, graph);
    !object.is(MUTATING_WEBHOOKS)
        && !object.is(VALIDATING_WEBHOOKS)
        && webhook.rules.iter().flatten().any(matches)
        && selects(&webhook.object_selector, &webhook.namespace_selector, object, graph)
}

/// Whether an admission policy or its binding selects the object's deletion.
pub fn selects_deletion(resources: &MatchResources, object: &Object, graph: &Graph) -> bool {
    let matches = |rule| matches(rule, &resources.match_policy, Operation::Delete, object, graph);
    !object.is(ADMISSION_POLICY)
        && !object.is(ADMISSION_POLICY_BINDING)
        && (resources.resource_rules.is_empty() || resources.resource_rules.iter().any(matches))
        && !resources.exclude_resource_rules.iter().any(matches)
        && selects(&resources.object_selector, &resources.namespace_selector, object, graph)
}

fn matches(
    rule: &Rule,
    match_policy: &Option<String>,
    operation: Operation,
    object: &Object,
    graph: &Graph,
) -> bool {
    let Some(served) = graph.kinds.find(object.group_and_kind()) else { return false };
    let has = |list: &[String], wanted: &str| list.iter().any(|it| it == "*" || it == wanted);
    let is_resource =
        |pattern: &String| ["*", &served.resource].contains(&pattern.trim_end_matches("/*"));
    let other_scope = if served.namespaced { "Cluster" } else { "Namespaced" };
    has(&rule.operations, if operation == Operation::Update { "UPDATE" } else { "DELETE" })
        && has(&rule.api_groups, &served.group)
        && (match_policy.as_deref() != Some("Exact") || has(&rule.api_versions, &served.version))
        && rule.resources.iter().any(is_resource)
        && (rule.resource_names.is_empty() || rule.resource_names.contains(&object.metadata.name))
        && rule.scope.as_deref() != Some(other_scope)
}

fn selects(
    objects: &Option<Selector>,
    namespaces: &Option<Selector>,
    object: &Object,
    graph: &Graph,
) -> bool {
    let selects = |selector: &Option<Selector>, labels: Labels| {
        selector.as_ref().is_none_or(|it| it.matches(&labels))
    };
    selects(objects, object.labels())
        && namespace_labels(object, graph).is_none_or(|labels| selects(namespaces, labels))
}

/// `None` for a cluster-scoped object, which every `namespaceSelector` matches.
fn namespace_labels(object: &Object, graph: &Graph) -> Option<Labels> {
    let name = if object.is(NAMESPACE) { &*object.metadata.name } else { &object.namespace };
    let namespace = graph.find(NAMESPACE, "", name).map(|index| &graph.objects[index]);
    let mut labels = namespace.map(Object::labels).unwrap_or_default();
    labels.insert("kubernetes.io/metadata.name".into(), Some(name.into()));
    (!name.is_empty()).then_some(labels)
}
