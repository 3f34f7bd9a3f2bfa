//! A new reference must be one that the garbage collector can honour.

use std::collections::BTreeSet;

use crate::{
    cluster::{Cluster, HostError, Query, read_reply},
    finding::{Cause, Finding, Owners, Question, Rule, Subject},
    inquiry::{Inquiry, Unanswered},
    kinds::{self, Mapping, Resolution, split_api_version},
    object::{OwnerReference, WithMetadata, by_kind},
    request::{Operation, Request},
    settings::VerifiedKind,
};

pub(crate) async fn check<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    request: &Request,
) -> Vec<Finding> {
    // What is posted to a subresource, such as an Eviction, is not stored.
    if request.operation == Operation::Create && !request.subresource.is_empty() {
        return Vec::new();
    }
    let mut stored = BTreeSet::new();
    stored.extend(
        request.old.metadata.owner_references.iter().map(|reference| reference.uid.as_str()),
    );
    let new =
        request.new.metadata.owner_references.iter().filter(|new| !stored.contains(&*new.uid));

    let mut findings = Vec::new();
    for references in by_kind(new) {
        let Some(first) = references.first() else { continue };
        let resolution = kinds::resolve(inquiry, &first.api_version, &first.kind).await;
        let mut faults: Vec<(Cause, Vec<&OwnerReference>)> = Vec::new();
        for reference in references {
            let Some(cause) = fault(inquiry, request, reference, &resolution).await else {
                continue;
            };
            match faults.iter_mut().find(|(seen, _)| *seen == cause) {
                Some((_, references)) => references.push(reference),
                None => faults.push((cause, vec![reference])),
            }
        }
        findings.extend(faults.into_iter().map(|(cause, references)| Finding {
            rule: Rule::InvalidOwners,
            subject: Subject::Owners(Owners::of(&references)),
            cause,
        }));
    }
    findings
}

async fn fault<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    request: &Request,
    reference: &OwnerReference,
    resolution: &Result<Resolution, Unanswered>,
) -> Option<Cause> {
    if !reference.uid.is_empty() && reference.uid == request.new.metadata.uid {
        // The collector finds an owner by name, and no other object has this UID.
        return Some(if reference.name == request.name {
            Cause::SelfReference
        } else {
            Cause::OwnerRecreated
        });
    }
    let verified = verified_kind(&inquiry.settings.verify_owners, reference);
    let namespaced = match resolution {
        Err(unanswered) => return Some(unanswered.clone().into()),
        Ok(Resolution::NotServed(meant)) => return Some(Cause::KindNotServed(meant.clone())),
        Ok(Resolution::Known(Mapping { namespaced: true, .. })) if request.is_cluster_scoped() => {
            return Some(Cause::NamespacedOwner);
        }
        Ok(Resolution::Known(Mapping { list_of: Some(_), .. })) => {
            return Some(Cause::OwnerMissing);
        }
        Ok(Resolution::Known(mapping)) => mapping.namespaced,
        Ok(Resolution::Guessed(_, Some((question, error)))) if verified.is_none() => {
            return Some(Cause::Unchecked(question.clone(), error.clone()));
        }
        // The host ignores the namespace in a get of a cluster-scoped kind.
        Ok(Resolution::Guessed(..)) => !request.is_cluster_scoped(),
    };
    let namespace = namespaced.then_some(request.namespace.as_str());
    match live_uid(inquiry, verified?, namespace, &reference.name).await {
        Ok(None) => Some(Cause::OwnerMissing),
        Ok(Some(uid)) => (uid != reference.uid).then_some(Cause::OwnerRecreated),
        Err(unanswered) => Some(unanswered.into()),
    }
}

fn verified_kind<'s>(
    kinds: &'s [VerifiedKind],
    reference: &OwnerReference,
) -> Option<&'s VerifiedKind> {
    let group = |api_version| split_api_version(api_version).map(|(group, _)| group);
    kinds.iter().find(|kind| {
        kind.kind.eq_ignore_ascii_case(&reference.kind)
            && group(&kind.api_version) == group(&reference.api_version)
    })
}

async fn live_uid<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    kind: &VerifiedKind,
    namespace: Option<&str>,
    name: &str,
) -> Result<Option<String>, Unanswered> {
    let question = Question::Objects(kind.kind.clone());
    // The host puts the name into a URL as it is.
    let is_url_safe = name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-._:@+=,".contains(&c));
    if !is_url_safe || matches!(name, "" | "." | "..") {
        return Err(Unanswered::Host(question, HostError::UnsafeName));
    }
    // A cached answer could be the previous owner of the name.
    let query = Query {
        api_version: &kind.api_version,
        kind: &kind.kind,
        namespace,
        fields: &["metadata.uid"],
        fresh: true,
    };
    let Some(json) = inquiry.look_up(&question, &query, Some(name)).await? else { return Ok(None) };
    match read_reply::<WithMetadata>(&json) {
        Ok(owner) if !owner.metadata.uid.is_empty() => Ok(Some(owner.metadata.uid)),
        _ => Err(Unanswered::Host(question, HostError::UnreadableReply)),
    }
}
