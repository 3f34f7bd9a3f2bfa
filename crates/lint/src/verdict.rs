//! Weighs the guesses and the dead rules of one installation against the evidence.

use std::collections::BTreeSet;

use owner_references_policy::text::printable;
use ownerrefs_model::{
    kinds::GroupResource,
    report::{Evidence, Finding, Id, Likelihood, MissingGrant, Origin, Subject},
};

use crate::{
    accounts::{Account, Accounts, Provenance},
    audit_log::Tally,
    code::{Code, Runs},
    dead_rules::{self, DeadRule},
    guesses::{self, Guess},
    needs::{Act, Needs},
    remarks::{Doubts, Remarks},
    stored::ClusterObjects,
};

pub struct Verdict<'a> {
    pub accounts: &'a Accounts<'a>,
    pub code: &'a [Code<'a>],
    pub doubts: Doubts,
    pub cluster: Option<&'a ClusterObjects<'a>>,
    pub log: Option<&'a Tally>,
}

impl Verdict<'_> {
    pub fn findings(&self, mut needs: Needs, remarks: &mut Remarks) -> Vec<Finding> {
        for account in self.accounts.all.iter().filter(|account| account.is_service_account()) {
            self.weigh_guesses(account, &mut needs, remarks);
        }
        let (mut findings, mut explained) = (Vec::new(), BTreeSet::new());
        for dead in dead_rules::find(self.accounts) {
            // A dead rule shows where the mistake is, so it replaces the findings that it causes.
            let act = Act::Blocks(dead.owner.clone());
            explained.extend(dead.finding.grants.iter().map(|it| (it.user.clone(), act.clone())));
            findings.push(self.weigh_dead_rule(dead, &needs));
        }
        if let Some(log) = self.log {
            let unexplained =
                log.refused_users().into_iter().filter(|user| !needs.blocks_anything(user));
            findings.extend(unexplained.filter_map(|it| refused_write(it, log.refusals_of(it))));
            let deletions = log.deletions.iter();
            findings.extend(deletions.map(|((user, resource), it)| it.to_finding(user, resource)));
        }
        for (user, by_act) in &needs.by_user {
            let account = self.accounts.named(user);
            for (act, need) in by_act {
                let is_reported = self.reports_on(&account) || need.was_observed();
                if is_reported && !explained.contains(&(user.clone(), act.clone())) {
                    findings.extend(need.to_finding(&account, act));
                }
            }
        }
        findings
    }

    pub fn judged_users(&self) -> impl Iterator<Item = String> {
        let reported = self.accounts.all.iter().filter(|account| self.reports_on(account));
        let judged = reported.filter(|it| it.is_service_account() || self.cluster.is_some());
        let logged = self.log.into_iter().flat_map(|log| &log.judged);
        judged.map(|account| &account.user.name).chain(logged).cloned()
    }

    fn reports_on(&self, account: &Account) -> bool {
        account.provenance == Provenance::Reported
            || (self.cluster.is_some() && account.provenance == Provenance::Context)
    }

    /// Whether one of the reported accounts could be an operator's.
    pub fn has_operator(&self) -> bool {
        self.accounts.all.iter().any(|it| self.reports_on(it) && it.is_like_an_operator())
    }

    /// Whether the source is that of a controller for `owner`, and we know who makes each reference.
    fn code_covers(&self, owner: &GroupResource) -> bool {
        let blocks_nothing =
            |code: &Code| code.knowledge.is_conclusive() && code.source.references.is_empty();
        !self.doubts.unattributed_owners.contains(&owner.resource)
            && self.code.iter().any(|code| {
                code.knowledge.deals_with(owner) || (!code.was_followed() && blocks_nothing(code))
            })
    }

    /// Whether the account runs a controller for `owner`, of which everything could be followed.
    fn is_refuted_by_code(&self, account: &Account, owner: &GroupResource) -> bool {
        // The account may run a controller in another language instead.
        let has_rival = |it: &Code| !it.was_followed() && it.knowledge.deals_with(owner);
        let needed = if self.code.iter().any(has_rival) { Runs::Yes } else { Runs::Perhaps };
        self.code.iter().any(|code| code.runs_controller_of(account, owner) >= needed)
            && !self.doubts.unknown_owner.contains_key(&account.user.name)
            && !self.doubts.unattributed_owners.contains(&owner.resource)
    }

    /// Whether a cluster or its log would have shown it if `user` made blocking references to `owner`.
    fn is_refuted(&self, user: &str, owner: &GroupResource) -> bool {
        let by_cluster = self.cluster.is_some_and(|cluster| cluster.would_show(owner));
        let by_log = self.log.is_some_and(|log| log.would_show(user));
        !self.doubts.unattributed_owners.contains(&owner.resource) && (by_cluster || by_log)
    }

    fn weigh_guesses(&self, account: &Account, needs: &mut Needs, remarks: &mut Remarks) {
        let user = &account.user.name;
        let refusals = self.log.map(|log| log.refusals_of(user)).unwrap_or_default();
        if !self.reports_on(account) && refusals.is_empty() {
            return;
        }
        let mut guesses = guesses::find(account);
        guesses.retain(|guess| needs.get(user, &Act::Blocks(guess.owner.clone())).is_none());
        // A refusal that nothing else explains confirms the likeliest guesses.
        let is_unexplained = !refusals.is_empty() && !needs.blocks_anything(user);
        let confirmed =
            guesses.iter().map(|guess| guess.likelihood).max().filter(|_| is_unexplained);
        for guess in guesses {
            let name = format!("{user} ({})", guess.owner.resource);
            let is_in_input = account.installation.is_reported(guess.rule.location().as_ref());
            if Some(guess.likelihood) == confirmed {
                guess.record(account, None, needs);
            } else if self.is_refuted(user, &guess.owner) {
                remarks.refuted_guesses.extend(is_in_input.then_some(name));
            } else if self.is_refuted_by_code(account, &guess.owner) {
                remarks.unfounded_guesses.extend(is_in_input.then_some(name));
            } else if is_in_input {
                self.record_unconfirmed(account, guess, needs);
            } else if self.cluster.is_some() && guess.likelihood == Likelihood::Likely {
                remarks.untested_guesses.insert(name);
            }
        }
        needs.add_refusals(user, &refusals);
    }

    /// Records a guess that nothing confirms or refutes, with the reason why the source does not.
    fn record_unconfirmed(&self, account: &Account, guess: Guess, needs: &mut Needs) {
        let (owner, plural) = (&guess.owner, printable(&guess.owner.resource, 63));
        let read = self.code.iter().filter(|code| code.knowledge.is_conclusive());
        let own = read.clone().find(|code| code.knowledge.deals_with(owner));
        let (doubt, stands) = match (own, self.doubts.unknown_owner.get(&account.user.name)) {
            (None, _) if read.count() > 0 => (
                format!("it does not deal with {plural}, so another project's controller may"),
                false,
            ),
            (_, Some((always_blocks, location))) => (
                format!("the owner of a blocking reference at {location} could not be worked out"),
                *always_blocks || own.is_none(),
            ),
            (Some(code), None) if self.code_covers(owner) => {
                let language = code.source.language;
                let unfound =
                    format!("no blocking reference to {plural} was found in the {language} source");
                (format!("{unfound}, but a dependency or another program may make one"), false)
            }
            _ => return guess.record(account, None, needs),
        };
        let likelihood = if stands { guess.likelihood } else { Likelihood::Possible };
        Guess { likelihood, ..guess }.record(account, Some(doubt), needs);
    }

    /// Adds the evidence that the dead rule is needed, or lowers its likelihood if the source shows
    /// that it is not.
    fn weigh_dead_rule(&self, DeadRule { owner, mut finding }: DeadRule, needs: &Needs) -> Finding {
        let (act, mut is_needed) = (Act::Blocks(owner.clone()), false);
        let users: BTreeSet<_> = finding.grants.iter().map(|grant| grant.user.clone()).collect();
        for user in &users {
            let Some(need) = needs.get(user, &act) else { continue };
            let mut evidence = need.evidence();
            evidence.retain(|it| it.from != Origin::Rules);
            // A guess may carry a remark on the source, which points to no line and shows no need.
            if evidence.iter().all(|it| it.from == Origin::Source && it.location.is_none()) {
                continue;
            }
            is_needed = true;
            let likelihood = finding.likelihood.max(need.likelihood());
            finding = finding.with_likelihood(likelihood);
            finding.evidence.extend(evidence);
            let mut further = need.grants(user, &act, needs.kinds);
            further.retain(|grant| !finding.grants.iter().any(|it| includes_scope(it, grant)));
            finding.grants.extend(further);
        }
        let is_harmless =
            !is_needed && self.doubts.unknown_owner.is_empty() && self.code_covers(&owner);
        if is_harmless && !users.is_empty() {
            let plural = printable(&owner.resource, 63);
            let message =
                format!("it does no harm today: no blocking reference to {plural} is made");
            finding.evidence.push(Evidence { from: Origin::Source, message, location: None });
            finding = finding.with_likelihood(Likelihood::Possible);
        }
        finding
    }
}

fn includes_scope(wider: &MissingGrant, other: &MissingGrant) -> bool {
    wider.user == other.user && ["", &other.access.namespace].contains(&&*wider.access.namespace)
}

fn refused_write(user: &str, evidence: Vec<Evidence>) -> Option<Finding> {
    let message = format!(
        "{} may not set a blocking reference, and the log names no grant that it lacks: log its \
         writes at level Request, and check that the owner's kind is served",
        printable(user, 253)
    );
    let location = evidence.first()?.location.clone();
    let finding = Finding::new(Id::RefusedWrite, Likelihood::Certain, message, location);
    let subject = Subject { account: Some(user.into()), ..Subject::default() };
    Some(Finding { evidence, subject, ..finding })
}
