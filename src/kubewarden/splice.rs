//! Copies the request's object as text, with only the repaired flags rewritten.

use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{decision::Repair, request::MalformedRequest};

#[derive(Deserialize)]
struct Payload<T> {
    request: Request<T>,
}

#[derive(Deserialize)]
struct Request<T> {
    object: T,
}

#[derive(Deserialize)]
struct Object<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    #[serde(borrow)]
    owner_references: Vec<&'a RawValue>,
}

pub(super) fn write_repaired(
    out: &mut Vec<u8>,
    payload: &str,
    repairs: &[Repair],
) -> Result<(), MalformedRequest> {
    let object = serde_json::from_str::<Payload<&RawValue>>(payload)?.request.object.get();
    let references = serde_json::from_str::<Object>(object)?.metadata.owner_references;
    let lost = || MalformedRequest::new("a reference to repair is missing");
    out.reserve_exact(object.len() + repairs.len() + 1);
    let mut copied = 0;
    for repair in repairs {
        let reference = references.get(repair.index).ok_or_else(lost)?.get();
        let Range { start, end } = span(object, reference);
        out.extend_from_slice(object.as_bytes().get(copied..start).ok_or_else(lost)?);
        write_reference(out, reference, repair.flag)?;
        copied = end;
    }
    out.extend_from_slice(object.as_bytes().get(copied..).ok_or_else(lost)?);
    Ok(())
}

fn write_reference(
    out: &mut Vec<u8>,
    reference: &str,
    flag: Option<bool>,
) -> serde_json::Result<()> {
    const FLAG: &str = "blockOwnerDeletion";
    let mut fields: std::collections::BTreeMap<String, &RawValue> =
        serde_json::from_str(reference)?;
    match flag {
        Some(flag) => {
            fields.insert(FLAG.into(), if flag { RawValue::TRUE } else { RawValue::FALSE })
        }
        None => fields.remove(FLAG),
    };
    serde_json::to_writer(out, &fields)
}

/// Where `part`, which borrows from `whole`, lies in it.
fn span(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr());
    start..start.wrapping_add(part.len())
}
