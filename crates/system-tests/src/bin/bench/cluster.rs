//! Latency and throughput of pod creation on a real API server.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use system_tests::{
    budgets::{POD_SIZES, pod},
    chart::{is_policy, kustomize, unfiltered},
    installation::Installation,
};
use testkit::{
    api::Api,
    cases::namespace,
    control_plane::{ControlPlane, Plugin},
    in_parallel, text,
};

use crate::{table, verdict};

const WARM_UP: usize = 200;
const SAMPLES: usize = 2000;
const WRITES: usize = 1280;
const MAX_RATIO: f64 = 1.15;

struct Setup {
    name: &'static str,
    /// The ReplicaSet controller, with a token of its own.
    controller: Api,
    pod: Value,
    installed: Option<Installation>,
    _plane: ControlPlane,
}

impl Setup {
    fn new(name: &'static str, manifests: Option<Vec<Value>>) -> Self {
        let plane = ControlPlane::start(if manifests.is_some() { Plugin::Off } else { Plugin::On });
        let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "replicaset-controller", "namespace": "kube-system"}});
        plane.api.ensure(&[namespace("shop"), account.clone()]);
        let token =
            plane.api.send("POST", &plane.api.path(&account, "token"), &json!({"spec": {}})).ok();
        let controller = plane.api.with_token(text(&token["status"]["token"]));
        let installed = manifests.map(|objects| Installation::new(&plane, &objects));
        Self { name, controller, pod: pod(POD_SIZES[0], 1), installed, _plane: plane }
    }

    /// Each pod has another owner, so that no answer comes from the host's cache.
    fn create_pod(&self) -> Duration {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let (mut pod, name) =
            (self.pod.clone(), format!("web-{}", NEXT.fetch_add(1, Ordering::Relaxed)));
        pod["metadata"]["ownerReferences"][0]["name"] = name.clone().into();
        pod["metadata"]["name"] = name.into();
        let start = Instant::now();
        self.controller.create(&pod).ok();
        start.elapsed()
    }
}

/// The least that any condition costs: the API server converts the object for each webhook.
fn never_matching(mut objects: Vec<Value>) -> Vec<Value> {
    for policy in objects.iter_mut().filter(|object| is_policy(object)) {
        policy["spec"]["matchConditions"] = json!([{"name": "never", "expression": "false"}]);
    }
    objects
}

pub fn run() {
    let setups = [
        Setup::new("the built-in plugin", None),
        Setup::new("`deploy/enforce`", Some(kustomize("enforce"))),
        Setup::new("`deploy/repair`", Some(kustomize("repair"))),
        Setup::new(
            "two webhooks whose condition is `false`",
            Some(never_matching(kustomize("repair"))),
        ),
        Setup::new("through the webhook", Some(unfiltered(kustomize("enforce")))),
    ];
    // Taking turns spreads any drift of the machine evenly.
    let mut samples = setups.each_ref().map(|_| Vec::new());
    for round in 0..WARM_UP + SAMPLES {
        let mut order = Vec::from_iter(0..setups.len());
        fastrand::shuffle(&mut order);
        for index in order {
            samples[index].extend(Some(setups[index].create_pod()).filter(|_| round >= WARM_UP));
        }
    }
    samples.iter_mut().for_each(|samples| samples.sort());
    let milliseconds = |samples: &[Duration], percent: usize| {
        samples[samples.len() * percent / 100].as_secs_f64() * 1000.0
    };

    table(&[
        "admission by",
        "median",
        "p99",
        "against the plugin",
        "writes/s, 1 client",
        "8",
        "64",
    ]);
    for (setup, own) in setups.iter().zip(&samples) {
        let ratio = milliseconds(own, 50) / milliseconds(&samples[0], 50);
        let reaches_webhook =
            setup.installed.as_ref().is_some_and(|installed| installed.reviews() > SAMPLES as u64);
        let throughput = [1, 8, 64].map(|clients| {
            let start = Instant::now();
            in_parallel(clients, &[(); WRITES], |()| setup.create_pod());
            format!("{:.0}", WRITES as f64 / start.elapsed().as_secs_f64())
        });
        println!(
            "| {} | {:.2} ms | {:.2} ms | {ratio:.2}{} | {} |",
            setup.name,
            milliseconds(own, 50),
            milliseconds(own, 99),
            verdict(reaches_webhook || ratio <= MAX_RATIO),
            throughput.join(" | ")
        );
    }
}
