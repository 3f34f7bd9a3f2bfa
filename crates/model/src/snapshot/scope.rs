//! The part of a snapshot to report on. The rest may still explain a finding.

use super::{Object, Snapshot};

#[derive(PartialEq)]
pub enum Scope {
    All,
    /// Its contents, and the Namespace itself.
    Namespace(String),
    Object(usize),
}

impl Scope {
    pub fn contains(&self, snapshot: &Snapshot, index: usize) -> bool {
        match self {
            Self::All => true,
            Self::Namespace(name) => snapshot.objects[index].request_namespace() == name,
            Self::Object(only) => index == *only,
        }
    }

    pub fn objects<'a>(&self, snapshot: &'a Snapshot) -> impl Iterator<Item = (usize, &'a Object)> {
        snapshot.objects.iter().enumerate().filter(|(index, _)| self.contains(snapshot, *index))
    }
}
