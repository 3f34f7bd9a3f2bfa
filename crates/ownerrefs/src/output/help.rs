//! What each finding's id means, for a reader who meets it in code scanning.

pub struct Help {
    pub title: &'static str,
    pub cause: &'static str,
    pub cure: &'static str,
}

const GRANT_OR_UNSET: &str = "Grant `update` on the owner's `finalizers` subresource, or set \
    `blockOwnerDeletion` to false. `-o rbac` prints the roles.";
const GRANT: &str = "Add the rule that the message names. `-o rbac` prints the roles.";
const CORRECT_THE_REFERENCE: &str = "Correct the reference, or remove it.";

pub fn of(id: &str) -> Help {
    let (title, cause, cure) = match id {
        "missingFinalizersRule" | "blockOwnerDeletion" => (
            "An account may not block its owner's deletion",
            "Setting `blockOwnerDeletion` takes `update` on the owner's `finalizers` subresource.",
            GRANT_OR_UNSET,
        ),
        "missingDeleteRule" | "changeOwners" => (
            "An account may not change an object's owners",
            "Changing the owner references of an existing object takes `delete` on that object.",
            GRANT,
        ),
        "refusedWrite" => (
            "A write was refused for its owner references",
            "The audit log holds the refusal, but does not tell of a grant that would end it.",
            "Log that account's writes at level `Request`, and check that the owner's kind is served.",
        ),
        "misspeltFinalizers" => (
            "A rule misspells finalizers",
            "RBAC compares the subresource to the letter, so the rule grants nothing.",
            "Write `finalizers`, in lower case and in the plural.",
        ),
        "patchWithoutUpdate" => (
            "A finalizers rule lacks the verb update",
            "Kubernetes asks for `update` on the owner's finalizers, even when the write is a patch.",
            "Add `update` to the rule's verbs.",
        ),
        "subresourceWildcard" => (
            "A rule has a wildcard for subresources",
            "RBAC has no wildcard for the subresources of one resource, so the rule grants nothing.",
            "Name each subresource, such as `things/finalizers`.",
        ),
        "wrongApiGroup" => (
            "A finalizers rule names the wrong API group",
            "None of the rule's API groups has that resource, so the rule grants nothing.",
            "Move the resource to a rule for the owner's API group.",
        ),
        "roleForClusterScopedOwner" => (
            "A cluster-scoped owner's finalizers are granted in one namespace",
            "The right to a cluster-scoped owner is asked for outside any namespace.",
            "Grant it with a ClusterRole and a ClusterRoleBinding.",
        ),
        "unusedAcceptance" => (
            "An accepted finding is gone",
            "This entry matches no finding, and could hide a later one.",
            "Remove the entry.",
        ),
        "claimTemplates" => (
            "The StatefulSet controller will be refused its PVCs",
            "It creates each PVC as itself, with the blocking references of the claim template.",
            GRANT_OR_UNSET,
        ),
        "finalizers" => (
            "An account may not remove a guarded finalizer",
            "Removing a guarded finalizer takes `update` on the object's `finalizers` subresource.",
            GRANT,
        ),
        "claimsInUse" => (
            "A PVC in use would lose its protection",
            "Without `kubernetes.io/pvc-protection`, a deleted PVC goes while a pod still uses it.",
            "Delete the pods that use the PVC, and leave the finalizer to Kubernetes.",
        ),
        "ownerMissing" | "ownerRecreated" | "ownerMismatch" => (
            "A reference does not match its owner",
            "The garbage collector deletes an object once none of its references matches an owner.",
            CORRECT_THE_REFERENCE,
        ),
        "namespacedOwner" | "selfReference" => (
            "An object will never be collected",
            "Its owner is the object itself, or is namespaced while the object is cluster-scoped.",
            CORRECT_THE_REFERENCE,
        ),
        "invalidOwners" | "ownerKindNotServed" | "invalidApiVersion" => (
            "The garbage collector cannot honour a reference",
            "It cannot find the owner that the reference names.",
            "Correct the reference, or install the owner's CRD.",
        ),
        "secondController" => (
            "An object would have two controllers",
            "The API server rejects an object in which two owner references set `controller`.",
            "Set `controller` in one reference only.",
        ),
        "invalidReference" => (
            "The API server will reject an owner reference",
            "A reference needs an apiVersion, a kind, a name and a UID, and may not name an Event.",
            CORRECT_THE_REFERENCE,
        ),
        "invalidFinalizers" => (
            "The API server will reject the finalizers",
            "No finalizer can be added to an object that is being deleted, and `orphan` excludes `foregroundDeletion`.",
            "Leave the finalizer out.",
        ),
        "ownerTerminating" => (
            "The owner is being deleted",
            "The garbage collector deletes the object with its only owner.",
            "Do not create dependents for an owner that has a `deletionTimestamp`.",
        ),
        "terminating" => (
            "A deletion is under way",
            "The object stays until its finalizers are removed. The message shows what each waits for.",
            "Take the steps in the message in order. Removing a finalizer by hand skips its clean-up.",
        ),
        "ownershipCycle" => (
            "Objects own each other",
            "They outlive any other owner, and can hang if two are deleted in the foreground at once.",
            "Remove the reference that is wrong, and correct the controller that sets it.",
        ),
        "dataLoss" => (
            "A deletion would take a volume or a snapshot",
            "With the policy `Delete`, the storage goes with its PersistentVolumeClaim or VolumeSnapshot.",
            "Set the policy to `Retain`, or remove the owner reference, before you delete.",
        ),
        "deletionHangs" => (
            "A deletion would not finish",
            "It would wait for an object that stays, or for a server that does not answer.",
            "Deal with the cause in the message before you delete.",
        ),
        _ => (
            "A fault in owner references or finalizers",
            "The message names the object and the cause.",
            "See `docs/ownerrefs.md`.",
        ),
    };
    Help { title, cause, cure }
}
