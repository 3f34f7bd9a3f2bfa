//! Resolves imports to packages, and remembers which of those are still to be parsed.

use std::collections::HashMap;

use crate::{
    code::{Code, Package, PackageId},
    layout::{Folder, Layout},
};

pub struct Packages<'a> {
    layout: &'a Layout,
    /// By the index of their folder in the layout.
    pub by_folder: HashMap<usize, PackageId>,
    /// The packages whose source is not in the layout, by import path.
    external: HashMap<String, PackageId>,
    pub unparsed: Vec<(PackageId, &'a Folder)>,
}

impl<'a> Packages<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self { layout, by_folder: HashMap::new(), external: HashMap::new(), unparsed: Vec::new() }
    }

    pub fn import(&mut self, code: &mut Code, path: &str) -> PackageId {
        match self.layout.locate(path) {
            Some(index) => self.of_folder(code, index),
            None => *self.external.entry(path.into()).or_insert_with(|| {
                code.add(Package { path: path.into(), is_external: true, ..Package::default() })
            }),
        }
    }

    pub fn of_folder(&mut self, code: &mut Code, index: usize) -> PackageId {
        *self.by_folder.entry(index).or_insert_with(|| {
            let folder = &self.layout.folders[index];
            let &Folder { is_vendored, is_test, .. } = folder;
            let path = folder.path.clone();
            let id = code.add(Package { path, is_vendored, is_test, ..Package::default() });
            self.unparsed.push((id, folder));
            id
        })
    }
}
