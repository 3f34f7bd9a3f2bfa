//! Finds where source in languages other than Go makes blocking owner references.
//!
//! Outside Go, only kopf and operator-sdk's Helm runtime block by default, and all other code spells
//! the field out. So nothing is parsed. `layout` picks the shipped files, `tokens` drops their
//! comments, `file` finds their brackets and functions, `forms` finds the few ways to set the field,
//! and `owners` takes the owner's kind from what stands near. `watches` reads `watches.yaml`.
#![cfg_attr(not(test), deny(clippy::panic, clippy::unwrap_used))]

mod file;
mod forms;
mod layout;
mod owners;
mod tokens;
mod watches;

use std::{
    collections::{BTreeSet, HashSet},
    fs, io,
    path::{Path, PathBuf},
};

use ownerrefs_model::{
    manifest::decode,
    operator_source::{OperatorSource, Reference},
};

use crate::{
    file::File,
    layout::{Language, Layout},
    owners::Index,
    tokens::{Class, Syntax},
};

/// Larger files hold generated code or data.
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Source that holds none of these, in lower case, has nothing to do with Kubernetes.
const CLIENTS: [&str; 6] = ["kube", "k8s", "fabric8", "kopf", "javaoperatorsdk", "stackable"];
/// A file that uses a client belongs to a controller if one of its words holds one of these.
const CONTROLLER_WORDS: [&str; 5] = ["kopf", "informer", "ownerref", "owner_ref", "reconcil"];

/// Reads the source under `folder`, and returns what it shows in each language that has to do with
/// Kubernetes. `resources` has the plurals and the lower-case kinds that an owner could have.
pub fn analyse(folder: &Path, resources: &HashSet<String>) -> io::Result<Vec<OperatorSource>> {
    fs::read_dir(folder)?;
    let Layout { files, watches, unreadable } = Layout::scan(folder);
    let mut sources = Vec::from_iter(watches::helm(&watches));
    for (language, paths) in files {
        let mut source = read(language, &paths, resources);
        if language == layout::ANSIBLE {
            source.names.extend(watches::ansible_kinds(&watches));
            source.has_controller = true;
        }
        if source.has_controller || !source.names.is_empty() || !source.unreadable.is_empty() {
            source.unreadable.extend_from_slice(&unreadable);
            sources.push(source);
        }
    }
    Ok(sources)
}

fn read(language: Language, paths: &[PathBuf], resources: &HashSet<String>) -> OperatorSource {
    let mut source = OperatorSource { language: language.name, ..OperatorSource::default() };
    let mut texts = Vec::new();
    for path in paths {
        if fs::metadata(path).is_ok_and(|it| it.len() > MAX_FILE_BYTES) {
            continue;
        }
        match fs::read(path) {
            Ok(bytes) => texts.push((path, decode(&bytes).into_owned())),
            Err(_) => source.unreadable.push(path.clone()),
        }
    }
    texts.retain(|(_, text)| !is_generated(text));
    source.files = texts.len();
    let is_relevant = |text: &str| uses_client(text) || text.contains("wnerDeletion");
    if !texts.iter().any(|(_, text)| is_relevant(text)) {
        return source;
    }

    let files = texts.iter().map(|(path, text)| File::new(path, text, language.syntax));
    let files: Vec<_> = files.collect();
    let (mut index, mut references) = (None, BTreeSet::new());
    for file in &files {
        for form in forms::find(file) {
            let index = index.get_or_insert_with(|| Index::new(&files, resources));
            references.extend(index.owners(file, &form.owner).into_iter().map(|(owner, place)| {
                let made_at = file.place(form.at);
                Reference {
                    place: place.filter(|_| owner.is_some()).unwrap_or_else(|| made_at.clone()),
                    always_blocks: form.always_blocks,
                    ..Reference::new(made_at, owner)
                }
            }));
        }
    }
    source.references = references.into_iter().collect();
    let is_code = language.syntax != Syntax::Data;
    source.has_controller = !source.references.is_empty()
        || (is_code && files.iter().zip(&texts).any(|(file, (_, text))| is_controller(file, text)));
    if is_code || source.has_controller {
        source.names = names(&files);
    }
    source
}

fn uses_client(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    CLIENTS.iter().any(|client| text.contains(client))
}

fn is_controller(file: &File, text: &str) -> bool {
    let words = file.tokens.iter().filter(|it| it.class == Class::Word && it.text.len() > 3);
    uses_client(text)
        && words.map(|it| it.text.to_ascii_lowercase()).any(|word| {
            word == "watcher" || CONTROLLER_WORDS.iter().any(|part| word.contains(part))
        })
}

/// A generated client declares every field and kind, and says nothing of what a controller does.
fn is_generated(text: &str) -> bool {
    let head: String = text.chars().take(1500).collect::<String>().to_ascii_lowercase();
    let marks = ["do not edit", "openapi-generator", "swagger-codegen", "<auto-generated"];
    marks.iter().any(|mark| head.contains(mark))
}

/// The words and short strings, among which are the kinds and plurals that the source deals with.
fn names(files: &[File]) -> BTreeSet<String> {
    let tokens = files.iter().flat_map(|file| &file.tokens).filter(|it| it.class != Class::Mark);
    let distinct: HashSet<_> = tokens.map(|token| token.text).collect();
    let names = distinct.into_iter().filter_map(|text| text.split('.').next());
    names.filter(|name| name.len() <= 63).map(|name| owners::unversioned(name).into()).collect()
}
