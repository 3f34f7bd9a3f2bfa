//! One or more JSON documents. YAML's parser rejects some valid JSON, such as surrogate pairs.

use std::{collections::BTreeMap, sync::Arc};

use jsonptr::Pointer;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value, value::RawValue};

use super::{
    Document, Error, Lists, Location, MAX_DEPTH, MAX_NODES, Visit, is_object, keep_item, newlines,
};

/// The JSON documents that the text starts with, and the YAML that follows them after a `---`.
/// Either may be empty. Flow-style YAML also starts with a bracket.
pub(super) fn split(text: &str) -> (&str, &str) {
    if !text.trim_start().starts_with(['{', '[']) {
        return ("", text);
    }
    let mut documents = Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut end = 0;
    while let Some(Ok(_)) = documents.next() {
        end = documents.byte_offset();
    }
    let (json, rest) = text.split_at(end);
    match rest.trim_start_matches([' ', '\t', '\r', '\n']) {
        "" => (json, ""),
        yaml if yaml.starts_with("---") && text[..text.len() - yaml.len()].ends_with('\n') => {
            text.split_at(text.len() - yaml.len())
        }
        _ => ("", text),
    }
}

pub(super) fn read(file: &Arc<str>, text: &str, lists: Lists, visit: Visit) -> Result<(), Error> {
    let mut reader = Reader { file, text, offset: 0, line: 1 };
    let mut visit = |raw: &RawValue, document: Document| {
        let start = document.location.clone();
        visit(document).map_err(|error| error.pinpoint(&start, |at| line_of(text, raw, at)))
    };
    for raw in Deserializer::from_str(text).into_iter::<&RawValue>().flatten() {
        let location = reader.locate(raw);
        let mut fields = fields(raw);
        let items = if raw.get().starts_with('[') { Some(raw) } else { fields.remove("items") };
        let Some(items) =
            items.filter(|items| lists == Lists::Split && items.get().starts_with('['))
        else {
            visit(raw, reader.document(raw, location)?)?;
            continue;
        };
        let mut rest = Vec::new();
        for (index, item) in elements(items).into_iter().enumerate() {
            let location = reader.locate(item);
            let document = reader.document(item, location)?;
            if is_object(&document.value) {
                visit(item, document)?
            } else {
                keep_item(&mut rest, index, document.value)
            }
        }
        let mut value = Value::Array(rest);
        if !raw.get().starts_with('[') {
            let fields = fields.into_iter().map(|(key, raw)| Ok((key, parse(raw, &location)?)));
            value = fields.chain([Ok(("items".into(), value))]).collect::<Result<_, Error>>()?;
        }
        visit(raw, Document::new(value, location))?;
    }
    Ok(())
}

struct Reader<'a> {
    file: &'a Arc<str>,
    text: &'a str,
    /// How far lines have been counted.
    offset: usize,
    line: usize,
}

impl Reader<'_> {
    /// Where `raw` starts. Each call must be for a later place than the last.
    fn locate(&mut self, raw: &RawValue) -> Location {
        let offset = offset_of(self.text, raw);
        self.line += newlines(&self.text[self.offset..offset]);
        self.offset = offset;
        Location { file: self.file.clone(), line: self.line }
    }

    fn document(&mut self, raw: &RawValue, location: Location) -> Result<Document, Error> {
        let value = parse(raw, &location)?;
        let rules = value.get("rules").and_then(|_| fields(raw).remove("rules"));
        let rule_lines =
            rules.into_iter().flat_map(elements).map(|rule| self.locate(rule).line).collect();
        Ok(Document { rule_lines, ..Document::new(value, location) })
    }
}

fn offset_of(text: &str, raw: &RawValue) -> usize {
    raw.get().as_ptr().addr() - text.as_ptr().addr()
}

/// The line of the deepest value that `pointer` reaches from `raw`.
fn line_of(text: &str, raw: &RawValue, pointer: &Pointer) -> Option<usize> {
    let (step, rest) = pointer.split_front()?;
    let inner = fields(raw).remove(&*step.decoded());
    let inner = inner.or_else(|| elements(raw).into_iter().nth(step.encoded().parse().ok()?))?;
    line_of(text, inner, rest).or_else(|| Some(1 + newlines(&text[..offset_of(text, inner)])))
}

fn parse(raw: &RawValue, location: &Location) -> Result<Value, Error> {
    if raw.get().len() > MAX_NODES && raw.get().matches(',').count() > MAX_NODES {
        return Err(location.error(format!("an object has more than {MAX_NODES} values")));
    }
    serde_json::from_str(raw.get()).map_err(|error| {
        let text = error.to_string();
        let cause = match text.split(" at line ").next().unwrap_or_default() {
            "recursion limit exceeded" => format!("nested deeper than {MAX_DEPTH} levels"),
            cause => format!("invalid JSON: {cause}"),
        };
        Location { line: location.line + error.line().saturating_sub(1), ..location.clone() }
            .error(cause)
    })
}

fn fields(raw: &RawValue) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(raw.get()).unwrap_or_default()
}

fn elements(raw: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(raw.get()).unwrap_or_default()
}
