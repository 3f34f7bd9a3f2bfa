//! The result of the analysis.

use std::{collections::BTreeSet, path::PathBuf};

/// What a folder of Go source shows.
#[derive(Debug, Default)]
pub struct Analysis {
    /// How many files were parsed, not counting vendored ones.
    pub files: usize,
    /// The files that could not be read, or only in part.
    pub unreadable: Vec<PathBuf>,
    /// The import path of each `main` package, or its folder if there is no go.mod.
    pub programs: Vec<String>,
    /// The blocking references, sorted by file and line.
    pub references: Vec<Reference>,
    /// The exported names that the source declares or uses. They tell which kinds it deals with.
    pub names: BTreeSet<String>,
}

/// A line of a file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The folder that was analysed, joined with the path below it.
    pub file: PathBuf,
    /// Counted from 1.
    pub line: usize,
}

/// A place that makes a blocking reference to one kind of owner.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    /// The call that passes the owner to a wrapper function. Without a wrapper, this is `made_at`.
    pub place: Place,
    /// Where the reference is built.
    pub made_at: Place,
    /// `None` if the owner could not be worked out.
    pub owner: Option<Kind>,
    /// The kinds that get the reference. Empty if any of them could not be worked out.
    pub dependents: Vec<Kind>,
    /// False if `BlockOwnerDeletion` depends on something that is known only at run time.
    pub always_blocks: bool,
    /// Whether code nearby gets or watches such owners, and so needs permission to read them.
    pub reads_owner: bool,
    /// The programs that contain the code, as indexes of [`Analysis::programs`]. Empty in a library.
    pub programs: BTreeSet<usize>,
}

/// A Kubernetes kind, as far as the source tells it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    /// The kind, or its plural if only a typed client names it.
    pub name: String,
    /// The API group, if the source states it.
    pub group: Option<String>,
    /// The words of its package's import path and aliases, which hint at the group.
    pub hints: BTreeSet<String>,
}
