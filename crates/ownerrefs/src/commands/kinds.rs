//! `ownerrefs kinds`: the setting `ownerKinds` for a cluster, as Helm values.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use owner_references_policy::{
    kinds::{OwnerKind, built_in, group_of, split_api_version},
    object::OwnerReference,
    policy::Settings,
    text::printable,
};
use ownerrefs_kube::describe;
use ownerrefs_model::{
    catalog::Catalog,
    manifest::to_yaml,
    report::{Likelihood, Report},
    words::{counted, some_of},
};
use serde::Serialize;
use serde_json::json;
use serde_saphyr::FlowMap;

use crate::{
    arguments::{Common, Format, Kinds},
    output,
    sources::{
        attachments,
        cluster::{self, Reader},
        input,
    },
};

#[derive(Serialize)]
struct Values<'a> {
    settings: OwnerKinds<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OwnerKinds<'a> {
    /// One line a kind keeps a diff short.
    owner_kinds: Vec<FlowMap<&'a OwnerKind>>,
}

/// What a cluster, or some files, say of their kinds.
#[derive(Default)]
struct Found {
    kinds: Vec<OwnerKind>,
    /// With `--owners-only`, the group and the lower-case kind of every owner.
    owners: Option<BTreeSet<(String, String)>>,
    /// The `apiVersion`s whose server did not answer.
    silent: Vec<String>,
    notes: Vec<String>,
}

/// The text to print, and whether the file of `--check` is up to date.
type Answer = (String, bool);

pub async fn run(arguments: &Kinds, common: &Common) -> Result<Answer> {
    let is_json = match common.output {
        Format::Text => false,
        Format::Json => true,
        _ => bail!("`kinds` prints Helm values: -o takes text, which is YAML, or json"),
    };
    let recorded = arguments.check.as_deref().map(read_recorded).transpose()?;
    let mut found = match common.from.is_empty() {
        true => from_cluster(common, arguments.owners_only).await?,
        false => from_files(common, arguments.owners_only)?,
    };
    found.kinds.retain(is_custom);
    found.kinds.sort();
    output::write_notes(&found.notes)?;
    match recorded {
        Some(recorded) => compare(&found, &recorded, is_json),
        None => Ok((values(&found, is_json)?, true)),
    }
}

fn is_custom(served: &OwnerKind) -> bool {
    let (group, version) = split_api_version(&served.api_version).unwrap_or_default();
    built_in::mapping(group, Some(version), &served.kind).is_none()
}

fn owner_key(api_version: &str, kind: &str) -> (String, String) {
    (group_of(api_version).into(), kind.to_ascii_lowercase())
}

impl Found {
    /// The kinds that `ownerKinds` should list.
    fn wanted(&self) -> impl Iterator<Item = &OwnerKind> {
        self.kinds.iter().filter(|it| {
            let key = owner_key(&it.api_version, &it.kind);
            self.owners.as_ref().is_none_or(|owners| owners.contains(&key))
        })
    }
}

fn values(found: &Found, is_json: bool) -> Result<String> {
    let values =
        Values { settings: OwnerKinds { owner_kinds: found.wanted().map(FlowMap).collect() } };
    // A policy server exits on invalid settings, so never print any.
    Settings::from_value(json!(values.settings)).context("a CRD has an invalid name")?;
    Ok(if is_json { serde_json::to_string_pretty(&values)? + "\n" } else { to_yaml(&values) })
}

/// The custom kinds in the `ownerKinds` of Helm values, or of settings.
fn read_recorded(path: &Path) -> Result<BTreeSet<OwnerKind>> {
    let source = input::read_source(path)?;
    let mut pointers = ["/settings/ownerKinds", "/ownerKinds"].into_iter();
    let pointer = pointers.find(|pointer| !source.document.at(pointer).is_null());
    let pointer = pointer.with_context(|| format!("{} has no ownerKinds", input::name_of(path)))?;
    Ok(source.parse::<Vec<OwnerKind>>(pointer)?.into_iter().filter(is_custom).collect())
}

