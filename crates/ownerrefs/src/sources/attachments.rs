//! What people attach to a report: files, folders, archives, and the support bundles of troubleshoot.sh.

use std::{
    borrow::Cow,
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use owner_references_policy::text::printable;
use ownerrefs_model::{
    kinds::Kinds,
    manifest::{self, Document, Error, MAX_BYTES, Skipped},
};

use super::{archive, input};

/// The folder of a bundle that holds the cluster's objects.
const RESOURCES: &str = "cluster-resources";
/// YAML would read this as an alias.
const REDACTION_MARK: &str = "***HIDDEN***";
const REDACTED: &str = "HIDDEN-BY-REDACTION";
/// Where a redaction hides which object is meant.
const IDENTITIES: [&str; 5] = [
    "/metadata/name",
    "/metadata/namespace",
    "/metadata/uid",
    "/metadata/ownerReferences",
    "/spec/volumeName",
];

/// A file, or one that was unpacked.
#[derive(Clone, Copy)]
struct File<'a> {
    name: &'a str,
    bytes: &'a [u8],
    /// The file's path in a bundle's folder of objects.
    place: Option<&'a Path>,
    /// How many archives the file lies inside.
    nesting: usize,
}

struct Reading<'a> {
    notes: &'a mut Vec<String>,
    visit: &'a mut dyn FnMut(Document) -> Result<(), Error>,
    skipped: Vec<(String, String)>,
    is_dump: bool,
    /// How many bytes have been unpacked.
    unpacked: u64,
}

/// How the errors of kubectl start, which `2>&1` puts into a dump.
const KUBECTL_ERRORS: [&str; 4] = [
    "Error from server",
    "error: ",
    "The connection to the server ",
    "Unable to connect to the server",
];
/// An archive may hold compressed files or archives, but those may hold no more.
const MAX_NESTING: usize = 2;

/// Visits every object under `paths`. Nobody can mend a file of an archive or a bundle, so one that
/// cannot be read stops nothing, and is returned with the cause. In a dump, an empty file is what a failed command left.
pub fn read(
    paths: &[PathBuf],
    is_dump: bool,
    notes: &mut Vec<String>,
    visit: &mut dyn FnMut(Document) -> Result<(), Error>,
) -> Result<Vec<(String, String)>> {
    let mut reading = Reading { notes, visit, skipped: Vec::new(), is_dump, unpacked: 0 };
    for path in paths {
        let files = input::files_under(path)?;
        let bundles = Bundles::among(&files);
        for file in files.iter().filter(|file| bundles.may_hold_objects(file)) {
            let (name, bytes) = (input::name_of(file), input::read(file)?);
            if let Some(format) = archive::other_format(&bytes).filter(|_| file == path) {
                bail!("{name} is a {format} archive: unpack it first");
            }
            let place = bundles.place_of(file);
            reading.any(File { name: &name, bytes: &bytes, place, nesting: 0 })?;
        }
    }
    Ok(reading.skipped)
}

/// Visits every object under `paths`, and makes a note of each file that could not be read.
pub fn read_objects(
    paths: &[PathBuf],
    notes: &mut Vec<String>,
    mut visit: impl FnMut(Document) -> Result<(), Error>,
) -> Result<()> {
    let skipped = read(paths, false, notes, &mut visit)?;
    notes.extend(skipped.iter().map(|(file, why)| format!("could not read all of {file}: {why}")));
    Ok(())
}

