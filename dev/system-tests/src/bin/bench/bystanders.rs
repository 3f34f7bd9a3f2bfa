//! What deletions do to a permitted write that needs the policy server.

use std::time::{Duration, Instant};

use serde_json::Value;
use system_tests::bystanders::{Bystanders, Layout};

use crate::{table, verdict};

const CLAIMS: usize = 5000;
const NAMESPACES: usize = 1000;
const CLIENTS: u32 = 100;
const MEASURED_FOR: Duration = Duration::from_secs(10);
const MOST_SLOWDOWN: f64 = 2.0;

/// The median time of a write in milliseconds, and how many writes were admitted of how many.
fn measure(cluster: &Bystanders, deleted: &Value) -> (f64, String) {
    cluster.while_deleting(deleted, CLIENTS, || {
        let (begun, mut times, mut admitted) = (Instant::now(), Vec::new(), 0);
        while begun.elapsed() < MEASURED_FOR {
            let start = Instant::now();
            admitted += usize::from(cluster.write().is_ok());
            times.push(start.elapsed());
        }
        times.sort();
        (times[times.len() / 2].as_secs_f64() * 1000.0, format!("{admitted} of {}", times.len()))
    })
}

pub fn run() {
    table(&[
        "a write beside the deletion of",
        "early refusal",
        "admitted",
        "median",
        "against no guard",
        "target",
    ]);
    let cluster = Bystanders::start(CLAIMS);
    let (role, tenant) = (Bystanders::cluster_role(), Bystanders::tenant());
    let (usual, admitted) = {
        let _installed = cluster.install(Layout::Nowhere);
        measure(&cluster, &role)
    };
    println!("| ClusterRoles | off | {admitted} | {usual:.1} ms | 1.00 | none |");
    let row = |situation: &str, layout: Layout, deleted: &Value| {
        let (median, admitted) = measure(&cluster, deleted);
        let ratio = median / usual;
        let (server, target) = match layout {
            Layout::Shared => ("on the same server", "none".into()),
            _ => {
                ("on its own server", format!("{MOST_SLOWDOWN}{}", verdict(ratio <= MOST_SLOWDOWN)))
            }
        };
        println!(
            "| {situation} | {server} | {admitted} | {median:.1} ms | {ratio:.2} | {target} |"
        );
    };
    let installed = cluster.install(Layout::Apart);
    row("ClusterRoles", Layout::Apart, &role);
    cluster.churn_namespaces(NAMESPACES);
    row("ClusterRoles, after 1,000 Namespaces", Layout::Apart, &role);
    row("Tenants", Layout::Apart, &tenant);
    drop(installed);
    let installed = cluster.install(Layout::Shared);
    row("Tenants", Layout::Shared, &tenant);
    drop(installed);
    cluster.break_conversion();
    for layout in [Layout::Apart, Layout::Shared] {
        let _installed = cluster.install(layout);
        row("Tenants, with a conversion webhook down", layout, &tenant);
    }
}
