//! Finds the line of a value by parsing the input again. Only an error pays for that, so reading
//! good input needs no table of lines.

use granit_parser::{Event, Parser, Span};

/// The keys and indices of a JSON pointer.
pub(super) fn steps(pointer: &str) -> Vec<String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect()
}

/// `key` as one step of a JSON pointer, with its slash.
pub fn step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The line of the deepest value that `steps` reach in the document that starts with the parser's
/// event number `first_event`, counted from 1.
pub(super) fn in_yaml(text: &str, first_event: usize, steps: &[String]) -> Option<usize> {
    let mut parser = Parser::new_from_str(text);
    let mut events = std::iter::from_fn(|| parser.next_event()?.ok());
    let (start, _) = events.nth(first_event.checked_sub(1)?)?;
    line_within(&start, &mut events, steps)
}

/// Consumes the value that `start` opens. A map or a list counts as starting at its key.
fn line_within<'a>(
    start: &Event,
    events: &mut impl Iterator<Item = (Event<'a>, Span)>,
    steps: &[String],
) -> Option<usize> {
    let is_map = match start {
        Event::MappingStart { .. } => true,
        Event::SequenceStart { .. } => false,
        _ => return None,
    };
    let mut found = None;
    for index in 0_usize.. {
        let (first, first_span) = events.next()?;
        let (is_next_step, (value, span)) = match &first {
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => break,
            Event::Scalar { value: key, .. } if is_map => {
                (steps.first().is_some_and(|step| step == key), events.next()?)
            }
            _ if is_map => (false, events.next()?),
            _ => (steps.first().is_some_and(|step| step.parse() == Ok(index)), (first, first_span)),
        };
        let deeper = line_within(&value, events, if is_next_step { &steps[1..] } else { &[] });
        // The search goes on, since the last of two equal keys counts.
        if is_next_step {
            let is_written = matches!(value, Event::Scalar { .. }) && !span.is_empty();
            found = deeper.or(Some(if is_written { span } else { first_span }.start.line()));
        }
    }
    found
}
