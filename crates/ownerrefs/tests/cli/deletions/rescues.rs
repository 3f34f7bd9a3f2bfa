//! Stuck deletions with data below them, ended by the printed steps beside the real controllers.
//! No provisioner runs, so a volume with the policy `Delete` stays `Released` where it would be destroyed.

use fastrand::Rng;
use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::{definition, namespace, reference_to},
    eventually, in_parallel, items,
    objects::*,
    seed, text, until, yaml,
};

use super::{OnCall, commands, held, on, stored};

/// In every fourth graph, the steps that save data are passed over.
fn is_careless(number: usize) -> bool {
    number % 4 == 3
}

/// Stores owners, claims and pods in a namespace, and starts deletions that finalizers hold before any claim goes.
fn plant(cluster: &OnCall, number: usize) {
    let (api, name) = (&cluster.plane.api, format!("g{number}"));
    let mut random = Rng::with_seed(seed() * 1000 + number as u64);
    let hold = json!([format!("{name}.farm.example/hold")]);
    let cascade = ["Background", "Foreground", "Namespace"][number % 3];
    api.ensure(&[namespace(&name)]);
    let mut owners: Vec<Value> = Vec::new();
    let some_of = |owners: &[Value], random: &mut Rng| -> Vec<Value> {
        let count = random.usize(1..=2);
        random
            .choose_multiple(owners, count)
            .into_iter()
            .map(|it| reference_to(it, random.bool()))
            .collect()
    };
    for index in 0..random.usize(2..=4) {
        let mut owner = config_map(&name, &format!("owner-{index}"));
        match index == 0 || random.u8(..3) == 0 {
            true => owner["metadata"]["finalizers"] = hold.clone(),
            false => owner = owned(owner, &some_of(&owners, &mut random)),
        }
        owners.push(api.create(&owner).ok());
    }
    for index in 0..random.usize(1..=2) {
        let disk = format!("disk-{index}");
        let [_, claim] = cluster.bind(owned(claim(&name, &disk), &some_of(&owners, &mut random)));
        cluster.wait_for_phase(&claim, "Bound");
        if cascade != "Background" || random.bool() {
            let pod = pod_on_claim(api, &name, &disk, &disk);
            let references = if random.bool() { some_of(&owners, &mut random) } else { Vec::new() };
            let finalizers = if cascade == "Background" { json!([]) } else { hold.clone() };
            api.patch(
                &pod,
                "",
                &json!({"metadata": {"ownerReferences": references, "finalizers": finalizers}}),
            )
            .ok();
            if random.bool() {
                api.delete(&claim, "Background").ok();
            }
        }
    }
    if cascade == "Namespace" {
        api.delete(&namespace(&name), "Background").ok();
        // Its other contents wait until the pods are gone.
        let pod = object("v1", "Pod", &name, "disk-0");
        return until("the namespace controller", || {
            api.get(&pod).ok()["metadata"]["deletionTimestamp"].is_string()
        });
    }
    for root in owners.iter().filter(|it| it["metadata"]["finalizers"].is_array()) {
        api.delete(root, cascade).ok();
    }
}

fn seeded_graphs(cluster: &OnCall) {
    let (api, numbers) = (&cluster.plane.api, Vec::from_iter(0..testkit::size(12, 60)));
    in_parallel(12, &numbers, |&number| plant(cluster, number));
    let graph_of = |text: &str| {
        numbers
            .iter()
            .copied()
            .find(|it| text.contains(&format!("/g{it}-")) || text.contains(&format!("-n g{it} ")))
    };
    let mut announced = String::new();
    eventually("the steps to end every deletion", || {
        let printed = cluster.ownerrefs("audit").stdout;
        for (step, line) in commands(&printed)
            .filter(|(_, line)| !line.contains(" describe ") && !line.contains(" get "))
        {
            let is_saving = step.starts_with("save first");
            if is_saving {
                announced += &format!("{line}\n");
            }
            // An earlier step may have removed the object, and then the command fails.
            if !(is_saving && graph_of(line).is_some_and(is_careless)) {
                cluster.shell(line).output().unwrap();
            }
        }
        if printed == "no findings\n" { Ok(()) } else { Err(printed) }
    });
    let volumes = eventually("the volumes of the claims that went", || {
        let (volumes, claims) = (
            api.list("v1", "PersistentVolume", ""),
            api.get_path("/api/v1/persistentvolumeclaims").ok(),
        );
        let bound = volumes.iter().filter(|it| it["status"]["phase"] == "Bound").count();
        if bound == items(&claims["items"]).len() { Ok(volumes) } else { Err(bound) }
    });
    let released = volumes.iter().filter(|it| it["status"]["phase"] != "Bound");
    let (lost, saved): (Vec<_>, Vec<_>) =
        released.partition(|it| it["spec"]["persistentVolumeReclaimPolicy"] == "Delete");
    for volume in &lost {
        let name = format!("/{} ", text(&volume["metadata"]["name"]));
        assert!(
            graph_of(&name).is_some_and(is_careless) && announced.contains(&name),
            "{name} was lost: {announced}"
        );
    }
    assert!(!lost.is_empty() && !saved.is_empty() && lost.len() + saved.len() < volumes.len());
}