impl Reading<'_> {
    fn any(&mut self, file @ File { name, bytes, nesting, .. }: File) -> Result<()> {
        let is_packed = archive::is_gzip(bytes) || archive::is_tar(bytes);
        if archive::other_format(bytes).is_some() || (is_packed && nesting >= MAX_NESTING) {
            self.skipped.push((printable(name, 4096), "it has to be unpacked first".into()));
            return Ok(());
        } else if !is_packed {
            return self.plain(file);
        }
        let files = archive::unpack(bytes).with_context(|| format!("cannot unpack {name}"))?;
        self.unpacked += files.iter().map(|(_, bytes)| bytes.len() as u64).sum::<u64>();
        let (unpacked, limit) = (self.unpacked, archive::MAX_EXPANDED);
        ensure!(unpacked <= limit, "{name}: the input expands to more than {} GiB", limit >> 30);
        let bundles = Bundles::among(files.iter().map(|(path, _)| path));
        for (path, bytes) in files.iter().filter(|(path, _)| bundles.may_hold_objects(path)) {
            let (name, place) = (&format!("{name}/{}", path.display()), bundles.place_of(path));
            match path == "" {
                true => self.plain(File { bytes, ..file })?,
                false => self.any(File { name, bytes, place, nesting: nesting + 1 })?,
            }
        }
        Ok(())
    }

    fn plain(&mut self, File { name, bytes, place, nesting }: File) -> Result<()> {
        let limit = MAX_BYTES >> 20;
        ensure!(bytes.len() <= MAX_BYTES, "{name}: the input is larger than {limit} MiB");
        let mut skip = |cause: String| self.skipped.push((printable(name, 4096), cause));
        if place.is_some() && name.ends_with("-errors.json") {
            skip("it says that some objects could not be collected".into());
            return Ok(());
        }
        let mut text = manifest::decode(bytes);
        let is_error = |line: &str| KUBECTL_ERRORS.iter().any(|start| line.starts_with(start));
        if self.is_dump && text.lines().any(is_error) {
            skip("it holds an error from kubectl".into());
            text = Vec::from_iter(text.lines().map(|line| if is_error(line) { "" } else { line }))
                .join("\n")
                .into();
        } else if self.is_dump && place.is_none() && text.trim().is_empty() {
            skip("it is empty".into());
        }
        let is_redacted = text.contains(REDACTION_MARK);
        if is_redacted {
            text = text.replace(REDACTION_MARK, REDACTED).into();
        }
        let text = place.and_then(|place| with_kind(place, &text)).map_or(text, Cow::Owned);
        let mut hides_identity = false;
        let outcome = manifest::read_objects(name, text.as_bytes(), |document| {
            let is_hidden = |pointer: &&str| document.at(pointer).to_string().contains(REDACTED);
            hides_identity |= is_redacted && IDENTITIES.iter().any(is_hidden);
            (self.visit)(document)
        });
        match outcome {
            Ok(_) if hides_identity => skip("names or UIDs in it are redacted".into()),
            Ok(Skipped { gap: Some(gap), .. }) => skip(gap.into()),
            // A bundle also lists the cluster's API groups, and its collector's permissions.
            Ok(Skipped { others, .. }) if place.is_some() => {
                if !others.is_empty() && text.contains("\"metadata\"") {
                    skip("the kind of its objects is not known".into());
                }
            }
            Ok(Skipped { others, .. }) => self.notes.extend(others.iter().map(input::skipped)),
            Err(error) if nesting > 0 || is_redacted || place.is_some() => {
                skip(format!("line {}: {}", error.location.line, printable(&error.cause, 1024)))
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

/// A bundle's list may lack its kind, which the file's place tells, as in `pvcs/shop.json`.
fn with_kind(place: &Path, text: &str) -> Option<String> {
    if place.extension()? != "json" || !text.contains("\"metadata\"") {
        return None;
    }
    let name = place.iter().next()?.to_str()?.trim_end_matches(".json").replace('-', "");
    let kinds = Kinds::built_in();
    let names = [&*name, name.trim_end_matches('s')];
    let kind = names.into_iter().find_map(|name| kinds.called(name).first().copied())?;
    let head = format!(r#"{{"apiVersion":"{}","kind":"{}List","#, kind.api_version(), kind.kind);
    // The file's own fields come later, and so take precedence.
    match text.strip_prefix('{') {
        Some(fields) => Some(head + fields),
        None => text.starts_with('[').then(|| format!(r#"{head}"items":{text}}}"#)),
    }
}

/// The top folder of each support bundle.
struct Bundles<'a>(HashSet<&'a Path>);

impl<'a> Bundles<'a> {
    fn among(files: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let (mut marked, mut with_resources) = (HashSet::new(), HashSet::new());
        for file in files {
            marked.extend(file.parent().filter(|_| file.ends_with("version.yaml")));
            marked.extend(
                file.ancestors().nth(2).filter(|_| file.ends_with("cluster-resources/groups.json")),
            );
            let folders = file.ancestors().filter(|folder| folder.ends_with(RESOURCES));
            with_resources.extend(folders.filter_map(Path::parent));
        }
        Self(&marked & &with_resources)
    }

    fn top_of(&self, file: &Path) -> Option<&'a Path> {
        file.ancestors().find_map(|folder| self.0.get(folder).copied())
    }

    fn place_of<'f>(&self, file: &'f Path) -> Option<&'f Path> {
        file.strip_prefix(self.top_of(file)?.join(RESOURCES)).ok()
    }

    /// The rest of a bundle is logs, and the results of its analysis.
    fn may_hold_objects(&self, file: &Path) -> bool {
        self.top_of(file).is_none() || self.place_of(file).is_some()
    }
}
