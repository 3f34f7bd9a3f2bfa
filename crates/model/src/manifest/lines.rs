//! Finds the line of a value by parsing the input again. Only an error pays for that, so reading
//! good input needs no table of lines.

use granit_parser::{Event, Parser, Span};
use jsonptr::{Pointer, Token};

/// The line of the deepest value that `pointer` reaches in the document that starts with the
/// parser's event number `first_event`, counted from 1.
pub(super) fn in_yaml(text: &str, first_event: usize, pointer: &Pointer) -> Option<usize> {
    let mut parser = Parser::new_from_str(text);
    let mut events = std::iter::from_fn(|| parser.next_event()?.ok());
    let (start, _) = events.nth(first_event.checked_sub(1)?)?;
    line_within(&start, &mut events, pointer)
}

/// Consumes the value that `start` opens. A map or a list counts as starting at its key.
fn line_within<'a>(
    start: &Event,
    events: &mut impl Iterator<Item = (Event<'a>, Span)>,
    pointer: &Pointer,
) -> Option<usize> {
    let is_map = match start {
        Event::MappingStart { .. } => true,
        Event::SequenceStart { .. } => false,
        _ => return None,
    };
    let mut found = None;
    for index in 0_usize.. {
        let (first, first_span) = events.next()?;
        let (step, (value, span)) = match first {
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => break,
            Event::Scalar { value: key, .. } if is_map => (Some(Token::new(key)), events.next()?),
            _ if is_map => (None, events.next()?),
            _ => (Some(index.into()), (first, first_span)),
        };
        let next = pointer.split_front().filter(|(next, _)| Some(next) == step.as_ref());
        let deeper = line_within(&value, events, next.as_ref().map_or(Pointer::root(), |it| it.1));
        // The search goes on, since the last of two equal keys counts.
        if next.is_some() {
            let is_written = matches!(value, Event::Scalar { .. }) && !span.is_empty();
            found = deeper.or(Some(if is_written { span } else { first_span }.start.line()));
        }
    }
    found
}
