//! `ownerrefs guard`, beside the real controllers. No provisioner runs, so a volume is lost if it is released with `Delete`.

use std::{thread, time::Duration};

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::{namespace, reference_to},
    eventually, in_parallel, items,
    objects::*,
    process::{built, output},
    text, until, yaml,
};

use super::OnCall;

const SAVED: &str = "owner-references-policy/kept";

fn status(cluster: &OnCall) -> Value {
    cluster.ownerrefs("guard status -o json").json()
}

fn kept_claim(cluster: &OnCall, space: &str, name: &str, cascade: &str) -> [Value; 2] {
    let api = &cluster.plane.api;
    let owner = api.create(&config_map(space, name)).ok();
    let claim = api.create(&owned(claim(space, name), &[reference_to(&owner, true)])).ok();
    api.delete(&owner, cascade).ok();
    [owner, claim]
}

fn assert_untouched(cluster: &OnCall, claim: &Value) {
    assert_eq!(cluster.plane.api.get(claim).ok()["metadata"].get("deletionTimestamp"), None);
}

#[test]
fn status_says_what_is_protected_before_and_after_the_install() {
    let cluster = OnCall::start(&["barn", "preview", "vault"].map(namespace));
    let api = &cluster.plane.api;
    cluster.run("kubectl label ns preview owner-references-policy/protect=false && kubectl label ns vault owner-references-policy/protect=true");
    let job = api.create(&workload("Job", "barn", "import")).ok();
    api.ensure(&[
        owned(claim("barn", "scratch"), &[reference_to(&job, false)]),
        claim("preview", "data"),
    ]);
    cluster.bind(claim("vault", "data"));
    let counts = [
        "1 locked claim\n  1: its Namespace's label is true (reclaim policy: 1 Delete)",
        "1 guarded claim",
        "1 unprotected claim\n  1: its Namespace's label is false",
        "batch/v1 Job looks routine",
    ];
    let before = cluster.ownerrefs("guard status");
    assert_mentions(&before.stdout, &[&["The guard is not in force"][..], &counts].concat());

    cluster.install_guard("{}");
    let after = cluster.ownerrefs("guard status --list");
    assert_mentions(
        &after.stdout,
        &[
            &["persistentvolumeclaims, everywhere", "\"vault/data\"", "nothing is being kept"][..],
            &counts,
        ]
        .concat(),
    );
    assert_eq!((before.code, after.code), (0, 0));

    kept_claim(&cluster, "barn", "ledger", "Background");
    assert_eq!(
        [cluster.ownerrefs("guard status").code, cluster.ownerrefs("guard status -n vault").code],
        [1, 0]
    );
    cluster.run("kubectl get ns,pv,pvc,cm,jobs,validatingadmissionpolicies,validatingadmissionpolicybindings -A -o yaml >dump.yaml");
    assert_eq!(cluster.ownerrefs("guard status -o json --from dump.yaml").json(), status(&cluster));
    cluster.run("kubectl get ns,pvc,validatingadmissionpolicies,validatingadmissionpolicybindings -A -o yaml >part.yaml");
    let partial = cluster.ownerrefs("guard status --from part.yaml");
    assert!(partial.code == 2 && partial.stderr.contains("the owners of"), "{}", partial.stderr);
}

