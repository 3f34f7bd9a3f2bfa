//! Logs with bodies and without the policy. The built-in plugin is the judge of what they must show.

use serde_json::{Value, json};
use testkit::{
    api::Api,
    assert_mentions,
    cases::wait_for_plugin,
    control_plane::Plugin,
    items,
    objects::{owned, rule, set_references},
};

use crate::{Farm, GROUP, grants, reconciles, writes_at};

/// Makes an operator for each sort of write, and has it write. Returns who was refused.
fn act(farm: &Farm) -> Vec<&'static str> {
    type Write = fn(&Api, &Value, &Value) -> bool;
    let relabel: Write = |api, stored, _| {
        let mut labelled = stored.clone();
        labelled["metadata"]["labels"] = json!({"a": "b"});
        api.send("PUT", &api.path(stored, ""), &labelled).is_ok()
    };
    let adopt: Write = |api, stored, herd| {
        api.patch(stored, "", &set_references(std::slice::from_ref(herd))).is_ok()
    };
    let release: Write = |api, stored, _| {
        api.send("PUT", &api.path(stored, ""), &owned(stored.clone(), &[])).is_ok()
    };
    let finalizers = [rule(GROUP, "herds/finalizers", &["update"])];
    let herd = farm.reference("Herd", "busy");

    let mut refused = Vec::new();
    let maker = farm.operator("maker", &[], &reconciles("herds"));
    refused
        .extend((!maker.create(&farm.service("made", "Herd", "busy")).is_ok()).then_some("maker"));
    for (name, is_owned, write) in
        [("labeller", true, relabel), ("adopter", false, adopt), ("releaser", true, release)]
    {
        let api = farm.operator(
            name,
            &[],
            &[&reconciles("herds")[..], &finalizers[..usize::from(name == "adopter")]].concat(),
        );
        let service = farm.service(name, "Herd", "busy");
        let stored =
            farm.plane.api.create(&if is_owned { service } else { owned(service, &[]) }).ok();
        refused.extend((!write(&api, &stored, &herd)).then_some(name));
    }
    refused
}

const MISSING: [&str; 3] =
    ["adopter * services delete", "maker * herds/finalizers update", "releaser * services delete"];

#[test]
fn bodies_show_what_the_plugin_would_refuse() {
    let farm = Farm::start(Plugin::Off, &writes_at("Request"));
    assert_eq!(act(&farm), [""; 0]);
    let report = farm.report("ownerrefs lint --live --audit-log audit.log --likelihood certain");
    assert_eq!(grants(&report), MISSING, "{report:#}");
    farm.assert_every_export_agrees("--live");

    farm.operator("applier", &[], &reconciles("silos"));
    std::fs::write(
        farm.plane.file("service.json"),
        farm.service("applied", "Silo", "quiet").to_string(),
    )
    .unwrap();
    let apply = "kubectl apply --server-side --validate=false -f service.json --as system:serviceaccount:ops:applier";
    assert!(farm.shell(apply).status.success());
    let report = farm.report("ownerrefs lint --live --audit-log audit.log --likelihood certain");
    assert!(grants(&report).contains(&"applier * silos/finalizers update".into()), "{report:#}");

    // The administrator's writes stand for a test suite's.
    let judged_as = |name: &str| {
        let account = format!("system:serviceaccount:ops:{name}");
        let only_admin = "grep '\"username\":\"admin\"' audit.log | gzip";
        grants(&farm.report(&format!(
            "{only_admin} | ownerrefs lint --live --audit-log - --likelihood certain --as {account}"
        )))
    };
    assert_eq!(judged_as("labeller"), ["labeller * herds/finalizers update"]);
    assert_eq!(judged_as("adopter"), [""; 0]);
}

#[test]
fn the_plugins_refusals_are_read_at_level_metadata() {
    let farm = Farm::start(Plugin::On, &writes_at("Metadata"));
    wait_for_plugin(&farm.plane.api, &farm.definitions);
    assert_eq!(act(&farm), ["maker", "adopter", "releaser"]);

    // The plugin does not name the owner, so the account's rules have to.
    let line = "grep -v plugin-probe audit.log | ownerrefs lint --audit-log -";
    let alone = farm.report(line);
    assert_eq!(grants(&alone), [MISSING[0], MISSING[2]]);
    let refusal =
        items(&alone["findings"]).iter().find(|finding| finding["rule"] == "refusedWrite");
    assert_mentions(&refusal.unwrap()["message"].to_string(), &["ops:maker", "level Request"]);
    assert_eq!(grants(&farm.report(&format!("{line} --live --likelihood likely"))), MISSING);
}
