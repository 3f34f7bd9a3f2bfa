//! `ownerrefs check`: would this write be admitted?

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use owner_references_policy::{
    Cluster, Request, Settings,
    decision::Effect,
    evaluate,
    finding::{Cause, Finding},
    kinds::Mapping,
    words::describe,
};
use ownerrefs_offline::{
    Manifests,
    manifest::Document,
    write::{Write, requester},
};
use serde_json::{Value, json};

use crate::{
    arguments::{Check, Common},
    input, live, replay,
    report::{Entry, Level, Likelihood, Report},
};

pub async fn run(arguments: &Check, common: &Common) -> Result<Report> {
    let settings = input::read_settings(arguments.settings.as_deref())?;
    let object = input::read_document(&arguments.object)?;
    let (api_version, kind) = (object.text("/apiVersion"), object.text("/kind"));
    let mut report = Report::default();
    if common.from.is_empty() {
        let live = live::connect(common).await?;
        let mapping = if review_in(&object).is_some() || api_version.is_empty() {
            None
        } else {
            live.mapping(api_version, kind).await?
        };
        let request = request(arguments, &object, mapping, live.namespace(), &mut report)?;
        decide(arguments, &object, &request, &settings, &live, &mut report).await?;
    } else {
        let mut manifests = Manifests::new(common.default_namespace());
        input::read_objects(&common.from, &mut report.notes, |document| manifests.add(&document))?;
        let mapping = manifests.catalog.mapping(api_version, kind);
        let request =
            request(arguments, &object, mapping, common.default_namespace(), &mut report)?;
        let findings =
            decide(arguments, &object, &request, &settings, &manifests, &mut report).await?;
        if findings.iter().any(|finding| finding.cause == Cause::KindNotServed(None)) {
            report.notes.push("a custom kind counts as served only if its CustomResourceDefinition is given with --from".into());
        }
    }
    Ok(report)
}

/// The request of an AdmissionReview, or a bare one as `kwctl` takes it.
fn review_in(document: &Document) -> Option<&Value> {
    match document.value.get("request") {
        Some(request) if document.value["kind"] == "AdmissionReview" => Some(request),
        _ => document.value["kind"].is_object().then_some(&document.value),
    }
}

fn request(
    arguments: &Check,
    object: &Document,
    mapping: Option<Mapping>,
    default_namespace: &str,
    report: &mut Report,
) -> Result<Value> {
    let user = arguments.user.as_deref().map(|name| requester(name, &arguments.groups));
    if let Some(review) = review_in(object) {
        ensure!(review.is_object(), "{}: `request` must be a map", object.location);
        ensure!(
            arguments.old.is_none() && arguments.subresource.is_none(),
            "an AdmissionReview takes neither --old nor --subresource"
        );
        let mut request = review.clone();
        if let Some(user) = user {
            request["userInfo"] = json!({"username": user.name, "groups": user.groups});
        }
        return Ok(request);
    }
    let user = user.filter(|user| !user.name.is_empty()).context("name the requester with --as")?;
    let old = arguments.old.as_deref().map(input::read_document).transpose()?;
    if mapping.is_none() {
        report.notes.push(format!(
            "{}: this kind is not known, so its resource name and scope are a guess",
            object.location
        ));
    }
    let subresource = arguments.subresource.as_deref().unwrap_or_default();
    Ok(Write { object, old: old.as_ref(), user: &user, subresource, default_namespace }
        .to_request(mapping)?)
}

async fn decide(
    arguments: &Check,
    object: &Document,
    request_json: &Value,
    settings: &Settings,
    cluster: &impl Cluster,
    report: &mut Report,
) -> Result<Vec<Finding>> {
    let request = Request::from_json(&request_json.to_string()).context(object.location.clone())?;
    let decision = evaluate(&request, settings, cluster).await;
    let describe = |effect, finding: &Finding| describe(&request, settings, effect, finding);
    let is_unchecked = |finding: &Finding| matches!(finding.cause, Cause::Unchecked(..));
    if let Some(first) = decision.with(Effect::Deny).next()
        && decision.with(Effect::Deny).all(is_unchecked)
    {
        bail!(describe(Effect::Deny, first));
    }

    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request_json});
    if let Some(path) = &arguments.write_request {
        save(path, &format!("{review:#}\n"))?;
    }
    if let Some(path) = &arguments.write_replay {
        save(path, &replay::record(&request, settings, cluster).await?)?;
    }

    report.allowed = Some(decision.is_allowed());
    report.patch = decision.json_patch().map(|patch| serde_json::from_str(&patch)).transpose()?;
    for (effect, finding) in &decision.findings {
        let (effect, level) = match effect {
            Effect::Deny => (Effect::Deny, Level::Error),
            // Nothing is repaired in a request that is refused.
            Effect::Mutate if !decision.is_allowed() => (Effect::Warn, Level::Warning),
            Effect::Mutate | Effect::Warn => (*effect, Level::Warning),
            Effect::Audit => (Effect::Audit, Level::Note),
        };
        let entry = Entry::new(
            finding.rule.id(),
            Likelihood::Certain,
            describe(effect, finding),
            Some(object.location.clone()),
        );
        report.findings.push(Entry {
            level,
            grants: finding.grant().map(Into::into).into_iter().collect(),
            ..entry
        });
    }
    Ok(decision.findings.into_iter().map(|(_, finding)| finding).collect())
}

fn save(path: &Path, contents: &str) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}
