//! Files, folders and standard input.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, Result, ensure};
use owner_references_policy::Settings;
use ownerrefs_offline::manifest::{self, Document, MAX_BYTES};
use walkdir::WalkDir;

/// Visits every object under `paths`, and notes each document that is no Kubernetes object.
/// Returns how many objects there were.
pub fn read_objects(
    paths: &[PathBuf],
    notes: &mut Vec<String>,
    mut visit: impl FnMut(Document) -> Result<(), manifest::Error>,
) -> Result<usize> {
    let mut count = 0;
    for path in paths {
        for file in files_under(path)? {
            let skipped = manifest::read_objects(&name_of(&file), &read(&file)?, |document| {
                count += 1;
                visit(document)
            })?;
            notes.extend(
                skipped
                    .iter()
                    .map(|place| format!("{place}: skipped, since it has no apiVersion and kind")),
            );
        }
    }
    Ok(count)
}

/// The one document of a file.
pub fn read_document(path: &Path) -> Result<Document> {
    manifest::read_single(&name_of(path), &read(path)?)?
        .with_context(|| format!("{} is empty", name_of(path)))
}

/// The settings in a file, or the defaults.
pub fn read_settings(path: Option<&Path>) -> Result<Settings> {
    let document = path
        .map(|path| anyhow::Ok(manifest::read_single(&name_of(path), &read(path)?)?))
        .transpose()?;
    match document.flatten() {
        Some(Document { value, location, .. }) => Settings::from_value(value).context(location),
        None => Ok(Settings::default()),
    }
}

fn name_of(path: &Path) -> String {
    if path == "-" { "<stdin>".into() } else { path.display().to_string() }
}

fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    if path == "-" || !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let is_hidden = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !is_hidden(entry))
    {
        let entry = entry?;
        let extension = entry.path().extension().unwrap_or_default();
        if entry.file_type().is_file()
            && ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
        {
            files.push(entry.into_path());
        }
    }
    ensure!(!files.is_empty(), "{} holds no .yaml, .yml or .json file", path.display());
    Ok(files)
}

/// Reads one byte past the limit at most, which is enough for the reader to refuse it.
fn read(path: &Path) -> Result<Vec<u8>> {
    static STDIN_IS_USED: AtomicBool = AtomicBool::new(false);
    let context = || format!("cannot read {}", name_of(path));
    let source: Box<dyn Read> = if path == "-" {
        ensure!(
            !STDIN_IS_USED.swap(true, Ordering::Relaxed),
            "`-` is given twice, and standard input can be read only once"
        );
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(context)?)
    };
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(context)?;
    Ok(bytes)
}
