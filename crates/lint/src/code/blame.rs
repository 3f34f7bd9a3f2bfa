//! Records the permissions that the makers of a reference lack.

use owner_references_policy::text::printable;
use ownerrefs_model::{
    kinds::{GroupResource, Kinds},
    operator_source::Reference,
    report::{Evidence, Likelihood, Origin},
};

use super::fit::{Candidate, Fit};
use crate::{
    accounts::{Account, WRITE},
    needs::{Act, Clue, Needs},
};

pub fn record(fit: &Fit, owner: &GroupResource, makers: &[&Candidate], needs: &mut Needs) {
    let kinds = needs.kinds;
    let is_permitted =
        |it: &Account| it.scopes().any(|scope| it.covers(&kinds.finalizers(owner, scope)));
    let permitted: Vec<_> =
        makers.iter().map(|it| it.account).filter(|it| is_permitted(it)).collect();
    for maker in makers {
        let (account, likelihood) = (maker.account, fit.likelihood(maker));
        // If two accounts fit equally well and one already has the permission, assume that it runs this code.
        if !is_permitted(account)
            && permitted.iter().any(|it| it.short_name() != account.short_name())
        {
            continue;
        }
        let mut written = fit.dependents.clone();
        written.retain(|dependent| account.may_anywhere(WRITE, dependent));
        let mut record = |act, likelihood, claim| {
            if needs.add_all(account, &act, &written) {
                let evidence = evidence(fit, owner, kinds);
                needs.entry(account, &act).add(Clue { likelihood, claim, evidence, object: None });
            }
        };

        // A built-in owner is often the operator's own Deployment or Pod, so one namespace may be enough.
        let may_suffice = owner.is_built_in()
            && is_permitted(account)
            && !written.iter().any(|it| kinds.is_cluster_scoped(it));
        let claim = format!("makes {} blocking owners", printable(&owner.resource, 63));
        let lowered = if may_suffice { Likelihood::Possible } else { likelihood };
        record(Act::Blocks(owner.clone()), lowered, claim);
        // If it cannot create the dependent, it must be adding the reference to one that exists.
        if let [dependent] = &written[..]
            && !account.may_anywhere(&["create"], dependent)
        {
            let claim = format!("gives existing {} an owner", printable(&dependent.resource, 63));
            record(Act::ChangesOwners(dependent.clone(), String::new()), likelihood, claim);
        }
    }
}

fn evidence(fit: &Fit, owner: &GroupResource, kinds: &Kinds) -> Evidence {
    let Reference { place, made_at, always_blocks, .. } = fit.reference;
    let name =
        |it: &GroupResource| printable(kinds.get(it).map_or(&it.resource, |known| &known.kind), 63);
    let mut message = match &fit.dependents[..] {
        [dependent] => format!("a reference to {} is set on {}", name(owner), name(dependent)),
        _ => format!("a reference to {} is made", name(owner)),
    };
    message += if *always_blocks { ", and it blocks" } else { ", and it blocks on some paths" };
    if made_at != place {
        message += &format!(", through {made_at}");
    }
    Evidence { from: Origin::Source, message, location: Some(place.clone()) }
}
