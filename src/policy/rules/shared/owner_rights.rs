//! Whether a user may block the deletion of some owners, in as few questions as will tell.

use super::Context;
use crate::{
    cluster::{Access, Cluster, Inquiry, Unanswered, User},
    kinds::{Guess, Mapping, Resolution, other_plurals, owner_api},
    object::{OwnerReference, by_kind},
    policy::finding::{Cause, Grant, NearMiss, Owners},
};

/// How to do without the right.
pub const WAY_OUT: &str = ", or set blockOwnerDeletion to false";

/// Up to this many owners of a kind are asked about one by one, exactly as the plugin asks.
const ASKED_BY_NAME: usize = 3;
/// Reviews kept for the wildcard question, `changeOwners` and `finalizers`.
const RESERVED_REVIEWS: usize = 3;

type Objections = Vec<(Owners, Cause)>;

/// The owners that `user` may not block, or may not be known to, with the cause.
pub async fn objections<C: Cluster>(
    context: &mut Context<'_, C>,
    user: &User,
    references: Vec<&OwnerReference>,
) -> Objections {
    let mut objections = Vec::new();
    for references in by_kind(references) {
        let before = objections.len();
        objections.extend(check_kind(context, user, Owners::of(&references)).await);
        // The plugin asks this first. We ask it only after an objection, so that a permitted
        // write costs one access review and not two.
        if before == 0
            && !objections.is_empty()
            && context.inquiry.may(user, &finalize_anything()).await == Ok(true)
        {
            return Vec::new();
        }
    }
    if !objections.is_empty()
        && let Err(unanswered) = context.inquiry.may(user, &finalize_anything()).await
    {
        for (_, cause) in &mut objections {
            if matches!(cause, Cause::NotPermitted(_) | Cause::KindNotServed(_)) {
                *cause = cause_of(unanswered.clone(), user);
            }
        }
    }
    objections
}

async fn check_kind<C: Cluster>(
    context: &mut Context<'_, C>,
    user: &User,
    owners: Owners,
) -> Objections {
    let resolution = match context.resolve(&owners.api_version, &owners.kind).await {
        Ok(resolution) => resolution,
        Err(unanswered) => return vec![(owners, cause_of(unanswered, user))],
    };
    let (Mapping { resource, namespaced, list_of }, guess) = match resolution {
        Resolution::Known(mapping) => (mapping, None),
        Resolution::Guessed(resource, refusal) => {
            let guess = if refusal.is_some() { Guess::NotGranted } else { Guess::NotListed };
            // A cluster-wide grant also answers a question about one namespace.
            (Mapping { resource, namespaced: true, list_of: None }, Some(guess))
        }
        Resolution::NotServed(meant) => return vec![(owners, Cause::KindNotServed(meant))],
    };
    let (group, version) = owner_api(&owners.api_version).unwrap_or_default();
    let mut access = Access {
        verb: "update".into(),
        group: group.into(),
        version: version.unwrap_or_default().into(),
        resource,
        subresource: "finalizers".into(),
        namespace: if namespaced { context.request.namespace.clone() } else { String::new() },
        name: String::new(),
    };
    if guess == Some(Guess::NotGranted)
        && let Some(plural) = granted_plural(&mut context.inquiry, user, &owners, &access).await
    {
        access.resource = plural;
    }
    let (name, near_miss) = (user.name.clone(), list_of.map(NearMiss::ListKind));
    let grant = Grant { user: name, access, guess, near_miss };
    check_names(&mut context.inquiry, user, owners, Box::new(grant)).await
}

/// The first likely plural under which `user` may block one of `owners`. Kubewarden's default server may read no
/// CustomResourceDefinition, and an irregular plural must not get a permitted write refused there.
async fn granted_plural<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    user: &User,
    owners: &Owners,
    conventional: &Access,
) -> Option<String> {
    let mut access = Access { name: owners.names.first()?.clone(), ..conventional.clone() };
    let mut others = other_plurals(&owners.kind).into_iter();
    while inquiry.reviews_left() > RESERVED_REVIEWS + ASKED_BY_NAME {
        if inquiry.may(user, &access).await.ok()? {
            return Some(access.resource);
        }
        access.resource = others.next()?;
    }
    None
}

async fn check_names<C: Cluster>(
    inquiry: &mut Inquiry<'_, C>,
    user: &User,
    owners: Owners,
    grant: Box<Grant>,
) -> Objections {
    let spare = |inquiry: &Inquiry<C>| inquiry.reviews_left().saturating_sub(RESERVED_REVIEWS);
    let named = |name: &str| Access { name: name.into(), ..grant.access.clone() };
    let mut to_ask = owners.names.as_slice();
    if to_ask.len().min(ASKED_BY_NAME) > spare(inquiry) {
        return vec![(owners, cause_of(Unanswered::OverLimit, user))];
    }
    if to_ask.len() > ASKED_BY_NAME {
        let first = named(to_ask.first().map_or("", String::as_str));
        match inquiry.may(user, &grant.access).await {
            // `resourceNames: [""]` also matches a question with no name, so confirm with one.
            Ok(true) if inquiry.may(user, &first).await != Ok(false) => {
                to_ask = to_ask.get(..1).unwrap_or_default();
            }
            Ok(_) if to_ask.len() > spare(inquiry) => {
                return vec![(owners, Cause::TooManyQuestions(Some(grant)))];
            }
            Ok(_) => {}
            Err(unanswered) => return vec![(owners, cause_of(unanswered, user))],
        }
    }
    let (mut refused, mut unchecked, mut failure) = (Vec::new(), Vec::new(), None);
    for name in to_ask {
        match inquiry.may(user, &named(name)).await {
            Ok(true) => {}
            Ok(false) => refused.push(name.clone()),
            Err(unanswered) => {
                unchecked.push(name.clone());
                failure.get_or_insert(unanswered);
            }
        }
    }
    let of = |names| Owners { names, ..owners.clone() };
    let refusal = (!refused.is_empty()).then(|| (of(refused), Cause::NotPermitted(grant)));
    refusal.into_iter().chain(failure.map(|it| (of(unchecked), cause_of(it, user)))).collect()
}

/// Whoever has this right passes whatever the kinds are, so it is the cure when there are too many.
fn finalize_anything() -> Access {
    let [verb, group, version, resource, subresource, namespace, name] =
        ["update", "*", "*", "*", "finalizers", "", "*"].map(String::from);
    Access { verb, group, version, resource, subresource, namespace, name }
}

fn cause_of(unanswered: Unanswered, user: &User) -> Cause {
    match unanswered {
        Unanswered::Host(..) => unanswered.into(),
        Unanswered::OverLimit => {
            Cause::TooManyQuestions(Some(Box::new(Grant::new(&user.name, finalize_anything()))))
        }
    }
}
