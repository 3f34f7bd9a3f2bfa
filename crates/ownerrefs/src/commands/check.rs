//! `ownerrefs check`: would this write be admitted, and would it work?

use std::{cell::Cell, fs, io::Write, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use owner_references_policy::{
    cluster::Cluster,
    kinds::Mapping,
    policy::{Decision, Settings},
};
use ownerrefs_check::{
    AccountHint, Batch, Files, Input, Prepared, Verdict, lacks_grant, review_in, service_accounts,
    undefined_kinds,
};
use ownerrefs_model::{
    catalog::Catalog,
    kinds::{Kinds, names::CRD},
    manifest::{self, Document, Source},
    rbac,
    report::Report,
    words::some_of,
    write::requester,
};
use serde_json::{Value, json};

use crate::{
    arguments::{Check, Common},
    output::replay,
    sources::{attachments, cluster::Reader, input},
};

enum Objects {
    One(Source),
    /// From a List, a file of several documents, or a folder.
    Several(Vec<Source>),
}

/// All that a write is judged by.
struct Judge<'a> {
    arguments: &'a Check,
    common: &'a Common,
    settings: Settings,
    old: Option<Source>,
    batch: Option<&'a Batch<'a>>,
    /// The files of `--from`, and the roles and CRDs that the batch has created so far.
    files: Files,
    /// The cluster's bindings are read once, and only to explain a missing grant.
    has_read_bindings: Cell<bool>,
    /// `None` with `--from`.
    reader: Option<Reader>,
}

pub async fn run(arguments: &Check, common: &Common) -> Result<Report> {
    let mut notes = Vec::new();
    let settings = input::read_settings(arguments.settings.as_deref())?;
    let objects = read(&arguments.object, &mut notes)?;
    let old = arguments.old.as_deref().map(input::read_source).transpose()?;
    let mut files = Files::new(common.default_namespace(), common.namespace.is_none());
    attachments::read_objects(&common.from, &mut notes, |document| files.add(&document))?;
    notes.extend(files.rbac_notes.notes(&files.manifests.rbac).iter().map(ToString::to_string));
    let reader = if common.from.is_empty() { Some(Reader::connect(common).await?) } else { None };
    let (batch, has_read_bindings) = Default::default();
    let judge = Judge { arguments, common, settings, old, batch, files, has_read_bindings, reader };
    let mut report = match &objects {
        Objects::One(object) => judge.ask(object).await?,
        Objects::Several(objects) => {
            let batch = Some(&Batch::new(objects));
            Judge { batch, ..judge }.ask_in_order(objects).await?
        }
    };
    report.notes.splice(..0, notes);
    Ok(report)
}

fn read(path: &Path, notes: &mut Vec<String>) -> Result<Objects> {
    let (name, mut objects) = (input::name_of(path), Vec::new());
    let keep = |document: Document| {
        objects.push(document.into());
        Ok(())
    };
    if path != "-" && path.is_dir() {
        attachments::read_objects(&[path.into()], notes, keep)?;
    } else {
        let bytes = input::read(path)?;
        match Source::read(&name, &*bytes) {
            Ok(Some(source)) if !is_list(&source.document) => return Ok(Objects::One(source)),
            Ok(None) => bail!("{name} is empty"),
            _ => notes.extend(
                manifest::read_objects(&name, &bytes, keep)?.others.iter().map(input::skipped),
            ),
        }
    }
    ensure!(!objects.is_empty(), "{name} holds no Kubernetes object");
    Ok(Objects::Several(objects))
}

fn is_list(document: &Document) -> bool {
    document.value.is_array()
        || (document.text("/kind").ends_with("List") && document.value.get("items").is_some())
}

