//! Which folder holds which package.

use std::{
    collections::{BTreeMap, HashMap},
    fs, io,
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

/// Code in these folders is for tests, even if a program imports it.
const TESTS: [&str; 6] = ["e2e", "test", "testing", "tests", "testutil", "testutils"];
/// Code in these folders is not shipped, unless shipped code imports it.
const AUXILIARY: [&str; 8] =
    ["example", "examples", "fake", "fakes", "hack", "integration", "mock", "mocks"];

/// The Go files of one folder.
#[derive(Default)]
pub struct Folder {
    /// The import path, or the path below the root if there is no module.
    pub path: String,
    pub files: Vec<PathBuf>,
    pub tests: Vec<PathBuf>,
    pub is_vendored: bool,
    pub is_test: bool,
    pub is_shipped: bool,
    has_module: bool,
}

pub struct Layout {
    pub folders: Vec<Folder>,
    /// The folders that could not be listed.
    pub unreadable: Vec<PathBuf>,
    by_path: HashMap<String, usize>,
}

impl Layout {
    pub fn scan(root: &Path) -> io::Result<Self> {
        fs::read_dir(root)?;
        let (mut files, mut unreadable) = (BTreeMap::<PathBuf, Vec<PathBuf>>::new(), Vec::new());
        for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_visible) {
            match entry {
                Ok(entry) if is_go_file(&entry) => {
                    let folder = entry.path().parent().unwrap_or(root).to_owned();
                    files.entry(folder).or_default().push(entry.into_path());
                }
                Ok(_) => {}
                Err(error) => unreadable.extend(error.path().map(Path::to_owned)),
            }
        }
        let mut folders: Vec<_> =
            files.into_iter().map(|(folder, files)| Folder::new(root, &folder, files)).collect();
        // If a package is also vendored, an import resolves to the project's own copy.
        folders.sort_by_key(|folder| folder.is_vendored);
        let mut by_path = HashMap::new();
        for (index, folder) in folders.iter().enumerate() {
            by_path.entry(folder.path.clone()).or_insert(index);
        }
        Ok(Self { folders, unreadable, by_path })
    }

    /// The index of the folder that an import names.
    pub fn locate(&self, import: &str) -> Option<usize> {
        self.by_path.get(import).copied().or_else(|| {
            // Without a go.mod, match a folder to the import's end, after the host and the owner.
            let endings = import.match_indices('/').skip(1).map(|(at, _)| &import[at + 1..]);
            let mut found = endings.filter_map(|ending| self.by_path.get(ending).copied());
            found.find(|index| !self.folders[*index].has_module && !import.starts_with("k8s.io/"))
        })
    }
}

impl Folder {
    fn new(root: &Path, folder: &Path, files: Vec<PathBuf>) -> Self {
        let below = segments(folder.strip_prefix(root).unwrap_or(folder));
        let (tests, files) =
            files.into_iter().partition(|file| file.to_string_lossy().ends_with("_test.go"));
        let vendored = below.iter().rposition(|segment| segment == "vendor");
        let import_path = match vendored {
            Some(at) => Some(below[at + 1..].join("/")),
            None => import_path(folder),
        };
        let is_in = |names: &[&str]| below.iter().any(|segment| names.contains(&segment.as_str()));
        Self {
            has_module: import_path.is_some(),
            path: import_path.unwrap_or_else(|| below.join("/")),
            files,
            tests,
            is_vendored: vendored.is_some(),
            is_test: is_in(&TESTS),
            is_shipped: !is_in(&TESTS) && !is_in(&AUXILIARY),
        }
    }
}

/// Whether a package is one of Kubernetes' own libraries, whose functions and kinds we know by name.
pub fn is_known_library(import_path: &str) -> bool {
    ["k8s.io/", "sigs.k8s.io/controller-runtime"].iter().any(|root| import_path.starts_with(root))
}

/// Skips the folders that the go command skips.
fn is_visible(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0
        || !(name.starts_with(['.', '_']) || name == "testdata" || name == "node_modules")
}

fn is_go_file(entry: &DirEntry) -> bool {
    entry.path().extension().is_some_and(|extension| extension == "go") && entry.path().is_file()
}

fn segments(path: &Path) -> Vec<String> {
    path.iter().map(|segment| segment.to_string_lossy().into_owned()).collect()
}

/// Derives the import path from the nearest go.mod, which may be above the analysed folder.
fn import_path(folder: &Path) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    folder.ancestors().find_map(|module| {
        let text = fs::read_to_string(module.join("go.mod")).ok()?;
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        let name = lines.find_map(|line| line.strip_prefix("module")?.split_whitespace().next())?;
        let below = segments(folder.strip_prefix(module).ok()?);
        Some([vec![name.trim_matches('"').to_owned()], below].concat().join("/"))
    })
}
