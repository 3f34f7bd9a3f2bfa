//! A stand-in for `kwctl` that is quick to build, for `make demo`.

mod interpreter;

use std::process::ExitCode;

use anyhow::bail;
use clap::Parser;
use policy_host::commands::{Annotate, Run, exit_code};

/// A stand-in for kwctl that answers a module's questions from a recording
#[derive(Parser)]
enum Command {
    /// Add metadata.yml to a module
    Annotate(Annotate),
    /// Evaluate one request, and print the response
    Run(Run),
}

fn main() -> ExitCode {
    exit_code(match Command::parse() {
        Command::Annotate(annotate) => annotate.execute(),
        Command::Run(run) => run.execute(interpreter::load, || {
            bail!(
                "replayhost cannot ask a cluster: pass --replay-host-capabilities-interactions, \
                 or use scripts/kwctl.sh"
            )
        }),
    })
}
