//! Copies the request's object as text, with only the repaired flags rewritten, so that nothing
//! else in it can be lost or rounded.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Deserializer, value::RawValue};

use crate::policy::request::repair::Repair;

/// The payload, and the keys that were noted while it was read. From them the object is found
/// without scanning it again.
pub struct Landmarks<'a> {
    pub text: &'a str,
    pub payload_keys: Vec<&'a RawValue>,
    pub request_keys: Vec<&'a RawValue>,
    pub metadata_keys: Vec<&'a RawValue>,
}

impl<'a> Landmarks<'a> {
    fn object(&self) -> Option<&'a str> {
        let request = value("request", &self.payload_keys, self.text)?;
        value("object", &self.request_keys, request)
    }

    fn references(&self) -> Option<Vec<&'a RawValue>> {
        let key = self.metadata_keys.get(position("ownerReferences", &self.metadata_keys)?)?;
        Vec::deserialize(&mut Deserializer::from_str(after_key(self.text, key)?)).ok()
    }
}

/// The value of `name` in the JSON object `map`, which has `keys`.
fn value<'a>(name: &str, keys: &[&RawValue], map: &'a str) -> Option<&'a str> {
    let index = position(name, keys)?;
    let with_separator = match keys.get(index + 1) {
        Some(next) => map.get(..offset(map, next.get())?)?,
        None => map,
    };
    let up_to_end = with_separator.trim_ascii_end().strip_suffix([',', '}'])?;
    Some(after_key(up_to_end, keys.get(index)?)?.trim_ascii_end())
}

fn position(name: &str, keys: &[&RawValue]) -> Option<usize> {
    keys.iter().position(|key| match key.get().trim_matches('"') {
        plain if !plain.contains('\\') => plain == name,
        _ => String::deserialize(*key).is_ok_and(|key| key == name),
    })
}

/// `text` from the value of `key` on.
fn after_key<'a>(text: &'a str, key: &RawValue) -> Option<&'a str> {
    let rest = text.get(offset(text, key.get())? + key.get().len()..)?;
    Some(rest.trim_ascii_start().strip_prefix(':')?.trim_ascii_start())
}

/// Writes the request's object with the repairs. `None` if it is not what was judged.
pub fn write_repaired(out: &mut Vec<u8>, landmarks: &Landmarks, repairs: &[Repair]) -> Option<()> {
    let (object, references) = (landmarks.object()?, landmarks.references()?);

    // `false` is one byte longer than `true`, and the response needs its closing brace.
    out.reserve_exact(object.len() + repairs.len() + 1);
    let mut copied = 0;
    for repair in repairs {
        let reference = references.get(repair.index)?.get();
        let start = offset(object, reference)?;
        out.extend_from_slice(object.get(copied..start)?.as_bytes());
        write_reference(out, reference, repair.flag)?;
        copied = start + reference.len();
    }
    out.extend_from_slice(object.get(copied..)?.as_bytes());
    Some(())
}

fn write_reference(out: &mut Vec<u8>, reference: &str, flag: Option<bool>) -> Option<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Flag<'a> {
        #[serde(borrow)]
        block_owner_deletion: &'a RawValue,
    }

    if flag.is_some() {
        let written = serde_json::from_str::<Flag>(reference).ok()?.block_owner_deletion.get();
        let (before, rest) = reference.split_at_checked(offset(reference, written)?)?;
        for part in [before, "false", rest.get(written.len()..)?] {
            out.extend_from_slice(part.as_bytes());
        }
        return Some(());
    }
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(reference).ok()?;
    fields.remove("blockOwnerDeletion");
    serde_json::to_writer(out, &fields).ok()
}

/// Where `part`, which borrows from `whole`, starts in it.
fn offset(whole: &str, part: &str) -> Option<usize> {
    part.as_ptr().addr().checked_sub(whole.as_ptr().addr())
}
