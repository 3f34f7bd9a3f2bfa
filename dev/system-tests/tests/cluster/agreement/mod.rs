//! The rules' CEL against their Rust, rule by rule, under seeded settings. The real API server
//! evaluates the CEL, and the Rust runs natively on the same requests.

mod deletions;

use std::collections::{BTreeMap, BTreeSet};

use corpus::{StandIn, fixture_of};
use fastrand::Rng;
use owner_references_policy::{
    cluster::poll_once,
    kinds::{built_in, owner_api},
    policy::{
        Request, Rule, Settings, evaluate,
        finding::{Cause, Finding},
        request::Operation,
    },
};
use serde_json::{Value, json};
use system_tests::{
    chart::{policies, render, render_values},
    requests::{OWN_UID, admission_request, generate_for_every_rule, owner_kinds},
};
use testkit::{
    admission_policies::{AdmissionPolicies, warning_on},
    cases::{self, Case},
    control_plane::{ControlPlane, Plugin},
    in_parallel, pick, seed, text,
};

const CASES: usize = 300;
const MIXED_DRAWS: usize = 4;

/// Words that only one rule's sentences hold.
const PHRASES: [(Rule, &str); 6] = [
    (Rule::BlockOwnerDeletion, "may not block the deletion"),
    (Rule::ChangeOwners, "may not change the owner references"),
    (Rule::ClaimTemplates, "claim template"),
    (Rule::InvalidOwners, "will never be collected"),
    (Rule::InvalidOwners, "will be deleted"),
    (Rule::Finalizers, "may not remove"),
];

/// `deletions.rs` compares the other rules.
fn rules_on_writes() -> impl Iterator<Item = Rule> {
    Rule::ALL.iter().copied().filter(|rule| rule.operations() != [Operation::Delete])
}

/// Settings with the rules `on`, and all else drawn at random.
fn draw(random: &mut Rng, on: &[Rule], kinds: &[Value]) -> Value {
    let mut settings = json!({
        "ownerKinds": kinds.iter().filter(|_| random.bool()).collect::<Vec<_>>(),
        "guardedFinalizers": pick(random, &[&[][..], &["example.com/guarded"]]),
        "verifyOwners": pick(random, &[json!([]), json!([{"apiVersion": "v1", "kind": "Pod"}])]),
        "claimProtectionControllers": pick(random, &[&[][..], &["gen-1-user", "gen-2-user"]]),
        "exempt": {
            "users": pick(random, &[&[][..], &["gen-3-user", "*:gen-1*:app"]]),
            "groups": pick(random, &[&[][..], &["gen-4-team", "gen-*7-team"]]),
            "namespaces": pick(random, &[&[][..], &["gen-5", "gen-2*0"]]),
        },
    });
    for rule in Rule::ALL {
        let mode =
            if on.contains(rule) { pick(random, &["deny", "deny", "warn"]) } else { "ignore" };
        settings[rule.id()] = mode.into();
    }
    settings
}

fn findings(case: &Case, request: &Value, settings: &Value) -> Vec<Finding> {
    let mut fixture = fixture_of(case, Value::Null);
    fixture.cluster.push(json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "user", "namespace": case.namespace},
        "spec": {"nodeName": "n", "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "d"}}]},
    }));
    let request = Request::from_json(&request.to_string()).unwrap();
    let settings = Settings::from_value(settings.clone()).unwrap();
    let cluster = StandIn::new(&fixture.cluster, &fixture.host);
    let decision = poll_once(evaluate(&request, &settings, &cluster)).unwrap();
    decision.findings.into_iter().map(|(_, finding)| finding).collect()
}

/// CEL cannot know that a custom kind is not served, nor whether a custom API has the bare kind `List`.
fn needs_a_lookup(finding: &Finding) -> bool {
    let Some(owners) = finding.owners() else { return false };
    let api = owner_api(&owners.api_version);
    (matches!(finding.cause, Cause::KindNotServed(_)) || owners.kind == "List")
        && api.is_some_and(|(group, version)| {
            !built_in::is_complete_for(group, version.unwrap_or_default())
        })
}