#[test]
fn keep_ends_a_foreground_deletion_lets_a_statefulset_scale_and_leaves_the_choices() {
    let cluster = OnCall::start(&[namespace("barn")]);
    let api = &cluster.plane.api;
    cluster.install_guard("{}");
    let [waiting, blocking] = kept_claim(&cluster, "barn", "blocking", "Foreground");
    let [_, dropped] = kept_claim(&cluster, "barn", "dropped", "Background");
    let mut set = stateful_set("barn", "db", &[]);
    json_patch::merge(
        &mut set,
        &yaml("spec: {replicas: 1, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}"),
    );
    set["spec"]["volumeClaimTemplates"][0]["metadata"]["labels"] =
        json!({"owner-references-policy/protect": "true"});
    api.create(&set).ok();
    let pods = || pods_of(api, "barn", "db").len();
    until("the pod", || pods() == 1);
    let replica = api.get(&claim("barn", "data-db-0")).ok();
    api.patch(&set, "", &json!({"spec": {"replicas": 0}})).ok();
    until("the scale-down", || pods() == 0);
    api.patch(&set, "", &json!({"spec": {"replicas": 1}})).ok();
    assert_mentions(
        &cluster.ownerrefs("audit").stdout,
        &["[cannotScale]: StatefulSet \"barn/db\""],
    );
    assert_eq!(pods(), 0);

    let versions = || {
        Vec::from_iter(
            api.list("v1", "PersistentVolumeClaim", "barn").iter().map(|it| it["metadata"].clone()),
        )
    };
    let before = versions();
    assert_mentions(&cluster.ownerrefs("guard keep --dry-run").stdout, &["3 would be made safe"]);
    assert_eq!(versions(), before);
    assert_mentions(
        &cluster.ownerrefs("guard keep").stdout,
        &["3 made safe, and 0 left in danger"],
    );
    api.wait_until_gone(&waiting);
    until("the replica", || pods() == 1);
    assert_eq!(api.get(&replica).ok()["metadata"]["uid"], replica["metadata"]["uid"]);
    let after = versions();
    assert_mentions(&cluster.ownerrefs("guard keep").stdout, &["0 made safe"]);
    assert_eq!((versions(), cluster.ownerrefs("guard status").code), (after, 0));
    assert_eq!(cluster.run(&format!("kubectl get pvc -A -l {SAVED} -o name")).lines().count(), 3);
    assert_eq!(
        cluster
            .run("kubectl get events -A --field-selector reason=KeptByGuard -o name")
            .lines()
            .count(),
        3
    );

    let recreated = api.create(&config_map("barn", "blocking")).ok();
    cluster.follow(&cluster.ownerrefs("audit pvc/blocking -n barn").stdout, "To hand it");
    assert_eq!(
        api.get(&blocking).ok()["metadata"]["ownerReferences"],
        json!([reference_to(&recreated, true)])
    );
    cluster.follow(&cluster.ownerrefs("audit pvc/dropped -n barn").stdout, "To let it go");
    api.wait_until_gone(&dropped);
    cluster.follow(&cluster.ownerrefs("audit pvc/data-db-0 -n barn").stdout, "To keep it as it is");
    assert_untouched(&cluster, &replica);
    assert_eq!(cluster.ownerrefs("audit").stdout, "no findings\n");
}

#[test]
fn remove_loses_nothing_although_keep_is_killed_and_owners_keep_going() {
    let cluster = OnCall::start(&["barn", "field"].map(namespace));
    let (api, count) = (&cluster.plane.api, testkit::size(100, 500));
    cluster.install_guard("{}");
    let mut claims = in_parallel(4, &Vec::from_iter(0..count), |index| {
        let [owner, claim] = kept_claim(
            &cluster,
            "barn",
            &format!("c{index}"),
            ["Background", "Foreground"][index % 2],
        );
        if index % 10 == 0 {
            api.create(&config_map("barn", text(&owner["metadata"]["name"]))).ok();
        }
        claim
    });
    let in_field = in_parallel(5, &[0, 1, 2, 3, 4], |index| {
        let mut claim = claim("field", &format!("f{index}"));
        json_patch::merge(
            &mut claim,
            &yaml("metadata: {labels: {db: pg}, annotations: {serial: '1'}}"),
        );
        let bound = cluster.bind(claim);
        cluster.wait_for_phase(&bound[1], "Bound");
        bound
    });
    api.delete(&namespace("field"), "Background").ok();

    // Each run is killed later than the one before, until one has saved something.
    let saved = || {
        api.list("v1", "PersistentVolumeClaim", "barn")
            .iter()
            .filter(|it| it["metadata"]["ownerReferences"].is_null())
            .count()
    };
    for step in 1.. {
        let mut keep = cluster
            .scratch
            .command("guard keep")
            .env("KUBECONFIG", &cluster.kubeconfig)
            .spawn()
            .unwrap();
        thread::sleep(Duration::from_millis(150 * step));
        keep.kill().unwrap();
        keep.wait().unwrap();
        if saved() > 0 {
            break;
        }
    }
    let removed = thread::scope(|scope| {
        let remove = scope.spawn(|| cluster.ownerrefs("guard remove"));
        for index in 0..20 {
            let [_, claim] = kept_claim(&cluster, "barn", &format!("late{index}"), "Background");
            claims.push(claim);
            thread::sleep(Duration::from_millis(50));
        }
        remove.join().unwrap()
    });
    assert_eq!(removed.code, 0, "{}{}", removed.stdout, removed.stderr);
    assert_mentions(&removed.stdout, &["the Helm release \"guard\", which puts it back"]);
    assert_eq!(
        cluster.run(
            "kubectl get validatingadmissionpolicies,validatingadmissionpolicybindings -o name"
        ),
        ""
    );

    api.wait_until_gone(&namespace("field"));
    for claim in &claims {
        let metadata = &api.get(claim).ok()["metadata"];
        assert_eq!(
            json!([
                metadata["ownerReferences"],
                metadata["deletionTimestamp"],
                metadata["labels"][SAVED]
            ]),
            json!([null, null, "true"])
        );
    }
    api.ensure(&[namespace("field")]);
    in_field.iter().for_each(|[volume, _]| cluster.wait_for_phase(volume, "Released"));
    cluster.follow(&cluster.ownerrefs("audit").stdout, "To make its claim again");
    for [volume, claim] in &in_field {
        cluster.wait_for_phase(claim, "Bound");
        let again = api.get(claim).ok();
        let found = json!([
            again["spec"]["volumeName"],
            again["metadata"]["labels"],
            again["metadata"]["annotations"]["serial"]
        ]);
        assert_eq!(found, json!([volume["metadata"]["name"], {"db": "pg"}, "1"]));
    }
}

