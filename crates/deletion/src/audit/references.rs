//! References that the garbage collector cannot honour, and how sure the input makes each fault.

use owner_references_policy::{
    kinds::{built_in, split_api_version},
    object::OwnerReference,
    text::printable,
};
use ownerrefs_model::{
    report::{Finding, Id, Likelihood, Likelihood::*},
    snapshot::{Fault, Scope, Snapshot, collector},
    words::owner_in_words,
};

use super::{advice, advisor::Advisor, diagnosis::Diagnosis, wording};
use crate::{
    forecast::{Reason, going},
    kept,
    steps::Rank,
};

pub struct BadReference<'a> {
    /// The object that holds the reference.
    pub index: usize,
    pub reference: &'a OwnerReference,
    fault: Fault,
    problem: Problem,
}

/// A finding's id and likelihood, and the words that follow the owner's name.
type Problem = (Id, Likelihood, String);

impl BadReference<'_> {
    /// Whether the fault rests on an owner's absence from a list.
    pub fn is_about_absence(&self) -> bool {
        matches!(self.fault, Fault::OwnerMissing | Fault::OwnerRecreated)
    }

    pub(super) fn into_finding(self, diagnosis: &Diagnosis, advisor: &mut Advisor) -> Finding {
        let (graph, object) = (advisor.graph, &advisor.graph[self.index]);
        let owners = object.references().len();
        let is_first = std::ptr::eq(self.reference, &object.references()[0]);
        let is_garbage = (self.is_about_absence() && owners == 1)
            || (is_first && advisor.forecaster.is_garbage(self.index));
        let held_by = if is_garbage { diagnosis.of_garbage(self.index) } else { Vec::new() };
        let (id, likelihood, why) = self.problem;
        // An owner that the files merely leave out puts nothing at risk, unless a step acts on that.
        let is_at_risk = is_garbage && (likelihood > Possible || !held_by.is_empty());
        let awaits_its_crd = self.fault == Fault::KindNotServed
            && owners == 1
            && kept::is_gone(graph, self.index, self.reference)
            && !advisor.lost_with(self.index).is_empty();
        let mut steps = advice::steps(graph, advisor.kubectl, &held_by);
        if awaits_its_crd {
            let warning =
                "If that kind is served again, the garbage collector deletes the object at once.";
            steps.push(Rank::Warn.say(warning));
        }
        let is_at_risk = is_at_risk || awaits_its_crd;
        let ending = Vec::from_iter(is_at_risk.then(|| going(self.index, Reason::Collected)));
        let (outcome, owner) = (self.fault.outcome(owners), owner_in_words(self.reference));
        let message = format!("{} {outcome}: its owner {owner} {why}", object.name());
        let finding = graph.finding(self.index, id, likelihood, message);
        let held_by = wording::lines(graph, &held_by);
        advisor.advise(Finding { held_by, ..finding }, steps, ending)
    }
}

pub fn bad_references<'a>(
    snapshot: &'a Snapshot,
    scope: &Scope,
) -> impl Iterator<Item = BadReference<'a>> {
    scope.objects(snapshot).flat_map(move |(index, object)| {
        object.references().iter().filter_map(move |reference| {
            let fault = snapshot.owner(object.as_dependent(), reference).err()?.fault;
            let problem = problem(snapshot, &object.namespace, reference, fault)?;
            let is_cleared = snapshot.coverage.cleared.contains(&(index, reference.clone()));
            (!is_cleared).then_some(BadReference { index, reference, fault, problem })
        })
    })
}

/// `None` if what could not be read leaves the fault unproven.
fn problem(
    snapshot: &Snapshot,
    namespace: &str,
    reference: &OwnerReference,
    fault: Fault,
) -> Option<Problem> {
    let is_listed = snapshot.has_listed(reference, namespace);
    let (likelihood, why) = match fault {
        Fault::KindNotServed => return unknown_kind(snapshot, reference),
        Fault::UidOfAnother => {
            let holder = &snapshot[snapshot.with_uid(&reference.uid)?];
            let elsewhere = collector::in_another_namespace(reference, namespace, holder);
            (Certain, elsewhere.unwrap_or_else(|| format!("has the UID of {}", holder.name())))
        }
        Fault::OwnerMissing => match (snapshot.is_live, is_listed) {
            (false, true) => (Likely, "is not in the files".into()),
            (false, false) => {
                (Possible, "is not in the files, nor is any other of its kind".into())
            }
            (true, false) => return None,
            _ if snapshot.has_listed(reference, "") => (Certain, collector::cause(fault).into()),
            _ => (Certain, collector::missing_from(namespace)),
        },
        _ => (Certain, collector::cause(fault).into()),
    };
    Some((fault.into(), likelihood, why))
}

fn unknown_kind(snapshot: &Snapshot, reference: &OwnerReference) -> Option<Problem> {
    let api_version = printable(&reference.api_version, 253);
    let Some((group, _)) = split_api_version(&reference.api_version) else {
        let why = format!("has the invalid apiVersion \"{api_version}\"");
        return Some((Id::InvalidApiVersion, Certain, why));
    };
    let holder = snapshot.with_uid(&reference.uid).map(|index| &snapshot[index]);
    let (likelihood, why) = if snapshot.proves_unserved(reference) {
        (Certain, "is not served")
    } else if snapshot.is_live {
        return None;
    } else if holder
        .is_some_and(|it| it.group() != group || !it.kind.eq_ignore_ascii_case(&reference.kind))
    {
        // Served or not, no object of that kind has the UID.
        (Certain, "the files do not define")
    } else {
        (Possible, "the files do not define")
    };
    let served = snapshot.kinds.find((group, &reference.kind));
    let meant = served.map(|served| (served.api_version(), served.kind.clone()));
    let meant = meant.or(holder.map(|it| (it.api_version.to_string(), it.kind.to_string())));
    let misspelt = built_in::misspelling(&reference.kind, Some(group));
    let meant = meant.or(misspelt.map(|it| (it.api_version, it.kind)));
    let hint = meant.map(|(api_version, kind)| {
        format!(" (did you mean {} {}?)", printable(&api_version, 253), printable(&kind, 63))
    });
    let why = format!("is of a kind that {why} in {api_version}{}", hint.unwrap_or_default());
    Some((Id::OwnerKindNotServed, likelihood, why))
}
