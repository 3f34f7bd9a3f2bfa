//! Large kinds are read whole only where a deletion depends on them.

use std::collections::BTreeSet;

use ownerrefs_kube::{Detail, describe, is_forbidden};
use ownerrefs_model::{
    kinds::{Served, names::*},
    snapshot::{Object, Snapshot, Unread, details::Details},
};

use super::Reader;
use crate::sources::progress;

impl Reader {
    /// Reads the Pods, Nodes, CRDs and Services that the deletion of the `concerned` objects depends on.
    pub async fn read_details(&self, snapshot: &mut Snapshot, concerned: &[usize]) {
        let (mut lists, mut crds) = (BTreeSet::new(), BTreeSet::new());
        for object in concerned.iter().map(|&index| &snapshot.objects()[index]) {
            let pods_beside = (POD, Some(object.namespace.to_string()));
            match object.group_and_kind() {
                POD => lists.extend([pods_beside, (NODE, None)]),
                PVC | POD_GROUP | RESOURCE_CLAIM => lists.extend([pods_beside]),
                NODE => lists.extend([(POD, None), (NODE, None)]),
                VOLUME_ATTACHMENT => lists.extend([(NODE, None)]),
                CRD => crds.extend([object.metadata.name.clone()]),
                kind => crds.extend(snapshot.kinds.find(kind).map(Served::full_name)),
            }
        }
        // A dead conversion webhook shows as a list that fails.
        let failed =
            snapshot.coverage.gaps.iter().filter(|gap| matches!(gap.cause, Unread::Failed(_)));
        crds.extend(failed.map(|gap| gap.kind.full_name()));
        for name in crds {
            if let (Some(_), Some(served)) =
                (snapshot.find(CRD, "", &name), snapshot.kinds.find(CRD))
            {
                progress::show(&format!("reading {name}"));
                snapshot.extend(self.get(served, "", &name, Detail::Whole).await.ok().flatten());
            }
        }
        progress::clear();

        for namespace in snapshot.objects().iter().flat_map(namespaces_of_servers) {
            lists.extend([SERVICE, ENDPOINT_SLICE].map(|kind| (kind, Some(namespace.clone()))));
        }
        for (kind, namespace) in lists {
            let Some(served) = snapshot.kinds.find(kind) else { continue };
            match self.list(served, namespace.as_deref(), Detail::Whole).await {
                Ok(objects) => {
                    snapshot.extend(objects);
                    snapshot.coverage.add(kind, namespace.as_deref());
                }
                // Then its metadata could not be listed there either.
                Err(error) if is_forbidden(&error) => {}
                Err(error) => snapshot.coverage.withdraw(served, Unread::Failed(describe(&error))),
            }
        }
    }
}

/// Where the Services are that the API server calls for this object.
fn namespaces_of_servers(object: &Object) -> Vec<&String> {
    match (&object.details, object.group_and_kind()) {
        (Details::Webhooks(webhooks), _) => webhooks
            .iter()
            .filter_map(|it| it.client_config.service.as_ref()?.namespace.as_ref())
            .collect(),
        (_, API_SERVICE | CRD) => object.links.iter().flat_map(|it| &it.namespace).collect(),
        _ => Vec::new(),
    }
}
