//! Operators whose objects stand for cloud resources, and whether an object's deletion destroys its resource.

use owner_references_policy::text::printable;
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
        /// The value that advice sets.
        keeping: &'static str,
        keeps: fn(&str) -> bool,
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
            keeping: "retain",
            keeps: |value| value != "delete",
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
            keeping: "abandon",
            keeps: |value| value == "abandon",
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
            keeping: "detach-on-delete",
            keeps: |value| ["detach-on-delete", "skip"].contains(&value),
            default: NamespaceDefault::SameKey,
        },
        defender: None,
    },
];

/// ACK deletes nothing for such an object, if a feature gate is on.
const ACK_READ_ONLY: &str = "services.k8s.aws/read-only";
/// The API group of ACK's own kinds, such as FieldExport, which stand for no cloud resource.
const ACK_ITSELF: &str = "services.k8s.aws";

/// What an operator does to the cloud resource when its object is deleted.
pub struct Policy {
    pub operator: &'static str,
    pub verdict: Verdict,
    /// A merge patch that makes the operator keep the resource.
    pub keeping_patch: Value,
}

pub enum Verdict {
    /// These two name the setting that decides, such as `its deletionPolicy is Orphan`.
    Deletes(String),
    Keeps(String),
    /// The operator deletes the resource unless this condition holds, which the snapshot cannot show.
    MayKeep(String),
}

fn operator_of(object: &Object) -> Option<&'static Operator> {
    let mut finalizers = object.metadata.finalizers.iter().filter(|_| object.group() != ACK_ITSELF);
    finalizers.find_map(|has| OPERATORS.iter().find(|it| has.contains(it.finalizer)))
}

pub fn is_resource(object: &Object) -> bool {
    operator_of(object).is_some()
}

/// Whether [`policy`] needs more of the object than its metadata.
pub fn has_policy_in_spec(object: &Object) -> bool {
    operator_of(object).is_some_and(|it| matches!(it.setting, Setting::Spec))
}

pub(super) fn is_policy_annotation(name: &str) -> bool {
    let is_it = |it: &Operator| matches!(it.setting, Setting::Annotation { key, .. } if name.ends_with(key));
    name == ACK_READ_ONLY || OPERATORS.iter().any(is_it)
}

/// `None` if the object stands for no cloud resource that is known here.
pub fn policy(snapshot: &Snapshot, object: &Object, goes_with_crd: bool) -> Option<Policy> {
    let operator = operator_of(object)?;
    let (mut verdict, keeping_patch) = match &operator.setting {
        Setting::Spec => by_spec(&object.details),
        Setting::Annotation { key, keeping, keeps, default } => {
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
            let is_read_only =
                object.annotation(ACK_READ_ONLY).is_some_and(|it| it.eq_ignore_ascii_case("true"));
            let verdict = match object.annotation(key) {
                Some(value) if keeps(value) => {
                    Verdict::Keeps(format!("{key} is {} for it", printable(value, 63)))
                }
                None if inherited().is_some_and(keeps) => Verdict::MayKeep(format!(
                    "the operator's version and flags make it honour the Namespace's default for {key}"
                )),
                _ if is_read_only => {
                    Verdict::MayKeep("its feature gate ReadOnlyResources is on".into())
                }
                _ => Verdict::Deletes(format!("it lacks the annotation {key}: {keeping}")),
            };
            (verdict, json!({"metadata": {"annotations": {*key: keeping}}}))
        }
    };
    if goes_with_crd && operator.defender.is_some_and(|it| object.has_finalizer(it)) {
        verdict = Verdict::Keeps("it goes with its CustomResourceDefinition".into());
    }
    Some(Policy { operator: operator.name, verdict, keeping_patch })
}

/// `managementPolicies` decide unless they are the default, `["*"]`.
fn by_spec(details: &Details) -> (Verdict, Value) {
    let (deletion, management) = match details {
        Details::CloudResource { deletion_policy, management_policies } => {
            (deletion_policy.as_deref(), management_policies.as_deref())
        }
        _ => (None, None),
    };
    // Namespaced managed resources have no `deletionPolicy`.
    let Some(actions) = management.filter(|it| *it != ["*"] || deletion.is_none()) else {
        let verdict = match deletion {
            Some("Orphan") => Verdict::Keeps("its deletionPolicy is Orphan".into()),
            _ => Verdict::Deletes("its deletionPolicy is Delete".into()),
        };
        return (verdict, json!({"spec": {"deletionPolicy": "Orphan"}}));
    };
    let verdict = match actions.iter().any(|action| action == "Delete" || action == "*") {
        true => Verdict::Deletes("its managementPolicies include Delete".into()),
        false => Verdict::Keeps("its managementPolicies leave out Delete".into()),
    };
    (verdict, json!({"spec": {"managementPolicies": ["Observe"]}}))
}
