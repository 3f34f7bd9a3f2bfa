//! Streams audit events, and reads the few fields that matter.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use flate2::bufread::MultiGzDecoder;
use owner_references_policy::cluster::User;
use ownerrefs_model::words::counted;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::sources::input;

/// A longer line is passed over. The API server takes no write above 3 MiB, so it holds a list.
const MAX_LINE_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event<'a> {
    #[serde(borrow, default)]
    pub stage: Cow<'a, str>,
    #[serde(borrow)]
    pub verb: Cow<'a, str>,
    #[serde(borrow, default, rename = "requestURI")]
    request_uri: Cow<'a, str>,
    #[serde(borrow)]
    user: &'a RawValue,
    #[serde(borrow)]
    impersonated_user: Option<&'a RawValue>,
    #[serde(borrow)]
    pub object_ref: Option<ObjectRef<'a>>,
    #[serde(borrow)]
    response_status: Option<Status<'a>>,
    #[serde(borrow)]
    pub request_object: Option<&'a RawValue>,
    #[serde(borrow)]
    pub response_object: Option<&'a RawValue>,
    #[serde(borrow)]
    annotations: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ObjectRef<'a> {
    #[serde(borrow)]
    pub api_group: Cow<'a, str>,
    #[serde(borrow)]
    pub resource: Cow<'a, str>,
    #[serde(borrow)]
    pub subresource: Cow<'a, str>,
    #[serde(borrow)]
    pub namespace: Cow<'a, str>,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Status<'a> {
    #[serde(default)]
    code: u16,
    #[serde(borrow, default)]
    message: Cow<'a, str>,
}

/// What a webhook backend receives.
#[derive(Deserialize)]
struct EventList<'a> {
    #[serde(borrow)]
    items: Vec<Event<'a>>,
}

impl Event<'_> {
    /// Whom admission saw.
    pub fn requester(&self) -> User {
        serde_json::from_str(self.impersonated_user.unwrap_or(self.user).get()).unwrap_or_default()
    }

    pub fn code(&self) -> u16 {
        self.response_status.as_ref().map_or(200, |status| status.code)
    }

    pub fn message(&self) -> &str {
        self.response_status.as_ref().map_or("", |status| &status.message)
    }

    pub fn is_stored(&self) -> bool {
        self.code() < 300 && !self.request_uri.contains("dryRun=")
    }

    pub fn annotations(&self) -> BTreeMap<String, String> {
        self.annotations.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    /// Whether any annotation's key or value holds `text`. This is much faster than reading them.
    pub fn is_annotated_with(&self, text: &str) -> bool {
        self.annotations.is_some_and(|raw| raw.get().contains(text))
    }
}

/// Visits each event with its line. Returns a note if some lines held none.
pub fn read(path: &Path, mut visit: impl FnMut(&Event, usize)) -> Result<Option<String>> {
    let (name, cannot_read) = (input::name_of(path), || input::cannot_read(path));
    let mut log: Box<dyn BufRead> = Box::new(BufReader::with_capacity(1 << 16, input::open(path)?));
    if log.fill_buf().with_context(cannot_read)?.starts_with(&[0x1f]) {
        log = Box::new(BufReader::with_capacity(1 << 16, MultiGzDecoder::new(log)));
    }
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] =
        log.fill_buf().with_context(cannot_read)?
    {
        anyhow::bail!("{name} is in UTF-16: save it as UTF-8");
    }
    let (mut bytes, mut events, mut unread, mut first_unread) = (Vec::new(), 0_usize, 0, 0);
    for line in 1.. {
        bytes.clear();
        let length = (&mut log)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut bytes)
            .with_context(cannot_read)?;
        if length == 0 {
            break;
        }
        if length as u64 == MAX_LINE_BYTES && !bytes.ends_with(b"\n") {
            log.skip_until(b'\n').with_context(cannot_read)?;
        }
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        if let Ok(event) = serde_json::from_slice(text) {
            events += 1;
            visit(&event, line);
        } else if let Ok(EventList { items }) = serde_json::from_slice(text) {
            events += items.len();
            items.iter().for_each(|event| visit(event, line));
        } else if !text.is_empty() {
            unread += 1;
            first_unread = if unread == 1 { line } else { first_unread };
        }
    }
    ensure!(
        events > 0,
        "{name} holds no audit event{}",
        if unread > 0 {
            ": each line must be one JSON event, as with --audit-log-format=json"
        } else {
            ""
        }
    );
    Ok((unread > 0).then(|| {
        format!("{name}:{first_unread}: skipped {} with no readable audit event, of which this is the first", counted(unread, "line"))
    }))
}
