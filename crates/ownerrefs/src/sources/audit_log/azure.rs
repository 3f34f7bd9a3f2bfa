//! AKS: a resource log of Azure Monitor, or a row of a table in Log Analytics.

use serde_json::{Map, Value};

use super::decoded::Decoded;

/// The columns of the tables AKSAudit and AKSAuditAdmin, with the fields of an event that they hold.
const TEXT_COLUMNS: [(&str, &str); 4] = [
    ("Verb", "verb"),
    ("Stage", "stage"),
    ("RequestUri", "requestURI"),
    ("StageReceivedTime", "stageTimestamp"),
];
const JSON_COLUMNS: [(&str, &str); 6] = [
    ("User", "user"),
    ("ObjectRef", "objectRef"),
    ("ResponseStatus", "responseStatus"),
    ("RequestObject", "requestObject"),
    ("ResponseObject", "responseObject"),
    ("Annotations", "annotations"),
];

pub fn decode(record: &[u8]) -> Option<Decoded> {
    let mut row: Map<String, Value> = serde_json::from_slice(record).ok()?;
    // A storage account and Event Hubs have the first, and the table AzureDiagnostics has the second.
    let log = row.get("properties").and_then(|it| it.get("log")).or(row.get("log_s"));
    if let Some(log) = log.and_then(Value::as_str) {
        let is_event = log.starts_with('{');
        return Some(if is_event { Decoded::Event(log.into()) } else { Decoded::Unrelated });
    }
    row.get("Verb")?;
    let mut event = Map::new();
    for (column, field) in TEXT_COLUMNS {
        event.extend(row.remove(column).filter(Value::is_string).map(|it| (field.into(), it)));
    }
    for (column, field) in JSON_COLUMNS {
        // `az` prints such a column as a string. One that is no JSON stands for a missing value, as
        // `None` and `skipped-too-big-size-object` do.
        let value = match row.remove(column) {
            Some(Value::String(text)) => serde_json::from_str(&text).ok(),
            value => value,
        };
        event.extend(value.map(|it| (field.into(), it)));
    }
    Some(Decoded::Event(Value::Object(event).to_string()))
}
