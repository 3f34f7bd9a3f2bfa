//! Does with manifests what Kubewarden's controller would, with the development host as the server.

use std::{fs, process::Command};

use serde_json::{Map, Value, json};
use testkit::{
    admission_policies::{AdmissionPolicies, is_admission_policy},
    api::Api,
    cases::namespace,
    control_plane::ControlPlane,
    items,
    process::{Daemon, built, command, free_port, fresh_module},
    text, until,
};

use crate::{PATIENT, chart};

const KINDS: [&str; 2] = ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"];
/// The name of the policy server of the guard's early refusal, and of its ServiceAccount and RBAC.
pub const EARLY_REFUSAL: &str = "owner-references-early-refusal";

/// Installed policies. Dropping this removes them.
pub struct Installation {
    api: Api,
    /// A client of the host itself.
    pub host: Api,
    url: String,
    daemon: Option<Daemon>,
    created: Vec<Value>,
    /// The second policy server, if the manifests have one.
    pub early_refusal: Option<Box<Installation>>,
    _guard: Option<AdmissionPolicies>,
}

impl Installation {
    /// Applies what `objects` has besides policies, serves the policies on 2 workers, and registers
    /// their webhooks. Evaluations get all the time they need, so that a slow machine fails no test.
    pub fn new(plane: &ControlPlane, objects: &[Value]) -> Self {
        let mut objects = objects.to_vec();
        for policy in objects.iter_mut().filter(|object| chart::is_policy(object)) {
            policy["spec"]["timeoutEvalSeconds"] = PATIENT.as_secs().into();
        }
        Self::with_timeouts(plane, &objects, &[])
    }

    /// The same, with the evaluation timeouts of Kubewarden and the policies, and further flags for the host.
    pub fn with_timeouts(plane: &ControlPlane, objects: &[Value], flags: &[&str]) -> Self {
        let (second, first): (Vec<_>, Vec<_>) = objects.iter().cloned().partition(|object| {
            let server =
                if chart::is_policy(object) { "/spec/policyServer" } else { "/metadata/name" };
            object.pointer(server).is_some_and(|name| name == EARLY_REFUSAL)
        });
        let mut installation = Self::on_development_host(plane, &first, flags);
        installation.early_refusal =
            (!second.is_empty()).then(|| Self::on_development_host(plane, &second, flags).into());
        installation
    }

    fn on_development_host(plane: &ControlPlane, objects: &[Value], flags: &[&str]) -> Self {
        let specs = chart::policies(objects)
            .map(|policy| (text(&policy["metadata"]["name"]).into(), policy["spec"].clone()));
        fs::write(plane.file("policies.json"), Value::Object(Map::from_iter(specs)).to_string())
            .unwrap();
        Self::served_by(plane, objects, |port| {
            let mut host = command(built("devhost"));
            host.arg("serve").arg(fresh_module("annotated-policy.wasm"));
            host.args(["--workers=2", &format!("--port={port}")]).args(flags);
            for (flag, file) in [
                ("--policies", "policies.json"),
                ("--cert-file", "tls.crt"),
                ("--key-file", "tls.key"),
            ] {
                host.arg(flag).arg(plane.file(file));
            }
            host
        })
    }

    /// The same, with any server that listens on the given port. It gets the policy server's kubeconfig.
    pub fn served_by(
        plane: &ControlPlane,
        objects: &[Value],
        server: impl FnOnce(u16) -> Command,
    ) -> Self {
        let (api, port) = (plane.api.clone(), free_port());
        let is_kubewardens = |object: &Value| object["apiVersion"] == "policies.kubewarden.io/v1";
        let others = objects.iter().filter(|it| !is_kubewardens(it) && !is_admission_policy(it));
        let mut created: Vec<_> = others.cloned().collect();
        api.ensure(&[namespace("kubewarden")]);
        api.ensure(&created);
        api.wait_for_rbac();
        wait_for_flow_schema(&api, objects);
        let account = &chart::only(objects, "ClusterRoleBinding")["subjects"][0];
        let kubeconfig =
            plane.service_account_kubeconfig(text(&account["namespace"]), text(&account["name"]));
        let mut daemon =
            Daemon::start(server(port).env("KUBECONFIG", kubeconfig), &plane.file("host.log"));
        daemon.wait_for_port(port);

        let url = format!("https://127.0.0.1:{port}");
        for policy in chart::policies(objects) {
            created.push(register(plane, policy, &url));
        }
        Self {
            _guard: AdmissionPolicies::among(&api, objects),
            early_refusal: None,
            api,
            host: Api::new(url.clone(), &plane.certificate(), ""),
            url,
            daemon: Some(daemon),
            created,
        }
    }

