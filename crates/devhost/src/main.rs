//! The command line of the development host. `annotate` and `run` take `kwctl`'s flags.

use std::{
    collections::BTreeMap,
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result};
use clap::{Args, Parser};
use devhost::{
    admission::Policy,
    calls::{ContextAwareResource, Host},
    live,
    metadata::Metadata,
    module::{EVALUATION_TIMEOUT, Module},
    replay,
    server::Server,
};
use serde::{Deserialize, de::DeserializeOwned};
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
struct Annotate {
    #[arg(short, long)]
    metadata_path: PathBuf,
    #[arg(short, long)]
    usage_path: Option<PathBuf>,
    #[arg(short, long)]
    output_path: PathBuf,
    module: PathBuf,
}

#[derive(Args)]
struct Run {
    /// An AdmissionReview or its request, as JSON; `-` for standard input
    #[arg(short, long)]
    request_path: PathBuf,
    #[arg(short, long, conflicts_with = "settings_json")]
    settings_path: Option<PathBuf>,
    #[arg(long)]
    settings_json: Option<String>,
    /// Let the module read the kinds that its metadata names
    #[arg(long)]
    allow_context_aware: bool,
    #[arg(long, value_name = "FILE")]
    replay_host_capabilities_interactions: Option<PathBuf>,
    module: String,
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
    /// Seconds that the first list of a kind takes longer, as on a cluster with many large CRDs
    #[arg(long, default_value_t = 0)]
    first_list_delay: u64,
    /// Seconds after which an evaluation is cut off, unless its policy sets timeoutEvalSeconds
    #[arg(long, default_value_t = EVALUATION_TIMEOUT.as_secs())]
    policy_timeout: u64,
    module: PathBuf,
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Annotate(arguments) => annotate(arguments),
        Command::Run(arguments) => run(arguments),
        Command::Serve(arguments) => serve(arguments),
    };
    result
        .inspect_err(|error| eprintln!("Error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn read(path: &Path) -> Result<String> {
    let text = if path == "-" {
        std::io::read_to_string(std::io::stdin())
    } else {
        fs::read_to_string(path)
    };
    text.with_context(|| format!("cannot read {}", path.display()))
}

fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    // As Kubewarden reads YAML: `off` is text, and a policy's settings can be long.
    let options = serde_saphyr::options! { strict_booleans: true, budget: None };
    serde_saphyr::from_str_with_options(&read(path)?, options)
        .with_context(|| format!("cannot parse {}", path.display()))
}

fn annotate(arguments: Annotate) -> Result<()> {
    let mut module = fs::read(&arguments.module)
        .with_context(|| format!("cannot read {}", arguments.module.display()))?;
    let usage = arguments.usage_path.as_deref().map(read).transpose()?;
    read_yaml::<Metadata>(&arguments.metadata_path)?.annotate(&mut module, usage)?;
    Ok(fs::write(arguments.output_path, module)?)
}

fn run(arguments: Run) -> Result<()> {
    let path = Path::new(arguments.module.trim_start_matches("file://"));
    let module = Module::load(path, EVALUATION_TIMEOUT)?;
    let metadata = Metadata::of(&fs::read(path)?)?.filter(|_| arguments.allow_context_aware);
    let readable = metadata.map(|metadata| metadata.context_aware_resources).unwrap_or_default();
    let runtime = Runtime::new()?;
    let backend = match &arguments.replay_host_capabilities_interactions {
        Some(path) => replay::backend(&read(path)?)
            .with_context(|| format!("cannot parse {}", path.display()))?,
        None if readable.is_empty() => Host::disconnected().backend,
        None => live::backend(runtime.handle(), Duration::ZERO)?,
    };
    let settings = match (&arguments.settings_path, &arguments.settings_json) {
        (Some(path), _) => read_yaml(path)?,
        (None, json) => serde_json::from_str(json.as_deref().unwrap_or("{}"))
            .context("cannot parse --settings-json")?,
    };
    let policy = Policy::new(&module, settings, Host { readable, backend });
    policy.validate_settings()?;
    let review: Value = serde_json::from_str(&read(&arguments.request_path)?)
        .context("cannot parse the request")?;
    println!("{}", policy.admit(review.get("request").unwrap_or(&review)));
    Ok(())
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

    let module: &Module = Box::leak(Box::new(Module::load(
        &arguments.module,
        Duration::from_secs(arguments.policy_timeout),
    )?));
    let runtime = Runtime::new()?;
    let backend = live::backend(runtime.handle(), Duration::from_secs(arguments.first_list_delay))?;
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
