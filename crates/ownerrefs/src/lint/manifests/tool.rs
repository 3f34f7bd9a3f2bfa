//! Runs kustomize, kubectl or helm, so that it fetches nothing.

use std::{
    ffi::OsStr,
    io::{ErrorKind, Read, Seek},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use ownerrefs_model::manifest::MAX_BYTES;

const PATIENCE: Duration = Duration::from_secs(120);
/// Nothing can listen on port 0.
const NO_PROXY_THERE: &str = "http://127.0.0.1:0";

pub enum Failure {
    NotOnPath,
    /// What it printed, which may quote a Secret and so must not be shown.
    Failed(String),
}

/// What the program printed.
pub fn run(program: &str, arguments: &[&OsStr]) -> Result<Vec<u8>, Failure> {
    let failed = |error: std::io::Error| match error.kind() {
        ErrorKind::NotFound => Failure::NotOnPath,
        _ => Failure::Failed(error.to_string()),
    };
    // Files, unlike pipes, never fill up while we wait.
    let scratch = || tempfile::tempfile().map_err(|error| Failure::Failed(error.to_string()));
    let (stdout, stderr) = (scratch()?, scratch()?);
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    command.stdout(stdout.try_clone().map_err(failed)?).stderr(stderr.try_clone().map_err(failed)?);
    // Remote bases are refused before this. A URL in a plugin's configuration or in a schema ends here.
    command.env("GIT_ALLOW_PROTOCOL", "none").env_remove("NO_PROXY").env_remove("no_proxy");
    command.envs(
        ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|it| (it, NO_PROXY_THERE)),
    );
    command.env("KUBECONFIG", if cfg!(windows) { "NUL" } else { "/dev/null" });

    let (mut child, started) = (command.spawn().map_err(failed)?, Instant::now());
    let status = loop {
        if started.elapsed() > PATIENCE {
            // It may have exited since.
            let _ = child.kill();
        }
        match child.try_wait().map_err(failed)? {
            Some(status) => break status,
            None => thread::sleep(Duration::from_millis(5)),
        }
    };
    let (mut file, mut printed) = (if status.success() { stdout } else { stderr }, Vec::new());
    file.rewind()
        .and_then(|()| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut printed))
        .map_err(failed)?;
    match status.success() {
        true => Ok(printed),
        false => Err(Failure::Failed(String::from_utf8_lossy(&printed).into_owned())),
    }
}

/// A path that no program takes for a flag, a URL or a chart repository.
pub fn local(folder: &std::path::Path) -> std::path::PathBuf {
    std::path::Path::new(".").join(folder)
}
