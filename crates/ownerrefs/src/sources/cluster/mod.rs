//! The one reader of a cluster. The other files here are what each command asks of it.

mod connection;
mod credentials;
mod details;
mod discovery;
mod failure;
mod objects;
mod owners;
mod rbac;
mod session;

use std::cell::Cell;

use anyhow::{Context, Result, anyhow};
use kube::Error;
use owner_references_policy::kinds::group_of;
use ownerrefs_kube::{Collection, Detail, Live, describe, is_forbidden};
use ownerrefs_model::{
    authorizer::IN_CLUSTER,
    kinds::Served,
    manifest::{Document, Location},
    snapshot::{Object, ObjectName, Snapshot, Texts},
};
use serde_json::{Map, Value};

pub use self::{details::Purpose, failure::failure};
use crate::{arguments::Common, sources::progress};

pub struct Reader {
    pub live: Live,
    texts: Texts,
    /// How many objects have been listed.
    count: Cell<usize>,
}

impl Reader {
    pub async fn connect(common: &Common) -> Result<Self> {
        let live = connection::connect(common).await?;
        Ok(Self { live, texts: Texts::default(), count: Cell::new(0) })
    }

    /// Makes a `request` of the collection that holds `object`.
    pub async fn at<T>(
        snapshot: &Snapshot,
        object: &ObjectName,
        request: impl AsyncFnOnce(&Collection) -> kube::Result<T>,
    ) -> Result<T> {
        let kind = snapshot.kinds.find((group_of(&object.api_version), &object.kind));
        let kind = kind.context("its kind is not served")?;
        let namespace = kind.namespaced.then_some(&*object.namespace);
        let collection =
            Collection { api_version: &kind.api_version(), resource: &kind.resource, namespace };
        request(&collection).await.map_err(|error| anyhow!(describe(&error)))
    }

    /// `namespace` does not matter for a cluster-scoped kind.
    pub async fn get(
        &self,
        kind: &Served,
        namespace: &str,
        name: &str,
        detail: Detail,
    ) -> kube::Result<Option<Object>> {
        let namespace = kind.namespaced.then_some(namespace);
        let collection =
            Collection { api_version: &kind.api_version(), resource: &kind.resource, namespace };
        let found = match self.live.get(&collection, name, detail).await {
            // A role with `get` on all resources would also reach `nodes/proxy`, so ours has only `list`.
            Err(error) if is_forbidden(&error) => {
                self.live.find(&collection, name, detail).await.map_err(|_| error)?
            }
            found => found?,
        };
        found.map(|fields| self.object(&document(kind, fields), detail)).transpose()
    }

    /// The objects in a namespace, or in all.
    async fn list(
        &self,
        kind: &Served,
        namespace: Option<&str>,
        detail: Detail,
    ) -> kube::Result<Vec<Object>> {
        let objects = self.collect(kind, namespace, detail, |it| Some(self.object(&it, detail)));
        objects.await?.into_iter().collect()
    }

    /// What `keep` makes of each object.
    async fn collect<T>(
        &self,
        kind: &Served,
        namespace: Option<&str>,
        detail: Detail,
        mut keep: impl FnMut(Document) -> Option<T>,
    ) -> kube::Result<Vec<T>> {
        let show = |more: usize| {
            self.count.set(self.count.get() + more);
            progress::show(&format!("listing {}: {} objects", kind.resource, self.count.get()));
        };
        show(0);
        let collection =
            Collection { api_version: &kind.api_version(), resource: &kind.resource, namespace };
        let each_page = |page: Vec<_>| {
            show(page.len());
            page.into_iter().filter_map(|fields| keep(document(kind, fields))).collect()
        };
        let listed = self.live.list(&collection, detail, each_page).await;
        progress::clear();
        listed
    }

    fn object(&self, document: &Document, detail: Detail) -> kube::Result<Object> {
        let object = Object::read(document, &self.texts).and_then(|object| match detail {
            Detail::Whole => object.with_details(document),
            Detail::Metadata => Ok(object),
        });
        let mut object =
            object.map_err(|error| Error::SerdeError(serde::de::Error::custom(error)))?;
        object.location = None;
        Ok(object)
    }
}

/// The API server leaves the type out of a list's items, and gives metadata a type of its own.
fn document(kind: &Served, mut fields: Map<String, Value>) -> Document {
    fields.insert("apiVersion".into(), kind.api_version().into());
    fields.insert("kind".into(), kind.kind.clone().into());
    let location = Location { file: IN_CLUSTER.into(), line: 1 };
    Document::new(fields.into(), location)
}