/// Bare CRDs stand in for these operators, so only the effect of each command on the object is seen.
const TERMINATING: &str = "
- {apiVersion: x.example/v1, kind: Db, metadata: {name: milk, finalizers: [finalizer.managedresource.crossplane.io]}, spec: {managementPolicies: ['*']}}
- {apiVersion: x.example/v1, kind: Db, metadata: {name: eggs, labels: {kustomize.toolkit.fluxcd.io/name: infra, kustomize.toolkit.fluxcd.io/namespace: field}, finalizers: [finalizers.rds.services.k8s.aws/Db]}}
- {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps, finalizers: [finalizers.fluxcd.io]}, spec: {prune: true},
   status: {inventory: {entries: [{id: field_of-flux__Secret}]}}}
- {apiVersion: argoproj.io/v1, kind: Application, metadata: {name: shop, finalizers: [resources-finalizer.argocd.argoproj.io, resources-finalizer.argocd.argoproj.io/background]},
   status: {resources: [{kind: Secret, namespace: field, name: of-argo}]}}
- {apiVersion: v1, kind: Secret, metadata: {name: key, finalizers: [farm.example/keep]}}
";

fn other_savings(cluster: &OnCall) {
    let api = &cluster.plane.api;
    api.ensure(&["of-flux", "of-argo"].map(|name| object("v1", "Secret", "field", name)));
    let applier = api
        .create(&object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "field", "infra"))
        .ok();
    for mut object in items(&yaml(TERMINATING)).to_vec() {
        object["metadata"]["namespace"] = "barn".into();
        api.create(&object).ok();
        if object["status"].is_object() {
            api.patch(&object, "status", &json!({"status": object["status"]})).ok();
        }
        api.delete(&object, "Background").ok();
    }
    assert_mentions(
        &cluster.ownerrefs("impact application/shop -n barn").stdout,
        &["field/of-argo"],
    );
    let printed = cluster.ownerrefs("audit -n barn").stdout;
    assert_eq!(printed.matches("data would be lost").count(), 5, "{printed}");
    cluster.follow(&printed, "save first");
    assert_eq!(api.get(&applier).ok()["spec"]["suspend"], true);
    assert_eq!(api.get(&object("argoproj.io/v1", "Application", "barn", "shop")).code, 404);
    let printed = cluster.ownerrefs("audit -n barn").stdout;
    assert_eq!(printed.matches("data would be lost").count(), 1, "{printed}");
    let copy =
        std::fs::read_to_string(cluster.scratch.0.path().join("saved-objects.json")).unwrap();
    assert_eq!(yaml(&copy)["metadata"]["name"], "key");
    cluster.follow(&printed, "take care");
    cluster.follow(&printed, "last resort");
}

