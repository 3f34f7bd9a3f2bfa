//! What the tests share: a real control plane on loopback, and the data under `policy-tests/`.
//!
//! Everything here panics on failure, as a test does.

pub mod admission_policies;
pub mod api;
pub mod cases;
pub mod control_plane;
pub mod fixtures;
pub mod objects;
pub mod process;
pub mod rbac;
pub mod server;

use std::{
    fmt::Debug,
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

/// A path in the checkout.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("the workspace root")
        .join(relative)
}

/// A file of the checkout.
pub fn read(relative: &str) -> String {
    fs::read_to_string(path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
}

/// The YAML files of a folder of the checkout, in order.
pub fn yaml_files(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(path(folder)).unwrap_or_else(|error| panic!("{folder}: {error}"));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "yaml"));
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// The documents of a YAML stream, with merge keys applied.
pub fn documents(yaml: &str) -> Vec<Value> {
    let options = serde_saphyr::options! { budget: None, with_snippet: false };
    serde_saphyr::from_str_multiple_with_options(yaml, options)
        .unwrap_or_else(|error| panic!("{error}"))
}

/// One YAML document.
pub fn yaml(text: &str) -> Value {
    documents(text).pop().expect("a document")
}

/// Objects as a stream of YAML documents.
pub fn to_yaml(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

/// The items of a JSON array, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON string, or an empty one.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Fails unless `message` holds every part.
#[track_caller]
pub fn assert_mentions<S: AsRef<str>>(message: &str, parts: &[S]) {
    for part in parts.iter().map(AsRef::as_ref) {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

/// Fails unless a generated file holds `expected`. With `UPDATE=1`, writes it instead.
#[track_caller]
pub fn assert_generated(relative: &str, expected: &str) {
    if std::env::var_os("UPDATE").is_some() {
        fs::create_dir_all(path(relative).parent().unwrap()).unwrap();
        fs::write(path(relative), expected).unwrap();
    }
    assert!(read(relative) == expected, "{relative} is stale: run `make generate`");
}

/// Polls until `check` succeeds. The deadline only ends a hang; it measures nothing.
#[track_caller]
pub fn eventually<T, E: Debug>(what: &str, mut check: impl FnMut() -> Result<T, E>) -> T {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        match check() {
            Ok(value) => return value,
            Err(error) if Instant::now() > deadline => {
                panic!("gave up waiting for {what}: {error:?}")
            }
            Err(_) => thread::sleep(Duration::from_millis(100)),
        }
    }
}

/// Polls until `check` is true.
#[track_caller]
pub fn until(what: &str, mut check: impl FnMut() -> bool) {
    eventually(what, || check().then_some(()).ok_or("not yet"));
}

/// Maps `inputs` on `threads` threads, keeping their order.
pub fn in_parallel<I: Sync, O: Send>(
    threads: usize,
    inputs: &[I],
    map: impl Fn(&I) -> O + Sync,
) -> Vec<O> {
    thread::scope(|scope| {
        let chunks = inputs.chunks(inputs.len().div_ceil(threads).max(1));
        let workers: Vec<_> = chunks
            .map(|chunk| scope.spawn(|| chunk.iter().map(&map).collect::<Vec<_>>()))
            .collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker failed")).collect()
    })
}

/// The seed of the generated tests: `SEED`, or a fixed one.
pub fn seed() -> u64 {
    std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"))
}

/// How many cases a generated test takes: `short`, or `full` with `FULL=1`.
pub fn size(short: usize, full: usize) -> usize {
    if std::env::var("FULL").is_ok_and(|value| value == "1") { full } else { short }
}

/// One of `choices`.
pub fn pick<T: Clone>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}
