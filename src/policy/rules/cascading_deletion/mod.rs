//! A protected object goes only by a DELETE that names it.
//!
//! At the bottom of a cascade, the rule refuses the controller that would delete the object. That needs no look-up.
//! At the top, as a courtesy, it refuses the DELETE that would start the cascade, as far as it can follow that.

mod cascade;

use self::cascade::{Graph, Reading, Unknown};
use super::shared::{Context, Definition, Field, Objection, stored::Collection};
use crate::{
    cluster::{Cluster, Unanswered},
    kinds::{Resolution, conventional_plural},
    policy::{
        finding::{Cause, Effect, Finding, NotFollowed, Protected, Subject},
        protection::{Candidate, LABEL},
        request::{Operation, Propagation, Request},
        settings::{Mode, Settings},
        words::Wording,
    },
    text::printable,
};

pub(super) const DEFINITION: Definition = Definition {
    id: "cascadingDeletion",
    summary: "a deletion that would take a protected object, such as a bound PersistentVolumeClaim, without naming it",
    default: Mode::Ignore,
    operations: &[Operation::Delete],
    reads: Field::Object,
    applies: |request, settings| is_unnamed_loss(request, settings) || could_cascade(request),
    plan_repairs: None,
    is_cured_by_repair: false,
    topic: |_, _| None,
    sentence,
};

/// Clusters delete these all the time, so what they own is left to the bottom.
const ROUTINE: [(&str, &str); 4] =
    [("", "pods"), ("", "events"), ("events.k8s.io", "events"), ("coordination.k8s.io", "leases")];

fn is_unnamed_loss(request: &Request, settings: &Settings) -> bool {
    (request.is_by_collector() || request.is_of_collection)
        && settings.protects(&Candidate::of(
            &request.resource.group,
            &request.kind,
            &request.deleted,
        ))
}

fn is_namespace(request: &Request) -> bool {
    request.resource.is("", "namespaces")
}

fn could_cascade(request: &Request) -> bool {
    let takes_others = match is_namespace(request) {
        // A Namespace takes its contents under every propagation policy.
        true => request.deleted.metadata.deletion_timestamp.is_none(),
        false => propagation(request) != Propagation::Orphan,
    };
    takes_others
        && !request.is_by_collector()
        && !ROUTINE.iter().any(|(group, resource)| request.resource.is(group, resource))
}

/// As in the API server: the options decide, then the object's finalizers, then its kind.
fn propagation(request: &Request) -> Propagation {
    let has = |name: &str| request.deleted.metadata.finalizers.iter().any(|it| it == name);
    let orphans_by_default =
        request.resource.is("batch", "jobs") || request.resource.is("", "replicationcontrollers");
    match request.propagation {
        Some(chosen) => chosen,
        None if has("foregroundDeletion") => Propagation::Foreground,
        None if has("orphan") || orphans_by_default => Propagation::Orphan,
        None => Propagation::Background,
    }
}

pub(super) async fn check<C: Cluster>(context: &mut Context<'_, C>) -> Vec<Objection> {
    let request = context.request;
    let cause = if is_unnamed_loss(request, context.settings) {
        Some(Cause::NotNamed)
    } else if is_namespace(request) && request.deleted.label == Some(true) {
        Some(Cause::ProtectedNamespace)
    } else {
        follow(context).await
    };
    Vec::from_iter(cause.map(|cause| (Subject::Object, cause)))
}

/// What the deletion would take of the protected kinds.
async fn follow<C: Cluster>(context: &mut Context<'_, C>) -> Option<Cause> {
    let (request, mut lost, mut unknown) = (context.request, Vec::new(), Unknown::default());
    let mut graph = Graph::new(request, propagation(request), Reading::Lists);
    for (api_version, kind) in context.settings.protected_kinds() {
        let found = lost_of_kind(context, &mut graph, api_version, kind, &mut unknown).await;
        match found {
            Ok(names) if names.is_empty() => {}
            Ok(names) => lost.push(Protected { kind: kind.into(), names }),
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
    context: &mut Context<'_, C>,
    graph: &mut Graph<'_>,
    api_version: &str,
    kind: &str,
    unknown: &mut Unknown,
) -> Result<Vec<String>, Unanswered> {
    let request = context.request;
    match context.resolve(api_version, kind).await? {
        Resolution::NotServed(_) => return Ok(Vec::new()),
        // A namespaced object owns nothing outside its namespace.
        Resolution::Known(mapping) if !mapping.namespaced && !request.namespace.is_empty() => {
            return Ok(Vec::new());
        }
        Resolution::Known(_) | Resolution::Guessed(..) => {}
    }
    let (api_version, kind) = (api_version.to_owned(), kind.to_owned());
    let collection = Collection { api_version, kind, namespace: request.namespace.clone() };
    let mut suspects =
        graph.lost(context, &collection, None, unknown).await?.into_iter().peekable();

    // A host's list can lag behind a label or a deletion, so a refusal rests on a fresh reading of one object.
    let mut fresh = Graph::new(request, propagation(request), Reading::FreshGets);
    while let Some((namespace, name)) = suspects.peek() {
        let one = Collection { namespace: namespace.clone(), ..collection.clone() };
        if !fresh.lost(context, &one, Some(name), unknown).await?.is_empty() {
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

fn sentence(words: Wording, _: Effect, finding: &Finding) -> Option<String> {
    let object = words.object();
    Some(match &finding.cause {
        Cause::NotNamed => format!(
            "{object} is protected, and goes only by a DELETE that names it: delete it by name, or label it {LABEL}=false"
        ),
        Cause::ProtectedNamespace => format!(
            "{object} is protected, and deleting it would delete everything in it: if that may go, label it {LABEL}=false"
        ),
        Cause::TakesProtected(lost) => {
            let is_one = matches!(&lost[..], [only] if only.names.len() == 1);
            let them = if is_one { "it" } else { "them" };
            let keep = match is_namespace(words.request) {
                true => String::new(),
                false => format!(" keep {them} with --cascade=orphan,"),
            };
            let lost: Vec<_> = lost.iter().map(|of_kind| in_words(words, of_kind)).collect();
            format!(
                "deleting {object} would also delete {}: delete {them} by name first,{keep} or label {them} {LABEL}=false",
                lost.join(", and ")
            )
        }
        Cause::NotFollowed(NotFollowed { failure, .. }) => {
            let topic = format!("what deleting {object} would also delete");
            match failure {
                Some((question, error)) => words.unchecked(&topic, question, error),
                None => Wording::too_many_lookups(&topic),
            }
        }
        _ => return None,
    })
}

/// Such as `PersistentVolumeClaims "a", "b" and "c"`.
fn in_words(words: Wording, Protected { kind, names }: &Protected) -> String {
    let kind = printable(kind, 63);
    let Some((last, others @ [_, ..])) = names.split_last() else {
        return format!("{kind} {}", words.names(names));
    };
    let lower_case = conventional_plural(&kind);
    let stem = kind.len().min(lower_case.len()).saturating_sub(1);
    let plural = [kind.get(..stem), lower_case.get(stem..)].map(Option::unwrap_or_default).concat();
    match words.shows_all(names) {
        true => format!("{plural} {} and {}", words.names(others), words.name(last)),
        false => format!("{plural} {}", words.names(names)),
    }
}
