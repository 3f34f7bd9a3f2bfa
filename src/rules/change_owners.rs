//! Changing references needs `delete` on the object: a reference can get the object collected.

use super::unless_permitted;
use crate::{
    cluster::Cluster,
    finding::{Finding, Rule, Subject},
    inquiry::Inquiry,
    object::{OwnerReference, references_differ},
    request::{Operation, Request},
};

/// `references` is the request's list after any repair.
pub(crate) async fn check<'a, C: Cluster>(
    inquiry: &mut Inquiry<'a, C>,
    request: &'a Request,
    references: &[OwnerReference],
) -> Option<Finding> {
    if request.operation != Operation::Update
        || !references_differ(&request.old.metadata.owner_references, references)
    {
        return None;
    }
    let access = request.access("delete", &request.subresource);
    let cause = unless_permitted(inquiry, &request.user, access).await?;
    Some(Finding { rule: Rule::ChangeOwners, subject: Subject::Object, cause })
}