fn other_evidence(cluster: &OnCall) {
    let api = &cluster.plane.api;
    let owner = api.create(&config_map("barn", "meters")).ok();
    let dependent = |name: &str| {
        let mut dependent = owned(config_map("barn", name), &[reference_to(&owner, true)]);
        dependent["metadata"]["finalizers"] = json!(["farm.example/slow"]);
        api.create(&dependent).ok()
    };
    dependent("first");
    let deleted = api.delete(&owner, "Foreground").ok()["metadata"]["deletionTimestamp"].clone();
    let mut names = (0..).map(|index| format!("again-{index}"));
    until("a later second", || {
        dependent(&names.next().unwrap())["metadata"]["creationTimestamp"] != deleted
    });
    cluster.follow(&cluster.ownerrefs("audit cm/meters -n barn").stdout, "An operator creates");
    api.wait_until_gone(&owner);

    let job = api.create(&workload("Job", "field", "probe")).ok();
    until("the Job's pod", || !pods_of(api, "field", "probe").is_empty());
    api.delete(&job, "Orphan").ok();
    api.wait_until_gone(&job);
    cluster.follow(&cluster.ownerrefs("audit -n field").stdout, "Delete the pods");
    until("the pod to go", || pods_of(api, "field", "probe").is_empty());

    let pasted = testkit::read(
        "crates/ownerrefs/tests/cli/deletions/reports/only-the-namespace-was-pasted.yaml",
    );
    cluster.scratch.write("pasted", pasted.replace("herds.farm.example", "dbs.x.example"));
    cluster.follow(&cluster.ownerrefs("audit --from pasted").stdout, "Look at what is left");
}

/// These commands are printed for files, and run on objects of the same names.
fn other_commands(cluster: &OnCall) {
    let api = &cluster.plane.api;
    let follow = |objects: &[Value], words| cluster.follow(&on(objects, "audit").stdout, words);
    let [left, right] = ["left", "right"].map(|name| api.create(&config_map("field", name)).ok());
    let ring = [(&left, &right), (&right, &left)].map(|(object, owner)| {
        api.patch(object, "", &set_references(&[reference_to(owner, false)])).ok()
    });
    follow(&ring, "Remove the reference that is wrong");
    assert!(ring.iter().any(|it| api.get(it).ok()["metadata"]["ownerReferences"].is_null()));

    let waiting = held(stored("v1", "ConfigMap", "field/top", ""), &["foregroundDeletion"]);
    follow(std::slice::from_ref(&waiting), "kube-controller-manager");
    let mut mutating =
        object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "", "defaults");
    api.create(&mutating).ok();
    mutating["webhooks"] =
        yaml("[{name: w, rules: [{apiGroups: [''], resources: ['*'], operations: [UPDATE]}]}]");
    follow(&[waiting, mutating], "puts the finalizer back");

    let set = api.create(&object("argoproj.io/v1", "ApplicationSet", "field", "shops")).ok();
    let mut application = owned(
        object("argoproj.io/v1", "Application", "field", "one"),
        &[reference_to(&set, false)],
    );
    application["metadata"]["finalizers"] = json!(["resources-finalizer.argocd.argoproj.io"]);
    let mut application = api.create(&application).ok();
    application["status"] = yaml("resources: [{kind: Secret, namespace: barn, name: key}]");
    let ending = held(stored("v1", "Namespace", "field", ""), &["farm.example/hold"]);
    follow(
        &[ending, set.clone(), application.clone(), stored("v1", "Secret", "barn/key", "")],
        "save first",
    );
    api.wait_until_gone(&set);
    let metadata = &api.get(&application).ok()["metadata"];
    assert_eq!(json!([metadata["finalizers"], metadata["deletionTimestamp"]]), json!([null, null]));

    let mut content = object("snapshot.storage.k8s.io/v1", "VolumeSnapshotContent", "", "nightly");
    content["spec"] = yaml("deletionPolicy: Delete");
    follow(&[held(api.create(&content).ok(), &["farm.example/hold"])], "set Retain");
    assert_eq!(api.get(&content).ok()["spec"]["deletionPolicy"], "Retain");
}

#[test]
fn no_step_loses_data_without_saying_so() {
    let crds = [
        "x.example, kind: Db, plural: dbs",
        "kustomize.toolkit.fluxcd.io, kind: Kustomization, plural: kustomizations",
        "argoproj.io, kind: Application, plural: applications",
        "snapshot.storage.k8s.io, kind: VolumeSnapshotContent, plural: volumesnapshotcontents, scope: Cluster",
        "argoproj.io, kind: ApplicationSet, plural: applicationsets",
    ];
    let mut crds = crds.map(|rest| definition(&yaml(&format!("{{group: {rest}}}"))));
    crds[3]["metadata"]["annotations"] = yaml("api-approved.kubernetes.io: unapproved");
    let cluster = OnCall::start(&[&crds[..], &[namespace("barn"), namespace("field")]].concat());
    seeded_graphs(&cluster);
    other_savings(&cluster);
    other_evidence(&cluster);
    other_commands(&cluster);
}
