//! What is kept of one object.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashSet},
    rc::Rc,
};

use jiff::{SignedDuration, Timestamp};
use owner_references_policy::{kinds::group_of, object::Metadata};
use ownerrefs_offline::manifest::Location;
use serde_json::Value;

use super::{
    details::{self, Details, Fields, Link},
    kinds::{Kind, NAMESPACE},
};
use crate::report::{Entry, Likelihood, ObjectName};

pub struct Object {
    pub api_version: Rc<str>,
    pub kind: Rc<str>,
    /// Empty if the object is cluster-scoped, or its scope is not known.
    pub namespace: Rc<str>,
    pub metadata: Metadata,
    labels: Box<[(Rc<str>, Rc<str>)]>,
    /// Each finalizer whose origin is recorded, with the field manager that added it.
    managers: Box<[(Rc<str>, Rc<str>)]>,
    /// The other objects that it names.
    pub links: Box<[Link]>,
    pub details: Details,
    pub location: Option<Location>,
}

/// One copy of each text that many objects share.
#[derive(Default)]
pub struct Texts(RefCell<HashSet<Rc<str>>>);

impl Texts {
    pub fn shared(&self, text: &str) -> Rc<str> {
        let mut texts = self.0.borrow_mut();
        texts.get(text).cloned().unwrap_or_else(|| {
            let shared: Rc<str> = text.into();
            texts.insert(shared.clone());
            shared
        })
    }
}

impl Object {
    /// An object with its metadata alone.
    pub(super) fn read<F: Fields>(
        api_version: &str,
        kind: &str,
        fields: &F,
        texts: &Texts,
    ) -> Result<Self, F::Error> {
        let raw = &fields.value()["metadata"];
        let share = |(key, value)| (texts.shared(key), texts.shared(value));
        let labels = raw["labels"].as_object().into_iter().flatten();
        let labels = labels.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)));
        Ok(Self {
            api_version: texts.shared(api_version),
            kind: texts.shared(kind),
            namespace: texts.shared(raw["namespace"].as_str().unwrap_or_default()),
            metadata: fields.or_default("/metadata")?,
            labels: labels.map(share).collect(),
            managers: finalizer_managers(&raw["managedFields"]).map(share).collect(),
            links: Box::default(),
            details: Details::None,
            location: None,
        })
    }

    pub(super) fn with_details<F: Fields>(mut self, fields: &F) -> Result<Self, F::Error> {
        self.links = details::links(&self, fields)?.into();
        self.details = details::read(&self, fields)?;
        Ok(self)
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn group_and_kind(&self) -> (&str, &str) {
        (self.group(), &self.kind)
    }

    pub fn is(&self, (group, kind): Kind) -> bool {
        *self.kind == *kind && self.group() == group
    }

    /// Whether the object is in `namespace`, or is that Namespace.
    pub fn belongs_to(&self, namespace: &str) -> bool {
        *self.namespace == *namespace || (self.is(NAMESPACE) && self.metadata.name == namespace)
    }

    pub fn labels(&self) -> BTreeMap<String, String> {
        self.labels.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
    }

    pub fn manager_of(&self, finalizer: &str) -> Option<&str> {
        self.managers.iter().find(|(name, _)| **name == *finalizer).map(|(_, manager)| &**manager)
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.metadata.finalizers.iter().any(|has| has == finalizer)
    }

    pub fn is_finished_pod(&self) -> bool {
        match &self.details {
            Details::Pod(pod) => pod.is_finished(),
            other => matches!(other, Details::FinishedPod),
        }
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// `deletionTimestamp` is the end of the grace period, not the time of the request.
    fn grace_period_ends(&self) -> Option<Timestamp> {
        self.metadata.deletion_timestamp.as_ref()?.parse().ok()
    }

    pub fn has_grace_period(&self) -> bool {
        self.metadata.deletion_grace_period_seconds != Some(0)
    }

    pub fn is_within_grace_period(&self, now: Timestamp) -> bool {
        self.has_grace_period() && self.grace_period_ends().is_some_and(|end| now < end)
    }

    /// How long ago the deletion was asked for. An unreadable time counts as long ago.
    pub fn terminating_for(&self, now: Timestamp) -> SignedDuration {
        let grace = self.metadata.deletion_grace_period_seconds.unwrap_or_default();
        self.grace_period_ends().map_or(SignedDuration::MAX, |end| {
            let age = now.duration_since(end).saturating_add(SignedDuration::from_secs(grace));
            // The API server's clock may be ahead of ours.
            age.max(SignedDuration::ZERO)
        })
    }

    pub fn name(&self) -> ObjectName {
        let [api_version, kind, namespace] =
            [&self.api_version, &self.kind, &self.namespace].map(ToString::to_string);
        ObjectName { api_version, kind, namespace, name: self.metadata.name.clone() }
    }

    pub fn entry(&self, rule: &'static str, likelihood: Likelihood, message: String) -> Entry {
        Entry {
            object: Some(self.name()),
            ..Entry::new(rule, likelihood, message, self.location.clone())
        }
    }
}

/// A manager's entry has a key `v:"NAME"` for each finalizer that it added.
fn finalizer_managers(managed_fields: &Value) -> impl Iterator<Item = (&str, &str)> {
    managed_fields.as_array().into_iter().flatten().flat_map(|entry| {
        let keys =
            entry["fieldsV1"]["f:metadata"]["f:finalizers"].as_object().into_iter().flatten();
        keys.filter_map(|(key, _)| {
            Some((key.strip_prefix("v:\"")?.strip_suffix('"')?, entry["manager"].as_str()?))
        })
    })
}
