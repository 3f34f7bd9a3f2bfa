//! Finds where Go source makes blocking owner references, and to which kinds of owner.
//!
//! `layout` finds the packages, `load` parses those that are shipped, and `lower` reduces their
//! syntax to `code`. In that, `references` finds each place that builds a reference, and asks
//! `values` what its owner, its dependent and its `BlockOwnerDeletion` may be.
//!
//! There is no type checker. A value is followed through variables, fields and calls, regardless
//! of the order of statements, until it shows a Kubernetes kind. If it cannot be followed, it is
//! reported as unknown.
#![cfg_attr(not(test), deny(clippy::panic, clippy::unwrap_used))]

mod code;
mod constraints;
mod controllers;
mod layout;
mod load;
mod lower;
mod packages;
mod reach;
mod references;
mod values;

use std::{collections::BTreeSet, io, path::Path};

use ownerrefs_model::operator_source::OperatorSource;

/// A program that uses none of these names writes no object.
const WRITES: [&str; 5] = ["Apply", "Create", "CreateOrUpdate", "OwnerReference", "Patch"];

/// Reads the Go source under `folder`. Tests are left out, and so is vendored code that is not used.
pub fn analyse(folder: &Path) -> io::Result<OperatorSource> {
    let load::Loaded { code, programs, unreadable } = load::load(&layout::Layout::scan(folder)?);
    let own = code.packages.iter().filter(|package| !package.is_vendored);
    let names: BTreeSet<_> = own.flat_map(|it| &it.names).map(|name| name.to_string()).collect();
    let reach = reach::Reach::new(&code, &programs);
    let (references, followed) =
        (references::find(&code, &reach), controllers::find(&code, &reach));
    let is_writer = !programs.is_empty() && WRITES.iter().any(|it| names.contains(*it));
    Ok(OperatorSource {
        files: code.files.iter().filter(|file| !code[file.package].is_vendored).count(),
        programs: programs.iter().map(|main| code[*main].path.clone()).collect(),
        has_controller: is_writer || !references.is_empty() || !followed.is_empty(),
        language: "Go",
        followed,
        references,
        names,
        unreadable,
    })
}
