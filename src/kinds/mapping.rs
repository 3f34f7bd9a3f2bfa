//! What a kind maps to, under the spellings that the API server takes.

use serde::{Deserialize, Serialize};

use crate::cluster::Unanswered;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mapping {
    pub resource: String,
    pub namespaced: bool,
    /// Set if the reference names a list type: the kind of its items. No such owner can exist.
    pub list_of: Option<String>,
}

impl Mapping {
    /// How the API server maps the spelling `asked`, given that it serves `kind` as `resource`.
    /// It also takes the kind in lower case, and its list type.
    pub fn of(asked: &str, kind: &str, resource: &str, namespaced: bool) -> Option<Self> {
        let is_lower_case = || !asked.bytes().any(|c| c.is_ascii_uppercase());
        if asked == kind || (asked.eq_ignore_ascii_case(kind) && is_lower_case()) {
            Some(Self { resource: resource.into(), namespaced, list_of: None })
        } else if asked.strip_suffix("List") == Some(kind) {
            let resource = asked.to_ascii_lowercase() + "s";
            Some(Self { resource, namespaced, list_of: Some(kind.into()) })
        } else {
            None
        }
    }

    /// How `asked` maps in an API that serves these kinds, each with its resource and scope.
    /// The API server also maps the bare kind `List` wherever it serves anything.
    pub fn among<'k>(
        asked: &str,
        served: impl Iterator<Item = (&'k str, &'k str, bool)>,
    ) -> Option<Self> {
        let mappings = served.filter_map(|(kind, resource, namespaced)| match asked {
            "List" if kind != asked => Self::of(asked, "", "", false),
            _ => Self::of(asked, kind, resource, namespaced),
        });
        // A real kind whose name ends in `List` wins over the list type of another.
        mappings.min_by_key(|mapping| mapping.list_of.is_some())
    }
}

/// An owner kind, with the resource and scope that RBAC knows it by.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OwnerKind {
    /// The owner's API group and version, such as `zoo.example.com/v1`.
    pub api_version: String,
    /// The owner's kind, such as `Mouse`.
    pub kind: String,
    /// The plural resource name that RBAC rules use, such as `mice`.
    pub resource: String,
    /// Whether objects of the kind live in a namespace.
    pub namespaced: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guess {
    /// The host may not read CustomResourceDefinitions or APIServices.
    NotGranted,
    /// The group and version are served, by an aggregated API or by something we may not list.
    NotListed,
}

/// A served kind that a reference comes close to.
#[derive(Debug, Clone, PartialEq)]
pub struct Misspelling {
    pub api_version: String,
    pub kind: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Resolution {
    Known(Mapping),
    /// The conventional plural, and the refused look-up that would have told more.
    Guessed(String, Option<Unanswered>),
    NotServed(Option<Misspelling>),
}
