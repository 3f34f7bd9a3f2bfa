//! The AdmissionRequest that the API server would make of a write.

use owner_references_policy::{
    cluster::User,
    kinds::{Mapping, conventional_plural, split_api_version},
    object::{Metadata, StatefulSetSpec},
};
use serde_json::{Value, json};

use crate::manifest::{Document, Error};

pub struct Write<'a> {
    pub object: &'a Document,
    /// The stored object, if this is an update.
    pub old: Option<&'a Document>,
    pub user: &'a User,
    /// Empty for the object itself.
    pub subresource: &'a str,
    /// Where the object goes if it names no namespace.
    pub default_namespace: &'a str,
}

impl Write<'_> {
    /// The request. Without a `mapping`, the object's kind is taken to be conventional and namespaced.
    pub fn to_request(&self, mapping: Option<Mapping>) -> Result<Value, Error> {
        self.object.parse::<Option<String>>("/apiVersion")?;
        self.object.parse::<Option<String>>("/kind")?;
        let (api_version, kind) = self.object.api_version_and_kind();
        let Some((group, version)) = split_api_version(api_version).filter(|_| !kind.is_empty())
        else {
            let cause = "an object needs `kind`, and `apiVersion` as group/version";
            return Err(self.object.error_at("/apiVersion", cause));
        };
        if kind.ends_with("List") && self.object.value.get("items").is_some() {
            return Err(self.object.location.error("expected one object, and found a list"));
        }
        for document in [self.object].into_iter().chain(self.old) {
            check_types(document, "")?;
            if !document.is(group, kind) {
                let cause = format!("the old object must be a {kind} too");
                return Err(document.error_at("/kind", cause));
            }
        }
        let namespaced = mapping.as_ref().is_none_or(|known| known.namespaced);
        let resource = mapping.map_or_else(|| conventional_plural(kind), |known| known.resource);
        let name = self.object.text("/metadata/name");
        let stored_in =
            self.old.map_or(self.default_namespace, |old| old.namespace_or(self.default_namespace));
        let namespace = match (group, kind) {
            ("", "Namespace") => name,
            _ if namespaced => self.object.namespace_or(stored_in),
            _ => "",
        };
        let mut request = json!({
            "uid": "00000000-0000-0000-0000-000000000000",
            "operation": if self.old.is_some() { "UPDATE" } else { "CREATE" },
            "kind": {"group": group, "version": version, "kind": kind},
            "resource": {"group": group, "version": version, "resource": resource},
            "userInfo": {"username": self.user.name, "groups": self.user.groups},
            "object": self.object.value,
            "oldObject": self.old.map(|old| &old.value),
        });
        for (key, text) in
            [("name", name), ("namespace", namespace), ("subResource", self.subresource)]
        {
            if !text.is_empty() {
                request[key] = text.into();
            }
        }
        Ok(request)
    }
}

/// Checks what the rules read of the object at `pointer`.
pub fn check_types(document: &Document, pointer: &str) -> Result<(), Error> {
    document.parse::<Option<Metadata>>(&format!("{pointer}/metadata"))?;
    document.parse::<Option<String>>(&format!("{pointer}/metadata/namespace"))?;
    let text = |key: &str| document.text(&format!("{pointer}/{key}"));
    if text("kind") == "StatefulSet" && text("apiVersion").starts_with("apps/") {
        document.parse::<Option<StatefulSetSpec>>(&format!("{pointer}/spec"))?;
    }
    Ok(())
}

/// A requester with the groups that authentication adds.
pub fn requester(name: &str, groups: &[String]) -> User {
    let mut user = User::with_implicit_groups(name);
    user.groups.extend_from_slice(groups);
    user.groups.sort();
    user.groups.dedup();
    user
}
