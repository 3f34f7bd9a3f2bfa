//! Up to three extra questions that explain a refusal: which grant came close?

use crate::{
    cluster::{Access, Cluster},
    policy::{
        finding::{Cause, Effect, Finding, NearMiss, Subject},
        rules::Context,
    },
};

/// Spends the extra questions on the first owner that was refused.
pub async fn add<C: Cluster>(context: &mut Context<'_, C>, findings: &mut [(Effect, Finding)]) {
    for (_, Finding { subject, cause, .. }) in findings.iter_mut().filter(|it| it.0 == Effect::Deny)
    {
        if let (Subject::Owners(owners), Cause::NotPermitted(grant)) = (subject, cause)
            && let (None, Some(name)) = (&grant.near_miss, owners.names.first())
        {
            let needed = Access { name: name.clone(), ..grant.access.clone() };
            grant.near_miss = find(context, needed).await;
            return;
        }
    }
}

/// Looks for a right that the requester has, and that comes close to the `needed` one.
async fn find<C: Cluster>(context: &mut Context<'_, C>, needed: Access) -> Option<NearMiss> {
    let request = context.request;
    let mut candidates =
        vec![(Access { verb: "patch".into(), ..needed.clone() }, NearMiss::PatchOnly)];
    if !request.resource.is(&needed.group, &needed.resource) {
        let on_dependent = request.access("update", "finalizers");
        candidates.push((on_dependent, NearMiss::OnDependent(request.resource.resource.clone())));
    }
    candidates.push(if needed.namespace.is_empty() && !request.is_cluster_scoped() {
        (Access { namespace: request.namespace.clone(), ..needed }, NearMiss::RoleOnly)
    } else {
        (Access { subresource: "finalizer".into(), ..needed }, NearMiss::Singular)
    });
    for (access, near_miss) in candidates {
        if context.inquiry.may(&request.user, &access).await.ok()? {
            return Some(near_miss);
        }
    }
    None
}