#[test]
fn the_cel_agrees_with_the_rust_on_every_rule() {
    let (plane, random) = (ControlPlane::start(Plugin::Off), &mut Rng::with_seed(seed()));
    let (admin, mut cases) = (&plane.api, generate_for_every_rule(seed(), CASES));
    cases::install(admin, &cases);
    for case in &mut cases {
        if let (Some(stored), Some(patch)) = (&case.existing, &mut case.patch) {
            let uid = admin.get(stored).ok()["metadata"]["uid"].clone();
            *patch = serde_json::from_str(&patch.to_string().replace(OWN_UID, text(&uid))).unwrap();
        }
    }
    let kinds = owner_kinds(&cases);
    let requests = in_parallel(4, &cases, |case| (case.clone(), admission_request(admin, case)));
    let mixed: Vec<Vec<_>> = (0..MIXED_DRAWS)
        .map(|_| rules_on_writes().filter(|_| random.u8(..5) > 0).collect())
        .collect();

    let (mut objections, mut skipped) = (BTreeMap::new(), 0);
    for on in rules_on_writes().map(|rule| vec![rule]).chain(mixed) {
        let settings = draw(random, &on, &kinds);
        let for_kubewarden = render("enforce", settings.clone());
        let mut in_cel = settings.clone();
        (in_cel["ownerKinds"], in_cel["verifyOwners"]) = (json!(kinds), json!([]));
        in_cel["claimsInUse"] = "ignore".into();
        let mut objects =
            render_values(&json!({"engine": "kubernetes", "variant": "warn", "settings": in_cel}));
        for policy in policies(&for_kubewarden) {
            let (name, spec) =
                (format!("sent-to-{}", text(&policy["metadata"]["name"])), &policy["spec"]);
            objects.extend(warning_on(&name, &spec["rules"], &spec["matchConditions"]));
        }
        let _installed = AdmissionPolicies::new(admin, &objects);

        let results = in_parallel(4, &requests, |(case, request)| {
            let warnings = case.send(admin).into_result().unwrap().warnings.join("\n");
            assert!(!warnings.contains("resulted in error"), "{warnings}");
            let (mut objected, mut skipped) = (Vec::new(), 0);
            for policy in policies(&for_kubewarden) {
                let is_sent =
                    warnings.contains(&format!("'sent-to-{}'", text(&policy["metadata"]["name"])));
                let found = findings(case, request, &policy["spec"]["settings"]);
                assert!(
                    is_sent || found.is_empty(),
                    "the conditions hid {found:?}\n{settings}\n{request}"
                );
                objected.extend(found.iter().map(|finding| finding.rule));
                skipped += usize::from(!is_sent);
            }

            let found = findings(case, request, &in_cel);
            let unknowable: Vec<_> =
                found.iter().filter(|it| needs_a_lookup(it)).map(|it| it.rule).collect();
            let comparable = |rule: &Rule| !unknowable.contains(rule);
            let by_rust: BTreeSet<_> =
                found.iter().map(|finding| finding.rule).filter(comparable).collect();
            let said = PHRASES.into_iter().filter(|(_, phrase)| warnings.contains(phrase));
            let by_cel: BTreeSet<_> = said.map(|(rule, _)| rule).filter(comparable).collect();
            // The API server and the policy both cut what is longer.
            let is_whole = !warnings.contains("more findings") && found.len() < 8;
            assert!(
                by_cel == by_rust || (!is_whole && by_cel.is_subset(&by_rust)),
                "{found:?}\n{warnings}\n{in_cel}\n{request}"
            );
            (objected, skipped)
        });
        for (objected, count) in results {
            skipped += count;
            objected.into_iter().for_each(|rule| *objections.entry(rule).or_insert(0) += 1);
        }
    }
    assert!(rules_on_writes().all(|rule| objections.get(&rule) >= Some(&10)), "{objections:?}");
    assert!(skipped > CASES * 5, "the conditions settled only {skipped} requests");
}
