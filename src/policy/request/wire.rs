//! Reads an AdmissionRequest in one pass.

use std::fmt;

use serde::Deserialize;
use serde_json::{error::Category, value::RawValue};

use super::{ObjectState, Operation, Propagation, Request, Resource, skim::Skimmed};
use crate::{
    cluster::User,
    json::{Map, map, maps, or_default},
    object::{WithMetadata, stored::Stored},
};

const UNKNOWN_OPERATION: &str = "`operation` must be CREATE, UPDATE, DELETE or CONNECT";

impl Request {
    pub fn from_json(json: &str) -> Result<Self, MalformedRequest> {
        let Map(wire) = serde_json::from_str::<Map<WireRequest>>(json)?;
        Ok(wire.read(|| Ok(json))?.0)
    }
}

/// Why a request could not be read. It holds none of the request's text, which may be a Secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MalformedRequest(String);

impl MalformedRequest {
    pub(crate) fn new(cause: &str) -> Self {
        Self(cause.into())
    }
}

impl fmt::Display for MalformedRequest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "malformed admission request: {}", self.0)
    }
}

impl std::error::Error for MalformedRequest {}

impl From<serde_json::Error> for MalformedRequest {
    fn from(error: serde_json::Error) -> Self {
        let text = error.to_string();
        // These two messages name a field of ours. The others quote the input.
        if text.starts_with("missing field") || text.starts_with("duplicate field") {
            return Self(text);
        }
        let cause = match error.classify() {
            Category::Data => "a field has the wrong type or value",
            Category::Eof => "the JSON ends early",
            Category::Io | Category::Syntax => "invalid JSON",
        };
        Self(format!("{cause} at line {} column {}", error.line(), error.column()))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WireRequest<'a> {
    operation: String,
    #[serde(borrow, deserialize_with = "map")]
    user_info: WireUser<'a>,
    #[serde(default, deserialize_with = "map")]
    kind: WireKind,
    resource: Map<Resource>,
    sub_resource: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    object: Option<Skimmed<'a>>,
    #[serde(borrow)]
    old_object: Option<Skimmed<'a>>,
    /// Left as text, because its shape depends on the operation.
    #[serde(borrow)]
    options: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeleteOptions {
    propagation_policy: Option<Propagation>,
    /// The older way to say `Orphan` or `Background`, which the API server passes on as it is.
    orphan_dependents: Option<bool>,
}

fn propagation_in(options: &RawValue) -> Result<Option<Propagation>, MalformedRequest> {
    let DeleteOptions { propagation_policy, orphan_dependents } =
        map(options).map_err(|_| MalformedRequest::new("`options` is no valid DeleteOptions"))?;
    Ok(propagation_policy.or(orphan_dependents.map(|orphans| match orphans {
        true => Propagation::Orphan,
        false => Propagation::Background,
    })))
}

fn deleted_in(request: &str) -> serde_json::Result<Stored> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Deletion<'a> {
        #[serde(borrow)]
        old_object: Option<&'a RawValue>,
    }

    // An aggregated API server may send no `oldObject`.
    let Map(Deletion { old_object }) = serde_json::from_str(request)?;
    Stored::from_json(old_object.map_or("{}", RawValue::get))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireUser<'a> {
    #[serde(deserialize_with = "or_default")]
    username: String,
    #[serde(deserialize_with = "or_default")]
    groups: Vec<String>,
    #[serde(borrow)]
    uid: Option<&'a RawValue>,
    #[serde(borrow)]
    extra: Option<&'a RawValue>,
}

/// Slices of the input that no rule reads, for a front end that needs them.
#[cfg_attr(not(feature = "kubewarden"), allow(dead_code))]
pub(crate) struct Slices<'a> {
    /// The keys of the object's `metadata`, by which a repair finds the references again.
    pub metadata_keys: Vec<&'a RawValue>,
    pub user_uid: Option<&'a RawValue>,
    pub user_extra: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct WireKind {
    kind: Option<String>,
}

