//! What copying from a chat, a web page or an editor leaves in YAML.

use granit_parser::{ErrorKind, ScanError};

const TAB: &str = "YAML is indented with spaces, not tabs";
const FENCE: &str = "remove the Markdown fence";

/// The line and the cause, where a fence or a tab explains a syntax error. The parser's own words
/// and line are about what it made of the text around it.
pub(super) fn culprit(text: &str, error: &ScanError) -> Option<(usize, String)> {
    let line = error.marker().line();
    let lines = || text.lines().zip(1..);
    // An indented fence may be part of a block of text.
    if let Some((_, line)) = lines().take(line + 1).find(|(text, _)| is_fence(text)) {
        return Some((line, format!("this line is not YAML: {FENCE}")));
    }
    let mut onward = lines().skip(line.saturating_sub(1));
    let line = match error.kind() {
        // The parser points to the start of the text before the tab.
        ErrorKind::TabInPlainScalar => onward.find(|(text, _)| is_tabbed(text))?.1,
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabAtBlockScalarStart
        | ErrorKind::TabInIndentation => onward.find(|(text, _)| text.contains('\t'))?.1,
        _ => return None,
    };
    Some((line, format!("this line has a tab: {TAB}")))
}

/// What may be wrong with a line near a syntax error.
pub(super) fn hint(line: &str) -> Option<&'static str> {
    let start = line.trim_start_matches(' ');
    let hints = [
        (is_tabbed(line), TAB),
        (is_fence(start), FENCE),
        (start.starts_with("//"), "comments start with `#`"),
        (line.contains('\u{a0}'), "there is a no-break space where a plain one belongs"),
    ];
    hints.into_iter().find_map(|(applies, hint)| applies.then_some(hint))
}

/// YAML folds prose, and a fence that follows it, into one line of text.
pub(super) fn hint_in_plain_text(text: &str) -> Option<&'static str> {
    hint(text).or_else(|| text.split(' ').any(is_fence).then_some(FENCE))
}

fn is_fence(line: &str) -> bool {
    line.starts_with("```") || line.starts_with("~~~")
}

fn is_tabbed(line: &str) -> bool {
    line.trim_start_matches([' ', '-']).starts_with('\t') && !line.trim().is_empty()
}
