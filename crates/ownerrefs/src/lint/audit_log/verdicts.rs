//! What the policy's engines and the built-in plugin said of a write.

use owner_references_policy::cluster::Access;
use serde::Deserialize;

use super::event::Event;

/// Every engine's webhooks and policies have this in their names.
const POLICY_NAME: &str = "owner-references";
const VALIDATION_FAILURE: &str = "validation.policy.admission.k8s.io/validation_failure";

#[derive(Clone, Copy, PartialEq, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Deny,
    Warn,
    Mutate,
}

/// A missing grant that was logged.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub rule: String,
    pub effect: Effect,
    /// Empty for the requester.
    #[serde(default)]
    pub user: String,
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    api_group: String,
    resource: String,
    verb: String,
}

impl Grant {
    /// `None` unless it is a right that the policy asks for, to one resource. No wildcard is granted.
    pub fn access(&self) -> Option<Access> {
        let (resource, subresource) = self.resource.split_once('/').unwrap_or((&self.resource, ""));
        let is_name =
            |text: &str| text.bytes().all(|c| c.is_ascii_alphanumeric() || b"-.".contains(&c));
        let is_asked =
            self.verb == "delete" || (self.verb == "update" && subresource == "finalizers");
        let [verb, group, resource, subresource, namespace] =
            [&self.verb, &self.api_group, resource, subresource, &self.namespace].map(String::from);
        let is_valid =
            [&group, &resource, &subresource, &namespace].into_iter().all(|it| is_name(it));
        (is_asked && is_valid && !resource.is_empty()).then(|| Access {
            verb,
            group,
            resource,
            subresource,
            namespace,
            ..Access::default()
        })
    }
}

/// An entry of the annotation that the API server writes for a binding with the action `Audit`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ValidationFailure {
    policy: String,
    message: String,
    #[serde(default)]
    validation_actions: Vec<String>,
}

#[derive(Default)]
pub struct Verdict {
    pub grants: Vec<Grant>,
    /// A blocking reference was refused, or warned of, with no grant named.
    pub unexplained: Option<Effect>,
    pub is_repaired: bool,
    /// The policy could not ask what it had to.
    pub is_unchecked: bool,
}

/// Whether the policy left any annotation.
pub fn is_annotated(event: &Event) -> bool {
    let is_ours = |(key, value): (&String, &String)| {
        key.contains(POLICY_NAME) || (key == VALIDATION_FAILURE && value.contains(POLICY_NAME))
    };
    event.is_annotated_with(POLICY_NAME) && event.annotations().iter().any(is_ours)
}

pub fn of(event: &Event) -> Verdict {
    let mut verdict = Verdict::default();
    let mut prose = Vec::new();
    let annotations =
        if event.is_annotated_with(POLICY_NAME) { event.annotations() } else { Default::default() };
    for (key, value) in &annotations {
        match key.rsplit_once('/').filter(|(name, _)| name.contains(POLICY_NAME)).map(|it| it.1) {
            Some("grants") => {
                verdict.grants.extend(serde_json::from_str::<Vec<Grant>>(value).unwrap_or_default())
            }
            Some("warned") => prose.push((Effect::Warn, value.as_str())),
            Some("repaired") => prose.push((Effect::Mutate, value)),
            Some("unchecked") => verdict.is_unchecked = true,
            _ => {}
        }
    }
    let failures = annotations.get(VALIDATION_FAILURE);
    let failures: Vec<ValidationFailure> =
        failures.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    for failure in failures.iter().filter(|failure| failure.policy.starts_with(POLICY_NAME)) {
        let denies = failure.validation_actions.iter().any(|action| action == "Deny");
        prose.push((if denies { Effect::Deny } else { Effect::Warn }, &failure.message));
    }
    let message = if event.code() >= 400 { event.message() } else { "" };
    if message.contains("denied the request") || message.contains("denied request") {
        prose.push((Effect::Deny, message));
    } else if let (Some(object), true) = (
        &event.object_ref,
        message.contains("cannot set an ownerRef on a resource you can't delete"),
    ) {
        verdict.grants.push(Grant {
            rule: "changeOwners".into(),
            effect: Effect::Deny,
            user: String::new(),
            namespace: object.namespace.to_string(),
            api_group: object.api_group.to_string(),
            resource: format!("{}/{}", object.resource, object.subresource)
                .trim_end_matches('/')
                .into(),
            verb: "delete".into(),
        });
    } else if message.contains("cannot set blockOwnerDeletion") {
        verdict.unexplained = Some(Effect::Deny);
    }

    let listed: Vec<_> = verdict.grants.iter().map(|grant| grant.effect).collect();
    for (effect, text) in prose {
        let text = without_quotations(text);
        if !listed.contains(&effect) {
            verdict
                .grants
                .extend(text.split("; ").filter_map(|sentence| grant_in(sentence, effect)));
            verdict.grants.dedup();
        }
        if text.contains("may not block the deletion of") && text.contains(" is not served") {
            verdict.unexplained = Some(effect);
        }
        verdict.is_repaired |= effect == Effect::Mutate;
    }
    verdict.is_repaired |= verdict.grants.iter().any(|grant| grant.effect == Effect::Mutate);
    if verdict.grants.iter().any(|grant| grant.access().is_none()) {
        verdict.unexplained =
            verdict.unexplained.or(verdict.grants.first().map(|grant| grant.effect));
    }
    verdict
}

/// Owners' names are quoted, and whoever writes an object chooses them. They must not pass for a grant.
fn without_quotations(text: &str) -> String {
    let (mut kept, mut is_quoted, mut chars) = (String::new(), false, text.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' if is_quoted => drop(chars.next()),
            '"' => is_quoted = !is_quoted,
            _ if !is_quoted => kept.push(c),
            _ => {}
        }
    }
    kept
}

/// Reads `… needs a Role in namespace db with {apiGroups: [g], resources: [r], verbs: [v]}`.
fn grant_in(sentence: &str, effect: Effect) -> Option<Grant> {
    // A kind that is not served is quoted from the object, without quotation marks.
    let (before, role) =
        sentence.split_once(" needs a ").filter(|_| !sentence.contains(" is not served"))?;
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
    let user = before.rsplit(' ').next().filter(|_| rule == "claimTemplates");
    Some(Grant {
        rule: rule.into(),
        effect,
        user: user.unwrap_or_default().into(),
        namespace: if role == "ClusterRole" {
            ""
        } else {
            role.strip_prefix("Role in namespace ")?
        }
        .into(),
        api_group: api_group.into(),
        resource: resource.into(),
        verb: listed.split_once(']')?.0.into(),
    })
}
