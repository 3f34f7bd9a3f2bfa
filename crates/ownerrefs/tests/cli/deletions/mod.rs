//! `ownerrefs impact`, and the trees of `ownerrefs audit`.

mod access;
mod collector;
mod cures;
mod finalizers;
mod previews;
mod trees;

use serde_json::{Value, json};
use testkit::{documents, items, objects::object, text};

use crate::{Outcome, Scratch};

const LONG_AGO: &str = "2026-01-01T00:00:00Z";

/// Runs a command on objects in a file.
fn on(objects: &[Value], arguments: &str) -> Outcome {
    let scratch = Scratch::new();
    scratch.write_objects("dump", objects);
    scratch.run(&format!("{arguments} --from dump"))
}

fn example(name: &str) -> Vec<Value> {
    documents(&testkit::read(&format!("examples/deletions/{name}.yaml")))
}

/// An object whose UID is its name, with further top-level fields in YAML.
fn stored(api_version: &str, kind: &str, path: &str, fields: &str) -> Value {
    let (namespace, name) = path.split_once('/').unwrap_or(("", path));
    let mut stored = object(api_version, kind, namespace, name);
    stored["metadata"]["uid"] = name.into();
    json_patch::merge(&mut stored, &testkit::yaml(&format!("{{{fields}}}")));
    stored
}

fn held(mut object: Value, finalizers: &[&str]) -> Value {
    object["metadata"]["deletionTimestamp"] = LONG_AGO.into();
    object["metadata"]["finalizers"] = json!(finalizers);
    object
}

/// The sorted names in one of a preview's lists.
fn names(report: &Value, list: &str) -> Vec<String> {
    let mut names: Vec<_> =
        items(&report[list]).iter().map(|it| text(&it["name"]).into()).collect();
    names.sort();
    names
}
