//! From bytes to text.

use std::borrow::Cow;

use super::MAX_BYTES;

/// Decodes UTF-8 or UTF-16, with or without a byte order mark. An error is a line and a cause.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, (usize, String)> {
    if bytes.len() > MAX_BYTES {
        return Err((1, format!("the input is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => Cow::Owned(utf16(bytes, u16::from_le_bytes)?),
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => Cow::Owned(utf16(bytes, u16::from_be_bytes)?),
        _ => Cow::Borrowed(
            std::str::from_utf8(bytes).map_err(|error| not_text(&bytes[..error.valid_up_to()]))?,
        ),
    };
    // Files that were joined with `cat` have a mark at the start of each.
    Ok(if text.contains('\u{feff}') {
        Cow::Owned(text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n"))
    } else {
        text
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, (usize, String)> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(decoded.map_err(|_| not_text(text.as_bytes()))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(not_text(text.as_bytes())) }
}

fn not_text(before: &[u8]) -> (usize, String) {
    (1 + newlines(before), "this is neither UTF-8 nor UTF-16: save the file as UTF-8".into())
}

pub(super) fn newlines(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}
