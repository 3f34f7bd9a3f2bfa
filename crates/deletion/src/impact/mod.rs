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
        let freed = kept::find(graph, &guard).into_iter().filter(|it| !rest.protects(&graph[*it]));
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
    let hangs = hangs::find(&forecast, &outages, &operators);
    let names = |wanted: fn(&Fate) -> bool| {
        forecast.fates().filter(|it| wanted(&it.1)).map(|it| graph.name(it.0)).collect()
    };
    let mut incomplete = gaps(&graph, &forecast, &mut report.notes);
    incomplete.extend_from_slice(&options.targets.incomplete);
    incomplete.extend(forecaster.blind_spots(&forecast));
    let mut preview = Preview {
        incomplete,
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
    report.findings.extend(needs::findings(&forecast, &outages, &operators));
    report.unlisted = snapshot.coverage.unlisted();

    if options.cascade == Cascade::Orphan {
        let targets = options.targets.objects.iter();
        report.notes.extend(targets.filter_map(|it| why_not_orphaned(&graph, &forecast, it.0)));
    }
    report.notes.dedup();
    report
}

fn why_not_orphaned(graph: &Graph, forecast: &Forecast, index: usize) -> Option<String> {
    if graph[index].is(NAMESPACE) || graph[index].is(CRD) {
        return Some(format!("--cascade=orphan does not spare what a {} holds", graph[index].kind));
    }
    (graph[index].is(POD) && forecast.is_deleted(index) && !forecast.orphans(index))
        .then(|| "--cascade=orphan comes too late for a pod whose deletion has begun".into())
}

/// What is lost if the other owners that could not be read are gone.
fn without_unknown_owners(forecaster: &Forecaster, forecast: &Forecast) -> Vec<Loss> {
    let doubtful = forecast.fates().filter(|(index, fate)| {
        matches!(fate, Fate::Kept(Keeper::Unknown(_)))
            && !forecaster.guard.surely_keeps(&forecaster.graph[*index])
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
    let crds = forecast.deleted().filter(|it| graph[*it].is(CRD) && !targets.named.contains(it));
    let findings = crds.filter_map(|crd| {
        let instances = graph.contents(crd).iter().copied();
        let lost =
            graph.names(instances.filter(|&it| forecast.reason(it) == Some(Reason::Contained)));
        let unless = forecast.condition(crd).map(|it| format!(", unless {it}")).unwrap_or_default();
        let message = format!("{} would be deleted, and with it {lost}{unless}", graph.name(crd));
        (!lost.is_empty()).then(|| graph.finding(crd, Id::DataLoss, Likelihood::Likely, message))
    });
    findings.collect()
}

/// What could not be read. A gap that hides no dependent only goes into `notes`.
fn gaps(graph: &Graph, forecast: &Forecast, notes: &mut Vec<String>) -> Vec<String> {
    let coverage = &graph.coverage;
    // A namespaced object can own nothing that is cluster-scoped.
    let reaches_all = forecast.deleted().any(|index| graph[index].namespace.is_empty());
    let beside = coverage.gaps_in_words(graph.objects, |kind| !reaches_all && !kind.namespaced);
    notes.extend(
        beside.iter().map(|gap| format!("volumes, nodes and webhooks may be missed: {gap}")),
    );
    coverage.in_words(graph.objects, |kind| reaches_all || kind.namespaced)
}
