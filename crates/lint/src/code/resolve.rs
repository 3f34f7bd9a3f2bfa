//! Maps a kind, as an operator's source names it, to the resource that RBAC knows.

use std::collections::{BTreeSet, HashMap};

use owner_references_policy::kinds::conventional_plural;
use ownerrefs_model::{
    installation::Installation,
    kinds::{GroupResource, Kinds},
    operator_source::SourceKind,
};

/// These words are in many API groups, so they identify none.
const COMMON_WORDS: [&str; 9] = ["io", "com", "dev", "org", "net", "sh", "k8s", "github", "api"];

pub struct Resolver<'a> {
    kinds: &'a Kinds,
    /// For each plural, the API groups that the installation's rules name it in.
    named: HashMap<&'a str, BTreeSet<&'a str>>,
}

impl<'a> Resolver<'a> {
    pub fn new(installation: &'a Installation, kinds: &'a Kinds) -> Self {
        let mut named: HashMap<_, BTreeSet<_>> = HashMap::new();
        let roles = installation.rbac.roles.values().filter(|role| role.location.is_some());
        for rule in roles.flat_map(|role| &role.rules) {
            for plural in rule.resources.iter().filter_map(|written| written.split('/').next()) {
                let groups = rule.api_groups.iter().map(String::as_str).filter(|it| *it != "*");
                named.entry(plural).or_default().extend(groups);
            }
        }
        Self { kinds, named }
    }

    pub fn resource(&self, kind: &SourceKind) -> Option<GroupResource> {
        let lower = kind.name.to_ascii_lowercase();
        let plurals = [conventional_plural(&lower), format!("{lower}s"), lower];
        let by_plural = plurals.iter().flat_map(|plural| self.kinds.named(plural));
        let known = self.kinds.of_kind(&kind.name).chain(by_plural);
        let named = plurals.iter().flat_map(|plural| {
            let groups = self.named.get(plural.as_str()).into_iter().flatten();
            groups.map(|group| GroupResource::new(group, plural))
        });
        let (known, named): (Vec<_>, Vec<_>) = (known.collect(), named.collect());
        if let Some(group) = &kind.group {
            let listed = known.into_iter().chain(named).find(|it| it.group == *group);
            // If the group's CRDs are known and lack the kind, it is some other type, such as a template.
            let guessed = Some(GroupResource::new(group, &plurals[0]))
                .filter(|_| !self.kinds.has_crds_in(group));
            return listed.or(guessed);
        }

        let fit = |it: &GroupResource| {
            (shared_words(&it.group, kind), named.contains(it), known.contains(it))
        };
        let candidates: BTreeSet<_> = known.iter().chain(&named).cloned().collect();
        if candidates.is_empty() {
            // No rule names the resource. Its group may still appear in the rules for other resources.
            let fits = |it: &&&str| !self.kinds.has_crds_in(it) && shared_words(it, kind) > 0;
            let groups = self.named.values().flatten().filter(fits);
            let guessed = groups.map(|group| GroupResource::new(group, &plurals[0]));
            return only_best(guessed.filter(|it| !it.is_built_in()).collect(), fit);
        }
        only_best(candidates, fit)
    }
}

/// How many words of `group` are in the import path, or start an alias such as `certmanagerv1`.
fn shared_words(group: &str, kind: &SourceKind) -> usize {
    let words = group.split('.').filter(|word| !word.is_empty() && !COMMON_WORDS.contains(word));
    let is_hinted = |word: &&str| {
        let word = word.replace('-', "");
        kind.hints.iter().any(|hint| hint.replace('-', "").starts_with(&word))
    };
    words.filter(is_hinted).count()
}

/// The candidate that fits best, or `None` if there is a tie.
fn only_best<T: Ord>(
    candidates: BTreeSet<GroupResource>,
    fit: impl Fn(&GroupResource) -> T,
) -> Option<GroupResource> {
    let best = candidates.iter().map(&fit).max()?;
    let mut best = candidates.into_iter().filter(|candidate| fit(candidate) == best);
    best.next().filter(|_| best.next().is_none())
}
