//! A real cluster. Only gets, lists and access reviews are sent, and none of them stores anything.

use std::{cell::RefCell, collections::HashMap, rc::Rc, time::Duration};

use anyhow::{Context, Result, anyhow};
use k8s_openapi::{
    api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec},
    apimachinery::pkg::apis::meta::v1::APIResource,
};
use kube::{
    Api, Client, Config,
    api::ListParams,
    config::{KubeConfigOptions, Kubeconfig},
    core::Request,
};
use owner_references_policy::{
    cluster::{Access, Cluster, HostError, Query, User, read_review_status},
    kinds::Mapping,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::arguments::Common;

const PAGE_SIZE: u32 = 500;
const NOT_IN_A_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-');

pub struct Live {
    client: Client,
    /// The namespace of `-n`, or else of the context.
    pub namespace: String,
    discovered: RefCell<HashMap<String, Rc<[APIResource]>>>,
}

/// The objects of one resource, in a namespace or in all.
pub struct Collection<'a> {
    pub api_version: &'a str,
    pub resource: &'a str,
    pub namespace: Option<&'a str>,
}

impl Collection<'_> {
    fn request(&self) -> Request {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let namespace = self
            .namespace
            .map(|namespace| format!("/namespaces/{}", segment(namespace)))
            .unwrap_or_default();
        Request::new(format!("/{root}/{}{namespace}/{}", self.api_version, self.resource))
    }
}

fn segment(name: &str) -> String {
    utf8_percent_encode(name, NOT_IN_A_SEGMENT).to_string()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Metadata,
    Whole,
}

impl Live {
    pub async fn connect(common: &Common) -> Result<Self> {
        const NO_CONFIG: &str = "cannot load a kubeconfig (to work from manifests, pass --from)";
        let options = KubeConfigOptions { context: common.context.clone(), ..Default::default() };
        let mut config = match &common.kubeconfig {
            Some(path) => {
                let file =
                    Kubeconfig::read_from(path).map_err(without_contents).context(NO_CONFIG)?;
                Config::from_custom_kubeconfig(file, &options).await.context(NO_CONFIG)?
            }
            None => match Config::from_kubeconfig(&options).await {
                Ok(config) => config,
                Err(error) => Config::incluster()
                    .ok()
                    .filter(|_| common.context.is_none())
                    .ok_or_else(|| without_contents(error))
                    .context(NO_CONFIG)?,
            },
        };
        (config.connect_timeout, config.read_timeout) =
            (Some(Duration::from_secs(10)), Some(Duration::from_secs(90)));
        let namespace = common.namespace.clone().unwrap_or(config.default_namespace.clone());
        let server = config.cluster_url.clone();
        let live =
            Self { client: Client::try_from(config)?, namespace, discovered: RefCell::default() };
        live.resources("v1").await.map_err(|error| {
            anyhow!("cannot reach the cluster at {server}: {}", describe(&error))
        })?;
        Ok(live)
    }

    /// Every served `apiVersion`, each group's preferred one first.
    pub async fn api_versions(&self) -> kube::Result<Vec<String>> {
        let mut all = vec!["v1".to_owned()];
        for mut group in self.client.list_api_groups().await?.groups {
            group.versions.sort_by_key(|version| Some(version) != group.preferred_version.as_ref());
            all.extend(group.versions.into_iter().map(|version| version.group_version));
        }
        Ok(all)
    }

    /// The resources of an `apiVersion`, without subresources. None if it is not served.
    pub async fn resources(&self, api_version: &str) -> kube::Result<Rc<[APIResource]>> {
        if let Some(known) = self.discovered.borrow().get(api_version) {
            return Ok(known.clone());
        }
        let list = match api_version.split_once('/') {
            Some((group, version)) => {
                self.client
                    .list_api_group_resources(&format!("{}/{}", segment(group), segment(version)))
                    .await
            }
            None => self.client.list_core_api_resources(&segment(api_version)).await,
        };
        let served = if_found(list)?.into_iter().flat_map(|list| list.resources);
        let resources: Rc<[_]> = served.filter(|resource| !resource.name.contains('/')).collect();
        self.discovered.borrow_mut().insert(api_version.into(), resources.clone());
        Ok(resources)
    }

    pub async fn mapping(&self, api_version: &str, kind: &str) -> kube::Result<Option<Mapping>> {
        let resources = self.resources(api_version).await?;
        let found = resources.iter().find(|found| found.kind == kind);
        Ok(found.and_then(|found| Mapping::of(kind, kind, &found.name, found.namespaced)))
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        collection: &Collection<'_>,
        name: &str,
        detail: Detail,
    ) -> kube::Result<Option<T>> {
        let request = match detail {
            Detail::Metadata => {
                collection.request().get_metadata(&segment(name), &Default::default())
            }
            Detail::Whole => collection.request().get(&segment(name), &Default::default()),
        };
        if_found(self.client.request(request.map_err(kube::Error::BuildRequest)?).await)
    }

