//! Lists that are served from memory until a watch reports a change.
//!
//! As in Kubewarden, each distinct list keeps a connection open, even after its namespace is gone.

use std::{collections::HashMap, pin::pin, sync::Arc};

use futures::StreamExt;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, WatchParams},
};
use ownerrefs_kube::Collection;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::{calls::Call, masks::masked};

pub(crate) struct Watches {
    client: Client,
    /// The watched lists. A list is `None` after a change.
    lists: Arc<Mutex<HashMap<Call, Option<Value>>>>,
}

impl Watches {
    pub fn new(client: Client) -> Self {
        Self { client, lists: Arc::default() }
    }

    /// The masked reply to `call`, which lists `collection`.
    pub async fn list(&self, call: &Call, collection: &Collection<'_>) -> kube::Result<Value> {
        let mut lists = self.lists.lock().await;
        if let Some(Some(list)) = lists.get(call) {
            return Ok(list.clone());
        }
        let api = self.api(collection);
        let mut listed = api.list(&Default::default()).await?;
        listed.items.iter_mut().for_each(|object| object.managed_fields_mut().clear());
        let list = masked(call, json!({"items": listed.items}));

        if !lists.contains_key(call) {
            let version = listed.metadata.resource_version.unwrap_or_default();
            let changes = api.watch(&WatchParams::default().disable_bookmarks(), &version).await?;
            let (lists, call) = (self.lists.clone(), call.clone());
            tokio::spawn(async move {
                let mut changes = pin!(changes);
                while let Some(Ok(_)) = changes.next().await {
                    lists.lock().await.insert(call.clone(), None);
                }
                lists.lock().await.remove(&call);
            });
        }
        lists.insert(call.clone(), Some(list.clone()));
        Ok(list)
    }

    fn api(&self, collection: &Collection) -> Api<DynamicObject> {
        let Collection { api_version, resource, namespace } = *collection;
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource =
            ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, ""), resource);
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => Api::all_with(self.client.clone(), &resource),
        }
    }
}
