//! `ownerrefs audit`: what is already wrong with the objects that exist.

mod from_cluster;
mod from_files;
mod holds;
mod inventory;
mod references;

use std::path::Path;

use anyhow::Result;
use owner_references_policy::{
    Cluster, Request, Settings,
    cluster::User,
    evaluate,
    finding::{Cause, Rule},
    request::{Operation, Resource, Snapshot},
    settings::{Action, Mode},
    words::describe,
};

use self::inventory::Inventory;
use crate::{
    arguments::Common,
    input, live,
    report::{Entry, Likelihood, Report},
};

pub async fn run(settings: Option<&Path>, common: &Common) -> Result<Report> {
    let settings = input::read_settings(settings)?;
    let mut report = Report::default();
    let inventory = if common.from.is_empty() {
        let live = live::connect(common).await?;
        let inventory =
            from_cluster::gather(&live, common.namespace.as_deref(), &mut report.notes).await?;
        for fault in references::faults(&inventory) {
            if from_cluster::still_holds(&live, &inventory, &fault).await {
                report.findings.push(fault.into_entry());
            }
        }
        claim_templates(&inventory, settings, &live, &mut report).await;
        inventory
    } else {
        let (inventory, manifests) = from_files::gather(common, &settings, &mut report.notes)?;
        report
            .findings
            .extend(references::faults(&inventory).map(references::BadReference::into_entry));
        claim_templates(&inventory, settings, &manifests, &mut report).await;
        inventory
    };
    report.findings.extend(holds::trees(&inventory));
    Ok(report)
}

/// Asks the policy's own rule about each StatefulSet, as if it were new.
async fn claim_templates(
    inventory: &Inventory,
    settings: Settings,
    cluster: &impl Cluster,
    report: &mut Report,
) {
    let settings =
        Settings { claim_templates: Some(Action::Warn), exempt: Default::default(), ..settings };
    for set in inventory.reported().filter(|object| !object.claim_templates.is_empty()) {
        let request = Request {
            operation: Operation::Create,
            user: User::default(),
            kind: set.kind.to_string(),
            resource: Resource {
                group: "apps".into(),
                version: "v1".into(),
                resource: "statefulsets".into(),
            },
            subresource: String::new(),
            namespace: set.namespace.to_string(),
            name: set.metadata.name.clone(),
            new: Snapshot { claim_templates: set.claim_templates.clone(), ..Snapshot::default() },
            old: Snapshot::default(),
        };
        for (effect, finding) in evaluate(&request, &settings, cluster).await.findings {
            let message =
                format!("{}: {}", set.name(), describe(&request, &settings, effect, &finding));
            // Under `mutate` each PVC is repaired as it is created, so nothing is wrong.
            let is_repaired = settings.mode(Rule::BlockOwnerDeletion) == Mode::Mutate;
            if is_repaired || matches!(finding.cause, Cause::Unchecked(..)) {
                report.notes.push(message);
                continue;
            }
            // Files may lack the definition or the grant that the cluster has.
            let likelihood =
                if inventory.is_live { Likelihood::Certain } else { Likelihood::Likely };
            let grants = finding.grant().map(Into::into).into_iter().collect();
            report
                .findings
                .push(Entry { grants, ..set.entry(finding.rule.id(), likelihood, message) });
        }
    }
}
