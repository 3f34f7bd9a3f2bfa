//! Reads the source of operators. A reader for another language belongs here, beside Go's.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Context, Result};
use ownerrefs_model::{
    operator_source::OperatorSource,
    words::{counted, shown, some_of},
};

/// Reads the `named` folders, or else the folders among `paths`.
pub fn read(
    named: &[PathBuf],
    paths: &[PathBuf],
    notes: &mut Vec<String>,
) -> Result<Vec<OperatorSource>> {
    let implied = paths.iter().filter(|path| named.is_empty() && *path != "-" && path.is_dir());
    let mut operators = Vec::new();
    for folder in named.iter().chain(implied) {
        let name = folder.display();
        let source = ownerrefs_go_source::analyse(folder)
            .with_context(|| format!("cannot read the folder {name}"))?;
        if !source.unreadable.is_empty() {
            let files = some_of(source.unreadable.iter().map(|file| shown(file)));
            notes
                .push(format!("could not read all the Go source, so it removes no guess: {files}"));
        }
        if source.files > 0 {
            let places: BTreeSet<_> = source.references.iter().map(|it| &it.place).collect();
            let references = counted(places.len(), "blocking reference");
            notes.push(format!(
                "{name}: read {}, with {references}",
                counted(source.files, "Go file")
            ));
            operators.push(source);
        } else if !named.is_empty() {
            notes.push(format!("{name} holds no Go source, so every guess stands"));
        }
    }
    Ok(operators)
}
