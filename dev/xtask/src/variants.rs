//! The Kustomize folders, rendered from the chart.

use std::{env, process::Command};

use anyhow::{Context, Result, ensure};

use crate::{Checkout, NOTICE};

/// The values of the chart's `variant`.
pub const VARIANTS: [&str; 3] = ["warn", "enforce", "repair"];

/// The chart refuses the placeholder registry, so it is rendered with this, which is then replaced.
const STAND_IN: &str = "stand-in.invalid/module";

pub fn write(checkout: &mut Checkout, repository: &str) -> Result<()> {
    for variant in VARIANTS {
        let files = ["rbac.yaml", "flow-control.yaml", "policies.yaml"];
        write_folder(
            checkout,
            &format!("deploy/{variant}"),
            "kubewarden",
            variant,
            &files,
            repository,
        )?;
    }
    // `repair` needs an API whose version depends on the cluster, which only Helm can see.
    for variant in ["warn", "enforce"] {
        let folder = format!("deploy/kubernetes/{variant}");
        write_folder(
            checkout,
            &folder,
            "kubernetes",
            variant,
            &["admission-policies.yaml"],
            repository,
        )?;
    }
    Ok(())
}

fn write_folder(
    checkout: &mut Checkout,
    folder: &str,
    engine: &str,
    variant: &str,
    files: &[&str],
    repository: &str,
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
            .arg(format!("--set=engine={engine},variant={variant},module.repository={STAND_IN}"))
            .arg(format!("--show-only=templates/{file}"))
            .output()
            .context("cannot run helm: `make generate` installs it")?;
        ensure!(rendered.status.success(), "{}", String::from_utf8_lossy(&rendered.stderr));
        let rendered = String::from_utf8(rendered.stdout)?.replace(STAND_IN, repository);
        let lines =
            rendered.lines().filter(|line| !line.is_empty() && !line.starts_with("# Source:"));
        let contents: String = lines.flat_map(|line| [line, "\n"]).collect();
        checkout.write(&format!("{folder}/{file}"), &format!("# {NOTICE}\n{contents}"))?;
    }
    let kustomization = serde_json::json!({
        "apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": files,
    });
    checkout.write(&format!("{folder}/kustomization.yaml"), &crate::yaml_file(&kustomization)?)
}
