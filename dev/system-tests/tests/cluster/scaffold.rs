//! The manifest that `kwctl scaffold manifest` makes of the module's metadata, on Kubewarden's default server.

use std::sync::Barrier;

use serde_json::{Value, json};
use system_tests::installation::Installation;
use testkit::{
    api::Api,
    assert_mentions,
    cases::{self, Case, Verdict, definition, namespace},
    control_plane::{ControlPlane, Plugin},
    in_parallel, items,
    objects::*,
    rbac::grant,
    text, yaml,
};

const GRANTED_BUT_NOT_SERVED: [&str; 2] =
    ["version-defined-but-not-served", "kind-with-the-wrong-capitals"];

/// The policy, and the RBAC that the chart `kubewarden-defaults` gives its server.
fn scaffolded(allows_context: bool, mode: &str) -> Vec<Value> {
    let metadata = yaml(&testkit::read("metadata.yml"));
    let mut policy =
        object("policies.kubewarden.io/v1", "ClusterAdmissionPolicy", "", "scaffolded");
    policy["spec"] = json!({
        "rules": metadata["rules"], "mutating": metadata["mutating"], "settings": {"blockOwnerDeletion": mode},
    });
    if allows_context {
        policy["spec"]["contextAwareResources"] = metadata["contextAwareResources"].clone();
    }
    let read = |group, resource| rule(group, resource, &["get", "list", "watch"]);
    let rules = [
        read("", "namespaces"),
        read("", "pods"),
        read("", "services"),
        read("networking.k8s.io", "ingresses"),
        rule("authorization.k8s.io", "subjectaccessreviews", &["create"]),
    ];
    let account =
        json!({"kind": "ServiceAccount", "namespace": "kubewarden", "name": "policy-server"});
    [&[policy][..], &grant("kubewarden-context-watcher", &account, None, &rules)].concat()
}

fn is_shown(api: &Api, policy: &Value, case: &Case) -> bool {
    let collection = api.collection(&case.object());
    let mut listed = items(&policy["spec"]["rules"]).iter().flat_map(|it| items(&it["resources"]));
    case.subresource.is_empty() && listed.any(|it| collection.ends_with(&format!("/{}", text(it))))
}

#[test]
fn the_scaffolded_policy_judges_the_corpus_and_a_burst() {
    let (plane, cases) = (ControlPlane::start(Plugin::Off), cases::all());
    cases::install(&plane.api, &cases);
    plane
        .api
        .ensure(&[definition(&yaml("{group: cache.example.com, kind: Redis, plural: redis}"))]);
    let rules = [rule("", "configmaps", &["create"]), rule("*", "redis/finalizers", &["update"])];
    let operator = tenant(&plane.api, "operator", &rules).dry_run();

    for (allows_context, mode) in
        [(false, "deny"), (true, "deny"), (false, "mutate"), (true, "mutate")]
    {
        let objects = scaffolded(allows_context, mode);
        let _installed = Installation::new(&plane, &objects);
        let mut refusals = 0;
        for (case, reply) in cases.iter().zip(in_parallel(4, &cases, |it| it.send(&plane.api))) {
            let was_repaired = reply.warnings.concat().contains("turned off");
            let is_right = match case.expect.unwrap() {
                _ if !is_shown(&plane.api, &objects[0], case) => reply.is_ok(),
                Verdict::Allow => reply.is_ok() && !was_repaired,
                // This server cannot tell that a custom kind is not served, so a grant admits the write.
                Verdict::DenyUnknownKind if GRANTED_BUT_NOT_SERVED.contains(&&*case.name) => {
                    reply.is_ok()
                }
                Verdict::DenyDelete => reply.code == 403 || was_repaired,
                _ if mode == "mutate" => reply.is_ok() && was_repaired,
                _ => reply.message().contains("may not block"),
            };
            assert!(is_right, "{allows_context} {mode} {}: {reply:?}", case.name);
            refusals += usize::from(!reply.is_ok() || was_repaired);
        }
        assert!(refusals > cases.len() / 4, "{refusals}");

        // Each has an owner of its own, so that no answer comes from the host's cache.
        let start = Barrier::new(40);
        in_parallel(40, &Vec::from_iter(0..40), |index| {
            let owner = blocking("cache.example.com/v1", "Redis", &format!("r{index}"));
            start.wait();
            let stored = operator.create(&owned(config_map("operator", "c"), &[owner])).ok();
            assert_eq!(stored["metadata"]["ownerReferences"][0]["blockOwnerDeletion"], true);
        });
    }
}

#[test]
fn heartbeats_reviews_and_deletions_go_on_while_the_server_is_down() {
    let plane = ControlPlane::start(Plugin::Off);
    let api = &plane.api;
    api.ensure(&[namespace("shop"), config_map("shop", "stored")]);
    let (pod, node) = (pod_on_claim(api, "shop", "web", "data"), object("v1", "Node", "", "n"));
    let mut installed = Installation::new(&plane, &scaffolded(true, "deny"));
    installed.stop_host();
    assert_mentions(api.create(&config_map("shop", "new")).message(), &["failed calling webhook"]);

    let lease = object("coordination.k8s.io/v1", "Lease", "shop", "leader");
    let mut event = object("v1", "Event", "shop", "e");
    event["involvedObject"] = json!({"namespace": "shop"});
    api.ensure(&[lease.clone(), node.clone(), event]);
    api.patch(&lease, "", &json!({"spec": {"holderIdentity": "me"}})).ok();
    api.patch(&node, "status", &json!({"status": {"phase": "Running"}})).ok();
    api.patch(&pod, "status", &json!({"status": {"message": "m"}})).ok();
    api.send(
        "POST",
        "/apis/authentication.k8s.io/v1/tokenreviews",
        &json!({"spec": {"token": "t"}}),
    )
    .ok();
    assert!(!api.review(
        &json!({"user": "ann", "resourceAttributes": {"verb": "get", "resource": "pods"}})
    ));
    for object in [config_map("shop", "stored"), pod, node, namespace("shop")] {
        api.delete(&object, "Background").ok();
    }
}
