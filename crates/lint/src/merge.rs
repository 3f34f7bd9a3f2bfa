//! Makes one finding of a defect that several installations have.

use std::collections::HashMap;

use ownerrefs_model::report::{Finding, Origin};

/// What `helm template` calls a release. Charts put it into the names of their accounts.
pub const RELEASE_NAME: &str = "release-name";

/// Sorts by location, and merges the findings that say the same about the same line.
pub fn merge_identical(findings: &mut Vec<Finding>) {
    findings.sort_by(|a, b| (&a.location, &a.message).cmp(&(&b.location, &b.message)));
    findings.dedup_by(|later, first| {
        let is_same = (&later.location, &later.message, later.likelihood)
            == (&first.location, &first.message, first.likelihood);
        if is_same {
            absorb(first, later);
        }
        is_same
    });
}

/// Merges the findings about copies of one account, which lack the same permission in different
/// install methods. Each copy keeps its own grant.
pub fn merge_install_methods(findings: &mut Vec<Finding>) {
    let (mut merged, mut by_defect) = (Vec::<Finding>::new(), HashMap::new());
    for mut finding in std::mem::take(findings) {
        let defect = finding.grants.first().map(|grant| {
            // The line of source identifies the operator. Without one, the account's name has to.
            let line = finding.evidence.iter().find(|it| it.from == Origin::Source);
            let name = line.and_then(|it| it.location.as_ref()).map(ToString::to_string);
            let name = name.unwrap_or_else(|| {
                let account = grant.user.rsplit(':').next().unwrap_or_default();
                account.trim_start_matches(RELEASE_NAME).replace('-', "")
            });
            let permission = (grant.access.group.clone(), grant.access.rbac_resource());
            (finding.rule.as_str(), finding.likelihood as u8, name, permission)
        });
        let first = defect.map_or(merged.len(), |it| *by_defect.entry(it).or_insert(merged.len()));
        let is_another_method = |first: &&mut Finding| {
            finding.install_methods.iter().any(|it| !first.install_methods.contains(it))
        };
        match merged.get_mut(first).filter(is_another_method) {
            Some(first) => absorb(first, &mut finding),
            None => merged.push(finding),
        }
    }
    *findings = merged;
}

fn absorb(first: &mut Finding, later: &mut Finding) {
    append_new(&mut first.evidence, &mut later.evidence);
    append_new(&mut first.grants, &mut later.grants);
    append_new(&mut first.install_methods, &mut later.install_methods);
}

fn append_new<T: PartialEq>(all: &mut Vec<T>, more: &mut Vec<T>) {
    more.retain(|it| !all.contains(it));
    all.append(more);
}
