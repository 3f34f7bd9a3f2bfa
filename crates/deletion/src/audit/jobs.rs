//! Pods that were left by a Job that is gone. The API orphans a Job's pods unless the client says otherwise.

use ownerrefs_model::{
    kinds::names::{JOB, POD},
    report::{Finding, Id},
    snapshot::{Object, Scope, Snapshot},
    words::{counted, named},
};

use super::advisor::Advisor;
use crate::steps::{Rank, grouped};

/// Kubernetes sets each label with this prefix, and before 1.27 only without.
fn job_label<'a>(pod: &'a Object, name: &str) -> Option<&'a str> {
    pod.label(&format!("batch.kubernetes.io/{name}")).or_else(|| pod.label(name))
}

pub fn is_abandoned(snapshot: &Snapshot, pod: &Object) -> bool {
    pod.references().is_empty()
        && pod.is(POD)
        && !pod.is_terminating()
        && (!snapshot.is_live || snapshot.coverage.has(JOB, &pod.namespace))
        && job_label(pod, "controller-uid").is_some_and(|uid| snapshot.with_uid(uid).is_none())
}

/// One finding for the Jobs of each name.
pub fn findings(scope: &Scope, advisor: &mut Advisor) -> Vec<Finding> {
    let (graph, kubectl) = (advisor.graph, advisor.kubectl);
    let delete = |&(index, pod): &(usize, &Object)| {
        let (rank, advice) = match pod.is_finished_pod() {
            true => (Rank::Cure, "Delete the finished pods, if you no longer need their logs:"),
            false => (
                Rank::LastResort,
                "Delete the pods that have not finished, if their work may stop:",
            ),
        };
        rank.step(advice, kubectl.delete(&pod.name())).deleting(index)
    };
    let abandoned = scope.objects(graph).filter(|(_, pod)| is_abandoned(graph, pod));
    let jobs = grouped(abandoned, |&(_, pod)| (&pod.namespace, job_label(pod, "job-name")));
    let findings = jobs.into_iter().map(|pods| {
        let (index, first) = pods[0];
        let message = format!(
            "{} with no owner outlived {}, whose deletion orphaned its pods: {}",
            counted(pods.len(), "pod"),
            job_label(first, "job-name").map_or("a Job".into(), |name| named("a Job", name)),
            graph.names(pods.iter().map(|it| it.0))
        );
        let finding = graph.finding(index, Id::AbandonedPods, graph.certainty(), message);
        advisor.advise(finding.into_warning(), pods.iter().map(delete).collect(), Vec::new())
    });
    findings.collect()
}
