//! Connects to the cluster that the command line names, as kubectl would.

use std::{env, io::ErrorKind, net::IpAddr, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use hyper_util::client::proxy::matcher::Matcher;
use kube::{
    Config,
    config::{AuthInfo, Cluster, KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use ownerrefs_kube::{Live, describe};

use super::{credentials, session};
use crate::{arguments::Common, sources::progress};

pub const CONCURRENT_REQUESTS: usize = 8;

pub async fn connect(common: &Common) -> Result<Live> {
    let mut config = configuration(common)
        .await
        .context("cannot load a kubeconfig (to work from manifests, pass --from)")?;
    config.connect_timeout = Some(Duration::from_secs(10));
    config.read_timeout = Some(Duration::from_secs(90));
    if let Some(namespace) = &common.namespace {
        config.default_namespace.clone_from(namespace);
    }
    let server = without_password(&config.cluster_url);
    let live = Live::new(session::client(config)?);
    progress::show(&format!("connecting to {server}"));
    let answer = live.resources("v1").await;
    progress::clear();
    answer
        .map_err(|error| anyhow!("cannot reach the cluster at {server}: {}", describe(&error)))?;
    Ok(live)
}

fn without_password(url: &http::Uri) -> String {
    let address = url.authority().and_then(|it| it.as_str().rsplit('@').next());
    let [scheme, address] = [url.scheme_str(), address].map(Option::unwrap_or_default);
    format!("{scheme}://{address}{}", url.path())
}

async fn configuration(common: &Common) -> Result<Config> {
    let file = kubeconfig(common);
    let is_implicit = common.kubeconfig.is_none() && common.context.is_none();
    if is_implicit
        && is_absent(&file)
        && let Ok(config) = Config::incluster()
    {
        return Ok(config);
    }
    let mut file = file.map_err(without_contents)?;
    let (mut has_own_proxy, mut is_anonymous) = (false, false);
    if let Some((cluster, user)) = selected(&mut file, common.context.as_ref()) {
        // A cluster's `proxy-url` counts whatever the environment says.
        has_own_proxy = cluster.proxy_url.as_ref().is_some_and(|url| !url.is_empty());
        is_anonymous = add_scheme(cluster, user) == Some("http");
    }
    let options = KubeConfigOptions { context: common.context.clone(), ..Default::default() };
    let mut config =
        Config::from_custom_kubeconfig(file, &options).await.map_err(without_contents)?;
    let url = &config.cluster_url;
    ensure!(
        matches!(url.scheme_str(), Some("http" | "https")),
        "the cluster's server must start with https:// or http://"
    );
    let no_proxy = env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).unwrap_or_default();
    let (host, port) = (url.host().unwrap_or_default(), url.port_u16().unwrap_or(443));
    if !has_own_proxy && bypasses_proxy(&no_proxy, host, port) {
        config.proxy_url = None;
    }
    if is_anonymous {
        config.auth_info = AuthInfo::default();
    }
    Ok(config)
}

/// Only then may a pod fall back to its own cluster. A broken kubeconfig was meant for another one.
fn is_absent(file: &Result<Kubeconfig, KubeconfigError>) -> bool {
    match file {
        Ok(file) => file.clusters.is_empty() && file.current_context.iter().all(String::is_empty),
        Err(KubeconfigError::ReadConfig(error, _)) => error.kind() == ErrorKind::NotFound,
        Err(error) => matches!(error, KubeconfigError::FindPath),
    }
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

/// The cluster and the user of the context.
fn selected<'a>(
    file: &'a mut Kubeconfig,
    context: Option<&String>,
) -> Option<(&'a mut Cluster, Option<&'a AuthInfo>)> {
    let name = context.or(file.current_context.as_ref())?;
    let context = file.contexts.iter().find(|it| it.name == *name)?.context.as_ref()?;
    let user = file.auth_infos.iter().find(|it| Some(&it.name) == context.user.as_ref());
    let cluster = file.clusters.iter_mut().find(|it| it.name == context.cluster)?;
    Some((cluster.cluster.as_mut()?, user.and_then(|it| it.auth_info.as_ref())))
}

/// Gives a server that has no scheme the one that kubectl assumes, and returns it. Like kubectl, we
/// send no credentials if that is `http`.
fn add_scheme(cluster: &mut Cluster, user: Option<&AuthInfo>) -> Option<&'static str> {
    let uses_tls = cluster.certificate_authority.is_some()
        || cluster.certificate_authority_data.is_some()
        || cluster.insecure_skip_tls_verify == Some(true)
        || user.is_some_and(credentials::has_certificate);
    let scheme = if uses_tls { "https" } else { "http" };
    let server = cluster.server.as_mut().filter(|it| !it.is_empty() && !it.contains("://"))?;
    *server = format!("{scheme}://{server}");
    Some(scheme)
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
    fn a_pod_falls_back_to_its_own_cluster_only_without_a_kubeconfig() {
        let unreadable =
            |kind: ErrorKind| Err(KubeconfigError::ReadConfig(kind.into(), "a".into()));
        assert!(is_absent(&unreadable(ErrorKind::NotFound)));
        assert!(is_absent(&Kubeconfig::from_yaml("{kind: Config, current-context: ''}")));
        assert!(!is_absent(&unreadable(ErrorKind::PermissionDenied)));
        for broken in ["clusters: [", "current-context: prod", "clusters: [{name: prod}]"] {
            assert!(!is_absent(&Kubeconfig::from_yaml(broken)), "{broken}");
        }
    }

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
