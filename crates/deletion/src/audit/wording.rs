//! A tree of causes as lines of text.

use owner_references_policy::text::{printable, quoted};
use ownerrefs_model::{
    kinds::names::NODE,
    report::{Holder, ObjectName},
    snapshot::{Condition, Graph},
    words::{owner_in_words, some_of},
};

use super::{
    cause::{Awaits, Cause, Effect, Node, State},
    evidence::plain_words,
};

pub fn lines(graph: &Graph, nodes: &[Node]) -> Vec<Holder> {
    let each = nodes.iter().filter_map(|node| {
        let name = |index: &usize| Some(graph.name(*index));
        let (finalizer, object) = match &node.cause {
            Cause::Finalizer { finalizer, .. } => (Some(finalizer.name.into()), None),
            Cause::Awaited(it, _)
            | Cause::Recreation { newer: it, .. }
            | Cause::MutatingWebhook(it, _) => (None, name(it)),
            Cause::Outage(_, outage) => (None, Some(outage.object.clone())),
            _ => (None, None),
        };
        let (message, held_by) = (message(graph, &node.cause)?, lines(graph, &node.below));
        Some(Holder { message, finalizer, object, held_by, alarm: None })
    });
    each.collect()
}

/// `None` for a cause that the line above already implies.
fn message(graph: &Graph, cause: &Cause) -> Option<String> {
    Some(match *cause {
        Cause::IdleCollector | Cause::IdleRemover(..) => return None,
        Cause::Finalizer { object, finalizer, awaits, .. } => {
            let awaited =
                finalizer.known.map_or("what its controller is deleting", |known| known.objects);
            let awaited = match awaits {
                Awaits::Remover => finalizer.remover(&graph[object]),
                Awaits::Objects => awaited.into(),
                Awaits::Contents(left) => format!("{awaited}: {left} left"),
            };
            format!("finalizer {} waits for {awaited}", finalizer.quoted())
        }
        Cause::Awaited(index, ref state) => {
            let state = match state {
                State::NotReleased => "not released",
                State::NotDeleted(_) if graph[index].is_finished_pod() => {
                    "finished, but not yet deleted"
                }
                State::NotDeleted(_) | State::StillBound(_) => "not deleted",
                State::WithinGracePeriod => "terminating, within its grace period",
                State::InCycle(_) => "terminating, in a cycle",
                State::ShownElsewhere { .. } => "terminating, shown elsewhere",
                State::Terminating => "terminating",
            };
            format!("{} ({state})", graph.name(index))
        }
        Cause::Outage(None, ref outage) => outage.message.clone(),
        Cause::Outage(Some(effect), ref outage) => {
            format!("{}: {}", effect_in_words(effect), outage.message)
        }
        Cause::KeptByGuard(_) => "the deletion guard keeps it".into(),
        Cause::UnresolvableOwner { object, place, .. } => {
            let reference = &graph[object].references()[place];
            let (owner, api_version) =
                (owner_in_words(reference), printable(&reference.api_version, 253));
            format!(
                "the garbage collector leaves it alone, since it cannot look up its owner {owner} in {api_version}"
            )
        }
        Cause::RunningPod { pod, .. } => {
            let prefix =
                if graph[pod].metadata.finalizers.is_empty() { "no finalizer: " } else { "" };
            let node = graph[pod].links.iter().find(|link| link.kind == NODE);
            let node = node.map(|link| format!(" {}", quoted(&link.name, 253))).unwrap_or_default();
            format!("{prefix}its node{node} has yet to confirm that it stopped")
        }
        Cause::NoFinalizer(_) => "no finalizer".into(),
        Cause::Recreation { newer, .. } => {
            let by =
                graph[newer].creator().map(|it| format!(", by field manager {}", quoted(it, 128)));
            let (newer, by) = (graph.name(newer), by.unwrap_or_default());
            format!("{newer} was created after the deletion began{by}")
        }
        Cause::MutatingWebhook(configuration, webhook) => format!(
            "{} has the webhook {}, which sees a finalizer's removal and may undo it",
            graph.name(configuration),
            quoted(&webhook.name, 253)
        ),
        Cause::MissingJob => "its Job is gone, so nothing is left to count the pod".into(),
        Cause::Condition(condition @ Condition { r#type, status, .. }) => {
            let state =
                format!("{} is {}", r#type, if status.is_empty() { "True" } else { status });
            report(&format!("its condition {}", plain_words(&state)), condition)
        }
        Cause::WarningEvent(event) => report("it has a Warning event", event),
        Cause::FailedDeletion(_, ref webhooks) => {
            let at = webhooks.iter().map(|name| format!(", at the webhook {}", quoted(name, 253)));
            "the namespace controller failed to delete some objects".to_owned()
                + &String::from_iter(at)
        }
        Cause::UnexaminedKept { namespace, kind, name } => {
            let kept = ObjectName::new("", kind, &graph[namespace].metadata.name, name);
            format!("the deletion guard keeps {kept}, which could not be examined")
        }
        Cause::UnexaminedResource(_, resource) => {
            format!("some {resource} are left, which could not be examined")
        }
        Cause::UnexaminedFinalizers(ref names) => {
            let names = some_of(names.iter().map(|it| quoted(it, 317)));
            format!("what is left has the finalizers {names}")
        }
    })
}

fn report(start: &str, Condition { reason, message, .. }: &Condition) -> String {
    let texts = [reason, message].into_iter().flatten().filter(|it| !it.is_empty());
    let line = texts.fold(start.to_owned(), |line, text| format!("{line}: {}", plain_words(text)));
    printable(&line, 400)
}

fn effect_in_words(effect: Effect) -> &'static str {
    match effect {
        Effect::RefusesDeletion => "its deletion is refused",
        Effect::RefusesReferenceRemoval => "removing its reference is refused",
        Effect::RefusesFinalizerRemoval => "removing a finalizer from it is refused",
        Effect::StallsCollector => "the garbage collector may be stalled",
        Effect::HidesOwner => "its other owner cannot be looked up",
        Effect::HidesInstances => "they cannot be listed",
        Effect::HidesKinds => "not every kind can be listed",
    }
}
