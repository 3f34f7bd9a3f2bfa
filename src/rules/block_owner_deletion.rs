//! A newly blocking reference needs `update` on the owner's `finalizers`.

use std::collections::BTreeMap;

use crate::{
    cluster::Cluster,
    finding::{Finding, Rule, Subject},
    inquiry::Inquiry,
    object::OwnerReference,
    owner_rights,
    request::{Operation, Request},
};

/// A reference whose flag the request turns on.
pub(crate) struct NewlyBlocking<'r> {
    /// Its place in the request's list.
    pub index: usize,
    pub reference: &'r OwnerReference,
    /// The stored entry with its UID.
    pub stored: Option<&'r OwnerReference>,
}

/// As in the plugin, old and new are matched by UID alone, and the last old entry counts.
pub(crate) fn newly_blocking(request: &Request) -> Vec<NewlyBlocking<'_>> {
    let mut stored = BTreeMap::new();
    for reference in &request.old.metadata.owner_references {
        stored.insert(reference.uid.as_str(), reference);
    }
    let references = request.new.metadata.owner_references.iter().enumerate();
    references
        .map(|(index, reference)| NewlyBlocking {
            index,
            reference,
            stored: stored.get(&*reference.uid).copied(),
        })
        .filter(|new| {
            new.reference.is_blocking() && !new.stored.is_some_and(OwnerReference::is_blocking)
        })
        .collect()
}

pub(crate) async fn check<'a, C: Cluster>(
    inquiry: &mut Inquiry<'a, C>,
    request: &'a Request,
) -> Vec<Finding> {
    let references = newly_blocking(request).iter().map(|new| new.reference).collect();
    let mut objections =
        owner_rights::objections(inquiry, &request.user, &request.namespace, references).await;
    if request.operation == Operation::Create && request.is_cluster_scoped() {
        // The request for a new Namespace is asked about in that namespace, where no Role can be yet.
        for (_, cause) in &mut objections {
            if let Some(grant) = cause.grant_mut() {
                grant.access.namespace.clear();
            }
        }
    }
    let findings = objections.into_iter().map(|(owners, cause)| Finding {
        rule: Rule::BlockOwnerDeletion,
        subject: Subject::Owners(owners),
        cause,
    });
    findings.collect()
}
