//! Looks a kind up in CustomResourceDefinitions and APIServices. The host has no discovery call.

use std::rc::Rc;

use serde::Deserialize;

use super::{Mapping, Resolution, best, built_in, conventional_plural};
use crate::{
    cluster::{Cluster, HostError, Query, read_reply},
    finding::{Misspelling, Question},
    inquiry::{Inquiry, Unanswered},
    json::or_default,
    request::Resource,
};

const DEFINITIONS: Query = Query {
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

/// What earlier look-ups for this request have shown.
#[derive(Default)]
pub(crate) struct Learned {
    /// Why the host may not read definitions.
    refusal: Option<HostError>,
    listed: Option<Rc<[Definition]>>,
}

#[derive(Deserialize)]
struct Definition {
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

impl Definition {
    fn served(&self) -> impl Iterator<Item = &str> {
        self.spec.versions.iter().filter(|version| version.served).map(|version| &*version.name)
    }

    fn serves(&self, group: &str, version: &str) -> bool {
        self.spec.group == group && self.served().any(|served| served == version)
    }

    fn mapping(&self, kind: &str) -> Option<Mapping> {
        let Spec { names, scope, .. } = &self.spec;
        Mapping::of(kind, &names.kind, &names.plural, scope == "Namespaced")
    }

    fn misspelling(&self, version: &str, kind: &str) -> Option<Misspelling> {
        let Spec { group, names, .. } = &self.spec;
        let version = self.served().find(|served| *served == version).or(self.served().next())?;
        names.kind.eq_ignore_ascii_case(kind).then(|| Misspelling {
            api_version: format!("{group}/{version}"),
            kind: names.kind.clone(),
        })
    }
}

pub(super) async fn resolve<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    group: &str,
    version: &str,
    kind: &str,
) -> Result<Resolution, Unanswered> {
    let resolution = look_up(inquiry, group, version, kind).await;
    match resolution {
        Err(Unanswered::Host(question, error)) if error.is_not_granted() => {
            Ok(Resolution::Guessed(conventional_plural(kind), Some((question, error))))
        }
        other => other,
    }
}

async fn look_up<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    group: &str,
    version: &str,
    kind: &str,
) -> Result<Resolution, Unanswered> {
    let plural = conventional_plural(kind);
    let mut misspelling = None;
    // A definition's group has a dot, so nothing is left to find for one without.
    let mut saw_every_definition = !group.contains('.');
    if !saw_every_definition {
        if let Some(likely) = get(inquiry, &plural, group).await? {
            misspelling = likely.misspelling(version, kind);
            match likely.mapping(kind) {
                Some(mapping) if likely.serves(group, version) => {
                    return Ok(Resolution::Known(mapping));
                }
                Some(_) => return Ok(Resolution::NotServed(misspelling)),
                None => saw_every_definition = misspelling.is_some(),
            }
        }
        // The get has shown that the host may read definitions. A list that it may not would hang.
        if inquiry.settings.list_crds() {
            let all = list(inquiry).await?;
            let served = || all.iter().filter(|definition| definition.serves(group, version));
            let found = best(served().filter_map(|definition| definition.mapping(kind)))
                .or_else(|| served().next().and_then(|_| Mapping::bare_list(kind)));
            if let Some(mapping) = found {
                return Ok(Resolution::Known(mapping));
            }
            let alike = all.iter().filter_map(|definition| {
                Some((definition.spec.group != group, definition.misspelling(version, kind)?))
            });
            // The host lists in no fixed order, and the message must not vary.
            let closest =
                alike.min_by(|a, b| (a.0, &a.1.api_version).cmp(&(b.0, &b.1.api_version)));
            misspelling = misspelling.or(closest.map(|(_, misspelling)| misspelling));
            if served().next().is_some() {
                return Ok(Resolution::NotServed(misspelling));
            }
            saw_every_definition = true;
        }
    }
    Ok(match server_of(inquiry, group, version).await? {
        Server::Aggregated => Resolution::Guessed(plural, None),
        // An alpha or beta version of a built-in group, which this cluster has turned on.
        Server::Local if built_in::is_kubernetes_group(group) => {
            built_in::mapping_in_any_version(group, kind)
                .map_or(Resolution::Guessed(plural, None), Resolution::Known)
        }
        Server::Local if !saw_every_definition => Resolution::Guessed(plural, None),
        Server::Local | Server::None => Resolution::NotServed(misspelling),
    })
}

/// Whether a CustomResourceDefinition defines `resource`.
pub(crate) async fn is_custom_resource<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    resource: &Resource,
) -> Result<bool, Unanswered> {
    if !resource.group.contains('.') || built_in::has_resource(&resource.group, &resource.resource)
    {
        return Ok(false);
    }
    Ok(get(inquiry, &resource.resource, &resource.group).await?.is_some())
}

async fn get<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    plural: &str,
    group: &str,
) -> Result<Option<Definition>, Unanswered> {
    let question = Question::KindLookup(DEFINITIONS.kind);
    if let Some(refusal) = inquiry.kinds.refusal.clone() {
        return Err(Unanswered::Host(question, refusal));
    }
    let reply = inquiry.look_up(&question, &DEFINITIONS, Some(&format!("{plural}.{group}"))).await;
    if let Err(Unanswered::Host(_, error)) = &reply
        && error.is_not_granted()
    {
        inquiry.kinds.refusal = Some(error.clone());
    }
    let definition = reply?.map(|json| read_reply(&json)).transpose();
    definition.map_err(|error| Unanswered::Host(question, error))
}

async fn list<C: Cluster>(inquiry: &mut Inquiry<'_, C>) -> Result<Rc<[Definition]>, Unanswered> {
    #[derive(Deserialize)]
    struct List {
        #[serde(deserialize_with = "or_default")]
        items: Vec<Definition>,
    }

    if let Some(listed) = &inquiry.kinds.listed {
        return Ok(listed.clone());
    }
    let question = Question::KindLookup(DEFINITIONS.kind);
    let json = inquiry.look_up(&question, &DEFINITIONS, None).await?.unwrap_or_default();
    let list: List = read_reply(&json).map_err(|error| Unanswered::Host(question, error))?;
    Ok(inquiry.kinds.listed.insert(list.items.into()).clone())
}

enum Server {
    None,
    /// kube-apiserver itself, for built-in kinds and custom resources.
    Local,
    Aggregated,
}

async fn server_of<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    group: &str,
    version: &str,
) -> Result<Server, Unanswered> {
    #[derive(Deserialize)]
    struct ApiService {
        spec: Option<ApiServiceSpec>,
    }
    #[derive(Deserialize)]
    struct ApiServiceSpec {
        service: Option<serde::de::IgnoredAny>,
    }

    let question = Question::KindLookup(API_SERVICES.kind);
    let name = format!("{version}.{group}");
    let Some(json) = inquiry.look_up(&question, &API_SERVICES, Some(&name)).await? else {
        return Ok(Server::None);
    };
    let api: ApiService = read_reply(&json).map_err(|error| Unanswered::Host(question, error))?;
    Ok(match api.spec.and_then(|spec| spec.service) {
        Some(_) => Server::Aggregated,
        None => Server::Local,
    })
}
