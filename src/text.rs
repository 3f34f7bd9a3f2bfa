//! Makes other people's text safe to put into a message.

use std::fmt::Write;

/// `text` on one line and in at most `max_bytes`, with anything a terminal would act on escaped.
pub fn printable(text: &str, max_bytes: usize) -> String {
    escape(text, max_bytes, false)
}

pub fn quoted(text: &str, max_bytes: usize) -> String {
    format!("\"{}\"", escape(text, max_bytes, true))
}

/// A string as YAML reads it back: bare if it is plainly a name, and quoted otherwise.
pub fn yaml_scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_bare = text.len() <= 253
        && text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'/'))
        && !KEYWORDS.contains(&text);
    if is_bare { text.into() } else { quoted(text, 253) }
}

/// Whether `c` is a control, a line separator, a mark that reorders or hides text, or no character.
pub fn is_unprintable(c: char) -> bool {
    matches!(c,
        '\0'..='\u{1f}'
        | '\u{7f}'..='\u{9f}'
        | '\u{61c}'
        | '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}'
        | '\u{feff}'
        | '\u{fff9}'..='\u{fffb}'
        | '\u{fffe}'..='\u{ffff}'
    )
}

fn escape(text: &str, max_bytes: usize, in_quotes: bool) -> String {
    const ELLIPSIS: &str = "...";
    if text.len() <= max_bytes && text.bytes().all(|c| matches!(c, b'#'..=b'[' | b'a'..=b'z')) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len().min(max_bytes));
    let mut cut = 0;
    for c in text.chars() {
        match c {
            '"' | '\\' if in_quotes => escaped.extend(['\\', c]),
            ' '..='~' => escaped.push(c),
            _ if is_unprintable(c) => _ = write!(escaped, "\\u{:04x}", u32::from(c)),
            _ => escaped.push(c),
        }
        if escaped.len() > max_bytes {
            escaped.truncate(cut);
            return escaped + ELLIPSIS;
        }
        if escaped.len() + ELLIPSIS.len() <= max_bytes {
            cut = escaped.len();
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        assert_eq!(printable("a\n\x1b[2Jb\u{202e}é", 99), r"a\u000a\u001b[2Jb\u202eé");
        assert_eq!(printable("\u{9b}\u{61c}\u{fffe}\u{ffff}", 99), r"\u009b\u061c\ufffe\uffff");
        assert_eq!(quoted(r#"a"b\"#, 99), r#""a\"b\\""#);
    }

    #[test]
    fn a_cut_splits_no_character() {
        assert_eq!(printable("éééé", 8), "éééé");
        assert_eq!(printable("ééééé", 8), "éé...");
    }

    #[test]
    fn yaml_specials_are_quoted() {
        for special in ["", "*", "*/finalizers", "no", "1.5", "a, b"] {
            assert_eq!(yaml_scalar(special), format!("\"{special}\""));
        }
        assert_eq!(yaml_scalar("pods/status"), "pods/status");
    }
}
