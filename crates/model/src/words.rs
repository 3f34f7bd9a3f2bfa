//! Phrases that many messages share.

use std::path::Path;

use owner_references_policy::{
    object::OwnerReference,
    text::{printable, quoted},
};

/// `1 file` or `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `Secret "creds"`.
pub fn named(kind: &str, name: &str) -> String {
    format!("{} {}", printable(kind, 63), quoted(name, 253))
}

/// Such as `Deployment "web"`.
pub fn owner_in_words(reference: &OwnerReference) -> String {
    named(&reference.kind, &reference.name)
}

/// The first few of `items`, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(5).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A path as a report names it.
pub fn shown(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).display().to_string()
}
