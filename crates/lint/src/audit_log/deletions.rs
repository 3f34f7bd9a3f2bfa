//! The deletions that the rules `cascadingDeletion` and `crdDeletion` warned of, and would refuse.

use std::collections::BTreeSet;

use owner_references_policy::text::{printable, quoted};
use ownerrefs_model::{
    kinds::GroupResource,
    manifest::Location,
    report::{Evidence, Finding, Id, Likelihood, Origin, Subject},
    words::{counted, some_of},
};

const MAX_EXAMPLES: usize = 5;
const MAX_NAMESPACES: usize = 6;

/// Whether a warning is about what a deletion would take. Gatekeeper's record does not tell the verb.
pub fn tells_of_loss(warning: &str) -> bool {
    let wording = without_names(warning);
    wording.starts_with("deleting ") || wording.contains(" is protected, and ")
}

/// Every second piece between quotation marks is an object's name.
fn without_names(warning: &str) -> String {
    warning.replace("\\\\", "").replace("\\\"", "").split('"').step_by(2).collect()
}

/// The warned deletions of one resource by one user. A routine cascade repeats under new names.
#[derive(Default)]
pub struct Deletions {
    count: usize,
    namespaces: BTreeSet<String>,
    /// The first warning of each wording.
    examples: Vec<Evidence>,
}

impl Deletions {
    pub fn add(&mut self, warning: &str, namespace: &str, location: &Location) {
        self.count += 1;
        if !namespace.is_empty() && self.namespaces.len() < MAX_NAMESPACES {
            self.namespaces.insert(quoted(namespace, 63));
        }
        let message = printable(warning, 1024);
        let wording = without_names(&message);
        if self.examples.len() < MAX_EXAMPLES
            && self.examples.iter().all(|it| without_names(&it.message) != wording)
        {
            let location = Some(location.clone());
            self.examples.push(Evidence { from: Origin::AuditLog, message, location });
        }
    }

    pub fn to_finding(&self, user: &str, resource: &GroupResource) -> Finding {
        let is_definition =
            resource.to_string() == "customresourcedefinitions.apiextensions.k8s.io";
        let rule = if is_definition { "crdDeletion" } else { "cascadingDeletion" };
        let named = some_of(self.namespaces.iter().take(MAX_NAMESPACES - 1));
        let place = match self.namespaces.len() {
            0 => String::new(),
            MAX_NAMESPACES => format!(", in {named} and other namespaces"),
            _ => format!(", in {named}"),
        };
        let message = format!(
            "{rule} would refuse {} of {} by {}{place}",
            counted(self.count, "deletion"),
            printable(&resource.to_string(), 320),
            printable(user, 253)
        );
        let location = self.examples.first().and_then(|it| it.location.clone());
        let (account, resource) = (Some(user.into()), Some(resource.clone()));
        Finding {
            evidence: self.examples.clone(),
            subject: Subject { account, resource, ..Subject::default() },
            ..Finding::new(Id::RefusedDeletion, Likelihood::Certain, message, location)
        }
    }
}
