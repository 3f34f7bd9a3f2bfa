//! Chooses the packages to parse: the programs, and all that they import.

use std::{
    fs,
    path::{Path, PathBuf},
};

use memchr::memmem;
use tree_sitter::{Parser, Tree};

use crate::{
    code::{Code, File, PackageId},
    constraints::{is_ignored, needs_a_tag},
    layout::{Folder, Layout, is_known_library},
    lower,
    packages::Packages,
};

/// Larger files hold generated data.
const MAX_FILE_BYTES: u64 = 4 << 20;
/// Code cannot make a blocking reference without one of these words.
const KEYWORDS: [&str; 4] =
    ["SetControllerReference", "NewControllerRef", "lockOwnerDeletion", "AsController"];

pub struct Loaded {
    pub code: Code,
    pub programs: Vec<PackageId>,
    pub unreadable: Vec<PathBuf>,
}

pub fn load(layout: &Layout) -> Loaded {
    let mut packages = Packages::new(layout);
    let unreadable = layout.unreadable.clone();
    let mut loaded = Loaded { code: Code::default(), programs: Vec::new(), unreadable };
    let shipped = layout.folders.iter().enumerate();
    let shipped = shipped.filter(|(_, folder)| folder.is_shipped && !folder.is_vendored);
    for (index, _) in shipped.clone().filter(|(_, folder)| is_program(folder)) {
        loaded.programs.push(packages.of_folder(&mut loaded.code, index));
    }
    loaded.parse_all(&mut packages);

    // A package that no program imports is a library for other projects, or a helper for tests.
    let libraries: Vec<_> =
        shipped.filter(|(index, _)| !packages.by_folder.contains_key(index)).collect();
    for (index, folder) in libraries {
        let is_test_helper = || holds_any(&folder.files, &KEYWORDS) && serves_tests(layout, folder);
        if loaded.programs.is_empty() || !is_test_helper() {
            packages.of_folder(&mut loaded.code, index);
        }
    }
    loaded.parse_all(&mut packages);
    loaded
}

impl Loaded {
    fn parse_all(&mut self, packages: &mut Packages) {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_go::LANGUAGE.into()).expect("the versions are locked");
        while let Some((package, folder)) = packages.unparsed.pop() {
            if folder.is_vendored && !is_worth_parsing(folder) {
                continue;
            }
            self.code[package].is_loaded = true;
            for path in folder.files.iter().filter(|path| !is_generated(path)) {
                let parsed = read(path).and_then(|text| Some((parse(&mut parser, &text)?, text)));
                let Some((tree, text)) = parsed else {
                    // A file that is merely too large matters only if it could hide a reference.
                    if fs::read(path).map_or(true, |bytes| contains_any(&bytes, &KEYWORDS)) {
                        self.unreadable.push(path.clone());
                    }
                    continue;
                };
                if is_ignored(&text) {
                    continue;
                }
                let file = self.code.add(File { path: path.clone(), package });
                let is_whole = lower::file(&mut self.code, packages, file, &text, tree.root_node());
                // The same goes for a file that the grammar understands only in part.
                if !is_whole && contains_any(text.as_bytes(), &KEYWORDS) {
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
    let bytes = fs::read(path).ok()?;
    // The grammar needs a line break at the end of a file, although Go does not.
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned() + "\n")
}

fn contains_any(bytes: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| memmem::find(bytes, word.as_bytes()).is_some())
}

fn holds_any(files: &[PathBuf], words: &[&str]) -> bool {
    files.iter().filter_map(|file| fs::read(file).ok()).any(|bytes| contains_any(&bytes, words))
}

fn is_program(folder: &Folder) -> bool {
    folder.files.iter().filter_map(|file| read(file)).any(|text| {
        let package = text.lines().find_map(|line| line.strip_prefix("package "));
        package.and_then(|rest| rest.split_whitespace().next()) == Some("main")
            && text.contains("func main(")
            && !needs_a_tag(&text)
    })
}

fn is_generated(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_boilerplate = ["deepcopy", "openapi", "conversion"].iter().any(|it| name.contains(it));
    name.ends_with(".pb.go") || (is_boilerplate && name.contains("generated"))
}

/// Whether a vendored package makes references or declares kinds.
fn is_worth_parsing(folder: &Folder) -> bool {
    !is_known_library(&folder.path)
        && holds_any(&folder.files, &[&KEYWORDS[..], &[".TypeMeta ", "GroupVersion{"]].concat())
}

/// Whether `helper` imports a test framework, or the tests of another package import it.
fn serves_tests(layout: &Layout, helper: &Folder) -> bool {
    let import = format!("{}\"", helper.path);
    let others = layout.folders.iter().filter(|other| !other.is_vendored);
    holds_any(&helper.files, &["\"testing\"", "/ginkgo", "/gomega"])
        || others.filter(|other| other.path != helper.path).any(|other| {
            holds_any(&other.tests, &[&import])
                || (!other.is_shipped && holds_any(&other.files, &[&import]))
        })
}
