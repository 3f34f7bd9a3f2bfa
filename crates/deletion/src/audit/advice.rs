//! The steps that end each cause in a tree.

use ownerrefs_model::{
    report::ObjectName,
    snapshot::{Graph, inventory::argo_cd_finalizers},
};

use super::cause::{self, Cause, Node, NodeState, State};
use crate::{
    finalizers::{Finalizer, ORPHAN, Release},
    kubectl::Kubectl,
    steps::{Rank, Step},
};

struct Advice<'a> {
    graph: &'a Graph<'a>,
    kubectl: &'a Kubectl<'a>,
    /// Whether the tree has a likelier cause than a garbage collector that does not run.
    spares_collector: bool,
}

pub fn steps(graph: &Graph, kubectl: &Kubectl, tree: &[Node]) -> Vec<Step> {
    let spares_collector = cause::all(tree).iter().any(|it| {
        matches!(it, Cause::MutatingWebhook(..) | Cause::Recreation { blocks_foreground: true, .. })
    });
    Advice { graph, kubectl, spares_collector }.for_siblings(tree)
}

impl Advice<'_> {
    fn for_siblings(&self, nodes: &[Node]) -> Vec<Step> {
        let mut steps = Vec::new();
        let is_reported =
            nodes.iter().any(|it| matches!(it.cause, Cause::Condition(_) | Cause::WarningEvent(_)));
        for node in nodes {
            if let (true, Some(Cause::IdleRemover(_, finalizer))) =
                (is_reported, node.below.first().map(|it| &it.cause))
            {
                let advice = "Cure what the object's condition or event reports. Its controller then goes on by itself.";
                steps.push(Rank::Cure.say(advice).freeing(finalizer.controller()));
            }
            steps.extend(self.for_siblings(&node.below));
            steps.extend(self.for_cause(&node.cause));
        }
        // Removing the later finalizers first keeps the place of each earlier finalizer.
        for node in nodes.iter().rev().filter(|it| it.is_overdue) {
            if let Cause::Finalizer { object, finalizer, is_innermost: true, .. } = &node.cause {
                steps.push(self.last_resort(*object, finalizer));
            }
        }
        steps
    }

    fn for_cause(&self, cause: &Cause) -> Vec<Step> {
        let (kubectl, name) = (self.kubectl, |index| self.graph.name(index));
        let inspect = |advice: &str, index| Rank::Cure.step(advice, kubectl.describe(&name(index)));
        let delete = |advice: &str, index| {
            Rank::Cure.step(advice, kubectl.delete(&name(index))).deleting(index)
        };
        vec![match *cause {
            Cause::Outage(_, ref outage) => {
                return outage.steps.iter().map(|it| it.clone().freeing(outage.object.to_string())).collect();
            }
            Cause::Awaited(index, State::NotDeleted(Release::Inspect(advice))) => inspect(advice, index),
            Cause::Awaited(index, State::NotDeleted(Release::Delete(advice))) => delete(advice, index),
            Cause::Awaited(_, State::StillBound(volume)) => Rank::Rescue.step(
                "The claim was not deleted, so make its PersistentVolume again. The claim stays bound, and its pods keep \
                 running. If the data is meant to go, delete the claim instead:",
                kubectl.recreate_volume(&name(volume)),
            ),
            Cause::Awaited(closing, State::InCycle(ref ring)) => {
                self.break_cycle(ring).unwrap_or_else(|| inspect("See which of the objects in the cycle can go first:", closing))
            }
            Cause::Awaited(_, State::ShownElsewhere { is_overdue: true }) => {
                Rank::Cure.say("Take the steps for the objects that are shown elsewhere.")
            }
            Cause::IdleCollector if !self.spares_collector => Rank::Cure.step(
                "If this lasts, check that kube-controller-manager is running, and read its log. It renews this Lease:",
                kubectl.command("get", "leases/kube-controller-manager", "kube-system", &["-o", "yaml"]),
            ),
            Cause::IdleRemover(index, finalizer) => {
                let advice = match finalizer.known {
                    Some(_) => "Check that what the finalizer waits for is running, and read its log.",
                    None => "Check that the finalizer's controller is running, and read its log. If it was uninstalled, reinstall it.",
                };
                inspect(&format!("{advice} The object's events may tell more:"), index).freeing(finalizer.controller())
            }
            Cause::KeptByGuard(_) => Rank::Cure.say("Decide on each object that the guard keeps. Its own finding has the commands."),
            Cause::UnresolvableOwner { object, place, has_lasting_owner } => {
                let advice = "Remove the reference that the garbage collector cannot look up. \
                    The garbage collector then deletes the object, unless another owner keeps it:";
                let uid = &self.graph[object].references()[place].uid;
                let step = Rank::Cure.step(advice, kubectl.remove_reference(&name(object), place, uid));
                Step { deletes: (!has_lasting_owner).then_some(object), ..step }
            }
            Cause::RunningPod { pod, node } => {
                let advice = "Once you are sure that its containers no longer run, delete the pod by force. \
                    Otherwise two copies could write to one volume:";
                let force = kubectl.on("delete", &name(pod), &["--force", "--grace-period=0", "--wait=false"]);
                let rank = if node == NodeState::Gone { Rank::Cure } else { Rank::LastResort };
                let look = (node == NodeState::NoKnownFault)
                    .then(|| inspect("See why the kubelet cannot stop the pod, and read the kubelet's log:", pod));
                return look.into_iter().chain([rank.step(advice, force).deleting(pod)]).collect();
            }
            Cause::NoFinalizer(index) => delete("Nothing holds the object, so delete it again:", index),
            Cause::Recreation { owner, blocks_foreground: true, .. } => {
                let advice = "An operator creates the dependents again as fast as they are deleted. \
                    Stop the operator, or delete the owner again in the background, which does not wait for them:";
                let deletion = kubectl.on("delete", &name(owner), &["--cascade=background", "--wait=false"]);
                Rank::Cure.step(advice, deletion).deleting(owner)
            }
            Cause::MutatingWebhook(configuration, _) => inspect(
                "See whether the mutating webhook puts the finalizer back. If so, make it skip \
                 objects that have a deletionTimestamp. If not, check that what removes the finalizer is running:",
                configuration,
            ),
            Cause::FailedDeletion(namespace, _) => inspect("Read the error in the condition NamespaceDeletionContentFailure:", namespace),
            Cause::UnexaminedKept { namespace, kind, name: kept } => Rank::Warn.say(format!(
                "{} is protected, and deleting it by name loses its data. Audit it together with any PersistentVolume of its own.",
                ObjectName::new("", kind, &name(namespace).name, kept)
            )),
            Cause::UnexaminedResource(namespace, resource) => {
                let get = kubectl.command("get", resource, &name(namespace).name, &["-o", "yaml", "--show-managed-fields"]);
                let look = Rank::Cure.step("Look at what is left, or pass this to `ownerrefs audit --from -`:", get);
                let warning = "PersistentVolumeClaims are left, and their data may go with them. \
                    Audit them together with their PersistentVolumes before you go on.";
                return [look].into_iter().chain((resource == "persistentvolumeclaims").then(|| Rank::Warn.say(warning))).collect();
            }
            _ => return Vec::new(),
        }]
    }

    fn last_resort(&self, index: usize, finalizer: &Finalizer) -> Step {
        let object = &self.graph[index];
        if argo_cd_finalizers(object).any(|(place, _)| Some(place) == finalizer.place) {
            let advice = "Remove the Application's finalizer. Then Argo CD leaves behind what the Application deployed:";
            return Rank::LastResort.step(advice, self.kubectl.stop_pruning(object));
        }
        let unknown =
            "its controller does not clean up, which can leave cloud resources or data behind";
        let skipping = finalizer.known.map_or(unknown, |known| known.skipping);
        let advice = format!("Remove the finalizer {}. Then {skipping}:", finalizer.quoted());
        let step =
            Rank::LastResort.step(advice, self.kubectl.remove_finalizer(&object.name(), finalizer));
        Step { deletes: (finalizer.name == ORPHAN).then_some(index), ..step }
    }

    fn break_cycle(&self, ring: &[usize]) -> Option<Step> {
        ring.windows(2).rev().find_map(|pair| {
            let [owner, dependent] = [pair[0], pair[1]].map(|index| &self.graph[index]);
            let mut references = dependent.references().iter().enumerate();
            let (place, reference) = references.find(|(_, it)| it.is_blocking() && it.uid == owner.metadata.uid)?;
            let advice = "Break the cycle by setting blockOwnerDeletion to false in one reference. No clean-up is skipped:";
            Some(Rank::Cure.step(advice, self.kubectl.unblock_reference(&dependent.name(), place, &reference.uid)))
        })
    }
}
