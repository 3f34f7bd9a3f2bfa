//! Builds values from the events of libyaml, the parser that kubectl's descends from.
//!
//! Working from events keeps line numbers, enforces the limits while reading, and hands over the
//! items of a list one by one.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read},
    sync::Arc,
};

use libyaml_safer::{EventData, Parser, ScalarStyle};
use serde_json::{Map, Value};

use super::{
    Document, Error, Lists, Location, MAX_ALIAS_BYTES, MAX_DEPTH, MAX_NODES, UNRENDERED, Visit,
    encoding::newlines, is_object, scalar,
};

pub(super) fn read(file: &Arc<str>, text: &str, lists: Lists, visit: Visit) -> Result<(), Error> {
    // The parser panics on a tag right before a comma, as in `[!a, b]`. With a space between them
    // it reports a tag with no value instead, so text that might hold one is tried that way first.
    let might_be_tag =
        |rest: &str| rest.split(char::is_whitespace).next().is_some_and(|word| word.contains(','));
    if text.split('!').skip(1).any(might_be_tag) {
        parse(file, &text.replace(',', " ,"), lists, &mut |_| Ok(()))?;
    }
    parse(file, text, lists, visit)
}

fn parse(file: &Arc<str>, text: &str, lists: Lists, visit: Visit) -> Result<(), Error> {
    let mut parser = Parser::new();
    // The parser mishandles an input that ends in the middle of a line, and widens all that it is
    // handed at once to four bytes a character.
    parser.set_input(BufReader::with_capacity(1024, text.as_bytes().chain(&b"\n"[..])));
    let mut reader = Reader {
        parser,
        file,
        text,
        lists,
        visit,
        anchors: HashMap::new(),
        nodes: 0,
        alias_bytes: 0,
        rule_lines: Vec::new(),
    };
    reader.reject_control_characters()?;
    loop {
        match reader.next()? {
            (EventData::StreamEnd, _) => return Ok(()),
            (
                EventData::StreamStart { .. }
                | EventData::DocumentStart { .. }
                | EventData::DocumentEnd { .. },
                _,
            ) => {}
            (event, line) => {
                let document = reader.document(event, line, Place::Document, 0)?;
                (reader.visit)(document)?;
            }
        }
    }
}

/// Where a value stands, as far as that matters.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Document,
    Items,
    Item,
    Rules,
    Elsewhere,
}

struct Anchored {
    value: Value,
    bytes: usize,
    depth: usize,
}

struct Reader<'a, R> {
    parser: Parser<R>,
    file: &'a Arc<str>,
    text: &'a str,
    lists: Lists,
    visit: Visit<'a>,
    anchors: HashMap<String, Anchored>,
    nodes: usize,
    alias_bytes: usize,
    rule_lines: Vec<usize>,
}

