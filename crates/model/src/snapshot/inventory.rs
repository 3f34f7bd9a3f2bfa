//! Objects whose controller deletes other objects by a list of its own, and not by owner references.

use owner_references_policy::kinds::group_of;
use serde_json::Value;

use super::{Object, details::Entry};
use crate::manifest::{Document, entries};

const ARGO_CD_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
const FLUX_FINALIZER: &str = "finalizers.fluxcd.io";
const CLAIM_FINALIZER: &str = "finalizer.apiextensions.crossplane.io";

const ELSEWHERE: &str = "it deploys to another cluster";
const NO_LIST: &str = "its status does not list them";

#[derive(Clone, Copy, PartialEq)]
pub enum Pruner {
    ArgoCdApplication,
    FluxKustomization,
    FluxHelmRelease,
    CrossplaneClaim,
}

impl Entry {
    fn new(fields: [&str; 4]) -> Self {
        let [group, kind, namespace, name] = fields.map(String::from);
        Self { group, kind, namespace, name, is_kept_by_default: false }
    }

    /// Flux writes `NAMESPACE_NAME_GROUP_KIND`, with `__` for a colon in the name.
    fn of_flux(id: &str) -> Option<Self> {
        let (namespace, rest) = id.split_once('_')?;
        let (rest, kind) = rest.rsplit_once('_')?;
        let (name, group) = rest.rsplit_once('_')?;
        Some(Self::new([group, kind, namespace, &name.replace("__", ":")]))
    }
}

/// Each finalizer that makes Argo CD delete what an Application deployed, with its place.
pub fn argo_cd_finalizers(object: &Object) -> impl DoubleEndedIterator<Item = (usize, &str)> {
    let finalizers = object.metadata.finalizers.iter().map(String::as_str).enumerate();
    finalizers.filter(|(_, name)| {
        matches!(name.strip_prefix(ARGO_CD_FINALIZER), Some("" | "/foreground" | "/background"))
    })
}

/// Whether the `finalizer` stays until the objects on the object's list are gone.
pub fn waits_for_its_list(object: &Object, finalizer: &str) -> bool {
    argo_cd_finalizers(object).any(|(_, name)| name == finalizer)
        || (finalizer == FLUX_FINALIZER && Pruner::of(object) == Some(Pruner::FluxHelmRelease))
}

impl Pruner {
    /// The object's metadata is enough to tell. An Application needs no finalizer yet, since Argo CD's console adds one.
    pub fn of(object: &Object) -> Option<Self> {
        let is_of_flux = object.has_finalizer(FLUX_FINALIZER);
        match object.group_and_kind() {
            ("argoproj.io", "Application") => Some(Self::ArgoCdApplication),
            (_, "Kustomization") if is_of_flux => Some(Self::FluxKustomization),
            (_, "HelmRelease") if is_of_flux => Some(Self::FluxHelmRelease),
            _ => object.has_finalizer(CLAIM_FINALIZER).then_some(Self::CrossplaneClaim),
        }
    }

    /// What the controller would delete. An `Err` says why that is not known.
    pub(super) fn read(self, document: &Document) -> Result<Vec<Entry>, &'static str> {
        match self {
            Self::ArgoCdApplication => of_argo_cd(document),
            Self::FluxKustomization | Self::FluxHelmRelease => self.of_flux(document),
            Self::CrossplaneClaim => {
                let [api_version, kind, name] =
                    fields(document.at("/spec/resourceRef"), ["apiVersion", "kind", "name"]);
                let composite = Entry::new([group_of(api_version), kind, "", name]);
                Ok(Vec::from_iter((!name.is_empty()).then_some(composite)))
            }
        }
    }

    fn of_flux(self, document: &Document) -> Result<Vec<Entry>, &'static str> {
        let prunes = match document.text("/spec/deletionPolicy") {
            "" | "MirrorPrune" => {
                self == Self::FluxHelmRelease || *document.at("/spec/prune") == true
            }
            policy => policy != "Orphan",
        };
        if !prunes || *document.at("/spec/suspend") == true {
            return Ok(Vec::new());
        }
        if !document.at("/spec/kubeConfig").is_null() {
            return Err(ELSEWHERE);
        }
        if document.at("/status/inventory").is_null() {
            return Err(NO_LIST);
        }
        let ids = entries(document.at("/status/inventory/entries")).map(|it| it["id"].as_str());
        ids.map(|id| id.and_then(Entry::of_flux).ok_or("its inventory cannot be read")).collect()
    }
}

fn of_argo_cd(document: &Document) -> Result<Vec<Entry>, &'static str> {
    let [server, name] = fields(document.at("/spec/destination"), ["server", "name"]);
    let is_here = (server.is_empty() || server.starts_with("https://kubernetes.default.svc"))
        && ["", "in-cluster"].contains(&name);
    if !is_here {
        return Err(ELSEWHERE);
    }
    let resources = document.at("/status/resources").as_array().ok_or(NO_LIST)?;
    let present = resources.iter().filter(|it| it["health"]["status"] != "Missing");
    let mut options = entries(document.at("/spec/syncPolicy/syncOptions"));
    let is_kept_by_default =
        options.find_map(|it| it.as_str()?.strip_prefix("Delete=")) == Some("false");
    let entry = |it| Entry {
        is_kept_by_default,
        ..Entry::new(fields(it, ["group", "kind", "namespace", "name"]))
    };
    Ok(present.map(entry).collect())
}

fn fields<'a, const N: usize>(map: &'a Value, keys: [&str; N]) -> [&'a str; N] {
    keys.map(|key| map[key].as_str().unwrap_or_default())
}
