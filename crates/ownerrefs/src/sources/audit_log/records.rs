//! Finds the JSON objects of a log, whether they stand on lines, in an array, or in a list inside an
//! envelope. Unlike a JSON parser, this passes over text between them and goes on after a broken one.

use std::io::{self, BufRead};

/// The API server takes no write above 3 MiB, so a longer record can only be the response to a list.
const MAX_RECORD_BYTES: usize = 16 << 20;

/// The keys under which an envelope lists its records: those of Kubernetes, of `filter-log-events`,
/// of a CloudWatch subscription, of Cloud Logging's API, and of Event Hubs.
const LISTS: [&str; 5] =
    [r#""items""#, r#""events""#, r#""logEvents""#, r#""entries""#, r#""records""#];

/// An envelope with one of these keys holds only the first page of its list.
const NEXT_PAGE: [&str; 3] = [r#""NextToken""#, r#""nextToken""#, r#""nextPageToken""#];

/// Visits each record with its first line, or `None` for what cannot be a record. Returns whether
/// every list came to its end.
pub fn split(mut log: impl BufRead, visit: impl FnMut(Option<&[u8]>, usize)) -> io::Result<bool> {
    let mut splitter = Splitter { visit, state: State { line: 1, ..State::default() } };
    loop {
        let chunk = log.fill_buf()?;
        if chunk.is_empty() {
            return Ok(splitter.finish());
        }
        let length = chunk.len();
        chunk.iter().for_each(|&byte| splitter.read(byte));
        log.consume(length);
    }
}

struct Splitter<V> {
    visit: V,
    state: State,
}

#[derive(Default)]
struct State {
    line: usize,
    /// Whether this line has text outside a record, such as a timestamp or the name of a node.
    line_has_text: bool,
    line_has_record: bool,
    open_arrays: usize,
    /// The envelope whose list is being read.
    envelope: Option<Object>,
    /// The object that is being read, and its bytes so far.
    object: Option<Object>,
    bytes: Vec<u8>,
    lacks_pages: bool,
}

#[derive(Default)]
struct Object {
    first_line: usize,
    /// How many brackets are open inside it.
    depth: usize,
    is_in_string: bool,
    is_after_backslash: bool,
    /// Only an object whose first line is a brace alone may span lines. Any other was cut short.
    is_indented: bool,
    is_envelope: bool,
}

impl<V: FnMut(Option<&[u8]>, usize)> Splitter<V> {
    fn read(&mut self, byte: u8) {
        let State { object, bytes, .. } = &mut self.state;
        let Some(object) = object.as_mut().filter(|_| byte != b'\n') else {
            return self.read_between(byte);
        };
        if bytes.len() < MAX_RECORD_BYTES {
            bytes.push(byte);
        }
        match byte {
            _ if object.is_after_backslash => object.is_after_backslash = false,
            b'"' => object.is_in_string = !object.is_in_string,
            _ if object.is_in_string => object.is_after_backslash = byte == b'\\',
            b'[' if object.depth == 0 && opens_list(bytes) => {
                object.is_envelope = true;
                self.state.envelope = self.state.object.take();
            }
            b'{' | b'[' => object.depth += 1,
            b'}' | b']' if object.depth > 0 => object.depth -= 1,
            b'}' => self.end_object(true),
            _ => {}
        }
    }

    fn read_between(&mut self, byte: u8) {
        let state = &mut self.state;
        match byte {
            b'\n' => self.end_line(),
            b'{' => {
                state.object = Some(Object { first_line: state.line, ..Object::default() });
                state.bytes.clear();
                state.bytes.push(byte);
            }
            b']' if state.envelope.is_some() => {
                state.object = state.envelope.take();
                state.bytes.clear();
            }
            b'[' if !state.line_has_text => state.open_arrays += 1,
            b']' if state.open_arrays > 0 => state.open_arrays -= 1,
            // The last three are a byte order mark.
            b',' | b' ' | b'\t' | b'\r' | 0xef | 0xbb | 0xbf => {}
            _ => state.line_has_text = true,
        }
    }

    fn end_line(&mut self) {
        let state = &mut self.state;
        match &mut state.object {
            Some(object) => {
                object.is_indented = object.is_indented || state.bytes.trim_ascii_end() == b"{";
                if object.is_in_string || !(object.is_indented || object.is_envelope) {
                    self.end_object(false);
                }
            }
            None if state.line_has_text && !state.line_has_record => (self.visit)(None, state.line),
            None => {}
        }
        let state = &mut self.state;
        (state.line_has_text, state.line_has_record) = (false, false);
        state.line += 1;
    }

    fn end_object(&mut self, is_closed: bool) {
        let state = &mut self.state;
        let Some(object) = state.object.take() else { return };
        state.line_has_record = true;
        if object.is_envelope {
            let rest = String::from_utf8_lossy(&state.bytes);
            state.lacks_pages |= !is_closed || NEXT_PAGE.iter().any(|key| rest.contains(key));
        } else {
            let is_whole = is_closed && state.bytes.len() < MAX_RECORD_BYTES;
            (self.visit)(is_whole.then_some(&state.bytes), object.first_line);
        }
    }

    fn finish(mut self) -> bool {
        self.end_object(false);
        self.end_line();
        let State { open_arrays, envelope, lacks_pages, .. } = self.state;
        open_arrays == 0 && envelope.is_none() && !lacks_pages
    }
}

/// Whether `bytes` end in one of the keys of [`LISTS`], a colon and a bracket.
fn opens_list(bytes: &[u8]) -> bool {
    let key = bytes.strip_suffix(b"[").and_then(|it| it.trim_ascii_end().strip_suffix(b":"));
    key.is_some_and(|key| LISTS.iter().any(|list| key.trim_ascii_end().ends_with(list.as_bytes())))
}