impl<R: BufRead> Reader<'_, R> {
    fn error(&self, line: usize, cause: impl Into<String>) -> Error {
        Location { file: self.file.clone(), line }.error(cause)
    }

    /// A syntax error, unless a template expression is the likelier cause.
    fn syntax_error(&self, from: usize, line: usize, cause: String) -> Error {
        let lines = || self.text.lines().zip(1..).take(line);
        let is_comment = |text: &str| text.trim_start().starts_with('#');
        let nearby = lines()
            .skip(from.saturating_sub(1))
            .find(|(text, _)| text.contains("{{") && !is_comment(text));
        match nearby.or_else(|| lines().find(|(text, _)| text.starts_with("{{"))) {
            Some((_, line)) => self.error(line, UNRENDERED),
            None => self.error(line.min(self.text.lines().count().max(1)), cause),
        }
    }

    /// The parser reports these without a line.
    fn reject_control_characters(&self) -> Result<(), Error> {
        let is_forbidden = |c: char| {
            (c.is_control() && !"\t\n\r\u{85}".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}')
        };
        match self.text.find(is_forbidden) {
            Some(at) => Err(self.error(
                1 + newlines(&self.text.as_bytes()[..at]),
                "invalid YAML: a control character",
            )),
            None => Ok(()),
        }
    }

    fn next(&mut self) -> Result<(EventData, usize), Error> {
        let line = |mark: libyaml_safer::Mark| mark.line as usize + 1;
        match self.parser.parse() {
            Ok(event) => {
                match event.data {
                    EventData::Scalar {
                        tag: Some(_), value, style: ScalarStyle::Plain, ..
                    } if value.is_empty() => Err(self.error(
                        line(event.start_mark),
                        "invalid YAML: a tag has no value (quote text that starts with `!`)",
                    )),
                    data => Ok((data, line(event.start_mark))),
                }
            }
            Err(error) => {
                let at = error.problem_mark().map_or(1, line);
                let from = error.context_mark().map_or(at, line);
                let context = error.context().filter(|context| !context.is_empty());
                let context = context
                    .map(|context| format!(" {context} from line {from}"))
                    .unwrap_or_default();
                let nearby = self.text.lines().take(at).skip(at.saturating_sub(3));
                let hint = nearby
                    .filter_map(hint)
                    .last()
                    .map(|hint| format!(" ({hint})"))
                    .unwrap_or_default();
                Err(self.syntax_error(
                    from.max(at.saturating_sub(2)),
                    at,
                    format!("invalid YAML: {}{context}{hint}", error.problem()),
                ))
            }
        }
    }

    fn document(
        &mut self,
        event: EventData,
        line: usize,
        place: Place,
        depth: usize,
    ) -> Result<Document, Error> {
        let outer_nodes = std::mem::take(&mut self.nodes);
        let value = self.value(event, line, place, depth)?;
        // An item that is not handed over stays in memory with its list.
        self.nodes = if place == Place::Item && !is_object(&value) {
            outer_nodes + self.nodes
        } else {
            outer_nodes
        };
        let rule_lines = std::mem::take(&mut self.rule_lines);
        Ok(Document { value, location: Location { file: self.file.clone(), line }, rule_lines })
    }

    fn value(
        &mut self,
        event: EventData,
        line: usize,
        place: Place,
        depth: usize,
    ) -> Result<Value, Error> {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return Err(self.error(line, format!("an object has more than {MAX_NODES} values")));
        }
        self.check_depth(depth, line)?;
        let (anchor, value) = match event {
            EventData::Alias { anchor } => return self.alias(&anchor, line, depth),
            EventData::Scalar { anchor, tag, value, style, .. } => {
                let is_typed = |tag: &String| {
                    [":bool", ":int", ":float", ":null"].iter().any(|name| tag.ends_with(name))
                };
                let is_plain = tag.as_ref().map_or(style == ScalarStyle::Plain, is_typed);
                (anchor, if is_plain { scalar::resolve(value) } else { Value::String(value) })
            }
            EventData::SequenceStart { anchor, .. } => {
                let is_list = matches!(place, Place::Document | Place::Items)
                    && self.lists == Lists::Split
                    && anchor.is_none();
                (anchor, self.sequence(place, is_list, depth)?)
            }
            EventData::MappingStart { anchor, .. } => (anchor, self.mapping(place, depth)?),
            _ => return Err(self.error(line, "invalid YAML: expected a value")),
        };
        if let Some(anchor) = anchor {
            let (bytes, depth) = measure(&value);
            self.spend(bytes, line)?;
            self.anchors.insert(anchor, Anchored { value: value.clone(), bytes, depth });
        }
        Ok(value)
    }

    fn check_depth(&self, depth: usize, line: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            Err(self.error(line, format!("nested deeper than {MAX_DEPTH} levels")))
        } else {
            Ok(())
        }
    }

    fn spend(&mut self, bytes: usize, line: usize) -> Result<(), Error> {
        self.alias_bytes += bytes;
        if self.alias_bytes > MAX_ALIAS_BYTES {
            return Err(self.error(
                line,
                format!("anchors and aliases expand to more than {} MiB", MAX_ALIAS_BYTES >> 20),
            ));
        }
        Ok(())
    }

    fn alias(&mut self, anchor: &str, line: usize, depth: usize) -> Result<Value, Error> {
        let found = self
            .anchors
            .get(anchor)
            .ok_or_else(|| self.error(line, "invalid YAML: an alias names no earlier anchor"))?;
        self.check_depth(depth + found.depth, line)?;
        let (bytes, value) = (found.bytes, found.value.clone());
        self.spend(bytes, line)?;
        Ok(value)
    }

    fn sequence(&mut self, place: Place, is_list: bool, depth: usize) -> Result<Value, Error> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (EventData::SequenceEnd, _) => return Ok(Value::Array(items)),
                (event, line) if is_list => {
                    let item = self.document(event, line, Place::Item, depth + 1)?;
                    if is_object(&item.value) {
                        (self.visit)(item)?
                    } else {
                        items.push(item.value)
                    }
                }
                (event, line) => {
                    self.rule_lines.extend((place == Place::Rules).then_some(line));
                    items.push(self.value(event, line, Place::Elsewhere, depth + 1)?);
                }
            }
        }
    }

    fn mapping(&mut self, place: Place, depth: usize) -> Result<Value, Error> {
        let is_top = matches!(place, Place::Document | Place::Item);
        let (mut fields, mut merged) = (Map::new(), Vec::new());
        loop {
            let (key, is_plain, key_line) = match self.next()? {
                (EventData::MappingEnd, _) => break,
                (EventData::Scalar { anchor: None, value, style, .. }, line) => {
                    (value, style == ScalarStyle::Plain, line)
                }
                (event @ (EventData::Scalar { .. } | EventData::Alias { .. }), line) => {
                    match self.value(event, line, Place::Elsewhere, depth + 1)? {
                        Value::String(key) => (key, false, line),
                        _ => return Err(self.error(line, "invalid YAML: a key must be text")),
                    }
                }
                (_, line) => {
                    return Err(self.syntax_error(
                        line,
                        line,
                        "invalid YAML: a key must be text".into(),
                    ));
                }
            };
            let inner = match key.as_str() {
                "items" if place == Place::Document => Place::Items,
                "rules" if is_top => Place::Rules,
                _ => Place::Elsewhere,
            };
            let (event, line) = self.next()?;
            match self.value(event, line, inner, depth + 1)? {
                Value::Array(maps) if is_plain && key == "<<" => {
                    merged.extend(maps.into_iter().map(|map| (map, line)))
                }
                map if is_plain && key == "<<" => merged.push((map, line)),
                // Below the top, charts repeat keys such as labels, and kubectl takes the last.
                _ if is_top && fields.contains_key(&key) => {
                    return Err(self.error(
                        key_line,
                        format!("the key `{key}` stands twice: is a `---` missing?"),
                    ));
                }
                value => drop(fields.insert(key, value)),
            }
        }
        for (map, line) in merged {
            let Value::Object(map) = map else {
                return Err(self.error(line, "invalid YAML: `<<` merges only maps"));
            };
            for (key, value) in map {
                fields.entry(key).or_insert(value);
            }
        }
        Ok(Value::Object(fields))
    }
}

/// What pasting from elsewhere has left in a line.
pub(super) fn hint(line: &str) -> Option<&'static str> {
    let start = line.trim_start_matches(' ');
    let hints = [
        (start.starts_with('\t'), "YAML is indented with spaces, not tabs"),
        (start.starts_with("```"), "remove the Markdown fence"),
        (start.starts_with("//"), "comments start with `#`"),
        (line.contains('\u{a0}'), "there is a no-break space where a plain one belongs"),
    ];
    hints.into_iter().find_map(|(applies, hint)| applies.then_some(hint))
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
