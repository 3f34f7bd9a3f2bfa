//! `ownerrefs guard keep`. Each object gets its label last, so the next run finishes what a stopped run began.

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::{StreamExt, stream};
use owner_references_policy::{kinds::group_of, object::OwnerReference};
use ownerrefs_deletion::safekeeping::{SAVED, Task, as_new_claim, plan, waits_for_dependents};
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

/// One look at the cluster, and the work that follows from it.
pub struct Look<'a> {
    keeper: &'a Keeper<'a>,
    pub snapshot: Snapshot,
}

#[derive(Default)]
pub struct Tally {
    pub saved: usize,
    pub failed: usize,
}

impl Keeper<'_> {
    pub async fn look(&self) -> Result<Look<'_>> {
        let (snapshot, _) = self.reader.snapshot(self.common, &[], &[], &mut Vec::new()).await?;
        Ok(Look { keeper: self, snapshot })
    }
}

impl Look<'_> {
    /// Says what was done to an object.
    pub fn report(&self, object: &ObjectName, done: &str) {
        say(&format!("{object}: {done}{}", if self.keeper.is_dry_run { " (dry run)" } else { "" }));
    }

    /// Does what can be done, even if some of the cluster could not be read.
    pub async fn keep(&self, scope: &Scope) -> Result<Tally> {
        let (plan, mut tally) = (plan(&self.snapshot, scope), Tally::default());
        let mut outcomes = stream::iter(&plan.tasks)
            .map(async |(index, task, stalled)| {
                let object = &self.snapshot[*index];
                (object.name(), self.carry_out(object, task, stalled.as_ref()).await)
            })
            .buffered(AT_A_TIME);
        while let Some((name, outcome)) = outcomes.next().await {
            match outcome {
                Ok(None) => {}
                Ok(Some(done)) => {
                    self.report(&name, &done);
                    tally.saved += 1;
                }
                Err(error) => {
                    say(&format!("{name} is NOT known to be safe: {error:#}"));
                    tally.failed += 1;
                }
            }
        }
        let unread = some_of(&plan.unread);
        ensure!(unread.is_empty(), "more may be kept than is known: could not list {unread}");
        Ok(tally)
    }

    /// Returns what was done, or `None` if the object turns out to need nothing.
    async fn carry_out(
        &self,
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
            Task::Detach if !self.detach(object).await? => return Ok(None),
            Task::Detach => {
                let owners = some_of(object.references().iter().map(owner_in_words));
                (format!("removed its references to {owners}"), (name.clone(), uid.clone()))
            }
            // A terminating Namespace takes no Event.
            Task::Retain(volume) => {
                let done = format!("set {volume} to Retain, and recorded the claim on it");
                (done, (volume.clone(), self.retain(object, volume).await?))
            }
        };
        let message = format!("The deletion guard was keeping {name}; ownerrefs guard keep {done}");
        self.leave_event(reported_on, &message).await?;
        if let Some(set) = stalled {
            // The subresource is enough to wake the controller, and cannot change what the pods run.
            let touch = json!({"metadata": {"annotations": {KEPT_CLAIM: uid}}});
            self.write(set, Write::MergeStatus(&touch)).await?;
        }
        let mark = json!({"metadata": {"uid": uid, "labels": {SAVED: "true"}}});
        self.write(&name, Write::Merge(&mark)).await?;
        Ok(Some(done))
    }

    /// Returns false if an owner turns out to exist.
    async fn detach(&self, object: &Object) -> Result<bool> {
        let (references, mut unread) = (&object.metadata.owner_references, None);
        for reference in references {
            let context = || format!("cannot get its owner {}", owner_in_words(reference));
            match self.lets_go(object, reference).await.with_context(context) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(error) => unread = Some(error),
            }
        }
        unread.map_or(Ok(()), Err)?;
        let stored = self.get(&object.name(), Detail::Metadata).await?;
        let present: Option<Vec<OwnerReference>> =
            serde_json::from_value(stored["metadata"]["ownerReferences"].clone())?;
        ensure!(present.as_ref() == Some(references), "it has changed meanwhile: run this again");
        let record = json!(references).to_string();
        let patch = json!({"metadata": {
            "uid": object.metadata.uid, "resourceVersion": stored["metadata"]["resourceVersion"],
            "ownerReferences": null, "annotations": {FORMER_OWNERS: record}, "labels": {SAVED: null},
        }});
        self.write(&object.name(), Write::Merge(&patch)).await?;
        Ok(true)
    }

    /// Whether the owner is gone, or waits for its dependents.
    async fn lets_go(&self, object: &Object, reference: &OwnerReference) -> Result<bool> {
        let (Snapshot { kinds, coverage, .. }, group) =
            (&self.snapshot, group_of(&reference.api_version));
        let Some(kind) = kinds.find((group, &reference.kind)) else {
            let is_silent = coverage.undiscovered.iter().any(|it| group_of(&it.0) == group);
            ensure!(!is_silent, "its API does not answer");
            return Ok(true);
        };
        let owner =
            self.keeper.reader.get(kind, &object.namespace, &reference.name, Detail::Metadata);
        let owner = owner.await.map_err(|error| anyhow!(describe(&error)))?;
        Ok(owner.is_none_or(|it| it.metadata.uid != reference.uid || waits_for_dependents(&it)))
    }

    /// Returns the volume's UID.
    async fn retain(&self, claim: &Object, volume: &ObjectName) -> Result<String> {
        let mut manifest = self.get(&claim.name(), Detail::Whole).await?;
        json_patch::merge(&mut manifest, &as_new_claim());
        manifest["spec"]["volumeName"] = volume.name.clone().into();
        let stored = self.get(volume, Detail::Whole).await?;
        let is_its_own =
            stored["spec"]["claimRef"]["uid"].as_str().is_none_or(|it| it == claim.metadata.uid);
        ensure!(is_its_own, "{volume} is bound to another claim");
        let is_terminating = !stored["metadata"]["deletionTimestamp"].is_null();
        ensure!(!is_terminating, "{volume} is terminating: follow `ownerrefs audit`");
        let patch = json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}, "metadata": {
            "resourceVersion": stored["metadata"]["resourceVersion"],
            "annotations": {FORMER_CLAIM: manifest.to_string()}, "labels": {SAVED: "true"},
        }});
        self.write(volume, Write::Merge(&patch)).await?;
        Ok(stored["metadata"]["uid"].as_str().unwrap_or_default().into())
    }

    async fn leave_event(&self, (about, uid): (ObjectName, String), message: &str) -> Result<()> {
        let namespace = if about.namespace.is_empty() { "default" } else { &about.namespace };
        let name = ObjectName::new("v1", "Event", namespace, &format!("kept.{uid}"));
        let now = jiff::Timestamp::now().to_string();
        let mut event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": name.name}, "involvedObject": about,
            "type": "Warning", "reason": "KeptByGuard", "message": message, "source": {"component": "ownerrefs"},
            "firstTimestamp": now, "lastTimestamp": now, "count": 1,
        });
        event["involvedObject"]["uid"] = uid.into();
        self.write(&name, Write::Create(&event)).await
    }

    async fn get(&self, object: &ObjectName, detail: Detail) -> Result<Value> {
        let found = Reader::at(&self.snapshot, object, async |at| {
            self.keeper.reader.live.get(at, &object.name, detail).await
        });
        let found = found.await.with_context(|| format!("cannot get {object}"))?;
        found.with_context(|| format!("{object} is gone"))
    }

    pub async fn write(&self, object: &ObjectName, write: Write<'_>) -> Result<()> {
        if self.keeper.is_dry_run {
            return Ok(());
        }
        let written = Reader::at(&self.snapshot, object, async |at| {
            self.keeper.reader.live.write(at, &object.name, write).await
        });
        written.await.with_context(|| format!("cannot write {object}"))
    }
}
