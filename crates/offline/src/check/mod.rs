//! What `ownerrefs check` and the playground say about one write, beside the policy's verdict.

mod accounts;
mod collection;
mod files;
mod input;
mod reason;
mod strays;
mod validation;

use std::{collections::BTreeSet, fmt};

use owner_references_policy::{
    Cluster, Decision, Request, Settings,
    decision::Effect,
    finding::{Finding, Rule},
    object::OwnerReference,
    request::Operation,
    words::{printable, quoted},
};

pub use self::{
    accounts::{AccountHint, lacks_grant, service_accounts},
    collection::{Found, Owners, StoredObject},
    files::Files,
    input::{Input, Prepared, review_in},
};
use crate::{manifest::Location, recorder::Exchange};

/// Something that will go wrong even if the policy admits the write.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// Such as `secondController`.
    pub id: &'static str,
    /// One line.
    pub message: String,
    harm: Harm,
}

/// From the least to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Harm {
    BadReference,
    Deleted,
    Rejected,
}

/// What was assumed, could not be read, or looks like a slip in the input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    /// The place in the input that it is about.
    pub location: Option<Location>,
    /// One line.
    pub message: String,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.location.iter().try_for_each(|location| write!(f, "{location}: "))?;
        f.write_str(&self.message)
    }
}

/// All that there is to say beside the policy's own findings.
#[derive(Debug, Default)]
pub struct Remarks {
    /// Why the write is admitted, if the policy had nothing to check or a warning foretells harm.
    pub reason: Option<String>,
    /// Only what the input proves.
    pub warnings: Vec<Warning>,
    /// They change no verdict.
    pub notes: Vec<Note>,
}

impl Prepared<'_> {
    /// Looks past the `decision`, which took these `exchanges` with `cluster`. It drops the policy's
    /// warnings about references that the API server rejects before it would call the policy.
    pub async fn remarks(
        &self,
        settings: &Settings,
        decision: &mut Decision,
        exchanges: &[Exchange],
        cluster: &impl Cluster,
        owners: &impl Owners,
    ) -> Remarks {
        let request = &self.request;
        let mut remarks = Remarks { notes: self.notes.clone(), ..Remarks::default() };
        let is_stored = reason::are_references_stored(request, cluster).await;
        if is_stored {
            let references = stored_references(request, decision);
            remarks.warnings = validation::warnings(request, &references);
            let (valid, invalid): (Vec<_>, Vec<_>) =
                references.into_iter().partition(validation::is_valid);
            decision.findings.retain(|(effect, finding)| {
                let is_invalid =
                    |name: &String| invalid.iter().any(|it| names(finding, it) && it.name == *name);
                *effect != Effect::Warn
                    || finding.rule != Rule::InvalidOwners
                    || !finding.owners().is_some_and(|owners| owners.names.iter().all(is_invalid))
            });
            collection::judge(self, &valid, decision, owners, &mut remarks).await;
        }
        let strays = strays::find(self.source, self.object_pointer);
        if decision.is_allowed() && decision.findings.iter().all(|(it, _)| *it == Effect::Audit) {
            let unchecked = reason::nothing_to_check(request, settings, exchanges, is_stored);
            let harm = remarks.warnings.iter().map(|warning| warning.harm).max();
            remarks.reason = reason::in_words(unchecked, strays.first(), harm);
        }
        let in_reason = usize::from(remarks.reason.is_some());
        remarks.notes.extend(strays.into_iter().skip(in_reason));
        remarks
    }
}

/// The references as the API server validates them: repaired, and without exact duplicates.
fn stored_references(request: &Request, decision: &Decision) -> Vec<OwnerReference> {
    let mut references = request.new.metadata.owner_references.clone();
    for repair in &decision.repairs {
        references[repair.index].block_owner_deletion = repair.flag;
    }
    let mut seen = BTreeSet::new();
    references.retain(|reference| seen.insert(reference.clone()));
    references
}

/// Whether `finding` is about the owner that `reference` names.
fn names(finding: &Finding, reference: &OwnerReference) -> bool {
    finding.owners().is_some_and(|owners| {
        (&owners.api_version, &owners.kind) == (&reference.api_version, &reference.kind)
            && owners.names.binary_search(&reference.name).is_ok()
    })
}

fn is_update(request: &Request) -> bool {
    request.operation == Operation::Update
}

/// Such as `Secret "creds"`.
pub fn named(kind: &str, name: &str) -> String {
    format!("{} {}", printable(kind, 63), quoted(name, 253))
}

fn written_object(request: &Request) -> String {
    match request.name.as_str() {
        "" => format!("this {}", printable(&request.kind, 63)),
        name => named(&request.kind, name),
    }
}

/// The first few of `items`, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(5).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