/// An entry for a kind that owns nothing at the moment is no fault, since it may own something soon.
fn compare(found: &Found, recorded: &BTreeSet<OwnerKind>, is_json: bool) -> Result<Answer> {
    let missing: Vec<_> = found.wanted().filter(|it| !recorded.contains(it)).collect();
    let is_unserved = |it: &&OwnerKind| {
        found.kinds.binary_search(it).is_err() && !found.silent.contains(&it.api_version)
    };
    let unserved: Vec<_> = recorded.iter().filter(is_unserved).collect();
    let passes = missing.is_empty() && unserved.is_empty();
    ensure!(
        !passes || found.silent.is_empty(),
        "cannot tell whether the file is up to date without the kinds of {}",
        some_of(&found.silent)
    );
    if is_json {
        let differences = json!({"missing": missing, "unserved": unserved});
        return Ok((format!("{differences:#}\n"), passes));
    }
    let mut text = String::new();
    for (label, kinds) in [("missing", &missing), ("not served", &unserved)] {
        for OwnerKind { api_version, kind, resource, namespaced } in kinds.iter().copied() {
            let scope = if *namespaced { "namespaced" } else { "cluster-scoped" };
            text +=
                &printable(&format!("{label}: {api_version} {kind}, as {resource}, {scope}"), 1024);
            text.push('\n');
        }
    }
    text += &match missing.len() + unserved.len() {
        0 => "the file is up to date\n".into(),
        count => format!("{}: generate the file again\n", counted(count, "difference")),
    };
    Ok((text, passes))
}

async fn from_cluster(common: &Common, owners_only: bool) -> Result<Found> {
    let reader = Reader::connect(common).await?;
    let served = (reader.live.served().await)
        .map_err(|error| anyhow!("cannot discover the cluster's kinds: {}", describe(&error)))?
        .context("the cluster is too old for aggregated discovery: pass its CRDs with --from")?;
    let notes = served.stale.iter().map(|api_version| {
        format!("the server of {api_version} does not answer, so its kinds may be missing")
    });
    let notes = notes.collect();
    let mut found = Found { kinds: served.kinds, owners: None, silent: served.stale, notes };
    if owners_only {
        let mut snapshot = reader.metadata().await?;
        let coverage = &mut snapshot.coverage;
        coverage.undiscovered.retain(|(api_version, _)| !found.silent.contains(api_version));
        if let Some(failure) = cluster::failure(coverage, &Report::default(), Likelihood::Possible)
        {
            bail!("{failure}");
        }
        ensure!(coverage.listed().next().is_some(), "--owners-only needs `list` in all namespaces");
        let gaps = coverage.gaps_in_words(&[], |_| true).into_iter();
        found.notes.extend(gaps.map(|gap| format!("some owners may be missing: {gap}")));
        let references = snapshot.objects().iter().flat_map(|it| &it.metadata.owner_references);
        found.owners = Some(references.map(|it| owner_key(&it.api_version, &it.kind)).collect());
    }
    Ok(found)
}

fn from_files(common: &Common, owners_only: bool) -> Result<Found> {
    let (mut catalog, mut found) = (Catalog::default(), Found::default());
    found.owners = owners_only.then(BTreeSet::new);
    attachments::read_objects(&common.from, &mut found.notes, |document| {
        if let Some(owners) = &mut found.owners {
            let references: Vec<OwnerReference> =
                document.or_default("/metadata/ownerReferences")?;
            owners.extend(references.iter().map(|it| owner_key(&it.api_version, &it.kind)));
        }
        catalog.add(&document)
    })?;
    ensure!(!catalog.definitions.is_empty(), "the input holds no CustomResourceDefinition");
    let kinds = catalog.definitions.values().flat_map(|crd| crd.owner_kinds());
    Ok(Found { kinds: kinds.collect(), ..found })
}
