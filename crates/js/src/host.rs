//! A JavaScript host as a [`Cluster`].

use js_sys::{Promise, Reflect};
use owner_references_policy::cluster::{
    Access, Cluster, HostError, Query, User, read_review_status,
};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    /// The adapter around the caller's host, from `js/package/src/bridge.ts`.
    #[wasm_bindgen(typescript_type = "object")]
    pub type Bridge;

    #[wasm_bindgen(method, getter, js_name = canList)]
    pub fn can_list(this: &Bridge) -> bool;

    /// Resolves to JSON text, and rejects with `reason` and `message`.
    #[wasm_bindgen(method)]
    fn call(this: &Bridge, method: &str, argument: &str, is_about_requester: bool) -> Promise;
}

pub struct Host<'a> {
    pub bridge: Bridge,
    pub requester: &'a User,
}

impl Host<'_> {
    async fn call(
        &self,
        method: &str,
        argument: Value,
        as_requester: bool,
    ) -> Result<String, HostError> {
        let reply =
            JsFuture::from(self.bridge.call(method, &argument.to_string(), as_requester)).await;
        reply.map_err(host_error)?.as_string().ok_or(HostError::UnreadableReply)
    }
}

fn host_error(failure: JsValue) -> HostError {
    let field = |name: &str| Reflect::get(&failure, &name.into()).ok()?.as_string();
    match field("reason").as_deref() {
        Some("absent") => HostError::KindNotGranted,
        Some("forbidden") => HostError::Forbidden,
        _ => HostError::Failed(field("message").unwrap_or_default()),
    }
}

pub fn resource_attributes(access: &Access) -> Value {
    let Access { verb, group, version, resource, subresource, namespace, name } = access;
    let mut attributes = json!({"verb": verb, "group": group, "resource": resource});
    let optional = [
        ("version", version),
        ("subresource", subresource),
        ("namespace", namespace),
        ("name", name),
    ];
    for (key, text) in optional.into_iter().filter(|(_, text)| !text.is_empty()) {
        attributes[key] = text.as_str().into();
    }
    attributes
}

fn to_json(query: &Query) -> Value {
    let mut json = json!({"apiVersion": query.api_version, "kind": query.kind});
    if let Some(namespace) = query.namespace {
        json["namespace"] = namespace.into();
    }
    json
}

impl Cluster for Host<'_> {
    async fn review(&self, user: &User, access: &Access) -> Result<bool, HostError> {
        let spec = json!({"user": user.name, "groups": user.groups, "resourceAttributes": resource_attributes(access)});
        read_review_status(self.call("canI", spec, user == self.requester).await?.as_bytes())
    }

    async fn get(&self, query: &Query<'_>, name: &str) -> Result<Option<String>, HostError> {
        let mut json = to_json(query);
        (json["name"], json["fresh"]) = (name.into(), query.fresh.into());
        Ok(Some(self.call("get", json, false).await?).filter(|reply| reply != "null"))
    }

    async fn list(&self, query: &Query<'_>) -> Result<String, HostError> {
        self.call("list", to_json(query), false).await
    }
}
