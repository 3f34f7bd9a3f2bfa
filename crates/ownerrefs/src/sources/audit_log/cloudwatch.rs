//! EKS: a log event of Amazon CloudWatch Logs, whose message is the audit event.

use serde::{Deserialize, de::IgnoredAny};

use super::decoded::Decoded;

#[derive(Deserialize)]
struct LogEvent {
    #[serde(rename = "timestamp")]
    _timestamp: IgnoredAny,
    message: String,
}

pub fn decode(record: &[u8]) -> Option<Decoded> {
    let LogEvent { message, .. } = serde_json::from_slice(record).ok()?;
    // The other components of the control plane write plain text to the same log group.
    Some(if message.starts_with('{') { Decoded::Event(message) } else { Decoded::Unrelated })
}
