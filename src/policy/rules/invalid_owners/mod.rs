//! A new reference must be one that the garbage collector can honour.

use std::collections::BTreeSet;

use super::shared::{garbage_collector::*, *};
use crate::{
    cluster::{Answer, HostError, Inquiry, Query, Question, Unanswered},
    kinds::{Mapping, Resolution, group_of},
    object::{OwnerReference, WithMetadata, by_kind},
    policy::{finding::Owners, settings::NamedKind, words::not_served},
};

pub(super) const DEFINITION: Definition = Definition {
    id: "invalidOwners",
    summary: "a new owner reference that makes the garbage collector delete the object, or never collect it",
    default: Mode::Warn,
    operations: &[Operation::Create, Operation::Update],
    reads: Field::OwnerReferences,
    applies: |request, _| {
        // What is posted to a subresource, such as an Eviction, is not stored.
        (request.operation == Operation::Update || request.subresource.is_empty())
            && request.changes_references()
    },
    plan_repairs: None,
    is_cured_by_repair: false,
    needs_requester: false,
    topic: |words, finding| Some(format!("the owner {}", words.owners(finding.owners()?))),
    sentence,
};

/// A reference is new unless a stored one has its UID and names the owner in the same way.
fn new_references(request: &Request) -> Vec<&OwnerReference> {
    fn owner(reference: &OwnerReference) -> [&str; 4] {
        [&reference.uid, &reference.api_version, &reference.kind, &reference.name]
    }

    let mut stored = BTreeSet::new();
    stored.extend(request.old.metadata.owner_references.iter().map(owner));
    let references = request.new.metadata.owner_references.iter();
    references.filter(|reference| !stored.contains(&owner(reference))).collect()
}

pub(super) async fn check<C: Cluster>(context: &mut Context<'_, C>) -> Vec<Objection> {
    let mut objections = Vec::new();
    for references in by_kind(new_references(context.request)) {
        let Some(first) = references.first() else { continue };
        let resolution = context.resolve(&first.api_version, &first.kind).await;
        let mut by_cause: Vec<(Cause, Vec<&OwnerReference>)> = Vec::new();
        for reference in references {
            let Some(cause) = judge(context, reference, &resolution).await else { continue };
            match by_cause.iter_mut().find(|(seen, _)| *seen == cause) {
                Some((_, references)) => references.push(reference),
                None => by_cause.push((cause, vec![reference])),
            }
        }
        for (cause, references) in by_cause {
            objections.push((Subject::Owners(Owners::of(&references)), cause));
        }
    }
    objections
}

async fn judge<C: Cluster>(
    context: &mut Context<'_, C>,
    reference: &OwnerReference,
    resolution: &Answer<Resolution>,
) -> Option<Cause> {
    let request = context.request;
    // The host ignores the namespace in a get of a cluster-scoped kind.
    let namespaced = !request.is_cluster_scoped();
    let guessed = Mapping { resource: String::new(), namespaced, list_of: None };
    let (mapping, meant, refused_lookup) = match resolution {
        Err(unanswered) => return Some(unanswered.clone().into()),
        Ok(Resolution::Known(mapping)) => (Some(mapping), None, None),
        Ok(Resolution::Guessed(_, refusal)) => (Some(&guessed), None, refusal.as_ref()),
        Ok(Resolution::NotServed(meant)) => (None, meant.as_ref(), None),
    };
    let fault = match locate_owner(Dependent::of(request), reference, mapping) {
        Err(fault) => fault,
        Ok(namespace) => {
            let Some(kind) = verified_kind(&context.settings.verify_owners, reference) else {
                return refused_lookup.cloned().map(Cause::from);
            };
            match live_uid(&mut context.inquiry, kind, namespace, &reference.name).await {
                Ok(uid) => compare_owner(reference, uid.as_deref())?,
                Err(unanswered) => return Some(unanswered.into()),
            }
        }
    };
    Some(match fault {
        Fault::KindNotServed => Cause::KindNotServed(meant.cloned()),
        Fault::NamespacedOwner => Cause::NamespacedOwner,
        Fault::SelfReference => Cause::SelfReference,
        Fault::ListType | Fault::OwnerMissing => Cause::OwnerMissing,
        Fault::UidOfAnother | Fault::OwnerRecreated => Cause::OwnerRecreated,
    })
}

