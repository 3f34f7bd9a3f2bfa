//! Which of a repository's programs an account runs, by the names of its images and commands.

use std::collections::BTreeSet;

use ownerrefs_model::installation::Installation;

use crate::accounts::Account;

/// Whether an account runs a piece of code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runs {
    No,
    /// Nothing shows that it does, while something shows that another account does.
    Unlikely,
    Perhaps,
    Yes,
}

pub struct Programs<'a> {
    paths: &'a [String],
    /// The programs that some workload in the input runs.
    deployed: BTreeSet<usize>,
}

impl<'a> Programs<'a> {
    pub fn new(paths: &'a [String], installations: &[Installation]) -> Self {
        let mut programs = Self { paths, deployed: BTreeSet::new() };
        let workloads = installations.iter().flat_map(|it| it.workloads.values());
        let runs: BTreeSet<_> = workloads.flatten().collect();
        programs.deployed = runs.into_iter().flat_map(|it| programs.named_by(it)).collect();
        programs
    }

    /// The programs that the account's workloads name. `None` if it has no workload in the input.
    pub fn of(&self, account: &Account) -> Option<BTreeSet<usize>> {
        let runs = account.installation.workloads.get(&account.user.name)?;
        Some(runs.iter().flat_map(|it| self.named_by(it)).collect())
    }

    /// Whether an account whose workloads name the programs `own` runs code that is in `programs`.
    pub fn runs(&self, own: Option<&BTreeSet<usize>>, programs: &BTreeSet<usize>) -> Runs {
        match own {
            Some(own) if !own.is_disjoint(programs) => Runs::Yes,
            Some(own) if !own.is_empty() && !programs.is_empty() => Runs::No,
            Some(_) if !self.deployed.is_disjoint(programs) => Runs::Unlikely,
            _ => Runs::Perhaps,
        }
    }

    /// The programs whose name ends an image or a command. If several do, the longest name wins.
    fn named_by(&self, image_or_command: &str) -> Vec<usize> {
        let untagged = image_or_command.split('@').next().unwrap_or_default();
        let (folder, last) = untagged.rsplit_once('/').unwrap_or(("", untagged));
        let last = last.split(':').next().unwrap_or_default();
        let whole = format!("{folder}/{last}");
        let fit = |path: &String| {
            // ko names an image by its import path.
            if path.contains('/') && whole.ends_with(path.as_str()) {
                return Some(usize::MAX);
            }
            let name = path.rsplit('/').find(|it| !["cmd", "main", ""].contains(it))?;
            let (name, last) = (hyphenated(name), hyphenated(last));
            last.ends_with(&name).then_some(name.len())
        };
        let fits: Vec<_> = self.paths.iter().map(fit).collect();
        let best = fits.iter().flatten().max();
        (0..fits.len()).filter(|index| best.is_some() && fits[*index].as_ref() == best).collect()
    }
}

/// Puts a hyphen before each word, so that `ends_with` matches only whole words.
fn hyphenated(name: &str) -> String {
    format!("-{}", name.to_ascii_lowercase().replace('_', "-"))
}