#[test]
fn the_guard_stays_while_something_would_be_lost() {
    let cluster = OnCall::start(&["barn", "field"].map(namespace));
    let api = &cluster.plane.api;
    cluster.install_guard("{}");
    let mut owner = config_map("barn", "slow");
    owner["metadata"]["finalizers"] = json!(["farm.example/hold"]);
    let owner = api.create(&owner).ok();
    let ledger = api.create(&owned(claim("barn", "ledger"), &[reference_to(&owner, false)])).ok();
    api.delete(&owner, "Background").ok();
    let refused = cluster.ownerrefs("guard remove --dry-run");
    assert_mentions(
        &refused.stdout,
        &["the guard stays", "under way would take PersistentVolumeClaim \"barn/ledger\""],
    );
    api.patch(&owner, "", &set_finalizers(&[])).ok();
    assert_mentions(
        &cluster.ownerrefs("impact validatingadmissionpolicy/owner-references-guard").stdout,
        &["\"barn/ledger\" would be deleted, since the guard"],
    );

    // An admission policy stands in for any failure of a write.
    let refusal = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-events}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [events], operations: [CREATE]}]}
  validations: [{expression: 'false'}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: no-events},
 spec: {policyName: no-events, validationActions: [Deny]}}";
    let refusal = testkit::documents(refusal);
    api.ensure(&refusal);
    let takes_events = || api.dry_run().create(&object("v1", "Event", "default", "e")).is_ok();
    until("the refusal", || !takes_events());
    assert_mentions(
        &cluster.ownerrefs("guard remove").stdout,
        &["NOT known to be safe", "the guard stays"],
    );
    api.delete(&refusal[1], "Background").ok();
    until("the refusal to end", takes_events);

    cluster.run("kubectl -n field create secret generic key --from-literal a=b && kubectl -n field label secret key owner-references-policy/protect=true");
    api.delete(&namespace("field"), "Background").ok();
    let refused = cluster.ownerrefs("guard remove");
    assert_mentions(
        &refused.stdout,
        &["finished marking it", "Secret \"field/key\" is NOT known to be safe", "the guard stays"],
    );
    assert_eq!((refused.code, &status(&cluster)["inForce"]), (1, &json!(true)));
    assert_untouched(&cluster, &ledger);

    let on_terminal = format!(
        "echo n | script --quiet --command '{} guard remove' /dev/null || true",
        built("ownerrefs").display()
    );
    assert_mentions(&output(&mut cluster.shell(&on_terminal)), &["[y/N]", "you did not confirm"]);
}

