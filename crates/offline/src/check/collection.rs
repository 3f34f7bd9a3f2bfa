//! What the garbage collector will do with the written object, as far as other objects prove it.

use owner_references_policy::{
    Decision,
    finding::{Cause, Rule},
    garbage_collector::{Dependent, Fault, locate_owner},
    kinds::{Mapping, group_of},
    object::{Metadata, OwnerReference},
    words::quoted,
};

use super::{Harm, Note, Prepared, Remarks, Warning, named, names, written_object};

/// An object that the API server has stored.
#[derive(Debug, Clone)]
pub struct StoredObject {
    /// Its API group.
    pub group: String,
    /// Its kind.
    pub kind: String,
    /// Empty if it is cluster-scoped, or if its manifest does not say.
    pub namespace: String,
    /// Its name, UID and state of deletion.
    pub metadata: Metadata,
}

/// What has the name that a reference gives.
pub enum Found {
    /// The object with this metadata.
    Object(Metadata),
    /// Certainly nothing.
    Nothing,
    /// Nothing that the files hold, which may be only part of a cluster.
    Unknown,
}

/// Finds owners in a cluster or in files. An `Err` says why it could not look, and proves nothing.
#[allow(async_fn_in_trait)]
pub trait Owners {
    /// The resource and scope of the owner's kind, or `None` if it is not known to be served.
    async fn mapping(&self, reference: &OwnerReference) -> Result<Option<Mapping>, String>;

    /// Gets the owner by name, as the garbage collector does. `namespace` is empty for a
    /// cluster-scoped kind.
    async fn by_name(
        &self,
        reference: &OwnerReference,
        mapping: &Mapping,
        namespace: &str,
    ) -> Result<Found, String>;

    /// The object that has the reference's UID, wherever it is.
    async fn by_uid(&self, reference: &OwnerReference, mapping: &Mapping) -> Option<StoredObject>;
}

enum Standing {
    Sound,
    Unknown,
    /// The owner exists, and its deletion will take its dependents along.
    Terminating,
    /// With the words that follow the owner's name.
    Faulty(Fault, String),
}

impl Standing {
    fn is_dangling(&self) -> bool {
        matches!(self, Self::Faulty(fault, _) if !matches!(fault, Fault::NamespacedOwner | Fault::SelfReference))
    }
}

pub(super) async fn judge(
    write: &Prepared<'_>,
    references: &[OwnerReference],
    decision: &Decision,
    owners: &impl Owners,
    remarks: &mut Remarks,
) {
    let request = &write.request;
    // The garbage collector leaves an object alone that is already being deleted.
    if request.old.metadata.deletion_timestamp.is_some() {
        return;
    }
    let (mut standings, mut failures) = (Vec::new(), Vec::new());
    for reference in references {
        standings.push(standing(write, reference, owners).await.unwrap_or_else(|cause| {
            failures.push((reference, cause));
            Standing::Unknown
        }));
    }
    remarks.notes.extend(unverified(&failures));

    let (harm, if_dangling) = if standings.iter().all(Standing::is_dangling) {
        (Harm::Deleted, "will be deleted by the garbage collector")
    } else if standings.iter().any(|standing| matches!(standing, Standing::Sound)) {
        (Harm::BadReference, "will lose an owner reference to the garbage collector")
    } else {
        (Harm::BadReference, Fault::OwnerMissing.outcome(references.len()))
    };
    let is_only_owner = references.len() == 1;
    for (reference, standing) in references.iter().zip(standings) {
        let is_new =
            || request.old.metadata.owner_references.iter().all(|it| it.uid != reference.uid);
        let (id, harm, outcome, why) = match &standing {
            Standing::Faulty(..) if is_reported(decision, reference) => continue,
            Standing::Faulty(fault, why) if standing.is_dangling() => {
                (id(*fault), harm, if_dangling, &**why)
            }
            Standing::Faulty(fault, why) => {
                (id(*fault), Harm::BadReference, fault.outcome(1), &**why)
            }
            Standing::Terminating if is_only_owner && is_new() => (
                "ownerTerminating",
                Harm::Deleted,
                "will be deleted by the garbage collector",
                "is already being deleted",
            ),
            _ => continue,
        };
        let owner = named(&reference.kind, &reference.name);
        let message = format!("{} {outcome}: its owner {owner} {why}", written_object(request));
        remarks.warnings.push(Warning { id, message, harm });
    }
}

fn id(fault: Fault) -> &'static str {
    match fault {
        Fault::KindNotServed => "ownerKindNotServed",
        Fault::NamespacedOwner => "namespacedOwner",
        Fault::SelfReference => "selfReference",
        Fault::ListType | Fault::OwnerMissing => "ownerMissing",
        Fault::UidOfAnother => "ownerMismatch",
        Fault::OwnerRecreated => "ownerRecreated",
    }
}

