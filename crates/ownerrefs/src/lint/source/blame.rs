//! What a reference takes of the accounts that make it.

use owner_references_policy::words::printable;
use ownerrefs_go_source::Reference;
use ownerrefs_model::{
    kinds::{GroupResource, Kinds},
    report::{Evidence, Likelihood, Origin},
};

use super::location;
use crate::lint::{
    accounts::{Account, WRITE},
    needs::{Act, Needs, Sign},
};

/// A reference whose owner is known.
pub struct Found<'a> {
    pub reference: &'a Reference,
    pub owner: &'a GroupResource,
    pub dependents: &'a [GroupResource],
    pub kinds: &'a Kinds,
}

impl Found<'_> {
    pub fn blame(&self, makers: &[(&Account, Likelihood)], needs: &mut Needs) {
        let blocks = Act::Blocks(self.owner.clone());
        let holds = |account: &Account| {
            account.scopes().any(|it| account.covers(&blocks.access(self.kinds, it)))
        };
        let holders: Vec<_> =
            makers.iter().map(|(account, _)| *account).filter(|it| holds(it)).collect();
        for &(account, likelihood) in makers {
            // Of two that fit alike, the one with the grant is the one that needs it. A namesake is a copy.
            let is_explained =
                !holds(account) && holders.iter().any(|it| it.short_name() != account.short_name());
            if is_explained {
                continue;
            }
            let mut written = self.dependents.to_vec();
            written.retain(|dependent| account.may_anywhere(WRITE, dependent));
            if needs.wherever_bound(account, &blocks, &written, self.kinds) {
                // A built-in owner is often the operator's own Deployment or Pod, in its own namespace.
                let is_local = self.owner.is_built_in()
                    && holds(account)
                    && !written.iter().any(|it| self.kinds.is_cluster_scoped(it));
                let likelihood = if is_local { Likelihood::Possible } else { likelihood };
                let claim =
                    format!("makes {} blocking owners", printable(&self.owner.resource, 63));
                self.show(needs, (account, &blocks), likelihood, claim);
            }
            // If it cannot create the dependent, it must be adding the reference to one that exists.
            if let [dependent] = &written[..]
                && !account.may_anywhere(&["create"], dependent)
            {
                let adopts = Act::ChangesOwners(dependent.clone(), String::new());
                if needs.wherever_bound(account, &adopts, &written, self.kinds) {
                    let claim =
                        format!("gives existing {} an owner", printable(&dependent.resource, 63));
                    self.show(needs, (account, &adopts), likelihood, claim);
                }
            }
        }
    }

    fn show(
        &self,
        needs: &mut Needs,
        (account, act): (&Account, &Act),
        likelihood: Likelihood,
        claim: String,
    ) {
        let Reference { place, made_at, always_blocks, .. } = self.reference;
        let name = |resource: &GroupResource| {
            printable(self.kinds.get(resource).map_or(&resource.resource, |known| &known.kind), 63)
        };
        let mut message = format!("a reference to {}", name(self.owner));
        if let [dependent] = self.dependents {
            message += &format!(" is set on {}", name(dependent));
        } else {
            message += " is made";
        }
        message += if *always_blocks { ", and it blocks" } else { ", and it blocks on some paths" };
        if made_at != place {
            message += &format!(", through {}", location(made_at));
        }
        let evidence = Evidence { from: Origin::Source, message, location: Some(location(place)) };
        let sign = || Sign { likelihood, claim, evidence, object: None };
        needs.of(account, act).shown_by(Origin::Source, likelihood, sign);
    }
}
