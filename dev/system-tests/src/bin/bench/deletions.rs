//! What `cascadingDeletion` adds to a deletion.

use std::time::Instant;

use serde_json::{Value, json};
use system_tests::{
    budgets::ordinary_pod,
    chart::{kustomize, render_values},
    gatekeeper::deployment,
};
use testkit::{
    cases::reference_to,
    in_parallel,
    objects::{claim, owned, workload},
};

use crate::{cluster::Setup, table, verdict};

const STATEFUL_SETS: usize = 200;
const CLAIMS_OF_EACH: usize = 5;
const MOST_SLOWDOWN: f64 = 1.05;
const MOST_DELAY_MS: f64 = 100.0;

/// The median time in milliseconds that each set-up takes to delete a new `object`.
fn medians(setups: &[Setup; 2], object: &Value, count: usize) -> [f64; 2] {
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..count {
        let first = fastrand::usize(..2);
        for index in [first, 1 - first] {
            let api = &setups[index].plane.api;
            api.create(object).ok();
            let start = Instant::now();
            let reply = api.delete(object, "Background");
            samples[index].push(start.elapsed());
            assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply:?}");
        }
    }
    samples.map(|mut samples| {
        samples.sort();
        samples[count / 2].as_secs_f64() * 1000.0
    })
}

fn add_claims(setup: &Setup) {
    let api = &setup.plane.api;
    in_parallel(4, &Vec::from_iter(0..STATEFUL_SETS), |index| {
        let set = api.create(&workload("StatefulSet", "shop", &format!("db{index}"))).ok();
        for ordinal in 0..CLAIMS_OF_EACH {
            let name = format!("data-db{index}-{ordinal}");
            let mut claim = owned(claim("shop", &name), &[reference_to(&set, false)]);
            claim["spec"]["volumeName"] = name.into();
            api.create(&claim).ok();
        }
    });
}

pub fn run() {
    table(&["installed", "deletion of", "guard off", "guard on", "difference", "target"]);
    for (engine, values) in [
        ("the guard alone", "{engine: kubernetes}"),
        ("Kubewarden", "{policyServer: {image: policy-server}}"),
        (
            "Kubewarden, `onlyListedResources`",
            "{policyServer: {image: policy-server}, onlyListedResources: true}",
        ),
        ("Gatekeeper", "{engine: gatekeeper}"),
    ] {
        let setups = ["ignore", "deny"].map(|mode| {
            let mut values = testkit::yaml(values);
            values["variant"] = "enforce".into();
            values["settings"] = json!({"cascadingDeletion": mode, "crdDeletion": mode});
            let manifests = match (values["engine"].as_str(), mode) {
                (Some("kubernetes"), "ignore") => Vec::new(),
                (Some("kubernetes"), _) => kustomize("guard"),
                (Some("gatekeeper"), _) => deployment::render(values),
                _ => render_values(&values),
            };
            Setup::new(mode, manifests, [None; 2])
        });
        // The API server converts a Pod for a webhook whose rules match every resource.
        let has_wildcard_webhook = matches!(engine, "Kubewarden" | "Gatekeeper");
        let mut of_deployment = ordinary_pod();
        of_deployment["metadata"]["labels"]["pod-template-hash"] = "5d4f7c9b8".into();
        for (name, pod) in [("a Deployment's Pod", of_deployment), ("a bare Pod", ordinary_pod())] {
            let [off, on] = medians(&setups, &pod, 1000);
            let ratio = on / off;
            let target = match has_wildcard_webhook {
                true => "none".into(),
                false => format!("{MOST_SLOWDOWN}{}", verdict(ratio <= MOST_SLOWDOWN)),
            };
            println!(
                "| {engine} | {name} | {off:.2} ms | {on:.2} ms | {ratio:.2} times | {target} |"
            );
        }

        setups.iter().for_each(add_claims);
        let [off, on] = medians(&setups, &workload("StatefulSet", "shop", "owner"), 50);
        let (delay, is_met) = (on - off, verdict(on - off < MOST_DELAY_MS));
        println!(
            "| {engine} | an owner beside 1,000 PVCs | {off:.2} ms | {on:.2} ms | {delay:+.0} ms | {MOST_DELAY_MS} ms{is_met} |"
        );
    }
}
