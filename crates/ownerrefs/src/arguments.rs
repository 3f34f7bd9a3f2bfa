//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::{SignedDuration, Span, SpanRelativeTo};
use ownerrefs_deletion::impact::{Cascade, Deleter};
use ownerrefs_model::report::Likelihood;

use crate::examples;

/// Finds missing grants for owner references, previews a deletion, and shows what holds one up
#[derive(Parser)]
#[command(name = "ownerrefs", version, after_help = examples::ALL)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Would this write be admitted?
    #[command(after_help = examples::CHECK)]
    Check(Check),
    /// Who would be refused? Find missing grants from manifests, source, a cluster or its audit log
    #[command(after_help = examples::LINT)]
    Lint(Lint),
    /// Why is this deletion stuck? Find its cause and cure, and owner references that are wrong
    #[command(after_help = examples::AUDIT)]
    Audit(Audit),
    /// What would this deletion do? Preview it, without changing anything
    #[command(after_help = examples::IMPACT)]
    Impact(Impact),
    /// Are the volumes safe? See what the deletion guard protects and keeps, or remove it safely
    #[command(subcommand, after_help = examples::GUARD)]
    Guard(Guard),
    /// Print the cluster's custom kinds as Helm values, for the setting ownerKinds
    #[command(after_help = examples::KINDS)]
    Kinds(Kinds),
    /// Print a shell's completion script
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum Guard {
    /// Show which claims are locked, guarded or unprotected, and what is being kept
    Status {
        /// Name every claim
        #[arg(long)]
        list: bool,
    },
    /// Make what is being kept safe without the guard. This never deletes or releases anything
    Keep {
        /// Print what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Run keep, and then remove the guard if nothing would be lost
    Remove {
        /// Print what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Do not ask first on a terminal
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Answer from these manifests, not a cluster: a file, a folder, a .tar.gz, or -. Repeatable
    #[arg(long, global = true, value_name = "PATH")]
    pub from: Vec<PathBuf>,
    /// The kubeconfig to use
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true)]
    pub context: Option<String>,
    /// The namespace of TYPE/NAME, and of manifests that name none. An audit reports on it alone
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// Audit all namespaces, even with -n or without the right to list across them
    #[arg(short = 'A', long, global = true)]
    pub all_namespaces: bool,
    /// Leave out the findings that are less likely than this [default: likely for lint, and otherwise possible]
    #[arg(long, global = true, value_enum)]
    pub likelihood: Option<Likelihood>,
    /// How to print the result
    #[arg(short, long, global = true, value_enum, default_value_t)]
    pub output: Format,
}

impl Common {
    /// The namespace of manifests that name none.
    pub fn default_namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    /// The namespace that the command line confines an answer to.
    pub fn only_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|namespace| !namespace.is_empty() && !self.all_namespaces)
    }
}

#[derive(Args)]
pub struct Check {
    /// The object to write, an AdmissionReview, or several objects in a file or folder; - for standard input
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
    /// The operator's source, to find blocking references in [default: the folders among PATH]. Repeatable
    #[arg(long = "source", value_name = "DIR")]
    pub sources: Vec<PathBuf>,
    /// Read the cluster's RBAC, and the blocking references that it has stored
    #[arg(long)]
    pub live: bool,
    /// Audit events, an export from EKS, GKE or AKS, or Gatekeeper's log; plain or gzip; - for standard input. Repeatable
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
    /// Also print the routine notes: what was read, rendered and skipped, and the guesses ruled out
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Args)]
pub struct Audit {
    /// Report on this object alone
    #[arg(value_name = "TYPE/NAME", num_args = 0..=2)]
    pub target: Vec<String>,
    /// Report only deletions that were asked for at least this long ago, such as 10m, 1h30m or 2d
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub older_than: Option<SignedDuration>,
    /// Exit with status 2 unless every kind could be listed
    #[arg(long)]
    pub require_complete: bool,
    /// The policy's settings, for the deletion guard, ownerKinds and statefulSetController
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// The accepted findings [default: .ownerrefs.yaml here, or in a folder of --from]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
pub struct Kinds {
    /// Print how this file's ownerKinds is out of date instead, and exit with status 1 if it is
    #[arg(long, value_name = "FILE")]
    pub check: Option<PathBuf>,
    /// Only the kinds that own an object now. This lists the metadata of every object
    #[arg(long)]
    pub owners_only: bool,
}

fn duration(text: &str) -> Result<SignedDuration, &'static str> {
    let span = if text == "0" { Ok(Span::new()) } else { text.parse::<Span>() };
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let duration = duration.ok().filter(|it| !it.is_negative());
    duration.ok_or("expected a time such as 90s, 10m, 1h30m or 2d")
}

#[derive(Args)]
pub struct Impact {
    /// The objects, as kubectl takes them: deploy/web, namespace/shop, databases.example.com/main
    #[arg(value_name = "TYPE/NAME", required_unless_present = "files")]
    pub targets: Vec<String>,
    /// Manifests of the objects to delete: a file, a folder, or -. Repeatable
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub files: Vec<PathBuf>,
    /// The new manifests. What they still hold is not deleted. Repeatable
    #[arg(long, value_name = "PATH")]
    pub keep: Vec<PathBuf>,
    /// The tool that deletes, whose marks keep objects from it. Without this, no mark counts
    #[arg(long, value_name = "TOOL", value_enum)]
    pub deleted_by: Option<Deleter>,
    /// As for kubectl delete
    #[arg(long, value_enum, default_value = "background")]
    pub cascade: Cascade,
    /// The policy's settings, to see where its deletion guard would stop the cascade
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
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
