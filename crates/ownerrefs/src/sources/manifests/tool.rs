//! Runs kustomize, kubectl or helm, with downloads turned off.

use std::{
    io::{ErrorKind, Read, Seek},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use ownerrefs_model::manifest::MAX_BYTES;
use wait_timeout::ChildExt;

const TIMEOUT: Duration = Duration::from_secs(120);
/// Nothing can listen on port 0.
const DEAD_PROXY: &str = "http://127.0.0.1:0";

pub enum Failure {
    NotOnPath,
    /// What it printed, which may quote a Secret and so must not be shown.
    Failed(String),
}

/// Returns the standard output.
pub fn run(program: &str, verb: &str, folder: &Path, flags: &[&str]) -> Result<Vec<u8>, Failure> {
    let failed = |error: std::io::Error| match error.kind() {
        ErrorKind::NotFound => Failure::NotOnPath,
        _ => Failure::Failed(error.to_string()),
    };
    // Files, unlike pipes, never fill up while we wait.
    let scratch = || tempfile::tempfile().map_err(|error| Failure::Failed(error.to_string()));
    let (stdout, stderr) = (scratch()?, scratch()?);
    let mut command = Command::new(program);
    command.arg(verb).arg(local(folder)).args(flags).stdin(Stdio::null());
    command.stdout(stdout.try_clone().map_err(failed)?).stderr(stderr.try_clone().map_err(failed)?);
    // The caller refuses remote bases. This stops other downloads, such as a schema's or a plugin's.
    command.env("GIT_ALLOW_PROTOCOL", "none").env_remove("NO_PROXY").env_remove("no_proxy");
    command.envs(
        ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|it| (it, DEAD_PROXY)),
    );
    command.env("KUBECONFIG", if cfg!(windows) { "NUL" } else { "/dev/null" });

    let mut child = command.spawn().map_err(failed)?;
    if child.wait_timeout(TIMEOUT).map_err(failed)?.is_none() {
        child.kill().map_err(failed)?;
    }
    let status = child.wait().map_err(failed)?;
    let (mut file, mut printed) = (if status.success() { stdout } else { stderr }, Vec::new());
    file.rewind()
        .and_then(|()| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut printed))
        .map_err(failed)?;
    match status.success() {
        true => Ok(printed),
        false => Err(Failure::Failed(String::from_utf8_lossy(&printed).into_owned())),
    }
}

/// Starts the path with `./`, so that no program takes it for a flag, a URL or a chart repository.
pub fn local(folder: &Path) -> PathBuf {
    Path::new(".").join(folder)
}
