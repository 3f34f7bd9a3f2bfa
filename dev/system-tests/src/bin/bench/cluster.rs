//! Latency and throughput of writes on a real API server.

use std::{
    sync::{
        Barrier,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use system_tests::{
    budgets::ordinary_pod,
    chart::{is_policy, kustomize, render, render_values},
    gatekeeper::webhook::Webhook,
    installation::Installation,
};
use testkit::{
    admission_policies::AdmissionPolicies,
    api::{Api, Reply},
    cases::{definition, namespace, wait_for_plugin},
    control_plane::{ControlPlane, Plugin},
    in_parallel,
    objects::{config_map, rule},
    yaml,
};

use crate::{table, verdict};

const WARM_UP: usize = 200;
const SAMPLES: usize = 2000;
const WRITES: usize = 1280;

/// Who creates a Pod, with which owner.
#[derive(Clone, Copy)]
enum Writer {
    ReplicaSetController,
    Operator,
}

pub struct Setup {
    pub name: &'static str,
    /// The most that each writer's latency may be, against the plugin's.
    pub targets: [Option<f64>; 2],
    /// The writers, each with a token of its own.
    clients: [Api; 2],
    pod: Value,
    _installed: Box<dyn Send + Sync>,
    pub plane: ControlPlane,
}

impl Setup {
    /// With no manifests, the built-in plugin is on.
    pub fn new(name: &'static str, manifests: Vec<Value>, targets: [Option<f64>; 2]) -> Self {
        let plane =
            ControlPlane::start(if manifests.is_empty() { Plugin::On } else { Plugin::Off });
        let crds = [definition(&yaml("{group: example.com, kind: Widget, plural: widgets}"))];
        plane.api.ensure(&[namespace("shop"), crds[0].clone()]);
        let rules =
            [rule("", "*", &["create"]), rule("example.com", "widgets/finalizers", &["update"])];
        plane.api.grant("system:serviceaccount:shop:operator", None, &rules);
        let clients = [("kube-system", "replicaset-controller"), ("shop", "operator")].map(
            |(namespace, name)| plane.api.with_token(&plane.service_account_token(namespace, name)),
        );
        let installed: Box<dyn Send + Sync> = if manifests.is_empty() {
            wait_for_plugin(&plane.api, &crds);
            Box::new(())
        } else if manifests.iter().any(is_policy) {
            Box::new(Installation::with_timeouts(&plane, &manifests, &["--watch"]))
        } else if manifests.iter().any(|it| it["kind"] == "ConstraintTemplate") {
            Box::new(Webhook::new(&plane, &manifests))
        } else {
            Box::new(AdmissionPolicies::new(&plane.api, &manifests))
        };
        Self { name, targets, clients, pod: ordinary_pod(), _installed: installed, plane }
    }

    /// Each pod has another owner, so that no answer comes from the host's cache.
    fn create_pod(&self, writer: Writer) -> (Duration, Reply) {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let (mut pod, name) =
            (self.pod.clone(), format!("web-{}", NEXT.fetch_add(1, Ordering::Relaxed)));
        let owner = &mut pod["metadata"]["ownerReferences"][0];
        owner["name"] = name.clone().into();
        if let Writer::Operator = writer {
            (owner["apiVersion"], owner["kind"]) = ("example.com/v1".into(), "Widget".into());
        }
        pod["metadata"]["name"] = name.into();
        let start = Instant::now();
        let mut reply = self.clients[writer as usize].create(&pod);
        // The API server sheds what one account's queues cannot hold, and client-go tries again.
        for _ in 0..10 {
            if reply.code == 429 {
                std::thread::sleep(Duration::from_secs(1));
                reply = self.clients[writer as usize].create(&pod);
            }
        }
        (start.elapsed(), reply)
    }

    fn time(&self, writer: Writer) -> Duration {
        let (elapsed, reply) = self.create_pod(writer);
        reply.ok();
        elapsed
    }
}

pub fn latency() {
    let kinds = yaml(
        "ownerKinds: [{apiVersion: example.com/v1, kind: Widget, resource: widgets, namespaced: true}]",
    );
    let no_engine =
        render_values(&json!({"engine": "kubernetes", "variant": "enforce", "settings": kinds}));
    let mut idle = kustomize("enforce");
    for policy in idle.iter_mut().filter(|object| is_policy(object)) {
        policy["spec"]["matchConditions"] = json!([{"name": "never", "expression": "false"}]);
    }
    let setups = [
        Setup::new("the built-in plugin", Vec::new(), [None, None]),
        Setup::new("Kubewarden, `enforce`", render("enforce", kinds.clone()), [Some(1.2); 2]),
        Setup::new("Kubewarden, `repair`", render("repair", kinds), [Some(1.25); 2]),
        Setup::new(
            "Kubewarden, `enforce` without `ownerKinds`",
            kustomize("enforce"),
            [Some(1.2), None],
        ),
        Setup::new("`engine: kubernetes`, `enforce`", no_engine, [Some(1.2); 2]),
        Setup::new("two webhooks whose condition is `false`", idle, [None, None]),
    ];
    for (writer, heading) in [
        (Writer::ReplicaSetController, "a controller's Pod, admitted by"),
        (Writer::Operator, "an operator's Pod, admitted by"),
    ] {
        // Taking turns spreads any drift of the machine evenly.
        let mut samples = setups.each_ref().map(|_| Vec::new());
        for round in 0..WARM_UP + SAMPLES {
            let mut order = Vec::from_iter(0..setups.len());
            fastrand::shuffle(&mut order);
            for index in order {
                samples[index]
                    .extend(Some(setups[index].time(writer)).filter(|_| round >= WARM_UP));
            }
        }
        samples.iter_mut().for_each(|samples| samples.sort());
        let milliseconds = |samples: &[Duration], percent: usize| {
            samples[samples.len() * percent / 100].as_secs_f64() * 1000.0
        };

        table(&[heading, "median", "p99", "against the plugin", "target", "writes/s, 8 clients"]);
        for (setup, own) in setups.iter().zip(&samples) {
            let ratio = milliseconds(own, 50) / milliseconds(&samples[0], 50);
            let target = setup.targets[writer as usize];
            let start = Instant::now();
            in_parallel(8, &[(); WRITES], |()| setup.time(writer));
            println!(
                "| {} | {:.2} ms | {:.2} ms | {ratio:.2} | {} | {:.0} |",
                setup.name,
                milliseconds(own, 50),
                milliseconds(own, 99),
                target.map_or("none".into(), |target| format!(
                    "{target}{}",
                    verdict(ratio <= target)
                )),
                WRITES as f64 / start.elapsed().as_secs_f64()
            );
        }
    }
}

/// An operator's writes all at once through the webhook, each time on a freshly started API server.
pub fn bursts() {
    table(&[
        "FlowSchema",
        "concurrent writes",
        "admitted",
        "slowest",
        "slowest of an unrelated account",
    ]);
    for (has_schema, clients) in [(false, 150), (true, 150), (false, 600), (true, 600)] {
        let values = json!({"variant": "enforce", "flowSchema": {"create": has_schema}});
        let setup = Setup::new("", render_values(&values), [None, None]);
        setup.plane.api.grant(
            "system:serviceaccount:shop:unrelated",
            None,
            &[rule("", "configmaps", &["create"])],
        );
        let unrelated = setup
            .plane
            .api
            .with_token(&setup.plane.service_account_token("shop", "unrelated"))
            .dry_run();
        let (start, finished) = (Barrier::new(clients + 1), AtomicUsize::new(0));
        let mut results = in_parallel(clients + 1, &Vec::from_iter(0..=clients), |&index| {
            start.wait();
            if index < clients {
                let (elapsed, reply) = setup.create_pod(Writer::Operator);
                finished.fetch_add(1, Ordering::Relaxed);
                return (elapsed, reply.is_ok());
            }
            let mut slowest = Duration::ZERO;
            while finished.load(Ordering::Relaxed) < clients {
                let start = Instant::now();
                unrelated.create(&config_map("shop", "unrelated"));
                slowest = slowest.max(start.elapsed());
                std::thread::sleep(Duration::from_millis(20));
            }
            (slowest, false)
        });
        let (unrelated, _) = results.pop().unwrap();
        println!(
            "| {} | {clients} | {} | {:.1} s | {:.1} s |",
            if has_schema { "shipped" } else { "none" },
            results.iter().filter(|(_, is_admitted)| *is_admitted).count(),
            results.iter().map(|(elapsed, _)| *elapsed).max().unwrap().as_secs_f64(),
            unrelated.as_secs_f64()
        );
    }
}
