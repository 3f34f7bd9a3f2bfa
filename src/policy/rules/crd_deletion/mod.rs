//! The API server deletes a CRD's instances without admission, so only the CRD's own DELETE can save them.

use super::shared::*;
use crate::policy::protection::LABEL;

pub(super) const DEFINITION: Definition = Definition {
    id: "crdDeletion",
    summary: "deleting a CustomResourceDefinition, and so its instances, unless its label releases it",
    default: Mode::Ignore,
    operations: &[Operation::Delete],
    reads: Field::Object,
    applies: |request, _| {
        request.resource.is("apiextensions.k8s.io", "customresourcedefinitions")
            && request.deleted.label != Some(false)
            && request.deleted.metadata.deletion_timestamp.is_none()
    },
    plan_repairs: None,
    is_cured_by_repair: false,
    needs_requester: true,
    topic: |_, _| None,
    sentence,
};

/// The instances are not counted, because a host's list can lag behind the first one.
pub(super) async fn check<C: Cluster>(_: &mut Context<'_, C>) -> Vec<Objection> {
    vec![(Subject::Object, Cause::TakesInstances)]
}

fn sentence(words: Wording, _: Effect, finding: &Finding) -> Option<String> {
    (finding.cause == Cause::TakesInstances).then(|| {
        format!(
            "deleting {} would also delete any instances that it has: to keep them, {}; to let them go, label it {LABEL}=false",
            words.object(),
            words.mark_to_keep()
        )
    })
}
