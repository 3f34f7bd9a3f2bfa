//! `ownerrefs lint`: will this operator be refused where finalizers are enforced?

mod accounts;
mod dead_rules;
mod olm;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use owner_references_policy::{
    cluster::{Access, User},
    object::{Metadata, OwnerReference},
};
use ownerrefs_offline::{
    catalog::Catalog,
    manifest::{Document, Error, Location},
    rbac::{PolicyRule, Rbac, Role},
};

use crate::{arguments::Common, input, report::Report};

/// An operator's manifests, on top of any context from `--from`.
#[derive(Default)]
struct Bundle {
    rbac: Rbac,
    catalog: Catalog,
    /// Objects with blocking references: samples of what the operator makes.
    dependents: Vec<Dependent>,
    /// The files to report on.
    files: BTreeSet<Arc<str>>,
}

struct Dependent {
    api_version: String,
    kind: String,
    namespace: String,
    owners: Vec<OwnerReference>,
    location: Location,
}

pub fn run(paths: &[PathBuf], common: &Common) -> Result<Report> {
    let (mut bundle, mut report, namespace) =
        (Bundle::default(), Report::default(), common.default_namespace());
    input::read_objects(&common.from, &mut report.notes, |document| {
        bundle.add(&document, namespace)
    })?;
    let count = input::read_objects(paths, &mut report.notes, |document| {
        bundle.files.insert(document.location.file.clone());
        bundle.add(&document, namespace)
    })?;
    // In a pipe, this is what a failed `helm template` looks like.
    ensure!(count > 0, "the input holds no Kubernetes object");

    report.findings = dead_rules::find(&bundle);
    let explained: Vec<_> = report.findings.iter().flat_map(|entry| entry.grants.clone()).collect();
    let missing = accounts::find(&bundle).into_iter();
    report.findings.extend(
        missing.filter(|entry| !entry.grants.iter().all(|grant| explained.contains(grant))),
    );
    report.findings.sort_by(|a, b| a.location.cmp(&b.location));
    for binding in bundle
        .rbac
        .bindings
        .values()
        .filter(|binding| !bundle.rbac.roles.contains_key(&binding.role))
    {
        if let Some(location) =
            binding.location.as_ref().filter(|location| bundle.files.contains(&location.file))
        {
            report.notes.push(format!(
                "{location}: the role {} is not in the input, so its rules are unknown",
                binding.role.1
            ));
        }
    }
    Ok(report)
}

impl Bundle {
    fn add(&mut self, document: &Document, default_namespace: &str) -> Result<(), Error> {
        for embedded in olm::embedded_rbac(document, default_namespace) {
            self.rbac.add(&embedded, default_namespace)?;
        }
        self.rbac.add(document, default_namespace)?;
        self.catalog.add(document)?;
        if document.value["metadata"].get("ownerReferences").is_some() {
            let mut owners = document.parse::<Metadata>("/metadata")?.owner_references;
            owners.retain(OwnerReference::is_blocking);
            self.dependents.push(Dependent {
                api_version: document.text("/apiVersion").into(),
                kind: document.text("/kind").into(),
                namespace: document.namespace_or(default_namespace).into(),
                owners,
                location: document.location.clone(),
            });
        }
        Ok(())
    }

    /// Where a rule stands, if that is in a file to report on.
    fn locate(&self, role: &Role, rule: &PolicyRule) -> Option<Location> {
        let location =
            role.location.clone().filter(|location| self.files.contains(&location.file))?;
        Some(Location { line: rule.line.unwrap_or(location.line), ..location })
    }

    /// Whether `user` may do `access` to at least one object. Manifests do not tell the owners' names.
    fn covers(&self, user: &User, access: &Access) -> bool {
        self.rbac.rules_of(user, &access.namespace).any(|(_, rule)| rule.covers(access))
    }

    /// The right to block owners of a resource from `namespace`.
    fn finalizers(&self, group: &str, resource: &str, namespace: &str) -> Access {
        let is_cluster_scoped = self.catalog.is_namespaced(group, resource) == Some(false);
        access(
            "update",
            group,
            resource,
            "finalizers",
            if is_cluster_scoped { "" } else { namespace },
        )
    }
}

fn access(verb: &str, group: &str, resource: &str, subresource: &str, namespace: &str) -> Access {
    let [verb, group, resource, subresource, namespace] =
        [verb, group, resource, subresource, namespace].map(String::from);
    Access { verb, group, resource, subresource, namespace, ..Access::default() }
}
