//! The policy against Kubernetes' own plugin.

use std::collections::BTreeMap;

use owner_references_policy::kinds::{built_in, owner_api};
use serde_json::{Value, json};
use system_tests::{
    chart::{kustomize, render_values, single_policy, unfiltered},
    installation::Installation,
    requests,
};
use testkit::{
    admission_policies::{AdmissionPolicies, MUTATING_FLAGS},
    api::Reply,
    assert_mentions,
    cases::{self, Case, Verdict},
    control_plane::{ControlPlane, GUEST, Plugin},
    eventually, in_parallel,
    objects::{blocking, object, owned, pod_on_claim, printed_rules, rule, tenant},
    process::{built, command, output},
    yaml,
};

fn send_all(plane: &ControlPlane, cases: &[Case]) -> Vec<Reply> {
    in_parallel(4, cases, |case| case.send(&plane.api))
}

fn refusal(reply: &Reply) -> Option<&str> {
    (!reply.is_ok()).then(|| reply.refusal())
}

/// The written cases and the generated ones share two servers, since each takes a while to fill.
#[test]
fn the_policy_decides_as_the_plugin_does() {
    let (mut cases, generated) = (cases::all(), testkit::size(400, 1200));
    cases.extend(requests::generate(testkit::seed(), generated));
    let mut definitions: Vec<_> = cases.iter().flat_map(Case::definitions).collect();
    definitions.sort_by_key(Value::to_string);
    definitions.dedup();

    let oracle = ControlPlane::start_with(Plugin::On, &MUTATING_FLAGS);
    cases::install(&oracle.api, &cases);
    let subject = ControlPlane::start(Plugin::Off);
    cases::install(&subject.api, &cases);
    cases::wait_for_plugin(&oracle.api, &definitions);

    let mut counts = BTreeMap::new();
    let by_plugin = send_all(&oracle, &cases);
    for (case, reply) in cases.iter().zip(&by_plugin) {
        let verdict =
            Verdict::of_plugin(reply).unwrap_or_else(|| panic!("{case:?}: {}", reply.body));
        assert_eq!(case.expect.unwrap_or(verdict), verdict, "{} is stale", case.name);
        *counts.entry(verdict).or_insert(0) += 1;
    }
    assert!(
        counts.len() == 4 && counts.values().all(|count| *count > generated / 40),
        "one-sided cases: {counts:?}"
    );

    let mut values = yaml(&output(
        command(built("ownerrefs")).arg("kinds").env("KUBECONFIG", subject.kubeconfig(GUEST)),
    ));
    (values["engine"], values["variant"]) = ("kubernetes".into(), "enforce".into());
    validates_alike_with_no_engine(&subject, &values, &cases, &by_plugin);
    values["variant"] = "repair".into();
    {
        let _installed = AdmissionPolicies::new(&oracle.api, &render_values(&values));
        assert_repaired(&oracle, &cases, &by_plugin, Repairs::InCel);
    }
    references_without_a_version_get_the_plugins_verdict(&oracle, &subject);

    let (cases, by_plugin): (Vec<_>, Vec<_>) =
        cases.into_iter().zip(by_plugin).filter(|(case, _)| case.reaches_webhooks()).unzip();
    validates_alike(&subject, &cases, &by_plugin);
    repairs_in_front_of_the_plugin(&oracle, &cases, &by_plugin);
    printed_rules_end_refusals(&subject, &cases);
}

fn validates_alike(plane: &ControlPlane, cases: &[Case], by_plugin: &[Reply]) {
    let mut answers = Vec::new();
    for objects in [kustomize("enforce"), unfiltered(kustomize("enforce"))] {
        let _installed = Installation::new(plane, &objects);
        let replies = send_all(plane, cases);
        for ((case, reply), expected) in cases.iter().zip(&replies).zip(by_plugin) {
            let verdict = Verdict::of_plugin(expected).unwrap();
            assert!(
                verdict.agrees_with(refusal(reply)),
                "the plugin says {verdict:?}, we say {:?}\n{case:?}",
                reply.message()
            );
            assert_mentions(reply.message(), &case.mentions);
        }
        answers.push(replies);
    }
    for (case, (filtered, unfiltered)) in cases.iter().zip(answers[0].iter().zip(&answers[1])) {
        assert_eq!(
            filtered.warnings, unfiltered.warnings,
            "matchConditions hid a warning\n{case:?}"
        );
    }
}

fn was_guessed(reply: &Reply) -> bool {
    reply.warnings.iter().any(|warning| warning.contains("was guessed"))
}

/// Unlike a webhook, these policies also see webhook configurations.
fn validates_alike_with_no_engine(
    plane: &ControlPlane,
    values: &Value,
    cases: &[Case],
    by_plugin: &[Reply],
) {
    let _installed = AdmissionPolicies::new(&plane.api, &render_values(values));
    for ((case, reply), expected) in cases.iter().zip(send_all(plane, cases)).zip(by_plugin) {
        let verdict = Verdict::of_plugin(expected).unwrap();
        if verdict == Verdict::DenyUnknownKind && was_guessed(&reply) && reply.is_ok() {
            assert_mentions(&reply.warnings.concat(), &case.mentions);
            continue;
        }
        // The guess can pass while a later owner is refused.
        let is_excused = verdict == Verdict::DenyUnknownKind && was_guessed(&reply);
        assert!(
            is_excused || verdict.agrees_with(refusal(&reply)),
            "the plugin says {verdict:?}, we say {reply:?}\n{case:?}"
        );
        assert_mentions(reply.message(), &case.mentions);
    }
}

