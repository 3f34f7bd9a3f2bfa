//! Every id that a finding can have, with its help and the commands that report it.

use owner_references_policy::policy::{Rule, garbage_collector::Fault};
use serde::{Serialize, Serializer};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Check,
    Lint,
    Audit,
    Impact,
}

/// The title, the cause and the cure of an id, for a reader who meets it in code scanning.
type Help = (&'static str, &'static str, &'static str);

/// An entry is `Variant "id" [commands] => (title, cause, cure)`. A `|` joins ids that share their help.
macro_rules! catalogue {
    ($($($variant:ident $id:literal [$($command:ident),+])|+ => $help:expr,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Id {
            /// An objection of one of the policy's rules.
            Rule(Rule),
            $($($variant,)+)*
        }

        impl Id {
            pub fn all() -> impl Iterator<Item = Self> {
                Rule::ALL.iter().copied().map(Self::Rule).chain([$($(Self::$variant,)+)*])
            }

            pub fn as_str(self) -> &'static str {
                match self {
                    Self::Rule(rule) => rule.id(),
                    $($(Self::$variant => $id,)+)*
                }
            }

            pub fn is_reported_by(self, command: Command) -> bool {
                use Command::*;
                match self {
                    Self::Rule(Rule::ClaimTemplates) => matches!(command, Check | Audit),
                    Self::Rule(_) => command == Check,
                    $($(Self::$variant => matches!(command, $($command)|+),)+)*
                }
            }

            pub fn help(self) -> Help {
                match self {
                    Self::Rule(rule) => help_of_rule(rule),
                    $($(Self::$variant)|+ => $help,)*
                }
            }
        }
    };
}

const GRANT_OR_UNSET: &str = "Grant `update` on the owner's `finalizers` subresource, or set \
    `blockOwnerDeletion` to false. `-o rbac` prints the roles.";
const GRANT: &str = "Add the rule that the message names. `-o rbac` prints the roles.";
const CORRECT_THE_REFERENCE: &str = "Correct the reference, or remove it.";

catalogue! {
    MissingFinalizersRule "missingFinalizersRule" [Lint] => (
        "An account may not block its owner's deletion",
        "Setting `blockOwnerDeletion` takes `update` on the owner's `finalizers` subresource.",
        GRANT_OR_UNSET,
    ),
    MissingDeleteRule "missingDeleteRule" [Lint] => (
        "An account may not change an object's owners",
        "Changing the owner references of an existing object takes `delete` on that object.",
        GRANT,
    ),
    RefusedWrite "refusedWrite" [Lint] => (
        "A write was refused for its owner references",
        "The audit log holds the refusal, but does not tell of a grant that would end it.",
        "Log that account's writes at level `Request`, and check that the owner's kind is served.",
    ),
    RefusedDeletion "refusedDeletion" [Lint] => (
        "A deletion would be refused",
        "The rule `cascadingDeletion` or `crdDeletion` warned of it, and refuses it once it is enforced.",
        "If the loss is intended, delete the protected objects by name, label them \
         `owner-references-policy/protect=false`, or add their owner's kind to `disposableOwners`.",
    ),
    MisspeltFinalizers "misspeltFinalizers" [Lint] => (
        "A rule misspells finalizers",
        "RBAC compares the subresource to the letter, so the rule grants nothing.",
        "Write `finalizers`, in lower case and in the plural.",
    ),
    PatchWithoutUpdate "patchWithoutUpdate" [Lint] => (
        "A finalizers rule lacks the verb update",
        "Kubernetes asks for `update` on the owner's finalizers, even when the write is a patch.",
        "Add `update` to the rule's verbs.",
    ),
    SubresourceWildcard "subresourceWildcard" [Lint] => (
        "A rule has a wildcard for subresources",
        "RBAC has no wildcard for the subresources of one resource, so the rule grants nothing.",
        "Name each subresource, such as `things/finalizers`.",
    ),
    WrongApiGroup "wrongApiGroup" [Lint] => (
        "A finalizers rule names the wrong API group",
        "None of the rule's API groups has that resource, so the rule grants nothing.",
        "Move the resource to a rule for the owner's API group.",
    ),
    RoleForClusterScopedOwner "roleForClusterScopedOwner" [Lint] => (
        "A cluster-scoped owner's finalizers are granted in one namespace",
        "The right to a cluster-scoped owner is asked for outside any namespace.",
        "Grant it with a ClusterRole and a ClusterRoleBinding.",
    ),
    UnusedAcceptance "unusedAcceptance" [Lint, Audit] => (
        "An accepted finding is gone",
        "This entry matches no finding, and could hide a later one.",
        "Remove the entry.",
    ),
    OwnerMissing "ownerMissing" [Check, Audit]
    | OwnerRecreated "ownerRecreated" [Check, Audit]
    | OwnerMismatch "ownerMismatch" [Check, Audit] => (
        "A reference does not match its owner",
        "The garbage collector deletes an object once none of its references matches an owner.",
        CORRECT_THE_REFERENCE,
    ),
    NamespacedOwner "namespacedOwner" [Check, Audit]
    | SelfReference "selfReference" [Check, Audit] => (
        "An object will never be collected",
        "Its owner is the object itself, or is namespaced while the object is cluster-scoped.",
        CORRECT_THE_REFERENCE,
    ),
    OwnerKindNotServed "ownerKindNotServed" [Audit]
    | InvalidApiVersion "invalidApiVersion" [Audit] => (
        "The garbage collector cannot honour a reference",
        "It cannot find the owner that the reference names.",
        "Correct the reference, or install the owner's CRD.",
    ),
    SecondController "secondController" [Check] => (
        "An object would have two controllers",
        "The API server rejects an object in which two owner references set `controller`.",
        "Set `controller` in one reference only.",
    ),
    InvalidReference "invalidReference" [Check] => (
        "The API server will reject an owner reference",
        "A reference needs an apiVersion, a kind, a name and a UID, and may not name an Event.",
        CORRECT_THE_REFERENCE,
    ),
    InvalidFinalizers "invalidFinalizers" [Check] => (
        "The API server will reject the finalizers",
        "No finalizer can be added to an object that is being deleted, and `orphan` excludes `foregroundDeletion`.",
        "Leave the finalizer out.",
    ),
    OwnerTerminating "ownerTerminating" [Check] => (
        "The owner is being deleted",
        "The garbage collector deletes the object with its only owner.",
        "Do not create dependents for an owner that has a `deletionTimestamp`.",
    ),
    Terminating "terminating" [Audit] => (
        "A deletion is under way",
        "The object stays until its finalizers are removed. The message shows what each waits for.",
        "Take the steps in the message in order. Removing a finalizer by hand skips its clean-up.",
    ),
    OwnershipCycle "ownershipCycle" [Audit] => (
        "Objects own each other",
        "They outlive any other owner, and can hang if two are deleted in the foreground at once.",
        "Remove the reference that is wrong, and correct the controller that sets it.",
    ),
    AbandonedPods "abandonedPods" [Audit] => (
        "Pods have outlived their Job",
        "Their Job was deleted without a propagation policy, which orphans its pods. Nothing will delete them.",
        "Delete the pods, and make whatever deletes the Jobs set `propagationPolicy: Background`.",
    ),
    KeptByGuard "keptByGuard" [Audit, Impact] => (
        "The deletion guard keeps an object",
        "The policy refuses to let a protected object go with its owner or its Namespace, or a CRD with its instances.",
        "Keep the object for good, hand it to a new owner, or delete it by name. `audit` prints the commands.",
    ),
    CannotScale "cannotScale" [Audit] => (
        "A kept claim stops a StatefulSet from scaling up",
        "The claim of a replica that was scaled down still names the deleted pod as its owner, so the controller waits for the claim to go.",
        "Run `ownerrefs guard keep`, or the command that `audit` prints. The replica then starts on its old data.",
    ),
    SavedByKeep "savedByKeep" [Audit] => (
        "A saved object waits for a decision",
        "`ownerrefs guard keep` has removed its owner references, or retained its volume. Nothing will delete it.",
        "Keep the object as it is, hand it to a new owner, or delete it by name. `audit` prints the commands.",
    ),
    DataLoss "dataLoss" [Impact] => (
        "A deletion would take stored data",
        "With the policy `Delete`, a volume, a snapshot or a cloud resource goes with its object. A Secret has no such policy.",
        "Set the policy to keep the data, or remove the owner reference, before you delete.",
    ),
    AddressLoss "addressLoss" [Impact] => (
        "A deletion would take a load balancer",
        "The cloud deletes the load balancer with its Service, and a new one gets another address.",
        "Reserve the address, or move its DNS records, before you delete.",
    ),
    StillNeeded "stillNeeded" [Impact] => (
        "A deletion would take what another object needs",
        "A workload, a webhook or an object with a finalizer would stay, and stop working.",
        "Delete or change the objects that stay first, or keep what they need.",
    ),
    DeletionHangs "deletionHangs" [Impact] => (
        "A deletion would not finish",
        "It would wait for an object that stays, or for a server that does not answer.",
        "Deal with the cause in the message before you delete.",
    ),
}

fn help_of_rule(rule: Rule) -> Help {
    match rule {
        Rule::BlockOwnerDeletion => Id::MissingFinalizersRule.help(),
        Rule::ChangeOwners => Id::MissingDeleteRule.help(),
        Rule::ClaimTemplates => (
            "The StatefulSet controller will be refused its PVCs",
            "It creates each PVC as itself, with the blocking references of the claim template.",
            GRANT_OR_UNSET,
        ),
        Rule::Finalizers => (
            "An account may not remove a guarded finalizer",
            "Removing a guarded finalizer takes `update` on the object's `finalizers` subresource.",
            GRANT,
        ),
        Rule::ClaimsInUse => (
            "A PVC in use would lose its protection",
            "Without `kubernetes.io/pvc-protection`, a deleted PVC goes while a pod still uses it.",
            "Delete the pods that use the PVC, and leave the finalizer to Kubernetes.",
        ),
        Rule::CascadingDeletion => (
            "A deletion would take a protected object",
            "A guarded object, such as a PVC, may go only by a DELETE that names it, and a locked object by no DELETE.",
            "Keep the object with an orphaning deletion, or release it with its label.",
        ),
        Rule::CrdDeletion => (
            "A CRD's deletion would take its instances",
            "The API server deletes the instances of a CRD without admission.",
            "Check the instances, and release the CRD with its label.",
        ),
        Rule::InvalidOwners => Id::OwnerKindNotServed.help(),
    }
}

impl From<Fault> for Id {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::KindNotServed => Self::OwnerKindNotServed,
            Fault::NamespacedOwner => Self::NamespacedOwner,
            Fault::SelfReference => Self::SelfReference,
            Fault::ListType | Fault::OwnerMissing => Self::OwnerMissing,
            Fault::UidOfAnother => Self::OwnerMismatch,
            Fault::OwnerRecreated => Self::OwnerRecreated,
        }
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_ids_are_spelt_alike() {
        let names: std::collections::BTreeSet<_> = Id::all().map(Id::as_str).collect();
        assert_eq!(names.len(), Id::all().count());
    }
}
