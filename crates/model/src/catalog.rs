//! The CustomResourceDefinitions among some manifests. [`Kinds`](crate::kinds::Kinds) indexes them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::manifest::{Document, Error};

/// A CustomResourceDefinition.
#[derive(Debug, Clone)]
pub struct Definition {
    /// The API group.
    pub group: String,
    /// The kind.
    pub kind: String,
    /// The resource name.
    pub plural: String,
    /// Whether its objects live in a namespace.
    pub namespaced: bool,
    /// The versions that are served.
    pub versions: Vec<String>,
    /// Whether the kind has a `/status` subresource.
    pub has_status: bool,
}

impl Definition {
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

/// The definitions that were read.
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
        let versions =
            document.parse::<Option<Vec<Version>>>("/spec/versions")?.unwrap_or_default();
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
        };
        self.definitions.insert(format!("{}.{}", definition.plural, definition.group), definition);
        Ok(())
    }

    /// The definitions that serve a group and version.
    pub fn serving<'a>(
        &'a self,
        group: &'a str,
        version: &'a str,
    ) -> impl Iterator<Item = &'a Definition> {
        self.definitions.values().filter(move |found| {
            found.group == group && found.versions.iter().any(|served| served == version)
        })
    }
}
