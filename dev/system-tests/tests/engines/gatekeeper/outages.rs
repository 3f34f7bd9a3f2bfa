//! A cluster must recover while the provider is down, and while Gatekeeper is.

use serde_json::json;
use system_tests::gatekeeper::{deployment::render, webhook::Webhook};
use testkit::{
    assert_mentions,
    control_plane::{ADMIN, ControlPlane, Plugin},
    eventually,
    objects::*,
    process::{command, output},
    until,
};

#[test]
fn a_cluster_can_recover_from_each_outage() {
    let mut plane = ControlPlane::start(Plugin::Off);
    plane.start_controllers();
    let admin = &plane.api;
    let user = tenant(admin, "shop", &[rule("*", "*", &["*"])]).dry_run();
    let mut webhook = Webhook::new(&plane, &render(json!({})));
    let pod = |namespace, owner_kind| {
        let mut pod = object("v1", "Pod", namespace, "pod");
        pod["spec"] = json!({"containers": [{"name": "c", "image": "i"}]});
        owned(pod, &[blocking("apps/v1", owner_kind, "web")])
    };
    let controller = admin.acting_as("system:serviceaccount:kube-system:replicaset-controller");
    let controller = controller.dry_run();
    assert_mentions(controller.create(&pod("shop", "DaemonSet")).refusal(), &["may not block"]);

    webhook.provider = None;
    admin.create(&workload("Deployment", "shop", "web")).ok();
    until("the Deployment's pod", || !pods_of(admin, "shop", "web").is_empty());
    let admitted = controller.create(&pod("shop", "ReplicaSet")).into_result().unwrap();
    assert_mentions(&admitted.warnings.concat(), &["could not check", "the provider failed"]);
    assert_mentions(user.create(&pod("shop", "ReplicaSet")).refusal(), &["the provider failed"]);

    webhook.gatekeeper = None;
    let ordinary = config_map("shop", "ordinary");
    assert_mentions(admin.create(&ordinary).message(), &["failed calling webhook"]);
    let lease = object("coordination.k8s.io/v1", "Lease", "kube-node-lease", "new");
    let node = object("v1", "Node", "", "new");
    for needed in
        [&node, &lease, &pod("kube-system", "DaemonSet"), &pod("gatekeeper-system", "ReplicaSet")]
    {
        admin.create(needed).ok();
    }
    admin.patch(&lease, "", &json!({"spec": {"holderIdentity": "new"}})).ok();
    admin.patch(&node, "status", &json!({"status": {"phase": "Running"}})).ok();

    let manual = testkit::read("docs/engines.md");
    let way_out = manual.lines().find(|line| line.starts_with("kubectl delete validatingwebhook"));
    let mut shell = command("sh");
    shell.args(["-c", way_out.unwrap()]).env("KUBECACHEDIR", plane.file("cache"));
    output(shell.env("KUBECONFIG", plane.kubeconfig(ADMIN)));
    webhook.created.clear();
    eventually("the way out", || admin.create(&ordinary).into_result());
}
