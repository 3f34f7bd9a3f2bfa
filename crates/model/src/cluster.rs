//! A cluster that holds Kubernetes' defaults and the given manifests, and nothing else.

use std::collections::BTreeMap;

use owner_references_policy::{
    cluster::{Access, Cluster, HostError, Query, User},
    kinds::{built_in, group_of, split_api_version},
    policy::protection::LABEL,
};
use serde_json::{Value, json};

use crate::{
    catalog::{Catalog, Definition},
    manifest::{self, Document, Error, Location},
    rbac::Rbac,
};

#[derive(Debug, Clone, Default)]
pub struct Manifests {
    pub rbac: Rbac,
    pub catalog: Catalog,
    /// Where a namespaced object without a namespace goes.
    pub default_namespace: String,
    /// By group, kind, name and namespace.
    objects: BTreeMap<[String; 4], Value>,
}

impl Manifests {
    /// A cluster with only the defaults.
    pub fn new(default_namespace: &str) -> Self {
        let default_namespace = default_namespace.into();
        Self { rbac: Rbac::built_in(), default_namespace, ..Self::default() }
    }

    /// Adds the objects of one input. Returns the place of each document that is no Kubernetes object.
    pub fn read(&mut self, file: &str, bytes: &[u8]) -> Result<Vec<Location>, Error> {
        manifest::read_objects(file, bytes, |document| self.add(&document)).map(|it| it.others)
    }

    /// Adds one object, keeping only what a rule could read.
    pub fn add(&mut self, document: &Document) -> Result<(), Error> {
        // A role that a cluster would reject grants nothing, but a value of the wrong type in it is still an error.
        let mut rejected = crate::rbac::rejection(document).map(|_| Rbac::default());
        rejected.as_mut().unwrap_or(&mut self.rbac).add(document, &self.default_namespace)?;
        self.catalog.add(document)?;
        let value = &document.value;
        let metadata = &value["metadata"];
        let mut kept = json!({"metadata": {"name": metadata["name"], "uid": metadata["uid"]}});
        for field in ["ownerReferences", "finalizers", "deletionTimestamp"] {
            if let Some(value) = metadata.get(field) {
                kept["metadata"][field] = value.clone();
            }
        }
        if let Some(label) = metadata["labels"].get(LABEL) {
            kept["metadata"]["labels"] = json!({LABEL: label});
        }
        if document.is("", "Pod") {
            kept["metadata"]["deletionGracePeriodSeconds"] =
                metadata["deletionGracePeriodSeconds"].clone();
            kept["spec"] =
                json!({"nodeName": value["spec"]["nodeName"], "volumes": value["spec"]["volumes"]});
            kept["status"] = json!({"phase": value["status"]["phase"]});
        } else if document.is("apiregistration.k8s.io", "APIService") {
            kept["spec"] = json!({"service": value["spec"]["service"]});
        }
        let namespace = document.namespace_or(&self.default_namespace);
        if self.is_namespaced(document).unwrap_or(metadata["namespace"].is_string()) {
            kept["metadata"]["namespace"] = namespace.into();
        }
        let (api_version, kind) = document.api_version_and_kind();
        let key = [group_of(api_version), kind, document.text("/metadata/name"), namespace];
        self.objects.insert(key.map(String::from), kept);
        Ok(())
    }

    /// `None` for a kind that is neither built in nor defined so far.
    fn is_namespaced(&self, document: &Document) -> Option<bool> {
        let (group, version) = split_api_version(document.text("/apiVersion"))?;
        let kind = document.text("/kind");
        let defined = || self.catalog.serving(group, version).find(|it| it.kind == kind);
        let built_in = built_in::mapping(group, Some(version), kind).map(|it| it.namespaced);
        built_in.or_else(|| Some(defined()?.namespaced))
    }

    fn objects(&self, query: &Query<'_>, name: Option<&str>) -> impl Iterator<Item = &Value> {
        let start = [group_of(query.api_version), query.kind, name.unwrap_or_default(), ""]
            .map(String::from);
        let (fixed, onward) =
            (if name.is_some() { 3 } else { 2 }, self.objects.range(start.clone()..));
        let named = onward.take_while(move |(key, _)| key[..fixed] == start[..fixed]);
        named.filter(|(key, _)| query.namespace.is_none_or(|it| it == key[3])).map(|it| it.1)
    }
}

impl Cluster for Manifests {
    async fn review(&self, user: &User, access: &Access) -> Result<bool, HostError> {
        Ok(self.rbac.allows(user, access))
    }

    async fn get(&self, query: &Query<'_>, name: &str) -> Result<Option<String>, HostError> {
        let found = match (query.kind, self.objects(query, Some(name)).next()) {
            ("CustomResourceDefinition", Some(stored)) => {
                self.catalog.definitions.get(name).map(|definition| {
                    let mut object = definition.to_json();
                    object["metadata"] = stored["metadata"].clone();
                    object
                })
            }
            // The API server registers each group and version of a definition by itself.
            ("APIService", None) => name
                .split_once('.')
                .filter(|(version, group)| self.catalog.serving(group, version).next().is_some())
                .map(|_| json!({"metadata": {"name": name}, "spec": {}})),
            (_, found) => found.cloned(),
        };
        Ok(found.map(|object| object.to_string()))
    }

    async fn list(&self, query: &Query<'_>) -> Result<String, HostError> {
        let items: Vec<_> = match query.kind {
            "CustomResourceDefinition" => {
                self.catalog.definitions.values().map(Definition::to_json).collect()
            }
            _ => self.objects(query, None).cloned().collect(),
        };
        Ok(json!({"items": items}).to_string())
    }
}
