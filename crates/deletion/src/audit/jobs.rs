//! Pods that were left by a Job that is gone. The API orphans a Job's pods unless the client says otherwise.

use ownerrefs_model::{
    kinds::names::{JOB, POD},
    report::{Finding, Id, Likelihood},
    snapshot::{Object, Scope, Snapshot},
    words::{counted, named, some_of},
};

use super::advisor::Advisor;
use crate::steps::{Rank, grouped};

/// Kubernetes sets each label with this prefix, and before 1.27 only without.
fn job_label<'a>(pod: &'a Object, name: &str) -> Option<&'a str> {
    pod.label(&format!("batch.kubernetes.io/{name}")).or_else(|| pod.label(name))
}

pub fn is_abandoned(snapshot: &Snapshot, pod: &Object) -> bool {
    pod.metadata.owner_references.is_empty()
        && pod.is(POD)
        && !pod.is_terminating()
        && (!snapshot.is_live || snapshot.coverage.has(JOB, &pod.namespace))
        && job_label(pod, "controller-uid").is_some_and(|uid| snapshot.with_uid(uid).is_none())
}

/// One finding for the Jobs of each name.
pub fn findings(scope: &Scope, advisor: &mut Advisor) -> Vec<Finding> {
    let graph = advisor.graph;
    let abandoned = scope.objects(graph).filter(|(_, pod)| is_abandoned(graph, pod));
    let findings = grouped(abandoned, |&(_, pod)| (&pod.namespace, job_label(pod, "job-name")))
        .into_iter()
        .map(|pods| {
            let mut steps = Vec::new();
            for &(index, pod) in &pods {
                let deletion = advisor.kubectl.delete(&pod.name());
                let step = match pod.is_finished_pod() {
                    true => Rank::Cure.step(
                        "Delete the finished pods, if you no longer need their logs:",
                        deletion,
                    ),
                    false => Rank::LastResort.step(
                        "Delete the pods that have not finished, if their work may stop:",
                        deletion,
                    ),
                };
                steps.push(step.deleting(index));
            }
            let (index, first) = pods[0];
            let message = format!(
                "{} with no owner outlived {}, whose deletion orphaned its pods: {}",
                counted(pods.len(), "pod"),
                job_label(first, "job-name").map_or("a Job".into(), |name| named("a Job", name)),
                some_of(pods.iter().map(|(_, pod)| pod.name().to_string()))
            );
            // A pod with no owner is orphaned, whether or not the files hold Jobs.
            let likelihood = if graph.is_live { Likelihood::Certain } else { Likelihood::Likely };
            let finding = Finding::about(graph, index, Id::AbandonedPods, likelihood, message);
            advisor.advise(finding.into_warning(), steps, Vec::new())
        });
    findings.collect()
}
