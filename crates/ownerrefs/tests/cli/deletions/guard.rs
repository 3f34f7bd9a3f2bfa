//! What the chart's deletion guard keeps, and the commands that `audit` prints for it.

use serde_json::{Value, json};
use testkit::{
    assert_mentions,
    cases::{namespace, reference_to},
    documents, eventually,
    objects::*,
    process::{command, output},
    until,
};

use super::OnCall;

const COLLECTOR: &str = "system:serviceaccount:kube-system:generic-garbage-collector";

fn audit(cluster: &OnCall, arguments: &str, mentions: &str) -> String {
    eventually(mentions, || {
        let printed = cluster.ownerrefs(&format!("audit {arguments}")).stdout;
        if printed.contains(mentions) { Ok(printed) } else { Err(printed) }
    })
}

#[test]
fn each_printed_command_does_what_it_says() {
    let values = "engine=kubernetes,variant=enforce,settings.cascadingDeletion=deny";
    let chart = output(
        command("helm").args(["template", "--set", values]).arg(testkit::path("deploy/chart")),
    );
    let cluster =
        OnCall::start(&[documents(&chart), vec![namespace("barn"), namespace("field")]].concat());
    let api = &cluster.plane.api;
    let plant = |name: &str| -> [Value; 3] {
        let owner = api.create(&config_map("barn", name)).ok();
        let [volume, claim] =
            cluster.bind(owned(claim("barn", name), &[reference_to(&owner, true)]));
        [owner, volume, claim]
    };
    let [kept, handed, dropped] = ["kept", "handed", "dropped"].map(plant);
    let [volume, saved] = cluster.bind(claim("field", "saved"));
    [&kept[2], &handed[2], &dropped[2], &saved]
        .iter()
        .for_each(|it| cluster.wait_for_phase(it, "Bound"));
    let as_collector = json!({"apiVersion": "v1", "kind": "DeleteOptions", "dryRun": ["All"]});
    until("the guard", || {
        api.acting_as(COLLECTOR)
            .send("DELETE", &api.path(&saved, ""), &as_collector)
            .message()
            .contains("is protected")
    });
    assert_mentions(
        &cluster.ownerrefs("impact cm/kept -n barn").stdout,
        &["would be kept by the deletion guard"],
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
    cluster.follow(&audit(&cluster, "ns/field", "keptByGuard"), "To save the volume");
    api.wait_until_gone(&namespace("field"));
    api.ensure(&[namespace("field"), claim("field", "saved")]);
    cluster.wait_for_phase(&saved, "Bound");
    assert_eq!(api.get(&saved).ok()["spec"]["volumeName"], volume["metadata"]["name"]);
}
