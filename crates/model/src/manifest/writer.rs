//! Writes YAML that reads back as the same text, and that a terminal or a reviewer sees in full.

use granit_parser::{Event, Parser};
use owner_references_policy::text::is_unprintable;
use serde::Serialize;

/// One YAML document, with every string quoted that kubectl would read as something else.
/// Characters that hide or reorder text are escaped.
pub fn to_yaml(value: &impl Serialize) -> String {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    let yaml =
        serde_saphyr::to_string_with_options(value, options).expect("our types have text keys");
    if yaml.chars().any(is_hidden) { requote(&yaml) } else { yaml }
}

/// The serializer escapes control characters, but not the marks of bidirectional text. Only a
/// scalar in double quotes can hold an escape, so each one with such a mark is written again.
fn requote(yaml: &str) -> String {
    let (mut written, mut copied) = (String::new(), 0);
    let mut parser = Parser::new_from_str(yaml);
    while let Some(Ok((event, span))) = parser.next_event() {
        if let (Event::Scalar { value, .. }, Some(range)) = (event, span.byte_range())
            && value.chars().any(is_hidden)
        {
            written += &yaml[copied..range.start];
            written += &double_quoted(&value);
            copied = range.end;
        }
    }
    written + &yaml[copied..]
}

fn double_quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match (c, u32::from(c)) {
        ('"' | '\\', _) => format!("\\{c}"),
        (' '..='~', _) => c.into(),
        (_, code @ ..=0xffff) => format!("\\u{code:04x}"),
        (_, code) => format!("\\U{code:08x}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn is_hidden(c: char) -> bool {
    !c.is_ascii() && is_unprintable(c)
}
