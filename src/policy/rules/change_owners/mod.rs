//! Changing references needs `delete` on the object: a reference can get the object collected.

use super::shared::*;
use crate::{object::references_differ, policy::request::repair::repaired};

pub(super) const DEFINITION: Definition = Definition {
    id: "changeOwners",
    summary: "changing an object's `ownerReferences` without permission to `delete` the object",
    default: Mode::Deny,
    operations: &[Operation::Update],
    reads: Field::OwnerReferences,
    applies: |request, _| request.changes_references(),
    plan_repairs: None,
    is_cured_by_repair: false,
    needs_requester: true,
    topic: |words, _| {
        let (requester, object) = (words.requester(), words.object());
        Some(format!("whether {requester} may change the owner references of {object}"))
    },
    sentence: |words, _, finding| {
        let (requester, object) = (words.requester(), words.object());
        let obstacle = words.obstacle("it", finding, ", or leave them as they are")?;
        Some(format!("{requester} may not change the owner references of {object}: {obstacle}"))
    },
};

pub(super) async fn check<C: Cluster>(context: &mut Context<'_, C>) -> Vec<Objection> {
    let request = context.request;
    // A repair may have undone the whole change.
    let references = repaired(&request.new.metadata.owner_references, &context.repairs);
    if !references_differ(&request.old.metadata.owner_references, &references) {
        return Vec::new();
    }
    context.require(request.access("delete", &request.subresource), Subject::Object).await
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{testing::*, *};

    #[test]
    fn order_and_false_against_absent_are_changes_and_a_duplicate_is_not() {
        let (a, b) = (reference("a", None), reference("b", None));
        for (new, is_change) in [
            (json!([a, b]), false),
            (json!([a, b, a]), false),
            (json!([b, a]), true),
            (json!([reference("a", Some(false)), b]), true),
        ] {
            let request = change("ownerReferences", json!([a, b]), new.clone());
            assert_eq!((DEFINITION.applies)(&request, &Default::default()), is_change, "{new}");
        }
    }
}
