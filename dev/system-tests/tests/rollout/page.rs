//! The steps of docs/rollout.md, with its own commands and audit policy.

use serde_json::json;
use system_tests::{chart::kustomize, installation::Installation};
use testkit::{
    assert_mentions,
    control_plane::{GUEST, Plugin},
    items,
    objects::{pods_of, rule, workload},
    until,
};

use crate::{Farm, GROUP, grants, reconciles};

const MISSING: [&str; 3] = [
    "barns busy barns/finalizers update",
    "barns quiet barns/finalizers update",
    "herds * herds/finalizers update",
];

pub fn audit_policy() -> String {
    let page = testkit::read("docs/rollout.md");
    let mut blocks = page.split("```yaml\n").filter_map(|block| block.split("```").next());
    blocks.find(|it| it.starts_with("apiVersion: audit.k8s.io")).unwrap().into()
}

#[test]
fn two_of_three_operators_get_their_grants_and_enforce_then_refuses_nothing() {
    let page = testkit::read("docs/rollout.md");
    let step = |line: &'static str| {
        assert!(page.lines().any(|written| written == line), "docs/rollout.md lacks: {line}");
        line
    };
    let mut farm = Farm::start(Plugin::Off, &audit_policy());
    // Kubernetes' own references must not be put down to an operator.
    farm.plane.start_controllers();
    farm.plane.api.create(&workload("Deployment", "busy", "web")).ok();
    until("a pod", || !pods_of(&farm.plane.api, "busy", "web").is_empty());

    // Each may write the others' Services, and the first also reads the second's owners.
    let nosy = [
        rule(GROUP, "barns", &["get", "watch"]),
        rule("apps", "replicasets", &["get"]),
        rule("", "pods", &["create"]),
    ];
    let granted = [rule(GROUP, "silos/finalizers", &["update"])];
    let operators = [
        ("Herd", farm.operator("herds", &[], &[&reconciles("herds")[..], &nosy].concat())),
        ("Barn", farm.operator("barns", &["busy", "quiet"], &reconciles("barns"))),
        ("Silo", farm.operator("silos", &[], &[&reconciles("silos")[..], &granted].concat())),
    ];
    let admitted = |namespace: &str, round: &str| {
        operators.each_ref().map(|(kind, api)| {
            api.create(&farm.service(&format!("{}-{round}", kind.to_lowercase()), kind, namespace))
                .is_ok()
        })
    };

    assert!(farm.shell(step("ownerrefs kinds > kinds.yaml")).status.success());
    assert_mentions(
        &std::fs::read_to_string(farm.plane.file("kinds.yaml")).unwrap(),
        &["resource: herds"],
    );

    let warn = Installation::new(&farm.plane, &kustomize("warn"));
    assert_eq!(admitted("busy", "warned"), [true; 3]);
    for line in [step("ownerrefs lint --live"), step("ownerrefs lint --live --audit-log audit.log")]
    {
        let report = farm.report(line);
        assert_eq!(
            (grants(&report), items(&report["findings"]).len()),
            (MISSING.map(Into::into).into(), 2),
            "{report:#}"
        );
    }
    // The shipped role and the manual's role for custom kinds see the same, and everything but Secrets.
    let manual = testkit::read("docs/ownerrefs.md")
        .replace("--serviceaccount monitoring:ownerrefs", &format!("--user {GUEST}"));
    let blocks = manual.split("```sh\n").filter_map(|block| block.split("```").next());
    for block in blocks.filter(|block| block.contains("create clusterrolebinding")) {
        let applied =
            farm.shell(&block.replace("deploy", &testkit::path("deploy").to_string_lossy()));
        assert!(applied.status.success(), "{applied:?}");
    }
    farm.plane.api.wait_for_rbac();
    let as_reader = format!("--kubeconfig {}", farm.plane.kubeconfig(GUEST).display());
    assert_eq!(grants(&farm.report(&format!("ownerrefs lint --live {as_reader}"))), MISSING);
    let unlisted = &farm.report(&format!("ownerrefs audit {as_reader}"))["unlisted"];
    assert!(items(unlisted).len() == 1 && unlisted.to_string().contains("secrets"), "{unlisted}");
    let audit = farm.shell(&format!("ownerrefs audit deployment/web -n busy {as_reader}"));
    assert!(audit.status.success(), "{audit:?}");
    let owners =
        farm.shell(&format!("ownerrefs kinds --owners-only --check kinds.yaml {as_reader}"));
    assert!(owners.status.success(), "{owners:?}");
    // The log alone knows nothing of the quiet namespace, and says so.
    let alone = farm.report("ownerrefs lint --audit-log audit.log");
    assert_eq!(grants(&alone), [MISSING[0], MISSING[2]]);
    assert_mentions(&alone["notes"].to_string(), &["quiet are not covered"]);
    let sarif: serde_json::Value =
        serde_json::from_slice(&farm.shell("ownerrefs lint --live -o sarif").stdout).unwrap();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "cluster/busy/Service/barn-warned");
    drop(warn);

    let repair = Installation::new(&farm.plane, &kustomize("repair"));
    assert_eq!(admitted("busy", "repaired"), [true; 3]);
    let repaired = farm.report("ownerrefs lint --audit-log audit.log")["repaired"].clone();
    let names: Vec<_> = items(&repaired).iter().map(|object| &object["name"]).collect();
    assert_eq!(names, [&json!("barn-repaired"), &json!("herd-repaired")]);
    drop(repair);

    let _enforce = Installation::new(&farm.plane, &kustomize("enforce"));
    assert_eq!(admitted("busy", "refused"), [false, false, true]);
    farm.assert_every_export_agrees("");
    farm.shell(step("ownerrefs lint --live --audit-log audit.log -o rbac > grants.yaml"));
    farm.apply("grants.yaml");
    // The policy server remembers its answers for a few seconds.
    for (kind, api) in &operators {
        until("the answer to expire", || {
            api.dry_run().create(&farm.service("probe", kind, "busy")).is_ok()
        });
    }
    assert_eq!([admitted("busy", "granted"), admitted("quiet", "granted")], [[true; 3]; 2]);
    let last = farm.shell("ownerrefs lint --live --audit-log audit.log");
    assert!(last.status.success(), "{}", String::from_utf8_lossy(&last.stdout));
    let generated = farm.shell(step(
        "kubectl get clusterroles,clusterrolebindings,roles,rolebindings -A -l owner-references-policy/generated-by=ownerrefs",
    ));
    assert_eq!(String::from_utf8_lossy(&generated.stdout).matches("k8s.io/ownerrefs-").count(), 6);
}
