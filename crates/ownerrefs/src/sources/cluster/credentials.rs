//! Gets a user's credentials as kubectl does. kube-rs would run a plugin three times, and quote its
//! arguments, its environment and its output when it fails.

use std::{
    fs,
    io::{self, ErrorKind, IsTerminal},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, anyhow, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::HeaderValue;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use ownerrefs_model::manifest::{self, Document};
use secrecy::ExposeSecret;
use serde_json::json;

use crate::sources::progress;

pub fn has_certificate(user: &AuthInfo) -> bool {
    user.client_certificate.is_some() || user.client_certificate_data.is_some()
}

/// The same user, with what its token file or its plugin gives now.
pub fn current(user: &AuthInfo) -> Result<AuthInfo> {
    let mut user = user.clone();
    let mut token = user.token.take().map(|token| token.expose_secret().to_owned());
    if let Some(path) = user.token_file.take() {
        let read = fs::read_to_string(&path).or_else(|error| token.ok_or(error));
        token = Some(read.with_context(|| format!("cannot read the tokenFile {path}"))?);
    }
    token = token.filter(|token| !token.trim().is_empty());
    if let Some(plugin) = user.exec.take().filter(|_| token.is_none() && !has_certificate(&user)) {
        let answer = run(&plugin)?;
        let [given, certificate, key] =
            ["token", "clientCertificateData", "clientKeyData"].map(|field| {
                Some(answer.text(&format!("/status/{field}"))).filter(|it| !it.is_empty())
            });
        ensure!(given.or(certificate).is_some(), "{} gave no credential", in_words(&plugin));
        token = given.map(Into::into);
        user.client_certificate_data = certificate.map(|pem| BASE64_STANDARD.encode(pem));
        user.client_key_data = key.map(|pem| BASE64_STANDARD.encode(format!("{pem}\n")).into());
    }
    if let Some(token) = token.as_deref().map(str::trim) {
        ensure!(
            HeaderValue::from_str(token).is_ok(),
            "the user's token holds a line break or another control character"
        );
        user.token = Some(token.into());
    }
    Ok(user)
}

fn in_words(plugin: &ExecConfig) -> String {
    format!("the kubeconfig's credential plugin {}", plugin.command.as_deref().unwrap_or_default())
}

/// Returns the ExecCredential that the plugin prints. Its standard error goes to the user.
fn run(plugin: &ExecConfig) -> Result<Document> {
    let (name, mode) = (in_words(plugin), &plugin.interactive_mode);
    let program = plugin.command.as_ref().context("the kubeconfig's `exec` has no command")?;
    let is_interactive = *mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    ensure!(
        is_interactive || *mode != Some(ExecInteractiveMode::Always),
        "{name} needs a terminal, and standard input is none"
    );
    let mut spec = json!({"interactive": is_interactive});
    if plugin.provide_cluster_info {
        spec["cluster"] = json!(plugin.cluster);
    }
    let request = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});
    let variables = plugin.env.iter().flatten();
    progress::clear();
    let output = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(variables.filter_map(|it| it.get("name").zip(it.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit())
        .output();
    let output = output.map_err(|error| match (error.kind(), &plugin.install_hint) {
        (ErrorKind::NotFound, Some(hint)) => {
            let hint: Vec<_> = hint.split_whitespace().collect();
            anyhow!("{name} is not installed: {}", hint.join(" "))
        }
        (ErrorKind::NotFound, None) => anyhow!("{name} is not installed"),
        _ => anyhow!("cannot run {name}: {error}"),
    })?;
    ensure!(output.status.success(), "{name} failed with {}", output.status);
    // A parser's error could quote the credential.
    let answer = manifest::read_single(program, &output.stdout).ok().flatten();
    answer.with_context(|| format!("{name} printed no ExecCredential"))
}
