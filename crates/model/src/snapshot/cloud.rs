//! Operators whose objects stand for cloud resources, and whether an object's deletion destroys its resource.

use serde_json::{Value, json};

use super::{Object, Snapshot, details::Details};

struct Operator {
    name: &'static str,
    /// A part of the finalizer that the operator's objects carry. Without the finalizer, nothing is deleted in the cloud.
    finalizer: &'static str,
    setting: Setting,
    /// With this finalizer, an object that goes with its CRD keeps its cloud resource.
    defender: Option<&'static str>,
}

enum Setting {
    /// Crossplane's `deletionPolicy` and `managementPolicies`.
    Spec,
    Annotation {
        key: &'static str,
        /// The values that keep the resource. Advice names the first value.
        keeping: &'static [&'static str],
        default: NamespaceDefault,
    },
}

/// Where the object's Namespace can give a default for the annotation.
enum NamespaceDefault {
    Nowhere,
    SameKey,
    /// Under the same key, with the first part of the object's API group as a prefix.
    KeyOfService,
}

/// Each comment names the code that the entry follows.
const OPERATORS: &[Operator] = &[
    // crossplane/crossplane-runtime: `ManagementPoliciesResolver.ShouldDelete`.
    Operator {
        name: "Crossplane",
        finalizer: "finalizer.managedresource.crossplane.io",
        setting: Setting::Spec,
        defender: None,
    },
    // aws-controllers-k8s/runtime: `getDeletionPolicy`. The finalizer is `finalizers.GROUP/KIND`.
    Operator {
        name: "ACK",
        finalizer: ".services.k8s.aws/",
        setting: Setting::Annotation {
            key: "services.k8s.aws/deletion-policy",
            keeping: &["retain"],
            default: NamespaceDefault::KeyOfService,
        },
        defender: None,
    },
    // GoogleCloudPlatform/k8s-config-connector: `HasAbandonAnnotation`, and the deletion defender.
    Operator {
        name: "Config Connector",
        finalizer: "cnrm.cloud.google.com/finalizer",
        setting: Setting::Annotation {
            key: "cnrm.cloud.google.com/deletion-policy",
            keeping: &["abandon"],
            default: NamespaceDefault::Nowhere,
        },
        defender: Some("cnrm.cloud.google.com/deletion-defender"),
    },
    // Azure/azure-service-operator: `ReconcilePolicyValue.AllowsDelete`.
    Operator {
        name: "Azure Service Operator",
        finalizer: "serviceoperator.azure.com/finalizer",
        setting: Setting::Annotation {
            key: "serviceoperator.azure.com/reconcile-policy",
            keeping: &["detach-on-delete", "skip"],
            default: NamespaceDefault::SameKey,
        },
        defender: None,
    },
];

/// What an operator does to the cloud resource when its object is deleted.
pub struct Policy {
    pub operator: &'static str,
    pub deletes: bool,
    /// The setting that decides, such as `its deletionPolicy is Orphan`.
    pub reason: String,
    /// A merge patch that makes the operator keep the resource.
    pub keeping_patch: Value,
}

fn operator_of(object: &Object) -> Option<&'static Operator> {
    let finalizers = &object.metadata.finalizers;
    finalizers.iter().find_map(|has| OPERATORS.iter().find(|it| has.contains(it.finalizer)))
}

/// Whether [`policy`] needs more of the object than its metadata.
pub fn has_policy_in_spec(object: &Object) -> bool {
    operator_of(object).is_some_and(|it| matches!(it.setting, Setting::Spec))
}

pub(super) fn is_policy_annotation(name: &str) -> bool {
    let is_it = |it: &Operator| matches!(it.setting, Setting::Annotation { key, .. } if name.ends_with(key));
    OPERATORS.iter().any(is_it)
}

/// `None` if the object stands for no cloud resource that is known here.
pub fn policy(snapshot: &Snapshot, object: &Object, goes_with_crd: bool) -> Option<Policy> {
    let operator = operator_of(object)?;
    let (mut deletes, mut reason, keeping_patch) = match &operator.setting {
        Setting::Spec => by_spec(&object.details),
        Setting::Annotation { key, keeping, default } => {
            let inherited = || {
                let namespace = &snapshot.objects()[snapshot.namespace_of(object)?];
                let service = object.group().split('.').next()?;
                match default {
                    NamespaceDefault::Nowhere => None,
                    NamespaceDefault::SameKey => namespace.annotation(key),
                    NamespaceDefault::KeyOfService => {
                        namespace.annotation(&format!("{service}.{key}"))
                    }
                }
            };
            let value = object.annotation(key).or_else(inherited);
            let kept_by = value.filter(|value| keeping.contains(value));
            let reason = match kept_by {
                Some(value) => format!("{key} is {value} for it"),
                None => format!("it lacks the annotation {key}: {}", keeping[0]),
            };
            (kept_by.is_none(), reason, json!({"metadata": {"annotations": {*key: keeping[0]}}}))
        }
    };
    if deletes && goes_with_crd && operator.defender.is_some_and(|it| object.has_finalizer(it)) {
        (deletes, reason) = (false, "it goes with its CustomResourceDefinition".into());
    }
    Some(Policy { operator: operator.name, deletes, reason, keeping_patch })
}

/// `managementPolicies` decide unless they are the default, `["*"]`.
fn by_spec(details: &Details) -> (bool, String, Value) {
    let (deletion, management) = match details {
        Details::CloudResource { deletion_policy, management_policies } => {
            (deletion_policy.as_deref(), management_policies.as_deref())
        }
        _ => (None, None),
    };
    // Namespaced managed resources have no `deletionPolicy`.
    let Some(actions) = management.filter(|it| *it != ["*"] || deletion.is_none()) else {
        let policy = if deletion == Some("Orphan") { "Orphan" } else { "Delete" };
        let patch = json!({"spec": {"deletionPolicy": "Orphan"}});
        return (policy == "Delete", format!("its deletionPolicy is {policy}"), patch);
    };
    let deletes = actions.iter().any(|action| action == "Delete" || action == "*");
    let verb = if deletes { "include" } else { "leave out" };
    let patch = json!({"spec": {"managementPolicies": ["Observe"]}});
    (deletes, format!("its managementPolicies {verb} Delete"), patch)
}
