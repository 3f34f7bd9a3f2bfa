//! Reads a part of a document as a Rust type, and says which value does not fit.

use jsonptr::{Pointer, PointerBuf, Token};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::{Document, Error};

impl Document {
    /// Reads the part at a JSON pointer. An absent part is read as `null`.
    pub fn parse<T: DeserializeOwned>(&self, pointer: &str) -> Result<T, Error> {
        serde_path_to_error::deserialize(self.at(pointer)).map_err(|error| {
            let below = error.path().iter().filter_map(|segment| match segment {
                Segment::Seq { index } => Some(Token::from(*index)),
                Segment::Map { key } => Some(key.into()),
                Segment::Enum { .. } | Segment::Unknown => None,
            });
            let pointer = format!("{pointer}{}", PointerBuf::from_tokens(below));
            // A key such as `PASSWORD=...` shows that this is another file altogether.
            if pointer.contains('=') {
                return self.location.error("expected YAML, and found `=` in a key");
            }
            let cause = cause(&error.inner().to_string(), self.at(&pointer));
            let parts = [self.text("/kind"), &dotted(&pointer), &cause];
            let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            self.error_at(&pointer, parts.join(": "))
        })
    }

    /// The part at a JSON pointer, or the default if it is absent or `null`.
    pub fn or_default<T: DeserializeOwned + Default>(&self, pointer: &str) -> Result<T, Error> {
        self.parse(pointer).map(Option::unwrap_or_default)
    }
}

/// A JSON pointer as Kubernetes writes a field's path, such as `rules[0].verbs`.
pub fn dotted(pointer: &str) -> String {
    let steps = Pointer::parse(pointer).unwrap_or(Pointer::root()).tokens();
    let steps = steps.map(|step| match step.encoded().parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{}", step.decoded()),
    });
    steps.collect::<String>().trim_start_matches('.').into()
}

/// Serde's `message` without the value that it quotes, and with the likely cure.
fn cause(message: &str, found: &Value) -> String {
    let Some((start, expected)) = message.rsplit_once(", expected ") else { return message.into() };
    if start.starts_with("unknown field") {
        return message.into();
    }
    let expected = if expected.starts_with("struct ") { "a map" } else { expected };
    let cure = match (expected, found) {
        ("a boolean", Value::String(text)) if text.to_lowercase().parse::<bool>().is_ok() => {
            " (remove the quotes)"
        }
        ("a string", Value::Number(_)) => " (put the number in quotes)",
        ("a sequence", Value::Object(_)) => " (start each entry of the list with `- `)",
        (_, Value::Bool(_)) => " (YAML reads a bare yes, no, y, n, on or off as a boolean)",
        _ => "",
    };
    format!("expected {expected}{cure}")
}
