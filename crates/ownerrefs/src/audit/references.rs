//! References that the garbage collector cannot honour, and how sure the input makes each fault.

use owner_references_policy::{
    garbage_collector::Fault,
    kinds::{built_in, group_of, split_api_version},
    object::OwnerReference,
    words::printable,
};
use ownerrefs_kube::Live;

use super::causes::Causes;
use crate::{
    deletion::{graph::Graph, steps::in_order},
    inventory::{Inventory, Object, fetch_metadata},
    report::{Entry, Likelihood, owner_in_words},
};

pub struct BadReference<'a> {
    index: usize,
    object: &'a Object,
    reference: &'a OwnerReference,
    fault: Fault,
    problem: Problem,
}

/// How a fault is reported.
struct Problem {
    id: &'static str,
    likelihood: Likelihood,
    /// Follows the owner's name.
    why: String,
}

impl BadReference<'_> {
    pub fn into_entry(self, causes: &mut Causes) -> Entry {
        let is_garbage =
            self.is_about_absence() && self.object.metadata.owner_references.len() == 1;
        let held_by = if is_garbage { causes.of_garbage(self.index) } else { Vec::new() };
        let next_steps = in_order(std::mem::take(&mut causes.steps));
        let Self { object, reference, fault, problem: Problem { id, likelihood, why }, .. } = self;
        let outcome = fault.outcome(object.metadata.owner_references.len());
        let owner = owner_in_words(reference);
        let message = format!("{} {outcome}: its owner {owner} {why}", object.name());
        Entry { held_by, next_steps, ..object.entry(id, likelihood, message) }
    }

    fn is_about_absence(&self) -> bool {
        matches!(self.fault, Fault::OwnerMissing | Fault::OwnerRecreated)
    }

    /// The lists were made one after another, so an owner may have come since, or both may have gone.
    pub async fn still_holds(&self, live: &Live, inventory: &Inventory) -> bool {
        if !self.is_about_absence() {
            return true;
        }
        let Self { object, reference, .. } = *self;
        let fetch =
            async |kind, name| fetch_metadata(live, inventory, kind, &object.namespace, name).await;
        let owner =
            fetch((group_of(&reference.api_version), &reference.kind), &reference.name).await;
        if owner.flatten().is_some_and(|owner| owner.uid == reference.uid) {
            return false;
        }
        let dependent = fetch(object.group_and_kind(), &object.metadata.name).await;
        dependent
            .is_none_or(|found| found.is_some_and(|now| now.owner_references.contains(reference)))
    }
}

pub fn faults<'a>(graph: &'a Graph) -> impl Iterator<Item = BadReference<'a>> {
    graph.inventory.reported().flat_map(move |(index, object)| {
        object.metadata.owner_references.iter().filter_map(move |reference| {
            let fault = graph.owner(index, reference).err()?;
            Some(BadReference {
                index,
                object,
                reference,
                fault,
                problem: problem(graph, index, reference, fault)?,
            })
        })
    })
}

fn certain(id: &'static str, why: impl Into<String>) -> Option<Problem> {
    Some(Problem { id, likelihood: Likelihood::Certain, why: why.into() })
}

/// `None` if what could not be read leaves the fault unproven.
fn problem(
    graph: &Graph,
    index: usize,
    reference: &OwnerReference,
    fault: Fault,
) -> Option<Problem> {
    match fault {
        Fault::KindNotServed => unknown_kind(graph, reference),
        Fault::NamespacedOwner => {
            certain("namespacedOwner", "is namespaced, and the object is cluster-scoped")
        }
        Fault::SelfReference => certain("selfReference", "is the object itself"),
        Fault::ListType => certain("ownerMissing", "is a list, which cannot be an owner"),
        Fault::UidOfAnother => certain(
            "ownerMismatch",
            format!("has the UID of {}", graph.with_uid(&reference.uid)?.name()),
        ),
        Fault::OwnerRecreated => {
            certain("ownerRecreated", "has another UID, as if recreated under the same name")
        }
        Fault::OwnerMissing => {
            let (likelihood, why) =
                match (graph.inventory.is_live, graph.has_listed_owner(index, reference)) {
                    (true, true) => (Likelihood::Certain, "does not exist"),
                    (true, false) => return None,
                    (false, true) => (Likelihood::Likely, "is not in the files"),
                    (false, false) => {
                        (Likelihood::Possible, "is not in the files, nor is any other of its kind")
                    }
                };
            Some(Problem { id: "ownerMissing", likelihood, why: why.into() })
        }
    }
}

fn unknown_kind(graph: &Graph, reference: &OwnerReference) -> Option<Problem> {
    let api_version = printable(&reference.api_version, 253);
    let Some((group, _)) = split_api_version(&reference.api_version) else {
        return certain(
            "invalidApiVersion",
            format!("has the invalid apiVersion \"{api_version}\""),
        );
    };
    let holder = graph.with_uid(&reference.uid);
    let (likelihood, why) = if graph.proves_unserved(reference) {
        (Likelihood::Certain, "is not served")
    } else if graph.inventory.is_live {
        return None;
    } else if holder
        .is_some_and(|it| it.group() != group || !it.kind.eq_ignore_ascii_case(&reference.kind))
    {
        // Served or not, no object of that kind has the UID.
        (Likelihood::Certain, "the files do not define")
    } else {
        (Likelihood::Possible, "the files do not define")
    };
    let served = graph.inventory.kinds.find((group, &reference.kind));
    let meant = served.map(|served| (served.api_version(), served.kind.clone()));
    let meant = meant
        .or_else(|| holder.map(|owner| (owner.api_version.to_string(), owner.kind.to_string())));
    let meant = meant.or_else(|| {
        built_in::misspelling(&reference.kind, Some(group))
            .map(|meant| (meant.api_version, meant.kind))
    });
    let hint = meant.map(|(api_version, kind)| {
        format!(" (did you mean {} {}?)", printable(&api_version, 253), printable(&kind, 63))
    });
    let why = format!("is of a kind that {why} in {api_version}{}", hint.unwrap_or_default());
    Some(Problem { id: "ownerKindNotServed", likelihood, why })
}
