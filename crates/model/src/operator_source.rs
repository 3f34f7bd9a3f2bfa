//! What an operator's source shows, in any language. A language's reader fills in these types, and `lint` judges them.

use std::{collections::BTreeSet, path::PathBuf};

use crate::manifest::Location;

/// The source of one language in one folder.
#[derive(Debug, Default)]
pub struct OperatorSource {
    pub language: &'static str,
    /// How many files were read, not counting vendored ones.
    pub files: usize,
    /// The files that could not be read, or only in part.
    pub unreadable: Vec<PathBuf>,
    /// The path of each program. In Go, that is the import path of a `main` package.
    pub programs: Vec<String>,
    /// False if the source is only a library or a script, and says nothing of what a controller does.
    pub has_controller: bool,
    /// The controllers whose values were followed, so that a reference of theirs would have been found.
    /// Empty if the reader only searches for forms.
    pub followed: Vec<Controller>,
    /// The blocking references, sorted by file and line.
    pub references: Vec<Reference>,
    /// The exported names that the source declares or uses, which tell what kinds the operator deals with.
    pub names: BTreeSet<String>,
}

/// A part of the source that reconciles objects.
#[derive(Debug)]
pub struct Controller {
    /// The programs that contain the package, as indexes of [`OperatorSource::programs`].
    pub programs: BTreeSet<usize>,
    /// The names that the package uses, without the kinds that it hands to code that could not be read.
    pub names: BTreeSet<String>,
}

/// A place that makes a blocking reference to one kind of owner.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    /// The call that passes the owner to a wrapper function. Without a wrapper, this is `made_at`.
    pub place: Location,
    /// Where the reference is built.
    pub made_at: Location,
    /// `None` if the owner could not be worked out.
    pub owner: Option<SourceKind>,
    /// The kinds that get the reference. Empty if any of them could not be worked out.
    pub dependents: Vec<SourceKind>,
    /// False if `BlockOwnerDeletion` depends on something that is known only at run time.
    pub always_blocks: bool,
    /// Whether code nearby gets or watches such owners, and so needs permission to read them.
    pub reads_owner: bool,
    /// The programs that contain the code, as indexes of [`OperatorSource::programs`]. Empty in a library.
    pub programs: BTreeSet<usize>,
}

impl Reference {
    /// A reference that always blocks, and of which only the owner may be known.
    pub fn new(place: Location, owner: Option<SourceKind>) -> Self {
        Self {
            made_at: place.clone(),
            place,
            owner,
            dependents: Vec::new(),
            always_blocks: true,
            reads_owner: true,
            programs: BTreeSet::new(),
        }
    }
}

/// A Kubernetes kind, as far as the source tells it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceKind {
    /// The kind, or its plural if only a typed client names it.
    pub name: String,
    /// The API group, if the source states it.
    pub group: Option<String>,
    /// The words of its package's import path and aliases, which hint at the group.
    pub hints: BTreeSet<String>,
}
