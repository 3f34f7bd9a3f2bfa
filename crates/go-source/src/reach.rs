//! Works out which programs contain a piece of code.

use std::{
    collections::{BTreeSet, HashMap},
    hash::Hash,
};

use crate::code::{Code, PackageId, Position, Symbol};

/// Indexes of `main` packages.
type Programs = BTreeSet<usize>;

pub struct Reach {
    /// The programs that import each package, directly or not.
    importers: HashMap<PackageId, Programs>,
    /// The programs whose `main` or `init` leads to each declaration.
    users: HashMap<Symbol, Programs>,
    /// The vendored declarations that the project's own code leads to.
    used_vendored: BTreeSet<Symbol>,
}

impl Reach {
    pub fn new(code: &Code, mains: &[PackageId]) -> Self {
        let mains = mains.iter().enumerate().map(|(index, main)| (*main, [index].into()));
        let importers = spread(mains, |package| code[*package].imports.iter().copied().collect());
        let uses = |symbol: &Symbol| {
            code[symbol.package].uses.get(&symbol.name).into_iter().flatten().cloned().collect()
        };
        let entry_points = importers.iter().flat_map(|(&package, programs)| {
            ["main", "init", "_"]
                .map(|name| (Symbol { package, name: name.into() }, programs.clone()))
        });
        let own = code.packages.iter().filter(|package| !package.is_vendored && !package.is_test);
        let used = own.flat_map(|package| package.uses.values().flatten());
        let vendored = used.filter(|symbol| code[symbol.package].is_vendored);
        let vendored = spread(vendored.map(|symbol| (symbol.clone(), Programs::new())), uses);
        let used_vendored = vendored.into_keys().collect();
        Self { users: spread(entry_points, uses), used_vendored, importers }
    }

    pub fn importers(&self, package: PackageId) -> Programs {
        self.importers.get(&package).cloned().unwrap_or_default()
    }

    /// `None` for code that is not shipped: tests, and the unused parts of a vendored library.
    pub fn programs(&self, code: &Code, position: Position) -> Option<Programs> {
        let package = code.package_at(position);
        let function = position.function.map(|function| &code[function]);
        let declaration = function.map(|it| it.receiver.as_ref().unwrap_or(&it.symbol));
        let is_used = declaration.is_some_and(|it| self.used_vendored.contains(it));
        let is_shipped = if code[package].is_vendored { is_used } else { !code[package].is_test };
        // We miss some uses. If we saw none, the code may be in any program that imports it.
        let users = declaration.and_then(|it| self.users.get(it)).or(self.importers.get(&package));
        is_shipped.then(|| users.cloned().unwrap_or_default())
    }
}

/// Walks a graph from `starts`. Each node gets the programs of all the starts that lead to it.
fn spread<T: Clone + Eq + Hash>(
    starts: impl Iterator<Item = (T, Programs)>,
    successors: impl Fn(&T) -> Vec<T>,
) -> HashMap<T, Programs> {
    let (mut reached, mut pending) = (HashMap::<T, Programs>::new(), Vec::from_iter(starts));
    while let Some((node, programs)) = pending.pop() {
        if reached.get(&node).is_none_or(|known| !known.is_superset(&programs)) {
            pending.extend(successors(&node).into_iter().map(|next| (next, programs.clone())));
            reached.entry(node).or_default().extend(programs);
        }
    }
    reached
}
