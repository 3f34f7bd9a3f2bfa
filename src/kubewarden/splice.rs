//! Writes the request's object as it came, with only the repaired flags rewritten.

use serde::de::DeserializeSeed;
use serde_json::value::RawValue;

use crate::{
    decision::Repair,
    raw_object::{RawObject, Splitter},
    request::MalformedRequest,
};

const REFERENCES: &str = "ownerReferences";
const FLAG: &str = "blockOwnerDeletion";

pub(super) fn write_repaired(
    out: &mut Vec<u8>,
    object: &RawObject,
    repairs: &[Repair],
) -> Result<(), MalformedRequest> {
    let metadata = object.metadata.as_ref().ok_or_else(|| MalformedRequest::new("no metadata"))?;
    open_without(out, object, "metadata")?;
    out.extend_from_slice(br#""metadata":"#);
    open_without(out, metadata, REFERENCES)?;
    out.extend_from_slice(br#""ownerReferences":["#);
    let mut repairs = repairs.iter().peekable();
    for (index, reference) in metadata.parse::<Vec<&RawValue>>(REFERENCES)?.into_iter().enumerate()
    {
        match repairs.next_if(|repair| repair.index == index) {
            None => out.extend_from_slice(reference.get().as_bytes()),
            Some(Repair { flag, .. }) => {
                let fields = Splitter { is_top: false }.deserialize(reference)?;
                open_without(out, &fields, FLAG)?;
                if let Some(flag) = flag {
                    out.extend_from_slice(format!(r#""{FLAG}":{flag}"#).as_bytes());
                }
                close(out, b"}");
            }
        }
        out.push(b',');
    }
    close(out, b"]}}");
    Ok(())
}

/// Opens a map, and writes each field but one, with a comma after it.
fn open_without(out: &mut Vec<u8>, map: &RawObject, left_out: &str) -> serde_json::Result<()> {
    out.push(b'{');
    for (key, value) in map.fields.iter().filter(|(key, _)| key.0 != left_out) {
        serde_json::to_writer(&mut *out, &key.0)?;
        out.push(b':');
        out.extend_from_slice(value.get().as_bytes());
        out.push(b',');
    }
    Ok(())
}

fn close(out: &mut Vec<u8>, brackets: &[u8]) {
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(brackets);
}
