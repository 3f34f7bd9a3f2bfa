//! What holds for every generated request. `SEED` picks other requests.

use std::{collections::BTreeSet, sync::LazyLock};

use corpus::{fixture_of, patch_of};
use fastrand::Rng;
use serde_json::{Value, json};
use system_tests::{
    MODULE,
    hosts::{host, run},
    requests::generate,
};
use testkit::{cases::Case, fixtures::Fixture, items, pick, seed, text};

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| generate(seed(), testkit::size(200, 400)));

fn mode(mode: &str) -> Value {
    json!({"blockOwnerDeletion": mode})
}

fn is_allowed(fixture: &Fixture) -> bool {
    run(fixture).0["allowed"] == true
}

/// The indices of the references that a response repairs.
fn repaired(response: &Value) -> BTreeSet<usize> {
    let index = |operation: &Value| {
        let path = text(&operation["path"]).strip_prefix("/metadata/ownerReferences/")?;
        path.strip_suffix("/blockOwnerDeletion")
            .filter(|_| operation["op"] == "remove" || operation["value"] == false)?
            .parse()
            .ok()
    };
    items(&patch_of(response))
        .iter()
        .map(|operation| index(operation).unwrap_or_else(|| panic!("not a flag: {operation}")))
        .collect()
}

#[test]
fn repair_changes_only_flags_is_idempotent_and_passes_deny() {
    let mut repairs = 0;
    for case in CASES.iter() {
        let mut fixture = fixture_of(case, mode("mutate"));
        let (response, _) = run(&fixture);
        if repaired(&response).is_empty() {
            continue;
        }
        repairs += 1;
        assert!(
            !is_allowed(&fixture_of(case, mode("deny"))),
            "a permitted request was changed: {case:?}"
        );
        let patch: json_patch::Patch = serde_json::from_value(patch_of(&response)).unwrap();
        json_patch::patch(&mut fixture.request["object"], &patch).unwrap();
        let (again, _) = run(&fixture);
        assert!(again["allowed"] == true && patch_of(&again).is_null(), "{again}\n{case:?}");
        assert!(is_allowed(&Fixture { settings: mode("deny"), ..fixture }), "{case:?}");
    }
    assert!(repairs > CASES.len() / 10, "only {repairs} repairs");
}

/// With `mutate` and `changeOwners: deny` together this cannot hold: a grant keeps a flag that
/// would have been put back, and that change needs `delete`. The next test keeps that exception.
#[test]
fn more_grants_never_turn_an_admission_into_a_refusal() {
    let (random, mut admitted) = (&mut Rng::with_seed(seed()), 0);
    for case in CASES.iter() {
        let settings = pick(
            random,
            &[mode("deny"), json!({"blockOwnerDeletion": "mutate", "changeOwners": "warn"})],
        );
        if is_allowed(&fixture_of(case, settings.clone())) {
            admitted += 1;
            let mut richer = case.clone();
            richer
                .grants
                .extend((0..3).flat_map(|_| CASES[random.usize(..CASES.len())].grants.clone()));
            assert!(is_allowed(&fixture_of(&richer, settings)), "{richer:?}");
        }
    }
    assert!(admitted > CASES.len() / 4, "only {admitted} admitted");
}

#[test]
fn a_permitted_flag_is_a_change_that_needs_delete() {
    let turned_on =
        testkit::cases::all().into_iter().find(|case| case.name == "false-to-true").unwrap();
    let with =
        |grants| is_allowed(&fixture_of(&Case { grants, ..turned_on.clone() }, mode("mutate")));
    assert!(with(vec![]));
    assert!(!with(vec![
        json!({"apiGroups": ["apps"], "resources": ["deployments/finalizers"], "verbs": ["update"]})
    ]));
}

#[test]
fn a_failed_call_never_mutates_and_never_admits() {
    let mut failures = 0;
    for case in &CASES[..CASES.len() / 2] {
        for (flag_mode, on_host_error) in
            [("deny", "deny"), ("mutate", "deny"), ("mutate", "allow")]
        {
            let settings = json!({"blockOwnerDeletion": flag_mode, "onHostError": on_host_error, "invalidOwners": "ignore", "changeOwners": if on_host_error == "allow" { "warn" } else { "deny" }});
            let mut fixture = fixture_of(case, settings);
            let (healthy, calls) = run(&fixture);
            for position in 1..=calls {
                failures += 1;
                fixture.host.failing_calls = vec![position];
                let (response, _) = run(&fixture);
                assert!(
                    repaired(&response).is_subset(&repaired(&healthy)),
                    "call {position} caused a repair: {response}\n{case:?}"
                );
                if on_host_error == "deny" && response["allowed"] == true {
                    // Only if the wildcard grant made the answer needless.
                    assert!(
                        healthy["allowed"] == true
                            && patch_of(&response).is_null()
                            && patch_of(&healthy).is_null(),
                        "call {position}: {response}\n{case:?}"
                    );
                }
            }
        }
    }
    assert!(failures > CASES.len() * 5 / 4, "only {failures} failures");
}

/// `value` with shuffled keys, stray whitespace and needless escapes.
fn respell(random: &mut Rng, value: &Value) -> String {
    let gap = pick(random, &["", "", " ", "\n\t", "\r\n"]);
    let inner = match value {
        Value::String(text) => {
            let escape = |unit: u16| match char::from_u32(unit.into()) {
                Some(c) if c.is_ascii_alphanumeric() && random.u8(..4) > 0 => c.to_string(),
                _ => format!("\\u{unit:04x}"),
            };
            format!("\"{}\"", text.encode_utf16().map(escape).collect::<String>())
        }
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(|item| respell(random, item)).collect::<Vec<_>>().join(",")
        ),
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields
                .iter()
                .map(|(key, value)| {
                    format!("{}:{}", respell(random, &json!(key)), respell(random, value))
                })
                .collect();
            random.shuffle(&mut fields);
            format!("{{{}}}", fields.join(","))
        }
        other => other.to_string(),
    };
    format!("{gap}{inner}{gap}")
}

#[test]
fn spelling_never_changes_a_response() {
    let random = &mut Rng::with_seed(seed());
    let generated = CASES
        .iter()
        .enumerate()
        .map(|(index, case)| fixture_of(case, mode(["deny", "mutate"][index % 2])));
    for fixture in generated.chain(testkit::fixtures::all()) {
        let payload = json!({"request": fixture.request, "settings": fixture.settings});
        let [plain, respelt] = [payload.to_string(), respell(random, &payload)].map(|payload| {
            let response = MODULE
                .call("validate", payload.as_bytes(), &host(&fixture.cluster, &fixture.host).0)
                .unwrap();
            serde_json::from_slice::<Value>(&response).unwrap()
        });
        assert_eq!(plain, respelt, "{}", fixture.name);
    }
}