fn verified_kind<'s>(kinds: &'s [NamedKind], reference: &OwnerReference) -> Option<&'s NamedKind> {
    kinds.iter().find(|kind| {
        kind.kind.eq_ignore_ascii_case(&reference.kind)
            && group_of(&kind.api_version) == group_of(&reference.api_version)
    })
}

async fn live_uid<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    NamedKind { api_version, kind }: &NamedKind,
    namespace: &str,
    name: &str,
) -> Answer<Option<String>> {
    let question = Question::Objects(kind.clone());
    // A host may put the name into a URL as it is.
    let is_url_safe = name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-._:@+=,".contains(&c));
    if !is_url_safe || matches!(name, "" | "." | "..") {
        return Err(Unanswered::Host(question, HostError::UnsafeName));
    }
    // A cached answer could be the previous owner of the name.
    let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
    let query = Query { api_version, kind, namespace, fields: &["metadata.uid"], fresh: true };
    match inquiry.read(question.clone(), &query, Some(name)).await? {
        None => Ok(None),
        Some(WithMetadata { metadata }) if !metadata.uid.is_empty() => Ok(Some(metadata.uid)),
        _ => Err(Unanswered::Host(question, HostError::UnreadableReply)),
    }
}

fn sentence(words: Wording, _: Effect, finding: &Finding) -> Option<String> {
    let (request, owners) = (words.request, finding.owners()?);
    let (metadata, names) = (&request.new.metadata, words.owners(owners));
    let has_own_uid = |name: &String| {
        let mut references = metadata.owner_references.iter();
        references.any(|it| (&it.uid, &it.kind, &it.name) == (&metadata.uid, &owners.kind, name))
    };
    let (fault, why) = match &finding.cause {
        Cause::KindNotServed(meant) => {
            let problem = not_served(owners, meant.as_ref(), words.clip());
            (Fault::KindNotServed, format!(" with its owner {names}: {problem}"))
        }
        Cause::NamespacedOwner => (
            Fault::NamespacedOwner,
            format!(": it is cluster-scoped, and its owner {names} is namespaced"),
        ),
        Cause::SelfReference => (Fault::SelfReference, ": it names itself as its owner".into()),
        Cause::OwnerMissing => {
            let elsewhere = " (an owner in another namespace does not count)";
            let remark = if request.is_cluster_scoped() { "" } else { words.if_room(elsewhere) };
            (Fault::OwnerMissing, format!(": its owner {names} does not exist{remark}"))
        }
        Cause::OwnerRecreated if matches!(&owners.names[..], [name] if has_own_uid(name)) => (
            Fault::UidOfAnother,
            format!(": its reference to {names} holds its own UID, not that owner's"),
        ),
        Cause::OwnerRecreated => {
            let cure = words.if_room(", as if recreated under the same name; use the current UID");
            (Fault::OwnerRecreated, format!(": its owner {names} has another UID{cure}"))
        }
        _ => return None,
    };
    Some(format!("{} {}{why}", words.object(), fault.outcome(metadata.owner_references.len())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{testing::*, *};

    #[test]
    fn an_edit_that_keeps_the_uid_is_new_if_it_names_the_owner_differently() {
        for (key, value, is_new) in [
            ("apiVersion", json!("apps/v9"), true),
            ("kind", json!("Nope"), true),
            ("name", json!("b"), true),
            ("controller", json!(true), false),
            ("blockOwnerDeletion", json!(false), false),
        ] {
            let mut edited = reference("a", None);
            edited[key] = value;
            let request = change("ownerReferences", json!([reference("a", None)]), json!([edited]));
            assert_eq!(new_references(&request).len(), usize::from(is_new), "{key}");
        }
    }
}
