//! A newly blocking reference needs `update` on the owner's `finalizers`.

use std::collections::{BTreeMap, BTreeSet};

use super::shared::*;
use crate::{object::OwnerReference, policy::finding::Owners};

pub(super) const DEFINITION: Definition = Definition {
    id: "blockOwnerDeletion",
    summary: "setting `blockOwnerDeletion: true` without permission to `update` the owner's `finalizers`",
    default: Mode::Deny,
    operations: &[Operation::Create, Operation::Update],
    reads: Field::OwnerReferences,
    applies: |request, _| request.changes_references(),
    plan_repairs: Some(plan_repairs),
    is_cured_by_repair: false,
    needs_requester: true,
    topic: |words, finding| {
        let owners = words.owners(finding.owners()?);
        Some(format!("whether {} may block the deletion of {owners}", words.requester()))
    },
    sentence,
};

/// A reference whose `blockOwnerDeletion` the request turns on.
struct NewlyBlocking<'r> {
    /// Its place in the request's list.
    index: usize,
    reference: &'r OwnerReference,
    /// The stored entry with its UID.
    stored: Option<&'r OwnerReference>,
}

/// As in the plugin, old and new are matched by UID alone, and the last old entry counts.
fn newly_blocking(request: &Request) -> Vec<NewlyBlocking<'_>> {
    let mut stored = BTreeMap::new();
    stored.extend(request.old.metadata.owner_references.iter().map(|it| (&*it.uid, it)));
    let references = request.new.metadata.owner_references.iter().enumerate();
    let newly = references.filter(|(_, it)| it.is_blocking()).filter_map(|(index, reference)| {
        let stored = stored.get(&*reference.uid).copied();
        let is_new = !stored.is_some_and(OwnerReference::is_blocking);
        is_new.then_some(NewlyBlocking { index, reference, stored })
    });
    newly.collect()
}

pub(super) async fn check<C: Cluster>(context: &mut Context<'_, C>) -> Vec<Objection> {
    let request = context.request;
    let references = newly_blocking(request).iter().map(|new| new.reference).collect();
    let mut objections = owner_rights::objections(context, &request.user, references).await;
    if request.operation == Operation::Create && request.is_cluster_scoped() {
        // The request for a new Namespace is asked about in that namespace, where no Role can be yet.
        for (_, cause) in &mut objections {
            if let Cause::NotPermitted(grant) | Cause::TooManyQuestions(Some(grant)) = cause {
                grant.access.namespace.clear();
            }
        }
    }
    objections.into_iter().map(|(owners, cause)| (Subject::Owners(owners), cause)).collect()
}

fn plan_repairs(request: &Request, refused: &[&Finding]) -> Vec<Repair> {
    let mut owners = BTreeSet::new();
    for Owners { api_version, kind, names } in refused.iter().filter_map(|found| found.owners()) {
        owners.extend(names.iter().map(|name| (api_version, kind, name)));
    }
    let repairs = newly_blocking(request).into_iter().filter_map(|new| {
        let OwnerReference { api_version, kind, name, .. } = new.reference;
        // Going back to the stored value, even an absent one, is no change and so needs no `delete`.
        let flag = new.stored.map_or(Some(false), |old| old.block_owner_deletion);
        owners.contains(&(api_version, kind, name)).then_some(Repair { index: new.index, flag })
    });
    repairs.collect()
}

fn sentence(words: Wording, effect: Effect, finding: &Finding) -> Option<String> {
    let (requester, owners) = (words.requester(), words.owners(finding.owners()?));
    Some(if effect == Effect::Mutate {
        let obstacle = words.obstacle(&requester, finding, "")?;
        format!("blockOwnerDeletion turned off for {owners}: {obstacle}")
    } else {
        let obstacle = words.obstacle("it", finding, owner_rights::WAY_OUT)?;
        format!("{requester} may not block the deletion of {owners}: {obstacle}")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{testing::*, *};

    #[test]
    fn the_last_stored_entry_with_the_uid_decides_what_is_new() {
        let [on, off, absent] = [Some(true), Some(false), None].map(|flag| reference("a", flag));
        for (stored, is_new) in [
            (json!([]), true),
            (json!([absent]), true),
            (json!([on]), false),
            (json!([on, off]), true),
            (json!([off, on]), false),
        ] {
            let request = change("ownerReferences", stored.clone(), json!([on]));
            assert_eq!(newly_blocking(&request).len(), usize::from(is_new), "{stored}");
        }
    }
}
