//! A variant is one way to install what a path holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    rc::Rc,
};

use ownerrefs_model::installation::Installation;

/// What one file, chart or kustomization installs.
pub type Part = Rc<Installation>;
/// Parts that are applied together, in order.
pub type Variant = Vec<Part>;

/// Every installation is judged in full, so their number is limited.
const MAX_VARIANTS: usize = 200;

/// Every choice of one variant for each path. If those are too many, just enough to use each variant.
pub fn combine<'a>(paths: &'a [Vec<Variant>], notes: &mut Vec<String>) -> Vec<Vec<&'a Variant>> {
    let all = paths.iter().map(Vec::len).fold(1, usize::saturating_mul);
    let longest = paths.iter().map(Vec::len).max().unwrap_or(1);
    if all > MAX_VARIANTS.max(longest) {
        notes.push(format!(
            "the paths can be combined in over {MAX_VARIANTS} ways, of which {longest} were judged: \
             name the charts or kustomizations that you install"
        ));
        let each_nth = |nth| paths.iter().map(|it| &it[nth % it.len()]).collect();
        return (0..longest).map(each_nth).collect();
    }
    paths.iter().fold(vec![Vec::new()], |chosen, variants| {
        chosen
            .iter()
            .flat_map(|it| variants.iter().map(move |next| [&it[..], &[next]].concat()))
            .collect()
    })
}

/// A folder's plain files are one variant. If a file's role or binding is replaced by a later one,
/// a further variant applies that file again at the end, so that both get judged.
pub fn of_files(files: &[(&Path, Part)], notes: &mut Vec<String>) -> Vec<Variant> {
    let (mut last_roles, mut last_bindings) = (BTreeMap::new(), BTreeMap::new());
    for (file, part) in files {
        last_roles.extend(part.rbac.roles.iter().map(|(key, role)| (key, (role, *file))));
        last_bindings.extend(part.rbac.bindings.iter().map(|(key, it)| (key, (it, *file))));
    }
    let mut replaced = BTreeSet::new();
    for (file, part) in files {
        let by_role = part.rbac.roles.iter().filter_map(|(key, role)| {
            let (last, later_file) = last_roles[key];
            (!last.has_same_rules(role)).then_some(later_file)
        });
        let by_binding = part.rbac.bindings.iter().filter_map(|(key, binding)| {
            let (last, later_file) = last_bindings[key];
            (last.role != binding.role || last.users != binding.users).then_some(later_file)
        });
        for later_file in by_role.chain(by_binding) {
            // If the later copy is in another folder, this file's whole folder is applied again.
            let folder = file.parent().filter(|folder| Some(*folder) != later_file.parent());
            replaced.insert(folder.unwrap_or(file));
        }
    }
    if let left_out @ 1.. = replaced.len().saturating_sub(MAX_VARIANTS) {
        notes.push(format!(
            "{left_out} files whose roles others replace were not judged: name them one by one"
        ));
    }
    let all: Variant = files.iter().map(|(_, part)| part.clone()).collect();
    let further = replaced.into_iter().take(MAX_VARIANTS).map(|path| {
        let again = files.iter().filter(|(file, _)| *file == path || file.parent() == Some(path));
        all.iter().chain(again.map(|(_, part)| part)).cloned().collect()
    });
    further.chain([all.clone()]).collect()
}