impl Judge<'_> {
    async fn ask_in_order(mut self, objects: &[Source]) -> Result<Report> {
        let Check { old, subresource, write_request, write_replay, .. } = self.arguments;
        ensure!(
            subresource.is_none()
                && [old, write_request, write_replay].iter().all(|it| it.is_none()),
            "--old, --subresource, --write-request and --write-replay need one object, and not a list"
        );
        let mut reports = Vec::new();
        for object in objects {
            let report = self.ask(object).await?;
            if report.allowed == Some(true) {
                self.store(&object.document)?;
            }
            reports.push(report);
        }
        Ok(ownerrefs_check::combine(reports))
    }

    /// Lets a role or a CRD count for the objects after it.
    fn store(&mut self, document: &Document) -> Result<()> {
        if document.is(CRD.0, CRD.1) || document.text("/apiVersion").starts_with(rbac::GROUP) {
            self.files.manifests.add(document)?;
        }
        // A cluster does not serve the kind yet, so the policy must not ask it.
        let mut catalog = Catalog::default();
        catalog.add(document)?;
        let kinds = catalog.definitions.values().flat_map(|crd| crd.owner_kinds());
        self.settings.owner_kinds.extend(kinds);
        Ok(())
    }

    async fn ask(&self, object: &Source) -> Result<Report> {
        match &self.reader {
            Some(reader) => self.ask_cluster(object, reader).await,
            None => self.ask_files(object).await,
        }
    }

    async fn ask_cluster(&self, object: &Source, reader: &Reader) -> Result<Report> {
        let (live, (api_version, kind)) = (&reader.live, object.document.api_version_and_kind());
        let mapping = match review_in(&object.document).is_some() || api_version.is_empty() {
            true => None,
            false => live.mapping(api_version, kind).await?,
        };
        let mapping = mapping.or_else(|| self.batch.and_then(|_| self.mapping(object)));
        let write = self.prepare(object, mapping, Some(live.namespace()))?;
        let references: Vec<_> = ownerrefs_check::references_to_look_up(&write).collect();
        let owners = reader.owners(write.dependent(), &references).await;
        let verdict = ownerrefs_check::check(&write, live, &owners).await;
        let (mut report, decision) = self.conclude(&write, verdict, live).await?;
        let lacking = self.arguments.user.as_ref().filter(|user| lacks_grant(user, &decision));
        let Some(user) = lacking.filter(|_| !self.has_read_bindings.replace(true)) else {
            return Ok(report);
        };
        let bindings = reader.readable_bindings(write.dependent().namespace).await;
        report.notes.extend(
            AccountHint::from_cluster(&bindings, user, &decision).map(|it| it.message("--as ")),
        );
        Ok(report)
    }

    async fn ask_files(&self, object: &Source) -> Result<Report> {
        let manifests = &self.files.manifests;
        let write = self.prepare(object, self.mapping(object), self.common.namespace.as_deref())?;
        let verdict = ownerrefs_check::check_against(&write, &self.files).await;
        let (mut report, decision) = self.conclude(&write, verdict, manifests).await?;
        let undefined = some_of(undefined_kinds(manifests, &decision));
        if !undefined.is_empty() {
            report.notes.push(format!(
                "a custom kind counts as served only if its CustomResourceDefinition is given with \
                 --from: add the one for {undefined}"
            ));
        }
        let hint = |user: &String| AccountHint::from_files(&manifests.rbac, user, &decision);
        report
            .notes
            .extend(self.arguments.user.as_ref().and_then(hint).map(|it| it.message("--as ")));
        Ok(report)
    }

    fn mapping(&self, object: &Source) -> Option<Mapping> {
        let (api_version, kind) = object.document.api_version_and_kind();
        Kinds::with_definitions(&self.files.manifests.catalog).mapping(api_version, kind)
    }

    fn prepare<'a>(
        &'a self,
        object: &'a Source,
        mapping: Option<Mapping>,
        default_namespace: Option<&str>,
    ) -> Result<Prepared<'a>> {
        let Check { user, groups, subresource, .. } = self.arguments;
        let user = &requester(user.as_deref().unwrap_or_default(), groups);
        if user.name.is_empty() && review_in(&object.document).is_none() {
            let accounts = some_of(service_accounts(&self.files.manifests.rbac));
            let offer = if accounts.is_empty() { "" } else { "; the bindings name " };
            bail!("name the requester with --as{offer}{accounts}");
        }
        let (old, subresource) = (self.old.as_ref(), subresource.as_deref().unwrap_or_default());
        let input =
            Input { settings: &self.settings, object, old, user, subresource, default_namespace };
        let mut write = input.prepare(mapping)?;
        write.batch = self.batch;
        Ok(write)
    }

    /// Makes the report, and writes the files for `kwctl` that were asked for.
    async fn conclude(
        &self,
        write: &Prepared<'_>,
        verdict: Verdict,
        cluster: &impl Cluster,
    ) -> Result<(Report, Decision)> {
        let Verdict { decision, remarks, .. } = verdict;
        let report = ownerrefs_check::report(write, &decision, remarks);
        let report = report.map_err(|cause| anyhow!(cause))?;
        if let Some(path) = &self.arguments.write_request {
            save(path, &review_text(&write.json))?;
        }
        if let Some(path) = &self.arguments.write_replay {
            save(path, &replay::record(write, cluster).await?)?;
        }
        Ok((report, decision))
    }
}

/// An AdmissionReview in ASCII, so that no name in it can hide or reorder text on a terminal.
/// A Secret's data is left out, since no rule reads it.
fn review_text(request: &Value) -> String {
    let mut request = request.clone();
    let is_secret =
        request["kind"]["kind"] == "Secret" || request["resource"]["resource"] == "secrets";
    for key in ["/object", "/oldObject"].into_iter().filter(|_| is_secret) {
        // kubectl's own annotation holds a copy of the data.
        for (parent, field) in [("", "data"), ("", "stringData"), ("/metadata", "annotations")] {
            let parent = request.pointer_mut(&format!("{key}{parent}"));
            parent.and_then(Value::as_object_mut).map(|fields| fields.remove(field));
        }
    }
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    let units = format!("{review:#}\n").encode_utf16().collect::<Vec<_>>();
    let escaped = units.into_iter().map(|unit| match u8::try_from(unit) {
        Ok(byte @ ..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    });
    escaped.collect()
}

/// Only its owner may read a new file, since any object can hold a credential.
fn save(path: &Path, contents: &str) -> Result<()> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create(true).truncate(true).open(path);
    file.and_then(|mut it| it.write_all(contents.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
