//! The words for what is missing, and how to supply it.

use super::advice::{Advice, FailedCall};
use crate::{
    cluster::{Access, HostError},
    policy::finding::{Grant, Guess, Misspelling, NearMiss, Owners, Question},
    text::{printable, yaml_scalar},
};

/// The role that grants `access`, with a rule that can be pasted into it.
pub fn role(access: &Access) -> String {
    let role = match access.namespace.as_str() {
        "" => "a ClusterRole".into(),
        namespace => format!("a Role in namespace {}", printable(namespace, 63)),
    };
    format!("{role} with {}", rbac_rule(access))
}

pub(crate) fn rbac_rule(access: &Access) -> String {
    let [group, resource, verb] =
        [&access.group, &access.rbac_resource(), &access.verb].map(|it| yaml_scalar(it));
    format!("{{apiGroups: [{group}], resources: [{resource}], verbs: [{verb}]}}")
}

/// What else to know about a grant, in brackets, or nothing.
pub(super) fn remarks(grant: &Grant, in_full: bool) -> String {
    let mut remarks = String::new();
    if let Some(near_miss) = grant.near_miss.as_ref().filter(|_| in_full) {
        let remark = match near_miss {
            NearMiss::PatchOnly => "patch is granted, but this takes update".into(),
            NearMiss::OnDependent(resource) => format!(
                "it has the right on {}/finalizers, the dependent, but needs it on the owner",
                printable(resource, 63)
            ),
            NearMiss::Singular => "its rule says finalizer, in the singular".into(),
            NearMiss::RoleOnly => "a Role grants it, but the owner is cluster-scoped".into(),
            NearMiss::ListKind(kind) if kind.is_empty() => "a list cannot be an owner".into(),
            NearMiss::ListKind(kind) => {
                format!("a list cannot be an owner: did you mean {}?", printable(kind, 63))
            }
        };
        remarks = format!(" ({remark})");
    }
    remarks
        + match grant.guess {
            None => "",
            Some(_) if !in_full => " (plural guessed)",
            Some(Guess::NotGranted) => {
                " (the resource name and scope are a guess: let the policy read \
             CustomResourceDefinitions and APIServices, or add the kind to ownerKinds)"
            }
            Some(Guess::NotListed) => {
                " (the resource name and scope are a guess: add the kind to ownerKinds)"
            }
        }
}

/// That a kind is not served, and what was probably meant.
pub(crate) fn not_served(owners: &Owners, meant: Option<&Misspelling>, clip: usize) -> String {
    let spelt = |api: &str, kind: &str| [api, kind].map(|it| printable(it, clip)).join(" ");
    let hint = match meant {
        Some(meant) => format!(" (did you mean {}?)", spelt(&meant.api_version, &meant.kind)),
        None if owners.api_version.contains('/') => String::new(),
        None => " (does the apiVersion lack its group?)".into(),
    };
    format!("{} is not served{hint}", spelt(&owners.api_version, &owners.kind))
}

/// Why the host could not answer, and the cure.
pub fn failure(question: &Question, error: &HostError, advice: &dyn Advice, clip: usize) -> String {
    let (call, kind) = match question {
        Question::Review => ("the access review", String::new()),
        Question::KindLookup(kind) => ("the look-up", (*kind).into()),
        Question::Objects(kind) => ("the look-up", printable(kind, 63)),
    };
    let text = if let HostError::Failed(text) = error { printable(text, clip) } else { "".into() };
    let failed = FailedCall { question, error, call, kind, text };
    advice.on_failed_call(&failed).unwrap_or_else(|| general_words(&failed))
}

fn general_words(FailedCall { question, error, call, kind, text }: &FailedCall) -> String {
    let right = match question {
        Question::Review => "create subjectaccessreviews".into(),
        Question::KindLookup(_) | Question::Objects(_) => format!("read {kind} objects"),
    };
    match error {
        HostError::CapabilityNotGranted | HostError::KindNotGranted => {
            format!("the policy may not {right}")
        }
        HostError::Forbidden => format!("the account that asks may not {right}; grant it that"),
        HostError::Unsupported => format!("the host does not support {call}"),
        HostError::NotConnected => "the host has no cluster connection".into(),
        HostError::KindNotServed => {
            format!(
                "the cluster does not serve {kind} in the version asked for; check the settings"
            )
        }
        HostError::UnsafeName => "its name cannot be looked up; check the reference".into(),
        HostError::UnreadableReply => format!("the reply to {call} is unreadable"),
        HostError::Failed(_) => format!("{call} failed ({text}); retry"),
    }
}
