//! Manifests that are applied together: their RBAC, and hints about which operator uses which account.

mod olm;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use serde_json::Value;

use crate::{
    manifest::{Document, Error, Location, entries},
    rbac::{Key, Rbac, SERVICE_ACCOUNT_PREFIX},
    snapshot::{Object, Texts},
    words::named,
};

#[derive(Clone, Default)]
pub struct Installation {
    pub rbac: Rbac,
    /// The folders of the charts and kustomizations that the installation was rendered from.
    pub rendered_from: Vec<String>,
    /// The images and commands that each ServiceAccount runs.
    pub workloads: BTreeMap<String, BTreeSet<String>>,
    /// The objects that have owner references, which show what the operator creates.
    pub samples: Vec<Rc<Object>>,
    /// For each role that a different one of the same name replaced, the locations of both.
    pub replaced: Vec<(Key, [Location; 2])>,
    /// Whether an account or a Role names no namespace.
    pub assumes_namespace: bool,
    /// The files to report on. Any others are only context.
    reported: BTreeSet<Arc<str>>,
}

impl Installation {
    /// Adds one object. `namespace` is for an object that names none.
    pub fn add(&mut self, document: &Document, namespace: &str) -> Result<(), Error> {
        for (pointer, embedded) in olm::embedded(document) {
            self.add(&embedded, namespace).map_err(|error| error.below(&pointer))?;
        }
        let mut single = Self::default();
        single.rbac.add(document, namespace)?;
        self.assumes_namespace |= single.has_rbac() && lacks_namespace(document);
        self.apply_rbac(single.rbac);
        self.add_workload(document, namespace);
        if document.value["metadata"].get("ownerReferences").is_some() {
            let mut sample = Object::read(document, &Texts::default())?;
            sample.namespace = document.namespace_or(namespace).into();
            self.samples.push(sample.into());
        }
        Ok(())
    }

    fn add_workload(&mut self, document: &Document, namespace: &str) {
        let pod = &document.value["spec"]["template"]["spec"];
        let account = pod["serviceAccountName"].as_str().or(pod["serviceAccount"].as_str());
        if let (Some(account), Some(containers)) = (account, pod["containers"].as_array()) {
            let namespace = document.namespace_or(namespace);
            let user = format!("{SERVICE_ACCOUNT_PREFIX}{namespace}:{account}");
            let runs = containers.iter().flat_map(|it| [&it["image"], &it["command"][0]]);
            let runs = runs.filter_map(Value::as_str).map(String::from);
            self.workloads.entry(user).or_default().extend(runs);
        }
    }

    /// Applies `later` on top of this installation, and marks its files to be reported on.
    pub fn apply(&mut self, later: &Self) {
        let roles = later.rbac.roles.values().map(|role| &role.location);
        let locations = roles.chain(later.rbac.bindings.values().map(|binding| &binding.location));
        self.reported.extend(locations.flatten().map(|location| location.file.clone()));
        self.rendered_from.extend_from_slice(&later.rendered_from);
        self.samples.extend_from_slice(&later.samples);
        self.replaced.extend_from_slice(&later.replaced);
        for (user, runs) in &later.workloads {
            self.workloads.entry(user.clone()).or_default().extend(runs.iter().cloned());
        }
        self.apply_rbac(later.rbac.clone());
    }

    /// This installation on top of `rbac`, as context that gets no findings of its own.
    pub fn into_context(self, rbac: Rbac) -> Self {
        let mut context = Self { workloads: self.workloads, rbac, ..Self::default() };
        context.rbac.roles.extend(self.rbac.roles);
        context.rbac.bindings.extend(self.rbac.bindings);
        context
    }

    fn apply_rbac(&mut self, later: Rbac) {
        self.rbac.bindings.extend(later.bindings);
        for (key, role) in later.roles {
            if let Some(earlier) = self.rbac.roles.get(&key).filter(|it| !it.has_same_rules(&role))
                && let (Some(first), Some(second)) = (&earlier.location, &role.location)
            {
                self.replaced.push((key.clone(), [first.clone(), second.clone()]));
            }
            self.rbac.roles.insert(key, role);
        }
    }

    pub fn has_rbac(&self) -> bool {
        !self.rbac.roles.is_empty() || !self.rbac.bindings.is_empty()
    }

    pub fn is_reported(&self, location: Option<&Location>) -> bool {
        location.is_some_and(|location| self.reported.contains(&location.file))
    }
}

/// Whether a Role, a RoleBinding or a ClusterRoleBinding's ServiceAccount names no namespace.
pub fn lacks_namespace(document: &Document) -> bool {
    if !document.text("/kind").starts_with("Cluster") {
        return document.text("/metadata/namespace").is_empty();
    }
    let mut accounts =
        entries(document.at("/subjects")).filter(|it| it["kind"] == "ServiceAccount");
    accounts.any(|account| account["namespace"].as_str().is_none_or(str::is_empty))
}

/// `ClusterRole "name"` or `Role "name"`.
pub fn role_name((namespace, name): &Key) -> String {
    named(if namespace.is_empty() { "ClusterRole" } else { "Role" }, name)
}