    /// Hands over the objects of a collection page by page.
    pub async fn list<T: DeserializeOwned>(
        &self,
        collection: &Collection<'_>,
        detail: Detail,
        mut visit: impl FnMut(Vec<T>),
    ) -> kube::Result<()> {
        #[derive(Deserialize)]
        struct Page<T> {
            #[serde(default)]
            metadata: kube::core::ListMeta,
            items: Option<Vec<T>>,
        }

        let mut parameters = ListParams::default().limit(PAGE_SIZE);
        loop {
            let request = match detail {
                Detail::Metadata => collection.request().list_metadata(&parameters),
                Detail::Whole => collection.request().list(&parameters),
            };
            let page: Page<T> =
                self.client.request(request.map_err(kube::Error::BuildRequest)?).await?;
            visit(page.items.unwrap_or_default());
            parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if parameters.continue_token.is_none() {
                return Ok(());
            }
        }
    }

    async fn mapping_for(&self, query: &Query<'_>) -> Result<Mapping, HostError> {
        self.mapping(query.api_version, query.kind)
            .await
            .map_err(host_error)?
            .ok_or(HostError::KindNotServed)
    }
}

fn collection<'a>(query: &Query<'a>, mapping: &'a Mapping) -> Collection<'a> {
    Collection {
        api_version: query.api_version,
        resource: &mapping.resource,
        namespace: query.namespace.filter(|_| mapping.namespaced),
    }
}

impl Cluster for Live {
    async fn review(&self, user: &User, access: &Access) -> Result<bool, HostError> {
        let attributes = ResourceAttributes {
            verb: Some(access.verb.clone()),
            group: Some(access.group.clone()),
            version: Some(access.version.clone()),
            resource: Some(access.resource.clone()),
            subresource: Some(access.subresource.clone()),
            namespace: Some(access.namespace.clone()),
            name: Some(access.name.clone()),
            ..Default::default()
        };
        let spec = SubjectAccessReviewSpec {
            user: Some(user.name.clone()),
            groups: Some(user.groups.clone()),
            resource_attributes: Some(attributes),
            ..Default::default()
        };
        let review = SubjectAccessReview { spec, ..Default::default() };
        let review = Api::all(self.client.clone()).create(&Default::default(), &review).await;
        // The policy's own words for a refusal are about a policy server.
        let status = review.map_err(|error| HostError::Failed(describe(&error)))?.status;
        read_review_status(json!(status).to_string().as_bytes())
    }

    async fn get(&self, query: &Query<'_>, name: &str) -> Result<Option<String>, HostError> {
        let is_metadata = query.fields.iter().all(|field| field.starts_with("metadata."));
        let detail = if is_metadata { Detail::Metadata } else { Detail::Whole };
        let found = self
            .get::<Value>(&collection(query, &self.mapping_for(query).await?), name, detail)
            .await;
        Ok(found.map_err(host_error)?.map(|object| only(object, query.fields).to_string()))
    }

    async fn list(&self, query: &Query<'_>) -> Result<String, HostError> {
        let mut items = Vec::new();
        let keep = |page: Vec<Value>| {
            items.extend(page.into_iter().map(|object| only(object, query.fields)))
        };
        self.list(&collection(query, &self.mapping_for(query).await?), Detail::Whole, keep)
            .await
            .map_err(host_error)?;
        Ok(json!({"items": items}).to_string())
    }
}

/// Drops all but the dotted `paths`, so that a replay file holds nothing else of an object.
fn only(value: Value, paths: &[&str]) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(|item| only(item, paths)).collect(),
        Value::Object(fields) => {
            let kept = fields.into_iter().filter_map(|(key, value)| {
                if paths.contains(&key.as_str()) {
                    return Some((key, value));
                }
                let below: Vec<_> = paths
                    .iter()
                    .filter_map(|path| path.strip_prefix(&key)?.strip_prefix('.'))
                    .collect();
                (!below.is_empty()).then(|| (key, only(value, &below)))
            });
            Value::Object(kept.collect())
        }
        other => other,
    }
}

fn if_found<T>(result: kube::Result<T>) -> kube::Result<Option<T>> {
    match result {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
        other => other.map(Some),
    }
}

pub fn is_forbidden(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 403)
}

fn host_error(error: kube::Error) -> HostError {
    if is_forbidden(&error) { HostError::Forbidden } else { HostError::Failed(describe(&error)) }
}

/// The server's message, or the innermost cause.
pub fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        // The parser's message may quote an object.
        kube::Error::SerdeError(_) => "the reply is unreadable".into(),
        other => anyhow::Chain::new(other).last().map(ToString::to_string).unwrap_or_default(),
    }
}

/// A parse error quotes the file, which holds credentials.
fn without_contents(error: kube::config::KubeconfigError) -> anyhow::Error {
    match error {
        kube::config::KubeconfigError::Parse(_) => anyhow!("the file is not a valid kubeconfig"),
        other => anyhow!("{other}"),
    }
}
