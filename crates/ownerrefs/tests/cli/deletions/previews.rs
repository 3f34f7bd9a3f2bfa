//! What `impact` makes of files.

use serde_json::Value;
use testkit::{
    assert_mentions,
    objects::{blocking, owned},
};

use super::{example, names, on, stored};
use crate::each;

#[test]
fn a_pvc_that_would_go_stands_out_however_the_type_is_written() {
    let mut objects = example("what-goes-if-i-delete-this");
    objects[0]["spec"]["names"]["shortNames"] = ["rec"].into();
    for written in [
        "recovery/",
        "Recovery/",
        "recoveries ",
        "rec/",
        "rec.farm/",
        "recoveries.farm.example/",
        "Recovery.v1.farm.example/",
    ] {
        let shown = on(&objects, &format!("impact {written}last-week -n barn"));
        assert_mentions(
            &shown.stdout,
            &["\n└─ PersistentVolumeClaim \"barn/machine-disk\" would be deleted [DATA LOSS]\n"],
        );
        assert_eq!(shown.code, 1);
    }
    let orphaning = on(&objects, "impact rec/last-week --cascade orphan -o json");
    assert_eq!(
        (orphaning.code, names(&orphaning.json(), "orphaned")),
        (0, vec!["machine-disk".into()])
    );

    for (arguments, cause) in [
        ("recovery", "expected TYPE/NAME"),
        ("recovery.other.example/last-week", "no resource type"),
        ("recovery/next-week", "do not hold recoveries.farm.example \"next-week\""),
        ("recovery/last-week -n field", "in namespace \"field\""),
    ] {
        let failed = on(&objects, &format!("impact {arguments}"));
        assert_mentions(&failed.stderr, &[cause]);
        assert_eq!(failed.code, 2);
    }
}

fn under_top(object: Value) -> Value {
    owned(object, &[blocking("v1", "ConfigMap", "top")])
}

fn preview(others: &[Value]) -> Value {
    let objects = [&[stored("v1", "ConfigMap", "a/top", "")], others].concat();
    on(&objects, "impact cm/top -o json").json()
}

#[test]
fn a_volume_follows_its_reclaim_policy() {
    let claim = |fields| under_top(stored("v1", "PersistentVolumeClaim", "a/disk", fields));
    for (policy, likelihood, list) in
        [("Delete", "certain", "deleted"), ("Retain", "possible", "surviving")]
    {
        let volume = stored(
            "v1",
            "PersistentVolume",
            "pv",
            &format!("spec: {{persistentVolumeReclaimPolicy: {policy}}}"),
        );
        let report = preview(&[claim("spec: {volumeName: pv}"), volume]);
        assert_eq!(each(&report, "/likelihood"), [likelihood]);
        assert!(names(&report, list).contains(&"pv".into()), "{report}");
    }
    assert_eq!(each(&preview(&[claim("status: {phase: Pending}")]), "/rule"), [""; 0]);
}

#[test]
fn what_would_hang_is_named() {
    let claim =
        under_top(stored("v1", "PersistentVolumeClaim", "a/disk", "status: {phase: Pending}"));
    let pod = stored(
        "v1",
        "Pod",
        "a/web",
        "spec: {nodeName: n1, volumes: [{name: a, persistentVolumeClaim: {claimName: disk}}]}",
    );
    assert_mentions(
        &each(&preview(&[claim.clone(), pod.clone()]), "/message")[0],
        &["would hang", "Pod \"a/web\", which would stay"],
    );
    assert_eq!(each(&preview(&[claim, under_top(pod.clone())]), "/rule"), [""; 0]);

    let node = stored("v1", "Node", "n1", "status: {conditions: [{type: Ready, status: 'False'}]}");
    assert_mentions(
        &each(&preview(&[under_top(pod), node]), "/message")[0],
        &["Node \"n1\" is not ready"],
    );

    let guarded =
        under_top(stored("v1", "ConfigMap", "a/s", "metadata: {finalizers: [example.com/x]}"));
    assert_eq!(each(&preview(&[guarded]), "/likelihood"), ["possible"]);

    let api = "spec: {service: {namespace: a, name: api}}, status: {conditions: [{type: Available, status: 'True'}]}";
    let objects = [
        stored("v1", "Namespace", "a", ""),
        stored("v1", "Namespace", "b", ""),
        stored("v1", "Service", "a/api", ""),
        stored("apiregistration.k8s.io/v1", "APIService", "v1.example.com", api),
    ];
    assert_mentions(
        &on(&objects, "impact ns/a").stdout,
        &["APIService \"v1.example.com\" would stop answering"],
    );
    assert_eq!(on(&objects, "impact ns/b").code, 0);
    let service_alone = on(&objects, "impact svc/api");
    assert_mentions(&service_alone.stdout, &["stillNeeded", "would fail afterwards: APIService"]);
    assert_eq!(service_alone.code, 1);
}

#[test]
fn an_owner_that_may_exist_makes_the_answer_incomplete() {
    let shared = owned(
        stored("v1", "ConfigMap", "a/shared", ""),
        &[blocking("v1", "ConfigMap", "top"), blocking("v1", "Secret", "s")],
    );
    let shown = on(&[stored("v1", "ConfigMap", "a/top", ""), shared], "impact cm/top");
    assert!(shown.code == 1 && shown.stdout.starts_with("incomplete: "), "{}", shown.stdout);
    assert_mentions(&shown.stdout, &["would survive if its other owner Secret \"s\" exists"]);
}

#[test]
fn a_tree_of_any_depth_or_width_stays_readable() {
    let link = |index: usize, owner: usize| {
        owned(
            stored("v1", "ConfigMap", &format!("a/c{index}"), ""),
            &[blocking("v1", "ConfigMap", &format!("c{owner}"))],
        )
    };
    let chain: Vec<_> = (0..3000).map(|index| link((index + 1) % 3000, index)).collect();
    let shown = on(&chain, "impact cm/c0").stdout;
    assert!(
        shown.lines().all(|line| line.len() < 200)
            && shown.contains("3000 objects would be deleted")
    );
    let fan: Vec<_> = (0..100).map(|index| link(index, 0)).collect();
    assert_mentions(&on(&fan, "impact cm/c0").stdout, &["and likewise 89 more of kind ConfigMap"]);
}
