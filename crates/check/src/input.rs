//! From the documents that someone hands in to the request that the policy would see.

use owner_references_policy::{
    cluster::User,
    kinds::Mapping,
    policy::{Request, Settings, request::Resource},
    text::{printable, quoted},
};
use ownerrefs_model::{
    manifest::{Document, Error, Source},
    report::{Finding, Id, Likelihood, ObjectName},
    snapshot::Dependent,
    words::named,
    write::{Write, check_types},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{batch::Batch, remarks::Note};

/// A write as someone describes it.
pub struct Input<'a, 'b> {
    pub settings: &'a Settings,
    /// The object to store, or an AdmissionReview.
    pub object: &'a Source,
    /// The stored object, if this is an update.
    pub old: Option<&'b Source>,
    /// Who writes. An AdmissionReview keeps its own requester if the name is empty.
    pub user: &'b User,
    /// Empty for the object itself.
    pub subresource: &'b str,
    /// Where the object goes if it names no namespace. If nobody has said, `default` is assumed.
    pub default_namespace: Option<&'b str>,
}

/// A write that is ready to be decided.
#[derive(Clone)]
pub struct Prepared<'a> {
    /// The AdmissionRequest in full.
    pub json: Value,
    /// What the rules read of it.
    pub request: Request,
    pub settings: &'a Settings,
    /// The objects that are created with this one.
    pub batch: Option<&'a Batch<'a>>,
    pub(crate) source: &'a Source,
    /// Where the object is in `source`.
    pub(crate) object_pointer: &'static str,
    pub(crate) is_namespace_assumed: bool,
    pub(crate) notes: Vec<Note>,
}

impl<'a> Prepared<'a> {
    fn new(json: Value, request: Request, input: &Input<'a, '_>) -> Self {
        let &Input { object: source, settings, .. } = input;
        let (batch, object_pointer, is_namespace_assumed, notes) = Default::default();
        Self { json, request, settings, batch, source, object_pointer, is_namespace_assumed, notes }
    }

    /// The written object, as the garbage collector will see it.
    pub fn dependent(&self) -> Dependent<'_> {
        let new = Dependent::of(&self.request);
        let uid = if new.uid.is_empty() { &self.request.old.metadata.uid } else { new.uid };
        Dependent { uid, ..new }
    }

    pub(crate) fn in_words(&self) -> String {
        match self.request.name.as_str() {
            "" => format!("this {}", printable(&self.request.kind, 63)),
            name => named(&self.request.kind, name),
        }
    }

    pub(crate) fn warning(&self, id: Id, message: String) -> Finding {
        let location = Some(self.source.document.location.clone());
        let mut finding = Finding::new(id, Likelihood::Certain, message, location).into_warning();
        finding.subject.object = self.batch.map(|_| {
            let Dependent { kind, namespace, name, .. } = self.dependent();
            ObjectName::new(self.source.document.text("/apiVersion"), kind, namespace, name)
        });
        finding
    }
}

/// The JSON pointer of the request in an AdmissionReview, or in a bare request as `kwctl` takes it.
pub fn review_in(document: &Document) -> Option<&'static str> {
    let value = &document.value;
    match value.get("request") {
        Some(_) if value["kind"] == "AdmissionReview" => Some("/request"),
        _ => (value["kind"].is_object() && value.get("apiVersion").is_none()).then_some(""),
    }
}

