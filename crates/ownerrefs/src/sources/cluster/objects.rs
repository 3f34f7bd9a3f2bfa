//! A snapshot of a cluster. Most kinds are read as metadata, so that no Secret's data is ever fetched.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::{StreamExt, stream};
use owner_references_policy::text::quoted;
use ownerrefs_kube::{Detail, describe, is_forbidden};
use ownerrefs_model::{
    kinds::{
        Served,
        names::{CRD, EVENT, Kind, NAMESPACE},
    },
    snapshot::{Gap, Object, Snapshot, Unread, details::ALWAYS_WHOLE},
};

use super::{Reader, connection::CONCURRENT_REQUESTS};
use crate::{arguments::Common, sources::target::Target};

pub(super) struct Lists<'a> {
    /// The only namespace to list.
    only: Option<&'a str>,
    /// The namespace to list where a list across namespaces is forbidden.
    fallback: Option<&'a str>,
    /// The kinds to read whole.
    whole: &'a [Kind],
}

impl Lists<'_> {
    /// All namespaces, with the kinds that are always read whole.
    pub(super) const EVERYWHERE: Self = Self { only: None, fallback: None, whole: &ALWAYS_WHOLE };
}

impl Reader {
    /// What `audit` and `impact` start from, and the index of each of the `targets`.
    pub async fn snapshot(
        &self,
        common: &Common,
        targets: &[Target],
        listed: &[Object],
        notes: &mut Vec<String>,
    ) -> Result<(Snapshot, Vec<usize>)> {
        let (mut snapshot, stored) = self.discover().await?;
        let mut found = Vec::new();
        for target in targets {
            found.push(self.target(&snapshot, target, notes).await?);
        }
        // A namespaced object can own only what is in its namespace.
        let of_listed =
            listed.iter().map(|it| it.namespace_in(&snapshot.kinds, self.live.namespace()));
        let namespaces: BTreeSet<_> =
            found.iter().map(|it| &*it.namespace).chain(of_listed).collect();
        let only = match namespaces.len() {
            0 => common.only_namespace(),
            1 => namespaces.first().copied(),
            _ => None,
        };
        let fallback = match found.first() {
            Some(target) if target.is(NAMESPACE) => Some(&*target.metadata.name),
            _ => Some(self.live.namespace()).filter(|_| !common.all_namespaces),
        };
        let lists =
            Lists { only: only.filter(|it| !it.is_empty()), fallback, whole: &ALWAYS_WHOLE };
        self.list_all(&mut snapshot, &stored, lists).await;
        ensure!(
            snapshot.coverage.listed().next().is_some(),
            "nothing could be listed: you need `list` in all namespaces, or in the one that -n names"
        );
        if let Some(name) = only.filter(|_| namespaces.is_empty()) {
            self.add_namespace(&mut snapshot, name, notes).await?;
        }
        let found = found.into_iter().map(|target| snapshot.insert(target)).collect();
        Ok((snapshot, found))
    }

    /// The metadata of every object but Events, which are many and block nothing.
    pub async fn metadata(&self) -> Result<Snapshot> {
        let (mut snapshot, mut stored) = self.discover().await?;
        stored.retain(|it| it.group_and_kind() != EVENT);
        self.list_all(&mut snapshot, &stored, Lists { whole: &[], ..Lists::EVERYWHERE }).await;
        Ok(snapshot)
    }

    async fn target(
        &self,
        snapshot: &Snapshot,
        target: &Target,
        notes: &mut Vec<String>,
    ) -> Result<Object> {
        let kinds = target.kinds(&snapshot.kinds, "the cluster").map_err(|error| {
            let failures = snapshot.coverage.discovery_in_words().map(|it| format!("; {it}"));
            anyhow!("{error}{}", failures.collect::<String>())
        })?;
        let served = &kinds[0];
        if let Some(other) = kinds.get(1).filter(|_| !served.group.is_empty()) {
            let [chosen, other] = [served, other].map(Served::full_name);
            notes.push(format!("the type is read as {chosen}, not as {other}"));
        }
        let (kind, namespace) = (served.group_and_kind(), self.live.namespace());
        let is_whole = kind == CRD || ALWAYS_WHOLE.contains(&kind);
        let detail = if is_whole { Detail::Whole } else { Detail::Metadata };
        let found = self.get(served, namespace, &target.name, detail).await;
        let named = target.in_words(served, served.namespaced.then_some(namespace));
        found
            .map_err(|error| anyhow!("cannot get {named}: {}", describe(&error)))?
            .with_context(|| format!("{named} does not exist"))
    }

    /// Whoever may not list Namespaces can often get their own.
    async fn add_namespace(
        &self,
        snapshot: &mut Snapshot,
        name: &str,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let served = snapshot.kinds.find(NAMESPACE).context("the cluster serves no Namespaces")?;
        let found = self.get(served, "", name, Detail::Whole).await;
        let has_objects =
            snapshot.objects().iter().any(|object| object.request_namespace() == name);
        let name = quoted(name, 63);
        match found {
            Ok(Some(namespace)) => _ = snapshot.insert(namespace),
            Ok(None) if has_objects => notes.push(format!(
                "namespace {name} does not exist, but objects were left behind in it"
            )),
            Ok(None) => bail!("namespace {name} does not exist"),
            Err(error) => ensure!(
                has_objects,
                "found nothing in namespace {name}, and cannot tell whether it exists: {}",
                describe(&error)
            ),
        }
        Ok(())
    }

    /// Adds the objects of `kinds` to the snapshot, and to its coverage what could not be listed.
    pub(super) async fn list_all(&self, snapshot: &mut Snapshot, kinds: &[Served], how: Lists<'_>) {
        let Lists { only, fallback, whole } = how;
        let read = async |served: &Served| {
            let is_whole = whole.contains(&served.group_and_kind());
            let detail = if is_whole { Detail::Whole } else { Detail::Metadata };
            let namespace = only.filter(|_| served.namespaced);
            let objects = self.list(served, namespace, detail).await;
            let may_narrow = served.namespaced && only.is_none() && fallback.is_some();
            if may_narrow && objects.as_ref().is_err_and(is_forbidden) {
                return (fallback, self.list(served, fallback, detail).await);
            }
            (namespace, objects)
        };
        let mut lists =
            stream::iter(kinds).map(read).buffered(CONCURRENT_REQUESTS).zip(stream::iter(kinds));
        while let Some(((namespace, objects), served)) = lists.next().await {
            let cause = match objects {
                Ok(objects) => {
                    snapshot.extend(objects);
                    snapshot.coverage.add(served.group_and_kind(), namespace);
                    namespace.filter(|_| only.is_none()).map(|it| Unread::OnlyIn(it.into()))
                }
                Err(error) if is_forbidden(&error) => Some(Unread::Forbidden),
                Err(error) => Some(Unread::Failed(describe(&error))),
            };
            snapshot.coverage.gaps.extend(cause.map(|cause| Gap { kind: served.clone(), cause }));
        }
    }
}
