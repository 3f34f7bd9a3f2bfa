//! An input of one document that keeps its text, so that it can tell the line of any value.

use jsonptr::{PointerBuf, Token};
use owner_references_policy::policy::Settings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Document, Error, Lists, Location, read, read_single};

/// The one document of an input, such as settings or an object to check.
#[derive(Debug, Clone)]
pub struct Source {
    pub document: Document,
    bytes: Vec<u8>,
}

/// One object of a longer input. Such a source knows only the line where the object starts.
impl From<Document> for Source {
    fn from(document: Document) -> Self {
        Self { document, bytes: Vec::new() }
    }
}

impl Source {
    /// `None` if the input is empty.
    pub fn read(file: &str, bytes: impl Into<Vec<u8>>) -> Result<Option<Self>, Error> {
        let bytes = bytes.into();
        Ok(read_single(file, &bytes)?.map(|document| Self { document, bytes }))
    }

    /// Moves an error about this document to the line of the value at fault. Other errors stay as they are.
    pub fn pinpoint(&self, error: Error) -> Error {
        let file = &self.document.location.file;
        read(file, &self.bytes, Lists::Keep, &mut |_| Err(error.clone())).err().unwrap_or(error)
    }

    /// Where the value at a JSON pointer stands. Each call parses the input again.
    pub fn location_of(&self, pointer: &str) -> Location {
        self.pinpoint(self.document.error_at(pointer, "")).location
    }

    /// [`Document::parse`], with an error at the line of its value.
    pub fn parse<T: DeserializeOwned>(&self, pointer: &str) -> Result<T, Error> {
        self.document.parse(pointer).map_err(|error| self.pinpoint(error))
    }

    /// Reads the document as the policy's settings, with an error at the line of its value.
    /// The settings may stand alone under the key `settings`, as `ownerrefs kinds` prints them.
    pub fn settings(&self) -> Result<Settings, Error> {
        let value = &self.document.value;
        let is_wrapped = value.as_object().is_some_and(|it| it.keys().eq(["settings"]));
        let (value, outer) =
            if is_wrapped { (&value["settings"], "/settings") } else { (value, "") };
        // The settings' own errors quote what they find, and this may be another file altogether.
        let is_name = |key: &String| key.chars().all(char::is_alphanumeric);
        if !value.is_null() && !value.as_object().is_some_and(|it| it.keys().all(is_name)) {
            let cause = "expected the policy's settings, such as `blockOwnerDeletion: deny`";
            return Err(self.document.location.error(cause));
        }
        Settings::from_value(value.clone()).map_err(|error| {
            self.location_of(&format!("{outer}{}", setting_at(value, &error.path)))
                .error(error.to_string())
        })
    }
}

/// The JSON pointer for a path such as `ownerKinds[1].resource`, as far as it exists.
fn setting_at(mut value: &Value, path: &str) -> PointerBuf {
    let mut pointer = PointerBuf::new();
    for name in path.split(['.', '[']) {
        let inner = match (value, name.strip_suffix(']').map(str::parse)) {
            // The settings drop empty entries before they count them.
            (Value::Array(items), Some(Ok(index))) => {
                let kept = items.iter().enumerate().filter(|(_, it)| !it.is_null() && *it != "");
                kept.map(|(index, item)| (Token::from(index), item)).nth(index)
            }
            _ => value.get(name).map(|inner| (name.into(), inner)),
        };
        let Some((step, inner)) = inner else { break };
        pointer.push_back(step);
        value = inner;
    }
    pointer
}
