//! Removing a guarded finalizer needs `update` on the object's own `finalizers`.

use super::shared::*;

pub(super) const DEFINITION: Definition = Definition {
    id: "finalizers",
    summary: "removing the `orphan` or `foregroundDeletion` finalizer without permission to `update` the object's `finalizers`",
    default: Mode::Warn,
    operations: &[Operation::Update],
    reads: Field::Finalizers,
    applies: |request, settings| !removed(request, settings).is_empty(),
    plan_repairs: None,
    is_cured_by_repair: false,
    needs_requester: true,
    topic: |words, finding| {
        let Subject::Finalizers(removed) = &finding.subject else { return None };
        Some(format!("whether {} may remove {}", words.requester(), words.names(removed)))
    },
    sentence,
};

const ORPHAN: &str = "orphan";
const FOREGROUND_DELETION: &str = "foregroundDeletion";

/// The guarded finalizers that the request removes.
fn removed(request: &Request, settings: &Settings) -> Vec<String> {
    let further = settings.guarded_finalizers.iter().map(String::as_str);
    let mut removed = Vec::new();
    for finalizer in [ORPHAN, FOREGROUND_DELETION].into_iter().chain(further) {
        if request.removes_finalizer(finalizer) && !removed.iter().any(|seen| seen == finalizer) {
            removed.push(finalizer.to_owned());
        }
    }
    removed
}

pub(super) async fn check<C: Cluster>(context: &mut Context<'_, C>) -> Vec<Objection> {
    let subject = Subject::Finalizers(removed(context.request, context.settings));
    context.require(context.request.access("update", "finalizers"), subject).await
}

fn sentence(words: Wording, _: Effect, finding: &Finding) -> Option<String> {
    let Subject::Finalizers(removed) = &finding.subject else { return None };
    let harm = match removed.first()?.as_str() {
        ORPHAN => "its dependents would be deleted",
        FOREGROUND_DELETION => "it would go before its dependents",
        _ => "its clean-up would be skipped",
    };
    Some(format!(
        "{} may not remove {} from {} ({harm}): {}",
        words.requester(),
        words.names(removed),
        words.object(),
        words.obstacle("it", finding, ", or leave the finalizer to its controller")?
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{testing::*, *};

    #[test]
    fn each_removed_guarded_finalizer_is_named_once() {
        let stored = json!(["a.io/guarded", "a.io/free", ORPHAN, FOREGROUND_DELETION]);
        let request = change("finalizers", stored, json!([FOREGROUND_DELETION]));
        let guarded_finalizers = vec!["a.io/guarded".into(), ORPHAN.into()];
        let settings = Settings { guarded_finalizers, ..Settings::default() };
        assert_eq!(removed(&request, &settings), [ORPHAN, "a.io/guarded"]);
    }
}
