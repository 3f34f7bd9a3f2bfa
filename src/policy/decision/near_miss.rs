//! Up to three extra questions that explain a refusal: which grant came close?

use crate::{
    cluster::{Access, Cluster},
    policy::{
        finding::{Cause, Effect, Finding, Grant, NearMiss, Subject},
        rules::Context,
    },
};

/// Spends the extra questions on the first owner that was refused.
pub(super) async fn add<C: Cluster>(
    context: &mut Context<'_, C>,
    findings: &mut [(Effect, Finding)],
) {
    let first = findings.iter_mut().find_map(|judged| match judged {
        (
            Effect::Deny,
            Finding { subject: Subject::Owners(owners), cause: Cause::NotPermitted(grant), .. },
        ) if grant.near_miss.is_none() => Some((grant, owners.names.first()?)),
        _ => None,
    });
    if let Some((grant, name)) = first {
        grant.near_miss = find(context, grant, name).await;
    }
}

/// Looks for the near miss of `grant`, which the requester lacks for the owner `name`.
async fn find<C: Cluster>(
    context: &mut Context<'_, C>,
    grant: &Grant,
    name: &str,
) -> Option<NearMiss> {
    let request = context.request;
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
        if context.inquiry.may(&request.user, &access).await.ok()? {
            return Some(near_miss);
        }
    }
    None
}
