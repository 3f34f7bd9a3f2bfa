//! Which accounts fit a reference: they run its code, may read its owner, and may write its dependent.

use ownerrefs_go_source::Reference;
use ownerrefs_model::{kinds::GroupResource, report::Likelihood};

use super::{programs::Runs, resolve::Resolver};
use crate::lint::{
    accounts::{Account, Affinity, READ, WRITE},
    guesses,
};

pub type Rank = (Runs, Affinity);

pub struct Candidate<'a> {
    pub account: &'a Account<'a>,
    pub rank: Rank,
    reads_owner: bool,
}

pub struct Fit<'a> {
    pub reference: &'a Reference,
    pub owner: Option<GroupResource>,
    /// Empty if they are not known.
    pub dependents: Vec<GroupResource>,
    /// Those who fit best. If the owner is not known, all who may make the reference.
    pub candidates: Vec<Candidate<'a>>,
    /// The names of the accounts that fit at all and have the grant. One with wildcards ranks low.
    holders: Vec<&'a str>,
}

impl<'a> Fit<'a> {
    pub fn new(
        reference: &'a Reference,
        resolver: &Resolver,
        accounts: impl Iterator<Item = (&'a Account<'a>, Runs)>,
    ) -> Self {
        let dependents = reference.dependents.iter().map(|kind| resolver.resource(kind));
        let dependents: Vec<_> = dependents.collect::<Option<_>>().unwrap_or_default();
        let owner = reference.owner.as_ref().and_then(|kind| resolver.resource(kind));
        let writers = accounts.filter(|(account, _)| {
            dependents.is_empty() || dependents.iter().any(|it| account.may_anywhere(WRITE, it))
        });
        let mut holders = Vec::new();
        let candidates = match &owner {
            Some(owner) => {
                let candidates: Vec<_> =
                    writers.filter_map(|it| Candidate::new(it, owner, &dependents)).collect();
                let able = candidates
                    .iter()
                    .filter(|it| it.rank.0 > Runs::No && it.rank.1.creates)
                    .map(|it| it.account);
                let holds = |account: &&Account| {
                    account.scopes().any(|it| account.may(&["update"], owner, "finalizers", it))
                };
                holders.extend(able.filter(holds).map(Account::short_name));
                best(candidates, !reference.reads_owner && !dependents.is_empty())
            }
            None => writers
                .filter(|(_, runs)| *runs > Runs::No)
                .map(|(account, runs)| Candidate {
                    account,
                    rank: (runs, Affinity::default()),
                    reads_owner: false,
                })
                .collect(),
        };
        Self { reference, owner, dependents, candidates, holders }
    }

    /// How likely it is that the candidate makes the reference, and that it blocks.
    pub fn likelihood(&self, candidate: &Candidate) -> Likelihood {
        let Candidate { account, rank: (runs, affinity), reads_owner } = *candidate;
        // Any number of accounts may read and write ConfigMaps. A namesake is a copy, and no rival.
        let rivals = self.candidates.iter().map(|it| it.account.short_name());
        let is_alone =
            rivals.chain(self.holders.iter().copied()).all(|it| it == account.short_name());
        let stands_out = reads_owner && (runs == Runs::Yes || affinity.manages_owner);
        let fits = runs >= Runs::Perhaps && (is_alone || stands_out);
        if fits && self.reference.always_blocks { Likelihood::Likely } else { Likelihood::Possible }
    }
}

impl<'a> Candidate<'a> {
    fn new(
        (account, runs): (&'a Account<'a>, Runs),
        owner: &GroupResource,
        dependents: &[GroupResource],
    ) -> Option<Self> {
        let creates = match dependents {
            [] => account.scopes().any(|scope| guesses::created(account, owner, scope).is_some()),
            _ => dependents.iter().any(|it| account.may_anywhere(&["create"], it)),
        };
        let affinity =
            account.scopes().map(|scope| account.affinity(owner, creates, scope)).max()?;
        // Rules for the owner's status or finalizers say more than the name of an image.
        let runs =
            if runs == Runs::Unlikely && affinity.manages_owner { Runs::Perhaps } else { runs };
        let reads_owner = account.may_anywhere(READ, owner);
        (creates || !dependents.is_empty()).then_some(Self {
            account,
            reads_owner,
            rank: (runs, affinity),
        })
    }
}

/// Code that reads its owners gets nowhere without that right: its feature is switched off.
/// A webhook or a plugin is handed its owner, and needs no such right.
fn best(mut candidates: Vec<Candidate>, is_handed_its_owner: bool) -> Vec<Candidate> {
    let has_reader = candidates.iter().any(|it| it.reads_owner && it.rank.0 > Runs::No);
    candidates
        .retain(|it| it.reads_owner || (is_handed_its_owner && !has_reader && it.rank.1.creates));
    let best = candidates.iter().map(|candidate| candidate.rank).max();
    candidates.retain(|candidate| Some(candidate.rank) == best);
    candidates
}
