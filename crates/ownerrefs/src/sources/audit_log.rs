//! Streams the events of an audit log, in bounded memory.

use std::{
    io::{BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::MultiGzDecoder;
use ownerrefs_model::{audit_event::Event, manifest::Location, words::counted};
use serde::Deserialize;

use super::input;

/// A longer line is skipped. The API server takes no write above 3 MiB, so it can only be a list.
const MAX_LINE_BYTES: u64 = 16 << 20;
const BUFFER_BYTES: usize = 1 << 16;

/// Visits each event with its line. Returns a note if some lines held none.
pub fn read(path: &Path, visit: &mut dyn FnMut(&Event, &Location)) -> Result<Option<String>> {
    let (mut log, name) = (open(path)?, input::name_of(path));
    let mut location = Location { file: name.as_str().into(), line: 0 };
    let (mut line, mut events, mut skipped, mut first_skipped) = (Vec::new(), 0, 0, None);
    while next_line(&mut log, &mut line).with_context(|| input::cannot_read(path))? {
        location.line += 1;
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if let Some(decoded) = decode(text) {
            events += decoded.len();
            decoded.iter().for_each(|event| visit(event, &location));
        } else if !text.is_empty() {
            skipped += 1;
            first_skipped.get_or_insert(location.line);
        }
    }
    let advice = ": each line must be one JSON event, as with --audit-log-format=json";
    ensure!(events > 0, "{name} holds no audit event{}", if skipped > 0 { advice } else { "" });
    let lines = counted(skipped, "line");
    Ok(first_skipped.map(|line| {
        format!("{name}:{line}: skipped {lines} with no readable audit event, of which this is the first")
    }))
}

/// The events in one record, which is an event or the list that a webhook backend receives.
fn decode(record: &[u8]) -> Option<Vec<Event<'_>>> {
    #[derive(Deserialize)]
    struct EventList<'a> {
        #[serde(borrow)]
        items: Vec<Event<'a>>,
    }
    let single = serde_json::from_slice(record).map(|event| vec![event]);
    single.or_else(|_| serde_json::from_slice(record).map(|list: EventList| list.items)).ok()
}

fn open(path: &Path) -> Result<Box<dyn BufRead>> {
    let cannot_read = || input::cannot_read(path);
    let mut log: Box<dyn BufRead> =
        Box::new(BufReader::with_capacity(BUFFER_BYTES, input::open(path)?));
    let is_gzip = log.fill_buf().with_context(cannot_read)?.starts_with(&[0x1f]);
    if is_gzip {
        log = Box::new(BufReader::with_capacity(BUFFER_BYTES, MultiGzDecoder::new(log)));
    }
    let start = log.fill_buf().with_context(cannot_read)?;
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] = start {
        bail!("{} is in UTF-16: save it as UTF-8", input::name_of(path));
    }
    Ok(log)
}

/// Returns false at the end of the log.
fn next_line(log: &mut impl BufRead, line: &mut Vec<u8>) -> std::io::Result<bool> {
    line.clear();
    let length = log.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', line)?;
    if length as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
        log.skip_until(b'\n')?;
    }
    Ok(length > 0)
}
