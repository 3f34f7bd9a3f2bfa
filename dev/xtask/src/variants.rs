//! The Kustomize folders, rendered from the chart.

use std::{env, process::Command};

use anyhow::{Context, Result, ensure};

use crate::{Checkout, NOTICE, VERSION};

/// The registry address of `metadata.yml` until a release is published.
const PLACEHOLDER: &str = "registry.example.com/owner-references-policy";
/// The chart refuses the placeholder, so the chart is rendered with this address, which is then replaced.
const STAND_IN: &str = "stand-in.invalid/module";

pub fn write(checkout: &mut Checkout, repository: &str) -> Result<()> {
    let module = module(repository);
    for variant in ["warn", "enforce", "repair"] {
        let files = ["rbac.yaml", "flow-control.yaml", "policies.yaml"];
        write_folder(checkout, variant, &format!("variant={variant}"), &files, &module)?;
    }
    // `repair` needs an API whose version depends on the cluster, which only Helm can see.
    for variant in ["warn", "enforce"] {
        let (folder, values) =
            (format!("kubernetes/{variant}"), format!("engine=kubernetes,variant={variant}"));
        write_folder(checkout, &folder, &values, &["admission-policies.yaml"], &module)?;
    }
    write_folder(checkout, "guard", "variant=guard", &["guard.yaml"], &module)
}

/// The value of a policy's `module`. A policy server exits if it cannot pull a module, and takes its other policies
/// along. So the placeholder is a map, which the API server refuses until a patch puts a string in its place.
fn module(repository: &str) -> String {
    match repository {
        PLACEHOLDER => format!(
            r#"{{replaceThisMapWith: "registry://YOUR-REGISTRY/owner-references-policy:v{VERSION}"}}"#
        ),
        _ => format!(r#""registry://{repository}:v{VERSION}""#),
    }
}

fn write_folder(
    checkout: &mut Checkout,
    folder: &str,
    values: &str,
    files: &[&str],
    module: &str,
) -> Result<()> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(
        [checkout.path(".tools/bin")].into_iter().chain(env::split_paths(&inherited)),
    )?;
    for file in files {
        let rendered = Command::new("helm")
            .env("PATH", &path)
            .arg("template")
            .arg(checkout.path("deploy/chart"))
            .arg(format!("--set={values},module.repository={STAND_IN}"))
            .arg(format!("--show-only=templates/{file}"))
            .output()
            .context("cannot run helm: `make generate` installs it")?;
        ensure!(rendered.status.success(), "{}", String::from_utf8_lossy(&rendered.stderr));
        let rendered = String::from_utf8(rendered.stdout)?
            .replace(&format!(r#""registry://{STAND_IN}:v{VERSION}""#), module);
        let lines =
            rendered.lines().filter(|line| !line.is_empty() && !line.starts_with("# Source:"));
        let contents: String = lines.flat_map(|line| [line, "\n"]).collect();
        checkout.write(&format!("deploy/{folder}/{file}"), &format!("# {NOTICE}\n{contents}"))?;
    }
    let kustomization = serde_json::json!({
        "apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": files,
    });
    checkout
        .write(&format!("deploy/{folder}/kustomization.yaml"), &crate::yaml_file(&kustomization)?)
}
