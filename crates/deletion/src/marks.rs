//! The marks that keep Helm, Argo CD or Flux from deleting an object. No mark stops Kubernetes' own controllers.

use ownerrefs_model::{
    kinds::names::CRD,
    snapshot::{Object, annotations::*},
};

const HELM_KEEPS: Mark = Mark::Keeps("it has helm.sh/resource-policy: keep");

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "lower")]
pub enum Deleter {
    Kubectl,
    Helm,
    ArgoCd,
    Flux,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    /// The tool leaves the object alone, for this reason.
    Keeps(&'static str),
    /// The tool deletes the object unless this condition holds, which the snapshot cannot show.
    MayKeep(&'static str),
}

impl Deleter {
    /// `manifest` is the object's manifest in its release, if that is known. A tool prunes when the rest of the release stays.
    pub fn mark_on(self, stored: &Object, manifest: Option<&Object>, prunes: bool) -> Option<Mark> {
        match self {
            Self::Kubectl => None,
            Self::Helm => of_helm(stored, manifest, prunes),
            Self::ArgoCd => of_argo_cd(stored, prunes),
            Self::Flux => of_flux(stored),
        }
    }
}

/// helm/helm: an upgrade's `Client.Update` reads the stored object, and `filterManifestsToKeep` reads the manifest.
fn of_helm(stored: &Object, manifest: Option<&Object>, is_prune: bool) -> Option<Mark> {
    let says_keep = |it: &Object| {
        it.annotation(HELM_POLICY).is_some_and(|it| it.trim().eq_ignore_ascii_case("keep"))
    };
    let is_helms_own =
        stored.manager_of_helm_policy().is_some_and(|it| ["helm", "helm-controller"].contains(&it));
    match manifest {
        Some(manifest) if manifest.annotation(HELM_HOOK).is_some() => {
            Some(Mark::Keeps("it is a Helm hook"))
        }
        _ if is_prune => (stored.annotation(HELM_POLICY) == Some("keep")).then_some(HELM_KEEPS),
        Some(manifest) => says_keep(manifest).then_some(HELM_KEEPS),
        None if says_keep(stored) && is_helms_own => Some(HELM_KEEPS),
        None if says_keep(stored) => Some(Mark::MayKeep(
            "helm.sh/resource-policy: keep is in the release's own manifest, which `helm get manifest` shows",
        )),
        None if stored.annotation(HELM_HOOK).is_some() => {
            Some(Mark::MayKeep("the release has it as a hook"))
        }
        None => (stored.is(CRD) && stored.annotation(HELM_RELEASE).is_none()).then_some(
            Mark::MayKeep("the CustomResourceDefinition comes from the chart's crds/ folder"),
        ),
    }
}

fn comma_separated<'a>(object: &'a Object, annotation: &str) -> impl Iterator<Item = &'a str> {
    object.annotation(annotation).unwrap_or_default().split(',').map(str::trim)
}

/// The value of a sync option, of which the first counts. `prefix` ends with `=`.
pub fn sync_option<'a>(object: &'a Object, prefix: &str) -> Option<&'a str> {
    comma_separated(object, ARGO_CD_OPTIONS).find_map(|it| it.strip_prefix(prefix))
}

/// argoproj/argo-cd: `shouldBeDeleted`, and the sync engine's pruning.
fn of_argo_cd(stored: &Object, is_prune: bool) -> Option<Mark> {
    if is_prune {
        (sync_option(stored, "Prune=") == Some("false"))
            .then_some(Mark::Keeps("it has the sync option Prune=false"))
    } else if sync_option(stored, "Delete=") == Some("false") {
        Some(Mark::Keeps("it has the sync option Delete=false"))
    } else if stored.is(CRD) {
        Some(Mark::Keeps("Argo CD deletes no CRD with an Application"))
    } else {
        comma_separated(stored, HELM_POLICY).any(|it| it == "keep").then_some(HELM_KEEPS)
    }
}

/// fluxcd/pkg: `AnyInMetadata` ignores case, but not white space.
fn of_flux(stored: &Object) -> Option<Mark> {
    let has = |key, value| {
        let values = [stored.annotation(key), stored.label(key)];
        values.iter().flatten().any(|it| it.eq_ignore_ascii_case(value))
    };
    let is_disabled =
        FLUX_MARKS.iter().any(|key| has(key, "disabled")) || has(FLUX_APPLY, "ignore");
    is_disabled.then_some(Mark::Keeps("Flux's pruning or reconciling is disabled for it"))
}

#[cfg(test)]
mod tests {
    use ownerrefs_model::{manifest::read_single, snapshot::Texts};

    use super::{Deleter::*, *};

    #[test]
    fn each_mark_is_compared_as_its_tool_does() {
        for (deleter, is_prune, annotation, keeps) in [
            (Helm, false, "helm.sh/resource-policy: ' Keep'", true),
            (Helm, true, "helm.sh/resource-policy: Keep", false),
            (ArgoCd, false, "helm.sh/resource-policy: Keep", false),
            (
                ArgoCd,
                false,
                "argocd.argoproj.io/sync-options: 'Delete=confirm,Delete=false'",
                false,
            ),
            (ArgoCd, true, "argocd.argoproj.io/sync-options: 'Replace=true, Prune=false'", true),
            (Flux, true, "kustomize.toolkit.fluxcd.io/prune: Disabled", true),
            (Flux, true, "kustomize.toolkit.fluxcd.io/prune: 'disabled '", false),
        ] {
            let text = format!("metadata: {{annotations: {{{annotation}}}}}");
            let document = read_single("", text.as_bytes()).unwrap().unwrap();
            let object = Object::read(&document, &Texts::default()).unwrap();
            let mark = deleter.mark_on(&object, Some(&object), is_prune);
            assert_eq!(matches!(mark, Some(Mark::Keeps(_))), keeps, "{annotation}");
        }
    }
}
