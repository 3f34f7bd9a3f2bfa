//! Fuel, memory, size and host calls, beside the two baselines.

use devhost::meter::{Meter, Metered};
use system_tests::budgets::{MAX_MODULE_BYTES, Outcome, POD_SIZES, Workload};

use crate::{table, verdict};

const MODULES: [&str; 3] =
    ["policy.wasm", "target/baselines/usual.wasm", "target/baselines/nothing.wasm"];

fn mebibytes(bytes: usize) -> String {
    format!("{:.1}", bytes as f64 / f64::from(1 << 20))
}

pub fn run() {
    let [usual, nothing] =
        [MODULES[1], MODULES[2]].map(|path| Meter::load(&testkit::path(path)).unwrap());
    let a_byte =
        |workload: &Workload, cost: &Metered| cost.fuel as f64 / workload.payload.len() as f64;

    table(&[
        "request",
        "Pod",
        "fuel",
        "fuel target",
        "fuel per byte",
        "SDK: fuel per byte",
        "empty: fuel",
        "MiB",
        "MiB target",
        "SDK: MiB",
        "empty: MiB",
        "host calls",
    ]);
    for outcome in [Outcome::Unchanged, Outcome::Admitted, Outcome::Repaired] {
        for size in POD_SIZES {
            let workload = Workload::new(outcome, size, 1);
            let (ours, usual, nothing) =
                (workload.measure(), workload.run(&usual), workload.run(&nothing));
            println!(
                "| {outcome:?} | {} kB | {} | {}{} | {:.1} | {:.1} | {} | {} | {}{} | {} | {} | {} |",
                size / 1000,
                ours.fuel,
                workload.max_fuel(),
                verdict(ours.fuel <= workload.max_fuel()),
                a_byte(&workload, &ours),
                a_byte(&workload, &usual),
                nothing.fuel,
                mebibytes(ours.memory),
                mebibytes(workload.max_memory()),
                verdict(ours.memory <= workload.max_memory()),
                mebibytes(usual.memory),
                mebibytes(nothing.memory),
                ours.host_calls,
            );
        }
    }

    table(&["request", "references", "request size", "fuel per byte", "MiB", "host calls"]);
    for outcome in [Outcome::Unchanged, Outcome::Admitted, Outcome::Refused] {
        for owners in [1000, 10_000] {
            let workload = Workload::new(outcome, POD_SIZES[0], owners);
            let cost = workload.measure();
            let (size, memory) = (workload.payload.len() / 1000, mebibytes(cost.memory));
            println!(
                "| {outcome:?} | {owners} | {size} kB | {:.1} | {memory} | {} |",
                a_byte(&workload, &cost),
                cost.host_calls
            );
        }
    }

    table(&["size of `policy.wasm`", "target", "SDK module", "empty module"]);
    let [ours, usual, nothing] =
        MODULES.map(|path| std::fs::metadata(testkit::path(path)).unwrap().len());
    println!(
        "| {} KiB | {} KiB{} | {} KiB | {} KiB |",
        ours >> 10,
        MAX_MODULE_BYTES >> 10,
        verdict(ours <= MAX_MODULE_BYTES),
        usual >> 10,
        nothing >> 10
    );
}
