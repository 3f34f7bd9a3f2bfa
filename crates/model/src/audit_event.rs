//! The fields of a Kubernetes audit event that `lint` reads. A decoder turns each form of log into such events.

use std::{borrow::Cow, collections::BTreeMap};

use owner_references_policy::cluster::User;
use serde::Deserialize;
use serde_json::value::RawValue;

/// The verb of an event that was made from Gatekeeper's record, which names none.
pub const UNKNOWN_VERB: &str = "write";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event<'a> {
    #[serde(borrow, default)]
    pub stage: Cow<'a, str>,
    #[serde(borrow, default)]
    pub stage_timestamp: Cow<'a, str>,
    #[serde(borrow)]
    pub verb: Cow<'a, str>,
    #[serde(borrow, default, rename = "requestURI")]
    request_uri: Cow<'a, str>,
    #[serde(borrow)]
    user: &'a RawValue,
    #[serde(borrow)]
    impersonated_user: Option<&'a RawValue>,
    #[serde(borrow)]
    pub object_ref: Option<ObjectRef<'a>>,
    #[serde(borrow)]
    response_status: Option<Status<'a>>,
    #[serde(borrow)]
    pub request_object: Option<&'a RawValue>,
    #[serde(borrow)]
    pub response_object: Option<&'a RawValue>,
    #[serde(borrow)]
    annotations: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ObjectRef<'a> {
    #[serde(borrow)]
    pub api_group: Cow<'a, str>,
    #[serde(borrow)]
    pub resource: Cow<'a, str>,
    /// Only Gatekeeper's record has the kind, in place of the resource.
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
    #[serde(borrow)]
    pub subresource: Cow<'a, str>,
    #[serde(borrow)]
    pub namespace: Cow<'a, str>,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status<'a> {
    code: u16,
    #[serde(borrow)]
    message: Cow<'a, str>,
}

impl Event<'_> {
    /// The user that admission control saw, which is the impersonated one if there is any.
    pub fn requester(&self) -> User {
        serde_json::from_str(self.impersonated_user.unwrap_or(self.user).get()).unwrap_or_default()
    }

    pub fn code(&self) -> u16 {
        self.response_status.as_ref().map_or(200, |status| status.code)
    }

    pub fn message(&self) -> &str {
        self.response_status.as_ref().map_or("", |status| &status.message)
    }

    /// Whether the request succeeded and was no dry run.
    pub fn is_stored(&self) -> bool {
        self.code() < 300 && !self.request_uri.contains("dryRun=")
    }

    pub fn annotations(&self) -> BTreeMap<String, String> {
        self.annotations.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    /// Whether any annotation's key or value holds `text`. Searching is much faster than parsing the annotations.
    pub fn is_annotated_with(&self, text: &str) -> bool {
        self.annotations.is_some_and(|raw| raw.get().contains(text))
    }
}
