//! Fuel, memory and host calls. They repeat exactly, so nothing here is timed.

use serde_json::Value;
use system_tests::budgets::{MAX_MODULE_BYTES, METER, Outcome, POD_SIZES, Workload};

#[test]
fn the_module_is_small() {
    let bytes = std::fs::metadata(testkit::process::fresh_module("policy.wasm")).unwrap().len();
    assert!(bytes <= MAX_MODULE_BYTES, "{bytes} bytes");
}

#[test]
fn fuel_memory_and_calls_stay_within_budget() {
    let mut over = Vec::new();
    for (outcome, calls) in
        [(Outcome::Unchanged, 0), (Outcome::Admitted, 1), (Outcome::Repaired, 2)]
    {
        for size in POD_SIZES {
            let workload = Workload::new(outcome, size, 1);
            let metered = workload.measure();
            assert_eq!(metered.host_calls, calls, "{outcome:?}");
            assert_eq!(metered.fuel, workload.measure().fuel, "fuel must repeat");
            if metered.fuel > workload.max_fuel() || metered.memory > workload.max_memory() {
                over.push(format!(
                    "{outcome:?} {size}: fuel {} of {}, memory {}",
                    metered.fuel,
                    workload.max_fuel(),
                    metered.memory
                ));
            }
        }
    }
    assert_eq!(over, [""; 0]);
}

#[test]
fn cost_grows_linearly_with_references() {
    for (outcome, calls) in [(Outcome::Unchanged, 0), (Outcome::Admitted, 2), (Outcome::Refused, 2)]
    {
        let [(few, few_cost), (many, many_cost)] = [1000, 10_000].map(|owners| {
            let workload = Workload::new(outcome, POD_SIZES[0], owners);
            let metered = workload.measure();
            assert_eq!(metered.host_calls, calls, "{outcome:?}");
            assert!(
                metered.memory <= workload.max_memory(),
                "{outcome:?} {owners}: {} bytes",
                metered.memory
            );
            (workload.payload.len() as f64, metered.fuel as f64)
        });
        // Sorting adds a logarithm. A quadratic step would make this ratio 10.
        let growth = (many_cost / many) / (few_cost / few);
        assert!(growth < 1.25, "{outcome:?}: fuel a byte grew {growth} times");
    }
}

#[test]
fn deep_nesting_changes_no_verdict() {
    let nested = format!("{}{}", r#"{"a":["#.repeat(100_000), "]}".repeat(100_000));
    for outcome in [Outcome::Admitted, Outcome::Repaired, Outcome::Refused] {
        for place in [r#""spec":{"#, r#""metadata":{"#, r#""ownerReferences":[{"#, r#""object":{"#]
        {
            let mut workload = Workload::new(outcome, POD_SIZES[0], 1);
            let plain = String::from_utf8(workload.run(&METER).response).unwrap();
            workload.payload =
                workload.payload.replacen(place, &format!(r#"{place}"a":{nested},"#), 1);
            let deep = String::from_utf8(workload.run(&METER).response).unwrap();
            assert_eq!(deep.contains(&nested), outcome == Outcome::Repaired);
            let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
            assert_eq!(parse(&deep.replace(&format!(r#""a":{nested},"#), "")), parse(&plain));
        }
    }
}
