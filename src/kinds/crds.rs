//! Looks a kind up in CRDs and APIServices, for a host without API discovery.

use std::sync::Arc;

use serde::Deserialize;

use super::{
    api_version::join_api_version,
    built_in,
    mapping::{Mapping, Misspelling, Resolution},
    plural::{conventional_plural, other_plurals},
};
use crate::cluster::{Answer, Cluster, Inquiry, List, Query, Question, Unanswered};

const CRDS: Query = Query {
    api_version: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    namespace: None,
    fields: &[
        "spec.group",
        "spec.names.kind",
        "spec.names.plural",
        "spec.scope",
        "spec.versions.name",
        "spec.versions.served",
    ],
    fresh: false,
};

const API_SERVICES: Query = Query {
    api_version: "apiregistration.k8s.io/v1",
    kind: "APIService",
    namespace: None,
    fields: &["spec.service"],
    fresh: false,
};

#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub group: &'a str,
    /// `None` for any version.
    pub version: Option<&'a str>,
    pub kind: &'a str,
    /// Whether to bypass the host's cache.
    pub fresh: bool,
}

#[derive(Deserialize)]
struct Crd {
    spec: Spec,
}

#[derive(Deserialize)]
struct Spec {
    group: String,
    names: Names,
    scope: String,
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct Names {
    kind: String,
    plural: String,
}

#[derive(Deserialize)]
struct Version {
    name: String,
    #[serde(default)]
    served: bool,
}

impl Crd {
    fn served_versions(&self) -> impl Iterator<Item = &str> {
        self.spec.versions.iter().filter(|version| version.served).map(|version| &*version.name)
    }

    fn serves_api_of(&self, wanted: Wanted) -> bool {
        self.spec.group == wanted.group
            && self.served_versions().any(|served| wanted.version.is_none_or(|v| v == served))
    }

    fn entry(&self) -> (&str, &str, bool) {
        (&self.spec.names.kind, &self.spec.names.plural, self.spec.scope == "Namespaced")
    }

    fn defines(&self, kind: &str) -> Option<Mapping> {
        let (own_kind, resource, namespaced) = self.entry();
        Mapping::of(kind, own_kind, resource, namespaced)
    }

    fn misspelling(&self, wanted: Wanted) -> Option<Misspelling> {
        let Spec { group, names, .. } = &self.spec;
        let same = self.served_versions().find(|served| Some(*served) == wanted.version);
        let version = same.or(self.served_versions().next())?;
        names.kind.eq_ignore_ascii_case(wanted.kind).then(|| Misspelling {
            api_version: join_api_version(group, version),
            kind: names.kind.clone(),
        })
    }

    /// What this CRD shows of the wanted kind, if it is the CRD of that kind.
    fn settle(&self, wanted: Wanted) -> Option<Resolution> {
        let mapping = self.defines(wanted.kind)?;
        Some(match self.serves_api_of(wanted) {
            true => Resolution::Known(mapping),
            false => Resolution::NotServed(self.misspelling(wanted)),
        })
    }
}

/// What serves a group and version.
#[derive(Clone, Copy, PartialEq)]
enum Server {
    None,
    /// kube-apiserver itself, for built-in kinds and custom resources.
    Local,
    Aggregated,
}

/// What one request's look-ups have shown so far.
pub(super) struct KnownCrds {
    may_list: bool,
    /// Why the host may not read CRDs.
    refusal: Option<Unanswered>,
    listed: Option<Arc<[Crd]>>,
}

impl KnownCrds {
    pub fn new(may_list: bool) -> Self {
        Self { may_list, refusal: None, listed: None }
    }
}

pub(super) struct CrdLookup<'l, 'a, C> {
    pub inquiry: &'l mut Inquiry<'a, C>,
    pub known: &'l mut KnownCrds,
}

impl<C: Cluster> CrdLookup<'_, '_, C> {
    pub async fn resolve(&mut self, wanted: Wanted<'_>) -> Answer<Resolution> {
        match self.look_up(wanted).await {
            Err(refusal) if refusal.is_not_granted() => {
                Ok(Resolution::Guessed(conventional_plural(wanted.kind), Some(refusal)))
            }
            other => other,
        }
    }

    pub async fn exists(&mut self, plural: &str, group: &str) -> Answer<bool> {
        Ok(self.get(plural, group, false).await?.is_some())
    }

