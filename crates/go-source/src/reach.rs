//! Which programs hold a piece of code.

use std::{
    collections::{BTreeSet, HashMap},
    hash::Hash,
};

use crate::code::{Code, PackageId, Position, Symbol};

type Programs = BTreeSet<usize>;

pub struct Reach {
    importing: HashMap<PackageId, Programs>,
    /// The declarations that each program leads to.
    using: HashMap<Symbol, Programs>,
    /// The declarations that any of the project's own code leads to.
    used: HashMap<Symbol, Programs>,
}

impl Reach {
    pub fn new(code: &Code, mains: &[PackageId]) -> Self {
        let starts = mains.iter().enumerate().map(|(index, main)| (*main, [index].into()));
        let importing = spread(starts, |package| code[*package].imports.iter().copied().collect());
        let uses = |symbol: &Symbol| {
            code[symbol.package].uses.get(&symbol.name).into_iter().flatten().cloned().collect()
        };
        let entry_points = importing.iter().flat_map(|(&package, programs)| {
            ["main", "init", "_"]
                .map(|name| (Symbol { package, name: name.into() }, programs.clone()))
        });
        let own = code.packages.iter().filter(|package| !package.is_vendored && !package.is_test);
        let named = own.flat_map(|package| package.uses.values().flatten());
        let vendored = named.filter(|symbol| code[symbol.package].is_vendored);
        let used = spread(vendored.map(|symbol| (symbol.clone(), Programs::new())), uses);
        Self { using: spread(entry_points, uses), used, importing }
    }

    /// `None` for code that is not shipped. A library is vendored whole, so only its used parts are.
    pub fn programs(&self, code: &Code, position: Position) -> Option<Programs> {
        let package = code.package_at(position);
        let function = position.function.map(|function| &code[function]);
        let declaration = function.map(|it| it.receiver.as_ref().unwrap_or(&it.symbol));
        let is_used = || declaration.is_some_and(|it| self.used.contains_key(it));
        let is_shipped = if code[package].is_vendored { is_used() } else { !code[package].is_test };
        // Not every use shows, so code that no program seems to use may be in any that imports it.
        let programs =
            declaration.and_then(|it| self.using.get(it)).or(self.importing.get(&package));
        is_shipped.then(|| programs.cloned().unwrap_or_default())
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
