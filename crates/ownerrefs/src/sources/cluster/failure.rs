//! When a report on a cluster counts as a failed run, so that no alert stays green on it.

use ownerrefs_model::{
    report::{Likelihood, Report},
    snapshot::{Coverage, Unread},
    words::some_of,
};

/// What could not be read although it was allowed. `least` is the least likely finding to be shown.
pub fn failure(coverage: &Coverage, report: &Report, least: Likelihood) -> Option<String> {
    let lists = coverage.gaps.iter().filter_map(|gap| match &gap.cause {
        Unread::Failed(cause) => Some((gap.kind.full_name(), cause.contains("conversion webhook"))),
        _ => None,
    });
    let apis = coverage.undiscovered.iter().map(|(api_version, _)| (api_version.clone(), true));
    let (names, are_extensions): (Vec<_>, Vec<_>) = lists.chain(apis).unzip();
    // A dead aggregated API or conversion webhook is often what the findings are about.
    let is_explained = are_extensions.iter().all(|&is_extension| is_extension)
        && report.findings.iter().any(|finding| finding.likelihood >= least);
    (!names.is_empty() && !is_explained)
        .then(|| format!("the result is incomplete: could not read {}", some_of(names)))
}
