//! What copying from a chat, a web page or an editor leaves in YAML.

use granit_parser::{ErrorKind, ScanError};
use jsonptr::Token;

use super::{Document, Error};

const TAB: &str = "YAML is indented with spaces, not tabs";
const PROMPT: &str = "remove the shell prompt and its command";
const NOT_A_MANIFEST: &str = "this is a table or a description; run `kubectl get -o yaml`";
const FENCE: &str = "remove the Markdown fence";

/// The line and the cause, where a fence, a prompt or a tab explains a syntax error. The parser's own words
/// and line are about what it made of the text around it.
pub(super) fn culprit(text: &str, error: &ScanError) -> Option<(usize, String)> {
    let line = error.marker().line();
    let lines = || text.lines().zip(1..);
    // An indented fence may be part of a block of text.
    if let Some((_, line)) = lines().take(line + 1).find(|(text, _)| is_fence(text)) {
        return Some((line, format!("this line is not YAML: {FENCE}")));
    }
    let terminal = |(text, line)| Some((line, left_by_terminal(text)?));
    if let Some((line, cure)) = lines().take(line + 1).find_map(terminal) {
        return Some((line, format!("this line is not YAML: {cure}")));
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
    hint(text)
        .or_else(|| left_by_terminal(text))
        .or_else(|| text.split(' ').any(is_fence).then_some(FENCE))
}

/// The cure, if a line is a shell prompt, or the start of kubectl's output for people.
fn left_by_terminal(line: &str) -> Option<&'static str> {
    if ["NAME  ", "NAMESPACE  ", "Name:  "].iter().any(|start| line.starts_with(start)) {
        return Some(NOT_A_MANIFEST);
    }
    let could_be_yaml = line.starts_with([' ', '#', '-', '"', '{']) || line.contains(": ");
    let is_prompt = ["kubectl ", "$ ", " get "].iter().any(|command| line.contains(command))
        || line.trim_end().ends_with(['$', '%', '#', '❯']);
    (is_prompt && !could_be_yaml).then_some(PROMPT)
}

/// The output of `kubectl cluster-info dump`, with empty lines in place of the containers' logs.
pub(super) fn without_logs(text: &str) -> Option<String> {
    const START: &str = "\n==== START logs for container ";
    const END: &str = "==== END logs for container ";
    let (mut kept, mut rest) = (String::new(), text.contains(START).then_some(text)?);
    while let Some((before, after)) = rest.split_once(START) {
        // A log need not end with a newline.
        let end = after.find(END).and_then(|end| Some(end + after[end..].find('\n')?));
        let (log, after) = after.split_at(end.unwrap_or(after.len()));
        kept += before;
        kept += &"\n".repeat(1 + super::newlines(log));
        rest = after;
    }
    Some(kept + rest)
}

/// YAML reads no-break spaces as the start of a key, so a line that is indented with them is misplaced.
pub(super) fn reject_false_indentation(document: &Document) -> Result<(), Error> {
    let is_indented = |key: &&String| {
        key.trim_start_matches('-').starts_with(|c: char| c.is_whitespace() && !c.is_ascii())
    };
    for map in ["", "/metadata", "/metadata/ownerReferences/0", "/rules/0", "/subjects/0"] {
        let mut keys = document.at(map).as_object().into_iter().flat_map(|it| it.keys());
        if let Some(key) = keys.find(is_indented) {
            let cause = "this line is indented with no-break spaces: replace them with plain ones";
            return Err(document.error_at(&format!("{map}/{}", Token::new(key).encoded()), cause));
        }
    }
    Ok(())
}

fn is_fence(line: &str) -> bool {
    line.starts_with("```") || line.starts_with("~~~")
}

fn is_tabbed(line: &str) -> bool {
    line.trim_start_matches([' ', '-']).starts_with('\t') && !line.trim().is_empty()
}
