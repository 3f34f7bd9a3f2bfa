//! Which objects the deletion guard protects. `rules/cascading_deletion/guard.yaml` says the same in CEL.

use crate::{
    kinds::group_of,
    object::{Metadata, OwnerReference, stored::Stored},
    policy::settings::{CLAIM, Settings},
};

/// The label whose value `true` locks an object, and whose value `false` releases one.
/// On a Namespace, the label is also the default for the protected kinds inside.
pub const LABEL: &str = "owner-references-policy/protect";

/// The group, kind and resource of what Kubernetes copies labels to and replaces by itself.
pub const NEVER_PROTECTED: [[&str; 3]; 5] = [
    ["", "Endpoints", "endpoints"],
    ["", "Pod", "pods"],
    ["apps", "ControllerRevision", "controllerrevisions"],
    ["apps", "ReplicaSet", "replicasets"],
    ["discovery.k8s.io", "EndpointSlice", "endpointslices"],
];

/// Which DELETE may take an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protection {
    /// Any DELETE may.
    Free,
    /// Only a DELETE that names the object may.
    Guarded,
    /// No DELETE may, because of the object's own label.
    Locked,
    /// No DELETE may, because of the label of the object's Namespace.
    LockedByNamespace,
}

impl Protection {
    /// This protection in a Namespace with that `label`, which matters only to a guarded object.
    pub fn in_namespace(self, label: Option<bool>) -> Self {
        match (self, label) {
            (Self::Guarded, Some(true)) => Self::LockedByNamespace,
            (Self::Guarded, Some(false)) => Self::Free,
            _ => self,
        }
    }

    /// Whether even a DELETE that names the object is refused.
    pub fn is_locked(self) -> bool {
        matches!(self, Self::Locked | Self::LockedByNamespace)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Candidate<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub metadata: &'a Metadata,
    /// The object's [`LABEL`], if that is `true` or `false`.
    pub label: Option<bool>,
}

impl<'a> Candidate<'a> {
    pub(crate) fn of(group: &'a str, kind: &'a str, stored: &'a Stored) -> Self {
        Self { group, kind, metadata: &stored.metadata, label: stored.label }
    }

    /// Whether this is an ephemeral volume of the pod `owner`, or its claim after a StatefulSet's scale-down.
    /// Any other pod may be the last owner only because the garbage collector dropped the reference to a database.
    fn is_kubernetes_own_claim_of(&self, owner: &OwnerReference) -> bool {
        let (claim, pod) = (self.metadata.name.as_str(), owner.name.as_str());
        let is_ephemeral = claim.strip_prefix(pod).is_some_and(|rest| rest.starts_with('-'));
        let is_ordinal = |text: &str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit());
        let is_of_replica = claim.strip_suffix(pod).is_some_and(|rest| rest.ends_with('-'))
            && pod.rsplit_once('-').is_some_and(|(_, ordinal)| is_ordinal(ordinal));
        (self.group, self.kind) == ("", CLAIM)
            && (owner.api_version.as_str(), owner.kind.as_str()) == ("v1", "Pod")
            && owner.controller == Some(true)
            && (is_ephemeral || is_of_replica)
    }
}

impl Settings {
    /// The object's protection, before [`Protection::in_namespace`] and `exempt.namespaces`.
    pub fn protection(&self, candidate: &Candidate) -> Protection {
        let Candidate { group, kind, metadata, label } = *candidate;
        let is_own_kind = |it: &(&str, &str)| (group_of(it.0), it.1) == (group, kind);
        let owners = &metadata.owner_references;
        let goes_with = |owner: &OwnerReference| {
            let wanted = (group_of(&owner.api_version), &owner.kind);
            self.disposable_owners.iter().any(|it| (group_of(&it.api_version), &it.kind) == wanted)
                || candidate.is_kubernetes_own_claim_of(owner)
        };
        let is_replaced = NEVER_PROTECTED.iter().any(|it| (it[0], it[1]) == (group, kind));
        match label {
            _ if metadata.deletion_timestamp.is_some() || is_replaced => Protection::Free,
            Some(false) => Protection::Free,
            Some(true) => Protection::Locked,
            None if !owners.is_empty() && owners.iter().all(goes_with) => Protection::Free,
            None if self.protected_kinds().iter().any(is_own_kind) => Protection::Guarded,
            None => Protection::Free,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_two_kinds_of_claim_go_with_their_pod() {
        for (claim, pod, controller, expected) in [
            ("job-tmp", "job", Some(true), Protection::Free),
            ("data-web-10", "web-10", Some(true), Protection::Free),
            ("data-web-10", "web-10", None, Protection::Guarded),
            ("data-web", "web", Some(true), Protection::Guarded),
            ("pg-1", "pg-1", Some(true), Protection::Guarded),
            ("jobs", "job", Some(true), Protection::Guarded),
        ] {
            let (api_version, kind, name) = ("v1".into(), "Pod".into(), pod.into());
            let owner =
                OwnerReference { api_version, kind, name, controller, ..Default::default() };
            let (name, owner_references) = (claim.into(), vec![owner]);
            let metadata = Metadata { name, owner_references, ..Default::default() };
            let candidate = Candidate { group: "", kind: CLAIM, metadata: &metadata, label: None };
            assert_eq!(Settings::default().protection(&candidate), expected, "{claim} of {pod}");
        }
    }
}
