//! Phrases that many messages share.

use std::{fmt::Display, path::Path};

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
pub fn some_of(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let shown = Vec::from_iter(items.by_ref().take(5).map(|it| it.to_string())).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A remark in parentheses, to follow a phrase. Empty if there is none.
pub fn aside(remark: Option<impl Display>) -> String {
    remark.map(|remark| format!(" ({remark})")).unwrap_or_default()
}

/// A path as a report names it.
pub fn shown(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).display().to_string()
}
