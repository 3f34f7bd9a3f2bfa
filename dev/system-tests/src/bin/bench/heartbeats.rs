//! The writes that a cluster makes most, and to which no rule objects.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use system_tests::{budgets::ordinary_pod, chart::render_values};
use testkit::{api::Reply, objects::object, yaml};

use crate::{cluster::Setup, table, verdict};

/// The rows take turns of this many writes. In longer turns, the drift of the machine exceeds the target.
const TURN: usize = 20;
const TURNS: usize = 200;
const TARGET: f64 = 1.03;

type Write = fn(&Setup, usize) -> Reply;

fn lease() -> Value {
    object("coordination.k8s.io/v1", "Lease", "shop", "leader")
}

fn renew_lease(setup: &Setup, count: usize) -> Reply {
    let time = format!("2026-01-01T00:00:00.{count:06}Z");
    setup.plane.api.patch(&lease(), "", &json!({"spec": {"renewTime": time}}))
}

fn write_status(setup: &Setup, count: usize) -> Reply {
    let pod = object("v1", "Pod", "shop", "web");
    setup.plane.api.patch(&pod, "status", &json!({"status": {"message": count.to_string()}}))
}

pub fn run() {
    let manual = testkit::read("docs/engines.md");
    let recommended = yaml(manual.lines().find(|line| line.starts_with("skipResources:")).unwrap());
    let enforce = |engine: &str, skipped: &Value| {
        render_values(&json!({"engine": engine, "variant": "enforce", "skipResources": skipped}))
    };
    let (none, skipped) = (&json!([]), &recommended["skipResources"]);
    let only_listed = render_values(
        &json!({"variant": "enforce", "skipResources": skipped, "onlyListedResources": true}),
    );
    let setups = [
        ("the built-in plugin", Vec::new(), None),
        ("Kubewarden", enforce("kubewarden", none), None),
        ("Kubewarden, with `skipResources`", enforce("kubewarden", skipped), None),
        ("Kubewarden, with `onlyListedResources` too", only_listed, Some(TARGET)),
        ("`engine: kubernetes`", enforce("kubernetes", none), None),
        (
            "`engine: kubernetes`, with `skipResources`",
            enforce("kubernetes", skipped),
            Some(TARGET),
        ),
    ];
    let setups = setups.map(|(name, manifests, target)| Setup::new(name, manifests, [target; 2]));
    setups.iter().for_each(|setup| setup.plane.api.ensure(&[lease(), ordinary_pod()]));

    let writes: [(&str, Write); 2] =
        [("a Lease's renewal, under", renew_lease), ("a Pod's status, under", write_status)];
    for (heading, write) in writes {
        let mut measured = setups.each_ref().map(|_| (Vec::new(), Duration::ZERO));
        for turn in 0..=TURNS {
            let mut order = Vec::from_iter(setups.iter().zip(&mut measured));
            fastrand::shuffle(&mut order);
            for (setup, (latencies, cpu)) in order {
                let before = setup.plane.api_server_cpu_time();
                let times = Vec::from_iter((0..TURN).map(|index| {
                    let start = Instant::now();
                    write(setup, turn * TURN + index).ok();
                    start.elapsed()
                }));
                // The first turn warms up.
                if turn > 0 {
                    latencies.extend(times);
                    *cpu += setup.plane.api_server_cpu_time() - before;
                }
            }
        }
        let milliseconds = measured.map(|(mut latencies, cpu)| {
            latencies.sort();
            [latencies[latencies.len() / 2], cpu / latencies.len() as u32]
                .map(|time| time.as_secs_f64() * 1000.0)
        });
        table(&[
            heading,
            "median",
            "against the plugin",
            "API server's CPU",
            "against the plugin",
            "target",
        ]);
        for (setup, [median, cpu]) in setups.iter().zip(milliseconds) {
            let (slower, costlier) = (median / milliseconds[0][0], cpu / milliseconds[0][1]);
            let target = setup.targets[0].map_or("none".into(), |target| {
                format!("{target}{}", verdict(slower.max(costlier) <= target))
            });
            println!(
                "| {} | {median:.2} ms | {slower:.2} | {cpu:.2} ms | {costlier:.2} | {target} |",
                setup.name
            );
        }
    }
}
