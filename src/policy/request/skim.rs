//! Reads an object of any kind in one pass, and skips all that no rule needs.
//!
//! No large part is kept as a `RawValue`, because serde_json scans those twice.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{json::WithKeys, object::Metadata};

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Default)]
pub(crate) struct Skimmed<'a> {
    pub metadata: Metadata,
    /// Left as text: only in a StatefulSet is its shape known, and the kind may come later.
    pub claim_templates: Option<&'a RawValue>,
    pub metadata_keys: Vec<&'a RawValue>,
}

impl<'de: 'a, 'a> Deserialize<'de> for Skimmed<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor)
    }
}

struct ObjectVisitor;

impl<'de> Visitor<'de> for ObjectVisitor {
    type Value = Skimmed<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut object, mut metadata) = (Skimmed::default(), None);
        while let Some(Key(key)) = map.next_key()? {
            match &*key {
                "metadata" if metadata.is_some() => {
                    return Err(A::Error::duplicate_field("metadata"));
                }
                "metadata" => metadata = Some(map.next_value::<Option<WithKeys<Metadata>>>()?),
                "spec" => object.claim_templates = map.next_value::<ClaimTemplates>()?.0,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        if let Some(WithKeys { value, keys }) = metadata.flatten() {
            (object.metadata, object.metadata_keys) = (value, keys);
        }
        Ok(object)
    }
}

/// The `volumeClaimTemplates` of a `spec`, which in a custom resource can be any value.
#[derive(Default)]
struct ClaimTemplates<'a>(Option<&'a RawValue>);

impl<'de> Deserialize<'de> for ClaimTemplates<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! none_for {
    ($($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for ClaimTemplates<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(Key(key)) = map.next_key()? {
            match &*key {
                "volumeClaimTemplates" => self.0 = map.next_value()?,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| self)
    }

    none_for!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );
}
