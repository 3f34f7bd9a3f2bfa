//! The YAML parser's events. Parsing is half the work of reading a large file, so the parser gets a thread.

use std::{sync::mpsc::sync_channel, thread};

use granit_parser::{Event, Parser, ScanError};

/// A shorter text is not worth a thread.
const LARGE_BYTES: usize = 1 << 20;
/// Handing events over one at a time would cost more than the thread saves.
const BATCH: usize = 2048;
const BATCHES_AHEAD: usize = 8;

/// An event and its line.
pub(super) type Located<'a> = (Event<'a>, usize);
pub(super) type Parsed<'a> = Result<Located<'a>, Box<ScanError>>;

/// Calls `read` with the events of `text`.
pub(super) fn with<'a, T>(
    text: &'a str,
    read: impl FnOnce(&mut dyn Iterator<Item = Parsed<'a>>) -> T,
) -> T {
    if text.len() < LARGE_BYTES || cfg!(target_family = "wasm") {
        return read(&mut parse(text));
    }
    thread::scope(|scope| {
        let (sender, receiver) = sync_channel(BATCHES_AHEAD);
        scope.spawn(move || {
            let mut events = parse(text);
            loop {
                let mut batch = Vec::with_capacity(BATCH);
                batch.extend(events.by_ref().take(BATCH));
                // Sending fails once `read` has returned, as it does at the first error.
                if batch.is_empty() || sender.send(batch).is_err() {
                    break;
                }
            }
        });
        read(&mut receiver.into_iter().flatten())
    })
}

fn parse(text: &str) -> impl Iterator<Item = Parsed<'_>> {
    Parser::new_from_str(text).map(|parsed| {
        let (event, span) = parsed?;
        let start = match &event {
            // An empty value has no place of its own.
            Event::Scalar { value, .. } if value.is_empty() => span.tag_start(),
            _ => None,
        };
        Ok((event, start.unwrap_or(span.start).line()))
    })
}
