//! An API server as the rules' [`Cluster`].

use std::collections::BTreeMap;

use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec, SubjectAccessReviewStatus,
};
use kube::Api;
use owner_references_policy::{
    cluster::{Access, Cluster, HostError, Query, User, read_review_status},
    kinds::Mapping,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Collection, Detail, Live, host_error};

/// What an authorizer may know a user by, besides name and groups.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Identity {
    pub uid: Option<String>,
    pub extra: Option<BTreeMap<String, Vec<String>>>,
}

impl Live {
    pub async fn send_review(
        &self,
        spec: SubjectAccessReviewSpec,
    ) -> kube::Result<Option<SubjectAccessReviewStatus>> {
        let review = SubjectAccessReview { spec, ..Default::default() };
        Ok(Api::all(self.client.clone()).create(&Default::default(), &review).await?.status)
    }

    pub async fn review_with(
        &self,
        user: &User,
        identity: Identity,
        access: &Access,
    ) -> Result<bool, HostError> {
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
            uid: identity.uid,
            extra: identity.extra,
            resource_attributes: Some(attributes),
            ..Default::default()
        };
        let status = self.send_review(spec).await.map_err(host_error)?;
        read_review_status(json!(status).to_string().as_bytes())
    }

    async fn mapping_for(&self, query: &Query<'_>) -> Result<Mapping, HostError> {
        let mapping = self.mapping(query.api_version, query.kind).await;
        mapping.map_err(host_error)?.ok_or(HostError::KindNotServed)
    }
}

impl Cluster for Live {
    async fn review(&self, user: &User, access: &Access) -> Result<bool, HostError> {
        self.review_with(user, Identity::default(), access).await
    }

    async fn get(&self, query: &Query<'_>, name: &str) -> Result<Option<String>, HostError> {
        let mapping = self.mapping_for(query).await?;
        let found = self.get::<Value>(&collection(query, &mapping), name, detail(query)).await;
        Ok(found.map_err(host_error)?.map(|object| masked(object, query.fields).to_string()))
    }

    async fn list(&self, query: &Query<'_>) -> Result<String, HostError> {
        let mapping = self.mapping_for(query).await?;
        // As text, an item takes far less memory.
        let mask = |page: Vec<Value>| {
            page.into_iter().map(|it| masked(it, query.fields).to_string()).collect()
        };
        let items = self.list(&collection(query, &mapping), detail(query), mask).await;
        Ok(format!(r#"{{"items":[{}]}}"#, items.map_err(host_error)?.join(",")))
    }
}

fn detail(query: &Query) -> Detail {
    let is_metadata = query.fields.iter().all(|field| field.starts_with("metadata."));
    if is_metadata { Detail::Metadata } else { Detail::Whole }
}

fn collection<'a>(query: &Query<'a>, mapping: &'a Mapping) -> Collection<'a> {
    let namespace = query.namespace.filter(|_| mapping.namespaced);
    Collection { api_version: query.api_version, resource: &mapping.resource, namespace }
}

/// Drops all but the dotted `paths`, so that nothing else of an object is kept or replayed.
pub fn masked(value: Value, paths: &[&str]) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(|item| masked(item, paths)).collect(),
        Value::Object(fields) => {
            let kept = fields.into_iter().filter_map(|(key, value)| {
                if paths.contains(&key.as_str()) {
                    return Some((key, value));
                }
                let below = paths.iter().filter_map(|it| it.strip_prefix(&key)?.strip_prefix('.'));
                let below = Vec::from_iter(below);
                (!below.is_empty()).then(|| (key, masked(value, &below)))
            });
            Value::Object(kept.collect())
        }
        other => other,
    }
}
