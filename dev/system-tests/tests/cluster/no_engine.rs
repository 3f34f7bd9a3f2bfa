//! `engine: kubernetes`, beyond the verdicts that `parity` and `agreement` compare.

use serde_json::{Value, json};
use system_tests::{
    authorizer::{admin_by_extra, start_with_cloud_authorizer, unanswerable},
    chart::{kustomize, render_values},
};
use testkit::{
    admission_policies::AdmissionPolicies,
    assert_mentions,
    cases::definition,
    control_plane::{ADMIN, ControlPlane, Plugin},
    eventually,
    objects::*,
    process::{command, output},
    yaml,
};

fn child(references: &[Value]) -> Value {
    owned(config_map("shop", "child"), references)
}

fn pods(count: usize) -> Vec<Value> {
    (0..count).map(|index| blocking("v1", "Pod", &format!("p{index}"))).collect()
}

#[test]
fn the_shipped_folders_apply_as_they_are_and_over_each_other() {
    let plane = ControlPlane::start(Plugin::Off);
    let user = tenant(&plane.api, "shop", &[rule("", "configmaps", &["create"])]).dry_run();
    for (variant, is_admitted) in [("warn", true), ("enforce", false), ("warn", true)] {
        output(
            command("kubectl")
                .args(["apply", "-k", &format!("deploy/kubernetes/{variant}"), "--cache-dir"])
                .arg(plane.file("cache"))
                .env("KUBECONFIG", plane.kubeconfig(ADMIN)),
        );
        let said = eventually(variant, || {
            let reply = user.create(&child(&pods(1)));
            let said = format!("{}{}", reply.message(), reply.warnings.concat());
            if reply.is_ok() == is_admitted && !said.is_empty() { Ok(said) } else { Err(reply) }
        });
        let sentence = "shop may not block the deletion of Pod \"p0\": it needs a Role in namespace shop with \
            {apiGroups: [\"\"], resources: [pods/finalizers], verbs: [update]}, or set blockOwnerDeletion to false";
        assert!(said.ends_with(sentence), "{said}");
    }
}

#[test]
fn sixteen_owners_are_judged_by_name_and_more_by_kind() {
    let plane = ControlPlane::start(Plugin::Off);
    let admin = &plane.api;
    let mut by_name = rule("", "pods/finalizers", &["update"]);
    by_name["resourceNames"] =
        (0..20).filter(|index| *index != 16).map(|index| format!("p{index}")).collect();
    let user =
        tenant(admin, "shop", &[rule("", "configmaps", &["create", "patch", "delete"]), by_name])
            .dry_run();
    let stored = admin.create(&config_map("shop", "stored")).ok();
    let _installed = AdmissionPolicies::new(admin, &kustomize("kubernetes/enforce"));
    let adopt = |references: &[Value]| user.patch(&stored, "", &set_references(references));

    adopt(&pods(16)).ok();
    let one_refused = adopt(&pods(17)[1..]);
    assert_mentions(one_refused.refusal(), &["Pod \"p16\""]);
    assert_eq!(printed_rules(one_refused.message()).len(), 1);

    let many =
        [pods(60), vec![blocking("v1", "Node", "n"), blocking("batch/v1", "Job", "j")]].concat();
    for kind in ["Pod", "Node", "Job"] {
        let too_many = adopt(&many);
        assert_mentions(
            too_many.refusal(),
            &[format!("{kind} owners, which are too many to ask about by name")],
        );
        grant_printed(admin, "shop", too_many.message());
    }
    adopt(&many).ok();

    let kinds: Vec<_> =
        (0..20).map(|index| blocking("example.com/v1", &format!("Kind{index}"), "a")).collect();
    let too_many = adopt(&kinds);
    assert_mentions(too_many.refusal(), &["too many owners", "resources: [\"*/finalizers\"]"]);
    grant_printed(admin, "shop", too_many.message());
    adopt(&kinds).ok();
}

#[test]
fn a_new_operator_is_not_locked_out_and_the_authorizer_sees_the_whole_identity() {
    let plane = start_with_cloud_authorizer(Plugin::Off);
    let admin = &plane.api;
    admin.ensure(&[definition(&yaml("{group: example.com, kind: Proxy, plural: proxies}"))]);
    let rules = [
        rule("", "configmaps", &["create"]),
        rule("example.com", "proxies/finalizers", &["update"]),
    ];
    let operator = tenant(admin, "shop", &rules).dry_run();
    {
        let _installed = AdmissionPolicies::new(admin, &kustomize("kubernetes/enforce"));
        let admitted = operator.create(&child(&[blocking("example.com/v1", "Proxy", "a")]));
        assert_mentions(
            &admitted.into_result().unwrap().warnings.concat(),
            &["example.com/v1 Proxy", "guessed", "proxies"],
        );
        let refused =
            operator.create(&child(&[blocking("example.com/v1", "Mouse", "\u{1b}[2J\n")]));
        assert_mentions(refused.refusal(), &["mouses/finalizers", "are a guess", "unprintable"]);
        admin_by_extra(admin, "shop").dry_run().create(&child(&pods(5))).ok();
        assert_mentions(
            unanswerable(&operator).create(&child(&pods(1))).refusal(),
            &["could not check whether shop may block"],
        );
    }
    let values =
        json!({"engine": "kubernetes", "variant": "enforce", "settings": {"onHostError": "allow"}});
    let _installed = AdmissionPolicies::new(admin, &render_values(&values));
    unanswerable(&operator).create(&child(&pods(1))).ok();
    operator.create(&child(&pods(1))).refusal();
}
