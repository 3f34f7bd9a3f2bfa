//! `ownerrefs guard keep`. Each object gets its label last, so the next run finishes what a stopped run began.

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::{StreamExt, stream};
use owner_references_policy::{kinds::group_of, object::OwnerReference};
use ownerrefs_deletion::safekeeping::{
    SAVED, Task, as_json, as_new_claim, plan, waits_for_dependents,
};
use ownerrefs_kube::{Detail, Write, describe};
use ownerrefs_model::{
    report::ObjectName,
    snapshot::{
        Object, Scope, Snapshot,
        annotations::{FORMER_CLAIM, FORMER_OWNERS, KEPT_CLAIM},
    },
    words::{owner_in_words, some_of},
};
use serde_json::{Value, json};

use super::say;
use crate::{arguments::Common, sources::cluster::Reader};

const AT_A_TIME: usize = 8;

pub struct Keeper<'a> {
    pub reader: Reader,
    pub common: &'a Common,
    pub is_dry_run: bool,
}

#[derive(Default)]
pub struct Tally {
    pub saved: usize,
    pub failed: usize,
}

impl Keeper<'_> {
    pub async fn read(&self) -> Result<Snapshot> {
        Ok(self.reader.snapshot(self.common, &[], &[], &mut Vec::new()).await?.0)
    }

    /// Does what can be done, even if some of the cluster could not be read.
    pub async fn keep(&self, snapshot: &Snapshot, scope: &Scope) -> Result<Tally> {
        let (plan, mut tally) = (plan(snapshot, scope), Tally::default());
        let mut outcomes = stream::iter(&plan.tasks)
            .map(async |(index, task, stalled)| {
                let object = &snapshot.objects()[*index];
                (object.name(), self.carry_out(snapshot, object, task, stalled.as_ref()).await)
            })
            .buffered(AT_A_TIME);
        while let Some((name, outcome)) = outcomes.next().await {
            match outcome {
                Ok(None) => {}
                Ok(Some(done)) => {
                    say(&format!(
                        "{name}: {done}{}",
                        if self.is_dry_run { " (dry run)" } else { "" }
                    ));
                    tally.saved += 1;
                }
                Err(error) => {
                    say(&format!("{name} is NOT known to be safe: {error:#}"));
                    tally.failed += 1;
                }
            }
        }
        ensure!(
            plan.unread.is_empty(),
            "more may be kept than is known: could not list {}",
            some_of(plan.unread.clone())
        );
        Ok(tally)
    }

    /// Returns what was done, or `None` if the object turns out to need nothing.
    async fn carry_out(
        &self,
        snapshot: &Snapshot,
        object: &Object,
        task: &Task,
        stalled: Option<&ObjectName>,
    ) -> Result<Option<String>> {
        let (name, uid) = (object.name(), &object.metadata.uid);
        let (done, reported_on) = match task {
            Task::Unsavable => bail!(
                "its Namespace is terminating, and nothing can keep it: copy it, and then delete it by name"
            ),
            Task::Mark => ("finished marking it".into(), (name.clone(), uid.clone())),
            Task::Detach if !self.detach(snapshot, object).await? => return Ok(None),
            Task::Detach => {
                let owners = some_of(object.metadata.owner_references.iter().map(owner_in_words));
                (format!("removed its references to {owners}"), (name.clone(), uid.clone()))
            }
            // A terminating Namespace takes no Event.
            Task::Retain(volume) => {
                let volume_uid = self.retain(snapshot, object, volume).await?;
                (
                    format!("set {volume} to Retain, and recorded the claim on it"),
                    (volume.clone(), volume_uid),
                )
            }
        };
        self.leave_event(
            snapshot,
            reported_on,
            &format!("The deletion guard was keeping {name}; ownerrefs guard keep {done}"),
        )
        .await?;
        if let Some(set) = stalled {
            // The subresource is enough to wake the controller, and cannot change what the pods run.
            let touch = json!({"metadata": {"annotations": {KEPT_CLAIM: uid}}});
            self.write(snapshot, set, Write::MergeStatus(&touch)).await?;
        }
        self.write(
            snapshot,
            &name,
            Write::Merge(&json!({"metadata": {"uid": uid, "labels": {SAVED: "true"}}})),
        )
        .await?;
        Ok(Some(done))
    }

    /// Returns false if an owner turns out to exist.
    async fn detach(&self, snapshot: &Snapshot, object: &Object) -> Result<bool> {
        let (references, mut unread) = (&object.metadata.owner_references, None);
        for reference in references {
            match self.lets_go(snapshot, object, reference).await {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(error) => {
                    unread = Some(
                        error
                            .context(format!("cannot get its owner {}", owner_in_words(reference))),
                    )
                }
            }
        }
        unread.map_or(Ok(()), Err)?;
        let stored = self.get(snapshot, &object.name(), Detail::Metadata).await?;
        let stored_references: Option<Vec<OwnerReference>> =
            serde_json::from_value(stored["metadata"]["ownerReferences"].clone())?;
        ensure!(
            stored_references.as_ref() == Some(references),
            "it has changed meanwhile: run this again"
        );
        let record = Value::from_iter(references.iter().map(as_json)).to_string();
        let patch = json!({"metadata": {
            "uid": object.metadata.uid, "resourceVersion": stored["metadata"]["resourceVersion"],
            "ownerReferences": null, "annotations": {FORMER_OWNERS: record}, "labels": {SAVED: null},
        }});
        self.write(snapshot, &object.name(), Write::Merge(&patch)).await?;
        Ok(true)
    }

    /// Whether the owner is gone, or waits for its dependents.
    async fn lets_go(
        &self,
        snapshot: &Snapshot,
        object: &Object,
        reference: &OwnerReference,
    ) -> Result<bool> {
        let group = group_of(&reference.api_version);
        let Some(kind) = snapshot
            .kinds
            .all()
            .find(|it| it.group == group && it.kind.eq_ignore_ascii_case(&reference.kind))
        else {
            ensure!(
                !snapshot.coverage.undiscovered.iter().any(|it| group_of(&it.0) == group),
                "its API does not answer"
            );
            return Ok(true);
        };
        let owner =
            self.reader.get(kind, &object.namespace, &reference.name, Detail::Metadata).await;
        let owner = owner.map_err(|error| anyhow!(describe(&error)))?;
        Ok(owner.is_none_or(|it| it.metadata.uid != reference.uid || waits_for_dependents(&it)))
    }

    /// Returns the volume's UID.
    async fn retain(
        &self,
        snapshot: &Snapshot,
        claim: &Object,
        volume: &ObjectName,
    ) -> Result<String> {
        let mut manifest = self.get(snapshot, &claim.name(), Detail::Whole).await?;
        json_patch::merge(&mut manifest, &as_new_claim());
        manifest["spec"]["volumeName"] = volume.name.clone().into();
        let stored = self.get(snapshot, volume, Detail::Whole).await?;
        let bound_to = stored["spec"]["claimRef"]["uid"].as_str();
        ensure!(
            bound_to.is_none_or(|uid| uid == claim.metadata.uid),
            "{volume} is bound to another claim"
        );
        ensure!(
            stored["metadata"]["deletionTimestamp"].is_null(),
            "{volume} is terminating: follow `ownerrefs audit`"
        );
        let patch = json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}, "metadata": {
            "resourceVersion": stored["metadata"]["resourceVersion"],
            "annotations": {FORMER_CLAIM: manifest.to_string()}, "labels": {SAVED: "true"},
        }});
        self.write(snapshot, volume, Write::Merge(&patch)).await?;
        Ok(stored["metadata"]["uid"].as_str().unwrap_or_default().into())
    }

    async fn leave_event(
        &self,
        snapshot: &Snapshot,
        (about, uid): (ObjectName, String),
        message: &str,
    ) -> Result<()> {
        let namespace = if about.namespace.is_empty() { "default" } else { &about.namespace };
        let (name, now) = (
            ObjectName::new("v1", "Event", namespace, &format!("kept.{uid}")),
            jiff::Timestamp::now().to_string(),
        );
        let mut event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": name.name}, "involvedObject": about,
            "type": "Warning", "reason": "KeptByGuard", "message": message, "source": {"component": "ownerrefs"},
            "firstTimestamp": now, "lastTimestamp": now, "count": 1,
        });
        event["involvedObject"]["uid"] = uid.into();
        self.write(snapshot, &name, Write::Create(&event)).await
    }

    async fn get(&self, snapshot: &Snapshot, object: &ObjectName, detail: Detail) -> Result<Value> {
        let found = Reader::at(snapshot, object, async |at| {
            self.reader.live.get(at, &object.name, detail).await
        });
        found
            .await
            .with_context(|| format!("cannot get {object}"))?
            .with_context(|| format!("{object} is gone"))
    }

    pub async fn write(
        &self,
        snapshot: &Snapshot,
        object: &ObjectName,
        write: Write<'_>,
    ) -> Result<()> {
        if self.is_dry_run {
            return Ok(());
        }
        let written = Reader::at(snapshot, object, async |at| {
            self.reader.live.write(at, &object.name, write).await
        });
        written.await.with_context(|| format!("cannot write {object}"))
    }
}
