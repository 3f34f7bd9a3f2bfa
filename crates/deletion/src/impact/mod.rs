//! `ownerrefs impact`: what would this deletion do?

mod change;
mod guarded;
mod hangs;
mod needs;
mod tree;

use owner_references_policy::policy::Settings;
use ownerrefs_model::{
    kinds::names::{CRD, NAMESPACE, POD},
    report::{Finding, Id, Likelihood, Preview, Report},
    snapshot::{Graph, Snapshot},
    words::some_of,
};

pub use self::change::{Change, Targets};
pub use crate::{forecast::Cascade, marks::Deleter};
use crate::{
    forecast::{Fate, Forecast, Forecaster, Keeper, Reason, Seed},
    guard::Guard,
    kubectl::{ClusterFlags, Kubectl},
    outages::Outages,
};

pub struct Options {
    pub targets: Targets,
    pub cascade: Cascade,
    /// The settings of a guard to assume, beside any guard that the snapshot shows.
    pub settings: Settings,
}

impl Options {
    fn seeds(&self) -> Vec<Seed<'static>> {
        let asked = Fate::Deleted(self.cascade, Reason::Asked);
        let fate = |mark: Option<_>| mark.map_or(asked, |mark| Fate::Kept(Keeper::Mark(mark)));
        self.targets.objects.iter().map(|&(index, mark)| (index, fate(mark))).collect()
    }
}

/// The objects that the deletion would take. A source then reads these objects whole, for [`impact`].
pub fn deleted(snapshot: &Snapshot, options: &Options) -> Vec<usize> {
    let graph = Graph::new(snapshot);
    Forecaster::new(&graph, &Guard::absent(&graph)).preview(&options.seeds()).deleted().collect()
}

pub fn impact(snapshot: &Snapshot, options: &Options) -> Report {
    let mut report = Report { notes: options.targets.notes.clone(), ..Report::default() };
    if !snapshot.is_live {
        report.notes.push("only the objects in the files were considered".into());
    }
    let graph = Graph::new(snapshot);
    let guard = Guard::find(&graph, &options.settings);
    report.notes.extend_from_slice(&guard.notes);
    let forecaster = Forecaster::new(&graph, &guard);
    let forecast = forecaster.preview(&options.seeds());
    // A preview prints no command, so the flags do not matter.
    let kubectl = Kubectl::new(&ClusterFlags::default(), &snapshot.kinds);
    let is_deleted = |index| forecast.is_deleted(index);
    let losses = forecaster.losses(&forecast);
    let outages = Outages::new(&graph, &kubectl, &is_deleted);
    let operators = needs::operators(&graph, &forecast);
    let hangs = hangs::find(&graph, &forecast, &outages, &operators);
    let names = |wanted: fn(&Fate) -> bool| {
        forecast
            .fates()
            .filter(|(_, fate)| wanted(fate))
            .map(|(index, _)| graph.objects[index].name())
            .collect()
    };
    report.preview = Some(Preview {
        incomplete: [
            gaps(&graph, &forecast, &mut report.notes),
            options.targets.incomplete.clone(),
            forecaster.blind_spots(&forecast),
        ]
        .concat(),
        deleted: names(|fate| matches!(fate, Fate::Deleted(..))),
        orphaned: names(|fate| matches!(fate, Fate::Orphaned)),
        surviving: names(|fate| matches!(fate, Fate::Kept(_))),
        trees: tree::draw(&graph, &forecast, &losses, &hangs),
    });
    report.findings.extend(losses.iter().map(|loss| loss.finding(&graph)));
    report.findings.extend(lost_instances(&graph, &forecast, &options.targets));
    report.findings.extend(guarded::findings(&graph, &forecast, &guard));
    report.findings.extend(hangs::findings(&graph, hangs));
    report.findings.extend(needs::findings(&graph, &forecast, &outages, &operators));
    report.unlisted = snapshot.coverage.unlisted();

    for &(index, _) in options.targets.objects.iter().filter(|_| options.cascade == Cascade::Orphan)
    {
        let object = &graph.objects[index];
        if object.is(NAMESPACE) || object.is(CRD) {
            report
                .notes
                .push(format!("--cascade=orphan does not spare what a {} holds", object.kind));
        } else if object.is(POD) && forecast.is_deleted(index) && !forecast.orphans(index) {
            report
                .notes
                .push("--cascade=orphan comes too late for a pod whose deletion has begun".into());
        }
    }
    report.notes.dedup();
    report
}

/// The instances that go with a CRD that nobody named, such as one among a chart's manifests.
fn lost_instances(graph: &Graph, forecast: &Forecast, targets: &Targets) -> Vec<Finding> {
    let crds =
        forecast.deleted().filter(|it| graph.objects[*it].is(CRD) && !targets.named.contains(it));
    let findings = crds.filter_map(|crd| {
        let lost = graph
            .contents(crd)
            .iter()
            .filter(|&&it| forecast.reason(it) == Some(Reason::Contained));
        let lost = some_of(lost.map(|&it| graph.objects[it].name().to_string()));
        let message = format!("{} would be deleted, and with it {lost}", graph.objects[crd].name());
        (!lost.is_empty())
            .then(|| Finding::about(graph, crd, Id::DataLoss, Likelihood::Likely, message))
    });
    findings.collect()
}

/// What could not be read. A gap that hides no dependent only goes into `notes`.
fn gaps(graph: &Graph, forecast: &Forecast, notes: &mut Vec<String>) -> Vec<String> {
    let coverage = &graph.coverage;
    // A namespaced object can own nothing that is cluster-scoped.
    let reaches_all = forecast.deleted().any(|index| graph.objects[index].namespace.is_empty());
    let mut gaps: Vec<_> =
        coverage.discovery_in_words().chain(coverage.skipped_in_words()).collect();
    gaps.extend(coverage.gaps_in_words(graph.objects, |kind| reaches_all || kind.namespaced));
    let beside = coverage.gaps_in_words(graph.objects, |kind| !reaches_all && !kind.namespaced);
    notes.extend(
        beside.into_iter().map(|gap| format!("volumes, nodes and webhooks may be missed: {gap}")),
    );
    gaps
}