/// No stored object can have such a reference, but an Eviction is not validated.
fn references_without_a_version_get_the_plugins_verdict(
    oracle: &ControlPlane,
    subject: &ControlPlane,
) {
    let refusals = |plane: &ControlPlane| {
        let rules = [
            rule("", "pods/eviction", &["create"]),
            rule("*", "pods/finalizers", &["update"]),
            rule("apps", "deployments/finalizers", &["update"]),
        ];
        let user = tenant(&plane.api, "evictor", &rules);
        let pod = object("v1", "Pod", "evictor", "pod");
        if !plane.api.get(&pod).is_ok() {
            pod_on_claim(&plane.api, "evictor", "pod", "disk");
        }
        let owners = [
            ("", "Pod"),
            ("/", "Pod"),
            ("apps/", "Deployment"),
            ("", "Secret"),
            ("/", "Deployment"),
            ("a/b/c", "Pod"),
        ];
        owners.map(|(api_version, kind)| {
            let mut eviction = owned(
                object("policy/v1", "Eviction", "evictor", "pod"),
                &[blocking(api_version, kind, "o")],
            );
            eviction["deleteOptions"] = json!({"dryRun": ["All"]});
            user.send("POST", &plane.api.path(&pod, "eviction"), &eviction).code
        })
    };
    let by_plugin = refusals(oracle);
    assert_eq!(by_plugin, [201, 201, 201, 403, 403, 403]);
    {
        let _installed = Installation::new(subject, &kustomize("enforce"));
        assert_eq!(refusals(subject), by_plugin);
    }
    let _installed = AdmissionPolicies::new(&subject.api, &kustomize("kubernetes/enforce"));
    assert_eq!(refusals(subject), by_plugin);
}

fn repairs_in_front_of_the_plugin(plane: &ControlPlane, cases: &[Case], by_plugin: &[Reply]) {
    for objects in [kustomize("repair"), single_policy(json!({"blockOwnerDeletion": "mutate"}))] {
        let _installed = Installation::new(plane, &objects);
        assert_repaired(plane, cases, by_plugin, Repairs::InTheModule);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Repairs {
    InTheModule,
    /// These leave no warning, and let a guessed kind through to the plugin.
    InCel,
}

fn assert_repaired(plane: &ControlPlane, cases: &[Case], by_plugin: &[Reply], repairs: Repairs) {
    for ((case, reply), before) in cases.iter().zip(send_all(plane, cases)).zip(by_plugin) {
        let is_in_cel = repairs == Repairs::InCel;
        let was_told = reply.warnings.iter().any(|warning| warning.contains("turned off"));
        let references = |reply: &Reply| reply.body["metadata"]["ownerReferences"].clone();
        let is_right = match Verdict::of_plugin(before).unwrap() {
            Verdict::Allow => {
                reply.is_ok() && !was_told && references(&reply) == references(before)
            }
            _ if is_in_cel && Verdict::of_plugin(&reply) == Some(Verdict::DenyUnknownKind) => {
                let named = reply
                    .message()
                    .split("APIVersion ")
                    .nth(1)
                    .and_then(|rest| rest.split(' ').next());
                let (group, version) = owner_api(named.unwrap()).unwrap();
                !built_in::is_complete_for(group, version.unwrap_or_default())
            }
            Verdict::DenyFinalizers | Verdict::DenyUnknownKind => {
                reply.is_ok() && (was_told || is_in_cel)
            }
            // It gets in only if the repair undid the whole change.
            Verdict::DenyDelete if reply.is_ok() => {
                references(&reply) == case.existing.as_ref().unwrap()["metadata"]["ownerReferences"]
            }
            Verdict::DenyDelete => reply.code == 403,
        };
        assert!(is_right, "before: {}\nafter: {reply:?}\n{case:?}", before.message());
    }
}

fn printed_rules_end_refusals(plane: &ControlPlane, cases: &[Case]) {
    let _installed = Installation::new(plane, &kustomize("enforce"));
    // A controller's name is shared between cases, so it is granted nothing.
    let own: Vec<_> =
        cases.iter().filter(|case| case.user.name.contains(&case.namespace)).cloned().collect();
    let refused: Vec<_> =
        own.iter().zip(send_all(plane, &own)).filter(|(_, reply)| !reply.is_ok()).collect();
    in_parallel(8, &refused, |(case, reply)| {
        for (index, (namespace, rule)) in printed_rules(reply.refusal()).into_iter().enumerate() {
            let subject = json!({"kind": "User", "name": case.user.name});
            plane.api.ensure(&testkit::rbac::grant(
                &format!("{}-printed-{index}", case.namespace),
                &subject,
                namespace,
                &[rule],
            ));
        }
    });
    in_parallel(4, &refused, |(case, before)| {
        // The host remembers a no for 5 s. No grant cures a kind that is not served.
        eventually(&format!("the printed rules to cure {case:?}"), || {
            let reply = case.send(&plane.api);
            let is_cured = reply.is_ok()
                || (before.message().contains("is not served")
                    && printed_rules(reply.refusal()).is_empty());
            if is_cured { Ok(()) } else { Err(reply) }
        });
    });
}
