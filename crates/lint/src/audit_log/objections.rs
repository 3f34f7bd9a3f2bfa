//! Reads what the policy's engines and the built-in plugin logged about a write.

use ownerrefs_model::audit_event::Event;
use serde::Deserialize;

use super::{
    deletions::tells_of_loss,
    grants::{self, Effect, LoggedGrant},
};

/// Every engine's webhooks and policies have this in their names.
const POLICY_NAME: &str = "owner-references";
const VALIDATION_FAILURE: &str = "validation.policy.admission.k8s.io/validation_failure";
/// With no engine, the policy says this of every write with such an owner, even a permitted one.
const NOTICE_OF_A_GUESS: &str = " is not in ownerKinds, so it was guessed";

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
    /// The policy left an objection, and so was there to see the writes.
    pub is_annotated: bool,
    /// The API server logs only a request's first failure, and no annotation lists the grants behind it.
    pub may_be_incomplete: bool,
    /// A warning about what the request deletes.
    pub loss: Option<String>,
}

impl Objections {
    pub fn of(event: &Event) -> Self {
        let mut found = Self::default();
        if event.is_annotated_with(POLICY_NAME) || event.is_annotated_with("validation_failure") {
            found.read_annotations(event);
        }
        let message = if event.code() >= 400 { event.message() } else { "" };
        if message.contains("denied the request") || message.contains("denied request") {
            found.read_summary(message, Effect::Deny);
        } else {
            found.read_plugin_refusal(event, message);
        }
        found.is_repaired |= found.grants.iter().any(|grant| grant.effect == Effect::Mutate);
        if found.grants.iter().any(|grant| grant.access().is_none()) {
            found.unexplained = found.unexplained.or(found.grants.first().map(|it| it.effect));
        }
        found
    }

    fn read_annotations(&mut self, event: &Event) {
        let (mut annotations, mut messages) = (event.annotations(), Vec::new());
        let failures = annotations.remove(VALIDATION_FAILURE);
        for (key, value) in annotations {
            let Some(key) = own_key(&key) else { continue };
            self.is_annotated = true;
            match key {
                "grants" => self.grants.extend(json_list::<LoggedGrant>(&value)),
                "warned" if tells_of_loss(&value) => self.loss = Some(value),
                "warned" => messages.push((Effect::Warn, value)),
                "repaired" => messages.push((Effect::Mutate, value)),
                "unchecked" => self.is_unchecked = true,
                _ => {}
            }
        }
        self.may_be_incomplete = failures.is_some() && self.grants.is_empty();
        // If no validation failed, the requester had every permission.
        self.grants.retain(|grant| !grant.unconfirmed || failures.is_some());
        for (effect, message) in messages {
            self.read_summary(&message, effect);
        }
        let failures = json_list::<ValidationFailure>(&failures.unwrap_or_default());
        for failure in failures.iter().filter(|it| it.policy.starts_with(POLICY_NAME)) {
            let denies = failure.validation_actions.iter().any(|action| action == "Deny");
            let effect = if denies { Effect::Deny } else { Effect::Warn };
            self.is_annotated |= !failure.message.contains(NOTICE_OF_A_GUESS);
            self.read_message(&failure.message, effect);
            self.add_named(&failure.message, effect);
        }
    }

    /// Reads a message that may have been shortened. It yields to an annotation that lists its grants.
    fn read_summary(&mut self, message: &str, effect: Effect) {
        self.read_message(message, effect);
        if !self.grants.iter().any(|grant| grant.effect == effect) {
            self.add_named(message, effect);
        }
    }

    fn read_message(&mut self, message: &str, effect: Effect) {
        if grants::names_unserved_kind(message) {
            self.unexplained = Some(effect);
        }
        self.is_repaired |= effect == Effect::Mutate;
        self.is_unchecked |= message.starts_with("could not check ");
    }

    /// Adds the grants that a message names, or confirms them if they are listed.
    fn add_named(&mut self, message: &str, effect: Effect) {
        for named in grants::named_in(message, effect) {
            match self.grants.iter_mut().find(|listed| listed.is_same_as(&named)) {
                Some(listed) => listed.unconfirmed = false,
                None => self.grants.push(named),
            }
        }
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
                unconfirmed: false,
            });
        } else if message.contains("cannot set blockOwnerDeletion") {
            self.unexplained = Some(Effect::Deny);
        }
    }
}

/// The last part of an annotation's key, if one of our webhooks or policies wrote it.
fn own_key(key: &str) -> Option<&str> {
    key.rsplit_once('/').filter(|(writer, _)| writer.contains(POLICY_NAME)).map(|(_, key)| key)
}

fn json_list<T: serde::de::DeserializeOwned>(text: &str) -> Vec<T> {
    serde_json::from_str(text).unwrap_or_default()
}
