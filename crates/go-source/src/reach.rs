//! Which programs hold a piece of code.

use std::{
    collections::{BTreeSet, HashMap},
    hash::Hash,
};

use crate::code::{Code, PackageId, Position, Symbol};

type Programs = BTreeSet<usize>;

pub struct Reach {
    importing: HashMap<PackageId, Programs>,
    /// The vendored declarations that the project's own code leads to.
    using: HashMap<Symbol, Programs>,
}

impl Reach {
    pub fn new(code: &Code, mains: &[PackageId]) -> Self {
        let mains = mains.iter().enumerate().map(|(index, main)| (*main, [index].into()));
        let importing = spread(mains, |package| code[*package].imports.iter().copied().collect());
        let own = code.packages.iter().enumerate();
        let own = own.filter(|(_, package)| !package.is_vendored && !package.is_test);
        let used = own.flat_map(|(id, package)| {
            let programs = importing.get(&PackageId(id)).cloned().unwrap_or_default();
            package.uses.values().flatten().map(move |symbol| (symbol.clone(), programs.clone()))
        });
        let using = spread(used, |symbol| {
            code[symbol.package].uses.get(&symbol.name).into_iter().flatten().cloned().collect()
        });
        Self { importing, using }
    }

    /// `None` for code that is not shipped. A library is vendored whole, so only its used parts are.
    pub fn programs(&self, code: &Code, position: Position) -> Option<Programs> {
        let package = code.package_at(position);
        if code[package].is_vendored {
            let function = &code[position.function?];
            return self.using.get(function.receiver.as_ref().unwrap_or(&function.symbol)).cloned();
        }
        (!code[package].is_test).then(|| self.importing.get(&package).cloned().unwrap_or_default())
    }
}

/// Hands the programs of each start on to all that it leads to.
fn spread<T: Clone + Eq + Hash>(
    starts: impl Iterator<Item = (T, Programs)>,
    next: impl Fn(&T) -> Vec<T>,
) -> HashMap<T, Programs> {
    let (mut reached, mut pending) = (HashMap::<T, Programs>::new(), Vec::from_iter(starts));
    while let Some((node, programs)) = pending.pop() {
        if reached.get(&node).is_none_or(|known| !known.is_superset(&programs)) {
            pending.extend(next(&node).into_iter().map(|next| (next, programs.clone())));
            reached.entry(node).or_default().extend(programs);
        }
    }
    reached
}
