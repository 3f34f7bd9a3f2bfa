//! A tar archive or a compressed file, such as a Velero backup or a support bundle. Nothing is written to disk.

use std::{
    cell::Cell,
    io::{self, Read},
    path::PathBuf,
};

use anyhow::{Result, ensure};
use flate2::read::MultiGzDecoder;
use ownerrefs_model::manifest::MAX_BYTES;

use super::input;

/// The most that an archive may expand to, with the files that are no manifests.
pub const MAX_EXPANDED: u64 = 2 << 30;
/// The most that may stand before a file. The library holds it in memory.
const MAX_HEADERS: u64 = 1 << 20;
const BLOCK: u64 = 512;

pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

pub fn is_tar(bytes: &[u8]) -> bool {
    bytes.get(257..262) == Some(b"ustar")
}

/// The name of a format that [`unpack`] cannot read, if the bytes are in one.
pub fn other_format(bytes: &[u8]) -> Option<&'static str> {
    let formats: [(&[u8], _); 4] = [
        (b"PK\x03\x04", "zip"),
        (b"BZh9", "bzip2"),
        (b"\xfd7zXZ", "xz"),
        (b"\x28\xb5\x2f\xfd", "Zstandard"),
    ];
    formats.into_iter().find_map(|(start, name)| bytes.starts_with(start).then_some(name))
}

/// The manifests in a tar archive, in order. One compressed file has an empty path.
pub fn unpack(bytes: &[u8]) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let limit = MAX_BYTES >> 20;
    ensure!(bytes.len() <= MAX_BYTES, "the input is larger than {limit} MiB");
    let mut expanded: Box<dyn Read> =
        if is_gzip(bytes) { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
    let mut start = Vec::new();
    expanded.by_ref().take(BLOCK).read_to_end(&mut start)?;
    if !is_tar(&start) {
        expanded.take(MAX_BYTES as u64).read_to_end(&mut start)?;
        ensure!(start.len() <= MAX_BYTES, "it expands to more than {limit} MiB");
        return Ok(vec![(PathBuf::new(), start)]);
    }

    let allowance = Cell::new(MAX_HEADERS);
    let mut archive =
        tar::Archive::new(Metered { inner: start.chain(expanded), allowance: &allowance });
    let (mut files, mut kept) = (Vec::new(), 0);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (path, size) = (entry.path()?.into_owned(), entry.size());
        let end = size.saturating_add(entry.raw_file_position());
        ensure!(end <= MAX_EXPANDED, "it expands to more than {} GiB", MAX_EXPANDED >> 30);
        allowance.set(size + MAX_HEADERS);
        if entry.header().entry_type().is_file() && input::may_hold_objects(&path) {
            kept += size + BLOCK + path.as_os_str().len() as u64;
            ensure!(kept <= MAX_BYTES as u64, "its manifests are larger than {limit} MiB");
            let mut contents = Vec::new();
            entry.read_to_end(&mut contents)?;
            files.push((path, contents));
        } else {
            io::copy(&mut entry, &mut io::sink())?;
        }
        allowance.set(MAX_HEADERS);
    }
    files.sort_by(|(one, _), (other, _)| one.cmp(other));
    Ok(files)
}

/// Fails once it has given more bytes than are allowed.
struct Metered<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a header is larger than 1 MiB"))?);
        Ok(count)
    }
}
