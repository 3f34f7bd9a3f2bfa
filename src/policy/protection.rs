//! Which objects go only by a DELETE that names them.

pub use crate::policy::request::COLLECTORS;
use crate::{
    kinds::group_of,
    object::{Metadata, stored::Stored},
    policy::settings::{CLAIM, Settings},
};

/// The label whose value `true` protects an object of any kind, and whose value `false` releases one.
pub const LABEL: &str = "owner-references-policy/protect";

/// A stored object that may be protected.
#[derive(Debug, Clone, Copy)]
pub struct Candidate<'a> {
    /// Its API group.
    pub group: &'a str,
    /// Its kind.
    pub kind: &'a str,
    /// Its metadata.
    pub metadata: &'a Metadata,
    /// Its [`LABEL`], if that is `true` or `false`.
    pub label: Option<bool>,
    /// Whether it has a `spec.volumeName`. That matters only for a PersistentVolumeClaim.
    pub is_bound: bool,
}

impl<'a> Candidate<'a> {
    pub(crate) fn of(group: &'a str, kind: &'a str, stored: &'a Stored) -> Self {
        let Stored { metadata, label, is_bound, .. } = stored;
        Self { group, kind, metadata, label: *label, is_bound: *is_bound }
    }
}

impl Settings {
    /// Whether `cascadingDeletion` protects the object, whatever that rule is set to.
    /// An object that is terminating is past protecting.
    pub fn protects(&self, candidate: &Candidate) -> bool {
        let Candidate { group, kind, metadata, label, is_bound } = *candidate;
        let is_among = |kinds: &[(&str, &str)], wanted: (&str, &str)| {
            kinds.iter().any(|&(api_version, kind)| (group_of(api_version), kind) == wanted)
        };
        let by_kind = || {
            let (owners, disposable) = (&metadata.owner_references, self.disposable_owners());
            let is_disposable = !owners.is_empty()
                && owners
                    .iter()
                    .all(|it| is_among(&disposable, (group_of(&it.api_version), &it.kind)));
            is_among(&self.protected_kinds(), (group, kind))
                && (is_bound || (group, kind) != ("", CLAIM))
                && !is_disposable
        };
        metadata.deletion_timestamp.is_none() && label.unwrap_or_else(by_kind)
    }
}
