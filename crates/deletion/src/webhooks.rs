//! Whether the API server would show a write to an admission webhook or policy.

pub use owner_references_policy::policy::request::Operation;
use ownerrefs_model::{
    kinds::names::*,
    rbac::has,
    selector::Selector,
    snapshot::{
        Graph, Object,
        admission::{MatchResources, Rule, Webhook},
    },
};

/// A request about a stored object. Removing a finalizer or a reference is an update.
pub struct Request<'a> {
    pub operation: Operation,
    pub object: &'a Object,
    pub graph: &'a Graph<'a>,
}

impl Request<'_> {
    /// `matchConditions` are not evaluated.
    pub fn reaches(&self, webhook: &Webhook) -> bool {
        ![MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS].contains(&self.object.group_and_kind())
            && webhook.rules.iter().flatten().any(|rule| self.matches(rule, &webhook.match_policy))
            && self.fits(&webhook.object_selector, &webhook.namespace_selector)
    }

    /// For the `resources` of an admission policy, or of its binding.
    pub fn is_among(&self, resources: &MatchResources) -> bool {
        let matches = |rule| self.matches(rule, &resources.match_policy);
        ![ADMISSION_POLICY, ADMISSION_POLICY_BINDING].contains(&self.object.group_and_kind())
            && (resources.resource_rules.is_empty() || resources.resource_rules.iter().any(matches))
            && !resources.exclude_resource_rules.iter().any(matches)
            && self.fits(&resources.object_selector, &resources.namespace_selector)
    }

    fn matches(&self, rule: &Rule, policy: &Option<String>) -> bool {
        let Self { operation, object, graph } = *self;
        let Some(served) = graph.kinds.find(object.group_and_kind()) else { return false };
        let is_resource =
            |it: &String| ["*", &served.resource].contains(&it.trim_end_matches("/*"));
        let other_scope = if served.namespaced { "Cluster" } else { "Namespaced" };
        let names = &rule.resource_names;
        has(&rule.operations, if operation == Operation::Update { "UPDATE" } else { "DELETE" })
            && has(&rule.api_groups, &served.group)
            && (policy.as_deref() != Some("Exact") || has(&rule.api_versions, &served.version))
            && rule.resources.iter().any(is_resource)
            && (names.is_empty() || names.contains(&object.metadata.name))
            && rule.scope.as_deref() != Some(other_scope)
    }

    /// A cluster-scoped object fits every `namespaceSelector`.
    fn fits(&self, objects: &Option<Selector>, namespaces: &Option<Selector>) -> bool {
        let (graph, name) = (self.graph, self.object.request_namespace());
        let namespace = graph.find(NAMESPACE, "", name).map(|index| graph[index].labels());
        let mut labels = namespace.unwrap_or_default();
        labels.insert("kubernetes.io/metadata.name".into(), Some(name.into()));
        objects.iter().all(|it| it.matches(&self.object.labels()))
            && (name.is_empty() || namespaces.iter().all(|it| it.matches(&labels)))
    }
}
