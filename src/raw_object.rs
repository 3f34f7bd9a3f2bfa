//! An object split into its fields, each left as text.
//!
//! One pass over the request then serves both to read the metadata and to write a repaired copy in
//! which nothing else can be lost or rounded.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{
    json::Map,
    object::{Metadata, StatefulSetSpec},
    request::MalformedRequest,
};

#[derive(Deserialize)]
pub(crate) struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// A JSON object whose values are text, apart from its `metadata`, which is split in turn.
#[derive(Default)]
pub(crate) struct RawObject<'a> {
    pub fields: Vec<(Key<'a>, &'a RawValue)>,
    pub metadata: Option<Box<RawObject<'a>>>,
}

impl<'de: 'a, 'a> Deserialize<'de> for RawObject<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Splitter { is_top: true }.deserialize(deserializer)
    }
}

/// Splits a map. Below the top, `metadata` is a field like any other.
pub(crate) struct Splitter {
    pub is_top: bool,
}

impl<'de> DeserializeSeed<'de> for Splitter {
    type Value = RawObject<'de>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Splitter {
    type Value = RawObject<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(RawObject::default())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut object = RawObject::default();
        while let Some(key) = map.next_key::<Key>()? {
            if self.is_top && key.0 == "metadata" {
                object.metadata = Some(Box::new(map.next_value_seed(Self { is_top: false })?));
            } else {
                object.fields.push((key, map.next_value()?));
            }
        }
        Ok(object)
    }
}

impl<'a> RawObject<'a> {
    /// Parses one field. Absent and null are the default, and the last of two counts, as in Go.
    pub fn parse<T: Deserialize<'a> + Default>(&self, name: &str) -> Result<T, MalformedRequest> {
        match self.fields.iter().rfind(|(key, _)| key.0 == name).map(|(_, text)| text.get()) {
            None | Some("null") => Ok(T::default()),
            Some(text) => serde_json::from_str(text)
                .map_err(|_| MalformedRequest::new(&format!("`{name}` has the wrong type"))),
        }
    }

    pub fn read_metadata(&self) -> Result<Metadata, MalformedRequest> {
        let Some(raw) = &self.metadata else { return Ok(Metadata::default()) };
        let references: Vec<Map<_>> = raw.parse("ownerReferences")?;
        Ok(Metadata {
            name: raw.parse("name")?,
            uid: raw.parse("uid")?,
            owner_references: references.into_iter().map(|Map(reference)| reference).collect(),
            finalizers: raw.parse("finalizers")?,
            deletion_timestamp: raw.parse("deletionTimestamp")?,
            deletion_grace_period_seconds: raw.parse("deletionGracePeriodSeconds")?,
        })
    }

    /// The metadata of a StatefulSet's claim templates.
    pub fn read_claim_templates(&self) -> Result<Vec<Metadata>, MalformedRequest> {
        Ok(self.parse::<Map<StatefulSetSpec>>("spec")?.0.into_claim_templates())
    }
}
