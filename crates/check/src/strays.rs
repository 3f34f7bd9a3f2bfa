//! Fields that do not have the effect that was meant, because they are misspelt or indented wrongly.

use jsonptr::Token;
use owner_references_policy::text::printable;
use ownerrefs_model::manifest::{Source, dotted};
use serde_json::Value;

use crate::remarks::Note;

const METADATA: &str = "metadata";
const REFERENCES: &str = "ownerReferences";
const BLOCK: &str = "blockOwnerDeletion";
/// Finding each one's line takes another parse.
const MAX_STRAYS: usize = 5;

/// The strays in the object at `root`, and in its volume claim templates.
pub fn find(source: &Source, root: &str) -> Vec<Note> {
    let document = &source.document;
    let entries = |list: String| {
        let count = document.at(&list).as_array().map_or(0, Vec::len);
        (0..count).map(move |index| format!("{list}/{index}"))
    };
    let objects =
        [root.to_owned()].into_iter().chain(entries(format!("{root}/spec/volumeClaimTemplates")));
    // Each map to search, with the one of the three fields that belongs in it.
    let places = objects.flat_map(|object| {
        let references = entries(format!("{object}/{METADATA}/{REFERENCES}"));
        let fixed = [
            ("", Some(METADATA)),
            ("/metadata", Some(REFERENCES)),
            ("/metadata/labels", None),
            ("/metadata/annotations", None),
            ("/spec", None),
        ];
        let fixed = fixed.map(|(place, belongs)| (format!("{object}{place}"), belongs));
        fixed.into_iter().chain(references.map(|place| (place, Some(BLOCK))))
    });
    let strays = places.flat_map(|(place, belongs)| {
        let map = document.at(&place).as_object();
        map.into_iter().flatten().filter_map(move |(key, value)| {
            let is_alone = map.is_some_and(|map| map.len() == 1);
            let problem = problem(key, value, belongs, is_alone, place.ends_with("/spec"))?;
            let pointer = format!("{place}/{}", Token::new(key).encoded());
            Some(Note {
                location: Some(source.location_of(&pointer)),
                message: format!("{} {problem}", printable(&dotted(&pointer[root.len()..]), 253)),
            })
        })
    });
    strays.take(MAX_STRAYS).collect()
}

/// What is wrong with a field of a map in which the field `belongs` is expected.
fn problem(
    key: &str,
    value: &Value,
    belongs: Option<&str>,
    is_alone: bool,
    is_in_spec: bool,
) -> Option<String> {
    let meant = meant(key)?;
    // A spec, a label or an annotation may use these names for something else.
    let is_free_form = belongs.is_none();
    let cure = match meant {
        BLOCK if is_alone && belongs == Some(BLOCK) => {
            return Some("is a list entry by itself; remove the `-` before it".into());
        }
        _ if belongs == Some(key) => return None,
        _ if belongs == Some(meant) => format!("did you mean {meant}?"),
        REFERENCES if !is_free_form || value[0].get("uid").is_some() => {
            format!("{REFERENCES} belongs directly under {METADATA}")
        }
        BLOCK if !is_free_form || (value.is_boolean() && !is_in_spec) => {
            format!("indent {BLOCK} so that it is inside an owner reference")
        }
        _ => return None,
    };
    Some(format!("is not a field that Kubernetes reads; {cure}"))
}

/// The field that `key` is, or nearly is.
fn meant(key: &str) -> Option<&'static str> {
    let plain = key.to_lowercase().replace(['-', '_'], "");
    let is_near = |field: &&str| {
        let slips = field.len() / 5;
        plain.len().abs_diff(field.len()) <= slips
            && strsim::osa_distance(&plain, &field.to_lowercase()) <= slips
    };
    let is_abbreviated = matches!(&*plain, "ownerref" | "ownerrefs");
    [METADATA, REFERENCES, BLOCK].into_iter().find(is_near).or(is_abbreviated.then_some(REFERENCES))
}
