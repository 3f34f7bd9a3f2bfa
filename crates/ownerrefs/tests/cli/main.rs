//! The built `ownerrefs`, as a user runs it.

mod answers;
mod audit;
mod check;
mod connecting;
mod deletions;
mod install;
mod kinds;
mod lint;

use std::{fs, process::Command};

use serde_json::Value;
use tempfile::TempDir;

/// A folder to run the command in, with no kubeconfig to find.
struct Scratch(TempDir);

struct Outcome {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Outcome {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }
}

impl Scratch {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn write_objects(&self, name: &str, objects: &[Value]) {
        self.write(name, testkit::to_yaml(objects));
    }

    /// The command, with `arguments` split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ownerrefs"));
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .env_clear()
            .env("HOME", self.0.path());
        command
    }

    fn run(&self, arguments: &str) -> Outcome {
        outcome(&mut self.command(arguments))
    }
}

fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { code: output.status.code().unwrap(), stdout, stderr }
}

/// The value of `key` in each finding.
fn each(report: &Value, key: &str) -> Vec<String> {
    let findings = testkit::items(&report["findings"])
        .iter()
        .map(|finding| finding.pointer(key).unwrap_or(&Value::Null));
    findings.map(|value| value.as_str().map_or(value.to_string(), Into::into)).collect()
}
