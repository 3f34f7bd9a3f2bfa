//! Builds values from the events of a YAML parser.
//!
//! Working from events keeps line numbers, enforces the limits while reading, and hands over the
//! items of a list one by one.

use std::{collections::HashMap, mem::take, sync::Arc};

use granit_parser::{ErrorKind, Event, ScalarStyle, ScanError, Tag};
use serde_json::{Map, Value};

use super::{
    Document, Error, Lists, Location, MAX_ALIAS_BYTES, MAX_DEPTH, MAX_NODES, Visit,
    events::{self, Located, Parsed},
    is_object, keep_item, lines, newlines, pasted, scalar,
};
use crate::words::aside;

/// The parser's number for a value with no anchor.
const NO_ANCHOR: usize = 0;
const UNKNOWN_ANCHOR: &str = "an alias names no earlier anchor";
const UNMARKED_UTF_16: &str = " (if this is UTF-16 with no byte order mark, save it as UTF-8)";

pub(super) fn read(file: &Arc<str>, text: &str, lists: Lists, visit: Visit) -> Result<(), Error> {
    events::with(text, |parser| {
        let reader = Reader { parser, file, text, lists, visit, state: State::default() };
        reader.stream()
    })
}

/// Where a value stands, as far as that matters.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Document,
    Items,
    Item,
    Rules,
    /// A list of owner references or of subjects.
    Entries,
    /// One rule, owner reference or subject.
    Entry,
    Elsewhere,
}

struct Anchored {
    value: Value,
    bytes: usize,
    depth: usize,
}

struct Reader<'a, 'text> {
    parser: &'a mut dyn Iterator<Item = Parsed<'text>>,
    file: &'a Arc<str>,
    text: &'a str,
    lists: Lists,
    visit: Visit<'a>,
    state: State,
}

#[derive(Default)]
struct State {
    anchors: HashMap<usize, Anchored>,
    /// How many events have been read.
    events: usize,
    nodes: usize,
    alias_bytes: usize,
    rule_lines: Vec<usize>,
    repeats: Vec<usize>,
}

