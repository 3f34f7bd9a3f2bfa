//! The rules, one a file. Each reads the request, asks the cluster, and returns findings.

pub(crate) mod block_owner_deletion;
pub(crate) mod change_owners;
pub(crate) mod claim_templates;
pub(crate) mod claims_in_use;
pub(crate) mod finalizers;
pub(crate) mod invalid_owners;

use crate::{
    cluster::{Access, Cluster, User},
    finding::{Cause, Grant},
    inquiry::Inquiry,
};

/// The cause for objecting, unless `user` may do `access`.
async fn unless_permitted<'a, C: Cluster>(
    inquiry: &mut Inquiry<'a, C>,
    user: &'a User,
    access: Access,
) -> Option<Cause> {
    match inquiry.may(user, &access).await {
        Ok(true) => None,
        Ok(false) => Some(Cause::NotPermitted(Box::new(Grant {
            user: user.name.clone(),
            access: Access { name: String::new(), ..access },
            guess: None,
            near_miss: None,
        }))),
        Err(unanswered) => Some(unanswered.into()),
    }
}
