//! Evidence from an operator's source: which account runs the code that makes each blocking reference.

mod blame;
mod fit;
mod knowledge;
mod programs;
mod resolve;

use std::collections::BTreeSet;

use ownerrefs_model::{
    installation::Installation,
    kinds::{GroupResource, Kinds},
    operator_source::{Controller, OperatorSource, Reference},
};

pub use self::programs::Runs;
use self::{
    fit::{Candidate, Fit, Rank},
    knowledge::Knowledge,
    programs::Programs,
    resolve::Resolver,
};
use crate::{
    accounts::{Account, Accounts, CHANGE, Provenance},
    needs::Needs,
    remarks::Remarks,
};

/// The source of one language in one folder.
pub struct Code<'a> {
    pub source: &'a OperatorSource,
    pub knowledge: Knowledge<'a>,
    kinds: &'a Kinds,
    programs: Programs<'a>,
    /// For source that has no programs to match with images, the users that seem to run it: each
    /// writes the status of a kind that the source deals with. `None` if nothing points to a user.
    runners: Option<BTreeSet<String>>,
    /// For each reference, the rank and the name of the account that fits best in any installation.
    best_anywhere: Vec<Option<(Rank, String)>>,
}

impl<'a> Code<'a> {
    pub fn of_all(
        sources: &'a [OperatorSource],
        installations: &[Installation],
        kinds: &'a Kinds,
    ) -> Vec<Self> {
        let new = |source: &'a OperatorSource| Self {
            source,
            knowledge: Knowledge::new(source, kinds),
            kinds,
            programs: Programs::new(&source.programs, installations),
            runners: None,
            best_anywhere: vec![None; source.references.len()],
        };
        let mut all: Vec<_> = sources.iter().map(new).collect();
        let runners: Vec<_> = all.iter().map(|code| code.runners(&all, installations)).collect();
        for (code, runners) in all.iter_mut().zip(runners) {
            code.runners = runners;
            for installation in installations.iter().filter(|_| installations.len() > 1) {
                let accounts = Accounts::new(installation, kinds);
                for (fit, best) in code.fits(&accounts).iter().zip(&mut code.best_anywhere) {
                    let here =
                        fit.candidates.iter().map(|it| (it.rank, it.account.short_name().into()));
                    *best = here.chain(best.take()).max();
                }
            }
        }
        all
    }

    fn runners(&self, all: &[Self], installations: &[Installation]) -> Option<BTreeSet<String>> {
        let source = self.source;
        if source.references.is_empty() || !source.programs.is_empty() || self.was_followed() {
            return None;
        }
        // Beside a controller that was followed, other source is more often a script or a client.
        let is_own = |resource: &GroupResource| {
            self.knowledge.deals_with(resource)
                && all.iter().all(|other| other.knowledge.followed(resource).next().is_none())
        };
        let mut runners = BTreeSet::new();
        for account in installations.iter().flat_map(|it| Accounts::new(it, self.kinds).all) {
            let writes_status = |resource: &GroupResource| {
                account
                    .scopes()
                    .any(|it| account.rule_naming(CHANGE, resource, "status", it).is_some())
            };
            if account.custom_resources().any(|it| is_own(&it) && writes_status(&it)) {
                runners.insert(account.user.name.clone());
            }
        }
        (!runners.is_empty() || all.iter().any(Self::was_followed)).then_some(runners)
    }

    /// Whether values were followed through a controller. Otherwise it was only searched for forms.
    pub fn was_followed(&self) -> bool {
        !self.source.followed.is_empty()
    }

    /// Whether the account runs a controller whose references to `owner` would have been found.
    pub fn runs_controller_of(&self, account: &Account, owner: &GroupResource) -> Runs {
        let own = self.programs.of(account);
        let runs = |it: &Controller| self.programs.runs(own.as_ref(), &it.programs);
        self.knowledge.followed(owner).map(runs).max().unwrap_or(Runs::No)
    }

    pub fn judge(&self, accounts: &Accounts, needs: &mut Needs, remarks: &mut Remarks) {
        let (mut attributed, mut unattributed) = (BTreeSet::new(), BTreeSet::new());
        for (fit, best) in self.fits(accounts).iter().zip(&self.best_anywhere) {
            let location = fit.reference.place.clone();
            let Some(owner) = &fit.owner else {
                let doubt = (fit.reference.always_blocks, location.clone());
                for Candidate { account, .. } in &fit.candidates {
                    let known = needs.doubts.unknown_owner.entry(account.user.name.clone());
                    let known = known.or_insert_with(|| doubt.clone());
                    *known = doubt.clone().max(known.clone());
                }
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
                    && best.iter().any(|(best, name)| best > rank && name != account.short_name())
            };
            let makers: Vec<_> = fit.candidates.iter().filter(|it| !is_outranked(it)).collect();
            blame::record(fit, owner, &makers, needs);
        }
        needs.doubts.unattributed_owners.extend(&unattributed - &attributed);
    }

    fn fits<'b>(&self, accounts: &'b Accounts) -> Vec<Fit<'b>>
    where
        'a: 'b,
    {
        let resolver = Resolver::new(accounts.installation, self.kinds);
        let operators = accounts.all.iter().filter(|it| it.is_service_account());
        let operators = operators.filter(|it| it.provenance > Provenance::Default);
        let operators: Vec<_> = operators.map(|it| (it, self.programs.of(it))).collect();
        let fit = |reference: &'b Reference| {
            let runs = |account: &Account, own: &Option<_>| match &self.runners {
                Some(runners) if runners.contains(&account.user.name) => Runs::Yes,
                Some(_) => Runs::Unlikely,
                None => self.programs.runs(own.as_ref(), &reference.programs),
            };
            Fit::new(reference, &resolver, operators.iter().map(|(it, own)| (*it, runs(it, own))))
        };
        self.source.references.iter().map(fit).collect()
    }
}