impl<'text> Reader<'_, 'text> {
    fn stream(mut self) -> Result<(), Error> {
        self.reject_control_characters()?;
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(()),
                (Event::StreamStart { .. } | Event::DocumentStart { .. }, _) => {}
                (Event::DocumentEnd { .. }, _) => {}
                (event, line) => {
                    let first_event = self.state.events;
                    let document = self.document((event, line), Place::Document, 0)?;
                    self.hand_over(document, first_event)?;
                }
            }
        }
    }

    fn error(&self, line: usize, cause: impl Into<String>) -> Error {
        Location { file: self.file.clone(), line }.error(cause)
    }

    fn invalid(&self, line: usize, cause: &str) -> Error {
        self.error(line, format!("invalid YAML: {cause}"))
    }

    /// A syntax error, unless a template expression is the likelier cause.
    fn syntax_error(&self, from: usize, line: usize, cause: &str) -> Error {
        let lines = || self.text.lines().zip(1..).take(line);
        let is_comment = |text: &str| text.trim_start().starts_with('#');
        let nearby = lines()
            .skip(from.saturating_sub(1))
            .find(|(text, _)| text.contains("{{") && !is_comment(text));
        match nearby.or_else(|| lines().find(|(text, _)| text.starts_with("{{"))) {
            Some((_, line)) => self.invalid(line, cause).unrendered(),
            None => self.invalid(line.min(self.text.lines().count().max(1)), cause),
        }
    }

    /// kubectl refuses control characters anywhere in a file.
    fn reject_control_characters(&self) -> Result<(), Error> {
        let is_forbidden = |c: char| {
            (c.is_control() && !"\t\n\r\u{85}".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}')
        };
        let Some(at) = self.text.find(is_forbidden) else { return Ok(()) };
        let hint = if self.text[at..].starts_with('\0') { UNMARKED_UTF_16 } else { "" };
        Err(self.invalid(1 + newlines(&self.text[..at]), &format!("a control character{hint}")))
    }

    fn next(&mut self) -> Result<Located<'text>, Error> {
        let parsed = self.parser.next().transpose().map_err(|error| self.explain(&error))?;
        let (event, line) = parsed.ok_or_else(|| self.invalid(1, "it ends early"))?;
        self.state.events += 1;
        if let Event::Scalar { tag: Some(_), value, style: ScalarStyle::Plain { .. }, .. } = &event
            && value.is_empty()
        {
            return Err(self.invalid(line, "a tag has no value (quote text that starts with `!`)"));
        }
        Ok((event, line))
    }

    fn explain(&self, error: &ScanError) -> Error {
        let line = error.marker().line();
        let problem = match error.kind() {
            ErrorKind::UnknownAnchor => UNKNOWN_ANCHOR.into(),
            ErrorKind::RecursionLimitExceeded => return self.too_deep(line),
            _ => error.info(),
        };
        if let Some((line, cause)) = pasted::culprit(self.text, error) {
            return self.invalid(line, &cause);
        }
        let nearby = self.text.lines().take(line).skip(line.saturating_sub(3));
        let hint = aside(nearby.filter_map(pasted::hint).last());
        // The parser notices a missing quote or bracket, or a wrong indentation, only some lines later.
        let last = line.min(self.text.lines().count().max(1));
        let cause = format!("{problem}{hint}, on or before line {last}");
        self.syntax_error(line.saturating_sub(2), line, &cause)
    }

    fn hand_over(&mut self, document: Document, first_event: usize) -> Result<(), Error> {
        let start = document.location.clone();
        (self.visit)(document).map_err(|error| {
            error.pinpoint(&start, |at| lines::in_yaml(self.text, first_event, at))
        })
    }

    fn document(&mut self, start: Located, place: Place, depth: usize) -> Result<Document, Error> {
        let location = Location { file: self.file.clone(), line: start.1 };
        let outer_nodes = take(&mut self.state.nodes);
        let value = self.value(start, place, depth)?;
        let State { nodes, rule_lines, repeats, .. } = &mut self.state;
        // An item that is not handed over stays in memory with its list.
        *nodes = outer_nodes + if place == Place::Item && !is_object(&value) { *nodes } else { 0 };
        Ok(Document { value, location, rule_lines: take(rule_lines), repeats: take(repeats) })
    }

    fn value(&mut self, start: Located, place: Place, depth: usize) -> Result<Value, Error> {
        let (event, line) = start;
        self.state.nodes += 1;
        if self.state.nodes > MAX_NODES {
            return Err(self.error(line, format!("an object has more than {MAX_NODES} values")));
        }
        self.check_depth(depth, line)?;
        let (anchor, value) = match event {
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, line, depth),
            Event::Scalar { anchor_id: anchor, tag, value, style, .. } => {
                let is_typed = |tag: &Tag| {
                    matches!(tag.core_suffix(), Some("bool" | "int" | "float" | "null"))
                };
                let value = value.into_owned();
                let is_plain =
                    tag.as_deref().map_or(matches!(style, ScalarStyle::Plain { .. }), is_typed);
                (anchor, if is_plain { scalar::resolve(value) } else { Value::String(value) })
            }
            Event::SequenceStart { anchor_id: anchor, .. } => {
                let is_list = matches!(place, Place::Document | Place::Items)
                    && self.lists == Lists::Split
                    && anchor == NO_ANCHOR;
                (anchor, self.sequence(place, is_list, depth)?)
            }
            Event::MappingStart { anchor_id: anchor, .. } => (anchor, self.mapping(place, depth)?),
            _ => return Err(self.invalid(line, "expected a value")),
        };
        if anchor != NO_ANCHOR {
            let (bytes, depth) = measure(&value);
            self.spend(bytes, line)?;
            self.state.anchors.insert(anchor, Anchored { value: value.clone(), bytes, depth });
        }
        Ok(value)
    }

    fn check_depth(&self, depth: usize, line: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH { Err(self.too_deep(line)) } else { Ok(()) }
    }

    fn too_deep(&self, line: usize) -> Error {
        self.error(line, format!("nested deeper than {MAX_DEPTH} levels"))
    }

    fn spend(&mut self, bytes: usize, line: usize) -> Result<(), Error> {
        self.state.alias_bytes += bytes;
        if self.state.alias_bytes > MAX_ALIAS_BYTES {
            let cause =
                format!("anchors and aliases expand to more than {} MiB", MAX_ALIAS_BYTES >> 20);
            return Err(self.error(line, cause));
        }
        Ok(())
    }

    fn alias(&mut self, anchor: usize, line: usize, depth: usize) -> Result<Value, Error> {
        let found =
            self.state.anchors.get(&anchor).ok_or_else(|| self.invalid(line, UNKNOWN_ANCHOR))?;
        self.check_depth(depth + found.depth, line)?;
        let (bytes, value) = (found.bytes, found.value.clone());
        self.spend(bytes, line)?;
        Ok(value)
    }

    fn sequence(&mut self, place: Place, is_list: bool, depth: usize) -> Result<Value, Error> {
        let (mut items, mut index) = (Vec::new(), 0);
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(Value::Array(items)),
                (event, line) if is_list => {
                    let first_event = self.state.events;
                    let item = self.document((event, line), Place::Item, depth + 1)?;
                    if is_object(&item.value) {
                        self.hand_over(item, first_event)?
                    } else {
                        keep_item(&mut items, index, item.value)
                    }
                    index += 1;
                }
                (event, line) => {
                    self.state.rule_lines.extend((place == Place::Rules).then_some(line));
                    let is_entry = matches!(place, Place::Rules | Place::Entries);
                    let inner = if is_entry { Place::Entry } else { Place::Elsewhere };
                    items.push(self.value((event, line), inner, depth + 1)?);
                }
            }
        }
    }

    fn mapping(&mut self, place: Place, depth: usize) -> Result<Value, Error> {
        let is_top = matches!(place, Place::Document | Place::Item);
        let (mut fields, mut merged, mut repeat) = (Map::new(), Vec::new(), None);
        loop {
            let (key, is_plain, key_line) = match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                (Event::Scalar { anchor_id: NO_ANCHOR, value, style, .. }, line) => {
                    (value.into_owned(), matches!(style, ScalarStyle::Plain { .. }), line)
                }
                (event @ (Event::Scalar { .. } | Event::Alias { .. }), line) => {
                    match self.value((event, line), Place::Elsewhere, depth + 1)? {
                        Value::String(key) => (key, false, line),
                        _ => return Err(self.invalid(line, "a key must be text")),
                    }
                }
                (_, line) => return Err(self.syntax_error(line, line, "a key must be text")),
            };
            let inner = match key.as_str() {
                "items" if place == Place::Document => Place::Items,
                "rules" if is_top => Place::Rules,
                "subjects" if is_top => Place::Entries,
                "ownerReferences" => Place::Entries,
                _ => Place::Elsewhere,
            };
            let (event, line) = self.next()?;
            match self.value((event, line), inner, depth + 1)? {
                Value::Array(maps) if is_plain && key == "<<" => {
                    merged.extend(maps.into_iter().map(|map| (map, line)))
                }
                map if is_plain && key == "<<" => merged.push((map, line)),
                // Below the top, charts repeat keys such as labels, and kubectl takes the last.
                _ if is_top && fields.contains_key(&key) => {
                    let cause = format!("the key `{key}` stands twice: is a `---` missing?");
                    return Err(self.error(key_line, cause));
                }
                value => repeat = repeat.or(fields.insert(key, value).map(|_| key_line)),
            }
        }
        self.state.repeats.extend(repeat.filter(|_| place == Place::Entry));
        for (map, line) in merged {
            let Value::Object(map) = map else {
                return Err(self.invalid(line, "`<<` merges only maps"));
            };
            for (key, value) in map {
                fields.entry(key).or_insert(value);
            }
        }
        Ok(Value::Object(fields))
    }
}

/// About how much memory a copy of `value` takes, and how deep it is.
fn measure(value: &Value) -> (usize, usize) {
    // A map allocates room for a dozen entries at once.
    const MAP_BYTES: usize = 640;
    let add = |(bytes, depth): (usize, usize), (more, below): (usize, usize)| {
        (bytes + more, depth.max(below + 1))
    };
    match value {
        Value::String(text) => (size_of::<Value>() + text.len(), 0),
        Value::Array(items) => items.iter().map(measure).fold((size_of::<Value>(), 0), add),
        Value::Object(fields) => fields
            .values()
            .map(measure)
            .fold((MAP_BYTES + fields.keys().map(String::len).sum::<usize>(), 0), add),
        _ => (size_of::<Value>(), 0),
    }
}
