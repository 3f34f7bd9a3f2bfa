//! The API server deletes a CRD's instances without admission, so only the CRD's own DELETE can save them.

use super::shared::{Context, Definition, Field, Objection, stored::Collection};
use crate::{
    cluster::Cluster,
    policy::{
        finding::{Cause, Effect, Finding, Subject},
        protection::LABEL,
        request::Operation,
        settings::Mode,
        words::Wording,
    },
};

pub(super) const DEFINITION: Definition = Definition {
    id: "crdDeletion",
    summary: "deleting a CustomResourceDefinition that may have instances, unless its label releases it",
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
    topic: |_, _| None,
    sentence,
};

pub(super) async fn check<C: Cluster>(context: &mut Context<'_, C>) -> Vec<Objection> {
    let mut instances = None;
    if let Some((api_version, kind)) = context.request.deleted.defines.clone() {
        let everywhere = Collection { api_version, kind, namespace: String::new() };
        instances = everywhere.read(&mut context.inquiry, None).await.ok().map(|all| all.len());
    }
    Vec::from_iter(
        (instances != Some(0)).then_some((Subject::Object, Cause::TakesInstances(instances))),
    )
}

fn sentence(words: Wording, _: Effect, finding: &Finding) -> Option<String> {
    let Cause::TakesInstances(count) = finding.cause else { return None };
    let (lost, way_out) = match count {
        None => ("any instances that it has".into(), "if they may go, label it"),
        Some(1) => ("its instance".into(), "delete that first, or label the definition"),
        Some(count) => (format!("its {count} instances"), "delete them first, or label it"),
    };
    Some(format!("deleting {} would also delete {lost}: {way_out} {LABEL}=false", words.object()))
}
