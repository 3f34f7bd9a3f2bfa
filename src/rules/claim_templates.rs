//! The StatefulSet controller creates claims as itself, with their template's references.

use std::collections::BTreeSet;

use crate::{
    cluster::{Cluster, User},
    finding::{Finding, Rule, Subject},
    inquiry::Inquiry,
    owner_rights,
    request::Request,
};

pub(crate) async fn check<'a, C: Cluster>(
    inquiry: &mut Inquiry<'a, C>,
    request: &Request,
    controller: &'a User,
) -> Vec<Finding> {
    let mut stored = BTreeSet::new();
    for template in &request.old.claim_templates {
        stored.insert((&template.name, &template.owner_references));
    }
    let mut findings = Vec::new();
    for template in &request.new.claim_templates {
        if stored.contains(&(&template.name, &template.owner_references)) {
            continue;
        }
        let blocking = template.owner_references.iter().filter(|reference| reference.is_blocking());
        for (owners, cause) in
            owner_rights::objections(inquiry, controller, &request.namespace, blocking.collect())
                .await
        {
            let subject = Subject::Template(template.name.clone(), owners);
            findings.push(Finding { rule: Rule::ClaimTemplates, subject, cause });
        }
    }
    findings
}
