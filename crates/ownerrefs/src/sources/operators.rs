//! Reads the source of operators, in every language that there is a reader for.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
};

use anyhow::{Context, Result};
use ownerrefs_model::{
    installation::Installation,
    kinds::Kinds,
    operator_source::OperatorSource,
    words::{counted, shown, some_of},
};

use super::manifests::Notes;

/// Reads the `named` folders, or else the folders among `paths`.
pub fn read(
    named: &[PathBuf],
    paths: &[PathBuf],
    resources: &HashSet<String>,
    notes: &mut Notes,
) -> Result<Vec<OperatorSource>> {
    let implied = paths.iter().filter(|path| named.is_empty() && *path != "-" && path.is_dir());
    let mut operators = Vec::new();
    for folder in named.iter().chain(implied) {
        let name = folder.display();
        let cannot_read = || format!("cannot read the folder {name}");
        let mut sources = vec![ownerrefs_go_source::analyse(folder).with_context(cannot_read)?];
        sources
            .extend(ownerrefs_other_source::analyse(folder, resources).with_context(cannot_read)?);
        for source in sources.iter().filter(|source| !source.unreadable.is_empty()) {
            let files = some_of(source.unreadable.iter().map(|file| shown(file)));
            let language = source.language;
            notes.notable.push(format!(
                "could not read all the {language} source, so it weakens no guess: {files}"
            ));
        }
        sources.retain(|source| source.files > 0);
        for source in &sources {
            let files = counted(source.files, &format!("{} file", source.language));
            let places: BTreeSet<_> = source.references.iter().map(|it| &it.place).collect();
            let references = counted(places.len(), "blocking reference");
            notes.routine.push(format!("{name}: read {files}, with {references}"));
        }
        if sources.is_empty() && !named.is_empty() {
            notes
                .notable
                .push(format!("{name} holds no source that lint can read, so every guess stands"));
        }
        operators.extend(sources);
    }
    Ok(operators)
}

/// What an owner in the source could be: the plurals that the input's roles name, and the CRDs' kinds.
pub fn resources(installations: &[Installation], kinds: &Kinds) -> HashSet<String> {
    let roles = installations.iter().flat_map(|it| it.rbac.roles.values());
    let rules = roles.filter(|role| role.location.is_some()).flat_map(|role| &role.rules);
    let plurals = rules.flat_map(|rule| &rule.resources).filter_map(|it| it.split('/').next());
    let custom = kinds.all().filter(|served| served.has_status.is_some());
    let custom = custom.flat_map(|it| [it.kind.to_ascii_lowercase(), it.resource.clone()]);
    plurals.map(String::from).chain(custom).collect()
}
