//! Removing a guarded finalizer needs `update` on the object's own `finalizers`.

use super::unless_permitted;
use crate::{
    cluster::Cluster,
    finding::{Finding, Rule, Subject},
    inquiry::Inquiry,
    request::Request,
    settings::Settings,
};

pub(crate) const ORPHAN: &str = "orphan";
pub(crate) const FOREGROUND_DELETION: &str = "foregroundDeletion";

/// The guarded finalizers that the request removes.
pub(crate) fn removed(request: &Request, settings: &Settings) -> Vec<String> {
    let further = settings.guarded_finalizers.iter().map(String::as_str);
    let mut removed = Vec::new();
    for finalizer in [ORPHAN, FOREGROUND_DELETION].into_iter().chain(further) {
        if request.removes_finalizer(finalizer) && !removed.iter().any(|seen| seen == finalizer) {
            removed.push(finalizer.to_owned());
        }
    }
    removed
}

pub(crate) async fn check<'a, C: Cluster>(
    inquiry: &mut Inquiry<'a, C>,
    request: &'a Request,
) -> Option<Finding> {
    let removed = removed(request, inquiry.settings);
    if removed.is_empty() {
        return None;
    }
    let cause =
        unless_permitted(inquiry, &request.user, request.access("update", "finalizers")).await?;
    Some(Finding { rule: Rule::Finalizers, subject: Subject::Finalizers(removed), cause })
}
