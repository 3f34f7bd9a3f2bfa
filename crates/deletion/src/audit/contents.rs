//! Why a Namespace or a CRD is not emptied, where its contents do not tell.

use std::collections::HashSet;

use owner_references_policy::text::quoted;
use ownerrefs_model::{
    kinds::Served,
    report::{Holder, ObjectName},
    snapshot::details::{Details, Namespace},
    words::some_of,
};

use super::causes::Causes;
use crate::{conditions, steps::Rank};

impl Causes<'_> {
    /// What keeps a Namespace or a CRD from being emptied, apart from the objects that are `left`.
    pub fn of_contents(&mut self, index: usize, left: &[usize]) -> Vec<Holder> {
        let (graph, outages) = (self.graph, self.outages);
        let Details::Namespace(namespace) = &graph.objects[index].details else {
            let conversion = outages.conversions.get(&index);
            return conversion
                .iter()
                .map(|it| self.report_as("they cannot be listed", it))
                .collect();
        };
        let mut silent: Vec<_> = outages.hiding_contents().cloned().collect();
        // A condition may be older than the cure, and a cluster has just told which APIs answer.
        for api_version in conditions::silent_apis(namespace).into_iter().filter(|_| !graph.is_live)
        {
            let outage = outages.silent_api(api_version);
            silent.extend(
                outage.filter(|new| silent.iter().all(|it| it.object.name != new.object.name)),
            );
        }
        let mut causes: Vec<_> =
            silent.iter().map(|it| self.report_as("not every kind can be listed", it)).collect();
        causes.extend(self.of_conditions(index, namespace, left));
        causes
    }

    /// What only the Namespace's conditions tell.
    fn of_conditions(
        &mut self,
        index: usize,
        namespace: &Namespace,
        left: &[usize],
    ) -> Vec<Holder> {
        let (graph, mut causes) = (self.graph, Vec::new());
        if let Some(webhooks) = conditions::failed_deletion(namespace) {
            let by = webhooks.iter().map(|name| format!(", at the webhook {}", quoted(name, 253)));
            let message = format!(
                "the namespace controller failed to delete some objects{}",
                by.collect::<String>()
            );
            let dead = webhooks.iter().filter_map(|name| self.outages.webhook(name));
            causes.push(Holder {
                held_by: dead.map(|it| self.report(it)).collect(),
                ..Holder::new(message)
            });
            self.inspect("Read the error in the condition NamespaceDeletionContentFailure:", index);
        }
        let name = &graph.objects[index].metadata.name;
        for (kind, kept) in conditions::protected(namespace) {
            if !left.iter().any(|&it| {
                *graph.objects[it].kind == *kind && graph.objects[it].metadata.name == kept
            }) {
                let kept = ObjectName::new("", kind, name, kept);
                causes.push(Holder::new(format!(
                    "the deletion guard keeps {kept}, which could not be examined"
                )));
                self.steps.push(Rank::Warn.say(format!(
                    "{kept} is protected, and deleting it by name loses its data. Audit it together with any PersistentVolume of its own."
                )));
            }
        }
        let kinds: HashSet<_> = left.iter().map(|&it| graph.objects[it].group_and_kind()).collect();
        let seen: Vec<_> = kinds
            .into_iter()
            .filter_map(|kind| graph.kinds.find(kind))
            .map(Served::full_name)
            .collect();
        let unlisted = graph.coverage.unlisted();
        for resource in conditions::remaining(namespace) {
            let is_among = |names: &[String]| names.iter().any(|it| it == resource);
            if !is_among(&seen) && (!graph.is_live || is_among(&unlisted)) {
                let get = self.kubectl.command(
                    "get",
                    resource,
                    name,
                    &["-o", "yaml", "--show-managed-fields"],
                );
                self.steps.push(Rank::Cure.step(
                    "Look at what is left, or pass this to `ownerrefs audit --from -`:",
                    get,
                ));
                causes.push(Holder::new(format!(
                    "some {resource} are left, which could not be examined"
                )));
                if resource == "persistentvolumeclaims" {
                    self.steps.push(Rank::Warn.say(
                        "PersistentVolumeClaims are left, and their data may go with them. \
                         Audit them together with their PersistentVolumes before you go on.",
                    ));
                }
            }
        }
        let carried: HashSet<_> = left
            .iter()
            .flat_map(|&it| &graph.objects[it].metadata.finalizers)
            .map(String::as_str)
            .collect();
        let unseen =
            conditions::finalizers(namespace).into_iter().filter(|it| !carried.contains(it));
        let unseen = some_of(unseen.map(|name| quoted(name, 317)));
        if !unseen.is_empty() && (!graph.is_live || !unlisted.is_empty()) {
            causes.push(Holder::new(format!("what is left has the finalizers {unseen}")));
        }
        causes
    }
}
