//! etcd, kube-apiserver and kube-controller-manager on loopback. There is no scheduler or kubelet.

use std::{fs, path::PathBuf, time::Duration};

use base64::prelude::*;
use serde_json::json;
use tempfile::TempDir;

use crate::{
    api::Api,
    process::{Daemon, command, free_port},
};

/// The administrator, who is in `system:masters`.
pub const ADMIN: &str = "admin";
/// The account of Kubewarden's default policy server. It has no rights until a test grants some.
pub const POLICY_SERVER: &str = "system:serviceaccount:kubewarden:policy-server";
/// A user who has no rights until a test grants some.
pub const GUEST: &str = "guest";
const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";

/// Whether OwnerReferencesPermissionEnforcement is enabled.
#[derive(Clone, Copy, PartialEq)]
pub enum Plugin {
    /// As on OpenShift.
    On,
    /// As by default.
    Off,
}

/// A control plane that is stopped and removed when this is dropped.
pub struct ControlPlane {
    /// A client that acts as the administrator.
    pub api: Api,
    // Fields drop in order: clients first, the folder last.
    controllers: Option<Daemon>,
    server: Option<Daemon>,
    _etcd: Daemon,
    folder: TempDir,
    etcd_url: String,
    port: u16,
    plugin: Plugin,
    flags: Vec<String>,
    secret: u64,
}

impl ControlPlane {
    /// Starts etcd and kube-apiserver.
    pub fn start(plugin: Plugin) -> Self {
        Self::start_with(plugin, &[])
    }

    /// The same, with further flags for kube-apiserver. Relative paths are in [`Self::file`]'s folder.
    pub fn start_with(plugin: Plugin, flags: &[&str]) -> Self {
        assert!(
            !std::env::var("NEXTEST_PROFILE").is_ok_and(|profile| profile == "quick"),
            "this test needs a cluster: leave it out of `make quick` in .config/nextest.toml"
        );
        let folder = TempDir::new().unwrap();
        let write =
            |name: &str, contents: &str| fs::write(folder.path().join(name), contents).unwrap();
        let serving = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        write("tls.crt", &serving.cert.pem());
        write("tls.key", &serving.signing_key.serialize_pem());
        let signing = rcgen::KeyPair::generate().unwrap();
        write("accounts.key", &signing.serialize_pem());
        write("accounts.pub", &signing.public_key_pem());
        let secret = fastrand::u64(..);
        let users = [
            (ADMIN, ",system:masters"),
            (POLICY_SERVER, ""),
            (GUEST, ""),
            (CONTROLLER_MANAGER, ""),
        ];
        write(
            "tokens.csv",
            &users
                .map(|(user, group)| format!("{},{user},{user}{group}\n", token(user, secret)))
                .concat(),
        );

        let (etcd_port, peer_port, port) = (free_port(), free_port(), free_port());
        let (etcd_url, peer_url) =
            (format!("http://127.0.0.1:{etcd_port}"), format!("http://127.0.0.1:{peer_port}"));
        let mut etcd = Daemon::start(
            command("etcd")
                .current_dir(folder.path())
                .args([
                    "--data-dir=etcd",
                    "--unsafe-no-fsync",
                    "--election-timeout=500",
                    "--heartbeat-interval=50",
                ])
                .args(["--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url])
                .args(["--listen-peer-urls", &peer_url, "--initial-advertise-peer-urls", &peer_url])
                .arg(format!("--initial-cluster=default={peer_url}")),
            &folder.path().join("etcd.log"),
        );
        etcd.wait_for_port(etcd_port);

        let api = Api::new(
            format!("https://127.0.0.1:{port}"),
            &serving.cert.pem(),
            &token(ADMIN, secret),
        );
        let mut plane = Self {
            api,
            controllers: None,
            server: None,
            _etcd: etcd,
            folder,
            etcd_url,
            port,
            plugin,
            flags: flags.iter().map(|&flag| flag.into()).collect(),
            secret,
        };
        plane.start_api_server();
        plane
    }

    /// The same, with a flag that names a file of these contents.
    pub fn start_with_file(plugin: Plugin, flag: &str, contents: &str, flags: &[&str]) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, contents).unwrap();
        Self::start_with(plugin, &[flags, &[&format!("{flag}={}", file.path().display())]].concat())
    }

    /// The processor time that kube-apiserver has used, in steps of 10 ms. It needs Linux.
    pub fn api_server_cpu_time(&self) -> Duration {
        let file = format!("/proc/{}/stat", self.server.as_ref().unwrap().id());
        let stat = fs::read_to_string(file).unwrap();
        let user_and_system = stat.split(' ').skip(13).take(2);
        Duration::from_millis(user_and_system.map(|ticks| 10 * ticks.parse::<u64>().unwrap()).sum())
    }

