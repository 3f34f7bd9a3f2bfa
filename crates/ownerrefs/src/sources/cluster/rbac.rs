//! Reads roles and bindings from a cluster.

use anyhow::{Result, anyhow};
use ownerrefs_kube::{Detail, describe};
use ownerrefs_model::{
    kinds::Served,
    manifest::Document,
    rbac::{GROUP, Rbac},
};

use super::Reader;

impl Reader {
    /// Every role and binding.
    pub async fn rbac(&self) -> Result<Rbac> {
        let mut rbac = Rbac::default();
        for kind in ["ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding"] {
            self.add_listed(&mut rbac, kind, None).await?;
        }
        Ok(rbac)
    }

    /// The bindings that apply cluster-wide or in `namespace`, as far as they may be listed.
    pub async fn readable_bindings(&self, namespace: &str) -> Rbac {
        let mut rbac = Rbac::default();
        if !namespace.is_empty() {
            _ = self.add_listed(&mut rbac, "RoleBinding", Some(namespace)).await;
        }
        _ = self.add_listed(&mut rbac, "ClusterRoleBinding", None).await;
        rbac
    }

    async fn add_listed(&self, rbac: &mut Rbac, kind: &str, namespace: Option<&str>) -> Result<()> {
        let resource = format!("{}s", kind.to_ascii_lowercase());
        let [group, version, kind] = [GROUP, "v1", kind].map(String::from);
        let served = Served { group, version, kind, resource, ..Served::default() };
        let needed = format!("--live needs to list {} in all namespaces", served.resource);
        let documents = self.collect(&served, namespace, Detail::Whole, Some).await;
        let documents = documents.map_err(|error| anyhow!("{needed}: {}", describe(&error)))?;
        documents.iter().try_for_each(|document| add(rbac, document))
    }
}

/// Kubernetes' default roles and bindings have no location, as in [`Rbac::built_in`].
fn add(rbac: &mut Rbac, document: &Document) -> Result<()> {
    rbac.add(document, "")?;
    if document.value["metadata"]["labels"]["kubernetes.io/bootstrapping"] == "rbac-defaults" {
        let key = (document.namespace_or("").into(), document.text("/metadata/name").into());
        let location = match document.text("/kind").ends_with("Binding") {
            true => rbac.bindings.get_mut(&key).map(|binding| &mut binding.location),
            false => rbac.roles.get_mut(&key).map(|role| &mut role.location),
        };
        location.map(Option::take);
    }
    Ok(())
}
