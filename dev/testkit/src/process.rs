//! Other programs.

use std::{
    env,
    fs::File,
    net::{TcpListener, UdpSocket},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    },
};

/// A command that runs in the checkout, and finds the tools that `make` installed.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(
        [crate::path(".tools/bin")].into_iter().chain(env::split_paths(&inherited)),
    );
    let mut command = Command::new(program);
    command.env("PATH", path.unwrap()).current_dir(crate::path("")).stdin(Stdio::null());
    command
}

/// A binary of this workspace, built with the same profile as the running test.
pub fn built(name: &str) -> PathBuf {
    let test = env::current_exe().unwrap();
    let found = test
        .ancestors()
        .skip(1)
        .take(2)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built: run the tests through `make`"))
}

/// `policy.wasm` or `annotated-policy.wasm`, which must have been built from the sources as they are.
pub fn fresh_module(name: &str) -> PathBuf {
    static CHECKED: LazyLock<String> =
        LazyLock::new(|| output(command(crate::path("scripts/freshness.sh")).arg("check")));
    LazyLock::force(&CHECKED);
    crate::path(name)
}

/// Runs a command that must succeed, and returns what it printed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| missing(command, &error));
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{command:?} failed:\n{stdout}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    stdout
}

fn missing(command: &Command, error: &std::io::Error) -> ! {
    panic!("cannot run {:?} ({error}): `make test` installs the tools", command.get_program())
}

/// A free port on loopback. It lies below the ephemeral range, so no outgoing connection takes it.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    loop {
        let offset =
            std::process::id().wrapping_mul(211).wrapping_add(NEXT.fetch_add(1, Ordering::Relaxed));
        let port = 10_000 + (offset % 20_000) as u16;
        // The UDP port of the same number reserves it against other tests, until this process ends.
        if let Ok(reservation) = UdpSocket::bind(("127.0.0.1", port))
            && TcpListener::bind(("127.0.0.1", port)).is_ok()
        {
            std::mem::forget(reservation);
            return port;
        }
    }
}

/// A server that is killed when this is dropped.
pub struct Daemon {
    child: Child,
    log: PathBuf,
}

impl Daemon {
    /// Starts `command` with its output in `log`.
    pub fn start(command: &mut Command, log: &Path) -> Self {
        let file = File::options().create(true).append(true).open(log).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn();
        Self { child: child.unwrap_or_else(|error| missing(command, &error)), log: log.into() }
    }

    /// Polls until `is_ready`. Fails with the log if the server exits first.
    pub fn wait_until(&mut self, what: &str, mut is_ready: impl FnMut() -> bool) {
        crate::until(what, || {
            if let Some(status) = self.child.try_wait().unwrap() {
                panic!(
                    "{what}: {status}\n{}",
                    std::fs::read_to_string(&self.log).unwrap_or_default()
                );
            }
            is_ready()
        });
    }

    /// The process ID.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits until the server exits, and returns whether it succeeded.
    pub fn succeeds(&mut self) -> bool {
        crate::eventually("a server to exit", || self.child.try_wait().unwrap().ok_or("it runs"))
            .success()
    }

    /// Waits until the server accepts connections on `port`.
    pub fn wait_for_port(&mut self, port: u16) {
        self.wait_until("a server's port", || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // It may have exited already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
