//! Requests that are large, odd or broken.

use corpus::{fixture_of, patch_of};
use devhost::calls::Host;
use serde_json::{Value, json};
use system_tests::{
    MODULE,
    budgets::{METER, Outcome, Workload},
    hosts::run,
};
use testkit::{assert_mentions, cases::Case, items, text};

fn references(count: usize, kind: impl Fn(usize) -> (String, String)) -> Vec<Value> {
    let reference = |index| {
        let (api_version, kind) = kind(index);
        json!({"apiVersion": api_version, "kind": kind, "name": format!("owner-{index}"), "uid": index.to_string(), "blockOwnerDeletion": true})
    };
    (0..count).map(reference).collect()
}

fn pods(count: usize) -> Vec<Value> {
    references(count, |_| ("v1".into(), "Pod".into()))
}

fn create(user: &str, references: &[Value], grants: Value, settings: Value) -> (Value, usize) {
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c", "ownerReferences": references}});
    let case = json!({"name": "limit", "user": {"name": user}, "create": object, "grants": grants});
    run(&fixture_of(&Case::new(&case, "shop"), settings))
}

fn assert_fits(response: &Value) {
    let message = text(&response["status"]["message"]);
    assert!(message.len() < 4000 && !message.contains('\n'), "{} bytes", message.len());
    let warnings = items(&response["warnings"]).iter().map(|warning| text(warning).len());
    assert!(
        warnings.clone().all(|bytes| bytes <= 256) && warnings.sum::<usize>() <= 4096,
        "{response}"
    );
}

#[test]
fn past_100_reviews_the_answer_names_the_one_grant() {
    let rule = r#"{apiGroups: [""], resources: [pods/finalizers], verbs: [update]}"#;
    for mode in ["deny", "mutate", "warn"] {
        let (response, calls) = create(
            "ann",
            &pods(150),
            json!([]),
            json!({"blockOwnerDeletion": mode, "onHostError": "allow"}),
        );
        assert_eq!(
            (&response["allowed"], patch_of(&response), calls),
            (&json!(mode == "warn"), Value::Null, 2)
        );
        let said =
            if mode == "warn" { &response["warnings"][0] } else { &response["status"]["message"] };
        assert_mentions(text(said), &["at most 100 access reviews", rule]);
    }
    assert_eq!(
        create("ann", &pods(150), json!([testkit::yaml(rule)]), json!({})).0["allowed"],
        true
    );
}

#[test]
fn no_count_of_owners_causes_more_than_100_reviews() {
    for count in 90..=101 {
        let (response, calls) = create("ann", &pods(count), json!([]), json!({}));
        assert!(calls <= 100, "{count} owners: {calls} calls");
        assert_eq!(response["allowed"], false);
    }
    let names: Vec<_> = (0..96).map(|index| format!("owner-{index}")).collect();
    let by_name = json!([{"apiGroups": [""], "resources": ["pods/finalizers"], "verbs": ["update"], "resourceNames": names}]);
    assert_eq!(create("ann", &pods(96), by_name, json!({})).0["allowed"], true);
    assert_mentions(
        text(&create("ann", &pods(96), json!([]), json!({})).0["status"]["message"]),
        &names,
    );
}

#[test]
fn thousands_of_kinds_cost_a_bounded_number_of_calls() {
    let references = references(2000, |index| (format!("g{index}.example.com/v1"), "Thing".into()));
    for mode in ["deny", "mutate", "warn"] {
        let (response, calls) =
            create("ann", &references, json!([]), json!({"blockOwnerDeletion": mode}));
        assert!(calls <= 101, "{calls} calls");
        assert_eq!(response["allowed"], mode == "warn");
        assert_fits(&response);
    }
    let anything = json!([{"apiGroups": ["*"], "resources": ["*/finalizers"], "verbs": ["update"], "clusterWide": true}]);
    assert_eq!(create("ann", &references, anything, json!({})).0["allowed"], true);
}

#[test]
fn long_names_never_push_the_rule_out() {
    let mut references = pods(40);
    for reference in &mut references {
        reference["name"] = format!("{}{}", text(&reference["name"]), "é".repeat(2000)).into();
    }
    let user = format!("system:serviceaccount:{}:{}", "n".repeat(63), "a".repeat(253));
    for mode in ["deny", "mutate", "warn"] {
        let (response, _) =
            create(&user, &references, json!([]), json!({"blockOwnerDeletion": mode}));
        assert_fits(&response);
        let said =
            if mode == "deny" { &response["status"]["message"] } else { &response["warnings"][0] };
        assert_mentions(text(said), &["resources: [pods/finalizers], verbs: [update]}"]);
    }
}

#[test]
fn a_repair_copies_the_object_as_text() {
    let kept =
        r#""numbers":[18446744073709551615,-9223372036854775808,1e400,1.10],"lone":"\ud800" ,"#;
    let mut workload = Workload::new(Outcome::Repaired, 0, 1);
    workload.payload = workload.payload.replacen(r#""spec":{"#, &format!(r#""spec":{{{kept}"#), 1);
    let response = String::from_utf8(workload.run(&METER).response).unwrap();
    assert_mentions(&response, &[kept, r#""blockOwnerDeletion":false"#]);
}

#[test]
fn a_broken_payload_is_refused_without_a_trap_or_a_quote() {
    let whole = Workload::new(Outcome::Admitted, 0, 1).payload.replace("web", "hunter2");
    let cut = (0..whole.len()).step_by(17).map(|end| whole.as_bytes()[..end].to_vec());
    for payload in
        cut.chain([b"\xff hunter2".to_vec(), br#"{"request":"hunter2"}"#.to_vec(), b"[]".to_vec()])
    {
        let response: Value = serde_json::from_slice(
            &MODULE.call("validate", &payload, &Host::disconnected()).unwrap(),
        )
        .unwrap();
        assert_eq!((&response["accepted"], &response["code"]), (&json!(false), &json!(400)));
        assert!(!response.to_string().contains("hunter2"), "{response}");
    }
}
