//! `ownerrefs impact`: what would this deletion do?

mod change;
mod guarded;
mod hangs;
mod needs;
mod tree;

use std::collections::HashSet;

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
    forecast::{Fate, Forecast, Forecaster, Keeper, Reason, Seed, going, loss::Loss},
    guard::Guard,
    kept,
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
        let fate = |mark| Fate::under(mark, self.cascade, Reason::Asked);
        self.targets.objects.iter().map(|&(index, mark)| (index, fate(mark))).collect()
    }

    fn forecaster<'a>(&self, graph: &'a Graph, guard: &'a Guard) -> Forecaster<'a> {
        let mut forecaster = Forecaster::new(graph, guard);
        forecaster.from_console.clone_from(&self.targets.from_console);
        forecaster
    }

    /// The guard that the deletion leaves, and the seeds together with what only the deleted part was keeping.
    fn guard_and_seeds<'a>(&'a self, graph: &'a Graph) -> (Guard<'a>, Vec<Seed<'a>>) {
        let (guard, mut seeds) = (Guard::find(graph, Some(&self.settings)), self.seeds());
        if guard.bindings().is_empty() {
            return (guard, seeds);
        }
        let deleted: HashSet<_> =
            self.forecaster(graph, &guard).forecast(self.seeds(), usize::MAX).deleted().collect();
        let rest = Guard::without(graph, None, |index| deleted.contains(&index));
        if rest.bindings().len() == guard.bindings().len() {
            return (guard, seeds);
        }
        let freed =
            kept::find(graph, &guard).into_iter().filter(|it| !rest.protects(&graph.objects[*it]));
        seeds.extend(freed.map(|index| going(index, Reason::Unguarded)));
        (rest, seeds)
    }
}

/// The objects that the deletion would take. A source then reads these objects whole, for [`impact`].
pub fn deleted(snapshot: &Snapshot, options: &Options) -> Vec<usize> {
    let graph = Graph::new(snapshot);
    options.forecaster(&graph, &Guard::absent(&graph)).preview(&options.seeds()).deleted().collect()
}

pub fn impact(snapshot: &Snapshot, options: &Options) -> Report {
    let mut report = Report { notes: options.targets.notes.clone(), ..Report::default() };
    if !snapshot.is_live {
        report.notes.push("only the objects in the files were considered".into());
    }
    let graph = Graph::new(snapshot);
    let (guard, seeds) = options.guard_and_seeds(&graph);
    report.notes.extend_from_slice(&guard.notes);
    let forecaster = options.forecaster(&graph, &guard);
    let forecast = forecaster.preview(&seeds);
    // A preview prints no command, so the flags do not matter.
    let kubectl = Kubectl::new(&ClusterFlags::default(), &snapshot.kinds);
    let is_deleted = |index| forecast.is_deleted(index);
    let mut losses = forecaster.losses(&forecast);
    losses.extend(without_unknown_owners(&forecaster, &forecast));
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
    let mut preview = Preview {
        incomplete: [
            gaps(&graph, &forecast, &mut report.notes),
            options.targets.incomplete.clone(),
            forecaster.blind_spots(&forecast),
        ]
        .concat(),
        deleted: names(|fate| matches!(fate, Fate::Deleted(..))),
        orphaned: names(|fate| matches!(fate, Fate::Orphaned)),
        surviving: names(|fate| matches!(fate, Fate::Kept(_))),
        behind_guard: Vec::new(),
        trees: tree::draw(&graph, &forecast, None, &losses, &hangs),
    };
    report.findings.extend(losses.iter().map(|loss| loss.finding(&graph)));
    report.findings.extend(lost_instances(&graph, &forecast, &options.targets));
    report.findings.extend(guarded::findings(&forecaster, &seeds, &forecast, &mut preview));
    report.preview = Some(preview);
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

/// What is lost if the other owners that could not be read are gone.
fn without_unknown_owners(forecaster: &Forecaster, forecast: &Forecast) -> Vec<Loss> {
    let doubtful = forecast.fates().filter(|(index, fate)| {
        matches!(fate, Fate::Kept(Keeper::Unknown(_)))
            && !forecaster.guard.surely_keeps(&forecaster.graph.objects[*index])
    });
    let seeds = doubtful.map(|(index, _)| {
        going(index, Reason::Unless("another owner, which was not read, exists"))
    });
    let mut losses = forecaster.losses(&forecaster.forecast(seeds, usize::MAX));
    losses.retain(|it| it.is_data() && !forecast.is_deleted(it.index));
    losses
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
        let unless = forecast.condition(crd).map(|it| format!(", unless {it}")).unwrap_or_default();
        let message =
            format!("{} would be deleted, and with it {lost}{unless}", graph.objects[crd].name());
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
