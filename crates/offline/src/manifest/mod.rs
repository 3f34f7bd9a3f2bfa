//! Reads manifests as people have them, and as kubectl reads them.

mod encoding;
mod json;
mod scalar;
mod yaml;

use std::{fmt, sync::Arc};

use owner_references_policy::{kinds::group_of, words::printable};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// The largest input, in bytes.
pub const MAX_BYTES: usize = 256 << 20;
/// The deepest nesting of maps and lists.
pub const MAX_DEPTH: usize = 120;
/// The most values in one object.
pub const MAX_NODES: usize = 2_000_000;
/// The most that the aliases of one input may expand to, in bytes of memory.
pub const MAX_ALIAS_BYTES: usize = 32 << 20;

/// A place in the input.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// The file's name.
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: usize,
}

impl Location {
    /// A problem at this place.
    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error { location: self.clone(), cause: cause.into() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", printable(&self.file, 4096), self.line)
    }
}

/// What is wrong with the input, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// Where.
    pub location: Location,
    /// What. It quotes no value, since manifests hold Secrets.
    pub cause: String,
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
    /// Its contents.
    pub value: Value,
    /// Where it starts.
    pub location: Location,
    /// The line of each entry of its `rules`, where known.
    pub rule_lines: Vec<usize>,
}

impl Document {
    /// The string at a JSON pointer, or an empty one.
    pub fn text(&self, pointer: &str) -> &str {
        self.value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// Whether this is a `kind` of `group`, in any version.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.value["kind"] == kind && group_of(self.text("/apiVersion")) == group
    }

    /// `metadata.namespace`, or `default` if it has none.
    pub fn namespace_or<'a>(&'a self, default: &'a str) -> &'a str {
        Some(self.text("/metadata/namespace"))
            .filter(|namespace| !namespace.is_empty())
            .unwrap_or(default)
    }

    /// Reads the part at a JSON pointer. An absent part is read as `null`.
    pub fn parse<T: DeserializeOwned>(&self, pointer: &str) -> Result<T, Error> {
        serde_path_to_error::deserialize(self.value.pointer(pointer).unwrap_or(&Value::Null)).map_err(|error| {
            let path = format!("{}.{}", pointer.replace('/', "."), error.path());
            let text = error.inner().to_string();
            // Serde's message quotes the value between these two parts.
            let cause = match text.rsplit_once(", expected ") {
                Some((found, expected)) if found.starts_with("invalid type: boolean") => {
                    format!("expected {expected} (YAML reads a bare yes, no, y, n, on or off as a boolean)")
                }
                Some((_, expected)) if expected.starts_with("struct ") => "expected a map".into(),
                Some((_, expected)) => format!("expected {expected}"),
                None => text,
            };
            self.location.error(format!("{}: {}: {cause}", self.text("/kind"), path.trim_matches('.')))
        })
    }
}

/// Reads every Kubernetes object in `bytes`, one at a time, so that a long list needs little memory.
/// Returns where it passed over a document that is no Kubernetes object, such as a `Chart.yaml`.
pub fn read_objects(
    file: &str,
    bytes: &[u8],
    mut visit: impl FnMut(Document) -> Result<(), Error>,
) -> Result<Vec<Location>, Error> {
    let mut skipped = Vec::new();
    read(file, bytes, Lists::Split, &mut |document| classify(document, &mut visit, &mut skipped))?;
    Ok(skipped)
}

/// Reads an input that holds at most one document, such as settings or one object.
pub fn read_single(file: &str, bytes: &[u8]) -> Result<Option<Document>, Error> {
    let mut single = None;
    read(file, bytes, Lists::Keep, &mut |document| {
        reject_templates(&document)?;
        match single.replace(document.clone()) {
            Some(_) => Err(document.location.error("expected one document, and this is a second")),
            None => Ok(()),
        }
    })?;
    Ok(single)
}

/// One YAML document, with every string quoted that kubectl would read as something else.
pub fn to_yaml(value: &impl Serialize) -> String {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(value, options).expect("our types have text keys")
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
    let text = encoding::decode(bytes)
        .map_err(|(line, cause)| Location { file: file.clone(), line }.error(cause))?;
    let visit =
        &mut |document: Document| if document.value.is_null() { Ok(()) } else { visit(document) };
    if json::is_json(&text) {
        json::read(&file, &text, lists, visit)
    } else {
        yaml::read(&file, &text, lists, visit)
    }
}

fn is_object(value: &Value) -> bool {
    ["apiVersion", "kind"]
        .iter()
        .all(|key| value[key].as_str().is_some_and(|text| !text.is_empty()))
}

fn classify(
    mut document: Document,
    visit: Visit,
    skipped: &mut Vec<Location>,
) -> Result<(), Error> {
    let (api_version, item_kind) = (
        document.value["apiVersion"].clone(),
        document.text("/kind").strip_suffix("List").map(String::from),
    );
    let items = match &mut document.value {
        Value::Array(items) => Some(std::mem::take(items)),
        Value::Object(fields) if item_kind.is_some() => match fields.get_mut("items") {
            Some(Value::Array(items)) => Some(std::mem::take(items)),
            Some(Value::Null) => Some(Vec::new()),
            Some(_) => return Err(document.location.error("`items` must be a list")),
            None => None,
        },
        Value::Object(_) => None,
        other => {
            let hint = other
                .as_str()
                .and_then(yaml::hint)
                .map(|hint| format!(" ({hint})"))
                .unwrap_or_default();
            return Err(document
                .location
                .error(format!("expected a Kubernetes object, and found plain text{hint}")));
        }
    };
    if let Some(items) = items {
        for mut value in items.into_iter().filter(|item| !item.is_null()) {
            // The API server leaves the type out of the items of a typed list.
            if let (Value::Object(fields), Some(kind)) =
                (&mut value, item_kind.as_deref().filter(|kind| !kind.is_empty()))
            {
                fields.entry("apiVersion").or_insert(api_version.clone());
                fields.entry("kind").or_insert(kind.into());
            }
            if value.is_array() || value.is_object() || item_kind.is_some() {
                classify(
                    Document { value, location: document.location.clone(), rule_lines: Vec::new() },
                    visit,
                    skipped,
                )?;
            } else if skipped.last() != Some(&document.location) {
                skipped.push(document.location.clone());
            }
        }
        return Ok(());
    }
    if is_object(&document.value) {
        reject_templates(&document)?;
        return visit(document);
    }
    let has = |key| document.value.get(key).is_some();
    if has("metadata") && (has("apiVersion") || has("kind")) {
        return Err(document.location.error("an object needs both `apiVersion` and `kind`"));
    }
    skipped.push(document.location);
    Ok(())
}

const UNRENDERED: &str = "this looks like an unrendered template: run `helm template` first";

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

    let value = &document.value;
    let metadata = &value["metadata"];
    let mut fields = vec![
        &value["apiVersion"],
        &metadata["name"],
        &metadata["namespace"],
        &metadata["ownerReferences"],
    ];
    if value["apiVersion"] == "rbac.authorization.k8s.io/v1" {
        fields.extend([&value["rules"], &value["subjects"], &value["roleRef"]]);
    }
    if fields.into_iter().any(has_template) {
        Err(document.location.error(UNRENDERED))
    } else {
        Ok(())
    }
}
