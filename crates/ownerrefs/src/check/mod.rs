//! `ownerrefs check`: would this write be admitted, and would it work?

mod cluster;

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use owner_references_policy::{
    Cluster, Decision, Settings,
    decision::Effect,
    evaluate,
    finding::{Cause, Finding},
    kinds::Mapping,
    words::describe,
};
use ownerrefs_offline::{
    check::{AccountHint, Files, Input, Owners, Prepared, review_in, service_accounts},
    manifest::Source,
    recorder::Recorder,
    write::requester,
};
use serde_json::{Value, json};

use self::cluster::LiveOwners;
use crate::{
    arguments::{Check, Common},
    input, live, replay,
    report::{Entry, Level, Likelihood, Report, some_of},
};

/// What the command line names, read.
struct Question<'a> {
    arguments: &'a Check,
    settings: Settings,
    object: Source,
    old: Option<Source>,
}

pub async fn run(arguments: &Check, common: &Common) -> Result<Report> {
    let question = Question {
        arguments,
        settings: input::read_settings(arguments.settings.as_deref())?,
        object: input::read_source(&arguments.object)?,
        old: arguments.old.as_deref().map(input::read_source).transpose()?,
    };
    let mut report = Report::default();
    let hint = match common.from.is_empty() {
        true => question.ask_cluster(common, &mut report).await?,
        false => question.ask_files(common, &mut report).await?,
    };
    report.notes.extend(hint.map(|hint| hint.message("--as ")));
    Ok(report)
}

impl Question<'_> {
    async fn ask_cluster(
        &self,
        common: &Common,
        report: &mut Report,
    ) -> Result<Option<AccountHint>> {
        let live = live::connect(common).await?;
        let (api_version, kind) = self.api_version_and_kind();
        let mapping = match self.is_review() || api_version.is_empty() {
            true => None,
            false => live.mapping(api_version, kind).await?,
        };
        let write = self.prepare(mapping, Some(live.namespace()), "")?;
        let owners = LiveOwners::new(&live, &write.request);
        let decision = self.decide(&write, &live, &owners, report).await?;
        Ok(match self.arguments.user {
            Some(_) => cluster::account_hint(&live, &write.request, &decision).await,
            None => None,
        })
    }

    async fn ask_files(&self, common: &Common, report: &mut Report) -> Result<Option<AccountHint>> {
        let mut files = Files::new(common.default_namespace());
        input::read_objects(&common.from, &mut report.notes, |document| files.add(&document))?;
        let (manifests, (api_version, kind)) = (&files.manifests, self.api_version_and_kind());
        let accounts = some_of(service_accounts(&manifests.rbac).into_iter().map(Into::into));
        let mapping = manifests.catalog.mapping(api_version, kind);
        let write = self.prepare(mapping, common.namespace.as_deref(), &accounts)?;
        let decision = self.decide(&write, manifests, &files, report).await?;
        let undefined = some_of(files.undefined_kinds(&decision));
        if !undefined.is_empty() {
            report.notes.push(format!(
                "a custom kind counts as served only if its CustomResourceDefinition is given with \
                 --from: add the one for {undefined}"
            ));
        }
        let user = self.arguments.user.as_deref();
        Ok(user.and_then(|user| AccountHint::from_files(&manifests.rbac, user, &decision)))
    }

    fn api_version_and_kind(&self) -> (&str, &str) {
        (self.object.document.text("/apiVersion"), self.object.document.text("/kind"))
    }

    fn is_review(&self) -> bool {
        review_in(&self.object.document).is_some()
    }

    /// `accounts` lists the requesters to offer if none is named.
    fn prepare(
        &self,
        mapping: Option<Mapping>,
        default_namespace: Option<&str>,
        accounts: &str,
    ) -> Result<Prepared<'_>> {
        let Check { user, groups, subresource, .. } = self.arguments;
        let user = requester(user.as_deref().unwrap_or_default(), groups);
        let offer = if accounts.is_empty() { "" } else { "; the bindings name " };
        ensure!(
            !user.name.is_empty() || self.is_review(),
            "name the requester with --as{offer}{accounts}"
        );
        let input = Input {
            object: &self.object,
            old: self.old.as_ref(),
            user: &user,
            subresource: subresource.as_deref().unwrap_or_default(),
            default_namespace,
        };
        Ok(input.prepare(mapping)?)
    }

    async fn decide(
        &self,
        write: &Prepared<'_>,
        cluster: &impl Cluster,
        owners: &impl Owners,
        report: &mut Report,
    ) -> Result<Decision> {
        let (request, settings) = (&write.request, &self.settings);
        let recorder = Recorder::new(cluster);
        let mut decision = evaluate(request, settings, &recorder).await;
        let is_unchecked = |finding: &Finding| matches!(finding.cause, Cause::Unchecked(..));
        if let Some(first) = decision.with(Effect::Deny).next()
            && decision.with(Effect::Deny).all(is_unchecked)
        {
            bail!(describe(request, settings, Effect::Deny, first));
        }
        if let Some(path) = &self.arguments.write_request {
            save(path, &review_text(&write.json))?;
        }
        if let Some(path) = &self.arguments.write_replay {
            save(path, &replay::record(request, settings, cluster).await?)?;
        }

        let remarks =
            write.remarks(settings, &mut decision, &recorder.finish(), cluster, owners).await;
        report.allowed = Some(decision.is_allowed());
        report.patch =
            decision.json_patch().map(|patch| serde_json::from_str(&patch)).transpose()?;
        for (effect, finding) in &decision.findings {
            let (effect, level) = match effect {
                Effect::Deny => (Effect::Deny, Level::Error),
                // Nothing is repaired in a request that is refused.
                Effect::Mutate if !decision.is_allowed() => (Effect::Warn, Level::Warning),
                Effect::Mutate | Effect::Warn => (*effect, Level::Warning),
                Effect::Audit => (Effect::Audit, Level::Note),
            };
            let entry =
                self.entry(finding.rule.id(), level, describe(request, settings, effect, finding));
            let grants = finding.grant().map(Into::into).into_iter().collect();
            report.findings.push(Entry { grants, ..entry });
        }
        let warnings = remarks.warnings.into_iter();
        report.findings.extend(warnings.map(|it| self.entry(it.id, Level::Warning, it.message)));
        report.notes.extend(remarks.notes.iter().map(ToString::to_string));
        report.reason = remarks.reason;
        Ok(decision)
    }

    fn entry(&self, id: &'static str, level: Level, message: String) -> Entry {
        let location = Some(self.object.document.location.clone());
        Entry { level, ..Entry::new(id, Likelihood::Certain, message, location) }
    }
}

/// An AdmissionReview in ASCII, so that no name in it can hide or reorder text on a terminal.
fn review_text(request: &Value) -> String {
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    let units = format!("{review:#}\n").encode_utf16().collect::<Vec<_>>();
    let escaped = units.into_iter().map(|unit| match u8::try_from(unit) {
        Ok(byte @ ..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    });
    escaped.collect()
}

fn save(path: &Path, contents: &str) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}
