//! `ownerrefs check`: would this write be admitted, and would it work?

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use owner_references_policy::{
    Cluster,
    kinds::Mapping,
    policy::{Decision, Settings},
};
use ownerrefs_check::{
    AccountHint, Candidates, Input, Prepared, Verdict, lacks_grant, review_in, service_accounts,
    undefined_kinds,
};
use ownerrefs_model::{
    Manifests, kinds::Kinds, manifest::Source, report::Report, words::some_of, write::requester,
};
use serde_json::{Value, json};

use crate::{
    arguments::{Check, Common},
    output::replay,
    sources::{cluster::Reader, input},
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
    let (mut report, hint) = match common.from.is_empty() {
        true => question.ask_cluster(common).await?,
        false => question.ask_files(common).await?,
    };
    report.notes.extend(hint.map(|hint| hint.message("--as ")));
    Ok(report)
}

impl Question<'_> {
    async fn ask_cluster(&self, common: &Common) -> Result<(Report, Option<AccountHint>)> {
        let reader = Reader::connect(common).await?;
        let (live, (api_version, kind)) = (&reader.live, self.api_version_and_kind());
        let mapping = match self.is_review() || api_version.is_empty() {
            true => None,
            false => live.mapping(api_version, kind).await?,
        };
        let write = self.prepare(mapping, Some(live.namespace()), "")?;
        let references: Vec<_> = ownerrefs_check::references_to_look_up(&write).collect();
        let owners = reader.owners(write.dependent(), &references).await;
        let verdict = ownerrefs_check::check(&write, &self.settings, live, &owners).await;
        let (report, decision) = self.conclude(&write, verdict, live).await?;
        // The bindings are read only to explain a missing grant.
        let Some(user) = self.arguments.user.as_ref().filter(|user| lacks_grant(user, &decision))
        else {
            return Ok((report, None));
        };
        let bindings = reader.readable_bindings(write.dependent().namespace).await;
        Ok((report, AccountHint::by_name(&bindings, user, &decision)))
    }

    async fn ask_files(&self, common: &Common) -> Result<(Report, Option<AccountHint>)> {
        let mut manifests = Manifests::new(common.default_namespace());
        let (mut candidates, mut notes) = (Candidates::default(), Vec::new());
        input::read_objects(&common.from, &mut notes, |document| {
            manifests.add(&document)?;
            candidates.add(&document)
        })?;
        let (api_version, kind) = self.api_version_and_kind();
        let accounts = some_of(service_accounts(&manifests.rbac).into_iter().map(Into::into));
        let mapping = Kinds::with_definitions(&manifests.catalog).mapping(api_version, kind);
        let write = self.prepare(mapping, common.namespace.as_deref(), &accounts)?;
        let verdict =
            ownerrefs_check::check_against(&write, &self.settings, &manifests, &candidates).await;
        let (mut report, decision) = self.conclude(&write, verdict, &manifests).await?;
        report.notes.splice(..0, notes);
        let undefined = some_of(undefined_kinds(&manifests, &decision));
        if !undefined.is_empty() {
            report.notes.push(format!(
                "a custom kind counts as served only if its CustomResourceDefinition is given with \
                 --from: add the one for {undefined}"
            ));
        }
        let user = self.arguments.user.as_deref();
        Ok((
            report,
            user.and_then(|user| AccountHint::from_files(&manifests.rbac, user, &decision)),
        ))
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

    /// Makes the report, and writes the files for `kwctl` that were asked for.
    async fn conclude(
        &self,
        write: &Prepared<'_>,
        verdict: Verdict,
        cluster: &impl Cluster,
    ) -> Result<(Report, Decision)> {
        let Verdict { decision, remarks, .. } = verdict;
        let report = ownerrefs_check::report(write, &self.settings, &decision, remarks);
        let report = report.map_err(|cause| anyhow!(cause))?;
        if let Some(path) = &self.arguments.write_request {
            save(path, &review_text(&write.json))?;
        }
        if let Some(path) = &self.arguments.write_replay {
            save(path, &replay::record(&write.request, &self.settings, cluster).await?)?;
        }
        Ok((report, decision))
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
