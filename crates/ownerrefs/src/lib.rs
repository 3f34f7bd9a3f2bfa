//! Finds a missing grant before deploying, previews a deletion, and shows what holds one up.

mod accepted;
mod arguments;
mod commands;
mod examples;
mod excerpt;
mod output;
mod sources;

use std::{io, process::ExitCode};

use anyhow::{Result, bail};
use clap::{CommandFactory, Parser};
use owner_references_policy::text::printable;
use ownerrefs_model::report::Likelihood;

use crate::{
    arguments::{Arguments, Command},
    commands::{audit, check, guard, impact, kinds, lint},
    sources::progress,
};

const FINDINGS: u8 = 1;
const COULD_NOT_RUN: u8 = 2;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    run(Arguments::parse()).unwrap_or_else(|error| {
        progress::clear();
        eprintln!("error: {}", printable(&format!("{error:#}"), 4096));
        ExitCode::from(COULD_NOT_RUN)
    })
}

fn run(Arguments { command, common }: Arguments) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let default =
        if matches!(command, Command::Lint(_)) { Likelihood::Likely } else { Likelihood::Possible };
    let least = common.likelihood.unwrap_or(default);
    let mut report = match command {
        Command::Check(arguments) => runtime.block_on(check::run(&arguments, &common))?,
        Command::Lint(arguments) => runtime.block_on(lint::run(&arguments, &common, least))?,
        Command::Audit(arguments) => runtime.block_on(audit::run(&arguments, &common, least))?,
        Command::Impact(arguments) => runtime.block_on(impact::run(&arguments, &common))?,
        Command::Guard(command) => {
            return runtime.block_on(guard::run(&command, &common)).map(exit_code);
        }
        Command::Kinds(arguments) => {
            let (text, passes) = runtime.block_on(kinds::run(&arguments, &common))?;
            unless_reader_left(io::Write::write_all(&mut io::stdout(), text.as_bytes()))?;
            return Ok(exit_code(passes));
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "ownerrefs", &mut script);
            unless_reader_left(io::Write::write_all(&mut io::stdout(), &script))?;
            return Ok(ExitCode::SUCCESS);
        }
    };
    report.hide_below(least);
    unless_reader_left(output::print(&report, common.output))?;
    if let Some(failure) = &report.failure {
        bail!("{failure}");
    }
    Ok(exit_code(report.passes()))
}

fn exit_code(passes: bool) -> ExitCode {
    if passes { ExitCode::SUCCESS } else { ExitCode::from(FINDINGS) }
}

/// `ownerrefs audit | head` is no failure.
fn unless_reader_left(result: io::Result<()>) -> io::Result<()> {
    result.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}
