//! Up to three extra questions that explain a refusal: which grant came close?

use crate::{
    cluster::{Access, Cluster},
    finding::{Grant, NearMiss},
    inquiry::Inquiry,
    request::Request,
};

/// Looks for the near miss of `grant`, which the requester lacks for the owner `name`.
pub(crate) async fn find<'a, C: Cluster>(
    inquiry: &mut Inquiry<'a, C>,
    request: &'a Request,
    grant: &Grant,
    name: &str,
) -> Option<NearMiss> {
    let needed = Access { name: name.into(), ..grant.access.clone() };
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
        if inquiry.may(&request.user, &access).await.ok()? {
            return Some(near_miss);
        }
    }
    None
}
