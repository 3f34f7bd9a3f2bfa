//! An external data provider that runs the policy's rules for Gatekeeper.
#![cfg_attr(not(test), deny(clippy::expect_used, clippy::panic, clippy::unwrap_used))]

mod cluster;
mod health;
mod provider;
mod server;
mod tls;

use std::{fs, net::SocketAddr, path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use owner_references_policy::{
    policy::{Rule, Settings, settings::Mode},
    text::printable,
};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use crate::{cluster::ApiServer, health::Health, provider::Provider, tls::Tls};

/// Runs the rules of owner-references-policy for Gatekeeper, as an external data provider
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Where Gatekeeper connects
    #[arg(long, default_value = "127.0.0.1:8443")]
    listen: SocketAddr,
    /// Where /healthz, /readyz and /metrics are served, without TLS
    #[arg(long, default_value = "127.0.0.1:8080")]
    health_listen: SocketAddr,
    /// The policy's settings, as JSON
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    tls: tls::Options,
    /// How long one request may wait for the API server
    #[arg(long, default_value_t = 2800, value_parser = clap::value_parser!(u64).range(1..=600_000))]
    timeout_ms: u64,
    /// How long to go on accepting requests after SIGTERM, while the Service drops this pod
    #[arg(long, default_value_t = 5)]
    shutdown_delay_seconds: u16,
}

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    match run(Arguments::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn log(line: &str) {
    eprintln!("{}", printable(line, 4096));
}

async fn run(arguments: Arguments) -> Result<()> {
    let settings = arguments.settings.map_or(Ok(Settings::default()), read_settings)?;
    let tls = Tls::load(arguments.tls)?;
    let health = Arc::new(Health::new());
    let timeout = Duration::from_millis(arguments.timeout_ms);
    let api_server = ApiServer::connect().await?;
    let provider = Provider { settings, api_server, health: health.clone(), timeout };

    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (listener, health_listener) =
        (bind(arguments.listen).await?, bind(arguments.health_listen).await?);
    tokio::spawn(axum::serve(health_listener, health::routes(health.clone())).into_future());
    log(&format!("serving Gatekeeper on {}", arguments.listen));

    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        health.begin_shutdown();
        tokio::time::sleep(Duration::from_secs(arguments.shutdown_delay_seconds.into())).await;
    };
    server::serve(listener, tls, provider::routes(provider), stop).await
}

async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

fn read_settings(path: PathBuf) -> Result<Settings> {
    let json =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let settings = Settings::from_json(&json).with_context(|| path.display().to_string())?;
    for &rule in Rule::ALL {
        let (id, repairs) = (rule.id(), settings.mode(rule) == Mode::Mutate);
        ensure!(!repairs, "{id}: Gatekeeper cannot change owner references; use deny or warn");
    }
    Ok(settings)
}