    async fn look_up(&mut self, wanted: Wanted<'_>) -> Answer<Resolution> {
        let Wanted { group, kind, fresh, .. } = wanted;
        let plural = conventional_plural(kind);
        let mut misspelling = None;
        // A CRD's group has a dot, so there is none to miss in a group without one.
        let mut may_have_missed_a_crd = group.contains('.');
        if may_have_missed_a_crd {
            if let Some(likely) = self.get(&plural, group, fresh).await? {
                if let Some(settled) = likely.settle(wanted) {
                    return Ok(settled);
                }
                misspelling = likely.misspelling(wanted);
                may_have_missed_a_crd = misspelling.is_none();
            }
            let mut is_worth_a_list = self.known.may_list;
            if self.inquiry.cluster.lists_are_costly() || !self.known.may_list {
                let server = match self.server_of(wanted).await {
                    Err(refusal) if refusal.is_not_granted() => None,
                    other => other?,
                };
                if matches!(server, Some(Server::None | Server::Aggregated)) {
                    is_worth_a_list = false;
                } else if let Some(settled) = self.try_other_plurals(wanted).await? {
                    return Ok(settled);
                }
            }
            if is_worth_a_list {
                match self.search_list(wanted).await? {
                    (Resolution::NotServed(alike), false) => misspelling = misspelling.or(alike),
                    (settled, _) => return Ok(settled),
                }
                may_have_missed_a_crd = false;
            }
        }
        let guess = Resolution::Guessed(plural, None);
        Ok(match self.server_of(wanted).await? {
            Some(Server::Aggregated) => guess,
            // An alpha or beta version of a built-in group, which this cluster has turned on.
            Some(Server::Local) if built_in::is_kubernetes_group(group) => {
                built_in::mapping(group, None, kind).map_or(guess, Resolution::Known)
            }
            Some(Server::Local) | None if may_have_missed_a_crd => guess,
            _ => Resolution::NotServed(misspelling),
        })
    }

    async fn try_other_plurals(&mut self, wanted: Wanted<'_>) -> Answer<Option<Resolution>> {
        for plural in other_plurals(wanted.kind) {
            let crd = self.get(&plural, wanted.group, wanted.fresh).await?;
            if let Some(settled) = crd.and_then(|crd| crd.settle(wanted)) {
                return Ok(Some(settled));
            }
        }
        Ok(None)
    }

    /// What the list shows, and whether CRDs serve the wanted API, so that nothing else can.
    async fn search_list(&mut self, wanted: Wanted<'_>) -> Answer<(Resolution, bool)> {
        let (all, Wanted { group, kind, fresh, .. }) = (self.list().await?, wanted);
        let in_api = || all.iter().filter(|crd| crd.serves_api_of(wanted));
        if let Some(mapping) = Mapping::among(kind, in_api().map(Crd::entry)) {
            return Ok((Resolution::Known(mapping), true));
        }
        // A list cannot bypass the host's cache, but it names the CRD to get afresh.
        let is_own = |crd: &&Crd| crd.spec.group == group && crd.defines(kind).is_some();
        if let Some(listed) = all.iter().find(is_own).filter(|_| fresh)
            && let Some(crd) = self.get(listed.entry().1, group, true).await?
            && let Some(settled) = crd.settle(wanted)
        {
            return Ok((settled, true));
        }
        let alike =
            all.iter().filter_map(|it| Some((it.spec.group != group, it.misspelling(wanted)?)));
        // The host lists in no fixed order, and the message must not vary.
        let closest = alike.min_by(|a, b| (a.0, &a.1.api_version).cmp(&(b.0, &b.1.api_version)));
        Ok((Resolution::NotServed(closest.map(|(_, meant)| meant)), in_api().next().is_some()))
    }

    async fn get(&mut self, plural: &str, group: &str, fresh: bool) -> Answer<Option<Crd>> {
        if let Some(refusal) = &self.known.refusal {
            return Err(refusal.clone());
        }
        let (question, name) = (Question::KindLookup(CRDS.kind), format!("{plural}.{group}"));
        let crd = self.inquiry.read(question, &Query { fresh, ..CRDS }, Some(&name)).await;
        self.known.refusal = crd.as_ref().err().filter(|it| it.is_not_granted()).cloned();
        crd
    }

    async fn list(&mut self) -> Answer<Arc<[Crd]>> {
        if let Some(listed) = &self.known.listed {
            return Ok(listed.clone());
        }
        let list = self.inquiry.read(Question::KindLookup(CRDS.kind), &CRDS, None).await?;
        let all = list.map(|List { items }| items).unwrap_or_default();
        Ok(self.known.listed.insert(all.into()).clone())
    }

    /// `None` if no version is named, since an APIService is found by its version.
    async fn server_of(&mut self, wanted: Wanted<'_>) -> Answer<Option<Server>> {
        #[derive(Deserialize)]
        struct ApiService {
            spec: Option<ApiServiceSpec>,
        }
        #[derive(Deserialize)]
        struct ApiServiceSpec {
            service: Option<serde::de::IgnoredAny>,
        }

        let Wanted { group, version: Some(version), fresh, .. } = wanted else { return Ok(None) };
        let (query, name) = (Query { fresh, ..API_SERVICES }, format!("{version}.{group}"));
        let found =
            self.inquiry.read(Question::KindLookup(query.kind), &query, Some(&name)).await?;
        Ok(Some(found.map_or(Server::None, |ApiService { spec }| {
            if spec.is_some_and(|it| it.service.is_some()) {
                Server::Aggregated
            } else {
                Server::Local
            }
        })))
    }
}
