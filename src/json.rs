//! Serde adapters for the way Kubernetes writes JSON.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::value::RawValue;

/// Reads `null` as the default, as Go does.
pub fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// A struct that must be written as a JSON object. Serde would also fill it from an array.
#[derive(Default)]
pub struct Map<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Map<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct MapVisitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for MapVisitor<T> {
            type Value = Map<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Map<T>, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(Map)
            }
        }

        deserializer.deserialize_map(MapVisitor(PhantomData))
    }
}

/// A [`Map`], with each of its keys as a slice of the input. The slices tell where its values lie,
/// which serde does not, so that nothing has to be scanned again to find them.
pub struct WithKeys<'a, T> {
    pub value: T,
    pub keys: Vec<&'a RawValue>,
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for WithKeys<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct KeyVisitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for KeyVisitor<T> {
            type Value = WithKeys<'de, T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                let mut noting = NotingKeys { map, keys: Vec::with_capacity(16) };
                let value = T::deserialize(MapAccessDeserializer::new(&mut noting))?;
                Ok(WithKeys { value, keys: noting.keys })
            }
        }

        deserializer.deserialize_map(KeyVisitor(PhantomData))
    }
}

struct NotingKeys<'de, A> {
    map: A,
    keys: Vec<&'de RawValue>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for NotingKeys<'de, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let Some(key) = self.map.next_key::<&RawValue>()? else { return Ok(None) };
        self.keys.push(key);
        seed.deserialize(key).map(Some).map_err(|_| A::Error::custom("a key is not valid text"))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

/// Reads a map, or `null` as the default.
pub fn map<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    or_default::<D, Map<T>>(deserializer).map(|map| map.0)
}

/// Reads a list of maps, or `null` as an empty one.
pub fn maps<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    let maps: Vec<Map<T>> = or_default(from)?;
    Ok(maps.into_iter().map(|map| map.0).collect())
}
