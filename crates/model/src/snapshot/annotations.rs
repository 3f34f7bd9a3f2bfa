//! The annotations that bear on a deletion. No other is kept, since some hold a copy of the object.

use super::cloud;

pub const ARGO_CD_OPTIONS: &str = "argocd.argoproj.io/sync-options";
pub const ARGO_CD_TRACKING: &str = "argocd.argoproj.io/tracking-id";
/// With one of these annotations or labels set to `disabled`, Flux does not delete the object.
pub const FLUX_MARKS: [&str; 2] =
    ["kustomize.toolkit.fluxcd.io/prune", "kustomize.toolkit.fluxcd.io/reconcile"];
pub const FLUX_APPLY: &str = "kustomize.toolkit.fluxcd.io/ssa";
pub const HELM_HOOK: &str = "helm.sh/hook";
pub const HELM_POLICY: &str = "helm.sh/resource-policy";
pub const HELM_RELEASE: &str = "meta.helm.sh/release-name";
/// On a Secret that holds a ServiceAccount's token.
pub const TOKEN_OF: &str = "kubernetes.io/service-account.name";
/// The owner references that `ownerrefs guard keep` removed from an object, as JSON.
pub const FORMER_OWNERS: &str = "owner-references-policy/former-owners";
/// On a PersistentVolume, the manifest of its claim in a terminating Namespace, as JSON.
pub const FORMER_CLAIM: &str = "owner-references-policy/former-claim";
/// On a StatefulSet, the UID of a kept claim. Setting it makes the controller look at the StatefulSet again.
pub const KEPT_CLAIM: &str = "owner-references-policy/kept-claim";

pub(super) fn is_kept(key: &str) -> bool {
    [ARGO_CD_OPTIONS, ARGO_CD_TRACKING, FLUX_APPLY, HELM_HOOK, HELM_POLICY, HELM_RELEASE]
        .contains(&key)
        || [TOKEN_OF, FORMER_OWNERS, FORMER_CLAIM].contains(&key)
        || FLUX_MARKS.contains(&key)
        || cloud::is_policy_annotation(key)
}
