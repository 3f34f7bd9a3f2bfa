//! Ordinary writes that a request generator does not think of.

use serde_json::{Value, json};
use system_tests::{chart::only, requests::applies_with_nulls};
use testkit::{
    admission_policies::MUTATING_FLAGS,
    api::Reply,
    assert_mentions,
    cases::{self, Verdict, definition, namespace},
    control_plane::{ControlPlane, Plugin},
    eventually, in_parallel, items,
    objects::*,
    text, yaml,
};

use crate::engine::Engine;

fn variant(name: &str) -> Value {
    json!({"variant": name})
}

#[test]
fn an_apply_with_a_null_gets_the_plugins_verdict() {
    let cases = applies_with_nulls();
    let send_all = |plane: &ControlPlane| in_parallel(4, &cases, |case| case.send(&plane.api));
    let by_plugin = {
        let oracle = ControlPlane::start(Plugin::On);
        cases::install(&oracle.api, &cases);
        send_all(&oracle)
    };
    let count = |code| by_plugin.iter().filter(|reply| reply.code == code).count();
    assert!([200, 201, 403, 422].iter().all(|code| count(*code) > 3), "{by_plugin:?}");

    let plane = ControlPlane::start_with(Plugin::Off, &MUTATING_FLAGS);
    cases::install(&plane.api, &cases);
    let enforcing = Engine::ALL.map(|engine| (engine, "enforce"));
    let repairing = [Engine::Kubewarden, Engine::Kubernetes].map(|engine| (engine, "repair"));
    for (engine, name) in enforcing.into_iter().chain(repairing) {
        let mut installed = engine.install(&plane, &variant(name));
        for ((case, reply), expected) in cases.iter().zip(send_all(&plane)).zip(&by_plugin) {
            let is_right = match Verdict::of_plugin(expected) {
                None => reply.code == expected.code && reply.message() == expected.message(),
                Some(Verdict::Allow) => reply.is_ok() && reply.warnings == expected.warnings,
                Some(Verdict::DenyFinalizers) if name == "repair" => reply.is_ok(),
                Some(verdict) => reply.code == 403 && verdict.agrees_with(Some(reply.message())),
            };
            assert!(
                is_right,
                "{engine:?} {name}: {:.600}\n{expected:?}\n{case:?}",
                format!("{reply:?}")
            );
        }
        // The CEL and the Rego must see for themselves that a null changes nothing.
        installed.stop_server();
        for (case, expected) in cases.iter().zip(&by_plugin) {
            if expected.is_ok() && case.grants[0]["verbs"][0] != "*" {
                case.send(&plane.api).ok();
            }
        }
    }
}

#[test]
fn long_lists_and_scaling_get_the_plugins_verdict_with_no_engine() {
    let plane = ControlPlane::start_with(Plugin::Off, &MUTATING_FLAGS);
    let admin = &plane.api;
    let user = tenant(admin, "shop", &[rule("*", "*", &["patch", "delete"])]).dry_run();
    let mut crd = definition(&yaml("{group: example.com, kind: Widget, plural: widgets}"));
    crd["spec"]["versions"][0]["subresources"]["scale"] =
        json!({"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"});
    let mut widget = object("example.com/v1", "Widget", "shop", "w");
    widget["spec"] = json!({"replicas": 1});
    let pods = Vec::from_iter((0..800).map(|index| blocking("v1", "Pod", &format!("p{index}"))));
    let [empty, long, longest] =
        [0, 400, 800].map(|count| owned(config_map("shop", &format!("c{count}")), &pods[..count]));
    admin.ensure(&[crd, empty.clone(), long.clone(), longest.clone()]);
    eventually("the new kind", || admin.create(&widget).into_result());

    for name in ["enforce", "repair"] {
        let _installed = Engine::Kubernetes.install(&plane, &variant(name));
        for stored in [&long, &longest] {
            let rest = &items(&stored["metadata"]["ownerReferences"])[1..];
            let admitted = user.patch(stored, "", &set_references(rest)).ok();
            assert_eq!(items(&admitted["metadata"]["ownerReferences"]), rest);
        }
        let scaled = json!({"metadata": {"ownerReferences": [pods[0]]}, "spec": {"replicas": 2}});
        user.patch(&widget, "scale", &scaled).ok();

        // The API server drops duplicates after the repair, which found too many owners to ask about.
        for copies in [17, 1001] {
            let padded = user.patch(&empty, "", &set_references(&vec![pods[0].clone(); copies]));
            assert_mentions(padded.refusal(), &["may not block"]);
        }
        // The mark that says so is never stored.
        admin.grant("owner", None, &[rule("", "*", &["create", "update"])]);
        let many = [&pods[..20], &[blocking("v1", "Node", "n")]].concat();
        let created = admin.acting_as("owner").create(&owned(config_map("shop", name), &many)).ok();
        assert_eq!(created["metadata"].get("selfLink"), None);
    }
}

