//! Several objects that are created one after another, such as an export or a folder of manifests.

use std::collections::HashSet;

use owner_references_policy::{kinds::group_of, object::OwnerReference};
use ownerrefs_model::{
    manifest::Source,
    report::{Level, Report},
    words::counted,
};

/// The group, kind, name and namespace of each object.
pub struct Batch<'a>(HashSet<[&'a str; 4]>);

impl<'a> Batch<'a> {
    pub fn new(objects: &'a [Source]) -> Self {
        let key = |Source { document, .. }: &'a Source| {
            let (api_version, kind) = document.api_version_and_kind();
            let (name, namespace) = (document.text("/metadata/name"), document.namespace_or(""));
            [group_of(api_version), kind, name, namespace]
        };
        Self(objects.iter().map(key).collect())
    }

    /// Whether the batch holds the owner that an object in `namespace` names.
    pub(crate) fn holds(&self, owner: &OwnerReference, namespace: &str) -> bool {
        let key = |namespace| [group_of(&owner.api_version), &owner.kind, &owner.name, namespace];
        self.0.contains(&key(namespace)) || self.0.contains(&key(""))
    }
}

/// One report for the `reports` of a batch's objects. It has no patch, since each is for one object.
pub fn combine(reports: Vec<Report>) -> Report {
    let has_error = |it: &&Report| it.findings.iter().any(|found| found.level == Level::Error);
    let all = counted(reports.len(), "object");
    let reason = match reports.iter().filter(has_error).count() {
        0 => format!("the policy admits {all}"),
        harmed => format!("the policy admits {all}, but {harmed} would be rejected or deleted"),
    };
    let is_allowed = reports.iter().all(|report| report.allowed == Some(true));
    let (allowed, reason) = (Some(is_allowed), is_allowed.then_some(reason));
    let mut combined = Report { allowed, reason, ..Report::default() };
    let mut seen = HashSet::new();
    for Report { findings, notes, .. } in reports {
        combined.findings.extend(findings);
        combined.notes.extend(notes.into_iter().filter(|note| seen.insert(note.clone())));
    }
    combined
}