impl<'a> WireRequest<'a> {
    /// `text` gives this request's JSON, which only a DELETE needs. Other requests skip labels and specs.
    pub fn read(
        mut self,
        text: impl FnOnce() -> serde_json::Result<&'a str>,
    ) -> Result<(Request, Slices<'a>), MalformedRequest> {
        let WireUser { username, groups, uid: user_uid, extra: user_extra } = self.user_info;
        let metadata_keys =
            self.object.as_mut().map(|object| std::mem::take(&mut object.metadata_keys));
        let slices =
            Slices { metadata_keys: metadata_keys.unwrap_or_default(), user_uid, user_extra };
        let Map(resource) = self.resource;
        let subresource = self.sub_resource.unwrap_or_default();
        // Kubewarden's audit scanner gives the kind in place of the resource.
        let has_templates =
            ["statefulsets", "StatefulSet"].iter().any(|it| resource.is("apps", it))
                && subresource.is_empty();
        let state = |object: Option<Skimmed>, if_missing| {
            let object = object.ok_or_else(|| MalformedRequest::new(if_missing))?;
            let templates = object.claim_templates.filter(|_| has_templates);
            let templates: Vec<WithMetadata> =
                templates.map_or(Ok(Vec::new()), maps).map_err(|_| {
                    MalformedRequest::new("`spec.volumeClaimTemplates` has the wrong type")
                })?;
            let claim_templates = templates.into_iter().map(|template| template.metadata).collect();
            Ok::<_, MalformedRequest>(ObjectState { metadata: object.metadata, claim_templates })
        };
        let (mut new, mut old, mut propagation, mut deleted) = Default::default();
        let operation = match self.operation.as_str() {
            "CREATE" => {
                new = state(self.object, "a CREATE needs `object`")?;
                Operation::Create
            }
            "UPDATE" => {
                new = state(self.object, "an UPDATE needs `object`")?;
                old = state(self.old_object, "an UPDATE needs `oldObject`")?;
                Operation::Update
            }
            "DELETE" => {
                deleted = deleted_in(text()?)?;
                old = ObjectState { metadata: deleted.metadata.clone(), ..Default::default() };
                propagation = self.options.map_or(Ok(None), propagation_in)?;
                Operation::Delete
            }
            "CONNECT" => Operation::Connect,
            _ => return Err(MalformedRequest::new(UNKNOWN_OPERATION)),
        };
        // The request has no name under `generateName`, or when a collection is deleted.
        let named = if operation == Operation::Delete { &old } else { &new };
        let name = self.name.filter(|name| !name.is_empty());
        let request = Request {
            operation,
            user: User { name: username, groups },
            kind: self.kind.kind.unwrap_or_else(|| resource.resource.clone()),
            resource,
            subresource,
            namespace: self.namespace.unwrap_or_default(),
            is_of_collection: operation == Operation::Delete && name.is_none(),
            name: name.unwrap_or_else(|| named.metadata.name.clone()),
            new,
            old,
            propagation,
            deleted,
        };
        Ok((request, slices))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(rest: &str) -> Result<Request, MalformedRequest> {
        Request::from_json(&format!(
            r#"{{"userInfo":{{"username":"u"}},"resource":{{"resource":"secrets"}},{rest}}}"#
        ))
    }

    #[test]
    fn errors_name_the_cause_and_quote_nothing() {
        for (rest, cause) in [
            (r#""operation":"hunter2""#, "`operation` must be"),
            (r#""operation":"CREATE","object":"hunter2""#, "wrong type or value"),
            (r#""operation":"CREATE","object":[]"#, "wrong type or value"),
            (
                r#""operation":"CREATE","object":{"metadata":{"ownerReferences":[["hunter2"]]}}"#,
                "wrong type",
            ),
            (r#""operation":"CREATE","object":{"data":hunter2}"#, "invalid JSON"),
            (r#""operation":"DELETE","options":{"propagationPolicy":"hunter2"}"#, "`options`"),
            (r#""operation":"CREATE""#, "a CREATE needs `object`"),
            (r#""operation":"UPDATE","object":{"data":"hunter2"}"#, "an UPDATE needs `oldObject`"),
            (r#""object":{"data":"hunter2"}"#, "missing field `operation`"),
        ] {
            let message = request(rest).unwrap_err().to_string();
            assert!(message.contains(cause), "{rest}: {message}");
            assert!(!message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn a_delete_keeps_the_stored_object_and_its_propagation() {
        for (options, expected) in [
            ("null", None),
            (r#"{"kind":"DeleteOptions"}"#, None),
            (r#"{"propagationPolicy":"Foreground"}"#, Some(Propagation::Foreground)),
            (r#"{"orphanDependents":true}"#, Some(Propagation::Orphan)),
            (r#"{"orphanDependents":false}"#, Some(Propagation::Background)),
        ] {
            let stored = r#""oldObject":{"metadata":{"name":"a","uid":"u"}}"#;
            let delete =
                request(&format!(r#""operation":"DELETE",{stored},"options":{options}"#)).unwrap();
            assert_eq!((&*delete.name, &*delete.old.metadata.uid), ("a", "u"));
            assert_eq!(delete.propagation, expected, "{options}");
        }
    }

    #[test]
    fn null_reads_as_absent() {
        for object in [
            "{}",
            r#"{"metadata":null,"spec":null}"#,
            r#"{"metadata":{"name":null,"ownerReferences":null,"finalizers":null}}"#,
        ] {
            let request = request(&format!(r#""operation":"CREATE","object":{object}"#)).unwrap();
            assert!(request.new.metadata.owner_references.is_empty());
        }
    }

    #[test]
    fn only_a_stateful_set_has_its_spec_read() {
        for spec in [r#"{"volumeClaimTemplates":7}"#, "[[1]]", "-1", "1", "1.5", "true", r#""a""#] {
            let rest = format!(r#""operation":"CREATE","object":{{"spec":{spec}}}"#);
            assert!(request(&rest).unwrap().new.claim_templates.is_empty());
        }
    }
}
