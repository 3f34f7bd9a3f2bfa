//! Large kinds are read whole, and other namespaces at all, only where a deletion depends on them.

use std::collections::{BTreeSet, HashSet};

use ownerrefs_kube::{Detail, describe, is_forbidden};
use ownerrefs_model::{
    kinds::{GroupResource, Served, names::*},
    snapshot::{Details, Object, Pruner, Snapshot, Unread, cloud},
};

use super::{Reader, objects::Lists};
use crate::sources::progress;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Audit,
    /// A preview also looks for what stays and needs a deleted object.
    Preview,
}

/// What to read whole.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Wanted {
    Crd(String),
    /// A group and a kind, in one namespace or in all.
    List(String, String, Option<String>),
}

impl Wanted {
    fn list((group, kind): (&str, &str), namespace: &str) -> Self {
        Self::List(group.into(), kind.into(), (!namespace.is_empty()).then(|| namespace.into()))
    }
}

impl Reader {
    /// Reads what a deletion depends on. What it would `reach` can grow with each reading.
    pub async fn read_details(
        &self,
        snapshot: &mut Snapshot,
        purpose: Purpose,
        reach: impl Fn(&Snapshot) -> Vec<usize>,
        notes: &mut Vec<String>,
    ) {
        let (mut done, mut widened) = (HashSet::new(), HashSet::new());
        loop {
            let reached = reach(snapshot);
            if self.widen(snapshot, &reached, purpose, &mut widened, notes).await {
                // Metadata has taken the place of what was read whole.
                done.clear();
            }
            let mut wanted = wanted(snapshot, &reached, purpose);
            wanted.retain(|it| done.insert(it.clone()));
            if wanted.is_empty() {
                return progress::clear();
            }
            for wanted in wanted {
                self.read_whole(snapshot, wanted).await;
            }
        }
    }

    /// A pruner deletes in any namespace, and an operator removes finalizers in any. Returns whether it listed more.
    async fn widen(
        &self,
        snapshot: &mut Snapshot,
        reached: &[usize],
        purpose: Purpose,
        widened: &mut HashSet<GroupResource>,
        notes: &mut Vec<String>,
    ) -> bool {
        let objects = || reached.iter().map(|&index| &snapshot[index]);
        let prunes = objects().any(|it| Pruner::of(it).is_some());
        let server = objects().find(|it| SERVERS.contains(&it.group_and_kind()));
        let Some(example) = objects().find(|it| !it.namespace.is_empty()) else { return false };
        let for_operator = purpose == Purpose::Preview && server.is_some();
        let coverage = &snapshot.coverage;
        let narrow = snapshot.kinds.all().filter(|it| {
            (prunes || (for_operator && !it.group_resource().is_built_in()))
                && coverage.has(it.group_and_kind(), &example.namespace)
                && !coverage.has(it.group_and_kind(), "")
                && widened.insert(it.group_resource())
        });
        let (narrow, gaps_before): (Vec<Served>, _) =
            (narrow.cloned().collect(), coverage.gaps.len());
        self.list_all(snapshot, &narrow, Lists::EVERYWHERE).await;
        // These gaps hide nothing that would be deleted. A pruner's list shows what is missing.
        if snapshot.coverage.gaps.drain(gaps_before..).count() > 0 {
            notes.push("some kinds could not be listed in other namespaces, so what depends on this deletion there may be missed".into());
        }
        !narrow.is_empty()
    }

    async fn read_whole(&self, snapshot: &mut Snapshot, wanted: Wanted) {
        match wanted {
            Wanted::Crd(name) => {
                if let (Some(_), Some(served)) =
                    (snapshot.find(CRD, "", &name), snapshot.kinds.find(CRD))
                {
                    progress::show(&format!("reading {name}"));
                    snapshot
                        .extend(self.get(served, "", &name, Detail::Whole).await.ok().flatten());
                }
            }
            Wanted::List(group, kind, namespace) => {
                let Some(served) = snapshot.kinds.find((&group, &kind)) else { return };
                match self.list(served, namespace.as_deref(), Detail::Whole).await {
                    Ok(objects) => {
                        snapshot.extend(objects);
                        snapshot.coverage.add((&group, &kind), namespace.as_deref());
                    }
                    // Then its metadata could not be listed there either.
                    Err(error) if is_forbidden(&error) => {}
                    Err(error) => {
                        snapshot.coverage.withdraw(served, Unread::Failed(describe(&error)))
                    }
                }
            }
        }
    }
}

fn wanted(snapshot: &Snapshot, reached: &[usize], purpose: Purpose) -> BTreeSet<Wanted> {
    let mut wanted = BTreeSet::new();
    for object in reached.iter().map(|&index| &snapshot[index]) {
        let (kind, beside) =
            (object.group_and_kind(), |kind| Wanted::list(kind, &object.namespace));
        let nodes = Wanted::list(NODE, "");
        match kind {
            POD => wanted.extend([beside(POD), nodes]),
            PVC | POD_GROUP | RESOURCE_CLAIM => wanted.extend([beside(POD)]),
            NODE => wanted.extend([Wanted::list(POD, ""), nodes]),
            VOLUME_ATTACHMENT => wanted.extend([nodes]),
            SERVICE => wanted.extend([beside(SERVICE)]),
            CRD => wanted.extend([Wanted::Crd(object.metadata.name.clone())]),
            _ => wanted.extend(snapshot.kinds.find(kind).map(|it| Wanted::Crd(it.full_name()))),
        }
        let has_conditions = object.is_terminating() && object.group().contains('.') && kind != CRD;
        if has_conditions || cloud::has_policy_in_spec(object) || Pruner::of(object).is_some() {
            // Any object can carry a finalizer, and no Secret may be read whole.
            wanted.extend((kind != SECRET).then(|| beside(kind)));
        }
        if purpose == Purpose::Audit && object.is_terminating() {
            // The Events of a cluster-scoped object are in this namespace.
            let namespace = if object.namespace.is_empty() { "default" } else { &object.namespace };
            wanted.insert(Wanted::list(EVENT, namespace));
        }
        if purpose == Purpose::Preview && [CONFIG_MAP, PVC, SECRET, SERVICE_ACCOUNT].contains(&kind)
        {
            wanted.extend(WORKLOADS.map(beside));
        }
    }
    // A dead conversion webhook shows as a list that fails.
    let failed = snapshot.coverage.gaps.iter().filter(|gap| matches!(gap.cause, Unread::Failed(_)));
    wanted.extend(failed.map(|gap| Wanted::Crd(gap.kind.full_name())));
    for namespace in snapshot.objects().iter().flat_map(namespaces_of_servers) {
        wanted.extend([SERVICE, ENDPOINT_SLICE].map(|kind| Wanted::list(kind, namespace)));
    }
    wanted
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
