//! The few writes that `ownerrefs guard` makes.

use kube::api::{Patch, PatchParams, PostParams};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::{Collection, Live, errors::code_of, objects::segment};

const FIELD_MANAGER: &str = "ownerrefs";

/// A change to one object.
#[derive(Clone, Copy)]
pub enum Write<'a> {
    /// Creates the object, unless it exists.
    Create(&'a Value),
    Merge(&'a Value),
    /// Applies a merge patch through the subresource `status`.
    MergeStatus(&'a Value),
    /// Deletes the object, if it exists.
    Delete,
}

impl Live {
    pub async fn write(
        &self,
        collection: &Collection<'_>,
        name: &str,
        write: Write<'_>,
    ) -> kube::Result<()> {
        let (request, name, field_manager) =
            (collection.request(), segment(name), Some(FIELD_MANAGER.into()));
        let patching = PatchParams { field_manager: field_manager.clone(), ..Default::default() };
        let request = match write {
            Write::Create(object) => request
                .create(&PostParams { field_manager, dry_run: false }, object.to_string().into()),
            Write::Merge(patch) => request.patch(&name, &patching, &Patch::Merge(patch)),
            Write::MergeStatus(patch) => {
                request.patch_subresource("status", &name, &patching, &Patch::Merge(patch))
            }
            Write::Delete => request.delete(&name, &Default::default()),
        };
        let written = self.client.request(request.map_err(kube::Error::BuildRequest)?).await;
        match (write, written.as_ref().err().and_then(code_of)) {
            (Write::Create(_), Some(409)) | (Write::Delete, Some(404)) => Ok(()),
            _ => written.map(|IgnoredAny| ()),
        }
    }
}
