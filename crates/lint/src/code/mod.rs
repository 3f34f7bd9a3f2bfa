//! Evidence from an operator's source: which account runs the code that makes each blocking reference.

mod blame;
mod fit;
mod programs;
mod resolve;

use std::collections::{BTreeSet, HashSet};

use owner_references_policy::kinds::conventional_plural;
use ownerrefs_model::{
    installation::Installation,
    kinds::{GroupResource, Kinds},
    operator_source::{OperatorSource, Reference},
};

use self::{
    fit::{Candidate, Fit, Rank},
    programs::Programs,
    resolve::Resolver,
};
use crate::{
    accounts::{Accounts, Provenance},
    needs::Needs,
    remarks::{Doubts, Remarks},
};

pub struct Code<'a> {
    references: &'a [Reference],
    kinds: &'a Kinds,
    programs: Programs<'a>,
    /// The source's names in lower case, and their plurals. Empty unless [`Self::is_conclusive`].
    mentions: HashSet<String>,
    /// For each reference, the rank and the name of the account that fits best in any installation.
    best_anywhere: Vec<Option<(Rank, String)>>,
}

impl<'a> Code<'a> {
    pub fn new(
        source: &'a OperatorSource,
        installations: &[Installation],
        kinds: &'a Kinds,
    ) -> Self {
        let names =
            source.names.iter().filter(|_| source.has_controller && source.unreadable.is_empty());
        let mut code = Self {
            references: &source.references,
            kinds,
            programs: Programs::new(&source.programs, installations),
            mentions: names
                .flat_map(|it| [it.to_ascii_lowercase(), conventional_plural(it)])
                .collect(),
            best_anywhere: vec![None; source.references.len()],
        };
        for installation in installations.iter().filter(|_| installations.len() > 1) {
            let accounts = Accounts::new(installation);
            for (fit, best) in code.fits(&accounts).iter().zip(&mut code.best_anywhere) {
                let here =
                    fit.candidates.iter().map(|it| (it.rank, it.account.short_name().into()));
                *best = here.chain(best.take()).max();
            }
        }
        code
    }

    /// Whether the source holds a controller and was read in full, so that what it lacks is evidence.
    pub fn is_conclusive(&self) -> bool {
        !self.mentions.is_empty()
    }

    /// Whether the source is conclusive and mentions `resource`.
    pub fn deals_with(&self, resource: &GroupResource) -> bool {
        let kind = self.kinds.get(resource).map(|known| known.kind.to_ascii_lowercase());
        self.mentions.contains(kind.as_ref().unwrap_or(&resource.resource))
    }

    pub fn judge(
        &self,
        accounts: &Accounts,
        needs: &mut Needs,
        doubts: &mut Doubts,
        remarks: &mut Remarks,
    ) {
        let (mut attributed, mut unattributed) = (BTreeSet::new(), BTreeSet::new());
        for (fit, best) in self.fits(accounts).iter().zip(&self.best_anywhere) {
            let location = fit.reference.place.location();
            let Some(owner) = &fit.owner else {
                let users = fit.candidates.iter().map(|it| it.account.user.name.clone());
                doubts.unknown_owner.extend(users.map(|user| (user, location.clone())));
                remarks.unknown_owners.insert(location);
                continue;
            };
            let has_maker = !fit.candidates.is_empty();
            *remarks.is_attributed.entry(location).or_default() |= has_maker;
            let owners = if has_maker { &mut attributed } else { &mut unattributed };
            owners.insert(owner.resource.clone());
            // An installation may leave the operator out. So an account that has no workload here is
            // not blamed if a different one fits better in another installation.
            let is_outranked = |Candidate { account, rank, .. }: &Candidate| {
                !accounts.installation.workloads.contains_key(&account.user.name)
                    && best
                        .as_ref()
                        .is_some_and(|(best, name)| best > rank && name != account.short_name())
            };
            let makers: Vec<_> = fit.candidates.iter().filter(|it| !is_outranked(it)).collect();
            blame::record(fit, owner, &makers, needs);
        }
        doubts.unattributed_owners.extend(&unattributed - &attributed);
    }

    fn fits<'b>(&self, accounts: &'b Accounts) -> Vec<Fit<'b>>
    where
        'a: 'b,
    {
        let resolver = Resolver::new(accounts.installation, self.kinds);
        let operators = accounts
            .all
            .iter()
            .filter(|it| it.is_service_account() && it.provenance > Provenance::Default);
        let operators: Vec<_> = operators.map(|it| (it, self.programs.of(it))).collect();
        let fit = |reference| {
            let runners = operators
                .iter()
                .map(|(it, own)| (*it, self.programs.runs(own.as_ref(), reference)));
            Fit::new(reference, &resolver, runners)
        };
        self.references.iter().map(fit).collect()
    }
}
