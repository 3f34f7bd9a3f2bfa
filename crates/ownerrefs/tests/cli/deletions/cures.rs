//! Stuck deletions on a real cluster, each ended by the commands that `audit` prints.

use serde_json::{Value, json};
use testkit::{
    api::Api,
    assert_mentions,
    cases::{definition, namespace, reference_to},
    control_plane::{ADMIN, ControlPlane, Plugin},
    eventually, items,
    objects::*,
    process::{command, output},
    text, until, yaml,
};

use crate::Scratch;

struct Cluster {
    api: Api,
    scratch: Scratch,
    kubeconfig: String,
}

/// How far down the printed steps to go.
#[derive(PartialEq)]
enum Steps {
    Safe,
    All,
}

impl Cluster {
    /// Waits until the audit of `object` mentions the causes, runs its commands, and waits for the deletion.
    #[track_caller]
    fn cure(&self, object: &Value, causes: &[&str], steps: Steps) {
        let [name, namespace] = ["name", "namespace"].map(|key| text(&object["metadata"][key]));
        let audit = format!(
            "audit {}/{name} --namespace={namespace} --kubeconfig {}",
            text(&object["kind"]),
            self.kubeconfig
        );
        let shown = eventually("the cause", || {
            let shown = self.scratch.run(&audit);
            if causes.iter().all(|it| shown.stdout.contains(it)) {
                Ok(shown.stdout)
            } else {
                Err(shown.stdout + &shown.stderr)
            }
        });
        let printed = shown
            .lines()
            .take_while(|line| steps == Steps::All || !line.starts_with("last resort"));
        for line in printed.filter(|line| line.starts_with("    kubectl ")) {
            output(
                command("bash")
                    .args(["-o", "pipefail", "-c", line])
                    .env("HOME", self.scratch.0.path()),
            );
        }
        self.api.wait_until_gone(object);
    }

    /// A custom resource with the finalizers of an operator that is gone.
    fn abandoned(&self, kind: &str, name: &str) -> Value {
        let mut object = object("farm.example/v1", kind, "default", name);
        object["metadata"]["finalizers"] = json!(["farm.example/clean-up", "farm.example/bill"]);
        self.api
            .send(
                "POST",
                &format!("{}?fieldManager=farm-operator", self.api.collection(&object)),
                &object,
            )
            .ok()
    }

    fn removed_operator(&self) {
        let herd = self.abandoned("Herd", "north");
        self.api.delete(&herd, "Background").ok();
        self.cure(&herd, &["field manager \"farm-operator\""], Steps::All);
    }

    fn stuck_crd(&self, crd: &Value) {
        ["east", "west"].iter().for_each(|name| drop(self.abandoned("Stall", name)));
        self.api.delete(crd, "Background").ok();
        self.cure(
            crd,
            &["Stall \"default/east\" (terminating)", "Stall \"default/west\" (terminating)"],
            Steps::All,
        );
    }

