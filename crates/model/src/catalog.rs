//! The CustomResourceDefinitions among some manifests. [`Kinds`](crate::kinds::Kinds) indexes them.

use std::collections::BTreeMap;

use owner_references_policy::kinds::OwnerKind;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::manifest::{Document, Error};

#[derive(Debug, Clone)]
pub struct Definition {
    pub group: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub versions: Vec<String>,
    pub has_status: bool,
    /// The singular name, and the short names.
    pub other_names: Vec<String>,
}

impl Definition {
    /// The kind in each version that is served.
    pub fn owner_kinds(&self) -> impl Iterator<Item = OwnerKind> {
        self.versions.iter().map(|version| OwnerKind {
            api_version: format!("{}/{version}", self.group),
            kind: self.kind.clone(),
            resource: self.plural.clone(),
            namespaced: self.namespaced,
        })
    }

    /// The object that a host would return, as far as the policy reads it.
    pub fn to_json(&self) -> Value {
        let versions: Vec<_> =
            self.versions.iter().map(|name| json!({"name": name, "served": true})).collect();
        json!({
            "metadata": {"name": format!("{}.{}", self.plural, self.group)},
            "spec": {
                "group": self.group, "names": {"kind": self.kind, "plural": self.plural},
                "scope": if self.namespaced { "Namespaced" } else { "Cluster" }, "versions": versions,
            },
        })
    }
}

#[derive(Debug, Clone, Default)]
pub struct Catalog {
    /// By `<plural>.<group>`.
    pub definitions: BTreeMap<String, Definition>,
}

impl Catalog {
    /// Adds a CustomResourceDefinition. Other objects are passed over.
    pub fn add(&mut self, document: &Document) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Version {
            name: String,
            served: Option<bool>,
            #[serde(default)]
            subresources: Value,
        }

        #[derive(Deserialize, PartialEq)]
        enum Scope {
            Namespaced,
            Cluster,
        }

        // Kustomize patches of a definition have its kind, but no names.
        if !document.is("apiextensions.k8s.io", "CustomResourceDefinition")
            || document.value["spec"]["names"].is_null()
        {
            return Ok(());
        }
        let versions: Vec<Version> = document.or_default("/spec/versions")?;
        let mut other_names: Vec<String> = document.or_default("/spec/names/shortNames")?;
        other_names.extend(document.parse::<Option<String>>("/spec/names/singular")?);
        // `v1beta1` definitions, which older bundles hold, may give these fields once for all versions.
        let only_version =
            document.parse::<Option<String>>("/spec/version")?.filter(|_| versions.is_empty());
        let has_status = document.value.pointer("/spec/subresources/status").is_some()
            || versions.iter().any(|version| version.subresources.get("status").is_some());
        let served = versions.into_iter().filter(|version| version.served == Some(true));
        let definition = Definition {
            group: document.parse("/spec/group")?,
            kind: document.parse("/spec/names/kind")?,
            plural: document.parse("/spec/names/plural")?,
            namespaced: document.parse::<Option<Scope>>("/spec/scope")? != Some(Scope::Cluster),
            versions: served.map(|version| version.name).chain(only_version).collect(),
            has_status,
            other_names,
        };
        self.definitions.insert(format!("{}.{}", definition.plural, definition.group), definition);
        Ok(())
    }

    pub fn serving(&self, group: &str, version: &str) -> impl Iterator<Item = &Definition> {
        let in_group = self.definitions.values().filter(move |crd| crd.group == group);
        in_group.filter(move |crd| crd.versions.iter().any(|served| served == version))
    }
}
