//! Gets and paged lists.

use kube::{api::ListParams, core::Request};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    Live,
    errors::{code_of, if_found},
};

const PAGE_SIZE: u32 = 500;
const NOT_IN_A_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-');

/// The objects of one resource, in a namespace or in all.
pub struct Collection<'a> {
    pub api_version: &'a str,
    pub resource: &'a str,
    /// `None` for all namespaces, and for a cluster-scoped resource.
    pub namespace: Option<&'a str>,
}

impl Collection<'_> {
    pub(crate) fn request(&self) -> Request {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let namespace =
            self.namespace.map_or(String::new(), |it| format!("/namespaces/{}", segment(it)));
        Request::new(format!("/{root}/{}{namespace}/{}", self.api_version, self.resource))
    }
}

pub(crate) fn segment(name: &str) -> String {
    utf8_percent_encode(name, NOT_IN_A_SEGMENT).to_string()
}

/// How much of each object the server sends.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Metadata,
    Whole,
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(default)]
    metadata: kube::core::ListMeta,
    items: Option<Vec<T>>,
}

impl Live {
    /// One object, or `None` if it does not exist.
    pub async fn get<T: DeserializeOwned>(
        &self,
        collection: &Collection<'_>,
        name: &str,
        detail: Detail,
    ) -> kube::Result<Option<T>> {
        let request = match detail {
            Detail::Metadata => {
                collection.request().get_metadata(&segment(name), &Default::default())
            }
            Detail::Whole => collection.request().get(&segment(name), &Default::default()),
        };
        if_found(self.client.request(request.map_err(kube::Error::BuildRequest)?).await)
    }

    /// [`Self::get`] for an account that may only list.
    pub async fn find<T: DeserializeOwned>(
        &self,
        collection: &Collection<'_>,
        name: &str,
        detail: Detail,
    ) -> kube::Result<Option<T>> {
        let name = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        let parameters = ListParams::default().fields(&format!("metadata.name={name}"));
        Ok(self.page(collection, &parameters, detail).await?.items.into_iter().flatten().next())
    }

    async fn page<T: DeserializeOwned>(
        &self,
        collection: &Collection<'_>,
        parameters: &ListParams,
        detail: Detail,
    ) -> kube::Result<Page<T>> {
        let request = match detail {
            Detail::Metadata => collection.request().list_metadata(parameters),
            Detail::Whole => collection.request().list(parameters),
        };
        self.client.request(request.map_err(kube::Error::BuildRequest)?).await
    }

    /// What `reduce` makes of each page of a collection's objects.
    pub async fn list<T: DeserializeOwned, U>(
        &self,
        collection: &Collection<'_>,
        detail: Detail,
        mut reduce: impl FnMut(Vec<T>) -> Vec<U>,
    ) -> kube::Result<Vec<U>> {
        let (mut parameters, mut kept) = (ListParams::default().limit(PAGE_SIZE), Vec::new());
        loop {
            let page = match self.page(collection, &parameters, detail).await {
                // The pages have expired. As client-go does, start again with a list that has none.
                Err(error) if code_of(&error) == Some(410) && parameters.limit.is_some() => {
                    (parameters, kept) = (ListParams::default(), Vec::new());
                    continue;
                }
                page => page?,
            };
            kept.extend(reduce(page.items.unwrap_or_default()));
            parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if parameters.continue_token.is_none() {
                return Ok(kept);
            }
        }
    }
}
