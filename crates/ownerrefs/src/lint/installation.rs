//! Manifests that are applied together, on top of any context.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use owner_references_policy::{
    object::{Metadata, OwnerReference},
    words::quoted,
};
use ownerrefs_model::{
    manifest::{Document, Error, Location},
    rbac::{Key, Rbac},
    report::ObjectName,
};
use serde_json::Value;

use super::{accounts::SERVICE_ACCOUNT, olm};

#[derive(Clone, Default)]
pub struct Installation {
    pub rbac: Rbac,
    /// The images and commands that each ServiceAccount runs.
    pub workloads: BTreeMap<String, BTreeSet<String>>,
    /// Objects with blocking references, which show what the operator makes.
    pub samples: Vec<Sample>,
    /// The files to report on.
    reported: BTreeSet<Arc<str>>,
}

#[derive(Clone)]
pub struct Sample {
    pub object: ObjectName,
    pub owners: Vec<OwnerReference>,
    pub location: Location,
}

/// The part of some documents that bears on an installation.
#[derive(Clone)]
pub struct Part {
    pub rbac: Rbac,
    workloads: BTreeMap<String, BTreeSet<String>>,
    samples: Vec<Sample>,
    /// Each role that a later one of the same name replaced, with both places.
    pub replaced: Vec<(Key, Location, Location)>,
    /// Whether an account or a Role names no namespace.
    pub assumes_namespace: bool,
}

impl Default for Part {
    fn default() -> Self {
        Self {
            rbac: Rbac::empty(),
            workloads: BTreeMap::new(),
            samples: Vec::new(),
            replaced: Vec::new(),
            assumes_namespace: false,
        }
    }
}

impl Part {
    pub fn add(&mut self, document: &Document, namespace: &str) -> Result<(), Error> {
        for (pointer, embedded) in olm::embedded(document) {
            self.add(&embedded, namespace).map_err(|error| error.below(&pointer))?;
        }
        let mut single = Self::default().rbac;
        single.add(document, namespace)?;
        if !single.roles.is_empty() || !single.bindings.is_empty() {
            self.assumes_namespace |= lacks_namespace(document);
        }
        self.replaced.extend(merge(&mut self.rbac, single));
        self.add_workload(document, namespace);
        if document.value["metadata"].get("ownerReferences").is_some() {
            let mut owners = document.parse::<Metadata>("/metadata")?.owner_references;
            owners.retain(OwnerReference::is_blocking);
            let object = ObjectName {
                api_version: document.text("/apiVersion").into(),
                kind: document.text("/kind").into(),
                namespace: document.namespace_or(namespace).into(),
                name: document.text("/metadata/name").into(),
            };
            self.samples.push(Sample { object, owners, location: document.location.clone() });
        }
        Ok(())
    }

    fn add_workload(&mut self, document: &Document, namespace: &str) {
        let pod = &document.value["spec"]["template"]["spec"];
        let account = pod["serviceAccountName"].as_str().or(pod["serviceAccount"].as_str());
        let (Some(account), Some(containers)) = (account, pod["containers"].as_array()) else {
            return;
        };
        let user = format!("{SERVICE_ACCOUNT}{}:{account}", document.namespace_or(namespace));
        let runs = containers.iter().flat_map(|it| [&it["image"], &it["command"][0]]);
        self.workloads
            .entry(user)
            .or_default()
            .extend(runs.filter_map(Value::as_str).map(Into::into));
    }

    pub fn has_rbac(&self) -> bool {
        !self.rbac.roles.is_empty() || !self.rbac.bindings.is_empty()
    }
}

fn lacks_namespace(document: &Document) -> bool {
    if !document.text("/kind").starts_with("Cluster") {
        return document.text("/metadata/namespace").is_empty();
    }
    document.value["subjects"].as_array().into_iter().flatten().any(|subject| {
        subject["kind"] == "ServiceAccount"
            && subject["namespace"].as_str().is_none_or(str::is_empty)
    })
}

/// Applies `later` over `rbac`. Returns the roles of the input whose rules that changed.
fn merge(rbac: &mut Rbac, later: Rbac) -> Vec<(Key, Location, Location)> {
    rbac.bindings.extend(later.bindings);
    let replaced = later.roles.into_iter().filter_map(|(key, role)| {
        let earlier = rbac.roles.insert(key.clone(), role.clone())?;
        (!earlier.has_same_rules(&role)).then_some((key, earlier.location?, role.location?))
    });
    replaced.collect()
}

impl Installation {
    /// Applies `part`, as context alone unless `is_reported`. Returns the roles that it replaced.
    pub fn apply(&mut self, part: &Part, is_reported: bool) -> Vec<(Key, Location, Location)> {
        if is_reported {
            let roles = part.rbac.roles.values().map(|role| &role.location);
            let places = roles.chain(part.rbac.bindings.values().map(|binding| &binding.location));
            self.reported.extend(places.flatten().map(|location| location.file.clone()));
            self.samples.extend_from_slice(&part.samples);
        }
        for (user, runs) in &part.workloads {
            self.workloads.entry(user.clone()).or_default().extend(runs.iter().cloned());
        }
        merge(&mut self.rbac, part.rbac.clone())
    }

    pub fn is_reported(&self, location: &Location) -> bool {
        self.reported.contains(&location.file)
    }
}

/// `ClusterRole "name"` or `Role "name"`.
pub fn role_name((namespace, name): &Key) -> String {
    format!("{} {}", if namespace.is_empty() { "ClusterRole" } else { "Role" }, quoted(name, 253))
}
