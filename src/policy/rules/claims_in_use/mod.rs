//! A PVC that a pod uses keeps its protection, whoever asks.

use serde::Deserialize;

use super::shared::{Context, Definition, Field, Objection};
use crate::{
    cluster::{Cluster, Query, Unanswered, read_reply},
    json::maps,
    object::pod::{PVC_PROTECTION, Pod},
    policy::{
        finding::{Cause, ClaimUser, Effect, Finding, Question, Subject},
        request::{Operation, Request},
        settings::{Mode, Settings},
        words::Wording,
    },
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

async fn users<C: Cluster>(context: &mut Context<'_, C>) -> Result<Vec<ClaimUser>, Unanswered> {
    #[derive(Deserialize)]
    struct List {
        #[serde(deserialize_with = "maps")]
        items: Vec<Pod>,
    }

    let (request, question) = (context.request, Question::Objects("Pod".into()));
    let pods = Query {
        api_version: "v1",
        kind: "Pod",
        namespace: Some(&request.namespace),
        fields: Pod::FIELDS,
        fresh: false,
    };
    let json = context.inquiry.look_up(&question, &pods, None).await?.unwrap_or_default();
    let list: List = read_reply(&json).map_err(|error| Unanswered::Host(question, error))?;
    let mut users: Vec<_> =
        list.items.iter().filter_map(|pod| pod.holds(&request.old.metadata)).collect();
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

    use super::*;
    use crate::policy::rules::shared::testing::update;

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
