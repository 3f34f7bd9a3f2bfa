//! From the kind in a reference to the resource and scope that RBAC knows.

pub mod built_in;
mod definitions;
mod kubernetes;
mod openshift;
mod plural;

pub(crate) use definitions::{Learned, is_custom_resource};
pub use plural::conventional_plural;

use crate::{
    cluster::{Cluster, HostError},
    finding::{Guess, Misspelling, Question},
    inquiry::{Inquiry, Unanswered},
    settings::Settings,
};

/// The group and version of an `apiVersion`, or `None` if it is not one.
pub fn split_api_version(api_version: &str) -> Option<(&str, &str)> {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    (!version.is_empty() && !version.contains('/')).then_some((group, version))
}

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

    /// The bare kind `List`, which the API server maps in every group and version that it serves.
    fn bare_list(asked: &str) -> Option<Self> {
        Self::of(asked, "", "", false).filter(|mapping| mapping.list_of.is_some())
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Resolution {
    Known(Mapping),
    /// The conventional plural, and the refused look-up that would have told more.
    Guessed(String, Option<(Question, HostError)>),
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

/// Tries `ownerKinds`, then the built-in kinds, then the cluster.
pub(crate) async fn resolve<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    api_version: &str,
    kind: &str,
) -> Result<Resolution, Unanswered> {
    let Some((group, version)) = split_api_version(api_version) else {
        return Ok(Resolution::NotServed(built_in::misspelling(kind, None)));
    };
    let known = configured(inquiry.settings, group, version, kind)
        .or_else(|| built_in::mapping(group, version, kind));
    if let Some(mapping) = known {
        return Ok(Resolution::Known(mapping));
    }
    // Anything else could not be a name on the server, and must not reach a URL.
    let is_name =
        |text: &str| text.bytes().all(|c| c.is_ascii_alphanumeric() || b"-.".contains(&c));
    let could_exist = !kind.is_empty() && [group, version, kind].into_iter().all(is_name);
    let resolution = if could_exist && !built_in::is_complete_for(group, version) {
        definitions::resolve(inquiry, group, version, kind).await?
    } else {
        Resolution::NotServed(None)
    };
    Ok(match resolution {
        Resolution::NotServed(None) => {
            Resolution::NotServed(built_in::misspelling(kind, Some(group)))
        }
        other => other,
    })
}

fn configured(settings: &Settings, group: &str, version: &str, kind: &str) -> Option<Mapping> {
    let in_version = settings
        .owner_kinds
        .iter()
        .filter(|owner| split_api_version(&owner.api_version) == Some((group, version)));
    best(
        in_version
            .filter_map(|owner| Mapping::of(kind, &owner.kind, &owner.resource, owner.namespaced)),
    )
}

/// A real kind whose name ends in `List` wins over the list type of another.
pub fn best(mappings: impl Iterator<Item = Mapping>) -> Option<Mapping> {
    mappings.min_by_key(|mapping| mapping.list_of.is_some())
}