#[test]
fn the_recommended_resources_are_skipped_and_no_others() {
    let manual = testkit::read("docs/engines.md");
    let mut values = yaml(manual.lines().find(|line| line.starts_with("skipResources:")).unwrap());
    values["skipResources"].as_array_mut().unwrap().push("deployments.apps/status".into());
    values["variant"] = "enforce".into();
    let plane = ControlPlane::start(Plugin::Off);
    let user = tenant(&plane.api, "shop", &[rule("*", "*", &["create", "patch"])]).dry_run();
    let [deployment, set] = ["Deployment", "ReplicaSet"].map(|kind| workload(kind, "shop", "w"));
    let mut pod = pod_on_claim(&plane.api, "shop", "pod", "disk");
    pod = plane.api.patch(&pod, "", &set_finalizers(&["orphan"])).ok();
    plane.api.ensure(&[deployment.clone(), set.clone()]);
    let owners = [blocking("v1", "Pod", "p")];
    let is_checked =
        |reply: Reply| reply.code == 403 || !reply.into_result().unwrap().warnings.is_empty();
    for engine in Engine::ALL {
        let _installed = engine.install(&plane, &values);
        let lease = owned(object("coordination.k8s.io/v1", "Lease", "shop", "l"), &owners);
        let checked = [
            user.create(&lease),
            user.patch(&pod, "status", &set_finalizers(&[])),
            user.patch(&deployment, "status", &set_references(&owners)),
            user.patch(&pod, "", &set_finalizers(&[])),
            user.patch(&deployment, "", &set_references(&owners)),
            user.patch(&set, "status", &set_references(&owners)),
        ];
        assert_eq!(checked.map(is_checked), [false, false, false, true, true, true], "{engine:?}");
    }
}

/// GKE configures the ResourceQuota plugin in this way.
#[test]
fn our_servers_pods_start_where_their_priority_class_needs_a_quota() {
    let config = "{apiVersion: apiserver.config.k8s.io/v1, kind: AdmissionConfiguration, plugins: [
      {name: ResourceQuota, configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: ResourceQuotaConfiguration,
        limitedResources: [{resource: pods, matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}]}]}}]}";
    let flag = "--admission-control-config-file";
    let mut plane =
        ControlPlane::start_with_file(Plugin::Off, flag, &yaml(config).to_string(), &[]);
    plane.start_controllers();
    let dedicated = Engine::Kubewarden.render(&yaml("policyServer: {create: true, image: i}"));
    let provider = Engine::Gatekeeper.render(&json!({}));
    for (objects, spec) in [
        (&dedicated, &only(&dedicated, "PolicyServer")["spec"]),
        (&provider, &only(&provider, "Deployment")["spec"]["template"]["spec"]),
    ] {
        let space = text(&only(objects, "ServiceAccount")["metadata"]["namespace"]);
        let mut pod = object("v1", "Pod", space, "server");
        pod["spec"] = json!({"priorityClassName": spec["priorityClassName"], "containers": [{"name": "c", "image": "i"}]});
        plane.api.ensure(&[namespace(space)]);
        assert_mentions(plane.api.create(&pod).message(), &["insufficient quota"]);
        plane.api.create(only(objects, "ResourceQuota")).ok();
        eventually("the quota to count", || plane.api.create(&pod).into_result());
    }
}
