//! Where the deletion guard would stop a cascade, and what stands behind it.

use owner_references_policy::policy::protection::LABEL;
use ownerrefs_model::{
    report::{Finding, Holder, Id, Likelihood, Preview},
    words::some_of,
};

use super::tree;
use crate::forecast::{Fate, Forecast, Forecaster, Keeper, Seed};

/// Returns a finding for each object that the guard keeps, and adds to the `preview` what would go without the guard.
pub fn findings<'a>(
    forecaster: &Forecaster<'a>,
    seeds: &[Seed<'a>],
    forecast: &Forecast,
    preview: &mut Preview,
) -> Vec<Finding> {
    let (graph, name) = (forecaster.graph, |index| forecaster.graph.name(index));
    let kept = forecast.fates().filter(|it| matches!(it.1, Fate::Kept(Keeper::Guard)));
    let kept = Vec::from_iter(kept.map(|it| it.0));
    if kept.is_empty() {
        return Vec::new();
    }
    let unguarded = forecaster.unguarded(seeds.iter().copied());
    preview.behind_guard =
        unguarded.deleted().filter(|it| !forecast.is_deleted(*it)).map(name).collect();
    let held_by = tree::draw(graph, &unguarded, Some(&kept), &forecaster.losses(&unguarded), &[]);
    let message = "without the deletion guard:".into();
    preview.trees.push(Holder { message, held_by, ..Holder::default() });

    let findings = kept.into_iter().map(|index| {
        let object = &graph[index];
        let owners = some_of(object.references().iter().map(|it| it.kind.escape_debug()));
        let why = match forecaster.guard.protection(object).is_locked() {
            true => format!("the guard refuses its deletion until it has the label {LABEL}=false"),
            false if owners.is_empty() => format!("the guard lets it go only by a DELETE that names it, or once it or its Namespace has the label {LABEL}=false"),
            false => format!(
                "the guard lets it go only by a DELETE that names it. If this cascade is routine, add {owners} to the setting \
                 disposableOwners, or label the object {LABEL}=false"
            ),
        };
        let message = format!("the deletion would stop at {}: {why}", object.name());
        graph.finding(index, Id::KeptByGuard, Likelihood::Certain, message).into_warning()
    });
    findings.collect()
}