    /// Leaves registered the webhooks of exactly these policies, which the host must already serve.
    pub fn register_only(&mut self, plane: &ControlPlane, policies: &[Value]) {
        let has_name = |objects: &[Value], of: &Value| {
            objects.iter().any(|it| it["metadata"]["name"] == of["metadata"]["name"])
        };
        let is_unwanted = |object: &mut Value| {
            KINDS.contains(&text(&object["kind"])) && !has_name(policies, object)
        };
        self.created.extract_if(.., is_unwanted).for_each(|webhook| remove(&self.api, &webhook));
        for policy in policies {
            if !has_name(&self.created, policy) {
                self.created.push(register(plane, policy, &self.url));
            }
        }
    }

    /// Kills each host, and leaves the webhooks registered.
    pub fn stop_host(&mut self) {
        self.early_refusal.iter_mut().for_each(|second| second.stop_host());
        self.daemon = None;
    }

    /// How many requests have reached the host.
    pub fn reviews(&self) -> u64 {
        self.host.get_path("/counts").ok()["reviews"].as_u64().unwrap()
    }

    /// How many of them it refused or warned about.
    pub fn objections(&self) -> u64 {
        self.host.get_path("/counts").ok()["objections"].as_u64().unwrap()
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        for object in self.created.iter().rev() {
            remove(&self.api, object);
        }
    }
}

/// Registers the webhook of a policy that is served at `url`, waits until it counts, and returns its configuration.
pub fn register(plane: &ControlPlane, policy: &Value, url: &str) -> Value {
    let configuration = configuration(policy, url, &plane.ca_bundle());
    plane.api.create(&configuration).ok();
    until("the webhook to count", || is_in_force(&plane.api, &configuration));
    configuration
}

/// Deletes an object. If it is a webhook's configuration, waits until that no longer counts.
pub fn remove(api: &Api, object: &Value) {
    let reply = api.delete(object, "Background");
    assert!(reply.is_ok() || reply.code == 404, "{reply:?}");
    if KINDS.contains(&text(&object["kind"])) {
        until("the webhook to go", || !is_in_force(api, object));
    }
}

/// Waits until the API server has taken up the FlowSchema among `objects`, if there is one.
pub fn wait_for_flow_schema(api: &Api, objects: &[Value]) {
    for schema in objects.iter().filter(|object| object["kind"] == "FlowSchema") {
        until("the FlowSchema", || {
            api.get(schema).ok()["status"]["conditions"][0]["reason"] == "Found"
        });
    }
}

fn configuration(policy: &Value, url: &str, ca_bundle: &str) -> Value {
    let (name, spec) = (text(&policy["metadata"]["name"]), &policy["spec"]);
    let webhook = |name: &str, path: &str| {
        json!({
            "name": format!("{name}.kubewarden.admission"), "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "clientConfig": {"url": format!("{url}{path}"), "caBundle": ca_bundle},
        })
    };
    let mut real = webhook(&format!("clusterwide-{name}"), &format!("/validate/{name}"));
    for key in ["rules", "failurePolicy", "matchConditions", "objectSelector"] {
        real[key] = spec[key].clone();
    }
    // A slow test machine is no failure.
    real["timeoutSeconds"] = 30.into();
    let own_namespace = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kubewarden"]});
    real["namespaceSelector"] = json!({"matchExpressions": ([items(&spec["namespaceSelector"]["matchExpressions"]), &[own_namespace]].concat())});

    // It fails one labelled object, and so shows whether the API server has loaded this configuration.
    let mut sentinel = webhook("sentinel", "/nowhere");
    sentinel["objectSelector"] = json!({"matchLabels": {"sentinel": name}});
    sentinel["rules"] = json!([{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["podtemplates"], "operations": ["CREATE"]}]);
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": KINDS[usize::from(spec["mutating"] == true)],
        "metadata": {"name": name}, "webhooks": [real, sentinel],
    })
}

fn is_in_force(api: &Api, configuration: &Value) -> bool {
    let probe = json!({
        "apiVersion": "v1", "kind": "PodTemplate", "template": {"spec": {"containers": [{"name": "c", "image": "i"}]}},
        "metadata": {"name": "probe", "namespace": "default", "labels": {"sentinel": configuration["metadata"]["name"]}},
    });
    api.dry_run().create(&probe).message().contains("sentinel.kubewarden.admission")
}
