//! How far a terminating object is into its grace period.

use jiff::{SignedDuration, Timestamp};
use ownerrefs_model::{
    kinds::names::{NAMESPACE, POD},
    snapshot::Object,
};

/// `deletionTimestamp` is the end of the grace period, not the time of the request.
fn period_ends(object: &Object) -> Option<Timestamp> {
    object.metadata.deletion_timestamp.as_ref()?.parse().ok()
}

pub fn has_period(object: &Object) -> bool {
    object.metadata.deletion_grace_period_seconds != Some(0)
}

pub fn is_within_period(object: &Object, now: Timestamp) -> bool {
    has_period(object) && period_ends(object).is_some_and(|end| now < end)
}

/// How long ago the deletion was asked for. An unreadable time counts as long ago.
pub fn terminating_for(object: &Object, now: Timestamp) -> SignedDuration {
    let grace = object.metadata.deletion_grace_period_seconds.unwrap_or_default();
    period_ends(object).map_or(SignedDuration::MAX, |end| {
        let age = now.duration_since(end).saturating_add(SignedDuration::from_secs(grace));
        // The API server's clock may be ahead of ours.
        age.max(SignedDuration::ZERO)
    })
}

/// Whether the API server answers another DELETE of a terminating object without changing its cascade.
pub fn ignores_second_delete(object: &Object) -> bool {
    object.is(NAMESPACE) || (object.is(POD) && has_period(object))
}

/// Whether `dependent` was created after the deletion of `owner` was asked for.
pub fn is_newer_than_deletion(dependent: &Object, owner: &Object) -> bool {
    let created = dependent.created.as_ref().and_then(|time| time.parse::<Timestamp>().ok());
    period_ends(owner).zip(created).is_some_and(|(deleted, created)| created > deleted)
}

/// Whether `time` is known to lie before the deletion of `object` was asked for.
pub fn is_before_deletion(time: &str, object: &Object) -> bool {
    let grace = object.metadata.deletion_grace_period_seconds.unwrap_or_default();
    let times = period_ends(object).zip(time.parse::<Timestamp>().ok());
    times.is_some_and(|(end, time)| end.duration_since(time) > SignedDuration::from_secs(grace))
}