/// Whether the rule `invalidOwners` has found this reference's fault too.
fn is_reported(decision: &Decision, reference: &OwnerReference) -> bool {
    decision.findings.iter().any(|(_, finding)| {
        finding.rule == Rule::InvalidOwners
            && names(finding, reference)
            && matches!(
                finding.cause,
                Cause::NamespacedOwner
                    | Cause::SelfReference
                    | Cause::OwnerMissing
                    | Cause::OwnerRecreated
            )
    })
}

fn unverified(failures: &[(&OwnerReference, String)]) -> Option<Note> {
    let ((first, cause), rest) = failures.split_first()?;
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    let owner = named(&first.kind, &first.name);
    let message = format!("could not look for the owner {owner}{more}: {cause}");
    Some(Note { location: None, message })
}

async fn standing(
    write: &Prepared<'_>,
    reference: &OwnerReference,
    owners: &impl Owners,
) -> Result<Standing, String> {
    // A kind that is not served is for the policy to report: it neither fails nor deletes anything.
    let Some(mapping) = owners.mapping(reference).await? else { return Ok(Standing::Unknown) };
    let request = &write.request;
    let (new, old) = (&request.new.metadata, &request.old.metadata);
    let dependent = Dependent {
        group: &request.resource.group,
        kind: &request.kind,
        namespace: if request.is_cluster_scoped() { "" } else { &request.namespace },
        name: &request.name,
        uid: if new.uid.is_empty() { &old.uid } else { &new.uid },
    };
    let namespace = match locate_owner(dependent, reference, Some(&mapping)) {
        Ok(namespace) => namespace,
        Err(fault) => return Ok(Standing::Faulty(fault, evident(fault).into())),
    };
    // What is, or is not, in a namespace that was only assumed proves nothing.
    let (found, namespace) = match write.is_namespace_assumed && mapping.namespaced {
        true => (Found::Unknown, ""),
        false => (owners.by_name(reference, &mapping, namespace).await?, namespace),
    };
    if let Found::Object(metadata) = &found
        && metadata.uid == reference.uid
    {
        let orphans = metadata.finalizers.iter().any(|finalizer| finalizer == "orphan");
        let is_going = metadata.deletion_timestamp.is_some() && !orphans;
        return Ok(if is_going { Standing::Terminating } else { Standing::Sound });
    }
    Ok(match (owners.by_uid(reference, &mapping).await, found) {
        (Some(holder), _) => mismatch(reference, namespace, &holder)
            .map_or(Standing::Unknown, |why| Standing::Faulty(Fault::UidOfAnother, why)),
        (None, Found::Object(namesake)) => {
            let why = format!(
                "has another UID, as if recreated under the same name; its UID is now {}",
                quoted(&namesake.uid, 63)
            );
            Standing::Faulty(Fault::OwnerRecreated, why)
        }
        (None, Found::Nothing) => {
            let place = match namespace {
                "" => String::new(),
                _ => format!(
                    " in namespace {} (an owner in another namespace does not count)",
                    quoted(namespace, 63)
                ),
            };
            Standing::Faulty(Fault::OwnerMissing, format!("does not exist{place}"))
        }
        (None, Found::Unknown) => Standing::Unknown,
    })
}

/// The words for a fault that shows without a look at the owner.
fn evident(fault: Fault) -> &'static str {
    match fault {
        Fault::NamespacedOwner => "is namespaced, and the object is cluster-scoped",
        Fault::SelfReference => "is the object itself",
        Fault::ListType => "is a list, which cannot be an owner",
        Fault::UidOfAnother => "is given the UID of the object itself",
        _ => "has another UID, as if recreated under the same name",
    }
}

/// How the `holder` of a reference's UID differs from the owner that is sought in `namespace`.
fn mismatch(reference: &OwnerReference, namespace: &str, holder: &StoredObject) -> Option<String> {
    // One object can be served under two names: an Event in two groups, or a Namespace as a Project.
    let is_project = |group: &str, kind: &str| (group, kind) == ("project.openshift.io", "Project");
    let is_same_kind = holder.kind.eq_ignore_ascii_case(&reference.kind)
        || is_project(&holder.group, &holder.kind)
        || is_project(group_of(&reference.api_version), &reference.kind);
    if !is_same_kind || holder.metadata.name != reference.name {
        return Some(format!("is given the UID of {}", named(&holder.kind, &holder.metadata.name)));
    }
    (!namespace.is_empty() && !holder.namespace.is_empty() && holder.namespace != namespace).then(
        || {
            format!(
                "is in another namespace, {}, and an owner counts only in the object's own, {}",
                quoted(&holder.namespace, 63),
                quoted(namespace, 63)
            )
        },
    )
}
