//! Connects to the cluster that the command line names, as kubectl would.

use std::{env, net::IpAddr, time::Duration};

use anyhow::{Context, Result, anyhow};
use hyper_util::client::proxy::matcher::Matcher;
use kube::{
    Config,
    client::{ClientBuilder, retry::RetryPolicy},
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use ownerrefs_kube::{Live, describe};
use tower::{buffer::BufferLayer, retry::RetryLayer};

use crate::{arguments::Common, sources::progress};

pub const CONCURRENT_REQUESTS: usize = 8;

pub async fn connect(common: &Common) -> Result<Live> {
    let mut config = configuration(common)
        .await
        .context("cannot load a kubeconfig (to work from manifests, pass --from)")?;
    (config.connect_timeout, config.read_timeout) =
        (Some(Duration::from_secs(10)), Some(Duration::from_secs(90)));
    if let Some(namespace) = &common.namespace {
        config.default_namespace.clone_from(namespace);
    }
    let server = config.cluster_url.clone();
    // By default, kube-rs asks a dead aggregated API again for minutes.
    config.default_retry = false;
    let retries = RetryPolicy::new(Duration::from_millis(100), Duration::from_secs(1), 4, false)?;
    let client = ClientBuilder::try_from(config)?
        .with_layer(&BufferLayer::new(CONCURRENT_REQUESTS))
        .with_layer(&RetryLayer::new(retries));
    let live = Live::new(client.build());
    progress::show(&format!("connecting to {server}"));
    let answer = live.resources("v1").await;
    progress::clear();
    answer
        .map_err(|error| anyhow!("cannot reach the cluster at {server}: {}", describe(&error)))?;
    Ok(live)
}

async fn configuration(common: &Common) -> Result<Config> {
    let options = KubeConfigOptions { context: common.context.clone(), ..Default::default() };
    let loaded = async {
        let file = kubeconfig(common)?;
        let has_own_proxy = names_a_proxy(&file, common.context.as_ref());
        let mut config = Config::from_custom_kubeconfig(file, &options).await?;
        let no_proxy = env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).unwrap_or_default();
        let url = &config.cluster_url;
        let (host, port) = (url.host().unwrap_or_default(), url.port_u16().unwrap_or(443));
        if !has_own_proxy && bypasses_proxy(&no_proxy, host, port) {
            config.proxy_url = None;
        }
        Ok(config)
    };
    loaded.await.or_else(|error| {
        let is_implicit = common.kubeconfig.is_none() && common.context.is_none();
        Config::incluster().ok().filter(|_| is_implicit).ok_or_else(|| without_contents(error))
    })
}

fn kubeconfig(common: &Common) -> Result<Kubeconfig, KubeconfigError> {
    if let Some(path) = &common.kubeconfig {
        return Kubeconfig::read_from(path);
    }
    let listed = env::var_os("KUBECONFIG").unwrap_or_default();
    let mut present = env::split_paths(&listed).filter(|path| path.exists());
    // With no file at all, this reads the default one, or names the one that is missing.
    let first = present.next().map_or_else(Kubeconfig::read, Kubeconfig::read_from)?;
    present.try_fold(first, |merged, path| merged.merge(Kubeconfig::read_from(path)?))
}

/// A cluster's `proxy-url` counts whatever the environment says.
fn names_a_proxy(file: &Kubeconfig, context: Option<&String>) -> bool {
    let context = context.or(file.current_context.as_ref());
    let cluster = || {
        let context =
            file.contexts.iter().find(|it| Some(&it.name) == context)?.context.as_ref()?;
        file.clusters.iter().find(|it| it.name == context.cluster)?.cluster.as_ref()
    };
    cluster().and_then(|cluster| cluster.proxy_url.as_ref()).is_some_and(|url| !url.is_empty())
}

/// Go's reading of `NO_PROXY`, which adds ports, wildcards and loopback to hyper's.
fn bypasses_proxy(no_proxy: &str, host: &str, port: u16) -> bool {
    let own_port = format!(":{port}");
    let entries = no_proxy.split(',').map(str::trim).map(|entry| {
        let entry = entry.strip_suffix(&own_port).unwrap_or(entry).trim_matches(['[', ']']);
        entry.strip_prefix("*.").unwrap_or(entry)
    });
    let entries: Vec<_> = entries.chain(["localhost"]).collect();
    let matcher = Matcher::builder().https("http://proxy.invalid").no(entries.join(",")).build();
    entries.contains(&"*")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
        || format!("https://{host}").parse().is_ok_and(|url| matcher.intercept(&url).is_none())
}

/// A parse error quotes the file, which holds credentials.
fn without_contents(error: KubeconfigError) -> anyhow::Error {
    match error {
        KubeconfigError::Parse(_) => anyhow!("the file is not a valid kubeconfig"),
        other => anyhow!("{other}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_kubectl_reads_it() {
        for (no_proxy, host, expected) in [
            ("", "api.example.com", false),
            ("", "127.0.0.1", true),
            ("", "[::1]", true),
            ("", "localhost", true),
            ("*", "192.0.2.1", true),
            ("other.example, example.com", "api.example.com", true),
            (".example.com", "api.example.com", true),
            ("*.example.com", "api.example.com", true),
            ("ample.com", "api.example.com", false),
            ("api.example.com:6443", "api.example.com", true),
            ("api.example.com:443", "api.example.com", false),
            ("192.0.2.0/24", "192.0.2.1", true),
            ("192.0.2.0/24", "198.51.100.1", false),
            ("[2001:db8::1]:6443", "[2001:db8::1]", true),
        ] {
            assert_eq!(bypasses_proxy(no_proxy, host, 6443), expected, "{no_proxy} for {host}");
        }
    }
}
