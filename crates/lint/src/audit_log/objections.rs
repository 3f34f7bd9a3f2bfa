//! Reads what the policy's engines and the built-in plugin logged about a write.

use owner_references_policy::cluster::Access;
use ownerrefs_model::{audit_event::Event, kinds::GroupResource};
use serde::Deserialize;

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

impl Effect {
    pub fn words(self) -> &'static str {
        match self {
            Self::Deny => "was refused",
            Self::Warn => "got a warning",
            Self::Mutate => "was repaired",
        }
    }
}

/// A missing grant that was logged.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggedGrant {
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

impl LoggedGrant {
    /// `None` for a wildcard, and for any permission that the policy never asks for.
    pub fn access(&self) -> Option<Access> {
        let (resource, subresource) = self.resource.split_once('/').unwrap_or((&self.resource, ""));
        let is_name =
            |text: &str| text.bytes().all(|c| c.is_ascii_alphanumeric() || b"-.".contains(&c));
        let is_asked =
            self.verb == "delete" || (self.verb == "update" && subresource == "finalizers");
        let is_valid =
            [&self.api_group, resource, subresource, &self.namespace].into_iter().all(is_name);
        (is_asked && is_valid && !resource.is_empty()).then(|| {
            GroupResource::new(&self.api_group, resource).access(
                &self.verb,
                subresource,
                &self.namespace,
            )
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
pub struct Objections {
    pub grants: Vec<LoggedGrant>,
    /// A blocking reference was refused, or warned of, with no grant named.
    pub unexplained: Option<Effect>,
    pub is_repaired: bool,
    /// A call of the policy to the cluster failed, so the write was not checked.
    pub is_unchecked: bool,
}

/// Whether the policy left any annotation.
pub fn is_annotated(event: &Event) -> bool {
    let is_ours = |(key, value): (&String, &String)| {
        key.contains(POLICY_NAME) || (key == VALIDATION_FAILURE && value.contains(POLICY_NAME))
    };
    event.is_annotated_with(POLICY_NAME) && event.annotations().iter().any(is_ours)
}

impl Objections {
    pub fn of(event: &Event) -> Self {
        let mut found = Self::default();
        let mut messages = Vec::new();
        if event.is_annotated_with(POLICY_NAME) {
            messages = found.read_annotations(event);
        }
        let message = if event.code() >= 400 { event.message() } else { "" };
        if message.contains("denied the request") || message.contains("denied request") {
            messages.push((Effect::Deny, message.into()));
        } else {
            found.read_plugin_refusal(event, message);
        }
        let listed: Vec<_> = found.grants.iter().map(|grant| grant.effect).collect();
        for (effect, message) in messages {
            let text = without_quotations(&message);
            // A message is parsed only if no annotation lists its grants.
            if !listed.contains(&effect) {
                found.grants.extend(text.split("; ").filter_map(|it| grant_in(it, effect)));
                found.grants.dedup();
            }
            if text.contains("may not block the deletion of") && text.contains(" is not served") {
                found.unexplained = Some(effect);
            }
            found.is_repaired |= effect == Effect::Mutate;
        }
        found.is_repaired |= listed.contains(&Effect::Mutate);
        if found.grants.iter().any(|grant| grant.access().is_none()) {
            found.unexplained = found.unexplained.or(found.grants.first().map(|it| it.effect));
        }
        found
    }

    /// Returns the messages among them.
    fn read_annotations(&mut self, event: &Event) -> Vec<(Effect, String)> {
        let (mut annotations, mut messages) = (event.annotations(), Vec::new());
        let failures = annotations.remove(VALIDATION_FAILURE).unwrap_or_default();
        for (key, value) in annotations {
            match key.rsplit_once('/').filter(|(webhook, _)| webhook.contains(POLICY_NAME)) {
                Some((_, "grants")) => self.grants.extend(json_list::<LoggedGrant>(&value)),
                Some((_, "warned")) => messages.push((Effect::Warn, value)),
                Some((_, "repaired")) => messages.push((Effect::Mutate, value)),
                Some((_, "unchecked")) => self.is_unchecked = true,
                _ => {}
            }
        }
        for ValidationFailure { policy, message, validation_actions } in json_list(&failures) {
            let denies = validation_actions.iter().any(|action| action == "Deny");
            let effect = if denies { Effect::Deny } else { Effect::Warn };
            messages.extend(policy.starts_with(POLICY_NAME).then_some((effect, message)));
        }
        messages
    }

    fn read_plugin_refusal(&mut self, event: &Event, message: &str) {
        if let Some(object) = &event.object_ref
            && message.contains("cannot set an ownerRef on a resource you can't delete")
        {
            let resource = format!("{}/{}", object.resource, object.subresource);
            self.grants.push(LoggedGrant {
                rule: "changeOwners".into(),
                effect: Effect::Deny,
                user: String::new(),
                namespace: object.namespace.to_string(),
                api_group: object.api_group.to_string(),
                resource: resource.trim_end_matches('/').into(),
                verb: "delete".into(),
            });
        } else if message.contains("cannot set blockOwnerDeletion") {
            self.unexplained = Some(Effect::Deny);
        }
    }
}

fn json_list<T: serde::de::DeserializeOwned>(text: &str) -> Vec<T> {
    serde_json::from_str(text).unwrap_or_default()
}

/// Removes quoted text. It holds names that the writer chose, and they must not be read as a grant.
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
fn grant_in(sentence: &str, effect: Effect) -> Option<LoggedGrant> {
    // A sentence about an unserved kind repeats text from the object with no quotation marks.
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
    let namespace =
        if role == "ClusterRole" { "" } else { role.strip_prefix("Role in namespace ")? };
    Some(LoggedGrant {
        rule: rule.into(),
        effect,
        user: user.unwrap_or_default().into(),
        namespace: namespace.into(),
        api_group: api_group.into(),
        resource: resource.into(),
        verb: listed.split_once(']')?.0.into(),
    })
}
