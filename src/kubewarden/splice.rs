//! Copies the request's object as text, with only the repaired flags rewritten, so that nothing
//! else in it can be lost or rounded.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Deserializer, value::RawValue};

use crate::decision::Repair;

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

/// Writes the object of `payload` that starts with `first_key`. `None` if it is not what was judged.
pub(super) fn write_repaired(
    out: &mut Vec<u8>,
    payload: &str,
    first_key: &str,
    repairs: &[Repair],
) -> Option<()> {
    let from_object = payload.get(payload.get(..offset(payload, first_key)?)?.rfind('{')?..)?;
    let mut stream = Deserializer::from_str(from_object).into_iter::<Object>();
    let references = stream.next()?.ok()?.metadata.owner_references;
    let object = from_object.get(..stream.byte_offset())?;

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