/// Each Namespace is a cluster in small, with bindings, labels and owners of its own.
#[test]
fn nothing_that_impact_calls_kept_is_deleted() {
    let cluster = OnCall::start(&[]);
    let (api, mut outcomes) = (&cluster.plane.api, [0, 0]);
    for round in 0..testkit::size(4, 12) as u64 {
        let mut random = fastrand::Rng::with_seed(testkit::seed() * 100 + round);
        let spaces = Vec::from_iter((0..25).map(|index| format!("r{round}-{index}")));
        let mut some = |one_in: u8| {
            Vec::from_iter(spaces.iter().filter(|_| random.u8(..one_in) == 0).cloned())
        };
        let (exempt, enforced) = (some(6), [some(2), some(2), vec!["default".into()]].concat());
        let values = json!({
            "enforcedNamespaces": if round % 2 == 0 { enforced } else { Vec::new() },
            "namespaceSelector": {"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["other"]}]},
            "skipResources": if round % 4 == 3 { json!(["secrets"]) } else { json!([]) },
            "settings": {
                "exempt": {"namespaces": exempt}, "disposableOwners": [{"apiVersion": "v1", "kind": "ServiceAccount"}],
                "protectedKinds": [{"apiVersion": "v1", "kind": "PersistentVolumeClaim"}, {"apiVersion": "v1", "kind": "Secret"}],
            },
        });
        cluster.install_guard(&values.to_string());
        if round % 4 == 2 {
            cluster.run("kubectl get validatingadmissionpolicybindings -o name | grep persistentvolumeclaims | xargs kubectl delete");
            let probe = api.create(&claim("default", &format!("probe{round}"))).ok();
            until("the binding to go", || cluster.try_to_collect(&probe).is_ok());
        }
        let (mut targets, mut objects) = (Vec::new(), Vec::new());
        for space in &spaces {
            let mut labelled = |mut object: Value, protect: &[&str]| {
                let labels = json!({"owner-references-policy/protect": random.choice(protect), "team": random.choice(["ours", "ours", "other"])});
                object["metadata"]["labels"] = labels;
                object
            };
            let made = labelled(namespace(space), &["true", "false", "unset", "unset"]);
            let dependents = [
                claim(space, "a"),
                claim(space, "b"),
                object("v1", "Secret", space, "c"),
                config_map(space, "d"),
            ]
            .map(|it| labelled(it, &["true", "false", "unset", "unset", "unset"]));
            api.create(&made).ok();
            let owners = [config_map(space, "top"), object("v1", "ServiceAccount", space, "run")]
                .map(|it| api.create(&it).ok());
            for dependent in dependents {
                let owners = &owners[random.choice([0..1, 0..1, 1..2, 0..2]).unwrap()];
                objects.push(
                    api.create(&owned(
                        dependent,
                        &Vec::from_iter(owners.iter().map(|it| reference_to(it, false))),
                    ))
                    .ok(),
                );
            }
            targets.extend(owners);
        }
        cluster.scratch.write_objects("targets", &targets);
        let report = cluster.ownerrefs("impact -f targets -o json").json();
        let is_among = |list: &str, object: &Value| {
            items(&report[list]).iter().any(|it| {
                it["name"] == object["metadata"]["name"]
                    && it["namespace"] == object["metadata"]["namespace"]
            })
        };
        targets.iter().for_each(|it| drop(api.delete(it, "Background").ok()));
        for object in &objects {
            let (is_kept, has_two_owners) = (
                is_among("surviving", object),
                items(&object["metadata"]["ownerReferences"]).len() > 1,
            );
            assert_ne!(is_kept, is_among("deleted", object));
            outcomes[usize::from(is_kept)] += 1;
            // With two owners, the garbage collector's order decides, and the forecast takes the worse outcome.
            if !is_kept && !has_two_owners {
                api.wait_until_gone(object);
            }
        }
        for object in objects.iter().filter(|it| is_among("surviving", it)) {
            assert_untouched(&cluster, object);
            assert_eq!(cluster.try_to_collect(object).code, 403, "{object}");
        }
        cluster.run("helm uninstall guard && kubectl delete validatingadmissionpolicies,validatingadmissionpolicybindings --all");
        eventually("the guard to go", || {
            cluster.try_to_collect(&config_map("default", "guard-probe")).into_result()
        });
    }
    assert!(outcomes.iter().all(|it| *it > 50), "{outcomes:?}");
}