impl<'a> Input<'a, '_> {
    /// `mapping` is that of the object's kind, if it is known.
    pub fn prepare(&self, mapping: Option<Mapping>) -> Result<Prepared<'a>, Error> {
        let prepared = match review_in(&self.object.document) {
            Some(pointer) => self.review(pointer),
            None => self.write(mapping),
        };
        let sources = [self.object].into_iter().chain(self.old);
        prepared.map_err(|error| sources.fold(error, |error, source| source.pinpoint(error)))
    }

    fn review(&self, pointer: &str) -> Result<Prepared<'a>, Error> {
        let document = &self.object.document;
        if self.old.is_some() || !self.subresource.is_empty() {
            let cause =
                "an AdmissionReview has its own old object and subresource: leave those out";
            return Err(document.location.error(cause));
        }
        let mut json = Value::Object(document.parse(pointer)?);
        let mut notes = Vec::new();
        if !self.user.name.is_empty() {
            let own = document.text(&format!("{pointer}/userInfo/username"));
            if !own.is_empty() && own != self.user.name {
                let (own, given) = (quoted(own, 253), quoted(&self.user.name, 253));
                let message = format!(
                    "the AdmissionReview's own requester is {own}, but it is judged as {given}"
                );
                notes.push(Note { location: None, message });
            }
            json["userInfo"] = json!({"username": self.user.name, "groups": self.user.groups});
        }
        let request = Request::from_json(&json.to_string()).or_else(|malformed| {
            check_request_types(document, pointer)?;
            Err(document.error_at(pointer, malformed.to_string()))
        })?;
        let object_pointer = if pointer.is_empty() { "/object" } else { "/request/object" };
        Ok(Prepared { object_pointer, notes, ..Prepared::new(json, request, self) })
    }

    fn write(&self, mapping: Option<Mapping>) -> Result<Prepared<'a>, Error> {
        let Self { user, subresource, .. } = *self;
        let default_namespace = self.default_namespace.unwrap_or("default");
        let (object, old) = (&self.object.document, self.old.map(|old| &old.document));
        let mut notes = Vec::new();
        let mut note =
            |message| notes.push(Note { location: Some(object.location.clone()), message });
        if mapping.is_none() {
            note("this kind is not known, so its resource name and scope are a guess".into());
        }
        let json =
            Write { object, old, user, subresource, default_namespace }.to_request(mapping)?;
        let request = Request::from_json(&json.to_string())
            .map_err(|malformed| object.location.error(malformed.to_string()))?;
        let has_namespace = |it: &Document| !it.text("/metadata/namespace").is_empty();
        let is_namespace_assumed = self.default_namespace.is_none()
            && !(request.is_cluster_scoped()
                || has_namespace(object)
                || old.is_some_and(has_namespace));
        if is_namespace_assumed && !request.new.metadata.owner_references.is_empty() {
            note("the object names no namespace, so it is taken to be in \"default\"".into());
        }
        notes.extend(old.into_iter().flat_map(Note::of_repeats));
        notes.extend(self.old.and_then(|old| another_object(object, old)));
        Ok(Prepared { is_namespace_assumed, notes, ..Prepared::new(json, request, self) })
    }
}

/// The core's error cannot say which value has the wrong type, so this looks at each in turn.
fn check_request_types(document: &Document, request: &str) -> Result<(), Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "UPPERCASE", variant_identifier)]
    #[serde(expecting = "CREATE, UPDATE, DELETE or CONNECT")]
    enum Operation {
        Create,
        Update,
        Delete,
        Connect,
    }

    let at = |field: &str| format!("{request}/{field}");
    for field in ["kind", "resource", "userInfo", "object", "oldObject"] {
        document.parse::<Option<Map<String, Value>>>(&at(field))?;
    }
    for field in ["kind/kind", "subResource", "namespace", "name"] {
        document.parse::<Option<String>>(&at(field))?;
    }
    document.parse::<Operation>(&at("operation"))?;
    document.parse::<Option<User>>(&at("userInfo"))?;
    document.parse::<Option<Resource>>(&at("resource"))?;
    check_types(document, &at("object"))?;
    check_types(document, &at("oldObject"))
}

fn another_object(new: &Document, old: &Source) -> Option<Note> {
    ["name", "namespace", "uid"].into_iter().find_map(|field| {
        let pointer = format!("/metadata/{field}");
        let (before, after) = (old.document.text(&pointer), new.text(&pointer));
        (!before.is_empty() && !after.is_empty() && before != after).then(|| Note {
            location: Some(old.location_of(&pointer)),
            message: format!(
                "the old object has the {field} {}, and the new one {}. An update cannot change \
                 that, so is this the right {}?",
                quoted(before, 253),
                quoted(after, 253),
                printable(new.text("/kind"), 63)
            ),
        })
    })
}
