//! What the chart's deletion guard keeps, and the commands that `audit` prints for it.

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::{namespace, reference_to},
    eventually,
    objects::*,
    until,
};

use super::OnCall;

fn audit(cluster: &OnCall, arguments: &str, mentions: &str) -> String {
    eventually(mentions, || {
        let printed = cluster.ownerrefs(&format!("audit {arguments}")).stdout;
        if printed.contains(mentions) { Ok(printed) } else { Err(printed) }
    })
}

#[test]
fn each_printed_command_does_what_it_says() {
    let cluster = OnCall::start(&[namespace("barn"), namespace("field")]);
    cluster.install_guard("{}");
    let api = &cluster.plane.api;
    let plant = |name: &str| -> [Value; 3] {
        let owner = api.create(&config_map("barn", name)).ok();
        let [volume, claim] =
            cluster.bind(owned(claim("barn", name), &[reference_to(&owner, true)]));
        [owner, volume, claim]
    };
    let [kept, handed, dropped] = ["kept", "handed", "dropped"].map(plant);
    let mut labelled = claim("field", "saved");
    json_patch::merge(
        &mut labelled,
        &json!({"metadata": {"labels": {"db": "pg"}, "annotations": {"serial": "1"}}}),
    );
    let [volume, saved] = cluster.bind(labelled);
    [&kept[2], &handed[2], &dropped[2], &saved]
        .iter()
        .for_each(|it| cluster.wait_for_phase(it, "Bound"));
    assert_mentions(
        &cluster.ownerrefs("impact cm/kept -n barn").stdout,
        &[
            "would be kept by the deletion guard",
            "without the deletion guard:",
            "2 more would be deleted",
        ],
    );

    cluster.scratch.write_objects("export", &[handed[0].clone(), handed[2].clone()]);
    let restore = || cluster.ownerrefs("check export --as ann --as-group system:masters");
    assert_eq!(restore().stdout, "admitted: the policy admits 2 objects\n");

    api.delete(&namespace("field"), "Background").ok();
    for ([owner, ..], cascade) in
        [(&kept, "Foreground"), (&handed, "Background"), (&dropped, "Background")]
    {
        api.delete(owner, cascade).ok();
    }
    cluster.follow(&audit(&cluster, "cm/kept -n barn", "keptByGuard"), "To keep it for good");
    api.wait_until_gone(&kept[0]);
    assert!(api.get(&kept[2]).ok()["metadata"]["ownerReferences"].is_null());

    let printed = audit(&cluster, "pvc/handed -n barn", "its owner ConfigMap \"handed\" is gone");
    assert_mentions(&restore().stdout, &["error[ownerRecreated]", "gets a new UID"]);
    let (_, hand_over) =
        super::commands(&printed).find(|(step, _)| step.contains("To hand it")).unwrap();
    assert!(!cluster.shell(hand_over).output().unwrap().status.success());
    let recreated = api.create(&config_map("barn", "handed")).ok();
    cluster.follow(&printed, "To hand it");
    assert_eq!(
        api.get(&handed[2]).ok()["metadata"]["ownerReferences"],
        json!([reference_to(&recreated, true)])
    );

    cluster.follow(&audit(&cluster, "pvc/dropped -n barn", "This loses the data"), "To let it go");
    cluster.wait_for_phase(&dropped[1], "Released");
    assert_eq!(cluster.ownerrefs("audit -n barn").stdout, "no findings\n");

    // The Namespace alone tells of the claim, too.
    until("the refusal", || {
        api.get(&namespace("field")).ok()["status"].to_string().contains("is protected")
    });
    cluster.scratch.write("pasted", api.get(&namespace("field")).ok().to_string());
    audit(
        &cluster,
        "--from pasted",
        "the deletion guard keeps PersistentVolumeClaim \"field/saved\"",
    );
    let printed = audit(&cluster, "ns/field", "keptByGuard");
    cluster.follow(&printed, "To save the volume");
    api.wait_until_gone(&namespace("field"));
    // Pasting the rescue again must not empty the copy.
    let (_, rescue) =
        super::commands(&printed).find(|(step, _)| step.contains("To save the volume")).unwrap();
    assert!(!cluster.shell(rescue).output().unwrap().status.success());
    api.ensure(&[namespace("field")]);
    cluster.follow(&printed, "make the claim again");
    cluster.wait_for_phase(&saved, "Bound");
    let again = api.get(&saved).ok();
    assert_eq!(
        json!([
            again["spec"]["volumeName"],
            again["metadata"]["labels"]["db"],
            again["metadata"]["annotations"]["serial"]
        ]),
        json!([volume["metadata"]["name"], "pg", "1"])
    );

    let mut locked = claim("barn", "data-db-0");
    locked["metadata"]["labels"] = json!({"owner-references-policy/protect": "true"});
    let locked = api.create(&owned(locked, &[blocking("v1", "Pod", "db-0")])).ok();
    let mut set = stateful_set("barn", "db", &[]);
    set["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({"whenScaled": "Delete"});
    api.create(&set).ok();
    cluster.follow(&audit(&cluster, "-n barn", "cannotScale"), "To give the replica");
    until("the replica", || !pods_of(api, "barn", "db").is_empty());
    assert_eq!(api.get(&locked).ok()["metadata"]["uid"], locked["metadata"]["uid"]);
}

#[test]
fn a_volume_that_was_deleted_by_mistake_is_made_again_under_its_claim() {
    let cluster = OnCall::start(&[namespace("barn")]);
    let api = &cluster.plane.api;
    let [volume, claim] = cluster.bind(claim("barn", "ledger"));
    cluster.wait_for_phase(&claim, "Bound");
    api.delete(&volume, "Background").ok();
    let printed = audit(&cluster, "", "make its PersistentVolume again");
    assert!(!printed.contains("kubectl delete"), "{printed}");
    cluster.follow(&printed, "next step");
    [&volume, &claim].iter().for_each(|it| cluster.wait_for_phase(it, "Bound"));
    let again = api.get(&volume).ok();
    assert_eq!(
        (&again["spec"]["csi"], &again["spec"]["claimRef"]["uid"]),
        (&volume["spec"]["csi"], &claim["metadata"]["uid"])
    );
    assert_eq!(cluster.ownerrefs("audit").stdout, "no findings\n");
}
