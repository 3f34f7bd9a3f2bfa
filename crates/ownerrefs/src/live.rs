//! Connects to the cluster that the command line names.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use ownerrefs_kube::{Live, describe};

use crate::arguments::Common;

pub async fn connect(common: &Common) -> Result<Live> {
    const NO_CONFIG: &str = "cannot load a kubeconfig (to work from manifests, pass --from)";
    let options = KubeConfigOptions { context: common.context.clone(), ..Default::default() };
    let mut config = match &common.kubeconfig {
        Some(path) => {
            let file = Kubeconfig::read_from(path).map_err(without_contents).context(NO_CONFIG)?;
            Config::from_custom_kubeconfig(file, &options).await.context(NO_CONFIG)?
        }
        None => match Config::from_kubeconfig(&options).await {
            Ok(config) => config,
            Err(error) => Config::incluster()
                .ok()
                .filter(|_| common.context.is_none())
                .ok_or_else(|| without_contents(error))
                .context(NO_CONFIG)?,
        },
    };
    (config.connect_timeout, config.read_timeout) =
        (Some(Duration::from_secs(10)), Some(Duration::from_secs(90)));
    if let Some(namespace) = &common.namespace {
        config.default_namespace.clone_from(namespace);
    }
    let server = config.cluster_url.clone();
    let live = Live::new(Client::try_from(config)?);
    live.resources("v1")
        .await
        .map_err(|error| anyhow!("cannot reach the cluster at {server}: {}", describe(&error)))?;
    Ok(live)
}

/// A parse error quotes the file, which holds credentials.
fn without_contents(error: kube::config::KubeconfigError) -> anyhow::Error {
    match error {
        kube::config::KubeconfigError::Parse(_) => anyhow!("the file is not a valid kubeconfig"),
        other => anyhow!("{other}"),
    }
}
