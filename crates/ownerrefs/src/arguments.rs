//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::report::Likelihood;

/// Finds missing grants for owner references, and shows what holds a deletion up
#[derive(Parser)]
#[command(name = "ownerrefs", version)]
#[command(after_help = "Exit status: 0 admitted or clean, 1 refused or findings, 2 could not run")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Would this write be admitted?
    Check(Check),
    /// Who would be refused? Find missing grants from manifests, source, a cluster or its audit log
    Lint(Lint),
    /// Find references that the collector cannot honour, and what holds each deletion up
    Audit {
        /// The policy's settings, for ownerKinds and statefulSetController
        #[arg(long, value_name = "FILE")]
        settings: Option<PathBuf>,
    },
    /// Print the cluster's custom kinds as Helm values, for the setting ownerKinds
    Kinds,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Answer from these manifests, not a cluster: a file, a folder, or -. Repeatable
    #[arg(long, global = true, value_name = "PATH")]
    pub from: Vec<PathBuf>,
    /// The kubeconfig to use
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true)]
    pub context: Option<String>,
    /// The namespace of objects that name none. An audit reports on it alone
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// Leave out the findings of lint and audit that are less likely than this
    #[arg(long, global = true, value_enum, default_value = "possible")]
    pub likelihood: Likelihood,
    /// How to print the result
    #[arg(short, long, global = true, value_enum, default_value_t)]
    pub output: Format,
}

impl Common {
    /// The namespace of manifests that name none.
    pub fn default_namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }
}

#[derive(Args)]
pub struct Check {
    /// The object to write, or an AdmissionReview; - for standard input
    pub object: PathBuf,
    /// Who writes, such as system:serviceaccount:NAMESPACE:NAME
    #[arg(long = "as", value_name = "USER")]
    pub user: Option<String>,
    /// A group of the user besides the implicit ones. Repeatable
    #[arg(long = "as-group", value_name = "GROUP", requires = "user")]
    pub groups: Vec<String>,
    /// The stored object, which makes the write an update
    #[arg(long, value_name = "FILE")]
    pub old: Option<PathBuf>,
    /// The subresource that is written, such as status
    #[arg(long)]
    pub subresource: Option<String>,
    /// The policy's settings
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// Write the request for `kwctl run --request-path`
    #[arg(long, value_name = "FILE")]
    pub write_request: Option<PathBuf>,
    /// Write the answers for `kwctl run --replay-host-capabilities-interactions`
    #[arg(long, value_name = "FILE")]
    pub write_replay: Option<PathBuf>,
}

#[derive(Args)]
pub struct Lint {
    /// Manifests, kustomizations, charts or a whole repository; - for standard input
    #[arg(required_unless_present_any = ["live", "audit_logs"], value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Go source to find blocking references in [default: the folders among PATH]. Repeatable
    #[arg(long = "source", value_name = "DIR")]
    pub sources: Vec<PathBuf>,
    /// Read the cluster's RBAC, and the blocking references that it has stored
    #[arg(long)]
    pub live: bool,
    /// Kubernetes audit events as JSON lines, plain or gzip; - for standard input. Repeatable
    #[arg(long = "audit-log", value_name = "FILE")]
    pub audit_logs: Vec<PathBuf>,
    /// Judge the log's writes as this account's, such as system:serviceaccount:NAMESPACE:NAME
    #[arg(long = "as", value_name = "USER", requires = "audit_logs")]
    pub user: Option<String>,
    /// A group of that account besides the implicit ones. Repeatable
    #[arg(long = "as-group", value_name = "GROUP", requires = "user")]
    pub groups: Vec<String>,
    /// The accepted findings [default: .ownerrefs.yaml here, or in a folder among PATH]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// For programs
    Json,
    /// For code scanning, with file and line
    Sarif,
    /// The roles and bindings that cure the findings
    Rbac,
}
