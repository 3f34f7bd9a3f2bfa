//! The policy against Kubernetes' own plugin.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use system_tests::{
    chart::{is_policy, kustomize, unfiltered},
    installation::Installation,
    requests,
};
use testkit::{
    api::Reply,
    assert_mentions,
    cases::{self, Case, Verdict},
    control_plane::{ControlPlane, Plugin},
    eventually, in_parallel,
    objects::printed_rules,
};

const GENERATED: usize = 1200;

fn send_all(plane: &ControlPlane, cases: &[Case]) -> Vec<Reply> {
    in_parallel(4, cases, |case| case.send(&plane.api))
}

fn refusal(reply: &Reply) -> Option<&str> {
    (!reply.is_ok()).then(|| reply.refusal())
}

/// The written cases and the generated ones share two servers, since each takes a while to fill.
#[test]
fn the_policy_decides_as_the_plugin_does() {
    let mut cases = cases::all();
    cases.extend(requests::generate(testkit::seed(), GENERATED));
    let mut definitions: Vec<_> = cases.iter().flat_map(Case::definitions).collect();
    definitions.sort_by_key(Value::to_string);
    definitions.dedup();

    let oracle = ControlPlane::start(Plugin::On);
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
        counts.len() == 4 && counts.values().all(|count| *count > GENERATED / 40),
        "one-sided cases: {counts:?}"
    );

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
            filtered.warnings.len(),
            unfiltered.warnings.len(),
            "matchConditions hid a warning\n{case:?}"
        );
    }
}

fn repairs_in_front_of_the_plugin(plane: &ControlPlane, cases: &[Case], by_plugin: &[Reply]) {
    // Besides the shipped pair, one mutating policy that also judges.
    let mut alone = unfiltered(kustomize("enforce"));
    for policy in alone.iter_mut().filter(|object| is_policy(object)) {
        (policy["spec"]["mutating"], policy["spec"]["settings"]) =
            (true.into(), json!({"blockOwnerDeletion": "mutate"}));
    }
    for objects in [kustomize("repair"), alone] {
        let _installed = Installation::new(plane, &objects);
        for ((case, reply), before) in cases.iter().zip(send_all(plane, cases)).zip(by_plugin) {
            let was_repaired = reply.warnings.iter().any(|warning| warning.contains("turned off"));
            let references = |reply: &Reply| reply.body["metadata"]["ownerReferences"].clone();
            let is_right = match Verdict::of_plugin(before).unwrap() {
                Verdict::Allow => {
                    reply.is_ok() && !was_repaired && references(&reply) == references(before)
                }
                Verdict::DenyFinalizers | Verdict::DenyUnknownKind => reply.is_ok() && was_repaired,
                // It gets in only if the repair undid the whole change.
                Verdict::DenyDelete if reply.is_ok() => {
                    references(&reply)
                        == case.existing.as_ref().unwrap()["metadata"]["ownerReferences"]
                }
                Verdict::DenyDelete => reply.code == 403,
            };
            assert!(is_right, "before: {}\nafter: {reply:?}\n{case:?}", before.message());
        }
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
            plane.api.ensure(&cases::grant(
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
