//! `bench [PART...]` prints the figures of docs/performance.md. With no argument, all.

mod audit;
mod bystanders;
mod cluster;
mod deletions;
mod heartbeats;
mod lint;
mod module;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let parts: [(&str, fn()); 8] = [
        ("module", module::run),
        ("cluster", cluster::latency),
        ("bursts", cluster::bursts),
        ("heartbeats", heartbeats::run),
        ("deletions", deletions::run),
        ("bystanders", bystanders::run),
        ("audit", audit::run),
        ("lint", lint::run),
    ];
    for (name, run) in parts {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            run();
        }
    }
}

/// Prints the head of a Markdown table.
fn table(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "" } else { " (missed)" }
}
