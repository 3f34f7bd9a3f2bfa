//! Reads manifests as people have them, and as kubectl reads them.

mod events;
mod json;
mod lines;
mod pasted;
mod scalar;
mod source;
mod typed;
mod writer;
mod yaml;

use std::{borrow::Cow, fmt, path::Path, sync::Arc};

use crate::words::{aside, shown};
use jsonptr::{Pointer, PointerBuf};
use owner_references_policy::{kinds::group_of, text::printable};
use serde_json::Value;

pub use self::{source::Source, typed::dotted, writer::to_yaml};

pub const MAX_BYTES: usize = 256 << 20;
pub const MAX_DEPTH: usize = 120;
/// The most values in one object.
pub const MAX_NODES: usize = 2_000_000;
/// The most that the aliases of one input may expand to, in bytes of memory.
pub const MAX_ALIAS_BYTES: usize = 32 << 20;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: usize,
}

impl Location {
    pub fn new(file: &Path, line: usize) -> Self {
        Self { file: shown(file).into(), line }
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error { location: self.clone(), cause: cause.into(), is_template: false, pointer: None }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", printable(&self.file, 4096), self.line)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub location: Location,
    /// The cause, which quotes no value, since manifests hold Secrets.
    pub cause: String,
    /// Whether the input is a template that has not been rendered, such as one of a Helm chart.
    pub is_template: bool,
    /// The value at fault, for as long as `location` is that of its whole document.
    pointer: Option<PointerBuf>,
}

impl Error {
    fn unrendered(self) -> Self {
        let cause = "this looks like an unrendered template: run `helm template` first".into();
        Self { cause, is_template: true, ..self }
    }

    /// The same problem, seen from a document that holds the present one at `pointer`.
    pub fn below(mut self, pointer: &str) -> Self {
        let outer = Pointer::parse(pointer).unwrap_or(Pointer::root());
        self.pointer = Some(outer.concat(&self.pointer.unwrap_or_default()));
        self
    }

    /// Moves an error about the document at `start` to the line of its value.
    fn pinpoint(mut self, start: &Location, line_of: impl Fn(&Pointer) -> Option<usize>) -> Self {
        if let Some(pointer) = self.pointer.take_if(|_| self.location == *start) {
            self.location.line = line_of(&pointer).unwrap_or(start.line);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.location, printable(&self.cause, 1024))
    }
}

impl std::error::Error for Error {}

/// One document, or one item of a list.
#[derive(Debug, Clone)]
pub struct Document {
    pub value: Value,
    pub location: Location,
    /// The line of each entry of its `rules`, where known.
    pub rule_lines: Vec<usize>,
    /// Each line where an owner reference, a rule or a subject repeats a key, as it does if the next entry lacks its `-`.
    pub repeats: Vec<usize>,
}

impl Document {
    pub fn new(value: Value, location: Location) -> Self {
        Self { value, location, rule_lines: Vec::new(), repeats: Vec::new() }
    }

    /// The value at a JSON pointer, or `null`. Unlike [`Value::pointer`], this allocates nothing.
    pub fn at(&self, pointer: &str) -> &Value {
        let found = Pointer::parse(pointer).ok().and_then(|it| it.resolve(&self.value).ok());
        found.unwrap_or(&Value::Null)
    }

    /// The string at a JSON pointer, or an empty one.
    pub fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }

    pub fn api_version_and_kind(&self) -> (&str, &str) {
        (self.text("/apiVersion"), self.text("/kind"))
    }

    /// Whether this is a `kind` of `group`, in any version.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.value["kind"] == kind && group_of(self.text("/apiVersion")) == group
    }

    pub fn namespace_or<'a>(&'a self, default: &'a str) -> &'a str {
        Some(self.text("/metadata/namespace")).filter(|it| !it.is_empty()).unwrap_or(default)
    }

    /// A problem with the value at a JSON pointer. It gets that value's line when it is returned to
    /// [`read_objects`], or given to [`Source::pinpoint`].
    pub fn error_at(&self, pointer: &str, cause: impl Into<String>) -> Error {
        self.location.error(cause).below(pointer)
    }
}

/// The entries of a list. Any other value has none.
pub fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A file's text as kubectl sees it: UTF-8 unless a byte order mark says UTF-16, with U+FFFD in
/// place of what is invalid.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// What an input holds besides Kubernetes objects.
#[derive(Debug, Default)]
pub struct Skipped {
    /// The place of each document that is no Kubernetes object, such as a `Chart.yaml`.
    pub others: Vec<Location>,
    /// How the input shows that it lacks some of the objects that were asked for.
    pub gap: Option<&'static str>,
}

/// Reads every Kubernetes object in `bytes`, one at a time, so that a long list needs little memory.
pub fn read_objects(
    file: &str,
    bytes: &[u8],
    mut visit: impl FnMut(Document) -> Result<(), Error>,
) -> Result<Skipped, Error> {
    let mut skipped = Skipped::default();
    read(file, bytes, Lists::Split, &mut |document| classify(document, &mut visit, &mut skipped))?;
    Ok(skipped)
}

/// Reads an input that holds at most one document, such as settings or one object.
pub fn read_single(file: &str, bytes: &[u8]) -> Result<Option<Document>, Error> {
    let mut single = None;
    read(file, bytes, Lists::Keep, &mut |document| {
        reject_templates(&document)?;
        pasted::reject_false_indentation(&document)?;
        match single.replace(document.clone()) {
            Some(_) => Err(document.location.error("expected one document, and this is a second")),
            None => Ok(()),
        }
    })?;
    Ok(single)
}

