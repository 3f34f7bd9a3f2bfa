//! Looks a kind up in CRDs and APIServices, for a host without API discovery.

use std::sync::Arc;

use serde::Deserialize;

use super::{
    api_version::join_api_version,
    built_in,
    mapping::{Mapping, Misspelling, Resolution},
    plural::{conventional_plural, other_plurals},
};
use crate::{
    cluster::{Cluster, Inquiry, Query, Question, Unanswered, read_reply},
    json::or_default,
};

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

/// The kind to find.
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
        Some(if self.serves_api_of(wanted) {
            Resolution::Known(mapping)
        } else {
            Resolution::NotServed(self.misspelling(wanted))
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

/// One request's look-ups, and what they have shown so far.
pub(super) struct CrdLookup {
    may_list: bool,
    /// Why the host may not read CRDs.
    refusal: Option<Unanswered>,
    listed: Option<Arc<[Crd]>>,
}

impl CrdLookup {
    pub fn new(may_list: bool) -> Self {
        Self { may_list, refusal: None, listed: None }
    }

    pub async fn resolve<C: Cluster>(
        &mut self,
        inquiry: &mut Inquiry<'_, C>,
        wanted: Wanted<'_>,
    ) -> Result<Resolution, Unanswered> {
        match self.look_up(inquiry, wanted).await {
            Err(refusal) if refusal.is_not_granted() => {
                Ok(Resolution::Guessed(conventional_plural(wanted.kind), Some(refusal)))
            }
            other => other,
        }
    }

    pub async fn exists<C: Cluster>(
        &mut self,
        inquiry: &mut Inquiry<'_, C>,
        plural: &str,
        group: &str,
    ) -> Result<bool, Unanswered> {
        Ok(self.get(inquiry, plural, group, false).await?.is_some())
    }

    async fn look_up<C: Cluster>(
        &mut self,
        inquiry: &mut Inquiry<'_, C>,
        wanted: Wanted<'_>,
    ) -> Result<Resolution, Unanswered> {
        let Wanted { group, kind, fresh, .. } = wanted;
        let plural = conventional_plural(kind);
        let mut misspelling = None;
        // A CRD's group has a dot, so there is none to miss in a group without one.
        let mut may_have_missed_a_crd = group.contains('.');
        if may_have_missed_a_crd {
            if let Some(likely) = self.get(inquiry, &plural, group, fresh).await? {
                if let Some(settled) = likely.settle(wanted) {
                    return Ok(settled);
                }
                misspelling = likely.misspelling(wanted);
                may_have_missed_a_crd = misspelling.is_none();
            }
            let mut is_worth_a_list = self.may_list;
            if inquiry.cluster.lists_are_costly() || !self.may_list {
                let server = match server_of(inquiry, wanted).await {
                    Err(refusal) if refusal.is_not_granted() => None,
                    other => other?,
                };
                if matches!(server, Some(Server::None | Server::Aggregated)) {
                    is_worth_a_list = false;
                } else if let Some(settled) = self.try_other_plurals(inquiry, wanted).await? {
                    return Ok(settled);
                }
            }
            if is_worth_a_list {
                match self.search_list(inquiry, wanted).await? {
                    (Resolution::NotServed(alike), false) => misspelling = misspelling.or(alike),
                    (settled, _) => return Ok(settled),
                }
                may_have_missed_a_crd = false;
            }
        }
        let guess = Resolution::Guessed(plural, None);
        Ok(match server_of(inquiry, wanted).await? {
            Some(Server::Aggregated) => guess,
            // An alpha or beta version of a built-in group, which this cluster has turned on.
            Some(Server::Local) if built_in::is_kubernetes_group(group) => {
                built_in::mapping_in_any_version(group, kind).map_or(guess, Resolution::Known)
            }
            Some(Server::Local) | None if may_have_missed_a_crd => guess,
            _ => Resolution::NotServed(misspelling),
        })
    }

    async fn try_other_plurals<C: Cluster>(
        &mut self,
        inquiry: &mut Inquiry<'_, C>,
        wanted: Wanted<'_>,
    ) -> Result<Option<Resolution>, Unanswered> {
        for plural in other_plurals(wanted.kind) {
            let crd = self.get(inquiry, &plural, wanted.group, wanted.fresh).await?;
            if let Some(settled) = crd.and_then(|crd| crd.settle(wanted)) {
                return Ok(Some(settled));
            }
        }
        Ok(None)
    }

    /// What the list shows, and whether CRDs serve the wanted API, so that nothing else can.
    async fn search_list<C: Cluster>(
        &mut self,
        inquiry: &mut Inquiry<'_, C>,
        wanted: Wanted<'_>,
    ) -> Result<(Resolution, bool), Unanswered> {
        let all = self.list(inquiry).await?;
        let in_api = || all.iter().filter(|crd| crd.serves_api_of(wanted));
        if let Some(mapping) = Mapping::among(wanted.kind, in_api().map(Crd::entry)) {
            return Ok((Resolution::Known(mapping), true));
        }
        // A list cannot bypass the host's cache, but it names the CRD to get afresh.
        let is_own =
            |crd: &&Crd| crd.spec.group == wanted.group && crd.defines(wanted.kind).is_some();
        if let Some(listed) = all.iter().find(is_own).filter(|_| wanted.fresh)
            && let Some(crd) = self.get(inquiry, listed.entry().1, wanted.group, true).await?
            && let Some(settled) = crd.settle(wanted)
        {
            return Ok((settled, true));
        }
        let alike = all
            .iter()
            .filter_map(|crd| Some((crd.spec.group != wanted.group, crd.misspelling(wanted)?)));
        // The host lists in no fixed order, and the message must not vary.
        let closest = alike.min_by(|a, b| (a.0, &a.1.api_version).cmp(&(b.0, &b.1.api_version)));
        Ok((Resolution::NotServed(closest.map(|(_, meant)| meant)), in_api().next().is_some()))
    }

    async fn get<C: Cluster>(
        &mut self,
        inquiry: &mut Inquiry<'_, C>,
        plural: &str,
        group: &str,
        fresh: bool,
    ) -> Result<Option<Crd>, Unanswered> {
        if let Some(refusal) = &self.refusal {
            return Err(refusal.clone());
        }
        let (question, name) = (Question::KindLookup(CRDS.kind), format!("{plural}.{group}"));
        let reply = inquiry.look_up(&question, &Query { fresh, ..CRDS }, Some(&name)).await;
        self.refusal = reply.clone().err().filter(Unanswered::is_not_granted);
        let crd = reply?.map(|json| read_reply(&json)).transpose();
        crd.map_err(|error| Unanswered::Host(question, error))
    }

    async fn list<C: Cluster>(
        &mut self,
        inquiry: &mut Inquiry<'_, C>,
    ) -> Result<Arc<[Crd]>, Unanswered> {
        #[derive(Deserialize)]
        struct List {
            #[serde(deserialize_with = "or_default")]
            items: Vec<Crd>,
        }

        if let Some(listed) = &self.listed {
            return Ok(listed.clone());
        }
        let question = Question::KindLookup(CRDS.kind);
        let json = inquiry.look_up(&question, &CRDS, None).await?.unwrap_or_default();
        let list: List = read_reply(&json).map_err(|error| Unanswered::Host(question, error))?;
        Ok(self.listed.insert(list.items.into()).clone())
    }
}

/// `None` if no version is named, since an APIService is found by its version.
async fn server_of<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    Wanted { group, version, fresh, .. }: Wanted<'_>,
) -> Result<Option<Server>, Unanswered> {
    #[derive(Deserialize)]
    struct ApiService {
        spec: Option<ApiServiceSpec>,
    }
    #[derive(Deserialize)]
    struct ApiServiceSpec {
        service: Option<serde::de::IgnoredAny>,
    }

    let Some(version) = version else { return Ok(None) };
    let (question, name) = (Question::KindLookup(API_SERVICES.kind), format!("{version}.{group}"));
    let query = Query { fresh, ..API_SERVICES };
    let Some(json) = inquiry.look_up(&question, &query, Some(&name)).await? else {
        return Ok(Some(Server::None));
    };
    let api: ApiService = read_reply(&json).map_err(|error| Unanswered::Host(question, error))?;
    Ok(Some(match api.spec.and_then(|spec| spec.service) {
        Some(_) => Server::Aggregated,
        None => Server::Local,
    }))
}
