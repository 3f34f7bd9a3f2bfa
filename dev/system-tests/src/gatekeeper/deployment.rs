//! Runs the chart's Deployment as a kubelet would: the image's binary, with the container's arguments
//! and the token of its ServiceAccount.

use std::{fs, path::PathBuf, process::Command, sync::LazyLock};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::{
    admission_policies::is_admission_policy,
    api::Api,
    cases::namespace,
    control_plane::ControlPlane,
    items,
    process::{Daemon, command, free_port, output},
    text,
};

use crate::chart::{only, render_values};

/// The name in Gatekeeper's client certificate.
pub const GATEKEEPER: &str = "gatekeeper-webhook-service.gatekeeper-system.svc";

/// A certificate authority.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// One with a new key.
    pub fn generate() -> Self {
        let mut parameters = CertificateParams::default();
        parameters
            .distinguished_name
            .push(rcgen::DnType::CommonName, format!("ca-{}", fastrand::u64(..)));
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap())
    }

    /// A certificate and its key, as PEM.
    pub fn issue(&self, name: &str) -> (String, String) {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new([name.into()]).unwrap().signed_by(&key, &self.0);
        (certificate.unwrap().pem(), key.serialize_pem())
    }
}

/// The chart's objects for the engine gatekeeper, with these further values.
pub fn render(values: Value) -> Vec<Value> {
    let mut all = required_values();
    json_patch::merge(&mut all, &values);
    render_values(&all)
}

/// The time limit is as long as the chart allows, so that a slow machine fails no test.
pub fn required_values() -> Value {
    static CA: LazyLock<String> = LazyLock::new(|| Authority::generate().0.pem());
    json!({"engine": "gatekeeper", "variant": "enforce", "timeoutSeconds": 30, "gatekeeper": {
        "image": {"repository": "registry.test/provider"},
        "tls": {"secretName": "tls", "caBundle": *CA},
    }})
}

/// A running provider.
pub struct Deployed {
    /// Its process.
    pub daemon: Daemon,
    /// It signs the certificates of both the provider and its clients.
    pub authority: Authority,
    /// Where it serves `/validate`.
    pub port: u16,
    health_port: u16,
    root: TempDir,
}

impl Deployed {
    /// Creates the chart's `objects`, apart from Gatekeeper's own kinds and the guard, and starts the container.
    pub fn new(plane: &ControlPlane, objects: &[Value]) -> Self {
        let is_gatekeepers = |object: &Value| text(&object["apiVersion"]).contains("gatekeeper.sh");
        plane.api.ensure(&[namespace("gatekeeper-system")]);
        for object in
            objects.iter().filter(|object| !is_gatekeepers(object) && !is_admission_policy(object))
        {
            let path = format!("{}?fieldValidation=Strict", plane.api.collection(object));
            let reply = plane.api.send("POST", &path, object);
            assert!(reply.is_ok() || reply.code == 409, "{}", reply.body);
        }
        plane.api.wait_for_rbac();

        let (root, authority) = (TempDir::new().unwrap(), Authority::generate());
        let (port, health_port) = (free_port(), free_port());
        let settings = text(&only(objects, "ConfigMap")["data"]["settings.json"]);
        mount(&root, "settings/settings.json", settings);
        mount_certificates(&root, &authority);
        let mut provider = container(&root, objects, port, health_port);
        let account =
            text(&only(objects, "Deployment")["spec"]["template"]["spec"]["serviceAccountName"]);
        provider.env("KUBECONFIG", plane.service_account_kubeconfig("gatekeeper-system", account));
        let mut daemon = Daemon::start(&mut provider, &root.path().join("log"));
        daemon.wait_for_port(health_port);
        Self { daemon, authority, port, health_port, root }
    }

    /// A client that presents `identity`.
    pub fn client(&self, identity: Option<&(String, String)>) -> Api {
        let identity = identity.map(|(certificate, key)| (certificate.as_str(), key.as_str()));
        Api::with_certificate(
            format!("https://127.0.0.1:{}", self.port),
            &self.authority.0.pem(),
            "",
            identity,
        )
    }

    /// A client that the provider accepts.
    pub fn as_gatekeeper(&self) -> Api {
        self.client(Some(&self.authority.issue(GATEKEEPER)))
    }

    /// A client of the probes and the metrics.
    pub fn health(&self) -> Api {
        Api::new(format!("http://127.0.0.1:{}", self.health_port), &self.authority.0.pem(), "")
    }

    /// Replaces the serving certificate and the client CA.
    pub fn rotate(&mut self) {
        self.authority = Authority::generate();
        mount_certificates(&self.root, &self.authority);
    }

    /// Replaces the serving key with text that is no key.
    pub fn spoil_the_key(&self) {
        mount(&self.root, "tls/tls.key", "hunter2");
    }

    /// What it has printed so far.
    pub fn log(&self) -> String {
        fs::read_to_string(self.root.path().join("log")).unwrap()
    }
}

/// Writes a file of the container's volumes.
pub fn mount(root: &TempDir, file: &str, contents: &str) {
    let path = root.path().join("etc/provider").join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

/// Writes a serving certificate from `authority`, and trusts its clients.
pub fn mount_certificates(root: &TempDir, authority: &Authority) {
    let (certificate, key) = authority.issue("127.0.0.1");
    mount(root, "tls/tls.crt", &certificate);
    mount(root, "tls/tls.key", &key);
    mount(root, "client/ca.crt", &authority.0.pem());
}

/// The container's command, with the image unpacked into `root`, and on loopback.
pub fn container(root: &TempDir, objects: &[Value], port: u16, health_port: u16) -> Command {
    let mut provider = command(unpack_image(root));
    let container = &only(objects, "Deployment")["spec"]["template"]["spec"]["containers"][0];
    provider.env_clear().args(items(&container["args"]).iter().map(|argument| {
        text(argument)
            .replace("0.0.0.0:8443", &format!("127.0.0.1:{port}"))
            .replace("0.0.0.0:8080", &format!("127.0.0.1:{health_port}"))
            .replace("=/etc/", &format!("={}/etc/", root.path().display()))
    }));
    provider
}

/// Unpacks the built image into `root`, and returns its entry point.
pub fn unpack_image(root: &TempDir) -> PathBuf {
    let fetch = |what| {
        output(command("oras").args(["manifest", what, "--oci-layout", "dist/image:latest"]))
    };
    let [manifest, config] = ["fetch", "fetch-config"].map(|what| testkit::yaml(&fetch(what)));
    assert_eq!(config["config"]["User"], "65532:65532");
    let layer =
        format!("dist/image/blobs/{}", text(&manifest["layers"][0]["digest"]).replace(':', "/"));
    output(
        command("tar")
            .args(["--extract", "--gzip", "--file", &layer, "--directory"])
            .arg(root.path()),
    );
    root.path().join(text(&config["config"]["Entrypoint"][0]).trim_start_matches('/'))
}
