//! What `audit` makes of stuck deletions in files. The right answers are model-labelled.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testkit::{
    assert_mentions, items,
    objects::{blocking, owned},
    yaml,
};

use super::{example, held, on, stored};
use crate::{Scratch, each};

#[test]
fn each_example_gives_one_finding_with_its_cause_and_cure() {
    for (name, mentions) in [
        (
            "namespace-held-by-a-dead-api-service",
            &[
                r#"APIService "v1beta1.gauges.example" is not available: its Service "meters/gauges" is gone"#,
                "kubectl delete apiservices.apiregistration.k8s.io/v1beta1.gauges.example",
            ][..],
        ),
        (
            "definition-held-by-its-instances",
            &[r#"
└─ finalizer "customresourcecleanup.apiextensions.k8s.io" waits for its instances: 1 left
   └─ Herd "barn/north" (terminating)
      └─ finalizer "farm.example/cleanup" waits for its controller"#],
        ),
        (
            "webhook-left-behind-refuses-the-cure",
            &[
                r#"removing a finalizer from it is refused: ValidatingWebhookConfiguration "herd-admission""#,
                r#"Service "barn/gone" is gone"#,
                "next step: Make sure that the Service is gone",
                "kubectl delete validatingwebhookconfigurations.admissionregistration.k8s.io/herd-admission",
            ],
        ),
        (
            "two-objects-own-each-other",
            &["warning[ownershipCycle]", r#"Snapshot "barn/nightly", Dump "barn/nightly-1""#],
        ),
    ] {
        let found = on(&example(name), "audit");
        assert_mentions(&found.stdout, mentions);
        assert!(found.code == 1 && found.stdout.ends_with("\n1 finding\n"), "{}", found.stdout);
    }
}

#[test]
fn removing_a_finalizer_comes_last_and_only_for_the_innermost() {
    let report = on(&example("webhook-left-behind-refuses-the-cure"), "audit -o json").json();
    let steps = items(&report["findings"][0]["nextSteps"]);
    let last_resorts: Vec<_> = steps.iter().map(|step| &step["lastResort"]).collect();
    assert_eq!(last_resorts, [false, false, false, true]);
    assert_mentions(
        &steps[3].to_string(),
        &["does not clean up", "patch herds.farm.example/north"],
    );
}

#[test]
fn a_namespace_alone_tells_what_its_conditions_name() {
    let mut objects = example("namespace-held-by-a-dead-api-service");
    objects.truncate(1);
    objects[0]["status"]["conditions"].as_array_mut().unwrap().extend([
        yaml("{type: NamespaceContentRemaining, status: 'True', message: 'Some resources are remaining: herds.farm.example has 1 resource instances'}"),
        yaml(r#"{type: NamespaceDeletionContentFailure, status: 'True', message: 'admission webhook "keep.example" denied the request: s3cret'}"#),
    ]);
    let shown = on(&objects, "audit ns/scratch").stdout;
    assert_mentions(
        &shown,
        &[
            r#"APIService "v1beta1.gauges.example""#,
            "kubectl get herds.farm.example -n scratch",
            "\"keep.example\"",
        ],
    );
    assert!(!shown.contains("s3cret"), "{shown}");
}

#[test]
fn kubernetes_own_api_is_never_offered_for_deletion() {
    let mut objects = example("namespace-held-by-a-dead-api-service");
    objects[0]["status"]["conditions"][0]["message"] = "discovery failed: apps/v1".into();
    let shown = on(&objects[..1], "audit").stdout;
    assert!(shown.contains("terminating") && !shown.contains("APIService"), "{shown}");
}

#[test]
fn a_webhook_is_named_only_if_it_would_refuse() {
    let service = |fields| stored("v1", "Service", "barn/gone", fields);
    let slice = |ready| {
        let fields = format!(
            "metadata: {{labels: {{kubernetes.io/service-name: gone}}}}, endpoints: [{{conditions: {{ready: {ready}}}}}]"
        );
        stored("discovery.k8s.io/v1", "EndpointSlice", "barn/gone-1", &fields)
    };
    let rule = |fields: &str| {
        let mut rule =
            yaml("{apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*/*']}");
        json_patch::merge(&mut rule, &yaml(fields));
        json!({"rules": [rule]})
    };
    for (change, others, is_named) in [
        (rule("{}"), vec![], true),
        (rule("{apiVersions: [v2]}"), vec![], true),
        (rule("{operations: [CREATE]}"), vec![], false),
        (rule("{resources: [herds/status]}"), vec![], false),
        (rule("{apiGroups: ['']}"), vec![], false),
        (rule("{scope: Cluster}"), vec![], false),
        (yaml("failurePolicy: Ignore"), vec![], false),
        (yaml("objectSelector: {matchLabels: {a: b}}"), vec![], false),
        (
            yaml("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: barn}}"),
            vec![],
            true,
        ),
        (
            yaml("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: else}}"),
            vec![],
            false,
        ),
        (json!({}), vec![service("")], false),
        (json!({}), vec![service(""), slice(true)], false),
        (json!({}), vec![service(""), slice(false)], true),
    ] {
        let mut objects = example("webhook-left-behind-refuses-the-cure");
        json_patch::merge(&mut objects[3]["webhooks"][0], &change);
        let shown = on(&[objects, others].concat(), "audit").stdout;
        assert_eq!(shown.contains("herd-admission"), is_named, "{change}: {shown}");
    }
}

#[test]
fn a_dead_conversion_webhook_explains_garbage_that_stays() {
    let mut objects = example("what-goes-if-i-delete-this");
    objects[1] = stored("v1", "Service", "barn/other", "");
    objects[0]["spec"]["conversion"] =
        yaml("{strategy: Webhook, webhook: {clientConfig: {service: {namespace: a, name: b}}}}");
    for (stored_versions, is_named) in [(json!(["v1alpha1", "v1"]), true), (json!(["v1"]), false)] {
        objects[0]["status"] = json!({"storedVersions": stored_versions});
        let shown = on(&objects, "audit").stdout;
        assert_eq!(shown.contains("the garbage collector may be stalled"), is_named, "{shown}");
    }
}

fn pod(deleted: SignedDuration) -> Value {
    let mut pod = stored(
        "v1",
        "Pod",
        "shop/web",
        "spec: {nodeName: n1, volumes: [{name: a, persistentVolumeClaim: {claimName: disk}}]}",
    );
    pod["metadata"]["deletionTimestamp"] = (Timestamp::now() + deleted).to_string().into();
    pod["metadata"]["deletionGracePeriodSeconds"] = 7200.into();
    pod
}

#[test]
fn a_deletion_that_only_waits_out_a_grace_period_is_no_finding() {
    let claim = held(
        stored("v1", "PersistentVolumeClaim", "shop/disk", ""),
        &["kubernetes.io/pvc-protection"],
    );
    let namespace = held(stored("v1", "Namespace", "shop", ""), &[]);
    let graceful = [namespace, claim, pod(SignedDuration::from_hours(1))];
    assert_eq!(on(&graceful, "audit").stdout, "no findings\n");
    assert_mentions(&on(&graceful, "audit po/web").stderr, &["within a grace period"]);

    // It was deleted three hours ago.
    let overdue = [pod(SignedDuration::from_hours(-1))];
    for (age, code) in [("0", 1), ("2h30m", 1), ("4h", 0), ("1d", 0), ("soon", 2)] {
        assert_eq!(on(&overdue, &format!("audit --older-than {age}")).code, code, "{age}");
    }
}

#[test]
fn a_pod_is_followed_to_its_node() {
    let node = |name, ready| {
        stored(
            "v1",
            "Node",
            name,
            &format!("status: {{conditions: [{{type: Ready, status: '{ready}'}}]}}"),
        )
    };
    for (node, mentions) in [
        (node("n1", "Unknown"), [r#"Node "n1" is not ready"#, "last resort: Once you are sure"]),
        (node("n2", "True"), [r#"Node "n1" is gone"#, "next step: Once you are sure"]),
        (node("n1", "True"), ["yet to confirm", "next step: See why the kubelet"]),
    ] {
        assert_mentions(
            &on(&[pod(SignedDuration::from_hours(-1)), node], "audit").stdout,
            &mentions,
        );
    }
}

#[test]
fn a_version_that_the_crd_does_not_serve_is_certain() {
    let mut objects = example("what-goes-if-i-delete-this");
    objects[1] = held(objects[1].clone(), &["foregroundDeletion"]);
    objects[2]["metadata"]["ownerReferences"][0]["apiVersion"] = "farm.example/v1alpha1".into();
    let report = on(&objects, "audit -o json").json();
    assert_eq!(each(&report, "/rule"), ["ownerKindNotServed", "terminating"]);
    assert_eq!(each(&report, "/likelihood")[0], "certain");
    assert_mentions(&each(&report, "/heldBy")[1], &["cannot look up its owner"]);
    assert_eq!(each(&on(&objects[1..], "audit -o json").json(), "/likelihood")[0], "possible");
}

#[test]
fn objects_that_share_a_uid_give_a_line_each() {
    let twin = |index| {
        let twin = stored("v1", "ConfigMap", &format!("shop/c{index}"), "metadata: {uid: same}");
        held(owned(twin, &[blocking("v1", "ConfigMap", "same")]), &["foregroundDeletion"])
    };
    let lines = on(&(0..3000).map(twin).collect::<Vec<_>>(), "audit").stdout.lines().count();
    assert!((6000..15_000).contains(&lines), "{lines}");
}

#[test]
fn no_output_lets_a_name_act_on_a_terminal() {
    let name = "a\u{9b}\u{202e}\u{fffe}\u{7f}'$(x)";
    let mut odd = held(stored("v1", "PersistentVolumeClaim", "shop/odd", ""), &[name]);
    (odd["metadata"]["name"], odd["metadata"]["namespace"]) = (name.into(), name.into());
    let odd = owned(odd, &[blocking("v1", "Namespace", "top"), blocking(name, name, name)]);
    let scratch = Scratch::new();
    scratch.write("dump", json!([stored("v1", "Namespace", "top", ""), odd]).to_string());
    for command in ["audit", "impact ns/top --cascade foreground"] {
        for format in ["text", "json", "sarif", "rbac"] {
            let shown = scratch.run(&format!("{command} --from dump -o {format}"));
            let all = shown.stdout + &shown.stderr;
            assert!(
                shown.code == 1 && !all.contains(['\u{9b}', '\u{202e}', '\u{fffe}', '\u{7f}']),
                "{all:?}"
            );
        }
    }
    assert_eq!(each(&scratch.run("audit --from dump -o json").json(), "/object/name")[0], name);
}

#[test]
fn each_command_judges_its_own_accepted_findings() {
    let scratch = Scratch::new();
    scratch.write_objects("dump", &example("two-objects-own-each-other"));
    let accept = |subject: &str| {
        let entries = format!(
            "[{{rule: ownershipCycle, {subject}, reason: r}}, {{rule: missingFinalizersRule, account: a, reason: r}}]"
        );
        scratch.write(".ownerrefs.yaml", format!("accept: {entries}"));
        each(&scratch.run("audit --from dump -o json").json(), "/rule")
    };
    assert_eq!(accept("resource: dumps"), ["ownershipCycle", "unusedAcceptance"]);
    assert_eq!(accept("namespace: field"), ["ownershipCycle", "unusedAcceptance"]);
    assert_eq!(accept("resource: snapshots.farm.example, namespace: barn, name: nightly"), [""; 0]);
    assert_eq!(scratch.run("audit --from dump").stdout, "no findings; 1 accepted\n");
    let unused = each(&scratch.run("lint dump -o json").json(), "/message");
    assert!(unused.len() == 1 && unused[0].contains("missingFinalizersRule"), "{unused:?}");
}
