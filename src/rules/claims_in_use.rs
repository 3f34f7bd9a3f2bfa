//! A claim that a pod uses keeps its protection, whoever asks.

use serde::Deserialize;

use crate::{
    claims::{PVC_PROTECTION, Pod},
    cluster::{Cluster, Query, read_reply},
    finding::{Cause, ClaimUser, Finding, Question, Rule, Subject},
    inquiry::{Inquiry, Unanswered},
    json::maps,
    request::Request,
};

pub(crate) async fn check<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    request: &Request,
) -> Option<Finding> {
    if !request.resource.is("", "persistentvolumeclaims")
        || !request.removes_finalizer(PVC_PROTECTION)
        || inquiry.settings.claim_protection_controllers().contains(&request.user.name.as_str())
    {
        return None;
    }
    let cause = match users(inquiry, request).await {
        Ok(users) if users.is_empty() => return None,
        Ok(users) => Cause::ClaimInUse(users),
        Err(unanswered) => unanswered.into(),
    };
    Some(Finding {
        rule: Rule::ClaimsInUse,
        subject: Subject::Finalizers(vec![PVC_PROTECTION.into()]),
        cause,
    })
}

async fn users<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    request: &Request,
) -> Result<Vec<ClaimUser>, Unanswered> {
    #[derive(Deserialize)]
    struct List {
        #[serde(deserialize_with = "maps")]
        items: Vec<Pod>,
    }

    let question = Question::Objects("Pod".into());
    let pods = Query {
        api_version: "v1",
        kind: "Pod",
        namespace: Some(&request.namespace),
        fields: Pod::FIELDS,
        fresh: false,
    };
    // A list that the host may not make never returns, while a get of any name fails at once.
    inquiry.look_up(&question, &pods, Some("owner-references-policy-probe")).await?;
    let json = inquiry.look_up(&question, &pods, None).await?.unwrap_or_default();
    let list: List = read_reply(&json).map_err(|error| Unanswered::Host(question, error))?;
    let mut users: Vec<_> =
        list.items.iter().filter_map(|pod| pod.holds(&request.old.metadata)).collect();
    users.sort_unstable();
    Ok(users)
}
