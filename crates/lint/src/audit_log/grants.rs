//! A missing grant as an engine logs it: in JSON, or in a sentence.

use owner_references_policy::cluster::Access;
use ownerrefs_model::{kinds::GroupResource, rbac::SERVICE_ACCOUNT_PREFIX};
use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Deny,
    Warn,
    Mutate,
}

impl Effect {
    pub fn words(self) -> &'static str {
        match self {
            Self::Deny => "was refused",
            Self::Warn => "got a warning",
            Self::Mutate => "was repaired",
        }
    }
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggedGrant {
    pub rule: String,
    pub effect: Effect,
    /// Empty for the requester.
    #[serde(default)]
    pub user: String,
    #[serde(default)]
    pub namespace: String,
    #[serde(default)]
    pub api_group: String,
    pub resource: String,
    pub verb: String,
    /// The write needs the permission, but the policy could not ask whether it is missing.
    #[serde(default)]
    pub unconfirmed: bool,
}

impl LoggedGrant {
    pub fn is_same_as(&self, other: &Self) -> bool {
        [&self.rule, &self.namespace, &self.api_group, &self.resource, &self.verb]
            == [&other.rule, &other.namespace, &other.api_group, &other.resource, &other.verb]
    }

    /// `None` for a wildcard, and for any permission that the policy never asks for.
    pub fn access(&self) -> Option<Access> {
        let Self { verb, api_group, resource, namespace, .. } = self;
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let is_asked = verb == "delete" || (verb == "update" && subresource == "finalizers");
        let is_valid = [api_group, resource, subresource, namespace].into_iter().all(is_name);
        let access = GroupResource::new(api_group, resource).access(verb, subresource, namespace);
        (is_asked && is_valid && !resource.is_empty()).then_some(access)
    }
}

pub fn named_in(message: &str, effect: Effect) -> Vec<LoggedGrant> {
    sentences(message).iter().filter_map(|sentence| grant_in(sentence, effect)).collect()
}

/// Whether a message objects to a blocking reference because its owner's kind is not served.
pub fn names_unserved_kind(message: &str) -> bool {
    let blocks = |it: &&String| it.contains("may not block the deletion of");
    sentences(message).iter().filter(blocks).any(|it| it.contains(NOT_SERVED))
}

const NOT_SERVED: &str = " is not served";

fn sentences(message: &str) -> Vec<String> {
    // A grant for a guessed kind ends in this reservation, which is no verdict on the kind.
    let text = without_quoted_phrases(message).replace(", unless it is not served)", ")");
    text.split("; ").map(Into::into).collect()
}

/// Quoted text holds names that the writer chose, and they must not be read as a grant. A single
/// word stays, without its quotation marks, since YAML needs them around some API groups.
fn without_quoted_phrases(text: &str) -> String {
    let (mut kept, mut quotation, mut chars) = (String::new(), None::<String>, text.chars());
    let is_word = |text: &String| text.split('/').all(is_name);
    while let Some(c) = chars.next() {
        match (c, &mut quotation) {
            ('"', None) => quotation = Some(String::new()),
            ('"', Some(_)) => kept.extend(quotation.take().filter(is_word)),
            ('\\', Some(quoted)) => quoted.extend([c].into_iter().chain(chars.next())),
            (_, Some(quoted)) => quoted.push(c),
            (_, None) => kept.push(c),
        }
    }
    kept
}

fn is_name(text: &str) -> bool {
    text.bytes().all(|c| c.is_ascii_alphanumeric() || b"-.".contains(&c))
}

/// Reads `… needs a Role in namespace db with {apiGroups: [g], resources: [r], verbs: [v]}`.
fn grant_in(sentence: &str, effect: Effect) -> Option<LoggedGrant> {
    // A sentence about an unserved kind repeats text from the object with no quotation marks.
    let (before, role) =
        sentence.split_once(" needs a ").filter(|_| !sentence.contains(NOT_SERVED))?;
    let rules = [
        ("claim template", "claimTemplates"),
        ("may not change the owner references", "changeOwners"),
        ("may not remove", "finalizers"),
        ("may not block the deletion", "blockOwnerDeletion"),
        ("blockOwnerDeletion turned off", "blockOwnerDeletion"),
    ];
    let (_, rule) = rules.into_iter().find(|(wording, _)| before.contains(wording))?;
    let (role, listed) = role.split_once(" with {apiGroups: [")?;
    let (api_group, listed) = listed.split_once("], resources: [")?;
    let (resource, listed) = listed.split_once("], verbs: [")?;
    let user = match before.rsplit(' ').next().filter(|_| rule == "claimTemplates") {
        // A short message leaves out the prefix of a ServiceAccount's user name.
        Some(short) if short.contains(':') && !short.starts_with("system:") => {
            format!("{SERVICE_ACCOUNT_PREFIX}{short}")
        }
        whole => whole.unwrap_or_default().into(),
    };
    let namespace =
        if role == "ClusterRole" { "" } else { role.strip_prefix("Role in namespace ")? };
    let [rule, namespace, api_group, resource, verb] =
        [rule, namespace, api_group, resource, listed.split_once(']')?.0].map(String::from);
    Some(LoggedGrant {
        rule,
        effect,
        user,
        namespace,
        api_group,
        resource,
        verb,
        unconfirmed: false,
    })
}