    fn dead_webhook(&self) {
        let mut configuration = object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "",
            "left-behind",
        );
        let dead = yaml(
            "{name: dead.farm.example, sideEffects: None, admissionReviewVersions: [v1], objectSelector: {matchLabels: {farm: a}},
            clientConfig: {service: {namespace: farm, name: gone}},
            rules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [DELETE]}]}",
        );
        let other = yaml(
            "{name: other.farm.example, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:1'}}",
        );
        configuration["webhooks"] = json!([other, dead]);
        let owner = self.api.create(&config_map("default", "owner")).ok();
        let mut dependent =
            owned(config_map("default", "dependent"), &[reference_to(&owner, true)]);
        dependent["metadata"]["labels"] = json!({"farm": "a"});
        self.api.ensure(&[dependent.clone(), configuration.clone()]);
        let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "dryRun": ["All"]});
        until("the webhook", || {
            !self.api.send("DELETE", &self.api.path(&dependent, ""), &options).is_ok()
        });
        self.api.delete(&owner, "Foreground").ok();
        self.cure(
            &owner,
            &["its deletion is refused", "\"left-behind\"", "Service \"farm/gone\" is gone\n"],
            Steps::Safe,
        );
        assert_eq!(items(&self.api.get(&configuration).ok()["webhooks"]).len(), 1);
    }

    fn pvc_in_use(&self) {
        let disk = self.api.create(&claim("default", "disk")).ok();
        pod_on_claim(&self.api, "default", "backup", "disk");
        self.api.delete(&disk, "Background").ok();
        self.cure(&disk, &["Pod \"default/backup\" (not deleted)"], Steps::Safe);
    }

    fn dead_node(&self) {
        let node = self.api.create(&object("v1", "Node", "", "dead")).ok();
        self.api
            .patch(&node, "status", &yaml("status: {conditions: [{type: Ready, status: Unknown}]}"))
            .ok();
        let mut pod = object("v1", "Pod", "default", "stranded");
        pod["spec"] = yaml(
            "{nodeName: dead, terminationGracePeriodSeconds: 1, containers: [{name: c, image: i}]}",
        );
        self.api.delete(&self.api.create(&pod).ok(), "Background").ok();
        self.cure(&pod, &["Node \"dead\" is not ready"], Steps::All);
    }

    fn dead_api_service(&self) {
        let mut service =
            object("apiregistration.k8s.io/v1", "APIService", "", "v1beta1.gauges.example");
        service["spec"] = yaml(
            "{group: gauges.example, version: v1beta1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: meters, name: gauges}}",
        );
        let [scratch, forced] = ["scratch", "forced"].map(namespace);
        self.api.ensure(&[service, scratch.clone(), forced.clone()]);
        until("the outage", || self.api.get_path("/apis/gauges.example/v1beta1").code == 503);
        let preview =
            self.scratch.run(&format!("impact ns/scratch --kubeconfig {}", self.kubeconfig)).stdout;
        assert!(
            preview.starts_with("incomplete: could not discover gauges.example/v1beta1"),
            "{preview}"
        );
        assert_mentions(&preview, &["would hang: APIService"]);

        for namespace in [&scratch, &forced] {
            self.api.delete(namespace, "Background").ok();
        }
        until("the condition", || {
            self.api.get(&scratch).ok()["status"].to_string().contains("DiscoveryFailed")
        });
        let report = self
            .scratch
            .run(&format!("audit ns/forced -o json --kubeconfig {}", self.kubeconfig))
            .json();
        let last_resort = items(&report["findings"][0]["nextSteps"]).last().unwrap();
        output(
            command("bash")
                .args(["-c", text(&last_resort["commands"][0])])
                .env("HOME", self.scratch.0.path()),
        );
        self.api.wait_until_gone(&forced);
        self.cure(&scratch, &["APIService \"v1beta1.gauges.example\" is not available: its Service \"meters/gauges\" is gone"], Steps::Safe);
    }

    /// The object is stored in a version that is no longer the storage version.
    fn dead_conversion(&self, crd: &Value) {
        self.api.create(&object("farm.example/v1", "Pen", "default", "pen")).ok();
        let mut spec = yaml(
            "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: farm, name: gone}}}}",
        );
        spec["versions"] = crd["spec"]["versions"].clone();
        (spec["versions"][0]["storage"], spec["versions"][1]["storage"]) =
            (false.into(), true.into());
        self.api.patch(crd, "", &json!({"spec": spec})).ok();
        until("the outage", || {
            !self.api.get_path("/apis/farm.example/v2/namespaces/default/pens/pen").is_ok()
        });
        self.api.delete(crd, "Background").ok();
        self.cure(
            crd,
            &["has a conversion webhook whose Service \"farm/gone\" is gone"],
            Steps::Safe,
        );
    }
}

/// Two objects that own each other, deleted in the foreground at once while the garbage collector is not running.
fn deadlock(api: &Api) -> Value {
    let ring = ["left", "right"].map(|name| api.create(&config_map("default", name)).ok());
    for (object, owner) in ring.iter().zip(ring.iter().rev()) {
        api.patch(object, "", &set_references(&[reference_to(owner, true)])).ok();
        api.delete(object, "Foreground").ok();
    }
    ring[0].clone()
}

#[test]
fn the_printed_commands_end_each_stuck_deletion() {
    let mut plane = ControlPlane::start(Plugin::Off);
    let kubeconfig = plane.kubeconfig(ADMIN).display().to_string();
    let cluster = Cluster { api: plane.api.clone(), scratch: Scratch::new(), kubeconfig };
    let crds =
        ["Herd, plural: herds", "Stall, plural: stalls", "Pen, plural: pens, versions: [v1, v2]"]
            .map(|rest| definition(&yaml(&format!("{{group: farm.example, kind: {rest}}}"))));
    cluster.api.ensure(&crds);
    let ring = deadlock(&cluster.api);
    plane.start_controllers();

    cluster.cure(&ring, &["in a cycle"], Steps::Safe);
    cluster.removed_operator();
    cluster.stuck_crd(&crds[1]);
    cluster.dead_webhook();
    cluster.pvc_in_use();
    cluster.dead_node();
    cluster.dead_api_service();
    cluster.dead_conversion(&crds[2]);
}
