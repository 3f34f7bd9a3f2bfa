//! A PVC that a pod uses keeps its protection, whoever asks.

use super::shared::*;
use crate::{
    cluster::{Answer, List, Query, Question},
    object::pod::{ClaimUser, PVC_PROTECTION, Pod},
};

pub(super) const DEFINITION: Definition = Definition {
    id: "claimsInUse",
    summary: "removing the `kubernetes.io/pvc-protection` finalizer from a PersistentVolumeClaim that a pod uses",
    default: Mode::Ignore,
    operations: &[Operation::Update],
    reads: Field::Finalizers,
    applies,
    plan_repairs: None,
    is_cured_by_repair: false,
    needs_requester: true,
    topic: |words, _| Some(format!("whether a pod uses {}", words.object())),
    sentence,
};

fn applies(request: &Request, settings: &Settings) -> bool {
    request.resource.is("", "persistentvolumeclaims")
        && request.removes_finalizer(PVC_PROTECTION)
        && !settings.claim_protection_controllers().contains(&request.user.name.as_str())
}

pub(super) async fn check<C: Cluster>(context: &mut Context<'_, C>) -> Vec<Objection> {
    let cause = match users(context).await {
        Ok(users) if users.is_empty() => return Vec::new(),
        Ok(users) => Cause::ClaimInUse(users),
        Err(unanswered) => unanswered.into(),
    };
    vec![(Subject::Finalizers(vec![PVC_PROTECTION.into()]), cause)]
}

async fn users<C: Cluster>(context: &mut Context<'_, C>) -> Answer<Vec<ClaimUser>> {
    let (claim, namespace) = (&context.request.old.metadata, Some(&*context.request.namespace));
    let query =
        Query { api_version: "v1", kind: "Pod", namespace, fields: Pod::FIELDS, fresh: false };
    let list =
        context.inquiry.read::<List<Pod>>(Question::Objects("Pod".into()), &query, None).await?;
    let pods = list.iter().flat_map(|list| &list.items);
    let mut users: Vec<_> = pods.filter_map(|pod| pod.holds(claim)).collect();
    users.sort_unstable();
    Ok(users)
}

fn sentence(words: Wording, _: Effect, finding: &Finding) -> Option<String> {
    let Cause::ClaimInUse(users) = &finding.cause else { return None };
    let pods = words.list(users, |user| {
        words.name(&user.pod) + if user.finished { " (finished, but not yet deleted)" } else { "" }
    });
    let (noun, pronoun) = if users.len() == 1 { ("pod", "it") } else { ("pods", "them") };
    Some(format!(
        "{} is in use by {noun} {pods}: delete {pronoun} instead of removing {PVC_PROTECTION}",
        words.object()
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{testing::*, *};

    #[test]
    fn only_a_pvc_and_only_an_untrusted_requester_are_judged() {
        let protected = json!({"metadata": {"finalizers": [PVC_PROTECTION]}});
        let unprotect = |resource| update("", resource, protected.clone(), json!({}));
        let trusting = Settings::from_json(r#"{"claimProtectionControllers": ["ann"]}"#).unwrap();
        assert!(applies(&unprotect("persistentvolumeclaims"), &Settings::default()));
        assert!(!applies(&unprotect("persistentvolumeclaims"), &trusting));
        assert!(!applies(&unprotect("configmaps"), &Settings::default()));
    }
}
