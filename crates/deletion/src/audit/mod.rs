//! `ownerrefs audit`: what is already wrong with the objects that exist.

mod advice;
mod advisor;
mod cause;
mod contents;
mod cycles;
mod diagnosis;
mod evidence;
mod holds;
mod jobs;
mod kept;
mod references;
mod saving;
mod wording;

use std::collections::BTreeSet;

use jiff::SignedDuration;
use owner_references_policy::{
    cluster::Cluster,
    policy::{
        Request, Rule, Settings, evaluate,
        finding::Cause,
        request::{Operation, Resource},
        response::describe,
        settings::{Action, Mode},
    },
    text::printable,
};
use ownerrefs_model::{
    report::{Finding, Id, Likelihood, Report},
    snapshot::{Details, Graph, Scope, Snapshot},
};

use self::{
    advisor::Advisor,
    cause::{Cause as Hold, State},
    diagnosis::Diagnosis,
};
pub use self::{
    jobs::is_abandoned,
    references::{BadReference, bad_references},
};
use crate::{
    forecast::{Forecaster, Reason, going},
    guard::Guard,
    kept::SAVED,
    kubectl::{ClusterFlags, Kubectl},
    outages::Outages,
};

pub struct Options {
    pub scope: Scope,
    /// A deletion that was asked for more recently is not reported.
    pub older_than: SignedDuration,
    pub settings: Settings,
    pub flags: ClusterFlags,
}

/// The objects that findings may be about, or that their steps may delete. A source then reads these objects whole.
pub fn reach(snapshot: &Snapshot) -> Vec<usize> {
    let abandoned = snapshot.all().filter(|(_, it)| is_abandoned(snapshot, it));
    let graph = Graph::new(snapshot);
    let guard = Guard::absent(&graph);
    Forecaster::new(&graph, &guard).under_way().deleted().chain(abandoned.map(|it| it.0)).collect()
}

/// `cluster` answers the policy's questions about volume claim templates.
pub async fn audit(snapshot: &Snapshot, options: &Options, cluster: &impl Cluster) -> Report {
    let (coverage, scope) = (&snapshot.coverage, &options.scope);
    let notes = coverage.in_words(snapshot.objects(), |_| true);
    let mut report = Report { notes, unlisted: coverage.unlisted(), ..Report::default() };

    let (graph, kubectl) = (Graph::new(snapshot), Kubectl::new(&options.flags, &snapshot.kinds));
    let outages = Outages::new(&graph, &kubectl, &|_| false);
    let guard = Guard::find(&graph, Some(&options.settings));
    report.notes.extend_from_slice(&guard.notes);
    let forecaster = Forecaster::for_steps(&graph, &guard);
    let (diagnosis, mut advisor) =
        (Diagnosis::new(&forecaster, &outages), Advisor::new(&forecaster, &outages));
    let kept = &diagnosis.kept;
    let references = bad_references(snapshot, scope).filter(|it| !kept.contains(&it.index));
    report.findings.extend(references.map(|it| it.into_finding(&diagnosis, &mut advisor)));
    let Report { findings, notes, .. } = claim_templates(snapshot, options, cluster).await;
    report.findings.extend(findings);
    report.notes.extend(notes);
    report.findings.extend(cycles::findings(scope, &mut advisor));
    report.findings.extend(jobs::findings(scope, &mut advisor));
    let mut shown_kept: BTreeSet<_> =
        kept.iter().copied().filter(|it| scope.contains(snapshot, *it)).collect();
    let mut trees = Vec::new();
    for (index, tree) in holds::trees(scope, &diagnosis, options.older_than) {
        let (object, mut ending) = (&graph[index], vec![going(index, Reason::Doomed)]);
        for hold in cause::all(&tree) {
            match *hold {
                Hold::Awaited(other, State::Terminating) => {
                    ending.push(going(other, Reason::Doomed))
                }
                Hold::KeptByGuard(other) => _ = shown_kept.insert(other),
                _ => {}
            }
        }
        let since =
            printable(object.metadata.deletion_timestamp.as_deref().unwrap_or_default(), 40);
        let message = format!("{} is terminating (deletionTimestamp {since})", object.name());
        let finding = snapshot.finding(index, Id::Terminating, Likelihood::Certain, message);
        let finding = Finding { held_by: wording::lines(&graph, &tree), ..finding.into_warning() };
        trees.push(advisor.advise(finding, advice::steps(&graph, &kubectl, &tree), ending));
    }
    if let (Scope::Object(index), []) = (scope, &trees[..])
        && !kept.contains(index)
    {
        let object = &graph[*index];
        let state = match object.is_terminating() {
            true => "is terminating, but within a grace period or for less than --older-than",
            false => "is not being deleted; `ownerrefs impact` shows what a deletion would do",
        };
        report.notes.push(format!("{} {state}", object.name()));
    }
    report.findings.extend(trees);
    report.findings.extend(shown_kept.into_iter().flat_map(|index| advisor.of_kept(index)));
    let saved = scope.objects(snapshot).filter(|(index, it)| {
        it.label(SAVED).is_some() && !it.is_terminating() && !kept.contains(index)
    });
    report.findings.extend(saved.map(|(index, _)| advisor.of_saved(index)));
    report
}

/// Asks the policy's own rule about each StatefulSet, as if it were new.
async fn claim_templates(snapshot: &Snapshot, options: &Options, cluster: &impl Cluster) -> Report {
    let mut report = Report::default();
    let mut settings = options.settings.clone();
    settings.set(Rule::ClaimTemplates, Action::Warn);
    settings.exempt = Default::default();
    let [group, version, resource] = ["apps", "v1", "statefulsets"].map(String::from);
    let resource = Resource { group, version, resource };
    let mut request = Request { operation: Operation::Create, resource, ..Request::default() };
    for (index, set) in options.scope.objects(snapshot) {
        let Details::StatefulSet { claim_templates, .. } = &set.details else { continue };
        request.kind = set.kind.to_string();
        request.namespace = set.namespace.to_string();
        request.name.clone_from(&set.metadata.name);
        request.new.claim_templates.clone_from(claim_templates);
        for (effect, finding) in evaluate(&request, &settings, cluster).await.findings {
            let message =
                format!("{}: {}", set.name(), describe(&request, &settings, effect, &finding));
            // Under `mutate` each PVC is repaired as it is created, so nothing is wrong.
            let is_repaired = settings.mode(Rule::BlockOwnerDeletion) == Mode::Mutate;
            if is_repaired || matches!(finding.cause, Cause::Unchecked(..)) {
                report.notes.push(message);
                continue;
            }

            let grants = finding.grant().map(Into::into).into_iter().collect();
            let about =
                snapshot.finding(index, Id::Rule(finding.rule), snapshot.certainty(), message);
            report.findings.push(Finding { grants, ..about });
        }
    }
    report
}
