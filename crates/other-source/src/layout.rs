//! Which files are shipped, and in which language each is written.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{tokens::Syntax, watches::Watches};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Language {
    pub name: &'static str,
    pub syntax: Syntax,
}

pub const ANSIBLE: Language = Language { name: "Ansible", syntax: Syntax::Data };

/// Code in these folders is not part of an operator.
const AUXILIARY: [&str; 13] = [
    "dist",
    "doc",
    "docs",
    "example",
    "examples",
    "hack",
    "molecule",
    "node_modules",
    "samples",
    "site-packages",
    "target",
    "third_party",
    "vendor",
];
/// A folder or a file is for tests if its name has one of these words.
const TEST_WORDS: [&str; 8] =
    ["conftest", "e2e", "fixtures", "systemtest", "test", "testdata", "testing", "tests"];

#[derive(Default)]
pub struct Layout {
    pub files: BTreeMap<Language, Vec<PathBuf>>,
    pub watches: Vec<Watches>,
    /// The folders that could not be listed.
    pub unreadable: Vec<PathBuf>,
}

impl Layout {
    pub fn scan(root: &Path) -> Self {
        let (mut layout, mut paths) = (Self::default(), Vec::new());
        let mut walk = ignore::WalkBuilder::new(root);
        walk.standard_filters(false).hidden(true).git_ignore(true).require_git(false);
        walk.sort_by_file_name(Ord::cmp).filter_entry(is_shipped);
        for entry in walk.build() {
            match entry {
                Ok(entry) if entry.path().is_file() => paths.push(entry.into_path()),
                Err(ignore::Error::WithPath { path, .. }) => layout.unreadable.push(path),
                _ => {}
            }
        }
        layout.watches = paths.iter().filter_map(|path| Watches::read(path)).collect();
        for path in paths {
            let is_ansible = layout.watches.iter().any(|watches| watches.runs(&path));
            if let Some(language) = language_of(&path, is_ansible) {
                layout.files.entry(language).or_default().push(path);
            }
        }
        layout
    }
}

fn language_of(path: &Path, is_ansible: bool) -> Option<Language> {
    let (name, syntax) = match path.extension()?.to_str()? {
        "yml" | "yaml" | "j2" if is_ansible => return Some(ANSIBLE),
        "j2" | "jinja" | "jinja2" => ("Jinja", Syntax::Data),
        "py" => ("Python", Syntax::Python),
        "rs" => ("Rust", Syntax::Rust),
        "java" => ("Java", Syntax::Braces),
        "kt" => ("Kotlin", Syntax::Braces),
        "scala" => ("Scala", Syntax::Braces),
        "cs" => ("C#", Syntax::Braces),
        "ts" | "mts" => ("TypeScript", Syntax::Braces),
        "js" | "mjs" | "cjs" => ("JavaScript", Syntax::Braces),
        _ => return None,
    };
    Some(Language { name, syntax })
}

fn is_shipped(entry: &ignore::DirEntry) -> bool {
    // Below `src/main`, folders are the parts of a package's name, such as com/example.
    let above = Vec::from_iter(entry.path().iter().rev().take(entry.depth() + 2));
    if entry.depth() == 0 || above.windows(2).any(|pair| pair == ["main", "src"]) {
        return true;
    }
    let name = entry.file_name().to_string_lossy();
    let is_test = |word: &str| {
        TEST_WORDS.contains(&&*word.to_ascii_lowercase())
            || word.ends_with("Test")
            || word.ends_with("Tests")
    };
    !(AUXILIARY.contains(&&*name)
        || name.split(['-', '_', '.']).any(is_test)
        || name.contains(".spec.")
        || name.contains(".min."))
}
