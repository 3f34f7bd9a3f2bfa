//! Reads roles and bindings from a cluster.

use anyhow::{Result, anyhow, ensure};
use ownerrefs_kube::{Collection, Detail, Live, describe};
use ownerrefs_offline::{
    manifest::{Document, Location},
    rbac::{GROUP, Rbac},
};
use serde_json::Value;

/// Stands for a file's name in the place of a role or binding.
pub const PLACE: &str = "<cluster>";

/// Every role and binding.
pub async fn all(live: &Live) -> Result<Rbac> {
    let mut rbac = Rbac::empty();
    for kind in ["ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding"] {
        add_listed(&mut rbac, live, kind, None).await?;
    }
    Ok(rbac)
}

/// The bindings that apply cluster-wide or in `namespace`, as far as they may be listed.
pub async fn readable_bindings(live: &Live, namespace: Option<&str>) -> Rbac {
    let mut rbac = Rbac::empty();
    if namespace.is_some() {
        _ = add_listed(&mut rbac, live, "RoleBinding", namespace).await;
    }
    _ = add_listed(&mut rbac, live, "ClusterRoleBinding", None).await;
    rbac
}

async fn add_listed(
    rbac: &mut Rbac,
    live: &Live,
    kind: &str,
    namespace: Option<&str>,
) -> Result<()> {
    let (api_version, resource) =
        (format!("{GROUP}/v1"), format!("{}s", kind.to_ascii_lowercase()));
    let collection = Collection { api_version: &api_version, resource: &resource, namespace };
    let mut objects = Vec::new();
    live.list::<Value>(&collection, Detail::Whole, |page| objects.extend(page)).await.map_err(
        |error| anyhow!("--live needs to list {resource} in all namespaces: {}", describe(&error)),
    )?;
    objects.into_iter().try_for_each(|value| add(rbac, &api_version, kind, value))
}

fn add(rbac: &mut Rbac, api_version: &str, kind: &str, mut value: Value) -> Result<()> {
    ensure!(value.is_object(), "the cluster's list of {kind}s is unreadable");
    (value["apiVersion"], value["kind"]) = (api_version.into(), kind.into());
    let location = Location { file: PLACE.into(), line: 1 };
    let document = Document { value, location, rule_lines: Vec::new() };
    rbac.add(&document, "")?;
    if document.value["metadata"]["labels"]["kubernetes.io/bootstrapping"] == "rbac-defaults" {
        let key = (document.namespace_or("").into(), document.text("/metadata/name").into());
        let location = match kind.ends_with("Binding") {
            true => rbac.bindings.get_mut(&key).map(|binding| &mut binding.location),
            false => rbac.roles.get_mut(&key).map(|role| &mut role.location),
        };
        location.map(Option::take);
    }
    Ok(())
}
