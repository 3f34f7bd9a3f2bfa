//! The marks that keep Helm, Argo CD or Flux from deleting an object. No mark stops Kubernetes' own controllers.

use ownerrefs_model::{
    kinds::names::CRD,
    snapshot::{
        Object,
        annotations::{ARGO_CD_OPTIONS, FLUX_MARKS, HELM_HOOK, HELM_POLICY},
    },
};

#[derive(Clone, Copy, PartialEq)]
pub enum Deleter {
    Kubectl,
    Helm,
    ArgoCd,
    Flux,
}

impl Deleter {
    /// Why the tool leaves the object alone. The tool prunes when the rest of the release stays.
    pub fn mark_on(self, object: &Object, is_prune: bool) -> Option<&'static str> {
        let is = |found: Option<&str>, value| {
            found.is_some_and(|it| it.trim().eq_ignore_ascii_case(value))
        };
        let helm_keeps = is(object.annotation(HELM_POLICY), "keep")
            .then_some("it has helm.sh/resource-policy: keep");
        let options = object.annotation(ARGO_CD_OPTIONS).unwrap_or_default();
        let has_option = |option| options.split(',').any(|it| it.trim() == option);
        match self {
            Self::Kubectl => None,
            Self::Helm if object.annotation(HELM_HOOK).is_some() => Some("it is a Helm hook"),
            Self::Helm => helm_keeps,
            Self::ArgoCd if is_prune => {
                has_option("Prune=false").then_some("it has the sync option Prune=false")
            }
            Self::ArgoCd if has_option("Delete=false") => {
                Some("it has the sync option Delete=false")
            }
            Self::ArgoCd if object.is(CRD) => Some("Argo CD deletes no CRD with an Application"),
            Self::ArgoCd => helm_keeps,
            Self::Flux => FLUX_MARKS
                .iter()
                .any(|&(key, value)| {
                    is(object.annotation(key), value) || is(object.label(key), value)
                })
                .then_some("Flux's pruning or reconciling is disabled for it"),
        }
    }
}
