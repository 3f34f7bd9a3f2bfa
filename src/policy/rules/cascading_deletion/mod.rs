//! A guarded object goes only by a DELETE that names it, and a locked object by no DELETE.
//!
//! Refusing the DELETE of the protected object itself is the guarantee, which `guard.yaml` gives in the API server.
//! As a courtesy, the rule also refuses the DELETE that would start a cascade, as far as it can follow the cascade.

mod cascade;
mod words;

use self::cascade::{Graph, Reading, Unknown, namespace_label};
use super::shared::{stored::Collection, *};
use crate::{
    cluster::{Answer, Unanswered},
    kinds::Resolution,
    policy::{
        finding::{NotFollowed, ProtectedObjects},
        protection::{Candidate, Protection},
        request::Propagation,
    },
};

pub(super) const DEFINITION: Definition = Definition {
    id: "cascadingDeletion",
    summary: "a deletion that would take a locked object, or a guarded one such as a PersistentVolumeClaim without naming it",
    default: Mode::Ignore,
    operations: &[Operation::Delete],
    reads: Field::Object,
    applies: |request, settings| {
        own_protection(request, settings) != Protection::Free || could_cascade(request)
    },
    plan_repairs: None,
    is_cured_by_repair: false,
    needs_requester: true,
    topic: |words, _| Some(format!("whether {} is locked by its Namespace", words.object())),
    sentence: words::sentence,
};

/// Clusters delete these resources all the time, so the rule does not look for what they own.
const ROUTINE: [(&str, &str); 4] =
    [("", "pods"), ("", "events"), ("events.k8s.io", "events"), ("coordination.k8s.io", "leases")];

fn own_protection(request: &Request, settings: &Settings) -> Protection {
    settings.protection(&Candidate::of(&request.resource.group, &request.kind, &request.deleted))
}

fn could_cascade(request: &Request) -> bool {
    let takes_others = match request.is_about_namespace() {
        // A Namespace takes its contents under every propagation policy.
        true => request.deleted.metadata.deletion_timestamp.is_none(),
        false => request.effective_propagation() != Propagation::Orphan,
    };
    takes_others
        && !request.is_by_collector()
        && !ROUTINE.iter().any(|(group, resource)| request.resource.is(group, resource))
}

pub(super) async fn check<C: Cluster>(context: &mut Context<'_, C>) -> Vec<Objection> {
    let cause = match refusal_of_object(context).await {
        None if could_cascade(context.request) => follow(context).await,
        cause => cause,
    };
    Vec::from_iter(cause.map(|cause| (Subject::Object, cause)))
}

/// Why the deleted object itself may not go.
async fn refusal_of_object<C: Cluster>(context: &mut Context<'_, C>) -> Option<Cause> {
    let request = context.request;
    let mut protection = own_protection(request, context.settings);
    if protection == Protection::Guarded && !request.is_cluster_scoped() {
        match namespace_label(context).await {
            Ok(label) => protection = protection.in_namespace(label),
            // Only a label that was read can release the object.
            Err(_) if request.is_unnamed_deletion() => {}
            Err(why) => return Some(why.into()),
        }
    }
    let is_refused = protection.is_locked()
        || (protection == Protection::Guarded && request.is_unnamed_deletion());
    is_refused.then_some(Cause::Protected(protection))
}

/// What the deletion would take of the protected kinds.
async fn follow<C: Cluster>(context: &mut Context<'_, C>) -> Option<Cause> {
    let (mut lost, mut unknown) = (Vec::new(), Unknown::default());
    let mut graph = Graph::new(context, Reading::Lists);
    for (api_version, kind) in graph.context.settings.protected_kinds() {
        match lost_of_kind(&mut graph, api_version, kind, &mut unknown).await {
            Ok(names) if names.is_empty() => {}
            Ok(names) => lost.push(ProtectedObjects { kind: kind.into(), names }),
            Err(why) => unknown.note(why, false),
        }
    }
    if !lost.is_empty() {
        return Some(Cause::TakesProtected(lost));
    }
    let (why, is_routine) = unknown.0?;
    let failure = match why {
        Unanswered::Host(question, error) => Some((question, error)),
        Unanswered::OverLimit => None,
    };
    Some(Cause::NotFollowed(NotFollowed { failure, is_routine }))
}

async fn lost_of_kind<C: Cluster>(
    graph: &mut Graph<'_, '_, C>,
    api_version: &str,
    kind: &str,
    unknown: &mut Unknown,
) -> Answer<Vec<String>> {
    let request = graph.context.request;
    match graph.context.resolve(api_version, kind).await? {
        Resolution::NotServed(_) => return Ok(Vec::new()),
        // A namespaced object owns nothing outside its namespace.
        Resolution::Known(mapping) if !mapping.namespaced && !request.namespace.is_empty() => {
            return Ok(Vec::new());
        }
        Resolution::Known(_) | Resolution::Guessed(..) => {}
    }
    let (api_version, kind) = (api_version.to_owned(), kind.to_owned());
    let collection = Collection { api_version, kind, namespace: request.namespace.clone() };
    let mut suspects = graph.lost(&collection, None, unknown).await?.into_iter().peekable();

    // A host's list can lag behind a label or a deletion, so a refusal rests on a fresh reading of one object.
    let mut fresh = Graph::new(graph.context, Reading::FreshGets);
    while let Some((namespace, name)) = suspects.peek() {
        let one = Collection { namespace: namespace.clone(), ..collection.clone() };
        if !fresh.lost(&one, Some(name), unknown).await?.is_empty() {
            break;
        }
        suspects.next();
    }
    let shown = |(namespace, name): (String, String)| match namespace == request.namespace {
        true => name,
        false => format!("{namespace}/{name}"),
    };
    let mut names: Vec<_> = suspects.map(shown).collect();
    names.sort_unstable();
    Ok(names)
}
