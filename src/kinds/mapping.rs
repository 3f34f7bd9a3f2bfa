//! What a kind maps to, under the spellings that the API server takes.

use serde::Deserialize;

use crate::cluster::Unanswered;

/// A kind's resource and scope.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mapping {
    /// The plural name.
    pub resource: String,
    /// Whether objects of the kind live in a namespace.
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

    /// The mapping that counts among several: a real kind whose name ends in `List` wins over the
    /// list type of another.
    pub fn preferred(mappings: impl Iterator<Item = Self>) -> Option<Self> {
        mappings.min_by_key(|mapping| mapping.list_of.is_some())
    }

    /// How `asked` maps in an API that serves these kinds, each with its resource and scope.
    /// The API server also maps the bare kind `List` wherever it serves anything.
    pub fn among<'k>(
        asked: &str,
        served: impl Iterator<Item = (&'k str, &'k str, bool)>,
    ) -> Option<Self> {
        Self::preferred(served.filter_map(|(kind, resource, namespaced)| match asked {
            "List" if kind != asked => Self::of(asked, "", "", false),
            _ => Self::of(asked, kind, resource, namespaced),
        }))
    }
}

/// An owner kind, with the resource and scope that RBAC knows it by.
#[derive(Debug, Clone, PartialEq, Deserialize)]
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

/// Why a resource name had to be guessed.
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
    /// The group and version that were probably meant.
    pub api_version: String,
    /// The kind that was probably meant.
    pub kind: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Resolution {
    Known(Mapping),
    /// The conventional plural, and the refused look-up that would have told more.
    Guessed(String, Option<Unanswered>),
    NotServed(Option<Misspelling>),
}

impl Resolution {
    pub fn guess(&self) -> Option<Guess> {
        match self {
            Self::Guessed(_, Some(_)) => Some(Guess::NotGranted),
            Self::Guessed(_, None) => Some(Guess::NotListed),
            _ => None,
        }
    }
}
