//! Why a write is admitted when the policy had nothing to check in it.

use std::collections::{BTreeMap, BTreeSet};

use owner_references_policy::{
    cluster::{Access, Cluster, HostError, Query, User},
    object::OwnerReference,
    policy::{
        Request, Rule, Settings, evaluate, finding::Cause, request::Operation, settings::Mode,
    },
    text::printable,
};
use ownerrefs_model::recorder::Exchange;

use crate::{
    input::Prepared,
    remarks::{Harm, Note},
};

/// Whether the API server would store the object's references. Some subresources discard them.
pub async fn are_references_stored(request: &Request, cluster: &impl Cluster) -> bool {
    if request.subresource.is_empty() || request.operation != Operation::Update {
        return request.subresource.is_empty()
            && matches!(request.operation, Operation::Create | Operation::Update);
    }
    // The policy knows which: it refuses a change by someone with no rights only where it is stored.
    // A mutating policy does not take a failed look-up for a yes.
    let mut probe = request.clone();
    probe.old.metadata.owner_references = vec![OwnerReference::default()];
    probe.new.metadata.owner_references = Vec::new();
    let settings = Settings::from_json(r#"{"blockOwnerDeletion": "mutate"}"#).unwrap_or_default();
    let decision = evaluate(&probe, &settings, &NoRights(cluster)).await;
    decision.findings.iter().any(|(_, finding)| {
        finding.rule == Rule::ChangeOwners && matches!(finding.cause, Cause::NotPermitted(_))
    })
}

struct NoRights<'a, C>(&'a C);

impl<C: Cluster> Cluster for NoRights<'_, C> {
    async fn review(&self, _: &User, _: &Access) -> Result<bool, HostError> {
        Ok(false)
    }

    async fn get(&self, query: &Query<'_>, name: &str) -> Result<Option<String>, HostError> {
        self.0.get(query, name).await
    }

    async fn list(&self, query: &Query<'_>) -> Result<String, HostError> {
        self.0.list(query).await
    }
}

/// `None` if the policy did check a permission, or whether a pod uses a PVC.
pub fn nothing_to_check(write: &Prepared, asked: &[Exchange], is_stored: bool) -> Option<String> {
    let Prepared { request, settings, .. } = write;
    let is_check = |exchange: &Exchange| match exchange {
        Exchange::Review(..) => true,
        Exchange::Lookup(lookup, _) => lookup.kind == "Pod" && lookup.name.is_none(),
    };
    if asked.iter().any(is_check) {
        return None;
    }
    let is_looking = |rule: &Rule| {
        settings.mode(*rule) != Mode::Ignore && rule.operations().contains(&request.operation)
    };
    Some(match request.operation {
        Operation::Delete | Operation::Connect if Rule::ALL.iter().any(is_looking) => return None,
        Operation::Delete | Operation::Connect => {
            "the policy looks only at CREATE and UPDATE".into()
        }
        _ if settings.exempt.matches(request) => {
            "the setting exempt covers this requester or namespace".into()
        }
        _ if !is_stored => format!(
            "the API server does not store owner references that are written through the subresource {}",
            printable(&request.subresource, 63)
        ),
        _ => about_references(request, settings).to_owned() + about_the_rest(request, settings),
    })
}

fn about_references(request: &Request, settings: &Settings) -> &'static str {
    let (old, new) =
        (&request.old.metadata.owner_references, &request.new.metadata.owner_references);
    let mut seen = BTreeSet::new();
    let is_unchanged = old == new || new.iter().filter(|it| seen.insert(*it)).eq(old);
    let blocked: BTreeMap<_, _> = old.iter().map(|it| (&it.uid, it.is_blocking())).collect();
    let newly_blocks = new.iter().any(|it| it.is_blocking() && blocked.get(&it.uid) != Some(&true));
    let is_ignored = |rule| settings.mode(rule) == Mode::Ignore;
    if is_unchanged && new.is_empty() {
        "the object has no metadata.ownerReferences"
    } else if is_unchanged {
        "the owner references are unchanged from the old object"
    } else if newly_blocks && is_ignored(Rule::BlockOwnerDeletion) {
        "the rule blockOwnerDeletion is set to ignore"
    } else if request.operation == Operation::Update && is_ignored(Rule::ChangeOwners) {
        "the rule changeOwners is set to ignore"
    } else {
        "no owner reference sets blockOwnerDeletion to true"
    }
}

fn about_the_rest(request: &Request, settings: &Settings) -> &'static str {
    let (old, new) = (&request.old.metadata.finalizers, &request.new.metadata.finalizers);
    let mut in_templates = request.new.claim_templates.iter().flat_map(|it| &it.owner_references);
    if old.iter().any(|finalizer| !new.contains(finalizer)) {
        ", and the settings do not guard the finalizers that the write removes"
    } else if !in_templates.any(OwnerReference::is_blocking) {
        ""
    } else if settings.mode(Rule::ClaimTemplates) == Mode::Ignore {
        ", and the rule claimTemplates is set to ignore"
    } else {
        ", and the references in its volume claim templates are unchanged"
    }
}

/// The reason as one phrase, with the `stray` field that may explain it and the `harm` that follows.
pub fn in_words(why: Option<String>, stray: Option<&Note>, harm: Option<Harm>) -> Option<String> {
    let mut words = why.or_else(|| harm.map(|_| "the policy has no objection".into()))?;
    if let Some(Note { location: Some(location), message }) = stray {
        words += &format!(" (line {}: {message})", location.line);
    }
    words += match harm {
        Some(Harm::Rejected) => ", but the API server will reject the write",
        Some(Harm::Deleted) => ", but the garbage collector will delete the object",
        Some(Harm::BadReference) => ", but the garbage collector cannot honour a reference",
        None => "",
    };
    Some(words)
}
