//! What the garbage collector will do with the written object, as far as other objects prove it.

use std::collections::BTreeSet;

use owner_references_policy::{
    object::OwnerReference,
    policy::{self, Decision, Rule, finding::Cause},
    text::quoted,
};
use ownerrefs_model::{
    report::Id,
    snapshot::{Fault, Miss, Object, Snapshot, collector},
    words::{named, owner_in_words},
};

use crate::{
    input::Prepared,
    remarks::{Harm, Note, Remarks},
    validation,
};

const DELETED: &str = "will be deleted by the garbage collector";

/// The owner, if the snapshot holds it. An `Err` is a proven fault, with the words for its cause.
type Owner<'a> = Result<Option<&'a Object>, (Fault, String)>;

/// The references whose owners the snapshot for a write should hold.
pub fn references_to_look_up<'a>(write: &'a Prepared) -> impl Iterator<Item = &'a OwnerReference> {
    let (request, mut seen) = (&write.request, BTreeSet::new());
    // The garbage collector leaves an object alone that is already being deleted.
    let is_collected = request.old.metadata.deletion_timestamp.is_none();
    let references = request.new.metadata.owner_references.iter();
    references.filter(move |it| is_collected && validation::is_valid(it) && seen.insert(*it))
}

pub fn judge(
    write: &Prepared,
    references: &[OwnerReference],
    decision: &Decision,
    snapshot: &Snapshot,
    remarks: &mut Remarks,
) {
    let old = &write.request.old.metadata;
    if old.deletion_timestamp.is_some() {
        return;
    }
    remarks.notes.extend(unverified(references, snapshot));
    let owners: Vec<_> = references.iter().map(|it| owner(write, it, snapshot)).collect();
    let is_gone = |fault: &Fault| !matches!(fault, Fault::NamespacedOwner | Fault::SelfReference);
    let if_gone = if owners.iter().all(|it| it.as_ref().is_err_and(|(fault, _)| is_gone(fault))) {
        (Harm::Deleted, DELETED)
    } else if owners.iter().any(|it| matches!(it, Ok(Some(owner)) if !owner.is_leaving())) {
        (Harm::BadReference, "will lose an owner reference to the garbage collector")
    } else {
        (Harm::BadReference, Fault::OwnerMissing.outcome(references.len()))
    };
    for (reference, owner) in references.iter().zip(owners) {
        let is_new = || old.owner_references.iter().all(|it| it.uid != reference.uid);
        let (id, (harm, outcome), why) = match owner {
            Err(_) if write.batch.is_none() && is_reported(decision, reference) => continue,
            Err((fault, why)) if is_gone(&fault) => (fault.into(), if_gone, why),
            Err((fault, why)) => (fault.into(), (Harm::BadReference, fault.outcome(1)), why),
            Ok(Some(owner)) if owner.is_leaving() && references.len() == 1 && is_new() => {
                (Id::OwnerTerminating, (Harm::Deleted, DELETED), "is already being deleted".into())
            }
            Ok(_) => continue,
        };
        let owner = owner_in_words(reference);
        let message = format!("{} {outcome}: its owner {owner} {why}", write.in_words());
        remarks.warn(harm, write.warning(id, message));
    }
}

fn owner<'a>(write: &Prepared, reference: &OwnerReference, snapshot: &'a Snapshot) -> Owner<'a> {
    let found = stored_owner(write, reference, snapshot);
    let is_absent = matches!(found, Ok(None) | Err((Fault::OwnerMissing, _)))
        && snapshot.with_uid(&reference.uid).is_none();
    if is_absent && write.batch.is_some_and(|it| it.holds(reference, write.dependent().namespace)) {
        let why = "is in the same input, and gets a new UID when it is created; \
            remove the reference from the input";
        return Err((Fault::OwnerRecreated, why.into()));
    }
    found
}

fn stored_owner<'a>(
    write: &Prepared,
    reference: &OwnerReference,
    snapshot: &'a Snapshot,
) -> Owner<'a> {
    // A kind that is not served is for the policy to report: it neither fails nor deletes anything.
    let mapping = snapshot.kinds.mapping(&reference.api_version, &reference.kind);
    let (Some(mapping), None) = (mapping, snapshot.coverage.failed_get(reference)) else {
        return Ok(None);
    };
    // What is, or is not, in a namespace that was only assumed proves nothing.
    let is_assumed = write.is_namespace_assumed && mapping.namespaced;
    let namespace =
        if mapping.namespaced && !is_assumed { write.dependent().namespace } else { "" };
    let Miss { fault, instead } = match snapshot.owner(write.dependent(), reference) {
        // Some aggregated APIs give their objects no UID.
        Ok(owner) if is_assumed || snapshot[owner].metadata.uid.is_empty() => return Ok(None),
        Ok(owner) => return Ok(Some(&snapshot[owner])),
        Err(miss) => miss,
    };
    let cause = collector::cause(fault);
    let why = match (fault, instead.map(|index| &snapshot[index])) {
        (Fault::UidOfAnother, Some(holder)) if holder.could_be(reference) => {
            collector::in_another_namespace(reference, namespace, holder)
        }
        (Fault::UidOfAnother, Some(holder)) => {
            Some(format!("is given the UID of {}", named(&holder.kind, &holder.metadata.name)))
        }
        (_, Some(_)) if is_assumed => None,
        (_, Some(new)) => {
            Some(format!("{cause}; its UID is now {}", quoted(&new.metadata.uid, 63)))
        }
        // Files may be only a part of a cluster.
        (Fault::OwnerMissing, _) if is_assumed || !snapshot.is_live => None,
        (Fault::OwnerMissing, _) if !namespace.is_empty() => {
            Some(collector::missing_from(namespace))
        }
        _ => Some(cause.into()),
    };
    why.map_or(Ok(None), |why| Err((fault, why)))
}

pub fn is_about(finding: &policy::finding::Finding, reference: &OwnerReference) -> bool {
    finding.owners().is_some_and(|owners| {
        (&owners.api_version, &owners.kind) == (&reference.api_version, &reference.kind)
            && owners.names.binary_search(&reference.name).is_ok()
    })
}

/// Whether the rule `invalidOwners` has found this reference's fault too.
fn is_reported(decision: &Decision, reference: &OwnerReference) -> bool {
    use Cause::*;
    decision.findings.iter().any(|(_, finding)| {
        finding.rule == Rule::InvalidOwners
            && is_about(finding, reference)
            && matches!(
                finding.cause,
                NamespacedOwner | SelfReference | OwnerMissing | OwnerRecreated
            )
    })
}

fn unverified(references: &[OwnerReference], snapshot: &Snapshot) -> Option<Note> {
    let mut failures =
        references.iter().filter_map(|it| Some((it, snapshot.coverage.failed_get(it)?)));
    let (first, cause) = failures.next()?;
    let more = match failures.count() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    let message = format!("could not look for the owner {}{more}: {cause}", owner_in_words(first));
    Some(Note { location: None, message })
}
