//! The StatefulSet controller creates PVCs as itself, with the references of their template.

use std::collections::BTreeSet;

use super::shared::*;
use crate::{cluster::User, object::Metadata};

pub(super) const DEFINITION: Definition = Definition {
    id: "claimTemplates",
    summary: "a StatefulSet whose `volumeClaimTemplates` have an owner reference that the StatefulSet controller may not set",
    default: Mode::Warn,
    operations: &[Operation::Create, Operation::Update],
    reads: Field::Spec,
    applies: |request, _| !request.new.claim_templates.is_empty(),
    plan_repairs: None,
    // Each PVC is repaired as the controller creates it, so the StatefulSet works.
    is_cured_by_repair: true,
    needs_requester: false,
    topic: template,
    sentence,
};

fn changed_templates(request: &Request) -> Vec<&Metadata> {
    let mut stored = BTreeSet::new();
    stored.extend(request.old.claim_templates.iter().map(|it| (&it.name, &it.owner_references)));
    let templates = request.new.claim_templates.iter();
    templates.filter(|new| !stored.contains(&(&new.name, &new.owner_references))).collect()
}

pub(super) async fn check<C: Cluster>(context: &mut Context<'_, C>) -> Vec<Objection> {
    let controller = User::with_implicit_groups(context.settings.stateful_set_controller());
    let mut objections = Vec::new();
    for template in changed_templates(context.request) {
        let references = template.owner_references.iter();
        let blocking = references.filter(|reference| reference.is_blocking()).collect();
        for (owners, cause) in owner_rights::objections(context, &controller, blocking).await {
            objections.push((Subject::Template(template.name.clone(), owners), cause));
        }
    }
    objections
}

fn template(words: Wording, finding: &Finding) -> Option<String> {
    let Subject::Template(name, _) = &finding.subject else { return None };
    Some(format!("claim template {}", words.name(name)))
}

fn sentence(words: Wording, _: Effect, finding: &Finding) -> Option<String> {
    let is_repaired = words.settings.is_mutating();
    let outcome = if is_repaired { "its claims will not block" } else { "no pod will start" };
    let controller = words.user(words.settings.stateful_set_controller());
    let obstacle = words.obstacle(&controller, finding, owner_rights::WAY_OUT)?;
    let (template, owners) = (template(words, finding)?, words.owners(finding.owners()?));
    Some(if words.has_room() {
        format!(
            "{template} blocks the deletion of {owners}, which the StatefulSet controller may not do, so {outcome}: {obstacle}"
        )
    } else {
        format!("{template}: {outcome}: {obstacle}")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{testing::*, *};

    #[test]
    fn a_stored_template_is_not_judged_again() {
        let set = |names: &[&str]| {
            let references = [reference("a", Some(true))];
            let template =
                |name| json!({"metadata": {"name": name, "ownerReferences": references}});
            json!({"spec": {"volumeClaimTemplates": names.iter().map(template).collect::<Vec<_>>()}})
        };
        let request = update("apps", "statefulsets", set(&["data"]), set(&["data", "logs"]));
        let changed = changed_templates(&request);
        assert_eq!(changed.iter().map(|template| &template.name).collect::<Vec<_>>(), ["logs"]);
    }
}
