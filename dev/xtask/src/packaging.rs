//! The version, the registry address, and the files for Artifact Hub and Rancher.

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{
    Checkout, VERSION,
    chart::resources,
    properties,
    schemas::{choices, own_type},
    text, yaml_file,
};

/// Returns the module's repository.
pub fn write(checkout: &mut Checkout, settings_schema: &Value) -> Result<String> {
    checkout.set_keys("metadata.yml", &[("  io.kubewarden.policy.version", VERSION)])?;
    let written = checkout.read("metadata.yml")?;
    let (head, rules) = written.split_once("\nrules:\n").context("metadata.yml lacks `rules`")?;
    let (_, rest) = rules.split_once("\nmutating:").context("`mutating` must follow `rules`")?;
    checkout.write(
        "metadata.yml",
        &format!("{head}\nrules:\n{}mutating:{rest}", resources::metadata_rules()),
    )?;
    let metadata: Value = checkout.read_yaml("metadata.yml")?;
    let repository = text(&metadata["annotations"]["io.kubewarden.policy.ociUrl"]);
    checkout
        .set_keys("deploy/chart/Chart.yaml", &[("version", VERSION), ("appVersion", VERSION)])?;
    checkout.set_keys("deploy/chart/values.yaml", &[("  repository", repository)])?;

    let form = json!({"questions": questions(settings_schema, "")});
    checkout.write("questions-ui.yml", &yaml_file(&form)?)?;
    let package = artifact_hub(&metadata, &form, &created_at(checkout)?)?;
    checkout.write("artifacthub-pkg.yml", &yaml_file(&package)?)?;
    Ok(repository.into())
}

/// The date of the version. Artifact Hub orders versions by it.
fn created_at(checkout: &Checkout) -> Result<String> {
    match checkout.read_yaml::<Value>("artifacthub-pkg.yml") {
        Ok(previous) if previous["version"] == VERSION => Ok(text(&previous["createdAt"]).into()),
        _ => {
            let now = Command::new("date").args(["-u", "+%Y-%m-%dT%H:%M:%SZ"]).output()?;
            Ok(String::from_utf8(now.stdout)?.trim().into())
        }
    }
}

/// Rancher's form for the properties of `schema`.
fn questions(schema: &Value, prefix: &str) -> Vec<Value> {
    let mut all = Vec::new();
    for (key, property) in properties(schema) {
        let mut question = json!({
            "variable": format!("{prefix}{key}"), "label": format!("{prefix}{key}"), "group": "Settings",
            "description": property["description"], "required": schema.get("required").is_some(),
        });
        if let Some(default) = property.get("default") {
            question["default"] = default.clone();
        }
        question["type"] = match own_type(property) {
            "object" => {
                all.extend(questions(property, &format!("{key}.")));
                continue;
            }
            "array" if property["items"]["type"] == "object" => {
                question["sequence_questions"] = questions(&property["items"], "").into();
                "sequence["
            }
            "array" => "array[",
            "" => {
                question["options"] = json!(choices(property));
                "enum"
            }
            other => other,
        }
        .into();
        all.push(question);
    }
    all
}

fn artifact_hub(metadata: &Value, form: &Value, created_at: &str) -> Result<Value> {
    let annotation = |key: &str| text(&metadata["annotations"][key]);
    let image = format!("{}:v{VERSION}", annotation("io.kubewarden.policy.ociUrl"));
    Ok(json!({
        "version": VERSION,
        "name": annotation("io.kubewarden.policy.title"),
        "displayName": annotation("io.artifacthub.displayName"),
        "createdAt": created_at,
        "description": annotation("io.kubewarden.policy.description"),
        "license": annotation("io.kubewarden.policy.license"),
        "keywords": annotation("io.artifacthub.keywords").split(", ").collect::<Vec<_>>(),
        "containersImages": [{"name": "policy", "image": image}],
        "install": format!(
            "```sh\nkwctl pull registry://{image}\n\
             kwctl scaffold manifest --type ClusterAdmissionPolicy registry://{image} | kubectl apply -f -\n```\n\n\
             The Helm chart adds custom dependents, bursts, and writes that go on while the policy server is down.\n"
        ),
        "annotations": {
            "kubewarden/mutation": metadata["mutating"].to_string(),
            "kubewarden/resources": annotation("io.artifacthub.resources"),
            "kubewarden/rules": serde_saphyr::to_string(&metadata["rules"])?,
            "kubewarden/contextAwareResources": serde_saphyr::to_string(&metadata["contextAwareResources"])?,
            "kubewarden/questions-ui": serde_saphyr::to_string(form)?,
        },
    }))
}
