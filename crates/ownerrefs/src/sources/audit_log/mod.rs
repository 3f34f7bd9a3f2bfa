//! Streams the events of an audit log, in bounded memory.
//!
//! `records` finds the JSON objects in a file. Each other module translates one vendor's objects
//! back into the events that the API server wrote.

mod azure;
mod cloud_logging;
mod cloudwatch;
mod decoded;
mod gatekeeper;
mod records;

use std::{
    io::{BufRead, BufReader},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::MultiGzDecoder;
use ownerrefs_model::{audit_event::Event, manifest::Location, words::counted};

use self::decoded::Decoded;
use super::input;

const BUFFER_BYTES: usize = 1 << 16;

/// Returns `None` for a record that is not this vendor's.
type Decoder = fn(&[u8]) -> Option<Decoded>;

const DECODERS: [Decoder; 4] =
    [cloudwatch::decode, cloud_logging::decode, azure::decode, gatekeeper::decode];

/// Visits each event with its line. Returns a note for each way in which the file was not read whole.
pub fn read(path: &Path, visit: &mut dyn FnMut(&Event, &Location)) -> Result<Vec<String>> {
    let (log, name) = (open(path)?, input::name_of(path));
    let mut location = Location { file: name.as_str().into(), line: 0 };
    let (mut events, mut unrelated, mut skipped, mut first_skipped) = (0, 0, 0, None);
    let mut read_record = |record: &[u8], line| {
        location.line = line;
        let mut read_event = |json: &[u8]| {
            visit(&serde_json::from_slice(json).ok()?, &location);
            events += 1;
            Some(())
        };
        read_event(record).or_else(|| match DECODERS.iter().find_map(|decode| decode(record))? {
            Decoded::Event(json) => read_event(json.as_bytes()),
            Decoded::Unrelated => {
                unrelated += 1;
                Some(())
            }
        })
    };
    let is_whole = records::split(log, |record, line| {
        if record.and_then(|record| read_record(record, line)).is_none() {
            skipped += 1;
            first_skipped.get_or_insert(line);
        }
    });
    let is_whole = is_whole.with_context(|| input::cannot_read(path))?;
    let advice = match skipped {
        0 => "check that the log is turned on",
        _ => "write it with --audit-log-format=json, or export it as JSON",
    };
    ensure!(events + unrelated > 0, "{name} holds no audit event: {advice}");

    let records = counted(skipped, "record");
    let notes = [
        first_skipped.map(|line| {
            format!("{name}:{line}: skipped {records} with no readable audit event, of which this is the first")
        }),
        (!is_whole).then(|| format!("{name} ends before its list of events does: export it again")),
        (events == 0).then(|| {
            format!("{name} holds no audit event, and no violation of the policy on Gatekeeper: check that the log is turned on")
        }),
    ];
    Ok(notes.into_iter().flatten().collect())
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
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, ..] | [0, ..] = start {
        bail!("{} is in UTF-16: save it as UTF-8", input::name_of(path));
    }
    Ok(log)
}