/// Whether the objects in a document's `items` are handed over by themselves.
#[derive(Clone, Copy, PartialEq)]
enum Lists {
    Split,
    Keep,
}

type Visit<'a> = &'a mut dyn FnMut(Document) -> Result<(), Error>;

fn read(file: &str, bytes: &[u8], lists: Lists, visit: Visit) -> Result<(), Error> {
    let file: Arc<str> = file.into();
    if bytes.len() > MAX_BYTES {
        let cause = format!("the input is larger than {} MiB", MAX_BYTES >> 20);
        return Err(Location { file, line: 1 }.error(cause));
    }
    let mut text = decode(bytes);
    // Files that were joined with `cat` have a byte order mark at the start of each.
    if text.contains("\u{feff}") {
        text = text.replace("\n\u{feff}", "\n").into();
    }
    if let Some(objects) = pasted::without_logs(&text) {
        text = objects.into();
    }
    let visit =
        &mut |document: Document| if document.value.is_null() { Ok(()) } else { visit(document) };
    let (json, rest) = json::split(text.trim_start_matches('\u{feff}'));
    json::read(&file, json, lists, visit)?;
    match (json, rest) {
        (_, "") => Ok(()),
        ("", yaml) => yaml::read(&file, yaml, lists, visit),
        // Empty lines in place of the JSON keep the line numbers.
        (_, yaml) => yaml::read(&file, &("\n".repeat(newlines(json)) + yaml), lists, visit),
    }
}

fn newlines(text: &str) -> usize {
    text.bytes().filter(|&byte| byte == b'\n').count()
}

fn is_object(value: &Value) -> bool {
    ["apiVersion", "kind"].iter().all(|key| value[key].as_str().is_some_and(|it| !it.is_empty()))
}

/// Keeps an item that was not handed over at its own index, by which an error finds its line.
fn keep_item(items: &mut Vec<Value>, index: usize, item: Value) {
    items.resize(index, Value::Null);
    items.push(item);
}

fn classify(mut document: Document, visit: Visit, skipped: &mut Skipped) -> Result<(), Error> {
    if document.is("", "Status") && document.text("/status") != "Success" {
        skipped.gap = Some("it holds the API server's refusal or failure");
        return Ok(());
    } else if !document.text("/metadata/continue").is_empty() {
        skipped.gap = Some("its list has further pages");
    }
    let api_version = document.value["apiVersion"].clone();
    let item_kind = document.text("/kind").strip_suffix("List").map(String::from);
    let items = match &mut document.value {
        Value::Array(items) => Some(std::mem::take(items)),
        Value::Object(fields) if item_kind.is_some() => match fields.get_mut("items") {
            Some(Value::Array(items)) => Some(std::mem::take(items)),
            Some(Value::Null) => Some(Vec::new()),
            Some(_) => return Err(document.error_at("/items", "`items` must be a list")),
            None => None,
        },
        Value::Object(_) => None,
        other => {
            let hint = aside(other.as_str().and_then(pasted::hint_in_plain_text));
            let cause = format!("expected a Kubernetes object, and found plain text{hint}");
            return Err(document.location.error(cause));
        }
    };
    if let Some(items) = items {
        let list = if document.value.is_array() { "" } else { "/items" };
        for (index, mut value) in items.into_iter().enumerate().filter(|(_, item)| !item.is_null())
        {
            // The API server leaves the type out of the items of a typed list.
            if let (Value::Object(fields), Some(kind)) =
                (&mut value, item_kind.as_deref().filter(|kind| !kind.is_empty()))
            {
                fields.entry("apiVersion").or_insert(api_version.clone());
                fields.entry("kind").or_insert(kind.into());
            }
            if value.is_array() || value.is_object() || item_kind.is_some() {
                classify(Document::new(value, document.location.clone()), visit, skipped)
                    .map_err(|error| error.below(&format!("{list}/{index}")))?;
            } else if skipped.others.last() != Some(&document.location) {
                skipped.others.push(document.location.clone());
            }
        }
        return Ok(());
    }
    if is_object(&document.value) {
        reject_templates(&document)?;
        pasted::reject_false_indentation(&document)?;
        // `namespace: 2024` would otherwise be read as no namespace.
        if !matches!(document.value["metadata"]["namespace"], Value::Null | Value::String(_)) {
            document.parse::<String>("/metadata/namespace")?;
        }
        return visit(document);
    }
    let has = |key| document.value.get(key).is_some();
    if has("metadata") && (has("apiVersion") || has("kind")) {
        document.parse::<Option<String>>("/apiVersion")?;
        document.parse::<Option<String>>("/kind")?;
        return Err(document.location.error("an object needs both `apiVersion` and `kind`"));
    }
    skipped.others.push(document.location);
    Ok(())
}

/// A quoted template expression is valid YAML. Only some fields can never hold one in earnest.
fn reject_templates(document: &Document) -> Result<(), Error> {
    fn has_template(value: &Value) -> bool {
        match value {
            Value::String(text) => text.contains("{{"),
            Value::Array(items) => items.iter().any(has_template),
            Value::Object(fields) => fields.values().any(has_template),
            _ => false,
        }
    }

    let mut fields =
        vec!["/apiVersion", "/metadata/name", "/metadata/namespace", "/metadata/ownerReferences"];
    if document.value["apiVersion"] == "rbac.authorization.k8s.io/v1" {
        fields.extend(["/rules", "/subjects", "/roleRef"]);
    }
    match fields.into_iter().find(|pointer| has_template(document.at(pointer))) {
        Some(pointer) => Err(document.error_at(pointer, "").unrendered()),
        None => Ok(()),
    }
}
