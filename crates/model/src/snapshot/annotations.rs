//! The annotations that bear on a deletion. No other is kept, since some hold a copy of the object.

use super::cloud;

pub const ARGO_CD_OPTIONS: &str = "argocd.argoproj.io/sync-options";
/// With one of these annotations or labels, Flux does not delete the object.
pub const FLUX_MARKS: [(&str, &str); 2] = [
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
];
pub const HELM_HOOK: &str = "helm.sh/hook";
pub const HELM_POLICY: &str = "helm.sh/resource-policy";
/// On a Secret that holds a ServiceAccount's token.
pub const TOKEN_OF: &str = "kubernetes.io/service-account.name";

pub(super) fn is_kept(key: &str) -> bool {
    [ARGO_CD_OPTIONS, HELM_HOOK, HELM_POLICY, TOKEN_OF].contains(&key)
        || FLUX_MARKS.iter().any(|(mark, _)| key == *mark)
        || cloud::is_policy_annotation(key)
}
