//! Files, folders and standard input.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, Result, ensure};
use owner_references_policy::policy::Settings;
use ownerrefs_model::manifest::{Document, Location, MAX_BYTES, Source};
use walkdir::{DirEntry, WalkDir};

/// The note for a document that is no Kubernetes object.
pub fn skipped(place: &Location) -> String {
    format!("{place}: skipped, since it has no apiVersion and kind")
}

/// The one document of a file.
pub fn read_document(path: &Path) -> Result<Document> {
    Ok(read_source(path)?.document)
}

/// The one document of a file, with what it takes to find the lines of its values.
pub fn read_source(path: &Path) -> Result<Source> {
    Source::read(&name_of(path), read(path)?)?
        .with_context(|| format!("{} is empty", name_of(path)))
}

/// The settings in a file, or the defaults. They may stand alone under `settings`, as `kinds` prints them.
pub fn read_settings(path: Option<&Path>) -> Result<Settings> {
    let Some(path) = path else { return Ok(Settings::default()) };
    let source = Source::read(&name_of(path), read(path)?)?;
    Ok(source.map(|source| source.settings()).transpose()?.unwrap_or_default())
}

pub fn name_of(path: &Path) -> String {
    if path == "-" { "<stdin>".into() } else { path.display().to_string() }
}

pub(super) fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    if path == "-" || !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in walk(path) {
        let entry = entry?;
        if entry.file_type().is_file() && may_hold_objects(entry.path()) {
            files.push(entry.into_path());
        }
    }
    ensure!(!files.is_empty(), "{} holds no .yaml, .yml or .json file", path.display());
    Ok(files)
}

/// All that is not hidden under a folder, in order.
pub fn walk(folder: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    entries.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    })
}

pub fn is_manifest(entry: &DirEntry) -> bool {
    entry.file_type().is_file() && has_manifest_name(entry.path())
}

/// Whether the name is that of a manifest or an archive, with or without compression.
pub(super) fn may_hold_objects(path: &Path) -> bool {
    let is_among = |path: &Path, extensions: &[&str]| {
        path.extension().is_some_and(|it| extensions.iter().any(|known| it == *known))
    };
    let inner =
        if is_among(path, &["gz", "bz2", "xz", "zst"]) { &path.with_extension("") } else { path };
    has_manifest_name(inner) || is_among(inner, &["tar", "tgz", "zip"])
}

/// macOS puts hidden twins, such as `._pods.json`, into an archive.
fn has_manifest_name(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"._")
        && ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// A file, or standard input for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    static STDIN_IS_USED: AtomicBool = AtomicBool::new(false);
    if path != "-" {
        return Ok(Box::new(File::open(path).with_context(|| cannot_read(path))?));
    }
    ensure!(
        !STDIN_IS_USED.swap(true, Ordering::Relaxed),
        "`-` is given twice, and standard input can be read only once"
    );
    Ok(Box::new(io::stdin()))
}

/// Reads one byte past the limit at most, which is enough for the reader to refuse it.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut limited = open(path)?.take(MAX_BYTES as u64 + 1);
    limited.read_to_end(&mut bytes).with_context(|| cannot_read(path))?;
    Ok(bytes)
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", name_of(path))
}
