//! Weighs the guesses and the dead rules of one installation against the evidence.

use std::collections::BTreeSet;

use owner_references_policy::{cluster::User, words::printable};
use ownerrefs_model::{
    kinds::{GroupResource, Kinds},
    report::{Evidence, Finding, Id, Likelihood, Origin, Subject},
};

use super::{
    accounts::{Account, Directory, Standing},
    audit_log::Tally,
    cluster::Observed,
    dead_rules::{self, DeadRule},
    guesses::{self, Guess},
    needs::{Act, Needs, Sign},
    source::{Doubts, Source},
};

/// All that was read besides the manifests.
pub struct Sources<'a> {
    pub kinds: &'a Kinds,
    pub code: &'a [Source],
    pub doubts: &'a Doubts,
    pub cluster: Option<&'a Observed>,
    pub log: Option<&'a Tally>,
}

/// What became of the guesses, each as an account and a resource.
#[derive(Default)]
pub struct Fates {
    /// Evidence that would have borne them out was read, and did not.
    pub removed: BTreeSet<String>,
    /// Those about a cluster's accounts that the cluster cannot speak to.
    pub untested: BTreeSet<String>,
}

impl Sources<'_> {
    /// Whether the account is one to report on.
    pub fn judges(&self, account: &Account) -> bool {
        account.standing == Standing::Reported
            || (self.cluster.is_some() && account.standing == Standing::Context)
    }

    /// Whether source that deals with `owner` was read, and leaves nothing open about `user`.
    fn is_settled_by_code(&self, owner: &GroupResource, user: Option<&str>) -> bool {
        let is_open = user.map_or(!self.doubts.unknown_owner.is_empty(), |user| {
            self.doubts.unknown_owner.contains_key(user)
        });
        !is_open
            && !self.doubts.unclaimed.contains(&owner.resource)
            && self.code.iter().any(|source| source.deals_with(owner, self.kinds))
    }

    fn is_refuted(&self, account: &Account, owner: &GroupResource) -> bool {
        if self.doubts.unclaimed.contains(&owner.resource) {
            return false;
        }
        self.is_settled_by_code(owner, Some(&account.user.name))
            || self.cluster.is_some_and(|it| it.is_complete && it.in_use.contains(owner))
            || self.log.is_some_and(|log| log.has_watched(&account.user.name))
    }

    fn weigh_guesses(&self, account: &Account, needs: &mut Needs, fates: &mut Fates) {
        let refusals = self.log.map(|log| log.refusals_of(&account.user.name)).unwrap_or_default();
        if !self.judges(account) && refusals.is_empty() {
            return;
        }
        let mut guesses = guesses::find(account, self.kinds);
        guesses.retain(|guess| !needs.has(account, &Act::Blocks(guess.owner.clone())));
        // A refusal that nothing else explains bears out the best guess.
        let is_unexplained = !refusals.is_empty() && !needs.blocks_anything(account);
        let best = guesses.iter().map(|guess| guess.likelihood).max().filter(|_| is_unexplained);
        for guess in guesses {
            let name = format!("{} ({})", account.user.name, guess.owner.resource);
            let is_in_input = guess.granted.location().is_some_and(|it| account.is_reported(&it));
            if Some(guess.likelihood) == best {
                self.keep(account, &guess, guess.likelihood, &[], needs);
            } else if self.is_refuted(account, &guess.owner) {
                fates.removed.extend(is_in_input.then_some(name));
            } else if is_in_input {
                let (likelihood, doubt) = self.as_the_code_leaves(account, &guess);
                let doubt =
                    doubt.map(|message| Evidence { from: Origin::Source, message, location: None });
                self.keep(account, &guess, likelihood, doubt.as_slice(), needs);
            } else if self.cluster.is_some() && guess.likelihood == Likelihood::Likely {
                fates.untested.insert(name);
            }
        }
        needs.bear_out(account, &refusals);
    }

    /// How likely a guess is that the source does not settle, and why it does not.
    fn as_the_code_leaves(&self, account: &Account, guess: &Guess) -> (Likelihood, Option<String>) {
        let is_foreign = self.code.iter().any(Source::is_telling)
            && !self.code.iter().any(|source| source.deals_with(&guess.owner, self.kinds));
        if is_foreign {
            let plural = printable(&guess.owner.resource, 63);
            let doubt =
                format!("it does not deal with {plural}, so another project's controller may");
            return (Likelihood::Possible, Some(doubt));
        }
        let doubt = self.doubts.unknown_owner.get(&account.user.name).map(|location| {
            format!("the owner of a blocking reference at {location} could not be worked out")
        });
        (guess.likelihood, doubt)
    }

    fn keep(
        &self,
        account: &Account,
        guess: &Guess,
        likelihood: Likelihood,
        support: &[Evidence],
        needs: &mut Needs,
    ) {
        let act = Act::Blocks(guess.owner.clone());
        let is_first = !needs.has(account, &act);
        let need = needs.of(account, &act);
        need.lacks(account, &act, &act.access(self.kinds, guess.scope));
        if is_first {
            let sign = guess.sign(likelihood);
            for evidence in support.iter().cloned().chain([sign.evidence]) {
                let claim = sign.claim.clone();
                need.shown_by(evidence.from, likelihood, || Sign {
                    likelihood,
                    claim,
                    evidence,
                    object: None,
                });
            }
        }
    }

    /// A dead rule says where to mend, so it takes the place of the findings that it explains.
    fn weigh_dead_rule(
        &self,
        dead: DeadRule,
        needs: &Needs,
        explained: &mut BTreeSet<(String, Act)>,
    ) -> Finding {
        let (DeadRule { owner, mut entry }, mut is_borne_out) = (dead, false);
        let act = Act::Blocks(owner.clone());
        for user in entry.grants.iter().map(|grant| grant.user.clone()).collect::<BTreeSet<_>>() {
            let Some(need) = needs.get(&user, &act) else { continue };
            let evidence: Vec<_> =
                need.evidence().into_iter().filter(|it| it.from != Origin::Rules).collect();
            if !evidence.is_empty() {
                is_borne_out = true;
                let likelihood = entry.likelihood.max(need.likelihood());
                entry = entry.with_likelihood(likelihood);
                entry.evidence.extend(evidence);
                let mut wider = need.grants(&user, &act, self.kinds);
                wider.retain(|wider| {
                    !entry.grants.iter().any(|it| {
                        it.user == user
                            && ["", &wider.access.namespace].contains(&&*it.access.namespace)
                    })
                });
                entry.grants.extend(wider);
            }
            explained.insert((user, act.clone()));
        }
        if !is_borne_out && !entry.grants.is_empty() && self.is_settled_by_code(&owner, None) {
            let message = format!(
                "it does no harm today: no blocking reference to {} is made",
                printable(&owner.resource, 63)
            );
            entry.evidence.push(Evidence { from: Origin::Source, message, location: None });
            entry = entry.with_likelihood(Likelihood::Possible);
        }
        entry
    }

    pub fn findings(
        &self,
        directory: &Directory,
        accounts: &[Account],
        mut needs: Needs,
        fates: &mut Fates,
    ) -> Vec<Finding> {
        for account in accounts.iter().filter(|account| account.is_service_account()) {
            self.weigh_guesses(account, &mut needs, fates);
        }
        let mut explained = BTreeSet::new();
        let dead = dead_rules::find(directory.installation, accounts, self.kinds).into_iter();
        let mut findings: Vec<_> =
            dead.map(|dead| self.weigh_dead_rule(dead, &needs, &mut explained)).collect();

        let refused = self.log.iter().flat_map(|log| log.refusals.keys().map(|(user, ..)| user));
        for user in refused.collect::<BTreeSet<_>>() {
            if !needs.blocks_anything(&directory.account(User::with_implicit_groups(user))) {
                findings.extend(
                    self.log.and_then(|log| unexplained_refusal(user, log.refusals_of(user))),
                );
            }
        }
        for (user, by_act) in needs.into_users() {
            let account = directory.account(User::with_implicit_groups(&user));
            for (act, need) in by_act {
                let is_ours = self.judges(&account) || need.was_observed();
                if is_ours && !explained.contains(&(user.clone(), act.clone())) {
                    findings.extend(need.into_entry(&account, &act, self.kinds));
                }
            }
        }
        findings
    }
}

fn unexplained_refusal(user: &str, evidence: Vec<Evidence>) -> Option<Finding> {
    let message = format!(
        "{} may not set a blocking reference, and the log names no grant that it lacks: log its \
         writes at level Request, and check that the owner's kind is served",
        printable(user, 253)
    );
    let location = evidence.first()?.location.clone();
    let subject = Subject { account: Some(user.into()), ..Subject::default() };
    Some(Finding {
        subject,
        evidence,
        ..Finding::new(Id::RefusedWrite, Likelihood::Certain, message, location)
    })
}
