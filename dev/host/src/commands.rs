//! The commands `annotate` and `run`, with `kwctl`'s flags.

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, Result};
use clap::Args;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    admission::Policy,
    calls::{Backend, Host},
    metadata::Metadata,
    module::{self, EVALUATION_TIMEOUT, Module},
    replay,
};

/// The arguments of `annotate`.
#[derive(Args)]
pub struct Annotate {
    #[arg(short, long)]
    metadata_path: PathBuf,
    #[arg(short, long)]
    usage_path: Option<PathBuf>,
    #[arg(short, long)]
    output_path: PathBuf,
    module: PathBuf,
}

/// The arguments of `run`.
#[derive(Args)]
pub struct Run {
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

impl Annotate {
    /// Writes the annotated module.
    pub fn execute(self) -> Result<()> {
        let mut module = module::read(&self.module)?;
        let usage = self.usage_path.as_deref().map(read).transpose()?;
        read_yaml::<Metadata>(&self.metadata_path)?.annotate(&mut module, usage)?;
        fs::write(&self.output_path, module)
            .with_context(|| format!("cannot write {}", self.output_path.display()))
    }
}

impl Run {
    /// Prints the response. `connect` is called only if the module is to ask a cluster.
    pub fn execute(
        self,
        load: fn(&Path, Duration) -> Result<Module>,
        connect: impl FnOnce() -> Result<Backend>,
    ) -> Result<()> {
        let path = Path::new(self.module.trim_start_matches("file://"));
        let module = load(path, EVALUATION_TIMEOUT)?;
        let metadata = Metadata::of(&module::read(path)?)?.filter(|_| self.allow_context_aware);
        let readable =
            metadata.map(|metadata| metadata.context_aware_resources).unwrap_or_default();
        let backend = match &self.replay_host_capabilities_interactions {
            Some(path) => replay::backend(&read(path)?)
                .with_context(|| format!("cannot parse {}", path.display()))?,
            None if readable.is_empty() => Host::disconnected().backend,
            None => connect()?,
        };
        let settings = match (&self.settings_path, &self.settings_json) {
            (Some(path), _) => read_yaml(path)?,
            (None, json) => serde_json::from_str(json.as_deref().unwrap_or("{}"))
                .context("cannot parse --settings-json")?,
        };
        let policy = Policy::new(&module, settings, Host { readable, backend });
        policy.validate_settings()?;
        let review: Value =
            serde_json::from_str(&read(&self.request_path)?).context("cannot parse the request")?;
        println!("{}", policy.admit(review.get("request").unwrap_or(&review)));
        Ok(())
    }
}

/// Prints a command's error as `kwctl` does.
pub fn exit_code(result: Result<()>) -> ExitCode {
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

/// Reads a YAML file, or standard input for `-`.
pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    // As Kubewarden reads YAML: `off` is text, and a policy's settings can be long.
    let options = serde_saphyr::options! { strict_booleans: true, budget: None };
    serde_saphyr::from_str_with_options(&read(path)?, options)
        .with_context(|| format!("cannot parse {}", path.display()))
}
