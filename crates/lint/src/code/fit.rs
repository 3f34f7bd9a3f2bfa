//! Which accounts fit a reference: they run its code, may read its owner, and may write its dependent.

use ownerrefs_model::{kinds::GroupResource, operator_source::Reference, report::Likelihood};

use super::{programs::Runs, resolve::Resolver};
use crate::accounts::{Account, Affinity, READ, WRITE};

/// How well an account fits. The earlier field weighs more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    runs: Runs,
    affinity: Affinity,
}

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
    /// The accounts that fit best. If the owner is not known, all that may make the reference.
    pub candidates: Vec<Candidate<'a>>,
    /// The accounts that fit at all and have the permission. One with wildcards ranks low, but may
    /// still be the maker.
    permitted: Vec<&'a Account<'a>>,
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
        let candidates =
            writers.filter_map(|(it, runs)| Candidate::new(it, runs, owner.as_ref(), &dependents));
        let candidates = candidates.collect();
        let mut fit =
            Self { reference, owner: owner.clone(), dependents, candidates, permitted: Vec::new() };
        if let Some(owner) = &owner {
            fit.keep_best(owner);
        }
        fit
    }

    fn keep_best(&mut self, owner: &GroupResource) {
        let running = self.candidates.iter().filter(|it| it.rank.runs > Runs::No);
        let creators = running.clone().filter(|it| it.rank.affinity.creates_dependent);
        self.permitted.extend(creators.map(|it| it.account).filter(|account| {
            account.scopes().any(|it| account.covers(&owner.access("update", "finalizers", it)))
        }));
        // Code that fetches its owner never gets as far as the reference in an account that may not
        // read the owner. A webhook or a plugin is given its owner, and needs no such permission.
        let is_given_owner = !self.reference.reads_owner
            && !self.dependents.is_empty()
            && !running.clone().any(|it| it.reads_owner);
        self.candidates
            .retain(|it| it.reads_owner || (is_given_owner && it.rank.affinity.creates_dependent));
        let best = self.candidates.iter().map(|candidate| candidate.rank).max();
        self.candidates.retain(|candidate| Some(candidate.rank) == best);
    }

    /// How likely it is that the candidate makes the reference, and that it blocks.
    pub fn likelihood(&self, candidate: &Candidate) -> Likelihood {
        let Candidate { account, rank: Rank { runs, affinity }, reads_owner } = *candidate;
        // Many accounts may read and write a resource such as ConfigMaps, so fitting is not enough.
        let mut rivals = self.candidates.iter().map(|it| it.account).chain(self.permitted.clone());
        let is_alone = rivals.all(|it| it.short_name() == account.short_name());
        let stands_out = reads_owner && (runs == Runs::Yes || affinity.manages_owner);
        let fits = runs >= Runs::Perhaps && (is_alone || stands_out);
        if fits && self.reference.always_blocks { Likelihood::Likely } else { Likelihood::Possible }
    }
}

impl<'a> Candidate<'a> {
    fn new(
        account: &'a Account<'a>,
        runs: Runs,
        owner: Option<&GroupResource>,
        dependents: &[GroupResource],
    ) -> Option<Self> {
        let Some(owner) = owner else {
            let rank = Rank { runs, affinity: Affinity::default() };
            return (runs > Runs::No).then_some(Self { account, rank, reads_owner: false });
        };
        let creates = match dependents {
            [] => account.scopes().any(|scope| account.creates_dependents(owner, scope)),
            _ => dependents.iter().any(|it| account.may_anywhere(&["create"], it)),
        };
        let affinity =
            account.scopes().map(|scope| account.affinity(owner, creates, scope)).max()?;
        // Rules for the owner's status or finalizers say more than the name of an image.
        let runs =
            if runs == Runs::Unlikely && affinity.manages_owner { Runs::Perhaps } else { runs };
        let (rank, reads_owner) = (Rank { runs, affinity }, account.may_anywhere(READ, owner));
        (creates || !dependents.is_empty()).then_some(Self { account, rank, reads_owner })
    }
}
