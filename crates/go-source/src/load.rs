//! Chooses the packages to parse: the programs, and all that they import.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use memchr::memmem;
use tree_sitter::{Parser, Tree};

use crate::{
    code::{Code, File, Package, PackageId},
    layout::{Folder, Layout},
    lower,
};

/// Larger files hold generated data.
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Code without one of these makes no blocking reference by itself.
const TELLTALES: [&str; 3] = ["SetControllerReference", "NewControllerRef", "BlockOwnerDeletion"];

pub struct Loaded {
    pub code: Code,
    pub programs: Vec<PackageId>,
    pub unreadable: Vec<PathBuf>,
}

/// Gives each import its package, and remembers which are still to load.
pub struct Packages<'a> {
    layout: &'a Layout,
    in_folder: HashMap<usize, PackageId>,
    elsewhere: HashMap<String, PackageId>,
    pending: Vec<(PackageId, &'a Folder)>,
}

impl Packages<'_> {
    pub fn import(&mut self, code: &mut Code, path: &str) -> PackageId {
        match self.layout.locate(path) {
            Some(index) => self.of_folder(code, index),
            None => *self.elsewhere.entry(path.into()).or_insert_with(|| {
                code.add(Package { path: path.into(), is_external: true, ..Package::default() })
            }),
        }
    }

    fn of_folder(&mut self, code: &mut Code, index: usize) -> PackageId {
        *self.in_folder.entry(index).or_insert_with(|| {
            let folder = &self.layout.folders[index];
            let &Folder { is_vendored, is_test, .. } = folder;
            let path = folder.path.clone();
            let id = code.add(Package { path, is_vendored, is_test, ..Package::default() });
            self.pending.push((id, folder));
            id
        })
    }
}

pub fn load(layout: &Layout) -> Loaded {
    let mut packages = Packages {
        layout,
        in_folder: HashMap::new(),
        elsewhere: HashMap::new(),
        pending: Vec::new(),
    };
    let unreadable = layout.unreadable.clone();
    let mut loaded = Loaded { code: Code::default(), programs: Vec::new(), unreadable };
    let shipped = layout.folders.iter().enumerate();
    let shipped = shipped.filter(|(_, folder)| folder.is_shipped && !folder.is_vendored);
    for (index, _) in shipped.clone().filter(|(_, folder)| is_program(folder)) {
        loaded.programs.push(packages.of_folder(&mut loaded.code, index));
    }
    loaded.parse_pending(&mut packages);

    // What no program imports is a library for others, unless it is there for the tests.
    let libraries: Vec<_> =
        shipped.filter(|(index, _)| !packages.in_folder.contains_key(index)).collect();
    for (index, folder) in libraries {
        let is_helper = || holds_any(&folder.files, &TELLTALES) && serves_tests(layout, folder);
        if loaded.programs.is_empty() || !is_helper() {
            packages.of_folder(&mut loaded.code, index);
        }
    }
    loaded.parse_pending(&mut packages);
    loaded
}

impl Loaded {
    fn parse_pending(&mut self, packages: &mut Packages) {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_go::LANGUAGE.into()).expect("the versions are locked");
        while let Some((package, folder)) = packages.pending.pop() {
            if folder.is_vendored && !is_worth_parsing(folder) {
                continue;
            }
            self.code[package].is_loaded = true;
            for path in folder.files.iter().filter(|path| !is_generated_plumbing(path)) {
                let parsed = read(path).and_then(|text| Some((parse(&mut parser, &text)?, text)));
                let Some((tree, text)) = parsed else {
                    if fs::File::open(path).is_err()
                        || holds_any(std::slice::from_ref(path), &TELLTALES)
                    {
                        self.unreadable.push(path.clone());
                    }
                    continue;
                };
                if is_ignored(&text) {
                    continue;
                }
                let file = self.code.add(File { path: path.clone(), package });
                let is_whole = lower::file(&mut self.code, packages, file, &text, tree.root_node());
                // A slip of the grammar matters only where it could hide a reference.
                if !is_whole && TELLTALES.iter().any(|word| text.contains(word)) {
                    self.unreadable.push(path.clone());
                }
            }
        }
    }
}

fn parse(parser: &mut Parser, text: &str) -> Option<Tree> {
    let tree = parser.parse(text, None)?;
    if !tree.root_node().has_error() {
        return Some(tree);
    }
    // The grammar predates Go 1.26, where `new` also takes a value. Any other name parses as a call.
    let again = parser.parse(text.replace("new(", "New("), None)?;
    Some(if again.root_node().has_error() { tree } else { again })
}

fn read(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|metadata| metadata.len() <= MAX_FILE_BYTES)?;
    // Go needs no line break at the end of a file, and the grammar does.
    Some(format!(
        "{}\n",
        String::from_utf8_lossy(&fs::read(path).ok()?).trim_start_matches('\u{feff}')
    ))
}

fn holds_any(files: &[PathBuf], words: &[&str]) -> bool {
    let holds = |bytes: Vec<u8>| words.iter().any(|w| memmem::find(&bytes, w.as_bytes()).is_some());
    files.iter().filter_map(|file| fs::read(file).ok()).any(holds)
}

fn is_program(folder: &Folder) -> bool {
    folder.files.iter().filter_map(|file| read(file)).any(|text| {
        let package = text.lines().find_map(|line| line.strip_prefix("package "));
        package.and_then(|rest| rest.split_whitespace().next()) == Some("main")
            && !is_ignored(&text)
    })
}

/// Whether a build constraint keeps the file out of every ordinary build.
fn is_ignored(text: &str) -> bool {
    let head = text.lines().take_while(|line| !line.starts_with("package "));
    head.filter_map(|line| line.strip_prefix("//go:build ").or(line.strip_prefix("// +build ")))
        .any(|tags| ["ignore", "tools", "e2e", "integration", "test"].contains(&tags.trim()))
}

fn is_generated_plumbing(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".pb.go")
        || ["deepcopy", "openapi", "conversion"]
            .iter()
            .any(|word| name.contains(word) && name.contains("generated"))
}

/// Kubernetes' own libraries, whose functions and kinds are known by name.
pub fn is_known_library(import_path: &str) -> bool {
    ["k8s.io/", "sigs.k8s.io/controller-runtime"].iter().any(|root| import_path.starts_with(root))
}

/// Whether a vendored package makes references or declares kinds.
fn is_worth_parsing(folder: &Folder) -> bool {
    !is_known_library(&folder.path)
        && holds_any(&folder.files, &[&TELLTALES[..], &[".TypeMeta ", "GroupVersion{"]].concat())
}

/// Whether it imports `testing`, or the tests of another package import it.
fn serves_tests(layout: &Layout, helper: &Folder) -> bool {
    let import = format!("{}\"", helper.path);
    let others = layout.folders.iter().filter(|other| !other.is_vendored);
    holds_any(&helper.files, &["\"testing\"", "/ginkgo", "/gomega"])
        || others.filter(|other| other.path != helper.path).any(|other| {
            holds_any(&other.tests, &[&import])
                || (!other.is_shipped && holds_any(&other.files, &[&import]))
        })
}