    /// Starts kube-apiserver, again after [`Self::stop_api_server`].
    pub fn start_api_server(&mut self) {
        let mut command = command("kube-apiserver");
        command
            .current_dir(self.folder.path())
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
            ])
            .args([
                format!("--secure-port={}", self.port),
                format!("--etcd-servers={}", self.etcd_url),
            ])
            .args([
                "--tls-cert-file=tls.crt",
                "--tls-private-key-file=tls.key",
                "--token-auth-file=tokens.csv",
            ])
            .args([
                "--service-account-key-file=accounts.pub",
                "--service-account-signing-key-file=accounts.key",
            ])
            .args([
                "--service-account-issuer=https://127.0.0.1",
                "--service-cluster-ip-range=10.0.0.0/16",
            ])
            // Pods are created before their namespace has a default ServiceAccount.
            .args(["--authorization-mode=RBAC", "--disable-admission-plugins=ServiceAccount"])
            .args(&self.flags);
        if self.plugin == Plugin::On {
            command.arg("--enable-admission-plugins=OwnerReferencesPermissionEnforcement");
        }
        let server = self
            .server
            .insert(Daemon::start(&mut command, &self.folder.path().join("apiserver.log")));
        server.wait_until("kube-apiserver", || {
            ["/readyz", "/api/v1/namespaces/default"]
                .iter()
                .all(|path| self.api.get_path(path).is_ok())
        });
    }

    /// Kills kube-apiserver. etcd keeps its data.
    pub fn stop_api_server(&mut self) {
        self.server = None;
    }

    /// Starts kube-controller-manager, each controller with its own ServiceAccount.
    pub fn start_controllers(&mut self) {
        let mut command = command("kube-controller-manager");
        command
            .current_dir(self.folder.path())
            .arg("--kubeconfig")
            .arg(self.kubeconfig(CONTROLLER_MANAGER))
            .args([
                "--secure-port=0",
                "--use-service-account-credentials",
                "--service-account-private-key-file=accounts.key",
            ])
            .args([
                "--root-ca-file=tls.crt",
                "--kube-api-qps=500",
                "--kube-api-burst=500",
                "--flex-volume-plugin-dir=.",
            ])
            // Its lease is renewed as in production, but a busy test machine must not lose it.
            .args(["--leader-elect-lease-duration=120s", "--leader-elect-renew-deadline=100s"])
            // With no kubelet, this controller would evict the pods of every node.
            .arg("--controllers=*,-node-lifecycle-controller");
        let controllers = self
            .controllers
            .insert(Daemon::start(&mut command, &self.folder.path().join("controllers.log")));
        let orphan = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {
            "name": "collector-probe", "namespace": "default",
            "ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "gone"}],
        }});
        self.api.create(&orphan).ok();
        controllers.wait_until("the garbage collector", || self.api.get(&orphan).code == 404);
    }

    /// Kills kube-controller-manager.
    pub fn stop_controllers(&mut self) {
        self.controllers = None;
    }

    /// Writes a kubeconfig for one of this module's users.
    pub fn kubeconfig(&self, user: &str) -> PathBuf {
        self.write_kubeconfig(user, &token(user, self.secret))
    }

    /// A real token of a ServiceAccount, which is created if it does not exist.
    pub fn service_account_token(&self, namespace: &str, name: &str) -> String {
        let account = crate::objects::object("v1", "ServiceAccount", namespace, name);
        self.api.ensure(&[crate::cases::namespace(namespace), account.clone()]);
        let issued = self.api.send("POST", &self.api.path(&account, "token"), &json!({"spec": {}}));
        crate::text(&issued.ok()["status"]["token"]).into()
    }

    /// Writes a kubeconfig for a ServiceAccount, as its pods would authenticate.
    pub fn service_account_kubeconfig(&self, namespace: &str, name: &str) -> PathBuf {
        let token = self.service_account_token(namespace, name);
        self.write_kubeconfig(&format!("{namespace}-{name}"), &token)
    }

    fn write_kubeconfig(&self, user: &str, token: &str) -> PathBuf {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "clusters": [{"name": "test", "cluster": {
                "server": format!("https://127.0.0.1:{}", self.port),
                "certificate-authority-data": self.ca_bundle(),
            }}],
        });
        let path = self.file(&format!("{}.kubeconfig", user.replace(':', "-")));
        fs::write(&path, config.to_string()).unwrap();
        path
    }

    /// A path in the control plane's folder. `tls.crt` and `tls.key` serve any port of 127.0.0.1.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `tls.crt`, as PEM.
    pub fn certificate(&self) -> String {
        fs::read_to_string(self.file("tls.crt")).unwrap()
    }

    /// `tls.crt`, as a webhook configuration holds it.
    pub fn ca_bundle(&self) -> String {
        BASE64_STANDARD.encode(self.certificate())
    }

    /// How many requests the webhooks have rejected or failed on, by the API server's own count.
    pub fn webhook_rejections(&self) -> u64 {
        self.count("apiserver_admission_webhook_rejection_count", "")
    }

    /// The sum of one of the API server's counters, over the series whose labels hold `labels`.
    pub fn count(&self, metric: &str, labels: &str) -> u64 {
        let metrics = self.api.get_path("/metrics").ok();
        let series = crate::text(&metrics).lines().filter_map(|line| line.strip_prefix(metric));
        let series = series.filter(|rest| rest.starts_with('{') && rest.contains(labels));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }
}

fn token(user: &str, secret: u64) -> String {
    format!("{}-{secret}", user.replace(':', "-"))
}
