//! The command line of the development host. `annotate` and `run` take `kwctl`'s flags.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result};
use clap::{Args, Parser};
use devhost::{
    admission::Policy,
    calls::{ContextAwareResource, Host},
    live::{self, Lists},
    module::{self, EVALUATION_TIMEOUT, Module},
    server::Server,
};
use policy_host::commands::{Annotate, Run, exit_code, read_yaml};
use serde::Deserialize;
use serde_json::Value;
use tokio::{net::TcpListener, runtime::Runtime};

/// A stand-in for kwctl and the policy server, for tests
#[derive(Parser)]
enum Command {
    /// Add metadata.yml to a module
    Annotate(Annotate),
    /// Evaluate one request, and print the response
    Run(Run),
    /// Serve a module as admission webhooks on loopback, and print the address
    Serve(Serve),
}

#[derive(Args)]
struct Serve {
    /// A YAML map from name to the `spec` of a ClusterAdmissionPolicy
    #[arg(long)]
    policies: PathBuf,
    #[arg(long)]
    cert_file: PathBuf,
    #[arg(long)]
    key_file: PathBuf,
    /// 0 picks a free port
    #[arg(long, default_value_t = 0)]
    port: u16,
    #[arg(long, default_value_t = 2)]
    workers: usize,
    #[command(flatten)]
    lists: Lists,
    /// Seconds after which an evaluation is cut off, unless its policy sets timeoutEvalSeconds
    #[arg(long, default_value_t = EVALUATION_TIMEOUT.as_secs())]
    policy_timeout: u64,
    module: PathBuf,
}

fn main() -> ExitCode {
    exit_code(match Command::parse() {
        Command::Annotate(arguments) => arguments.execute(),
        Command::Run(arguments) => run(arguments),
        Command::Serve(arguments) => serve(arguments),
    })
}

fn run(arguments: Run) -> Result<()> {
    let runtime = Runtime::new()?;
    arguments.execute(module::load, || live::backend(runtime.handle(), &Lists::default()))
}

fn serve(arguments: Serve) -> Result<()> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        settings: Value,
        mutating: bool,
        mode: String,
        timeout_eval_seconds: Option<u64>,
        context_aware_resources: Vec<ContextAwareResource>,
    }

    let module: &Module = Box::leak(Box::new(module::load(
        &arguments.module,
        Duration::from_secs(arguments.policy_timeout),
    )?));
    let runtime = Runtime::new()?;
    let backend = live::backend(runtime.handle(), &arguments.lists)?;
    let mut policies = BTreeMap::new();
    for (name, spec) in read_yaml::<BTreeMap<String, Spec>>(&arguments.policies)? {
        let host = Host { readable: spec.context_aware_resources, backend: backend.clone() };
        let policy = Policy {
            mutating: spec.mutating,
            monitor: spec.mode == "monitor",
            timeout: spec.timeout_eval_seconds.map_or(module.timeout, Duration::from_secs),
            ..Policy::new(module, spec.settings, host)
        };
        policy.validate_settings().with_context(|| format!("policy {name}"))?;
        policies.insert(name, policy);
    }
    runtime.block_on(async {
        let listener =
            TcpListener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, arguments.port))).await?;
        println!("{}", listener.local_addr()?);
        Server::new(policies, arguments.workers)
            .serve(listener, &arguments.cert_file, &arguments.key_file)
            .await
    })
}
