//! `ownerrefs audit`: what is already wrong with the objects that exist.

mod causes;
mod conditions;
mod cycles;
mod holds;
mod references;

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

use self::causes::Causes;
use crate::{
    accepted::{self, Reader},
    arguments::{Audit, Common},
    deletion::{graph::Graph, kubectl::Kubectl, outages::Outages},
    input,
    inventory::{self, Inventory, Source, Target, details::Details},
    report::{Entry, Likelihood, Report},
};

pub async fn run(arguments: &Audit, common: &Common) -> Result<Report> {
    let settings = input::read_settings(arguments.settings.as_deref())?;
    let acceptances = accepted::read(arguments.config.as_deref(), &common.from)?;
    let target =
        (!arguments.target.is_empty()).then(|| Target::parse(&arguments.target)).transpose()?;
    let mut report = Report::default();
    let (mut inventory, source) =
        inventory::gather(common, &settings, target.as_ref(), &mut report.notes).await?;
    let objects = inventory.objects.iter().enumerate();
    let terminating: Vec<_> =
        objects.filter(|(_, it)| it.is_terminating()).map(|(index, _)| index).collect();
    if let Source::Cluster(live) = &source
        && (!terminating.is_empty() || references::faults(&Graph::new(&inventory)).next().is_some())
    {
        inventory::read_details(live, &mut inventory, &terminating).await;
    }
    let Inventory { coverage, objects, kinds, .. } = &inventory;
    let gaps = coverage.discovery_in_words().chain(coverage.gaps_in_words(objects, |_| true));
    report.notes.extend(gaps);
    report.unlisted = coverage.unlisted();

    let (graph, kubectl) = (Graph::new(&inventory), Kubectl::new(common, kinds));
    let outages = Outages::new(&graph, &kubectl, &|_| false);
    let mut causes = Causes::new(&graph, &outages, &kubectl);
    for fault in references::faults(&graph) {
        match &source {
            Source::Cluster(live) if !fault.still_holds(live, &inventory).await => {}
            _ => report.findings.push(fault.into_entry(&mut causes)),
        }
    }
    match &source {
        Source::Cluster(live) => claim_templates(&inventory, settings, live, &mut report).await,
        Source::Files(manifests) => {
            claim_templates(&inventory, settings, &**manifests, &mut report).await
        }
    }
    report.findings.extend(cycles::findings(&graph, &kubectl));
    let older_than = arguments.older_than.unwrap_or_default();
    let trees = holds::trees(&graph, causes, older_than);
    if let Some(object) = inventory.target.map(|index| &objects[index]).filter(|_| trees.is_empty())
    {
        let state = match object.is_terminating() {
            true => "is terminating, but within a grace period or for less than --older-than",
            false => "is not being deleted; `ownerrefs impact` shows what a deletion would do",
        };
        report.notes.push(format!("{} {state}", object.name()));
    }
    report.findings.extend(trees);

    let is_narrowed =
        target.is_some() || inventory.only.is_some() || arguments.older_than.is_some();
    let reader = Reader::Audit { kinds, saw_everything: !is_narrowed && coverage.is_complete() };
    accepted::apply(&acceptances, &reader, &mut report);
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
    for (_, set) in inventory.reported() {
        let Details::ClaimTemplates(templates) = &set.details else { continue };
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
            new: Snapshot { claim_templates: templates.clone(), ..Snapshot::default() },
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
