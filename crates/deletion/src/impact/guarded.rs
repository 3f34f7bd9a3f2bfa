//! Where the deletion guard would stop a cascade.

use owner_references_policy::policy::protection::LABEL;
use ownerrefs_model::{
    report::{Finding, Id, Likelihood},
    snapshot::Graph,
};

use crate::{
    forecast::{Fate, Forecast, Keeper},
    guard::Guard,
};

pub fn findings(graph: &Graph, forecast: &Forecast, guard: &Guard) -> Vec<Finding> {
    let kept = forecast.fates().filter(|(_, fate)| matches!(fate, Fate::Kept(Keeper::Guard)));
    let findings = kept.map(|(index, _)| {
        let object = &graph.objects[index];
        let why = match guard.refuses(object) {
            true => format!("the guard refuses its deletion until it has the label {LABEL}=false"),
            false => "the guard lets it go only by a DELETE that names it. \
                Kubewarden and Gatekeeper may refuse the first DELETE already"
                .into(),
        };
        let message = format!("the deletion would stop at {}: {why}", object.name());
        Finding::about(graph, index, Id::KeptByGuard, Likelihood::Certain, message).into_warning()
    });
    findings.collect()
}
