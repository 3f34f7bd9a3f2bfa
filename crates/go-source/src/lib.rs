//! Finds where Go source makes blocking owner references, and to which kinds of owner.
//!
//! ```text
//! layout -> load -> lower -> code -> values -> references
//! ```
//!
//! There is no type checker. Values are followed through variables, fields and calls, whatever the
//! order of statements, until a Kubernetes kind shows. What cannot be followed is said to be unknown.
#![cfg_attr(not(test), deny(clippy::panic, clippy::unwrap_used))]

mod code;
mod layout;
mod load;
mod lower;
mod reach;
mod references;
mod values;

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

/// What a folder of Go source shows.
#[derive(Debug, Default)]
pub struct Analysis {
    /// How many files were parsed, not counting vendored ones.
    pub files: usize,
    /// The files that could not be read, or only in part.
    pub unreadable: Vec<PathBuf>,
    /// The import path, or failing that the folder, of each `main` package.
    pub programs: Vec<String>,
    /// The blocking references, in the order of the source.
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
    /// Where the owner is handed over: the call of a wrapper, or else the same as `made_at`.
    pub place: Place,
    /// Where the reference is built.
    pub made_at: Place,
    /// `None` if the owner could not be worked out.
    pub owner: Option<Kind>,
    /// The kinds that get the reference. Empty if any of them could not be worked out.
    pub dependents: Vec<Kind>,
    /// False if the flag depends on something that is known only at run time.
    pub always_blocks: bool,
    /// Whether code nearby gets or watches such owners, and so needs the right to read them.
    pub reads_owner: bool,
    /// The programs that hold the code, as indexes of [`Analysis::programs`]. Empty in a library.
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

/// Reads the Go source under `folder`. Tests are left out, and vendored code counts where it is used.
pub fn analyse(folder: &Path) -> io::Result<Analysis> {
    let loaded = load::load(&layout::Layout::scan(folder)?);
    let code = &loaded.code;
    let own = code.packages.iter().filter(|package| !package.is_vendored);
    let used = own.flat_map(|package| &package.names);
    Ok(Analysis {
        files: code.files.iter().filter(|file| !code[file.package].is_vendored).count(),
        programs: loaded.programs.iter().map(|main| code[*main].path.clone()).collect(),
        references: references::find(code, &reach::Reach::new(code, &loaded.programs)),
        names: used.map(|name| name.to_string()).collect(),
        unreadable: loaded.unreadable,
    })
}
