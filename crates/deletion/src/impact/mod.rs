//! `ownerrefs impact`: what would this deletion do?

mod collector;
mod hangs;
mod losses;
mod storage;
mod tree;

use std::collections::BTreeSet;

use ownerrefs_model::{
    kinds::names::{CRD, NAMESPACE},
    report::{Preview, Report},
    snapshot::{Graph, Snapshot},
    words::{owner_in_words, some_of},
};

pub use self::collector::Cascade;
use self::collector::{Fate, Forecast, Keeper};
use crate::{
    kubectl::{ClusterFlags, Kubectl},
    outages::Outages,
};

pub struct Options {
    /// The object to delete.
    pub target: usize,
    pub cascade: Cascade,
}

/// The objects that the deletion would take. A source can then read more of them, for [`impact`].
pub fn deleted(snapshot: &Snapshot, &Options { target, cascade }: &Options) -> Vec<usize> {
    collector::forecast(&Graph::new(snapshot), target, cascade).deleted().collect()
}

pub fn impact(snapshot: &Snapshot, &Options { target, cascade }: &Options) -> Report {
    let mut report = Report::default();
    if !snapshot.is_live {
        report.notes.push("only the objects in the files were considered".into());
    }
    let graph = Graph::new(snapshot);
    let forecast = collector::forecast(&graph, target, cascade);
    // A preview prints no command, so the flags do not matter.
    let kubectl = Kubectl::new(&ClusterFlags::default(), &snapshot.kinds);
    let is_deleted = |index| forecast.is_deleted(index);
    let losses = losses::find(&graph, &forecast);
    let outages = Outages::new(&graph, &kubectl, &is_deleted);
    let hangs = hangs::find(&graph, &forecast, &outages);
    let names = |wanted: fn(&Fate) -> bool| {
        forecast
            .fates()
            .filter(|(_, fate)| wanted(fate))
            .map(|(index, _)| graph.objects[index].name())
            .collect()
    };
    report.preview = Some(Preview {
        incomplete: gaps(&graph, &forecast, &mut report.notes),
        deleted: names(|fate| matches!(fate, Fate::Deleted(..))),
        orphaned: names(|fate| matches!(fate, Fate::Orphaned)),
        surviving: names(|fate| matches!(fate, Fate::Kept(_))),
        trees: tree::draw(&graph, &forecast, &losses, &hangs),
    });
    report.findings =
        losses.into_iter().map(|(_, loss)| loss).chain(hangs::findings(&graph, hangs)).collect();
    report.unlisted = snapshot.coverage.unlisted();

    let stranded: BTreeSet<_> =
        outages.foreseen().map(|outage| outage.object.to_string()).collect();
    if !stranded.is_empty() {
        let stranded = some_of(stranded);
        report.notes.push(format!(
            "requests would fail afterwards, since these would lose their Service: {stranded}"
        ));
    }
    let object = &graph.objects[target];
    if cascade == Cascade::Orphan && (object.is(NAMESPACE) || object.is(CRD)) {
        report.notes.push(format!("--cascade=orphan does not spare what a {} holds", object.kind));
    }
    report
}

/// What could make the forecast wrong. A gap that hides no dependent only goes into `notes`.
fn gaps(graph: &Graph, forecast: &Forecast, notes: &mut Vec<String>) -> Vec<String> {
    let coverage = &graph.coverage;
    // A namespaced object can own nothing that is cluster-scoped.
    let reaches_all = forecast.deleted().any(|index| graph.objects[index].namespace.is_empty());
    let mut gaps: Vec<_> = coverage.discovery_in_words().collect();
    gaps.extend(coverage.gaps_in_words(graph.objects, |kind| reaches_all || kind.namespaced));
    let beside = coverage.gaps_in_words(graph.objects, |kind| !reaches_all && !kind.namespaced);
    notes.extend(
        beside.into_iter().map(|gap| format!("volumes, nodes and webhooks may be missed: {gap}")),
    );

    let unknown = forecast.fates().filter_map(|(_, fate)| match fate {
        Fate::Kept(Keeper::Unknown(reference)) => Some(owner_in_words(reference)),
        _ => None,
    });
    let unknown: BTreeSet<_> = unknown.collect();
    if !unknown.is_empty() {
        gaps.push(format!("cannot tell whether these other owners exist: {}", some_of(unknown)));
    }
    gaps
}
