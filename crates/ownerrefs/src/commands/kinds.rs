//! `ownerrefs kinds`: the setting `ownerKinds` for a cluster, as Helm values.

use anyhow::{Context, Result, anyhow, bail, ensure};
use owner_references_policy::{
    kinds::{built_in, split_api_version},
    policy::Settings,
    words::printable,
};
use ownerrefs_kube::{ServedKind, describe};
use ownerrefs_model::{catalog::Catalog, manifest::to_yaml};
use serde::Serialize;
use serde_json::json;
use serde_saphyr::FlowMap;

use crate::{
    arguments::{Common, Format},
    sources::{cluster::Reader, input},
};

#[derive(Serialize)]
struct Values<'a> {
    settings: OwnerKinds<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OwnerKinds<'a> {
    /// One line a kind keeps a diff short.
    owner_kinds: Vec<FlowMap<&'a ServedKind>>,
}

/// The values to print. Notes go to standard error.
pub async fn run(common: &Common) -> Result<String> {
    let mut notes = Vec::new();
    let mut kinds = if common.from.is_empty() {
        from_cluster(common, &mut notes).await?
    } else {
        from_files(common, &mut notes)?
    };
    kinds.retain(|served| {
        let (group, version) = split_api_version(&served.api_version).unwrap_or_default();
        built_in::mapping(group, version, &served.kind).is_none()
    });
    kinds.sort();
    let owner_kinds = kinds.iter().map(FlowMap).collect();
    let values = Values { settings: OwnerKinds { owner_kinds } };
    // A policy server exits on invalid settings, so never print any.
    Settings::from_value(json!(values.settings)).context("a CRD has an invalid name")?;
    let printed = match common.output {
        Format::Text => to_yaml(&values),
        Format::Json => serde_json::to_string_pretty(&values)? + "\n",
        _ => bail!("`kinds` prints Helm values: -o takes text, which is YAML, or json"),
    };
    for note in notes {
        eprintln!("note: {}", printable(&note, 4096));
    }
    Ok(printed)
}

async fn from_cluster(common: &Common, notes: &mut Vec<String>) -> Result<Vec<ServedKind>> {
    let served = Reader::connect(common).await?.live.served().await;
    let served = served
        .map_err(|error| anyhow!("cannot discover the cluster's kinds: {}", describe(&error)))?
        .context("the cluster is too old for aggregated discovery: pass its CRDs with --from")?;
    notes.extend(served.stale.iter().map(|api_version| {
        format!("the server of {api_version} does not answer, so its kinds may be missing")
    }));
    Ok(served.kinds)
}

fn from_files(common: &Common, notes: &mut Vec<String>) -> Result<Vec<ServedKind>> {
    let mut catalog = Catalog::default();
    input::read_objects(&common.from, notes, |document| catalog.add(&document))?;
    ensure!(!catalog.definitions.is_empty(), "the input holds no CustomResourceDefinition");
    let kinds = catalog.definitions.values().flat_map(|crd| {
        crd.versions.iter().map(|version| ServedKind {
            api_version: format!("{}/{version}", crd.group),
            kind: crd.kind.clone(),
            resource: crd.plural.clone(),
            namespaced: crd.namespaced,
        })
    });
    Ok(kinds.collect())
}
